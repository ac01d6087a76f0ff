//! What a call means: a runner's start, a flag, an exit, or a change to the whole process.

use ruff_python_ast::{Expr, ExprCall, Stmt};

use super::scan::{Mode, Scanner};
use super::syntax::{self, span};
use super::{Effect, EffectKind, Flag, RunnerStart, Value, last_part, parent_package};

pub(super) const EXITS: [&str; 4] = [
    "sys.exit",
    "builtins.exit",
    "builtins.quit",
    "builtins.SystemExit",
];

/// Calls, by how their names start, that leave nothing behind which another module's tests could
/// trip over.
const HARMLESS: [&str; 15] = [
    "absl.flags.",
    "absl.logging.",
    "atexit.register",
    "builtins.",
    "faulthandler.",
    "importlib.import_module",
    "logging.",
    "os.makedirs",
    "pytest.",
    "sys.path.append",
    "sys.stderr.",
    "sys.stdout.",
    "tensorflow.python.platform.flags.",
    "tensorflow.python.platform.tf_logging.",
    "warnings.",
];

/// Functions that are given a module's namespace and add no class to it.
const READERS: [&str; 7] = [
    "DocTestSuite",
    "LazyLoader",
    "dir",
    "eval",
    "getattr",
    "hasattr",
    "list",
];

/// Calls that two members cannot share: the second adds to the first, or the first member's tests
/// use it up.
const CUMULATIVE: [&str; 7] = [
    ".append(", ".extend(", ".insert(", ".pop(", ".remove(", "seed(", "Cleanup(",
];

/// How a runner's `main` treats the tests of the main module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RunnerKind {
    Unittest,
    /// unittest, after parsing absl flags.
    Absl,
    /// absltest, with benchmarks and native stack traces.
    TensorFlow,
    /// TensorFlow's, after turning on eager execution.
    Eager,
    Pytest,
    Unknown,
}

impl RunnerKind {
    pub(crate) fn of(module: &str) -> Self {
        match module {
            "unittest" => Self::Unittest,
            "absl.testing.absltest" => Self::Absl,
            "tensorflow.python.platform.test"
            | "tensorflow.python.platform.googletest"
            | "tensorflow.test"
            | "tensorflow.compat.v1.test"
            | "tensorflow.compat.v2.test" => Self::TensorFlow,
            "tensorflow.python.eager.test" => Self::Eager,
            "pytest" => Self::Pytest,
            _ => Self::Unknown,
        }
    }
}

fn returns_its_result(call: &ExprCall, module: &str) -> bool {
    let exits = call.arguments.find_keyword("exit");
    let stays = exits.is_some_and(|it| matches!(&it.value, Expr::BooleanLiteral(it) if !it.value));
    let method = call.func.as_attribute_expr();
    module == "pytest" || method.is_some_and(|it| it.attr.as_str() == "run") || stays
}

fn is_whole_statement(call: &ExprCall, stmt: &Stmt) -> bool {
    stmt.as_expr_stmt()
        .is_some_and(|only| span(&*only.value) == span(call))
}

impl<'a> Scanner<'a> {
    /// Notes a call that `stmt` makes.
    pub(super) fn call(&mut self, call: &'a ExprCall, stmt: &'a Stmt) {
        let is_dropped = self.drops_result_of(call, stmt);
        if let Some(module) = self.runner_of(call) {
            let is_guarded = self.mode == Mode::Main;
            let returns = returns_its_result(call, &module);
            if self.mode != Mode::Fixture {
                self.file.start.get_or_insert(RunnerStart {
                    span: span(call),
                    module,
                    is_guarded,
                    returns,
                    is_ignored: returns && is_dropped,
                });
            }
            return;
        }
        let function = self.value(&call.func);
        let outer = std::mem::replace(&mut self.drops_result, is_dropped);
        self.follow(&function);
        self.drops_result = outer;
        let dotted = self.dotted(&call.func).unwrap_or_default();
        let takes_test_class = self.pass_arguments(call, &dotted, stmt);
        let method = call.func.as_attribute_expr();
        let method_name = method.map_or("", |method| method.attr.as_str());
        let first = call.arguments.args.first();
        match dotted.as_str() {
            "absl.app.run" | "tensorflow.python.platform.app.run" => {
                let main = syntax::arguments(call).next().map(|main| self.value(main));
                let main = main.or_else(|| self.lookup("main").cloned());
                self.follow(&main.unwrap_or(Value::Other));
            }
            "os.environ.setdefault" | "os.environ.pop" | "os.putenv" | "os.unsetenv" => {
                self.note_environment(first.and_then(syntax::string), stmt);
            }
            "os.environ.update" | "os.environ.clear" => self.note_environment(None, stmt),
            "builtins.setattr" | "builtins.delattr" => first
                .into_iter()
                .for_each(|object| self.change(object, stmt)),
            "builtins.exec" => self.note_dynamic_names(span(call)),
            name if name == "os._exit" || EXITS.contains(&name) => self.note_exit(span(call)),
            name if last_part(name).starts_with("DEFINE") => self.note_flag(call),
            _ if method.is_some_and(|method| syntax::name(&method.value) == Some("__all__")) => {
                let names = match method_name {
                    "append" => Some(&*call.arguments.args),
                    "extend" => first.and_then(syntax::items),
                    _ => None,
                };
                self.set_all(span(stmt), names, true);
            }
            _ if method.is_some_and(|method| self.is_own_namespace(&method.value)) => {
                if matches!(method_name, "update" | "setdefault" | "__setitem__") {
                    self.note_dynamic_names(span(call));
                }
            }
            // A patch, a thread or a server.
            _ if matches!(method_name, "start" | "__enter__") && first.is_none() => {
                self.note_effect(EffectKind::Call, stmt);
            }
            _ if !takes_test_class && self.is_made_for_its_effect(call, stmt) => {
                self.note_effect(EffectKind::Call, stmt);
            }
            _ => {}
        }
    }

