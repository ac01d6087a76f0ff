//! How the attributes of a target differ, item by item.

use std::collections::BTreeSet;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::words;
use crate::base::label::{Label, PackageId};
use crate::model::render::{quote, value_text};
use crate::model::{AttrValue, Part, Rule};

/// A string up to this length is shown whole. A longer one shows only the words that differ.
const LONGEST_WHOLE: usize = 80;
pub(super) const WITHIN_A_STRING: &str = ", within a string";

/// One difference, as it is shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Edit {
    /// The attribute, with any key of a dict and condition of a select, as in `env["A"] if //:linux`.
    pub(super) place: String,
    pub(super) removed: Option<String>,
    pub(super) added: Option<String>,
}

/// A list's item, a dict's value or a single value, with the condition and key that it lies under.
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
    let attrs = before.attrs.iter().chain(&after.attrs);
    let names: BTreeSet<_> = attrs.map(|(name, _)| &**name).collect();
    names
        .into_iter()
        .map(|name| (name, [before.attr(name), after.attr(name)]))
        .filter(|(_, [old, new])| old != new)
}

pub(super) fn kind(target: &Rule) -> String {
    if target.is_unexpanded() {
        format!("{}, not expanded", target.kind())
    } else {
        target.kind().to_owned()
    }
}

pub(super) fn edits(before: &Rule, after: &Rule) -> Vec<Edit> {
    let mut edits = Vec::new();
    if (before.kind(), before.is_unexpanded()) != (after.kind(), after.is_unexpanded()) {
        edits.push(Edit::new("(kind)", [before, after].map(kind).map(Some)));
    }
    for (name, values) in changed_attrs(before, after) {
        let earlier = edits.len();
        let difference = Difference::of_values(values);
        let mut places = IndexMap::<_, [Vec<_>; 2]>::new();
        for (side, items) in [(0, difference.removed), (1, difference.added)] {
            for item in items {
                places.entry((item.condition, item.key)).or_default()[side].push(item.value);
            }
        }
        for ((condition, key), [removed, added]) in places {
            let mut place = name.to_owned();
            place.extend(key.map(|key| format!("[{}]", text(key))));
            place.extend(condition.map(|condition| format!(" if {condition}")));
            edit_values(&mut edits, &place, &removed, &added);
        }
        if difference.is_reordered {
            edits.push(Edit::remark(name, "reordered"));
        } else if edits.len() == earlier {
            let remark = "has the same items, grouped differently";
            edits.push(Edit::remark(name, remark));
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
            let lines = Difference::of(&old, &new);
            let place = format!("{place}, by line");
            for pair in paired(&lines.removed, &lines.added) {
                edit_string(edits, &place, pair);
            }
            if lines.is_reordered {
                edits.push(Edit::remark(&place, "reordered"));
            }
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
            let place = format!("{place}{WITHIN_A_STRING}");
            edit_words(edits, &place, [old, new], quote);
        }
        _ => edits.push(Edit::new(place, pair.map(|text| text.map(quote)))),
    }
}

fn edit_words(edits: &mut Vec<Edit>, place: &str, [old, new]: [&str; 2], show: fn(&str) -> String) {
    // One word may be replaced all through a text.
    for replacement in IndexSet::<_>::from_iter(words::replacements(old, new)) {
        let sides = replacement.map(|words| (!words.is_empty()).then(|| show(&words)));
        edits.push(Edit::new(place, sides));
    }
}

/// Pairs each removed item with an added one if their numbers are equal. Otherwise each stands alone.
fn paired<T: Copy>(removed: &[T], added: &[T]) -> Vec<[Option<T>; 2]> {
    if removed.len() == added.len() {
        let pairs = removed.iter().zip(added);
        return pairs.map(|(old, new)| [Some(*old), Some(*new)]).collect();
    }
    let removed = removed.iter().map(|old| [Some(*old), None]);
    let added = added.iter().map(|new| [None, Some(*new)]);
    removed.chain(added).collect()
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
    pub(super) fn new(place: &str, [removed, added]: [Option<String>; 2]) -> Self {
        Self {
            place: place.to_owned(),
            removed,
            added,
        }
    }

    fn remark(place: &str, remark: &str) -> Self {
        Self::new(&format!("{place} {remark}"), [None, None])
    }
}

/// The difference between two sequences as multisets, which takes linear time to find.
pub(super) struct Difference<T> {
    pub(super) removed: Vec<T>,
    pub(super) added: Vec<T>,
    /// Whether the items that both sequences have are in another order.
    pub(super) is_reordered: bool,
}

impl<T: Copy + Eq + Hash> Difference<T> {
    fn of(old: &[T], new: &[T]) -> Self {
        let [old, new] = words::without_shared_ends(old, new);
        let (kept_old, removed) = split_by(old, new);
        let (kept_new, added) = split_by(new, old);
        Self {
            removed,
            added,
            is_reordered: kept_old != kept_new,
        }
    }
}

/// Splits `items` into those that `other` has too, and the rest. Repeated items count separately.
fn split_by<T: Copy + Eq + Hash>(items: &[T], other: &[T]) -> (Vec<T>, Vec<T>) {
    let mut counts = FxHashMap::<T, usize>::default();
    for item in other {
        *counts.entry(*item).or_default() += 1;
    }
    items.iter().partition(|item| {
        let left = counts.get_mut(item).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    })
}

impl<'a> Difference<Item<'a>> {
    pub(super) fn of_values(values: [Option<&'a AttrValue>; 2]) -> Self {
        let [old, new] = values.map(|value| {
            let mut items = Vec::new();
            if let Some(value) = value {
                flatten(None, None, value, &mut items);
            }
            items
        });
        let mut difference = Self::of(&old, &new);
        // When a list gains its first item, the empty list does not also count as removed.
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

/// Adds the items of `value`, which lies under `condition` and `key`. A dict within a dict, or a
/// select within a select, stays one item.
fn flatten<'a>(
    condition: Option<&'a Label>,
    key: Option<&'a AttrValue>,
    value: &'a AttrValue,
    items: &mut Vec<Item<'a>>,
) {
    let item = Item {
        condition,
        key,
        value,
    };
    match value {
        _ if item.is_empty() => items.push(item),
        AttrValue::List(values) => items.extend(values.iter().map(|value| Item { value, ..item })),
        AttrValue::Dict(entries) if key.is_none() => {
            for (key, value) in entries {
                flatten(condition, Some(key), value, items);
            }
        }
        AttrValue::Concatenation(parts) if condition.is_none() => {
            for part in parts {
                match part {
                    Part::Value(value) => flatten(None, key, value, items),
                    Part::Select(cases) => {
                        for (condition, value) in cases.iter() {
                            flatten(Some(condition), key, value, items);
                        }
                    }
                }
            }
        }
        _ => items.push(item),
    }
}

impl Item<'_> {
    fn is_empty(&self) -> bool {
        matches!(self.value, AttrValue::List(items) if items.is_empty())
            || matches!(self.value, AttrValue::Dict(entries) if entries.is_empty())
    }

    fn is_within(&self, other: &Self) -> bool {
        (other.condition.is_none() || other.condition == self.condition)
            && (other.key.is_none() || other.key == self.key)
    }
}
