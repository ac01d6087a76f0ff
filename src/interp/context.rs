//! What builtins know about the evaluation that calls them.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use starlark::any::ProvidesStaticType;
use starlark::codemap::Span;
use starlark::eval::Evaluator;
use starlark::values::{FrozenValue, Value};

use super::Interpreter;
use super::constants::Constants;
use super::dialect::Source;
use super::errors::{Outcome, failure};
use super::labels::Labels;
use super::repos::{Declarations, Task};
use super::rules::PackageBuilder;
use crate::base::limits::Limits;
use crate::base::version::Behaviour;
use crate::base::watch::Watch;
use crate::model::PackageSpec;
use crate::workspace::Workspace;

#[derive(ProvidesStaticType)]
pub(super) struct Context<'a> {
    pub(super) interpreter: &'a Interpreter<'a>,
    /// The file whose top level is running.
    pub(super) source: Arc<Source>,
    pub(super) running: RefCell<Running>,
    /// The lines of `print()`.
    pub(super) printed: RefCell<Vec<String>>,
    pub(super) calls: RefCell<Vec<ActiveCall>>,
    /// The constant `"name offset"` of each function that has run, if revisions are compared.
    entered: RefCell<FxHashSet<Box<str>>>,
    /// The last value that the BUILD file passed as `name =`, and where, if `keeps_names` is set.
    pub(super) given_name: RefCell<Option<(Span, String)>>,
    pub(super) watch: Watch,
    pub(super) constants: Constants,
    last_caller: RefCell<Arc<Source>>,
}

/// What the running file is building.
#[derive(Default)]
pub(super) enum Running {
    Package(Box<PackageBuilder>),
    /// A .bzl file is loading. The field holds what it has passed to `visibility()`.
    Bzl {
        visibility: Option<Vec<PackageSpec>>,
    },
    /// MODULE.bazel, REPO.bazel or WORKSPACE is declaring repositories.
    Repositories(Box<Declarations>),
    /// A repository rule or a module extension is running.
    Task(Box<Task>),
    #[default]
    Nothing,
}

/// A function that was entered. It may since have returned: only entries are seen.
pub(super) struct ActiveCall {
    /// The constant `"name offset"` in the function's prologue, which no other function shares.
    function: FrozenValue,
    depth: usize,
}

pub(super) fn context<'a, 'e>(eval: &Evaluator<'_, 'a, 'e>) -> &'a Context<'e> {
    eval.extra
        .and_then(|extra| extra.downcast_ref())
        .expect("`Context::evaluator` makes every evaluator")
}

impl<'a> Context<'a> {
    pub(super) fn new(
        interpreter: &'a Interpreter<'a>,
        source: Arc<Source>,
        running: Running,
    ) -> Self {
        Self {
            watch: Watch::start(source.name.clone(), interpreter.workspace.settings.limits),
            interpreter,
            last_caller: RefCell::new(source.clone()),
            source,
            running: RefCell::new(running),
            printed: RefCell::default(),
            calls: RefCell::default(),
            entered: RefCell::default(),
            given_name: RefCell::default(),
            constants: Constants::default(),
        }
    }

