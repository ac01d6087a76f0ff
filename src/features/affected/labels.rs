//! What a label may stand for, beyond a rule that its package is seen to declare.

use std::sync::Arc;

use super::mentions::Place;
use super::node::Node;
use super::walk::Walk;
use crate::base::label::{Label, PackageId, check_name};
use crate::graph::Graph;
use crate::graph::soundness::{is_unexplained, may_lack_targets};
use crate::model::{Package, Target};

/// The target that a word names in the package of a local .bzl file, as it does in `Label("tool")`.
pub(super) fn named_beside(graph: &Graph, file: &Label, word: &str) -> Option<Node> {
    graph.workspace.local(file.repo())?;
    check_name(word).ok()?;
    let package = graph.package(&file.package_id()).ok()?;
    let label = package.id.label(word);
    package.target(&label).map(|_| Node::Target(label.clone()))
}

impl Walk<'_> {
    fn package(&self, id: &PackageId) -> Option<&Package> {
        Some(&self.deps.packages.get(id)?.package)
    }

    pub(super) fn behind_label(&mut self, label: &Label) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let id = label.package_id();
        if label.package() == "external" && workspace.legacy_file.is_some() {
            let actual = workspace.legacy.declared.binds.get(label.name());
            let actual = actual.and_then(|it| Place::root(workspace, &workspace.main).label(it));
            let bound = actual.map_or(Node::Modules, Node::Target);
            return vec![bound, Node::Target(Label::main("external", label.name()))];
        }
        let mut used = vec![Node::package(&id)];
        let package = self.package(&id);
        if package.is_some_and(|it| may_lack_targets(it) && is_unexplained(workspace, it, label)) {
            used.push(Node::any_target(&id));
        }
        let target = package.and_then(|it| it.target(label));
        if matches!(target, None | Some(Target::Source(_))) && workspace.repo(id.repo).is_some() {
            self.deps.files.entry(id).or_default().push(label.clone());
        }
        used
    }

    pub(super) fn behind_package(&self, id: &PackageId) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let mut used = vec![Node::Repo(id.repo)];
        // Bazel may well load a fetched package that fails here, so it counts as absent.
        if self.deps.failures.contains_key(id) && workspace.local(id.repo).is_none() {
            let file = workspace.build_file(id);
            used.extend(file.iter().flat_map(|it| self.named_in_file(it, id.repo)));
            used.extend(self.behind_absent_packages(id.repo));
        }
        // Below its top, even an archive that is given a BUILD file has its own.
        if workspace.repo(id.repo).is_none() && !["", "file", "jar"].contains(&&*id.path) {
            used.extend(self.behind_absent_packages(id.repo));
        }
        used
    }

    pub(super) fn targets_of(&self, id: &PackageId) -> Vec<Node> {
        let rules = self.package(id).into_iter().flat_map(|it| &it.rules);
        let all = rules.map(Node::rule).chain(self.unseen_in(id));
        all.chain([Node::package(id)]).collect()
    }

    fn unseen_in(&self, id: &PackageId) -> Option<Node> {
        Some(Node::unseen(id)).filter(|it| self.deps.reverse.nodes.contains(it))
    }

    /// The targets that a label may name if only its start is known.
    pub(super) fn with_prefix(&self, start: &Label) -> Vec<Node> {
        let id = start.package_id();
        let known = start.name();
        let mut used = vec![Node::package(&id)];
        if let Some(package) = self.package(&id) {
            used.extend(self.unseen_in(&id));
            for rule in &package.rules {
                let outputs = rule.outputs.iter().map(String::as_str);
                let mut names = outputs.chain([rule.label.name()]);
                if rule.is_unexpanded() || names.any(|it| it.starts_with(known)) {
                    used.push(Node::rule(rule));
                }
            }
        }
        // In `"//lib/py%s:x" % version`, not even the package is known, and its start is the name.
        if id.path.is_empty()
            && !known.is_empty()
            && let Some(repo) = self.graph.workspace.repo(id.repo)
        {
            let folder = known.rsplit_once('/').map_or("", |(folder, _)| folder);
            let is_apart = |path: &str| path != folder && !path.starts_with(known);
            repo.walk_packages(folder, &is_apart, &mut |path, listed| {
                let is_alike = listed.is_ok() && path.starts_with(known);
                used.extend(is_alike.then(|| Node::any_target(&PackageId::new(id.repo, path))));
            });
        }
        used
    }

    /// A macro from a repository that cannot be compared may declare anything.
    pub(super) fn loaded_by(&self, file: &Label) -> Vec<Node> {
        let loads = self.graph.interpreter.loads_of(file).unwrap_or_default();
        let loads = loads.into_iter().map(Node::Loads);
        loads.chain([Node::Repo(file.repo())]).collect()
    }

    /// The targets that a rule's transitions and the like may return. Code of the workspace that
    /// builds a label from its very start may name any file.
    pub(super) fn computed_by(&self, file: &Label, name: &Arc<str>) -> Vec<Node> {
        let mut used = vec![Node::Spelled(file.clone(), name.clone())];
        for (index, text) in self.graph.code_behind(file, name).strings() {
            let rest = text.trim_start_matches('@').strip_prefix("//");
            let is_open = rest.is_some_and(|it| it.is_empty() || it.starts_with(['%', '{']));
            if is_open && index.repo.is_local() {
                used.push(Node::LabelPrefix(Label::new(index.repo.name, "", "")));
            }
        }
        used
    }

    /// The targets that some code may name when it runs. A label that names none may be the start
    /// of a longer one.
    pub(super) fn spelled_in(&self, file: &Label, name: &str) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let mut used = Vec::new();
        for (index, text) in self.graph.code_behind(file, name).strings() {
            let node = Place::of_file(workspace, index).spelled(text);
            if let Some(Node::Target(label)) = &node
                && workspace.local(label.repo()).is_some()
                && let Ok(package) = self.graph.package(&label.package_id())
                && is_unexplained(workspace, &package, label)
            {
                used.push(match text.split_once(':') {
                    Some(_) => Node::LabelPrefix(label.clone()),
                    None => Node::any_target(&package.id),
                });
            }
            used.extend(node.or_else(|| named_beside(self.graph, &index.file, text)));
        }
        used
    }
}
