//! How values can flow between the top-level statements of a file.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use starlark::codemap::Span;
use starlark::syntax::AstModule;
use starlark::syntax::ast::{Argument, AssignTarget, AstExpr, AstStmt, Expr, Stmt};

use super::reads::DEFINERS;
use super::{Read, Role, bound_globals};
use crate::interp::dialect::{Source, hooks, is_mutator, top_level};

/// What one top-level statement does with the globals of its file.
#[derive(Default)]
pub(crate) struct Flow {
    /// Where the statement ends in the author's text.
    pub(crate) end: usize,
    pub(crate) binds: Vec<String>,
    /// The globals whose values the statement needs, now or when a function that it defines is
    /// called.
    pub(crate) reads: Vec<String>,
    /// The functions that the statement gives to a rule or the like, and that loading never calls.
    pub(crate) implementations: Vec<String>,
    /// The statement may change, in place, anything that it can reach through these globals.
    pub(crate) exposes: Vec<String>,
    /// Whether the value that the statement binds can be changed in place.
    pub(crate) is_mutable: bool,
    /// Whether what the statement decides can matter to every other statement.
    pub(crate) is_pervasive: bool,
}

/// The flows of a file that is about to run. `reads` are those of the whole file, in its order.
pub(crate) fn flows(source: &Source, ast: &AstModule, reads: &[Read]) -> Vec<Flow> {
    let in_source = |(statement, flow): (&AstStmt, Flow)| Flow {
        end: source.original(statement.span).end,
        is_pervasive: match statement.node {
            _ if !source.kind.is_bzl() => flow.reads.iter().any(|name| name == "package"),
            Stmt::Expression(_) => true,
            _ => false,
        },
        ..flow
    };
    let all = of_statements(ast, reads).into_iter();
    all.filter(|(it, _)| !matches!(it.node, Stmt::Load(_)))
        .map(in_source)
        .collect()
}

pub(super) fn of_statements<'a>(ast: &'a AstModule, reads: &[Read]) -> Vec<(&'a AstStmt, Flow)> {
    let callables = bound_globals(ast);
    let mut reads = reads.iter().peekable();
    let mut flows = Vec::new();
    for statement in top_level(ast).into_iter().filter(|it| !is_inert(it)) {
        let is_inside = |read: &&Read| read.span.end() <= statement.span.end();
        let own: Vec<_> = std::iter::from_fn(|| reads.next_if(is_inside)).collect();
        let names = |is_wanted: &dyn Fn(&Read) -> bool| {
            let wanted = own.iter().filter(|read| is_wanted(read));
            let names: BTreeSet<_> = wanted.map(|read| read.global).collect();
            names.into_iter().map(str::to_owned).collect()
        };
        let mutating = mutating_parts(statement, &callables);
        let is_exposed = |read: &Read| mutating.iter().any(|it| it.contains(read.span.begin()));
        let flow = Flow {
            binds: bound_by(statement),
            reads: names(&|read| read.role != Role::Implementation),
            implementations: names(&|read| read.role == Role::Implementation),
            exposes: names(&|read| read.role != Role::Implementation && is_exposed(read)),
            is_mutable: is_mutable(statement),
            ..Flow::default()
        };
        flows.push((statement, flow));
    }
    flows
}

/// Whether a statement is a docstring, a mark or a coverage counter.
fn is_inert(statement: &AstStmt) -> bool {
    matches!(&statement.node, Stmt::Expression(value)
        if matches!(callee(value), Some(hooks::HIT | hooks::STATEMENT)) || is_literal(value))
}

pub(super) fn is_literal(value: &AstExpr) -> bool {
    match &value.node {
        Expr::Identifier(name) => matches!(name.ident.as_str(), "True" | "False" | "None"),
        other => matches!(other, Expr::Literal(_)),
    }
}

fn callee(call: &AstExpr) -> Option<&str> {
    match &call.node {
        Expr::Call(callee, _) => name_of(callee),
        _ => None,
    }
}

pub(super) fn name_of(value: &AstExpr) -> Option<&str> {
    match &value.node {
        Expr::Identifier(name) => Some(&name.ident),
        _ => None,
    }
}

fn bound_by(statement: &AstStmt) -> Vec<String> {
    let mut names = Vec::new();
    match &statement.node {
        Stmt::Def(def) => names.push(def.name.ident.clone()),
        Stmt::Assign(assign) => assign.lhs.visit_lvalue(|it| names.push(it.ident.clone())),
        Stmt::AssignModify(target, ..) => target.visit_lvalue(|it| names.push(it.ident.clone())),
        _ => {}
    }
    names
}

fn is_mutable(statement: &AstStmt) -> bool {
    let is_fixed = |value: &AstExpr| {
        let makes_fixed_value =
            |name| DEFINERS.contains(&name) || ["Label", "macro"].contains(&name);
        is_literal(value) || callee(value).is_some_and(makes_fixed_value)
    };
    match &statement.node {
        Stmt::Def(def) => (def.params.iter())
            .filter_map(|parameter| parameter.split().2)
            .any(|default| !is_fixed(default)),
        Stmt::Assign(assign) => !is_fixed(&assign.rhs),
        _ => true,
    }
}

/// The parts of a statement that may change a value in place.
fn mutating_parts(statement: &AstStmt, callables: &FxHashSet<&str>) -> Vec<Span> {
    let mut found = Vec::new();
    let mut search = |value| find_calls(value, callables, &mut found);
    match &statement.node {
        Stmt::Def(def) => (def.params.iter())
            .filter_map(|parameter| parameter.split().2)
            .for_each(search),
        Stmt::Assign(assign) if matches!(assign.lhs.node, AssignTarget::Identifier(_)) => {
            search(&assign.rhs);
        }
        Stmt::Expression(value) => search(value),
        _ => return vec![statement.span],
    }
    found
}

/// Finds what can call a function written in Starlark, or a method that mutates.
fn find_calls(value: &AstExpr, callables: &FxHashSet<&str>, found: &mut Vec<Span>) {
    let is_key = |argument: &Argument| matches!(argument, Argument::Named(name, _) if name.as_str() == "key");
    let may_call = match &value.node {
        Expr::Call(callee, arguments) => {
            may_be_code(callee, callables) || arguments.args.iter().any(|it| is_key(&it.node))
        }
        // A comprehension's variables may hold functions.
        Expr::ListComprehension(..) | Expr::DictComprehension(..) => true,
        _ => false,
    };
    if may_call {
        found.push(value.span);
    } else {
        value.visit_expr(|inner| find_calls(inner, callables, found));
    }
}

fn may_be_code(callee: &AstExpr, callables: &FxHashSet<&str>) -> bool {
    match &callee.node {
        Expr::Identifier(name) => callables.contains(name.ident.as_str()),
        Expr::Dot(_, method) if is_mutator(method.as_bytes()) => true,
        Expr::Dot(owner, _) => !is_literal(owner) && may_be_code(owner, callables),
        // The rewrite reads some methods through a hook.
        Expr::Call(_, arguments) if self::callee(callee) == Some(hooks::METHOD) => {
            let owner = arguments.args.first();
            !owner.is_some_and(|owner| is_literal(owner.expr()))
        }
        _ => true,
    }
}
