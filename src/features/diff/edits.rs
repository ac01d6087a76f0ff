//! How the attributes of a target differ, item by item.

use std::collections::BTreeSet;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::words;
use crate::base::label::{Label, PackageId};
use crate::model::render::{quote, value_text};
use crate::model::{AttrValue, Part, Rule};

/// Of a longer string, only the words that differ are shown.
const LONGEST_WHOLE: usize = 80;
pub(super) const WITHIN_A_STRING: &str = ", within a string";

/// One difference, as it is shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Edit {
    /// An attribute, with the key of a dict and the condition of a select.
    pub(super) place: String,
    pub(super) removed: Option<String>,
    pub(super) added: Option<String>,
}

/// A list's item, a dict's value or a single value, with the way to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Item<'a> {
    pub(super) condition: Option<&'a Label>,
    pub(super) key: Option<&'a AttrValue>,
    pub(super) value: &'a AttrValue,
}

/// The attributes that differ, each with its value before and after.
pub(super) fn changed_attrs<'a>(
    before: &'a Rule,
    after: &'a Rule,
) -> impl Iterator<Item = (&'a str, [Option<&'a AttrValue>; 2])> {
    let names: BTreeSet<_> = before
        .attrs
        .iter()
        .chain(&after.attrs)
        .map(|(name, _)| &**name)
        .collect();
    names
        .into_iter()
        .map(|name| (name, [before.attr(name), after.attr(name)]))
        .filter(|(_, [old, new])| old != new)
}

pub(super) fn kind(target: &Rule) -> String {
    format!(
        "{}{}",
        target.kind(),
        if target.is_unexpanded() {
            ", not expanded"
        } else {
            ""
        }
    )
}

pub(super) fn edits(before: &Rule, after: &Rule) -> Vec<Edit> {
    let mut edits = Vec::new();
    if (&before.kind(), before.is_unexpanded()) != (&after.kind(), after.is_unexpanded()) {
        edits.push(Edit {
            place: "(kind)".to_owned(),
            removed: Some(kind(before)),
            added: Some(kind(after)),
        });
    }
    for (name, values) in changed_attrs(before, after) {
        let (earlier, difference) = (edits.len(), Difference::of_values(values));
        let mut places = IndexMap::<_, [Vec<_>; 2]>::new();
        for (side, items) in [&difference.removed, &difference.added]
            .into_iter()
            .enumerate()
        {
            for item in items {
                places.entry((item.condition, item.key)).or_default()[side].push(item.value);
            }
        }
        for ((condition, key), [removed, added]) in places {
            let key = key
                .map(|key| format!("[{}]", text(key)))
                .unwrap_or_default();
            let condition = condition
                .map(|condition| format!(" if {condition}"))
                .unwrap_or_default();
            edit_values(
                &mut edits,
                &format!("{name}{key}{condition}"),
                &removed,
                &added,
            );
        }
        if difference.is_reordered {
            edits.push(Edit::remark(name, "reordered"));
        } else if edits.len() == earlier {
            edits.push(Edit::remark(
                name,
                "has the same items, grouped differently",
            ));
        }
    }
    edits
}

fn edit_values(edits: &mut Vec<Edit>, place: &str, removed: &[&AttrValue], added: &[&AttrValue]) {
    // An unknown can only have replaced another.
    for wants_unknown in [false, true] {
        let [removed, added] = [removed, added].map(|values| {
            let is_wanted =
                |value: &&AttrValue| matches!(value, AttrValue::Unknown(_)) == wants_unknown;
            values.iter().copied().filter(is_wanted).collect::<Vec<_>>()
        });
        for pair in paired(&removed, &added) {
            edit_value(edits, place, pair);
        }
    }
}

fn edit_value(edits: &mut Vec<Edit>, place: &str, pair: [Option<&AttrValue>; 2]) {
    match pair {
        [Some(AttrValue::String(old)), Some(AttrValue::String(new))]
            if old.contains('\n') && new.contains('\n') =>
        {
            let [old, new] = [old, new].map(|text| text.split('\n').collect::<Vec<_>>());
            let (lines, place) = (Difference::of(&old, &new), format!("{place}, by line"));
            for pair in paired(&lines.removed, &lines.added) {
                edit_string(edits, &place, pair);
            }
            edits.extend(
                lines
                    .is_reordered
                    .then(|| Edit::remark(&place, "reordered")),
            );
        }
        [Some(AttrValue::String(old)), Some(AttrValue::String(new))] => {
            edit_string(edits, place, [Some(old), Some(new)]);
        }
        [Some(AttrValue::Unknown(old)), Some(AttrValue::Unknown(new))]
            if old.function() == new.function() && !old.function().is_empty() =>
        {
            let place = format!("{place}, within the unknown {}(...)", old.function());
            edit_words(edits, &place, [old.text(), new.text()], |words| {
                words.trim_matches([',', ' ']).to_owned()
            });
        }
        _ => edits.push(Edit::new(place, pair.map(|value| value.map(text)))),
    }
}

