//! Targets in the formats that tools read from `bazel query`: protocol buffers, their JSON, and XML.

mod flatten;
mod messages;
pub(crate) mod proto;
pub(crate) mod xml;

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexSet;

use crate::base::label::Label;
use crate::model::{AttrType, AttrValue, EnvironmentGroup, Grant};

/// All that these formats say of one target.
pub(crate) struct Description<'a> {
    pub(crate) label: &'a Label,
    /// A target of an absent repository has no location.
    pub(crate) location: Option<Place>,
    pub(crate) details: Details<'a>,
}

/// A file, and perhaps a line and a column in it.
pub(crate) struct Place {
    pub(crate) file: String,
    pub(crate) position: Option<(usize, usize)>,
}

pub(crate) enum Details<'a> {
    Rule(RuleDetails<'a>),
    Source {
        visibility: Vec<Label>,
        build_file: Option<BuildFile>,
    },
    Generated {
        rule: &'a Label,
    },
    PackageGroup {
        packages: Vec<String>,
        includes: &'a [Label],
    },
    EnvironmentGroup(&'a EnvironmentGroup),
}

pub(crate) struct RuleDetails<'a> {
    pub(crate) kind: &'a str,
    /// The attributes are in the order of the class.
    pub(crate) attributes: Vec<Attribute<'a>>,
    /// The attributes of the aspects that the rule applies to its dependencies.
    pub(crate) of_aspects: Vec<Attribute<'a>>,
    pub(crate) inputs: Vec<Label>,
    pub(crate) outputs: Vec<Label>,
    /// The features of the rule's package.
    pub(crate) features: Vec<String>,
    /// A hash that changes with the code that defines the class, unless that is Bazel's Java.
    pub(crate) implementation_hash: Option<&'a str>,
    /// The calls that made the rule, outermost first, if they were asked for.
    pub(crate) stack: Vec<String>,
}

pub(crate) struct BuildFile {
    /// The .bzl files that the file loads, at any depth.
    pub(crate) loads: Vec<Label>,
    pub(crate) features: Vec<String>,
}

pub(crate) struct Attribute<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) kind: AttrType,
    /// Whether the labels in the value are no dependencies.
    pub(crate) is_nodep: bool,
    pub(crate) is_explicit: bool,
    pub(crate) value: Cow<'a, AttrValue>,
}

/// How labels and strings are written.
#[derive(Clone, Copy)]
pub(crate) struct Spelling<'a> {
    pub(crate) label: &'a (dyn Fn(&Label) -> String + Sync),
    /// Whether each byte of UTF-8 becomes a character of its own, so that `é` is written as `Ã©`.
    /// Bazel does so in XML, and Bazel 7 in protocol buffers too.
    pub(crate) is_latin1: bool,
}

impl Spelling<'_> {
    fn text(self, text: impl Into<String>) -> String {
        let text = text.into();
        if self.is_latin1 && !text.is_ascii() {
            text.bytes().map(char::from).collect()
        } else {
            text
        }
    }

    fn label(self, label: &Label) -> String {
        self.text((self.label)(label))
    }

    fn labels<'l>(self, labels: impl IntoIterator<Item = &'l Label>) -> Vec<String> {
        labels.into_iter().map(|it| self.label(it)).collect()
    }

    fn texts(self, texts: &[String]) -> Vec<String> {
        texts.iter().map(|it| self.text(it)).collect()
    }

    /// The text of a string, a label, a number or a truth value. An unknown has none.
    fn scalar(self, value: &AttrValue) -> Option<String> {
        match value {
            AttrValue::String(text) => Some(self.text(text)),
            AttrValue::Label(label) => Some(self.label(label)),
            AttrValue::Int(number) => Some(number.to_string()),
            AttrValue::Bool(truth) => Some(truth.to_string()),
            _ => None,
        }
    }

    fn scalars(self, list: &AttrValue) -> Vec<String> {
        let items = flatten::items(list).iter();
        items.filter_map(|it| self.scalar(it)).collect()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.position {
            Some((line, column)) => write!(f, "{}:{line}:{column}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

impl RuleDetails<'_> {
    /// The labels in the attributes of aspects, each once.
    fn aspect_inputs(&self) -> IndexSet<Label> {
        let labels = self.of_aspects.iter().flat_map(|it| it.value.labels());
        labels.collect()
    }
}

/// Splits a license into its types, which Bazel writes in capitals, and its exceptions.
fn license_parts(words: Vec<String>) -> (Vec<String>, Vec<String>) {
    let mut types = Vec::new();
    let mut exceptions = Vec::new();
    for word in words {
        match word.strip_prefix("exception=") {
            Some(label) => exceptions.push(label.to_owned()),
            None => types.push(word.to_uppercase()),
        }
    }
    (types, exceptions)
}

fn tristate_name(number: i64) -> &'static str {
    match number {
        0 => "NO",
        1.. => "YES",
        _ => "AUTO",
    }
}

/// The package groups among the labels of a visibility.
fn groups(visibility: &[Label]) -> impl Iterator<Item = &Label> {
    (visibility.iter()).filter(|label| matches!(Grant::of(label), Grant::Group(_)))
}
