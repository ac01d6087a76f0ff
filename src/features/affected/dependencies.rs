//! Loads the packages that some patterns need, and links everything that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::guesses::Guess;
use super::mentions::Place;
use super::repositories::Declarations;
use super::reverse_deps::{Node, ReverseDeps};
use super::uses::Links;
use super::view::View;
use super::{containers, flags};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::graph::select::{Selector, named_target};
use crate::model::{Origin, Package, Rule};

pub(super) struct Loaded {
    pub(super) package: Arc<Package>,
    pub(super) guesses: Vec<Guess>,
}

pub(super) struct Dependencies {
    pub(super) reverse: ReverseDeps,
    pub(super) packages: BTreeMap<PackageId, Loaded>,
    pub(super) failures: BTreeMap<PackageId, Diagnostic>,
    pub(super) declarations: Declarations,
    /// Labels of local repositories that no rule makes, so that they can only be files.
    pub(super) files: Vec<Label>,
    /// Targets without which Bazel does not start.
    pub(super) required: Vec<Label>,
    /// Of toolchains and execution platforms.
    pub(super) registered: Vec<Pattern>,
    commands: Vec<Vec<Pattern>>,
}

impl Dependencies {
    /// Whether in every command a wildcard takes it in, and no later pattern takes it out.
    pub(super) fn is_under_wildcard(&self, package: &Package, name: &str) -> bool {
        self.commands.iter().all(|patterns| {
            let chosen = Selector::new(patterns).in_package(package);
            chosen.has_wildcard() && chosen.has(name)
        })
    }
}

struct Builder<'a> {
    view: &'a View<'a>,
    deps: Dependencies,
    /// Every package that has been asked for.
    seen: FxHashSet<PackageId>,
    /// How many of the web's nodes have had their packages asked for.
    scanned: usize,
    read_code: FxHashSet<Node>,
}

/// `flags` are the names and values of those that Bazel may be given.
pub(super) fn load(
    view: &View,
    commands: &[&[Pattern]],
    flags: &[(String, String)],
) -> Result<Dependencies> {
    let workspace = view.graph.workspace;
    let find_packages = || packages_of(view, commands);
    let (declarations, wanted) = workspace
        .threads
        .join(|| Declarations::read(&view.graph.code), find_packages)?;
    let deps = Dependencies {
        reverse: ReverseDeps::default(),
        packages: BTreeMap::new(),
        failures: BTreeMap::new(),
        declarations,
        files: Vec::new(),
        required: Vec::new(),
        registered: Vec::new(),
        commands: commands.iter().map(|it| it.to_vec()).collect(),
    };
    let mut builder = Builder {
        view,
        deps,
        seen: FxHashSet::default(),
        scanned: 0,
        read_code: FxHashSet::default(),
    };
    for label in commands.iter().copied().flatten().filter_map(named_label) {
        builder.deps.reverse.add(Node::Target(label));
    }
    builder.load(wanted?)?;
    builder.add_setup(flags)?;
    builder.load(Vec::new())?;
    builder.add_loads();
    let (links, files) = containers::links(view, &builder.deps);
    builder.link(links);
    builder.deps.files = files;
    Ok(builder.deps)
}

/// `None` for a wildcard.
fn named_label(pattern: &Pattern) -> Option<Label> {
    Some(pattern.package.label(named_target(pattern, None)?))
}

/// A pattern that names no package is the user's mistake, unlike a package that fails to load.
fn packages_of(view: &View, commands: &[&[Pattern]]) -> Result<Vec<PackageId>> {
    let check = |(id, found): (PackageId, Result<()>)| {
        let exists = view.graph.workspace.build_file(&id).is_some();
        found.and_then(|()| {
            if exists {
                Ok(id)
            } else {
                view.graph.package(&id).map(|_| id)
            }
        })
    };
    let reach = |command: &&[Pattern]| view.graph.packages(command);
    commands.iter().flat_map(reach).map(check).collect()
}

