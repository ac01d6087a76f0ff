//! What `MODULE.bazel`, `REPO.bazel`, `VENDOR.bazel` and `WORKSPACE` say, as plain data.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;

/// Reads a file such as `MODULE.bazel` from a repository. The workspace is given this function
/// because it needs the interpreter, which is a higher layer.
pub(crate) type ReadModuleFile = fn(&Repo, &str) -> Result<ModuleFile>;

/// The arguments of a call, by name. A `Label` is kept as its canonical text.
pub(crate) type Arguments = serde_json::Map<String, serde_json::Value>;

/// What loading needs from a `MODULE.bazel`. The store keeps only what counts in a dependency.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ModuleFile {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) repo_name: String,
    pub(crate) compatibility_level: i64,
    /// The versions of Bazel that the module works with, such as `>=7.0.0`.
    pub(crate) bazel_compatibility: Vec<String>,
    pub(crate) deps: Vec<Dependency>,
    /// The dependencies with `repo_name = None`, which only raise the version of a module that
    /// something else needs.
    pub(crate) nodeps: Vec<Dependency>,
    /// The overrides, by the name of the module.
    #[serde(skip)]
    pub(crate) overrides: IndexMap<String, Override>,
    /// The calls of `use_extension`.
    pub(crate) extensions: Vec<ExtensionUse>,
    pub(crate) repo_rule_calls: Vec<RepoRuleCall>,
    /// The calls that decide which modules there are, such as `bazel_dep`, as text.
    #[serde(skip)]
    pub(crate) resolution: Vec<String>,
    /// The `actual` of each call of `bind`, by its name.
    #[serde(skip)]
    pub(crate) binds: IndexMap<String, String>,
    /// What is registered as toolchains, and as execution platforms.
    pub(crate) toolchains: Vec<Registration>,
    pub(crate) platforms: Vec<Registration>,
    /// The files that `include` names.
    #[serde(skip)]
    pub(crate) includes: Vec<String>,
    /// The patterns of `ignore_directories` in `REPO.bazel`.
    #[serde(skip)]
    pub(crate) ignored_folders: Vec<String>,
    /// The arguments of `repo` in `REPO.bazel`.
    #[serde(skip)]
    pub(crate) package_defaults: Option<Arguments>,
    /// The canonical names that `ignore` lists in `VENDOR.bazel`, and those that `pin` lists.
    #[serde(skip)]
    pub(crate) unvendored: Vec<String>,
    #[serde(skip)]
    pub(crate) pinned: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Dependency {
    pub(crate) apparent: String,
    pub(crate) module: String,
    /// The version that `bazel_dep` asks for, which may be empty.
    pub(crate) version: String,
    pub(crate) max_compatibility_level: i64,
    pub(crate) is_dev: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Registration {
    /// A label or a target pattern, as the module writes it.
    pub(crate) pattern: String,
    pub(crate) is_dev: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) enum Override {
    /// `single_version_override` or `multiple_version_override`.
    Registry(RegistryOverride),
    /// `archive_override` or `git_override`, as the call of a repository rule.
    Rule(RepoSpec),
    /// The folder of a `local_path_override`.
    Local(String),
}

/// Each field is empty if the override leaves it as it is.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct RegistryOverride {
    pub(crate) version: String,
    /// The versions that may be in the graph together.
    pub(crate) versions: Vec<String>,
    pub(crate) registry: String,
    pub(crate) patches: Vec<String>,
    pub(crate) patch_strip: usize,
    pub(crate) patch_cmds: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ExtensionUse {
    /// The label of the file that defines the extension, as the module writes it.
    pub(crate) label: String,
    /// The repository in that label, and the path of the file there.
    pub(crate) host: String,
    pub(crate) file: String,
    pub(crate) name: String,
    pub(crate) is_dev: bool,
    /// The repositories of `use_repo`, each as this module's name for it and the extension's.
    pub(crate) imported: Vec<(String, String)>,
    /// The repositories of `override_repo` and `inject_repo`, each as this module's name for the
    /// replacement and the extension's name for what it replaces.
    pub(crate) replaced: Vec<(String, String)>,
    pub(crate) tags: Vec<Tag>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tag {
    pub(crate) class: String,
    pub(crate) arguments: Arguments,
    pub(crate) is_dev: bool,
    /// The tag's place among all those of its module.
    #[serde(skip)]
    pub(crate) order: usize,
}

/// The call of a repository rule that defines a repository.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RepoSpec {
    /// The label of the file that defines the rule, and the rule's name there.
    pub(crate) file: String,
    pub(crate) rule: String,
    /// The arguments other than `name`.
    pub(crate) arguments: Arguments,
    /// The canonical name of the repository, and the package, that the call's labels start from.
    pub(crate) base: (String, String),
}

/// A repository that `MODULE.bazel` or `WORKSPACE` declares with a repository rule.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RepoRuleCall {
    pub(crate) name: String,
    pub(crate) spec: RepoSpec,
    pub(crate) is_dev: bool,
}

/// What a WORKSPACE file did, as far as it could run.
#[derive(Clone, Default)]
pub(crate) struct LegacyFile {
    /// What the file declared. Calls of unknown macros are listed in `resolution`.
    pub(crate) declared: ModuleFile,
    /// The .bzl files that were loaded.
    pub(crate) loads: Vec<Label>,
    /// The first line of each statement that failed.
    pub(crate) failed_lines: Vec<usize>,
    pub(crate) first_failure: Option<Diagnostic>,
}

impl ModuleFile {
    /// Drops the dev dependencies, as Bazel does for any module but the main one.
    pub(super) fn without_dev_dependencies(mut self) -> Self {
        self.deps.retain(|it| !it.is_dev);
        self.nodeps.retain(|it| !it.is_dev);
        self.extensions.retain(|it| !it.is_dev);
        self.repo_rule_calls.retain(|it| !it.is_dev);
        self.toolchains.retain(|it| !it.is_dev);
        self.platforms.retain(|it| !it.is_dev);
        self
    }
}

impl RepoSpec {
    /// A call, in the main repository, of a rule in `@bazel_tools//tools/build_defs/repo`.
    pub(crate) fn of_bazel(file: &str, rule: &str, arguments: Arguments) -> Self {
        let file = format!("@@bazel_tools//tools/build_defs/repo:{file}");
        Self {
            file,
            rule: rule.to_owned(),
            arguments,
            base: Default::default(),
        }
    }

    /// Whether the rule is the one of this name in `@bazel_tools`.
    pub(crate) fn is_bazels(&self, rule: &str) -> bool {
        self.rule == rule
            && self
                .file
                .trim_start_matches('@')
                .starts_with("bazel_tools//")
    }

    /// Whether the call may make a local repository, as those of `local_repository` and of
    /// TensorFlow's `tf_vendored` do.
    pub(crate) fn names_a_folder(&self) -> bool {
        self.text("path").or(self.text("relpath")).is_some()
    }

    /// An argument that is a string.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.arguments.get(name)?.as_str()
    }
}
