//! The module `attr`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use starlark::collections::StarlarkHasher;
use starlark::values::{FrozenHeap, FrozenValue};

use super::convert::Converter;
use super::selects::Selects;
use super::{implicit, indirect_of};
use crate::base::version::Behaviour;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Builtin, Call, Opaque, Unknown, sequence, type_name};
use crate::model::{AttrSpec, AttrType, AttrValue, Indirect, TYPES};

const OF_DEPENDENCIES: [&str; 9] = [
    "allow_files",
    "allow_rules",
    "aspects",
    "cfg",
    "flags",
    "providers",
    "skip_validations",
    "for_dependency_resolution",
    "materializer",
];

#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(super) struct Attribute {
    pub(super) spec: AttrSpec,
    /// Whether the default is a function or comes from the configuration.
    pub(super) has_computed_default: bool,
    /// Whether `configurable =` was passed, which only symbolic macros allow.
    pub(super) sets_configurable: bool,
    pub(super) has_transition: bool,
    pub(super) indirect: Indirect,
}

starlark_simple_value!(Attribute);

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<attr.{}>", self.spec.kind.name())
    }
}

#[expect(
    clippy::elidable_lifetime_names,
    reason = "the macro needs the lifetime's name"
)]
#[starlark_value(type = "Attribute")]
impl<'v> StarlarkValue<'v> for Attribute {
    fn write_hash(&self, _: &mut StarlarkHasher) -> Outcome<()> {
        Ok(())
    }
}

pub(crate) fn attr_functions(
    heap: &FrozenHeap,
    behaviour: &Behaviour,
) -> BTreeMap<&'static str, FrozenValue> {
    let offered = TYPES.iter().filter(|(name, _)| match *name {
        "distribs" | "license" | "tristate" => false,
        "label_list_dict" => behaviour.has_label_list_dict,
        _ => true,
    });
    let owner = Some("attr");
    let run = attribute;
    offered
        .map(|&(name, _)| (name, heap.alloc(Builtin { name, run, owner })))
        .collect()
}

fn parameters(kind: AttrType, has_configurable: bool) -> Vec<&'static str> {
    let mut names = vec!["doc", "mandatory"];
    let is_output = kind.name().starts_with("output");
    names.extend((!is_output).then_some("default"));
    names.extend((has_configurable && !is_output).then_some("configurable"));
    match kind {
        AttrType::Int | AttrType::String => names.push("values"),
        AttrType::Label => names.extend(["allow_single_file", "executable"]),
        AttrType::List(_) | AttrType::Dict(..) => names.push("allow_empty"),
        _ => {}
    }
    if kind.name().contains("label") {
        names.extend(OF_DEPENDENCIES);
    }
    names
}

fn attribute<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let context = context(eval);
    let function = call.function;
    let kind = AttrType::named(function).unwrap_or(AttrType::Any);
    let allowed = parameters(kind, context.behaviour().has_symbolic_macros);
    let named = call.raw_keywords()?;
    if let Some((odd, _)) = named.iter().find(|(name, _)| !allowed.contains(name)) {
        let error = failure!("`attr.{function}` has no parameter `{odd}`");
        return Err(error.suggest(odd, &allowed).into());
    }
    // Only the flags of collections may come by position.
    let positional = call.positional()?;
    if positional.len() > 2 * usize::from(allowed.contains(&"allow_empty")) {
        bail!("`attr.{function}` takes its arguments by name");
    }
    check_dependency(call)?;
    let file = context.calling_file(eval);
    let converter = Converter {
        labels: context.labels_of(&file),
        heap: call.heap,
        selects: &Selects::default(),
    };
    let mut spec = AttrSpec::new(kind);
    let leads_with_mandatory = matches!(function, "string_list" | "int_list")
        && positional.first().is_some_and(|flag| flag.to_bool());
    spec.is_mandatory = call.named("mandatory")?.bool_or(leads_with_mandatory)?;
    let configurable = call.named("configurable")?;
    spec.is_configurable = configurable.bool_or(spec.is_configurable)?;
    apply_flags(&mut spec, call.named("flags")?)?;
    let convert = |name, value| {
        converter
            .value(kind, value)
            .map_err(|error| error.context(format_args!("`{name}` of `attr.{function}`")))
    };
    let values = call.named("values")?;
    if Unknown::from_value(values.value()).is_none() {
        for value in values.list()? {
            // Bazel does not check the type of these, and no value equals one of another type.
            let never = AttrValue::List(Vec::new());
            spec.allowed.push(convert("values", value).unwrap_or(never));
        }
    }
    let default = call.named("default")?;
    let has_computed_default = Opaque::from_value(default.value()).is_some()
        || default.value().parameters_spec().is_some();
    match default.given {
        Some(value) if has_computed_default || (value.is_none() && kind == AttrType::Label) => {
            spec.hides_default = true;
        }
        Some(value) if kind == AttrType::Bool && value.get_type() == "int" => {
            return Err(default.mismatch("a bool"));
        }
        Some(value) => spec.default = convert("default", value)?,
        None => {}
    }
    let cfg = call.named("cfg")?.value();
    if cfg.unpack_str() == Some("host") && !context.behaviour().allows_host_transitions {
        bail!("`--incompatible_disable_starlark_host_transitions` refuses `cfg = \"host\"`");
    }
    let is_exec = Opaque::from_value(cfg).and_then(Opaque::made_by) == Some("config.exec");
    spec.is_tool = is_exec || matches!(cfg.unpack_str(), Some("exec" | "host"));
    let files = [call.named("allow_files")?, call.named("allow_single_file")?];
    let is_off = |value: Value| value.is_none() || value.unpack_bool() == Some(false);
    spec.refuses_files = files.iter().all(|it| is_off(it.value()));
    spec.aspects = implicit::aspects(call.named("aspects")?);
    Ok(call.heap.alloc(Attribute {
        spec,
        has_computed_default,
        sets_configurable: configurable.given.is_some(),
        has_transition: is_transition(cfg),
        indirect: indirect_of(call, eval)?,
    }))
}

