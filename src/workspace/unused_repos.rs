//! Notices a `--repo` whose name nothing uses, since its folder then has no effect.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::RwLock;

use rustc_hash::FxHashSet;

use super::{Environment, Workspace};
use crate::base::diagnostic::Diagnostic;

/// What one run learns of the names that `--repo` gives. All of its workspaces share this.
#[derive(Default)]
pub(crate) struct RepoUses {
    /// The given names, each with the name that reaches its folder's module.
    given: RwLock<BTreeMap<String, Option<String>>>,
    /// The names that are declared, or that a label or a pattern has used.
    known: RwLock<FxHashSet<String>>,
}

impl RepoUses {
    /// A warning for each given name that is neither declared nor used.
    pub(crate) fn warnings(&self) -> Vec<Diagnostic> {
        let known = BTreeSet::from_iter(self.known.read().unwrap().clone());
        let warning = |(name, of_module): (&String, &Option<String>)| {
            let warning = Diagnostic::warning(format!(
                "`--repo {name}` has no effect: no repository in use goes by that name"
            ));
            let mut longer = known.iter().filter(|it| it.ends_with(&format!("_{name}")));
            match of_module.as_ref().or_else(|| longer.next()) {
                Some(better) => warning.help(format!("did you mean `{better}`?")),
                None => warning.suggest(name, known.iter()),
            }
        };
        let given = self.given.read().unwrap();
        let unused = given.iter().filter(|(name, _)| !known.contains(*name));
        unused.map(warning).collect()
    }
}

impl Workspace {
    /// Records that a label or a pattern has used a name which its repository does not declare.
    pub(super) fn note_use_of(&self, name: &str) {
        let known = &self.options.repo_uses.known;
        if !self.options.repos.is_empty() && !known.read().unwrap().contains(name) {
            known.write().unwrap().insert(name.to_owned());
        }
    }

    /// Compares the names that `--repo` gives with those that the workspace declares.
    pub(crate) fn note_given_repos(&self) {
        if self.options.repos.is_empty() {
            return;
        }
        let uses = &self.options.repo_uses;
        let of_module = self.names(&self.main).canonical.keys();
        let legacy_calls = self.legacy.declared.repo_rule_calls.iter();
        let declared = of_module.chain(legacy_calls.map(|call| &call.name));
        let autoloaded = self.autoloaded_repos().filter(|_| !self.bzlmod);
        let names = declared.map(String::as_str).chain(autoloaded);
        let names = names.filter(|name| !name.is_empty()).map(str::to_owned);
        uses.known.write().unwrap().extend(names);
        for (name, _) in &self.options.repos {
            let name = name.trim_start_matches('@');
            // A canonical name may belong to a repository that only another module declares.
            if !name.contains(['+', '~']) {
                let of_module = self.name_of_module(name);
                (uses.given.write().unwrap()).insert(name.to_owned(), of_module);
            }
        }
    }

    /// The name that reaches the module in the folder that is given as `name`. That is the main
    /// repository's name for it, or the canonical one if only other modules depend on it.
    fn name_of_module(&self, name: &str) -> Option<String> {
        let repo = self.known(*self.given.get(name)?)?;
        let own_name = self.module_file(&repo).unwrap_or_default().name;
        let is_meant = |module: &str| module == own_name || module == name;
        if let Some(dependency) = self.module.deps.iter().find(|it| is_meant(&it.module)) {
            return Some(dependency.apparent.clone());
        }
        let files = self
            .local_repos()
            .into_iter()
            .filter_map(|it| self.module_file(&it).ok());
        let declared = files.flat_map(|file| file.deps).map(|it| it.module);
        let resolved = self.resolution.iter().flat_map(|it| it.modules.keys());
        let resolved = resolved.map(|canonical| canonical.trim_end_matches(['+', '~']));
        let others = resolved.chain(self.autoloaded_repos()).map(str::to_owned);
        let module = declared
            .chain(others)
            .find(|it| self.bzlmod && is_meant(it))?;
        Some(self.canonical_module_name(&module))
    }

    /// The rule sets that Bazel loads from by itself.
    fn autoloaded_repos(&self) -> impl Iterator<Item = &str> {
        self.autoloaded(Environment::Autoloading).map(|it| it.repo)
    }
}