fn edit_string(edits: &mut Vec<Edit>, place: &str, pair: [Option<&str>; 2]) {
    match pair {
        [Some(old), Some(new)] if old.len().min(new.len()) > LONGEST_WHOLE => {
            edit_words(
                edits,
                &format!("{place}{WITHIN_A_STRING}"),
                [old, new],
                quote,
            );
        }
        _ => edits.push(Edit::new(place, pair.map(|text| text.map(quote)))),
    }
}

fn edit_words(edits: &mut Vec<Edit>, place: &str, [old, new]: [&str; 2], show: fn(&str) -> String) {
    // One word may be replaced all through a text.
    for replacement in IndexSet::<_>::from_iter(words::replacements(old, new)) {
        edits.push(Edit::new(
            place,
            replacement.map(|words| (!words.is_empty()).then(|| show(&words))),
        ));
    }
}

/// As many added as removed are taken to replace each other.
fn paired<T: Copy>(removed: &[T], added: &[T]) -> Vec<[Option<T>; 2]> {
    if removed.len() == added.len() {
        return removed
            .iter()
            .zip(added)
            .map(|(old, new)| [Some(*old), Some(*new)])
            .collect();
    }
    let removed = removed.iter().map(|old| [Some(*old), None]);
    removed
        .chain(added.iter().map(|new| [None, Some(*new)]))
        .collect()
}

/// A value on one line. Labels are in full, so that they read the same in every package.
fn text(value: &AttrValue) -> String {
    match value {
        AttrValue::Label(label) => quote(label.as_str()),
        AttrValue::String(text) => quote(text),
        _ => value_text(value, &PackageId::default())
            .lines()
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(" "),
    }
}

impl Edit {
    fn new(place: &str, [removed, added]: [Option<String>; 2]) -> Self {
        Self {
            place: place.to_owned(),
            removed,
            added,
        }
    }

    fn remark(place: &str, remark: &str) -> Self {
        Self {
            place: format!("{place} {remark}"),
            removed: None,
            added: None,
        }
    }
}

/// What one sequence has more or less of than another. It takes linear time, however long they are.
pub(super) struct Difference<T> {
    pub(super) removed: Vec<T>,
    pub(super) added: Vec<T>,
    /// Whether what both have is in another order.
    pub(super) is_reordered: bool,
}

impl<T: Copy + Eq + Hash> Difference<T> {
    fn of(old: &[T], new: &[T]) -> Self {
        let [old, new] = words::without_shared_ends(old, new);
        let ((kept_old, removed), (kept_new, added)) = (split_by(old, new), split_by(new, old));
        Self {
            removed,
            added,
            is_reordered: kept_old != kept_new,
        }
    }
}

/// The items that `other` has too, and the rest.
fn split_by<T: Copy + Eq + Hash>(items: &[T], other: &[T]) -> (Vec<T>, Vec<T>) {
    let mut counts = FxHashMap::<T, usize>::default();
    for item in other {
        *counts.entry(*item).or_default() += 1;
    }
    items.iter().partition(|item| {
        counts
            .get_mut(item)
            .filter(|left| **left > 0)
            .map(|left| *left -= 1)
            .is_some()
    })
}

impl<'a> Difference<Item<'a>> {
    pub(super) fn of_values(values: [Option<&'a AttrValue>; 2]) -> Self {
        let [old, new] = values.map(|value| {
            let mut items = Vec::new();
            if let Some(value) = value {
                Item {
                    condition: None,
                    key: None,
                    value,
                }
                .flatten(&mut items);
            }
            items
        });
        let mut difference = Self::of(&old, &new);
        // A list that gains its first item has not also lost its emptiness.
        for (items, other) in [
            (&mut difference.removed, &new),
            (&mut difference.added, &old),
        ] {
            items.retain(|item| {
                !item.is_empty() || !other.iter().any(|other| other.is_within(item))
            });
        }
        difference
    }
}

impl Item<'_> {
    fn flatten(self, items: &mut Vec<Self>) {
        match self.value {
            _ if self.is_empty() => items.push(self),
            AttrValue::List(values) => {
                items.extend(values.iter().map(|value| Self { value, ..self }));
            }
            AttrValue::Dict(entries) if self.key.is_none() => {
                for (key, value) in entries {
                    Self {
                        key: Some(key),
                        value,
                        ..self
                    }
                    .flatten(items);
                }
            }
            AttrValue::Concatenation(parts) if self.condition.is_none() => {
                for part in parts {
                    match part {
                        Part::Value(value) => Self { value, ..self }.flatten(items),
                        Part::Select(cases) => {
                            for (condition, value) in cases.iter() {
                                Self {
                                    condition: Some(condition),
                                    value,
                                    ..self
                                }
                                .flatten(items);
                            }
                        }
                    }
                }
            }
            _ => items.push(self),
        }
    }

    fn is_empty(&self) -> bool {
        matches!(self.value, AttrValue::List(items) if items.is_empty())
            || matches!(self.value, AttrValue::Dict(entries) if entries.is_empty())
    }

    fn is_within(&self, other: &Self) -> bool {
        other
            .condition
            .is_none_or(|_| other.condition == self.condition)
            && other.key.is_none_or(|_| other.key == self.key)
    }
}
