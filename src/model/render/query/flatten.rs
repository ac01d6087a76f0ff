//! Turns a value with selects into the one value that Bazel shows for it.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};

use crate::model::{AttrType, AttrValue, Part};

/// What becomes of a key that several branches of a select have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Merge {
    /// The value of the first dict that Bazel meets stays. XML does this.
    KeepFirst,
    /// The value of the last one stays, and the keys are in the order of a Java hash map.
    KeepLast,
}

/// A list or a dict gets the items of every branch. A single value that depends on the
/// configuration gives `None`.
pub(super) fn flatten(
    kind: AttrType,
    value: &AttrValue,
    merge: Merge,
) -> Option<Cow<'_, AttrValue>> {
    let AttrValue::Concatenation(parts) = value else {
        return Some(Cow::Borrowed(value));
    };
    let mut choices: Vec<Vec<&AttrValue>> = parts.iter().map(Part::values).collect();
    if kind == AttrType::Label {
        // A branch that gives no label is not counted as a second value.
        for branches in &mut choices {
            branches.retain(|it| **it != AttrValue::None);
        }
    }
    let all = || choices.iter().flatten().flat_map(|it| items(it));
    let is_fixed = choices.iter().all(|it| it.len() <= 1);
    let flat = match kind {
        AttrType::List(AttrType::Label) => {
            let unique: IndexSet<_> = all().collect();
            AttrValue::List(unique.into_iter().cloned().collect())
        }
        AttrType::List(_) => AttrValue::List(all().cloned().collect()),
        AttrType::Dict(..) if is_fixed => merged(choices, Merge::KeepFirst),
        AttrType::Dict(..) => merged(choices, merge),
        _ if is_fixed && !value.has_unknown() => {
            let operands = choices
                .iter()
                .flatten()
                .filter(|it| ***it != AttrValue::None);
            let joined = operands.map(|it| (*it).clone()).reduce(AttrValue::join);
            joined.unwrap_or_else(|| kind.zero())
        }
        _ => return None,
    };
    Some(Cow::Owned(flat))
}

/// Bazel merges every dict that the attribute can be. This gets the entries without making each.
fn merged(mut choices: Vec<Vec<&AttrValue>>, merge: Merge) -> AttrValue {
    // Bazel goes through the branches of a concatenation backwards.
    if choices.len() > 1 {
        for branches in &mut choices {
            branches.reverse();
        }
    }
    let first = choices.iter().filter_map(|it| it.first());
    let last = choices.iter().filter_map(|it| it.last());
    let mut dict: IndexMap<_, _> = first.flat_map(|it| entries(it)).cloned().collect();
    for (key, value) in choices.iter().rev().flatten().flat_map(|it| entries(it)) {
        if merge == Merge::KeepLast || !dict.contains_key(key) {
            dict.insert(key.clone(), value.clone());
        }
    }
    if merge == Merge::KeepLast {
        dict.extend(last.flat_map(|it| entries(it)).cloned());
        let buckets = (dict.len() * 4).div_ceil(3).next_power_of_two().max(16);
        dict.sort_by_cached_key(|key, _| key.as_text().map(|it| java_hash(it) as usize % buckets));
    }
    AttrValue::Dict(dict.into_iter().collect())
}

/// The number by which a Java hash map places a string.
fn java_hash(text: &str) -> u32 {
    let step = |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(u32::from(byte));
    let hash = text.bytes().fold(0, step);
    hash ^ (hash >> 16)
}

/// The items of a list. Any other value has none.
pub(super) fn items(value: &AttrValue) -> &[AttrValue] {
    match value {
        AttrValue::List(items) => items,
        _ => &[],
    }
}

/// The entries of a dict. Any other value has none.
pub(super) fn entries(value: &AttrValue) -> &[(AttrValue, AttrValue)] {
    match value {
        AttrValue::Dict(entries) => entries,
        _ => &[],
    }
}
