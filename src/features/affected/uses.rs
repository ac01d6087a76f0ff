//! What the targets of one package use, counting whatever they may use where that is not known.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::guesses::Guess;
use super::mentions::Place;
use super::reverse_deps::Node;
use crate::base::label::Label;
use crate::base::tree::Kind;
use crate::graph::Graph;
use crate::model::{
    Assumption, AttrValue, Declaration, Grant, Origin, Package, Rule, Via, mentions_unknown,
};

/// Folders of `@bazel_tools` that come with Bazel and use no other module.
const BAZELS_OWN: [&str; 3] = ["tools/allowlists", "tools/genrule", "tools/test"];
/// How the names of Bazel's rules start if they need a toolchain, which is not recorded for all.
const LANGUAGES: [&str; 8] = [
    "aar_", "android_", "cc_", "java_", "objc_", "proto_", "py_", "sh_",
];
/// Arguments that every rule set takes for words.
const WORDS: [&str; 7] = [
    "licenses",
    "name",
    "package_name",
    "size",
    "tags",
    "timeout",
    "visibility",
];

/// Nodes, and the one that a change to any of them reaches.
pub(super) type Links = Vec<(Vec<Node>, Node)>;

pub(super) struct Reader<'a> {
    pub(super) graph: &'a Graph<'a>,
    pub(super) package: &'a Package,
    pub(super) place: Place<'a>,
}

