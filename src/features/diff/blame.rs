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
    /// For a definition, the edited ones that it uses, and through how many others.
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

    /// The edited definition that most of `targets` use, and of those the nearest to their macros.
    pub(super) fn edited_definition(&mut self, targets: &[&Described]) -> Option<String> {
        // Their own BUILD files may be the cause.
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
        let (file, name) = self
            .best(routes)
            .or_else(|| self.in_build_file(targets[0]))?;
        Some(format!(
            "{name} in {}",
            self.comparison.after.workspace.display(&file)?
        ))
    }

    /// A BUILD file may call a helper itself, as in `copts = my_copts()`.
    fn in_build_file(&mut self, target: &Described) -> Option<Definition> {
        let workspace = self.comparison.after.workspace;
        let file = workspace.build_file(&target.label.package_id())?;
        let index = FileIndex::read(workspace, &file).filter(|_| !target.context.is_edited)?;
        let used = index.statements.iter().flat_map(|it| index.used_by(it));
        let loaded = used.filter(|(home, _)| *home != file);
        self.best(BTreeMap::from([(loaded.collect(), 1)]))
    }

    /// `routes` has the definitions to start from, and how many targets start from those.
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
            let leads_to_edit = self.comparison.change_behind(file).is_some();
            let Some(index) = leads_to_edit
                .then(|| self.comparison.after.code.of(file))
                .flatten()
            else {
                continue;
            };
            let used = index.definitions(name).flat_map(|it| index.used_by(it));
            pending.extend(
                used.filter(|it| seen.insert(it.clone()))
                    .map(|it| (it, steps + 1)),
            );
            edits.extend(
                self.is_edited(&definition)
                    .then(|| (definition.clone(), steps)),
            );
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
