//! Which files a build is sure to read. A missing file is no fault until something needs it, and
//! only the standard rules are known to need theirs.

use super::uses::Use;
use crate::model::{Origin, Rule, Via};
use crate::workspace::Workspace;

/// How far a build takes a rule. Each stage includes the earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Bazel looks up the rule's dependencies, and checks that it may use them.
    Resolved,
    /// Bazel runs the rule's implementation, unless the rule does not suit the platform.
    Analysed,
    /// Bazel builds the rule's own files.
    Files,
    /// Bazel builds all that the rule needs when it runs, as for a target on the command line.
    Whole,
}

const C_SOURCES: [&str; 5] = ["c", "cc", "cpp", "cxx", "S"];
const ARCHIVES: [&str; 3] = ["a", "lib", "lo"];

/// Attributes in which no standard rule takes a file with an ordinary name.
const OF_RULES_ONLY: [&str; 9] = [
    "deps",
    "dynamic_deps",
    "exported_plugins",
    "exports",
    "implementation_deps",
    "malloc",
    "plugins",
    "runtime_deps",
    "tests",
];
/// The kinds of file that some standard rules do take in those attributes.
const LINKED_FILES: [&str; 4] = ["jar", "ld", "lds", "ldscript"];
/// Attributes that any rule may have, and that take no file.
const OF_CONFIGURATION: [&str; 8] = [
    "compatible_with",
    "constraint_setting",
    "constraint_values",
    "exec_compatible_with",
    "restricted_to",
    "target_compatible_with",
    "toolchain_type",
    "toolchains",
];
/// Bazel's own rules that name only rules.
const CONFIGURATION_RULES: [&str; 3] = ["config_setting", "platform", "toolchain"];

/// The kind of a rule, unless the workspace defines the rule itself or it is not expanded.
pub(super) fn standard_kind(rule: &Rule) -> Option<&str> {
    let is_standard = match &rule.class.origin {
        Origin::Native => true,
        Origin::File(file) => !file.repo().is_main(),
        Origin::Absent(_) => false,
    };
    is_standard.then(|| rule.kind())
}

/// The language of a standard library, binary or test, such as `cc`.
pub(super) fn language(rule: &Rule) -> Option<&str> {
    let (language, form) = standard_kind(rule)?.split_once('_')?;
    let is_known = matches!(language, "cc" | "java" | "py" | "sh")
        && matches!(form, "binary" | "library" | "test");
    is_known.then_some(language)
}

fn has_extension(one: &Use, extensions: &[&str]) -> bool {
    (one.label.name().rsplit_once('.')).is_some_and(|(_, it)| extensions.contains(&it))
}

/// Whether a C or C++ rule compiles this in every configuration, and so reads its headers too.
pub(super) fn is_compiled(one: &Use) -> bool {
    one.attribute == "srcs" && one.is_certain() && has_extension(one, &C_SOURCES)
}

/// The stage at which a rule is sure to need the files of a dependency. The dependency is then
/// taken to that stage too. `compiles` says whether one of the rule's sources `is_compiled`.
pub(super) fn needed_at(one: &Use, compiles: bool) -> Option<Stage> {
    let rule = one.rule;
    if !matches!(one.via, Via::Attribute | Via::ImplicitTest) {
        return None;
    }
    match (language(rule).or(standard_kind(rule))?, one.attribute) {
        // Only a program that links a library reads the archives in it.
        ("cc", "srcs") if rule.kind() == "cc_library" && has_extension(one, &ARCHIVES) => None,
        ("cc", "srcs") if has_extension(one, &C_SOURCES) => Some(Stage::Files),
        ("cc", "srcs" | "hdrs" | "textual_hdrs" | "additional_compiler_inputs") => {
            compiles.then_some(Stage::Files)
        }
        ("filegroup", _) if rule.attr("output_group").is_some() => None,
        ("alias", "actual")
        | ("bzl_library", "srcs" | "deps")
        | ("filegroup" | "java" | "proto_library" | "py" | "sh", "srcs")
        | ("genrule", "srcs" | "tools") => Some(Stage::Files),
        ("cc" | "filegroup" | "java" | "py" | "sh", "data")
        | ("cc" | "py" | "sh", "deps")
        | ("test_suite", "tests") => Some(Stage::Whole),
        _ => None,
    }
}

/// Whether a rule needs all the files of a rule that it depends on. The rules of a language pick
/// their own kinds of file from a group, and build only the libraries of that language.
pub(super) fn takes_all_of(one: &Use, dependency: &Rule) -> bool {
    let is_group = matches!(dependency.kind(), "alias" | "filegroup");
    match (
        language(one.rule).or(standard_kind(one.rule)),
        one.attribute,
    ) {
        (_, "data") | (Some("sh"), "srcs") => true,
        (Some("cc" | "py" | "sh"), "deps") => language(dependency) == language(one.rule),
        (Some("cc" | "java" | "proto_library" | "py" | "bzl_library"), _) => !is_group,
        _ => true,
    }
}

/// Whether analysis refuses a source file here, so that the label must have meant a rule.
pub(super) fn refuses_files(workspace: &Workspace, one: &Use) -> bool {
    let class = &one.rule.class;
    let is_read_from_source = match &class.origin {
        // An equivalent does not say which of its attributes take files.
        Origin::File(file) => workspace
            .repo(file.repo())
            .is_some_and(|it| !it.is_embedded),
        Origin::Native | Origin::Absent(_) => false,
    };
    let spec = (class.attrs.get(one.attribute)).or_else(|| class.private.get(one.attribute));
    let is_standard = language(one.rule).is_some() || class.origin == Origin::Native;
    one.via == Via::Condition
        || OF_CONFIGURATION.contains(&one.attribute)
        || (is_read_from_source && spec.is_some_and(|it| it.refuses_files))
        || (is_standard && CONFIGURATION_RULES.contains(&one.rule.kind()))
        || (is_standard
            && OF_RULES_ONLY.contains(&one.attribute)
            && !has_extension(one, &LINKED_FILES))
}
