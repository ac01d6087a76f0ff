//! The tests that target patterns stand for, as `bazel test` works them out after loading.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Selector, named_target};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::graph::Graph;
use crate::model::approximation::Approximation;
use crate::model::{Package, Rule};

const LONGEST_CYCLE_SHOWN: usize = 10;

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
    /// Unexpanded calls that a pattern or a suite names. A target of that name exists, and runs even
    /// if the call makes it `manual`.
    pub(crate) named_calls: BTreeSet<Label>,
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
        let mut finder = TestFinder::new(self);
        let positive = |pattern: &Pattern| Pattern {
            is_negative: false,
            ..pattern.clone()
        };
        // Asking for all the packages at once loads them in parallel.
        self.reach(&patterns.iter().map(positive).collect::<Vec<_>>())?;
        for alike in patterns.chunk_by(|a, b| a.is_negative == b.is_negative) {
            // A suite has no more to add or to remove until a pattern of the other sign has come.
            finder.visited.clear();
            for pattern in alike {
                for (_, package) in self.reach(&[positive(pattern)])? {
                    if let Some(package) = finder.opened(package) {
                        finder.apply(pattern, &package);
                    }
                }
            }
        }
        let mut selection = finder.selection;
        selection.failures = finder.failures.into_iter().collect();
        let selector = Selector::new(patterns);
        // A call that only a suite reaches is in no pattern, and stays.
        let is_removed = |label: &Label| {
            let reaching = selector.reaching(&label.package_id());
            reaching.iter().any(|(_, it)| it.matches(label)) && !selector.matches(label)
        };
        selection.passed_over.retain(|label| !is_removed(label));
        Ok(selection)
    }

    /// Those of `suites` that certainly stand for no test.
    pub(crate) fn empty_suites<'l>(&self, suites: &[&'l Label]) -> FxHashSet<&'l Label> {
        let mut finder = TestFinder::new(self);
        let mut empty = FxHashSet::default();
        for label in suites {
            let package = finder.opened(self.package(&label.package_id()));
            let suite = package.and_then(|package| finder.find(&package, label.name()));
            for members in suite.iter().flat_map(|suite| finder.descend(suite)) {
                let mut inner = members.suites.iter().map(|it| &it.target().label);
                if members.are_all && members.tests.is_empty() && inner.all(|it| empty.contains(it))
                {
                    empty.insert(members.suite.clone());
                }
            }
        }
        suites
            .iter()
            .copied()
            .filter(|it| empty.contains(*it))
            .collect()
    }
}

/// What one suite holds directly.
struct Members {
    suite: Label,
    /// The tests that pass the suite's tags.
    tests: Vec<Test>,
    suites: Vec<Test>,
    /// Whether no error and no unexpanded call may hide a further member.
    are_all: bool,
}

struct TestFinder<'a> {
    graph: &'a Graph<'a>,
    selection: Selection,
    failures: IndexSet<Diagnostic>,
    /// How often an error or an unexpanded call has been met.
    doubts: usize,
    members: FxHashMap<Label, Rc<Members>>,
    /// Whether a package has an unexpanded call that is not named like a test.
    packages_with_calls: FxHashMap<PackageId, bool>,
    /// The suites that `descend` has returned, and so passes over.
    visited: FxHashSet<Label>,
}

