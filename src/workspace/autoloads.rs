//! Which names Bazel loads from rule sets by itself, and for which repositories.

use super::flags::Flags;
use super::{Repo, Workspace};
use crate::base::diagnostic::{Diagnostic, Fix, Kind};
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::base::version::Version;
use crate::model::{Autoload, Builtins};

/// The WORKSPACE names of modules, where they differ. `--incompatible_autoload_externally` uses
/// them.
const OLD_NAMES: [(&str, &str); 2] = [
    ("com_google_protobuf", "protobuf"),
    ("build_bazel_apple_support", "apple_support"),
];
/// Further repositories that get no autoloads, because the rule sets load from them. The recordings
/// lack them, since they cannot be probed as modules.
const EXEMPT_BEYOND_MODULES: [&str; 5] = [
    "bazel_tools",
    "com_google_protobuf",
    "compatibility_proxy",
    "rules_java_builtin",
    "rules_python_internal",
];

/// Which of the two sets of globals the files of a repository get.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Environment {
    Autoloading,
    /// Nothing is autoloaded, as in the rule sets themselves.
    Exempt,
}

/// What `--incompatible_autoload_externally` says of one name.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    /// `+name` autoloads the name, and the rule sets still see Bazel's own.
    Added,
    /// `name` autoloads the name, and removes Bazel's own everywhere.
    Replaced,
    /// `-name` removes the name everywhere.
    Removed,
}

pub(super) struct Autoloads {
    chosen: Vec<(Autoload, Choice)>,
    exempt: Vec<String>,
}

fn module_of(repo: &str) -> &str {
    let found = OLD_NAMES.iter().find(|(old, _)| *old == repo);
    found.map_or(repo, |(_, module)| module)
}

impl Autoloads {
    pub(super) fn new(version: Version, flags: &Flags) -> Self {
        let builtins = Builtins::of(version);
        let given = flags.autoloads.as_deref();
        let list = given.unwrap_or(builtins.default_autoloads());
        let choice_for = |autoload: &Autoload| {
            list.split(',').find_map(|word| {
                let (choice, name) = match word.split_at_checked(1)? {
                    ("+", name) => (Choice::Added, name),
                    ("-", name) => (Choice::Removed, name),
                    _ => (Choice::Replaced, word),
                };
                let is_meant =
                    name == autoload.name || name.strip_prefix('@') == Some(autoload.repo);
                is_meant.then_some(choice)
            })
        };
        let chosen = builtins
            .autoloads()
            .filter_map(|it| choice_for(&it).map(|choice| (it, choice)))
            .collect();
        let mut exempt = flags.repos_without_autoloads.clone();
        exempt.extend(builtins.modules_without_autoloads().map(str::to_owned));
        exempt.extend(EXEMPT_BEYOND_MODULES.map(str::to_owned));
        Self { chosen, exempt }
    }
}

impl Workspace {
    pub(crate) fn environment(&self, repo: &Repo) -> Environment {
        let canonical = repo.name.canonical();
        let module = canonical.split(['+', '~']).next().unwrap_or_default();
        let is_listed = |module| self.autoloads.exempt.iter().any(|exempt| exempt == module);
        let is_exempt = if repo.name.is_main() {
            !self.behaviour.autoloads_in_main || is_listed(self.module.name.as_str())
        } else {
            is_listed(module)
        };
        if is_exempt {
            Environment::Exempt
        } else {
            Environment::Autoloading
        }
    }

    pub(crate) fn has_autoloads(&self) -> bool {
        !self.autoloads.chosen.is_empty()
    }

    pub(crate) fn autoloaded(&self, environment: Environment) -> impl Iterator<Item = &Autoload> {
        let loaded = self.autoloads.chosen.iter().filter(move |(_, choice)| {
            environment == Environment::Autoloading && *choice != Choice::Removed
        });
        loaded.map(|(autoload, _)| autoload)
    }

    /// Whether `--incompatible_autoload_externally` removes Bazel's own rule or global of this
    /// name.
    pub(crate) fn hides_builtin(&self, name: &str, environment: Environment) -> bool {
        self.autoloads.chosen.iter().any(|(autoload, choice)| {
            autoload.name == name
                && (environment == Environment::Autoloading || *choice != Choice::Added)
        })
    }

    /// The error for using `name` without a `load`, if this Bazel has moved it to a rule set.
    pub(crate) fn moved(&self, name: &str) -> Option<Diagnostic> {
        let is_autoloaded = self
            .autoloaded(self.environment(&self.main))
            .any(|it| it.name == name);
        let mut all = Builtins::of(self.version).autoloads();
        let home = all
            .find(|it| it.name == name)
            .filter(|_| self.version.major > 7 && !is_autoloaded)?;
        let module = module_of(home.repo);
        let is_declared = !self.bzlmod
            || self.module.deps.iter().any(|it| it.module == module)
            || self.module.name == module;
        let mut file = self.autoloaded_file(&home);
        if !is_declared {
            file = file.with_repo(RepoName::new(module));
        }
        let load = Fix::Load {
            file,
            name: home.name,
            exported: home.exported,
        };
        let mut error = Diagnostic::error(format!("`{name}` is no longer built into Bazel"))
            .of_kind(Kind::Moved(home.name))
            .fixed_by(load);
        if !is_declared {
            let call = format!("bazel_dep(name = \"{module}\", version = ...)");
            error = error.help(format!("add `{call}` to MODULE.bazel"));
        }
        Some(error)
    }

    /// The file that an autoloaded name comes from. No module needs to declare its repository.
    pub(crate) fn autoloaded_file(&self, autoload: &Autoload) -> Label {
        let repo = if self.bzlmod {
            self.module_repo(module_of(autoload.repo))
        } else {
            self.repo_typed_as(autoload.repo)
        };
        Label::new(repo, autoload.package, autoload.file)
    }
}
