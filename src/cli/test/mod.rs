//! `bzlgen test`.

mod report;

use std::env;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use super::workspace::WorkspaceArgs;
use super::{Status, as_typed, output};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::base::paths::Slashed;
use crate::base::tree::Observations;
use crate::features::macro_test::{self, FileReport, Request, coverage, junit, staged};
use crate::interp::{self, Coverage};
use crate::workspace::{Options, Percent, Root, Workspace};

/// Run the tests of macros in *.test.bzl files, and check their snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bzlgen test
  bzlgen test --update tools/defs.test.bzl%test_one_target_per_backend
  bzlgen test tools --filter backend --coverage coverage.lcov")]
pub(super) struct Args {
    /// A folder to search, a test file, or one case as FILE%CASE
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<String>,
    /// Write the snapshots that are new or differ, and remove those that no case takes
    #[arg(long, short)]
    update: bool,
    /// Run only the cases with TEXT in their name
    #[arg(
        long,
        value_name = "TEXT",
        env = "TESTBRIDGE_TEST_ONLY",
        hide_env = true
    )]
    filter: Option<String>,
    /// Write the line coverage of .bzl files as LCOV, and print a summary
    #[arg(long, value_name = "FILE")]
    coverage: Option<Utf8PathBuf>,
    /// Fail if the tests run less than this share of those lines
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_coverage: Option<Percent>,
    #[arg(long, value_name = "FILE", help = "Write the results as JUnit XML")]
    junit: Option<Utf8PathBuf>,
    /// Run again whenever a file that the tests read changes
    #[arg(long, conflicts_with = "staged")]
    watch: bool,
    /// Accept a case that rests on an unknown from an absent repository
    #[arg(long)]
    allow_approximate: bool,
    /// For `macro_test`: the folder where it has laid out the workspace
    #[arg(long, hide = true, requires = "staged_by", conflicts_with = "update")]
    staged: Option<Utf8PathBuf>,
    /// For `macro_test`: its label
    #[arg(long, hide = true)]
    staged_by: Option<String>,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

fn percent(text: &str) -> Result<Percent, String> {
    let number = text.trim_end_matches('%').parse::<f64>();
    Ok(number.map_err(|error| error.to_string())?.try_into()?)
}

/// The choices that a flag makes, or else the `[test]` table of `bzlgen.toml`.
struct Choices {
    allows_approximate: bool,
    coverage: Option<Utf8PathBuf>,
    junit: Option<Utf8PathBuf>,
    min_coverage: Option<Percent>,
}

impl Choices {
    fn of(args: &Args, workspace: &Workspace) -> Self {
        let settings = &workspace.settings.test;
        // Bazel's sandbox has no place for reports, and part of the tests says nothing of coverage.
        let is_in_bazel = args.staged.is_some();
        let is_root = |path: &String| workspace.path_within(path).is_ok_and(|it| it.is_empty());
        let is_whole = args.paths.iter().any(is_root) && args.filter().is_none();
        let file = |flag: &Option<Utf8PathBuf>, setting: &Option<Utf8PathBuf>| {
            let setting = setting.as_ref().filter(|_| !is_in_bazel);
            (flag.as_deref().map(as_typed)).or_else(|| Some(workspace.root.child(setting?)))
        };
        Self {
            allows_approximate: args.allow_approximate || settings.allow_approximate,
            coverage: file(&args.coverage, &settings.coverage),
            junit: file(&args.junit, &settings.junit),
            min_coverage: (args.min_coverage).or(settings.min_coverage.filter(|_| is_whole)),
        }
    }
}

impl Args {
    fn filter(&self) -> Option<&str> {
        self.filter.as_deref().filter(|text| !text.is_empty())
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    if args.watch {
        return watch(args);
    }
    run_once(args, &|options| match &args.staged {
        Some(stage) => staged::open(options, stage),
        None => interp::open(options),
    })
}

/// Runs the tests again whenever something that they read changes, until it is interrupted.
fn watch(args: &Args) -> Result<Status> {
    let find_root = || Root::find(args.workspace.options().workspace.as_deref());
    let root = find_root()?.path;
    loop {
        let seen = Observations::new()?;
        let open = |options: &Options| interp::open_tree(options, find_root()?, seen.tree(&root));
        run_once(args, &open).err().iter().for_each(output::report);
        output::say("watching for changes; Ctrl-C ends it");
        let changed = seen.wait_for_change()?;
        let shown = Utf8Path::new(".").child(changed.strip_prefix(&root).unwrap_or(&changed));
        output::say(&format!("\n{shown} has changed"));
    }
}

fn run_once(args: &Args, open: &(dyn Fn(&Options) -> Result<Workspace> + Sync)) -> Result<Status> {
    let options = args.workspace.options();
    let asked_for = args.junit.as_deref().map(as_typed);
    let workspace = open(&options).or_else(|error| failed_early(error, asked_for.as_deref()))?;
    workspace.warnings.iter().for_each(output::report);
    let choices = Choices::of(args, &workspace);
    let counts_lines = choices.coverage.is_some() || choices.min_coverage.is_some();
    let request = Request {
        paths: &args.paths,
        filter: args.filter(),
        updates: args.update,
        allows_approximate: choices.allows_approximate,
        coverage: counts_lines.then(Coverage::default),
        control: Arc::default(),
        reopen: &|version| {
            open(&Options {
                version: Some(version),
                ..options.clone()
            })
        },
    };
    let run = macro_test::test(&workspace, &request)
        .or_else(|error| failed_early(error, choices.junit.as_deref()))?;
    for line in &run.printed {
        output::say(&format!("debug: {line}"));
    }
    for file in &run.files {
        report::problems(args, &workspace, file);
    }
    let has_passed = run.files.iter().all(FileReport::has_passed);
    if let (false, Some(target)) = (has_passed, &args.staged_by) {
        output::say(&format!("note: {}", staged::advice(target)));
    }
    report::assumptions(
        choices.allows_approximate,
        args.workspace.caveats,
        &run.files,
    );
    output::print(&report::summary(&run.files))?;
    let mut shortfall = None;
    if let Some(counts) = &request.coverage {
        if let Some(file) = &choices.coverage {
            write_report(file, &coverage::lcov(counts))?;
        }
        output::print(&coverage::summary(counts))?;
        shortfall = (choices.min_coverage).and_then(|least| coverage::shortfall(counts, least));
    }
    shortfall.iter().for_each(output::report);
    let for_bazel = env::var("XML_OUTPUT_FILE").ok().map(Utf8PathBuf::from);
    for file in choices.junit.iter().chain(&for_bazel) {
        write_report(file, &junit::xml(&run.files, shortfall.as_ref()))?;
    }
    Ok(Status::failed_if(!has_passed || shortfall.is_some()))
}

/// Writes the error to the XML report, so that the report of an earlier run does not stay in place.
fn failed_early<T>(error: Diagnostic, junit: Option<&Utf8Path>) -> Result<T> {
    if let Some(file) = junit {
        write_report(file, &junit::xml(&[], Some(&error)))?;
    }
    Err(error)
}

fn write_report(file: &Utf8Path, text: &str) -> Result<()> {
    // If the folder cannot be made, the write says why.
    let _ = file.parent().map(std::fs::create_dir_all);
    files::replace(file, text)
}
