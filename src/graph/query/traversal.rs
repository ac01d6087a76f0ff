//! Following edges: dependencies, their reverse, and paths.

use rustc_hash::FxHashMap;

use super::nodes::{Id, Nodes, Set};
use crate::base::diagnostic::Result;

impl Nodes<'_> {
    /// The targets in `from`, and what they depend on through at most `depth` edges.
    pub(super) fn deps(&mut self, from: &Set, depth: Option<usize>) -> Result<Set> {
        let mut reached = from.clone();
        let mut level: Vec<Id> = from.iter().copied().collect();
        // Bazel comes to an aspect's attributes by way of the dependency that it is applied to.
        let mut of_aspects: Vec<Id> = Vec::new();
        for _ in 0..depth.unwrap_or(usize::MAX) {
            if level.is_empty() && of_aspects.is_empty() {
                break;
            }
            self.expand(&level)?;
            let mut next = std::mem::take(&mut of_aspects);
            for edges in level.iter().filter_map(|id| self.all[*id].edges.as_ref()) {
                next.extend(&edges.own);
                of_aspects.extend(&edges.of_aspects);
            }
            next.retain(|id| reached.insert(*id));
            level = next;
        }
        Ok(reached)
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
        self.deps(from, None)?;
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