impl Builder<'_> {
    fn link(&mut self, links: Links) {
        for (used, user) in links {
            self.deps.reverse.link(used, user);
        }
    }

    /// Loads some packages, and then those that the web names, until it names no new one.
    fn load(&mut self, mut wave: Vec<PackageId>) -> Result<()> {
        let view = self.view;
        loop {
            wave.extend(self.newly_named());
            wave.retain(|id| self.seen.insert(id.clone()));
            if wave.is_empty() {
                return Ok(());
            }
            let outcomes = view.graph.workspace.threads.map(&wave, |id| {
                let package = view.graph.package(id)?;
                let guesses = view.guesses(&package);
                // A package repeats most labels, and here they are merged in parallel.
                let mut part = ReverseDeps::default();
                for (used, user) in view.read(&package, |reader| reader.links(&guesses)) {
                    part.link(used, user);
                }
                Ok((Loaded { package, guesses }, part))
            })?;
            for (id, outcome) in wave.drain(..).zip(outcomes) {
                match outcome {
                    Ok((loaded, part)) => {
                        self.deps.reverse.absorb(part);
                        loaded
                            .package
                            .rules
                            .iter()
                            .for_each(|rule| self.add_class(rule));
                        self.deps.packages.insert(id, loaded);
                    }
                    Err(error) => _ = self.deps.failures.insert(id, error),
                }
            }
        }
    }

    fn newly_named(&mut self) -> Vec<PackageId> {
        let (mut named, mut computed) = (FxHashSet::default(), Vec::new());
        for node in self.deps.reverse.nodes().skip(self.scanned) {
            if let Node::Target(label) | Node::LabelPrefix(label) | Node::Package(label) = node {
                named.insert((label.repo(), label.package()));
            }
            if let Node::LabelPrefix(start) = node {
                computed.extend(self.view.packages_like(start));
            }
        }
        self.scanned = self.deps.reverse.nodes().len();
        let ids = named
            .into_iter()
            .map(|(repo, path)| PackageId::new(repo, path))
            .chain(computed);
        let new: BTreeSet<_> = ids
            .filter(|id| !self.seen.contains(id) && self.view.has_package(id))
            .collect();
        new.into_iter().collect()
    }

    /// What a rule uses that its targets do not show: the attributes of its aspects, and the labels
    /// in its transitions, computed defaults and execution groups.
    fn add_class(&mut self, rule: &Rule) {
        let class = &rule.class;
        let Origin::File(file) = &class.origin else {
            return;
        };
        let node = Node::Code(file.clone(), class.kind.get().cloned().unwrap_or_default());
        if self.read_code.contains(&node) {
            return;
        }
        let aspects = class
            .attrs
            .values()
            .chain(class.private.values())
            .flat_map(|spec| &spec.aspects);
        let of_aspects = aspects
            .flat_map(|it| &it.implicit)
            .map(|it| Node::Target(it.label.clone()));
        self.deps.reverse.link(of_aspects, node.clone());
        // Each target has those of its defaults that it does not replace.
        let defaults: Vec<_> = class
            .implicit
            .iter()
            .map(|it| Node::Target(it.label.clone()))
            .collect();
        self.add_code(node, &defaults);
    }

    fn add_code(&mut self, node: Node, exempt: &[Node]) {
        let Node::Code(file, name) = &node else {
            return;
        };
        if !self.read_code.insert(node.clone()) {
            return;
        }
        let (workspace, mut used) = (self.view.graph.workspace, Vec::new());
        let closure = self.view.graph.code.behind(file, name);
        for (index, statement) in closure.statements() {
            let place = Place::of_file(workspace, index);
            let spelled = statement.strings().filter_map(|text| place.spelled(text));
            used.extend(spelled.filter(|node| !exempt.contains(node)));
        }
        self.deps.reverse.link(used, node);
    }

    /// The repositories, the flags, and the toolchains and platforms that either registers.
    fn add_setup(&mut self, flags: &[(String, String)]) -> Result<()> {
        let (view, named) = (self.view, flags::read(self.view.graph.workspace, flags));
        let mut links = std::mem::take(&mut self.deps.declarations.links);
        let declared = &self.deps.declarations;
        links.extend(named.links);
        self.deps.required = named.required;
        let registered = [
            &declared.platforms,
            &declared.toolchains,
            &named.platforms,
            &named.toolchains,
        ];
        let registered = registered
            .into_iter()
            .flatten()
            .filter_map(|text| view.graph.workspace.pattern(text, "").ok());
        self.deps.registered = registered.collect();
        for text in declared.platforms.iter().chain(&named.platforms) {
            links.push((view.registered(text)?, Node::Everything));
        }
        for text in declared.toolchains.iter().chain(&named.toolchains) {
            let registered = view.registered(text)?;
            if let [Node::Target(only)] = &registered[..] {
                self.deps.required.push(only.clone());
            }
            for node in registered {
                // One that can be read reaches only its own type.
                let is_read = |label: &Label| {
                    let package = view.graph.package(&label.package_id());
                    let is_plain = |rule: &Rule| !rule.is_unexpanded() && rule.kind() != "alias";
                    package.is_ok_and(|it| {
                        label.name() == "all" || it.rule(label.name()).is_some_and(is_plain)
                    })
                };
                match &node {
                    Node::Target(label) | Node::Package(label) if is_read(label) => {
                        links.push((Vec::new(), node));
                    }
                    _ => links.push((vec![node], Node::Toolchains)),
                }
            }
        }
        for (repo, user) in &declared.shared {
            let all = view.graph.workspace.pattern(&format!("@{repo}//..."), "")?;
            for (id, package) in view.graph.reach(&[all])? {
                let rules = package
                    .iter()
                    .flat_map(|it| &it.rules)
                    .filter(|rule| !rule.is_test() && !rule.is_suite());
                let targets = rules.map(|rule| Node::Target(rule.label.clone()));
                links.push((targets.chain([Node::package(&id)]).collect(), user.clone()));
            }
        }
        // An aspect that a flag applies, or a macro that an archive's BUILD file loads.
        let code: Vec<_> = links
            .iter()
            .flat_map(|(used, _)| used)
            .filter(|it| matches!(it, Node::Code(..)))
            .cloned()
            .collect();
        self.link(links);
        for node in code {
            self.add_code(node, &[]);
        }
        Ok(())
    }

    /// A macro from a changed repository may declare anything, and cannot be compared.
    fn add_loads(&mut self) {
        let graph = self.view.graph;
        for file in graph.load_graph().into_keys() {
            let loads = graph.interpreter.loads_of(&file).unwrap_or_default();
            let loads = loads.iter().map(|it| Node::Loads(it.clone()));
            self.deps.reverse.link(loads, Node::Loads(file));
        }
    }
}
