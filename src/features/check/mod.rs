//! What Bazel would refuse after loading, as far as loading can know it.
//!
//! A finding is an error only if it is certain. One that rests on a guess or on the configuration is
//! a warning, and one that an unexpanded call may well explain is not made.

mod cycles;
mod dependencies;
mod file;
mod finding;
mod focus;
mod inputs;
mod loading;
mod locations;
mod macros;
mod missing;
mod outputs;
mod reach;
mod unexpanded;
mod uses;
mod walk;

use std::cmp::Reverse;
use std::sync::Arc;

pub(crate) use file::{check_build_file, check_bzl_file};
pub(crate) use focus::Surroundings;
use indexmap::IndexMap;
use unexpanded::CallCache;
use walk::Scope;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::graph::Graph;
use crate::graph::findings::{Allowed, Finding, by_cause};
use crate::graph::select::filters::Filters;
use crate::graph::select::{Selector, nothing_selected};
use crate::interp::LoadOptions;
use crate::model::{Filter, Package, Rule, Target};
use crate::workspace::Workspace;

const CHECKS: [&str; 12] = [
    "cycle",
    "load",
    "location",
    "lost-manual",
    "macro-name",
    "moved",
    "no-file",
    "no-repository",
    "no-target",
    "not-visible",
    "output-conflict",
    "testonly",
];

pub(crate) struct Report {
    /// The commonest causes come first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) allowed: Allowed,
    pub(crate) targets: usize,
    pub(crate) packages: usize,
    /// Manual targets that a wildcard passed over, and that nothing needs.
    pub(crate) passed_over: usize,
}

/// What the patterns stand for.
#[derive(Default)]
struct Start {
    /// The rules that Bazel is asked to build.
    roots: Vec<Label>,
    /// The rules that a wildcard leaves out for their `manual` tag.
    manual: Vec<Label>,
    loaded: Vec<Arc<Package>>,
    /// The loaded packages that a wildcard reaches.
    whole: Vec<Arc<Package>>,
    failures: IndexMap<PackageId, Diagnostic>,
}

/// Makes a graph that keeps each rule's call stack, which findings show.
pub(crate) fn graph(workspace: &Workspace) -> Graph<'_> {
    let options = LoadOptions {
        keeps_stacks: true,
        ..LoadOptions::default()
    };
    Graph::with_options(workspace, options)
}

/// Checks what `bazel build PATTERNS` would analyse in local repositories.
pub(crate) fn check(graph: &Graph, patterns: &[Pattern]) -> Result<Report> {
    let mut start = start(graph, patterns)?;
    let scope = Scope {
        graph,
        case: None,
        focus: None,
        calls: &CallCache::default(),
    };
    let walked = scope.walk(&start.roots)?;
    for (id, error) in walked.failures {
        start.failures.entry(id).or_insert(error);
    }
    let threads = graph.workspace.threads;
    let lost_tags = threads.map(&start.whole, |it| macros::lost_manual_tags(scope, it))?;
    let mut findings = loading::findings(graph, &start.failures, &start.loaded);
    findings.extend(walked.findings);
    findings.extend(lost_tags.into_iter().flatten());
    findings.sort_by(|a, b| (a.check(), &a.cause).cmp(&(b.check(), &b.cause)));
    let allowed = allow(graph, &mut findings, |it| walked.edges.contains_key(it))?;
    let mut causes = by_cause(&findings);
    causes.sort_by_key(|findings| Reverse(findings.len()));
    let is_unchecked = |label: &&Label| !walked.edges.contains_key(*label);
    Ok(Report {
        findings: causes.into_iter().flatten().cloned().collect(),
        allowed,
        targets: walked.edges.len(),
        packages: start.loaded.len() + start.failures.len(),
        passed_over: start.manual.iter().filter(is_unchecked).count(),
    })
}

