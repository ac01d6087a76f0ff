//! Finds every version of every module that the main one leads to.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::registry::Registries;
use super::version::{compare, without_build};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::repo_name::RepoName;
use crate::base::tree::MemoryTree;
use crate::workspace::{Dependency, ModuleFile, Override, Repo, Workspace};

/// One version of a module. The version is empty for a module that no registry provides.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) name: String,
    pub(super) version: String,
}

pub(super) struct Edge {
    pub(super) to: Key,
    pub(super) dependency: Dependency,
    pub(super) is_nodep: bool,
}

pub(super) struct Found {
    pub(super) file: ModuleFile,
    pub(super) edges: Vec<Edge>,
    /// The registry that has the module, and the text of its `MODULE.bazel` there.
    pub(super) origin: Option<(String, Vec<u8>)>,
}

/// The main module comes first.
pub(super) type Discovered = IndexMap<Key, Found>;

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.name.as_str(), self.version.as_str()) {
            ("", _) => f.write_str("the main module"),
            (name, "") => f.write_str(name),
            (name, version) => write!(f, "{name}@{version}"),
        }
    }
}

pub(super) struct Discovery<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) registries: &'a Registries<'a>,
}

fn check_overrides(main: &ModuleFile) -> Result<()> {
    for Dependency {
        module, version, ..
    } in &main.deps
    {
        if let Some(Override::Registry(only)) = main.overrides.get(module)
            && !version.is_empty()
            && compare(&only.version, version).is_lt()
        {
            let lower = &only.version;
            return Err(Diagnostic::error(format!(
                "the override of {module} names {lower}, which is below the {version} of its `bazel_dep`"
            )));
        }
    }
    Ok(())
}

impl Discovery<'_> {
    pub(super) fn run(&self) -> Result<Discovered> {
        let main = self.workspace.module.clone();
        if self.workspace.behaviour.refuses_lowering_overrides {
            check_overrides(&main)?;
        }
        let key = Key {
            name: main.name.clone(),
            version: String::new(),
        };
        let mut found = Discovered::from([(key, self.with_edges(main, None))]);
        loop {
            let names: FxHashSet<_> = found.keys().map(|key| &key.name).collect();
            let mut wanted = IndexMap::new();
            for (from, module) in &found {
                let counts = |edge: &&Edge| !edge.is_nodep || names.contains(&edge.to.name);
                for edge in module
                    .edges
                    .iter()
                    .filter(counts)
                    .filter(|it| !found.contains_key(&it.to))
                {
                    wanted.entry(edge.to.clone()).or_insert(from.clone());
                }
            }
            if wanted.is_empty() {
                self.check_that_overrides_are_used(&names)?;
                return Ok(found);
            }
            let wanted = Vec::from_iter(wanted);
            let read = self
                .workspace
                .threads
                .map(&wanted, |(key, _)| self.read(key))?;
            for ((key, from), module) in wanted.into_iter().zip(read) {
                let module =
                    module.map_err(|error| error.note(format!("{from} depends on {key}")))?;
                found.insert(key, module);
            }
        }
    }

    fn check_that_overrides_are_used(&self, modules: &FxHashSet<&String>) -> Result<()> {
        let Workspace { module, flags, .. } = self.workspace;
        let is_unused =
            |name: &&String| !modules.contains(name) && !flags.module_overrides.contains_key(*name);
        match module.overrides.keys().find(is_unused) {
            Some(name) => Err(Diagnostic::error(format!(
                "MODULE.bazel overrides {name}, which no module depends on"
            ))
            .suggest(name, modules)),
            None => Ok(()),
        }
    }

    fn with_edges(&self, file: ModuleFile, origin: Option<(String, Vec<u8>)>) -> Found {
        let workspace = self.workspace;
        let built_in = workspace
            .built_in_modules()
            .iter()
            .filter(|it| **it != file.name);
        let built_in = built_in.map(|&name| Dependency {
            apparent: name.into(),
            module: name.into(),
            ..Dependency::default()
        });
        let deps = file
            .deps
            .iter()
            .cloned()
            .chain(built_in)
            .map(|it| (it, false));
        let all = deps.chain(file.nodeps.iter().map(|it| (it.clone(), true)));
        let edge = |(dependency, is_nodep): (Dependency, bool)| {
            let version = match workspace.module.overrides.get(&dependency.module) {
                _ if !workspace.is_from_a_registry(&dependency.module) => "",
                Some(Override::Registry(only)) if !only.version.is_empty() => &only.version,
                _ => &dependency.version,
            };
            let to = Key {
                name: dependency.module.clone(),
                version: without_build(version).to_owned(),
            };
            Edge {
                to,
                dependency,
                is_nodep,
            }
        };
        Found {
            edges: all.map(edge).collect(),
            file,
            origin,
        }
    }

    fn read(&self, key: &Key) -> Result<Found> {
        let workspace = self.workspace;
        let (file, origin) = if workspace.is_from_a_registry(&key.name) {
            let (registry, text) = self.find_in_registries(key)?;
            let patched = workspace.patched_module_file(&key.name, &text)?;
            let tree = MemoryTree::new([("MODULE.bazel".to_owned(), patched.into())]);
            let repo = Repo::new(RepoName::new(&key.name), Arc::new(tree), format!("{key}/"));
            (workspace.module_file(&repo)?, Some((registry, text)))
        } else {
            (workspace.overridden_module_file(&key.name)?, None)
        };
        if file.name != key.name
            || (origin.is_some() && without_build(&file.version) != key.version)
        {
            let ModuleFile { name, version, .. } = file;
            return Err(Diagnostic::error(format!(
                "the MODULE.bazel of {key} declares the name `{name}` and the version `{version}`"
            )));
        }
        Ok(self.with_edges(file, origin))
    }

    fn find_in_registries(&self, key: &Key) -> Result<(String, Vec<u8>)> {
        let Key { name, version } = key;
        if version.is_empty() {
            let error = Diagnostic::error(format!("the `bazel_dep` on {name} has no version"));
            return Err(error.help("give it one, or add an override such as `local_path_override`"));
        }
        let is_plain = |text: &str| {
            text.bytes()
                .all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it))
                && !text.starts_with('.')
        };
        if !is_plain(name) || !is_plain(version) {
            return Err(Diagnostic::error(format!(
                "`{key}` is no valid name and version of a module"
            )));
        }
        let registries = self.workspace.registries_of(name);
        for registry in &registries {
            if let Some(text) = self
                .registries
                .file(&format!("{registry}/modules/{name}/{version}/MODULE.bazel"))?
            {
                return Ok((registry.clone(), text));
            }
        }
        Err(Diagnostic::error(format!("no registry has {key}"))
            .note(format!("looked in {}", registries.join(", "))))
    }
}
