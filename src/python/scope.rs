//! The names that a module binds, and what each stands for.

use indexmap::IndexMap;
use ruff_python_ast::{Expr, Stmt, StmtClassDef, StmtImport, StmtImportFrom};

use super::coroutines::Calling;
use super::scan::{Mode, Scanner};
use super::syntax::{self, span};
use super::{AllList, Binding, Class, Span, Value, is_class_name, top_package};

/// The names of a function, a class body or a main block.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub(super) names: IndexMap<&'a str, Value>,
    pub(super) globals: Vec<&'a str>,
}

impl<'a> Scanner<'a> {
    pub(super) fn lookup(&self, name: &str) -> Option<&Value> {
        let local = self.scopes.iter().rev().find_map(|it| it.names.get(name));
        local.or_else(|| self.file.names.get(name).map(|binding| &binding.value))
    }

    /// A name that nothing binds counts as imported from `builtins`, or from the last `import *`.
    pub(super) fn value(&self, expr: &Expr) -> Value {
        match expr {
            Expr::Name(name) => self.lookup(&name.id).cloned().unwrap_or_else(|| {
                let could_be_starred = name.id == "main" || is_class_name(&name.id);
                let star = self.file.star_imports.last().filter(|_| could_be_starred);
                let module = star.map_or("builtins", |(module, _)| module);
                Value::Imported(format!("{module}.{}", name.id))
            }),
            Expr::Attribute(attribute) => match self.value(&attribute.value) {
                Value::Imported(dotted) => Value::Imported(format!("{dotted}.{}", attribute.attr)),
                // As in `class FooTest(Bases.Common)`, which hides a base class from the loader.
                Value::Class(outer) => {
                    let inner = self.nested.get(&(outer, attribute.attr.as_str()));
                    inner.cloned().unwrap_or(Value::Other)
                }
                _ => Value::Other,
            },
            _ => Value::Other,
        }
    }

    pub(super) fn dotted(&self, expr: &Expr) -> Option<String> {
        match self.value(expr) {
            Value::Imported(dotted) => Some(dotted),
            _ => None,
        }
    }

    pub(super) fn stands_for(&self, expr: &Expr, dotted: &str) -> bool {
        self.dotted(expr).is_some_and(|it| it == dotted)
    }

    pub(super) fn bind(&mut self, name: &'a str, span: Span, value: Value) {
        let is_import = self.mode == Mode::Import;
        if self.scopes.is_empty() && self.file.names.contains_key(name) {
            self.rebound.insert(name);
        }
        let innermost = self.scopes.last_mut();
        match innermost.filter(|scope| !(is_import && scope.globals.contains(&name))) {
            Some(scope) => _ = scope.names.insert(name, value),
            // What a `try` bound is likelier than its handler's substitute.
            None if self.is_in_handler && self.file.names.contains_key(name) => {}
            None => _ = (self.file.names).insert(name.to_owned(), Binding { span, value }),
        }
    }

    pub(super) fn unbind(&mut self, name: &str) {
        if self.scopes.is_empty() {
            self.file.names.swap_remove(name);
        }
    }

    /// Binds the names in an assignment's target to the value of `source`, if that is known.
    pub(super) fn bind_target(&mut self, target: &'a Expr, source: Option<&'a Expr>) {
        match target {
            Expr::Name(name) => {
                let value = match source {
                    Some(Expr::Call(call)) if self.makes_class(&name.id, &call.func) => {
                        self.made_class(target, call)
                    }
                    Some(source) => self.value(source),
                    None => Value::Other,
                };
                self.bind(&name.id, span(target), value);
            }
            Expr::Starred(starred) => self.bind_target(&starred.value, None),
            _ => syntax::items(target)
                .unwrap_or_default()
                .iter()
                .for_each(|item| self.bind_target(item, None)),
        }
    }

    fn makes_class(&self, name: &str, function: &Expr) -> bool {
        (is_class_name(name) && name.contains("Test")) || self.stands_for(function, "builtins.type")
    }

