//! The Starlark that would define an unknown, with a gap wherever only the user knows the value.

use std::collections::BTreeSet;

use super::Unknown;
use super::unknown::noun;
use crate::model::render::quote;
use crate::model::{AttrType, Shape};

/// What to write in place of a value. It is neither TOML nor Starlark, so it cannot take effect.
pub(super) fn gap(kind: Option<AttrType>) -> String {
    match kind {
        Some(AttrType::Bool) => "<true or false>".to_owned(),
        kind => format!("<{}>", noun(kind.unwrap_or(AttrType::Any))),
    }
}

fn starlark_gap(kind: Option<AttrType>) -> String {
    gap(kind).replace("true or false", "True or False")
}

pub(super) fn skeleton(unknown: &Unknown) -> Vec<String> {
    let name = &*unknown.symbol.name;
    let fields = unknown.fields();
    if unknown.is_declaring(None) {
        return vec![format!("{name} = {}", rule(unknown, None))];
    }
    if unknown.is_called(None) {
        return function(name, unknown, None);
    }
    if fields.is_empty() {
        let value = starlark_gap(unknown.value_type(None));
        return vec![format!("{name} = {value}")];
    }
    let mut lines = Vec::new();
    let mut members = Vec::new();
    for field in fields {
        let value = if unknown.is_declaring(Some(field)) {
            rule(unknown, Some(field))
        } else if unknown.is_called(Some(field)) {
            let private = format!("_{name}_{field}");
            lines.extend(function(&private, unknown, Some(field)));
            private
        } else {
            starlark_gap(unknown.value_type(Some(field)))
        };
        members.push(format!("{field} = {value}"));
    }
    lines.push(format!("{name} = struct({})", members.join(", ")));
    lines
}

/// The number of positional arguments and the keywords in each call of the unknown, or of its `field`.
fn calls<'a>(
    unknown: &'a Unknown,
    field: Option<&'a str>,
) -> impl Iterator<Item = (usize, &'a Vec<String>)> {
    unknown.shapes(field).filter_map(|shape| match shape {
        Shape::Called {
            positional,
            keywords,
        } => Some((*positional, keywords)),
        _ => None,
    })
}

/// A function whose parameters accept every call that was seen.
fn function(name: &str, unknown: &Unknown, field: Option<&str>) -> Vec<String> {
    let counts = || calls(unknown, field).map(|(positional, _)| positional);
    let least = counts().min().unwrap_or(0);
    let most = counts().max().unwrap_or(0);
    let positional = (1..=most).map(|number| {
        let default = if number > least { " = None" } else { "" };
        format!("argument_{number}{default}")
    });
    let keywords: BTreeSet<_> = calls(unknown, field).flat_map(|(_, all)| all).collect();
    let named = keywords.into_iter().map(|name| format!("{name} = None"));
    // A call through another name, or with `*list`, may pass more than the source shows.
    let mut parameters: Vec<_> = positional.collect();
    parameters.push("*_args".to_owned());
    parameters.extend(named);
    parameters.push("**_kwargs".to_owned());
    let result = unknown.sightings.fills.filter(|_| field.is_none());
    vec![
        format!("def {name}({}):", parameters.join(", ")),
        format!("    return {}", starlark_gap(result)),
    ]
}

/// A rule that keeps each call of the unknown, or of its `field`, as one target with all its arguments.
fn rule(unknown: &Unknown, field: Option<&str>) -> String {
    let field = field.map(|it| format!(".{it}")).unwrap_or_default();
    let symbol = quote(&format!("{}{field}", unknown.symbol));
    format!("unexpanded_rule({symbol})")
}
