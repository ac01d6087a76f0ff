//! The graph of reverse dependencies, and the search for all that a change reaches in it.

use std::collections::VecDeque;
use std::fmt;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::node::Node;

/// A node that a change touches directly.
pub(super) struct Seed {
    pub(super) node: Node,
    /// The reason as a sentence, such as `a/BUILD is changed, and it is new`.
    pub(super) cause: String,
    /// Whether what depends on the node is affected too.
    pub(super) spreads: bool,
}

impl Seed {
    pub(super) fn new(node: Node, cause: impl fmt::Display) -> Self {
        Self {
            node,
            cause: cause.to_string(),
            spreads: true,
        }
    }
}

/// What some nodes depend on.
#[derive(Default)]
pub(super) struct Links {
    pub(super) nodes: IndexSet<Node, FxBuildHasher>,
    /// Each link, as the positions in `nodes` of the user and of what it uses.
    pub(super) pairs: Vec<(usize, usize)>,
}

impl Links {
    /// Records that a change to any of `used` reaches `user`.
    pub(super) fn link(&mut self, used: impl IntoIterator<Item = Node>, user: Node) {
        let user = self.nodes.insert_full(user).0;
        for node in used {
            self.pairs.push((user, self.nodes.insert_full(node).0));
        }
    }
}

/// The nodes that some targets depend on, each with its users.
#[derive(Default)]
pub(super) struct ReverseDeps {
    pub(super) nodes: IndexSet<Node, FxBuildHasher>,
    /// For each node, the positions of the nodes that use it directly.
    pub(super) users: Vec<Vec<usize>>,
    /// For each node, whether the targets depend on it. The others only share a package with one.
    pub(super) is_needed: Vec<bool>,
}

impl ReverseDeps {
    pub(super) fn needed(&self) -> impl Iterator<Item = &Node> {
        let all = self.nodes.iter().zip(&self.is_needed);
        all.filter_map(|(node, is_needed)| is_needed.then_some(node))
    }

    pub(super) fn users(&self, node: &Node) -> impl Iterator<Item = &Node> + use<'_> {
        let index = self.nodes.get_index_of(node);
        let users = index.into_iter().flat_map(|index| &self.users[index]);
        users.map(|user| &self.nodes[*user])
    }

    /// Finds all that the seeds reach. The search is breadth first, so each chain is a shortest one.
    pub(super) fn spread(&self, seeds: Vec<Seed>) -> Spread {
        let mut steps = vec![None; self.nodes.len()];
        let mut pending = VecDeque::new();
        // Seeds that do not spread come last, so that they do not block the search.
        for spreads in [true, false] {
            for (seed, it) in seeds.iter().enumerate() {
                if let Some(start) = self.nodes.get_index_of(&it.node)
                    && it.spreads == spreads
                    && steps[start].is_none()
                {
                    steps[start] = Some(Step { seed, from: None });
                    pending.extend(spreads.then_some((start, seed)));
                }
            }
            while let Some((node, seed)) = pending.pop_front() {
                let from = Some(node);
                for &user in &self.users[node] {
                    if steps[user].is_none() {
                        steps[user] = Some(Step { seed, from });
                        pending.push_back((user, seed));
                    }
                }
            }
        }
        Spread { steps, seeds }
    }

    /// The position of `node` if the change reaches it, or else that of `Everything` if it reaches that.
    fn reached(&self, spread: &Spread, node: &Node) -> Option<usize> {
        let nodes = [node, &Node::Everything].into_iter();
        let mut indices = nodes.filter_map(|node| self.nodes.get_index_of(node));
        indices.find(|index| spread.steps[*index].is_some())
    }

    /// The seed from which a change reaches a node, if it does.
    pub(super) fn seed<'s>(&self, spread: &'s Spread, node: &Node) -> Option<&'s Seed> {
        Some(&spread.seeds[spread.steps[self.reached(spread, node)?]?.seed])
    }

    /// The path from a seed to `node`, which is empty if the change does not reach the node.
    pub(super) fn chain<'a>(&'a self, spread: &Spread, node: &'a Node) -> Vec<&'a Node> {
        let last = self.reached(spread, node);
        let indices = std::iter::successors(last, |index| spread.steps[*index]?.from);
        let mut chain: Vec<_> = indices.map(|index| &self.nodes[index]).collect();
        chain.reverse();
        if chain.last().is_some_and(|last| *last != node) {
            chain.push(node);
        }
        chain
    }
}

/// How a node was reached: from which seed, and through which node before it.
#[derive(Clone, Copy)]
struct Step {
    seed: usize,
    from: Option<usize>,
}

/// The way to each node of a `ReverseDeps` that a change reaches.
pub(super) struct Spread {
    steps: Vec<Option<Step>>,
    seeds: Vec<Seed>,
}
