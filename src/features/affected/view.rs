//! One side of a change, with what has been read of it.

use std::sync::Arc;

use super::guesses::{Guess, Guesses};
use super::mentions::Place;
use super::reverse_deps::Node;
use super::uses::Reader;
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Scope;
use crate::base::repo_name::RepoName;
use crate::graph::Graph;
use crate::model::{Package, Rule};

pub(super) struct View<'a> {
    pub(super) graph: &'a Graph<'a>,
    guesses: Guesses,
}

impl<'a> View<'a> {
    pub(super) fn new(graph: &'a Graph<'a>) -> Self {
        Self {
            graph,
            guesses: Guesses::default(),
        }
    }

    pub(super) fn is_local(&self, repo: RepoName) -> bool {
        self.graph.workspace.local(repo).is_some()
    }

    pub(super) fn has_package(&self, id: &PackageId) -> bool {
        self.graph
            .workspace
            .local(id.repo)
            .is_some_and(|repo| repo.is_package(&id.path))
    }

    /// The packages that a label may lie in, if only the start of its package is known.
    pub(super) fn packages_like(&self, start: &Label) -> Vec<PackageId> {
        let (known, mut found) = (start.name(), Vec::new());
        // With nothing known, any changed file of the repository counts already.
        if start.package().is_empty()
            && !known.is_empty()
            && let Some(repo) = self.graph.workspace.local(start.repo())
        {
            let folder = known.rsplit_once('/').map_or("", |(folder, _)| folder);
            let is_apart = |path: &str| path != folder && !path.starts_with(known);
            repo.walk_packages(folder, &is_apart, &mut |path, listed| {
                let is_alike = listed.is_ok() && path.starts_with(known);
                found.extend(is_alike.then(|| PackageId::new(start.repo(), path)));
            });
        }
        found
    }

    pub(super) fn guesses(&self, package: &Package) -> Vec<Guess> {
        self.guesses.of(package, &self.graph.code)
    }

    /// Hands `work` what reads the targets of a package that has loaded.
    pub(super) fn read<T: Default>(&self, package: &Package, work: impl FnOnce(&Reader) -> T) -> T {
        let workspace = self.graph.workspace;
        let repo = workspace.repo(package.id.repo);
        repo.map_or_else(T::default, |repo| {
            let place = Place {
                workspace,
                repo: &repo,
                package: &package.id.path,
            };
            work(&Reader {
                graph: self.graph,
                package,
                place,
            })
        })
    }

    /// The rules that a registered pattern names, or else the repository that is not traced.
    pub(super) fn registered(&self, text: &str) -> Result<Vec<Node>> {
        let Ok(pattern) = self.graph.workspace.pattern(text, "") else {
            return Ok(Vec::new());
        };
        let id = &pattern.package;
        Ok(match &pattern.scope {
            _ if !self.is_local(id.repo) => vec![Node::Repo(id.repo)],
            Scope::Target(name) => vec![Node::Target(id.label(name))],
            Scope::Below | Scope::Package(_) => {
                let of_package = |(id, package): (PackageId, Result<Arc<Package>>)| {
                    let rules = package.iter().flat_map(|it| &it.rules);
                    let is_registered = |rule: &&Rule| {
                        matches!(rule.kind(), "toolchain" | "platform" | "alias")
                            || rule.is_unexpanded()
                    };
                    let rules = rules
                        .filter(is_registered)
                        .map(|rule| Node::Target(rule.label.clone()));
                    rules.chain([Node::package(&id)]).collect::<Vec<_>>()
                };
                self.graph
                    .reach(&[pattern])?
                    .into_iter()
                    .flat_map(of_package)
                    .collect()
            }
        })
    }
}
