//! The affected targets as patterns for Bazel, and the reason for each.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Impact;
use super::containers::is_spelled_out;
use super::reverse_deps::Node;
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::graph::Outcomes;
use crate::graph::select::tests::Selection;
use crate::graph::select::{Selector, named_target};
use crate::model::{Package, Rule};

/// One line of a file of target patterns.
pub(crate) struct Entry {
    pub(crate) pattern: String,
    /// `None` unless it is the label of a rule.
    pub(crate) kind: Option<Arc<str>>,
    pub(crate) is_test: bool,
    pub(crate) is_exact: bool,
    pub(crate) cause: String,
}

impl Impact<'_> {
    /// Why everything is affected, if it is.
    pub(crate) fn everything(&self) -> Option<String> {
        let cause = self.spread.cause(&Node::Everything)?;
        Some(match self.spread.chain(&Node::Everything)[..] {
            [.., last, _] => format!("{cause}; that reaches {last}, which any build may use"),
            _ => cause.to_owned(),
        })
    }

    /// The change, and then each step from it to a target or a package's wildcard.
    pub(crate) fn why(&self, pattern: &Pattern) -> Result<Option<(String, Vec<String>)>> {
        let (id, package) = (&pattern.package, self.graph.package(&pattern.package));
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
            let chain = self
                .spread
                .chain(&node)
                .into_iter()
                .map(ToString::to_string);
            Some((self.spread.cause(&node)?.to_owned(), chain.collect()))
        }))
    }

    /// The affected rules that `patterns` name.
    pub(crate) fn targets(&self, patterns: &[Pattern]) -> Result<Vec<Entry>> {
        let packages = self.graph.reach(patterns)?;
        let mut rules = Vec::new();
        let mut unseen = Vec::new();
        let selector = Selector::new(patterns);
        for package in packages.iter().filter_map(|(_, it)| it.as_ref().ok()) {
            let chosen = selector.in_package(package);
            chosen.check_names(package)?;
            let undeclared = chosen.named().filter(|name| !package.has_name(name));
            unseen.extend(undeclared.map(|name| package.id.label(name)));
            let selected = (package.rules.iter()).filter(|rule| chosen.has(rule.label.name()));
            rules.extend(selected.map(|rule| (&**package, rule)));
        }
        Ok(self.entries(patterns, &packages, rules, &unseen))
    }

    /// The affected ones among the tests that `patterns` have selected.
    pub(crate) fn tests(&self, patterns: &[Pattern], selection: &Selection) -> Result<Vec<Entry>> {
        let tests = selection
            .selected
            .values()
            .map(|test| (&*test.package, test.target()));
        let packages = self.graph.reach(patterns)?;
        Ok(self.entries(patterns, &packages, tests.collect(), &selection.unseen))
    }

    /// `packages` are those that `patterns` reach.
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
            if !is_spelled_out(rule) && wildcards.contains_key(&package.id) {
                continue;
            }
            if let Some(cause) = self.spread.cause(&Node::Target(rule.label.clone())) {
                let entry = Entry {
                    kind: rule.class.kind.get().cloned(),
                    is_test: rule.is_test(),
                    is_exact: package.is_exact(),
                    ..Entry::pattern(rule.label.to_string(), cause)
                };
                entries.insert(rule.label.clone(), entry);
            }
        }
        let named_in = |id: &PackageId| {
            selector
                .at(id, None)
                .named()
                .map(|name| id.label(name))
                .collect::<Vec<_>>()
        };
        let named = self.failures.keys().flat_map(named_in);
        for label in unseen.iter().cloned().chain(named) {
            let cause = self.spread.cause(&Node::Target(label.clone()));
            entries.extend(
                cause.map(|cause| (label.clone(), Entry::pattern(label.to_string(), cause))),
            );
        }
        let mut removals = Vec::new();
        for (id, (wildcard, cause)) in wildcards {
            entries.insert(
                wildcard.clone(),
                Entry::pattern(wildcard.to_string(), cause),
            );
            let package = self.graph.package(&id).ok();
            for name in selector.at(&id, package.as_deref()).removed() {
                removals.push(Entry::pattern(format!("-{}", id.label(name)), cause));
            }
        }
        entries.into_values().chain(removals).collect()
    }

    /// The packages in which a target may be affected whose name is not known.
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
            if let Some(cause) = reason.and_then(|node| self.spread.cause(&node)) {
                // A target named `all` takes that word for itself.
                let word = if package.is_some_and(|it| it.has_name("all")) {
                    "*"
                } else {
                    "all"
                };
                wildcards.insert(id.clone(), (id.label(word), cause));
            }
        }
        wildcards
    }

    fn reason_for_wildcard(&self, id: &PackageId, package: Option<&Package>) -> Option<Node> {
        let Some(package) = package else {
            return Some(Node::package(id));
        };
        let calls = package.rules.iter().filter(|rule| !is_spelled_out(rule));
        let mut reasons = calls.map(|call| Node::Target(call.label.clone()));
        let unseen = Some(Node::unseen(id)).filter(|node| self.spread.knows(node));
        reasons
            .find(|node| self.spread.cause(node).is_some())
            .or(unseen)
    }
}

impl Entry {
    fn pattern(pattern: String, cause: &str) -> Self {
        Self {
            pattern,
            kind: None,
            is_test: false,
            is_exact: false,
            cause: cause.to_owned(),
        }
    }
}
