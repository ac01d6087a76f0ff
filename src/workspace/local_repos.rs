//! The repositories that the user keeps in folders.

use std::collections::BTreeSet;
use std::sync::Arc;

use camino::Utf8Path;

use super::{Options, Override, Repo, RepoRuleCall, RepoSpec, Workspace, inside};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, join};
use crate::base::paths::{self, Slashed};
use crate::base::repo_name::RepoName;
use crate::base::tree::{Kind, Subtree};

impl Workspace {
    pub(super) fn add_overrides(&self) {
        for (name, folder) in &self.flags.repo_overrides {
            let repo = if self.behaviour.overrides_apparent_names {
                self.repo_typed_as(name)
            } else {
                self.repo_name(name)
            };
            self.add_local_repo(repo, folder);
        }
        for (module, overriding) in &self.module.overrides {
            if let Override::Local(path) = overriding {
                self.add_local_repo(self.module_repo(module), Utf8Path::new(path));
            }
        }
    }

    /// Makes the repositories whose calls name a folder, so that `local_repos` knows those that
    /// turn out to be local.
    pub(super) fn find_local_repos<'a>(
        &self,
        calls: impl Iterator<Item = (RepoName, &'a RepoSpec)>,
    ) {
        for (name, spec) in calls {
            if spec.names_a_folder() {
                self.repo(name);
            }
        }
    }

    /// Puts into effect what the WORKSPACE file has declared since its last `load`.
    pub(crate) fn settle_legacy_repos(&self, loads: Vec<Label>) {
        let calls = self.legacy_repos.settle(loads);
        self.find_local_repos(
            calls
                .iter()
                .map(|(name, spec)| (self.repo_name(name), spec)),
        );
    }

    pub(super) fn add_given_repos(&mut self, options: &Options) -> Result<()> {
        for (name, written) in options.repos.iter().rev() {
            let folder = match written.strip_prefix("%workspace%") {
                Ok(rest) => self.root.child(rest),
                Err(_) => paths::absolute(written).unwrap_or_else(|_| written.clone()),
            };
            self.add_given_repo(name, &folder, written)?;
        }
        for (name, written) in &self.settings.clone().repos {
            self.add_given_repo(name, &self.root.child(written), written)?;
        }
        Ok(())
    }

    fn add_given_repo(&mut self, name: &str, folder: &Utf8Path, written: &Utf8Path) -> Result<()> {
        let name = name.trim_start_matches('@');
        let repo = self.repo_typed_as(name);
        // A revision may predate a folder that is in the checkout now.
        if !self.add_local_repo(repo, folder) && !folder.is_dir() {
            return Err(Diagnostic::error(format!(
                "the folder `{written}` given for the repository @{name} does not exist"
            )));
        }
        self.given.insert(name.to_owned(), repo);
        Ok(())
    }

    /// Records a repository's folder, unless it already has one. Returns whether the folder exists.
    fn add_local_repo(&self, name: RepoName, folder: &Utf8Path) -> bool {
        let Ok(repo) = self.local_repo(name, folder) else {
            return false;
        };
        if !self.repos.read().unwrap().contains_key(&name) {
            let repo = repo.with_repo_file(self.read_module_file);
            self.remember_repo(name, Ok(Arc::new(repo)));
        }
        true
    }

    /// Records a repository, or why it is absent.
    pub(super) fn remember_repo(&self, name: RepoName, outcome: Result<Arc<Repo>>) {
        let local = outcome.as_ref().ok().filter(|repo| repo.is_local());
        if let Some(folder) = local.and_then(|repo| repo.folder.clone()) {
            let mut folders = self.local_folders.write().unwrap();
            folders.entry(folder).or_default().push(name);
        }
        self.repos.write().unwrap().insert(name, outcome);
    }

    pub(super) fn local_repo(&self, name: RepoName, written: &Utf8Path) -> Result<Repo> {
        let folder = self.root.child(written);
        let real = folder.real().unwrap_or(folder);
        // A folder inside the workspace is read through the main tree, to follow its git revision.
        let inside = real.strip_prefix(&self.root).ok();
        let repo = match inside.filter(|_| self.root != "") {
            Some(inside) => {
                let tree = Subtree {
                    parent: self.main.tree.clone(),
                    folder: inside.to_string(),
                };
                let slash = if inside == "" { "" } else { "/" };
                Repo::new(name, Arc::new(tree), format!("{inside}{slash}"))
            }
            None => Repo::outside(name, self.main.tree.elsewhere(&real)),
        };
        match repo.tree.kind("") {
            Some(Kind::Folder) => Ok(repo.at(real)),
            _ => Err(Diagnostic::error(format!("there is no folder `{written}`"))),
        }
    }

    /// Takes the folders of a WORKSPACE file's `local_repository` calls out of the main repository.
    pub(crate) fn set_inner_repositories(&self, calls: &[RepoRuleCall]) {
        let local = calls
            .iter()
            .filter(|call| call.spec.is_bazels("local_repository"));
        let folders =
            local.filter_map(|call| inside(&self.root, &self.root.child(call.spec.text("path")?)));
        let has_marker = |folder: &String| {
            let has = |marker| self.main.tree.kind(&join(folder, marker)).is_some();
            has("WORKSPACE") || has("WORKSPACE.bazel")
        };
        self.main
            .inner_repositories
            .get_or_init(|| folders.filter(has_marker).collect());
    }

    /// A repository's files, if the user keeps them in a folder and so can change them.
    pub(crate) fn local(&self, name: RepoName) -> Option<Arc<Repo>> {
        self.known(name).filter(|repo| repo.is_local())
    }

    /// The main repository and the others that the user keeps in folders, sorted by name.
    pub(crate) fn local_repos(&self) -> Vec<Arc<Repo>> {
        let mut repos = self.known_repos();
        repos.retain(|repo| repo.is_local());
        repos
    }

    /// Whether a folder is that of a local repository.
    pub(crate) fn is_local_root(&self, folder: &Utf8Path) -> bool {
        self.main.root() == folder || self.local_folders.read().unwrap().contains_key(folder)
    }

    /// The local repositories whose folder is `path` or holds it, sorted by name.
    pub(crate) fn local_repos_around(&self, path: &Utf8Path) -> Vec<Arc<Repo>> {
        let folders = self.local_folders.read().unwrap();
        let around = path.ancestors().filter_map(|folder| folders.get(folder));
        let mut names: BTreeSet<RepoName> = around.flatten().copied().collect();
        if (self.main.folder.as_ref()).is_some_and(|root| path.starts_with(root)) {
            names.insert(RepoName::MAIN);
        }
        names.into_iter().filter_map(|it| self.local(it)).collect()
    }

    /// The main repository and the others that have been found so far, sorted by name.
    pub(crate) fn known_repos(&self) -> Vec<Arc<Repo>> {
        let others = self.repos.read().unwrap();
        let mut repos: Vec<_> = others.values().flatten().cloned().collect();
        repos.push(self.main.clone());
        repos.sort_by_key(|repo| repo.name);
        repos
    }
}
