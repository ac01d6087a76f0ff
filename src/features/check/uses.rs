//! The labels in a rule, and whether Bazel is sure to look at each.

use super::finding::guess_in;
use crate::base::label::Label;
use crate::model::{AttrValue, Origin, Package, Part, Rule};

/// One label in a rule.
pub(super) struct Use<'a> {
    pub(super) package: &'a Package,
    pub(super) rule: &'a Rule,
    pub(super) attribute: &'a str,
    pub(super) label: &'a Label,
    pub(super) role: Role<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Plain,
    Condition,
    /// In the branch of this condition.
    Branch(&'a Label),
    Default,
    /// The default of a flag.
    Setting,
}

/// Why Bazel might never look at a use, or see another.
enum Doubt<'a> {
    Branch(&'a Label),
    Setting,
    Unexpanded,
    Platform,
    Guess,
}

impl Use<'_> {
    pub(super) fn is_certain(&self) -> bool {
        self.doubt().is_none()
    }

    pub(super) fn reason_to_doubt(&self) -> Option<String> {
        let (kind, label) = (self.rule.kind(), &self.rule.label);
        Some(match self.doubt()? {
            Doubt::Branch(condition) => format!("it lies in the branch of {condition}"),
            Doubt::Setting => "a flag may replace this default".to_owned(),
            Doubt::Unexpanded => format!("`{kind}` is not expanded, and may not use it"),
            Doubt::Platform => format!("{label} is skipped on platforms that it does not suit"),
            Doubt::Guess => guess_in(self.package)?,
        })
    }

    fn doubt(&self) -> Option<Doubt<'_>> {
        match self.role {
            Role::Branch(condition) => Some(Doubt::Branch(condition)),
            Role::Setting => Some(Doubt::Setting),
            _ if self.rule.is_unexpanded() => Some(Doubt::Unexpanded),
            _ if is_limited(self.rule) && self.attribute != "target_compatible_with" => {
                Some(Doubt::Platform)
            }
            _ => self.package.decisive_guess().map(|_| Doubt::Guess),
        }
    }
}

/// Whether a rule suits only some platforms.
pub(super) fn is_limited(rule: &Rule) -> bool {
    !rule.leaves("target_compatible_with").is_empty()
}

pub(super) fn uses<'a>(package: &'a Package, rule: &'a Rule) -> Vec<Use<'a>> {
    let mut uses = Vec::new();
    let mut add = |attribute, label, role| {
        uses.push(Use {
            package,
            rule,
            attribute,
            label,
            role,
        });
    };
    for (name, value) in rule
        .attrs
        .iter()
        .filter(|(name, _)| &**name != "visibility")
    {
        value
            .conditions()
            .for_each(|label| add(name, label, Role::Condition));
        let spec = rule.class.attrs.get(name);
        if let ("label_flag" | "label_setting", "build_setting_default", Some(label)) =
            (rule.kind(), &**name, value.as_label())
        {
            add(name, label, Role::Setting);
            continue;
        }
        // A query only loads its scope.
        if spec.is_some_and(|spec| spec.is_nodep || !spec.kind.holds_labels())
            || rule.kind() == "genquery"
        {
            continue;
        }
        let mut add_all = |value: &'a AttrValue, role| {
            value.each_leaf(&mut |leaf| {
                leaf.as_label()
                    .into_iter()
                    .for_each(|label| add(name, label, role));
            });
        };
        let AttrValue::Concatenation(parts) = value else {
            add_all(value, Role::Plain);
            continue;
        };
        for part in parts {
            match part {
                Part::Value(value) => add_all(value, Role::Plain),
                Part::Select(cases) if cases.len() == 1 => add_all(&cases[0].1, Role::Plain),
                Part::Select(cases) => cases
                    .iter()
                    .for_each(|(condition, value)| add_all(value, Role::Branch(condition))),
            }
        }
    }
    // Bazel's own defaults are sound, and some depend on the configuration.
    let defaults = rule.implicit().filter(|it| {
        matches!(rule.class.origin, Origin::File(_)) && !it.label.repo().is_bazel_tools()
    });
    for default in defaults {
        default
            .attribute
            .iter()
            .for_each(|name| add(name, &default.label, Role::Default));
    }
    uses
}
