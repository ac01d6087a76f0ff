//! `bzlgen combine --plan`.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use camino::Utf8Path;

use super::workspace::{WorkspaceArgs, report_printed};
use super::{Status, as_typed, output};
use crate::base::diagnostic::{Diagnostic, Result, count, some_of};
use crate::base::label::Label;
use crate::base::pattern::Pattern;
use crate::features::combine::plan::{Applier, Group, PackagePlan, Planner, Timings, plan_text};
use crate::graph::select::Selector;
use crate::graph::{Graph, Outcomes};
use crate::interp::LoadOptions;
use crate::model::approximation::Approximation;
use crate::model::{Package, Rule};
use crate::workspace::Command;

/// What the command line says of a plan.
pub(super) struct Request<'a> {
    pub(super) patterns: &'a [String],
    pub(super) workspace: &'a WorkspaceArgs,
    pub(super) timings: Option<&'a Utf8Path>,
    pub(super) applies: bool,
    pub(super) is_strict: bool,
    pub(super) out: Option<&'a Utf8Path>,
}

pub(super) fn run(request: &Request) -> Result<Status> {
    let timings = request.timings.map(|it| Timings::open(&as_typed(it)));
    let timings = timings.transpose()?;
    let workspace = request.workspace.open_for(Command::Test)?;
    let patterns = if request.patterns.is_empty() {
        workspace.patterns(&["//..."])?
    } else {
        workspace.patterns(request.patterns)?
    };
    let options = LoadOptions {
        keeps_sites: request.applies,
        keeps_reach: request.applies,
        keeps_globs: true,
        ..LoadOptions::default()
    };
    let graph = Graph::with_options(&workspace, options);
    let outcomes = select(&graph, &patterns)?;
    report_printed(&graph);
    output::report_failures(&outcomes);
    let selections: Vec<_> = outcomes.iter().flat_map(|(_, it)| it).collect();
    let has_failures = selections.len() < outcomes.len();
    if has_failures && selections.is_empty() {
        return Ok(Status::Failed);
    }

    let packages: Vec<_> = selections.iter().map(|(package, _)| package).collect();
    let applier = request.applies.then(|| Applier::new(&graph, &packages));
    let applier = applier.transpose()?;
    let can_edit = |test: &Rule| applier.iter().any(|it| it.refusal(&test.label).is_none());
    let planner = Planner::new(&graph, timings.as_ref())?;
    let plan = |(package, selected): &&(Arc<Package>, Vec<Rule>)| {
        planner.plan(package, selected, can_edit)
    };
    let mut plans = workspace.threads.map(&selections, plan)?;
    for warning in timings.iter().flat_map(Timings::warnings) {
        super::caution(Some(warning), request.is_strict)?;
    }
    (request.workspace).report_approximation(&approximation(&plans), request.is_strict)?;
    if let Some(applier) = &applier {
        apply(applier, &mut plans, request.is_strict)?;
    }

    let to_print = plans.iter().filter(|plan| !plan.to_print.is_empty());
    let texts: Vec<_> = to_print
        .map(|plan| plan_text(&workspace, &plan.package, &plan.to_print))
        .collect();
    output::deliver(&texts.join("\n"), request.out)?;
    say_totals(&plans, applier.as_ref());
    Ok(Status::partial_if(has_failures))
}

/// Each package that the patterns reach, with the tests that they select in it.
fn select(graph: &Graph, patterns: &[Pattern]) -> Result<Outcomes<(Arc<Package>, Vec<Rule>)>> {
    let selector = Selector::new(patterns);
    let with_tests = |package: Arc<Package>| {
        let chosen = selector.in_package(&package);
        if let Some(name) = chosen.missing(&package).next() {
            return Err(package.no_such_target(name));
        }
        let is_chosen = |rule: &&Rule| rule.is_test() && chosen.has(rule.label.name());
        let tests = package.rules.iter().filter(is_chosen).cloned().collect();
        Ok((package, tests))
    };
    let outcomes = graph.reach(patterns)?.into_iter();
    Ok(outcomes
        .map(|(id, package)| (id, package.and_then(with_tests)))
        .collect())
}

/// A test with an unknown value is in no group, so only a guess bears on a plan.
fn approximation(plans: &[PackagePlan]) -> Approximation {
    let mut approximation = Approximation::default();
    for plan in plans {
        if !plan.to_apply.is_empty() || !plan.to_print.is_empty() {
            let package = &plan.package;
            approximation.add(&package.id, &package.assumptions, package.has_guess());
        }
    }
    approximation
}

fn apply(applier: &Applier, plans: &mut [PackagePlan], is_strict: bool) -> Result<()> {
    let edits_any = plans.iter().any(|plan| !plan.to_apply.is_empty());
    let unread = (edits_any && !applier.unread.is_empty()).then(|| {
        let packages = some_of(&applier.unread);
        Diagnostic::warning(format!(
            "packages that do not load may name a test that is removed: {packages}"
        ))
    });
    super::caution(unread, is_strict)?;
    applier.apply(plans)?.iter().for_each(output::report);
    for plan in plans {
        for group in &plan.to_apply {
            let label = plan.package.id.label(group.name());
            output::say(&format!("wrote {label}: {}", group.summary()));
            for caution in group.cautions() {
                output::say(&format!("  {caution}"));
            }
        }
    }
    Ok(())
}

/// Accounts for every test: those that are or can be combined, and the others by reason.
fn say_totals(plans: &[PackagePlan], applier: Option<&Applier>) {
    for conflict in plans.iter().flat_map(|plan| &plan.conflicts) {
        output::say(&format!("kept apart: {conflict}"));
    }
    let applied: Vec<_> = plans.iter().flat_map(|plan| &plan.to_apply).collect();
    let printed: Vec<_> = plans.iter().flat_map(|plan| &plan.to_print).collect();
    let say_total = |groups: &[&Group], verb: &str| {
        let tests = count(groups.iter().map(|group| group.members.len()).sum(), "test");
        output::say(&format!("{tests} {verb} {}", count(groups.len(), "target")));
    };
    if applier.is_some() {
        say_total(&applied, "became");
    }
    if applier.is_none() || !printed.is_empty() {
        say_total(&printed, "can become");
    }
    if let Some(applier) = applier {
        let refusals = plans
            .iter()
            .flat_map(|it| applier.refusals_of(&it.to_print));
        say_by_reason("not edited", refusals);
    }
    let left_out = plans.iter().flat_map(|plan| &plan.left_out);
    say_by_reason("left out", left_out.map(|(test, reason)| (test, *reason)));
}

fn say_by_reason<'a, Reason: Ord + Display>(
    heading: &str,
    tests: impl Iterator<Item = (&'a Label, Reason)>,
) {
    let mut by_reason: BTreeMap<Reason, Vec<&Label>> = BTreeMap::new();
    for (test, reason) in tests {
        by_reason.entry(reason).or_default().push(test);
    }
    for (reason, tests) in by_reason {
        let number = count(tests.len(), "test");
        let first = tests[0];
        output::say(&format!("{heading}: {number} {reason}, such as {first}"));
    }
}
