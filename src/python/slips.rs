//! Mistakes by which a file's own tests never run.

use ruff_python_ast::{CmpOp, Expr, Stmt};
use rustc_hash::FxHashMap;

use super::Span;
use super::syntax::{self, span};

/// An `if` that is meant to be the main block, and whose condition never holds.
pub(super) fn dead_guard(body: &[Stmt]) -> Option<Span> {
    let is_dead = |condition: &Expr| {
        let compare = condition.as_compare_expr()?;
        let ([CmpOp::Eq], [right]) = (&*compare.ops, &*compare.comparators) else {
            return None;
        };
        let (name, text) = if syntax::string(right).is_some() {
            (&*compare.left, right)
        } else {
            (right, &*compare.left)
        };
        let text = syntax::string(text)?;
        let is_misspelt =
            text != "__main__" && text.trim_matches(['_', ' ']).eq_ignore_ascii_case("main");
        let is_constant = syntax::string(name).is_some();
        Some(is_constant || (syntax::name(name) == Some("__name__") && is_misspelt))
    };
    let mut branches = body.iter().filter_map(Stmt::as_if_stmt);
    branches
        .find(|it| it.elif_else_clauses.is_empty() && is_dead(&it.test) == Some(true))
        .map(span)
}

/// Finds the tests and test classes that a later one of the same name replaces.
pub(super) fn replaced(body: &[Stmt], text: &str) -> Vec<(String, Span)> {
    let mut found = replaced_in(body, "", text);
    for class in body.iter().filter_map(Stmt::as_class_def_stmt) {
        found.extend(replaced_in(&class.body, &format!("{}.", class.name), text));
    }
    found
}

fn is_test(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::FunctionDef(function) => function.name.starts_with("test"),
        Stmt::ClassDef(class) => class.body.iter().any(is_test),
        _ => false,
    }
}

fn replaced_in(block: &[Stmt], owner: &str, text: &str) -> Vec<(String, Span)> {
    let mut earlier = FxHashMap::default();
    let mut found = Vec::new();
    for (index, stmt) in block.iter().enumerate() {
        let name = match stmt {
            Stmt::FunctionDef(function) => &function.name,
            Stmt::ClassDef(class) => &class.name,
            _ => continue,
        };
        let Some((first, first_name)) = earlier.insert(name.as_str(), (index, span(name))) else {
            continue;
        };
        // Some decorators give a test names of their own, and code in between may keep the test.
        let decorators = &text[span(&block[first]).start..first_name.start];
        let is_renamed = ["expand", "parameterized_class", "overload", "property"]
            .iter()
            .any(|it| decorators.contains(it));
        let between = &block[first + 1..=index];
        let is_kept = between.iter().any(|stmt| keeps(stmt, name));
        if is_test(&block[first]) && !is_renamed && !is_kept {
            found.push((format!("{owner}{name}"), first_name));
        }
    }
    found
}

/// Whether a statement takes hold of what a name now stands for.
fn keeps(stmt: &Stmt, name: &str) -> bool {
    match stmt {
        Stmt::FunctionDef(_) => false,
        Stmt::ClassDef(class) => (class.bases().iter()).any(|it| syntax::name(it) == Some(name)),
        _ => syntax::names_in(stmt).contains(&name),
    }
}
