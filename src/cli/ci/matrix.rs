//! `bzlgen ci matrix`.

use super::{Affected, Groups};
use crate::base::diagnostic::Result;
use crate::cli::{Status, output};
use crate::features::ci::{Builds, Share};
use crate::workspace::Workspace;

/// Print the builds as a GitHub `job_info` list, for `fromJSON`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  builds=$(bzlgen ci matrix --group presubmit)")]
pub(super) struct Args {
    #[command(flatten)]
    groups: Groups,
    #[command(flatten)]
    affected: Affected,
}

pub(super) fn run(args: &Args, builds: &Builds, workspace: &Workspace) -> Result<Status> {
    let chosen = builds.in_groups(&args.groups.groups)?;
    let shares = args.affected.shares(builds, &chosen, workspace)?;
    let mut needed = Vec::new();
    for (build, share) in chosen.into_iter().zip(shares) {
        if !share.as_ref().is_some_and(Share::is_empty) {
            needed.push(build);
        }
    }
    output::print(&format!("{}\n", Builds::matrix(&needed)))?;
    Ok(Status::Fine)
}
