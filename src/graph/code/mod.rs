//! Which definitions some code uses, across files. `interp::index` answers that within one file.

mod closure;
pub(crate) mod guesses;
mod trace;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

pub(crate) use closure::Closure;
use rustc_hash::FxHashMap;

use crate::base::label::Label;
use crate::interp::{self, Data, Form, Statement};
use crate::workspace::{Repo, Workspace};

/// A global, by its file and its name.
pub(crate) type Definition = (Label, String);

/// The code of one workspace. Each file is read once, when it is first asked for.
pub(crate) struct CodeIndex<'w> {
    pub(crate) workspace: &'w Workspace,
    files: RwLock<FxHashMap<Label, Option<Arc<FileIndex>>>>,
    closures: Mutex<FxHashMap<Definition, Arc<Closure>>>,
    /// The value of each global that has been asked for, if it is plain data.
    values: Mutex<FxHashMap<Definition, Option<Arc<Data>>>>,
}

/// The statements of one file, and where each of its globals comes from.
pub(crate) struct FileIndex {
    pub(crate) file: Label,
    pub(crate) repo: Arc<Repo>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) loads: Vec<Label>,
    globals: FxHashMap<String, Vec<Global>>,
    mutators: OnceLock<FxHashMap<String, Vec<usize>>>,
}

/// Where a file gets one of its globals.
#[derive(Clone)]
pub(crate) enum Global {
    /// The statement at this position binds the global.
    Defined(usize),
    /// The global is loaded from this file, where it has this name.
    Loaded(Label, String),
}

impl<'w> CodeIndex<'w> {
    pub(crate) fn new(workspace: &'w Workspace) -> Self {
        Self {
            workspace,
            files: RwLock::default(),
            closures: Mutex::default(),
            values: Mutex::default(),
        }
    }

    /// Returns `None` if the file or its repository is absent.
    pub(crate) fn of(&self, file: &Label) -> Option<Arc<FileIndex>> {
        if let Some(known) = self.files.read().unwrap().get(file) {
            return known.clone();
        }
        let index = FileIndex::read(self.workspace, file).map(Arc::new);
        let mut files = self.files.write().unwrap();
        files.entry(file.clone()).or_insert(index).clone()
    }

    /// Drops all that rests on the text of a file.
    pub(super) fn forget(&mut self, file: &Label) {
        self.files.get_mut().unwrap().remove(file);
        self.closures.get_mut().unwrap().clear();
        self.values.get_mut().unwrap().clear();
    }

    /// A file, and all that it loads at any depth.
    pub(crate) fn with_loads(&self, file: &Label) -> BTreeSet<Label> {
        let mut found = BTreeSet::new();
        let mut pending = vec![file.clone()];
        while let Some(file) = pending.pop() {
            if found.insert(file.clone()) {
                pending.extend(self.of(&file).iter().flat_map(|it| it.loads.clone()));
            }
        }
        found
    }
}

impl FileIndex {
    /// Returns `None` if the file or its repository is absent.
    pub(crate) fn read(workspace: &Workspace, file: &Label) -> Option<Self> {
        let repo = workspace.repo(file.repo())?;
        let text = workspace.read(file)?;
        let statements = interp::statements(&repo, file, &text, &workspace.settings.limits);
        let mut globals = FxHashMap::<_, Vec<_>>::default();
        let mut define =
            |name: &String, global| globals.entry(name.clone()).or_default().push(global);
        let mut loads = Vec::new();
        for (position, statement) in statements.iter().enumerate() {
            for name in &statement.flow.binds {
                define(name, Global::Defined(position));
            }
            let mut strings = statement
                .strings()
                .filter(|_| statement.form() == Form::Load);
            let read = |text: &String| interp::read_label(workspace, &repo, file.package(), text);
            if let Some(loaded) = strings.next().and_then(read) {
                for (name, exported) in statement.steps[0].binds.iter().zip(strings) {
                    define(name, Global::Loaded(loaded.clone(), exported.clone()));
                }
                loads.push(loaded);
            }
        }
        Some(Self {
            file: file.clone(),
            repo,
            statements,
            loads,
            globals,
            mutators: OnceLock::new(),
        })
    }

    /// Where a name comes from. A BUILD file may bind one more than once.
    pub(crate) fn global(&self, name: &str) -> &[Global] {
        self.globals.get(name).map_or(&[], Vec::as_slice)
    }

    /// The positions of the statements that may change the value of a global in place.
    pub(crate) fn mutators(&self, name: &str) -> &[usize] {
        let all = self.mutators.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for (position, statement) in self.statements.iter().enumerate() {
                for name in self.mutated_by(statement) {
                    all.entry(name.clone()).or_default().push(position);
                }
            }
            all
        });
        all.get(name).map_or(&[], Vec::as_slice)
    }

    /// The globals that a statement may change in place, as in `FLAGS.append(x)` or `extend(FLAGS)`.
    fn mutated_by<'a>(&'a self, statement: &'a Statement) -> BTreeSet<&'a String> {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(&statement.flow.exposes);
        let mut can_mutate = statement.steps.iter().any(|step| !step.mutates.is_empty());
        while let Some(name) = pending.pop().filter(|_| statement.flow.is_mutable) {
            if !reached.insert(name) {
                continue;
            }
            can_mutate |= matches!(self.global(name), [Global::Loaded(..)]);
            // A value may hold those that it was made from, as a function may use them.
            for definition in self.definitions(name) {
                can_mutate |= definition.steps.iter().any(|it| !it.mutates.is_empty());
                pending.extend(definition.flow.reads.iter().chain(&definition.flow.binds));
            }
        }
        // A function is mutable if the default of a parameter is.
        reached.retain(|name| can_mutate && self.definitions(name).any(|it| it.flow.is_mutable));
        reached
    }

    /// Whether code may run between the definition of a global and its last change. Such code sees
    /// another value than the final one.
    fn may_be_read_early(&self, name: &str) -> bool {
        let mutators = self.mutators(name);
        let (Some(Global::Defined(first)), Some(last)) =
            (self.global(name).first(), mutators.last())
        else {
            return false;
        };
        (first + 1..=*last).any(|position| {
            let statement = &self.statements[position];
            let only_mutates = statement.flow.binds.is_empty() && mutators.contains(&position);
            let step = &statement.steps[0];
            !only_mutates && !step.calls.is_empty()
        })
    }

    /// The statements that bind a name.
    pub(crate) fn definitions(&self, name: &str) -> impl Iterator<Item = &Statement> {
        self.global(name).iter().filter_map(|global| match global {
            Global::Defined(position) => Some(&self.statements[*position]),
            Global::Loaded(..) => None,
        })
    }

    /// The globals that a statement of this file uses, each in the file that defines it.
    pub(crate) fn used_by<'a>(
        &'a self,
        statement: &'a Statement,
    ) -> impl Iterator<Item = Definition> {
        statement
            .uses()
            .filter_map(|name| match self.global(name).last()? {
                Global::Defined(_) => Some((self.file.clone(), name.clone())),
                Global::Loaded(file, exported) => Some((file.clone(), exported.clone())),
            })
    }
}
