//! Combined tests that lose their members' tests, set-up or settings.

use std::sync::Arc;

use super::{Audited, Check, Report};
use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::Label;
use crate::features::combine::{self, GENERATOR_TAG, TENSORFLOW_RUNNER, check_star};
use crate::graph::Graph;
use crate::graph::py_sources;
use crate::model::render::value_text;
use crate::model::{AttrValue, Package, Rule};
use crate::python::{Modules, PythonFile, last_part};

/// The macro passes a variable of `member_env` as `BZLGEN_MEMBER_0_NAME`.
const MEMBER_PREFIX: &str = "BZLGEN_MEMBER_";

/// A generated source, and the tests that run it.
pub(super) struct Combined {
    package: Arc<Package>,
    genrule: Label,
    /// The macro's own name, which is that of the test or of the suite of its backends.
    name: Label,
    pub(super) tests: Vec<Label>,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) label: Label,
    pub(super) file: Result<Label>,
}

/// Those of the packages that have been loaded.
pub(super) fn find(graph: &Graph) -> Vec<Combined> {
    let mut found = Vec::new();
    for package in graph.kept() {
        let is_generator = |rule: &&Rule| {
            rule.kind() == "genrule" && rule.tags().any(|tag| tag.starts_with(GENERATOR_TAG))
        };
        for genrule in package.rules.iter().filter(is_generator) {
            let Some(output) = genrule.outputs.first() else {
                continue;
            };
            let source = package.id.label(output);
            let tests = package
                .rules
                .iter()
                .filter(|rule| rule.is_test() && rule.labels("srcs").contains(&source));
            let member = |label: Label| Member {
                file: member_file(graph, &label),
                label,
            };
            found.push(Combined {
                package: package.clone(),
                genrule: genrule.label.clone(),
                name: package.id.label(output.trim_end_matches(".py")),
                tests: tests.map(|test| test.label.clone()).collect(),
                members: genrule.labels("srcs").into_iter().map(member).collect(),
            });
        }
    }
    found
}

pub(super) fn check(graph: &Graph, all: &[Combined], subjects: &[Audited], report: &mut Report) {
    for combined in all {
        let Combined {
            name,
            genrule,
            tests,
            ..
        } = combined;
        let is_audited =
            |rule: &Rule| [name, genrule].contains(&&rule.label) || tests.contains(&rule.label);
        let subject = subjects
            .iter()
            .find(|it| it.package.id == combined.package.id && it.targets().any(is_audited));
        let Some(subject) = subject else { continue };
        match losses(graph, combined) {
            Ok(losses) => report.findings.extend(losses.iter().map(|loss| {
                let cause = format!("{} [{}]", loss.message(), loss.check().unwrap_or_default());
                subject.finding(Check::CombinedLoss, name, cause, loss.location().cloned())
            })),
            Err(error) => report.fail(error.context(format_args!("{name} is not audited"))),
        }
        let lacks = combined
            .members
            .iter()
            .flat_map(|member| lacking(graph, combined, &member.label));
        report
            .findings
            .extend(lacks.map(|cause| subject.finding(Check::CombinedSettings, name, cause, None)));
    }
}

/// What a member that is a test has, and none of the tests that run it does.
fn lacking(graph: &Graph, combined: &Combined, member: &Label) -> Vec<String> {
    let package = graph.package(&member.package_id()).ok();
    let Some(own) = package
        .as_deref()
        .and_then(|it| it.rule(member.name()))
        .filter(|rule| rule.is_test())
    else {
        return Vec::new();
    };
    let tests: Vec<_> = combined
        .tests
        .iter()
        .filter_map(|label| combined.package.rule(label.name()))
        .collect();
    let of_attribute = |name: &str| {
        let theirs: Vec<_> = tests.iter().flat_map(|test| items(test, name)).collect();
        let mut lost = items(own, name);
        lost.retain(|item| !theirs.contains(item) && item != "\"manual\"");
        let is_known = !tests
            .iter()
            .any(|test| test.attr(name).is_some_and(AttrValue::has_unknown));
        (is_known && !lost.is_empty()).then(|| {
            format!(
                "it lacks the `{name}` of its member {member}: {}",
                some_of(lost)
            )
        })
    };
    ["env", "env_inherit", "args", "tags"]
        .into_iter()
        .filter_map(of_attribute)
        .collect()
}

