//! Links each label to its package or repository, and to what may have declared it unseen.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependencies::Dependencies;
use super::reverse_deps::Node;
use super::uses::Links;
use super::view::View;
use crate::base::label::{Label, PackageId};
use crate::base::repo_name::RepoName;
use crate::base::tree::Kind;
use crate::model::{Package, Rule, mentions_unknown};

/// Also returns the labels of local repositories that no rule makes.
pub(super) fn links(view: &View, deps: &Dependencies) -> (Links, Vec<Label>) {
    let mut members = FxHashMap::<(RepoName, &str), Vec<&Label>>::default();
    let mut starts = FxHashMap::<(RepoName, &str), Vec<&Label>>::default();
    let (mut links, mut repos) = (Links::new(), BTreeSet::new());
    for node in deps.reverse.nodes() {
        match node {
            Node::Target(label) => members
                .entry((label.repo(), label.package()))
                .or_default()
                .push(label),
            Node::LabelPrefix(start) if view.is_local(start.repo()) => {
                let place = (start.repo(), start.package());
                starts.entry(place).or_default().push(start);
                links.push((in_packages_like(view, deps, start), node.clone()));
            }
            Node::LabelPrefix(file)
            | Node::Loads(file)
            | Node::Code(file, _)
            | Node::Package(file) => {
                repos.insert(file.repo());
                links.push((vec![Node::Repo(file.repo())], node.clone()));
            }
            Node::Unseen(all) => links.push((vec![Node::Package(all.clone())], node.clone())),
            Node::Repo(name) => _ = repos.insert(*name),
            _ => {}
        }
    }
    let mut files = Vec::new();
    let target = |label: &&Label| Node::Target((*label).clone());
    for ((repo, path), labels) in BTreeMap::from_iter(members) {
        let (id, is_local) = (PackageId::new(repo, path), view.is_local(repo));
        let container = if is_local {
            Node::package(&id)
        } else {
            Node::Repo(repo)
        };
        repos.insert(repo);
        links.push((vec![Node::Repo(repo)], container.clone()));
        // What `bind` in a WORKSPACE file declares.
        links.extend(
            (repo.is_main() && path == "external")
                .then(|| (vec![Node::Modules], container.clone())),
        );
        links.extend(
            labels
                .iter()
                .map(|label| (vec![container.clone()], target(label))),
        );
        for start in starts.get(&(repo, path)).into_iter().flatten() {
            let alike = labels
                .iter()
                .filter(|label| label.name().starts_with(start.name()));
            links.push((
                alike.map(target).collect(),
                Node::LabelPrefix((*start).clone()),
            ));
        }
        if !is_local {
            continue;
        }
        let package = deps.packages.get(&id).map(|loaded| &*loaded.package);
        for label in not_made(&labels, package) {
            let hiding =
                package.filter(|it| it.may_hide_targets() && is_unexplained(view, it, label));
            links.extend(hiding.map(|package| makers(package, label)));
            files.push(label.clone());
        }
    }
    for repo in repos.into_iter().filter(|repo| !view.is_local(*repo)) {
        links.push((
            deps.declarations.groups_of(repo, view.graph.workspace),
            Node::Repo(repo),
        ));
    }
    (links, files)
}

/// All that a label may name whose package is computed.
fn in_packages_like(view: &View, deps: &Dependencies, start: &Label) -> Vec<Node> {
    let mut nodes = Vec::new();
    for id in view.packages_like(start) {
        let loaded = deps.packages.get(&id);
        let rules = loaded.iter().flat_map(|it| &it.package.rules);
        nodes.extend(rules.map(|rule| Node::Target(rule.label.clone())));
        nodes.push(Node::package(&id));
    }
    nodes
}

fn not_made<'a>(
    labels: &'a [&Label],
    package: Option<&'a Package>,
) -> impl Iterator<Item = &'a Label> {
    let rules = package.iter().flat_map(|it| &it.rules);
    let names = rules.flat_map(|rule| {
        rule.outputs
            .iter()
            .map(String::as_str)
            .chain([rule.label.name()])
    });
    let made: FxHashSet<_> = names.collect();
    labels
        .iter()
        .copied()
        .filter(move |label| !made.contains(label.name()))
}

/// Whether Bazel has a target of just this name.
pub(super) fn is_spelled_out(rule: &Rule) -> bool {
    !rule.is_unexpanded() && !mentions_unknown(rule.label.name())
}

/// For a label that no rule makes: whether it is no other target either, and no file.
pub(super) fn is_unexplained(view: &View, package: &Package, label: &Label) -> bool {
    let repo = view.graph.workspace.repo(label.repo());
    !package.others.contains_key(label.name())
        && repo.is_some_and(|it| it.tree.kind(&label.path()) != Some(Kind::File))
}

/// What may have declared an unexplained label.
fn makers(package: &Package, label: &Label) -> (Vec<Node>, Node) {
    let calls = || package.rules.iter().filter(|rule| !is_spelled_out(rule));
    let is_namesake = |call: &&Rule| label.name().contains(call.label.name());
    let has_namesake = calls().any(|call| is_namesake(&call));
    let likely = calls().filter(|call| !has_namesake || is_namesake(call));
    let makers = likely
        .map(|call| Node::Target(call.label.clone()))
        .chain([Node::unseen(&package.id)]);
    (makers.collect(), Node::Target(label.clone()))
}
