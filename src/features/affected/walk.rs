//! Walks from some patterns to all that they depend on, and loads each package on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::node::Node;
use super::reverse_deps::{Links, ReverseDeps};
use super::{flags, toolchains, uses};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::graph::Graph;
use crate::graph::code::guesses::{Guess, Guesses};
use crate::graph::select::Selector;
use crate::model::Package;

pub(super) struct Loaded {
    pub(super) package: Arc<Package>,
    pub(super) guesses: Vec<Guess>,
}

#[derive(Default)]
pub(super) struct Dependencies {
    pub(super) reverse: ReverseDeps,
    pub(super) packages: BTreeMap<PackageId, Loaded>,
    pub(super) failures: BTreeMap<PackageId, Diagnostic>,
    /// The packages that a label names, and that their repositories lack.
    pub(super) missing: BTreeSet<PackageId>,
    /// The labels that no rule makes, so that they can only be files.
    pub(super) files: BTreeMap<PackageId, Vec<Label>>,
    /// The build settings that a flag sets.
    pub(super) settings: Vec<Label>,
    /// The patterns that are registered as toolchains or execution platforms.
    pub(super) registered: Vec<Pattern>,
    /// The target patterns of each command line.
    commands: Vec<Vec<Pattern>>,
}

impl Dependencies {
    pub(super) fn files_of(&self, id: &PackageId) -> &[Label] {
        self.files.get(id).map_or(&[], Vec::as_slice)
    }

    /// Whether every command includes a target by a wildcard, and does not exclude it later.
    pub(super) fn is_under_wildcard(&self, package: &Package, name: &str) -> bool {
        self.commands.iter().all(|patterns| {
            let chosen = Selector::new(patterns).in_package(package);
            chosen.has_wildcard() && chosen.has(name)
        })
    }
}

/// The walk so far. `labels`, `repositories` and `toolchains` say what each kind of node uses.
pub(super) struct Walk<'a> {
    pub(super) graph: &'a Graph<'a>,
    pub(super) deps: Dependencies,
    guesses: Guesses,
    /// For each node, the positions of the nodes that it uses directly.
    uses: Vec<Vec<usize>>,
    /// The needed nodes that have not been visited yet.
    pending: Vec<usize>,
    /// Every package that has been asked for, by its label `all`.
    asked: FxHashSet<Label>,
}

/// Loads the targets of `commands` and their dependencies. `flags` has the name and value of each
/// flag that Bazel may be given.
pub(super) fn load(
    graph: &Graph,
    commands: &[&[Pattern]],
    flags: &[(String, String)],
) -> Result<Dependencies> {
    let mut walk = Walk {
        graph,
        deps: Dependencies::default(),
        guesses: Guesses::default(),
        uses: Vec::new(),
        pending: Vec::new(),
        asked: FxHashSet::default(),
    };
    for patterns in commands {
        walk.need_patterns(patterns)?;
    }
    walk.need(Node::Everything);
    let named = flags::read(graph, flags);
    walk.absorb(named.links);
    walk.deps.settings = named.settings;
    toolchains::link_registered(&mut walk, named.toolchains, named.platforms)?;
    walk.finish()?;
    let mut deps = walk.deps;
    deps.reverse.users = vec![Vec::new(); walk.uses.len()];
    for (user, used) in walk.uses.into_iter().enumerate() {
        for node in used.into_iter().filter(|_| deps.reverse.is_needed[user]) {
            deps.reverse.users[node].push(user);
        }
    }
    Ok(deps)
}

