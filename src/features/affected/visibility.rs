//! Finds the seeds of changes to visibility. Visibility alters no output, so such a change affects
//! only the dependents that gain or lose access.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Seeder;
use super::node::Node;
use super::packages::Differences;
use super::reverse_deps::Seed;
use crate::base::label::{Label, PackageId};
use crate::graph::visibility::Audience;
use crate::model::{Origin, Rule};

/// A target that may be visible to other packages than it was.
pub(super) struct VisibilityChange {
    pub(super) label: Label,
    /// The target's visibility before and after the change.
    pub(super) sides: [Vec<Label>; 2],
    pub(super) cause: String,
}

impl Seeder<'_> {
    pub(super) fn visibility(self, differences: &mut Differences) -> Vec<Seed> {
        let after = self.comparison.after;
        let mut changes = std::mem::take(&mut differences.visibilities);
        changes.extend(self.granted_through(&differences.groups));
        let Some(before) = self.comparison.before else {
            let seed = |it: VisibilityChange| Seed::new(Node::Target(it.label), it.cause);
            return changes.into_iter().map(seed).collect();
        };
        let mut seeds = Vec::new();
        let mut audiences = FxHashMap::default();
        for change in changes {
            let VisibilityChange { label, cause, .. } = change;
            let [old, new] = &*audiences
                .entry(change.sides)
                .or_insert_with_key(|[old, new]| [before.audience(old), after.audience(new)]);
            if old == new {
                continue;
            }
            let node = Node::Target(label.clone());
            let is_broken = old.missing != new.missing;
            let is_no_test = |rule: &Rule| !rule.is_test() && !rule.is_suite();
            if is_broken || self.rule(&label).is_some_and(is_no_test) {
                seeds.push(Seed {
                    node: node.clone(),
                    cause: format!("{cause}, and its visibility differs"),
                    spreads: is_broken,
                });
            }
            for user in self.deps.reverse.users(&node) {
                if self.may_notice(user, &label, [old, new]) {
                    let cause = format!("{cause}, and alters whether it may use {label}");
                    seeds.push(Seed::new(user.clone(), cause));
                }
            }
        }
        seeds
    }

    fn rule(&self, label: &Label) -> Option<&Rule> {
        let loaded = self.deps.packages.get(&label.package_id())?;
        loaded.package.rule(label.name())
    }

    /// The targets whose visibility names one of the changed `groups`, or a group that includes one.
    fn granted_through(self, groups: &[(Label, String)]) -> Vec<VisibilityChange> {
        if groups.is_empty() {
            return Vec::new();
        }
        let mut altered = BTreeMap::new();
        let mut pending: Vec<_> = groups.iter().map(|(group, cause)| (group, cause)).collect();
        while let Some((group, cause)) = pending.pop() {
            if altered.insert(group, cause).is_none() {
                for user in self.deps.reverse.users(&Node::Target(group.clone())) {
                    if let Node::Target(label) = user
                        && self.rule(label).is_none()
                    {
                        pending.push((label, cause));
                    }
                }
            }
        }
        let mut changes = Vec::new();
        for package in self.deps.packages.values().map(|it| &it.package) {
            let rules = package.rules.iter().map(|rule| rule.label.clone());
            for label in rules.chain(package.labels_beyond_rules()) {
                let target = package.target(&label);
                let visibility = target.map_or_else(Vec::new, |it| package.full_visibility(it));
                if let Some(&cause) = visibility.iter().find_map(|group| altered.get(group)) {
                    changes.push(VisibilityChange {
                        label,
                        sides: [visibility.clone(), visibility],
                        cause: cause.clone(),
                    });
                }
            }
        }
        changes
    }

    /// Whether `user` may have gained or lost access to `used`.
    fn may_notice(self, user: &Node, used: &Label, [old, new]: [&Audience; 2]) -> bool {
        let is_in_macro = self.rule(used).is_some_and(|it| it.macro_call.is_some());
        let differs = |place: &PackageId| {
            let is_unknown = old.unknown != new.unknown && old.admits(place) != Some(true);
            (old.admits(place) != new.admits(place) || is_unknown)
                && (!used.is_in(place) || is_in_macro)
        };
        match user {
            Node::Target(label) => self.rule(label).is_some_and(|rule| {
                // For a default, Bazel also asks for the package that defines the rule.
                let is_default = rule.implicit().any(|it| it.label == *used);
                let definer = match &rule.class.origin {
                    Origin::File(file) if is_default => Some(file.package_id()),
                    _ => None,
                };
                // For an aspect's tool, it asks for the aspect's package, which is not kept.
                rule.class.indirect.labels.contains(used)
                    || rule.viewpoints(used).iter().chain(&definer).any(differs)
            }),
            Node::Statement(file, _) => differs(&file.package_id()),
            // The command line sees every target.
            Node::Everything | Node::UnseenToolchains | Node::ExternalTypes | Node::Unseen(_) => {
                false
            }
            _ => true,
        }
    }
}
