//! The one walk through the labels that a rule depends on. Each caller keeps the kinds that it needs.

use std::borrow::Cow;

use super::{AttrValue, Package, Part, Rule};
use crate::base::label::Label;

/// Arguments that hold plain words in every rule set, even where a word is also a target's name.
const WORDS: [&str; 5] = ["licenses", "package_name", "size", "tags", "timeout"];

/// One label that a rule depends on.
#[derive(Clone)]
pub(crate) struct Dependency<'a> {
    pub(crate) label: Cow<'a, Label>,
    /// The attribute that holds the label. It is empty for a toolchain type.
    pub(crate) attribute: &'a str,
    pub(crate) via: Via,
    pub(crate) branch: Option<Branch<'a>>,
    /// Whether the target is built for the execution platform.
    pub(crate) is_tool: bool,
}

/// The branch of a select that holds a label.
#[derive(Clone, Copy)]
pub(crate) struct Branch<'a> {
    pub(crate) condition: &'a Label,
    /// A select with one branch either takes that branch or fails.
    pub(crate) is_alone: bool,
}

/// How a rule comes to depend on a label.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Via {
    /// The label is in an attribute that the rule sets.
    Attribute,
    /// The label is a condition of a select.
    Condition,
    /// The label is the default of an attribute in the rule's class.
    Default,
    /// The label is a default from `package()`.
    PackageDefault,
    /// The label is the default of a `label_flag` or `label_setting`.
    FlagDefault,
    ToolchainType,
    /// The rule is a suite that lists no tests, and so has those of its package.
    ImplicitTest,
    /// The attribute only names the target, which is not built for it.
    NameOnly,
    /// The label was read from a string, in an argument whose type is not known.
    Text,
    /// The label was passed to an unknown function, whose result the attribute holds.
    Unknown,
}

impl Package {
    /// Visits the dependencies of a rule, perhaps with repeats. Visibility is not among them.
    ///
    /// `read_text` gets each string in an argument of unknown type, and returns its label, if it is
    /// one.
    pub(crate) fn each_dependency<'a>(
        &'a self,
        rule: &'a Rule,
        mut read_text: impl FnMut(&'a str) -> Option<Label>,
        mut visit: impl FnMut(Dependency<'a>),
    ) {
        let plain = |label, attribute, via| Dependency {
            label: Cow::Borrowed(label),
            attribute,
            via,
            branch: None,
            is_tool: false,
        };
        let own = (rule.attrs.iter()).map(|(name, value)| (&**name, value, Via::Attribute));
        let inherited = (self.defaults.attrs.iter())
            .filter(|(name, _)| rule.attr(name).is_none() && rule.class.attrs.contains_key(*name))
            .map(|(name, value)| (*name, value, Via::PackageDefault));
        for (attribute, value, via) in own.chain(inherited) {
            for condition in value.conditions() {
                visit(plain(condition, attribute, Via::Condition));
            }
            let spec = rule.class.attrs.get(attribute);
            let via = match (attribute, spec) {
                ("build_setting_default", _) if rule.is_label_flag() => Via::FlagDefault,
                ("visibility", _) => continue,
                (_, Some(spec)) if !spec.kind.holds_labels() => continue,
                (_, Some(spec)) if spec.is_nodep => Via::NameOnly,
                _ => via,
            };
            let mut add = |leaf: &'a AttrValue, via, branch| {
                let (label, via) = match leaf {
                    AttrValue::Label(label) => (Some(Cow::Borrowed(label)), via),
                    AttrValue::String(text)
                        if WORDS.contains(&attribute) && !text.contains("//") =>
                    {
                        return;
                    }
                    AttrValue::String(text) if via == Via::Unknown => {
                        (read_text(text).map(Cow::Owned), via)
                    }
                    AttrValue::String(text) if spec.is_none() => {
                        (read_text(text).map(Cow::Owned), Via::Text)
                    }
                    _ => return,
                };
                if let Some(label) = label {
                    let is_tool = spec.is_some_and(|spec| spec.is_tool);
                    visit(Dependency {
                        label,
                        attribute,
                        via,
                        branch,
                        is_tool,
                    });
                }
            };
            each_leaf_with_branch(value, |leaf, branch| match leaf {
                AttrValue::Unknown(unknown) => {
                    (unknown.known_arguments()).for_each(|it| add(it, Via::Unknown, branch));
                }
                _ => add(leaf, via, branch),
            });
        }
        for test in self.implicit_tests(rule) {
            visit(plain(&test.label, "tests", Via::ImplicitTest));
        }
        for implicit in rule.implicit() {
            let dependency = match &implicit.attribute {
                Some(attribute) => plain(&implicit.label, attribute, Via::Default),
                None => plain(&implicit.label, "", Via::ToolchainType),
            };
            visit(Dependency {
                is_tool: implicit.is_tool,
                ..dependency
            });
        }
    }

    /// The dependencies of a rule that are known to be labels.
    pub(crate) fn dependencies<'a>(&'a self, rule: &'a Rule) -> Vec<Dependency<'a>> {
        let mut dependencies = Vec::new();
        self.each_dependency(rule, |_| None, |it| dependencies.push(it));
        dependencies
    }
}

fn each_leaf_with_branch<'a>(
    value: &'a AttrValue,
    mut visit: impl FnMut(&'a AttrValue, Option<Branch<'a>>),
) {
    let AttrValue::Concatenation(parts) = value else {
        return value.each_leaf(&mut |leaf| visit(leaf, None));
    };
    for part in parts {
        match part {
            Part::Value(value) => value.each_leaf(&mut |leaf| visit(leaf, None)),
            Part::Select(cases) => {
                let is_alone = cases.len() == 1;
                for (condition, value) in cases.iter() {
                    let branch = Some(Branch {
                        condition,
                        is_alone,
                    });
                    value.each_leaf(&mut |leaf| visit(leaf, branch));
                }
            }
        }
    }
}
