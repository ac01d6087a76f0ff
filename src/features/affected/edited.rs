//! Changes to files that targets, rules and repositories use as they are.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::dependencies::Dependencies;
use super::reverse_deps::{Node, Seed};
use super::view::View;
use crate::base::label::{Label, PackageId};
use crate::base::tree::changes::{Change, Changes, Edit};
use crate::graph::change;
use crate::workspace::BUILD_FILES;

pub(super) fn is_build_file(path: &Utf8Path) -> bool {
    path.file_name()
        .is_some_and(|name| BUILD_FILES.contains(&name))
}

/// A change, with the two sides of it as far as they can be read.
#[derive(Clone, Copy)]
pub(super) struct Comparison<'a> {
    pub(super) graphs: &'a change::Comparison<'a>,
    pub(super) changes: &'a Changes,
    /// `None` if only the files' names are known.
    pub(super) before: Option<&'a View<'a>>,
    pub(super) after: &'a View<'a>,
    pub(super) deps: &'a Dependencies,
}

impl<'a> Comparison<'a> {
    pub(super) fn files(self) -> Vec<Seed> {
        let (workspace, mut seeds) = (self.after.graph.workspace, Vec::new());
        let mut claimed = BTreeSet::new();
        for labels in self.deps.files.chunk_by(Label::shares_package) {
            let Some(repo) = workspace.repo(labels[0].repo()) else {
                continue;
            };
            let change_at = |path: &str| self.changes.at_or_below(&repo.full_path(path)?);
            if change_at(labels[0].package()).is_none() {
                continue;
            }
            for label in labels {
                let Some(change) = change_at(&label.path()) else {
                    continue;
                };
                seeds.push(Seed::new(Node::Target(label.clone()), change));
                claimed.extend(repo.full_path(&label.path()));
            }
        }
        for node in self.deps.reverse.nodes() {
            let cause = match node {
                Node::Path(path, _) => self.changes.at_or_below(path).map(ToString::to_string),
                Node::AnyFile(name) => self
                    .changes
                    .of_file_named(|it| it == *name)
                    .map(ToString::to_string),
                Node::LabelPrefix(start) => self.change_like(start).map(ToString::to_string),
                Node::Code(file, name) => self.code_change(file, name),
                _ => None,
            };
            seeds.extend(cause.map(|cause| Seed::new(node.clone(), cause)));
        }
        seeds.extend(self.unclaimed(&claimed));
        seeds
    }

    fn change_like(self, start: &Label) -> Option<&'a Change> {
        let workspace = self.after.graph.workspace;
        let start = workspace.full_path(&start.clone())?;
        let mut alike = self
            .changes
            .iter()
            .filter(|(path, _)| path.as_str().starts_with(&start));
        alike
            .next()
            .map(|(_, change)| change)
            .or_else(|| self.changes.of_file(&start))
    }

    /// Why the code behind a global differs, if it does.
    pub(super) fn code_change(self, file: &Label, name: &str) -> Option<String> {
        let new = self.after.graph.code.behind(file, name);
        let mut involved = new.files.keys().chain(new.unread()).chain([file]);
        let change = involved.find_map(|file| self.graphs.change_of(file))?;
        let Some(before) = self.before else {
            return Some(change.to_string());
        };
        let old = before.graph.code.behind(file, name);
        let (file, global) = new.difference(&old)?;
        Some(match (self.graphs.change_of(file), global) {
            (Some(change), Some(global)) => format!("{change}, in `{global}`"),
            (own, _) => own.unwrap_or(change).to_string(),
        })
    }

    /// A file that no target is seen to use may belong to one that a guess hides.
    fn unclaimed(self, claimed: &BTreeSet<String>) -> Vec<Seed> {
        let (workspace, mut seeds) = (self.after.graph.workspace, Vec::new());
        for repo in workspace.local_repos() {
            for (path, change) in self
                .changes
                .iter()
                .filter(|(path, _)| !claimed.contains(path.as_str()))
            {
                let is_starlark = path.extension() == Some("bzl") || is_build_file(path);
                let Some(owner) = repo
                    .owner(path)
                    .filter(|_| !is_starlark || change.edit == Edit::Replaced)
                else {
                    continue;
                };
                let id = PackageId::new(repo.name, &owner);
                let hides = self
                    .deps
                    .packages
                    .get(&id)
                    .is_some_and(|it| it.guesses.iter().any(|guess| guess.effect.hides));
                seeds.extend(hides.then(|| {
                    Seed::new(
                        Node::unseen(&id),
                        format!("{change}, and no target that is seen uses it"),
                    )
                }));
            }
        }
        seeds
    }
}
