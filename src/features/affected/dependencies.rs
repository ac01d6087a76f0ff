//! Loads the packages that some patterns need, and links everything that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::guesses::{Guess, Guesses};
use super::mentions::Place;
use super::repositories::Declarations;
use super::reverse_deps::{Node, ReverseDeps};
use super::{containers, flags, uses};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::{Pattern, Scope};
use crate::graph::Graph;
use crate::graph::select::{Selector, named_target};
use crate::model::{Implicit, Origin, Package, Rule};
use crate::workspace::Workspace;

pub(super) struct Loaded {
    pub(super) package: Arc<Package>,
    pub(super) guesses: Vec<Guess>,
}

#[derive(Default)]
pub(super) struct Dependencies {
    pub(super) reverse: ReverseDeps,
    pub(super) packages: BTreeMap<PackageId, Loaded>,
    pub(super) failures: BTreeMap<PackageId, Diagnostic>,
    pub(super) declarations: Declarations,
    /// Labels of local repositories that no rule makes, so that they can only be files.
    pub(super) files: Vec<Label>,
    /// Targets without which Bazel does not start.
    pub(super) required: Vec<Label>,
    /// The patterns that are registered as toolchains or execution platforms.
    pub(super) registered: Vec<Pattern>,
    /// The target patterns of each command line.
    commands: Vec<Vec<Pattern>>,
}

impl Dependencies {
    /// Whether a target is known not to exist, which cannot be said if its package fails to load.
    pub(super) fn lacks(&self, label: &Label) -> bool {
        let id = label.package_id();
        let is_declared = |it: &Loaded| it.package.target(label).is_some();
        !self.failures.contains_key(&id) && !self.packages.get(&id).is_some_and(is_declared)
    }

    /// Whether every command includes a target by a wildcard, and does not exclude it later.
    pub(super) fn is_under_wildcard(&self, package: &Package, name: &str) -> bool {
        self.commands.iter().all(|patterns| {
            let chosen = Selector::new(patterns).in_package(package);
            chosen.has_wildcard() && chosen.has(name)
        })
    }
}

struct Builder<'a> {
    graph: &'a Graph<'a>,
    guesses: Guesses,
    deps: Dependencies,
    /// Every package that has been asked for.
    seen: FxHashSet<PackageId>,
    /// How many of the graph's nodes have had their packages asked for.
    scanned: usize,
    /// The `Node::Code` nodes that are already linked to the labels in their code.
    read_code: FxHashSet<Node>,
}

/// Loads the targets of `commands` and their dependencies. `flags` has the name and value of each
/// flag that Bazel may be given.
pub(super) fn load(
    graph: &Graph,
    commands: &[&[Pattern]],
    flags: &[(String, String)],
) -> Result<Dependencies> {
    let read_declarations = || Declarations::read(&graph.code);
    let find_packages = || packages_of(graph, commands);
    let threads = graph.workspace.threads;
    let (declarations, wanted) = threads.join(read_declarations, find_packages)?;
    let deps = Dependencies {
        declarations,
        commands: commands.iter().map(|it| it.to_vec()).collect(),
        ..Dependencies::default()
    };
    let mut builder = Builder {
        graph,
        guesses: Guesses::default(),
        deps,
        seen: FxHashSet::default(),
        scanned: 0,
        read_code: FxHashSet::default(),
    };
    for pattern in commands.iter().copied().flatten() {
        if let Some(name) = named_target(pattern, None) {
            let label = pattern.package.label(name);
            builder.deps.reverse.add(Node::Target(label));
        }
    }
    builder.load(wanted?)?;
    builder.add_setup(flags)?;
    builder.load(Vec::new())?;
    builder.add_loads();
    let mut deps = builder.deps;
    let (links, files) = containers::links(graph.workspace, &deps);
    deps.reverse.absorb(links);
    deps.files = files;
    Ok(deps)
}

pub(super) fn has_local_package(workspace: &Workspace, id: &PackageId) -> bool {
    let repo = workspace.local(id.repo);
    repo.is_some_and(|repo| repo.is_package(&id.path))
}

