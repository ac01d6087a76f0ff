//! CI builds declared once: their commands, their workflows and the tests that they select.

mod affected;
mod builds;
mod flags;
mod run;
mod select;
mod steps;
mod survey;
mod variables;
mod workflow;

pub(crate) use self::affected::{Share, shares};
pub(crate) use self::builds::{Build, Builds};
pub(crate) use self::flags::check as check_flags;
pub(crate) use self::run::{Engine, Event, Plan, Retries};
pub(crate) use self::select::Request;
pub(crate) use self::steps::{Bazel, Format, PREFETCH_ATTEMPTS, PREFETCH_DELAY_SECONDS, render};
pub(crate) use self::survey::{Survey, WORKFLOWS, workflow_files};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::tree::Kind;
use crate::graph::Graph;

/// Where a workspace declares its builds, unless told otherwise.
pub(crate) const FILE: &str = "ci.bzl";

/// Evaluates `file`, a path within the graph's workspace, and takes its `BUILDS`.
pub(crate) fn load(graph: &Graph, file: &str) -> Result<Builds> {
    let repo = &graph.workspace.main;
    if repo.tree.kind(file) != Some(Kind::File) {
        let help = "write one that sets `BUILDS = [ci_build(...)]`, or name another with `--file`";
        return Err(Diagnostic::error(format!("the workspace has no `{file}`")).help(help));
    }
    let text = String::from_utf8_lossy(&repo.read(file)?).into_owned();
    Builds::new(graph.interpreter.global(file, "BUILDS")?, file, text)
}
