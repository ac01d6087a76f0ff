//! The attributes that a query shows of Bazel's own rules, as `tools/record-dependencies` recorded
//! them. Unlike the attributes in rules.rs, they include those that a BUILD file cannot set.
//!
//! Each line is a kind and then `NAME|TYPE|DEFAULT` for each attribute, in the order of the class.
//! The default is in JSON. A type that starts with `nodep_` holds labels that are no dependencies.
//! A word that starts with `aspect=` or `tool_aspect=` is an attribute of an aspect that the rule
//! applies.

use super::{Base, Builtins, rules};
use crate::model::{AttrType, AttrValue, Origin, RuleClass};

const RECORDINGS: [&str; 3] = [
    include_str!("attributes-7.txt"),
    include_str!("attributes-8.txt"),
    include_str!("attributes-9.txt"),
];

/// An attribute of a class, as a query shows it.
pub(crate) struct ShownAttribute {
    /// The name starts with `$` if the attribute is private, and with `:` if the configuration
    /// decides its value.
    pub(crate) name: String,
    pub(crate) kind: AttrType,
    pub(crate) is_nodep: bool,
    pub(crate) default: AttrValue,
    pub(crate) owner: Owner,
}

/// What declares an attribute that is shown with a rule.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owner {
    Class,
    Aspect { is_tool: bool },
}

impl Builtins {
    /// The attributes that Bazel gives a class: all of a native one, and those that `rule()` adds
    /// to any other.
    pub(crate) fn shown_attributes(self, class: &RuleClass) -> Vec<ShownAttribute> {
        let base = match (class.is_test, class.is_executable) {
            (true, _) => Base::Test,
            (_, true) => Base::Executable,
            _ => Base::Plain,
        };
        let native = match class.origin {
            // The equivalent of a rule set's rule has the attributes of the last native one.
            Origin::Native if class.is_open => self.last_with_rule(class.kind()),
            Origin::Native => Some(self),
            Origin::File(_) => None,
            Origin::Absent(_) => return Vec::new(),
        };
        let words = native.and_then(|it| it.attribute_words(class.kind()));
        let words = words.or_else(|| self.attribute_words(base.kind()));
        let words = words.unwrap_or_default().split(' ');
        words.filter_map(attribute).collect()
    }

    fn attribute_words(self, kind: &str) -> Option<&'static str> {
        let mut lines = self.pick(RECORDINGS).lines();
        lines.find_map(|line| line.strip_prefix(kind)?.strip_prefix(' '))
    }
}

fn attribute(word: &str) -> Option<ShownAttribute> {
    let (owner, word) = match word.split_once('=') {
        Some(("aspect", rest)) => (Owner::Aspect { is_tool: false }, rest),
        Some(("tool_aspect", rest)) => (Owner::Aspect { is_tool: true }, rest),
        _ => (Owner::Class, word),
    };
    let mut fields = word.splitn(3, '|');
    let name = fields.next()?;
    let type_name = fields.next()?;
    let nodep = type_name.strip_prefix("nodep_");
    let kind = AttrType::named(nodep.unwrap_or(type_name))?;
    let written_as = match kind {
        AttrType::License | AttrType::Distribs => AttrType::List(&AttrType::String),
        other => other,
    };
    let json = fields.next().and_then(|it| serde_json::from_str(it).ok());
    let default = json.and_then(|json| rules::value(written_as, &json));
    Some(ShownAttribute {
        name: name.to_owned(),
        kind,
        is_nodep: nodep.is_some(),
        default: default.unwrap_or_default(),
        owner,
    })
}
