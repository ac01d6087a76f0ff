//! `bzlgen affected`.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use serde_json::json;

use super::revisions::RevisionArgs;
use super::workspace::WorkspaceArgs;
use super::{Status, as_typed, output};
use crate::base::diagnostic::{Diagnostic, Result, count, some_of};
use crate::base::paths::{self, Slashed, normalised};
use crate::base::pattern::{Pattern, Scope};
use crate::features::affected::{self, Entry, Extras, Impact, Source};
use crate::graph::change::sides::Span;
use crate::graph::failures::by_cause;
use crate::graph::select::filters::Filters;
use crate::interp;
use crate::model::approximation::status;
use crate::model::{Filter, Rule};
use crate::workspace::bazelrc::{Bazelrc, Invocation};
use crate::workspace::{Command, Options, Workspace};

const MOST_ERRORS: usize = 3;

/// List the targets that a change can alter or break
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bzlgen affected --tests origin/main...HEAD > tests.txt
  bzlgen affected --files lib/parser.cc --why //app:main_test")]
pub(super) struct Args {
    #[command(flatten)]
    compared: RevisionArgs,
    /// Keep the tests that `bazel test PATTERN` would run
    #[arg(long)]
    tests: bool,
    /// Keep the targets that `bazel build PATTERN` would build, which leaves out `manual` ones
    #[arg(long, conflicts_with = "tests")]
    build: bool,
    #[command(flatten)]
    filters: FilterArgs,
    /// Take these files as changed, in place of revisions
    #[arg(long, value_name = "FILE", num_args = 0.., conflicts_with = "revisions")]
    files: Option<Vec<Utf8PathBuf>>,
    /// Print the shortest chain from the change to this target
    #[arg(long, value_name = "LABEL")]
    why: Option<String>,
    #[arg(long, value_enum, default_value_t = Format::Label)]
    output: Format,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

/// Bazel's flags that choose among the targets. CI may give Bazel others, so none applies unasked.
#[derive(clap::Args)]
#[command(next_help_heading = "Bazel's filters")]
struct FilterArgs {
    /// Apply a config of .bazelrc, and with it the filters that .bazelrc gives the command
    #[arg(long, value_name = "NAME")]
    config: Vec<String>,
    /// Keep the tests with one of these tags, and drop those with a tag that follows a `-`
    #[arg(
        long = "test_tag_filters",
        value_name = "TAGS",
        allow_hyphen_values = true,
        requires = "tests"
    )]
    tags: Vec<String>,
    /// Keep the tests of these sizes
    #[arg(
        long = "test_size_filters",
        value_name = "SIZES",
        allow_hyphen_values = true,
        requires = "tests"
    )]
    sizes: Vec<String>,
    /// Keep the tests with these timeouts
    #[arg(
        long = "test_timeout_filters",
        value_name = "TIMEOUTS",
        allow_hyphen_values = true,
        requires = "tests"
    )]
    timeouts: Vec<String>,
    /// Keep the tests of these languages, such as `py` for `py_test`
    #[arg(
        long = "test_lang_filters",
        value_name = "LANGUAGES",
        allow_hyphen_values = true,
        requires = "tests"
    )]
    languages: Vec<String>,
    /// With `--build`, keep or drop targets by their tags
    #[arg(
        long = "build_tag_filters",
        value_name = "TAGS",
        allow_hyphen_values = true,
        requires = "build"
    )]
    build_tags: Vec<String>,
}

impl FilterArgs {
    /// The flags as Bazel takes them. A filter comes last, so that it overrides a config's.
    fn flags(&self) -> Vec<String> {
        let lists = [
            ("config", &self.config),
            ("test_tag_filters", &self.tags),
            ("test_size_filters", &self.sizes),
            ("test_timeout_filters", &self.timeouts),
            ("test_lang_filters", &self.languages),
            ("build_tag_filters", &self.build_tags),
        ];
        let spell = |(name, values): (&str, &Vec<String>)| {
            let flags = values.iter().map(|value| format!("--{name}={value}"));
            flags.collect::<Vec<_>>()
        };
        lists.into_iter().flat_map(spell).collect()
    }

