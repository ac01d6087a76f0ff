//! Which of a file's globals and statements each assumption can reach.
//!
//! An assumption is recorded when a top-level statement makes it. From there it follows the names:
//! to what the statement binds or may change in place, and to every statement that reads those.

use rustc_hash::FxHashMap;

use super::assumed::{Assumed, Assumptions, Moment};
use super::index::Flow;
use crate::model::Assumption;

/// What a file starts from.
#[derive(Default)]
pub(super) struct Reliance {
    /// What all of it rests on.
    pub(super) pervasive: Assumptions,
    /// What the names that it loads rest on beyond that.
    pub(super) loaded: FxHashMap<String, Assumptions>,
    /// Empty unless its statements are marked.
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
    /// All that may reach the file before it runs.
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
        pending.extend(
            self.loaded.iter().flat_map(|(name, assumptions)| {
                assumptions.iter().map(|it| (Node::Global(name), it))
            }),
        );
        let (edges, mut seen) = (self.edges(), rustc_hash::FxHashSet::default());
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
                // It may share parts with what it was made from, and with what was made beside it.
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

    /// What may have reached the code at a moment. The latest come last.
    pub(super) fn at<'a>(&'a self, moment: &Moment, assumed: &'a Assumed) -> Vec<&'a Assumption> {
        let earlier = match self.statement_at(moment.statement) {
            Some(index) => &self.inflows[index],
            None => &assumed.all,
        };
        let own = assumed.log[moment.logged.clone()].iter().map(|(_, it)| it);
        self.pervasive.iter().chain(earlier).chain(own).collect()
    }
}
