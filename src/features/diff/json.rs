//! A target that differs, as one line of JSON.

use serde_json::{Map, Value, json};

use super::Change;
use super::edits::{Difference, Item, changed_attrs};
use crate::model::AttrValue;
use crate::model::approximation::status;

pub(super) fn line(change: Change, is_approximate: bool) -> String {
    let target = change.target();
    let whole = |side: &str| -> Map<_, _> {
        let attrs = target.attrs.iter();
        attrs
            .map(|(name, value)| (name.to_string(), json!({side: value.to_json()})))
            .collect()
    };
    let (word, old_kind, attrs) = match change {
        Change::Added(_) => ("added", None, whole("after")),
        Change::Removed(_) => ("removed", None, whole("before")),
        Change::Changed(before, after) => {
            let attrs = changed_attrs(before, after)
                .map(|(name, values)| (name.to_owned(), attribute(values)));
            let old_kind = Some(before.kind()).filter(|kind| *kind != after.kind());
            ("changed", old_kind, attrs.collect())
        }
    };
    // The last call is that of the rule.
    let macros = &target.stack[..target.stack.len().saturating_sub(1)];
    let macros = macros.iter().map(|frame| &*frame.function);
    let line = present([
        ("label", Some(target.label.as_str().into())),
        ("change", Some(word.into())),
        ("kind", Some(target.kind().into())),
        ("kind_before", old_kind.map(Value::from)),
        ("attrs", Some(attrs.into())),
        ("status", Some(status(!is_approximate).into())),
        ("unexpanded", target.is_unexpanded().then_some(true.into())),
        ("macros", Some(macros.collect())),
    ]);
    format!("{line}\n")
}

fn attribute(values @ [before, after]: [Option<&AttrValue>; 2]) -> Value {
    let difference = Difference::of_values(values);
    let items = |items: &[Item]| (!items.is_empty()).then(|| items.iter().map(item).collect());
    present([
        ("before", before.map(AttrValue::to_json)),
        ("after", after.map(AttrValue::to_json)),
        ("removed", items(&difference.removed)),
        ("added", items(&difference.added)),
        ("reordered", difference.is_reordered.then_some(true.into())),
    ])
}

fn item(item: &Item) -> Value {
    present([
        ("condition", item.condition.map(|it| it.as_str().into())),
        ("key", item.key.map(AttrValue::to_json)),
        ("value", Some(item.value.to_json())),
    ])
}

/// An object of the entries that have a value, which may be `null`.
fn present<const N: usize>(entries: [(&str, Option<Value>); N]) -> Value {
    let entries = entries.into_iter();
    entries
        .filter_map(|(key, value)| Some((key, value?)))
        .collect()
}
