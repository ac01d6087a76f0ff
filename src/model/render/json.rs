//! A target as one line of JSON. Written directly, because this is most of what a large run prints.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::label::Label;
use crate::model::approximation::subject;
use crate::model::{Assumption, AttrValue, Branches, Package, Part, Rule, Symbol, Weight};

/// A buffer of JSON text.
#[derive(Default)]
pub(super) struct Json {
    pub(super) text: String,
    /// The JSON of each select that several rules share, by the select's address. The select itself
    /// is kept so that no other can reuse that address.
    selects: FxHashMap<*const (Label, AttrValue), (Branches, Box<str>)>,
}

impl Json {
    fn push_str(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn push(&mut self, letter: char) {
        self.text.push(letter);
    }
}

pub(super) fn target(out: &mut Json, package: &Package, target: &Rule) {
    out.push_str("{\"label\":");
    string(out, target.label.as_str());
    out.push_str(",\"kind\":");
    string(out, target.kind());
    out.push_str(",\"attrs\":");
    sequence(out, "{}", &target.attrs, |out, (name, attr)| {
        match (&**name, attr) {
            _ if target.is_unexpanded() && &**name != "visibility" => {
                entry(out, name, &target.with_absolute_labels(name, attr));
            }
            ("visibility", AttrValue::List(items)) => {
                out.push_str("\"visibility\":");
                sequence(out, "[]", items, grant);
            }
            _ => entry(out, name, attr),
        }
    });
    out.text.extend([",\"status\":\"", package.status(), "\""]);
    if target.is_unexpanded() {
        out.push_str(",\"unexpanded\":true");
    }
    if let Some(assumptions) = &target.rests_on {
        out.push_str(",\"rests_on\":");
        rests_on(out, assumptions);
    }
    if !target.stack.is_empty() {
        out.push_str(",\"stack\":");
        sequence(out, "[]", &target.stack, |out, frame| {
            out.push_str("{\"function\":");
            string(out, &frame.function);
            out.push_str(",\"file\":");
            string(out, &frame.file);
            let _ = write!(out.text, ",\"line\":{}", frame.line);
            let _ = write!(out.text, ",\"column\":{}}}", frame.column);
        });
    }
    out.push_str("}\n");
}

fn rests_on(out: &mut Json, assumptions: &[Assumption]) {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for assumption in assumptions {
        let name = assumption.symbol().map(Symbol::to_string);
        let list = lists.entry(assumption.weight()).or_default();
        list.push(name.unwrap_or_else(|| subject(assumption)));
    }
    sequence(out, "{}", &Vec::from_iter(lists), |out, (weight, names)| {
        out.push_str(match weight {
            Weight::Guess => "\"guesses\":",
            Weight::Unknown => "\"unknowns\":",
            Weight::Equivalent => "\"equivalents\":",
        });
        sequence(out, "[]", names, |out, name| string(out, name));
    });
}

/// Writes one label of a visibility. Bazel gives those as strings, where a canonical name keeps
/// `@@`.
fn grant(out: &mut Json, item: &AttrValue) {
    match item.as_label() {
        Some(label) if label.repo().is_shown_canonically() => string(out, &format!("@{label}")),
        _ => value(out, item),
    }
}

impl AttrValue {
    pub(crate) fn to_json(&self) -> serde_json::Value {
        let mut out = Json::default();
        value(&mut out, self);
        // Only a value that is nested deeper than the parser allows stays text.
        serde_json::from_str(&out.text).unwrap_or_else(|_| out.text.into())
    }
}

fn value(out: &mut Json, attr: &AttrValue) {
    match attr {
        AttrValue::None => out.push_str("null"),
        AttrValue::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
        AttrValue::Int(number) => out.push_str(&number.to_string()),
        AttrValue::String(text) => string(out, text),
        AttrValue::Label(target) => label(out, target),
        AttrValue::List(items) => sequence(out, "[]", items, value),
        AttrValue::Dict(entries) => sequence(out, "{}", entries, |out, (key, item)| match key {
            AttrValue::String(text) => entry(out, text, item),
            AttrValue::Unknown(unknown) => entry(out, unknown.text(), item),
            AttrValue::Label(label) => entry(out, label.as_str(), item),
            other => entry(out, &other.to_json().to_string(), item),
        }),
        AttrValue::Concatenation(parts) => {
            out.push_str("{\"select\":");
            sequence(out, "[]", parts, |out, part| {
                out.push('{');
                match part {
                    Part::Value(plain) => entry(out, "value", plain),
                    Part::Select(branches) => select(out, branches),
                }
                out.push('}');
            });
            if let Some(items) = known_items(parts) {
                out.push_str(",\"known\":");
                sequence(out, "[]", &items, |out, item| value(out, item));
            }
            out.push('}');
        }
        AttrValue::Unknown(expression) => {
            out.push_str("{\"unknown\":");
            string(out, expression.text());
            out.push('}');
        }
    }
}

fn select(out: &mut Json, branches: &Branches) {
    if let Some((_, known)) = out.selects.get(&branches.as_ptr()) {
        return out.text.push_str(known);
    }
    let start = out.text.len();
    out.push_str("\"cases\":");
    sequence(out, "{}", branches, |out, (condition, item)| {
        label(out, condition);
        out.push(':');
        value(out, item);
    });
    if Arc::strong_count(branches) > 1 {
        let known = (branches.clone(), out.text[start..].into());
        out.selects.insert(branches.as_ptr(), known);
    }
}

/// The items that a list joined with an unknown is sure to have: `a` in `[a] + UNKNOWN`.
fn known_items(parts: &[Part]) -> Option<Vec<&AttrValue>> {
    let is_unknown = |part: &Part| matches!(part, Part::Value(AttrValue::Unknown(_)));
    if !parts.iter().any(is_unknown) {
        return None;
    }
    let mut items = Vec::new();
    for part in parts {
        match part {
            Part::Value(AttrValue::List(more)) => items.extend(more),
            Part::Value(AttrValue::Unknown(_)) | Part::Select(_) => {}
            Part::Value(_) => return None,
        }
    }
    Some(items)
}

fn entry(out: &mut Json, key: &str, item: &AttrValue) {
    string(out, key);
    out.push(':');
    value(out, item);
}

fn sequence<T>(out: &mut Json, brackets: &str, items: &[T], mut write: impl FnMut(&mut Json, &T)) {
    out.push_str(&brackets[..1]);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push_str(&brackets[1..]);
}

fn string(out: &mut Json, text: &str) {
    // Without a branch, the compiler tests many bytes at once.
    let is_escaped = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    if text.bytes().fold(false, |found, it| found | is_escaped(it)) {
        out.push_str(&serde_json::to_string(text).expect("a string is always valid JSON"));
    } else {
        plain(out, text);
    }
}

/// Writes a label. That is faster than `string`, since only a quote in it can need escaping.
fn label(out: &mut Json, label: &Label) {
    match memchr::memchr(b'"', label.as_str().as_bytes()) {
        Some(_) => string(out, label.as_str()),
        None => plain(out, label.as_str()),
    }
}

fn plain(out: &mut Json, text: &str) {
    out.text.reserve(text.len() + 2);
    out.push('"');
    out.push_str(text);
    out.push('"');
}