/// Applies the property flags that affect loading. Bazel's other flags matter only to analysis.
fn apply_flags(spec: &mut AttrSpec, flags: Argument) -> Outcome<()> {
    for flag in flags.strings()? {
        match flag.as_str() {
            "MANDATORY" => spec.is_mandatory = true,
            "NONCONFIGURABLE" => spec.is_configurable = false,
            "ORDER_INDEPENDENT" => spec.is_sorted = true,
            _ if flag.contains(char::is_lowercase) => bail!("`{flag}` is not a flag of attributes"),
            _ => {}
        }
    }
    Ok(())
}

/// Whether a `cfg` is a transition written in Starlark.
pub(super) fn is_transition(cfg: Value) -> bool {
    Opaque::from_value(cfg).and_then(Opaque::made_by) == Some("transition")
}

/// Bazel's checks on the parameters that matter only to analysis.
fn check_dependency(call: &Call) -> Outcome<()> {
    let given = |name| call.named(name).map(Argument::some);
    given("doc")?.map(Argument::str).transpose()?;
    call.named("allow_empty")?.bool_or(true)?;
    match (given("allow_files")?, given("allow_single_file")?) {
        (Some(_), Some(_)) => {
            bail!("an attribute cannot have both `allow_files` and `allow_single_file`")
        }
        (Some(files), _) | (_, Some(files)) if files.value().unpack_bool().is_none() => {
            _ = files.strings()?;
        }
        _ => {}
    }
    match given("cfg")?.map(|cfg| cfg.value().unpack_str()) {
        None if call.named("executable")?.bool_or(false)? => {
            return Err(failure!("an executable attribute needs `cfg`")
                .help("pass `cfg = \"exec\"` for a tool that the build runs")
                .into());
        }
        Some(Some(cfg)) if !["exec", "target", "host"].contains(&cfg) => {
            bail!("`cfg` must be \"exec\", \"target\" or a transition, not \"{cfg}\"")
        }
        _ => {}
    }
    for (name, wanted) in [("providers", "Provider"), ("aspects", "Aspect")] {
        for item in call.named(name)?.list()? {
            let odd = sequence(item)
                .unwrap_or(&[item])
                .iter()
                .filter(|item| Opaque::from_value(**item).is_none_or(|it| it.type_name.is_some()))
                .map(|item| type_name(*item))
                .find(|found| ![wanted, "FeatureFlagInfo", "unknown", "string"].contains(found));
            if let Some(found) = odd {
                bail!("each item of `{name}` must be of type {wanted}, not {found}");
            }
        }
    }
    Ok(())
}

/// The entries of an `attrs` dict. An unknown attribute accepts any value, and `None` stays `None`.
pub(super) fn declared<'v>(
    attrs: Argument<'v, '_>,
) -> Outcome<Vec<(&'v str, Option<&'v Attribute>)>> {
    static UNKNOWN: LazyLock<Attribute> = LazyLock::new(|| Attribute {
        spec: AttrSpec::new(AttrType::Any),
        has_computed_default: false,
        sets_configurable: false,
        has_transition: false,
        indirect: Indirect::default(),
    });
    let is_identifier = |name: &&str| {
        name.starts_with(|c: char| !c.is_numeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let entry = |(key, value): (Value<'v>, Value<'v>)| {
        let Some(name) = key.unpack_str().filter(is_identifier) else {
            bail!("the attribute name {key} is not an identifier");
        };
        let attribute =
            Attribute::from_value(value).or(Unknown::from_value(value).map(|_| &*UNKNOWN));
        if attribute.is_none() && !value.is_none() {
            let found = type_name(value);
            bail!("the attribute `{name}` must be made by a function of `attr`, not be a {found}");
        }
        Ok((name, attribute))
    };
    attrs.entries()?.into_iter().map(entry).collect()
}
