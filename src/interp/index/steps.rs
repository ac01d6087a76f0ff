//! The inside of a statement, line by line, for following a value through a function.

use starlark::syntax::ast::{
    Argument, AssignTarget, AstAssignTarget, AstExpr, AstLiteral, AstStmt, BinOp, Expr, Stmt,
};

use super::flows::name_of;
use super::offsets;
use crate::interp::dialect::{Tokens, is_mutator};

/// The methods of strings and dicts that macros use most. Calling one runs no code of the user's.
const METHODS: [&str; 12] = [
    "endswith",
    "format",
    "get",
    "items",
    "join",
    "keys",
    "lower",
    "replace",
    "split",
    "startswith",
    "upper",
    "values",
];

/// A simple statement, or the heading of a block.
#[derive(Default)]
pub(crate) struct Step {
    pub(crate) form: Form,
    /// How many blocks lie around the step.
    pub(crate) depth: usize,
    /// The names that the step assigns. A function's heading binds its parameters.
    pub(crate) binds: Vec<String>,
    /// The names whose values the step changes in place.
    pub(crate) mutates: Vec<String>,
    /// Every name that the step reads, local ones too.
    pub(crate) names: Vec<String>,
    /// The names that the step calls, or of which it calls a field. The outermost call comes first.
    pub(crate) calls: Vec<String>,
    /// The members of `native` that the step reads.
    pub(crate) natives: Vec<String>,
    /// The string literals, less the patterns that a `glob()` leaves out.
    pub(crate) strings: Vec<String>,
    /// Whether the step reads `workspace_root`, from which any word may be a path.
    pub(crate) reads_workspace_root: bool,
    /// Whether some call has `name =` or `**` among its arguments, and so may declare a target.
    pub(crate) passes_name: bool,
    /// Those of `calls` that may not run, as in a comprehension, a lambda or after `and`.
    pub(crate) branching_calls: Vec<String>,
    /// Whether one of those has `name =` or `**`.
    pub(crate) branch_passes_name: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Form {
    /// A `load`. The step's `strings` are the file, and then the exported name of each name that it
    /// `binds`.
    Load,
    Function,
    /// The heading of an `if` or a `for`.
    Condition,
    /// An `else`. An `elif` is an `if` inside one.
    Alternative,
    /// A `return`, `break` or `continue`.
    Exit,
    /// An expression whose value is dropped, so that it may be there to declare targets.
    Procedure,
    #[default]
    Other,
}

pub(super) fn of(statement: &AstStmt, tokens: &Tokens) -> Vec<Step> {
    let mut steps = Vec::new();
    add(statement, 0, tokens, &mut steps);
    steps
}

fn add(statement: &AstStmt, depth: usize, tokens: &Tokens, steps: &mut Vec<Step>) {
    let mut blocks = Vec::new();
    statement.visit_stmt(|inner| blocks.push(inner));
    if let Stmt::Statements(_) = statement.node {
        return blocks.iter().for_each(|it| add(it, depth, tokens, steps));
    }
    let mut heading = offsets(statement.span);
    heading.end = blocks
        .first()
        .map_or(heading.end, |it| offsets(it.span).start);
    let mut step = Step {
        depth,
        strings: tokens.strings(heading.clone()),
        ..Step::default()
    };
    step.form = step.read_heading(statement);
    if step.calls_glob() {
        statement.visit_expr(|it| {
            if heading.contains(&offsets(it.span).start) {
                step.forget_excluded(it, tokens);
            }
        });
    }
    steps.push(step);
    for (index, block) in blocks.into_iter().enumerate() {
        steps.extend((index > 0).then(|| Step {
            form: Form::Alternative,
            depth,
            ..Step::default()
        }));
        add(block, depth + 1, tokens, steps);
    }
}

impl Step {
    pub(crate) fn calls_glob(&self) -> bool {
        let mut names = self.natives.iter().chain(&self.names);
        names.any(|it| it == "glob")
    }

    fn forget_excluded(&mut self, expression: &AstExpr, tokens: &Tokens) {
        if let Expr::Call(callee, arguments) = &expression.node
            && is_glob(callee)
        {
            for argument in &arguments.args {
                if let Argument::Named(name, value) = &argument.node
                    && name.as_str() == "exclude"
                {
                    for pattern in literal_parts(value, tokens) {
                        if let Some(at) = self.strings.iter().position(|it| *it == pattern) {
                            self.strings.remove(at);
                        }
                    }
                }
            }
        }
        expression.visit_expr(|inner| self.forget_excluded(inner, tokens));
    }

