//! The dependencies of a rule that analysis looks at, and whether it is sure to.

use super::finding::guess_in;
use super::inputs::Stage;
use crate::base::label::Label;
use crate::model::{Dependency, Origin, Package, Rule, Via};

/// One dependency of a rule.
pub(super) struct Use<'a> {
    pub(super) package: &'a Package,
    pub(super) rule: &'a Rule,
    pub(super) attribute: &'a str,
    pub(super) label: &'a Label,
    pub(super) via: Via,
    /// The stage at which the rule is sure to need the label's files.
    pub(super) needed_at: Option<Stage>,
    /// The condition of the label's select branch, if another branch may be taken.
    branch: Option<&'a Label>,
}

impl<'a> Use<'a> {
    /// Returns `None` for a dependency that analysis does not look at, or that is known to be sound.
    pub(super) fn of(
        package: &'a Package,
        rule: &'a Rule,
        dependency: &'a Dependency,
    ) -> Option<Self> {
        let is_checked = match dependency.via {
            // A query only loads its scope.
            Via::Attribute => rule.kind() != "genquery",
            Via::Condition | Via::FlagDefault | Via::ImplicitTest => true,
            // Bazel's own defaults are sound, and some depend on the configuration.
            Via::Default => {
                matches!(rule.class.origin, Origin::File(_))
                    && !dependency.label.repo().is_bazel_tools()
            }
            Via::PackageDefault | Via::ToolchainType | Via::NameOnly | Via::Text | Via::Unknown => {
                false
            }
        };
        let branch = dependency.branch.filter(|it| !it.is_alone);
        is_checked.then_some(Self {
            package,
            rule,
            attribute: dependency.attribute,
            label: &dependency.label,
            via: dependency.via,
            needed_at: None,
            branch: branch.map(|it| it.condition),
        })
    }

    /// Whether Bazel looks at the label in every configuration.
    pub(super) fn is_certain(&self) -> bool {
        self.branch.is_none() && self.why_uncertain().is_none()
    }

    /// Why Bazel might never look at the label, or might see another in its place.
    pub(super) fn why_uncertain(&self) -> Option<String> {
        let rule = self.rule;
        if let Some(condition) = self.branch {
            Some(format!("it lies in the branch of {condition}"))
        } else if self.via == Via::FlagDefault {
            Some("a flag may replace this default".to_owned())
        } else if rule.is_unexpanded() {
            let kind = rule.kind();
            Some(format!("`{kind}` is not expanded, and may not use it"))
        } else if is_limited(rule) && self.attribute != "target_compatible_with" {
            Some(format!(
                "{} is skipped on platforms that it does not suit",
                rule.label
            ))
        } else {
            guess_in(self.package)
        }
    }
}

/// Whether a rule suits only some platforms.
pub(super) fn is_limited(rule: &Rule) -> bool {
    !rule.leaves("target_compatible_with").is_empty()
}
