//! Seeds the targets, rule classes and repositories that use a changed file.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::Seeder;
use super::reverse_deps::{Node, Seed};
use crate::base::label::{Label, PackageId};
use crate::base::tree::changes::{Change, Edit};
use crate::workspace::BUILD_FILES;

pub(super) fn is_build_file(path: &Utf8Path) -> bool {
    path.file_name()
        .is_some_and(|name| BUILD_FILES.contains(&name))
}

impl<'a> Seeder<'a> {
    pub(super) fn files(self) -> Vec<Seed> {
        let changes = self.comparison.changes;
        let mut seeds = Vec::new();
        let mut used_paths = BTreeSet::new();
        for labels in self.deps.files.chunk_by(Label::shares_package) {
            let Some(repo) = self.comparison.after.workspace.repo(labels[0].repo()) else {
                continue;
            };
            let change_at = |path: &str| changes.at_or_below(&repo.full_path(path)?);
            if change_at(labels[0].package()).is_none() {
                continue;
            }
            for label in labels {
                if let Some(change) = change_at(&label.path()) {
                    seeds.push(Seed::new(Node::Target(label.clone()), change));
                    used_paths.extend(repo.full_path(&label.path()));
                }
            }
        }
        for node in self.deps.reverse.nodes() {
            let cause = match node {
                Node::Path(path, _) => changes.at_or_below(path).map(Change::to_string),
                Node::AnyFile(name) => changes
                    .of_file_named(|it| it == *name)
                    .map(Change::to_string),
                Node::LabelPrefix(start) => self.change_with_prefix(start).map(Change::to_string),
                Node::Code(file, name) => self.code_change(file, name),
                _ => None,
            };
            seeds.extend(cause.map(|cause| Seed::new(node.clone(), cause)));
        }
        seeds.extend(self.unused_files(&used_paths));
        seeds
    }

    fn change_with_prefix(self, start: &Label) -> Option<&'a Change> {
        let changes = self.comparison.changes;
        let start = self.comparison.after.workspace.full_path(start)?;
        let found = changes.iter().find(|it| it.0.as_str().starts_with(&start));
        found.map(|it| it.1).or_else(|| changes.of_file(&start))
    }

    /// Why a global of a .bzl file, or any code that it uses, differs, if it does.
    pub(super) fn code_change(self, file: &Label, name: &str) -> Option<String> {
        let new = self.comparison.after.code.behind(file, name);
        let mut involved = new.files.keys().chain(new.unread()).chain([file]);
        let change = involved.find_map(|file| self.comparison.change_of(file))?;
        let Some(before) = self.comparison.before else {
            return Some(change.to_string());
        };
        let old = before.code.behind(file, name);
        let (file, global) = new.difference(&old)?;
        Some(match (self.comparison.change_of(file), global) {
            (Some(change), Some(global)) => format!("{change}, in `{global}`"),
            (own, _) => own.unwrap_or(change).to_string(),
        })
    }

    /// A changed file that no known target uses may belong to a target that a guess hides.
    fn unused_files(self, used_paths: &BTreeSet<String>) -> Vec<Seed> {
        let mut seeds = Vec::new();
        for repo in self.comparison.after.workspace.local_repos() {
            for (path, change) in self.comparison.changes.iter() {
                let is_starlark = path.extension() == Some("bzl") || is_build_file(path);
                if !used_paths.contains(path.as_str())
                    && (!is_starlark || change.edit == Edit::Replaced)
                    && let Some(owner) = repo.owner(path)
                    && let Some(loaded) = self.deps.packages.get(&PackageId::new(repo.name, &owner))
                    && loaded.guesses.iter().any(|it| it.effect.hides_targets)
                {
                    let cause = format!("{change}, and no target that is seen uses it");
                    seeds.push(Seed::new(Node::unseen(&loaded.package.id), cause));
                }
            }
        }
        seeds
    }
}
