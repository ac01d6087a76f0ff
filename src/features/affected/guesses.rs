//! What code might have done, had a branch on an unknown gone the other way.
//!
//! The unknown is followed by name through the index of the code: to what is assigned from it or
//! under it, and into every function that is called with it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::mentions::Place;
use super::reverse_deps::Node;
use crate::base::label::Label;
use crate::graph::code::{CodeIndex, FileIndex, Global};
use crate::interp::{Form, Statement, Step};
use crate::model::{Assumption, Package, Rule, Use};
use crate::workspace::BUILD_FILES;

/// A statement of a BUILD file that rests on a guess.
pub(super) struct Guess {
    pub(super) lines: RangeInclusive<usize>,
    pub(super) digest: u64,
    /// The digests of the other statements in the BUILD file whose values this one uses.
    pub(super) inputs: Vec<u64>,
    /// The loaded names that the statement and its inputs use.
    pub(super) loaded: BTreeSet<(Label, String)>,
    /// The string literals of the statement and its inputs. Any of its targets may use them.
    pub(super) strings: Vec<String>,
    pub(super) effect: Effect,
}

/// How unknowns bear on a piece of code.
#[derive(Clone, Default)]
pub(super) struct Effect {
    /// Whether an unknown may change the code's value, or what the code does.
    uses_unknown: bool,
    /// Whether the code may declare targets that bzlgen did not see.
    pub(super) hides_targets: bool,
    /// The labels in the parts of the code that may or may not run.
    pub(super) labels: Arc<BTreeSet<Node>>,
}

/// The names from absent repositories that one package rests on.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Unknowns {
    /// The names whose values decided a branch, or went where no attribute shows them.
    decisive: BTreeSet<Arc<str>>,
    called: BTreeSet<Arc<str>>,
}

/// A file, the position of a statement in it, and whether that is called with unknown arguments.
type Visit = (Label, usize, bool);
type Effects = Mutex<FxHashMap<Visit, Arc<Effect>>>;

/// Finds the guesses of packages. Packages with the same unknowns share the work on .bzl files.
#[derive(Default)]
pub(super) struct Guesses(Mutex<FxHashMap<Unknowns, Arc<Effects>>>);

impl Guesses {
    pub(super) fn of(&self, package: &Package, code: &CodeIndex) -> Vec<Guess> {
        let unknowns = Unknowns::of(package);
        if unknowns == Unknowns::default() {
            return Vec::new();
        }
        let file = package.build_label();
        let Some(build) = FileIndex::read(code.workspace, &file) else {
            return Vec::new();
        };
        let mut by_unknowns = self.0.lock().unwrap();
        let effects = by_unknowns.entry(unknowns.clone()).or_default().clone();
        drop(by_unknowns);
        let mut tracer = Tracer {
            code,
            unknowns: &unknowns,
            effects: &effects,
            open: Vec::new(),
        };
        let mut guesses = Vec::new();
        for (index, statement) in build.statements.iter().enumerate() {
            if statement.form() == Form::Procedure {
                let effect = tracer.statement(&build, index, false);
                if effect.uses_unknown {
                    guesses.push(Guess::new(&build, index, &effect));
                }
            }
        }
        guesses
    }
}

impl Unknowns {
    fn of(package: &Package) -> Self {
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

impl Guess {
    /// A key that stays the same when the statement only moves within its file.
    pub(super) fn identity(&self) -> impl Ord {
        (self.digest, &self.inputs, &self.loaded)
    }

    pub(super) fn may_have_made(&self, rule: &Rule) -> bool {
        let site = rule.site.as_ref();
        site.is_none_or(|site| self.lines.contains(&site.line))
    }

    fn new(build: &FileIndex, index: usize, effect: &Effect) -> Self {
        let mut used = vec![index];
        let mut loaded = BTreeSet::new();
        let mut next = 0;
        while let Some(&index) = used.get(next) {
            next += 1;
            for name in build.statements[index].uses() {
                let mut sources: Vec<_> = mutators(build, name).collect();
                for global in build.global(name) {
                    match global {
                        Global::Defined(index) => sources.push(*index),
                        Global::Loaded(file, name) => {
                            _ = loaded.insert((file.clone(), name.clone()));
                        }
                    }
                }
                sources.retain(|index| !used.contains(index));
                used.extend(sources);
            }
        }
        let statements = || used.iter().map(|index| &build.statements[*index]);
        Self {
            lines: build.statements[index].lines.clone(),
            digest: build.statements[index].digest,
            inputs: statements().skip(1).map(|it| it.digest).collect(),
            loaded,
            strings: statements().flat_map(Statement::strings).cloned().collect(),
            effect: effect.clone(),
        }
    }
}

/// The top-level statements that change one of a file's own values in place.
fn mutators(file: &FileIndex, name: &String) -> impl Iterator<Item = usize> {
    let is_own = file.definitions(name).next().is_some();
    let statements = if is_own { &file.statements[..] } else { &[] };
    (0..statements.len()).filter(move |index| statements[*index].steps[0].mutates.contains(name))
}

struct Tracer<'a> {
    code: &'a CodeIndex<'a>,
    unknowns: &'a Unknowns,
    effects: &'a Effects,
    /// The statements being traced, so that a cycle ends.
    open: Vec<Visit>,
}

impl Tracer<'_> {
    fn statement(
        &mut self,
        file: &FileIndex,
        index: usize,
        has_unknown_arguments: bool,
    ) -> Arc<Effect> {
        let visit = (file.file.clone(), index, has_unknown_arguments);
        if let Some(known) = self.effects.lock().unwrap().get(&visit) {
            return known.clone();
        }
        if self.open.contains(&visit) {
            return Arc::default();
        }
        self.open.push(visit.clone());
        let steps = &file.statements[index].steps;
        let mut unknown_names = FxHashSet::default();
        if has_unknown_arguments {
            unknown_names.extend(&steps[0].binds);
        }
        // A loop can carry an unknown back to an earlier line, so repeat until no name is added.
        let effect = loop {
            let known = unknown_names.len();
            let effect = self.steps(file, steps, &mut unknown_names);
            if unknown_names.len() == known || steps.len() == 1 {
                break Arc::new(effect);
            }
        };
        self.open.pop();
        self.effects.lock().unwrap().insert(visit, effect.clone());
        effect
    }

