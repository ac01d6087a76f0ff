//! The code behind a global: its statement, and those that it names, through any number of files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Definition, FileIndex, Global};
use crate::base::label::Label;
use crate::graph::Graph;
use crate::interp::{Data, Form, Statement, Step};

/// All the code that one global may run or be made from.
#[derive(Default)]
pub(crate) struct Closure {
    files: BTreeMap<Label, Part>,
    /// Each loaded name that is used, and what it is bound to.
    loads: BTreeSet<(Definition, Definition)>,
}

/// What a closure takes from one file.
struct Part {
    index: Arc<FileIndex>,
    /// The positions of the statements that belong to the closure.
    statements: BTreeSet<usize>,
    /// The globals that are plain data. Their values count, and not the code that made them.
    values: BTreeMap<String, Arc<Data>>,
}

impl Graph<'_> {
    /// The code behind the global `name`, as far as it lies in repositories that are at hand. If the
    /// file has no such global, the whole file counts.
    pub(crate) fn code_behind(&self, file: &Label, name: &str) -> Arc<Closure> {
        let start = (file.clone(), name.to_owned());
        if let Some(known) = self.code.closures.lock().unwrap().get(&start) {
            return known.clone();
        }
        let mut closure = Closure::default();
        let mut pending = vec![start.clone()];
        while let Some((file, name)) = pending.pop() {
            if let Some(index) = self.code.of(&file) {
                closure.enter(self, &index, &name, &mut pending);
            }
        }
        let closure = Arc::new(closure);
        let mut known = self.code.closures.lock().unwrap();
        known.entry(start).or_insert(closure).clone()
    }

    fn data(&self, index: &FileIndex, name: &str) -> Option<Arc<Data>> {
        let is_value = index.definitions(name).any(|it| it.form() == Form::Other);
        if !is_value
            || index.may_be_read_early(name)
            || !(index.file.name().ends_with(".bzl") || index.file.name().ends_with(".scl"))
        {
            return None;
        }
        let global = (index.file.clone(), name.to_owned());
        if let Some(known) = self.code.values.lock().unwrap().get(&global) {
            return known.clone();
        }
        let evaluate = || Ok(self.interpreter.data(&index.file, name));
        let data = self.workspace.threads.run(evaluate).ok()?.map(Arc::new);
        let mut known = self.code.values.lock().unwrap();
        known.entry(global).or_insert(data).clone()
    }
}

impl Closure {
    /// Adds a global and what it uses in its own file. What it loads goes to `pending`.
    fn enter(
        &mut self,
        graph: &Graph,
        index: &Arc<FileIndex>,
        name: &str,
        pending: &mut Vec<Definition>,
    ) {
        let part = self.files.entry(index.file.clone()).or_insert(Part {
            index: index.clone(),
            statements: BTreeSet::new(),
            values: BTreeMap::new(),
        });
        let mut names = vec![name];
        if index.global(name).is_empty() {
            for (position, statement) in index.statements.iter().enumerate() {
                if statement.form() != Form::Load && part.statements.insert(position) {
                    names.extend(statement.uses().map(String::as_str));
                }
            }
        }
        while let Some(name) = names.pop() {
            if let Some(data) = graph.data(index, name) {
                part.values.insert(name.to_owned(), data);
                continue;
            }
            let mutators = index.mutators(name).iter().copied().map(Global::Defined);
            for global in index.global(name).iter().cloned().chain(mutators) {
                match global {
                    Global::Defined(position) if part.statements.insert(position) => {
                        names.extend(index.statements[position].uses().map(String::as_str));
                    }
                    Global::Defined(_) => {}
                    Global::Loaded(from, exported) => {
                        let load = ((index.file.clone(), name.to_owned()), (from, exported));
                        pending.extend(self.loads.insert(load.clone()).then_some(load.1));
                    }
                }
            }
        }
    }

    pub(crate) fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.files.values().flat_map(Part::statements)
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.statements().flat_map(|it| &it.steps)
    }

    /// Each string in the code and in its data, with the file that holds it.
    pub(crate) fn strings(&self) -> impl Iterator<Item = (&FileIndex, &String)> {
        self.files.values().flat_map(|part| {
            let in_code = part.statements().into_iter().flat_map(Statement::strings);
            let in_data = part.values.values().flat_map(|it| &it.strings);
            in_code.chain(in_data).map(|text| (&*part.index, text))
        })
    }

    /// The files that the code lies in or loads from, whether or not they are at hand.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Label> {
        let loaded = self.loads.iter().map(|(_, (file, _))| file);
        self.files.keys().chain(loaded)
    }

    /// The first file in which two closures differ, with the global that differs if one can be named.
    pub(crate) fn difference<'a>(
        &'a self,
        other: &'a Self,
    ) -> Option<(&'a Label, Option<&'a String>)> {
        for file in self.files.keys().chain(other.files.keys()) {
            let [ours, theirs] =
                [self, other].map(|it| it.files.get(file).map(Part::digests).unwrap_or_default());
            if ours != theirs {
                let new = ours.iter().find(|it| !theirs.contains(it));
                return Some((file, new.and_then(|(name, _)| *name)));
            }
        }
        let rebound = self.loads.symmetric_difference(&other.loads).next();
        rebound.map(|((file, name), _)| (file, Some(name)))
    }
}

impl Part {
    /// The statements, in an order that moving a function does not change.
    fn statements(&self) -> Vec<&Statement> {
        let all = self.statements.iter().map(|at| &self.index.statements[*at]);
        let mut statements: Vec<_> = all.collect();
        statements.sort_by_key(|it| (it.form() == Form::Function).then_some(&it.flow.binds));
        statements
    }

    /// The digest of each statement and value, with the name that it binds.
    fn digests(&self) -> Vec<(Option<&String>, u64)> {
        let statements = self.statements().into_iter();
        let of_code = statements.map(|it| (it.flow.binds.first(), it.digest));
        let of_data = self.values.iter().map(|(name, it)| (Some(name), it.digest));
        of_code.chain(of_data).collect()
    }
}
