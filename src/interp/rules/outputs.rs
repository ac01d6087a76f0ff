//! The files named by a rule's `outputs`, whose templates refer to attributes as `%{name}`.

use starlark::values::dict::DictRef;

use super::reflect::{Form, to_starlark};
use crate::base::diagnostic::Result;
use crate::interp::assumed::assume_unchecked;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::model::{AttrType, AttrValue, Rule};

pub(super) fn implicit_outputs<'v>(
    target: &Rule,
    outputs: Value<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Vec<String>> {
    let templates = match outputs.parameters_spec() {
        Some(signature) => {
            let parameters = signature.parameters_str();
            let mut arguments = Vec::new();
            for parameter in parameters.split(", ").filter(|it| !it.is_empty()) {
                let name = parameter.trim_end_matches(" = ...");
                let Some(value) = attribute(target, name) else {
                    assume_unchecked(format!("a function for `outputs` that takes `{name}`"));
                    return Ok(Vec::new());
                };
                arguments.push((name, to_starlark(&value, Form::Typed, eval.heap())));
            }
            eval.eval_function(outputs, &[], &arguments)?
        }
        None => outputs,
    };
    let mut names = Vec::new();
    for template in DictRef::from_value(templates)
        .iter()
        .flat_map(|it| it.values())
    {
        if let Some(template) = template.unpack_str() {
            names.extend(filled(&decode(template), target)?);
        }
    }
    Ok(names)
}

/// The value of a public attribute.
fn attribute(target: &Rule, name: &str) -> Option<AttrValue> {
    let default = || Some(&target.class.attrs.get(name)?.default);
    match name {
        "name" => Some(AttrValue::String(target.label.name().to_owned())),
        _ => target.attr(name).or_else(default).cloned(),
    }
}

/// The name that a template gives, unless that rests on an unknown.
fn filled(template: &str, target: &Rule) -> Result<Option<String>> {
    let mut pieces = template.split("%{");
    let mut name = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some((field, after)) = piece.split_once('}') else {
            name += &format!("%{{{piece}");
            continue;
        };
        let Some(text) = placeholder(field, target)? else {
            return Ok(None);
        };
        name += &(text + after);
    }
    Ok(Some(name))
}

fn placeholder(field: &str, target: &Rule) -> Result<Option<String>> {
    let own = target.label.name();
    let (folder, file) = own.split_at(own.rfind('/').map_or(0, |at| at + 1));
    let spec = target.class.attrs.get(field);
    let is_output = spec
        .is_some_and(|it| matches!(it.kind, AttrType::Output | AttrType::List(AttrType::Output)));
    let value = match attribute(target, field) {
        _ if field == "dirname" => return Ok(Some(folder.to_owned())),
        _ if field == "basename" => return Ok(Some(file.to_owned())),
        Some(AttrValue::List(mut items)) if items.len() == 1 => items.pop(),
        other => other,
    };
    Ok(Some(match value {
        Some(AttrValue::String(text)) => text,
        Some(AttrValue::Label(label)) if is_output => label.name().to_owned(),
        Some(AttrValue::Label(label)) => camino::Utf8Path::new(label.name())
            .with_extension("")
            .into(),
        _ if target.class.is_open || value.is_some_and(|it| it.has_unknown()) => return Ok(None),
        _ => bail!(
            "`%{{{field}}}` in `outputs` must be a public attribute that holds one string or label, and no select"
        ),
    }))
}
