//! `str()`, `repr()` and `type()`, as Bazel gives them.

use std::fmt::Write;

use starlark::values::dict::DictRef;
use starlark::values::float::StarlarkFloat;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;

use super::prelude::*;
use super::select::content_type;
use super::{
    Builtin, Cases, Depset, LabelValue, Method, Namespace, Object, Opaque, Provider, Record,
    Select, Set, Unknown,
};
use crate::base::limits::exceeded;
use crate::interp::autoload::AutoloadedRule;
use crate::interp::repos::{Definition, PathValue};
use crate::model::Use;
use crate::workspace::Workspace;

/// A value longer than this is broken over lines for people to read.
const READABLE_WIDTH: usize = 72;

pub(crate) fn type_name(value: Value<'_>) -> &'static str {
    match value.get_type() {
        "function" if value.parameters_spec().is_none() => "builtin_function_or_method",
        "namespace" => {
            Namespace::from_value(value).map_or("namespace", |namespace| namespace.type_name)
        }
        "analysis-time value" => Opaque::from_value(value)
            .and_then(|opaque| opaque.type_name)
            .unwrap_or("struct"),
        "object" => Object::from_value(value).map_or("object", |object| object.type_name),
        "definition" => Definition::from_value(value).map_or("definition", Definition::type_name),
        // Nearly all autoloaded rules are macros.
        "autoloaded rule" => "function",
        name => name,
    }
}

pub(crate) fn float_text(number: f64) -> String {
    if number.is_nan() {
        return "nan".to_owned();
    }
    if number.is_infinite() {
        return format!("{number:+}");
    }
    if number == 0.0 || (1e-4..1e17).contains(&number.abs()) {
        let fraction = if number.fract() == 0.0 { ".0" } else { "" };
        return format!("{number}{fraction}");
    }
    if number.is_subnormal() {
        crate::interp::assumed::assume_unchecked("a subnormal float");
    }
    let text = format!("{number:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

pub(crate) struct Printer<'v, 'w> {
    pub(crate) out: String,
    workspace: &'w Workspace,
    /// The containers being printed, to cut a cycle short.
    open: Vec<Value<'v>>,
    /// The indentation, when long values are broken over lines.
    indent: Option<usize>,
}

impl<'v, 'w> Printer<'v, 'w> {
    pub(crate) fn new(workspace: &'w Workspace) -> Self {
        Self {
            out: String::new(),
            workspace,
            open: Vec::new(),
            indent: None,
        }
    }

    pub(crate) fn repr_of(value: Value<'v>, workspace: &'w Workspace) -> Outcome<String> {
        let mut printer = Self::new(workspace);
        printer.repr(value).map(|()| printer.out)
    }

    /// Prints as `repr` does, but with a line for each item of a long container.
    pub(crate) fn readable(value: Value<'v>, workspace: &'w Workspace) -> Outcome<String> {
        let mut printer = Self {
            indent: Some(0),
            ..Self::new(workspace)
        };
        printer.repr(value).map(|()| printer.out)
    }

    pub(crate) fn push(&mut self, text: &str) -> Outcome<()> {
        let limit = self.workspace.settings.limits.size;
        if self.out.len() + text.len() > limit {
            return Err(exceeded("a string grows too long", "size", limit).into());
        }
        self.out.push_str(text);
        Ok(())
    }

    pub(crate) fn str(&mut self, value: Value<'v>) -> Outcome<()> {
        if let Some(text) = value.unpack_str() {
            self.push(text)
        } else if let Some(label) = LabelValue::from_value(value) {
            self.push(&label.text(self.workspace))
        } else if let Some(unknown) = Unknown::from_value(value) {
            self.push(&unknown.marker())
        } else if let Some(path) = PathValue::from_value(value) {
            self.push(&path.text())
        } else {
            // Bazel does not count the outermost value when it looks for a cycle here.
            self.contents(value)
        }
    }

    pub(crate) fn repr(&mut self, value: Value<'v>) -> Outcome<()> {
        if let Some(text) = value.unpack_str() {
            return self.quoted(text);
        }
        if self.open.iter().any(|open| open.ptr_eq(value)) {
            return self.push("...");
        }
        let limit = self.workspace.settings.limits.nesting;
        if self.open.len() >= limit {
            return Err(exceeded("a value is nested too deeply to print", "nesting", limit).into());
        }
        if self.indent.is_some() {
            let line = Self::repr_of(value, self.workspace)?;
            if line.len() <= READABLE_WIDTH {
                return self.push(&line);
            }
        }
        self.open.push(value);
        self.contents(value)?;
        self.open.pop();
        Ok(())
    }

    fn quoted(&mut self, text: &str) -> Outcome<()> {
        self.out.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => self.out.extend(['\\', character]),
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                ..' ' => _ = write!(self.out, "\\x{:02x}", u32::from(character)),
                _ => self.out.push(character),
            }
        }
        self.push("\"")
    }

    fn contents(&mut self, value: Value<'v>) -> Outcome<()> {
        if let Some(rule) = AutoloadedRule::from_value(value) {
            rule.note_guess();
        }
        if let Some(list) = ListRef::from_value(value) {
            self.items("[", list.iter(), "]", Self::repr)
        } else if let Some(tuple) = TupleRef::from_value(value) {
            let needs_comma = tuple.len() == 1 && self.indent.is_none();
            let end = if needs_comma { ",)" } else { ")" };
            self.items("(", tuple.iter(), end, Self::repr)
        } else if let Some(dict) = DictRef::from_value(value) {
            self.items("{", dict.iter(), "}", Self::entry)
        } else if let Some(set) = Set::from_value(value) {
            if value.to_bool() {
                self.items("set([", set.items(), "])", Self::repr)
            } else {
                self.push("set()")
            }
        } else if let Some(record) = Record::from_value(value) {
            self.items("struct(", record.fields(), ")", |this, (name, field)| {
                this.out.extend([name, " = "]);
                this.repr(field)
            })
        } else if let Some(cases) = Cases::from_value(value) {
            self.items("select({", cases.iter(), "})", Self::entry)
        } else if let Some(select) = Select::from_value(value) {
            self.sum(&select.parts())
        } else if let Some(unknown) = Unknown::from_value(value) {
            unknown.record(Use::Value);
            if unknown.is_joined() {
                self.sum(&unknown.parts())
            } else {
                self.push(&unknown.text())
            }
        } else if let Some(depset) = Depset::from_value(value) {
            let end = match depset.shape.order {
                "default" => "])".to_owned(),
                order => format!("], order = \"{order}\")"),
            };
            self.items("depset([", depset.to_list()?, &end, Self::repr)
        } else {
            self.push(&atom(value))
        }
    }

    fn entry(&mut self, (key, value): (Value<'v>, Value<'v>)) -> Outcome<()> {
        self.repr(key)?;
        self.push(": ")?;
        self.repr(value)
    }

    fn sum(&mut self, parts: &[Value<'v>]) -> Outcome<()> {
        let is_union =
            self.workspace.behaviour.prints_unions && content_type(parts[0]) == Some("dict");
        let operator = if is_union { " | " } else { " + " };
        for (index, part) in parts.iter().enumerate() {
            self.push(if index == 0 { "" } else { operator })?;
            self.repr(*part)?;
        }
        Ok(())
    }

    fn items<T>(
        &mut self,
        start: &str,
        items: impl IntoIterator<Item = T>,
        end: &str,
        write: impl Fn(&mut Self, T) -> Outcome<()>,
    ) -> Outcome<()> {
        self.push(start)?;
        let outer = self.indent;
        self.indent = outer.map(|indent| indent + 4);
        for (index, item) in items.into_iter().enumerate() {
            match self.indent {
                Some(indent) => _ = write!(self.out, "\n{:indent$}", ""),
                None if index > 0 => self.push(", ")?,
                None => {}
            }
            write(self, item)?;
            self.push(if outer.is_some() { "," } else { "" })?;
        }
        self.indent = outer;
        if let Some(indent) = outer {
            let _ = write!(self.out, "\n{:indent$}", "");
        }
        self.push(end)
    }
}

/// Prints a value that holds no others.
fn atom(value: Value<'_>) -> String {
    if let Some(number) = value.downcast_ref::<StarlarkFloat>() {
        return float_text(number.0);
    }
    if let Some(builtin) = Builtin::from_value(value)
        .or_else(|| Method::from_value(value).map(|method| &method.builtin))
    {
        return match builtin.owner {
            Some(owner) => format!("<built-in method {} of {owner} value>", builtin.name),
            None => format!("<built-in function {}>", builtin.name),
        };
    }
    if Provider::from_value(value).is_some_and(Provider::is_struct) {
        return "<function struct>".to_owned();
    }
    if let Some(definition) = Definition::from_value(value) {
        return definition.guessed_text();
    }
    if let Some(opaque) = Opaque::from_value(value) {
        if let Some(text) = opaque.text() {
            return text.to_owned();
        }
        opaque.note_guess();
        // Bazel defines these two in Starlark.
        return match (type_name(value), opaque.path.as_str()) {
            ("Provider", "JavaInfo" | "PyInfo") => "<provider>".to_owned(),
            ("Provider", name) => format!("<function {name}>"),
            (other, _) => format!("<{}>", other.to_lowercase()),
        };
    }
    let text = value.to_repr();
    match (value.get_type(), text.rsplit_once('.')) {
        // starlark-rust writes `file.name`, and knows a file by its label.
        ("function", Some((file, name))) if value.parameters_spec().is_some() => {
            format!("<function {name} from {file}>")
        }
        ("function", _) => {
            let name = value.function_name().unwrap_or(&text);
            let owner = match name {
                "append" | "extend" | "insert" | "remove" => "list",
                "items" | "keys" | "popitem" | "values" => "dict",
                _ => "string",
            };
            format!("<built-in method {name} of {owner} value>")
        }
        _ => text,
    }
}
