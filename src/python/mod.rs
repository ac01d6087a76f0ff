//! What a Python test file does, as far as its text shows. Nothing here reads a file or runs
//! Python.

mod calls;
mod coroutines;
mod main_block;
mod mentions;
mod modules;
mod scan;
mod scope;
mod slips;
mod syntax;

use std::ops::Range;

use indexmap::IndexMap;
use ruff_python_stdlib::sys::is_known_standard_library;

pub(crate) use self::calls::RunnerKind;
pub(crate) use self::mentions::{Need, mentions};
pub(crate) use self::modules::{Certainty, Global, Modules, Object};
use crate::base::diagnostic::{Diagnostic, Location, Result};

/// Bytes of a file's text.
pub(crate) type Span = Range<usize>;

/// The facts about one module. Dotted names are absolute, with `import ... as` undone.
#[derive(Default)]
pub(crate) struct PythonFile {
    /// The file's path, as diagnostics show it.
    pub(crate) path: String,
    pub(crate) module: String,
    pub(crate) text: String,
    /// The globals that the module has after it is imported.
    names: IndexMap<String, Binding>,
    classes: Vec<Class>,
    /// Each `a.b` of an `import a.b` or a `from a import b` that runs on import.
    pub(crate) imports: Vec<String>,
    pub(crate) star_imports: Vec<(String, Span)>,
    pub(crate) all: Option<AllList>,
    /// The first call of a test runner when the module is the main file.
    pub(crate) start: Option<RunnerStart>,
    /// The first statement, other than a plain start of a runner, that runs only as main or only as
    /// an import.
    pub(crate) main_setup: Option<Span>,
    /// The first statement below the main block, which the runner's exit cuts off.
    pub(crate) after_start: Option<Span>,
    /// A mention of `__main__` other than the guard.
    pub(crate) names_main: Option<Span>,
    /// Where importing the module may end the process.
    pub(crate) exit: Option<Span>,
    /// Where the module makes globals whose names the text does not show.
    pub(crate) dynamic_names: Option<Span>,
    /// A main block whose condition never holds.
    pub(crate) dead_guard: Option<Span>,
    /// Each test or test class that a later one of the same name replaces, such as `ATest.test_b`.
    pub(crate) replaced: Vec<(String, Span)>,
    pub(crate) effects: Vec<Effect>,
    pub(crate) flags: Vec<Flag>,
    /// Each name, attribute and string in the code. Comments and docstrings have none.
    references: Vec<Span>,
}

struct Binding {
    span: Span,
    value: Value,
}

#[derive(Clone)]
enum Value {
    Imported(String),
    /// An index into `classes`.
    Class(usize),
    /// A function, identified by the offset of its `def`.
    Function(usize),
    Other,
}

pub(crate) struct Class {
    span: Span,
    bases: Vec<Value>,
    has_test_methods: bool,
    /// Whether a decorator, a metaclass or later code may give the class more methods.
    is_modified: bool,
    calling: coroutines::Calling,
}

/// A module's `__all__`.
pub(crate) struct AllList {
    pub(crate) span: Span,
    /// The listed names, or `None` if they are computed.
    pub(crate) names: Option<Vec<String>>,
}

pub(crate) struct RunnerStart {
    pub(crate) span: Span,
    /// The module of the function called, such as `unittest`.
    pub(crate) module: String,
    /// Whether the call is under `if __name__ == "__main__":`.
    pub(crate) is_guarded: bool,
    /// Whether the runner returns its result instead of ending the process.
    pub(crate) returns: bool,
    /// Whether the runner returns a result that nothing looks at.
    pub(crate) is_ignored: bool,
}

/// A change that importing the module makes to the whole process.
pub(crate) struct Effect {
    pub(crate) span: Span,
    pub(crate) kind: EffectKind,
    /// Effects with one identity leave the same state, whether one of them happens or all do.
    pub(crate) identity: String,
}

