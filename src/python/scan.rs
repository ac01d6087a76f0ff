//! Follows the statements that run when a module is imported or is the main file.

use ruff_python_ast::{ExceptHandler, Expr, Identifier, Stmt, StmtFunctionDef, StmtTry};
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::Scope;
use super::syntax::{self, Parts, Tree, span};
use super::{EffectKind, PythonFile, Span, Value, last_part};

/// The deepest nesting of blocks and calls that is followed. Python allows 100 levels of blocks.
const DEEPEST: usize = 150;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Mode {
    Import,
    Main,
    /// A `setUpModule` that nothing undoes.
    Fixture,
}

pub(super) struct Scanner<'a> {
    pub(super) text: &'a str,
    pub(super) file: &'a mut PythonFile,
    pub(super) mode: Mode,
    /// The open scopes, innermost last. There is none at the top level.
    pub(super) scopes: Vec<Scope<'a>>,
    /// The classes inside each class.
    pub(super) nested: FxHashMap<(usize, &'a str), Value>,
    pub(super) is_in_handler: bool,
    /// The globals that are bound more than once.
    pub(super) rebound: FxHashSet<&'a str>,
    /// Whether the caller drops the result of the function being followed.
    pub(super) drops_result: bool,
    /// The conditions of main blocks.
    pub(super) guards: Vec<Span>,
    functions: FxHashMap<usize, &'a StmtFunctionDef>,
    followed: FxHashSet<(usize, Mode)>,
    depth: usize,
}

pub(super) fn scan<'a>(tree: &'a Tree, text: &'a str, file: &'a mut PythonFile) {
    let mut scanner = Scanner {
        text,
        file,
        mode: Mode::Import,
        scopes: Vec::new(),
        nested: FxHashMap::default(),
        is_in_handler: false,
        rebound: FxHashSet::default(),
        drops_result: false,
        guards: Vec::new(),
        functions: FxHashMap::default(),
        followed: FxHashSet::default(),
        depth: 0,
    };
    for stmt in &tree.body {
        let is_cut_off = scanner.file.start.as_ref().is_some_and(|it| it.is_guarded);
        let guards = scanner.guards.len();
        scanner.statement(stmt);
        if is_cut_off && scanner.guards.len() == guards && !is_idle(stmt) {
            scanner.file.after_start.get_or_insert(span(stmt));
        }
    }
    if scanner.lookup("tearDownModule").is_none()
        && !text.contains("ModuleCleanup")
        && let Some(fixture) = scanner.lookup("setUpModule").cloned()
    {
        scanner.mode = Mode::Fixture;
        scanner.follow(&fixture);
    }
    let is_in_guard = |text: &Span| scanner.guards.iter().any(|it| it.contains(&text.start));
    if let Some(stray) = tree.main_strings.iter().find(|it| !is_in_guard(it)) {
        scanner.file.names_main.get_or_insert(stray.clone());
    }
}

/// Whether a statement is `pass`, a docstring or `...`.
pub(super) fn is_idle(stmt: &Stmt) -> bool {
    stmt.is_pass_stmt() || matches!(stmt, Stmt::Expr(only) if only.value.is_literal_expr())
}

impl<'a> Scanner<'a> {
    pub(super) fn block(&mut self, block: impl IntoIterator<Item = &'a Stmt>) {
        if self.depth < DEEPEST {
            self.depth += 1;
            block.into_iter().for_each(|stmt| self.statement(stmt));
            self.depth -= 1;
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        if self.mode == Mode::Main && !self.is_plain_in_main(stmt) {
            self.file.main_setup.get_or_insert(span(stmt));
        }
        match stmt {
            Stmt::Import(import) => self.import(import),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::FunctionDef(function) => {
                let start = span(function).start;
                self.functions.insert(start, function);
                self.bind(&function.name, span(&function.name), Value::Function(start));
            }
            Stmt::ClassDef(class) => {
                self.define_class(class);
                for decorator in &class.decorator_list {
                    self.decorate(&decorator.expression);
                }
            }
            Stmt::Global(global) => {
                if let Some(scope) = self.scopes.last_mut() {
                    let names = global.names.iter().map(Identifier::as_str);
                    scope.globals.extend(names);
                }
            }
            Stmt::Try(attempt) => self.attempt(attempt),
            Stmt::If(branch) if self.main_block(branch) => {}
            Stmt::If(branch) if self.stands_for(&branch.test, "typing.TYPE_CHECKING") => {
                self.block(syntax::otherwise(branch));
            }
            _ => {
                let parts = Parts::of(stmt);
                for call in parts.calls {
                    self.call(call, stmt);
                }
                for target in parts.targets {
                    self.bind_target(target, None);
                }
                self.simple_statement(stmt);
                self.block(parts.statements);
            }
        }
    }

    fn attempt(&mut self, attempt: &'a StmtTry) {
        self.block(attempt.body.iter().chain(&attempt.orelse));
        let was_in_handler = std::mem::replace(&mut self.is_in_handler, true);
        for ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
            self.block(&handler.body);
        }
        self.is_in_handler = was_in_handler;
        self.block(&attempt.finalbody);
    }

