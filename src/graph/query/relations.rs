//! The functions that lead from targets to others without following edges: packages, suites,
//! attributes, visibility.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::attribute_text::value_of;
use super::nodes::{Home, Id, Nodes, Set};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::model::{Package, Rule};

impl Nodes<'_> {
    /// The packages of some targets, as far as they are at hand.
    pub(super) fn packages_of(&self, targets: &Set) -> Vec<Arc<Package>> {
        let mut packages = BTreeMap::new();
        for id in targets {
            if let Home::Package(package) | Home::LoadedBy(package) = &self.all[*id].home {
                packages.insert(&package.id, package);
            }
        }
        packages.into_values().cloned().collect()
    }

    pub(super) fn siblings(&mut self, targets: &Set) -> Set {
        let packages = self.packages_of(targets);
        packages
            .iter()
            .flat_map(|it| self.of_package(it, true))
            .collect()
    }

    pub(super) fn same_package_rdeps(&mut self, targets: &Set) -> Set {
        self.has_read_edges = true;
        let mut users = self.siblings(targets);
        let wanted: FxHashSet<&Label> = targets.iter().map(|id| &self.all[*id].label).collect();
        users.retain(|id| {
            let user = &self.all[*id].label;
            let is_wanted = |label: &Label| label.shares_package(user) && wanted.contains(label);
            self.dependency_labels(*id).iter().any(is_wanted)
        });
        users
    }

    pub(super) fn labels(&mut self, attribute: &str, targets: &Set) -> Result<Set> {
        self.attributes_read.insert(attribute.to_owned());
        let labels_of = |id: &Id| {
            let (package, rule) = self.all[*id].rule()?;
            let labels = match attribute {
                "visibility" => rule.labels(attribute),
                _ if rule.is_unexpanded() => rule.labels(attribute),
                _ => value_of(package, rule, attribute)?.labels(),
            };
            Some((*id, labels))
        };
        let named: Vec<(Id, Vec<Label>)> = targets.iter().filter_map(labels_of).collect();
        self.load_packages_of(named.iter().flat_map(|(_, labels)| labels))?;
        let mut found = Set::default();
        for (user, labels) in named {
            found.extend(self.find_all(&labels, user)?);
        }
        Ok(found)
    }

    /// The tests among some targets, with each suite replaced by its tests.
    pub(super) fn tests(&mut self, targets: &Set, is_strict: bool) -> Result<Set> {
        (self.attributes_read).extend(["size", "tags", "tests"].map(String::from));
        let mut tests = targets.clone();
        tests.retain(|id| self.is_rule(*id, Rule::is_test));
        let mut suites = targets.clone();
        suites.retain(|id| self.is_rule(*id, Rule::is_suite));
        let may_make_tests = |rule: &Rule| rule.is_unexpanded() && !rule.is_test();
        let mut passed_over = targets.clone();
        let mut next = 0;
        while let Some(&suite) = suites.get_index(next) {
            for member in self.members_of(suite)? {
                let [suite_rule, member_rule] =
                    [suite, member].map(|id| self.all[id].rule().map(|(_, rule)| rule));
                match suite_rule.zip(member_rule) {
                    Some((_, inner)) if inner.is_suite() => _ = suites.insert(member),
                    Some((suite, test)) if test.is_test() => {
                        tests.extend(suite.admits(test).then_some(member));
                    }
                    Some((_, call)) if may_make_tests(call) => _ = passed_over.insert(member),
                    _ if is_strict => {
                        let [suite, member] = [suite, member].map(|id| &self.all[id].label);
                        self.fail(Diagnostic::error(format!(
                            "suite {suite} lists {member}, which is not a test"
                        )))?;
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        passed_over.retain(|id| self.is_rule(*id, may_make_tests));
        self.passed_over.extend(passed_over);
        Ok(tests)
    }

    pub(super) fn is_rule(&self, id: Id, holds: impl Fn(&Rule) -> bool) -> bool {
        self.all[id].rule().is_some_and(|(_, rule)| holds(rule))
    }

    fn members_of(&mut self, suite: Id) -> Result<Vec<Id>> {
        let Some((package, rule)) = self.all[suite].rule() else {
            return Ok(Vec::new());
        };
        let mut labels = rule.labels("tests");
        labels.extend(package.implicit_tests(rule).map(|test| test.label.clone()));
        self.find_all(&labels, suite)
    }

    /// Keeps the targets that every one of `users` may depend on.
    pub(super) fn visible(&mut self, users: &Set, targets: &Set) -> Result<Set> {
        self.attributes_read.insert("visibility".to_owned());
        let places = users.iter().map(|id| self.all[*id].label.package_id());
        let places: BTreeSet<PackageId> = places.collect();
        let mut visible = Set::default();
        for &id in targets {
            if self.is_visible(id, &places)? {
                visible.insert(id);
            }
        }
        Ok(visible)
    }

    fn is_visible(&mut self, id: Id, places: &BTreeSet<PackageId>) -> Result<bool> {
        // Nothing says that a target of an absent repository is hidden.
        let Some((package, target)) = self.all[id].target() else {
            return Ok(true);
        };
        let audience = self.graph.audience(&package.visibility(target));
        let admits = |place: &PackageId| {
            if place.is_home_to(&package.id) {
                Some(true)
            } else {
                audience.admits(place)
            }
        };
        let answers: Vec<_> = places.iter().map(admits).collect();
        if answers.iter().any(|answer| *answer != Some(true)) {
            // Looking up the groups that could not be read reports why.
            self.find_all(&[audience.missing, audience.unknown].concat(), id)?;
        }
        Ok(!answers.contains(&Some(false)))
    }
}
