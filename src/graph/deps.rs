//! What a target depends on. This adds to `Package::each_dependency` what needs a workspace.

use super::Graph;
use crate::base::label::Label;
use crate::interp::read_label;
use crate::model::{Aspect, Dependency, Grant, Implicit, Package, Rule, Target, Via};

/// Which dependencies a query counts, beyond those that a rule names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct EdgeKinds {
    /// Whether defaults, private attributes, toolchain types and aspects' attributes count.
    pub(crate) implicit: bool,
    /// Whether targets that are built for the execution platform count.
    pub(crate) tool: bool,
    /// Whether the package groups in a visibility count.
    pub(crate) nodep: bool,
}

impl EdgeKinds {
    pub(crate) const ALL: Self = Self {
        implicit: true,
        tool: true,
        nodep: true,
    };
}

impl Graph<'_> {
    /// Visits all that a rule may depend on, including the strings that seem to be labels.
    pub(crate) fn each_dependency<'a>(
        &self,
        package: &'a Package,
        rule: &'a Rule,
        visit: impl FnMut(Dependency<'a>),
    ) {
        let read_text = |text| {
            self.label_in_text(package, text)
                .filter(|it| *it != rule.label)
        };
        package.each_dependency(rule, read_text, visit);
    }

    /// A string counts as a label if it is spelled as one, or if it names a target or a file.
    fn label_in_text(&self, package: &Package, text: &str) -> Option<Label> {
        let repo = self.workspace.repo(package.id.repo)?;
        let label = read_label(self.workspace, &repo, &package.id.path, text)?;
        let is_spelled_as_label = (text.starts_with(['@', ':']) || text.starts_with("//"))
            && !text.contains(char::is_whitespace);
        let is_meant = is_spelled_as_label
            || package.target(&label).is_some()
            || self.workspace.is_file(&label);
        is_meant.then_some(label)
    }

    /// The edges of a target as `bazel query` counts them, perhaps with repeats. The edges of aspects
    /// are left out, since only the loaded dependencies show whether an aspect applies.
    pub(crate) fn query_edges(
        &self,
        package: &Package,
        target: Target,
        kinds: EdgeKinds,
    ) -> Vec<Label> {
        let mut labels = Vec::new();
        let counts_visibility = match target {
            Target::Rule(rule) => {
                self.each_dependency(package, rule, |dependency| {
                    if self.query_counts(&dependency, kinds) {
                        labels.push(dependency.label.into_owned());
                    }
                });
                kinds.nodep && (kinds.implicit || rule.attr("visibility").is_some())
            }
            Target::Generated(rule) => {
                labels.push(rule.label.clone());
                true
            }
            Target::Group(group) => {
                labels.clone_from(&group.includes);
                false
            }
            Target::Source(_) => true,
            Target::EnvironmentGroup(_) => false,
        };
        if counts_visibility {
            let is_group = |label: &&Label| matches!(Grant::of(label), Grant::Group(_));
            labels.extend(package.visibility(target).iter().filter(is_group).cloned());
        }
        labels
    }

    pub(super) fn query_counts(&self, dependency: &Dependency, kinds: EdgeKinds) -> bool {
        let is_of_kind = match dependency.via {
            Via::Attribute | Via::Condition | Via::ImplicitTest | Via::Text => true,
            Via::Default | Via::PackageDefault | Via::FlagDefault => kinds.implicit,
            Via::ToolchainType => {
                kinds.implicit && self.workspace.behaviour.queries_toolchain_types
            }
            Via::NameOnly | Via::Unknown => false,
        };
        is_of_kind && (kinds.tool || !dependency.is_tool)
    }
}

/// Each aspect that an attribute of a rule declares, with the attribute's name.
pub(crate) fn declared_aspects(
    rule: &Rule,
    kinds: EdgeKinds,
) -> impl Iterator<Item = (&str, &Aspect)> {
    let attributes = rule.class.attrs.iter().chain(&rule.class.private);
    attributes
        .filter(move |(_, spec)| kinds.implicit && (kinds.tool || !spec.is_tool))
        .flat_map(|(name, spec)| spec.aspects.iter().map(move |it| (&**name, &**it)))
}

/// Each dependency of a rule to which an aspect is applied, with that aspect.
pub(crate) fn aspect_applications(rule: &Rule, kinds: EdgeKinds) -> Vec<(Label, &Aspect)> {
    let mut applications = Vec::new();
    for (name, aspect) in declared_aspects(rule, kinds) {
        let is_default = |it: &&Implicit| it.attribute.as_deref() == Some(name);
        let defaults = rule
            .implicit()
            .filter(is_default)
            .map(|it| it.label.clone());
        let dependencies = rule.labels(name).into_iter().chain(defaults);
        applications.extend(dependencies.map(|label| (label, aspect)));
    }
    applications
}
