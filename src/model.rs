//! What loading a package produces, as plain owned data.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::diagnostic::Frame;
use crate::label::{Label, PackageId};

/// The targets that one BUILD file declares.
#[derive(Clone, Debug, Default)]
pub struct Package {
    pub(crate) id: PackageId,
    /// Rules and unexpanded calls, sorted by name.
    pub(crate) targets: Vec<Target>,
    /// Names of the targets that are not rules: package groups, exported files and the BUILD file.
    pub(crate) other_names: Vec<String>,
    /// Calls such as `package()` and `exports_files()`: the function, and its arguments as text.
    pub(crate) declarations: BTreeSet<(String, Vec<String>)>,
    /// What had to be taken on trust, sorted. An exact package has none.
    pub(crate) assumptions: Vec<Assumption>,
    /// The BUILD file, as diagnostics name it.
    pub(crate) build_file: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) label: Label,
    pub(crate) kind: Arc<str>,
    /// The attributes that were set, less `name`, sorted by name.
    pub(crate) attrs: Vec<(Arc<str>, AttrValue)>,
    /// Names of the files that the rule generates.
    pub(crate) outputs: Vec<String>,
    pub(crate) is_test: bool,
    /// A call of something from an absent repository, with its arguments as attributes.
    pub(crate) is_unexpanded: bool,
    /// The .bzl file that defines the rule, unless Bazel does.
    pub(crate) defined_in: Option<Label>,
    /// The calls that made the target, from the BUILD file's to the rule's. Kept only on request.
    pub(crate) stack: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AttrValue {
    /// Only as a branch of a select, or in an unexpanded call.
    None,
    Bool(bool),
    Int(i64),
    String(String),
    Label(Label),
    List(Vec<AttrValue>),
    Dict(Vec<(AttrValue, AttrValue)>),
    /// A concatenation that Bazel resolves only when it knows the configuration.
    Select(Vec<Part>),
    /// A value from an absent repository, as the Starlark expression that yields it.
    Unknown(String),
}

/// One operand of a concatenation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Part {
    Value(AttrValue),
    Cases(Vec<(Label, AttrValue)>),
}

/// Something that a result rests on and that Bazel might see otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Assumption {
    pub(crate) kind: AssumptionKind,
    /// The file of an absent repository.
    pub(crate) file: Label,
    /// The name loaded from it.
    pub(crate) symbol: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AssumptionKind {
    /// Code branched on an unknown value, looped over it or looked inside it.
    Branch,
    /// An unknown function was called, and might have declared anything.
    Call,
    /// An unknown value was used in any other way.
    Value,
    /// bzlgen's equivalent of a standard rule set stood in for the real one.
    BuiltIn,
}

impl Package {
    pub(crate) fn target(&self, name: &str) -> Option<&Target> {
        let index = self.targets.binary_search_by(|target| target.label.name().cmp(name)).ok()?;
        Some(&self.targets[index])
    }

    /// Whether `name` is a target of any kind: a rule, a package group, or a file that the package mentions.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        if self.target(name).is_some() || self.other_names.iter().any(|other| other == name) {
            return true;
        }
        let label = AttrValue::Label(self.id.label(name));
        let mut is_mentioned = false;
        for target in &self.targets {
            is_mentioned |= target.outputs.iter().any(|output| output == name);
            for (_, value) in &target.attrs {
                value.each_leaf(&mut |leaf| is_mentioned |= *leaf == label);
            }
        }
        is_mentioned
    }

    /// Whether nothing had to be assumed about an absent repository.
    pub fn is_exact(&self) -> bool {
        self.assumptions.is_empty()
    }
}

impl Target {
    /// `attrs` must be sorted by name.
    pub(crate) fn new(label: Label, kind: Arc<str>, attrs: Vec<(Arc<str>, AttrValue)>) -> Self {
        Self {
            label,
            kind,
            attrs,
            outputs: Vec::new(),
            is_test: false,
            is_unexpanded: false,
            defined_in: None,
            stack: Vec::new(),
        }
    }

    pub(crate) fn attr(&self, name: &str) -> Option<&AttrValue> {
        self.attrs.iter().find(|(key, _)| **key == *name).map(|(_, value)| value)
    }
}

/// Whether a string was built from an unknown value, and so holds a marker such as `<unknown VERSION>`.
pub(crate) fn mentions_unknown(text: &str) -> bool {
    text.contains("<unknown ")
}

impl AttrValue {
    pub(crate) fn as_label(&self) -> Option<&Label> {
        if let Self::Label(label) = self { Some(label) } else { None }
    }

    pub(crate) fn has_unknown(&self) -> bool {
        let mut found = false;
        self.each_leaf(&mut |leaf| {
            found |= matches!(leaf, Self::Unknown(_)) || matches!(leaf, Self::String(text) if mentions_unknown(text));
        });
        found
    }

    /// Visits every label, conditions too.
    pub(crate) fn each_label_mut(&mut self, visit: &mut impl FnMut(&mut Label)) {
        match self {
            Self::Label(label) => visit(label),
            Self::List(items) => items.iter_mut().for_each(|item| item.each_label_mut(visit)),
            Self::Dict(entries) => {
                entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(|item| item.each_label_mut(visit));
            }
            Self::Select(parts) => {
                for part in parts {
                    match part {
                        Part::Value(value) => value.each_label_mut(visit),
                        Part::Cases(cases) => {
                            for (condition, value) in cases {
                                visit(condition);
                                value.each_label_mut(visit);
                            }
                        }
                    }
                }
            }
            _ => {}
        }
    }

    /// Visits the single values inside lists, dicts and every branch of a select, but no conditions.
    pub(crate) fn each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self {
            Self::List(items) => items.iter().for_each(|item| item.each_leaf(visit)),
            Self::Dict(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|item| item.each_leaf(visit));
            }
            Self::Select(parts) => {
                for part in parts {
                    match part {
                        Part::Value(value) => value.each_leaf(visit),
                        Part::Cases(cases) => cases.iter().for_each(|(_, value)| value.each_leaf(visit)),
                    }
                }
            }
            leaf => visit(leaf),
        }
    }
}
