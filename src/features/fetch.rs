//! Loads packages only so that the repositories which they need are fetched.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Diagnostic, Kind, Result};
use crate::base::label::Label;
use crate::base::pattern::Pattern;
use crate::graph::Graph;
use crate::graph::deps::{EdgeKinds, aspect_applications};
use crate::graph::select::Selector;
use crate::model::{Assumption, Target};

const EVERY_EDGE: EdgeKinds = EdgeKinds {
    implicit: true,
    tool: true,
    nodep: true,
};

#[derive(Default)]
pub(crate) struct Loaded {
    /// The assumptions of each package that the patterns reach.
    pub(crate) assumptions: Vec<Vec<Assumption>>,
    pub(crate) failures: Vec<Diagnostic>,
}

pub(crate) fn load(graph: &Graph, patterns: &[Pattern], follows_deps: bool) -> Result<Loaded> {
    let mut loaded = Loaded::default();
    let mut roots = BTreeSet::new();
    let selector = Selector::new(patterns);
    let outcomes = graph.load_each(&graph.packages(patterns), true, |package| {
        let chosen = selector.in_package(&package);
        chosen.check_names(&package)?;
        let named = chosen.named().map(|name| package.id.label(name));
        let rules = package
            .rules
            .iter()
            .map(|rule| rule.label.clone())
            .filter(|it| chosen.has(it.name()));
        let roots: Vec<_> = rules.chain(named).filter(|_| follows_deps).collect();
        Ok((roots, package.assumptions.clone()))
    })?;
    for (_, outcome) in outcomes {
        match outcome {
            Ok((rules, assumptions)) => {
                roots.extend(rules);
                loaded.assumptions.push(assumptions);
            }
            Err(error) => loaded.failures.push(error),
        }
    }
    loaded.failures.extend(load_deps(graph, roots)?);
    Ok(loaded)
}

/// Loads all that some targets depend on, one level at a time, and returns the errors.
fn load_deps(graph: &Graph, mut level: BTreeSet<Label>) -> Result<Vec<Diagnostic>> {
    let mut seen = level.clone();
    let mut failures = Vec::new();
    while !level.is_empty() {
        graph.keep(&level.iter().map(Label::package_id).collect::<BTreeSet<_>>())?;
        let mut next = BTreeSet::new();
        for label in &level {
            let package = match graph.package(&label.package_id()) {
                Ok(package) => package,
                Err(error) => {
                    // Why a repository is absent is reported by itself.
                    failures.extend(
                        (error.kind() != Kind::AbsentRepository && !failures.contains(&error))
                            .then_some(error),
                    );
                    continue;
                }
            };
            let Some(target) = package.target(label) else {
                continue;
            };
            next.extend(graph.query_edges(&package, target, EVERY_EDGE));
            if let Target::Rule(rule) = target {
                let aspects = aspect_applications(rule, EVERY_EDGE).into_iter();
                next.extend(
                    aspects
                        .flat_map(|(_, aspect)| &aspect.implicit)
                        .map(|it| it.label.clone()),
                );
            }
        }
        next.retain(|label| seen.insert(label.clone()));
        level = next;
    }
    Ok(failures)
}
