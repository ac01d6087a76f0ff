//! The code behind a global: its statement, and those that it names, through any number of files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{CodeIndex, Definition, FileIndex, Global};
use crate::base::label::Label;
use crate::interp::{Form, Statement};

/// All the code that one global may run or be made from.
#[derive(Default)]
pub(crate) struct Closure {
    /// The files that hold the code, each with the positions of the statements that belong to it.
    pub(crate) files: BTreeMap<Label, (Arc<FileIndex>, BTreeSet<usize>)>,
    /// Each loaded name that is used, and what it is bound to.
    loads: BTreeSet<(Definition, Definition)>,
}

impl CodeIndex<'_> {
    /// The code behind the global `name`, as far as it lies in local repositories. If the file has no
    /// such global, the whole file counts.
    pub(crate) fn behind(&self, file: &Label, name: &str) -> Arc<Closure> {
        let start = (file.clone(), name.to_owned());
        if let Some(known) = self.closures.lock().unwrap().get(&start) {
            return known.clone();
        }
        let mut closure = Closure::default();
        let mut pending = vec![start.clone()];
        while let Some((file, name)) = pending.pop() {
            if self.workspace.local(file.repo()).is_some()
                && let Some(index) = self.of(&file)
            {
                closure.enter(&index, &name, &mut pending);
            }
        }
        let closure = Arc::new(closure);
        self.closures.lock().unwrap().insert(start, closure.clone());
        closure
    }
}

impl Closure {
    /// Adds a global and what it uses in its own file. What it loads goes to `pending`.
    fn enter(&mut self, index: &Arc<FileIndex>, name: &str, pending: &mut Vec<Definition>) {
        let entry = self.files.entry(index.file.clone());
        let (_, entered) = entry.or_insert((index.clone(), BTreeSet::new()));
        let mut names = vec![name];
        if index.global(name).is_empty() {
            for (position, statement) in index.statements.iter().enumerate() {
                if statement.form() != Form::Load && entered.insert(position) {
                    names.extend(statement.uses().map(String::as_str));
                }
            }
        }
        while let Some(name) = names.pop() {
            let mutators = index.mutators(name).iter().copied().map(Global::Defined);
            for global in index.global(name).iter().cloned().chain(mutators) {
                match global {
                    Global::Defined(position) if entered.insert(position) => {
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

    pub(crate) fn statements(&self) -> impl Iterator<Item = (&FileIndex, &Statement)> {
        self.files.values().flat_map(|(file, entered)| {
            (entered.iter()).map(move |index| (&**file, &file.statements[*index]))
        })
    }

    /// The files that the code loads from, and that were not read since they are not local.
    pub(crate) fn unread(&self) -> impl Iterator<Item = &Label> {
        let loaded = self.loads.iter().map(|(_, (file, _))| file);
        loaded.filter(|file| !self.files.contains_key(file))
    }

    /// The first file in which two closures differ, with the global that differs if one can be named.
    pub(crate) fn difference<'a>(
        &'a self,
        other: &'a Self,
    ) -> Option<(&'a Label, Option<&'a String>)> {
        let files = self.files.keys().chain(other.files.keys());
        for file in files {
            let [ours, theirs] = [self, other].map(|closure| closure.of_file(file));
            let digests = ours.iter().map(|it| it.digest);
            if !digests.eq(theirs.iter().map(|it| it.digest)) {
                let is_new = |one: &&&Statement| theirs.iter().all(|it| it.digest != one.digest);
                let new = ours.iter().find(is_new);
                return Some((file, new.and_then(|statement| statement.flow.binds.first())));
            }
        }
        let rebound = self.loads.symmetric_difference(&other.loads).next();
        rebound.map(|((file, name), _)| (file, Some(name)))
    }

    /// The statements that were entered in one file, in an order that moving a function does not change.
    fn of_file(&self, label: &Label) -> Vec<&Statement> {
        let Some((file, entered)) = self.files.get(label) else {
            return Vec::new();
        };
        let mut statements: Vec<_> = entered.iter().map(|at| &file.statements[*at]).collect();
        statements.sort_by_key(|it| (it.form() == Form::Function).then_some(&it.flow.binds));
        statements
    }
}