impl Reader<'_> {
    pub(super) fn links(&self, guesses: &[Guess]) -> Links {
        let (package, mut links) = (self.package, Links::new());
        let loads = package
            .reads
            .loads
            .iter()
            .map(|file| Node::Loads(file.clone()));
        links.push((loads.collect(), Node::package(&package.id)));
        for rule in &package.rules {
            self.add_rule(rule, &mut links);
        }
        for (name, declaration) in &package.others {
            if let Declaration::Group(group) = declaration {
                let includes = group.includes.iter().cloned().map(Node::Target);
                links.push((includes.collect(), Node::Target(package.id.label(name))));
            }
        }
        self.add_guesses(guesses, &mut links);
        // The packages of its groups are needed to tell whether those have changed.
        for group in self.granted_groups() {
            links.push((Vec::new(), Node::Target(group)));
        }
        // These guesses cannot be followed to a statement.
        let is_diffuse = |it: &Assumption| it.is_unknown_or_guess() && it.unknown().is_none();
        if package.assumptions.iter().any(is_diffuse) {
            let rules = package
                .rules
                .iter()
                .map(|rule| Node::Target(rule.label.clone()));
            links.push((rules.collect(), Node::unseen(&package.id)));
        }
        links
    }

    /// The package groups that any visibility in the package names.
    fn granted_groups(&self) -> BTreeSet<Label> {
        let package = self.package;
        let of_rules = package
            .rules
            .iter()
            .filter_map(|rule| rule.attr("visibility"))
            .flat_map(AttrValue::labels);
        let of_files = package.others.values().filter_map(|it| match it {
            Declaration::File(own) => own.clone(),
            Declaration::Group(_) | Declaration::EnvironmentGroup => None,
        });
        of_rules
            .chain(of_files.flatten())
            .chain(package.defaults.visibility.iter().cloned())
            .filter(|label| matches!(Grant::of(label), Grant::Group(_)))
            .collect()
    }

    fn add_rule(&self, rule: &Rule, links: &mut Links) {
        let own = Node::Target(rule.label.clone());
        let mut labels = Vec::new();
        let mut used = Vec::new();
        // A string may also be a path or the start of a label, which only this module follows.
        let read_text = |text| {
            used.extend(self.word(text));
            None
        };
        self.package.each_dependency(rule, read_text, |it| {
            labels.extend((it.via != Via::NameOnly).then(|| it.label.into_owned()));
        });
        if rule.kind() == "toolchain" {
            labels.extend(rule.labels("toolchain"));
            links.extend(
                self.toolchain_types(rule)
                    .into_iter()
                    .map(|it| (vec![own.clone()], it)),
            );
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
                used.extend(self.default_sources(rule));
            }
            Origin::Native if rule.kind() == "toolchain_type" => used.push(Node::Toolchains),
            Origin::Native => {
                let needs_toolchain = LANGUAGES.iter().any(|start| rule.kind().starts_with(start));
                used.extend(needs_toolchain.then_some(Node::Modules));
            }
        }
        let outputs = rule
            .outputs
            .iter()
            .map(|name| Node::Target(self.package.id.label(name)));
        links.extend(outputs.map(|output| (vec![own.clone()], output)));
        links.push((used, own));
    }

    fn node(&self, label: Label) -> Node {
        if self.package.is_exact() || !mentions_unknown(label.as_str()) {
            return Node::Target(label);
        }
        let text = label.canonical_text();
        let text = if label.repo().is_main() {
            format!("@@{text}")
        } else {
            text
        };
        let start = Label::new(label.repo(), "", "");
        self.place
            .spelled(&text)
            .unwrap_or(Node::LabelPrefix(start))
    }

    /// What a change to a toolchain reaches: its type, under each of its names.
    pub(super) fn toolchain_types(&self, toolchain: &Rule) -> Vec<Node> {
        let (mut pending, mut types) = (toolchain.labels("toolchain_type"), Vec::new());
        if toolchain
            .attr("toolchain_type")
            .is_some_and(AttrValue::has_unknown)
        {
            types.push(Node::Toolchains);
        }
        while let Some(label) = pending.pop() {
            let is_local = self.place.is_local(label.repo());
            let node = if is_local {
                Node::Target(label.clone())
            } else {
                Node::Outside
            };
            if !types.contains(&node) {
                types.push(node);
                let package = is_local
                    .then(|| self.graph.package(&label.package_id()).ok())
                    .flatten();
                pending.extend(
                    package
                        .iter()
                        .filter_map(|it| it.rule(label.name()))
                        .flat_map(|it| it.labels("actual")),
                );
            }
        }
        types
    }

    /// A transition may make a label of a string, and a platform's `flags` may hold one.
    fn add_labels_in_strings(&self, rule: &Rule, used: &mut Vec<Node>) {
        for (_, value) in rule
            .attrs
            .iter()
            .filter(|(name, _)| !WORDS.contains(&&**name))
        {
            value.each_leaf(&mut |leaf| {
                let values = leaf
                    .as_text()
                    .filter(|text| text.contains("//"))
                    .into_iter()
                    .flat_map(|text| text.split('='));
                used.extend(
                    values
                        .filter_map(|text| self.place.spelled(text))
                        .filter(|it| *it != Node::Target(rule.label.clone())),
                );
            });
        }
    }

    /// What a string may name in the package.
    fn word(&self, text: &str) -> Option<Node> {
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

    /// Many macros take `NAME.py` or the like when they are given no sources.
    fn default_sources(&self, call: &Rule) -> Option<Node> {
        let start = self.package.id.label(&format!("{}.", call.label.name()));
        call.attr("srcs")
            .is_none()
            .then_some(Node::LabelPrefix(start))
    }

    /// The labels that all of some rules have, as a BUILD file may spell them less any first colon.
    /// Most of a statement's strings are among them, and need no second link.
    fn spellings_in_each<'r>(&self, rules: &[&'r Rule]) -> FxHashSet<&'r str> {
        let of_rule = |rule: &&'r Rule| {
            let mut spellings = FxHashSet::default();
            let is_dependency =
                |name: &str| rule.class.attrs.get(name).is_none_or(|spec| !spec.is_nodep);
            for (_, value) in rule.attrs.iter().filter(|(name, _)| is_dependency(name)) {
                value.each_leaf(&mut |leaf| {
                    let spell = |label: &'r Label| {
                        if label.is_in(&self.package.id) {
                            label.name()
                        } else {
                            label.as_str()
                        }
                    };
                    spellings.extend(leaf.as_label().map(spell));
                });
            }
            spellings
        };
        rules
            .iter()
            .map(of_rule)
            .reduce(|all, one| &all & &one)
            .unwrap_or_default()
    }

    fn add_guesses(&self, guesses: &[Guess], links: &mut Links) {
        if guesses.is_empty() {
            return;
        }
        // By the line of the call that made them, which is not known of all.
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

    /// `rules` are those that the guess's statement may have made.
    fn add_guess(&self, guess: &Guess, rules: &[&Rule], links: &mut Links) {
        let own = Node::Guess(self.package.build_label(), *guess.lines.start());
        let made: Vec<_> = rules
            .iter()
            .map(|rule| Node::Target(rule.label.clone()))
            .collect();
        let granted = rules
            .iter()
            .flat_map(|rule| rule.labels("visibility"))
            .map(Node::Target);
        let ignored: FxHashSet<_> = granted.chain(made.iter().cloned()).collect();
        let seen = self.spellings_in_each(rules);
        let unseen = guess
            .strings
            .iter()
            .filter(|text| !seen.contains(text.trim_start_matches(':')));
        let spelled = unseen.filter_map(|text| self.word(text));
        let mut used: Vec<_> = spelled.chain(guess.effect.labels.iter().cloned()).collect();
        // A word that names no file now is far more often a tag or a flag than a folder.
        used.retain(|node| {
            !ignored.contains(node) && (guess.effect.hides || !matches!(node, Node::Path(..)))
        });
        links.push((used, own.clone()));
        links.extend(made.iter().map(|rule| (vec![own.clone()], rule.clone())));
        if guess.effect.hides {
            links.push(([made, vec![own]].concat(), Node::unseen(&self.package.id)));
        }
    }
}
