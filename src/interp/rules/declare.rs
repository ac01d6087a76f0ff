//! Turning one call of a rule into a target, with Bazel's checks.

use std::sync::Arc;

use super::builder::Declared;
use super::convert::{Converter, repeated};
use super::outputs::implicit_outputs;
use super::rule::Definition;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, check_name};
use crate::base::version::Behaviour;
use crate::interp::assumed::has_unknown_marker;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Named, Unknown, type_name};
use crate::model::{AttrSpec, AttrType, AttrValue, Part, Rule, RuleClass, SIZES, TIMEOUTS};

pub(super) fn declare<'v>(
    definition: &Definition,
    given: &Named<'v>,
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
    for template in &class.outputs {
        target.outputs.push(template.replace("%{name}", &name));
    }
    if !outputs.is_none() {
        let implicit = implicit_outputs(&target, outputs, eval)?;
        target.outputs.extend(implicit);
    }
    let declared = Declared::new(target, eval);
    let mut package = context.package_for(&kind)?;
    package.add(declared).map_err(in_target)?;
    Ok(Value::new_none())
}

pub(super) fn argument<'v>(given: &Named<'v>, wanted: &str) -> Option<Value<'v>> {
    let found = given.iter().find(|(name, _)| *name == wanted);
    found.map(|(_, value)| *value)
}

pub(super) fn target_name(kind: &str, given: &Named) -> Result<String> {
    let Some(name) = argument(given, "name").filter(|name| !name.is_none()) else {
        bail!("`{kind}` needs a `name`");
    };
    let text = if let Some(text) = name.unpack_str() {
        decode(text).into_owned()
    } else if let Some(unknown) = Unknown::from_value(name) {
        unknown.marker()
    } else {
        let found = type_name(name);
        bail!("the `name` of `{kind}` must be a string, not {found}");
    };
    check_name(&text)
        .map_err(|error| Diagnostic::error(format!("invalid target name `{text}`: {error}")))?;
    Ok(text)
}

/// Converts every argument but `name`, leaving out those that are `None`, and sorts them by name.
pub(super) fn convert_all<'v>(
    class: &RuleClass,
    given: &Named<'v>,
    converter: &Converter<'_, 'v>,
) -> Result<Vec<(Arc<str>, AttrValue)>> {
    let mut attrs = Vec::with_capacity(given.len());
    let open = AttrSpec::new(AttrType::Any);
    for &(name, value) in given.iter().filter(|(name, _)| *name != "name") {
        // The old name of `package_metadata` still works.
        let renamed = match name {
            "applicable_licenses" => class.attrs.get_key_value("package_metadata"),
            // A macro can set the private attribute `_x` by Bazel's inner name for it, `$x`.
            _ => (name.strip_prefix('$'))
                .and_then(|it| class.private.get_key_value(&*format!("_{it}"))),
        };
        let is_misspelling = |known: &Arc<str>| strsim::osa_distance(known, name) == 1;
        let (name, spec) = match renamed.or_else(|| class.attrs.get_key_value(name)) {
            Some((name, spec)) => (name.clone(), spec),
            None if class.is_open && !class.attrs.keys().any(is_misspelling) => {
                (name.into(), &open)
            }
            None if name.starts_with('_') => {
                bail!("the attribute `{name}` is private, and cannot be set")
            }
            None => {
                let error = failure!("there is no attribute `{name}`");
                return Err(error.suggest(name, class.attrs.keys()));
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
    for (name, spec) in &class.attrs {
        if spec.is_mandatory && !attrs.iter().any(|(set, _)| set == name) {
            bail!("the attribute `{name}` is mandatory");
        }
    }
    Ok(attrs)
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
                    let message =
                        format!("attribute `{name}`: the label `{label}` is listed twice");
                    return Err(Diagnostic::error(message));
                }
            }
            (_, Some(AttrType::Output | AttrType::List(AttrType::Output)), _) => {
                value.each_leaf(&mut |leaf| {
                    let output = leaf.as_label().map(|label| label.name().to_owned());
                    target.outputs.extend(output);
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
            Part::Select(cases) => cases.iter().find_map(|(_, it)| repeated_in_a_list(it)),
        }),
        _ => None,
    }
}

fn check_word(attribute: &str, word: &str, known: &[&str]) -> Result<()> {
    if known.contains(&word) || has_unknown_marker(word) {
        return Ok(());
    }
    let choices = known.join(", ");
    let message = format!("attribute `{attribute}`: \"{word}\" is not one of {choices}");
    Err(Diagnostic::error(message).suggest(word, known))
}

/// The word after `//visibility:`.
pub(super) fn special_visibility(item: &AttrValue) -> Option<&str> {
    let word = item.as_label()?.as_str().strip_prefix("//visibility:")?;
    (!word.starts_with("__")).then_some(word)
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
            bail!("`//visibility:{word}` cannot be listed beside other labels");
        }
    }
    let is_public = |item: &AttrValue| special_visibility(item) == Some("public");
    if let Some(public) = items.iter().position(is_public) {
        *items = vec![items.swap_remove(public)];
    } else if items.is_empty() && behaviour.simplifies_visibility {
        items.push(AttrValue::Label(Label::main("visibility", "private")));
    } else if items.iter().any(|item| special_visibility(item).is_none()) {
        items.retain(|item| special_visibility(item) != Some("private"));
    }
    Ok(())
}
