//! The things that a change can reach.

use std::fmt;
use std::sync::Arc;

use crate::base::label::{Label, PackageId};
use crate::base::repo_name::RepoName;
use crate::model::Rule;

/// A node of the graph of dependencies. A package stands here as the label `all` in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Node {
    Target(Label),
    /// Any file or target whose path starts with this label's path, as for `"//a:lib_%s" % name`.
    LabelPrefix(Label),
    /// A file or folder, by its absolute path.
    Path(Arc<str>),
    /// The files that match a pattern of `glob()`, in the folder with this absolute path.
    Glob(Arc<str>, Arc<str>),
    /// Every file of this name, in any folder.
    AnyFile(Arc<str>),
    /// The changed files that no target uses, other than documentation and the like.
    UnusedFile,
    /// Those of them that lie in this package.
    UnusedFileIn(Label),
    /// The package as a whole. All its targets depend on this.
    Package(Label),
    /// Any target of the package. This depends on all of them.
    AnyTarget(Label),
    /// The targets of a package that a guess may have hidden.
    Unseen(Label),
    /// A statement whose targets do not show all that it does, by its BUILD file and line.
    Statement(Label, usize),
    /// A .bzl file's repository, and those of the files that it loads.
    Loads(Label),
    /// A global of a file, with all the code that it uses. An empty name stands for the whole file.
    Code(Label, Arc<str>),
    /// The labels that this code spells.
    Spelled(Label, Arc<str>),
    /// The labels that the code of a rule may work out during analysis.
    Computed(Label, Arc<str>),
    /// The repository as a whole. All its targets depend on this.
    Repo(RepoName),
    /// Anything in the repository, or that it may use.
    Within(RepoName),
    /// What a repository's rule is given, and what that and the rule's code name.
    Recipe(RepoName),
    /// A module extension, by its repository and by how the names of its own repositories start.
    Extension(RepoName, Arc<str>),
    /// The modules that have not been resolved. A new version of one can raise that of any other.
    Modules,
    /// Every repository that the workspace declares.
    External,
    /// The folders from which Bazel takes repositories, such as a registry in the checkout.
    Sources,
    /// The toolchains that the workspace registers, and whose types cannot be read.
    UnseenToolchains,
    /// The toolchains that other modules register, and whose types cannot be read.
    ToolchainsOfModules,
    /// Any type of toolchain that another repository defines.
    ExternalTypes,
    Everything,
}

impl Node {
    pub(super) fn rule(rule: &Rule) -> Self {
        Self::Target(rule.label.clone())
    }

    pub(super) fn package(id: &PackageId) -> Self {
        Self::Package(id.label("all"))
    }

    pub(super) fn any_target(id: &PackageId) -> Self {
        Self::AnyTarget(id.label("all"))
    }

    pub(super) fn unseen(id: &PackageId) -> Self {
        Self::Unseen(id.label("all"))
    }

    /// A label in the package that must be loaded to tell what the node depends on.
    pub(super) fn home(&self) -> Option<&Label> {
        match self {
            Self::Target(label)
            | Self::LabelPrefix(label)
            | Self::Package(label)
            | Self::AnyTarget(label) => Some(label),
            _ => None,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(label) => write!(f, "{label}"),
            Self::LabelPrefix(start) if start.path().is_empty() => f.write_str("a computed name"),
            Self::LabelPrefix(start) => {
                write!(f, "a computed name that starts with {}", start.path())
            }
            Self::Path(_) => f.write_str("a path that leads there"),
            Self::Glob(_, pattern) => write!(f, "the pattern {pattern}"),
            Self::AnyFile(name) => write!(f, "any file named {name}"),
            Self::UnusedFile => f.write_str("what the repository rules that did not run may read"),
            Self::UnusedFileIn(all) => {
                write!(f, "what unseen code in {} may use", all.package_id())
            }
            Self::Package(all) => write!(f, "every target of {}", all.package_id()),
            Self::AnyTarget(all) => {
                write!(
                    f,
                    "any target of {}, for a label that none explains",
                    all.package_id()
                )
            }
            Self::Unseen(all) => {
                write!(
                    f,
                    "the targets of {} that a guess may hide",
                    all.package_id()
                )
            }
            Self::Statement(file, line) => {
                write!(f, "line {line} of {file}, which is not all seen")
            }
            Self::Loads(file) => write!(f, "what {file} loads"),
            Self::Code(file, name) if name.is_empty() => write!(f, "the code of {file}"),
            Self::Code(file, name) => write!(f, "the code of {file}%{name}"),
            Self::Spelled(file, _) => write!(f, "a label in the code of {file}"),
            Self::Computed(file, name) => write!(f, "a label that {file}%{name} may compute"),
            Self::Repo(name) => write!(f, "the repository @{name}"),
            Self::Within(name) => write!(f, "something in @{name}"),
            Self::Recipe(name) => write!(f, "what @{name} is made from"),
            Self::Extension(_, prefix) => write!(f, "the extension behind @@{prefix}*"),
            Self::Modules => f.write_str("the external modules, which may use each other"),
            Self::External => f.write_str("the repositories that absent BUILD files may use"),
            Self::Sources => f.write_str("every external repository"),
            Self::UnseenToolchains | Self::ToolchainsOfModules => {
                f.write_str("the registered toolchains")
            }
            Self::ExternalTypes => f.write_str("the toolchains of other repositories' rules"),
            Self::Everything => f.write_str("everything"),
        }
    }
}
