//! Links the targets of one package to what they use, or may use if that cannot be known.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::guesses::Guess;
use super::mentions::Place;
use super::reverse_deps::{Node, ReverseDeps};
use crate::base::label::Label;
use crate::base::tree::Kind;
use crate::graph::Graph;
use crate::model::{
    Assumption, AttrValue, Declaration, Grant, Origin, Package, Rule, Via, mentions_unknown,
};

/// Folders of `@bazel_tools` that come with Bazel and use no other module.
const BAZELS_OWN: [&str; 3] = ["tools/allowlists", "tools/genrule", "tools/test"];
/// The prefixes of the native rules that need a toolchain. bzlgen lacks the toolchain types of some.
const LANGUAGES: [&str; 8] = [
    "aar_", "android_", "cc_", "java_", "objc_", "proto_", "py_", "sh_",
];
/// Attributes whose strings name no dependency in any rule set.
const PLAIN_TEXT: [&str; 7] = [
    "licenses",
    "name",
    "package_name",
    "size",
    "tags",
    "timeout",
    "visibility",
];

/// The reverse dependencies that the targets of one package add to the graph.
pub(super) fn links(graph: &Graph, package: &Package, guesses: &[Guess]) -> ReverseDeps {
    let Some(repo) = graph.workspace.repo(package.id.repo) else {
        return ReverseDeps::default();
    };
    let place = Place {
        package: &package.id.path,
        ..Place::root(graph.workspace, &repo)
    };
    Reader {
        graph,
        package,
        place,
    }
    .links(guesses)
}

/// The nodes that a change to a `toolchain` target reaches: its type, and each alias of that.
pub(super) fn toolchain_types(graph: &Graph, toolchain: &Rule) -> Vec<Node> {
    let mut types = Vec::new();
    let given = toolchain.attr("toolchain_type");
    if given.is_some_and(AttrValue::has_unknown) {
        types.push(Node::Toolchains);
    }
    let mut pending = toolchain.labels("toolchain_type");
    while let Some(label) = pending.pop() {
        let node = match graph.workspace.local(label.repo()) {
            Some(_) => Node::Target(label.clone()),
            None => Node::External,
        };
        if types.contains(&node) {
            continue;
        }
        if node != Node::External
            && let Ok(package) = graph.package(&label.package_id())
            && let Some(alias) = package.rule(label.name())
        {
            pending.extend(alias.labels("actual"));
        }
        types.push(node);
    }
    types
}

struct Reader<'a> {
    graph: &'a Graph<'a>,
    package: &'a Package,
    place: Place<'a>,
}

