//! Follows names from one module into another, to tell which of them hold tests.

use indexmap::IndexMap;

use super::{Binding, Class, PythonFile, Span, Value, is_class_name, last_part, parent_package};

/// Steps from a name to its definition, or from a class to its ancestors, beyond which there must
/// be a cycle.
const MOST_STEPS: usize = 100;
/// The modules whose classes are never test cases.
const PLAIN_BASES: [&str; 3] = ["builtins.", "abc.", "typing."];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    No,
    Maybe,
    Yes,
}

/// The modules whose text is at hand. Names from any other are judged by their spelling.
pub(crate) struct Modules<'a>(IndexMap<&'a str, &'a PythonFile>);

/// A name in a module.
#[derive(Clone, Copy)]
pub(crate) struct Global<'a> {
    /// The statement that binds it.
    pub(crate) span: &'a Span,
    pub(crate) object: Object<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Object<'a> {
    Class(&'a PythonFile, &'a Class),
    Function(&'a PythonFile, usize),
    /// A module, or something from a module that is not at hand.
    Imported(&'a str),
    Other,
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl<'a> Object<'a> {
    /// A key that is equal for two names of one object.
    pub(crate) fn identity(self) -> (&'a str, usize) {
        match self {
            Self::Class(file, class) => (&file.module, class.span.start + 1),
            Self::Function(file, start) => (&file.module, start + 1),
            Self::Imported(dotted) => (dotted, 0),
            Self::Other => ("", 0),
        }
    }

    /// The text of a function's decorators.
    pub(crate) fn decorators(self) -> &'a str {
        let Self::Function(file, start) = self else {
            return "";
        };
        file.text[start..].split("def ").next().unwrap_or_default()
    }
}

impl<'a> Modules<'a> {
    pub(crate) fn new(files: impl IntoIterator<Item = &'a PythonFile>) -> Self {
        let by_name = files.into_iter().map(|file| (file.module.as_str(), file));
        Self(by_name.collect())
    }

    pub(crate) fn contains(&self, module: &str) -> bool {
        self.0.contains_key(module)
    }

    pub(crate) fn get(&self, module: &str) -> Option<&'a PythonFile> {
        self.0.get(module).copied()
    }

    /// `file`, and then each module at hand that importing it runs.
    pub(crate) fn imported_by(&self, file: &'a PythonFile) -> Vec<&'a PythonFile> {
        let mut files = vec![file];
        let mut next = 0;
        while let Some(&importer) = files.get(next) {
            for dotted in &importer.imports {
                let parent = parent_package(dotted);
                let found = self.0.get(dotted.as_str()).or_else(|| self.0.get(parent));
                let new =
                    found.filter(|found| files.iter().all(|known| known.module != found.module));
                files.extend(new);
            }
            next += 1;
        }
        files
    }

    /// The globals that `file` has after it is imported.
    pub(crate) fn globals(&self, file: &'a PythonFile) -> IndexMap<&'a str, Global<'a>> {
        self.globals_avoiding(file, &mut vec![&file.module])
    }

    fn globals_avoiding(
        &self,
        file: &'a PythonFile,
        visited: &mut Vec<&'a str>,
    ) -> IndexMap<&'a str, Global<'a>> {
        let mut globals = Vec::new();
        for (name, Binding { span, value }) in &file.names {
            let object = self.object(file, value);
            globals.push((name.as_str(), Global { span, object }));
        }
        for (module, span) in &file.star_imports {
            let Some(&source) = self.0.get(module.as_str()) else {
                continue;
            };
            if visited.len() < MOST_STEPS && !visited.contains(&module.as_str()) {
                visited.push(module);
                let all = self.globals_avoiding(source, visited).into_iter();
                let exported = all.filter(|(name, _)| source.exports(name));
                globals.extend(exported.map(|(name, global)| (name, Global { span, ..global })));
            }
        }
        globals.sort_by_key(|(_, global)| global.span.start);
        globals.into_iter().collect()
    }

    fn object(&self, mut file: &'a PythonFile, mut value: &'a Value) -> Object<'a> {
        for _ in 0..MOST_STEPS {
            match value {
                Value::Class(index) => return Object::Class(file, &file.classes[*index]),
                Value::Function(start) => return Object::Function(file, *start),
                Value::Other => return Object::Other,
                Value::Imported(dotted) => {
                    let definition = dotted.rsplit_once('.').and_then(|(module, name)| {
                        let source = *self.0.get(module)?;
                        Some((source, &source.names.get(name)?.value))
                    });
                    let Some(definition) = definition else {
                        return Object::Imported(dotted);
                    };
                    (file, value) = definition;
                }
            }
        }
        Object::Other
    }

    /// Whether unittest finds tests in this object.
    pub(crate) fn is_test_case(&self, object: Object<'a>) -> Certainty {
        match object {
            Object::Class(..) => {
                let (is_case, has_tests) = self.ancestry(object);
                // Test methods on a subclass of an unknown class are there to be run.
                if is_case == Certainty::Maybe && has_tests == Certainty::Yes {
                    has_tests
                } else {
                    is_case.min(has_tests)
                }
            }
            Object::Imported(dotted) if is_named_like_tests(last_part(dotted)) => Certainty::Maybe,
            _ => Certainty::No,
        }
    }

    /// Whether pytest, but not unittest, finds tests in the global `name`.
    pub(crate) fn is_pytest_only(&self, name: &str, object: Object<'a>) -> bool {
        match object {
            Object::Function(..) => name.starts_with("test"),
            Object::Class(..) => {
                name.starts_with("Test") && self.ancestry(object) == (Certainty::No, Certainty::Yes)
            }
            _ => false,
        }
    }

    /// The first global of `file` in which pytest, but not unittest, finds tests.
    pub(crate) fn pytest_only_test(&self, file: &'a PythonFile) -> Option<(&'a str, Global<'a>)> {
        let mut globals = self.globals(file).into_iter();
        globals.find(|(name, global)| self.is_pytest_only(name, global.object))
    }

    /// Whether unittest finds tests in `file`.
    pub(crate) fn defines_tests(&self, file: &'a PythonFile) -> Certainty {
        let globals = self.globals(file);
        let has_unseen_names = file.dynamic_names.is_some()
            || globals.contains_key("load_tests")
            || file.star_imports.iter().any(|(it, _)| !self.contains(it));
        let least = if has_unseen_names {
            Certainty::Maybe
        } else {
            Certainty::No
        };
        globals
            .values()
            .map(|global| self.is_test_case(global.object))
            .fold(least, Ord::max)
    }

    pub(crate) fn has_subclass(&self, file: &'a PythonFile, class: Object<'a>) -> bool {
        let mut bases = file.classes.iter().flat_map(|class| &class.bases);
        bases.any(|base| self.object(file, base) == class)
    }

    /// A class and its ancestors, each before its own bases. It ends in `Other` if it is too long.
    pub(super) fn lineage(&self, class: Object<'a>) -> Vec<Object<'a>> {
        let mut lineage = Vec::new();
        let mut pending = vec![class];
        while let Some(object) = pending.pop() {
            if lineage.len() == MOST_STEPS {
                lineage.push(Object::Other);
                break;
            }
            lineage.push(object);
            if let Object::Class(file, class) = object {
                pending.extend(class.bases.iter().rev().map(|base| self.object(file, base)));
            }
        }
        lineage
    }

    /// Whether a class descends from `unittest.TestCase`, and whether it has test methods.
    fn ancestry(&self, class: Object<'a>) -> (Certainty, Certainty) {
        use Certainty::{Maybe, No, Yes};
        let mut is_case = No;
        let mut has_tests = No;
        let mut pending = vec![class];
        for _ in 0..MOST_STEPS {
            match pending.pop() {
                None => break,
                Some(Object::Class(file, class)) => {
                    pending.extend(class.bases.iter().map(|base| self.object(file, base)));
                    if class.has_test_methods {
                        has_tests = Yes;
                    } else if class.is_modified {
                        has_tests = has_tests.max(Maybe);
                    }
                }
                Some(Object::Imported(dotted)) => match last_part(dotted) {
                    name if name.ends_with("TestCase") => is_case = Yes,
                    name if name.contains("Test") => {
                        is_case = Yes;
                        has_tests = has_tests.max(Maybe);
                    }
                    name if name.contains("Benchmark") => {}
                    _ if PLAIN_BASES.iter().any(|it| dotted.starts_with(it)) => {}
                    _ => is_case = is_case.max(Maybe),
                },
                Some(_) => is_case = is_case.max(Maybe),
            }
        }
        // A decorated subclass of an unknown class is far likelier to be a model or a record than a
        // test.
        if is_case == Maybe && has_tests == Maybe {
            return (No, No);
        }
        (is_case, has_tests)
    }
}

fn is_named_like_tests(name: &str) -> bool {
    let is_test_last = name.ends_with("Test") || name.ends_with("Tests");
    is_class_name(name) && is_test_last && !name.contains("Base") && name != "SkipTest"
}

impl PythonFile {
    /// Whether `from module import *` takes `name`. A computed `__all__` is taken to list it.
    pub(crate) fn exports(&self, name: &str) -> bool {
        match self.all.as_ref().and_then(|all| all.names.as_ref()) {
            Some(names) => names.iter().any(|listed| listed == name),
            None => !name.starts_with('_'),
        }
    }
}
