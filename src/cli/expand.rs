//! `bzlgen expand`.

use std::collections::BTreeSet;
use std::sync::Arc;

use clap::ValueEnum;

use super::output::Held;
use super::workspace::{WorkspaceArgs, report_printed};
use super::{Status, output};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::graph::select::Selector;
use crate::graph::select::picks::{Picks, pick};
use crate::graph::{Graph, Outcomes};
use crate::interp::LoadOptions;
use crate::model::approximation::Tally;
use crate::model::render::{Detail, Format};
use crate::model::{Assumption, Package, Use, Weight};

/// Show the targets that BUILD files and their macros declare
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bzlgen expand //some/package:all --stack
  bzlgen expand some/package/BUILD:12 --attr tags,deps
  bzlgen expand --keep-going --output label -- //... -//third_party/...")]
pub(super) struct Args {
    /// Bazel's target patterns, a macro call's name, a source file, or a line as BUILD:LINE; put
    /// `--` before a negative one
    #[arg(value_name = "PATTERN", default_value = "...")]
    patterns: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    output: Output,
    /// Report broken packages and print the rest, with exit status 3
    #[arg(long, short, alias = "keep_going")]
    keep_going: bool,
    /// Show the macro calls that made each target
    #[arg(long)]
    stack: bool,
    /// Show only these attributes; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    attr: Vec<String>,
    /// Treat a package that is only approximate as broken
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Output {
    /// BUILD text
    #[default]
    Build,
    /// A JSON object for each rule
    Jsonl,
    Label,
    #[value(name = "label_kind")]
    LabelKind,
    /// A line for each package: exact, approximate or failed
    Package,
}

/// What is kept of a package until it is printed.
struct Expanded {
    text: Held,
    assumptions: Vec<Assumption>,
    notes: Vec<String>,
    /// With `--attr`, this holds the names of all attributes that the package's rules can have.
    attributes: BTreeSet<Arc<str>>,
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let workspace = args.workspace.open()?;
    let picks = Picks::read(&workspace, &args.patterns)?;
    let options = LoadOptions {
        keeps_stacks: args.stack,
        keeps_sites: picks.names_targets(),
        keeps_names: picks.names_targets(),
        keeps_reach: matches!(args.output, Output::Build | Output::Jsonl),
        ..LoadOptions::default()
    };
    let graph = Graph::with_options(&workspace, options);
    let packages = graph.packages(&picks.patterns);
    let selector = Selector::new(&picks.patterns);
    let outcomes = graph.load_each(&packages, args.keep_going, |mut package| {
        let all = package.rules.len();
        let notes = pick(&workspace, &mut package, &picks, &selector)?;
        if args.strict {
            refuse_approximation(&package)?;
        }
        let attributes = keep_attributes(&mut package, &args.attr);
        Ok(Expanded {
            text: render(&package, package.rules.len() == all, args),
            assumptions: package.assumptions,
            notes,
            attributes,
        })
    })?;
    if let (false, Some((_, Err(error)))) = (args.keep_going, outcomes.last()) {
        report_printed_by(&graph, &outcomes);
        let error = error.clone();
        return Err(if packages.len() > 1 {
            error.help("`--keep-going` prints the packages that do load")
        } else {
            error
        });
    }
    report_printed(&graph);
    print(&outcomes, args.output)?;
    output::report_failures(&outcomes);
    report_odd_attributes(&outcomes, &args.attr);
    report_assumptions(&outcomes, args);
    let is_partial = outcomes.iter().any(|(_, outcome)| outcome.is_err());
    // The process is about to end, and freeing every module would take a tenth of a short run.
    std::mem::forget((graph, outcomes));
    Ok(Status::partial_if(is_partial))
}

/// Shows what `print()` gave up to the package that failed. Other threads may have gone further, so
/// those packages are loaded again.
fn report_printed_by(graph: &Graph, outcomes: &Outcomes<Expanded>) {
    if !graph.interpreter.printed().is_empty() {
        let again = Graph::new(graph.workspace);
        for (id, _) in outcomes {
            drop(again.load(id));
        }
        report_printed(&again);
    }
}

fn refuse_approximation(package: &Package) -> Result<()> {
    let Some(first) = package.assumptions.first() else {
        return Ok(());
    };
    let mut tally = Tally::default();
    tally.add(&package.assumptions);
    let error = Diagnostic::error(format!("`--strict` refuses this package, which {first}"));
    Err(tally.advise(error.in_package(&package.id)))
}

/// Applies `--attr`. Returns the names of all the attributes that the rules can have.
fn keep_attributes(package: &mut Package, wanted: &[String]) -> BTreeSet<Arc<str>> {
    let mut known = BTreeSet::new();
    for rule in package.rules.iter_mut().filter(|_| !wanted.is_empty()) {
        let set = rule.attrs.iter().map(|(name, _)| name);
        known.extend(rule.class.attrs.keys().chain(set).cloned());
        (rule.attrs).retain(|(name, _)| wanted.iter().any(|it| **it == **name));
    }
    known
}

fn render(package: &Package, is_whole: bool, args: &Args) -> Held {
    let mut text = Held::default();
    let mut add_rules =
        |format| package.render_in_pieces(&package.rules, format, |piece| text.push(piece));
    match args.output {
        Output::Build if package.rules.is_empty() && package.is_exact() => {}
        Output::Build => text.push(&build_text(package, is_whole, args)),
        Output::Jsonl => add_rules(Format::Jsonl),
        Output::Label => add_rules(Format::Label),
        Output::LabelKind => add_rules(Format::LabelKind),
        Output::Package => text.push(&format!("{} {}\n", package.status(), package.id)),
    }
    text
}

fn build_text(package: &Package, is_whole: bool, args: &Args) -> String {
    if args.workspace.caveats {
        package.with_caveats(&package.assumptions, Detail::Full)
    } else if is_whole {
        package.with_caveats(&package.assumptions, Detail::Brief)
    } else {
        package.with_caveats(&package.assumptions_of_rules(), Detail::Brief)
    }
}

fn print(outcomes: &Outcomes<Expanded>, format: Output) -> Result<()> {
    let mut separator = "";
    let mut separate = || output::print(std::mem::replace(&mut separator, "\n"));
    for (id, outcome) in outcomes {
        match (outcome, format) {
            (Ok(expanded), _) => {
                for note in &expanded.notes {
                    output::say(&format!("note: {note}"));
                }
                let lists_labels = matches!(format, Output::Label | Output::LabelKind);
                if lists_labels && expanded.assumptions.iter().any(may_change_labels) {
                    output::say(&format!("warning: {id} is approximate"));
                }
                if format == Output::Build && !expanded.text.is_empty() {
                    separate()?;
                }
                expanded.text.print()?;
            }
            (Err(_), Output::Build) => {
                separate()?;
                output::print(&format!("# {id} (failed)\n"))?;
            }
            (Err(_), Output::Package) => output::print(&format!("failed {id}\n"))?,
            (Err(_), _) => {}
        }
    }
    Ok(())
}

/// A marker such as `<unknown X>` in a name comes from `Use::Text`.
fn may_change_labels(assumption: &Assumption) -> bool {
    assumption.weight() == Weight::Guess || matches!(assumption, Assumption::Unknown(Use::Text, _))
}

fn report_odd_attributes(outcomes: &Outcomes<Expanded>, wanted: &[String]) {
    let loaded = outcomes.iter().filter_map(|(_, it)| it.as_ref().ok());
    let known: BTreeSet<_> = loaded.flat_map(|it| &it.attributes).cloned().collect();
    let is_odd = |name: &&String| *name != "name" && !known.contains(name.as_str());
    for name in wanted.iter().filter(is_odd) {
        let warning = Diagnostic::warning(format!("no rule here has an attribute `{name}`"));
        output::report(&warning.suggest(name, &known));
    }
}

fn report_assumptions(outcomes: &Outcomes<Expanded>, args: &Args) {
    let mut tally = Tally::default();
    for (_, outcome) in outcomes {
        match outcome {
            Ok(expanded) => tally.add(&expanded.assumptions),
            Err(_) => tally.add_failure(),
        }
    }
    let Some(headline) = tally.headline() else {
        return;
    };
    // The comments above the one package have said it all.
    let is_said = args.output == Output::Build && outcomes.len() == 1;
    output::report(&match (args.workspace.detail(), is_said) {
        (Detail::Full, true) => headline,
        (Detail::Brief, true) => tally.advise(headline),
        (detail, false) => tally.describe(headline, detail),
    });
}
