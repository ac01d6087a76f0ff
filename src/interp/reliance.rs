//! Which of a file's globals and statements each assumption can reach.
//!
//! An assumption is recorded when a top-level statement makes it. From there it follows the names:
//! to what the statement binds or may change in place, and to every statement that reads those.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::assumed::{Assumed, Assumptions, Moment};
use super::index::Flow;
use crate::model::Assumption;

/// The assumptions that a file inherits before it runs, and the paths along which they can spread.
#[derive(Default)]
pub(super) struct Reliance {
    /// The assumptions that the whole file rests on.
    pub(super) pervasive: Assumptions,
    /// The further assumptions of each name that the file loads.
    pub(super) loaded: BTreeMap<String, Assumptions>,
    /// The flow of each top-level statement, or none if the file does not track its statements.
    pub(super) flows: Vec<Flow>,
}

/// Where assumptions have gone once a file has run.
pub(super) struct Spread {
    pub(super) pervasive: Assumptions,
    pub(super) globals: FxHashMap<String, Assumptions>,
    /// What the names that each statement reads rest on.
    inflows: Vec<Assumptions>,
    ends: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'a> {
    Statement(usize),
    /// What a statement reads.
    Inflow(usize),
    Global(&'a str),
    /// Whatever can be reached through a global, changed in place.
    Changed(&'a str),
}

impl Reliance {
    /// Every assumption that the file inherits.
    pub(super) fn inherited(&self) -> Assumptions {
        let loaded = self.loaded.values().flatten();
        self.pervasive.iter().chain(loaded).cloned().collect()
    }

    pub(super) fn spread(&self, assumed: &Assumed) -> Spread {
        let mut spread = Spread {
            pervasive: self.pervasive.clone(),
            globals: FxHashMap::default(),
            inflows: vec![Assumptions::new(); self.flows.len()],
            ends: self.flows.iter().map(|flow| flow.end).collect(),
        };
        if self.flows.is_empty() {
            spread.pervasive.clone_from(&assumed.all);
            return spread;
        }
        let mut pending: Vec<(Node, &Assumption)> = Vec::new();
        for (offset, assumption) in &assumed.log {
            match spread.statement_at(*offset) {
                Some(index) => pending.push((Node::Statement(index), assumption)),
                None => _ = spread.pervasive.insert(assumption.clone()),
            }
        }
        for (name, assumptions) in &self.loaded {
            pending.extend(assumptions.iter().map(|it| (Node::Global(name), it)));
        }
        let edges = self.edges();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some((node, assumption)) = pending.pop() {
            if !seen.insert((node, assumption)) {
                continue;
            }
            let reached = match node {
                Node::Global(name) => Some(spread.globals.entry(name.to_owned()).or_default()),
                Node::Inflow(index) => Some(&mut spread.inflows[index]),
                Node::Statement(index) if self.flows[index].is_pervasive => {
                    Some(&mut spread.pervasive)
                }
                Node::Statement(_) | Node::Changed(_) => None,
            };
            reached.map(|set| set.insert(assumption.clone()));
            let next = edges.get(&node).into_iter().flatten();
            pending.extend(next.map(|next| (*next, assumption)));
        }
        spread
    }

    fn edges(&self) -> FxHashMap<Node<'_>, Vec<Node<'_>>> {
        let mut edges = FxHashMap::<_, Vec<_>>::default();
        let mut link = |from, to| edges.entry(from).or_default().push(to);
        for (index, flow) in self.flows.iter().enumerate() {
            link(Node::Inflow(index), Node::Statement(index));
            for read in &flow.reads {
                link(Node::Global(read), Node::Inflow(index));
            }
            for exposed in &flow.exposes {
                link(Node::Statement(index), Node::Changed(exposed));
            }
            for bound in &flow.binds {
                link(Node::Statement(index), Node::Global(bound));
                if flow.is_mutable {
                    link(Node::Changed(bound), Node::Global(bound));
                }
                // A value may share parts with its inputs, and with the statement's other results.
                for related in flow.reads.iter().chain(&flow.binds) {
                    link(Node::Changed(bound), Node::Changed(related));
                }
            }
        }
        edges
    }
}

impl Spread {
    fn statement_at(&self, offset: Option<usize>) -> Option<usize> {
        let offset = offset?;
        Some(self.ends.partition_point(|end| *end <= offset)).filter(|at| *at < self.ends.len())
    }

    /// The assumptions that may have reached the code at `moment`, the latest last.
    pub(super) fn at<'a>(&'a self, moment: &Moment, assumed: &'a Assumed) -> Vec<&'a Assumption> {
        let earlier = match self.statement_at(moment.statement) {
            Some(index) => &self.inflows[index],
            None => &assumed.all,
        };
        let own = assumed.log[moment.logged.clone()].iter().map(|(_, it)| it);
        self.pervasive.iter().chain(earlier).chain(own).collect()
    }
}
