//! The modules `json` and `proto`.

use num_bigint::BigInt;
use serde_json::Value as Json;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::list::AllocList;

use super::Functions;
use super::core::as_float;
use crate::base::limits::exceeded;
use crate::interp::rules::RuleView;
use crate::interp::text::{byte_to_char, decode, encode, is_byte};
use crate::interp::values::prelude::*;
use crate::interp::values::{
    Call, LabelValue, Printer, Record, Unknown, float_text, sequence, type_name,
};
use crate::workspace::Workspace;

pub(super) const JSON: Functions = &[
    ("decode", json_decode),
    ("encode", |call, eval| {
        let [x] = call.bind(["/x"])?;
        Ok(call.heap.alloc(encoded(x.value(), Style::Bazel, eval)?))
    }),
    ("encode_indent", indent),
    ("indent", indent),
];
pub(super) const PROTO: Functions = &[("encode_text", |call, eval| {
    text_proto(call.bind(["/x"])?[0].value(), eval)
})];

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Keys are sorted, and what JSON cannot hold is an error.
    Bazel,
    /// Keys keep their order, and what JSON cannot hold is written as a string.
    Lenient,
}

/// Encodes any value as JSON, for bzlgen's own use and output.
pub(crate) fn to_json<'v>(value: Value<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<String> {
    encoded(value, Style::Lenient, eval).map(|text| decode(&text).into_owned())
}

fn encoded<'v>(value: Value<'v>, style: Style, eval: &Evaluator<'v, '_, '_>) -> Outcome<String> {
    let workspace = context(eval).workspace();
    let mut encoder = Encoder {
        printer: Printer::new(workspace),
        workspace,
        heap: eval.heap(),
        style,
    };
    encoder.value(value, 0).map(|()| encoder.printer.out)
}

struct Encoder<'v, 'w> {
    printer: Printer<'v, 'w>,
    workspace: &'w Workspace,
    heap: Heap<'v>,
    style: Style,
}

impl<'v> Encoder<'v, '_> {
    fn value(&mut self, value: Value<'v>, depth: usize) -> Outcome<()> {
        check_depth(depth, self.workspace)?;
        let is_lenient = self.style == Style::Lenient;
        let value = RuleView::as_dict(value, self.heap);
        match (value.get_type(), members(value)) {
            ("NoneType", _) => self.printer.push("null"),
            ("bool", _) if value.to_bool() => self.printer.push("true"),
            ("bool", _) => self.printer.push("false"),
            ("int" | "float", _) if as_float(value).is_none_or(f64::is_finite) => {
                self.printer.repr(value)
            }
            ("string", _) => self.string(value.unpack_str().unwrap_or("")),
            (_, Some(mut members)) => {
                if !is_lenient {
                    members.sort_by_key(|(name, _)| *name);
                }
                self.sequence("{}", members, |this, (name, member)| {
                    this.string(name)?;
                    this.printer.push(":")?;
                    this.value(member, depth + 1)
                })
            }
            ("list" | "tuple" | "range" | "set", _) => {
                self.sequence("[]", value.iterate(self.heap)?, |this, item| {
                    this.value(item, depth + 1)
                })
            }
            _ => match (Unknown::from_value(value), LabelValue::from_value(value)) {
                (Some(unknown), _) => self.string(&unknown.marker()),
                (_, Some(label)) if is_lenient => self.string(&encode(label.0.as_str())),
                _ if is_lenient => self.string(&Printer::repr_of(value, self.workspace)?),
                _ => bail!("JSON cannot hold this {}", type_name(value)),
            },
        }
    }

    fn string(&mut self, text: &str) -> Outcome<()> {
        self.printer.push(&Json::from(text).to_string())
    }

    fn sequence<T>(
        &mut self,
        brackets: &str,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Outcome<()>,
    ) -> Outcome<()> {
        self.printer.push(&brackets[..1])?;
        for (index, item) in items.into_iter().enumerate() {
            self.printer.push(if index == 0 { "" } else { "," })?;
            write(self, item)?;
        }
        self.printer.push(&brackets[1..])
    }
}

fn check_depth(depth: usize, workspace: &Workspace) -> Outcome<()> {
    let limit = workspace.settings.limits.nesting;
    if depth > limit {
        return Err(exceeded("a value is nested too deeply to encode", "nesting", limit).into());
    }
    Ok(())
}

/// The fields of a struct, or the entries of a dict whose keys are strings.
fn members(value: Value<'_>) -> Option<Vec<(&str, Value<'_>)>> {
    match Record::from_value(value) {
        Some(record) => Some(record.fields().collect()),
        None => DictRef::from_value(value)?
            .iter()
            .map(|(key, member)| Some((key.unpack_str()?, member)))
            .collect(),
    }
}

fn json_decode<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [text, default] = call.bind(["/x", "default?"])?;
    let keeps_characters = context(eval).behaviour().text_is_latin_1;
    // The text's own bytes pass through as they are, so any other character came from an escape.
    let unescaped = |character: char| match u8::try_from(character) {
        _ if is_byte(character) => character.to_string(),
        Ok(byte) if keeps_characters => byte_to_char(byte).to_string(),
        _ if keeps_characters => character.to_string(),
        _ => encode(&character.to_string()).into_owned(),
    };
    let text_of = |text: &str| {
        if text.is_ascii() {
            text.to_owned()
        } else {
            text.chars().map(unescaped).collect()
        }
    };
    match (serde_json::from_str(text.str()?), default.given) {
        (Ok(json), _) => Ok(converted(&json, &text_of, call.heap)),
        (Err(_), Some(default)) => Ok(default),
        (Err(error), None) => bail!("the text is not JSON: {error}"),
    }
}

