//! `async def` tests that nothing awaits. unittest calls such a method, drops the coroutine, and
//! counts a pass.

use std::collections::BTreeSet;

use ruff_python_ast::{Stmt, StmtClassDef};

use super::syntax::span;
use super::{Modules, Object, PythonFile, Span};

/// The base classes that are known to await nothing.
const PLAIN_CASES: [&str; 4] = [
    "absl.testing.absltest.TestCase",
    "absl.testing.parameterized.TestCase",
    "unittest.TestCase",
    "unittest.case.TestCase",
];
/// A class with one of these methods may change how its tests are called.
const HOOKS: [&str; 7] = [
    "__call__",
    "__getattribute__",
    "__init__",
    "__init_subclass__",
    "__new__",
    "_callTestMethod",
    "run",
];
/// Decorators with one of these in their dotted name leave a coroutine function what it is.
const TRANSPARENT: [&str; 6] = [
    "named_parameters",
    "parameters",
    "patch",
    "skip",
    "skipIf",
    "skipUnless",
];

/// What a class's body says of how its tests are called.
#[derive(Default)]
pub(super) struct Calling {
    /// The test methods, each with its place if it is a coroutine function that nothing wraps.
    methods: Vec<(String, Option<Span>)>,
    has_hook: bool,
}

impl Calling {
    /// `has_chosen_base` says whether a base's name is bound more than once, as by `if` and `else`.
    pub(super) fn of(class: &StmtClassDef, text: &str, has_chosen_base: bool) -> Self {
        let mut calling = Self {
            has_hook: has_chosen_base,
            ..Self::default()
        };
        for method in class.body.iter().filter_map(Stmt::as_function_def_stmt) {
            calling.has_hook |= HOOKS.contains(&method.name.as_str());
            if method.name.starts_with("test") || method.name.as_str() == "runTest" {
                let mut decorators = method.decorator_list.iter().map(|it| &text[span(it)]);
                let is_bare = decorators.all(is_transparent);
                let place = (method.is_async && is_bare).then(|| span(&method.name));
                calling.methods.push((method.name.to_string(), place));
            }
        }
        calling
    }
}

fn is_transparent(decorator: &str) -> bool {
    let callee = decorator.split('(').next().unwrap_or_default();
    callee
        .split(['@', '.'])
        .any(|part| TRANSPARENT.contains(&part))
}

impl PythonFile {
    pub(crate) fn has_async_tests(&self) -> bool {
        let mut methods = self.classes.iter().flat_map(|it| &it.calling.methods);
        methods.any(|(_, place)| place.is_some())
    }
}

impl<'a> Modules<'a> {
    /// The `async def` tests of `file` that only a plain `TestCase` runs, each with its place.
    pub(crate) fn unawaited_tests(&self, file: &'a PythonFile) -> Vec<(&'a str, &'a Span)> {
        let mut unawaited = Vec::new();
        let mut maybe_awaited = BTreeSet::new();
        for global in self.globals(file).values() {
            let lineage = self.lineage(global.object);
            let is_case =
                |it: &Object| matches!(it, Object::Imported(it) if PLAIN_CASES.contains(it));
            let is_plain = |it: &Object| match it {
                Object::Class(_, class) => !class.is_modified && !class.calling.has_hook,
                Object::Imported("builtins.object") => true,
                _ => is_case(it),
            };
            let mut seen = BTreeSet::new();
            let mut tests = Vec::new();
            for object in &lineage {
                let Object::Class(home, class) = *object else {
                    continue;
                };
                for (name, place) in class.calling.methods.iter().rev() {
                    if seen.insert(name) && home.module == file.module {
                        tests.extend(place.as_ref().map(|place| (name.as_str(), place)));
                    }
                }
            }
            if !lineage.iter().all(is_plain) {
                maybe_awaited.extend(tests.iter().map(|(_, place)| place.start));
            } else if lineage.iter().any(is_case) {
                unawaited.extend(tests);
            }
        }
        unawaited.retain(|(_, place)| !maybe_awaited.contains(&place.start));
        unawaited.sort_by_key(|(_, place)| place.start);
        unawaited.dedup();
        unawaited
    }
}