/// The nodes for a pattern that is registered as toolchains or platforms: the rules that it may
/// name, or its whole repository if that is external.
pub(super) fn registered(graph: &Graph, text: &str) -> Result<Vec<Node>> {
    let Ok(pattern) = graph.workspace.pattern(text, "") else {
        return Ok(Vec::new());
    };
    let id = &pattern.package;
    match &pattern.scope {
        _ if graph.workspace.local(id.repo).is_none() => Ok(vec![Node::Repo(id.repo)]),
        Scope::Target(name) => Ok(vec![Node::Target(id.label(name))]),
        Scope::Below | Scope::Package(_) => nodes_under(graph, pattern, |rule| {
            matches!(rule.kind(), "toolchain" | "platform" | "alias") || rule.is_unexpanded()
        }),
    }
}

/// A node for each package that a wildcard reaches, and for each wanted rule in those packages.
fn nodes_under(graph: &Graph, pattern: Pattern, is_wanted: fn(&Rule) -> bool) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    for (id, package) in graph.reach(&[pattern])? {
        let rules = package.iter().flat_map(|it| &it.rules);
        nodes.extend(rules.filter(|rule| is_wanted(rule)).map(Node::rule));
        nodes.push(Node::package(&id));
    }
    Ok(nodes)
}

/// The packages that the commands name. A package that does not exist is the user's mistake and an
/// error here, unlike one that fails to load.
fn packages_of(graph: &Graph, commands: &[&[Pattern]]) -> Result<Vec<PackageId>> {
    let mut ids = Vec::new();
    for (id, found) in commands.iter().flat_map(|it| graph.packages(it)) {
        found?;
        if graph.workspace.build_file(&id).is_none() {
            graph.package(&id)?;
        }
        ids.push(id);
    }
    Ok(ids)
}

