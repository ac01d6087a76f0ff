//! `bzlgen ci run`.

use std::time::Duration;

use crate::base::diagnostic::Result;
use crate::cli::{Status, output};
use crate::features::ci::{
    Bazel, Builds, Engine, Event, PREFETCH_ATTEMPTS, PREFETCH_DELAY_SECONDS, Plan, Retries, Share,
};
use crate::workspace::Workspace;

/// Run a build: its set-up, the prefetch, Bazel and the profile
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bzlgen ci run 'Linux CPU' --container")]
pub(super) struct Args {
    /// The build's name or alias
    #[arg(
        env = "KOKORO_JOB_NAME",
        hide_env_values = true,
        required_unless_present = "build"
    )]
    name: Option<String>,
    /// The same as NAME, as XLA's workflows give it
    #[arg(long, value_name = "NAME")]
    build: Option<String>,
    /// The Bazel to run
    #[arg(long, value_name = "PROGRAM", default_value = "bazel")]
    bazel: String,
    /// Run in the build's image, with Docker or another engine
    #[arg(long, value_name = "ENGINE", num_args = 0..=1, require_equals = true, default_missing_value = "docker")]
    container: Option<String>,
    /// An argument for the engine's `run`, such as --gpus=all; repeatable
    #[arg(
        long,
        value_name = "ARGUMENT",
        requires = "container",
        allow_hyphen_values = true
    )]
    container_arg: Vec<String>,
    /// How many times the prefetch is tried
    #[arg(long, value_name = "N", default_value_t = PREFETCH_ATTEMPTS, value_parser = clap::value_parser!(u32).range(1..))]
    attempts: u32,
    /// The pause between those attempts
    #[arg(long, value_name = "SECONDS", default_value_t = PREFETCH_DELAY_SECONDS)]
    retry_delay: u64,
    /// Print the commands, with their variables filled in, and run none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    affected: super::Affected,
}

pub(super) fn run(args: &Args, builds: &Builds, workspace: &Workspace) -> Result<Status> {
    let name = args.build.as_deref().or(args.name.as_deref());
    let build = builds.find(name.unwrap_or_default())?;
    let narrowed = match args.affected.share(builds, build, workspace)? {
        Some(share) if share.is_empty() => return Ok(Status::Fine),
        Some(Share::Only(entries)) => build.narrowed(&entries, workspace).or_else(|| {
            output::say("those do not fit a command line, so the whole build runs");
            None
        }),
        Some(Share::All(_)) | None => None,
    };
    let bazel = Bazel {
        program: &args.bazel,
        has_analyze_profile: workspace.behaviour.has_analyze_profile,
    };
    let engine = args.container.as_deref().map(|program| Engine {
        program,
        arguments: &args.container_arg,
    });
    let build = narrowed.as_ref().unwrap_or(build);
    let plan = Plan::new(build, &bazel, &workspace.root, engine.as_ref())?;
    if args.dry_run {
        return output::print(&plan.script()?).map(|()| Status::Fine);
    }
    let retries = Retries {
        attempts: args.attempts,
        delay: Duration::from_secs(args.retry_delay),
    };
    let notify = |event| match event {
        Event::Started(line) => output::say(&format!("+ {line}")),
        Event::Problem(problem) => output::report(&problem),
    };
    plan.run(&retries, &notify).map(Status::Code)
}
