//! Recognises `if __name__ == "__main__":`, and whether it does more than start a runner.

use ruff_python_ast::{Alias, CmpOp, Expr, ExprCall, Keyword, Stmt, StmtIf};

use super::Value;
use super::calls::{EXITS, RunnerKind};
use super::scan::{Mode, Scanner, is_idle};
use super::scope::Scope;
use super::syntax::{self, span};

/// The options of pytest that change only its output.
const OUTPUT_OPTIONS: [&str; 5] = ["-q", "-v", "-vv", "-s", "-ra"];

/// Whether a condition holds in the main file (`true`) or in an imported one (`false`), if it asks
/// just that.
fn asks_for_main(condition: &Expr) -> Option<bool> {
    let compare = condition.as_compare_expr()?;
    let ([operator], [right]) = (&*compare.ops, &*compare.comparators) else {
        return None;
    };
    let is_main = |choice: &Expr| syntax::string(choice) == Some("__main__");
    let compares = |name, text| {
        syntax::name(name) == Some("__name__") && syntax::one_or_many(text).iter().any(is_main)
    };
    let compares_name = compares(&compare.left, right) || compares(right, &compare.left);
    compares_name.then_some(matches!(operator, CmpOp::Eq | CmpOp::In | CmpOp::Is))
}

impl<'a> Scanner<'a> {
    /// Scans `branch` if it is a main block, and says whether it was.
    pub(super) fn main_block(&mut self, branch: &'a StmtIf) -> bool {
        let conditions = match &*branch.test {
            Expr::BoolOp(both) if both.op.is_and() => &both.values[..],
            single => std::slice::from_ref(single),
        };
        let Some(holds_in_main) = conditions.iter().find_map(asks_for_main) else {
            return false;
        };
        self.guards.push(span(&*branch.test));
        let then: Vec<&Stmt> = branch.body.iter().collect();
        let otherwise: Vec<&Stmt> = syntax::otherwise(branch).collect();
        let (as_main, as_import) = if holds_in_main {
            (then, otherwise)
        } else {
            (otherwise, then)
        };

        let outer = std::mem::replace(&mut self.mode, Mode::Main);
        self.scopes.push(Scope::default());
        self.block(as_main);
        self.scopes.pop();
        self.mode = outer;

        let further_condition = (conditions.len() > 1).then(|| span(&*branch.test));
        let only_on_import = as_import.iter().copied().find(|stmt| !is_idle(stmt));
        if let Some(setup) = further_condition.or(only_on_import.map(span)) {
            self.file.main_setup.get_or_insert(setup);
        }
        self.block(as_import);
        true
    }

    /// Whether leaving this statement out, and starting the same runner elsewhere, changes nothing.
    pub(super) fn is_plain_in_main(&self, stmt: &Stmt) -> bool {
        let is_start = |expr: &Expr| self.is_plain_start(expr);
        let is_local = |name: &str| {
            self.scopes
                .last()
                .is_some_and(|it| it.names.contains_key(name))
        };
        match stmt {
            Stmt::Expr(only) => is_idle(stmt) || is_start(&only.value),
            Stmt::Return(result) => result.value.as_deref().is_none_or(is_start),
            Stmt::Raise(raise) => raise.exc.as_deref().is_some_and(is_start),
            Stmt::Import(import) => {
                (import.names.iter()).all(|alias| self.is_plain_import(&alias.name, alias))
            }
            Stmt::ImportFrom(import) => import.names.iter().all(|alias| {
                let module = import.module.as_deref().unwrap_or_default();
                self.is_plain_import(&format!("{module}.{}", alias.name), alias)
            }),
            // A function called `main` often starts with `del argv`.
            Stmt::Delete(delete) => {
                (delete.targets.iter()).all(|it| syntax::name(it).is_some_and(is_local))
            }
            _ => is_idle(stmt),
        }
    }

    /// Whether an import serves only to start the runner. The code above could rely on any other.
    fn is_plain_import(&self, module: &str, alias: &Alias) -> bool {
        let name = alias.asname.as_ref().unwrap_or(&alias.name).as_str();
        let is_runner = RunnerKind::of(module.trim_end_matches(".main")) != RunnerKind::Unknown;
        let is_used_above = self.text[..span(alias).start].contains(&format!("{name}."));
        (is_runner || module == "sys") && (self.lookup(name).is_some() || !is_used_above)
    }

    fn is_plain_start(&self, expr: &Expr) -> bool {
        let Some(call) = expr.as_call_expr() else {
            return false;
        };
        match self.value(&call.func) {
            // The function's body is judged when the call is followed.
            Value::Function(_) => syntax::arguments(call).all(|argument| self.is_argv(argument)),
            Value::Imported(name) if EXITS.contains(&name.as_str()) => {
                matches!(&*call.arguments.args, [status] if self.is_plain_start(status))
            }
            Value::Imported(name) if name == "builtins.print" => {
                syntax::arguments(call).all(Expr::is_literal_expr)
            }
            Value::Imported(name) if name == "pytest.main" => self.tests_only_this_file(call),
            Value::Imported(_) => {
                let changes_nothing = |keyword: &Keyword| match keyword.arg.as_deref() {
                    Some("verbosity" | "buffer" | "tb_locals") => true,
                    Some("argv") => self.is_argv(&keyword.value),
                    Some("module") => syntax::name(&keyword.value) == Some("__name__"),
                    _ => false,
                };
                self.runner_of(call).is_some()
                    && call.arguments.args.iter().all(|it| self.is_argv(it))
                    && call.arguments.keywords.iter().all(changes_nothing)
            }
            _ => false,
        }
    }

    fn is_argv(&self, expr: &Expr) -> bool {
        self.stands_for(expr, "sys.argv")
    }

    /// Whether pytest is given this file, and otherwise only the command line and options for its
    /// output.
    fn tests_only_this_file(&self, call: &ExprCall) -> bool {
        let mut pending: Vec<&Expr> = syntax::arguments(call).collect();
        let mut names_file = false;
        while let Some(part) = pending.pop() {
            match part {
                Expr::BinOp(sum) => pending.extend([&*sum.left, &*sum.right]),
                Expr::List(list) => pending.extend(&list.elts),
                Expr::Starred(starred) => pending.push(&starred.value),
                Expr::Subscript(slice) if self.is_argv(&slice.value) => {}
                _ if self.is_argv(part) || syntax::name(part) == Some("__file__") => {
                    names_file = true;
                }
                _ if syntax::string(part).is_some_and(|it| OUTPUT_OPTIONS.contains(&it)) => {}
                _ => return false,
            }
        }
        names_file
    }
}
