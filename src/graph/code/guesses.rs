//! The statements of a BUILD file whose targets do not show all that they do.
//!
//! Such a statement branched on an unknown, or handed a function to a rule or to an unknown. All the
//! code behind it then counts. `trace` is asked only whether the statement can have declared more
//! targets.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::trace::{Effect, Effects, Tracer, Unknowns, mutators};
use super::{FileIndex, Global};
use crate::base::label::Label;
use crate::graph::Graph;
use crate::interp::{Form, Statement, Step};
use crate::model::{Package, Rule};

/// A statement of a BUILD file that rests on a guess, or that makes a rule class from its own values.
pub(crate) struct Guess {
    pub(crate) lines: RangeInclusive<usize>,
    /// The digests of the statement and of its inputs, in the order of the file. The inputs are
    /// the other statements whose values it uses.
    digests: Vec<u64>,
    /// The globals and builtins that the statement and its inputs use.
    names: BTreeSet<String>,
    /// The loaded names that the statement and its inputs use.
    pub(crate) loaded: BTreeSet<(Label, String)>,
    /// The string literals of the statement and its inputs. Any of its targets may use them.
    pub(crate) strings: Vec<String>,
    /// Whether an unknown may have decided something, so that the statement may use other labels.
    pub(crate) uses_unknown: bool,
    /// Whether the statement may declare targets that bzlgen did not see.
    pub(crate) hides_targets: bool,
    /// Whether the statement may call `glob()` in a way that bzlgen did not see.
    pub(crate) hides_globs: bool,
}

/// Finds the guesses of packages. Packages with the same unknowns share the work on .bzl files.
#[derive(Default)]
pub(crate) struct Guesses(Mutex<FxHashMap<Unknowns, Arc<Effects>>>);

impl Guesses {
    pub(crate) fn of(&self, package: &Package, graph: &Graph) -> Vec<Guess> {
        let unknowns = Unknowns::of(package);
        let with_code = package
            .rules
            .iter()
            .filter(|it| it.class.is_made_by_a_macro);
        let lines: BTreeSet<_> = with_code
            .map(|it| it.site.as_ref().map(|it| it.line))
            .collect();
        if unknowns == Unknowns::default() && lines.is_empty() {
            return Vec::new();
        }
        let file = package.build_label();
        let Some(build) = FileIndex::read(graph.workspace, &file) else {
            return Vec::new();
        };
        let mut by_unknowns = self.0.lock().unwrap();
        let effects = by_unknowns.entry(unknowns.clone()).or_default().clone();
        drop(by_unknowns);
        let mut tracer = Tracer::new(graph, &unknowns, &effects);
        let mut guesses = Vec::new();
        for (index, statement) in build.statements.iter().enumerate() {
            let own = Some(*statement.lines.start())..=Some(*statement.lines.end());
            let makes_a_class = lines.contains(&None) || lines.range(own).next().is_some();
            let step = &statement.steps[0];
            // An assignment may declare targets too, as in `_ = [rule(name = it) for it in NAMES]`.
            if step.form == Form::Procedure || (step.form == Form::Other && !step.calls.is_empty())
            {
                let effect = tracer.statement(&build, index, false);
                if effect.uses_unknown || makes_a_class {
                    guesses.push(Guess::new(graph, &build, index, effect));
                }
            }
        }
        guesses
    }
}

impl Guess {
    /// A key that stays the same when the statement only moves within its file.
    pub(crate) fn identity(&self) -> impl Ord {
        (&self.digests, &self.loaded)
    }

    /// Whether one of a package's guesses, which are in the order of its file, may have made a rule.
    pub(crate) fn any_may_have_made(all: &[Self], rule: &Rule) -> bool {
        let Some(site) = &rule.site else {
            return !all.is_empty();
        };
        let first_not_before = all.partition_point(|it| *it.lines.end() < site.line);
        (all.get(first_not_before)).is_some_and(|it| it.lines.contains(&site.line))
    }

    /// Whether the statement, or any code behind it, uses one of these functions of `native`.
    pub(crate) fn uses_native(&self, graph: &Graph, functions: &[&str]) -> bool {
        let is_wanted = |name: &String| functions.contains(&name.as_str());
        let has_one = |step: &Step| step.natives.iter().any(is_wanted);
        let mut loaded = self.loaded.iter();
        self.names.iter().any(is_wanted)
            || loaded.any(|(file, name)| graph.code_behind(file, name).steps().any(has_one))
    }

    fn new(graph: &Graph, build: &FileIndex, index: usize, effect: Effect) -> Self {
        let mut used = BTreeSet::new();
        let mut names = BTreeSet::new();
        let mut loaded = BTreeSet::new();
        let mut pending = vec![index];
        while let Some(index) = pending.pop() {
            used.insert(index);
            let all = build.statements[index].uses();
            for name in all.filter(|it| names.insert((*it).clone())) {
                pending.extend(mutators(graph, build, name));
                for global in build.global(name) {
                    match global {
                        Global::Defined(index) => pending.push(*index),
                        Global::Loaded(file, name) => {
                            loaded.insert((file.clone(), name.clone()));
                        }
                    }
                }
            }
        }
        let statements = || used.iter().map(|index| &build.statements[*index]);
        Self {
            lines: build.statements[index].lines.clone(),
            digests: statements().map(|it| it.digest).collect(),
            names,
            loaded,
            strings: statements().flat_map(Statement::strings).cloned().collect(),
            uses_unknown: effect.uses_unknown,
            hides_targets: effect.hides_targets,
            hides_globs: effect.hides_globs,
        }
    }
}
