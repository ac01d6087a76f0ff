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
    /// Any scalar but null, as text.
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(String, Node)]>),
    /// A value that is known only when the workflow runs.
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
        let invalid = |error: serde_saphyr::Error| {
            let message = error.without_snippet().to_string();
            let cause = message
                .rsplit_once(" at line ")
                .map_or(&*message, |it| it.0);
            let span = error.location().map_or(0..0, |it| span_of(it, text));
            Diagnostic::error(format!("invalid YAML: {cause}")).at(Location::new(name, text, span))
        };
        let raw = serde_saphyr::from_str_with_options(text, options).map_err(invalid)?;
        let source = Source {
            name: name.to_owned(),
            text: text.to_owned(),
        };
        Ok(Self::new(raw, &Rc::new(source)))
    }

    fn new(raw: Spanned<Raw>, source: &Rc<Source>) -> Self {
        let node = |raw| Self::new(raw, source);
        let value = match raw.value {
            Raw::Null => Value::Null,
            Raw::Text(text) => Value::Text(text.into()),
            Raw::List(items) => Value::List(items.into_iter().map(node).collect()),
            Raw::Map(map) => Value::Map(map.into_iter().map(|(k, v)| (k, node(v))).collect()),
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
        let node = |json| self.with_json(json);
        self.with(match json {
            Json::Null => Value::Null,
            Json::String(text) => Value::Text(text.as_str().into()),
            Json::Array(items) => Value::List(items.iter().map(node).collect()),
            Json::Object(map) => {
                Value::Map(map.iter().map(|(k, v)| (k.clone(), node(v))).collect())
            }
            other => Value::Text(other.to_string().into()),
        })
    }

    /// The value of a key in a map. The key's case is ignored, as in GitHub's expressions.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let mut entries = self.entries().iter();
        Some(&entries.find(|(name, _)| name.eq_ignore_ascii_case(key))?.1)
    }

    pub(super) fn text_at(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub(super) fn entries_at(&self, key: &str) -> &[(String, Self)] {
        self.get(key).map_or(&[], Self::entries)
    }

    pub(super) fn entries(&self) -> &[(String, Self)] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub(super) fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(self.value, Value::Unknown)
    }

    /// Whether this node has all that `part` has, which is how a matrix's `exclude` and `include` match.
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
        let mut node = self.clone();
        if let Some(rest) = self.source.text.get(self.span.start..)
            && let Some((at, _)) = rest.match_indices(piece).nth(skip)
        {
            let start = self.span.start + at;
            node.span = start..start + piece.len();
        }
        node
    }

    pub(super) fn location(&self) -> Location {
        Location::new(&self.source.name, &self.source.text, self.span.clone())
    }
}

fn span_of(location: serde_saphyr::Location, text: &str) -> Range<usize> {
    let span = location.span();
    let size = |number: u64| usize::try_from(number).unwrap_or(0);
    // For a syntax error, the parser gives only an offset in characters.
    let by_characters = || {
        let found = text.char_indices().nth(size(span.offset()));
        found.map_or(text.len(), |(at, _)| at)
    };
    let start = span.byte_offset().map_or_else(by_characters, size);
    start..start + span.byte_len().map_or(0, size)
}

/// A parsed YAML value. `Deserialize` is written by hand because an untagged enum would lose the spans.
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
