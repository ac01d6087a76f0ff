//! `bzlgen combine`.

use camino::{Utf8Path, Utf8PathBuf};
use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::findings::{Format, Reporter};
use super::workspace::WorkspaceArgs;
use super::{Status, as_typed, output, plan};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::features::combine::{CombineOptions, CombineStyle, MemberSetting, combine};
use crate::graph::findings::Finding;

/// Write one Python test that runs several
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bzlgen combine --package pkg -o all_test.py :a_test_lib :b_test_lib
  bzlgen combine --plan //pkg/...
  bzlgen combine --plan --timings bazel-testlogs --apply //pkg/...")]
#[expect(clippy::struct_excessive_bools, reason = "independent switches")]
pub(super) struct Args {
    /// Labels of the members, such as `:a_test_lib` for `a_test.py`; with --plan, target patterns
    /// [default: //...]
    #[arg(value_name = "TESTS", required_unless_present = "plan")]
    tests: Vec<String>,
    /// Python package of the members, as a.b or a/b; empty for the root
    #[arg(long, required_unless_present = "plan")]
    package: Option<String>,
    /// Say which tests can share a target, and print BUILD text for each group
    #[arg(long, conflicts_with_all = [
        "package", "style", "runner", "src", "isolate", "preload", "allow", "launcher",
        "member_arg", "member_env", "member_shards", "member_seconds",
    ])]
    plan: bool,
    /// With --plan, size groups and shards by the test.xml files under DIR, such as bazel-testlogs
    #[arg(
        long,
        value_name = "DIR",
        requires = "plan",
        conflicts_with = "package"
    )]
    timings: Option<Utf8PathBuf>,
    /// With --plan, edit the BUILD files, and print only what cannot be edited safely
    #[arg(long, requires = "plan", conflicts_with = "package")]
    apply: bool,
    /// Shape of the file
    #[arg(long, value_enum, default_value_t)]
    style: CombineStyle,
    /// Module whose `main()` runs the tests [default: each member's own; in star style,
    /// TensorFlow's]
    #[arg(long, value_name = "MODULE")]
    runner: Option<String>,
    /// A file of a member (repeatable) [default: look in the package's folder]
    #[arg(long, value_name = "FILE")]
    src: Vec<Utf8PathBuf>,
    /// Start a member in a new interpreter, in safe style (repeatable)
    #[arg(long, value_name = "LABEL")]
    isolate: Vec<String>,
    /// A module to import once for all members, in safe style (repeatable; empty for none)
    /// [default: those they share]
    #[arg(long, value_name = "MODULE")]
    preload: Vec<String>,
    /// A main file that runs each member, as `python LAUNCHER MEMBER`, in safe style
    #[arg(long, value_name = "LABEL")]
    launcher: Option<String>,
    /// An argument for one member alone (repeatable)
    #[arg(long, num_args = 2, value_names = ["LABEL", "ARGUMENT"], allow_hyphen_values = true)]
    member_arg: Vec<String>,
    /// A variable for one member alone (repeatable)
    #[arg(long, num_args = 2, value_names = ["LABEL", "NAME=VALUE"])]
    member_env: Vec<String>,
    /// Let a member's tests be split between this many shards (repeatable) [default: 1]
    #[arg(long, num_args = 2, value_names = ["LABEL", "COUNT"])]
    member_shards: Vec<String>,
    /// How long a member runs, for spreading members over shards (repeatable) [default: 1]
    #[arg(long, num_args = 2, value_names = ["LABEL", "SECONDS"])]
    member_seconds: Vec<String>,
    /// How to report findings. They go to standard error, or with -o and another format than text
    /// to standard output
    #[arg(long, value_enum, default_value_t, conflicts_with = "plan")]
    output: Format,
    /// Silence a check, by the name in its message (repeatable)
    #[arg(long, value_name = "CHECK")]
    allow: Vec<String>,
    /// Treat warnings as errors, such as that a plan rests on an approximate package
    #[arg(long)]
    strict: bool,
    /// Write to FILE in place of standard output
    #[arg(short = 'o', value_name = "FILE")]
    out: Option<Utf8PathBuf>,
    /// Accepted as in Bazel; a plan always keeps going
    #[arg(short, long, alias = "keep_going", hide = true, requires = "plan")]
    keep_going: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