    /// The flags that decide the filters. Only a config brings in those of .bazelrc.
    fn invocation(&self, workspace: &Workspace, command: &str) -> Result<Invocation> {
        let none = Bazelrc::default();
        let rc = if self.config.is_empty() {
            &none
        } else {
            &workspace.rc
        };
        let invocation = rc.resolve(command, &self.flags(), std::env::consts::OS)?;
        match invocation.undefined_configs.first() {
            Some(undefined) => Err(undefined.clone().into_error()),
            None => Ok(invocation),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A label or a pattern on each line, for Bazel's `--target_pattern_file`
    Label,
    /// A JSON object on each line, with the cause
    Jsonl,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let _ = std::thread::Builder::new().spawn(interp::warm_up);
    let mut options = Options {
        command: Command::Test,
        is_compared: true,
        ..args.compared.options(&args.workspace)?
    };
    options.bazel_flags.extend(args.filters.flags());
    if let Some(files) = &args.files {
        let files: Vec<_> = files.iter().map(|it| absolute(it)).collect::<Result<_>>()?;
        let gone = some_of(files.iter().filter(|file| file.symlink_metadata().is_err()));
        if !gone.is_empty() {
            output::warn(format!("not found, and so taken as deleted: {gone}"));
        }
        // Git is not needed here, unless it holds files that the checkout leaves out.
        let sparse = Span::new(&options, &[]).ok();
        let Some(span) = sparse.filter(|it| it.checkout.repository.is_sparse()) else {
            return answer(args, &interp::open(&options)?, Source::Files(&files));
        };
        let status = answer(args, &span.open_after()?.workspace, Source::Files(&files));
        return span.checkout.fault().and(status);
    }
    let span = Span::new(&options, &args.compared.revisions)?;
    let after = span.open_after()?;
    answer(args, &after.workspace, Source::Revisions(&span))
}

/// Makes a path absolute, and resolves the links in those of its folders that exist.
fn absolute(file: &Utf8Path) -> Result<Utf8PathBuf> {
    let error = |error| Diagnostic::error(format!("cannot find `{file}`: {error}"));
    let path = normalised(paths::absolute(as_typed(file)).map_err(error)?);
    // No such file can have been deleted, and taking it so would hide the one that is meant.
    let is_odd = file.as_str().contains(char::is_control) || file.as_str().ends_with(' ');
    if is_odd && path.symlink_metadata().is_err() {
        let error = Diagnostic::error(format!("there is no file {:?}", file.as_str()));
        return Err(error.help("give each name as an argument of its own, without a line end; `tr -d '\\r'` removes carriage returns"));
    }
    if file.as_str().starts_with('"') && path.symlink_metadata().is_err() {
        let error = Diagnostic::error(format!("there is no file {file}"));
        return Err(error.help(
            "git quotes unusual names, unless it is given `-z`; pass its output through `xargs -0`",
        ));
    }
    // A link counts as itself. Any other file gets the spelling that the disk has for it.
    let resolved = path
        .ancestors()
        .skip(path.is_symlink().into())
        .find_map(|folder| {
            let rest = path.strip_prefix(folder).ok()?;
            Some(normalised(folder.real().ok()?.child(rest)))
        });
    Ok(resolved.unwrap_or(path))
}

fn answer(args: &Args, workspace: &Workspace, source: Source) -> Result<Status> {
    workspace.warnings.iter().for_each(output::report);
    let command = if args.build { "build" } else { "test" };
    let invocation = args.filters.invocation(workspace, command)?;
    let filters = Filters::new(&invocation, |text| Ok(text.to_owned()))?;
    let graph = affected::graph(workspace);
    let subject = args.why.as_ref().map(|text| subject(workspace, text));
    let subject = subject.transpose()?;
    let mut patterns = workspace.patterns(&args.compared.patterns())?;
    patterns.extend(subject.clone());
    let impact = affected::find(&graph, source, &[&patterns], &Extras::default())?;
    // An assumption can only widen the answer, so it is shown only on request.
    if args.compared.strict || args.workspace.caveats {
        let approximation = graph.approximation(Rule::may_hold_labels);
        (args.workspace).report_approximation(&approximation, args.compared.strict)?;
    }
    let mut is_partial = !impact.failures.is_empty();
    if let Some(subject) = &subject {
        explain(&impact, subject, args.output)?;
    } else {
        let entries = if args.tests {
            let mut selection = graph.tests(&patterns)?;
            filters.apply_where_known(&mut selection);
            let is_new = |it: &&Diagnostic| !impact.failures.values().any(|known| known == *it);
            for error in selection.failures.iter().filter(is_new) {
                is_partial = true;
                output::report(error);
            }
            impact.tests(&patterns, &selection)?
        } else {
            let tags = invocation.value("build_tag_filters").unwrap_or_default();
            let filter = Filter::of_tags(tags.split(',').filter(|it| !it.is_empty()));
            impact.targets(&patterns, args.build.then_some(&filter))?
        };
        let lines: IndexSet<_> = entries.iter().map(|it| line(it, args.output)).collect();
        output::print(&lines.into_iter().collect::<String>())?;
        report_failures(&impact);
        report_unobserved(&impact);
        if let Some(cause) = impact.everything() {
            output::say(&format!("everything is affected: {cause}"));
        }
        let noun = if args.tests { "test" } else { "target" };
        output::say(&summary(&impact, &entries, noun));
    }
    // Freeing a large graph takes a tenth of the run.
    std::mem::forget(impact);
    std::mem::forget(graph);
    Ok(Status::partial_if(is_partial))
}

fn subject(workspace: &Workspace, text: &str) -> Result<Pattern> {
    let pattern = workspace.pattern(text, &workspace.folder)?;
    if pattern.is_negative || pattern.scope == Scope::Below {
        return Err(Diagnostic::error(format!(
            "`--why` takes one label, or `PACKAGE:all`, and not `{text}`"
        )));
    }
    Ok(pattern)
}

fn explain(impact: &Impact, subject: &Pattern, format: Format) -> Result<()> {
    let (cause, chain) = impact.why(subject)?.unzip();
    let chain = chain.unwrap_or_default();
    output::print(&match (format, &cause) {
        (Format::Jsonl, _) => format!(
            "{}\n",
            json!({"label": subject.text, "cause": cause, "chain": chain})
        ),
        (Format::Label, Some(cause)) => format!("{cause}\n  {}\n", chain.join("\n  ")),
        (Format::Label, None) => format!("{} is not affected\n", subject.text),
    })?;
    report_failures(impact);
    Ok(())
}

fn line(entry: &Entry, format: Format) -> String {
    let object = match format {
        Format::Label => return for_pattern_file(entry),
        Format::Jsonl => json!({
            "label": entry.pattern,
            "kind": entry.kind.as_deref(),
            "test": entry.is_test,
            "tags": entry.tags,
            "status": status(entry.is_exact),
            "cause": entry.cause,
        }),
    };
    format!("{object}\n")
}

/// In a file of patterns, `#` starts a comment and a space at the end is dropped. A wildcard stands
/// in for a label that would be misread.
fn for_pattern_file(entry: &Entry) -> String {
    let label = &entry.pattern;
    if !label.contains('#') && !label.ends_with(' ') {
        return format!("{label}\n");
    }
    if label.starts_with('-') {
        return String::new();
    }
    let package = label.split(':').next().unwrap_or_default();
    let wildcard = match package.split_once('#') {
        Some((start, _)) => format!("{}/...", &start[..start.rfind('/').unwrap_or(0)]),
        None => format!("{package}:all"),
    };
    if entry.tags.iter().any(|tag| tag == "manual") {
        output::warn(format!(
            "no file of patterns can name `{label}`; give it to Bazel as an argument"
        ));
    }
    format!("{wildcard}\n")
}

/// Says what made the answer wider because it was not observed, and how to narrow it.
fn report_unobserved(impact: &Impact) {
    if let Some((files, repos)) = impact.unused_files() {
        output::say(&format!(
            "note: no target uses {}, so the users of {} count, whose rules did not run and may read any file; `bzlgen fetch --deps` runs them, and `nothing` under `[affected]` in bzlgen.toml exempts a file",
            some_of(files),
            some_of(repos)
        ));
    }
    if impact.lacks_a_resolution {
        output::say(
            "note: only one revision's modules are resolved, so all count as changed; `--fetch` resolves both",
        );
    }
}

fn report_failures(impact: &Impact) {
    let causes = by_cause(impact.failures.iter());
    for (error, packages) in causes.iter().take(MOST_ERRORS) {
        let note = format!("affected whole, with their users: {}", some_of(packages));
        output::report(&(*error).clone().note(note));
    }
    let others = causes.iter().skip(MOST_ERRORS);
    let others = some_of(others.flat_map(|(_, packages)| packages));
    if !others.is_empty() {
        let error = Diagnostic::error(format!("affected whole, for other errors: {others}"));
        output::report(&error.help("`bzlgen expand --keep-going` shows them"));
    }
}

/// Counts the entries, as in `3 tests and 1 pattern`.
pub(super) fn tally(entries: &[Entry], noun: &str) -> String {
    let rules = count(entries.iter().filter(|it| it.kind.is_some()).count(), noun);
    match wildcards(entries).count() {
        0 => rules,
        patterns => format!("{rules} and {}", count(patterns, "pattern")),
    }
}

fn wildcards(entries: &[Entry]) -> impl Iterator<Item = &Entry> {
    (entries.iter()).filter(|entry| entry.kind.is_none() && !entry.pattern.starts_with('-'))
}

fn summary(impact: &Impact, entries: &[Entry], noun: &str) -> String {
    let files = count(impact.changed_files, "changed file");
    let text = format!("{} affected by {files}", tally(entries, noun));
    match wildcards(entries).next() {
        Some(Entry { pattern, .. }) if impact.everything().is_none() => format!(
            "{text}\nnote: a pattern stands for targets that only Bazel can name; `--why {pattern}` gives the reason"
        ),
        _ => text,
    }
}
