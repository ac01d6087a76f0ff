//! Finds the tests that never run.

mod combined;
mod empty;
mod python;
mod selections;
mod test_files;
mod unused;

use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Location, Result};
use crate::base::label::Label;
use crate::base::pattern::{Pattern, Scope};
use crate::features::ci::Survey;
use crate::graph::Graph;
use crate::graph::select::Selector;
use crate::model::{Package, Rule};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    NoRunner,
    DroppedStatus,
    LostCase,
    CombinedLoss,
    CombinedSettings,
    RunTwice,
    UnusedFile,
    NoTests,
    NotSelected,
}

pub(crate) struct Finding {
    pub(crate) check: Check,
    /// The test, or the file that no target uses.
    pub(crate) label: Label,
    pub(crate) cause: String,
    pub(crate) location: Option<Location>,
    /// Whether it rests on something assumed about an absent repository.
    pub(crate) is_approximate: bool,
}

#[derive(Default)]
pub(crate) struct Report {
    /// Sorted by check, then so that those with one cause are together.
    pub(crate) findings: Vec<Finding>,
    /// How many more `bzlgen.toml` allows.
    pub(crate) allowed: usize,
    pub(crate) tests: usize,
    /// Those of `tests` that are calls of an absent macro, of which little can be told.
    pub(crate) unexpanded: usize,
    pub(crate) packages: usize,
    /// What could not be examined.
    pub(crate) failures: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Check {
    pub(crate) fn name(self) -> &'static str {
        self.words().0
    }

    pub(crate) fn meaning(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::NoRunner => ("no-runner", "Python tests that pass without running a test"),
            Self::DroppedStatus => ("dropped-status", "Python tests that pass when a test fails"),
            Self::LostCase => (
                "lost-case",
                "Python tests with cases that their runner never sees",
            ),
            Self::CombinedLoss => (
                "combined-loss",
                "combined tests that lose their members' tests or set-up",
            ),
            Self::CombinedSettings => (
                "combined-settings",
                "combined tests that lack a member's env, args or tags",
            ),
            Self::RunTwice => (
                "run-twice",
                "tests that a CI build runs alone and in a combined test",
            ),
            Self::UnusedFile => ("unused-file", "test files that no test reaches"),
            Self::NoTests => ("no-tests", "suites and CI builds that select no test"),
            Self::NotSelected => ("not-selected", "tests that no CI build selects"),
        }
    }
}

/// A package, and those of its targets that are to be audited.
struct Subject {
    package: Arc<Package>,
    /// For each of its rules.
    is_chosen: Vec<bool>,
}

impl Subject {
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
        Finding {
            check,
            label: label.clone(),
            cause,
            location,
            is_approximate: !self.package.is_exact(),
        }
    }
}

impl Report {
    fn fail(&mut self, error: Diagnostic) {
        if !self.failures.contains(&error) {
            self.failures.push(error);
        }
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
            chosen.check_names(&package)?;
            let is_chosen = (package.rules.iter())
                .map(|rule| chosen.has(rule.label.name()))
                .collect();
            Ok(Subject { package, is_chosen })
        });
        match subject {
            Ok(subject) => subjects.push(subject),
            Err(error) => report.fail(error),
        }
    }
    report.packages = subjects.len();
    report.tests = subjects.iter().flat_map(Subject::tests).count();
    report.unexpanded = subjects
        .iter()
        .flat_map(Subject::tests)
        .filter(|test| test.is_unexpanded())
        .count();

    python::check(graph, &subjects, &mut report)?;
    let selections = selections::of(graph, ci, &mut report)?;
    let combined = combined::find(graph);
    combined::check(graph, &combined, &subjects, &mut report);
    unused::check(graph, patterns, &mut report)?;
    empty::suites(graph, &subjects, &mut report)?;
    empty::builds(graph, &selections, patterns, &mut report);
    selections::check(graph, &selections, &combined, &subjects, &mut report);
    allow(graph, patterns, selections.are_all, &mut report)?;
    report.findings.sort_by_cached_key(|finding| {
        let place = finding
            .location
            .as_ref()
            .map(|at| (at.file.clone(), at.line));
        (
            finding.check,
            place,
            finding.cause.clone(),
            finding.label.clone(),
        )
    });
    Ok(report)
}

/// Drops the findings that `bzlgen.toml` allows, and warns of an entry that has outlived its
/// finding.
fn allow(graph: &Graph, audited: &[Pattern], has_builds: bool, report: &mut Report) -> Result<()> {
    let settings = &graph.workspace.settings.audit.allow;
    for (check, texts) in [
        (Check::NoRunner, &settings.no_runner),
        (Check::DroppedStatus, &settings.dropped_status),
        (Check::LostCase, &settings.lost_case),
        (Check::CombinedLoss, &settings.combined_loss),
        (Check::CombinedSettings, &settings.combined_settings),
        (Check::RunTwice, &settings.run_twice),
        (Check::NoTests, &settings.no_tests),
        (Check::UnusedFile, &settings.unused_file),
        (Check::NotSelected, &settings.not_selected),
    ] {
        let read = |text: &String| {
            graph
                .workspace
                .pattern(text, "")
                .map_err(|error| error.context("bzlgen.toml"))
        };
        let allowed = texts.iter().map(read).collect::<Result<Vec<_>>>()?;
        for pattern in &allowed {
            let Scope::Target(name) = &pattern.scope else {
                continue;
            };
            let label = pattern.package.label(name);
            let was_checked = Selector::new(audited).matches(&label)
                && report.failures.is_empty()
                && (has_builds || !matches!(check, Check::NotSelected | Check::RunTwice));
            let is_found = report
                .findings
                .iter()
                .any(|finding| finding.check == check && finding.label == label);
            if was_checked && !is_found && !pattern.is_negative {
                let message = format!(
                    "bzlgen.toml allows `{}` for {label}, which has no such finding",
                    check.name()
                );
                report
                    .warnings
                    .push(Diagnostic::warning(message).help("remove the entry"));
            }
        }
        let before = report.findings.len();
        report.findings.retain(|finding| {
            finding.check != check || !Selector::new(&allowed).matches(&finding.label)
        });
        report.allowed += before - report.findings.len();
    }
    Ok(())
}