    fn read_heading(&mut self, statement: &AstStmt) -> Form {
        match &statement.node {
            Stmt::Load(load) => {
                self.binds
                    .extend(load.args.iter().map(|it| it.local.ident.clone()));
                return Form::Load;
            }
            Stmt::Def(def) => {
                for (name, _, default) in def.params.iter().map(|it| it.split()) {
                    self.binds.extend(name.map(|name| name.ident.clone()));
                    if let Some(value) = default {
                        self.read(value);
                    }
                }
                return Form::Function;
            }
            Stmt::If(condition, _) | Stmt::IfElse(condition, _) => {
                self.read(condition);
                return Form::Condition;
            }
            Stmt::For(each) => {
                self.assign(&each.var, &each.over);
                return Form::Condition;
            }
            Stmt::Return(Some(value)) => {
                self.read(value);
                return Form::Exit;
            }
            Stmt::Return(None) | Stmt::Break | Stmt::Continue => return Form::Exit,
            Stmt::Assign(assign) => self.assign(&assign.lhs, &assign.rhs),
            Stmt::AssignModify(target, _, value) => {
                self.assign(target, value);
                self.names.extend(self.binds.clone());
                self.mutates.extend(self.binds.clone());
            }
            // A docstring spells no label.
            Stmt::Expression(value) if matches!(value.node, Expr::Literal(_)) => {
                self.strings.clear();
            }
            Stmt::Expression(value) => {
                self.read(value);
                let first = self.names.first();
                let only_reports = first.is_some_and(|name| name == "fail" || name == "print");
                let only_mutates = first.is_some() && self.mutates.first() == first;
                if !only_reports && !only_mutates {
                    return Form::Procedure;
                }
            }
            Stmt::Pass | Stmt::Statements(_) => {}
        }
        Form::Other
    }

    fn assign(&mut self, target: &AstAssignTarget, value: &AstExpr) {
        self.read(value);
        target.visit_lvalue(|name| self.binds.push(name.ident.clone()));
        target.visit_expr(|inner| self.read(inner));
        if let AssignTarget::Index(parts) = &target.node {
            self.mutates.extend(root_name(&parts.0).map(str::to_owned));
        }
    }

    fn read(&mut self, expression: &AstExpr) {
        match &expression.node {
            Expr::Identifier(name) => self.names.push(name.ident.clone()),
            Expr::Dot(owner, field) if name_of(owner) == Some("native") => {
                self.natives.push(field.to_string());
            }
            Expr::Dot(owner, field) if is_mutator(field.as_bytes()) => {
                self.mutates.extend(root_name(owner).map(str::to_owned));
            }
            Expr::Dot(_, field) => self.reads_workspace_root |= field.as_str() == "workspace_root",
            Expr::Call(callee, arguments) => {
                if name_of(callee) == Some("getattr")
                    && let [owner, field, ..] = &arguments.args[..]
                    && let Expr::Literal(AstLiteral::String(field)) = &field.expr().node
                    && is_mutator(field.as_bytes())
                {
                    self.mutates
                        .extend(root_name(owner.expr()).map(str::to_owned));
                }
                let is_method = matches!(&callee.node, Expr::Dot(_, name)
                    if is_mutator(name.as_bytes()) || METHODS.contains(&name.as_str()));
                let function = root_name(callee).filter(|_| !is_method);
                self.calls.extend(function.map(str::to_owned));
                self.passes_name |= arguments.args.iter().any(|argument| match &argument.node {
                    Argument::Named(name, _) => name.as_str() == "name",
                    other => matches!(other, Argument::KwArgs(_)),
                });
            }
            Expr::ListComprehension(..)
            | Expr::DictComprehension(..)
            | Expr::If(_)
            | Expr::Lambda(_)
            | Expr::Op(_, BinOp::And | BinOp::Or, _) => {
                let mut inner = Self::default();
                expression.visit_expr(|it| inner.read(it));
                self.branch_passes_name |= inner.passes_name;
                self.passes_name |= inner.passes_name;
                self.reads_workspace_root |= inner.reads_workspace_root;
                self.branching_calls.extend(inner.calls.clone());
                self.calls.extend(inner.calls);
                self.names.extend(inner.names);
                self.mutates.extend(inner.mutates);
                return self.natives.extend(inner.natives);
            }
            _ => {}
        }
        expression.visit_expr(|inner| self.read(inner));
    }
}

/// The string literals that are put together into a list of patterns, as in `[prefix + "*test*"]`.
fn literal_parts(expression: &AstExpr, tokens: &Tokens) -> Vec<String> {
    let parts = match &expression.node {
        Expr::Literal(_) => return tokens.strings(offsets(expression.span)),
        Expr::List(items) => items.iter().collect(),
        Expr::Op(left, BinOp::Add | BinOp::Percent, right) => vec![&**left, &**right],
        _ => Vec::new(),
    };
    let strings = parts.into_iter().map(|it| literal_parts(it, tokens));
    strings.flatten().collect()
}

fn is_glob(callee: &AstExpr) -> bool {
    match &callee.node {
        Expr::Dot(owner, field) => name_of(owner) == Some("native") && field.as_str() == "glob",
        _ => name_of(callee) == Some("glob"),
    }
}

/// The name that a chain of fields and indices starts from: `a` in `a.b[c]`.
fn root_name(expression: &AstExpr) -> Option<&str> {
    match &expression.node {
        Expr::Dot(owner, _) => root_name(owner),
        Expr::Index(parts) => root_name(&parts.0),
        _ => name_of(expression),
    }
}
