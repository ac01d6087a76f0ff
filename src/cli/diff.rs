//! `bzlgen diff`.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::revisions::RevisionArgs;
use super::workspace::WorkspaceArgs;
use super::{Status, output};
use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::features::diff::{self, Failure, Output};
use crate::graph::change::sides::{Side, Span};
use crate::graph::failures::by_cause;

/// Show which targets an edit adds, removes or changes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bzlgen diff
  bzlgen diff main...HEAD --output label --exit-code -- //some/folder/...")]
pub(super) struct Args {
    #[command(flatten)]
    compared: RevisionArgs,
    #[arg(long, value_enum, default_value = "text")]
    output: Output,
    /// In text, list every target that shares a change, and not only the first three
    #[arg(long)]
    full_lists: bool,
    /// The most that Markdown may take; the default fits a comment on GitHub
    #[arg(long, value_name = "N", default_value_t = 60_000, value_parser = clap::value_parser!(u32).range(1000..))]
    max_bytes: u32,
    /// Exit with status 1 if a target differs
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    workspace: WorkspaceArgs,
}

impl ValueEnum for Output {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Text, Self::Jsonl, Self::Label, Self::Markdown]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Text => (
                "text",
                "For people: a change that targets share is shown once",
            ),
            Self::Jsonl => ("jsonl", "A JSON object for each target that differs"),
            Self::Markdown => ("markdown", "As text, for a pull request"),
            Self::Label => ("label", "The label of each target that differs"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}

pub(super) fn run(args: &Args) -> Result<Status> {
    let options = args.compared.options(&args.workspace)?;
    let span = Span::new(&options, &args.compared.revisions)?;
    let sides = span.open_both()?;
    let report = diff::compare(&span, &sides, &args.compared.patterns(), args.output);
    let mut problems = diff::warnings(&span, &sides);
    problems.iter().for_each(output::report);
    let report = report?;
    let (unrelated, related): (Vec<_>, Vec<_>) =
        report.failures.iter().partition(|it| it.is_unrelated());
    let errors = errors(&related, &sides);
    errors.iter().for_each(output::report);
    let passed_over = passed_over(&unrelated);
    problems.extend(errors);
    problems.extend(passed_over.clone());
    problems.extend(report.approximation.warning(args.workspace.detail()));
    let colour = output::wants_colour();
    match args.output {
        Output::Text => output::print(&diff::text(&report, colour, args.full_lists))?,
        Output::Markdown => {
            output::print(&diff::markdown(&report, &problems, args.max_bytes as usize))?;
        }
        Output::Jsonl | Output::Label => {
            output::print(&report.lines)?;
            for remark in &report.remarks {
                output::warn(format!("a change that no attribute shows: {remark}"));
            }
        }
    }
    passed_over.iter().for_each(output::report);
    (args.workspace).report_approximation(&report.approximation, args.compared.strict)?;
    Ok(match report.differing {
        _ if !related.is_empty() => Status::Partial,
        1.. if args.exit_code => Status::Failed,
        0 if args.exit_code && !unrelated.is_empty() => Status::Partial,
        _ => Status::Fine,
    })
}

fn passed_over(unrelated: &[&Failure]) -> Option<Diagnostic> {
    let first = &unrelated.first()?.package;
    let help = format!("`bzlgen expand {first}:all` shows the error");
    let packages = some_of(unrelated.iter().map(|failure| &failure.package));
    let message = format!("not compared, for the same error on both sides: {packages}");
    Some(Diagnostic::warning(message).help(help))
}

fn errors(failures: &[&Failure], sides: &[Side; 2]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for (index, Side { place, .. }) in sides.iter().enumerate() {
        // An error on both sides is shown as it is now.
        let shown = failures.iter().filter(|it| index == 1 || !it.is_alike());
        let of_side = shown.filter_map(|it| Some((&it.package, it.errors[index].as_ref()?)));
        for (error, packages) in by_cause(of_side) {
            let note = format!(
                "not compared, for this error {place}: {}",
                some_of(packages)
            );
            errors.push(error.clone().context(place).note(note));
        }
    }
    errors
}
