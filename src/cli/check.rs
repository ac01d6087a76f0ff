//! `bzlgen check`.

use super::findings::{Format, Reporter};
use super::workspace::WorkspaceArgs;
use super::{Status, output};
use crate::base::diagnostic::{Result, count};
use crate::features::check;
use crate::workspace::Command;

/// Find what Bazel would refuse after loading: dangling labels, visibility, cycles
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bzlgen check\n  bzlgen check --bazel-version 9 //lib/...")]
pub(super) struct Args {
    #[command(flatten)]
    targets: Targets,
    #[arg(long, value_enum, default_value_t)]
    output: Format,
    /// Fail on warnings too, and if the check rests on an approximate package
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

// These arguments say what `check` and `audit` examine.
#[derive(clap::Args)]
pub(super) struct Targets {
    /// Target patterns; put negative ones after `--`
    #[arg(value_name = "PATTERN", default_value = "//...")]
    pub(super) patterns: Vec<String>,
    /// Accepted as in Bazel; the command always keeps going
    #[arg(short, long, alias = "keep_going", hide = true)]
    keep_going: bool,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let workspace = args.workspace.open_for(Command::Test)?;
    let graph = check::graph(&workspace);
    let report = check::check(&graph, &workspace.patterns(&args.targets.patterns)?)?;
    let reporter = Reporter::new(&report.findings, Some(&workspace));
    reporter.print(args.output)?;
    let targets = count(report.targets, "target");
    let packages = count(report.packages, "package");
    let mut summary = format!("checked {targets} from {packages}: {}", reporter.summary());
    if report.passed_over > 0 {
        let manual = count(report.passed_over, "manual target");
        summary += &format!("; passed over {manual}");
    }
    output::say(&summary);
    reporter.say_allowed(&report.allowed, "check");
    let approximation = graph.approximation(|rule, attribute| {
        rule.may_hold_labels(attribute) || ["tags", "testonly"].contains(&attribute)
    });
    (args.workspace).report_approximation(&approximation, args.strict)?;
    std::mem::forget(graph);
    Ok(reporter.status(args.strict))
}
