//! The tests that target patterns stand for, as `bazel test` works them out after loading.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::{Selector, named_target};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::base::pattern::Pattern;
use crate::graph::Graph;
use crate::model::approximation::Approximation;
use crate::model::{Package, Rule};

/// A target, with the package that owns its data.
#[derive(Clone)]
pub(crate) struct Test {
    pub(crate) package: Arc<Package>,
    index: usize,
}

#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) selected: BTreeMap<Label, Test>,
    /// The tests that a pattern reaches but that do not run, each with the tag, filter or pattern
    /// that is the cause.
    pub(crate) excluded: BTreeMap<Label, (Test, String)>,
    /// Labels that a pattern or a suite names, and that only an unexpanded call can have declared.
    pub(crate) unseen: Vec<Label>,
    /// Unexpanded calls that a wildcard or a suite reaches, and that are not named like tests.
    pub(crate) passed_over: BTreeSet<Label>,
    /// The errors that would stop Bazel. The selection goes on past them.
    pub(crate) failures: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// What the packages that were read rest on.
    pub(crate) approximation: Approximation,
}

impl Test {
    pub(crate) fn target(&self) -> &Rule {
        &self.package.rules[self.index]
    }
}

impl Graph<'_> {
    pub(crate) fn tests(&self, patterns: &[Pattern]) -> Result<Selection> {
        let mut finder = TestFinder {
            graph: self,
            selection: Selection::default(),
            suites: BTreeMap::new(),
            open: Vec::new(),
        };
        let positive = |pattern: &Pattern| Pattern {
            is_negative: false,
            ..pattern.clone()
        };
        // Asking for all the packages at once loads them in parallel.
        self.reach(&patterns.iter().map(positive).collect::<Vec<_>>())?;
        for pattern in patterns {
            for (_, package) in self.reach(&[positive(pattern)])? {
                if let Some(package) = finder.opened(package) {
                    finder.apply(pattern, &package);
                }
            }
        }
        let mut selection = finder.selection;
        let selector = Selector::new(patterns);
        // A call that only a suite reaches is in no pattern, and stays.
        let is_removed = |label: &Label| {
            let reaching = selector.reaching(&label.package_id());
            reaching.iter().any(|(_, it)| it.matches(label)) && !selector.matches(label)
        };
        selection.passed_over.retain(|label| !is_removed(label));
        Ok(selection)
    }
}

struct TestFinder<'a> {
    graph: &'a Graph<'a>,
    selection: Selection,
    suites: BTreeMap<Label, Rc<BTreeMap<Label, Test>>>,
    /// The suites being expanded, outermost first.
    open: Vec<Label>,
}

impl TestFinder<'_> {
    fn apply(&mut self, pattern: &Pattern, package: &Arc<Package>) {
        let only = named_target(pattern, Some(package));
        let named: Vec<_> = match only {
            Some(name) => self.find(package, name).into_iter().collect(),
            None => all(package).collect(),
        };
        for one in named {
            let target = one.target();
            // Wildcards leave manual targets out, yet a negative one removes them.
            if only.is_none() && !pattern.is_negative && target.is_manual() {
                if target.is_test() {
                    let excluded = self.selection.excluded.entry(target.label.clone());
                    excluded.or_insert((one.clone(), "tag `manual`".into()));
                }
                continue;
            }
            for (label, test) in self.tests_of(&one).iter() {
                if !pattern.is_negative {
                    self.selection.selected.insert(label.clone(), test.clone());
                } else if self.selection.selected.remove(label).is_some() {
                    let excluded = (test.clone(), format!("pattern `{}`", pattern.text));
                    self.selection.excluded.insert(label.clone(), excluded);
                }
            }
        }
    }

    /// The tests that a target stands for: itself, a suite's members, or none.
    fn tests_of(&mut self, one: &Test) -> Rc<BTreeMap<Label, Test>> {
        let target = one.target();
        if !target.is_suite() {
            self.note_passed_over(target);
            let itself = (target.label.clone(), one.clone());
            return Rc::new(target.is_test().then_some(itself).into_iter().collect());
        }
        if let Some(known) = self.suites.get(&target.label) {
            return Rc::clone(known);
        }
        if self.open.contains(&target.label) {
            let chain = self.open.iter().chain([&target.label]);
            let chain = chain.map(Label::as_str).collect::<Vec<_>>().join(" -> ");
            self.fail(Diagnostic::error(format!(
                "test suites hold each other: {chain}"
            )));
            return Rc::default();
        }
        self.open.push(target.label.clone());
        let mut tests = BTreeMap::new();
        for member in self.members(one) {
            let inner = member.target();
            if inner.is_suite() {
                tests.extend(Rc::unwrap_or_clone(self.tests_of(&member)));
            } else if !inner.is_test() && !inner.is_unexpanded() {
                self.fail(Diagnostic::error(format!(
                    "suite {} lists {}, which is not a test",
                    target.label, inner.label
                )));
            } else if target.admits(inner) {
                tests.insert(inner.label.clone(), member.clone());
            }
        }
        self.open.pop();
        let tests = Rc::new(tests);
        self.suites.insert(target.label.clone(), tests.clone());
        tests
    }

    fn members(&mut self, suite: &Test) -> Vec<Test> {
        if suite.target().leaves("tests").is_empty() {
            for rule in &suite.package.rules {
                self.note_passed_over(rule);
            }
            return all(&suite.package)
                .filter(|one| one.target().is_test() && !one.target().is_manual())
                .collect();
        }
        let member = |label: Label| {
            let package = self.opened(self.graph.package(&label.package_id()))?;
            self.find(&package, label.name())
        };
        let labels = suite.target().labels("tests");
        labels.into_iter().filter_map(member).collect()
    }

    fn find(&mut self, package: &Arc<Package>, name: &str) -> Option<Test> {
        let found = package.position_of_rule(name);
        if found.is_none() && !package.has_name(name) {
            let label = package.id.label(name);
            if package.may_hide_targets() {
                let message = format!(
                    "{label} is left out: if it exists, a macro of an absent repository declares it"
                );
                self.selection.warnings.push(Diagnostic::warning(message));
                self.selection.unseen.push(label);
            } else {
                self.fail(package.no_such_target(name));
            }
        }
        found.map(|index| Test {
            package: Arc::clone(package),
            index,
        })
    }

    fn note_passed_over(&mut self, rule: &Rule) {
        if rule.is_unexpanded() && !rule.is_test() {
            self.selection.passed_over.insert(rule.label.clone());
        }
    }

    fn opened(&mut self, package: Result<Arc<Package>>) -> Option<Arc<Package>> {
        package.map_err(|error| self.fail(error)).ok()
    }

    fn fail(&mut self, error: Diagnostic) {
        if !self.selection.failures.contains(&error) {
            self.selection.failures.push(error);
        }
    }
}

fn all(package: &Arc<Package>) -> impl Iterator<Item = Test> {
    (0..package.rules.len()).map(|index| Test {
        package: Arc::clone(package),
        index,
    })
}