    /// Whether nothing looks at what `call`, a part of `stmt`, returns.
    fn drops_result_of(&self, call: &ExprCall, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Assign(assign) if span(&*assign.value) == span(call) => {
                let later = &self.text[span(stmt).end..];
                let is_unused =
                    |target| syntax::name(target).is_some_and(|name| !later.contains(name));
                assign.targets.iter().all(is_unused)
            }
            Stmt::Return(result) => {
                self.drops_result && result.value.as_deref().map(span) == Some(span(call))
            }
            _ => is_whole_statement(call, stmt),
        }
    }

    /// Notes what the callee could change, and says whether that includes a test class.
    fn pass_arguments(&mut self, call: &ExprCall, callee: &str, stmt: &Stmt) -> bool {
        let mut takes_test_class = false;
        let only_reads = READERS.contains(&last_part(callee));
        for argument in syntax::arguments(call) {
            if self.is_own_namespace(argument) && !only_reads {
                self.note_dynamic_names(span(stmt));
                takes_test_class = true;
            } else if let Value::Class(index) = self.value(argument) {
                let class = &mut self.file.classes[index];
                class.is_modified = true;
                takes_test_class |= class.has_test_methods
                    || syntax::name(argument).is_some_and(|it| it.contains("Test"));
            }
        }
        takes_test_class
    }

    fn is_made_for_its_effect(&self, call: &ExprCall, stmt: &Stmt) -> bool {
        if !is_whole_statement(call, stmt) {
            return false;
        }
        let Some(name) = syntax::chain(&call.func).find_map(|step| self.dotted(step)) else {
            return false;
        };
        let is_harmless = HARMLESS.iter().any(|start| name.starts_with(start))
            || last_part(&name).contains("add_test");
        let makes_warnings_errors =
            call.arguments.args.first().and_then(syntax::string) == Some("error");
        let is_exception = makes_warnings_errors
            || name == "logging.disable"
            || name.contains(".FLAGS")
            || name.ends_with(".set_default");
        is_exception || !is_harmless
    }

    /// The module of the runner that `call` starts, if it starts one.
    pub(super) fn runner_of(&self, call: &ExprCall) -> Option<String> {
        let Some(dotted) = self.dotted(&call.func) else {
            // `unittest.TextTestRunner().run(suite)`, perhaps by way of a variable.
            let method = call.func.as_attribute_expr()?;
            let receiver = &self.text[span(&*method.value)];
            let is_runner =
                method.attr.as_str() == "run" && receiver.to_lowercase().contains("runner");
            return (is_runner && self.text.contains("TestRunner(")).then(|| "unittest".to_owned());
        };
        match dotted.rsplit_once('.')? {
            ("unittest", "TestProgram") => Some("unittest".to_owned()),
            ("pytest", "console_main") => Some("pytest".to_owned()),
            (module, "main") if self.mode == Mode::Main || module.contains("test") => {
                Some(module.to_owned())
            }
            (_, function) if function.ends_with("test_main") => Some(dotted),
            _ => None,
        }
    }

    /// Whether an expression gives the module's own namespace, as `globals()` does.
    pub(super) fn is_own_namespace(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Call(call) => match (self.dotted(&call.func).as_deref(), &*call.arguments.args) {
                (Some("builtins.globals"), []) => true,
                (Some("builtins.locals" | "builtins.vars"), []) => self.scopes.is_empty(),
                (Some("importlib.import_module" | "sys.modules.get"), [name]) => {
                    syntax::name(name) == Some("__name__")
                }
                _ => false,
            },
            Expr::Subscript(item) => {
                syntax::name(&item.slice) == Some("__name__")
                    && self.stands_for(&item.value, "sys.modules")
            }
            _ => false,
        }
    }

    fn note_flag(&mut self, call: &ExprCall) {
        let is_private = call.arguments.find_keyword("flag_values").is_some();
        let name = call.arguments.find_argument_value("name", 0);
        if let Some(name) = name.and_then(syntax::string)
            && !is_private
            && self.mode != Mode::Main
        {
            self.file.flags.push(Flag {
                span: span(call),
                name: name.to_owned(),
            });
        }
    }

    pub(super) fn note_environment(&mut self, variable: Option<&str>, stmt: &Stmt) {
        self.note_effect(EffectKind::Environment(variable.map(str::to_owned)), stmt);
    }

    pub(super) fn note_effect(&mut self, kind: EffectKind, stmt: &Stmt) {
        if self.mode == Mode::Main {
            return;
        }
        let code = &self.text[span(stmt)];
        let imported = |name| match self.lookup(name) {
            Some(Value::Imported(dotted)) => Some(dotted.as_str()),
            Some(_) => None,
            None if name == "__file__" => Some(parent_package(&self.file.module)),
            None => (name != "__name__").then_some(name),
        };
        let inputs: Option<Vec<&str>> = syntax::names_in(stmt).into_iter().map(imported).collect();
        let adds_up =
            stmt.is_aug_assign_stmt() || CUMULATIVE.iter().any(|method| code.contains(method));
        let identity = match inputs.filter(|_| !adds_up || code.starts_with("sys.path.")) {
            Some(inputs) => format!("{inputs:?} {}", code.replace('\'', "\"")),
            None => format!("{}:{}", self.file.module, span(stmt).start),
        };
        self.file.effects.push(Effect {
            span: span(stmt),
            kind,
            identity,
        });
    }
}
