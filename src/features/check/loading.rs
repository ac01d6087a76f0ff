//! Packages that do not load, and what a newer Bazel needs before they do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::finding::as_warning;
use crate::base::diagnostic::{Diagnostic, Kind, Location};
use crate::base::label::{Label, PackageId};
use crate::base::repo_name::RepoName;
use crate::graph::Graph;
use crate::graph::code::FileIndex;
use crate::graph::failures::by_cause;
use crate::graph::findings::{Finding, Subject};
use crate::model::{Assumption, Builtins, Package};
use crate::workspace::Workspace;

pub(super) fn findings(
    graph: &Graph,
    failures: &IndexMap<PackageId, Diagnostic>,
    loaded: &[Arc<Package>],
) -> Vec<Finding> {
    let undeclared = loaded
        .iter()
        .filter(|it| has_undeclared(it))
        .map(|it| &it.id);
    let mut findings = in_text(
        graph,
        &suspect_files(graph, failures.keys().chain(undeclared)),
    );
    let reported: BTreeSet<_> = findings
        .iter()
        .filter(|it| it.is_error() && it.check() == "moved")
        .map(|it| it.cause.as_str())
        .collect();
    let is_reported = |error: &Diagnostic| match error.kind() {
        Kind::Moved(name) => reported.contains(name),
        _ => false,
    };
    let others = failures.iter().filter(|(_, error)| !is_reported(error));
    let causes = by_cause(others.map(|(id, error)| ((id, error), error)));
    for (number, (_, packages)) in causes.into_iter().enumerate() {
        for (id, error) in packages {
            let build_file = graph.workspace.build_file(id);
            let file = build_file.unwrap_or_else(|| id.label("BUILD"));
            findings.push(of_failure(file, error.clone(), format!("{number:06}")));
        }
    }
    findings
}

/// Finds what keeps one file from loading. `failure` is the error that loading it gave, if any.
pub(super) fn of_file(graph: &Graph, file: &Label, failure: Option<Diagnostic>) -> Vec<Finding> {
    let mut findings = in_text(graph, &graph.code.with_loads(file));
    // A moved name in another file matters here only once it is used, and then `failure` shows it.
    findings.retain(|it| it.label() == Some(file) || it.check() != "moved");
    let is_reported = |error: &Diagnostic| {
        let is_same = |it: &Finding| it.diagnostic.fix() == error.fix() && it.is_error();
        matches!(error.kind(), Kind::Moved(_)) && findings.iter().any(is_same)
    };
    let failure = failure.filter(|error| !is_reported(error));
    findings.extend(failure.map(|error| of_failure(file.clone(), error, String::new())));
    findings
}

/// Whether a package loads from a repository that Bazel would not let it see.
pub(super) fn has_undeclared(package: &Package) -> bool {
    let mut assumptions = package.assumptions.iter();
    assumptions.any(|it| matches!(it, Assumption::Undeclared(_)))
}

fn of_failure(file: Label, error: Diagnostic, cause: String) -> Finding {
    let is_approximate = error.kind() == Kind::Guessed;
    let error = if is_approximate {
        error.into_warning()
    } else {
        error
    };
    Finding {
        subject: Subject::Named(file),
        diagnostic: error.found_by("load"),
        cause,
        is_approximate,
    }
}

/// The files of some packages, and under Bazel 9 every other that may use a moved name.
fn suspect_files<'a>(
    graph: &Graph,
    packages: impl Iterator<Item = &'a PackageId>,
) -> BTreeSet<Label> {
    let workspace = graph.workspace;
    let mut files: BTreeSet<_> = packages
        .filter_map(|id| workspace.build_file(id))
        .flat_map(|file| graph.code.with_loads(&file))
        .collect();
    if has_moved_names(workspace) && !workspace.has_autoloads() {
        files.extend(graph.load_graph().into_keys());
    }
    files
}

fn has_moved_names(workspace: &Workspace) -> bool {
    workspace.version.major > 8
}

