//! Where a workspace's files lie on this machine, for a caller that keeps it open while they change.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use super::making::Input;
use super::{Environment, Repo, Workspace};
use crate::base::label::Label;
use crate::base::paths::Slashed;
use crate::fetch::Store;

impl Workspace {
    /// The repository and the path of a file that diagnostics show as `name`.
    pub(crate) fn file_shown_as(&self, name: &str) -> Option<(Arc<Repo>, String)> {
        let repos = self.known_repos().into_iter();
        let holders = repos.filter_map(|repo| {
            let path = name.strip_prefix(&repo.display(""))?.to_owned();
            repo.tree.kind(&path).map(|_| (repo, path))
        });
        holders.min_by_key(|(_, path)| path.len())
    }

    /// Whether a repository rule or a module extension that has run may have read a file.
    pub(crate) fn has_made_repos_from(&self, file: &Utf8Path) -> bool {
        self.all_inputs().iter().any(|input| {
            let (Input::Contents(place) | Input::Tree(place)) = input else {
                return false;
            };
            let repo = place.repo.as_ref().map(|it| self.known(self.repo_name(it)));
            match repo {
                Some(repo) => repo.is_some_and(|it| file.starts_with(it.root().child(&place.path))),
                None => file.starts_with(&place.path),
            }
        })
    }

    /// Whether a .bzl file has a use that no `load` of a package or of its macros shows.
    pub(crate) fn has_hidden_use_for(&self, file: &Label) -> bool {
        let is_stub = |path| file.repo().is_main() && path == file.path();
        let mut autoloads = self.autoloaded(Environment::Autoloading);
        self.runner.has_loaded(file)
            || self.settings.stub_files().any(is_stub)
            || autoloads.any(|it| self.autoloaded_file(it) == *file)
    }

    /// Paths that change when `bzlgen fetch` or Bazel gets a repository.
    pub(crate) fn signs_of_fetching(&self) -> Vec<Utf8PathBuf> {
        let mut paths = self.output_base.signs_of_fetching();
        paths.extend(self.store.as_ref().map(Store::latest_record));
        paths
    }
}