fn allow(
    graph: &Graph,
    findings: &mut Vec<Finding>,
    was_checked: impl Fn(&Label) -> bool,
) -> Result<Allowed> {
    let mut allowed = Allowed::default();
    for (check, patterns) in &graph.workspace.settings.check.allow {
        if !CHECKS.contains(&check.as_str()) {
            let message =
                format!("bzlgen.toml: `[check.allow]` names `{check}`, which is no check");
            let error = Diagnostic::error(message).suggest(check, CHECKS);
            return Err(error.note(format!("the checks are {}", CHECKS.join(", "))));
        }
        allowed.apply(graph, (check, patterns), findings, &was_checked)?;
    }
    Ok(allowed)
}

fn start(graph: &Graph, patterns: &[Pattern]) -> Result<Start> {
    let workspace = graph.workspace;
    let flag = workspace.invocation.value("build_tag_filters");
    let tags = flag.unwrap_or_default().split(',');
    let filter = Filter::of_tags(tags.filter(|tag| !tag.is_empty()));
    let test_filters = filters_if_tests_only(workspace)?;
    let is_filtered_out = |rule: &Rule| {
        let is_no_wanted_test = |filters: &Filters| {
            !rule.is_suite() && (!rule.is_test() || filters.reject(rule).is_some())
        };
        filter.rejects(&rule.tags().collect::<Vec<_>>()).is_some()
            || test_filters.as_ref().is_some_and(is_no_wanted_test)
    };
    let mut has_filtered = false;
    let selector = Selector::new(patterns);
    let mut start = Start::default();
    let mut has_target = false;
    for (id, outcome) in graph.reach(patterns)? {
        let package = match outcome {
            Ok(package) => package,
            Err(error) if workspace.build_file(&id).is_none() => return Err(error),
            Err(error) => {
                start.failures.insert(id, error);
                continue;
            }
        };
        let chosen = selector.in_package(&package);
        chosen.check_seen(&package)?;
        has_target |= chosen.has_any(&package);
        let rules = package.rules.iter();
        for rule in rules.filter(|it| chosen.has(it.label.name())) {
            if !chosen.builds(rule) {
                start.manual.push(rule.label.clone());
            } else if is_filtered_out(rule) {
                has_filtered = true;
            } else {
                start.roots.push(rule.label.clone());
            }
        }
        for name in chosen.named() {
            if let Some(Target::Generated(rule)) = package.target(&id.label(name)) {
                start.roots.push(rule.label.clone());
            }
        }
        if chosen.has_wildcard() {
            start.whole.push(package.clone());
        }
        start.loaded.push(package);
    }
    if !has_target && start.failures.is_empty() {
        return Err(nothing_selected(patterns));
    }
    if has_filtered && start.roots.is_empty() && start.failures.is_empty() {
        return Err(nothing_selected(patterns).note("the filters in the rc files leave none"));
    }
    Ok(start)
}

/// The filters of tests, if the rc files make even `bazel build` take only tests.
fn filters_if_tests_only(workspace: &Workspace) -> Result<Option<Filters>> {
    let flags = &workspace.options.bazel_flags;
    let build = workspace
        .rc
        .resolve("build", flags, std::env::consts::OS)
        .ok();
    let build = build.filter(|it| it.switch("build_tests_only") == Some(true));
    build
        .map(|it| Filters::new(&it, |text| Ok(text.to_owned())))
        .transpose()
}

/// Checks every target of a test case's package, which has only `files`.
pub(crate) fn check_case(
    graph: &Graph,
    package: Package,
    files: &[String],
) -> Result<Vec<Finding>> {
    let package = Arc::new(package);
    let roots: Vec<_> = package.rules.iter().map(|it| it.label.clone()).collect();
    let scope = Scope {
        graph,
        case: Some((&package, files)),
        focus: None,
        calls: &CallCache::default(),
    };
    let mut findings = scope.walk(&roots)?.findings;
    findings.retain(|finding| finding.label().is_some_and(|it| it.is_in(&package.id)));
    findings.extend(macros::lost_manual_tags(scope, &package));
    Ok(by_cause(&findings).into_iter().flatten().cloned().collect())
}
