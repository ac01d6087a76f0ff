//! `bzlgen ci`.

mod check;
mod commands;
mod list;
mod matrix;
mod run;
mod tests;

use camino::{Utf8Path, Utf8PathBuf};

use super::workspace::{WorkspaceArgs, report_printed};
use super::{Status, as_typed, output};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::features::ci::{self, Build, Builds, Share};
use crate::graph::Graph;
use crate::interp;
use crate::workspace::{Options, Root, Workspace};

/// List, run and check the CI builds that ci.bzl declares
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bzlgen ci run 'Linux CPU'")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
    /// The file that sets BUILDS [default: ci.bzl at the workspace's root]
    #[arg(long, global = true)]
    file: Option<Utf8PathBuf>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    List(list::Args),
    Commands(commands::Args),
    Run(run::Args),
    Matrix(matrix::Args),
    Check(check::Args),
    Tests(tests::Args),
}

#[derive(clap::Args)]
struct Groups {
    /// Take only the builds of this group; repeatable
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,
}

#[derive(clap::Args)]
struct Affected {
    /// Take only what a change affects: since REV, or in a range such as `origin/main...HEAD`
    #[arg(long = "affected", value_name = "REV", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    revision: Option<String>,
}

impl Affected {
    /// Finds and reports the tests that each build needs. Without `--affected`, every share is `None`.
    fn shares(
        &self,
        builds: &Builds,
        chosen: &[&Build],
        workspace: &Workspace,
    ) -> Result<Vec<Option<Share>>> {
        let Some(revision) = &self.revision else {
            return Ok(chosen.iter().map(|_| None).collect());
        };
        let shares = ci::shares(builds, chosen, workspace, revision)?;
        for (Build { name, .. }, share) in chosen.iter().zip(&shares) {
            output::say(&match share {
                Share::All(reason) => format!("build `{name}` is needed whole: {reason}"),
                Share::Only(_) if share.is_empty() => {
                    format!("build `{name}` is not affected by the change")
                }
                Share::Only(entries) => format!(
                    "build `{name}` needs {}",
                    super::affected::tally(entries, "test")
                ),
            });
        }
        Ok(shares.into_iter().map(Some).collect())
    }

    fn share(
        &self,
        builds: &Builds,
        build: &Build,
        workspace: &Workspace,
    ) -> Result<Option<Share>> {
        Ok(self.shares(builds, &[build], workspace)?.pop().flatten())
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let workspace = args.workspace.open_for(crate::workspace::Command::Test)?;
    let graph = Graph::new(&workspace);
    let needs_no_file = match &args.command {
        Command::Check(_) => true,
        Command::Tests(args) => args.is_command_line(),
        _ => false,
    };
    let builds = match &args.file {
        None if !needs_no_file => ci::load(&graph, ci::FILE)?,
        file => declared(file.as_deref(), &graph)?,
    };
    report_printed(&graph);
    match &args.command {
        Command::List(args) => list::run(args, &builds),
        Command::Commands(args) => commands::run(args, &builds, &workspace),
        Command::Run(args) => run::run(args, &builds, &workspace),
        Command::Matrix(args) => matrix::run(args, &builds, &workspace),
        Command::Check(args) => check::run(args, builds, &workspace),
        Command::Tests(own) => tests::run(own, &builds, &graph, &args.workspace),
    }
}

/// The builds that `file` declares, or else the workspace's ci.bzl, if it has one.
pub(super) fn declared(file: Option<&Utf8Path>, graph: &Graph) -> Result<Builds> {
    match (file, graph.workspace.main.tree.kind(ci::FILE)) {
        (Some(file), _) => load_builds(file, graph),
        (None, Some(_)) => ci::load(graph, ci::FILE),
        (None, None) => Ok(Builds::none(ci::FILE)),
    }
}

/// Loads the file of `--file` in the workspace that holds it, since one project may declare the
/// builds of another.
fn load_builds(file: &Utf8Path, graph: &Graph) -> Result<Builds> {
    let path = as_typed(file).real();
    let path = path.map_err(|error| Diagnostic::error(format!("cannot read `{file}`: {error}")))?;
    let folder = path.parent().unwrap_or(&path);
    let root = Root::around(folder).unwrap_or(folder);
    let inside = path.strip_prefix(root).unwrap_or(&path).as_str();
    if root == graph.workspace.root {
        return ci::load(graph, inside);
    }
    let other = interp::open(&Options {
        workspace: Some(root.to_owned()),
        ..Options::default()
    })?;
    let mut builds = ci::load(&Graph::new(&other), inside)?;
    builds.is_elsewhere = true;
    Ok(builds)
}
