//! Who may depend on a target, with its package groups looked up.

use indexmap::IndexSet;

use super::Graph;
use crate::base::label::{Label, PackageId};
use crate::model::{Grant, Package, PackageSpec, Target};

/// The packages that a visibility admits, beyond the target's own.
#[derive(Default, PartialEq)]
pub(crate) struct Audience {
    specs: Vec<PackageSpec>,
    groups: Vec<Members>,
    /// The groups that are named, and that certainly do not exist.
    pub(crate) missing: Vec<Label>,
    /// The groups that cannot be read, as when their repository is absent.
    pub(crate) unknown: Vec<Label>,
}

/// The packages that one `package_group` lists.
#[derive(PartialEq)]
struct Members {
    included: Vec<PackageSpec>,
    excluded: Vec<PackageSpec>,
}

impl Audience {
    /// Whether `package` may depend on the target, or `None` if an unreadable group decides that.
    pub(crate) fn admits(&self, package: &PackageId) -> Option<bool> {
        let any = |specs: &[PackageSpec]| specs.iter().any(|spec| spec.admits(package));
        let is_listed = (self.groups.iter()).any(|it| any(&it.included) && !any(&it.excluded));
        let is_admitted = any(&self.specs) || is_listed;
        (is_admitted || self.unknown.is_empty()).then_some(is_admitted)
    }
}

impl Graph<'_> {
    /// Whether a BUILD file of the package `user` may use a target, or it is not known.
    pub(crate) fn may_be_visible(
        &self,
        package: &Package,
        target: Target,
        user: &PackageId,
    ) -> bool {
        user.is_home_to(package.home_of(target))
            || package.is_visibility_unknown(target)
            || self.audience(&package.visibility(target)).admits(user) != Some(false)
    }

    pub(crate) fn audience(&self, visibility: &[Label]) -> Audience {
        let mut audience = Audience::default();
        let mut groups = IndexSet::new();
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
            let Ok(package) = self.package(&id) else {
                audience.unknown.push(label);
                continue;
            };
            match package.target(&label) {
                Some(Target::Group(group)) => {
                    audience.groups.push(Members {
                        included: group.packages.clone(),
                        excluded: group.excluded.clone(),
                    });
                    groups.extend(group.includes.iter().cloned());
                }
                None if package.may_hide_targets() => audience.unknown.push(label),
                _ => audience.missing.push(label),
            }
        }
        audience
    }
}
