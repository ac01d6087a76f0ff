//! The result of a query, and what may be missing from it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::nodes::{Id, Nodes, Set};
use super::{Format, Style};
use crate::base::diagnostic::{Diagnostic, count, some_of};
use crate::base::label::Label;
use crate::model::approximation::Approximation;

pub(crate) struct Answer<'g> {
    pub(super) nodes: Nodes<'g>,
    /// The targets are sorted by label, unless they form a path.
    pub(super) targets: Vec<Id>,
}

impl Answer<'_> {
    pub(crate) fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// The errors that were passed over under `--keep_going`.
    pub(crate) fn failures(&self) -> &[Diagnostic] {
        &self.nodes.failures
    }

    /// What the packages that were read rest on. An unknown value bears on the answer if the query
    /// followed edges or read attributes, or if the output shows them.
    pub(crate) fn approximation(&self, style: &Style) -> Approximation {
        let nodes = &self.nodes;
        let shows_attributes =
            style.format.is_structured() || matches!(style.format, Format::Build | Format::Jsonl);
        nodes.graph.approximation(|rule, attribute| {
            shows_attributes
                || nodes.attributes_read.contains(attribute)
                || (nodes.has_read_edges && rule.may_hold_labels(attribute))
        })
    }

    /// One line that says where Bazel might know more.
    pub(crate) fn caveat(&self, style: &Style) -> Option<Diagnostic> {
        let nodes = &self.nodes;
        let mut reasons = Vec::new();
        if !nodes.absent.is_empty() {
            let names = some_of(nodes.absent.iter().map(|it| format!("@{}", it.written())));
            reasons.push(format!("it stops at absent repositories ({names})"));
        }
        if !nodes.passed_over.is_empty() {
            reasons.push(format!(
                "`tests` passes over {}, which may make tests ({})",
                count(nodes.passed_over.len(), "unexpanded call"),
                some_of(nodes.passed_over.iter().map(|id| &nodes.all[*id].label))
            ));
        }
        if !nodes.dangling.is_empty() {
            reasons.push(format!(
                "its universe has {} that cannot be loaded ({})",
                count(nodes.dangling.len(), "label"),
                some_of(&nodes.dangling)
            ));
        }
        if !nodes.outside.is_empty() {
            reasons.push(format!(
                "it follows no edge of {} outside `--universe_scope` ({})",
                count(nodes.outside.len(), "target"),
                some_of(nodes.outside.iter().map(|id| &nodes.all[*id].label))
            ));
        }
        let mut computed = nodes.computed.clone();
        if style.format.is_structured() && nodes.kinds.implicit {
            let lacks_input = |id: &&Id| nodes.is_rule(**id, |it| it.class.has_computed_dependency);
            computed.extend(self.targets.iter().filter(lacks_input));
        }
        if !computed.is_empty() {
            let rules = count(computed.len(), "rule");
            reasons.push(format!("it lacks the computed defaults of {rules}"));
        }
        let message = format!("the answer may be incomplete: {}", reasons.join("; "));
        (!reasons.is_empty()).then(|| Diagnostic::warning(message))
    }

    /// For each position in the result, the positions that it is known to depend on.
    pub(super) fn successors(&self) -> Vec<Vec<usize>> {
        let nodes = &self.nodes;
        let labels = self.targets.iter().map(|id| &nodes.all[*id].label);
        let positions: FxHashMap<&Label, usize> = labels.zip(0..).collect();
        let of_target = |&id: &Id| {
            let followed = nodes.edges(id).map(|next| &nodes.all[next].label);
            let mut all: BTreeSet<usize> = followed
                .filter_map(|it| positions.get(it).copied())
                .collect();
            // Bazel knows the edges among the targets of a wildcard, even where it followed none.
            let wildcards: Vec<&Set> = nodes
                .wildcards
                .iter()
                .filter(|it| it.contains(&id))
                .collect();
            if !wildcards.is_empty() {
                let named = nodes.dependency_labels(id);
                let is_beside =
                    |at: &&usize| wildcards.iter().any(|it| it.contains(&self.targets[**at]));
                all.extend(
                    named
                        .iter()
                        .filter_map(|it| positions.get(it))
                        .filter(is_beside),
                );
            }
            all.into_iter().collect()
        };
        self.targets.iter().map(of_target).collect()
    }
}
