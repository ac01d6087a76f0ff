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
use crate::model::{Assumption, Origin, Package, Rule, Use};
use crate::workspace::BUILD_FILES;

/// A statement of a BUILD file that rests on a guess.
pub(super) struct Guess {
    pub(super) lines: RangeInclusive<usize>,
    pub(super) digest: u64,
    /// Of the BUILD file's other statements that give it values.
    pub(super) inputs: Vec<u64>,
    /// The loaded names that it and those use.
    pub(super) loaded: BTreeSet<(Label, String)>,
    /// What it spells, which any of its targets may use.
    pub(super) strings: Vec<String>,
    pub(super) effect: Effect,
}

#[derive(Clone, Default)]
pub(super) struct Effect {
    /// Its value, or what it does, may be another.
    is_touched: bool,
    /// It may declare targets that were not seen.
    pub(super) hides: bool,
    /// Labels in code that may or may not run.
    pub(super) labels: Arc<BTreeSet<Node>>,
}

/// The names from absent repositories that one package rests on.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Unknowns {
    /// Their values decided something.
    decisive: BTreeSet<Arc<str>>,
    called: BTreeSet<Arc<str>>,
}

/// A statement, and whether its arguments are in doubt.
type Entry = (Label, usize, bool);
type Effects = Mutex<FxHashMap<Entry, Arc<Effect>>>;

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
        let effects = self
            .0
            .lock()
            .unwrap()
            .entry(unknowns.clone())
            .or_default()
            .clone();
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
                guesses.extend(
                    effect
                        .is_touched
                        .then(|| Guess::new(&build, index, &effect)),
                );
            }
        }
        guesses
    }
}

impl Unknowns {
    fn of(package: &Package) -> Self {
        let mut unknowns = Self::default();
        for assumption in &package.assumptions {
            match assumption {
                Assumption::Unknown(Use::Branch | Use::Hidden, symbol) => {
                    unknowns.decisive.insert(symbol.name.clone())
                }
                Assumption::Unknown(Use::Call, symbol) => {
                    unknowns.called.insert(symbol.name.clone())
                }
                _ => false,
            };
        }
        // What an unknown function made a rule from is in no attribute.
        let made = package.rules.iter().filter(|rule| {
            rule.class.is_computed && matches!(rule.class.origin, Origin::Absent(_))
        });
        unknowns
            .decisive
            .extend(made.map(|rule| rule.kind().into()));
        unknowns
    }
}

impl Guess {
    /// The same for a statement that has only moved.
    pub(super) fn identity(&self) -> impl Ord {
        (self.digest, &self.inputs, &self.loaded)
    }

    pub(super) fn may_have_made(&self, rule: &Rule) -> bool {
        rule.site
            .as_ref()
            .is_none_or(|site| self.lines.contains(&site.line))
    }

