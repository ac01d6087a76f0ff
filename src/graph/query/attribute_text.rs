//! An attribute's values as the text that `attr` matches, which is how Java prints them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::model::{AttrValue, Package, Part, Rule, Target};

/// Of one attribute: each further select with other conditions multiplies them.
const MOST_VALUES: usize = 1 << 16;

/// The value that takes effect, by the name that a query has for the attribute: `$name` for the
/// private `_name`.
pub(super) fn value_of<'a>(
    package: &'a Package,
    rule: &'a Rule,
    attribute: &str,
) -> Option<Cow<'a, AttrValue>> {
    let list = |labels: &mut dyn Iterator<Item = Label>| {
        Some(Cow::Owned(AttrValue::List(
            labels.map(AttrValue::Label).collect(),
        )))
    };
    match attribute {
        "visibility" => {
            let mut labels = package.visibility(Target::Rule(rule)).into_owned();
            if labels.is_empty() {
                labels.push(Label::main("visibility", "private"));
            }
            list(&mut labels.into_iter())
        }
        "$implicit_tests" if rule.is_suite() => {
            list(&mut package.implicit_tests(rule).map(|test| test.label.clone()))
        }
        _ if attribute.starts_with('_') => None,
        _ if rule.attr(attribute).is_some() => package.value(rule, attribute),
        _ => {
            let name = attribute.replace(['$', ':'], "_");
            let Some(value) = package.value(rule, &name) else {
                // Of a native rule's private attributes, only the labels are recorded.
                let recorded = rule
                    .implicit()
                    .filter(|it| it.attribute.as_deref() == Some(&name));
                let mut labels = recorded.map(|implicit| implicit.label.clone()).peekable();
                return labels.peek().is_some().then(|| list(&mut labels))?;
            };
            Some(value)
        }
    }
}

/// The text of each value that the attribute can have.
pub(super) fn texts(rule: &Rule, value: &AttrValue) -> Result<Vec<String>> {
    let values = match value {
        AttrValue::Concatenation(parts) => outcomes(parts).ok_or_else(|| {
            Diagnostic::error(format!(
                "an attribute of {} can have more than {MOST_VALUES} values",
                rule.label
            ))
        })?,
        plain => vec![plain.clone()],
    };
    let set = values.iter().filter(|value| **value != AttrValue::None);
    Ok(set.map(text).collect())
}

/// Selects with the same conditions take the same branch. `None` if there are too many ways.
fn outcomes(parts: &[Part]) -> Option<Vec<AttrValue>> {
    let mut choices: Vec<BTreeSet<&Label>> = parts.iter().filter_map(conditions).collect();
    choices.sort();
    choices.dedup();
    let count = choices
        .iter()
        .try_fold(1, |count: usize, choice| count.checked_mul(choice.len()))?;
    let outcome = |mut number: usize| {
        let mut taken = Vec::new();
        for choice in &choices {
            taken.push(choice.iter().nth(number % choice.len()).copied());
            number /= choice.len();
        }
        let operand = |part: &Part| match part {
            Part::Value(value) => Some(value.clone()),
            Part::Select(cases) => {
                let condition = taken[choices.binary_search(&conditions(part)?).ok()?]?;
                cases
                    .iter()
                    .find(|(label, _)| label == condition)
                    .map(|(_, value)| value.clone())
            }
        };
        let operands = parts
            .iter()
            .filter_map(operand)
            .filter(|value| *value != AttrValue::None);
        operands
            .reduce(join_keeping_unknowns)
            .unwrap_or(AttrValue::None)
    };
    (count <= MOST_VALUES).then(|| (0..count).map(outcome).collect())
}

fn conditions(part: &Part) -> Option<BTreeSet<&Label>> {
    let Part::Select(cases) = part else {
        return None;
    };
    Some(cases.iter().map(|(condition, _)| condition).collect())
}

/// An unknown operand of a list becomes an item, so that the known ones still match.
fn join_keeping_unknowns(left: AttrValue, right: AttrValue) -> AttrValue {
    let as_list = |value| {
        if let AttrValue::Unknown(_) = value {
            AttrValue::List(vec![value])
        } else {
            value
        }
    };
    as_list(left).join(as_list(right))
}

fn text(value: &AttrValue) -> String {
    match value {
        AttrValue::None | AttrValue::Concatenation(_) => "null".to_owned(),
        AttrValue::Bool(truth) => u8::from(*truth).to_string(),
        AttrValue::Int(number) => number.to_string(),
        AttrValue::String(text) => text.clone(),
        AttrValue::Unknown(expression) => format!("<unknown {expression}>"),
        AttrValue::Label(label) => label.canonical_text(),
        AttrValue::List(items) => format!(
            "[{}]",
            items.iter().map(text).collect::<Vec<_>>().join(", ")
        ),
        AttrValue::Dict(entries) => {
            let entries: Vec<_> = entries
                .iter()
                .map(|(key, item)| format!("{}={}", text(key), text(item)))
                .collect();
            format!("{{{}}}", entries.join(", "))
        }
    }
}
