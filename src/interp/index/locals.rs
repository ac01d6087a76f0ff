//! Where a local name is bound.

use std::ops::Range;

use starlark::syntax::AstModule;
use starlark::syntax::ast::{
    AstAssignIdent, AstExpr, AstParameter, AstStmt, Clause, Expr, ForClause, Stmt,
};

use super::{extent, offsets};

/// A use of a name, and the innermost binding of it that has been found so far.
struct Search<'a> {
    name: &'a str,
    offset: usize,
    found: Option<Range<usize>>,
}

/// The first place that binds `name` in the innermost function or comprehension around `offset`.
pub(super) fn binding(ast: &AstModule, name: &str, offset: usize) -> Option<Range<usize>> {
    let mut search = Search {
        name,
        offset,
        found: None,
    };
    search.statement(ast.statement());
    ast.statement().visit_expr(|it| search.expression(it));
    search.found
}

fn parameter_names(parameters: &[AstParameter]) -> Vec<&AstAssignIdent> {
    parameters.iter().filter_map(|it| it.split().0).collect()
}

fn add_assigned<'a>(statement: &'a AstStmt, names: &mut Vec<&'a AstAssignIdent>) {
    match &statement.node {
        Stmt::Def(def) => return names.push(&def.name),
        Stmt::Assign(assign) => assign.lhs.visit_lvalue(|name| names.push(name)),
        Stmt::For(each) => each.var.visit_lvalue(|name| names.push(name)),
        _ => {}
    }
    statement.visit_stmt(|inner| add_assigned(inner, names));
}

impl Search<'_> {
    fn enter_scope(&mut self, names: &[&AstAssignIdent]) {
        if let Some(bound) = names.iter().find(|it| it.ident == self.name) {
            self.found = Some(offsets(bound.span));
        }
    }

    fn statement(&mut self, statement: &AstStmt) {
        if let Stmt::Def(def) = &statement.node {
            let mut names = parameter_names(&def.params);
            // The defaults of the parameters lie outside the function's scope.
            let is_parameter = |it: &&AstAssignIdent| offsets(it.span).contains(&self.offset);
            if !extent(&def.body).contains(&self.offset) && !names.iter().any(is_parameter) {
                return;
            }
            add_assigned(&def.body, &mut names);
            self.enter_scope(&names);
        }
        statement.visit_stmt(|inner| self.statement(inner));
    }

    fn expression(&mut self, expression: &AstExpr) {
        if !offsets(expression.span).contains(&self.offset) {
            return;
        }
        match &expression.node {
            Expr::Lambda(lambda) => self.enter_scope(&parameter_names(&lambda.params)),
            Expr::ListComprehension(_, first, rest) | Expr::DictComprehension(_, first, rest) => {
                self.comprehension(first, rest);
            }
            _ => {}
        }
        expression.visit_expr(|inner| self.expression(inner));
    }

    fn comprehension(&mut self, first: &ForClause, rest: &[Clause]) {
        if offsets(first.over.span).contains(&self.offset) {
            return;
        }
        let mut names = Vec::new();
        first.var.visit_lvalue(|name| names.push(name));
        for clause in rest {
            if let Clause::For(each) = clause {
                each.var.visit_lvalue(|name| names.push(name));
            }
        }
        self.enter_scope(&names);
    }
}
