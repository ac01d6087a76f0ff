//! Suites and builds that select no test.

use super::selections::Selections;
use super::{Audited, Check, Report};
use crate::base::diagnostic::Result;
use crate::base::label::PackageId;
use crate::base::pattern::{Pattern, Scope};
use crate::graph::Graph;
use crate::graph::select::tests::Selection;
use crate::model::{AttrValue, Rule};

fn is_certainly_empty(selection: &Selection) -> bool {
    selection.selected.is_empty()
        && selection.failures.is_empty()
        && selection.unseen.is_empty()
        && selection.passed_over.is_empty()
}

pub(super) fn suites(graph: &Graph, subjects: &[Audited], report: &mut Report) -> Result<()> {
    let of_package = |subject: &Audited| {
        let package = &subject.package;
        let has_plain_member = |suite: &Rule| {
            let mut members = suite
                .leaves("tests")
                .into_iter()
                .filter_map(AttrValue::as_label)
                .filter(|it| it.is_in(&package.id));
            members.any(|it| {
                package
                    .rule(it.name())
                    .is_some_and(|test| test.is_test() && suite.admits(test))
            })
        };
        let is_known = |suite: &Rule| {
            !suite.is_unexpanded() && !suite.attrs.iter().any(|(_, value)| value.has_unknown())
        };
        let mut findings = Vec::new();
        for suite in subject
            .targets()
            .filter(|it| it.is_suite() && is_known(it) && !has_plain_member(it))
        {
            let selection = graph.tests(&[Pattern::of(&suite.label)])?;
            if is_certainly_empty(&selection) {
                findings.push(subject.finding(
                    Check::NoTests,
                    &suite.label,
                    why_empty(suite),
                    None,
                ));
            }
        }
        Result::<_>::Ok(findings)
    };
    for findings in graph.workspace.threads.map(subjects, of_package)? {
        report.findings.extend(findings?);
    }
    Ok(())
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

/// A build belongs to the whole workspace, so only an audit of that reports it.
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
            let place = selections.place(build);
            let file = graph.workspace.main.label_of(&place.file);
            let cause = format!(
                "build `{}` selects no test, so Bazel ends with status 4",
                build.name
            );
            let is_approximate = selection.approximation.bears_on_answer();
            (report.findings).push(Check::NoTests.finding(
                &file,
                cause,
                Some(place),
                is_approximate,
            ));
        }
    }
}
