//! `bzlgen test`: runs the cases of `*.test.bzl` files, and checks or updates their snapshots.

pub(crate) mod coverage;
mod find;
mod judge;
pub(crate) mod junit;
mod problem;
mod run;
pub(crate) mod snapshots;
pub(crate) mod staged;
mod store;

use std::sync::Arc;

pub(crate) use find::as_typed;
pub(crate) use problem::Problem;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;
use crate::graph::Graph;
use crate::interp::{Control, Coverage};
use crate::model::Assumption;
use crate::workspace::Workspace;

pub(crate) const TEST_SUFFIX: &str = ".test.bzl";
/// What the name of a snapshot file adds to that of its test file.
const SNAPSHOT_SUFFIX: &str = ".snap";

pub(crate) struct Request<'a> {
    pub(crate) paths: &'a [String],
    /// A part of the names of the cases to run.
    pub(crate) filter: Option<&'a str>,
    pub(crate) updates: bool,
    /// Whether a case may rest on an unknown.
    pub(crate) allows_approximate: bool,
    pub(crate) coverage: Option<Coverage>,
    pub(crate) control: Arc<Control>,
    /// Opens the workspace as another Bazel sees it.
    pub(crate) reopen: &'a (dyn Fn(Version) -> Result<Workspace> + Sync),
}

pub(crate) struct Report {
    pub(crate) files: Vec<FileReport>,
    /// What `print()` was given outside any case.
    pub(crate) printed: Vec<String>,
}

#[derive(Default)]
pub(crate) struct FileReport {
    pub(crate) path: String,
    pub(crate) cases: Vec<Verdict>,
    /// The problems that belong to no case.
    pub(crate) problems: Vec<Problem>,
    /// What an update did to the file's snapshots.
    pub(crate) changes: Vec<Change>,
}

pub(crate) struct Verdict {
    pub(crate) name: String,
    /// Why the case failed. The list is empty if it passed.
    pub(crate) problems: Vec<Problem>,
    pub(crate) assumptions: Vec<Assumption>,
    pub(crate) printed: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    Added,
    Updated,
    Removed,
}

impl FileReport {
    pub(crate) fn snapshot_path(&self) -> String {
        [&self.path, SNAPSHOT_SUFFIX].concat()
    }

    pub(crate) fn failed_cases(&self) -> usize {
        let cases = self.cases.iter();
        cases.filter(|case| !case.problems.is_empty()).count()
    }

    pub(crate) fn has_passed(&self) -> bool {
        self.problems.is_empty() && self.failed_cases() == 0
    }
}

/// What each case of the workspace assumes, whether or not it passes.
pub(crate) fn assumptions_of_cases(graph: &Graph) -> Result<Vec<Vec<Assumption>>> {
    let selection = find::select(graph.workspace, &["//".to_owned()])?;
    let files: Vec<_> = selection.into_keys().collect();
    let of_file = |path: &String| {
        let cases = graph.interpreter.cases(path).unwrap_or_default();
        let run = |case: &String| graph.interpreter.run_case(path, case).assumptions;
        cases.iter().map(run).collect::<Vec<_>>()
    };
    Ok(graph.workspace.threads.map(&files, of_file)?.concat())
}

pub(crate) fn test(workspace: &Workspace, request: &Request) -> Result<Report> {
    let selection = find::select(workspace, request.paths)?;
    let (mut runs, printed) = run::run_files(workspace, &selection, request)?;
    for file in &mut runs {
        judge::refuse_weak_cases(file, request);
    }
    let all_ran = runs.iter().all(|file| {
matches!(&file.cases, Ok(cases) if cases.iter().all(|(_, run)| run.failure.is_none()))
});
    // Another update may be running, and what it writes must be read before this one writes.
    let _lock = (request.updates.then(|| store::lock(&workspace.root))).transpose()?;
    let drops_orphans = request.updates && all_ran;
    let judge = |file| judge::judge(&workspace.main, file, request.updates, drops_orphans);
    let judged = runs.into_iter().map(judge).collect();
    let mut files = store::write_all(&workspace.root, judged)?;
    files.retain(|it| !it.cases.is_empty() || !it.problems.is_empty() || !it.changes.is_empty());
    match request.filter {
        _ if !files.is_empty() => Ok(Report { files, printed }),
        Some(text) if !selection.is_empty() => Err(Diagnostic::error(format!(
            "no case has `{text}` in its name"
        ))),
        _ => Err(Diagnostic::error(format!(
            "found no *{TEST_SUFFIX} file in `{}`",
            request.paths.join("`, `")
        ))
        .note("folders that Bazel ignores, and workspaces inside this one, are not searched")),
    }
}
