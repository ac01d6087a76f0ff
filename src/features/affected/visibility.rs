//! Visibility changes no build, so it counts only for the users that it admits or refuses anew.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::edited::Comparison;
use super::packages::Differences;
use super::reverse_deps::{Node, Seed};
use crate::base::label::{Label, PackageId};
use crate::graph::visibility::Audience;
use crate::model::{Origin, Rule};

/// A target that may be visible to other packages than it was.
pub(super) struct Regranted {
    pub(super) label: Label,
    /// Before, then after.
    pub(super) visibilities: [Vec<Label>; 2],
    pub(super) cause: String,
}

impl Comparison<'_> {
    pub(super) fn visibility(self, differences: &mut Differences) -> Vec<Seed> {
        let Some(before) = self.before else {
            return Vec::new();
        };
        let mut regranted = std::mem::take(&mut differences.regranted);
        regranted.extend(self.granted_through(&differences.groups));
        let (mut seeds, mut audiences) = (Vec::new(), FxHashMap::default());
        for Regranted {
            label,
            visibilities,
            cause,
        } in regranted
        {
            let [old, new] = &*audiences
                .entry(visibilities)
                .or_insert_with_key(|[old, new]| {
                    [before.graph.audience(old), self.after.graph.audience(new)]
                });
            if old == new {
                continue;
            }
            let node = Node::Target(label.clone());
            let is_broken = old.missing != new.missing;
            if is_broken
                || self
                    .rule(&label)
                    .is_some_and(|rule| !rule.is_test() && !rule.is_suite())
            {
                let seed = Seed::new(node.clone(), format!("{cause}, and its visibility differs"));
                seeds.push(Seed {
                    spreads: is_broken,
                    ..seed
                });
            }
            for user in self
                .deps
                .reverse
                .users(&node)
                .filter(|user| self.may_notice(user, &label, [old, new]))
            {
                seeds.push(Seed::new(
                    user.clone(),
                    format!("{cause}, and alters whether it may use {label}"),
                ));
            }
        }
        seeds
    }

    fn rule(&self, label: &Label) -> Option<&Rule> {
        self.deps
            .packages
            .get(&label.package_id())?
            .package
            .rule(label.name())
    }

    /// The targets whose visibility names one of some groups, or a group that includes one.
    fn granted_through(self, groups: &[(Label, String)]) -> Vec<Regranted> {
        if groups.is_empty() {
            return Vec::new();
        }
        let mut altered = BTreeMap::new();
        let mut pending: Vec<_> = groups.iter().map(|(group, cause)| (group, cause)).collect();
        while let Some((group, cause)) = pending.pop() {
            if altered.insert(group, cause).is_none() {
                let users = self.deps.reverse.users(&Node::Target(group.clone()));
                let labels = users.filter_map(|user| {
                    if let Node::Target(label) = user {
                        Some(label)
                    } else {
                        None
                    }
                });
                pending.extend(
                    labels
                        .filter(|label| self.rule(label).is_none())
                        .map(|label| (label, cause)),
                );
            }
        }
        let mut regranted = Vec::new();
        for package in self.deps.packages.values().map(|it| &it.package) {
            let rules = package.rules.iter().map(|rule| rule.label.clone());
            for label in rules.chain(package.labels_beyond_rules()) {
                let visibility = package
                    .target(&label)
                    .map(|it| package.full_visibility(it))
                    .unwrap_or_default();
                if let Some(cause) = visibility.iter().find_map(|group| altered.get(group)) {
                    let (visibilities, cause) =
                        ([visibility.clone(), visibility], (*cause).clone());
                    regranted.push(Regranted {
                        label,
                        visibilities,
                        cause,
                    });
                }
            }
        }
        regranted
    }

    fn may_notice(self, user: &Node, used: &Label, [old, new]: [&Audience; 2]) -> bool {
        let is_in_macro = self
            .rule(used)
            .is_some_and(|rule| rule.macro_call.is_some());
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
                rule.viewpoints(used).iter().chain(&definer).any(differs)
            }),
            Node::Guess(file, _) | Node::LabelPrefix(file) => differs(&file.package_id()),
            // The command line sees every target.
            Node::Everything | Node::Toolchains | Node::Unseen(_) => false,
            _ => true,
        }
    }
}
