//! Finds the edited function or constant behind a change.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::groups::Described;
use crate::base::label::Label;
use crate::graph::Graph;
use crate::graph::change::Comparison;
use crate::graph::code::{Definition, FileIndex};

pub(super) struct Blame<'a> {
    comparison: &'a Comparison<'a>,
    /// The .bzl files, by the names that call stacks have for them.
    files: FxHashMap<String, Label>,
    /// For each definition, the edited definitions that it uses, and the number of steps to each.
    edits_behind: FxHashMap<Definition, Vec<(Definition, usize)>>,
}

impl<'a> Blame<'a> {
    pub(super) fn new(comparison: &'a Comparison<'a>) -> Self {
        let graph = comparison.after;
        let named = |file: Label| Some((graph.workspace.display(&file)?, file));
        Self {
            comparison,
            files: graph.load_graph().into_keys().filter_map(named).collect(),
            edits_behind: FxHashMap::default(),
        }
    }

    /// Names the edited definition that most of `targets` use. In a tie, the one nearest to their
    /// macros wins.
    pub(super) fn edited_definition(&mut self, targets: &[&Described]) -> Option<String> {
        // If every target's BUILD file is edited, those edits may be the cause.
        if targets.iter().all(|target| target.context.is_edited) {
            return None;
        }
        let mut routes = BTreeMap::<Vec<Definition>, usize>::new();
        for target in targets {
            let macros = target.stack.windows(2).filter_map(|calls| {
                let file = self.files.get(&*calls[1].file)?;
                Some((file.clone(), calls[0].function.to_string()))
            });
            *routes.entry(macros.collect()).or_default() += 1;
        }
        let best = self.best(routes);
        let (file, name) = best.or_else(|| self.in_build_file(targets[0]))?;
        let path = self.comparison.after.workspace.display(&file)?;
        Some(format!("{name} in {path}"))
    }

    /// Looks among the names that the target's BUILD file uses itself, as in `copts = my_copts()`.
    fn in_build_file(&mut self, target: &Described) -> Option<Definition> {
        let workspace = self.comparison.after.workspace;
        let file = workspace.build_file(&target.label.package_id())?;
        let index = FileIndex::read(workspace, &file).filter(|_| !target.context.is_edited)?;
        let used = index.statements.iter().flat_map(|it| index.used_by(it));
        let loaded = used.filter(|(home, _)| *home != file);
        self.best(BTreeMap::from([(loaded.collect(), 1)]))
    }

    /// Picks the edited definition that most targets reach. `routes` has each stack of macros, with
    /// the number of targets that it made.
    fn best(&mut self, routes: BTreeMap<Vec<Definition>, usize>) -> Option<Definition> {
        let mut scores = BTreeMap::<Definition, (usize, Reverse<usize>)>::new();
        for (starts, targets) in routes {
            let mut reached = Vec::new();
            for (depth, start) in starts.iter().rev().enumerate() {
                // At the same number of steps, the inner macro is the nearer.
                let ranked = |(edited, steps)| (edited, steps * starts.len() + depth);
                reached.extend(self.edits_behind(start).into_iter().map(ranked));
            }
            reached.sort_unstable();
            reached.dedup_by(|a, b| a.0 == b.0);
            for (edited, distance) in reached {
                let (covered, Reverse(distances)) = scores.entry(edited).or_default();
                *covered += targets;
                *distances += distance * targets;
            }
        }
        let best = scores.into_iter().max_by_key(|(_, score)| *score);
        best.map(|(edited, _)| edited)
    }

    fn edits_behind(&mut self, start: &Definition) -> Vec<(Definition, usize)> {
        if let Some(known) = self.edits_behind.get(start) {
            return known.clone();
        }
        let mut edits = Vec::new();
        let mut seen = FxHashSet::from_iter([start.clone()]);
        let mut pending = VecDeque::from([(start.clone(), 0)]);
        while let Some((definition, steps)) = pending.pop_front() {
            let (file, name) = &definition;
            // Parsing a file is worth it only if it leads to an edit.
            if self.comparison.change_behind(file).is_some()
                && let Some(index) = self.comparison.after.code.of(file)
            {
                let used = index.definitions(name).flat_map(|it| index.used_by(it));
                let new = used.filter(|it| seen.insert(it.clone()));
                pending.extend(new.map(|it| (it, steps + 1)));
                if self.is_edited(&definition) {
                    edits.push((definition.clone(), steps));
                }
            }
        }
        self.edits_behind.insert(start.clone(), edits.clone());
        edits
    }

    fn is_edited(&self, (file, name): &Definition) -> bool {
        let digest = |graph: &Graph| Some(graph.code.of(file)?.definitions(name).next()?.digest);
        self.comparison.change_of(file).is_some()
            && self.comparison.before.and_then(digest) != digest(self.comparison.after)
    }
}