    fn made_class(&mut self, target: &Expr, call: &ruff_python_ast::ExprCall) -> Value {
        let bases = match call.arguments.args.get(1).and_then(syntax::items) {
            Some(bases) => bases.iter().map(|base| self.value(base)).collect(),
            None if syntax::name(&call.func) == Some("type") => Vec::new(),
            None => vec![Value::Imported("unittest.TestCase".to_owned())],
        };
        self.add_class(Class {
            span: span(target),
            bases,
            has_test_methods: false,
            is_modified: true,
            calling: Calling::default(),
        })
    }

    fn add_class(&mut self, class: Class) -> Value {
        self.file.classes.push(class);
        Value::Class(self.file.classes.len() - 1)
    }

    pub(super) fn define_class(&mut self, class: &'a StmtClassDef) {
        self.scopes.push(Scope::default());
        self.block(&class.body);
        let members = self.scopes.pop().unwrap_or_default().names;
        let mut has_test_methods = false;
        // A loop in the body may compute methods.
        let mut is_modified = !class.decorator_list.is_empty()
            || !class.keywords().is_empty()
            || class.body.iter().any(Stmt::is_for_stmt);
        let index = self.file.classes.len();
        let bases = class.bases().iter().map(|base| self.value(base)).collect();
        for (name, value) in members {
            let is_function = matches!(value, Value::Function(_));
            has_test_methods |= is_function && (name.starts_with("test") || name == "runTest");
            is_modified |= !is_function && name.starts_with("test");
            if let Value::Class(_) = value {
                self.nested.insert((index, name), value);
            }
        }
        let mut base_names = class.bases().iter().filter_map(syntax::name);
        let has_chosen_base = base_names.any(|name| self.rebound.contains(name));
        let value = self.add_class(Class {
            span: span(class),
            bases,
            has_test_methods,
            is_modified,
            calling: Calling::of(class, self.text, has_chosen_base),
        });
        self.bind(&class.name, span(&class.name), value);
    }

    pub(super) fn import(&mut self, import: &'a StmtImport) {
        for alias in &import.names {
            let first = top_package(&alias.name);
            let renamed = alias.asname.as_ref();
            let (name, module) = renamed.map_or((first, first), |name| (name, &alias.name));
            self.bind(name, span(alias), Value::Imported(module.to_owned()));
            self.note_import(alias.name.to_string(), span(alias));
        }
    }

    pub(super) fn import_from(&mut self, import: &'a StmtImportFrom) {
        let mut parts: Vec<&str> = self.file.module.split('.').collect();
        parts.truncate(if import.level == 0 {
            0
        } else {
            parts.len().saturating_sub(import.level as usize)
        });
        parts.extend(import.module.as_deref());
        let module = parts.join(".");
        for alias in &import.names {
            if alias.name.as_str() == "*" {
                self.file.star_imports.push((module.clone(), span(import)));
                self.note_import(module.clone(), span(alias));
            } else {
                let dotted = format!("{module}.{}", alias.name);
                let dotted = dotted.trim_start_matches('.').to_owned();
                let name = alias.asname.as_ref().unwrap_or(&alias.name);
                self.bind(name, span(alias), Value::Imported(dotted.clone()));
                self.note_import(dotted, span(alias));
            }
        }
    }

    fn note_import(&mut self, dotted: String, span: Span) {
        if top_package(&dotted) == "__main__" {
            self.file.names_main.get_or_insert(span);
        }
        if self.mode == Mode::Import {
            self.file.imports.push(dotted);
        }
    }

    /// Follows `__all__ = names`, or with `extends` the likes of `__all__ += names`.
    pub(super) fn set_all(&mut self, at: Span, names: Option<&[Expr]>, extends: bool) {
        let text_of = |name| syntax::string(name).map(str::to_owned);
        let names: Option<Vec<String>> = names.and_then(|it| it.iter().map(text_of).collect());
        self.file.all = Some(match self.file.all.take().filter(|_| extends) {
            Some(old) => AllList {
                span: old.span,
                names: old.names.zip(names).map(|(old, new)| [old, new].concat()),
            },
            None => AllList { span: at, names },
        });
    }
}
