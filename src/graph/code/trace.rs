//! Follows the unknowns of a package through code, to each step that they may decide.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FileIndex, Global};
use crate::base::label::Label;
use crate::graph::Graph;
use crate::interp::{Form, Step};
use crate::model::{Assumption, Package, Use};
use crate::workspace::BUILD_FILES;

/// The longest chain of other names for an unknown that is followed. It also ends a cycle.
const DEEPEST_ALIAS: usize = 8;

/// How unknowns bear on a piece of code.
#[derive(Clone, Copy, Default)]
pub(super) struct Effect {
    pub(super) uses_unknown: bool,
    pub(super) hides_targets: bool,
    pub(super) hides_globs: bool,
}

/// The names from absent repositories that one package rests on.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Unknowns {
    /// The names whose values decided a branch, or went where no attribute shows them.
    decisive: BTreeSet<Arc<str>>,
    called: BTreeSet<Arc<str>>,
}

/// A file, the position of a statement in it, and whether that is given unknown arguments.
type Visit = (Label, usize, bool);
pub(super) type Effects = Mutex<FxHashMap<Visit, Effect>>;

impl Unknowns {
    pub(super) fn of(package: &Package) -> Self {
        let mut unknowns = Self::default();
        for assumption in &package.assumptions {
            let (names, symbol) = match assumption {
                Assumption::Unknown(Use::Branch | Use::Hidden, it) => (&mut unknowns.decisive, it),
                Assumption::Unknown(Use::Call, it) => (&mut unknowns.called, it),
                _ => continue,
            };
            names.insert(symbol.name.clone());
        }
        // A rule class built by an unknown function does not show that function's arguments, so it
        // counts as a branch.
        for rule in &package.rules {
            if rule.class.is_computed && rule.is_unexpanded() {
                unknowns.decisive.insert(rule.kind().into());
            }
        }
        unknowns
    }
}

/// The top-level statements that change one of a file's own values in place, or that hand it to a
/// helper which may. A call with a `name` is taken to declare targets instead.
pub(super) fn mutators(graph: &Graph, file: &FileIndex, name: &str) -> Vec<usize> {
    let mutates = |step: &Step| !step.mutates.is_empty();
    let is_mutator = |position: &usize| {
        let step = &file.statements[*position].steps[0];
        let mut helpers = step.calls.iter().filter(|_| !step.passes_name);
        mutates(step) || helpers.any(|it| may_call(graph, file, it, mutates))
    };
    let candidates = file.mutators(name).iter().copied();
    candidates.filter(is_mutator).collect()
}

/// Whether any code behind a global has a step that `is_wanted`.
fn may_call(graph: &Graph, file: &FileIndex, name: &str, is_wanted: fn(&Step) -> bool) -> bool {
    file.global(name).iter().any(|global| {
        let closure = match global {
            Global::Defined(_) if BUILD_FILES.contains(&file.file.name()) => return true,
            Global::Defined(_) => graph.code_behind(&file.file, name),
            Global::Loaded(from, exported) => graph.code_behind(from, exported),
        };
        closure.steps().any(is_wanted)
    })
}

/// The parameters of a function, and of the functions inside it.
fn parameters(steps: &[Step]) -> impl Iterator<Item = &String> {
    let headings = steps.iter().filter(|it| it.form == Form::Function);
    headings.flat_map(|it| &it.binds)
}

