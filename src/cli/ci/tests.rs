//! `bzlgen ci tests`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::base::diagnostic::{Diagnostic, Result, count, some_of};
use crate::base::label::Label;
use crate::cli::workspace::WorkspaceArgs;
use crate::cli::{Status, caution, output};
use crate::features::ci::{Build, Builds, Request, Share};
use crate::graph::Graph;
use crate::graph::failures::each_once;
use crate::graph::select::tests::{Selection, Test};

/// List the tests that a build selects, without Bazel
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bzlgen ci tests 'Linux CPU' --excluded\n  bzlgen ci tests -- --test_tag_filters=-gpu //..."
)]
pub(super) struct Args {
    /// The build's name or alias
    #[arg(
        required_unless_present = "command_line",
        conflicts_with = "command_line"
    )]
    name: Option<String>,
    /// In place of a build, what `bazel test` is given
    #[arg(value_name = "FLAGS PATTERNS", last = true)]
    command_line: Vec<String>,
    /// List instead the tests that its patterns reach but it does not run, each with the cause
    #[arg(long)]
    excluded: bool,
    #[arg(long, value_enum, default_value_t = Format::Label)]
    output: Format,
    /// List what can be worked out despite errors, and exit with 3
    #[arg(short, long, alias = "keep_going")]
    keep_going: bool,
    /// Fail if the list rests on an approximate package
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    affected: super::Affected,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One label on each line
    Label,
    /// One JSON object on each line
    Jsonl,
}

impl Args {
    pub(super) fn is_command_line(&self) -> bool {
        self.name.is_none()
    }

    /// The build that the command line describes. A pasted line may start with `bazel test`.
    fn typed_build(&self, folder: &str) -> Build {
        let words = &self.command_line[..];
        // A flag or a label may end in "bazel" too.
        let is_pasted = words.first().is_some_and(|it| {
            let is_path = !it.starts_with(['-', '@', ':']) && !it.starts_with("//");
            is_path && (it.ends_with("bazel") || it.ends_with("bazelisk"))
        });
        let command = (1..words.len()).find(|at| is_pasted && !words[*at].starts_with('-'));
        let (startup, subcommand, rest) = match command {
            Some(at) => (&words[1..at], words[at].as_str(), &words[at + 1..]),
            None => (&[][..], "test", words),
        };
        // The `--` that was typed has gone, and Bazel needs one before a negative pattern.
        let mut rest = rest.to_vec();
        let is_negative = |word: &String| ["-//", "-@", "-:"].iter().any(|it| word.starts_with(it));
        if !rest.iter().any(|it| it == "--")
            && let Some(at) = rest.iter().position(is_negative)
        {
            rest.insert(at, "--".to_owned());
        }
        let build = Build::plain("command line".into(), startup.to_vec(), subcommand, rest);
        build.written_at(None, folder.to_owned(), false)
    }
}

pub(super) fn run(
    args: &Args,
    builds: &Builds,
    graph: &Graph,
    flags: &WorkspaceArgs,
) -> Result<Status> {
    let typed = args.typed_build(&graph.workspace.folder);
    let build = match &args.name {
        Some(name) => builds.find(name)?,
        None => &typed,
    };
    let name = &build.name;
    if !build.runs_tests() {
        output::say(&format!(
            "build `{name}` is a `bazel build`, which runs no tests"
        ));
        return Ok(Status::Fine);
    }
    let mut selection = Request::new(build, graph.workspace)?.select(graph)?;
    if let Some(failure) = selection.failures.first().filter(|_| !args.keep_going) {
        let remedy = "`--keep-going` lists the tests that do not depend on this";
        return Err(failure.clone().help(remedy));
    }
    each_once(&selection.failures)
        .iter()
        .for_each(output::report);
    selection.warnings.iter().for_each(output::report);
    flags.report_approximation(&selection.approximation, args.strict)?;
    if selection.selected.is_empty() && selection.failures.is_empty() {
        let message = format!("build `{name}` selects no test, so Bazel ends with status 4");
        let remedy = "`--excluded` shows what leaves each test out";
        caution(Some(Diagnostic::warning(message).help(remedy)), args.strict)?;
    }
    let mut text = String::new();
    if let Some(Share::Only(entries)) = args.affected.share(builds, build, graph.workspace)? {
        let affected: BTreeSet<_> = entries.iter().map(|entry| entry.pattern.as_str()).collect();
        let is_unaffected = |label: &Label, _: &mut Test| !affected.contains(label.as_str());
        for (label, test) in selection.selected.extract_if(.., is_unaffected) {
            let cause = "not affected".to_owned();
            selection.excluded.insert(label, (test, cause));
        }
        for entry in entries
            .iter()
            .filter(|it| it.kind.is_none() && !args.excluded)
        {
            text += &pattern_line(&entry.pattern, args.output);
        }
    }
    output::print(&(lines(args, &selection) + &text))?;
    output::say(&summary(&selection));
    Ok(Status::partial_if(!selection.failures.is_empty()))
}

/// A pattern stands for targets that only Bazel can name.
fn pattern_line(pattern: &str, format: Format) -> String {
    let object =
        json!({"label": pattern, "kind": null, "excluded_by": null, "status": "approximate"});
    match format {
        Format::Label => format!("{pattern}\n"),
        Format::Jsonl => format!("{object}\n"),
    }
}

fn lines(args: &Args, selection: &Selection) -> String {
    let line = |test: &Test, cause: Option<&String>| {
        let label = test.target().label.as_str();
        match (args.output, cause) {
            (Format::Label, None) => format!("{label}\n"),
            (Format::Label, Some(cause)) => format!("{label}  {cause}\n"),
            (Format::Jsonl, _) => {
                let object = json!({
                    "label": label, "kind": test.target().kind(), "excluded_by": cause,
                    "status": test.package.status(),
                });
                format!("{object}\n")
            }
        }
    };
    if args.excluded {
        let excluded = selection.excluded.values();
        return excluded.map(|(test, why)| line(test, Some(why))).collect();
    }
    let selected = selection.selected.values();
    selected.map(|test| line(test, None)).collect()
}

fn summary(selection: &Selection) -> String {
    let tests = || selection.selected.values().map(Test::target);
    let selected = count(tests().count(), "test");
    let mut text = format!("{selected} selected, {} excluded", selection.excluded.len());
    if !selection.failures.is_empty() {
        let errors = count(selection.failures.len(), "error");
        text += &format!("; the list is partial, after {errors}");
    }
    if let unexpanded @ 1.. = tests().filter(|test| test.is_unexpanded()).count() {
        let calls = count(unexpanded, "unexpanded call");
        text +=
            &format!("\nnote: the list holds {calls}, whose macros may add tags or further tests");
    }
    if !selection.passed_over.is_empty() {
        let calls = count(selection.passed_over.len(), "unexpanded call");
        let labels = some_of(&selection.passed_over);
        text += &format!("\nnote: it passes over {calls}, which may make tests: {labels}");
    }
    text += "\nnote: Bazel also skips a test if it or a dependency does not suit the platform, which loading cannot tell";
    let constrained = tests().filter(|test| !test.leaves("target_compatible_with").is_empty());
    if let number @ 1.. = constrained.count() {
        text += &format!("; `target_compatible_with` is set on {number} of these");
    }
    text
}
