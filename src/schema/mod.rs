//! What attributes a rule has.

mod recorded;

use std::sync::Arc;

use indexmap::IndexMap;
pub(crate) use recorded::{Builtins, RecordedGlobal};
use rustc_hash::FxBuildHasher;

use crate::model::AttrValue;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttrType {
    Bool,
    /// 1, 0 or -1, for yes, no and automatic.
    Tristate,
    Int,
    String,
    Label,
    Output,
    License,
    Distribs,
    List(&'static AttrType),
    Dict(&'static AttrType, &'static AttrType),
    /// Of a rule whose definition is unknown: the value is kept as it was given.
    Any,
}

const STRINGS: AttrType = AttrType::List(&AttrType::String);
const LABELS: AttrType = AttrType::List(&AttrType::Label);

/// Each type by its name, which for most is also that of its function in `attr`.
pub(crate) const TYPES: &[(&str, AttrType)] = &[
    ("bool", AttrType::Bool),
    ("distribs", AttrType::Distribs),
    ("int", AttrType::Int),
    ("int_list", AttrType::List(&AttrType::Int)),
    ("label", AttrType::Label),
    ("label_keyed_string_dict", AttrType::Dict(&AttrType::Label, &AttrType::String)),
    ("label_list", LABELS),
    ("label_list_dict", AttrType::Dict(&AttrType::String, &LABELS)),
    ("license", AttrType::License),
    ("output", AttrType::Output),
    ("output_list", AttrType::List(&AttrType::Output)),
    ("string", AttrType::String),
    ("string_dict", AttrType::Dict(&AttrType::String, &AttrType::String)),
    ("string_keyed_label_dict", AttrType::Dict(&AttrType::String, &AttrType::Label)),
    ("string_list", STRINGS),
    ("string_list_dict", AttrType::Dict(&AttrType::String, &STRINGS)),
    ("tristate", AttrType::Tristate),
];

impl AttrType {
    pub(crate) fn named(name: &str) -> Option<Self> {
        TYPES.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
    }

    pub(crate) fn name(self) -> &'static str {
        TYPES.iter().find(|(_, kind)| *kind == self).map_or("value", |(name, _)| name)
    }

    /// The value of an attribute that is not set and has no default.
    pub(crate) fn zero(self) -> AttrValue {
        match self {
            Self::Bool => AttrValue::Bool(false),
            Self::Int | Self::Tristate => AttrValue::Int(0),
            Self::String => AttrValue::String(String::new()),
            Self::Label | Self::Output | Self::Any => AttrValue::None,
            Self::List(_) | Self::License | Self::Distribs => AttrValue::List(Vec::new()),
            Self::Dict(..) => AttrValue::Dict(Vec::new()),
        }
    }
}

#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "Bazel's independent flags")]
pub(crate) struct AttrSpec {
    pub(crate) kind: AttrType,
    pub(crate) is_mandatory: bool,
    pub(crate) is_configurable: bool,
    /// Bazel sorts the list.
    pub(crate) is_sorted: bool,
    /// `existing_rule` shows the attribute only when it is set.
    pub(crate) hides_default: bool,
    pub(crate) default: AttrValue,
    /// The only values allowed, unless empty.
    pub(crate) allowed: Vec<AttrValue>,
}

impl AttrSpec {
    pub(crate) fn new(kind: AttrType) -> Self {
        Self {
            kind,
            is_mandatory: false,
            is_configurable: !matches!(kind, AttrType::Output | AttrType::List(AttrType::Output)),
            is_sorted: false,
            hides_default: false,
            default: kind.zero(),
            allowed: Vec::new(),
        }
    }
}

/// In Bazel's order, without `name`.
pub(crate) type Attrs = IndexMap<Arc<str>, AttrSpec, FxBuildHasher>;

#[derive(Clone, Debug, Default)]
pub(crate) struct RuleClass {
    pub(crate) attrs: Attrs,
    pub(crate) is_test: bool,
    /// Some attributes come from an absent repository, so any name is accepted.
    pub(crate) is_open: bool,
}

impl RuleClass {
    /// The same, but accepting attributes and values that it does not list.
    pub(crate) fn opened(mut self) -> Self {
        self.attrs.values_mut().for_each(|spec| spec.allowed.clear());
        Self { is_open: true, ..self }
    }
}
