//! The values of globals that are plain data, so that two revisions can be compared by value.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Interpreter;
use super::loads::Chain;
use super::text::decode;
use super::values::{LabelValue, Printer, Record, values_within};
use crate::base::label::Label;
use crate::model::Assumption;

const DATA_TYPES: [&str; 11] = [
    "Label", "NoneType", "bool", "depset", "dict", "float", "int", "list", "select", "string",
    "tuple",
];

/// A value that holds no function, rule or unknown.
pub(crate) struct Data {
    /// Equal values have equal digests.
    pub(crate) digest: u64,
    /// The strings in the value, and the canonical text of each label.
    pub(crate) strings: Vec<String>,
}

impl Interpreter<'_> {
    /// The final value of a global of a .bzl file, if it is data that rests on no guess. Call this on
    /// one of the workspace's `threads`.
    pub(crate) fn data(&self, file: &Label, name: &str) -> Option<Data> {
        let repo = self.workspace.repo(file.repo())?;
        let loaded = self.module(&repo, file, &mut Chain::default()).ok()?;
        let (owned, _) = loaded.module.get_any_visibility(name).ok()?;
        let is_guessed =
            |it: &Assumption| matches!(it, Assumption::Unknown(..) | Assumption::AnalysisValue(_));
        if (self.assumptions_behind(&loaded, name).iter()).any(is_guessed) {
            return None;
        }
        let mut strings = Vec::new();
        for value in values_within(vec![owned.value()]) {
            let is_struct = Record::from_value(value).is_some_and(Record::is_struct);
            if !is_struct && !DATA_TYPES.contains(&value.get_type()) {
                return None;
            }
            strings.extend(value.unpack_str().map(|text| decode(text).into_owned()));
            strings.extend(LabelValue::from_value(value).map(|it| it.0.canonical_text()));
        }
        let text = Printer::repr_of(owned.value(), self.workspace).ok()?;
        let mut hasher = DefaultHasher::new();
        (text, &strings).hash(&mut hasher);
        Some(Data {
            digest: hasher.finish(),
            strings,
        })
    }
}
