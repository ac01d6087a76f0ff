//! Bazel's rules for the top level of a .bzl file.

use rustc_hash::FxHashMap;
use starlark::codemap::Span;
use starlark::syntax::AstModule;
use starlark::syntax::ast::{AssignP, AstLiteral, AstStmt, Expr, Stmt};

use super::{Source, hooks};
use crate::base::diagnostic::{Diagnostic, Result};

pub(crate) fn top_level(ast: &AstModule) -> Vec<&AstStmt> {
    fn flatten<'a>(statement: &'a AstStmt, into: &mut Vec<&'a AstStmt>) {
        match &statement.node {
            Stmt::Statements(inner) => inner.iter().for_each(|statement| flatten(statement, into)),
            _ => into.push(statement),
        }
    }
    let mut statements = Vec::new();
    flatten(ast.statement(), &mut statements);
    statements
}

/// Checks that the loads of a .bzl file come first, and that each global is bound once.
pub(super) fn check_bzl(source: &Source, ast: &AstModule) -> Result<()> {
    let mut first_statement = None;
    let mut bound = FxHashMap::<&str, Span>::default();
    for statement in top_level(ast) {
        let mut names = Vec::new();
        match &statement.node {
            Stmt::Load(load) => {
                if let Some(earlier) = first_statement {
                    let message =
                        "in a .bzl file, every `load` must come before any other statement";
                    let error = Diagnostic::error(message).at(source.location(statement.span));
                    return Err(
                        error.labelled(source.location(earlier), "the first other statement")
                    );
                }
                names.extend(load.args.iter().map(|argument| &argument.local));
            }
            Stmt::Assign(AssignP { lhs, .. }) | Stmt::AssignModify(lhs, ..) => {
                lhs.visit_lvalue(|name| names.push(name));
            }
            Stmt::Def(def) => names.push(&def.name),
            _ => {}
        }
        let is_docstring = matches!(&statement.node, Stmt::Expression(text) if matches!(text.node, Expr::Literal(AstLiteral::String(_))));
        if !is_docstring && !matches!(statement.node, Stmt::Load(_)) {
            first_statement.get_or_insert(statement.span);
        }
        for name in names {
            if let Some(first) = bound.insert(&name.ident, name.span) {
                let written = name.ident.trim_end_matches(hooks::RESERVED_SUFFIX);
                let message = format!("`{written}` is bound twice at the top level of a .bzl file");
                let error = Diagnostic::error(message).at(source.location(name.span));
                return Err(error.labelled(source.location(first), "first bound here"));
            }
        }
    }
    Ok(())
}
