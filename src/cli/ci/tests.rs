//! `bzlgen ci tests`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::base::diagnostic::{Diagnostic, Result, count, some_of};
use crate::cli::workspace::WorkspaceArgs;
use crate::cli::{Status, output};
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

    /// A line that is pasted whole starts with `bazel test`.
    fn typed_build(&self, folder: &str) -> Build {
        let words = &self.command_line[..];
        // A flag or a label may end so too.
        let is_pasted = words.first().is_some_and(|it| {
            let is_path = !it.starts_with(['-', '@', ':']) && !it.starts_with("//");
            is_path && (it.ends_with("bazel") || it.ends_with("bazelisk"))
        });
        let command = words
            .iter()
            .skip(1)
            .position(|word| !word.starts_with('-'))
            .filter(|_| is_pasted)
            .map(|at| at + 1);
        let (startup, subcommand, rest) = match command {
            Some(at) => (&words[1..at], words[at].as_str(), &words[at + 1..]),
            None => (&[][..], "test", words),
        };
        // The `--` that was typed has gone, and Bazel needs one before a negative pattern.
        let mut rest = rest.to_vec();
        let is_negative = |word: &String| {
            ["-//", "-@", "-:"]
                .iter()
                .any(|start| word.starts_with(start))
        };
        if let Some(at) = rest
            .iter()
            .position(is_negative)
            .filter(|_| !rest.iter().any(|it| it == "--"))
        {
            rest.insert(at, "--".to_owned());
        }
        Build::plain(
            "command line".to_owned(),
            startup.to_vec(),
            subcommand,
            rest,
        )
        .written_at(None, folder.to_owned(), false)
    }
}

pub(super) fn run(
    args: &Args,
    builds: &Builds,
    graph: &Graph,
    flags: &WorkspaceArgs,
) -> Result<Status> {
    let typed = args.typed_build(&graph.workspace.folder);
    let build = args
        .name
        .as_ref()
        .map_or(Ok(&typed), |name| builds.find(name))?;
    if !build.runs_tests() {
        output::say(&format!(
            "build `{}` is a `bazel build`, which runs no tests",
            build.name
        ));
        return Ok(Status::Fine);
    }
    let mut selection = Request::new(build, graph.workspace)?.select(graph)?;
    if let Some(failure) = selection.failures.first().filter(|_| !args.keep_going) {
        return Err(failure
            .clone()
            .help("`--keep-going` lists the tests that do not depend on this"));
    }
    each_once(&selection.failures)
        .iter()
        .chain(&selection.warnings)
        .for_each(output::report);
    flags.report_approximation(&selection.approximation, args.strict)?;
    if selection.selected.is_empty() && selection.failures.is_empty() {
        let warning = Diagnostic::warning(format!(
            "build `{}` selects no test, so Bazel ends with status 4",
            build.name
        ));
        crate::cli::caution(
            Some(warning.help("`--excluded` shows what leaves each test out")),
            args.strict,
        )?;
    }
    let mut text = String::new();
    if let Some(Share::Only(entries)) = args.affected.share(builds, build, graph.workspace)? {
        let affected: BTreeSet<_> = entries.iter().map(|entry| entry.pattern.as_str()).collect();
        let others = selection
            .selected
            .extract_if(.., |label, _| !affected.contains(label.as_str()));
        selection
            .excluded
            .extend(others.map(|(label, test)| (label, (test, "not affected".to_owned()))));
        let patterns = entries
            .iter()
            .filter(|entry| entry.kind.is_none() && !args.excluded);
        text.extend(patterns.map(|entry| pattern_line(&entry.pattern, args.output)));
    }
    output::print(&(lines(args, &selection) + &text))?;
    output::say(&summary(&selection));
    Ok(if selection.failures.is_empty() {
        Status::Fine
    } else {
        Status::Partial
    })
}

/// For targets that only Bazel can name.
fn pattern_line(pattern: &str, format: Format) -> String {
    let object =
        json!({"label": pattern, "kind": null, "excluded_by": null, "status": "approximate"});
    match format {
        Format::Label => format!("{pattern}\n"),
        Format::Jsonl => format!("{object}\n"),
    }
}

fn lines(args: &Args, selection: &Selection) -> String {
    let tests: Vec<_> = if args.excluded {
        selection
            .excluded
            .values()
            .map(|(test, cause)| (test, Some(cause)))
            .collect()
    } else {
        selection
            .selected
            .values()
            .map(|test| (test, None))
            .collect()
    };
    let mut text = String::new();
    for (test, cause) in tests {
        let target = test.target();
        text += &match (args.output, cause) {
            (Format::Label, None) => target.label.to_string(),
            (Format::Label, Some(cause)) => format!("{}  {cause}", target.label),
            (Format::Jsonl, _) => json!({
                "label": target.label.as_str(), "kind": target.kind(), "excluded_by": cause,
                "status": test.package.status(),
            })
            .to_string(),
        };
        text.push('\n');
    }
    text
}

fn summary(selection: &Selection) -> String {
    let tests = || selection.selected.values().map(Test::target);
    let mut text = format!(
        "{} selected, {} excluded",
        count(tests().count(), "test"),
        selection.excluded.len()
    );
    if !selection.failures.is_empty() {
        text += &format!(
            "; the list is partial, after {}",
            count(selection.failures.len(), "error")
        );
    }
    let unexpanded = tests().filter(|test| test.is_unexpanded()).count();
    if unexpanded > 0 {
        text += &format!(
            "\nnote: the list holds {}, whose macros may add tags or further tests",
            count(unexpanded, "unexpanded call")
        );
    }
    if !selection.passed_over.is_empty() {
        let calls = count(selection.passed_over.len(), "unexpanded call");
        text += &format!(
            "\nnote: it passes over {calls}, which may make tests: {}",
            some_of(&selection.passed_over)
        );
    }
    let constrained = tests()
        .filter(|test| !test.leaves("target_compatible_with").is_empty())
        .count();
    text += "\nnote: Bazel also skips a test if it or a dependency does not suit the platform, which loading cannot tell";
    if constrained > 0 {
        text += &format!("; `target_compatible_with` is set on {constrained} of these");
    }
    text
}
