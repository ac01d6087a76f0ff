//! The labels that a rule's definition hands to analysis, and that are no dependencies in a query.

use super::attr::Attribute;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, LabelValue, Opaque, Unknown, all_arguments, values_within};
use crate::model::Indirect;

/// The functions whose strings are labels: of settings, their values, or constraints.
const TAKE_LABELS: [&str; 3] = ["analysis_test_transition", "exec_group", "transition"];
/// The arguments of `rule()` and `aspect()` that hold labels.
const LABEL_LISTS: [&str; 2] = ["exec_compatible_with", "toolchains_aspects"];
/// The arguments in which an unknown may stand for any label that it was made from.
const MAY_BRING_LABELS: [&str; 10] = [
    "aspects",
    "attrs",
    "cfg",
    "default",
    "exec_compatible_with",
    "exec_groups",
    "parent",
    "requires",
    "subrules",
    "toolchains",
];

/// What the arguments of a definition such as `rule()`, `attr.label()` or `transition()` bring.
pub(crate) fn indirect_of<'v>(
    call: &Call<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Indirect> {
    let context = context(eval);
    let mut indirect = Indirect::default();
    if !context.workspace().options.is_compared {
        return Ok(indirect);
    }
    let arguments = values_within(all_arguments(call)?);
    for value in &arguments {
        if let Some(opaque) = Opaque::from_value(*value) {
            let implicit = opaque.brings.iter().flat_map(|it| &it.implicit);
            indirect.labels.extend(implicit.map(|it| it.label.clone()));
            indirect.absorb(&opaque.indirect);
        } else if let Some(attribute) = Attribute::from_value(*value) {
            indirect.absorb(&attribute.indirect);
        }
    }
    let spelled = if TAKE_LABELS.contains(&call.function) {
        arguments
    } else {
        let lists = LABEL_LISTS.iter().map(|name| Ok(call.named(name)?.value()));
        values_within(lists.collect::<Outcome<_>>()?)
    };
    let file = context.calling_file(eval);
    for value in spelled {
        let label = match value.unpack_str() {
            Some(text) if text.starts_with("//command_line_option:") => None,
            Some(text) if text.starts_with(['@', ':', '/']) => {
                context.labels_of(&file).parse(text).ok()
            }
            _ => LabelValue::from_value(value).map(|it| it.0.clone()),
        };
        indirect.labels.extend(label);
    }
    let is_function = |name| Outcome::Ok(call.named(name)?.value().get_type() == "function");
    indirect.is_computed |=
        call.function == "transition" || is_function("default")? || is_function("materializer")?;
    for name in MAY_BRING_LABELS {
        let mut values = values_within(vec![call.named(name)?.value()]).into_iter();
        indirect.is_computed |= values.any(|it| Unknown::from_value(it).is_some());
    }
    Ok(indirect)
}
