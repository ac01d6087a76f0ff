//! Follows dependencies from some rules through the local repositories, and checks each on the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::dependencies::Inspector;
use super::finding::{BuildText, as_warning};
use super::uses::is_limited;
use super::{cycles, macros};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::graph::Graph;
use crate::graph::findings::{Finding, Subject};
use crate::model::Package;

/// Where packages come from.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) graph: &'a Graph<'a>,
    /// A test case's package and its files, in place of the workspace's.
    pub(super) case: Option<(&'a Arc<Package>, &'a [String])>,
}

/// A rule that another needs.
pub(super) struct Edge {
    pub(super) to: Label,
    /// Whether the rule is needed in every configuration.
    pub(super) is_certain: bool,
}

pub(super) type Edges = IndexMap<Label, Vec<Edge>, FxBuildHasher>;

#[derive(Default)]
pub(super) struct Walked {
    pub(super) findings: Vec<Finding>,
    pub(super) failures: BTreeMap<PackageId, Diagnostic>,
    /// Each rule that was checked, with the rules that it needs.
    pub(super) edges: Edges,
}

impl Scope<'_> {
    /// The package that declares a rule.
    pub(super) fn home(self, rule: &Label) -> Option<Arc<Package>> {
        match self.case {
            Some((case, _)) if rule.is_in(&case.id) && case.rule(rule.name()).is_some() => {
                Some(case.clone())
            }
            _ => self.graph.package(&rule.package_id()).ok(),
        }
    }

    pub(super) fn walk(self, roots: &[Label]) -> Result<Walked> {
        let threads = self.graph.workspace.threads;
        let mut walked = Walked::default();
        let mut wave = roots.to_vec();
        while !wave.is_empty() {
            let groups: Vec<_> = wave.chunk_by(Label::shares_package).collect();
            for part in threads.map(&groups, |rules| self.inspect(rules))? {
                walked.edges.extend(part.edges);
                walked.findings.extend(part.findings);
                walked.failures.extend(part.failures);
            }
            wave = next_wave(&wave, &walked.edges);
        }
        walked.findings.extend(cycles::find(self, &walked.edges));
        self.soften_avoidable_faults(&mut walked.findings, roots, &walked.edges);
        Ok(walked)
    }

    /// Makes warnings of the faults that some configurations or platforms never meet.
    fn soften_avoidable_faults(self, findings: &mut [Finding], roots: &[Label], edges: &Edges) {
        let is_needed = certainly_needed(roots, edges);
        for finding in findings {
            let diagnostic = &mut finding.diagnostic;
            let Subject::Named(label) = &finding.subject else {
                continue;
            };
            if diagnostic.check() == Some("no-file")
                && let Some(limited) = self.limited_dependency(label, edges)
            {
                let reason = format!("it is skipped on platforms that {limited} does not suit");
                *diagnostic = as_warning(diagnostic.clone(), &reason);
            }
            if edges.get_index_of(label).is_some_and(|at| !is_needed[at]) {
                let reason = format!("only some configurations need {label}");
                *diagnostic = as_warning(diagnostic.clone(), &reason);
            }
        }
    }

    /// Finds a dependency that suits only some platforms. On the others, the rule is skipped.
    fn limited_dependency<'e>(self, rule: &'e Label, edges: &'e Edges) -> Option<&'e Label> {
        let mut needed = IndexSet::from([rule]);
        let mut next = 0;
        while let Some(&label) = needed.get_index(next) {
            next += 1;
            let package = self.home(label)?;
            if is_limited(package.rule(label.name())?) {
                return Some(label);
            }
            needed.extend(edges.get(label)?.iter().map(|edge| &edge.to));
        }
        None
    }

    /// Checks the rules `labels`, which all lie in one package.
    fn inspect(self, labels: &[Label]) -> Walked {
        let mut walked = Walked::default();
        let mut inspector = Inspector::new(self);
        let mut text = None;
        for label in labels {
            let package = self.home(label);
            let rule = package.as_ref().and_then(|it| it.rule(label.name()));
            let Some((package, rule)) = package.as_deref().zip(rule) else {
                walked.edges.insert(label.clone(), Vec::new());
                continue;
            };
            let (needed, mut faults) = inspector.rule(package, rule);
            faults.extend(macros::misnamed(rule));
            for fault in faults {
                let text = text.get_or_insert_with(|| BuildText::of(self, package));
                walked.findings.push(text.place(package, rule, fault));
            }
            walked.edges.insert(label.clone(), needed);
        }
        walked.failures = inspector.failures;
        walked
    }
}

/// The rules that `wave` needs and that are not checked yet, with those of one package together.
fn next_wave(wave: &[Label], edges: &Edges) -> Vec<Label> {
    let needed = wave.iter().filter_map(|rule| edges.get(rule)).flatten();
    let mut next: Vec<_> = needed
        .filter(|edge| !edges.contains_key(&edge.to))
        .map(|edge| edge.to.clone())
        .collect();
    next.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    next.dedup();
    next
}

fn certainly_needed(roots: &[Label], edges: &Edges) -> Vec<bool> {
    let mut is_needed = vec![false; edges.len()];
    let mut pending: Vec<_> = roots.iter().collect();
    while let Some(label) = pending.pop() {
        if let Some((index, _, needed)) = edges.get_full(label)
            && !std::mem::replace(&mut is_needed[index], true)
        {
            let certain = needed.iter().filter(|edge| edge.is_certain);
            pending.extend(certain.map(|edge| &edge.to));
        }
    }
    is_needed
}
