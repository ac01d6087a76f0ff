//! `bzlgen ci commands`.

use camino::Utf8PathBuf;
use similar::TextDiff;

use super::{Groups, as_typed};
use crate::ci::{self, Bazel, Builds, Format};
use crate::cli::{Status, output};
use crate::diagnostic::{Diagnostic, Result};
use crate::files;
use crate::workspace::Workspace;

/// Print the commands that builds run
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bzlgen ci commands --output golden --check golden_commands.txt")]
pub(super) struct Args {
    /// The build [default: all]
    #[arg(conflicts_with = "groups")]
    name: Option<String>,
    #[command(flatten)]
    groups: Groups,
    /// [default: shell, or with --check the format that the file has]
    #[arg(long, value_enum)]
    output: Option<Format>,
    /// Compare the commands with FILE, and print only the difference
    #[arg(long, value_name = "FILE")]
    check: Option<Utf8PathBuf>,
    /// Write the commands to FILE
    #[arg(short = 'o', value_name = "FILE", conflicts_with = "check")]
    out: Option<Utf8PathBuf>,
}

pub(super) fn run(args: &Args, builds: &Builds, workspace: &Workspace) -> Result<Status> {
    let chosen = match &args.name {
        Some(name) => vec![builds.find(name)?],
        None => builds.in_groups(&args.groups.groups)?,
    };
    let bazel = Bazel { program: "bazel", has_analyze_profile: workspace.behaviour.has_analyze_profile };
    let Some(file) = &args.check else {
        let text = ci::render(&chosen, &bazel, args.output.unwrap_or(Format::Shell))?;
        output::deliver(&text, args.out.as_ref().map(|file| as_typed(file)).as_deref())?;
        return Ok(Status::Fine);
    };
    // A checkout on Windows may have changed the line ends.
    let committed = files::read_text(&as_typed(file))?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let format = args.output.unwrap_or_else(|| Format::of(&committed));
    let current = ci::render(&chosen, &bazel, format)?;
    if committed.trim_end() == current.trim_end() {
        return Ok(Status::Fine);
    }
    let difference = TextDiff::from_lines(&committed, &current);
    output::print(&difference.unified_diff().context_radius(1).header(file.as_str(), "current").to_string())?;
    Err(Diagnostic::error(format!("`{file}` differs from the builds' commands")).help(format!(
        "to accept the change, run again with `--output {} -o {file}` in place of `--check`",
        format.name()
    )))
}
