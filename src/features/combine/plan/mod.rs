//! `combine --plan`: which of a package's Python tests can share a target.
//!
//! Each test becomes a `Candidate`. `grouping` puts together those that `visible` finds no
//! conflict between, `sizing` gives each group its shards and its time, and `targets` its rules.
//! `text` prints those, and `apply` writes them into the BUILD file.

mod apply;
pub(crate) mod build_file;
mod candidate;
mod grouping;
mod joined;
mod runfiles;
mod sizing;
mod targets;
mod text;
pub(crate) mod timings;
mod visible;

use std::sync::Arc;

pub(crate) use self::apply::Applier;
use self::candidate::Candidate;
pub(crate) use self::grouping::Group;
use self::sizing::TimeLimits;
pub(crate) use self::text::plan_text;
pub(crate) use self::timings::Timings;
use self::visible::{Conflict, Sources};
use crate::base::diagnostic::Result;
use crate::base::label::Label;
use crate::graph::Graph;
use crate::model::{Package, Rule};

/// What can become of the Python tests of one package.
pub(crate) struct PackagePlan {
    pub(crate) package: Arc<Package>,
    /// The groups to write into the BUILD file.
    pub(crate) to_apply: Vec<Group>,
    pub(crate) to_print: Vec<Group>,
    pub(crate) left_out: Vec<(Label, LeftOut)>,
    /// Why tests with the same attributes are in different groups, or in none.
    pub(crate) conflicts: Vec<Conflict>,
}

/// Why a test is in no group. The text follows "2 tests".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error, Debug)]
pub(crate) enum LeftOut {
    #[error("tagged `manual`")]
    Manual,
    #[error("whose file is in a combined test already")]
    Combined,
    #[error("declared by a macro of an absent repository")]
    Unexpanded,
    #[error("of a rule other than rules_python's")]
    OtherRule,
    #[error("with a value from an absent repository")]
    Unknown,
    #[error("whose main file is generated, under a select() or unreadable")]
    Unread,
    #[error("whose size, timeout or shard count is under a select()")]
    Configurable,
    #[error("whose `args` or `env` locate a file that is under a select()")]
    LocatesSelected,
    #[error("with attributes that no other test has")]
    Unlike,
    #[error("that cannot share the modules of any other")]
    Apart,
    #[error("that would save no import")]
    NoSaving,
}

/// What the plans of all packages have in common.
pub(crate) struct Planner<'a> {
    sources: Sources<'a>,
    limits: TimeLimits,
    timings: Option<&'a Timings>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(graph: &'a Graph<'a>, timings: Option<&'a Timings>) -> Result<Self> {
        Ok(Self {
            sources: Sources::new(graph),
            limits: TimeLimits::of(graph.workspace)?,
            timings,
        })
    }

    /// Groups the Python tests among `selected`, which are targets of `package`. Those that
    /// `can_edit` accepts are grouped first, by themselves.
    pub(crate) fn plan(
        &self,
        package: &Arc<Package>,
        selected: &[Rule],
        can_edit: impl Fn(&Rule) -> bool,
    ) -> PackagePlan {
        let (candidates, mut left_out) = candidate::read_all(self, package, selected);
        let (editable, mut others): (Vec<Candidate>, Vec<Candidate>) =
            candidates.into_iter().partition(|it| can_edit(&it.test));
        let first = grouping::group(editable, self.limits);
        others.extend(first.rest.into_iter().map(|(candidate, _)| candidate));
        let second = grouping::group(others, self.limits);
        let rest = second.rest.into_iter();
        left_out.extend(rest.map(|(candidate, reason)| (candidate.test.label, reason)));

        let mut conflicts = first.conflicts;
        conflicts.extend(second.conflicts);
        conflicts.sort();
        conflicts.dedup();
        let mut plan = PackagePlan {
            package: package.clone(),
            to_apply: first.groups,
            to_print: second.groups,
            left_out,
            conflicts,
        };
        let names = targets::free_names(self.sources.graph.workspace, package);
        let groups = plan.to_apply.iter_mut().chain(&mut plan.to_print);
        for (group, name) in groups.zip(names) {
            group.name = name;
        }
        plan
    }
}
