//! Following edges: dependencies, their reverse, and paths.

use std::mem;

use rustc_hash::FxHashMap;

use super::nodes::{Broken, Id, Nodes, Set};
use crate::base::diagnostic::Result;
use crate::graph::deps::EdgeKinds;

impl Nodes<'_> {
    /// The targets in `from`, and what they depend on through at most `depth` edges.
    pub(super) fn deps(&mut self, from: &Set, depth: Option<usize>, broken: Broken) -> Result<Set> {
        let mut reached = from.clone();
        let mut level: Vec<Id> = from.iter().copied().collect();
        // Bazel comes to an aspect's attributes by way of the dependency that it is applied to.
        let mut of_aspects: Vec<Id> = Vec::new();
        for _ in 0..depth.unwrap_or(usize::MAX) {
            if level.is_empty() && of_aspects.is_empty() {
                break;
            }
            if let Some(scope) = &self.scope {
                (self.outside).extend(level.extract_if(.., |id| !scope.contains(id)));
            }
            self.expand(&level, broken)?;
            let mut next = mem::take(&mut of_aspects);
            for edges in level.iter().filter_map(|id| self.all[*id].edges.as_ref()) {
                next.extend(&edges.own);
                of_aspects.extend(&edges.of_aspects);
            }
            next.retain(|id| reached.insert(*id));
            level = next;
        }
        Ok(reached)
    }

    /// Some targets and all that they depend on, with the edges of each. As in Bazel, a target is
    /// in the universe even if only an edge that the query does not count leads to it.
    pub(super) fn universe(&mut self, roots: &Set) -> Result<Set> {
        let counted = mem::replace(&mut self.kinds, EdgeKinds::ALL);
        let absent = self.absent.clone();
        let universe = self.deps(roots, None, Broken::IsSkipped)?;
        self.kinds = counted;
        if counted != EdgeKinds::ALL {
            // What is missing beyond an edge that does not count is no reason for a warning.
            self.absent = absent;
            self.computed.clear();
            self.dangling.clear();
            self.all.iter_mut().for_each(|node| node.edges = None);
            self.deps(&universe, Some(1), Broken::IsSkipped)?;
        }
        Ok(universe)
    }

    /// The targets in `universe` that depend on `to` through at most `depth` edges. The universe must
    /// be a result of `deps`, so that its edges are known.
    pub(super) fn rdeps(&self, universe: &Set, to: &Set, depth: Option<usize>) -> Set {
        let mut users = vec![Vec::new(); self.all.len()];
        for &user in universe {
            self.edges(user)
                .for_each(|dependency| users[dependency].push(user));
        }
        let mut reached: Set = to.intersection(universe).copied().collect();
        let mut done = 0;
        for _ in 0..depth.unwrap_or(usize::MAX) {
            let level = done..reached.len();
            if level.is_empty() {
                break;
            }
            done = level.end;
            for at in level {
                let id = reached[at];
                reached.extend(&users[id]);
            }
        }
        reached
    }

    /// The targets along a shortest path, or none if there is no path.
    pub(super) fn some_path(&mut self, from: &Set, to: &Set) -> Result<Set> {
        // Bazel refuses a broken dependency even where the path does not pass it.
        self.deps(from, None, Broken::Fails)?;
        let mut reached: Set = self.sorted(from).into_iter().collect();
        let mut parents = FxHashMap::default();
        let mut next = 0;
        while let Some(&id) = reached.get_index(next) {
            if to.contains(&id) {
                let backwards: Vec<Id> =
                    std::iter::successors(Some(id), |id| parents.get(id).copied()).collect();
                return Ok(backwards.into_iter().rev().collect());
            }
            for dependency in self.edges(id) {
                if reached.insert(dependency) {
                    parents.insert(dependency, id);
                }
            }
            next += 1;
        }
        Ok(Set::default())
    }
}