    pub(super) fn workspace(&self) -> &'a Workspace {
        self.interpreter.workspace
    }

    pub(super) fn is_loading_bzl(&self) -> bool {
        matches!(*self.running.borrow(), Running::Bzl { .. })
    }

    /// The package being built, if targets may be declared.
    pub(super) fn package(&self) -> Option<RefMut<'_, PackageBuilder>> {
        let package = RefMut::filter_map(self.running.borrow_mut(), |running| match running {
            Running::Package(package) => Some(&mut **package),
            _ => None,
        });
        package.ok()
    }

    /// The repositories declared so far.
    pub(super) fn repositories(&self) -> Outcome<RefMut<'_, Declarations>> {
        let declared = RefMut::filter_map(self.running.borrow_mut(), |running| match running {
            Running::Repositories(declared) => Some(&mut **declared),
            _ => None,
        });
        declared.map_err(|_| {
            failure!("repositories cannot be declared or listed while a .bzl file is loading")
                .into()
        })
    }

    /// The repository rule or module extension that is running.
    pub(super) fn task(&self) -> Outcome<RefMut<'_, Task>> {
        let task = RefMut::filter_map(self.running.borrow_mut(), |running| match running {
            Running::Task(task) => Some(&mut **task),
            _ => None,
        });
        task.map_err(|_| failure!("no repository rule or module extension is running").into())
    }

    pub(super) fn limits(&self) -> &'a Limits {
        &self.workspace().settings.limits
    }

    pub(super) fn behaviour(&self) -> &'a Behaviour {
        &self.workspace().behaviour
    }

    /// The package being built, for a function that needs one.
    pub(super) fn package_for(&self, function: &str) -> Outcome<RefMut<'_, PackageBuilder>> {
        self.package().ok_or_else(|| {
            failure!("`{function}` can be called only while a BUILD file is loading")
                .help("move the call into a macro, and call that from a BUILD file")
                .into()
        })
    }

    /// The file that holds the call of the running builtin.
    pub(super) fn calling_file(&self, eval: &Evaluator) -> Arc<Source> {
        let Some(call) = eval.call_stack_top_location() else {
            return self.source.clone();
        };
        // The interpreter's table is shared, and threads that read it at once slow each other.
        let mut last = self.last_caller.borrow_mut();
        if &*last.key != call.filename() {
            let found = self.interpreter.source(call.filename());
            *last = found.unwrap_or_else(|| self.source.clone());
        }
        last.clone()
    }

    /// Reads labels relative to the package of `file`.
    pub(super) fn labels_of<'s>(&'s self, file: &'s Source) -> Labels<'s> {
        self.interpreter.labels_in(file)
    }

    /// Notes that a function has started, and refuses recursion as Bazel does.
    pub(super) fn enter(&self, function: Value, eval: &Evaluator) -> Outcome<()> {
        if self.workspace().options.is_compared
            && let Some(constant) = function.unpack_str()
            && !self.entered.borrow().contains(constant)
        {
            self.entered.borrow_mut().insert(constant.into());
        }
        let Some(function) = function.unpack_frozen() else {
            return Ok(());
        };
        let depth = eval.call_stack_count();
        let mut calls = self.calls.borrow_mut();
        while calls.last().is_some_and(|call| call.depth >= depth) {
            calls.pop();
        }
        let is_same = |call: &&ActiveCall| call.function.to_value().ptr_eq(function.to_value());
        for earlier in calls.iter().filter(is_same) {
            // A builtin such as `sorted` may have taken the place of a call that returned.
            let name = function_name(function);
            let frames = eval.call_stack().frames;
            // A function that starlark-rust inlined into the top level never had a frame.
            let frame = earlier.depth.checked_sub(3).and_then(|at| frames.get(at));
            if frame.is_some_and(|frame| frame.name == name || frame.name == "None") {
                let error = failure!(
                    "the function `{name}` is called recursively, which Bazel does not allow"
                );
                let caller = frames.iter().rev().nth(1);
                let place = caller.and_then(|it| self.interpreter.location(it.location.as_ref()?));
                return Err(error.at(place).into());
            }
        }
        calls.push(ActiveCall { function, depth });
        Ok(())
    }

    /// The names of the functions that have run. They are kept only with `Options::is_compared`.
    pub(super) fn functions_run(&self) -> BTreeSet<String> {
        let entered = self.entered.borrow();
        entered.iter().map(|it| name_in(it).to_owned()).collect()
    }

    /// The function that the top level called on the way to the running builtin.
    pub(super) fn outermost_macro(&self, eval: &Evaluator) -> Option<FrozenValue> {
        let ActiveCall { function, depth } = *self.calls.borrow().first()?;
        (depth <= eval.call_stack_count()).then_some(function)
    }
}

/// The name in the constant `"name offset"` that identifies a function. See `hooks::ENTER`.
pub(super) fn function_name<'v>(function: FrozenValue) -> &'v str {
    name_in(function.to_value().unpack_str().unwrap_or(""))
}

fn name_in(constant: &str) -> &str {
    constant.split(' ').next().unwrap_or("")
}
