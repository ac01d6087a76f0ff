//! Who may depend on a target, with its package groups looked up.

use indexmap::IndexSet;

use super::Graph;
use crate::base::label::{Label, PackageId};
use crate::model::{Grant, Package, PackageGroup, PackageSpec, Target};

/// The packages that a visibility admits, beyond the target's own.
#[derive(Default, PartialEq)]
pub(crate) struct Audience {
    specs: Vec<PackageSpec>,
    /// What each group includes, and what it excludes.
    groups: Vec<[Vec<PackageSpec>; 2]>,
    /// Groups that a package which loaded does not have, and those of packages that do not exist.
    pub(crate) missing: Vec<Label>,
    /// Groups that cannot be read.
    pub(crate) unknown: Vec<Label>,
}

impl Audience {
    /// `None` if that rests on a group that cannot be read.
    pub(crate) fn admits(&self, package: &PackageId) -> Option<bool> {
        let any = |specs: &[PackageSpec]| specs.iter().any(|spec| spec.admits(package));
        let is_listed = self
            .groups
            .iter()
            .any(|[included, excluded]| any(included) && !any(excluded));
        let is_admitted = any(&self.specs) || is_listed;
        (is_admitted || self.unknown.is_empty()).then_some(is_admitted)
    }
}

impl Graph<'_> {
    pub(crate) fn audience(&self, visibility: &[Label]) -> Audience {
        let (mut audience, mut groups) = (Audience::default(), IndexSet::new());
        for label in visibility {
            match Grant::of(label) {
                Grant::Packages(spec) => audience.specs.push(spec),
                Grant::Group(group) => _ = groups.insert(group.clone()),
            }
        }
        let mut next = 0;
        while let Some(label) = groups.get_index(next).cloned() {
            next += 1;
            let id = label.package_id();
            let repo = self.workspace.repo(id.repo);
            if repo.is_some_and(|repo| !repo.is_package(&id.path)) {
                audience.missing.push(label);
                continue;
            }
            let package = self.package(&id).ok();
            match package
                .as_deref()
                .map(|it| (it.target(&label), Package::may_hide_targets(it)))
            {
                Some((
                    Some(Target::Group(PackageGroup {
                        packages,
                        excluded,
                        includes,
                        ..
                    })),
                    _,
                )) => {
                    audience.groups.push([packages.clone(), excluded.clone()]);
                    groups.extend(includes.iter().cloned());
                }
                None | Some((None, true)) => audience.unknown.push(label),
                Some(_) => audience.missing.push(label),
            }
        }
        audience
    }
}
