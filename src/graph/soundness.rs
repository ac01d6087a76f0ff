//! Whether Bazel can analyse a target, as far as the packages of local repositories show.
//!
//! `check` says what is wrong, and where. These functions serve callers that only need a yes or a no.

use indexmap::IndexSet;

use super::Graph;
use crate::base::label::Label;
use crate::base::tree::Kind;
use crate::model::{Package, Target, Via};
use crate::workspace::{Override, Workspace};

impl Graph<'_> {
    /// Some targets, and each that one of them may stand for as an alias.
    pub(crate) fn with_actuals(&self, labels: Vec<Label>) -> IndexSet<Label> {
        let mut all = IndexSet::from_iter(labels);
        let mut next = 0;
        while let Some(label) = all.get_index(next).cloned() {
            next += 1;
            if let Ok(package) = self.package(&label.package_id())
                && let Some(rule) = package.rule(label.name())
            {
                all.extend(rule.labels("actual"));
            }
        }
        all
    }

    /// Whether a label that must name a rule names none, or a rule whose analysis is sure to fail.
    /// That is so if a dependency at any depth is missing, does not load or is not visible.
    pub(crate) fn is_broken(&self, label: &Label) -> bool {
        let id = label.package_id();
        if self.workspace.known(id.repo).is_none() {
            return id.repo.undeclared().is_some();
        }
        let Ok(package) = self.package(&id) else {
            // Bazel may well load a fetched package that fails here.
            return self.workspace.local(id.repo).is_some()
                || self.workspace.build_file(&id).is_none();
        };
        match package.rule(label.name()) {
            Some(_) => self.has_broken_dependency(label),
            None => !package.may_hide_targets(),
        }
    }

    fn has_broken_dependency(&self, start: &Label) -> bool {
        let mut reached = IndexSet::from([start.clone()]);
        let mut next = 0;
        while let Some(user) = reached.get_index(next).cloned() {
            next += 1;
            let Ok(package) = self.package(&user.package_id()) else {
                continue;
            };
            let rule = package.rule(user.name());
            for dependency in rule.iter().flat_map(|it| package.dependencies(it)) {
                let label = dependency.label.into_owned();
                if dependency.via == Via::Attribute && self.workspace.local(label.repo()).is_some()
                {
                    if self.is_out_of_reach(&label, &user) {
                        return true;
                    }
                    reached.insert(label);
                }
            }
        }
        false
    }

    fn is_out_of_reach(&self, label: &Label, user: &Label) -> bool {
        let Ok(package) = self.package(&label.package_id()) else {
            return true;
        };
        let is_file =
            |it: &Target| !matches!(it, Target::Source(_)) || self.workspace.is_file(label);
        let Some(target) = package.target(label).filter(is_file) else {
            return !package.may_hide_targets();
        };
        let audience = self.audience(&package.full_visibility(target));
        !user.is_in(&package.id) && audience.admits(&user.package_id()) == Some(false)
    }
}

/// Whether a label is no rule, no generated or exported file, and no file that exists.
pub(crate) fn is_unexplained(workspace: &Workspace, package: &Package, label: &Label) -> bool {
    let is_declared = package.others.contains_key(label.name())
        || !matches!(package.target(label), None | Some(Target::Source(_)));
    let repo = workspace.repo(label.repo());
    !is_declared && repo.is_some_and(|it| it.tree.kind(&label.path()) != Some(Kind::File))
}

/// Whether Bazel may see more targets in a package. Even an equivalent may lack one.
pub(crate) fn may_lack_targets(package: &Package) -> bool {
    !package.is_exact() || package.may_hide_targets()
}

/// Counts the faults of set-up at which Bazel stops, and past which bzlgen goes on: statements of
/// the WORKSPACE file that fail, and local modules that cannot be read.
pub(crate) fn faults_of_setup(workspace: &Workspace) -> usize {
    let is_unreadable = |(name, how): &(&String, &Override)| {
        let repo = || workspace.repo(workspace.module_repo(name));
        matches!(how, Override::Local(_))
            && repo().is_none_or(|it| {
                it.tree.kind("MODULE.bazel").is_none() || workspace.module_file(&it).is_err()
            })
    };
    let overrides = workspace.module.overrides.iter();
    workspace.legacy.failed_lines.len() + overrides.filter(is_unreadable).count()
}
