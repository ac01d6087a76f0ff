//! The affected targets as patterns for Bazel, and the reason for each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use super::Impact;
use super::node::Node;
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::graph::Outcomes;
use crate::graph::select::tests::Selection;
use crate::graph::select::{Selector, named_target};
use crate::model::{Filter, Package, Rule, mentions_unknown};

/// One line of a file of target patterns.
pub(crate) struct Entry {
    pub(crate) pattern: String,
    /// The rule's kind, if the pattern is the label of a rule.
    pub(crate) kind: Option<Arc<str>>,
    pub(crate) is_test: bool,
    pub(crate) tags: Vec<String>,
    pub(crate) is_exact: bool,
    pub(crate) cause: String,
}

/// Whether Bazel has a target of exactly the rule's name. An unexpanded call may declare others.
fn has_known_name(rule: &Rule) -> bool {
    !rule.is_unexpanded() && !mentions_unknown(rule.label.name())
}

impl Impact<'_> {
    fn cause(&self, node: &Node) -> Option<&str> {
        Some(&self.reverse.seed(&self.spread, node)?.cause)
    }

    /// The changed files that no target uses, if rules that did not run may have read them, with
    /// the repositories of those rules.
    pub(crate) fn unused_files(&self) -> Option<(&[String], Vec<String>)> {
        let shown = |node: &Node| match node {
            Node::Repo(name) | Node::Within(name) => format!("@{name}"),
            _ => "the absent modules".to_owned(),
        };
        let repos: BTreeSet<_> = self.reverse.users(&Node::UnusedFile).map(shown).collect();
        let is_reached = !self.unused_files.is_empty() && !repos.is_empty();
        is_reached.then(|| (&self.unused_files[..], Vec::from_iter(repos)))
    }

    /// Why everything is affected, if it is.
    pub(crate) fn everything(&self) -> Option<String> {
        let cause = self.cause(&Node::Everything)?;
        Some(
            match self.reverse.chain(&self.spread, &Node::Everything)[..] {
                [.., last, _] => format!("{cause}; that reaches {last}, which any build may use"),
                _ => cause.to_owned(),
            },
        )
    }

    /// Why a target or a package's wildcard is affected: the change, and each step from there.
    pub(crate) fn why(&self, pattern: &Pattern) -> Result<Option<(String, Vec<String>)>> {
        let id = &pattern.package;
        let package = self.graph.package(id);
        let package = package.as_deref().ok();
        if let Some(package) = package {
            let selector = Selector::new(std::slice::from_ref(pattern));
            selector.in_package(package).check_names(package)?;
        }
        let node = match named_target(pattern, package) {
            Some(name) => Some(Node::Target(id.label(name))),
            None => self.reason_for_wildcard(id, package),
        };
        Ok(node.and_then(|node| {
            let cause = self.cause(&node)?.to_owned();
            let chain = self.reverse.chain(&self.spread, &node);
            Some((cause, chain.iter().map(ToString::to_string).collect()))
        }))
    }

    /// The affected rules that `patterns` name. With a `build` filter of tags, these are only the ones
    /// that `bazel build` would take.
    pub(crate) fn targets(
        &self,
        patterns: &[Pattern],
        build: Option<&Filter>,
    ) -> Result<Vec<Entry>> {
        let packages = self.graph.reach(patterns)?;
        let mut rules = Vec::new();
        let mut unseen = Vec::new();
        let selector = Selector::new(patterns);
        for package in packages.iter().filter_map(|(_, it)| it.as_ref().ok()) {
            let chosen = selector.in_package(package);
            chosen.check_names(package)?;
            let is_call = |name| package.rule(name).is_some_and(Rule::is_unexpanded);
            let undeclared = chosen
                .named()
                .filter(|name| !package.has_name(name) || is_call(name));
            unseen.extend(undeclared.map(|name| package.id.label(name)));
            let selected = package.rules.iter().filter(|rule| match build {
                // An unexpanded call may give its targets other tags.
                Some(filter) if !rule.is_unexpanded() => {
                    chosen.builds(rule)
                        && filter.rejects(&rule.tags().collect::<Vec<_>>()).is_none()
                }
                _ => chosen.has(rule.label.name()),
            });
            rules.extend(selected.map(|rule| (&**package, rule)));
        }
        Ok(self.entries(patterns, &packages, rules, &unseen))
    }

    /// The affected tests in `selection`, which was made from `patterns`.
    pub(crate) fn tests(&self, patterns: &[Pattern], selection: &Selection) -> Result<Vec<Entry>> {
        let tests = selection.selected.values();
        let tests = tests.map(|test| (&*test.package, test.target()));
        let packages = self.graph.reach(patterns)?;
        let is_kept =
            |it: &&Label| selection.selected.contains_key(it) || selection.passed_over.contains(it);
        let named = selection.named_calls.iter().filter(is_kept);
        let unseen: Vec<_> = named.chain(&selection.unseen).cloned().collect();
        Ok(self.entries(patterns, &packages, tests.collect(), &unseen))
    }

    /// Lists the affected ones of `rules`, and of the `unseen` labels that no package is seen to
    /// declare. `packages` are the packages that `patterns` reach.
    fn entries(
        &self,
        patterns: &[Pattern],
        packages: &Outcomes<Arc<Package>>,
        rules: Vec<(&Package, &Rule)>,
        unseen: &[Label],
    ) -> Vec<Entry> {
        let selector = Selector::new(patterns);
        let wildcards = self.wildcards(&selector, packages);
        let mut entries = BTreeMap::new();
        for (package, rule) in rules {
            if !has_known_name(rule) && wildcards.contains_key(&package.id) {
                continue;
            }
            if let Some(cause) = self.cause(&Node::rule(rule)) {
                let entry = Entry {
                    kind: rule.class.kind.get().cloned(),
                    is_test: rule.is_test(),
                    tags: rule.tags().map(str::to_owned).collect(),
                    is_exact: package.is_exact(),
                    ..Entry::pattern(&rule.label, cause)
                };
                entries.insert(rule.label.clone(), entry);
            }
        }
        let mut unseen = unseen.to_vec();
        for id in self.failures.keys() {
            unseen.extend(selector.at(id, None).named().map(|name| id.label(name)));
        }
        for label in unseen {
            if let Some(cause) = self.cause(&Node::Target(label.clone())) {
                let entry = Entry::pattern(&label, cause);
                entries.entry(label).or_insert(entry);
            }
        }
        let mut removals = Vec::new();
        for (id, (wildcard, cause)) in wildcards {
            entries.insert(wildcard.clone(), Entry::pattern(wildcard, cause));
            let package = self.graph.package(&id).ok();
            for name in selector.at(&id, package.as_deref()).removed() {
                removals.push(Entry::pattern(format!("-{}", id.label(name)), cause));
            }
        }
        entries.into_values().chain(removals).collect()
    }

    /// The wildcard and the cause for each package that may have an affected target of unknown name.
    fn wildcards(
        &self,
        selector: &Selector,
        packages: &Outcomes<Arc<Package>>,
    ) -> BTreeMap<PackageId, (Label, &str)> {
        let mut wildcards = BTreeMap::new();
        for (id, package) in packages {
            let package = package.as_deref().ok();
            if !selector.at(id, package).has_wildcard() {
                continue;
            }
            let reason = self.reason_for_wildcard(id, package);
            if let Some(cause) = reason.and_then(|node| self.cause(&node)) {
                // A target named `all` takes that word for itself.
                let is_taken = package.is_some_and(|it| it.has_name("all"));
                let word = if is_taken { "*" } else { "all" };
                wildcards.insert(id.clone(), (id.label(word), cause));
            }
        }
        wildcards
    }

    fn reason_for_wildcard(&self, id: &PackageId, package: Option<&Package>) -> Option<Node> {
        let Some(package) = package else {
            return Some(Node::package(id));
        };
        let calls = package.rules.iter().filter(|rule| !has_known_name(rule));
        let is_affected = |node: &Node| self.cause(node).is_some();
        let unseen = Some(Node::unseen(id)).filter(|node| self.reverse.nodes.contains(node));
        calls.map(Node::rule).find(is_affected).or(unseen)
    }
}

impl Entry {
    fn pattern(pattern: impl Display, cause: &str) -> Self {
        Self {
            pattern: pattern.to_string(),
            kind: None,
            is_test: false,
            tags: Vec::new(),
            is_exact: false,
            cause: cause.to_owned(),
        }
    }
}
