//! An attribute's values as the text that `attr` matches, which is how Java prints them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::model::{AttrValue, Implicit, Package, Part, Rule, Target};
use crate::workspace::Workspace;

/// The most values that one attribute may have. Each select with new conditions multiplies them.
const MOST_VALUES: usize = 1 << 16;

/// The value that takes effect, by the name that a query has for the attribute: `$name` for the
/// private `_name`.
pub(super) fn value_of<'a>(
    package: &'a Package,
    rule: &'a Rule,
    attribute: &str,
) -> Option<Cow<'a, AttrValue>> {
    let list = |labels: Vec<Label>| {
        let items = labels.into_iter().map(AttrValue::Label);
        Cow::Owned(AttrValue::List(items.collect()))
    };
    match attribute {
        "visibility" => Some(list(visibility_of(package, Target::Rule(rule)))),
        "$implicit_tests" if rule.is_suite() => {
            let tests = package.implicit_tests(rule);
            Some(list(tests.map(|test| test.label.clone()).collect()))
        }
        _ if attribute.starts_with('_') => None,
        "licenses" if rule.attr(attribute).is_none() => {
            (package.inherited_licenses(rule).map(Cow::Borrowed))
                .or_else(|| package.value(rule, attribute))
        }
        _ if rule.attr(attribute).is_some() => package.value(rule, attribute),
        _ => {
            let name = attribute.replace(['$', ':'], "_");
            // Only the labels of a native rule's private attributes are recorded.
            let is_recorded = |it: &&Implicit| it.attribute.as_deref() == Some(&name);
            let recorded = rule.implicit().filter(is_recorded);
            let labels: Vec<_> = recorded.map(|it| it.label.clone()).collect();
            (package.value(rule, &name)).or_else(|| (!labels.is_empty()).then(|| list(labels)))
        }
    }
}

/// Bazel makes `generator_location` from the BUILD file's full path, which it cuts where the
/// package's name first occurs. So the root package keeps the whole path.
pub(super) fn lengthen_generator_location(
    attribute: &str,
    value: &mut Cow<AttrValue>,
    package: &Package,
    workspace: &Workspace,
) {
    let lengthened = || {
        let within_repo = value.as_text().filter(|it| !it.is_empty())?;
        let full = workspace.repo(package.id.repo)?.full_path(within_repo)?;
        Some(full[full.find(&*package.id.path)?..].to_owned())
    };
    if attribute == "generator_location"
        && let Some(text) = lengthened()
    {
        *value = Cow::Owned(AttrValue::String(text));
    }
}

/// A target's visibility as a query shows it, which spells out that a target is private.
pub(super) fn visibility_of(package: &Package, target: Target) -> Vec<Label> {
    let mut labels = package.visibility(target).into_owned();
    if labels.is_empty() {
        labels.push(Label::main("visibility", "private"));
    }
    labels
}

/// The text of each value that the attribute can have.
pub(super) fn texts(rule: &Rule, value: &AttrValue) -> Result<Vec<String>> {
    let values = match value {
        AttrValue::Concatenation(parts) => outcomes(parts).ok_or_else(|| {
            let label = &rule.label;
            Diagnostic::error(format!(
                "an attribute of {label} can have more than {MOST_VALUES} values"
            ))
        })?,
        plain => vec![plain.clone()],
    };
    let set = values.iter().filter(|value| **value != AttrValue::None);
    Ok(set.map(text).collect())
}

/// Every value that a concatenation can have, or `None` if there are too many. Selects with the same
/// conditions take the same branch.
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
                let (_, value) = cases.iter().find(|(label, _)| label == condition)?;
                Some(value.clone())
            }
        };
        let operands = parts.iter().filter_map(operand);
        let joined = operands
            .filter(|it| *it != AttrValue::None)
            .reduce(join_keeping_unknowns);
        joined.unwrap_or(AttrValue::None)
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
    let as_list = |value| match value {
        AttrValue::Unknown(_) => AttrValue::List(vec![value]),
        known => known,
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
        AttrValue::List(items) => {
            let items: Vec<_> = items.iter().map(text).collect();
            format!("[{}]", items.join(", "))
        }
        AttrValue::Dict(entries) => {
            let entry = |(key, item): &(_, _)| format!("{}={}", text(key), text(item));
            let entries: Vec<_> = entries.iter().map(entry).collect();
            format!("{{{}}}", entries.join(", "))
        }
    }
}
