//! Infers the type of each name from how the code around it uses the name.

use rustc_hash::FxHashMap;
use starlark::codemap::Span;
use starlark::syntax::AstModule;
use starlark::syntax::ast::{
    Argument, AstArgument, AstExpr, AstLiteral, AstStmt, BinOp, Clause, Expr, Stmt,
};

use super::hooks;
use crate::interp::builtins::OVERRIDDEN_METHODS;
use crate::model::{AttrType, Shape};

const LIST: AttrType = AttrType::List(&AttrType::Any);
const DICT: AttrType = AttrType::Dict(&AttrType::Any, &AttrType::Any);

/// Maps the span of each name to the field that is read of it, if any, and the shape of that use.
pub(crate) type Shapes = FxHashMap<Span, (Option<String>, Shape)>;

pub(crate) fn shapes(ast: &AstModule) -> Shapes {
    let mut shapes = Shapes::default();
    statement(ast.statement(), &mut shapes);
    shapes
}

fn statement(current: &AstStmt, shapes: &mut Shapes) {
    match &current.node {
        Stmt::If(condition, _) | Stmt::IfElse(condition, _) => {
            expression(condition, Shape::Tested, shapes);
        }
        Stmt::For(each) => expression(&each.over, Shape::Typed(LIST), shapes),
        Stmt::AssignModify(_, _, value) => expression(value, Shape::Other, shapes),
        Stmt::Expression(value) | Stmt::Return(Some(value)) => {
            expression(value, Shape::Other, shapes);
        }
        Stmt::Assign(assign) => expression(&assign.rhs, Shape::Other, shapes),
        _ => {}
    }
    current.visit_stmt(|inner| statement(inner, shapes));
}

/// Notes the shapes in an expression. The first shape that a name gets stays, so each case notes
/// those that it knows before it visits the rest.
fn expression(current: &AstExpr, shape: Shape, shapes: &mut Shapes) {
    let mut taken = |value: &AstExpr, shape| note(value, shape, shapes);
    taken(current, shape.clone());
    match &current.node {
        Expr::Not(value) => taken(value, Shape::Tested),
        Expr::If(parts) => taken(&parts.0, Shape::Tested),
        Expr::Index(parts) if type_of(&parts.1) == Some(AttrType::Int) => {
            taken(&parts.0, Shape::Typed(LIST));
        }
        Expr::Index(parts) => taken(&parts.0, Shape::Typed(DICT)),
        Expr::Op(left, BinOp::And | BinOp::Or, right) => {
            expression(left, Shape::Tested, shapes);
            return expression(right, shape, shapes);
        }
        Expr::Op(left, BinOp::In | BinOp::NotIn, right) => {
            taken(left, typed(first_item(right).and_then(type_of)));
            taken(right, Shape::Typed(LIST));
        }
        Expr::Op(left, _, right) => alike(left, right, &mut taken),
        Expr::ListComprehension(_, first, rest) | Expr::DictComprehension(_, first, rest) => {
            taken(&first.over, Shape::Typed(LIST));
            for clause in rest {
                match clause {
                    Clause::For(each) => taken(&each.over, Shape::Typed(LIST)),
                    Clause::If(condition) => taken(condition, Shape::Tested),
                }
            }
        }
        Expr::Call(callee, arguments) => call(callee, &arguments.args, &mut taken),
        _ => {}
    }
    current.visit_expr(|inner| expression(inner, Shape::Other, shapes));
}

fn call(callee: &AstExpr, arguments: &[AstArgument], taken: &mut impl FnMut(&AstExpr, Shape)) {
    let values: Vec<_> = arguments.iter().map(|it| it.expr()).collect();
    let name = match &callee.node {
        Expr::Identifier(name) => name.ident.as_str(),
        _ => "",
    };
    match (name, &values[..]) {
        (hooks::METHOD, _) => {}
        (hooks::KEYWORDS, [value]) => taken(value, Shape::Typed(DICT)),
        (hooks::PERCENT, [_, value]) => taken(value, Shape::Typed(AttrType::String)),
        (_, [left, right]) if name.starts_with(hooks::PREFIX) => alike(left, right, taken),
        _ => {
            let keyword = |argument: &AstArgument| match &argument.node {
                Argument::Named(name, _) => Some(name.node.clone()),
                _ => None,
            };
            let is_positional = |it: &&AstArgument| matches!(it.node, Argument::Positional(_));
            let called = Shape::Called {
                positional: arguments.iter().filter(is_positional).count(),
                keywords: arguments.iter().filter_map(keyword).collect(),
            };
            taken(callee, called);
        }
    }
}

/// Gives each operand the type of the other, which is right for most operators.
fn alike(left: &AstExpr, right: &AstExpr, taken: &mut impl FnMut(&AstExpr, Shape)) {
    taken(left, typed(type_of(right)));
    taken(right, typed(type_of(left)));
}

fn note(value: &AstExpr, shape: Shape, shapes: &mut Shapes) {
    let (owner, field) = field_of(value).map_or((value, None), |(owner, it)| (owner, Some(it)));
    let Expr::Identifier(name) = &owner.node else {
        return;
    };
    let found = match field.and_then(owner_of) {
        Some(kind) => (None, Shape::Typed(kind)),
        None => (field.map(str::to_owned), shape),
    };
    shapes.entry(name.span).or_insert(found);
}

/// Splits `owner.field`, even where the rewrite has made it a call of `hooks::METHOD`.
fn field_of(value: &AstExpr) -> Option<(&AstExpr, &str)> {
    match &value.node {
        Expr::Dot(owner, field) => Some((owner, field)),
        Expr::Call(callee, arguments) => match (&callee.node, &arguments.args[..]) {
            (Expr::Identifier(hook), [owner, index]) if hook.ident == hooks::METHOD => Some((
                owner.expr(),
                OVERRIDDEN_METHODS.get(integer(index.expr())?)?,
            )),
            _ => None,
        },
        _ => None,
    }
}

fn typed(kind: Option<AttrType>) -> Shape {
    kind.map_or(Shape::Other, Shape::Typed)
}

/// The type that has a method of this name, unless structs often have one too.
fn owner_of(method: &str) -> Option<AttrType> {
    match method {
        "items" | "keys" | "values" | "get" => Some(DICT),
        "endswith" | "format" | "lower" | "partition" | "replace" | "split" | "startswith"
        | "strip" | "upper" => Some(AttrType::String),
        _ => None,
    }
}

fn type_of(value: &AstExpr) -> Option<AttrType> {
    match &value.node {
        Expr::Literal(AstLiteral::String(_)) => Some(AttrType::String),
        Expr::Literal(AstLiteral::Int(_)) => Some(AttrType::Int),
        Expr::Identifier(name) if matches!(name.ident.as_str(), "True" | "False") => {
            Some(AttrType::Bool)
        }
        Expr::List(_) | Expr::Tuple(_) | Expr::ListComprehension(..) => Some(LIST),
        Expr::Call(callee, _) if callee.node.to_string() == hooks::STRINGS => Some(LIST),
        Expr::Dict(_) | Expr::DictComprehension(..) => Some(DICT),
        Expr::Op(left, BinOp::Add, right) => type_of(right).or_else(|| type_of(left)),
        _ => None,
    }
}

fn first_item(value: &AstExpr) -> Option<&AstExpr> {
    match &value.node {
        Expr::List(items) | Expr::Tuple(items) => items.first(),
        _ => None,
    }
}

fn integer(value: &AstExpr) -> Option<usize> {
    match &value.node {
        Expr::Literal(AstLiteral::Int(number)) => number.node.to_string().parse().ok(),
        _ => None,
    }
}
