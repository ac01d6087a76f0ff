//! `bzlgen query`. It has Bazel's flags and exit statuses, so that it can take Bazel's place in a
//! script.

mod arguments;
mod flags;
mod request;

use std::fs::File;
use std::io::Write;

use self::arguments::BazelFlags;
pub(super) use self::arguments::respelled;
use self::flags::Flags;
use self::request::Request;
use super::workspace::{self, WorkspaceArgs, report_printed};
use super::{Status, as_typed, caution, fetching, output};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::cannot_write;
use crate::graph::Graph;
use crate::graph::failures::each_once;
use crate::graph::query::{self, Answer};
use crate::interp::LoadOptions;
use crate::workspace::Workspace;

const MOST_FAILURES: usize = 20;

/// Answer a query in Bazel's query language
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Every other flag of `bazel query` is obeyed, accepted if it cannot change the answer, or refused by name.
A switch is turned off as in --noimplicit_deps. The `query` and `common` lines of the rc files apply.
The exit status is 2 for wrong usage or syntax, 3 for a partial answer, and 7 for a query that fails.

Examples:
  bzlgen query 'tests(rdeps(//..., src/parser.cc))'
  bzlgen query 'somepath(//app, @zlib)' --noimplicit_deps
  bzlgen query 'deps(//app, 2)' --output graph | dot -Tsvg > app.svg"
)]
pub(super) struct Args {
    /// The query; several words are joined
    #[arg(value_name = "EXPRESSION")]
    words: Vec<String>,
    #[command(flatten)]
    bazel_flags: BazelFlags,
    /// Fail if the answer may be incomplete
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

/// The step at which a query fails, with Bazel's exit status for it.
#[derive(Clone, Copy)]
enum Step {
    Usage = 2,
    Evaluation = 7,
    Writing = 36,
    Modules = 48,
}

pub(super) fn run(args: &Args) -> Status {
    answer(args).unwrap_or_else(|(step, error)| {
        output::report(&error);
        Status::Code(step as u8)
    })
}

fn answer(args: &Args) -> Result<Status, (Step, Diagnostic)> {
    let at = |step| move |error| (step, error);
    let workspace = open(args).map_err(|error| (step_of_opening(&error), error))?;
    let request = read_request(args, &workspace).map_err(at(Step::Usage))?;
    let options = LoadOptions {
        keeps_sites: true,
        keeps_stacks: request.style.proto.has_stacks,
        ..LoadOptions::default()
    };
    let graph = Graph::with_options(&workspace, options);
    let answer = query::evaluate(&request.query, &graph, &request.options);
    report_printed(&graph);
    let answer = answer.map_err(at(Step::Evaluation))?;
    report_doubts(args, &answer, &request).map_err(at(Step::Evaluation))?;
    print(&answer, &request).map_err(at(Step::Writing))?;
    if answer.is_empty() {
        output::say("no target matches");
    }
    let status = Status::partial_if(!answer.failures().is_empty());
    // The process is about to end, and freeing every package would take a tenth of the run.
    std::mem::forget(answer);
    std::mem::forget(graph);
    Ok(status)
}

fn open(args: &Args) -> Result<Workspace> {
    let mut options = args.workspace.options();
    let typed = args.bazel_flags.0.iter().cloned();
    options.bazel_flags.splice(..0, typed);
    if flags::forbids_fetching(&args.bazel_flags.0) {
        options.fetch = None;
    }
    workspace::open(&options)
}

fn step_of_opening(error: &Diagnostic) -> Step {
    let is_in_module = (error.location()).is_some_and(|it| it.file.ends_with("MODULE.bazel"));
    if is_in_module || fetching::is_fetching() {
        Step::Modules
    } else {
        Step::Usage
    }
}

fn read_request(args: &Args, workspace: &Workspace) -> Result<Request> {
    let invocation = flags::invocation(workspace)?;
    let flags = Flags::read(&invocation, workspace)?;
    for warning in &flags.warnings {
        caution(Some(warning.clone()), args.strict)?;
    }
    Request::read(&[&invocation.patterns[..], &args.words].concat(), &flags)
}

/// Shows the errors that were passed over, and why the answer may not be Bazel's.
fn report_doubts(args: &Args, answer: &Answer, request: &Request) -> Result<()> {
    let failures = each_once(answer.failures());
    failures.iter().take(MOST_FAILURES).for_each(output::report);
    if let more @ 1.. = failures.len().saturating_sub(MOST_FAILURES) {
        output::say(&format!("... and {more} more errors"));
    }
    caution(answer.caveat(&request.style), args.strict)?;
    let approximation = answer.approximation(&request.style);
    (args.workspace).report_approximation(&approximation, args.strict)
}

fn print(answer: &Answer, request: &Request) -> Result<()> {
    let Some(path) = &request.output_file else {
        return answer.print(&request.style, &mut |piece| output::print(piece));
    };
    let refused = |error| cannot_write(path, &error);
    let mut file = File::create(as_typed(path)).map_err(refused)?;
    answer.print(&request.style, &mut |piece| {
        file.write_all(piece).map_err(refused)
    })
}
