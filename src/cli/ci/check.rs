//! `bzlgen ci check`.

use camino::Utf8PathBuf;

use super::{Groups, as_typed};
use crate::base::diagnostic::{Diagnostic, Result, count};
use crate::base::files;
use crate::cli::findings::{Format, Reporter};
use crate::cli::{Status, output};
use crate::features::ci::{self, Builds, Survey, WORKFLOWS};
use crate::graph::findings::Finding;
use crate::workspace::Workspace;

/// Check GitHub workflows and .bazelrc against the builds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bzlgen ci check .github/workflows/ci.yml")]
pub(super) struct Args {
    /// [default: those in .github/workflows]
    #[arg(value_name = "WORKFLOW")]
    workflows: Vec<Utf8PathBuf>,
    #[command(flatten)]
    groups: Groups,
    #[arg(long, value_enum, default_value_t)]
    output: Format,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub(super) fn run(args: &Args, builds: Builds, workspace: &Workspace) -> Result<Status> {
    let workflows = read(&args.workflows, workspace)?;
    let survey = Survey::new(builds, Some(&args.groups.groups), &workflows, workspace)?;
    let findings = [survey.findings.clone(), ci::check_flags(&survey, workspace)].concat();
    let findings: Vec<_> = findings.into_iter().map(Finding::of_place).collect();
    let reporter = Reporter::new(&findings, Some(workspace));
    reporter.print(args.output)?;
    output::say(&format!(
        "checked {} against {}: {}",
        count(workflows.len(), "workflow"),
        count(survey.all().count(), "build"),
        reporter.summary()
    ));
    Ok(reporter.status(args.strict))
}

/// The name and text of each workflow.
fn read(named: &[Utf8PathBuf], workspace: &Workspace) -> Result<Vec<(String, String)>> {
    if !named.is_empty() {
        let read = |path: &Utf8PathBuf| {
            let name = path.strip_prefix(&workspace.root).unwrap_or(path);
            Ok((name.to_string(), files::read_text(&as_typed(path))?))
        };
        return named.iter().map(read).collect();
    }
    let workflows = ci::workflow_files(workspace)?;
    if workflows.is_empty() {
        let error = Diagnostic::error(format!("there is no workflow in `{WORKFLOWS}`"));
        return Err(error.help("name the files to check"));
    }
    Ok(workflows)
}
