//! `bzlgen audit`.

use camino::Utf8PathBuf;

use super::check::Targets;
use super::findings::{Format, Reporter};
use super::workspace::WorkspaceArgs;
use super::{Status, output};
use crate::base::diagnostic::{Result, count};
use crate::features::audit::{self, Report};
use crate::features::ci;
use crate::graph::Graph;
use crate::graph::failures::each_once;
use crate::workspace::Command;

/// More errors than this would bury the findings.
const MOST_FAILURES: usize = 3;

/// Find the tests that never run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bzlgen audit -- //... -//third_party/...")]
pub(super) struct Args {
    #[command(flatten)]
    targets: Targets,
    #[arg(long, value_enum, default_value_t)]
    output: Format,
    /// The file that declares the CI builds [default: ci.bzl at the workspace's root, if there is
    /// one]
    #[arg(long)]
    file: Option<Utf8PathBuf>,
    /// Fail if the audit rests on an approximate package
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let workspace = args.workspace.open_for(Command::Test)?;
    let graph = Graph::new(&workspace);
    let builds = super::ci::declared(args.file.as_deref(), &graph)?;
    let workflows = ci::workflow_files(&workspace)?;
    let survey = ci::Survey::new(builds, None, &workflows, &workspace)?;
    let patterns = workspace.patterns(&args.targets.patterns)?;
    let report = audit::audit(&graph, &patterns, &survey)?;
    let failures: Vec<_> = report.failures.iter().cloned().collect();
    let failures = each_once(&failures);
    failures.iter().take(MOST_FAILURES).for_each(output::report);
    report.warnings.iter().for_each(output::report);
    let approximation = graph.approximation(|rule, attribute| {
        rule.selects_tests_by(attribute) || (rule.is_test() && rule.may_hold_labels(attribute))
    });
    (args.workspace).report_approximation(&approximation, args.strict)?;
    let reporter = Reporter::new(&report.findings, Some(&workspace));
    reporter.print(args.output)?;
    output::say(&summary(&report, &reporter));
    reporter.say_allowed(&report.allowed, "audit");
    std::mem::forget(graph);
    let is_partial = !report.failures.is_empty();
    if !report.findings.is_empty() || (is_partial && report.packages == 0) {
        return Ok(Status::Failed);
    }
    Ok(Status::partial_if(is_partial))
}

fn summary(report: &Report, reporter: &Reporter) -> String {
    let tests = count(report.tests, "test");
    let packages = count(report.packages, "package");
    let mut text = format!("audited {tests} in {packages}: {}", reporter.summary());
    if report.unexpanded > 0 {
        let calls = count(report.unexpanded, "unexpanded call");
        text += &format!("\nnote: the tests include {calls}, whose macros may bring a runner");
    }
    if !report.failures.is_empty() {
        let errors = count(report.failures.len(), "error");
        text += &format!("\nnote: the audit is partial, after {errors}");
    }
    if report.failures.len() > MOST_FAILURES {
        text += "; `bzlgen expand --keep-going` shows more";
    }
    text
}
