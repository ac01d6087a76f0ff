//! The command line: a file per command, and the only printing and exit codes.

mod affected;
mod audit;
mod call;
mod check;
mod ci;
mod combine;
mod completions;
mod diff;
mod expand;
mod fetch;
mod fetching;
mod findings;
mod guard;
mod help;
mod init;
mod lsp;
mod output;
mod plan;
mod progress;
mod query;
mod rc_files;
mod revisions;
mod test;
mod workspace;
mod wrap;

use std::ffi::OsString;
use std::process::ExitCode;

use camino::{Utf8Path, Utf8PathBuf};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
pub use guard::Allocator;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::base::label::{LabelError, check_package};
use crate::base::paths::{self, Slashed};

/// Expand, query, test and diff Bazel macros without Bazel; combine and wrap Python tests without
/// losing one.
#[derive(Parser)]
#[command(name = "bzlgen", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Read further arguments from FILE, one on each line; `-` is standard input
    #[arg(long, global = true, value_name = "FILE")]
    flagfile: Option<Utf8PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Expand(expand::Args),
    Call(call::Args),
    Query(query::Args),
    Lsp(lsp::Args),
    Diff(diff::Args),
    Affected(affected::Args),
    Test(test::Args),
    Check(check::Args),
    Combine(combine::Args),
    Wrap(wrap::Args),
    Ci(ci::Args),
    Audit(audit::Args),
    Fetch(fetch::Args),
    Init(init::Args),
    Completions(completions::Args),
}

/// How a command ended, once it has printed what it had to.
#[derive(Clone, Copy)]
enum Status {
    Fine,
    /// The input was bad, or a check failed.
    Failed,
    /// Some packages failed under `--keep-going`, or some repositories under `--fetch`.
    Partial,
    /// The status is another program's, or the one that Bazel would have.
    Code(u8),
}

impl Status {
    fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Fine }
    }

    fn partial_if(is_partial: bool) -> Self {
        if is_partial {
            Self::Partial
        } else {
            Self::Fine
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum TargetFormat {
    /// BUILD text
    #[default]
    Build,
    /// A JSON object for each rule
    Jsonl,
}

/// Reads a package of the main repository, with or without its `//`.
fn package_path(text: &str) -> Result<String, LabelError> {
    let path = match text {
        "." => "",
        _ => text
            .strip_prefix("//")
            .unwrap_or(text)
            .trim_end_matches('/'),
    };
    check_package(path).map(|()| path.to_owned())
}

/// Resolves a path from the command line. Under `bazel run`, the user's folder is not the process's.
fn as_typed(path: &Utf8Path) -> Utf8PathBuf {
    let folder = paths::from_variable("BUILD_WORKING_DIRECTORY");
    folder.unwrap_or_default().child(path)
}

/// Reports a warning, which under `--strict` is an error.
fn caution(warning: Option<Diagnostic>, is_strict: bool) -> Result<()> {
    match warning {
        Some(warning) if is_strict => return Err(warning.into_error()),
        Some(warning) => output::report(&warning),
        None => {}
    }
    Ok(())
}

/// Ends the process if the arguments are wrong, or ask for help.
fn parse(mut arguments: Vec<OsString>) -> Cli {
    rc_files::move_after_command(&mut arguments);
    let command = help::grouped(Cli::command());
    if arguments.get(1).is_some_and(|name| name == "query")
        && let Some(query) = command.find_subcommand("query")
    {
        arguments = query::respelled(arguments, query);
    }
    let matches = command.get_matches_from(arguments);
    Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// Runs the `bzlgen` command with the process's arguments.
pub fn main() -> ExitCode {
    guard::install();
    progress::install();
    let arguments = with_flagfiles(std::env::args_os());
    // The main thread's stack is 8 MiB on Linux and macOS, but may be 1 MiB on Windows.
    let outcome = stacker::maybe_grow(4 << 20, 8 << 20, || {
        arguments.and_then(|it| run(parse(it).command))
    });
    workspace::report_unused_repos();
    let has_failed_to_fetch = fetching::report_absent();
    ExitCode::from(match outcome {
        Ok(Status::Fine) if has_failed_to_fetch => 3,
        Ok(Status::Fine) => 0,
        Ok(Status::Failed) => 1,
        Ok(Status::Partial) => 3,
        Ok(Status::Code(code)) => code,
        Err(error) => {
            output::report(&error);
            1
        }
    })
}

fn run(command: Command) -> Result<Status> {
    match command {
        Command::Expand(args) => expand::run(&args),
        Command::Call(args) => call::run(&args),
        Command::Query(args) => Ok(query::run(&args)),
        Command::Lsp(args) => lsp::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Affected(args) => affected::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Combine(args) => combine::run(&args),
        Command::Wrap(args) => wrap::run(&args),
        Command::Ci(args) => ci::run(&args),
        Command::Audit(args) => audit::run(&args),
        Command::Fetch(args) => fetch::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Completions(args) => completions::run(&args),
    }
}

/// Replaces each `--flagfile FILE` with the file's lines. `@file` would clash with `@repo//...`.
fn with_flagfiles(mut arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    while let Some(argument) = arguments.next() {
        let file = match argument.to_str() {
            Some("--flagfile") => arguments.next(),
            Some("--") => {
                expanded.push(argument);
                expanded.extend(arguments);
                break;
            }
            text => text
                .and_then(|text| text.strip_prefix("--flagfile="))
                .map(OsString::from),
        };
        let Some(file) = file else {
            expanded.push(argument);
            continue;
        };
        let file = file
            .to_str()
            .ok_or_else(|| Diagnostic::error("the name given to --flagfile is not UTF-8"))?;
        let text = match file {
            "-" => std::io::read_to_string(std::io::stdin()).map_err(|error| {
                Diagnostic::error(format!(
                    "cannot read arguments from standard input: {error}"
                ))
            })?,
            _ => files::read_text(Utf8Path::new(file))?,
        };
        expanded.extend(
            text.lines()
                .filter(|line| !line.is_empty())
                .map(OsString::from),
        );
    }
    Ok(expanded)
}
