//! `bzlgen init`: finds the unknowns that matter, and drafts the settings and stubs for them.

mod drafts;
mod skeleton;
mod unknown;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use drafts::{Draft, drafts};
pub(crate) use unknown::Unknown;

use self::unknown::Sightings;
use crate::base::diagnostic::{Diagnostic, Kind, Result};
use crate::base::pattern::Pattern;
use crate::features::macro_test;
use crate::graph::Graph;
use crate::interp::{Findings, LoadOptions, Survey};
use crate::model::{Assumption, Symbol, Usage, Use, gravest};
use crate::workspace::Workspace;

pub(crate) struct Needs {
    /// The unknowns, with the most useful to settle first.
    pub(crate) unknowns: Vec<Unknown>,
    /// The errors of the packages that fail whatever the unknowns are.
    pub(crate) other_failures: Vec<Diagnostic>,
    /// The pins in `bzlgen.toml` for names that none of the evaluated files loads.
    pub(crate) unused_pins: Vec<String>,
}

/// The unknowns by name, as they are found.
#[derive(Default)]
struct Unknowns(BTreeMap<Symbol, Unknown>);

/// Finds the unknowns of the packages that `patterns` reach. `plain` is the workspace as a fresh clone
/// has it, and `fetched` also has the repositories that Bazel has fetched on this machine.
pub(crate) fn needs(plain: &Workspace, fetched: &Workspace, patterns: &[Pattern]) -> Result<Needs> {
    let survey = Survey::default();
    let options = LoadOptions {
        survey: Some(survey.clone()),
        ..LoadOptions::default()
    };
    let graph = Graph::with_options(plain, options);
    let outcomes = graph.load_each(&graph.packages(patterns), true, |package| {
        Ok((Sightings::in_package(&package), package.assumptions))
    })?;
    let mut found = Unknowns::default();
    let mut other_failures = Vec::new();
    for (_, outcome) in outcomes {
        match outcome {
            Ok((sightings, assumptions)) => {
                found.add(&assumptions, |unknown| unknown.packages += 1);
                for (symbol, seen) in sightings {
                    found.entry(&symbol).sightings.absorb(seen);
                }
            }
            Err(error) if error.kind() == Kind::Guessed => {}
            Err(error) => other_failures.push(error),
        }
    }
    for assumptions in macro_test::assumptions_of_cases(&graph)? {
        found.add(&assumptions, |unknown| unknown.cases += 1);
    }
    let findings = survey.findings();
    let is_unused = |pin: &String| !findings.pinned.contains(pin);
    let unused_pins = plain.settings.pins().filter(is_unused).collect();
    found.add_findings(findings);
    let mut unknowns: Vec<_> = found.0.into_values().collect();
    unknowns.sort_by_key(Unknown::rank);
    let real = Graph::new(fetched);
    let constants = (fetched.threads).map(&unknowns, |it| real.interpreter.constant(&it.symbol))?;
    for (unknown, constant) in unknowns.iter_mut().zip(constants) {
        unknown.real = constant;
    }
    Ok(Needs {
        unknowns,
        other_failures,
        unused_pins,
    })
}

impl Unknowns {
    fn entry(&mut self, symbol: &Symbol) -> &mut Unknown {
        (self.0.entry(symbol.clone())).or_insert_with(|| Unknown::new(symbol.clone()))
    }

    /// Records the unknowns of one package or test case, and calls `count` on each.
    fn add(&mut self, assumptions: &[Assumption], count: fn(&mut Unknown)) {
        for assumption in gravest(assumptions) {
            if let Assumption::Unknown(how, symbol) = assumption {
                let unknown = self.entry(symbol);
                unknown.gravest = unknown.gravest.into_iter().chain([*how]).min();
                count(unknown);
            }
        }
    }

    fn add_findings(&mut self, Findings { usages, blamed, .. }: Findings) {
        for symbol in &blamed {
            self.entry(symbol).breaks_loading = true;
        }
        // Once a branch is settled, the code behind it runs. So the unknowns in the same statement
        // are drafted too, which saves the user a second round.
        let statement = |usage: &Usage| (usage.place.file.clone(), usage.statement_line);
        let decides = |it: &Unknown| it.breaks_loading || it.gravest == Some(Use::Branch);
        let mut branching = BTreeSet::new();
        for (symbol, all) in &usages {
            if self.0.get(symbol).is_some_and(decides) {
                branching.extend(all.values().map(statement));
            }
        }
        for (symbol, all) in usages {
            let is_near = all.values().any(|it| branching.contains(&statement(it)));
            if is_near || self.0.contains_key(&symbol) {
                self.entry(&symbol).usages = all.into_values().collect();
            }
        }
    }
}
