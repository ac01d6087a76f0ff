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
    let is_undeclared = |it: &Assumption| matches!(it, Assumption::Undeclared(_));
    let has_undeclared = |it: &&Arc<Package>| it.assumptions.iter().any(is_undeclared);
    let undeclared = loaded.iter().filter(has_undeclared).map(|it| &it.id);
    let mut findings = in_text(graph, failures.keys().chain(undeclared));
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
            let is_approximate = error.kind() == Kind::Guessed;
            let error = if is_approximate {
                error.clone().into_warning()
            } else {
                error.clone()
            };
            let build_file = graph.workspace.build_file(id);
            findings.push(Finding {
                subject: Subject::Named(build_file.unwrap_or_else(|| id.label("BUILD"))),
                diagnostic: error.found_by("load"),
                cause: format!("{number:06}"),
                is_approximate,
            });
        }
    }
    findings
}

/// Finds faults in the text of packages' files, since loading stops at a package's first fault.
fn in_text<'a>(graph: &Graph, suspects: impl Iterator<Item = &'a PackageId>) -> Vec<Finding> {
    let workspace = graph.workspace;
    let has_moved_names = workspace.version.major > 8;
    let mut files: BTreeSet<_> = suspects
        .filter_map(|id| workspace.build_file(id))
        .flat_map(|file| graph.code.with_loads(&file))
        .collect();
    if has_moved_names && !workspace.has_autoloads() {
        files.extend(graph.load_graph().into_keys());
    }
    files.retain(|file| workspace.local(file.repo()).is_some());
    let moved: BTreeMap<_, _> = Builtins::of(workspace.version)
        .autoloads()
        .filter_map(|it| Some((it.name, (workspace.moved(it.name)?, it.is_rule))))
        .collect();
    let mut findings = Vec::new();
    for index in files.iter().filter_map(|file| graph.code.of(file)) {
        findings.extend(undeclared_loads(workspace, &index));
        if has_moved_names {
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
