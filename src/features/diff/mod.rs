//! What differs between the targets of two revisions.

mod blame;
mod blocks;
mod edits;
mod effective;
mod groups;
mod json;
mod markdown;
mod packages;
mod setup;
mod templates;
mod text;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use blocks::Block;
use groups::Described;
pub(crate) use markdown::render as markdown;
use packages::Context;
pub(crate) use setup::warnings;
pub(crate) use text::render as text;

use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::{Label, PackageId};
use crate::base::tree::changes::Edit;
use crate::graph::Graph;
use crate::graph::change::Comparison;
use crate::graph::change::sides::{Side, Span};
use crate::interp::LoadOptions;
use crate::model::approximation::Approximation;
use crate::model::{Assumption, Rule};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    Text,
    Jsonl,
    Label,
    Markdown,
}

/// A target that differs.
#[derive(Clone, Copy)]
enum Change<'a> {
    Added(&'a Rule),
    Removed(&'a Rule),
    Changed(&'a Rule, &'a Rule),
}

impl<'a> Change<'a> {
    /// The target after the change, or before it if it is removed.
    fn target(self) -> &'a Rule {
        let (Self::Added(target) | Self::Removed(target) | Self::Changed(_, target)) = self;
        target
    }
}

/// One package that loads on both sides, or exists on only one.
struct Compared<T> {
    id: PackageId,
    changes: Vec<T>,
    /// The assumptions of both sides.
    assumptions: Vec<Assumption>,
    /// Whether the package reads a changed file. Otherwise it is the same, whatever was assumed.
    reads_change: bool,
    /// A line that says which calls such as `package()` or `exports_files()` differ.
    remark: Option<String>,
    /// The file and name of each Starlark rule class that the package's targets use.
    rules: BTreeSet<(Label, Arc<str>)>,
}

/// A package that could not be compared.
pub(crate) struct Failure {
    pub(crate) package: PackageId,
    /// The package's error before and after the change.
    pub(crate) errors: [Option<Diagnostic>; 2],
    /// Whether anything that the package reads differs.
    is_edited: bool,
}

#[derive(Default)]
pub(crate) struct Report {
    /// The output, in the formats that have a line for each target.
    pub(crate) lines: String,
    /// The changes, for the formats that show a shared change once.
    blocks: Vec<Block>,
    summary: String,
    /// How many targets differ.
    pub(crate) differing: usize,
    pub(crate) compared: usize,
    pub(crate) approximation: Approximation,
    pub(crate) failures: Vec<Failure>,
    /// The differences that no attribute shows: calls such as `package()`, and files that define rules.
    pub(crate) remarks: Vec<String>,
}

/// Compares the targets that `patterns` select on either side.
pub(crate) fn compare(
    span: &Span,
    sides: &[Side; 2],
    patterns: &[String],
    output: Output,
) -> Result<Report> {
    let options = LoadOptions {
        keeps_stacks: output != Output::Label,
        ..LoadOptions::default()
    };
    let graphs = sides
        .each_ref()
        .map(|side| Graph::with_options(&side.workspace, options.clone()));
    let changes = span.changes()?;
    let comparison = Comparison::new(&changes, Some(&graphs[0]), &graphs[1]);
    let mut report = Report::default();
    let outcome = if matches!(output, Output::Text | Output::Markdown) {
        packages::compare(&comparison, &graphs, patterns, Described::new).map(|packages| {
            let changes = report.gather(packages, &comparison);
            report.blocks = blocks::of(&changes, &comparison);
            report.summary = blocks::summary(&changes, &report);
        })
    } else {
        let line = |change: Change, context: Context| match output {
            Output::Jsonl => json::line(change, context.is_approximate),
            _ => format!("{}\n", change.target().label),
        };
        packages::compare(&comparison, &graphs, patterns, line)
            .map(|packages| report.lines = report.gather(packages, &comparison).concat())
    };
    // A fault of git comes first, since it may have caused any other.
    span.checkout.fault().and(outcome).map(|()| report)
}

impl Report {
    /// Counts the packages, and returns their changes.
    fn gather<T>(
        &mut self,
        outcomes: Vec<Result<Compared<T>, Failure>>,
        comparison: &Comparison,
    ) -> Vec<T> {
        let mut changes = Vec::new();
        let mut rules = BTreeSet::new();
        for outcome in outcomes {
            match outcome {
                Ok(package) => {
                    self.compared += 1;
                    // An edit may show only in a branch that was not taken, or in an unknown.
                    let mut assumptions = package.assumptions.iter();
                    let bears =
                        package.reads_change && assumptions.any(Assumption::is_unknown_or_guess);
                    (self.approximation).add(&package.id, &package.assumptions, bears);
                    changes.extend(package.changes);
                    self.remarks.extend(package.remark);
                    rules.extend(package.rules);
                }
                Err(failure) => self.failures.push(failure),
            }
        }
        self.remarks.extend(changed_rule_files(&rules, comparison));
        self.differing = changes.len();
        changes
    }
}

/// A line for each changed file that defines one of `rules`, or that such a file loads.
fn changed_rule_files(rules: &BTreeSet<(Label, Arc<str>)>, comparison: &Comparison) -> Vec<String> {
    let graph = comparison.after;
    let mut uses = BTreeMap::<String, BTreeMap<&str, BTreeSet<&str>>>::new();
    for (home, kind) in rules {
        if comparison.change_behind(home).is_none() {
            continue;
        }
        for file in graph.code.with_loads(home) {
            let change = comparison.change_of(&file);
            if change.is_some_and(|it| it.edit != Edit::Added) {
                let verb = if file == *home {
                    "defines"
                } else {
                    "is loaded to define"
                };
                let name = graph.workspace.display(&file).unwrap_or_default();
                let verbs = uses.entry(name).or_default();
                verbs.entry(verb).or_default().insert(kind);
            }
        }
    }
    let line = |(name, uses): (String, BTreeMap<&str, BTreeSet<&str>>)| {
        let parts: Vec<_> = uses
            .iter()
            .map(|(verb, kinds)| format!("{verb} {}", some_of(kinds)))
            .collect();
        format!("{name} differs, and {}", parts.join("; it "))
    };
    uses.into_iter().map(line).collect()
}

impl Failure {
    /// Whether both sides fail for one reason.
    pub(crate) fn is_alike(&self) -> bool {
        matches!(&self.errors, [Some(before), Some(after)] if before.message() == after.message())
    }

    /// Whether the change neither causes the failure nor can be hidden by it.
    pub(crate) fn is_unrelated(&self) -> bool {
        self.is_alike() && !self.is_edited
    }
}