#[derive(PartialEq, Eq)]
pub(crate) enum EffectKind {
    /// A change to an environment variable, with its name if the text shows it.
    Environment(Option<String>),
    /// An assignment to something imported.
    Assignment,
    /// A call of something imported, whose result is not used.
    Call,
}

/// The definition of an absl flag, outside the main block.
pub(crate) struct Flag {
    pub(crate) span: Span,
    pub(crate) name: String,
}

impl PythonFile {
    /// Analyses the contents of the file `path`, which is imported as `module`.
    pub(crate) fn parse(path: &str, module: &str, contents: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(contents).into_owned();
        let mut file = Self {
            path: path.to_owned(),
            module: module.to_owned(),
            ..Self::default()
        };
        let tree = syntax::parse(&text).map_err(|(message, span)| {
            Diagnostic::error(message).at(Location::new(path, &text, span))
        })?;
        scan::scan(&tree, &text, &mut file);
        file.dead_guard = slips::dead_guard(&tree.body);
        file.replaced = slips::replaced(&tree.body, &text);
        file.references = tree.references;
        file.text = text;
        Ok(file)
    }

    /// Whether the code at or after `offset` refers to a dotted name that ends in `name`, or has a
    /// string with that name in it.
    pub(crate) fn refers_to(&self, name: &str, offset: usize) -> bool {
        let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let mut later = self.references.iter().filter(|span| span.start >= offset);
        later.any(|span| {
            let text = &self.text[span.clone()];
            let is_word = |(at, _): (usize, &str)| {
                let before = &text[..at];
                let after = &text[at + name.len()..];
                let is_string = text.ends_with(['"', '\'']);
                !before.ends_with(is_in_name)
                    && (after.is_empty() || (is_string && !after.starts_with(is_in_name)))
            };
            text.match_indices(name).any(is_word)
        })
    }

    pub(crate) fn locate(&self, span: &Span) -> Location {
        Location::new(&self.path, &self.text, span.clone())
    }

    /// Whether running the file as a script starts a runner. Other work in its main block might.
    pub(crate) fn starts_runner(&self) -> Certainty {
        match (&self.start, &self.main_setup) {
            (Some(_), _) => Certainty::Yes,
            (None, Some(_)) => Certainty::Maybe,
            (None, None) => Certainty::No,
        }
    }

    /// Whether one of the module's own classes spells `text` as a string.
    pub(crate) fn quotes_in_a_class(&self, text: &str) -> bool {
        let spellings = [format!("\"{text}\""), format!("'{text}'")];
        let mut bodies = self.classes.iter().map(|it| &self.text[it.span.clone()]);
        bodies.any(|body| spellings.iter().any(|quoted| body.contains(quoted)))
    }

    /// The modules from which this one takes names that could be test classes.
    pub(crate) fn class_providers(&self) -> impl Iterator<Item = &str> {
        let named = self.names.values().filter_map(|it| match &it.value {
            Value::Imported(dotted) if is_class_name(last_part(dotted)) => dotted.rsplit_once('.'),
            _ => None,
        });
        let starred = self.star_imports.iter().map(|(module, _)| module.as_str());
        named.map(|(module, _)| module).chain(starred)
    }
}

/// Whether a dotted name lies in the standard library of a recent Python.
pub(crate) fn is_standard(dotted: &str) -> bool {
    const PYTHON_MINOR: u8 = 12;
    is_known_standard_library(PYTHON_MINOR, top_package(dotted))
}

fn is_class_name(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
        && name.contains(char::is_lowercase)
}

pub(crate) fn top_package(dotted: &str) -> &str {
    dotted.split('.').next().unwrap_or(dotted)
}

/// The package around a module: `a.b` for `a.b.c`, and the empty string for `a`.
pub(crate) fn parent_package(dotted: &str) -> &str {
    dotted.rsplit_once('.').map_or("", |(parent, _)| parent)
}

pub(crate) fn last_part(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or(dotted)
}

/// Whether `import` accepts this dotted name.
pub(crate) fn is_module_name(dotted: &str) -> bool {
    dotted.split('.').all(syntax::is_identifier)
}

#[cfg(test)]
mod tests;
