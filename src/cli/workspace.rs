//! The flags of every command that loads Starlark from a workspace.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use camino::Utf8PathBuf;

use super::fetching::FetchArgs;
use super::output;
use super::rc_files::RcArgs;
use crate::base::diagnostic::Result;
use crate::base::version::Version;
use crate::graph::Graph;
use crate::interp;
use crate::model::approximation::Approximation;
use crate::model::render::Detail;
use crate::workspace::{Command, Machine, Options, RepoUses, Workspace};

static REPO_USES: LazyLock<Arc<RepoUses>> = LazyLock::new(Arc::default);

#[derive(clap::Args)]
#[command(next_help_heading = "Workspace")]
pub(super) struct WorkspaceArgs {
    /// The workspace's root [default: the nearest folder upward with MODULE.bazel, REPO.bazel or
    /// WORKSPACE]
    #[arg(long, value_name = "DIR", global = true)]
    workspace: Option<Utf8PathBuf>,
    /// Where a repository is; may repeat
    #[arg(long, alias = "override_repository", value_name = "NAME=DIR", value_parser = name_and_folder, global = true)]
    repo: Vec<(String, Utf8PathBuf)>,
    /// Bazel's output base, to use the repositories that it has fetched [default: where Bazel puts
    /// it]
    #[arg(long, alias = "output_base", value_name = "DIR", global = true)]
    output_base: Option<Utf8PathBuf>,
    /// The Bazel to behave as [default: the one that Bazelisk would run, or the one that made the output base, or else 8]
    #[arg(long, value_name = "X.Y.Z", global = true)]
    bazel_version: Option<Version>,
    /// List every assumption that the result rests on, and not only a few
    #[arg(long, global = true)]
    pub(super) caveats: bool,
    /// Threads to use [default: one for each core]
    #[arg(long, short, value_name = "N", global = true)]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    rc_files: RcArgs,
    #[command(flatten)]
    fetching: FetchArgs,
}

fn name_and_folder(text: &str) -> Result<(String, Utf8PathBuf), &'static str> {
    match text.split_once('=') {
        None | Some(("", _) | (_, "")) => Err("expected NAME=DIR"),
        Some((name, folder)) => Ok((name.to_owned(), folder.into())),
    }
}

impl WorkspaceArgs {
    pub(super) fn options(&self) -> Options {
        self.with(self.fetching.options(false, self.caveats))
    }

    fn with(&self, fetching: Options) -> Options {
        Options {
            workspace: self.workspace.clone(),
            repos: self.repo.clone(),
            output_base: self.output_base.clone(),
            version: self.bazel_version,
            jobs: self.jobs.map(usize::from),
            startup_flags: self.rc_files.startup_flags(),
            machine: Machine::current(),
            repo_uses: REPO_USES.clone(),
            ..fetching
        }
    }

    pub(super) fn detail(&self) -> Detail {
        if self.caveats {
            Detail::Full
        } else {
            Detail::Brief
        }
    }

    /// Warns of the assumptions that bear on an answer. `--strict` refuses any assumption at all.
    pub(super) fn report_approximation(
        &self,
        approximation: &Approximation,
        is_strict: bool,
    ) -> Result<()> {
        let mut warning = approximation.warning(self.detail());
        if is_strict {
            warning = warning.or_else(|| approximation.warning(Detail::Full));
        }
        super::caution(warning, is_strict)
    }

    pub(super) fn open(&self) -> Result<Workspace> {
        self.open_for(Command::Query)
    }

    pub(super) fn open_for(&self, command: Command) -> Result<Workspace> {
        open(&Options {
            command,
            ..self.options()
        })
    }

    pub(super) fn open_to_fetch(&self) -> Result<Workspace> {
        open(&self.with(self.fetching.options(true, self.caveats)))
    }
}

pub(super) fn open(options: &Options) -> Result<Workspace> {
    // Opening a workspace uses one core, so another does what the first package would wait for.
    let _ = std::thread::Builder::new().spawn(interp::warm_up);
    let workspace = interp::open(options)?;
    workspace.warnings.iter().for_each(output::report);
    Ok(workspace)
}

/// Warns of each `--repo` that this run has had no use for.
pub(super) fn report_unused_repos() {
    REPO_USES.warnings().iter().for_each(output::report);
}

/// Shows what Starlark code gave to `print()`.
pub(super) fn report_printed(graph: &Graph) {
    for line in graph.interpreter.printed() {
        output::say(&format!("debug: {line}"));
    }
}
