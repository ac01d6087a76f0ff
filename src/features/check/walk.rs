//! Follows dependencies from some rules through the local repositories, and checks each on the way.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::dependencies::Inspector;
use super::finding::{BuildText, as_warning};
use super::focus::Focus;
use super::inputs::Stage;
use super::outputs::{self, Output};
use super::reach::Reach;
use super::unexpanded::{CallCache, Calls};
use super::uses::is_limited;
use super::{cycles, locations, macros};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::graph::Graph;
use crate::graph::findings::Finding;
use crate::model::Package;

/// Where packages come from.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) graph: &'a Graph<'a>,
    /// A test case's package and its files, in place of the workspace's.
    pub(super) case: Option<(&'a Arc<Package>, &'a [String])>,
    pub(super) focus: Option<Focus<'a>>,
    pub(super) calls: &'a CallCache,
}

/// A rule that another needs.
pub(super) struct Edge {
    pub(super) to: Label,
    /// Whether the rule is needed in every configuration.
    pub(super) is_certain: bool,
    /// The stage at which its files are sure to be needed.
    pub(super) needed_at: Option<Stage>,
}

pub(super) type Edges = IndexMap<Label, Vec<Edge>, FxBuildHasher>;

#[derive(Default)]
pub(super) struct Walked {
    pub(super) findings: Vec<Finding>,
    /// The faults that have been found, each with the stage at which Bazel meets it. They become
    /// `findings` once it is known how far Bazel takes each rule.
    suspected: Vec<(Finding, Stage)>,
    /// The rules that suit only some platforms.
    pub(super) limited: Vec<Label>,
    /// The rules outside the package in focus that have a label of it.
    pub(super) users_of_focus: Vec<Label>,
    outputs: Vec<Output>,
    pub(super) failures: BTreeMap<PackageId, Diagnostic>,
    /// Each rule that was checked, with the rules that it needs.
    pub(super) edges: Edges,
}

impl Walked {
    /// Adds a rule of which only the limit matters, as if it needed the limiting rule directly.
    fn add_known(&mut self, rule: &Label, limit: Option<&Label>) {
        self.limited.extend(limit.filter(|it| *it == rule).cloned());
        let edge = limit.filter(|it| *it != rule).map(|limit| Edge {
            to: limit.clone(),
            is_certain: false,
            needed_at: None,
        });
        self.edges.insert(rule.clone(), Vec::from_iter(edge));
    }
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

    /// Whether the faults of a rule are wanted.
    pub(super) fn is_wanted(self, rule: &Label) -> bool {
        self.focus.is_none_or(|focus| rule.is_in(&focus.package.id))
    }

    pub(super) fn unexpanded_calls(self, package: &Package) -> Arc<Calls> {
        let is_case = (self.case).is_some_and(|(case, _)| std::ptr::eq(&raw const **case, package));
        self.calls.of(package, is_case)
    }

    pub(super) fn walk(self, roots: &[Label]) -> Result<Walked> {
        let threads = self.graph.workspace.threads;
        let mut walked = Walked::default();
        let mut wave = match self.focus {
            Some(focus) => focus
                .package
                .rules
                .iter()
                .map(|it| it.label.clone())
                .collect(),
            None => roots.to_vec(),
        };
        while !wave.is_empty() {
            let groups: Vec<_> = wave.chunk_by(Label::shares_package).collect();
            for part in threads.map(&groups, |rules| self.inspect(rules))? {
                walked.edges.extend(part.edges);
                walked.suspected.extend(part.suspected);
                walked.limited.extend(part.limited);
                walked.users_of_focus.extend(part.users_of_focus);
                walked.outputs.extend(part.outputs);
                walked.failures.extend(part.failures);
            }
            wave = next_wave(&wave, &walked.edges);
        }
        let cycles = cycles::find(self, &walked.edges).into_iter();
        (walked.suspected).extend(cycles.map(|it| (it, Stage::Resolved)));
        let reach = Reach::new(roots, &walked.edges, &walked.limited);
        let roots: FxHashSet<_> = roots.iter().collect();
        for (mut finding, stage) in std::mem::take(&mut walked.suspected) {
            let reason = finding.label().and_then(|rule| {
                let reason = reach.why_short_of(stage, rule)?;
                let is_passed_over = self.focus.is_some() && !roots.contains(rule);
                Some(if is_passed_over {
                    format!("wildcards pass over {rule}")
                } else {
                    reason
                })
            });
            if let Some(reason) = reason {
                finding.diagnostic = as_warning(finding.diagnostic, &reason);
            }
            walked.findings.push(finding);
        }
        let is_asked_for = |rule: &Label| roots.contains(rule) && reach.suits_every_platform(rule);
        for (label, fault) in outputs::conflicts(self, &walked.outputs, is_asked_for) {
            if let Some(package) = self.home(&label)
                && let Some(rule) = package.rule(label.name())
            {
                let text = BuildText::of(self, &package);
                walked.findings.push(text.place(&package, rule, fault));
            }
        }
        Ok(walked)
    }

    /// Checks the rules `labels`, which all lie in one package.
    fn inspect(self, labels: &[Label]) -> Walked {
        let mut walked = Walked::default();
        let mut inspector = Inspector::new(self);
        let mut text = None;
        let surroundings = self.focus.map(|focus| focus.surroundings);
        for label in labels {
            if let Some(known) = surroundings.filter(|it| it.has(label)) {
                walked.add_known(label, known.limit_of(label));
                continue;
            }
            let package = self.home(label);
            let rule = package.as_ref().and_then(|it| it.rule(label.name()));
            let Some((package, rule)) = package.as_deref().zip(rule) else {
                walked.edges.insert(label.clone(), Vec::new());
                continue;
            };
            walked
                .limited
                .extend(is_limited(rule).then(|| label.clone()));
            if !self.is_wanted(label) {
                let (needed, uses_focus) = inspector.edges(package, rule);
                walked
                    .users_of_focus
                    .extend(uses_focus.then(|| label.clone()));
                walked.edges.insert(label.clone(), needed);
                continue;
            }
            let (needed, mut faults) = inspector.rule(package, rule);
            faults.extend(macros::misnamed(rule));
            faults.extend(locations::undeclared(self, package, rule));
            for fault in faults {
                let text = text.get_or_insert_with(|| BuildText::of(self, package));
                let stage = fault.stage;
                (walked.suspected).push((text.place(package, rule, fault), stage));
            }
            walked.outputs.extend(outputs::of(rule));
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
