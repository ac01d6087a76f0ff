//! `bzlgen lsp`.
//!
//! The process that the editor starts runs none of the user's code. It speaks the protocol
//! (`server`), and hands each question to a worker (`scheduler`), which is this program again
//! (`worker`). So a macro that runs away inside a builtin, which nothing can unwind, ends only a
//! worker.

mod documents;
mod editor;
mod requests;
mod scheduler;
mod server;
mod worker;
mod workers;

use super::Status;
use super::workspace::WorkspaceArgs;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::workspace::{Command, Options};

/// Serve an editor: show what macros make, and their faults, while you type
#[derive(clap::Args)]
#[command(
    after_help = "An editor starts this command, and speaks the Language Server Protocol to it.

Examples:
  bzlgen lsp
  bzlgen lsp --bazel-version 9"
)]
pub(super) struct Args {
    /// Accepted because some editors add it; the server always uses standard input and output
    #[arg(long, hide = true)]
    stdio: bool,
    /// For the server: be one of its workers
    #[arg(long, hide = true)]
    worker: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let options = Options {
        // The findings are those of `check`, which reads the flags of `bazel test`.
        command: Command::Test,
        report: None,
        ..args.workspace.options()
    };
    if options.fetch.is_some() {
        let error =
            Diagnostic::error("the language server never fetches, so it takes no `--fetch`");
        return Err(error.help("run `bzlgen fetch`; the server then sees the repositories"));
    }
    if args.worker {
        worker::run(options)
    } else {
        server::run(options.workspace.as_deref())
    }
}