/// Whether a combined test runs a file with just the arguments and variables that `test` has.
pub(super) fn has_same_settings(combined: &Rule, test: &Rule) -> bool {
    let is_for_all = |name: &&AttrValue| {
        !name
            .as_text()
            .is_some_and(|it| it.starts_with(MEMBER_PREFIX))
    };
    let own_variables = test.leaves("env");
    let mut shared_names = combined
        .leaves("env")
        .into_iter()
        .step_by(2)
        .filter(is_for_all);
    let all_entries = items(combined, "env");
    combined.leaves("args") == test.leaves("args")
        && shared_names.all(|name| own_variables.contains(&name))
        && items(test, "env")
            .iter()
            .all(|entry| all_entries.contains(entry))
}

/// The items of a list or the entries of a dict, from every branch of a select.
fn items(rule: &Rule, name: &str) -> Vec<String> {
    let texts: Vec<_> = rule
        .leaves(name)
        .iter()
        .map(|leaf| value_text(leaf, &rule.label.package_id()))
        .collect();
    texts
        .chunks(if name == "env" { 2 } else { 1 })
        .map(|item| without_member_prefix(&item.join(": ")))
        .collect()
}

fn without_member_prefix(entry: &str) -> String {
    let numbered = entry.trim_start_matches('"').strip_prefix(MEMBER_PREFIX);
    match numbered.and_then(|rest| rest.split_once('_')) {
        Some((_, rest)) => format!("\"{rest}"),
        None => entry.to_owned(),
    }
}

fn losses(graph: &Graph, combined: &Combined) -> Result<Vec<Diagnostic>> {
    let genrule = combined.package.rule(combined.genrule.name());
    let command = genrule
        .and_then(|rule| rule.text("cmd"))
        .unwrap_or_default();
    let flags = |name| {
        command
            .split_whitespace()
            .filter_map(move |word| word.trim_matches(['\'', ';']).strip_prefix(name))
    };
    let imports: Vec<_> = command
        .lines()
        .filter_map(|line| line.trim().strip_prefix("from ")?.strip_suffix(" import *"))
        .collect();
    // Safe style loses nothing, and other generators use the tag too.
    if imports.is_empty() && !flags("--style=").any(|style| style == "star") {
        return Ok(Vec::new());
    }
    let mut files = Vec::new();
    for member in &combined.members {
        let file = member.file.clone()?;
        let absent = || {
            Diagnostic::error(format!(
                "{file} is generated or absent, so its text is not at hand"
            ))
        };
        files.push(py_sources::read(graph.workspace, &file).ok_or_else(absent)??);
    }
    // The order of the imports decides which class replaces which.
    files.sort_by_key(|file: &PythonFile| {
        imports
            .iter()
            .position(|module| last_part(module) == last_part(&file.module))
    });
    let helpers = py_sources::helpers(graph.workspace, &combined.genrule, &files);
    let runner = flags("--runner=").next().unwrap_or(TENSORFLOW_RUNNER);
    let mut found = check_star(
        &files.iter().collect::<Vec<_>>(),
        &Modules::new(helpers.iter().chain(&files)),
        runner,
    );
    found.retain(|finding| {
        let is_loss =
            finding.is_error() || finding.check() == Some(combine::Check::MAIN_SETUP.name());
        is_loss && !flags("--allow=").any(|allowed| finding.check() == Some(allowed))
    });
    Ok(found)
}

/// The test file behind a member: itself, or the source after which its library is named.
fn member_file(graph: &Graph, member: &Label) -> Result<Label> {
    let package = graph.package(&member.package_id())?;
    let Some(library) = package.rule(member.name()) else {
        return Ok(member.clone());
    };
    let srcs = library.labels("srcs");
    let named = |stem: &str| {
        srcs.iter()
            .find(|src| format!("/{}", src.name()).ends_with(&format!("/{stem}.py")))
    };
    let file = member
        .name()
        .strip_suffix("_lib")
        .and_then(named)
        .or_else(|| named(member.name()));
    file.cloned().ok_or_else(|| {
        Diagnostic::error(format!(
            "its member {member} is not named after any of its sources"
        ))
    })
}
