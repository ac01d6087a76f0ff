//! The Starlark that would define an unknown, with a gap wherever only the user knows the value.

use std::collections::BTreeSet;

use super::Unknown;
use super::unknown::noun;
use crate::model::render::quote;
use crate::model::{AttrType, Base, Builtins, Shape};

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

pub(super) fn skeleton(unknown: &Unknown, builtins: Builtins) -> Vec<String> {
    let name = &*unknown.symbol.name;
    let fields = unknown.fields();
    if unknown.sightings.is_declaring && !has_positional_arguments(unknown) {
        return rule(unknown, builtins);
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
        let value = if unknown.is_called(Some(field)) {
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

fn has_positional_arguments(unknown: &Unknown) -> bool {
    calls(unknown, None).any(|(positional, _)| positional > 0)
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
    let mut parameters: Vec<_> = positional.chain(named).collect();
    parameters.push("**_kwargs".to_owned());
    let result = unknown.sightings.fills.filter(|_| field.is_none());
    vec![
        format!("def {name}({}):", parameters.join(", ")),
        format!("    return {}", starlark_gap(result)),
    ]
}

fn is_of_labels(argument: &str) -> bool {
    ["data", "deps", "hdrs", "srcs", "tools"]
        .iter()
        .any(|end| argument.ends_with(end))
}

/// A rule with the arguments that were seen, which keeps each call as one target.
fn rule(unknown: &Unknown, builtins: Builtins) -> Vec<String> {
    let name = &unknown.symbol.name;
    let (base, flag) = match name.rsplit('_').next() {
        Some("test") => (Base::Test, Some("test")),
        Some("binary") => (Base::Executable, Some("executable")),
        _ => (Base::Plain, None),
    };
    let mut types = unknown.sightings.arguments.clone();
    for keyword in calls(unknown, None).flat_map(|(_, keywords)| keywords) {
        types.entry(keyword.as_str().into()).or_default();
    }
    let common = builtins.starlark_rule(base).attrs;
    types.retain(|argument, _| &**argument != "name" && !common.contains_key(argument));
    let mut lines = vec![
        format!("{name} = rule("),
        "    implementation = lambda _ctx: [],".to_owned(),
    ];
    lines.extend(flag.map(|flag| format!("    {flag} = True,")));
    lines.push("    attrs = {".to_owned());
    for (argument, kind) in types {
        let kind = match kind {
            Some(AttrType::String) if matches!(&*argument, "out" | "output") => "output",
            Some(AttrType::List(_)) if matches!(&*argument, "outs" | "outputs") => "output_list",
            Some(AttrType::List(AttrType::Any)) if is_of_labels(&argument) => "label_list",
            Some(AttrType::List(AttrType::Any)) => "string_list",
            Some(kind) => kind.name(),
            None => "<its type>",
        };
        lines.push(format!("        {}: attr.{kind}(),", quote(&argument)));
    }
    lines.extend(["    },".to_owned(), ")".to_owned()]);
    lines
}
