//! Finds the packages that read a changed file.

use std::collections::{BTreeMap, VecDeque};

use super::edited::{Comparison, is_build_file};
use super::setup;
use super::weave::Loaded;
use crate::base::label::{Label, PackageId, join};
use crate::base::tree::changes::{Change, Edit};
use crate::workspace::BUILD_FILES;

impl<'a> Comparison<'a> {
    /// The packages that may load otherwise than they did, each with the change that they read.
    pub(super) fn stale_packages(self) -> Vec<(PackageId, &'a Change)> {
        let workspace = self.after.graph.workspace;
        let stale_files = self.stale_files();
        // Any label may mean something else now.
        let declaring = self
            .before
            .and_then(|_| setup::declaring(workspace, self.changes));
        let mut stale = BTreeMap::new();
        for (id, Loaded { package, .. }) in &self.woven.packages {
            let Some(repo) = workspace.repo(id.repo) else {
                continue;
            };
            let own = BUILD_FILES.iter().find_map(|name| {
                self.changes
                    .of_file(&repo.full_path(&join(&id.path, name))?)
            });
            let (mut loads, mut folders) =
                (package.reads.loads.iter(), package.reads.folders.iter());
            let change = own
                .or_else(|| loads.find_map(|file| stale_files.get(file).copied()))
                .or_else(|| folders.find_map(|it| self.changes.reshaping(&repo.full_path(it)?)))
                .or(declaring);
            stale.extend(change.map(|change| (id.clone(), change)));
        }
        stale.extend(self.lost_packages());
        stale.into_iter().collect()
    }

    /// The packages whose BUILD file is changed, and that are gone or fail now.
    fn lost_packages(self) -> Vec<(PackageId, &'a Change)> {
        let (workspace, mut lost) = (self.after.graph.workspace, Vec::new());
        for repo in workspace.local_repos() {
            let Some(root) = &repo.folder else { continue };
            for (path, change) in self.changes.iter().filter(|(path, _)| is_build_file(path)) {
                let Some(folder) = path.parent().and_then(|it| it.strip_prefix(root).ok()) else {
                    continue;
                };
                let id = PackageId::new(repo.name, folder.as_str());
                if !self.after.has_package(&id) || self.woven.failures.contains_key(&id) {
                    lost.push((id, change));
                }
            }
        }
        lost
    }

    /// The .bzl files that are changed, or load one that is.
    fn stale_files(self) -> BTreeMap<Label, &'a Change> {
        let graph = self.after.graph.load_graph();
        let mut loaders = BTreeMap::<&Label, Vec<&Label>>::new();
        for (loader, loads) in &graph {
            for file in loads {
                loaders.entry(file).or_default().push(loader);
            }
        }
        // A file can be loaded only while its folder is a package.
        let of_package = |file: &Label| {
            BUILD_FILES
                .iter()
                .filter_map(|name| self.change_of(&file.package_id().label(name)))
                .find(|change| change.edit != Edit::Modified)
        };
        let changed = graph
            .keys()
            .filter_map(|file| Some((file, self.change_of(file).or_else(|| of_package(file))?)));
        let (mut pending, mut stale) = (changed.collect::<VecDeque<_>>(), BTreeMap::new());
        while let Some((file, change)) = pending.pop_front() {
            if !stale.contains_key(file) {
                stale.insert(file.clone(), change);
                pending.extend(
                    loaders
                        .get(file)
                        .into_iter()
                        .flatten()
                        .map(|loader| (*loader, change)),
                );
            }
        }
        stale
    }
}
