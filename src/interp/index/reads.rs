//! Where a file reads its globals, and what it does with them there.

use rustc_hash::{FxHashMap, FxHashSet};
use starlark::codemap::Span;
use starlark::syntax::AstModule;
use starlark::syntax::ast::{
    Argument, AssignTarget, AstArgument, AstExpr, AstParameter, AstStmt, BinOp, Clause, Expr,
    ForClause, Stmt,
};

use super::flows::name_of;
use crate::interp::dialect::top_level;

/// The arguments of `rule()`, `aspect()` and `attr` that list providers.
const PROVIDER_LISTS: [&str; 4] = [
    "providers",
    "provides",
    "required_providers",
    "required_aspect_providers",
];

/// The builtins that define something whose code runs only after loading.
pub(super) const DEFINERS: [&str; 7] = [
    "aspect",
    "exec_group",
    "module_extension",
    "repository_rule",
    "rule",
    "subrule",
    "transition",
];

/// One place where a global is read, or a parameter whose default is a global.
pub(crate) struct Read<'a> {
    pub(crate) global: &'a str,
    pub(crate) span: Span,
    pub(crate) role: Role<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role<'a> {
    /// The value may decide anything.
    Used,
    /// The name is somewhere in a condition or a comparison.
    Tested,
    /// The name is called, and the result is dropped.
    Procedure,
    /// The value only gets another name: the given one at the top level, or else a parameter's.
    Renamed(Option<&'a str>),
    /// The name is listed among a definition's providers, which only analysis looks at.
    Provider,
    /// The name is somewhere in a definition's `toolchains`.
    Toolchain,
    /// The name is a definition's `implementation`, which loading never calls.
    Implementation,
    /// The name is elsewhere among a definition's arguments.
    Defining,
}

/// The names that a file binds outside its functions.
pub(crate) fn bound_globals(ast: &AstModule) -> FxHashSet<&str> {
    let mut names = Scope::default();
    bind_names(ast.statement(), &mut names);
    names.into_keys().collect()
}

/// Every read of a global, in the order of the file's top-level statements.
pub(crate) fn global_reads(ast: &AstModule) -> Vec<Read<'_>> {
    let mut walk = Walk {
        globals: bound_globals(ast),
        scopes: Vec::new(),
        reads: Vec::new(),
    };
    for statement in top_level(ast) {
        if let Stmt::Assign(assign) = &statement.node
            && let (AssignTarget::Identifier(new), Expr::Identifier(_)) =
                (&assign.lhs.node, &assign.rhs.node)
        {
            walk.expression(&assign.rhs, Role::Renamed(Some(&new.ident)));
        } else {
            walk.statement(statement);
        }
    }
    walk.reads
}

/// Whether an expression is a name, or a field of one.
fn is_path(expression: &AstExpr) -> bool {
    match &expression.node {
        Expr::Dot(owner, _) => matches!(owner.node, Expr::Identifier(_)),
        other => matches!(other, Expr::Identifier(_)),
    }
}

/// Local names, each with the global that is its default.
type Scope<'a> = FxHashMap<&'a str, Option<&'a str>>;

fn bind_names<'a>(statement: &'a AstStmt, scope: &mut Scope<'a>) {
    let mut bind = |name: &'a str| _ = scope.entry(name).or_default();
    match &statement.node {
        Stmt::Def(def) => return bind(&def.name.ident),
        Stmt::Load(load) => load.args.iter().for_each(|name| bind(&name.local.ident)),
        Stmt::Assign(assign) => assign.lhs.visit_lvalue(|name| bind(&name.ident)),
        Stmt::AssignModify(target, ..) => target.visit_lvalue(|name| bind(&name.ident)),
        Stmt::For(each) => each.var.visit_lvalue(|name| bind(&name.ident)),
        _ => {}
    }
    statement.visit_stmt(|inner| bind_names(inner, scope));
}

struct Walk<'a> {
    globals: FxHashSet<&'a str>,
    /// The local scopes around the current node, outermost first.
    scopes: Vec<Scope<'a>>,
    reads: Vec<Read<'a>>,
}