    fn simple_statement(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::Assign(assign) => {
                for target in &assign.targets {
                    self.assign(target, &assign.value, stmt);
                }
            }
            Stmt::AnnAssign(assign) => {
                if let Some(value) = &assign.value {
                    self.assign(&assign.target, value, stmt);
                }
            }
            Stmt::AugAssign(assign) if syntax::name(&assign.target) == Some("__all__") => {
                self.set_all(span(stmt), syntax::items(&assign.value), true);
            }
            Stmt::AugAssign(assign) => self.store(&assign.target, stmt),
            Stmt::Delete(delete) => {
                for target in delete.targets.iter().flat_map(syntax::one_or_many) {
                    match syntax::name(target) {
                        Some(name) => self.unbind(name),
                        None => self.store(target, stmt),
                    }
                }
            }
            Stmt::Raise(raise) => {
                let class = raise.exc.as_deref().map(syntax::without_call);
                if class.and_then(syntax::name) == Some("SystemExit") {
                    self.note_exit(span(stmt));
                }
            }
            _ => {}
        }
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr, stmt: &'a Stmt) {
        if syntax::name(target) == Some("__all__") && self.scopes.is_empty() {
            self.set_all(span(stmt), syntax::items(value), false);
        }
        if self.is_own_namespace(value) {
            self.note_dynamic_names(span(stmt));
        }
        self.store(target, stmt);
        self.bind_target(target, Some(value));
    }

    /// Notes a change to an attribute or an item.
    fn store(&mut self, target: &'a Expr, stmt: &'a Stmt) {
        match target {
            Expr::Subscript(item) if self.stands_for(&item.value, "os.environ") => {
                self.note_environment(syntax::string(&item.slice), stmt);
            }
            Expr::Subscript(item) => self.change(&item.value, stmt),
            Expr::Attribute(attribute) => self.change(&attribute.value, stmt),
            _ => syntax::items(target)
                .unwrap_or_default()
                .iter()
                .for_each(|item| self.store(item, stmt)),
        }
    }

    /// Notes that `stmt` changes `object`.
    pub(super) fn change(&mut self, object: &Expr, stmt: &Stmt) {
        if syntax::chain(object).any(|step| self.is_own_namespace(step)) {
            return self.note_dynamic_names(span(stmt));
        }
        match syntax::chain(object).last().map(|root| self.value(root)) {
            Some(Value::Class(index)) => self.file.classes[index].is_modified = true,
            Some(Value::Imported(root)) if !root.starts_with("builtins.") => {
                self.note_effect(EffectKind::Assignment, stmt);
            }
            _ => {}
        }
    }

    fn decorate(&mut self, decorator: &'a Expr) {
        match self.value(syntax::without_call(decorator)) {
            // This decorator puts a class for each set of parameters into the module.
            Value::Imported(dotted) if last_part(&dotted) == "parameterized_class" => {
                self.note_dynamic_names(span(decorator));
            }
            value => self.follow(&value),
        }
    }

    /// Scans the body of one of the module's own functions, once.
    pub(super) fn follow(&mut self, function: &Value) {
        let Value::Function(start) = *function else {
            return;
        };
        let Some(&function) = self.functions.get(&start) else {
            return;
        };
        if self.followed.insert((start, self.mode)) {
            let names = function.parameters.iter().map(|it| it.name().as_str());
            self.scopes.push(Scope {
                names: names.map(|name| (name, Value::Other)).collect(),
                globals: Vec::new(),
            });
            self.block(&function.body);
            self.scopes.pop();
        }
    }

    pub(super) fn note_exit(&mut self, at: Span) {
        if self.mode == Mode::Import {
            self.file.exit.get_or_insert(at);
        }
    }

    pub(super) fn note_dynamic_names(&mut self, at: Span) {
        if self.mode == Mode::Import {
            self.file.dynamic_names.get_or_insert(at);
        }
    }
}
