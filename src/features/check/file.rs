//! The findings of one file, as an editor shows them.

use super::focus::{Focus, Surroundings};
use super::unexpanded::CallCache;
use super::walk::Scope;
use super::{allow, loading, macros, start};
use crate::base::diagnostic::{Kind, Result};
use crate::base::label::Label;
use crate::base::pattern::{self, Pattern};
use crate::graph::Graph;
use crate::graph::findings::Finding;
use crate::model::Package;

/// Finds the faults of a BUILD file's own package. Unlike `check`, this takes in the manual targets,
/// whose faults are warnings.
pub(crate) fn check_build_file(
    graph: &Graph,
    file: &Label,
    surroundings: &mut Surroundings,
) -> Result<Vec<Finding>> {
    let id = file.package_id();
    let outcome = graph.package(&id);
    let mut findings = match &outcome {
        Ok(package) => of_targets(graph, package, surroundings)?,
        Err(error) if error.kind() == Kind::Cancelled => return Err(error.clone()),
        Err(_) => Vec::new(),
    };
    if outcome.as_deref().ok().is_none_or(loading::has_undeclared) {
        findings.extend(loading::of_file(graph, file, outcome.err()));
    }
    allow(graph, &mut findings, |_| false)?;
    Ok(findings)
}

/// Finds what keeps a .bzl file from loading, and the names in it that Bazel has moved.
pub(crate) fn check_bzl_file(graph: &Graph, file: &Label) -> Result<Vec<Finding>> {
    let repo = graph.workspace.find_repo(file.repo())?;
    let threads = graph.workspace.threads;
    let outcome = threads.run(|| graph.interpreter.try_module(&repo, file));
    let mut findings = loading::of_file(graph, file, outcome.err());
    allow(graph, &mut findings, |_| false)?;
    Ok(findings)
}

fn of_targets(
    graph: &Graph,
    package: &Package,
    surroundings: &mut Surroundings,
) -> Result<Vec<Finding>> {
    let all_rules = Pattern {
        scope: pattern::Scope::Package("*"),
        ..Pattern::of(&package.build_label())
    };
    // That a package has nothing to build is no fault of its file.
    let roots = start(graph, &[all_rules]).unwrap_or_default().roots;
    let scope = Scope {
        graph,
        case: None,
        focus: Some(Focus {
            package,
            surroundings,
        }),
        calls: &CallCache::default(),
    };
    let mut walked = scope.walk(&roots)?;
    let mut findings = std::mem::take(&mut walked.findings);
    findings.retain(|finding| finding.label().is_some_and(|it| it.is_in(&package.id)));
    findings.extend(macros::lost_manual_tags(scope, package));
    // A walk that was cut short has missed some edges.
    graph.interpreter.control().check_not_cancelled()?;
    surroundings.learn(package, &walked);
    Ok(findings)
}
