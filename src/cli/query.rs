//! `bzlgen query`. Its flags are spelled as Bazel's, so that it can take Bazel's place in a script.

use std::collections::BTreeMap;
use std::ffi::OsString;

use camino::Utf8PathBuf;
use clap::ValueEnum;

use super::workspace::{WorkspaceArgs, report_printed};
use super::{Status, output};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::graph::Graph;
use crate::graph::failures::each_once;
use crate::graph::query::{self, EdgeKinds, Format, Style, Universe};
use crate::interp::LoadOptions;
use crate::workspace::bazelrc::Invocation;

const MOST_FAILURES: usize = 20;

/// The flags that are on or off, which Bazel also takes with `no` in front.
const SWITCHES: [&str; 9] = [
    "implicit_deps",
    "tool_deps",
    "nodep_deps",
    "keep_going",
    "infer_universe_scope",
    "strict_test_suite",
    "graph:factored",
    "relative_locations",
    "consistent_labels",
];
/// Flags that scripts give Bazel to quieten it.
const WITHOUT_EFFECT: [&str; 7] = [
    "--noshow_progress",
    "--noshow_loading_progress",
    "--color=",
    "--curses=",
    "--ui_event_filters=",
    "--logging=",
    "--tool_tag=",
];

/// A switch that .bazelrc may decide.
macro_rules! switch {
    ($name:literal) => {
        clap::Arg::new($name)
            .long($name)
            .value_name("BOOL")
            .value_parser(clap::builder::BoolishValueParser::new())
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .hide_possible_values(true)
            .overrides_with($name)
    };
}

/// Answer a query in Bazel's query language
#[derive(clap::Args)]
#[command(
    after_help = "A switch is turned off as in --noimplicit_deps. The `query` and `common` lines of .bazelrc apply.

Examples:
  bzlgen query 'tests(rdeps(//..., src/parser.cc))'
  bzlgen query 'somepath(//app, @zlib)' --noimplicit_deps
  bzlgen query 'deps(//app, 2)' --output graph | dot -Tsvg > app.svg"
)]
pub(super) struct Args {
    /// The query; several words are joined
    #[arg(value_name = "EXPRESSION", required_unless_present = "query_file")]
    words: Vec<String>,
    /// Read the query from FILE
    #[arg(long = "query_file", value_name = "FILE", conflicts_with = "words")]
    query_file: Option<Utf8PathBuf>,
    /// [default: label]
    #[arg(long, value_enum, overrides_with = "output")]
    output: Option<Output>,
    /// Write to FILE in place of standard output
    #[arg(short = 'o', long = "output_file", value_name = "FILE")]
    out: Option<Utf8PathBuf>,
    /// `deps` and `full` print each target before its dependencies; the others sort by label
    #[arg(long = "order_output", value_name = "ORDER", value_parser = ["auto", "no", "deps", "full"])]
    order: Option<String>,
    /// Patterns, separated by commas, in whose dependencies `allrdeps` and `rbuildfiles` look
    #[arg(
        long = "universe_scope",
        value_name = "PATTERNS",
        allow_hyphen_values = true
    )]
    universe_scope: Option<String>,
    /// Fail if the answer may be incomplete
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    switches: Switches,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

