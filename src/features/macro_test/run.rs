//! Runs the chosen cases in parallel, each under the Bazel version that it asks for.

use std::collections::{BTreeMap, BTreeSet};

use super::Request;
use super::find::Selection;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;
use crate::features::check;
use crate::graph::Graph;
use crate::interp::{CaseRun, LoadOptions, Purpose};
use crate::workspace::Workspace;

pub(super) struct FileRun {
    pub(super) path: String,
    /// The cases that ran, or why the file gave none.
    pub(super) cases: Result<Vec<(String, CaseRun)>>,
    /// Whether all cases of the file ran, so that a snapshot which none took is an orphan.
    pub(super) is_whole: bool,
}

/// Runs the selected cases. Also returns what the files printed while they loaded.
pub(super) fn run_files(
    workspace: &Workspace,
    selection: &Selection,
    request: &Request,
) -> Result<(Vec<FileRun>, Vec<String>)> {
    let graph = graph(workspace, request);
    let selection: Vec<_> = selection.iter().collect();
    let mut threads = workspace.threads;
    if request.coverage.is_some() {
        // Two threads may each evaluate one file, and would count its top level twice.
        threads.count = 1;
    }
    let names = threads.map(&selection, |(path, named)| {
        chosen_cases(&graph, path, named.as_ref(), request.filter)
    })?;
    let mut cases = Vec::new();
    for ((path, _), names) in selection.iter().zip(&names) {
        cases.extend(names.iter().flatten().map(|it| (path.as_str(), &**it)));
    }
    let mut runs = run_cases(&graph, &cases, request)?.into_iter();
    let files = selection
        .into_iter()
        .zip(names)
        .map(|((path, named), names)| FileRun {
            path: path.clone(),
            cases: names.map(|names| names.into_iter().zip(&mut runs).collect()),
            is_whole: named.is_none() && request.filter.is_none(),
        });
    Ok((files.collect(), graph.interpreter.printed()))
}

fn graph<'w>(workspace: &'w Workspace, request: &Request) -> Graph<'w> {
    let options = LoadOptions {
        purpose: Purpose::MacroTests,
        coverage: request.coverage.clone(),
        keeps_stacks: true,
        control: request.control.clone(),
        ..LoadOptions::default()
    };
    Graph::with_options(workspace, options)
}

fn chosen_cases(
    graph: &Graph,
    path: &str,
    named: Option<&BTreeSet<String>>,
    filter: Option<&str>,
) -> Result<Vec<String>> {
    if graph.workspace.main.tree.kind(path).is_none() {
        return Ok(Vec::new());
    }
    let mut cases = graph.interpreter.cases(path)?;
    if let Some(missing) = named.into_iter().flatten().find(|it| !cases.contains(it)) {
        let error = Diagnostic::error(format!("there is no case `{missing}`"));
        return Err(error.suggest(missing, &cases));
    }
    if cases.is_empty() {
        return Err(Diagnostic::error("the file has no case")
            .help("a case is a function such as `def test_it(t):`"));
    }
    cases.retain(|case| {
        named.is_none_or(|named| named.contains(case))
            && filter.is_none_or(|text| case.contains(text))
    });
    Ok(cases)
}

fn run_case(graph: &Graph, path: &str, name: &str) -> CaseRun {
    let mut run = graph.interpreter.run_case(path, name);
    for asked in std::mem::take(&mut run.checks) {
        let error = match check::check_case(graph, asked.package, &asked.files) {
            Ok(findings) => findings.split_first().map(|(first, others)| {
                let others = others
                    .iter()
                    .map(|it| format!("also: {}", it.diagnostic.message()));
                others.fold(first.diagnostic.clone().into_error(), Diagnostic::note)
            }),
            Err(error) => Some(error),
        };
        let placed = error.map(|error| error.at(asked.place).into());
        run.failure = run.failure.or(placed);
    }
    run
}

fn run_cases(first: &Graph, cases: &[(&str, &str)], request: &Request) -> Result<Vec<CaseRun>> {
    let threads = first.workspace.threads;
    let mut runs = threads.map(cases, |(path, name)| run_case(first, path, name))?;
    let mut again = BTreeMap::<Version, Vec<usize>>::new();
    for (index, run) in runs.iter().enumerate() {
        if let Some(version) = run.wanted_version {
            again.entry(version).or_default().push(index);
        }
    }
    for (version, indices) in again {
        let workspace = (request.reopen)(version)?;
        let graph = graph(&workspace, request);
        // The files are loaded on one thread first, so that coverage counts each top level once.
        // A file's error comes back with its cases.
        let mut one_thread = threads;
        one_thread.count = 1;
        one_thread.map(&indices, |index| graph.interpreter.cases(cases[*index].0))?;
        let second = threads.map(&indices, |index| {
            run_case(&graph, cases[*index].0, cases[*index].1)
        })?;
        for (index, mut run) in indices.into_iter().zip(second) {
            if let Some(failure) = &mut run.failure {
                let note = format!("the case ran as Bazel {version}");
                failure.error = failure.error.clone().note(note);
            }
            runs[index] = run;
        }
    }
    Ok(runs)
}
