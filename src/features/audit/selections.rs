//! What the CI builds select: the tests that none does, and those that one runs twice.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::combined::{Combined, has_same_settings};
use super::{Audited, Check, Report};
use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::Label;
use crate::base::pattern::Pattern;
use crate::features::ci::{Build, Request, Survey};
use crate::graph::select::tests::Selection;
use crate::graph::{Graph, py_sources};
use crate::model::Rule;

pub(super) struct Selections<'a> {
    pub(super) survey: &'a Survey,
    pub(super) each: Vec<(&'a Build, Selection)>,
    /// Whether `each` has every build that runs tests, as far as is known.
    pub(super) are_all: bool,
}

pub(super) fn of<'a>(
    graph: &Graph,
    survey: &'a Survey,
    report: &mut Report,
) -> Result<Selections<'a>> {
    let workspace = graph.workspace;
    let mut each = Vec::new();
    let mut foreign = Vec::new();
    let mut gaps = survey.gaps.clone();
    let mut known_failures = report.failures.clone();
    for build in survey.all().filter(|build| build.runs_tests()) {
        let request = match Request::new(build, workspace) {
            Err(error) if build.is_plain() => {
                gaps.push(format!("`{}`: {}", build.name, error.message()));
                continue;
            }
            request => request?,
        };
        let is_here = |pattern: &Pattern| {
            let repo = workspace.repo(pattern.package.repo);
            !pattern.is_negative
                && repo.is_some_and(|repo| repo.tree.kind(&pattern.package.path).is_some())
        };
        if (build.repo.is_some() || build.is_plain()) && !request.patterns.iter().any(is_here) {
            if !build.is_plain() {
                foreign.push(build.name.as_str());
            } else if build.is_partial() {
                gaps.push(format!("`{}` gets its patterns when it runs", build.name));
            }
            continue;
        }
        let selection = request.select(graph)?;
        for failure in &selection.failures {
            if !known_failures.insert(failure.clone()) {
                continue;
            }
            let doing = format!("what build `{}` selects is known only in part", build.name);
            let error = failure.clone().context(doing);
            if build.is_plain() {
                gaps.push(error.message().to_owned());
            } else {
                report.fail(error);
            }
        }
        each.push((build, selection));
    }
    if !foreign.is_empty() {
        let message = "builds whose patterns name no folder of this workspace are taken for another repository's";
        let note = format!("left out: {}", foreign.join(", "));
        report
            .warnings
            .push(Diagnostic::warning(message).note(note));
    }
    // A ci.bzl is taken to declare every build.
    let is_declared = !survey.builds.all().is_empty();
    if !is_declared && !gaps.is_empty() {
        let warning = Diagnostic::warning(
            "`not-selected` is not checked, since CI may run more than the workflows show",
        )
        .note(some_of(&gaps))
        .help("declare the builds in ci.bzl");
        report.warnings.push(warning);
    }
    Ok(Selections {
        survey,
        are_all: is_declared || (gaps.is_empty() && !each.is_empty()),
        each,
    })
}

pub(super) fn check(
    graph: &Graph,
    selections: &Selections,
    combined: &[Combined],
    subjects: &[Audited],
    report: &mut Report,
) {
    let mut runners = BTreeMap::<&Label, Vec<&Label>>::new();
    let mut members = BTreeSet::new();
    for one in combined {
        for member in &one.members {
            members.insert(&member.label);
            if let Ok(file) = &member.file {
                runners.entry(file).or_default().extend(&one.tests);
            }
        }
    }
    let builds = || selections.each.iter();
    let is_partial = builds().any(|(build, it)| build.is_partial() || !it.failures.is_empty());
    let exempt = &graph.workspace.settings.audit.allow.not_selected_tags;
    for subject in subjects {
        for test in subject.tests() {
            let label = &test.label;
            let main = (!runners.is_empty()).then(|| py_sources::main_file(test));
            let others = main.and_then(|file| runners.get(&file?));
            let others = others.map_or(&[][..], Vec::as_slice);
            if let Some(cause) = twice(selections, test, others) {
                let finding = subject.finding(Check::RunTwice, label, cause, None);
                report.findings.push(finding);
            }
            let is_selected = builds().any(|(_, it)| it.selected.contains_key(label));
            let is_member = members.contains(label);
            let covers_it = |other: &&Label| runs_in_its_place(selections, other, test, is_member);
            if !selections.are_all || is_selected || others.iter().any(covers_it) {
                continue;
            }
            if test.tags().any(|tag| exempt.iter().any(|it| it == tag)) {
                report.allowed.count += 1;
                continue;
            }
            let cause = why_excluded(selections, label);
            let mut finding = subject.finding(Check::NotSelected, label, cause, None);
            finding.is_approximate |= is_partial;
            report.findings.push(finding);
        }
    }
}

/// Whether a combined test that has the test's file is selected. A test that is no member itself,
/// and has other tags, is meant for another machine.
fn runs_in_its_place(
    selections: &Selections,
    combined: &Label,
    test: &Rule,
    is_member: bool,
) -> bool {
    let mut selected = (selections.each.iter()).filter_map(|(_, it)| it.selected.get(combined));
    selected.next().is_some_and(|combined| {
        let has = |tag| tag == "manual" || combined.target().tags().any(|it| it == tag);
        is_member || test.tags().all(has)
    })
}

/// Says which build runs a test again in one of the `combined` tests, which have its file.
/// A run with other arguments, as for another device, counts as another test.
fn twice(selections: &Selections, test: &Rule, combined: &[&Label]) -> Option<String> {
    selections.each.iter().find_map(|(build, selection)| {
        selection.selected.get(&test.label)?;
        let mut others = combined.iter().filter_map(|it| selection.selected.get(*it));
        let other = others.find(|it| has_same_settings(it.target(), test))?;
        let label = &other.target().label;
        Some(format!("build `{}` runs it again in {label}", build.name))
    })
}

/// Says what excludes a test from each build that reaches it.
fn why_excluded(selections: &Selections, test: &Label) -> String {
    let mut causes = IndexMap::<&str, Vec<&str>>::new();
    for (build, selection) in &selections.each {
        if let Some((_, cause)) = selection.excluded.get(test) {
            causes.entry(cause).or_default().push(&build.name);
        }
    }
    let describe = |(cause, builds): (&&str, &Vec<&str>)| match builds[..] {
        [first, _, _, ..] => format!("{cause} ({first} and {} more)", builds.len() - 1),
        _ => format!("{cause} ({})", builds.join(", ")),
    };
    if causes.is_empty() {
        return "no build's patterns reach it".to_owned();
    }
    let causes: Vec<_> = causes.iter().map(describe).collect();
    format!("excluded by {}", causes.join("; "))
}