/// The switches that the command line sets.
struct Switches(BTreeMap<&'static str, bool>);

impl clap::Args for Switches {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args([
            switch!("keep_going")
                .short('k')
                .alias("keep-going")
                .help("Print what can be worked out despite errors, and exit with 3"),
            switch!("implicit_deps").help(
                "Count defaults, private attributes, aspects and toolchain types [default: on]",
            ),
            switch!("tool_deps")
                .help("Count what is built for the execution platform [default: on]"),
            switch!("nodep_deps")
                .help("Count the package groups in a rule's visibility [default: on]"),
            switch!("infer_universe_scope")
                .help("Take the query's own patterns as --universe_scope"),
            switch!("strict_test_suite")
                .help("Refuse a suite that lists something other than a test"),
            switch!("graph:factored")
                .help("Give targets with the same edges one box [default: on]"),
            switch!("relative_locations").help("Print paths from the repository's root"),
            switch!("consistent_labels").help("Print canonical repository names"),
        ])
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Switches {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        let given = |name| Some((name, *matches.get_one(name)?));
        Ok(Self(SWITCHES.into_iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|switches| *self = switches)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Label,
    #[value(name = "label_kind")]
    LabelKind,
    Package,
    /// BUILD text
    Build,
    /// A JSON object for each target
    Jsonl,
    /// Graphviz text
    Graph,
    Location,
    Minrank,
    Maxrank,
}

/// Rewrites Bazel's `--noFLAG` into a form that clap takes, and drops a flag that has no effect.
pub(super) fn respelled(argument: OsString) -> Option<OsString> {
    let Some(text) = argument.to_str() else {
        return Some(argument);
    };
    match text
        .strip_prefix("--no")
        .filter(|name| SWITCHES.contains(name))
    {
        Some(name) => Some(format!("--{name}=false").into()),
        None => (!WITHOUT_EFFECT.iter().any(|flag| text.starts_with(flag))).then_some(argument),
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let query = match &args.query_file {
        Some(file) => {
            let text = files::read_text(&super::as_typed(file))?;
            query::parse(file.as_str(), &without_comments(&text))?
        }
        None => query::parse("<query>", &args.words.join(" "))?,
    };
    let workspace = args.workspace.open()?;
    let flags = Flags {
        args,
        rc: &workspace.invocation,
    };
    let style = flags.style()?;
    let options = LoadOptions {
        keeps_sites: true,
        ..LoadOptions::default()
    };
    let graph = Graph::with_options(&workspace, options);
    let answer = query::evaluate(&query, &graph, &flags.options());
    report_printed(&graph);
    let answer = answer?;

    let failures = each_once(answer.failures());
    failures.iter().take(MOST_FAILURES).for_each(output::report);
    if let more @ 1.. = failures.len().saturating_sub(MOST_FAILURES) {
        output::say(&format!("... and {more} more errors"));
    }
    super::caution(answer.caveat(), args.strict)?;
    (args.workspace).report_approximation(&answer.approximation(&style), args.strict)?;
    output::deliver(&answer.render(&style), args.out.as_deref())?;
    if answer.is_empty() {
        output::say("no target matches");
    }
    // The process is about to end, and freeing every package would take a tenth of the run.
    std::mem::forget(answer);
    std::mem::forget(graph);
    Ok(Status::partial_if(!failures.is_empty()))
}

/// Drops the comments of a query file, each of which starts with a `#` outside quotes.
fn without_comments(text: &str) -> String {
    let mut quote = None;
    let mut is_comment = false;
    let is_kept = |letter: &char| {
        match (*letter, quote) {
            ('\n', _) => is_comment = false,
            _ if is_comment => {}
            ('#', None) => is_comment = true,
            ('"' | '\'', None) => quote = Some(*letter),
            (_, Some(open)) if open == *letter => quote = None,
            _ => {}
        }
        !is_comment
    };
    text.chars().filter(is_kept).collect()
}

/// The flags of a query. The command line overrides what .bazelrc gives `bazel query`.
struct Flags<'a> {
    args: &'a Args,
    rc: &'a Invocation,
}

impl Flags<'_> {
    fn switch(&self, name: &str, default: bool) -> bool {
        let given = self.args.switches.0.get(name).copied();
        given.or_else(|| self.rc.switch(name)).unwrap_or(default)
    }

    fn value<'s>(&'s self, given: Option<&'s str>, name: &str) -> Option<&'s str> {
        given.or_else(|| self.rc.last(name)?.value.as_deref())
    }

    fn options(&self) -> query::Options {
        let universe = match self.value(self.args.universe_scope.as_deref(), "universe_scope") {
            Some(list) if !list.is_empty() => {
                Universe::Patterns(list.split(',').map(str::to_owned).collect())
            }
            _ if self.switch("infer_universe_scope", false) => Universe::Inferred,
            _ => Universe::Unset,
        };
        query::Options {
            edges: EdgeKinds {
                implicit: self.switch("implicit_deps", true),
                tool: self.switch("tool_deps", true),
                nodep: self.switch("nodep_deps", true),
            },
            keep_going: self.switch("keep_going", false),
            universe,
            is_strict_about_suites: self.switch("strict_test_suite", false),
        }
    }

    fn style(&self) -> Result<Style> {
        let output = match (self.args.output, self.value(None, "output")) {
            (Some(output), _) => output,
            (None, None) => Output::Label,
            (None, Some(name)) => Output::from_str(name, false).map_err(|_| {
                Diagnostic::error(format!(
                    ".bazelrc asks for the format `{name}`, which bzlgen lacks"
                ))
                .help("pass `--output`")
            })?,
        };
        let format = match output {
            Output::Label => Format::Label,
            Output::LabelKind => Format::LabelKind,
            Output::Package => Format::Package,
            Output::Build => Format::Build,
            Output::Jsonl => Format::Jsonl,
            Output::Graph => Format::Graph,
            Output::Location => Format::Location,
            Output::Minrank => Format::MinRank,
            Output::Maxrank => Format::MaxRank,
        };
        Ok(Style {
            format,
            is_in_dependency_order: matches!(
                self.value(self.args.order.as_deref(), "order_output"),
                Some("deps" | "full")
            ),
            is_factored: self.switch("graph:factored", true),
            has_relative_locations: self.switch("relative_locations", false),
            has_canonical_labels: self.switch("consistent_labels", false),
        })
    }
}
