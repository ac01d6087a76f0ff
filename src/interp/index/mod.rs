//! What code uses what, read from the syntax tree.
//!
//! `reads` resolves each name in its scope, and `flows` sums that up for each top-level statement.
//! Loading needs no more than that, to follow an assumption through a file. The commands that read
//! code without running it get whole `Statement`s, which add the `steps` inside functions.

mod flows;
mod locals;
mod reads;
mod steps;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

pub(crate) use flows::Flow;
pub(super) use flows::flows;
pub(super) use reads::{Read, Role, bound_globals, global_reads};
use starlark::codemap::Span;
use starlark::syntax::ast::{AstExpr, AstStmt, Expr, Stmt};
pub(crate) use steps::{Form, Step};

use super::dialect::{FileKind, SourceFile, Tokens};
use crate::base::label::Label;
use crate::base::limits::Limits;
use crate::workspace::Repo;

/// A statement at the top level of a file.
pub(crate) struct Statement {
    pub(crate) lines: RangeInclusive<usize>,
    /// Two statements have the same digest if they differ only in comments, quotes and layout.
    pub(crate) digest: u64,
    pub(crate) flow: Flow,
    /// The steps inside the statement. There is at least one, and only a function has more.
    pub(crate) steps: Vec<Step>,
    /// The function that the statement defines, if it is a `def`.
    pub(crate) function: Option<Function>,
}

pub(crate) struct Function {
    pub(crate) name: String,
    /// The digest of each default value that is no constant. These run when the function is defined.
    pub(crate) computed_defaults: Vec<u64>,
}

impl Statement {
    pub(crate) fn form(&self) -> Form {
        self.steps[0].form
    }

    /// The globals and builtins that the statement uses, now or in the function that it defines.
    pub(crate) fn uses(&self) -> impl Iterator<Item = &String> {
        self.flow.reads.iter().chain(&self.flow.implementations)
    }

    pub(crate) fn strings(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().flat_map(|step| &step.strings)
    }
}

/// The statements of a file, less its docstring. One that does not parse is a single statement,
/// of which only the strings are known.
pub(crate) fn statements(
    repo: &Arc<Repo>,
    file: &Label,
    text: &[u8],
    limits: &Limits,
) -> Vec<Statement> {
    let tokens = Tokens::new(text);
    let line_breaks: Vec<_> = memchr::memchr_iter(b'\n', text).collect();
    let line_of = |offset: usize| line_breaks.partition_point(|at| *at < offset) + 1;
    let statement = |span: Range<usize>, flow, steps, function| Statement {
        lines: line_of(span.start)..=line_of(span.end.saturating_sub(1)),
        digest: tokens.digest(span),
        flow,
        steps,
        function,
    };
    let source = SourceFile::new(repo, file.clone(), FileKind::Call, text);
    stacker::maybe_grow(limits.stack_bytes() / 2, limits.stack_bytes(), || {
        let Some(ast) = tokens.parse(&source, limits) else {
            let step = Step {
                strings: tokens.strings(0..text.len()),
                ..Step::default()
            };
            return vec![statement(0..text.len(), Flow::default(), vec![step], None)];
        };
        let all = flows::of_statements(&ast, &global_reads(&ast)).into_iter();
        let read = |(node, flow)| {
            let function = function_defined_by(node, text, &tokens);
            statement(extent(node), flow, steps::of(node, &tokens), function)
        };
        all.map(read).collect()
    })
}

fn function_defined_by(statement: &AstStmt, text: &[u8], tokens: &Tokens) -> Option<Function> {
    let Stmt::Def(def) = &statement.node else {
        return None;
    };
    let defaults = def.params.iter().filter_map(|it| it.split().2);
    let computed = defaults.filter(|it| !is_constant(it));
    Some(Function {
        // The tree has another spelling for the names that only starlark-rust reserves.
        name: String::from_utf8_lossy(&text[offsets(def.name.span)]).into_owned(),
        computed_defaults: computed.map(|it| tokens.digest(offsets(it.span))).collect(),
    })
}

fn is_constant(value: &AstExpr) -> bool {
    match &value.node {
        Expr::List(items) | Expr::Tuple(items) => items.iter().all(is_constant),
        Expr::Dict(entries) => entries.is_empty(),
        _ => flows::is_literal(value),
    }
}

/// The place that binds the name at `span`, if that is a local name and the file parses.
pub(crate) fn local_binding(
    repo: &Arc<Repo>,
    file: &Label,
    text: &[u8],
    span: Range<usize>,
    limits: &Limits,
) -> Option<Range<usize>> {
    let name = str::from_utf8(&text[span.clone()]).ok()?;
    let source = SourceFile::new(repo, file.clone(), FileKind::Call, text);
    stacker::maybe_grow(limits.stack_bytes() / 2, limits.stack_bytes(), || {
        let ast = Tokens::new(text).parse(&source, limits)?;
        locals::binding(&ast, name, span.start)
    })
}

fn offsets(span: Span) -> Range<usize> {
    span.begin().get() as usize..span.end().get() as usize
}

/// The bytes of a statement. starlark-rust's span of a block runs on to the next statement.
fn extent(statement: &AstStmt) -> Range<usize> {
    let mut last = None;
    statement.visit_stmt(|inner| last = Some(inner));
    let end = last.map_or(offsets(statement.span).end, |inner| extent(inner).end);
    offsets(statement.span).start..end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interp::open_detached;
    use crate::workspace::Options;

    fn read(text: &str) -> Vec<Statement> {
        let workspace = open_detached(&Options::default()).unwrap();
        let file = Label::main("", "f.bzl");
        statements(&workspace.main, &file, text.as_bytes(), &Limits::default())
    }

    #[test]
    fn a_statement_uses_the_globals_that_no_local_hides() {
        let text = "'''Doc.'''\r\nload(':a.bzl', b = 'a')\r\n\r\ndef f(async, c):\r\n    # b\r\n    return [b, c, 'é']\r\n\r\nr = rule(f)";
        let summary = |it: &Statement| {
            let uses = it.uses().collect::<Vec<_>>();
            let strings = it.strings().collect::<Vec<_>>();
            format!("{:?} {:?} {uses:?} {strings:?}", it.lines, it.flow.binds)
        };
        insta::assert_snapshot!(read(text).iter().map(summary).collect::<Vec<_>>().join("\n"), @r#"
        2..=2 [] [] [":a.bzl", "a"]
        4..=6 ["f"] ["b"] ["é"]
        8..=8 ["r"] ["rule", "f"] []
        "#);
    }

    #[test]
    fn only_an_edit_to_the_code_changes_a_digest() {
        let digest = |text: &str| read(text)[0].digest;
        let plain = digest("def f():\n    return ['a']\n");
        assert_eq!(
            plain,
            digest("def f():\n    '''Doc.'''\n    return [\n  \"a\",\n]  # b\n")
        );
        assert_ne!(plain, digest("def f():\n    return ['b']\n"));
        assert_ne!(plain, digest("def f():\n    return [a]\n"));
    }
}