impl Reader<'_> {
    fn links(&self, guesses: &[Guess]) -> ReverseDeps {
        let package = self.package;
        let mut links = ReverseDeps::default();
        let loads = package.reads.loads.iter().cloned().map(Node::Loads);
        links.link(loads, Node::package(&package.id));
        for rule in &package.rules {
            self.add_rule(rule, &mut links);
        }
        for (name, declaration) in &package.others {
            if let Declaration::Group(group) = declaration {
                let includes = group.includes.iter().cloned().map(Node::Target);
                links.link(includes, Node::Target(package.id.label(name)));
            }
        }
        self.add_guesses(guesses, &mut links);
        // A package group's own package must be loaded to tell whether the group has changed.
        for group in self.granted_groups() {
            links.add(Node::Target(group));
        }
        // A guess that names no unknown cannot be followed to a statement.
        let is_diffuse = |it: &Assumption| it.is_unknown_or_guess() && it.unknown().is_none();
        if package.assumptions.iter().any(is_diffuse) {
            let rules = package.rules.iter().map(Node::rule);
            links.link(rules, Node::unseen(&package.id));
        }
        links
    }

    /// The package groups that any visibility in the package names.
    fn granted_groups(&self) -> BTreeSet<Label> {
        let mut labels = self.package.defaults.visibility.clone();
        for rule in &self.package.rules {
            labels.extend(rule.attr("visibility").iter().flat_map(|it| it.labels()));
        }
        for declaration in self.package.others.values() {
            if let Declaration::File(Some(visibility)) = declaration {
                labels.extend_from_slice(visibility);
            }
        }
        let is_group = |label: &Label| matches!(Grant::of(label), Grant::Group(_));
        labels.into_iter().filter(is_group).collect()
    }

    fn add_rule(&self, rule: &Rule, links: &mut ReverseDeps) {
        let own = Node::rule(rule);
        let mut labels = Vec::new();
        let mut used = Vec::new();
        // A string may also be a path or the start of a label, which only this module follows.
        let read_text = |text| {
            used.extend(self.named_by(text));
            None
        };
        self.package.each_dependency(rule, read_text, |it| {
            labels.extend((it.via != Via::NameOnly).then(|| it.label.into_owned()));
        });
        if rule.kind() == "toolchain" {
            labels.extend(rule.labels("toolchain"));
            for toolchain_type in toolchain_types(self.graph, rule) {
                links.link([own.clone()], toolchain_type);
            }
        }
        labels.retain(|it| {
            !it.repo().is_bazel_tools()
                || !BAZELS_OWN.iter().any(|own| it.package().starts_with(own))
        });
        used.extend(labels.into_iter().map(|label| self.node(label)));
        if matches!(rule.class.origin, Origin::File(_)) || rule.kind() == "platform" {
            self.add_labels_in_strings(rule, &mut used);
        }
        match &rule.class.origin {
            Origin::File(file) => used.push(Node::Code(file.clone(), rule.kind().into())),
            Origin::Absent(file) => {
                used.extend([Node::Repo(file.repo()), Node::Modules]);
                // Many macros take `NAME.py` or the like when they are given no sources.
                if rule.attr("srcs").is_none() {
                    let start = format!("{}.", rule.label.name());
                    used.push(Node::LabelPrefix(self.package.id.label(&start)));
                }
            }
            Origin::Native if rule.kind() == "toolchain_type" => used.push(Node::Toolchains),
            Origin::Native => {
                let needs_toolchain = LANGUAGES.iter().any(|start| rule.kind().starts_with(start));
                used.extend(needs_toolchain.then_some(Node::Modules));
            }
        }
        for output in &rule.outputs {
            links.link([own.clone()], Node::Target(self.package.id.label(output)));
        }
        links.link(used, own);
    }

    /// The node for a dependency. A label that holds an unknown counts as the prefix before that.
    fn node(&self, label: Label) -> Node {
        if self.package.is_exact() || !mentions_unknown(label.as_str()) {
            return Node::Target(label);
        }
        let text = format!("@@{}{}", label.repo().canonical(), label.within_repo());
        let whole_repo = Node::LabelPrefix(Label::new(label.repo(), "", ""));
        self.place.spelled(&text).unwrap_or(whole_repo)
    }

    /// Adds the labels in string attributes. A transition may turn such a string into a label, and
    /// a platform's `flags` may hold one.
    fn add_labels_in_strings(&self, rule: &Rule, used: &mut Vec<Node>) {
        for (name, value) in &rule.attrs {
            if PLAIN_TEXT.contains(&&**name) {
                continue;
            }
            value.each_leaf(&mut |leaf| {
                if let Some(text) = leaf.as_text().filter(|text| text.contains("//")) {
                    let named = text.split('=').filter_map(|it| self.place.spelled(it));
                    used.extend(named.filter(|it| *it != Node::rule(rule)));
                }
            });
        }
    }

    /// The target, file or folder that a string in the package may name.
    fn named_by(&self, text: &str) -> Option<Node> {
        if text.starts_with(['@', ':']) || text.starts_with("//") {
            return self.place.spelled(text);
        }
        if mentions_unknown(text) {
            return self.place.spelled(&format!(":{text}"));
        }
        let label = self.place.label(text)?;
        let starts = (1..=text.len()).filter_map(|end| text.get(..end));
        let is_made =
            || (starts.filter_map(|name| self.package.rule(name))).any(Rule::is_unexpanded);
        let is_file = || self.place.repo.tree.kind(&label.path()) == Some(Kind::File);
        if self.package.target(&label).is_some() || is_file() || is_made() {
            Some(Node::Target(label))
        } else {
            self.place.path(text)
        }
    }

    /// The labels that every one of `rules` depends on, as a BUILD file would spell them but without
    /// a leading colon. Most strings of a statement are among these, and need no second link.
    fn spellings_in_each<'r>(&self, rules: &[&'r Rule]) -> FxHashSet<&'r str> {
        let spell = |label: &'r Label| {
            if label.is_in(&self.package.id) {
                label.name()
            } else {
                label.as_str()
            }
        };
        let of_rule = |rule: &&'r Rule| {
            let mut spellings = FxHashSet::default();
            let is_dependency =
                |name: &str| rule.class.attrs.get(name).is_none_or(|spec| !spec.is_nodep);
            for (_, value) in rule.attrs.iter().filter(|(name, _)| is_dependency(name)) {
                value.each_leaf(&mut |leaf| spellings.extend(leaf.as_label().map(spell)));
            }
            spellings
        };
        let common = rules.iter().map(of_rule).reduce(|all, one| &all & &one);
        common.unwrap_or_default()
    }

    fn add_guesses(&self, guesses: &[Guess], links: &mut ReverseDeps) {
        if guesses.is_empty() {
            return;
        }
        // A rule whose call has no known line may come from any statement.
        let mut by_line = BTreeMap::<Option<usize>, Vec<&Rule>>::new();
        for rule in &self.package.rules {
            let line = rule.site.as_ref().map(|site| site.line);
            by_line.entry(line).or_default().push(rule);
        }
        for guess in guesses {
            let inside = by_line.range(Some(*guess.lines.start())..=Some(*guess.lines.end()));
            let placed = inside.map(|(_, rules)| rules).chain(by_line.get(&None));
            let rules: Vec<_> = placed.flatten().copied().collect();
            self.add_guess(guess, &rules, links);
        }
    }

    /// Links a statement that rests on a guess to `rules`, the rules that it may have declared.
    fn add_guess(&self, guess: &Guess, rules: &[&Rule], links: &mut ReverseDeps) {
        let own = Node::Guess(self.package.build_label(), *guess.lines.start());
        let made = rules.iter().map(|rule| Node::rule(rule));
        let granted = rules.iter().flat_map(|rule| rule.labels("visibility"));
        let ignored: FxHashSet<_> = granted.map(Node::Target).chain(made.clone()).collect();
        let linked = self.spellings_in_each(rules);
        let is_new = |text: &&String| !linked.contains(text.trim_start_matches(':'));
        let strings = guess.strings.iter().filter(is_new);
        let named = strings.filter_map(|text| self.named_by(text));
        let mut used: Vec<_> = named.chain(guess.effect.labels.iter().cloned()).collect();
        // A word that names no file now is far more often a tag or a flag than a folder.
        let counts_paths = guess.effect.hides_targets;
        used.retain(|it| !ignored.contains(it) && (counts_paths || !matches!(it, Node::Path(..))));
        links.link(used, own.clone());
        for rule in made.clone() {
            links.link([own.clone()], rule);
        }
        if guess.effect.hides_targets {
            links.link(made.chain([own]), Node::unseen(&self.package.id));
        }
    }
}