pub(crate) fn from_json<'v>(json: &Json, heap: Heap<'v>) -> Value<'v> {
    converted(json, &|text| encode(text).into_owned(), heap)
}

fn converted<'v>(json: &Json, text_of: &dyn Fn(&str) -> String, heap: Heap<'v>) -> Value<'v> {
    let inner = |item| converted(item, text_of, heap);
    match json {
        Json::Null => Value::new_none(),
        Json::Bool(truth) => Value::new_bool(*truth),
        Json::Number(number) => match number.to_string().parse::<BigInt>() {
            Ok(whole) => heap.alloc(whole),
            Err(_) => heap.alloc(number.to_string().parse().unwrap_or(f64::NAN)),
        },
        Json::String(text) => heap.alloc(text_of(text)),
        Json::Array(items) => heap.alloc(AllocList(items.iter().map(inner))),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, it)| (text_of(key), inner(it)));
            heap.alloc(AllocDict(entries))
        }
    }
}

fn indent<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [x, prefix, step] = call.bind(["/x", "=prefix?", "=indent?"])?;
    let prefix = prefix.str_or("")?;
    let step = step.str_or("\t")?;
    let text = if call.function == "indent" {
        if serde_json::from_str::<serde::de::IgnoredAny>(x.str()?).is_err() {
            crate::interp::assumed::assume_unchecked("`json.indent` of malformed JSON");
        }
        x.str()?.to_owned()
    } else {
        encoded(x.value(), Style::Bazel, eval)?
    };
    let mut printer = Printer::new(context(eval).workspace());
    let mut depth = 0_usize;
    let mut previous = ' ';
    let mut characters = text.chars();
    while let Some(character) = characters.find(|character| !character.is_ascii_whitespace()) {
        let follows_opening = matches!(previous, '[' | '{');
        let is_closing = matches!(character, ']' | '}');
        depth = (depth + usize::from(follows_opening))
            .checked_sub(is_closing.into())
            .ok_or_else(|| failure!("the text is not JSON"))?;
        if previous == ',' || follows_opening != is_closing {
            printer.push(&format!("\n{prefix}{}", step.repeat(depth)))?;
        }
        printer.out.push(character);
        if character == ':' {
            printer.out.push(' ');
        }
        let mut is_in_string = character == '"';
        let mut is_escaped = false;
        while is_in_string {
            let inside = characters
                .next()
                .ok_or_else(|| failure!("the text is not JSON"))?;
            printer.out.push(inside);
            is_in_string = inside != '"' || is_escaped;
            is_escaped = inside == '\\' && !is_escaped;
        }
        previous = character;
    }
    if depth > 0 || matches!(previous, '[' | '{' | ' ') {
        bail!("the text is not JSON");
    }
    Ok(call.heap.alloc(printer.out))
}

/// `to_json` and `to_proto` on a struct.
pub(super) fn struct_method<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    call.bind([])?;
    if call.function == "to_json" {
        Ok(call.heap.alloc(encoded(call.this, Style::Bazel, eval)?))
    } else {
        text_proto(call.this, eval)
    }
}

fn text_proto<'v>(message: Value<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let workspace = context(eval).workspace();
    let Some(record) = Record::from_value(message) else {
        let found = type_name(message);
        bail!("a text proto is made from a struct, not {found}");
    };
    let mut printer = Printer::new(workspace);
    proto_fields(&mut printer, record.fields().collect(), 0, workspace)
        .map(|()| eval.heap().alloc(printer.out))
}

fn proto_fields<'v>(
    printer: &mut Printer<'v, '_>,
    fields: Vec<(&'v str, Value<'v>)>,
    depth: usize,
    workspace: &Workspace,
) -> Outcome<()> {
    check_depth(depth, workspace)?;
    let margin = "  ".repeat(depth);
    for (name, field) in fields.into_iter().filter(|(_, field)| !field.is_none()) {
        let nested = |printer: &mut Printer<'v, '_>, inner| {
            printer.push(&format!("{margin}{name} {{\n"))?;
            proto_fields(printer, inner, depth + 1, workspace)?;
            printer.push(&format!("{margin}}}\n"))
        };
        if let Some(dict) = DictRef::from_value(field) {
            dict.iter().try_for_each(|(key, value)| {
                nested(printer, vec![("key", key), ("value", value)])
            })?;
            continue;
        }
        for &item in sequence(field).unwrap_or(&[field]) {
            let text = match (Record::from_value(item), item.unpack_str(), item.get_type()) {
                (Some(record), ..) => {
                    nested(printer, record.fields().collect())?;
                    continue;
                }
                (_, Some(text), _) => {
                    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
                    format!("\"{}\"", escaped.replace('\n', "\\n"))
                }
                (.., "bool" | "int") => item.to_str().to_lowercase(),
                (.., "float") => float_text(as_float(item).unwrap_or(0.0)).replace("+inf", "inf"),
                _ => bail!(
                    "a text proto cannot hold the {} in `{name}`",
                    type_name(item)
                ),
            };
            printer.push(&format!("{margin}{name}: {text}\n"))?;
        }
    }
    Ok(())
}
