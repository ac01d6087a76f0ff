//! A rule's `initializer`, which may change the arguments of each call.

use starlark::values::dict::DictRef;

use super::reflect::{Form, to_starlark};
use super::rule::Definition;
use crate::interp::values::prelude::*;
use crate::interp::values::{Cases, Named, Select, Unknown, type_name};
use crate::model::{AttrSpec, AttrType};

/// Passes the rule's own attributes to an initializer, and takes those that it returns in their
/// place.
pub(super) fn initialise<'v>(
    definition: &Definition,
    initializer: Value<'v>,
    given: &mut Named<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<()> {
    let Some(class) = definition.class.as_deref() else {
        return Ok(());
    };
    let own = |name: &str| {
        let (index, _, spec) = class.attrs.get_full(name)?;
        (index >= definition.inherited).then_some(spec)
    };
    let mut arguments = Vec::new();
    for &(name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
        match own(name) {
            Some(spec) => arguments.push((name, converted(spec, value, eval)?)),
            None if name == "name" => arguments.push((name, value)),
            None => {}
        }
    }
    let result = eval.eval_function(initializer, &[], &arguments)?;
    let returned = DictRef::from_value(result);
    if returned.is_none() && !result.is_none() && Unknown::from_value(result).is_none() {
        let found = type_name(result);
        bail!("an initializer must return a dict, not {found}");
    }
    for (key, value) in returned.iter().flat_map(|dict| dict.iter()) {
        match key.unpack_str().unwrap_or("") {
            "name" if given.contains(&("name", value)) => {}
            // Results do not show private attributes.
            name if class.private.contains_key(name) && may_set_private(definition) => {}
            name if own(name).is_none() && !class.is_open => {
                bail!("an initializer may set only the rule's own public attributes, not {key}")
            }
            name => {
                given.retain(|(earlier, _)| *earlier != name);
                given.push((name, value));
            }
        }
    }
    Ok(())
}

/// Whether an initializer may set private attributes. Bazel lets the rules that were once its own.
fn may_set_private(definition: &Definition) -> bool {
    definition.file.as_ref().is_some_and(|file| {
        matches!(file.repo().plain(), "rules_cc" | "rules_java")
            || file.package().starts_with("cc/")
    })
}

/// Copies a value into the attribute's type, with `Label`s for labels. A value that does not fit is
/// left for the rule to refuse.
fn converted<'v>(
    spec: &AttrSpec,
    value: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let context = context(eval);
    let heap = eval.heap();
    let package = context.package_for("a rule")?;
    let converter = package.converter(context.workspace(), heap);
    let typed = |kind, value: Value<'v>| {
        let typed = converter.value(kind, value).ok();
        let typed = typed.filter(|typed| kind != AttrType::Any && !typed.has_unknown());
        typed.map_or(value, |typed| to_starlark(&typed, Form::Typed, heap))
    };
    let all_typed = |kind, values: &[Value<'v>]| values.iter().map(|it| typed(kind, *it)).collect();
    let part = |part: &Value<'v>| match Cases::from_value(*part) {
        Some(cases) => heap.alloc(Cases {
            conditions: all_typed(AttrType::Label, &cases.conditions),
            values: all_typed(spec.kind, &cases.values),
        }),
        None => typed(spec.kind, *part),
    };
    Ok(match Select::from_value(value) {
        Some(select) => heap.alloc(Select::new(select.parts().iter().map(part).collect())),
        None => typed(spec.kind, value),
    })
}