/// Finds faults in the text of files, since loading stops at a package's first fault.
fn in_text(graph: &Graph, files: &BTreeSet<Label>) -> Vec<Finding> {
    let workspace = graph.workspace;
    let files = files
        .iter()
        .filter(|file| workspace.local(file.repo()).is_some());
    let moved: BTreeMap<_, _> = Builtins::of(workspace.version)
        .autoloads()
        .filter_map(|it| Some((it.name, (workspace.moved(it.name)?, it.is_rule))))
        .collect();
    let mut findings = Vec::new();
    for index in files.filter_map(|file| graph.code.of(file)) {
        findings.extend(undeclared_loads(workspace, &index));
        if has_moved_names(workspace) {
            findings.extend(moved_names(workspace, &index, &moved));
        }
    }
    findings
}

/// A finding that points at the first occurrence of `word` in `file`, from `line` on.
fn finding(file: &FileIndex, line: usize, word: &str, cause: String, error: Diagnostic) -> Finding {
    let path = file.file.path();
    let text = file.repo.read(&path).unwrap_or_default();
    let lines_before = memchr::memchr_iter(b'\n', &text).take(line.saturating_sub(1));
    let start = lines_before.last().map_or(0, |end| end + 1);
    let at = start + memchr::memmem::find(&text[start..], word.as_bytes()).unwrap_or(0);
    let place = Location::new(&file.repo.display(&path), &text, at..at + word.len());
    Finding {
        subject: Subject::Named(file.file.clone()),
        diagnostic: error.at(place),
        cause,
        is_approximate: false,
    }
}

fn undeclared_loads(workspace: &Workspace, file: &FileIndex) -> Vec<Finding> {
    let repos = file.loads.iter().map(Label::repo);
    let names: BTreeSet<_> = repos.filter_map(RepoName::undeclared).collect();
    let exists = |path| workspace.main.tree.kind(path).is_some();
    let of_name = |name: &str| {
        let mut error = Diagnostic::error(format!(
            "{} loads from @{name}, a repository that its module cannot see",
            file.file
        ))
        .help(format!(
            "add `bazel_dep(name = \"{name}\", version = ...)`, or a `use_repo`, to MODULE.bazel"
        ));
        if exists("WORKSPACE") || exists("WORKSPACE.bazel") {
            let major = workspace.version.major;
            error = error.note(format!(
                "Bazel {major} does not read the WORKSPACE file here"
            ));
        }
        let error = error.found_by("no-repository");
        finding(file, 1, &format!("@{name}//"), name.to_owned(), error)
    };
    names.into_iter().map(of_name).collect()
}

/// Finds uses of the names that Bazel no longer has built in. `moved` gives the error for each such
/// name, and whether it names a rule.
fn moved_names(
    workspace: &Workspace,
    file: &FileIndex,
    moved: &BTreeMap<&str, (Diagnostic, bool)>,
) -> Vec<Finding> {
    let is_build = !file.file.name().ends_with(".bzl");
    let mut findings = Vec::new();
    for statement in &file.statements {
        // Code that calls `hasattr` probably checks first whether the name is there.
        if statement.uses().any(|name| name == "hasattr") {
            continue;
        }
        let unbound = statement.uses().filter(|name| file.global(name).is_empty());
        let natives = statement.steps.iter().flat_map(|step| &step.natives);
        let names = unbound
            .map(|name| (name, is_build, ""))
            .chain(natives.map(|name| (name, true, "native.")));
        for (name, wants_rule, prefix) in names {
            let Some((error, _)) = moved.get(name.as_str()).filter(|it| it.1 == wants_rule) else {
                continue;
            };
            let mut error = error.clone().found_by("moved");
            if !prefix.is_empty() {
                error = error.help(format!("and write `{name}` for `native.{name}`"));
            }
            // Such a name is looked up only when its line runs, and some keep a few members.
            let is_kept = Builtins::of(workspace.version).global(name).is_some();
            if is_kept && name.ends_with("_common") {
                continue;
            }
            if is_kept && !is_build && prefix.is_empty() {
                error = as_warning(error, "the name is still there, but is None");
            }
            let line = *statement.lines.start();
            let word = format!("{prefix}{name}");
            findings.push(finding(file, line, &word, name.clone(), error));
        }
    }
    findings
}
