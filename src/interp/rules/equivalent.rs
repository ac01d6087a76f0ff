//! The rules of the built-in equivalents: Bazel's last native ones, with what the rule sets have added.

use std::sync::{Arc, OnceLock};

use super::rule::{FrozenRuleValue, recorded_rule};
use crate::model::{AttrSpec, AttrType, Base, Builtins};

const LABEL: AttrType = AttrType::Label;
const LABELS: AttrType = AttrType::List(&LABEL);

/// The attributes with labels that the rule sets have added, by rule. They are those of
/// the versions that `docs/repositories.md` lists.
const NEWER_ATTRIBUTES: &[(&str, &str, AttrType)] = &[
    ("android_binary", "data", LABELS),
    ("android_binary", "native_target", LABEL),
    ("android_binary", "resource_apks", LABELS),
    ("android_binary", "startup_profiles", LABELS),
    ("android_library", "aar_metadata", LABEL),
    ("android_library", "baseline_profiles", LABELS),
    ("android_library", "resource_apks", LABELS),
    ("android_local_test", "assets", LABELS),
    ("android_local_test", "resource_files", LABELS),
    ("android_local_test", "resources", LABELS),
    ("android_local_test", "robolectric_properties_file", LABEL),
    ("cc_binary", "additional_compiler_inputs", LABELS),
    ("cc_test", "additional_compiler_inputs", LABELS),
    ("cc_toolchain", "args", LABELS),
    ("cc_toolchain", "artifact_name_patterns", LABELS),
    ("cc_toolchain", "enabled_features", LABELS),
    ("cc_toolchain", "known_features", LABELS),
    ("cc_toolchain", "legacy_tools", LABELS),
    ("cc_toolchain", "make_variables", LABELS),
    ("cc_toolchain", "tool_map", LABEL),
    ("fdo_profile", "memprof_profile", LABEL),
    ("java_package_configuration", "system", LABEL),
    ("java_toolchain", "oneversion_allowlist", LABEL),
    ("proto_lang_toolchain", "denylisted_protos", LABELS),
    ("proto_lang_toolchain", "protoc_minimal_do_not_use", LABEL),
    ("proto_library", "extension_declarations", LABELS),
    ("proto_library", "option_deps", LABELS),
    ("py_binary", "pyi_deps", LABELS),
    ("py_binary", "pyi_srcs", LABELS),
    ("py_library", "experimental_venvs_site_packages", LABEL),
    ("py_library", "namespace_package_files", LABELS),
    ("py_library", "pyi_deps", LABELS),
    ("py_library", "pyi_srcs", LABELS),
    ("py_runtime", "site_init_template", LABEL),
    ("py_runtime", "stage2_bootstrap_template", LABEL),
    ("py_runtime", "venv_bin_files", LABELS),
    ("py_runtime", "zip_main_template", LABEL),
    ("py_test", "pyi_deps", LABELS),
    ("py_test", "pyi_srcs", LABELS),
];

/// The equivalent of a rule set's rule, which may have attributes that the native one lacked.
pub(crate) fn equivalent_rule(kind: &'static str, builtins: Builtins) -> FrozenRuleValue {
    let class = move || {
        let mut class = builtins.last_with_rule(kind)?.rule(kind)?;
        for (name, spec) in builtins.starlark_rule(Base::Plain).attrs {
            class.attrs.entry(name).or_insert(spec);
        }
        for &(_, name, labels) in NEWER_ATTRIBUTES.iter().filter(|it| it.0 == kind) {
            (class.attrs.entry(name.into())).or_insert(AttrSpec::new(labels));
        }
        if !builtins.has_java_rules() {
            match kind {
                "java_binary" | "java_test" => {
                    (class.outputs).extend(["%{name}_deploy.jar", "%{name}_deploy.jar.unstripped"]);
                }
                "android_local_test" => class.outputs.retain(|it| *it != "%{name}-src.jar"),
                "java_toolchain" => class.kind = OnceLock::from(Arc::from(kind)),
                _ => {}
            }
        }
        Some(Arc::new(class.opened()))
    };
    recorded_rule(kind, Box::new(class))
}
