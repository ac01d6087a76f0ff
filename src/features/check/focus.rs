//! Checking one package again and again, as an editor does, without walking all that it needs.
//!
//! A rule of another package matters to this one in two ways only: it may lead back here and so
//! close a cycle, or it may suit only some platforms. A rule that does not lead back keeps its part
//! through any edit to this package.

use rustc_hash::FxHashMap;

use super::reach::with_users;
use super::walk::Walked;
use crate::base::label::Label;
use crate::model::Package;

/// The one package whose faults are wanted, in all of its rules.
#[derive(Clone, Copy)]
pub(super) struct Focus<'a> {
    pub(super) package: &'a Package,
    pub(super) surroundings: &'a Surroundings,
}

/// The rules of other packages that do not lead back to the one in focus, each with the rule that
/// limits it to some platforms, if any. This holds until another package changes.
#[derive(Default)]
pub(crate) struct Surroundings(FxHashMap<Label, Option<Label>>);

impl Surroundings {
    pub(super) fn has(&self, rule: &Label) -> bool {
        self.0.contains_key(rule)
    }

    pub(super) fn limit_of(&self, rule: &Label) -> Option<&Label> {
        self.0.get(rule)?.as_ref()
    }

    pub(super) fn learn(&mut self, package: &Package, walked: &Walked) {
        let leading_back = with_users(&walked.edges, &walked.users_of_focus);
        let limits = with_users(&walked.edges, &walked.limited);
        for rule in walked.edges.keys() {
            if !rule.is_in(&package.id) && !leading_back.contains_key(rule) {
                self.0
                    .insert(rule.clone(), limits.get(rule).copied().cloned());
            }
        }
    }
}