impl<'a> TestFinder<'a> {
    fn new(graph: &'a Graph<'a>) -> Self {
        Self {
            graph,
            selection: Selection::default(),
            failures: IndexSet::new(),
            doubts: 0,
            members: FxHashMap::default(),
            packages_with_calls: FxHashMap::default(),
            visited: FxHashSet::default(),
        }
    }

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
            for test in self.tests_of(&one) {
                let label = test.target().label.clone();
                if !pattern.is_negative {
                    self.selection.selected.insert(label, test);
                } else if self.selection.selected.remove(&label).is_some() {
                    let excluded = (test, format!("pattern `{}`", pattern.text));
                    self.selection.excluded.insert(label, excluded);
                }
            }
        }
    }

    /// The tests that a target stands for: itself, those of the suites not yet visited, or none.
    fn tests_of(&mut self, one: &Test) -> Vec<Test> {
        let target = one.target();
        if target.is_suite() {
            let suites = self.descend(one);
            return suites.iter().flat_map(|it| &it.tests).cloned().collect();
        }
        self.note_passed_over(target);
        Vec::from_iter(target.is_test().then(|| one.clone()))
    }

    /// Visits a suite and those within it. Each comes after the suites that it holds.
    fn descend(&mut self, suite: &Test) -> Vec<Rc<Members>> {
        let mut done = Vec::new();
        // The suites being expanded, outermost first, each with the position of its next suite.
        let mut open = IndexMap::<Label, (Rc<Members>, usize)>::new();
        let mut next = Some(suite.clone());
        loop {
            if let Some(suite) = next {
                let label = &suite.target().label;
                if let Some(first) = open.get_index_of(label) {
                    let shown = open.as_slice()[first..].keys().take(LONGEST_CYCLE_SHOWN);
                    let mut chain: Vec<_> = shown.map(Label::as_str).collect();
                    chain.extend((open.len() - first > LONGEST_CYCLE_SHOWN).then_some("..."));
                    chain.push(label.as_str());
                    let chain = chain.join(" -> ");
                    self.fail(Diagnostic::error(format!(
                        "test suites hold each other: {chain}"
                    )));
                } else if self.visited.insert(label.clone()) {
                    open.insert(label.clone(), (self.members_of(&suite), 0));
                }
            }
            let Some((_, (members, position))) = open.last_mut() else {
                return done;
            };
            next = members.suites.get(*position).cloned();
            *position += 1;
            if next.is_none() {
                done.extend(open.pop().map(|(_, (members, _))| members));
            }
        }
    }

    fn members_of(&mut self, suite: &Test) -> Rc<Members> {
        let target = suite.target();
        if let Some(known) = self.members.get(&target.label) {
            return Rc::clone(known);
        }
        let doubts = self.doubts;
        let mut tests = Vec::new();
        let mut suites = Vec::new();
        for member in self.listed(suite) {
            let inner = member.target();
            if inner.is_suite() {
                suites.push(member);
            } else if !inner.is_test() && !inner.is_unexpanded() {
                self.fail(Diagnostic::error(format!(
                    "suite {} lists {}, which is not a test",
                    target.label, inner.label
                )));
            } else if target.admits(inner) {
                tests.push(member);
            }
        }
        let members = Rc::new(Members {
            suite: target.label.clone(),
            tests,
            suites,
            are_all: self.doubts == doubts,
        });
        self.members.insert(target.label.clone(), members.clone());
        members
    }

    fn listed(&mut self, suite: &Test) -> Vec<Test> {
        if suite.target().leaves("tests").is_empty() {
            let package = &suite.package;
            // Any unexpanded call may declare a member, and one look at them serves every suite.
            let has_calls = if let Some(known) = self.packages_with_calls.get(&package.id) {
                *known
            } else {
                let doubts = self.doubts;
                package
                    .rules
                    .iter()
                    .for_each(|it| self.note_passed_over(it));
                self.doubts > doubts
            };
            self.packages_with_calls
                .insert(package.id.clone(), has_calls);
            self.doubts += usize::from(has_calls);
            let member = |test: &Rule| {
                let index = package.position_of_rule(test.label.name())?;
                let package = Arc::clone(package);
                Some(Test { package, index })
            };
            return package
                .implicit_tests(suite.target())
                .filter_map(member)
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
                self.doubts += 1;
            } else {
                self.fail(package.no_such_target(name));
            }
        }
        let rule = found.map(|index| &package.rules[index]);
        if let Some(call) = rule.filter(|it| it.is_unexpanded()) {
            self.selection.named_calls.insert(call.label.clone());
        }
        found.map(|index| Test {
            package: Arc::clone(package),
            index,
        })
    }

    fn note_passed_over(&mut self, rule: &Rule) {
        if rule.is_unexpanded() && !rule.is_test() {
            self.selection.passed_over.insert(rule.label.clone());
            self.doubts += 1;
        }
    }

    fn opened(&mut self, package: Result<Arc<Package>>) -> Option<Arc<Package>> {
        package.map_err(|error| self.fail(error)).ok()
    }

    fn fail(&mut self, error: Diagnostic) {
        self.failures.insert(error);
        self.doubts += 1;
    }
}

fn all(package: &Arc<Package>) -> impl Iterator<Item = Test> {
    (0..package.rules.len()).map(|index| Test {
        package: Arc::clone(package),
        index,
    })
}