pub(super) struct Tracer<'a> {
    graph: &'a Graph<'a>,
    unknowns: &'a Unknowns,
    effects: &'a Effects,
    /// The statements being traced, so that a cycle ends.
    open: Vec<Visit>,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(graph: &'a Graph<'a>, unknowns: &'a Unknowns, effects: &'a Effects) -> Self {
        Self {
            graph,
            unknowns,
            effects,
            open: Vec::new(),
        }
    }

    pub(super) fn statement(
        &mut self,
        file: &FileIndex,
        index: usize,
        has_unknown_arguments: bool,
    ) -> Effect {
        let visit = (file.file.clone(), index, has_unknown_arguments);
        if let Some(known) = self.effects.lock().unwrap().get(&visit) {
            return *known;
        }
        if self.open.contains(&visit) {
            return Effect::default();
        }
        self.open.push(visit.clone());
        let steps = &file.statements[index].steps;
        let mut unknown_names = FxHashSet::default();
        if has_unknown_arguments {
            unknown_names.extend(parameters(steps));
        }
        // A loop can carry an unknown back to an earlier line, so repeat until no name is added.
        let effect = loop {
            let known = unknown_names.len();
            let effect = self.steps(file, steps, &mut unknown_names, has_unknown_arguments);
            if unknown_names.len() == known || steps.len() == 1 {
                break effect;
            }
        };
        self.open.pop();
        self.effects.lock().unwrap().insert(visit, effect);
        effect
    }

    fn steps<'s>(
        &mut self,
        file: &FileIndex,
        steps: &'s [Step],
        unknown_names: &mut FxHashSet<&'s String>,
        has_unknown_arguments: bool,
    ) -> Effect {
        let mut effect = Effect::default();
        // Each open block has its depth, and whether an unknown decides if it runs.
        let mut blocks = Vec::<(usize, bool)>::new();
        let mut may_have_left = false;
        // A function that is held in a variable or in a value may be any that the code names.
        let mut calls_a_variable = has_unknown_arguments && steps[0].form != Form::Function;
        let has_inner_function = steps[1..].iter().any(|it| it.form == Form::Function);
        for step in steps {
            let is_closed = |(depth, _): &mut (usize, bool)| {
                *depth > step.depth || (*depth == step.depth && step.form != Form::Alternative)
            };
            while blocks.pop_if(is_closed).is_some() {}
            let is_guarded = may_have_left || blocks.iter().any(|(_, is_unknown)| *is_unknown);
            let own = self.step(file, step, unknown_names, is_guarded);
            let is_unknown = is_guarded || own.uses_unknown;
            if matches!(step.form, Form::Condition | Form::Alternative) {
                blocks.push((step.depth, is_unknown));
            }
            if is_unknown {
                unknown_names.extend(step.binds.iter().chain(&step.mutates));
                let is_local =
                    |name| has_inner_function || steps.iter().any(|it| it.binds.contains(name));
                calls_a_variable |= step.calls.iter().any(is_local);
            }
            may_have_left |= is_guarded && step.form == Form::Exit;
            if is_unknown {
                // The outermost call of `rule(name = "a", deps = A if UNKNOWN else B)` always runs.
                let calls = if is_guarded {
                    &step.calls
                } else {
                    &step.branching_calls
                };
                let graph = self.graph;
                let reaches = |is_wanted: fn(&Step) -> bool| {
                    (calls.iter()).any(|name| may_call(graph, file, name, is_wanted))
                };
                effect.hides_targets |= (is_guarded
                    && (step.form == Form::Procedure || step.passes_name))
                    || step.branch_passes_name
                    || reaches(|it| it.passes_name);
                effect.hides_globs |= step.calls_glob() || reaches(Step::calls_glob);
            }
            effect.absorb(own);
            effect.uses_unknown |= is_unknown;
        }
        if calls_a_variable {
            unknown_names.extend(parameters(&steps[1..]));
            effect.hides_targets |= (steps.iter())
                .any(|it| it.branch_passes_name || (has_inner_function && it.passes_name));
            for name in steps.iter().flat_map(|it| &it.names) {
                effect.absorb_hidden(self.global(file, name, true));
                effect.hides_globs |= may_call(self.graph, file, name, Step::calls_glob);
            }
            effect.hides_globs |= steps.iter().any(Step::calls_glob);
        }
        effect
    }

    fn step(
        &mut self,
        file: &FileIndex,
        step: &Step,
        unknown_names: &FxHashSet<&String>,
        is_guarded: bool,
    ) -> Effect {
        let mut effect = Effect::default();
        let mut has_unknown_arguments = is_guarded;
        let callee = step.calls.first();
        for name in &step.names {
            let mut own = self.global(file, name, false);
            own.uses_unknown |= unknown_names.contains(name);
            // An unknown inside the called function does not make its arguments unknown.
            has_unknown_arguments |= own.uses_unknown && callee != Some(name);
            effect.absorb(own);
        }
        for name in &step.names {
            // The callee may pass its own unknown to a function among its arguments.
            if has_unknown_arguments || (effect.uses_unknown && callee != Some(name)) {
                effect.absorb_hidden(self.global(file, name, true));
            }
        }
        // A call of an unknown without a `name` leaves no unexpanded call, but may declare targets.
        let callee = callee.filter(|_| step.form == Form::Procedure && !step.passes_name);
        if callee.is_some_and(|name| self.is_called_unknown(file, name, 0)) {
            effect.uses_unknown = true;
            effect.hides_targets = true;
        }
        effect
    }

    /// Whether a global is an unknown that the package called, or a value that is made from one.
    fn is_called_unknown(&self, file: &FileIndex, name: &str, depth: usize) -> bool {
        let is_inner = |file: &FileIndex, name: &str| {
            depth < DEEPEST_ALIAS && self.is_called_unknown(file, name, depth + 1)
        };
        file.global(name).iter().any(|global| match global {
            Global::Defined(index) => {
                let statement = &file.statements[*index];
                statement.form() != Form::Function
                    && statement.flow.is_mutable
                    && statement.uses().any(|it| is_inner(file, it))
            }
            Global::Loaded(from, exported) => match self.graph.code.of(from) {
                Some(from) => is_inner(&from, exported),
                None => self.unknowns.called.contains(exported.as_str()),
            },
        })
    }

    fn global(&mut self, file: &FileIndex, name: &str, has_unknown_arguments: bool) -> Effect {
        let mut effect = Effect::default();
        for global in file.global(name) {
            match global {
                Global::Defined(index) if file.statements[*index].form() == Form::Function => {
                    effect.absorb(self.statement(file, *index, has_unknown_arguments));
                }
                Global::Defined(index) => {
                    // Loading never runs the code of a rule or an aspect.
                    let may_hold_macros = file.statements[*index].flow.is_mutable;
                    for index in mutators(self.graph, file, name).into_iter().chain([*index]) {
                        effect.absorb(self.statement(
                            file,
                            index,
                            has_unknown_arguments && may_hold_macros,
                        ));
                    }
                }
                Global::Loaded(from, exported) => match self.graph.code.of(from) {
                    Some(from) => {
                        effect.absorb(self.global(&from, exported, has_unknown_arguments));
                    }
                    None => {
                        effect.uses_unknown |= self.unknowns.decisive.contains(exported.as_str());
                    }
                },
            }
        }
        effect
    }
}

impl Effect {
    fn absorb(&mut self, other: Self) {
        self.uses_unknown |= other.uses_unknown;
        self.absorb_hidden(other);
    }

    fn absorb_hidden(&mut self, other: Self) {
        self.hides_targets |= other.hides_targets;
        self.hides_globs |= other.hides_globs;
    }
}
