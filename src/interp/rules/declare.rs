//! Turning one call of a rule into a target, with Bazel's checks.

use std::sync::Arc;

use starlark::values::dict::DictRef;

use super::builder::Declared;
use super::convert::{Converter, repeated};
use super::reflect::{Form, to_starlark};
use super::rule::Definition;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, check_name};
use crate::base::version::Behaviour;
use crate::interp::assumed::has_unknown_marker;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Unknown, type_name};
use crate::model::{AttrSpec, AttrType, RuleClass};
use crate::model::{AttrValue, Part, Rule, SIZES, TIMEOUTS};

/// A call's named arguments.
pub(super) type Given<'v> = Vec<(&'v str, Value<'v>)>;

pub(super) fn declare<'v>(
    definition: &Definition,
    given: &Given<'v>,
    outputs: Value<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let context = context(eval);
    let kind = definition.kind.get().cloned().unwrap_or_default();
    let class = definition.class.as_ref().ok_or_else(|| {
        let moved = context.workspace().moved(&kind);
        moved.unwrap_or_else(|| failure!("`{kind}` is no longer built into Bazel"))
    })?;
    let name = target_name(&kind, given)?;
    let in_target = |error: Diagnostic| error.context(format_args!("{kind} `{name}`"));
    let mut target = {
        let package = context.package_for(&kind)?;
        let converter = package.converter(context.workspace(), eval.heap());
        let mut attrs = convert_all(class, given, &converter).map_err(in_target)?;
        attrs.retain(|(name, _)| !name.starts_with("generator_"));
        Rule::new(package.id.label(&name), class.clone(), attrs)
    };
    check(class, &mut target, context.behaviour()).map_err(in_target)?;
    target.outputs.extend(
        class
            .outputs
            .iter()
            .map(|template| template.replace("%{name}", &name)),
    );
    if !outputs.is_none() {
        let implicit = implicit_outputs(class, &target, outputs, eval)?;
        target.outputs.extend(implicit);
    }
    let declared = Declared::new(target, eval);
    context
        .package_for(&kind)?
        .add(declared)
        .map_err(in_target)?;
    Ok(Value::new_none())
}

pub(super) fn target_name(kind: &str, given: &Given) -> Result<String> {
    let name = given
        .iter()
        .find(|(name, value)| *name == "name" && !value.is_none())
        .ok_or_else(|| failure!("`{kind}` needs a `name`"))?
        .1;
    let text = name
        .unpack_str()
        .map(|text| decode(text).into_owned())
        .or_else(|| Unknown::from_value(name).map(Unknown::marker));
    let text = text.ok_or_else(|| {
        failure!(
            "the `name` of `{kind}` must be a string, not {}",
            type_name(name)
        )
    })?;
    check_name(&text)
        .map_err(|error| Diagnostic::error(format!("invalid target name `{text}`: {error}")))?;
    Ok(text)
}

/// Converts every argument but `name`, leaving out those that are `None`, and sorts them by name.
pub(super) fn convert_all<'v>(
    class: &RuleClass,
    given: &Given<'v>,
    converter: &Converter<'_, 'v>,
) -> Result<Vec<(Arc<str>, AttrValue)>> {
    let mut attrs = Vec::with_capacity(given.len());
    let open = AttrSpec::new(AttrType::Any);
    for &(name, value) in given.iter().filter(|(name, _)| *name != "name") {
        // The old name of `package_metadata` still works.
        let renamed = (name == "applicable_licenses")
            .then(|| class.attrs.get_key_value("package_metadata"))
            .flatten();
        let known = renamed.or_else(|| class.attrs.get_key_value(name));
        let (name, spec) = match known {
            Some((name, spec)) => (name.clone(), spec),
            None if class.is_open
                && !class
                    .attrs
                    .keys()
                    .any(|known| strsim::osa_distance(known, name) == 1) =>
            {
                (name.into(), &open)
            }
            None if name.starts_with('_') => {
                return Err(failure!(
                    "the attribute `{name}` is private, and cannot be set"
                ));
            }
            None => {
                return Err(
                    failure!("there is no attribute `{name}`").suggest(name, class.attrs.keys())
                );
            }
        };
        if !value.is_none() && !spec.is_dropped {
            let converted = converter
                .attribute(spec, value)
                .map_err(|error| error.context(format_args!("attribute `{name}`")))?;
            attrs.push((name, converted));
        }
    }
    attrs.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let missing = class
        .attrs
        .iter()
        .find(|(name, spec)| spec.is_mandatory && !attrs.iter().any(|(set, _)| set == *name));
    match missing {
        Some((missing, _)) => Err(failure!("the attribute `{missing}` is mandatory")),
        None => Ok(attrs),
    }
}

