//! What a target depends on, as `bazel query` counts it.

use super::Graph;
use crate::base::label::Label;
use crate::base::tree::Kind;
use crate::model::{Aspect, AttrValue, Grant, Implicit, Package, Rule, Target};

/// Which dependencies count, beyond those that a rule names.
#[derive(Clone, Copy)]
pub(crate) struct EdgeKinds {
    /// Defaults, private attributes, toolchain types and aspects' attributes.
    pub(crate) implicit: bool,
    /// Those that are built for the execution platform.
    pub(crate) tool: bool,
    /// The package groups in a visibility.
    pub(crate) nodep: bool,
}

impl Graph<'_> {
    /// The labels that a target depends on, perhaps with repeats. Those of aspects are apart, since
    /// they depend on what the dependencies are.
    pub(crate) fn dependencies(
        &self,
        package: &Package,
        target: Target,
        kinds: EdgeKinds,
    ) -> Vec<Label> {
        let mut labels = Vec::new();
        let counts_visibility = match target {
            Target::Rule(rule) => {
                self.add_dependencies_of_rule(package, rule, kinds, &mut labels);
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
            Target::EnvironmentGroup => false,
        };
        if counts_visibility {
            let visibility = package.visibility(target);
            labels.extend(
                visibility
                    .iter()
                    .filter(|label| matches!(Grant::of(label), Grant::Group(_)))
                    .cloned(),
            );
        }
        labels
    }

    fn add_dependencies_of_rule(
        &self,
        package: &Package,
        rule: &Rule,
        kinds: EdgeKinds,
        labels: &mut Vec<Label>,
    ) {
        let attrs = rule
            .attrs
            .iter()
            .filter(|(name, _)| &**name != "visibility");
        for (name, value) in attrs {
            labels.extend(value.conditions().cloned());
            match rule.class.attrs.get(name) {
                Some(spec)
                    if !spec.kind.holds_labels()
                        || spec.is_nodep
                        || (spec.is_tool && !kinds.tool) => {}
                Some(_) => value.each_leaf(&mut |leaf| labels.extend(leaf.as_label().cloned())),
                None => value.each_leaf(&mut |leaf| {
                    labels.extend(self.label_in_argument(package, rule, leaf));
                }),
            }
        }
        labels.extend(package.implicit_tests(rule).map(|test| test.label.clone()));
        if !kinds.implicit {
            return;
        }
        let has_toolchain_edges = self.workspace.behaviour.queries_toolchain_types;
        let counts = |it: &&Implicit| {
            (kinds.tool || !it.is_tool) && (has_toolchain_edges || it.attribute.is_some())
        };
        labels.extend(
            rule.implicit()
                .filter(counts)
                .map(|implicit| implicit.label.clone()),
        );
        // A flag that holds a label stands for its default.
        if matches!(rule.kind(), "label_flag" | "label_setting") {
            labels.extend(rule.labels("build_setting_default"));
        }
        let inherited = package
            .defaults
            .attrs
            .iter()
            .filter(|(name, _)| rule.attr(name).is_none());
        for (name, value) in inherited {
            let is_counted = rule
                .class
                .attrs
                .get(*name)
                .is_some_and(|spec| kinds.tool || !spec.is_tool);
            if is_counted {
                labels.extend(value.labels());
            }
        }
    }

    /// In an argument whose type is not known, a string counts if it is spelled as a label or names
    /// a file or target.
    pub(crate) fn label_in_argument(
        &self,
        package: &Package,
        rule: &Rule,
        leaf: &AttrValue,
    ) -> Option<Label> {
        let AttrValue::String(text) = leaf else {
            return leaf.as_label().cloned();
        };
        let label = rule
            .read_label(text)
            .filter(|label| *label != rule.label && !text.contains(char::is_whitespace))?;
        let is_file = || {
            let repo = self.workspace.repo(package.id.repo);
            repo.is_some_and(|repo| repo.tree.kind(&label.path()) == Some(Kind::File))
        };
        let is_spelled_as_label = text.starts_with(['@', ':']) || text.starts_with("//");
        let is_meant = is_spelled_as_label || package.target(&label).is_some() || is_file();
        is_meant.then(|| label)
    }
}

/// Each dependency of a rule to which an aspect is applied, with that aspect.
pub(crate) fn aspect_applications(rule: &Rule, kinds: EdgeKinds) -> Vec<(Label, &Aspect)> {
    let mut applications = Vec::new();
    for (name, spec) in rule.class.attrs.iter().chain(&rule.class.private) {
        if spec.aspects.is_empty() || !kinds.implicit || (spec.is_tool && !kinds.tool) {
            continue;
        }
        let defaults = rule
            .implicit()
            .filter(|implicit| implicit.attribute.as_ref() == Some(name));
        let dependencies = rule
            .labels(name)
            .into_iter()
            .chain(defaults.map(|implicit| implicit.label.clone()));
        for label in dependencies {
            applications.extend(spec.aspects.iter().map(|aspect| (label.clone(), &**aspect)));
        }
    }
    applications
}