impl Walk<'_> {
    /// A package that does not exist is the user's mistake and an error here, unlike one that fails.
    fn need_patterns(&mut self, patterns: &[Pattern]) -> Result<()> {
        let mut ids = Vec::new();
        for (id, found) in self.graph.packages(patterns) {
            found?;
            if self.graph.workspace.build_file(&id).is_none() {
                self.graph.package(&id)?;
            }
            ids.push(id);
        }
        self.load_packages(ids.clone())?;
        let selector = Selector::new(patterns);
        for id in ids {
            let package = self.deps.packages.get(&id).map(|it| it.package.clone());
            let chosen = selector.at(&id, package.as_deref());
            let rules = package.iter().flat_map(|it| &it.rules);
            for rule in rules.filter(|it| chosen.has(it.label.name())) {
                self.need(Node::rule(rule));
            }
            for name in chosen.named() {
                self.need(Node::Target(id.label(name)));
            }
            self.need(Node::package(&id));
            if self.deps.reverse.nodes.contains(&Node::unseen(&id)) {
                self.need(Node::unseen(&id));
            }
        }
        self.deps.commands.push(patterns.to_vec());
        Ok(())
    }

    /// Visits every needed node. Those whose packages are not loaded wait for the next parallel wave.
    fn finish(&mut self) -> Result<()> {
        while !self.pending.is_empty() {
            let mut waiting = Vec::new();
            let mut wave = BTreeSet::new();
            while let Some(index) = self.pending.pop() {
                let node = self.deps.reverse.nodes[index].clone();
                let home = node.home().map(Label::package_id);
                if let Some(id) = home.filter(|id| !self.asked.contains(&id.label("all"))) {
                    wave.insert(id);
                    waiting.push(index);
                    continue;
                }
                for used in self.uses_of(&node)? {
                    let used = self.position(used);
                    self.uses[index].push(used);
                }
                for at in 0..self.uses[index].len() {
                    self.need_position(self.uses[index][at]);
                }
            }
            self.load_packages(Vec::from_iter(wave))?;
            self.pending.extend(waiting);
        }
        Ok(())
    }

    /// What a node uses, beyond what its package says.
    fn uses_of(&mut self, node: &Node) -> Result<Vec<Node>> {
        Ok(match node {
            Node::Target(label) => self.behind_label(label),
            Node::LabelPrefix(start) => self.with_prefix(start),
            Node::Package(all) => self.behind_package(&all.package_id()),
            Node::AnyTarget(all) => self.targets_of(&all.package_id()),
            Node::Loads(file) => self.loaded_by(file),
            Node::Spelled(file, name) => self.spelled_in(file, name),
            Node::Computed(file, name) => self.computed_by(file, name),
            Node::Repo(name) => self.behind_repo(*name),
            Node::Within(name) => self.within(*name),
            Node::Recipe(name) => self.in_recipe(*name),
            Node::Extension(host, prefix) => self.behind_extension(*host, prefix),
            Node::Modules => self.behind_modules(),
            Node::External => self.declared_repos(),
            Node::ToolchainsOfModules => return toolchains::of_modules(self),
            Node::ExternalTypes => vec![Node::UnseenToolchains, Node::ToolchainsOfModules],
            _ => Vec::new(),
        })
    }

    fn load_packages(&mut self, mut wave: Vec<PackageId>) -> Result<()> {
        let graph = self.graph;
        wave.retain(|id| self.asked.insert(id.label("all")));
        let outcomes = graph.workspace.threads.map(&wave, |id| {
            graph.workspace.build_file(id)?;
            Some(graph.package(id).map(|package| {
                let guesses = self.guesses.of(&package, graph);
                // A package repeats most labels, and here they are merged in parallel.
                let links = uses::links(graph, &package, &guesses);
                (Loaded { package, guesses }, links)
            }))
        })?;
        for (id, outcome) in wave.into_iter().zip(outcomes) {
            match outcome {
                Some(Ok((loaded, links))) => {
                    self.absorb(links);
                    // A package group's own package must be loaded to tell whether it has changed.
                    for group in uses::granted_groups(&loaded.package) {
                        self.need(Node::Target(group));
                    }
                    self.deps.packages.insert(id, loaded);
                }
                Some(Err(error)) => _ = self.deps.failures.insert(id, error),
                None if graph.workspace.repo(id.repo).is_some() => _ = self.deps.missing.insert(id),
                None => {}
            }
        }
        Ok(())
    }

    pub(super) fn absorb(&mut self, links: Links) {
        let nodes = links.nodes.into_iter();
        let positions: Vec<_> = nodes.map(|node| self.position(node)).collect();
        for (user, used) in links.pairs {
            self.uses[positions[user]].push(positions[used]);
            if self.deps.reverse.is_needed[positions[user]] {
                self.need_position(positions[used]);
            }
        }
    }

    pub(super) fn need(&mut self, node: Node) {
        let index = self.position(node);
        self.need_position(index);
    }

    fn need_position(&mut self, index: usize) {
        if !std::mem::replace(&mut self.deps.reverse.is_needed[index], true) {
            self.pending.push(index);
        }
    }

    fn position(&mut self, node: Node) -> usize {
        let (index, is_new) = self.deps.reverse.nodes.insert_full(node);
        if is_new {
            self.uses.push(Vec::new());
            self.deps.reverse.is_needed.push(false);
        }
        index
    }
}
