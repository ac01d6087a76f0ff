//! What `MODULE.bazel`, `REPO.bazel` and `VENDOR.bazel` say, as plain data.

use super::Repo;
use crate::base::diagnostic::Result;
use crate::base::label::Label;

/// Reads a file such as `MODULE.bazel` from a repository. The workspace is given this function
/// because it needs the interpreter, which is a higher layer.
pub(crate) type ReadModuleFile = fn(&Repo, &str) -> Result<ModuleFile>;

/// What loading needs from a `MODULE.bazel`.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModuleFile {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) repo_name: String,
    pub(crate) deps: Vec<Dependency>,
    /// The module and the folder of each `local_path_override`.
    pub(crate) local_paths: Vec<(String, String)>,
    /// The calls of `use_extension`.
    pub(crate) extensions: Vec<ExtensionUse>,
    pub(crate) repo_rule_calls: Vec<RepoRuleCall>,
    /// The calls that decide which modules there are, such as `bazel_dep`, as text.
    pub(crate) resolution: Vec<String>,
    /// The labels and patterns that are registered as toolchains, and as execution platforms.
    pub(crate) toolchains: Vec<String>,
    pub(crate) platforms: Vec<String>,
    /// The files that `include` names.
    pub(crate) includes: Vec<String>,
    /// The patterns of `ignore_directories` in `REPO.bazel`.
    pub(crate) ignored_folders: Vec<String>,
    /// The canonical names that `ignore` lists in `VENDOR.bazel`.
    pub(crate) unvendored: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Dependency {
    pub(crate) apparent: String,
    pub(crate) module: String,
    /// The version that `bazel_dep` asks for, which may be empty.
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
    /// The repositories of `use_repo`, each as this module's name for it and the extension's.
    pub(crate) imported: Vec<(String, String)>,
    /// The repositories of `override_repo` and `inject_repo`, each as this module's name for the
    /// replacement and the extension's name for what it replaces.
    pub(crate) replaced: Vec<(String, String)>,
    /// The calls of the extension's tags, as text.
    pub(crate) tags: Vec<String>,
}

/// A repository made by a repository rule.
#[derive(Clone, Debug)]
pub(crate) struct RepoRuleCall {
    pub(crate) rule: String,
    pub(crate) name: String,
    pub(crate) path: Option<String>,
    pub(crate) is_dev: bool,
    /// The call as text. A WORKSPACE file's calls have it only with `Options::is_compared`.
    pub(crate) text: String,
    /// The label of the file that defines the rule, as this module would write it, if it is known.
    pub(crate) file: Option<String>,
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
}

impl ModuleFile {
    /// Drops the dev dependencies, as Bazel does for any module but the main one.
    pub(super) fn without_dev_dependencies(mut self) -> Self {
        self.deps.retain(|it| !it.is_dev);
        self.extensions.retain(|it| !it.is_dev);
        self.repo_rule_calls.retain(|it| !it.is_dev);
        self
    }
}
