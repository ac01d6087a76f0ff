//! `bzlgen ci commands`.

use camino::Utf8PathBuf;
use clap::ValueEnum;
use clap::builder::PossibleValue;
use similar::TextDiff;

use super::{Groups, as_typed};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::cli::{Status, output};
use crate::features::ci::{self, Bazel, Builds, Format};
use crate::workspace::Workspace;

/// Print the commands that builds run
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  bzlgen ci commands --output golden --check golden_commands.txt"
)]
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

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Shell, Self::Json, Self::Jsonl, Self::Golden]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(match self {
            Self::Shell => "Quoted for a POSIX shell",
            Self::Json => "A list of builds, each with its commands as lists of words",
            Self::Jsonl => "The same, with one build on each line",
            Self::Golden => "As XLA's `build.py --dump_commands` prints them",
        }))
    }
}

pub(super) fn run(args: &Args, builds: &Builds, workspace: &Workspace) -> Result<Status> {
    let chosen = match &args.name {
        Some(name) => vec![builds.find(name)?],
        None => builds.in_groups(&args.groups.groups)?,
    };
    let bazel = Bazel {
        program: "bazel",
        has_analyze_profile: workspace.behaviour.has_analyze_profile,
    };
    let Some(file) = &args.check else {
        let text = ci::render(&chosen, &bazel, args.output.unwrap_or(Format::Shell))?;
        output::deliver(&text, args.out.as_deref())?;
        return Ok(Status::Fine);
    };
    // A checkout on Windows may have changed the line ends.
    let committed = files::read_text(&as_typed(file))?.replace("\r\n", "\n");
    let format = args.output.unwrap_or_else(|| Format::of(&committed));
    let current = ci::render(&chosen, &bazel, format)?;
    if committed.trim_end() == current.trim_end() {
        return Ok(Status::Fine);
    }
    let difference = TextDiff::from_lines(&committed, &current);
    let mut unified = difference.unified_diff();
    unified.context_radius(1).header(file.as_str(), "current");
    output::print(&unified.to_string())?;
    let error = Diagnostic::error(format!("`{file}` differs from the builds' commands"));
    Err(error.help(format!(
        "to accept the change, run again with `--output {} -o {file}` in place of `--check`",
        format.name()
    )))
}