impl ValueEnum for CombineStyle {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Safe, Self::Star]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Star => PossibleValue::new("star")
                .help("`from member import *`, as TensorFlow writes it, with checks"),
            Self::Safe => {
                PossibleValue::new("safe").help("Runs exactly what the members run alone")
            }
        })
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let out = args.out.as_deref();
    let Some(package) = &args.package else {
        return plan::run(&plan::Request {
            patterns: &args.tests,
            workspace: &args.workspace,
            timings: args.timings.as_deref(),
            applies: args.apply,
            is_strict: args.strict,
            out,
        });
    };
    // `--preload=` asks for no module, whereas no flag at all leaves the choice to bzlgen.
    let modules = args.preload.iter().filter(|module| !module.is_empty());
    let options = CombineOptions {
        package: package.clone(),
        tests: args.tests.clone(),
        style: args.style,
        runner: args.runner.clone(),
        srcs: args.src.clone(),
        // Under `bazel run`, the process is in the runfiles and not in the user's folder.
        root: as_typed("".into()),
        isolate: args.isolate.clone(),
        preload: (!args.preload.is_empty()).then(|| modules.cloned().collect()),
        launcher: args.launcher.clone(),
        member_settings: member_settings(args)?,
        allow: args.allow.clone(),
        strict: args.strict,
    };
    let combined = combine(&options)?;
    if let Some(out) = out {
        refuse_to_overwrite(out, &combined.member_files)?;
    }
    let findings = combined.findings.into_iter().map(Finding::of_place);
    let findings: Vec<_> = findings.collect();
    let reporter = Reporter::new(&findings, None);
    if out.is_some() && args.output != Format::Text {
        reporter.print(args.output)?;
    } else if !findings.is_empty() {
        let text = reporter.render(args.output, output::wants_coloured_messages());
        output::say(text.trim_end());
    }
    let Some(source) = combined.source else {
        return Ok(Status::Failed);
    };
    output::deliver(&source, out)?;
    Ok(Status::Fine)
}

fn member_settings(args: &Args) -> Result<Vec<(String, MemberSetting)>> {
    let mut settings = Vec::new();
    let mut add = |flag, words: &[String], expected, parse: fn(&str) -> Option<MemberSetting>| {
        for [label, text] in words.as_chunks().0 {
            let message = format!("`--member-{flag} {label}` needs {expected}, not `{text}`");
            settings.push((
                label.clone(),
                parse(text).ok_or(Diagnostic::error(message))?,
            ));
        }
        Ok(())
    };
    add("arg", &args.member_arg, "an argument", |text| {
        Some(MemberSetting::Argument(text.to_owned()))
    })?;
    add("env", &args.member_env, "NAME=VALUE", |text| {
        let (name, value) = text.split_once('=')?;
        Some(MemberSetting::Variable {
            name: name.to_owned(),
            value: value.to_owned(),
        })
    })?;
    add("shards", &args.member_shards, "a whole number", |text| {
        text.parse().ok().map(MemberSetting::Shards)
    })?;
    add("seconds", &args.member_seconds, "a whole number", |text| {
        text.parse().ok().map(MemberSetting::Seconds)
    })?;
    Ok(settings)
}

/// Paths are compared with their links followed, as writing would follow them.
fn refuse_to_overwrite(out: &Utf8Path, members: &[Utf8PathBuf]) -> Result<()> {
    let Ok(written) = as_typed(out).real() else {
        return Ok(());
    };
    let is_written = |member: &Utf8PathBuf| member.real().is_ok_and(|it| it == written);
    if members.iter().any(is_written) {
        let error = Diagnostic::error(format!("`{out}` is a member, whose tests would be lost"));
        return Err(error.help("give `-o` another file"));
    }
    Ok(())
}
