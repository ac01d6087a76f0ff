//! Calls of rules and macros from absent repositories.

use std::sync::Arc;

use super::builder::Declared;
use super::declare::target_name;
use crate::interp::assumed::assume;
use crate::interp::values::Call;
use crate::interp::values::prelude::*;
use crate::model::{Assumption, AttrSpec, AttrType, Origin, Rule, RuleClass, Symbol, Use};

/// Attributes that hold labels in nearly every rule set.
const LABEL_LISTS: [&str; 6] = [
    "srcs",
    "hdrs",
    "deps",
    "data",
    "visibility",
    "target_compatible_with",
];

/// Records a call that has a `name` as a target with the arguments for attributes. Returns whether
/// it had one.
pub(crate) fn declare_unexpanded<'v>(
    call: &Call<'v, '_>,
    origin: &Symbol,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<bool> {
    if target_name(call.function, &call.raw_keywords()?).is_ok() {
        assume(&Assumption::Unknown(Use::Declare, origin.clone()));
    }
    record_call(call, origin, eval)
}

/// Does what `declare_unexpanded` does, without taking the call for an assumption.
pub(super) fn record_call<'v>(
    call: &Call<'v, '_>,
    origin: &Symbol,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<bool> {
    let given = call.raw_keywords()?;
    let Ok(name) = target_name(call.function, &given) else {
        return Ok(false);
    };
    let context = context(eval);
    let target = {
        let package = context.package_for(call.function)?;
        let converter = package.converter(context.workspace(), call.heap);
        let convert = |kind, value| converter.attribute(&AttrSpec::new(kind), value);
        let mut attrs = Vec::new();
        for (name, value) in given {
            if name == "name" || value.is_none() {
                continue;
            }
            let is_labels = LABEL_LISTS.contains(&name) && value.get_type() != "dict";
            let converted =
                match is_labels.then(|| convert(AttrType::List(&AttrType::Label), value)) {
                    Some(Ok(labels)) => labels,
                    _ => convert(AttrType::Any, value)?,
                };
            attrs.push((Arc::<str>::from(name), converted));
        }
        attrs.sort_by(|a, b| a.0.cmp(&b.0));
        let is_of_name = |it: char| it.is_ascii_alphanumeric() || "_.".contains(it);
        let is_name = call.function.chars().all(is_of_name);
        let kind = if is_name { call.function } else { &origin.name };
        let class = RuleClass {
            origin: Origin::Absent(origin.file.clone()),
            is_computed: !is_name,
            is_test: kind.ends_with("_test"),
            ..RuleClass::named(kind)
        };
        Rule::new(package.id.label(&name), Arc::new(class), attrs)
    };
    let declared = Declared::new(target, eval);
    context.package_for(call.function)?.add(declared)?;
    Ok(true)
}