    fn steps<'s>(
        &mut self,
        file: &FileIndex,
        steps: &'s [Step],
        unknown_names: &mut FxHashSet<&'s String>,
    ) -> Effect {
        let mut effect = Effect::default();
        // Each open block has its depth, and whether an unknown decides if it runs.
        let mut blocks = Vec::<(usize, bool)>::new();
        // The strings of a BUILD file's statement are kept with its guess.
        let is_build_file = BUILD_FILES.contains(&file.file.name());
        let mut may_have_left = false;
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
            }
            if is_unknown && !is_build_file {
                let place = Place::of_file(self.code.workspace, file);
                let absolute = step.strings.iter().filter(|text| !text.starts_with(':'));
                for node in absolute.filter_map(|text| place.spelled(text)) {
                    Arc::make_mut(&mut effect.labels).insert(node);
                }
            }
            may_have_left |= is_guarded && step.form == Form::Exit;
            let is_conditional = is_guarded || (own.uses_unknown && step.has_comprehension);
            effect.hides_targets |=
                is_conditional && (step.form == Form::Procedure || step.passes_name);
            effect.absorb(&own);
            effect.uses_unknown |= is_unknown;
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
        for name in &step.names {
            effect.uses_unknown |= unknown_names.contains(name);
            self.global(file, name, false, &mut effect);
        }
        // An unknown inside the called function does not make its arguments unknown.
        let callee = step.calls.first();
        let mut arguments = Effect::default();
        if effect.uses_unknown {
            for name in step.names.iter().filter(|name| callee != Some(name)) {
                arguments.uses_unknown |= unknown_names.contains(name);
                self.global(file, name, false, &mut arguments);
            }
        }
        if arguments.uses_unknown || is_guarded {
            for callee in &step.calls {
                self.global(file, callee, true, &mut effect);
            }
        }
        // A call of an unknown without a `name` leaves no unexpanded call, but may declare targets.
        let callee = callee.filter(|_| step.form == Form::Procedure && !step.passes_name);
        let is_unknown = |global: &Global| match global {
            Global::Loaded(_, name) => self.unknowns.called.contains(name.as_str()),
            Global::Defined(_) => false,
        };
        if callee.is_some_and(|name| file.global(name).iter().any(is_unknown)) {
            effect.uses_unknown = true;
            effect.hides_targets = true;
        }
        effect
    }

    fn global(
        &mut self,
        file: &FileIndex,
        name: &String,
        has_unknown_arguments: bool,
        effect: &mut Effect,
    ) {
        for global in file.global(name) {
            match global {
                Global::Defined(index) if file.statements[*index].form() == Form::Function => {
                    effect.absorb(&self.statement(file, *index, has_unknown_arguments));
                }
                Global::Defined(index) => {
                    for index in mutators(file, name).chain([*index]) {
                        effect.absorb(&self.statement(file, index, false));
                    }
                }
                Global::Loaded(from, exported) => match self.code.of(from) {
                    Some(from) => self.global(&from, exported, has_unknown_arguments, effect),
                    None => {
                        effect.uses_unknown |= self.unknowns.decisive.contains(exported.as_str());
                    }
                },
            }
        }
    }
}

impl Effect {
    fn absorb(&mut self, other: &Self) {
        self.uses_unknown |= other.uses_unknown;
        self.hides_targets |= other.hides_targets;
        if self.labels.is_empty() {
            self.labels = other.labels.clone();
        } else if !Arc::ptr_eq(&self.labels, &other.labels) && !other.labels.is_subset(&self.labels)
        {
            Arc::make_mut(&mut self.labels).extend(other.labels.iter().cloned());
        }
    }
}
