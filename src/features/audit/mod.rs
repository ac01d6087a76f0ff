//! Finds the tests that never run.

mod combined;
mod empty;
mod idle_sources;
mod platforms;
mod python;
mod selections;
mod test_files;
mod unused;

use std::sync::Arc;

use indexmap::IndexSet;

use crate::base::diagnostic::{Diagnostic, Location, Result};
use crate::base::label::Label;
use crate::base::pattern::Pattern;
use crate::features::ci::Survey;
use crate::graph::Graph;
use crate::graph::findings::{Allowed, Finding, Subject};
use crate::graph::select::Selector;
use crate::model::{Package, Rule};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Check {
    NoRunner,
    DroppedStatus,
    LostCase,
    CombinedLoss,
    CombinedSettings,
    RunTwice,
    UnusedFile,
    NoTests,
    NoPlatform,
    NotSelected,
}

/// Findings are reported in this order.
const CHECKS: [Check; 10] = [
    Check::NoRunner,
    Check::DroppedStatus,
    Check::LostCase,
    Check::CombinedLoss,
    Check::CombinedSettings,
    Check::RunTwice,
    Check::UnusedFile,
    Check::NoTests,
    Check::NoPlatform,
    Check::NotSelected,
];

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) findings: Vec<Finding>,
    pub(crate) allowed: Allowed,
    pub(crate) tests: usize,
    /// How many of `tests` are unexpanded calls of an absent macro, which can hardly be audited.
    pub(crate) unexpanded: usize,
    pub(crate) packages: usize,
    /// An error for each package, file or build that could not be examined.
    pub(crate) failures: IndexSet<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Check {
    fn name(self) -> &'static str {
        match self {
            Self::NoRunner => "no-runner",
            Self::DroppedStatus => "dropped-status",
            Self::LostCase => "lost-case",
            Self::CombinedLoss => "combined-loss",
            Self::CombinedSettings => "combined-settings",
            Self::RunTwice => "run-twice",
            Self::UnusedFile => "unused-file",
            Self::NoTests => "no-tests",
            Self::NoPlatform => "no-platform",
            Self::NotSelected => "not-selected",
        }
    }

    fn finding(
        self,
        label: &Label,
        cause: String,
        place: Option<Location>,
        is_approximate: bool,
    ) -> Finding {
        let diagnostic = Diagnostic::error(cause).found_by(self.name());
        Finding {
            subject: Subject::Unnamed(label.clone()),
            is_approximate,
            ..Finding::of_place(diagnostic.at(place))
        }
    }
}

/// A package, and those of its targets that are to be audited.
struct Audited {
    package: Arc<Package>,
    /// Whether each rule of the package is to be audited, in the rules' order.
    is_chosen: Vec<bool>,
}

impl Audited {
    fn targets(&self) -> impl Iterator<Item = &Rule> {
        let rules = self.package.rules.iter().zip(&self.is_chosen);
        rules.filter_map(|(rule, is_chosen)| is_chosen.then_some(rule))
    }

    fn tests(&self) -> impl Iterator<Item = &Rule> {
        self.targets().filter(|target| target.is_test())
    }

    fn finding(
        &self,
        check: Check,
        label: &Label,
        cause: String,
        location: Option<Location>,
    ) -> Finding {
        check.finding(label, cause, location, !self.package.is_exact())
    }
}

impl Report {
    fn fail(&mut self, error: Diagnostic) {
        self.failures.insert(error);
    }
}

/// Audits the targets and files of `patterns`. A package that fails to load is reported and passed
/// over.
pub(crate) fn audit(graph: &Graph, patterns: &[Pattern], ci: &Survey) -> Result<Report> {
    let mut report = Report::default();
    let mut subjects = Vec::new();
    let selector = Selector::new(patterns);
    for (_, package) in graph.reach(patterns)? {
        let subject = package.and_then(|package| {
            let chosen = selector.in_package(&package);
            chosen.check_seen(&package)?;
            let is_chosen = (package.rules.iter())
                .map(|rule| chosen.has(rule.label.name()))
                .collect();
            Ok(Audited { package, is_chosen })
        });
        match subject {
            Ok(subject) => subjects.push(subject),
            Err(error) => report.fail(error),
        }
    }
    report.packages = subjects.len();
    for test in subjects.iter().flat_map(Audited::tests) {
        report.tests += 1;
        report.unexpanded += usize::from(test.is_unexpanded());
    }

    python::check(graph, &subjects, &mut report)?;
    let selections = selections::of(graph, ci, &mut report)?;
    let combined = combined::find(graph);
    combined::check(graph, &combined, &subjects, &mut report);
    unused::check(graph, patterns, &mut report)?;
    empty::suites(graph, &subjects, &mut report);
    platforms::check(graph, &subjects, &mut report)?;
    empty::builds(graph, &selections, patterns, &mut report);
    selections::check(graph, &selections, &combined, &subjects, &mut report);
    allow(graph, &selector, selections.are_all, &mut report)?;
    report.findings.sort_by_cached_key(|it| {
        let check = CHECKS.iter().position(|check| check.name() == it.check());
        let place = it
            .diagnostic
            .location()
            .map(|at| (at.file.clone(), at.line));
        (check, place, it.cause.clone())
    });
    Ok(report)
}

/// Drops the findings that `bzlgen.toml` allows, and warns of an entry that has outlived its
/// finding.
fn allow(graph: &Graph, audited: &Selector, has_builds: bool, report: &mut Report) -> Result<()> {
    let settings = &graph.workspace.settings.audit.allow;
    for check in CHECKS {
        let texts = match check {
            Check::NoRunner => &settings.no_runner,
            Check::DroppedStatus => &settings.dropped_status,
            Check::LostCase => &settings.lost_case,
            Check::CombinedLoss => &settings.combined_loss,
            Check::CombinedSettings => &settings.combined_settings,
            Check::RunTwice => &settings.run_twice,
            Check::NoTests => &settings.no_tests,
            Check::NoPlatform => &settings.no_platform,
            Check::UnusedFile => &settings.unused_file,
            Check::NotSelected => &settings.not_selected,
        };
        let needs_builds = matches!(check, Check::NotSelected | Check::RunTwice);
        let has_run = report.failures.is_empty() && (has_builds || !needs_builds);
        let was_checked = |label: &Label| has_run && audited.matches(label);
        let entry = (check.name(), texts.as_slice());
        (report.allowed).apply(graph, entry, &mut report.findings, was_checked)?;
    }
    Ok(())
}