    fn new(build: &FileIndex, index: usize, effect: &Effect) -> Self {
        let (mut used, mut next, mut loaded) = (vec![index], 0, BTreeSet::new());
        while let Some(&index) = used.get(next) {
            next += 1;
            for name in build.statements[index]
                .uses()
                .filter(|name| !build.global(name).is_empty())
            {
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
    let is_own = file
        .global(name)
        .iter()
        .any(|it| matches!(it, Global::Defined(_)));
    let statements = if is_own { &file.statements[..] } else { &[] };
    let found = statements
        .iter()
        .enumerate()
        .filter(move |(_, it)| it.steps[0].mutates.contains(name));
    found.map(|(index, _)| index)
}

struct Tracer<'a> {
    code: &'a CodeIndex<'a>,
    unknowns: &'a Unknowns,
    effects: &'a Effects,
    /// The statements being traced, so that a cycle ends.
    open: Vec<Entry>,
}

impl Tracer<'_> {
    fn statement(
        &mut self,
        file: &FileIndex,
        index: usize,
        has_unknown_arguments: bool,
    ) -> Arc<Effect> {
        let entry = (file.file.clone(), index, has_unknown_arguments);
        if let Some(known) = self.effects.lock().unwrap().get(&entry) {
            return known.clone();
        }
        if self.open.contains(&entry) {
            return Arc::default();
        }
        self.open.push(entry.clone());
        let steps = &file.statements[index].steps;
        let mut unknown_names = FxHashSet::default();
        if has_unknown_arguments {
            unknown_names.extend(&steps[0].binds);
        }
        // A loop can carry doubt back to an earlier line.
        let effect = loop {
            let known = unknown_names.len();
            let effect = self.steps(file, steps, &mut unknown_names);
            if unknown_names.len() == known || steps.len() == 1 {
                break Arc::new(effect);
            }
        };
        self.open.pop();
        self.effects.lock().unwrap().insert(entry, effect.clone());
        effect
    }

    fn steps<'s>(
        &mut self,
        file: &FileIndex,
        steps: &'s [Step],
        unknown_names: &mut FxHashSet<&'s String>,
    ) -> Effect {
        let (mut effect, mut blocks) = (Effect::default(), Vec::<(usize, bool)>::new());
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
            let is_unknown = is_guarded || own.is_touched;
            if matches!(step.form, Form::Condition | Form::Alternative) {
                blocks.push((step.depth, is_unknown));
            }
            if is_unknown {
                unknown_names.extend(step.binds.iter().chain(&step.mutates));
                let place = Place::of_file(self.code.workspace, file);
                let absolute = step.strings.iter().filter(|text| !text.starts_with(':'));
                for node in absolute
                    .filter(|_| !is_build_file)
                    .filter_map(|text| place.spelled(text))
                {
                    Arc::make_mut(&mut effect.labels).insert(node);
                }
            }
            may_have_left |= is_guarded && step.form == Form::Exit;
            let is_conditional = is_guarded || (own.is_touched && step.has_comprehension);
            effect.hides |= is_conditional && (step.form == Form::Procedure || step.passes_name);
            effect.absorb(&own);
            effect.is_touched |= is_unknown;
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
            effect.is_touched |= unknown_names.contains(name);
            self.global(file, name, false, &mut effect);
        }
        // The callee's own doubt is no doubt of its arguments.
        let mut arguments = Effect::default();
        if effect.is_touched {
            for name in step
                .names
                .iter()
                .filter(|name| step.calls.first() != Some(name))
            {
                arguments.is_touched |= unknown_names.contains(name);
                self.global(file, name, false, &mut arguments);
            }
        }
        if arguments.is_touched || is_guarded {
            for callee in &step.calls {
                self.global(file, callee, true, &mut effect);
            }
        }
        // Only a call with a name is recorded as an unexpanded one.
        let callee = step
            .calls
            .first()
            .filter(|_| step.form == Form::Procedure && !step.passes_name);
        let is_unknown = |global: &Global| match global {
            Global::Loaded(_, name) => self.unknowns.called.contains(name.as_str()),
            Global::Defined(_) => false,
        };
        if callee.is_some_and(|name| file.global(name).iter().any(is_unknown)) {
            (effect.is_touched, effect.hides) = (true, true);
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
                Global::Defined(index) => {
                    let is_function = file.statements[*index].form() == Form::Function;
                    let changing = (!is_function)
                        .then(|| mutators(file, name))
                        .into_iter()
                        .flatten();
                    for index in changing.chain([*index]) {
                        effect.absorb(&self.statement(
                            file,
                            index,
                            has_unknown_arguments && is_function,
                        ));
                    }
                }
                Global::Loaded(from, exported) => match self.code.of(from) {
                    Some(from) => self.global(&from, exported, has_unknown_arguments, effect),
                    None => effect.is_touched |= self.unknowns.decisive.contains(exported.as_str()),
                },
            }
        }
    }
}

impl Effect {
    fn absorb(&mut self, other: &Self) {
        self.is_touched |= other.is_touched;
        self.hides |= other.hides;
        if self.labels.is_empty() {
            self.labels = other.labels.clone();
        } else if !Arc::ptr_eq(&self.labels, &other.labels) && !other.labels.is_subset(&self.labels)
        {
            Arc::make_mut(&mut self.labels).extend(other.labels.iter().cloned());
        }
    }
}
