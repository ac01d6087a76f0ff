//! Links each label to its package or repository, and to the calls that may have declared it unseen.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Dependencies;
use super::reverse_deps::{Node, ReverseDeps};
use crate::base::label::{Label, PackageId};
use crate::base::repo_name::RepoName;
use crate::base::tree::Kind;
use crate::model::{Package, Rule, mentions_unknown};
use crate::workspace::Workspace;

/// Returns the new links, and the labels of local repositories that no rule makes.
pub(super) fn links(workspace: &Workspace, deps: &Dependencies) -> (ReverseDeps, Vec<Label>) {
    let is_local = |repo| workspace.local(repo).is_some();
    let mut members = FxHashMap::<(RepoName, &str), Vec<&Label>>::default();
    let mut prefixes = FxHashMap::<(RepoName, &str), Vec<&Label>>::default();
    let mut links = ReverseDeps::default();
    let mut repos = BTreeSet::new();
    for node in deps.reverse.nodes() {
        match node {
            Node::Target(label) => {
                let package = (label.repo(), label.package());
                members.entry(package).or_default().push(label);
            }
            Node::LabelPrefix(start) if is_local(start.repo()) => {
                let package = (start.repo(), start.package());
                prefixes.entry(package).or_default().push(start);
                for id in packages_with_prefix(workspace, start) {
                    let loaded = deps.packages.get(&id);
                    let rules = loaded.iter().flat_map(|it| &it.package.rules);
                    let used = rules.map(Node::rule).chain([Node::package(&id)]);
                    links.link(used, node.clone());
                }
            }
            Node::LabelPrefix(it) | Node::Loads(it) | Node::Code(it, _) | Node::Package(it) => {
                repos.insert(it.repo());
                links.link([Node::Repo(it.repo())], node.clone());
            }
            Node::Unseen(all) => links.link([Node::Package(all.clone())], node.clone()),
            Node::Repo(name) => _ = repos.insert(*name),
            _ => {}
        }
    }
    let mut files = Vec::new();
    let target = |label: &&Label| Node::Target((*label).clone());
    for ((repo, path), mut labels) in BTreeMap::from_iter(members) {
        let id = PackageId::new(repo, path);
        let container = if is_local(repo) {
            Node::package(&id)
        } else {
            Node::Repo(repo)
        };
        repos.insert(repo);
        links.link([Node::Repo(repo)], container.clone());
        // The targets of `//external` come from `bind` in a WORKSPACE file.
        if repo.is_main() && path == "external" {
            links.link([Node::Modules], container.clone());
        }
        for label in &labels {
            links.link([container.clone()], target(label));
        }
        for &start in prefixes.get(&(repo, path)).into_iter().flatten() {
            let alike = labels
                .iter()
                .filter(|it| it.name().starts_with(start.name()));
            links.link(alike.map(target), Node::LabelPrefix(start.clone()));
        }
        if !is_local(repo) {
            continue;
        }
        if let Some(package) = deps.packages.get(&id).map(|loaded| &loaded.package) {
            let mut made = FxHashSet::default();
            for rule in &package.rules {
                made.insert(rule.label.name());
                made.extend(rule.outputs.iter().map(String::as_str));
            }
            labels.retain(|label| !made.contains(label.name()));
            for label in &labels {
                if package.may_hide_targets() && is_unexplained(workspace, package, label) {
                    links.link(possible_makers(package, label), target(label));
                }
            }
        }
        files.extend(labels.into_iter().cloned());
    }
    for repo in repos.into_iter().filter(|repo| !is_local(*repo)) {
        let groups = deps.declarations.groups_of(repo, workspace);
        links.link(groups, Node::Repo(repo));
    }
    (links, files)
}

/// The packages that a label may lie in if only the start of its package is known, as in
/// `"//lib/%s:x" % name`. That start is the name of `start`.
pub(super) fn packages_with_prefix(workspace: &Workspace, start: &Label) -> Vec<PackageId> {
    let known = start.name();
    let mut found = Vec::new();
    // If nothing is known, any changed file of the repository counts already.
    if start.package().is_empty()
        && !known.is_empty()
        && let Some(repo) = workspace.local(start.repo())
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

/// Whether Bazel has a target of exactly the rule's name. An unexpanded call may declare others.
pub(super) fn has_known_name(rule: &Rule) -> bool {
    !rule.is_unexpanded() && !mentions_unknown(rule.label.name())
}

/// Whether a label that no rule makes is no other target of its package either, and no file.
pub(super) fn is_unexplained(workspace: &Workspace, package: &Package, label: &Label) -> bool {
    let repo = workspace.repo(label.repo());
    !package.others.contains_key(label.name())
        && repo.is_some_and(|it| it.tree.kind(&label.path()) != Some(Kind::File))
}

/// The nodes that may have declared an unexplained label: the unexpanded calls that it is named
/// after, or else all such calls, and whatever a guess hides.
fn possible_makers(package: &Package, label: &Label) -> impl Iterator<Item = Node> {
    let calls = package.rules.iter().filter(|rule| !has_known_name(rule));
    let is_namesake = |call: &Rule| label.name().contains(call.label.name());
    let has_namesake = calls.clone().any(is_namesake);
    let likely = calls.filter(move |call| !has_namesake || is_namesake(call));
    likely.map(Node::rule).chain([Node::unseen(&package.id)])
}
