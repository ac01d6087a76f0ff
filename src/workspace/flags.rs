//! The flags that change loading.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use indexmap::IndexMap;

use super::Root;
use super::bazelrc::Invocation;
use crate::base::paths::{Slashed, home, normalised};
use crate::base::version::{Behaviour, Version};
use crate::model::Assumption;

/// The flags that change loading. Two commands with equal `Flags` see the same packages.
#[derive(Clone, PartialEq)]
pub(crate) struct Flags {
    pub(super) behaviour: Behaviour,
    pub(super) bzlmod: Option<bool>,
    pub(super) workspace: Option<bool>,
    pub(super) ignores_dev_dependencies: bool,
    pub(crate) vendor_dir: Option<Utf8PathBuf>,
    pub(super) deleted_packages: BTreeSet<String>,
    pub(super) repo_overrides: Folders,
    pub(super) module_overrides: Folders,
    pub(super) injected_repos: Folders,
    pub(super) autoloads: Option<String>,
    pub(super) repos_without_autoloads: Vec<String>,
    /// The switches that Starlark can read, each by its expression, such as a method of
    /// `cc_common`.
    pub(crate) reported: Vec<(&'static str, bool)>,
    /// The assumptions that these flags add to every package.
    pub(crate) assumptions: Vec<Assumption>,
}

/// Folders by the name of a repository or a module.
pub(super) type Folders = IndexMap<String, Utf8PathBuf>;

type Adjust = fn(&mut Behaviour, bool);

#[rustfmt::skip]
const FOLLOWED: &[(&str, Adjust)] = &[
    ("check_bzl_visibility", |it, on| it.checks_load_visibility = on),
    ("experimental_enable_first_class_macros", |it, on| it.has_symbolic_macros = on),
    ("experimental_enable_scl_dialect", |it, on| it.has_scl_files = on),
    ("experimental_enable_starlark_set", |it, on| it.has_sets = on),
    ("experimental_rule_extension_api", |it, on| it.has_rule_extension = on),
    ("experimental_sibling_repository_layout", |it, on| it.external_folder = if on { ".." } else { "external" }),
    ("experimental_starlark_type_syntax", |it, on| it.has_type_annotations = on),
    ("incompatible_check_testonly_for_output_files", |it, on| it.checks_testonly_outputs = on),
    ("incompatible_config_setting_private_default_visibility", |it, on| it.config_settings_are_public = !on),
    ("incompatible_disable_autoloads_in_main_repo", |it, on| it.autoloads_in_main = !on),
    ("incompatible_disable_starlark_host_transitions", |it, on| it.allows_host_transitions = !on),
    ("incompatible_disallow_empty_glob", |it, on| it.glob_allows_empty = !on),
    ("incompatible_enforce_config_setting_visibility", |it, on| it.checks_config_setting_visibility = on),
    ("incompatible_no_implicit_file_export", |it, on| it.exports_files_implicitly = !on),
    ("incompatible_resolve_select_keys_eagerly", |it, on| it.reads_conditions_eagerly = on),
    ("incompatible_simplify_unconditional_selects_in_rule_attrs", |it, on| it.folds_unconditional_selects = on),
    ("incompatible_struct_has_no_methods", |it, on| it.structs_have_to_json &= !on),
    ("incompatible_use_plus_in_repo_names", |it, on| if on { it.repo_separator = '+' }),
];

#[rustfmt::skip]
const REPORTED: &[(&str, &str)] = &[
    ("add_go_exec_groups_to_binary_rules", "cc_common.add_go_exec_groups_to_binary_rules()"),
    ("experimental_cc_shared_library", "cc_common.check_experimental_cc_shared_library()"),
    ("incompatible_disable_objc_library_transition", "cc_common.incompatible_disable_objc_library_transition()"),
    ("incompatible_enable_proto_toolchain_resolution", "proto_common_do_not_use.INCOMPATIBLE_ENABLE_PROTO_TOOLCHAIN_RESOLUTION"),
];

/// Expressions that read one of `FIXED_SWITCHES`, and that Bazel does not let the recorder call.
const REPORTED_OFF: [&str; 2] = [
    "java_common.internal_DO_NOT_USE().google_legacy_api_enabled()",
    "java_common.internal_DO_NOT_USE().incompatible_disable_non_executable_java_binary()",
];

/// Switches that bzlgen follows only at their default, which is given.
const FIXED_SWITCHES: &[(&str, bool)] = &[
    ("experimental_bzl_visibility", true),
    ("experimental_dormant_deps", false),
    ("experimental_enable_android_migration_apis", false),
    ("experimental_google_legacy_api", false),
    ("experimental_isolated_extension_usages", false),
    ("experimental_starlark_type_checking", false),
    ("incompatible_always_check_depset_elements", true),
    ("incompatible_disable_non_executable_java_binary", false),
    ("incompatible_enable_deprecated_label_apis", true),
    ("incompatible_fail_on_unknown_attributes", true),
    ("incompatible_fix_package_group_reporoot_syntax", true),
    ("incompatible_no_attr_license", true),
    ("incompatible_no_rule_outputs_param", false),
    ("incompatible_package_group_has_public_syntax", true),
    ("incompatible_stop_exporting_language_modules", false),
    ("incompatible_unambiguous_label_stringification", true),
];

/// Flags with a value that bzlgen does not follow, each with the values that change nothing.
const FIXED_VALUES: &[(&str, &[&str])] = &[
    ("experimental_builtins_bzl_path", &["%bundled%"]),
    ("experimental_builtins_injection_override", &[""]),
    ("experimental_resolved_file_instead_of_workspace", &[""]),
    ("experimental_starlark_types_allowed_paths", &[""]),
    ("max_computation_steps", &["0"]),
    ("nested_set_depth_limit", &["3500"]),
    ("package_path", &["", "%workspace%"]),
];

impl Flags {
    pub(crate) fn of(given: &Invocation, version: Version, root: &Root) -> Self {
        let mut behaviour = version.behaviour();
        for (name, adjust) in FOLLOWED {
            if let Some(is_on) = given.switch(name) {
                adjust(&mut behaviour, is_on);
            }
        }
        let words = |name| {
            let lists = given.all(name).filter_map(|flag| flag.value.as_deref());
            lists
                .flat_map(|list| list.split(','))
                .filter(|word| !word.is_empty())
        };
        let deleted = words("deleted_packages").map(|name| name.trim_start_matches('@'));
        let reported = REPORTED
            .iter()
            .filter_map(|(flag, path)| Some((*path, given.switch(flag)?)));
        let vendor_dir = given.value("vendor_dir").filter(|it| !it.is_empty());
        let autoloads = given.value("incompatible_autoload_externally");
        Self {
            behaviour,
            bzlmod: given.switch("enable_bzlmod"),
            workspace: given.switch("enable_workspace"),
            ignores_dev_dependencies: given.switch("ignore_dev_dependency") == Some(true),
            vendor_dir: vendor_dir.map(|written| folder(written, root, "")),
            deleted_packages: deleted
                .map(|it| normalised(it.trim_start_matches('/')).into_string())
                .collect(),
            repo_overrides: folders(given, "override_repository", root),
            module_overrides: folders(given, "override_module", root),
            injected_repos: folders(given, "inject_repository", root),
            autoloads: autoloads.map(str::to_owned),
            repos_without_autoloads: words("repositories_without_autoloads")
                .map(str::to_owned)
                .collect(),
            reported: reported
                .chain(REPORTED_OFF.map(|path| (path, false)))
                .collect(),
            assumptions: assumptions(given),
        }
    }
}

fn assumptions(given: &Invocation) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    for (name, default) in FIXED_SWITCHES {
        if given.switch(name) == Some(!default) {
            assumptions.push(Assumption::IgnoredFlag(name));
        }
    }
    for (name, harmless) in FIXED_VALUES {
        if given.value(name).is_some_and(|it| !harmless.contains(&it)) {
            assumptions.push(Assumption::IgnoredFlag(name));
        }
    }
    if !given.undefined_configs.is_empty() {
        assumptions.push(Assumption::UnreadFlags);
    }
    assumptions
}

/// Reads a flag of the form `NAME=FOLDER`. The last use for each name wins, and an empty folder
/// cancels the earlier ones.
fn folders(given: &Invocation, flag: &str, root: &Root) -> Folders {
    let mut folders = Folders::new();
    let values = given.all(flag).filter_map(|it| it.value.as_ref());
    for (name, written) in values.filter_map(|it| it.split_once('=')) {
        if written.is_empty() {
            folders.shift_remove(name);
        } else {
            folders.insert(name.to_owned(), folder(written, root, &root.folder));
        }
    }
    folders
}

/// Resolves a flag's path, which starts from `~/`, from `%workspace%`, or else from the folder
/// `here`.
pub(super) fn folder(written: &str, root: &Root, here: &str) -> Utf8PathBuf {
    if let Some(rest) = written.strip_prefix("~/") {
        home().unwrap_or_default().child(rest)
    } else if let Some(rest) = written.strip_prefix("%workspace%") {
        root.path.child(rest.trim_start_matches('/'))
    } else {
        root.path.child(here).child(written)
    }
}
