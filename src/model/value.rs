//! The values of attributes.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Unknown, mentions_unknown};
use crate::base::label::Label;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AttrValue {
    /// `None` occurs only as a branch of a select, or in an unexpanded call.
    #[default]
    None,
    Bool(bool),
    Int(i64),
    String(String),
    Label(Label),
    List(Vec<AttrValue>),
    Dict(Vec<(AttrValue, AttrValue)>),
    /// The operands of a `+` or `|` that cannot be evaluated yet, since one is a select or an
    /// unknown. A select by itself is a concatenation with one operand.
    Concatenation(Vec<Part>),
    /// A value from an absent repository.
    Unknown(Arc<Unknown>),
}

/// One operand of a concatenation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Part {
    Value(AttrValue),
    Select(Branches),
}

/// The branches of a select. They are shared because macros give many rules the same select.
pub(crate) type Branches = Arc<[(Label, AttrValue)]>;

impl AttrValue {
    pub(crate) fn as_label(&self) -> Option<&Label> {
        match self {
            Self::Label(label) => Some(label),
            _ => None,
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The labels in the value, from every branch of a select.
    pub(crate) fn labels(&self) -> Vec<Label> {
        let mut labels = Vec::new();
        self.each_leaf(&mut |leaf| labels.extend(leaf.as_label().cloned()));
        labels
    }

    /// The conditions of the value's selects, other than `//conditions:default`.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = &Label> {
        let parts: &[Part] = match self {
            Self::Concatenation(parts) => parts,
            _ => &[],
        };
        let branches = parts.iter().flat_map(|part| match part {
            Part::Select(branches) => &branches[..],
            Part::Value(_) => &[],
        });
        branches
            .map(|(condition, _)| condition)
            .filter(|condition| condition.as_str() != "//conditions:default")
    }

    /// The value of `self + right`, for two plain values of one type.
    pub(crate) fn join(self, right: Self) -> Self {
        match (self, right) {
            (Self::String(left), Self::String(right)) => Self::String(left + &right),
            (Self::Int(left), Self::Int(right)) => Self::Int(left + right),
            (Self::List(mut left), Self::List(right)) => {
                left.extend(right);
                Self::List(left)
            }
            (Self::Dict(left), Self::Dict(right)) => {
                let merged: IndexMap<_, _> = left.into_iter().chain(right).collect();
                Self::Dict(merged.into_iter().collect())
            }
            (_, right) => right,
        }
    }

    pub(crate) fn has_unknown(&self) -> bool {
        let mut found = false;
        self.each_leaf(&mut |leaf| {
            found |= matches!(leaf, Self::Unknown(_))
                || matches!(leaf, Self::String(text) if mentions_unknown(text));
        });
        found
    }

    pub(crate) fn each_leaf_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::List(items) => items.iter_mut().for_each(|item| item.each_leaf_mut(visit)),
            Self::Dict(entries) => {
                for (key, value) in entries {
                    key.each_leaf_mut(visit);
                    value.each_leaf_mut(visit);
                }
            }
            Self::Concatenation(parts) => {
                for value in parts.iter_mut().flat_map(Part::values_mut) {
                    value.each_leaf_mut(visit);
                }
            }
            leaf => visit(leaf),
        }
    }

    /// Visits the single values inside lists, dicts and every branch of a select, but no
    /// conditions.
    pub(crate) fn each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self {
            Self::List(items) => items.iter().for_each(|item| item.each_leaf(visit)),
            Self::Dict(entries) => {
                for (key, value) in entries {
                    key.each_leaf(visit);
                    value.each_leaf(visit);
                }
            }
            Self::Concatenation(parts) => {
                for part in parts {
                    match part {
                        Part::Value(value) => value.each_leaf(visit),
                        Part::Select(cases) => {
                            for (_, value) in cases.iter() {
                                value.each_leaf(visit);
                            }
                        }
                    }
                }
            }
            leaf => visit(leaf),
        }
    }
}

impl Part {
    /// The operand's value, or the value of each branch if it is a select.
    pub(crate) fn values(&self) -> Vec<&AttrValue> {
        match self {
            Self::Value(value) => vec![value],
            Self::Select(branches) => branches.iter().map(|(_, value)| value).collect(),
        }
    }

    /// The operand's value, or the value of each branch if it is a select.
    pub(crate) fn values_mut(&mut self) -> Vec<&mut AttrValue> {
        match self {
            Self::Value(value) => vec![value],
            Self::Select(branches) => {
                let branches = Arc::make_mut(branches).iter_mut();
                branches.map(|(_, value)| value).collect()
            }
        }
    }
}
