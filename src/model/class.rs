//! What all the rules of one kind have in common.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::AttrValue;
use crate::base::label::Label;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
    /// The type is unknown, so the value is kept as it was given.
    #[default]
    Any,
}

const STRING: AttrType = AttrType::String;
const STRINGS: AttrType = AttrType::List(&STRING);
const LABEL: AttrType = AttrType::Label;
const LABELS: AttrType = AttrType::List(&LABEL);

/// Each type by its name, which for most is also that of its function in `attr`.
pub(crate) const TYPES: &[(&str, AttrType)] = &[
    ("bool", AttrType::Bool),
    ("distribs", AttrType::Distribs),
    ("int", AttrType::Int),
    ("int_list", AttrType::List(&AttrType::Int)),
    ("label", LABEL),
    ("label_keyed_string_dict", AttrType::Dict(&LABEL, &STRING)),
    ("label_list", LABELS),
    ("label_list_dict", AttrType::Dict(&STRING, &LABELS)),
    ("license", AttrType::License),
    ("output", AttrType::Output),
    ("output_list", AttrType::List(&AttrType::Output)),
    ("string", STRING),
    ("string_dict", AttrType::Dict(&STRING, &STRING)),
    ("string_keyed_label_dict", AttrType::Dict(&STRING, &LABEL)),
    ("string_list", STRINGS),
    ("string_list_dict", AttrType::Dict(&STRING, &STRINGS)),
    ("tristate", AttrType::Tristate),
];

impl AttrType {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(TYPES.iter().find(|(known, _)| *known == name)?.1)
    }

    pub(crate) fn name(self) -> &'static str {
        let found = TYPES.iter().find(|(_, kind)| *kind == self);
        found.map_or("value", |(name, _)| name)
    }

    /// Whether values of this type hold labels, other than those of outputs.
    pub(crate) fn holds_labels(self) -> bool {
        match self {
            Self::Label => true,
            Self::List(item) => item.holds_labels(),
            Self::Dict(key, item) => key.holds_labels() || item.holds_labels(),
            _ => false,
        }
    }

    pub(crate) fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::List(Self::Output))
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

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "Bazel's independent flags")]
pub(crate) struct AttrSpec {
    pub(crate) kind: AttrType,
    pub(crate) is_mandatory: bool,
    pub(crate) is_configurable: bool,
    /// Bazel sorts the list.
    pub(crate) is_sorted: bool,
    /// `existing_rule` shows the attribute only when it is set.
    pub(crate) hides_default: bool,
    /// Bazel accepts a value, and forgets it.
    pub(crate) is_dropped: bool,
    /// The attribute's targets are built for the execution platform.
    pub(crate) is_tool: bool,
    /// The attribute only names its targets, and does not depend on them.
    pub(crate) is_nodep: bool,
    /// The attribute is defined in Starlark without `allow_files`, and so takes no source file.
    pub(crate) refuses_files: bool,
    pub(crate) aspects: Vec<Arc<Aspect>>,
    pub(crate) default: AttrValue,
    /// The allowed values. If the list is empty, any value is allowed.
    pub(crate) allowed: Vec<AttrValue>,
}

impl AttrSpec {
    pub(crate) fn new(kind: AttrType) -> Self {
        Self {
            kind,
            is_configurable: !matches!(kind, AttrType::Output | AttrType::List(AttrType::Output)),
            default: kind.zero(),
            ..Self::default()
        }
    }
}

/// The attributes of a rule class, in Bazel's order and without `name`.
pub(crate) type Attrs = IndexMap<Arc<str>, AttrSpec, FxBuildHasher>;

/// A dependency that a rule has without naming it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Implicit {
    /// The attribute that has this label as its default. A toolchain type has none.
    pub(crate) attribute: Option<Arc<str>>,
    pub(crate) label: Label,
    pub(crate) is_tool: bool,
    /// Whether the attribute holds several labels. Only a query's output needs this.
    pub(crate) is_listed: bool,
}

