//! What rules and aspects depend on without their callers naming it.

use std::sync::Arc;

use super::attr;
use crate::base::label::Label;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, LabelValue, Opaque, Provider, sequence};
use crate::model::{Aspect, AttrSpec, AttrType, Implicit};

/// The implicit dependencies of what `call` defines, such as an aspect or a toolchain type.
pub(crate) fn brought_by<'v>(
    call: &Call<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Option<Arc<Aspect>>> {
    let mut brought = Aspect::default();
    match call.function {
        "config_common.toolchain_type" => {
            brought.implicit = toolchain_types(&call.positional()?, eval);
        }
        "exec_group" => brought.implicit = of_arguments(call, eval)?,
        "aspect" | "subrule" => {
            brought.implicit = of_arguments(call, eval)?;
            for (name, attribute) in attr::declared(call.named("attrs")?)? {
                let defaults = attribute.map(|attribute| of_default(name, &attribute.spec));
                brought.implicit.extend(defaults.into_iter().flatten());
            }
            brought.required_providers = provider_choices(call.named("required_providers")?);
        }
        _ => return Ok(None),
    }
    Ok(Some(Arc::new(brought)))
}

/// The implicit dependencies in the arguments that `rule()` and `aspect()` share.
pub(super) fn of_arguments<'v>(
    call: &Call<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Vec<Implicit>> {
    let mut implicit = toolchain_types(items(call.named("toolchains")?), eval);
    for parameter in ["subrules", "requires"] {
        for other in aspects(call.named(parameter)?) {
            implicit.extend_from_slice(&other.implicit);
        }
    }
    Ok(implicit)
}

/// The labels in an attribute's default.
pub(super) fn of_default(name: &str, spec: &AttrSpec) -> Vec<Implicit> {
    let implicit = |label: &Label| Implicit {
        attribute: Some(name.into()),
        label: label.clone(),
        is_tool: spec.is_tool,
        is_listed: spec.kind != AttrType::Label,
    };
    spec.default.labels().iter().map(implicit).collect()
}

pub(super) fn aspects(argument: Argument) -> Vec<Arc<Aspect>> {
    let values = items(argument).iter().copied();
    values.filter_map(brought).collect()
}

pub(super) fn provider_names(providers: &[Value]) -> Vec<String> {
    let name = |provider: &Value| match Provider::from_value(*provider) {
        Some(provider) => provider.name().to_owned(),
        None => Opaque::from_value(*provider)
            .map_or_else(|| provider.to_str(), |opaque| opaque.path.clone()),
    };
    providers.iter().map(name).collect()
}

/// Reads `required_providers`, which is a list of providers or a list of such lists.
fn provider_choices(argument: Argument) -> Vec<Vec<String>> {
    let all = items(argument);
    if all.first().is_some_and(|first| sequence(*first).is_none()) {
        return vec![provider_names(all)];
    }
    let lists = all.iter().copied().filter_map(sequence);
    lists.map(provider_names).collect()
}

fn toolchain_types(values: &[Value], eval: &Evaluator) -> Vec<Implicit> {
    let context = context(eval);
    let file = context.calling_file(eval);
    let mut implicit = Vec::new();
    for value in values {
        let label = match value.unpack_str() {
            Some(text) => context.labels_of(&file).parse(text).ok(),
            None => LabelValue::from_value(*value).map(|label| label.0.clone()),
        };
        implicit.extend(label.map(|it| Implicit {
            attribute: None,
            label: it,
            is_tool: false,
            is_listed: false,
        }));
        if let Some(brought) = brought(*value) {
            implicit.extend_from_slice(&brought.implicit);
        }
    }
    implicit
}

fn brought(value: Value) -> Option<Arc<Aspect>> {
    Opaque::from_value(value)?.brings.clone()
}

/// The items of a list. An unknown list gives none, and has already made the file approximate.
pub(super) fn items<'v>(argument: Argument<'v, '_>) -> &'v [Value<'v>] {
    sequence(argument.value()).unwrap_or_default()
}
