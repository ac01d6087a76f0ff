//! The functions about the files that loading reads: `buildfiles`, `loadfiles` and `rbuildfiles`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::nodes::{Home, Nodes, Set};
use crate::base::label::Label;
use crate::model::Package;

impl Nodes<'_> {
    /// Some .bzl files and all that they load, depth first, apart from the files in `seen`.
    pub(super) fn loaded(&self, roots: &[Label], seen: &mut FxHashSet<Label>) -> Vec<Label> {
        let mut files = Vec::new();
        let mut pending: Vec<Label> = roots.iter().rev().cloned().collect();
        while let Some(file) = pending.pop() {
            if seen.insert(file.clone()) {
                let loads = self.graph.interpreter.loads_of(&file).unwrap_or_default();
                pending.extend(loads.into_iter().rev());
                files.push(file);
            }
        }
        files
    }

    pub(super) fn load_files(&mut self, targets: &Set, with_build_files: bool) -> Set {
        let mut found = Set::default();
        let mut seen = FxHashSet::default();
        for package in self.packages_of(targets) {
            if with_build_files {
                found.insert(self.add_declared(&package.build_label(), &package));
            }
            for file in self.loaded(&package.reads.loads, &mut seen) {
                for label in self.labels_for(&file, with_build_files) {
                    found.insert(self.add(&label, || Home::LoadedBy(package.clone())));
                }
            }
        }
        found
    }

    /// A loaded file and the BUILD file of its package if that is wanted.
    fn labels_for(&mut self, file: &Label, with_build_file: bool) -> Vec<Label> {
        let workspace = self.graph.workspace;
        let Some(repo) = workspace.repo(file.repo()) else {
            self.absent.insert(file.repo());
            return vec![file.clone()];
        };
        let name = repo.build_file(file.package()).filter(|_| with_build_file);
        let build_file = name.map(|name| file.package_id().label(name));
        [file.clone()].into_iter().chain(build_file).collect()
    }

    /// The BUILD files of the packages in `universe` that read any of these paths of the main
    /// repository.
    pub(super) fn reverse_build_files(&mut self, universe: &Set, paths: &[String]) -> Set {
        let is_named = |file: &Label| file.repo().is_main() && paths.contains(&file.path());
        let is_among = |name| paths.iter().any(|path| path == name);
        let mut packages = self.packages_of(universe);
        packages.retain(|package| {
            let sets_defaults = is_among("REPO.bazel") || is_among(".bazelignore");
            if is_among("MODULE.bazel") || (sets_defaults && package.id.repo.is_main()) {
                return true;
            }
            let loaded = self.loaded(&package.reads.loads, &mut FxHashSet::default());
            is_named(&package.build_label()) || loaded.iter().any(is_named)
        });
        let add = |package: &Arc<Package>| self.add_declared(&package.build_label(), package);
        packages.iter().map(add).collect()
    }
}
