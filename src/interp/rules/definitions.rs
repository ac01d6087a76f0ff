//! Checks the arguments of the functions that define something which loading never runs, such as
//! `aspect()`. Later releases of Bazel add parameters, so an odd argument makes the result
//! approximate, and is no error.

use crate::interp::assumed::assume_unchecked;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, sequence};

/// Each function's parameters, of which the first few are mandatory.
#[rustfmt::skip]
const SIGNATURES: [(&str, usize, &[&str]); 7] = [
    ("aspect", 1, &[
        "implementation", "attr_aspects", "toolchains_aspects", "attrs", "required_providers",
        "required_aspect_providers", "provides", "requires", "propagation_predicate", "fragments", "host_fragments",
        "toolchains", "incompatible_use_toolchain_transition", "doc", "apply_to_generating_rules",
        "exec_compatible_with", "exec_groups", "subrules",
    ]),
    ("exec_group", 0, &["toolchains", "exec_compatible_with"]),
    ("module_extension", 1, &["implementation", "tag_classes", "doc", "environ", "os_dependent", "arch_dependent"]),
    ("repository_rule", 1, &["implementation", "attrs", "local", "environ", "configure", "remotable", "doc"]),
    ("subrule", 1, &["implementation", "attrs", "toolchains", "fragments", "subrules"]),
    ("tag_class", 0, &["attrs", "doc"]),
    ("transition", 3, &["implementation", "inputs", "outputs"]),
];

/// The types that a parameter takes, in each of these functions that has it.
fn types_of(parameter: &str) -> &'static [&'static str] {
    match parameter {
        "implementation" => &["function"],
        "propagation_predicate" => &["function", "NoneType"],
        "attr_aspects" | "toolchains_aspects" => &["list", "tuple", "function"],
        "attrs" | "exec_groups" | "tag_classes" => &["dict", "NoneType"],
        "doc" => &["string", "NoneType"],
        "apply_to_generating_rules"
        | "arch_dependent"
        | "configure"
        | "local"
        | "os_dependent"
        | "remotable"
        | "incompatible_use_toolchain_transition" => &["bool"],
        _ => &["list", "tuple"],
    }
}

pub(crate) fn check_definition(call: &Call<'_, '_>, eval: &Evaluator) -> Outcome<()> {
    let function = call.function;
    let Some((_, mandatory, parameters)) = SIGNATURES.iter().find(|it| it.0 == function) else {
        return Ok(());
    };
    let mut given: Vec<_> = parameters.iter().copied().zip(call.positional()?).collect();
    given.extend(call.raw_keywords()?);
    for (name, value) in &given {
        let kind = value.get_type();
        let is_of_type = kind == "unknown" || types_of(name).contains(&kind);
        if !parameters.contains(name) || !is_of_type {
            assume_unchecked(format!("`{function}({name} = <{kind}>)`"));
        }
    }
    for name in &parameters[..*mandatory] {
        if given.iter().all(|(it, _)| it != name) {
            assume_unchecked(format!("`{function}()` without `{name}`"));
        }
    }
    check_providers(call, eval)
}

/// Checks the lists of providers that `rule()` and `aspect()` take.
pub(super) fn check_providers(call: &Call, eval: &Evaluator) -> Outcome<()> {
    let is_strict = context(eval).workspace().version.major > 8;
    for name in [
        "provides",
        "required_providers",
        "required_aspect_providers",
    ] {
        for item in sequence(call.named(name)?.value()).unwrap_or_default() {
            for provider in sequence(*item).unwrap_or(std::slice::from_ref(item)) {
                if provider.is_none() {
                    let error =
                        failure!("each item of `{name}` must be of type Provider, not NoneType");
                    let help = "from Bazel 9 on, a provider such as `CcInfo` is None unless it is loaded; `bzlgen check` gives the `load`";
                    return Err(error.help(help).into());
                }
                if is_strict && provider.unpack_str().is_some() {
                    bail!("each item of `{name}` must be of type Provider, not string");
                }
            }
        }
    }
    Ok(())
}
