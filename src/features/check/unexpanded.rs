//! Which names the unexpanded calls of a package are likely to declare.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::base::label::{Label, PackageId};
use crate::model::Package;

/// The unexpanded calls of one package, indexed so that no label has to try each of them.
#[derive(Default)]
pub(super) struct Calls {
    by_name: FxHashMap<String, Label>,
    name_lengths: BTreeSet<usize>,
    /// For each string among the arguments, up to two calls that are given it. One of two is always
    /// another call than the one that asks.
    by_argument: FxHashMap<String, Vec<Label>>,
}

/// The `Calls` of each package that has been asked about.
#[derive(Default)]
pub(super) struct CallCache(Mutex<FxHashMap<(PackageId, bool), Arc<Calls>>>);

impl CallCache {
    /// `is_case` tells a test case's package from the workspace's package of the same name.
    pub(super) fn of(&self, package: &Package, is_case: bool) -> Arc<Calls> {
        let mut known = self.0.lock().unwrap();
        let entry = known.entry((package.id.clone(), is_case));
        entry
            .or_insert_with(|| Arc::new(Calls::of(package)))
            .clone()
    }
}

impl Calls {
    fn of(package: &Package) -> Self {
        let mut calls = Self::default();
        for call in package.rules.iter().filter(|rule| rule.is_unexpanded()) {
            let name = call.label.name();
            calls.by_name.insert(name.to_owned(), call.label.clone());
            calls.name_lengths.insert(name.len());
            let arguments = call.attrs.iter().flat_map(|(key, _)| call.leaves(key));
            for text in arguments.filter_map(|it| it.as_text()) {
                let takers = calls.by_argument.entry(text.to_owned()).or_default();
                if takers.len() < 2 && !takers.contains(&call.label) {
                    takers.push(call.label.clone());
                }
            }
        }
        calls
    }

    /// Whether a call other than `user` is given `name`, or has a name that is part of it.
    pub(super) fn may_declare(&self, name: &str, user: &Label) -> bool {
        let parts_of_length = |length: &usize| {
            let length = *length;
            (0..=name.len() - length).filter_map(move |start| name.get(start..start + length))
        };
        let parts = (self.name_lengths.range(..=name.len())).flat_map(parts_of_length);
        let named = parts.filter_map(|part| self.by_name.get(part));
        let takers = self.by_argument.get(name).into_iter().flatten();
        takers.chain(named).any(|call| call != user)
    }

    pub(super) fn has_other_than(&self, user: &Label) -> bool {
        self.by_name.values().any(|call| call != user)
    }
}