/// Checks what no one attribute's type says, and collects the outputs.
fn check(class: &RuleClass, target: &mut Rule, behaviour: &Behaviour) -> Result<()> {
    for (name, value) in &mut target.attrs {
        let kind = class.attrs.get(name).map(|spec| spec.kind);
        match (&**name, kind, &*value) {
            ("visibility", ..) => check_visibility(value, behaviour)?,
            ("size", _, AttrValue::String(size)) if class.is_test => {
                check_word("size", size, &SIZES)?;
            }
            ("timeout", _, AttrValue::String(timeout)) if class.is_test => {
                check_word("timeout", timeout, &TIMEOUTS)?;
            }
            (_, Some(AttrType::List(AttrType::Label)), _) => {
                if let Some(label) = repeated_in_a_list(value) {
                    return Err(Diagnostic::error(format!(
                        "attribute `{name}`: the label `{label}` is listed twice"
                    )));
                }
            }
            (_, Some(AttrType::Output | AttrType::List(AttrType::Output)), _) => {
                value.each_leaf(&mut |leaf| {
                    target
                        .outputs
                        .extend(leaf.as_label().map(|output| output.name().to_owned()));
                });
            }
            _ => {}
        }
    }
    Ok(())
}

fn repeated_in_a_list(value: &AttrValue) -> Option<&Label> {
    match value {
        AttrValue::List(items) => repeated(items.iter()),
        AttrValue::Concatenation(parts) => parts.iter().find_map(|part| match part {
            Part::Value(plain) => repeated_in_a_list(plain),
            Part::Select(cases) => cases
                .iter()
                .find_map(|(_, branch)| repeated_in_a_list(branch)),
        }),
        _ => None,
    }
}

fn check_word(attribute: &str, word: &str, known: &[&str]) -> Result<()> {
    if known.contains(&word) || has_unknown_marker(word) {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "attribute `{attribute}`: \"{word}\" is not one of {}",
        known.join(", ")
    ))
    .suggest(word, known))
}

/// The word after `//visibility:`.
pub(super) fn special_visibility(item: &AttrValue) -> Option<&str> {
    item.as_label()?
        .as_str()
        .strip_prefix("//visibility:")
        .filter(|word| !word.starts_with("__"))
}

pub(super) fn check_visibility(value: &mut AttrValue, behaviour: &Behaviour) -> Result<()> {
    let AttrValue::List(items) = value else {
        return Ok(());
    };
    for word in items.iter().filter_map(special_visibility) {
        if !matches!(word, "public" | "private") {
            return Err(failure!("`//visibility:{word}` is not a visibility")
                .suggest(word, ["public", "private"]));
        }
        if items.len() > 1 && !behaviour.simplifies_visibility {
            return Err(failure!(
                "`//visibility:{word}` cannot be listed beside other labels"
            ));
        }
    }
    if let Some(public) = items
        .iter()
        .position(|item| special_visibility(item) == Some("public"))
    {
        *items = vec![items.swap_remove(public)];
    } else if items.is_empty() && behaviour.simplifies_visibility {
        items.push(AttrValue::Label(Label::main("visibility", "private")));
    } else if items.iter().any(|item| special_visibility(item).is_none()) {
        items.retain(|item| special_visibility(item) != Some("private"));
    }
    Ok(())
}

/// The files named by a rule's `outputs`, whose templates refer to attributes as `%{name}`.
fn implicit_outputs<'v>(
    class: &RuleClass,
    target: &Rule,
    outputs: Value<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Vec<String>> {
    let name = AttrValue::String(target.label.name().to_owned());
    let attribute = |wanted: &str| {
        if wanted == "name" {
            Some(&name)
        } else {
            target
                .attr(wanted)
                .or(class.attrs.get(wanted).map(|spec| &spec.default))
        }
    };
    let templates = match outputs.parameters_spec() {
        Some(signature) => {
            let parameters = signature.parameters_str();
            let named = parameters
                .split(", ")
                .map(|parameter| parameter.trim_end_matches(" = ..."));
            let arguments: Option<Vec<_>> = named
                .map(|name| {
                    Some((
                        name,
                        to_starlark(attribute(name)?, Form::Typed, eval.heap()),
                    ))
                })
                .collect();
            // It asks for a private attribute, whose value loading does not keep.
            let Some(arguments) = arguments else {
                return Ok(Vec::new());
            };
            eval.eval_function(outputs, &[], &arguments)?
        }
        None => outputs,
    };
    let mut names = Vec::new();
    for template in DictRef::from_value(templates)
        .iter()
        .flat_map(|dict| dict.values())
        .filter_map(Value::unpack_str)
    {
        let template = decode(template);
        let mut pieces = template.split("%{");
        let start = pieces.next().map(str::to_owned);
        names.extend(pieces.try_fold(start.unwrap_or_default(), |done, piece| {
            let (field, after) = piece.split_once('}')?;
            Some(match attribute(field)? {
                AttrValue::String(text) => done + text + after,
                AttrValue::Label(label) => {
                    done + label
                        .name()
                        .rsplit_once('.')
                        .map_or(label.name(), |(stem, _)| stem)
                        + after
                }
                _ => return None,
            })
        }));
    }
    Ok(names)
}