impl<'a> Walk<'a> {
    fn global_behind(&self, name: &'a str) -> Option<&'a str> {
        let local = self.scopes.iter().rev().find_map(|scope| scope.get(name));
        local.map_or(Some(name), |default| *default)
    }

    fn statement(&mut self, statement: &'a AstStmt) {
        match &statement.node {
            Stmt::Def(def) => {
                let mut scope = self.parameters(&def.params);
                bind_names(&def.body, &mut scope);
                self.scopes.push(scope);
                self.statement(&def.body);
                self.scopes.pop();
                return;
            }
            Stmt::Expression(call) => match &call.node {
                Expr::Call(callee, arguments) if is_path(callee) => {
                    self.expression(callee, Role::Procedure);
                    self.arguments(callee, &arguments.args, Role::Used);
                }
                _ => self.used(call),
            },
            Stmt::Return(Some(value)) => self.used(value),
            Stmt::If(value, _) | Stmt::IfElse(value, _) => self.expression(value, Role::Tested),
            Stmt::Assign(assign) => {
                assign.lhs.visit_expr(|inner| self.used(inner));
                self.used(&assign.rhs);
            }
            Stmt::AssignModify(target, _, value) => {
                target.visit_expr(|inner| self.used(inner));
                self.used(value);
            }
            Stmt::For(each) => {
                each.var.visit_expr(|inner| self.used(inner));
                self.used(&each.over);
            }
            _ => {}
        }
        statement.visit_stmt(|inner| self.statement(inner));
    }

    fn parameters(&mut self, parameters: &'a [AstParameter]) -> Scope<'a> {
        let mut scope = Scope::default();
        for parameter in parameters {
            let (name, _, default) = parameter.split();
            let mut global = None;
            match default.map(|default| (default, &default.node)) {
                Some((default, Expr::Identifier(old))) => {
                    global = self.global_behind(&old.ident);
                    self.expression(default, Role::Renamed(None));
                }
                Some((default, _)) => self.used(default),
                None => {}
            }
            scope.extend(name.map(|name| (name.ident.as_str(), global)));
        }
        scope
    }

    fn used(&mut self, expression: &'a AstExpr) {
        self.expression(expression, Role::Used);
    }

    fn expression(&mut self, expression: &'a AstExpr, role: Role<'a>) {
        let inner_role = match role {
            Role::Toolchain | Role::Tested | Role::Defining => role,
            _ => Role::Used,
        };
        match &expression.node {
            Expr::Identifier(name) => {
                let span = name.span;
                if let Some(global) = self.global_behind(&name.ident) {
                    self.reads.push(Read { global, span, role });
                }
            }
            Expr::List(_) | Expr::Tuple(_) | Expr::Dot(..) | Expr::Op(_, BinOp::Add, _) => {
                expression.visit_expr(|inner| self.expression(inner, role));
            }
            Expr::Call(callee, arguments) => {
                self.expression(callee, inner_role);
                self.arguments(callee, &arguments.args, inner_role);
            }
            Expr::If(parts) => {
                let (condition, yes, no) = &**parts;
                self.expression(yes, inner_role);
                self.expression(condition, Role::Tested);
                self.expression(no, inner_role);
            }
            Expr::Op(_, BinOp::Equal | BinOp::NotEqual | BinOp::In | BinOp::NotIn, _) => {
                expression.visit_expr(|inner| self.expression(inner, Role::Tested));
            }
            Expr::Lambda(lambda) => {
                let scope = self.parameters(&lambda.params);
                self.scopes.push(scope);
                self.used(&lambda.body);
                self.scopes.pop();
            }
            Expr::ListComprehension(item, first, rest) => self.comprehension(&[item], first, rest),
            Expr::DictComprehension(entry, first, rest) => {
                self.comprehension(&[&entry.0, &entry.1], first, rest);
            }
            other => other.visit_expr(|inner| self.expression(inner, inner_role)),
        }
    }

    fn arguments(&mut self, callee: &'a AstExpr, arguments: &'a [AstArgument], role: Role<'a>) {
        let is_definition = self.is_definition(callee);
        for (index, argument) in arguments.iter().enumerate() {
            let is_name = matches!(argument.expr().node, Expr::Identifier(_));
            let keyword = match &argument.node {
                Argument::Named(name, _) => Some(name.as_str()),
                _ => None,
            };
            let role = match keyword {
                _ if !is_definition => role,
                Some("implementation") if is_name => Role::Implementation,
                None if is_name && index == 0 && name_of(callee).is_some() => Role::Implementation,
                Some(name) if PROVIDER_LISTS.contains(&name) => Role::Provider,
                Some("toolchains") => Role::Toolchain,
                _ if role == Role::Toolchain => role,
                _ => Role::Defining,
            };
            self.expression(argument.expr(), role);
        }
    }

    /// Whether `callee` is one of Bazel's own `DEFINERS`, or a function of `attr`.
    fn is_definition(&self, callee: &'a AstExpr) -> bool {
        let is_builtin = |expression: &AstExpr, names: &[&str]| {
            let name = name_of(expression).unwrap_or("");
            names.contains(&name)
                && !self.globals.contains(name)
                && !self.scopes.iter().any(|scope| scope.contains_key(name))
        };
        match &callee.node {
            Expr::Dot(module, _) => is_builtin(module, &["attr"]),
            _ => is_builtin(callee, &DEFINERS),
        }
    }

    fn comprehension(&mut self, results: &[&'a AstExpr], first: &'a ForClause, rest: &'a [Clause]) {
        self.used(&first.over);
        let later = rest.iter().filter_map(|clause| match clause {
            Clause::For(each) => Some(each),
            Clause::If(_) => None,
        });
        let mut scope = Scope::default();
        for each in later.chain([first]) {
            each.var
                .visit_lvalue(|name| _ = scope.insert(&name.ident, None));
        }
        self.scopes.push(scope);
        first.var.visit_expr(|inner| self.used(inner));
        for clause in rest {
            match clause {
                Clause::If(condition) => self.expression(condition, Role::Tested),
                Clause::For(_) => clause.visit_expr(|inner| self.used(inner)),
            }
        }
        for result in results {
            self.used(result);
        }
        self.scopes.pop();
    }
}
