//! Suites and builds that select no test.

use super::selections::Selections;
use super::{Audited, Check, Report};
use crate::base::label::PackageId;
use crate::base::pattern::{Pattern, Scope};
use crate::graph::Graph;
use crate::graph::select::tests::Selection;
use crate::model::{AttrValue, Package, Rule};

fn is_certainly_empty(selection: &Selection) -> bool {
    selection.selected.is_empty()
        && selection.failures.is_empty()
        && selection.unseen.is_empty()
        && selection.passed_over.is_empty()
}

pub(super) fn suites(graph: &Graph, subjects: &[Audited], report: &mut Report) {
    let mut suspects = Vec::new();
    for subject in subjects {
        let suites = subject.targets().filter(|it| it.is_suite());
        let suites = suites.filter(|it| may_be_empty(&subject.package, it));
        suspects.extend(suites.map(|suite| (subject, suite)));
    }
    let labels: Vec<_> = suspects.iter().map(|(_, suite)| &suite.label).collect();
    let empty = graph.empty_suites(&labels);
    for (subject, suite) in suspects {
        if empty.contains(&suite.label) {
            let finding = subject.finding(Check::NoTests, &suite.label, why_empty(suite), None);
            report.findings.push(finding);
        }
    }
}

/// Whether all of a suite is known, and it lists no test of its own package that passes its tags.
fn may_be_empty(package: &Package, suite: &Rule) -> bool {
    let listed = suite.leaves("tests").into_iter();
    let mut own_members = (listed.filter_map(AttrValue::as_label))
        .filter(|label| label.is_in(&package.id))
        .filter_map(|label| package.rule(label.name()));
    !suite.is_unexpanded()
        && !suite.attrs.iter().any(|(_, value)| value.has_unknown())
        && !own_members.any(|test| test.is_test() && suite.admits(test))
}

fn why_empty(suite: &Rule) -> String {
    let tags: Vec<_> = suite.tags().filter(|tag| *tag != "manual").collect();
    match (suite.leaves("tests").is_empty(), tags.join(", ")) {
        (true, tags) if tags.is_empty() => {
            "the suite lists no test, and its package has none that is not manual".to_owned()
        }
        (false, tags) if tags.is_empty() => "the suite lists only empty suites".to_owned(),
        (_, tags) => format!("no test of the suite passes its tags: {tags}"),
    }
}

/// Reports the CI builds that select no test, but only in an audit of the whole workspace.
pub(super) fn builds(
    graph: &Graph,
    selections: &Selections,
    patterns: &[Pattern],
    report: &mut Report,
) {
    let is_whole = |it: &Pattern| {
        !it.is_negative && it.scope == Scope::Below && it.package == PackageId::default()
    };
    if !patterns.iter().any(is_whole) {
        return;
    }
    for (build, selection) in &selections.each {
        if is_certainly_empty(selection) && !build.is_partial() {
            let place = selections.survey.builds.place_of(build);
            let file = graph.workspace.main.label_of(&place.file);
            let name = &build.name;
            let cause = format!("build `{name}` selects no test, so Bazel ends with status 4");
            let is_approximate = selection.approximation.bears_on_answer();
            let finding = Check::NoTests.finding(&file, cause, Some(place), is_approximate);
            report.findings.push(finding);
        }
    }
}
