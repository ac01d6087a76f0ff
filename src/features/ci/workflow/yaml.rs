//! A workflow file as a tree whose nodes know their place.

use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use crate::base::diagnostic::{Diagnostic, Location, Result};

pub(super) struct Source {
    pub(super) name: String,
    pub(super) text: String,
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) value: Value,
    pub(super) source: Rc<Source>,
    pub(super) span: Range<usize>,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    /// Any other scalar.
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(String, Node)]>),
    /// Known only when the workflow runs.
    Unknown,
}

impl Node {
    pub(super) fn parse(name: &str, text: &str) -> Result<Self> {
        // To GitHub, `on`, `y` and `no` are words.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            // The other limits still bound what aliases can expand to.
            budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
        };
        let parsed = serde_saphyr::from_str_with_options::<Spanned<Raw>>(text, options).map_err(
            |error| {
                let message = error.without_snippet().to_string();
                let message = message
                    .rsplit_once(" at line ")
                    .map_or(message.as_str(), |(cause, _)| cause);
                let span = error
                    .location()
                    .map_or(0..0, |location| span_of(location, text));
                Diagnostic::error(format!("invalid YAML: {message}"))
                    .at(Location::new(name, text, span))
            },
        )?;
        Ok(Self::new(
            parsed,
            &Rc::new(Source {
                name: name.to_owned(),
                text: text.to_owned(),
            }),
        ))
    }

    fn new(raw: Spanned<Raw>, source: &Rc<Source>) -> Self {
        let value = match raw.value {
            Raw::Null => Value::Null,
            Raw::Text(text) => Value::Text(text.into()),
            Raw::List(items) => Value::List(
                items
                    .into_iter()
                    .map(|item| Self::new(item, source))
                    .collect(),
            ),
            Raw::Map(entries) => Value::Map(
                entries
                    .into_iter()
                    .map(|(k, v)| (k, Self::new(v, source)))
                    .collect(),
            ),
        };
        Self {
            value,
            source: Rc::clone(source),
            span: span_of(raw.defined, &source.text),
        }
    }

    /// Another value at this node's place.
    pub(super) fn with(&self, value: Value) -> Self {
        Self {
            value,
            ..self.clone()
        }
    }

    /// JSON as if it were written at this node's place.
    pub(super) fn with_json(&self, json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        self.with(match json {
            Json::Null => Value::Null,
            Json::String(text) => Value::Text(text.as_str().into()),
            Json::Array(items) => {
                Value::List(items.iter().map(|item| self.with_json(item)).collect())
            }
            Json::Object(entries) => Value::Map(
                entries
                    .iter()
                    .map(|(k, v)| (k.clone(), self.with_json(v)))
                    .collect(),
            ),
            other => Value::Text(other.to_string().into()),
        })
    }

    /// GitHub's expressions ignore the case of keys.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        self.entries()
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, node)| node)
    }

    pub(super) fn entries(&self) -> &[(String, Self)] {
        if let Value::Map(entries) = &self.value {
            entries
        } else {
            &[]
        }
    }

    pub(super) fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value {
            items
        } else {
            &[]
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value {
            Some(text)
        } else {
            None
        }
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(self.value, Value::Unknown)
    }

    /// Whether this has all that `part` has, as `exclude` and `include` compare.
    pub(super) fn covers(&self, part: &Self) -> bool {
        match (&self.value, &part.value) {
            (Value::Null, Value::Null) => true,
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.covers(b))
            }
            (Value::Map(_), Value::Map(b)) => b
                .iter()
                .all(|(key, b)| self.get(key).is_some_and(|a| a.covers(b))),
            _ => false,
        }
    }

    /// This node, placed where its file next spells out `piece`, having passed over it `skip`
    /// times.
    pub(super) fn narrowed(&self, piece: &str, skip: usize) -> Self {
        let found = self
            .source
            .text
            .get(self.span.start..)
            .and_then(|rest| rest.match_indices(piece).nth(skip));
        let span = found
            .map(|(at, _)| self.span.start + at)
            .map(|start| start..start + piece.len());
        Self {
            span: span.unwrap_or_else(|| self.span.clone()),
            ..self.clone()
        }
    }

    pub(super) fn location(&self) -> Location {
        Location::new(&self.source.name, &self.source.text, self.span.clone())
    }
}

fn span_of(location: serde_saphyr::Location, text: &str) -> Range<usize> {
    let (span, size) = (location.span(), |number: u64| {
        usize::try_from(number).unwrap_or(0)
    });
    let by_characters = || {
        text.char_indices()
            .nth(size(span.offset()))
            .map_or(text.len(), |(at, _)| at)
    };
    let start = span.byte_offset().map_or_else(by_characters, size);
    start..start + span.byte_len().map_or(0, size)
}

/// Written by hand because an untagged enum would lose the places.
enum Raw {
    Null,
    Text(String),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(String, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! visit_as_text {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E>(self, value: $kind) -> Result<Raw, E> {
            Ok(Raw::Text(value.to_string()))
        })*
    };
}

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    visit_as_text!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_none<E>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::Map)
    }
}