/// An aspect, with those that it requires.
#[derive(Debug, Default)]
pub(crate) struct Aspect {
    pub(crate) implicit: Vec<Implicit>,
    /// The aspect applies to a rule that advertises every provider in one of these lists. If there
    /// are no lists, it applies to every rule.
    pub(crate) required_providers: Vec<Vec<String>>,
}

/// What analysis takes from a rule's definition, beyond the dependencies that a query shows. It is
/// kept only with `Options::is_compared`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Indirect {
    /// The settings of transitions, the toolchain types of execution groups, the attributes of
    /// aspects and the like.
    pub(crate) labels: Vec<Label>,
    /// Whether an unknown, or a function that loading never runs such as a transition, may bring
    /// more labels.
    pub(crate) is_computed: bool,
}

impl Indirect {
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.labels.extend_from_slice(&other.labels);
        self.is_computed |= other.is_computed;
    }
}

/// Where a rule class is defined.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Origin {
    #[default]
    Native,
    File(Label),
    /// The file is in an absent repository, so calls of the class are not expanded.
    Absent(Label),
}

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(crate) struct RuleClass {
    /// The class's name. `rule()` takes it from the first global that its result is assigned to.
    pub(crate) kind: OnceLock<Arc<str>>,
    pub(crate) origin: Origin,
    pub(crate) attrs: Attrs,
    /// The attributes whose names start with `_`.
    pub(crate) private: Attrs,
    /// The labels in the attributes' defaults, and the toolchain types.
    pub(crate) implicit: Vec<Implicit>,
    pub(crate) indirect: Indirect,
    /// A macro made the class for one target, so its code may hold any of that macro's values.
    pub(crate) is_made_by_a_macro: bool,
    /// A function or the configuration decides some dependency, which `implicit` therefore lacks.
    pub(crate) has_computed_dependency: bool,
    /// The implicit outputs of a native rule, with `%{name}` for the rule's name.
    pub(crate) outputs: Vec<&'static str>,
    /// The names of the providers that the class advertises.
    pub(crate) provides: Vec<String>,
    pub(crate) is_test: bool,
    pub(crate) is_executable: bool,
    /// The class is an unknown that was computed rather than named, as in `make_rule()(...)`.
    pub(crate) is_computed: bool,
    /// Some attributes come from an absent repository, so any name is accepted.
    pub(crate) is_open: bool,
}

impl RuleClass {
    /// A class with no attributes.
    pub(crate) fn named(kind: &str) -> Self {
        Self {
            kind: OnceLock::from(Arc::from(kind)),
            ..Self::default()
        }
    }

    pub(crate) fn kind(&self) -> &str {
        self.kind.get().map_or("", |kind| kind)
    }

    /// Makes the class accept attributes and values that it does not list.
    pub(crate) fn opened(mut self) -> Self {
        for spec in self.attrs.values_mut() {
            spec.allowed.clear();
        }
        if let Some(sources) = self.attrs.get_mut("srcs") {
            sources.is_mandatory = false;
        }
        // The real macros turn a Boolean into a number.
        if let Some(stamp) = self.attrs.get_mut("stamp")
            && stamp.kind == AttrType::Int
        {
            stamp.kind = AttrType::Tristate;
        }
        self.is_open = true;
        self
    }
}

impl Aspect {
    pub(crate) fn applies_to(&self, class: &RuleClass) -> bool {
        let is_met = |needed: &Vec<String>| needed.iter().all(|it| class.provides.contains(it));
        let may_advertise_any = match &class.origin {
            Origin::File(_) => false,
            // What Bazel's own language rules advertise is not recorded.
            Origin::Native => ["_library", "_import", "_binary"]
                .iter()
                .any(|end| class.kind().ends_with(end)),
            Origin::Absent(_) => true,
        };
        self.required_providers.is_empty()
            || self.required_providers.iter().any(is_met)
            || may_advertise_any
    }
}
