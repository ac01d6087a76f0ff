//! `bzlgen fetch`.

use super::workspace::WorkspaceArgs;
use super::{Status, fetching, output};
use crate::base::diagnostic::Result;
use crate::features::fetch;
use crate::graph::Graph;
use crate::graph::failures::each_once;
use crate::interp;
use crate::model::approximation::Tally;
use crate::workspace::{Command, Options};

/// Download the repositories that packages need, so that later commands are exact
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bzlgen fetch
  bzlgen fetch --deps //app/...
  bzlgen fetch --run-programs --registry=https://registry.example")]
pub(super) struct Args {
    /// The packages to load; put `--` before a negative pattern
    #[arg(value_name = "PATTERN", default_value = "//...")]
    patterns: Vec<String>,
    /// Also fetch what the targets depend on, at any depth
    #[arg(long)]
    deps: bool,
    /// Exit with 3, and not 1, if something could not be fetched or loaded
    #[arg(short, long, alias = "keep_going")]
    keep_going: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let workspace = args.workspace.open_to_fetch()?;
    let graph = Graph::new(&workspace);
    let loaded = fetch::load(&graph, &workspace.patterns(&args.patterns)?, args.deps)?;
    // The process is about to end, and freeing what was loaded would take a tenth of the run.
    std::mem::forget(graph);
    if workspace.has_other_flags_for_tests() {
        // `affected`, `audit`, `check` and `ci` load with those flags.
        let mut options = Options {
            command: Command::Test,
            ..workspace.options.clone()
        };
        options.fetch.iter_mut().for_each(|it| it.refreshes = false);
        let for_tests = interp::open(&options)?;
        fetch::load(
            &Graph::new(&for_tests),
            &for_tests.patterns(&args.patterns)?,
            args.deps,
        )?;
    }
    let summary = fetching::summary();
    let has_failed = fetching::report_absent() || !loaded.failures.is_empty();
    each_once(&loaded.failures).iter().for_each(output::report);
    let mut tally = Tally::default();
    loaded.assumptions.iter().for_each(|it| tally.add(it));
    loaded.failures.iter().for_each(|_| tally.add_failure());
    output::say(&summary);
    match tally.headline() {
        Some(warning) => output::report(&tally.with_notes(warning, args.workspace.detail())),
        None => output::say(&format!("packages: {} exact", loaded.assumptions.len())),
    }
    Ok(if args.keep_going {
        Status::partial_if(has_failed)
    } else {
        Status::failed_if(has_failed)
    })
}
