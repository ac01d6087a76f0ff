//! Putting candidates into groups that are safe, and that save something.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::LeftOut;
use super::candidate::{Candidate, Shared};
use super::joined::buildifier_order;
use super::sizing::{self, Size, TimeLimits};
use super::visible::Conflict;
use crate::python::top_package;

/// Each test is checked against every other of its batch, so larger batches would be slow.
const LARGEST_BATCH: usize = 1000;

/// Tests that one target can replace.
pub(crate) struct Group {
    pub(super) name: String,
    /// The tests, in the order of the new target's `tests`.
    pub(crate) members: Vec<Candidate>,
    pub(super) size: Size,
    /// The packages that the members share, most saved first.
    pub(super) imports: Vec<ImportCount>,
}

/// How often a package is imported in all. Combined, it is at most once in each shard.
pub(super) struct ImportCount {
    pub(super) package: String,
    pub(super) before: u32,
}

#[derive(Default)]
pub(super) struct Grouping {
    pub(super) groups: Vec<Group>,
    pub(super) rest: Vec<(Candidate, LeftOut)>,
    pub(super) conflicts: Vec<Conflict>,
}

pub(super) fn group(mut candidates: Vec<Candidate>, limits: TimeLimits) -> Grouping {
    let mut grouping = Grouping::default();
    // Tests that are left over from different groups may fit together. If they were not tried
    // again, a second plan would find more to do.
    loop {
        let groups_before = grouping.groups.len();
        grouping.place_all(candidates, limits);
        if grouping.groups.len() == groups_before {
            return grouping;
        }
        candidates = grouping.rest.drain(..).map(|it| it.0).collect();
    }
}

impl Grouping {
    fn place_all(&mut self, mut candidates: Vec<Candidate>, limits: TimeLimits) {
        candidates.sort_by(|a, b| a.test.label.cmp(&b.test.label));
        let mut alike: IndexMap<Shared, Vec<Candidate>> = IndexMap::new();
        for candidate in candidates {
            let shared = candidate.shared.clone();
            alike.entry(shared).or_default().push(candidate);
        }
        for candidates in alike.into_values() {
            let reason = match &candidates[..] {
                [_] => LeftOut::Unlike,
                _ => LeftOut::Apart,
            };
            for batch in batches(candidates) {
                for set in self.without_conflicts(batch) {
                    if set.len() == 1 {
                        self.leave_out(set, reason);
                    } else {
                        self.add(set, limits);
                    }
                }
            }
        }
    }

    /// Puts each candidate into the first set that it can join.
    fn without_conflicts(&mut self, candidates: Vec<Candidate>) -> Vec<Vec<Candidate>> {
        let mut sets: Vec<Vec<Candidate>> = Vec::new();
        for candidate in candidates {
            let mut first_conflict = None;
            let can_join = |set: &Vec<Candidate>| {
                // Two tests of one file differ in something, and a combined test takes each file once.
                if set.iter().any(|member| member.file == candidate.file) {
                    return false;
                }
                let conflict_with = |it: &Candidate| candidate.visible.conflict_with(&it.visible);
                let Some(conflict) = set.iter().find_map(conflict_with) else {
                    return true;
                };
                first_conflict.get_or_insert(conflict);
                false
            };
            if let Some(position) = sets.iter().position(can_join) {
                sets[position].push(candidate);
            } else {
                self.conflicts.extend(first_conflict);
                sets.push(vec![candidate]);
            }
        }
        sets
    }

    fn add(&mut self, candidates: Vec<Candidate>, limits: TimeLimits) {
        let shared = shared_imports(&candidates);
        let (mut members, loners): (Vec<_>, Vec<_>) =
            (candidates.into_iter()).partition(|it| !it.visible.imports.is_disjoint(&shared));
        self.leave_out(loners, LeftOut::NoSaving);
        let Some(home) = members.first().map(|it| it.test.label.package_id()) else {
            return;
        };
        members.sort_by_cached_key(|member| buildifier_order(&member.file, &home));
        let durations: Vec<_> = members.iter().map(|member| member.duration).collect();
        let Some(size) = sizing::size(&durations, limits) else {
            let second_half = members.split_off(members.len() / 2);
            self.add(members, limits);
            return self.add(second_half, limits);
        };
        let mut imports = import_counts(&members, &shared);
        imports.retain(|import| import.before > size.shards);
        if imports.is_empty() {
            return self.leave_out(members, LeftOut::NoSaving);
        }
        self.groups.push(Group {
            name: String::new(),
            members,
            size,
            imports,
        });
    }

    fn leave_out(&mut self, candidates: Vec<Candidate>, reason: LeftOut) {
        self.rest
            .extend(candidates.into_iter().map(|it| (it, reason)));
    }
}

/// Splits the candidates evenly into the fewest batches, and keeps their order.
fn batches(candidates: Vec<Candidate>) -> Vec<Vec<Candidate>> {
    let count = candidates.len().div_ceil(LARGEST_BATCH);
    let mut rest = candidates.into_iter();
    let next_batch = |batches_left: usize| {
        let size = rest.len().div_ceil(batches_left);
        rest.by_ref().take(size).collect()
    };
    (1..=count).rev().map(next_batch).collect()
}

type Modules = BTreeSet<std::sync::Arc<str>>;

/// The modules that at least two of the candidates import.
fn shared_imports(candidates: &[Candidate]) -> Modules {
    let mut seen = BTreeSet::new();
    let imports = candidates.iter().flat_map(|it| &it.visible.imports);
    imports
        .filter(|module| !seen.insert(*module))
        .cloned()
        .collect()
}

fn import_counts(members: &[Candidate], shared: &Modules) -> Vec<ImportCount> {
    let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
    for member in members {
        let modules = member.visible.imports.intersection(shared);
        let packages: BTreeSet<&str> = modules.map(|module| top_package(module)).collect();
        for package in packages {
            *counts.entry(package).or_default() += member.duration.slices;
        }
    }
    let count = |(package, before): (&str, u32)| ImportCount {
        package: package.to_owned(),
        before,
    };
    let mut imports: Vec<_> = counts.into_iter().map(count).collect();
    imports.sort_by_key(|import| std::cmp::Reverse(import.before));
    imports
}