impl Builder<'_> {
    /// Loads some packages, and then those that the graph's nodes name, until they name no new one.
    fn load(&mut self, mut wave: Vec<PackageId>) -> Result<()> {
        let graph = self.graph;
        loop {
            wave.extend(self.newly_named());
            wave.retain(|id| self.seen.insert(id.clone()));
            if wave.is_empty() {
                return Ok(());
            }
            let outcomes = graph.workspace.threads.map(&wave, |id| {
                let package = graph.package(id)?;
                let guesses = self.guesses.of(&package, &graph.code);
                // A package repeats most labels, and here they are merged in parallel.
                let links = uses::links(graph, &package, &guesses);
                Ok((Loaded { package, guesses }, links))
            })?;
            for (id, outcome) in wave.drain(..).zip(outcomes) {
                match outcome {
                    Ok((loaded, links)) => {
                        self.deps.reverse.absorb(links);
                        for rule in &loaded.package.rules {
                            self.add_class(rule);
                        }
                        self.deps.packages.insert(id, loaded);
                    }
                    Err(error) => _ = self.deps.failures.insert(id, error),
                }
            }
        }
    }

    /// The packages that the nodes added since the last call name, and that are not loaded yet.
    fn newly_named(&mut self) -> BTreeSet<PackageId> {
        let workspace = self.graph.workspace;
        let mut named = FxHashSet::default();
        let mut ids = BTreeSet::new();
        for node in self.deps.reverse.nodes().skip(self.scanned) {
            if let Node::Target(label) | Node::LabelPrefix(label) | Node::Package(label) = node {
                named.insert((label.repo(), label.package()));
            }
            if let Node::LabelPrefix(start) = node {
                ids.extend(containers::packages_with_prefix(workspace, start));
            }
        }
        self.scanned = self.deps.reverse.nodes().len();
        ids.extend(named.iter().map(|(repo, path)| PackageId::new(*repo, path)));
        ids.retain(|id| !self.seen.contains(id) && has_local_package(workspace, id));
        ids
    }

    /// Links what a rule class uses although its targets do not show it: the attributes of its
    /// aspects, and the labels in its transitions, computed defaults and execution groups.
    fn add_class(&mut self, rule: &Rule) {
        let class = &rule.class;
        let Origin::File(file) = &class.origin else {
            return;
        };
        let node = Node::Code(file.clone(), class.kind.get().cloned().unwrap_or_default());
        if self.read_code.contains(&node) {
            return;
        }
        let target = |it: &Implicit| Node::Target(it.label.clone());
        let specs = class.attrs.values().chain(class.private.values());
        let aspects = specs.flat_map(|spec| &spec.aspects);
        let of_aspects = aspects.flat_map(|it| &it.implicit).map(target);
        self.deps.reverse.link(of_aspects, node.clone());
        // Defaults are exempt, since each target is linked to those that it does not replace.
        let defaults: Vec<_> = class.implicit.iter().map(target).collect();
        self.add_code(node, &defaults);
    }

    /// Links a `Node::Code` to each label in its code that is not `exempt`. Ignores any other node.
    fn add_code(&mut self, node: Node, exempt: &[Node]) {
        let Node::Code(file, name) = &node else {
            return;
        };
        if !self.read_code.insert(node.clone()) {
            return;
        }
        let mut used = Vec::new();
        let closure = self.graph.code.behind(file, name);
        for (index, statement) in closure.statements() {
            let place = Place::of_file(self.graph.workspace, index);
            let spelled = statement.strings().filter_map(|text| place.spelled(text));
            used.extend(spelled.filter(|node| !exempt.contains(node)));
        }
        self.deps.reverse.link(used, node);
    }

    /// Links the repositories and the flags, and the toolchains and platforms that they register.
    fn add_setup(&mut self, flags: &[(String, String)]) -> Result<()> {
        let graph = self.graph;
        let named = flags::read(graph.workspace, flags);
        let mut links = std::mem::take(&mut self.deps.declarations.links);
        links.absorb(named.links);
        self.deps.required = named.required;
        let declared = &self.deps.declarations;
        let platforms = declared.platforms.iter().chain(&named.platforms);
        let toolchains = declared.toolchains.iter().chain(&named.toolchains);
        let texts = platforms.clone().chain(toolchains.clone());
        let patterns = texts.filter_map(|text| graph.workspace.pattern(text, "").ok());
        self.deps.registered = patterns.collect();
        for text in platforms {
            links.link(registered(graph, text)?, Node::Everything);
        }
        // A toolchain whose type can be read reaches only that type, which `uses` has linked.
        let has_known_type = |label: &Label| {
            let is_plain = |rule: &Rule| !rule.is_unexpanded() && rule.kind() != "alias";
            graph.package(&label.package_id()).is_ok_and(|it| {
                label.name() == "all" || it.rule(label.name()).is_some_and(is_plain)
            })
        };
        for text in toolchains {
            let nodes = registered(graph, text)?;
            if let [Node::Target(only)] = &nodes[..] {
                self.deps.required.push(only.clone());
            }
            for node in nodes {
                if matches!(&node, Node::Target(it) | Node::Package(it) if has_known_type(it)) {
                    links.add(node);
                } else {
                    links.link([node], Node::Toolchains);
                }
            }
        }
        for (repo, user) in &declared.shared {
            let all = graph.workspace.pattern(&format!("@{repo}//..."), "")?;
            let used = nodes_under(graph, all, |rule| !rule.is_test() && !rule.is_suite())?;
            links.link(used, user.clone());
        }
        // Code gets here as an aspect that a flag applies, or a macro that an archive's BUILD file loads.
        let nodes: Vec<_> = links.nodes().cloned().collect();
        self.deps.reverse.absorb(links);
        for node in nodes {
            self.add_code(node, &[]);
        }
        Ok(())
    }

    /// Links each .bzl file to the files that it loads. A macro from a changed external repository
    /// may declare anything, and cannot be compared.
    fn add_loads(&mut self) {
        let graph = self.graph;
        for file in graph.load_graph().into_keys() {
            let loads = graph.interpreter.loads_of(&file).unwrap_or_default();
            let loads = loads.iter().map(|it| Node::Loads(it.clone()));
            self.deps.reverse.link(loads, Node::Loads(file));
        }
    }
}
