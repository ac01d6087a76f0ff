//! What `MODULE.bazel`, `REPO.bazel` and `VENDOR.bazel` say, as plain data.

use super::Repo;
use crate::base::diagnostic::Result;
use crate::base::label::Label;

/// Reads one of those files of a repository. It is passed in because reading takes the interpreter.
pub(crate) type ReadModuleFile = fn(&Repo, &str) -> Result<ModuleFile>;

/// What loading needs from a `MODULE.bazel`.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModuleFile {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) repo_name: String,
    pub(crate) deps: Vec<Dependency>,
    /// Modules and folders, from `local_path_override`.
    pub(crate) local_paths: Vec<(String, String)>,
    /// One for each call of `use_extension`.
    pub(crate) extensions: Vec<ExtensionUse>,
    pub(crate) repo_rule_calls: Vec<RepoRuleCall>,
    /// The calls that decide which modules there are, such as `bazel_dep`, as text.
    pub(crate) resolution: Vec<String>,
    /// The labels and patterns that are registered as toolchains, and as execution platforms.
    pub(crate) toolchains: Vec<String>,
    pub(crate) platforms: Vec<String>,
    /// Files that `include` names.
    pub(crate) includes: Vec<String>,
    /// Patterns from `ignore_directories` in `REPO.bazel`.
    pub(crate) ignored_folders: Vec<String>,
    /// Canonical names, from `ignore` in `VENDOR.bazel`.
    pub(crate) unvendored: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Dependency {
    pub(crate) apparent: String,
    pub(crate) module: String,
    /// Empty if none is asked for.
    pub(crate) version: String,
    pub(crate) is_dev: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct ExtensionUse {
    /// The repository that defines the extension, and the path of its file there.
    pub(crate) host: String,
    pub(crate) file: String,
    pub(crate) name: String,
    pub(crate) is_dev: bool,
    /// From `use_repo`: this module's name for each of the extension's repositories.
    pub(crate) imported: Vec<(String, String)>,
    /// From `override_repo` and `inject_repo`: what this module has in place of each.
    pub(crate) replaced: Vec<(String, String)>,
    /// Its tags, as text.
    pub(crate) tags: Vec<String>,
}

/// A repository made by a repository rule.
#[derive(Clone, Debug)]
pub(crate) struct RepoRuleCall {
    pub(crate) rule: String,
    pub(crate) name: String,
    pub(crate) path: Option<String>,
    pub(crate) is_dev: bool,
    /// The call as text. For a WORKSPACE file, only if the workspace is compared.
    pub(crate) text: String,
    /// The label of the file that defines the rule, as this module would write it, if it is known.
    pub(crate) file: Option<String>,
}

/// What a WORKSPACE file did, as far as it could run.
#[derive(Clone, Default)]
pub(crate) struct LegacyFile {
    /// Calls of unknown macros count among its `resolution`.
    pub(crate) declared: ModuleFile,
    /// The .bzl files that it read.
    pub(crate) loads: Vec<Label>,
    /// Where each statement that failed starts.
    pub(crate) failed_lines: Vec<usize>,
}

impl ModuleFile {
    /// As Bazel reads it when it is not the main module.
    pub(super) fn without_dev_dependencies(mut self) -> Self {
        self.deps.retain(|it| !it.is_dev);
        self.extensions.retain(|it| !it.is_dev);
        self.repo_rule_calls.retain(|it| !it.is_dev);
        self
    }
}
