//! The `deps` or `data` of all the members of a group, as one value.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::grouping::Group;
use crate::base::label::{Label, PackageId};
use crate::model::{AttrValue, Part};

/// Buildifier's sort key. It puts a package's own labels first, and compares labels piece by piece.
pub(super) fn buildifier_order(label: &Label, home: &PackageId) -> (bool, Vec<String>) {
    let pieces = label.as_str().split(['.', ':']).map(str::to_owned);
    (!label.is_in(home), pieces.collect())
}

fn sorted_list<'a>(labels: impl IntoIterator<Item = &'a Label>, home: &PackageId) -> AttrValue {
    let mut labels: Vec<_> = labels.into_iter().collect();
    labels.sort_by_cached_key(|label| buildifier_order(label, home));
    AttrValue::List(labels.into_iter().cloned().map(AttrValue::Label).collect())
}

/// The labels that a select yields for each condition.
pub(super) type Cases = IndexMap<Label, BTreeSet<Label>>;

/// One attribute of all the tests of a group, without repeats.
#[derive(Default)]
pub(super) struct Joined {
    pub(super) labels: BTreeSet<Label>,
    /// The selects, of which no two have the same conditions.
    pub(super) selects: Vec<Cases>,
}

fn labels_in(value: &AttrValue) -> BTreeSet<Label> {
    value.labels().into_iter().collect()
}

impl Joined {
    pub(super) fn of(group: &Group, attribute: &str) -> Self {
        let mut joined = Self::default();
        let members = group.members.iter();
        for value in members.filter_map(|it| it.test.attr(attribute)) {
            match value {
                AttrValue::Concatenation(parts) => parts.iter().for_each(|part| joined.add(part)),
                plain => joined.labels.extend(labels_in(plain)),
            }
        }
        let has_labels = |cases: &Cases| cases.values().any(|labels| !labels.is_empty());
        joined.selects.retain(has_labels);
        joined
    }

    fn add(&mut self, part: &Part) {
        let cases: Cases = match part {
            Part::Value(value) => return self.labels.extend(labels_in(value)),
            Part::Select(cases) => cases
                .iter()
                .map(|(condition, value)| (condition.clone(), labels_in(value)))
                .collect(),
        };
        let is_alike = |known: &&mut Cases| {
            known.len() == cases.len() && cases.keys().all(|it| known.contains_key(it))
        };
        match self.selects.iter_mut().find(is_alike) {
            Some(known) => known
                .iter_mut()
                .for_each(|(condition, labels)| labels.extend(cases[condition].clone())),
            None => self.selects.push(cases),
        }
    }

    pub(super) fn value(&self, home: &PackageId) -> AttrValue {
        let plain = sorted_list(&self.labels, home);
        if self.selects.is_empty() {
            return plain;
        }
        let branch = |(condition, labels): (&Label, &BTreeSet<Label>)| {
            let further = labels.difference(&self.labels);
            (condition.clone(), sorted_list(further, home))
        };
        let select = |cases: &Cases| Part::Select(cases.iter().map(branch).collect());
        let selects = self.selects.iter().map(select);
        let first = (!self.labels.is_empty()).then_some(Part::Value(plain));
        AttrValue::Concatenation(first.into_iter().chain(selects).collect())
    }
}
