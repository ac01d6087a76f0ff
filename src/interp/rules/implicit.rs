//! What rules and aspects depend on without their callers naming it.

use std::sync::Arc;

use super::attr;
use crate::base::label::Label;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, LabelValue, Opaque, Provider, sequence};
use crate::model::{Aspect, AttrSpec, Implicit};

/// What an aspect, a toolchain type or a subrule brings with it. `None` for any other call.
pub(crate) fn brought_by<'v>(
    call: &Call<'v, '_, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Option<Arc<Aspect>>> {
    let mut brought = Aspect::default();
    match call.function {
        "config_common.toolchain_type" => {
            brought.implicit = toolchain_types(&call.positional()?, eval);
        }
        "aspect" | "subrule" => {
            for (name, attribute) in attr::declared(call.named("attrs")?)? {
                let defaults = attribute.map(|attribute| of_default(name, &attribute.spec));
                brought.implicit.extend(defaults.into_iter().flatten());
            }
            brought.implicit.extend(of_arguments(call, eval)?);
            brought.required_providers = provider_choices(call.named("required_providers")?);
        }
        _ => return Ok(None),
    }
    Ok(Some(Arc::new(brought)))
}

/// What the arguments that `rule()` and `aspect()` share bring with them.
pub(super) fn of_arguments<'v>(
    call: &Call<'v, '_, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Vec<Implicit>> {
    let mut implicit = toolchain_types(items(call.named("toolchains")?), eval);
    let others = [
        items(call.named("subrules")?),
        items(call.named("requires")?),
    ]
    .concat();
    implicit.extend(
        others
            .into_iter()
            .filter_map(brought)
            .flat_map(|brought| brought.implicit.clone()),
    );
    Ok(implicit)
}

/// The labels in an attribute's default.
pub(super) fn of_default(name: &str, spec: &AttrSpec) -> Vec<Implicit> {
    let implicit = |label: &Label| Implicit {
        attribute: Some(name.into()),
        label: label.clone(),
        is_tool: spec.is_tool,
    };
    spec.default.labels().iter().map(implicit).collect()
}

pub(super) fn aspects(argument: Argument) -> Vec<Arc<Aspect>> {
    items(argument)
        .iter()
        .copied()
        .filter_map(brought)
        .collect()
}

pub(super) fn provider_names(providers: &[Value]) -> Vec<String> {
    let name = |provider: &Value| match Provider::from_value(*provider) {
        Some(provider) => provider.name().to_owned(),
        None => Opaque::from_value(*provider)
            .map_or_else(|| provider.to_str(), |opaque| opaque.path.clone()),
    };
    providers.iter().map(name).collect()
}

/// A list of providers, or a list of such lists.
fn provider_choices(argument: Argument) -> Vec<Vec<String>> {
    let all = items(argument);
    match all.first().copied().and_then(sequence) {
        _ if all.is_empty() => Vec::new(),
        Some(_) => all
            .iter()
            .copied()
            .filter_map(sequence)
            .map(provider_names)
            .collect(),
        None => vec![provider_names(all)],
    }
}

fn toolchain_types(values: &[Value], eval: &Evaluator) -> Vec<Implicit> {
    let context = context(eval);
    let file = context.calling_file(eval);
    let mut implicit = Vec::new();
    for value in values {
        let written = value
            .unpack_str()
            .and_then(|text| context.labels_of(&file).parse(text).ok());
        let label = written.or_else(|| Some(LabelValue::from_value(*value)?.0.clone()));
        implicit.extend(label.map(|it| Implicit {
            attribute: None,
            label: it,
            is_tool: false,
        }));
        implicit.extend(
            brought(*value)
                .iter()
                .flat_map(|brought| brought.implicit.clone()),
        );
    }
    implicit
}

fn brought(value: Value) -> Option<Arc<Aspect>> {
    Opaque::from_value(value)?.brings.clone()
}

/// None of an unknown list, which has made the file approximate already.
pub(super) fn items<'v>(argument: Argument<'v, '_>) -> &'v [Value<'v>] {
    sequence(argument.value()).unwrap_or_default()
}
