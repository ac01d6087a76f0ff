//! Calls of rules and macros from absent repositories.

use std::sync::Arc;

use super::builder::Declared;
use super::declare::{Given, target_name};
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
    call: &Call<'v, '_, '_>,
    origin: &Symbol,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<bool> {
    let given: Given = call
        .arguments
        .names_map()?
        .into_iter()
        .map(|(name, value)| (name.as_str(), value))
        .collect();
    let Ok(name) = target_name(call.function, &given) else {
        return Ok(false);
    };
    assume(&Assumption::Unknown(Use::Declare, origin.clone()));
    let context = context(eval);
    let target = {
        let package = context.package_for(call.function)?;
        let converter = package.converter(context.workspace(), call.heap);
        let convert = |kind, value| converter.attribute(&AttrSpec::new(kind), value);
        let mut attrs = Vec::new();
        for (name, value) in given
            .into_iter()
            .filter(|(name, value)| *name != "name" && !value.is_none())
        {
            let is_labels = LABEL_LISTS.contains(&name) && value.get_type() != "dict";
            let labels = is_labels
                .then(|| convert(AttrType::List(&AttrType::Label), value).ok())
                .flatten();
            attrs.push((
                Arc::<str>::from(name),
                labels.map_or_else(|| convert(AttrType::Any, value), Ok)?,
            ));
        }
        attrs.sort_by(|a, b| a.0.cmp(&b.0));
        let is_name = call
            .function
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "_.".contains(character));
        let kind = if is_name { call.function } else { &origin.name };
        let origin = Origin::Absent(origin.file.clone());
        let class = RuleClass {
            origin,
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
