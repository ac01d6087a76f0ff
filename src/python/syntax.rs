//! Parsing, and small questions about the syntax tree.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{
    Expr, ExprCall, InterpolatedStringElement, Pattern, PySourceType, Stmt, StmtIf, Suite,
};
use ruff_text_size::Ranged;

use super::Span;

/// The deepest nesting that is analysed, by recursion. Python itself gives up at about this depth.
const DEEPEST: usize = 1000;
const STACK_PER_BYTE: usize = 256;

pub(super) struct Tree {
    pub(super) body: Suite,
    /// The strings that name `__main__` or something in it.
    pub(super) main_strings: Vec<Span>,
    pub(super) references: Vec<Span>,
}

pub(super) fn parse(text: &str) -> Result<Tree, (String, Span)> {
    if u32::try_from(text.len()).is_err() {
        return Err(("the file is too large".to_owned(), 0..0));
    }
    // Parts of the parser recurse without a limit, and so does dropping a tree.
    let stack = (text.len().saturating_mul(STACK_PER_BYTE)).clamp(1 << 20, 1 << 30);
    stacker::maybe_grow(stack, stack, || parse_and_survey(text))
}

fn parse_and_survey(text: &str) -> Result<Tree, (String, Span)> {
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let mut survey = Survey::default();
    survey.visit_body(parsed.suite());
    if let Some(span) = survey.too_deep {
        return Err(("the code is nested too deeply".to_owned(), span));
    }
    if let Some(error) = parsed.errors().first() {
        let message = format!("invalid syntax: {}", error.error);
        return Err((message, span(&error.location)));
    }
    Ok(Tree {
        body: parsed.into_suite(),
        main_strings: survey.main_strings,
        references: survey.references,
    })
}

/// The one walk over everything, function bodies included.
#[derive(Default)]
struct Survey {
    depth: usize,
    too_deep: Option<Span>,
    main_strings: Vec<Span>,
    references: Vec<Span>,
}

impl Survey {
    fn descend(&mut self, node: &impl Ranged, walk: impl FnOnce(&mut Self)) {
        if self.depth == DEEPEST {
            self.too_deep.get_or_insert(span(node));
            return;
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }
}

impl<'a> Visitor<'a> for Survey {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let is_docstring = (stmt.as_expr_stmt()).is_some_and(|it| string(&it.value).is_some());
        if !is_docstring {
            self.descend(stmt, |survey| visitor::walk_stmt(survey, stmt));
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if string(expr).is_some_and(|text| text == "__main__" || text.starts_with("__main__.")) {
            self.main_strings.push(span(expr));
        }
        match expr {
            // `super(ATest, self)` names a class only to find its base.
            Expr::Call(call) if name(&call.func) == Some("super") => return,
            Expr::Name(_) | Expr::Attribute(_) | Expr::StringLiteral(_) => {
                self.references.push(span(expr));
            }
            _ => {}
        }
        let known = self.main_strings.len();
        self.descend(expr, |survey| visitor::walk_expr(survey, expr));
        // To assert that something is not `__main__` does not rely on being it.
        let method = expr
            .as_call_expr()
            .and_then(|call| call.func.as_attribute_expr());
        if method.is_some_and(|method| method.attr.starts_with("assertNot")) {
            self.main_strings.truncate(known);
        }
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        self.descend(pattern, |survey| visitor::walk_pattern(survey, pattern));
    }

    fn visit_interpolated_string_element(&mut self, element: &'a InterpolatedStringElement) {
        self.descend(element, |survey| {
            visitor::walk_interpolated_string_element(survey, element);
        });
    }
}

pub(super) fn span(node: &impl Ranged) -> Span {
    node.start().to_usize()..node.end().to_usize()
}

pub(super) fn string(expr: &Expr) -> Option<&str> {
    expr.as_string_literal_expr()
        .map(|literal| literal.value.to_str())
}

pub(super) fn name(expr: &Expr) -> Option<&str> {
    expr.as_name_expr().map(|name| name.id.as_str())
}

/// The items of a list, tuple or set display.
pub(super) fn items(expr: &Expr) -> Option<&[Expr]> {
    match expr {
        Expr::List(list) => Some(&list.elts),
        Expr::Tuple(tuple) => Some(&tuple.elts),
        Expr::Set(set) => Some(&set.elts),
        _ => None,
    }
}

/// The items of a display, or else the expression itself.
pub(super) fn one_or_many(expr: &Expr) -> &[Expr] {
    items(expr).unwrap_or(std::slice::from_ref(expr))
}

/// `f`, for both `f` and `f(x)`.
pub(super) fn without_call(expr: &Expr) -> &Expr {
    expr.as_call_expr().map_or(expr, |call| &call.func)
}

/// The statements under each `elif` and the `else`.
pub(super) fn otherwise(branch: &StmtIf) -> impl Iterator<Item = &Stmt> {
    let clauses = branch.elif_else_clauses.iter();
    clauses.flat_map(|clause| &clause.body)
}

/// `a`, for `a.b[c](d)`, and each step on the way to it.
pub(super) fn chain(expr: &Expr) -> impl Iterator<Item = &Expr> {
    std::iter::successors(Some(expr), |expr| match expr {
        Expr::Attribute(attribute) => Some(&attribute.value),
        Expr::Subscript(subscript) => Some(&subscript.value),
        Expr::Call(call) => Some(&call.func),
        _ => None,
    })
}

pub(super) fn arguments(call: &ExprCall) -> impl Iterator<Item = &Expr> {
    let keywords = call.arguments.keywords.iter().map(|it| &it.value);
    call.arguments.args.iter().chain(keywords)
}

/// The statements directly inside a statement, and the expressions that it evaluates itself.
#[derive(Default)]
pub(super) struct Parts<'a> {
    pub(super) statements: Vec<&'a Stmt>,
    /// The calls, innermost first.
    pub(super) calls: Vec<&'a ExprCall>,
    /// What `for`, `with` and `:=` assign to.
    pub(super) targets: Vec<&'a Expr>,
}

impl<'a> Parts<'a> {
    pub(super) fn of(stmt: &'a Stmt) -> Self {
        let mut parts = Self::default();
        match stmt {
            Stmt::For(each) => parts.targets.push(&each.target),
            Stmt::With(with) => {
                let targets = with
                    .items
                    .iter()
                    .filter_map(|it| it.optional_vars.as_deref());
                parts.targets.extend(targets);
            }
            _ => {}
        }
        visitor::walk_stmt(&mut parts, stmt);
        parts
    }
}

impl<'a> Visitor<'a> for Parts<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.statements.push(stmt);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        if !expr.is_lambda_expr() {
            visitor::walk_expr(self, expr);
        }
        match expr {
            Expr::Call(call) => self.calls.push(call),
            Expr::Named(named) => self.targets.push(&named.target),
            _ => {}
        }
    }
}

/// The names that a statement mentions.
pub(super) fn names_in(stmt: &Stmt) -> Vec<&str> {
    struct Reader<'a>(Vec<&'a str>);
    impl<'a> Visitor<'a> for Reader<'a> {
        fn visit_expr(&mut self, expr: &'a Expr) {
            self.0.extend(name(expr));
            visitor::walk_expr(self, expr);
        }
    }
    let mut reader = Reader(Vec::new());
    reader.visit_stmt(stmt);
    reader.0
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.chars()
        .all(|letter| letter == '_' || letter.is_alphanumeric())
        && ruff_python_parser::parse_expression(text)
            .is_ok_and(|parsed| parsed.expr().is_name_expr())
}
