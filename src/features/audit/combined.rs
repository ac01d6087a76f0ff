//! Combined tests that lose their members' tests, set-up or settings.

use std::sync::Arc;

use super::{Audited, Check, Report};
use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::Label;
use crate::features::combine::{self, TENSORFLOW_RUNNER, check_star, is_generator};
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

/// Finds the combined tests in the packages that have been loaded.
pub(super) fn find(graph: &Graph) -> Vec<Combined> {
    let mut found = Vec::new();
    for package in graph.kept() {
        let genrules = package.rules.iter().filter(|it| it.kind() == "genrule");
        for genrule in genrules.filter(|it| is_generator(it)) {
            let Some(output) = genrule.outputs.first() else {
                continue;
            };
            let source = package.id.label(output);
            let runs_it = |rule: &&Rule| rule.is_test() && rule.labels("srcs").contains(&source);
            let tests = package.rules.iter().filter(runs_it);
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
        let name = &combined.name;
        let is_audited = |rule: &Rule| {
            [name, &combined.genrule].contains(&&rule.label) || combined.tests.contains(&rule.label)
        };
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
        for member in &combined.members {
            for cause in lacking(graph, combined, &member.label) {
                let finding = subject.finding(Check::CombinedSettings, name, cause, None);
                report.findings.push(finding);
            }
        }
    }
}

/// Describes each setting that a member has as a test of its own, and that the combined tests lack.
fn lacking(graph: &Graph, combined: &Combined, member: &Label) -> Vec<String> {
    let package = graph.package(&member.package_id()).unwrap_or_default();
    let Some(own) = package.rule(member.name()).filter(|rule| rule.is_test()) else {
        return Vec::new();
    };
    let rule_of = |label: &Label| combined.package.rule(label.name());
    let tests: Vec<_> = combined.tests.iter().filter_map(rule_of).collect();
    let mut causes = Vec::new();
    for name in ["env", "env_inherit", "args", "tags"] {
        let theirs: Vec<_> = tests.iter().flat_map(|test| items(test, name)).collect();
        let mut lost = items(own, name);
        lost.retain(|item| !theirs.contains(item) && item != "\"manual\"");
        let has_unknown = |test: &&Rule| test.attr(name).is_some_and(AttrValue::has_unknown);
        if !lost.is_empty() && !tests.iter().any(has_unknown) {
            let cause = format!("it lacks the `{name}` of its member {member}");
            causes.push(format!("{cause}: {}", some_of(lost)));
        }
    }
    causes
}

/// Whether a combined test runs a file with just the arguments and variables that `test` has.
pub(super) fn has_same_settings(combined: &Rule, test: &Rule) -> bool {
    let is_for_member = |name: &str| name.starts_with(MEMBER_PREFIX);
    let own_variables = test.leaves("env");
    let mut names = combined.leaves("env").into_iter().step_by(2);
    let all_entries = items(combined, "env");
    combined.leaves("args") == test.leaves("args")
        && names.all(|it| it.as_text().is_some_and(is_for_member) || own_variables.contains(&it))
        && items(test, "env").iter().all(|it| all_entries.contains(it))
}

/// The items of a list or the entries of a dict, from every branch of a select.
fn items(rule: &Rule, name: &str) -> Vec<String> {
    let text_of = |leaf| value_text(leaf, &rule.label.package_id());
    let texts: Vec<_> = rule.leaves(name).into_iter().map(text_of).collect();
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
    let command = genrule.and_then(|it| it.text("cmd")).unwrap_or_default();
    let flags = |name| {
        let words = command.split_whitespace();
        words.filter_map(move |word| word.trim_matches(['\'', ';']).strip_prefix(name))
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
            let message = format!("{file} is generated or absent, so its text is not at hand");
            Diagnostic::error(message)
        };
        files.push(py_sources::read(graph.workspace, &file).ok_or_else(absent)??);
    }
    // The order of the imports decides which class replaces which.
    files.sort_by_key(|file: &PythonFile| {
        let name = last_part(&file.module);
        imports.iter().position(|module| last_part(module) == name)
    });
    let helpers = py_sources::helpers(graph.workspace, &combined.genrule, &files);
    let runner = flags("--runner=").next().unwrap_or(TENSORFLOW_RUNNER);
    let modules = Modules::new(helpers.iter().chain(&files));
    let mut found = check_star(&Vec::from_iter(&files), &modules, runner);
    found.retain(|finding| {
        let is_loss =
            finding.is_error() || finding.check() == Some(combine::Check::MAIN_SETUP.name());
        is_loss && !flags("--allow=").any(|allowed| finding.check() == Some(allowed))
    });
    Ok(found)
}

/// A member's test file: the member itself, or the source after which that library is named.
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
    let file = member.name().strip_suffix("_lib").and_then(named);
    let file = file.or_else(|| named(member.name())).cloned();
    file.ok_or_else(|| {
        let message = format!("its member {member} is not named after any of its sources");
        Diagnostic::error(message)
    })
}
