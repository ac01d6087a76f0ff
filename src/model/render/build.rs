//! A target as BUILD text, laid out as buildifier would.

use std::fmt::Write;

use crate::base::label::{Label, PackageId};
use crate::model::{AttrValue, Origin, Package, Part, Rule};

/// The attributes that buildifier puts first and last. The others come between, alphabetically.
const FIRST: [&str; 9] = [
    "size", "timeout", "testonly", "src", "srcdir", "srcs", "out", "outs", "hdrs",
];
const LAST: [&str; 7] = [
    "destdir",
    "exports",
    "runtime_deps",
    "deps",
    "implementation",
    "implements",
    "alwayslink",
];

struct Writer<'a> {
    out: &'a mut String,
    home: &'a PackageId,
    /// Whether a name in this package reads best after a colon, as a rule's does and a file's does
    /// not.
    wants_colon: &'a dyn Fn(&str) -> bool,
    /// Whether to write `# do not sort` in lists that buildifier would reorder.
    protects_order: bool,
}

pub(super) fn target(out: &mut String, package: &Package, target: &Rule, protects_order: bool) {
    for frame in &target.stack {
        let _ = writeln!(out, "# {frame}");
    }
    if let Origin::Absent(file) = &target.class.origin {
        let _ = writeln!(out, "# Not expanded: {file} is absent.");
    }
    let name = quote(target.label.name());
    let _ = writeln!(out, "{}(\n    name = {name},", target.kind());
    let mut attrs: Vec<_> = target.attrs.iter().collect();
    attrs.sort_by_key(|(name, _)| {
        let position = |list: &[&str]| list.iter().position(|known| *known == &**name);
        (position(&LAST), position(&FIRST).unwrap_or(FIRST.len()))
    });
    for (attr, value) in attrs {
        let _ = write!(out, "    {attr} = ");
        let is_dependency = attr.ends_with("deps") || &**attr == "visibility";
        let wants_colon = |name: &str| {
            is_dependency || (package.rule(name).is_some() && name != target.label.name())
        };
        let protects_order = protects_order && !matches!(&**attr, "args" | "member_args");
        Writer {
            out,
            home: &package.id,
            wants_colon: &wants_colon,
            protects_order,
        }
        .value(value, 1);
        out.push_str(",\n");
    }
    out.push_str(")\n");
}

/// Writes a value as Starlark, with the labels of `home` shortened.
pub(crate) fn value_text(value: &AttrValue, home: &PackageId) -> String {
    let mut out = String::new();
    Writer {
        out: &mut out,
        home,
        wants_colon: &|_| true,
        protects_order: false,
    }
    .value(value, 0);
    out
}

impl Writer<'_> {
    fn value(&mut self, value: &AttrValue, depth: usize) {
        match value {
            AttrValue::None => self.out.push_str("None"),
            AttrValue::Bool(truth) => self.out.push_str(if *truth { "True" } else { "False" }),
            AttrValue::Int(number) => self.out.push_str(&number.to_string()),
            AttrValue::String(text) if text.trim().contains('\n') => {
                self.out.push_str(&quote_lines(text));
            }
            AttrValue::String(text) => self.out.push_str(&quote(text)),
            AttrValue::Label(label) => {
                let wants_colon = self.wants_colon;
                self.label(label, || wants_colon(label.name()));
            }
            AttrValue::Unknown(expression) => self
                .out
                .push_str(&format!("unknown({})", quote(expression.text()))),
            AttrValue::List(items) if items.len() < 2 => {
                self.out.push('[');
                for item in items {
                    self.value(item, depth);
                }
                self.out.push(']');
            }
            AttrValue::List(items) => {
                self.out.push('[');
                if self.protects_order && !self.is_in_buildifiers_order(items) {
                    self.new_line(depth + 1);
                    self.out.push_str("# do not sort");
                }
                self.lines(items, depth, |this, item| this.value(item, depth + 1));
                self.out.push(']');
            }
            AttrValue::Dict(entries) => {
                self.dict(entries, depth, |this, key| this.value(key, depth + 1));
            }
            AttrValue::Concatenation(parts) => self.select(parts, depth),
        }
    }

    /// Buildifier sorts plain names, `:local`, `//other` and `@external` apart, each by its pieces,
    /// and drops repeats.
    fn is_in_buildifiers_order(&self, items: &[AttrValue]) -> bool {
        let key = |item: &AttrValue| {
            let mut text = String::new();
            Writer {
                out: &mut text,
                ..*self
            }
            .value(item, 0);
            let text = text.trim_matches('"');
            let group = [":", "//", "@"].iter().position(|it| text.starts_with(it));
            let pieces: Vec<_> = text.split(['.', ':']).map(str::to_owned).collect();
            (group, pieces)
        };
        items.iter().map(key).is_sorted_by(|a, b| a < b)
    }

    fn select(&mut self, parts: &[Part], depth: usize) {
        let is_dict = |value: &AttrValue| matches!(value, AttrValue::Dict(_));
        let of_dicts = parts.iter().any(|part| match part {
            Part::Value(value) => is_dict(value),
            Part::Select(cases) => cases.iter().any(|(_, value)| is_dict(value)),
        });
        // Plain values before the first select would merge when read back, so one of them is
        // written as a select.
        let is_plain = |part: &Part| matches!(part, Part::Value(value) if !matches!(value, AttrValue::Unknown(_)));
        let starts_plain = parts.iter().take(2).all(is_plain);
        let as_select = starts_plain.then(|| parts.len().min(2) - 1);
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                self.out.push_str(if of_dicts { " | " } else { " + " });
            }
            match part {
                Part::Select(cases) => self.cases(cases, depth),
                Part::Value(value) if as_select == Some(index) || *value == AttrValue::None => {
                    let default = Label::main("conditions", "default");
                    self.cases(&[(default, value.clone())], depth);
                }
                Part::Value(value) => self.value(value, depth),
            }
        }
    }

    fn cases(&mut self, cases: &[(Label, AttrValue)], depth: usize) {
        self.out.push_str("select(");
        self.dict(cases, depth, |this, condition| {
            this.label(condition, || true);
        });
        self.out.push(')');
    }

    fn dict<K>(
        &mut self,
        entries: &[(K, AttrValue)],
        depth: usize,
        write_key: impl Fn(&mut Self, &K),
    ) {
        self.out.push('{');
        self.lines(entries, depth, |this, (key, value)| {
            write_key(this, key);
            this.out.push_str(": ");
            this.value(value, depth + 1);
        });
        self.out.push('}');
    }

    fn lines<T>(&mut self, items: &[T], depth: usize, write: impl Fn(&mut Self, &T)) {
        for item in items {
            self.new_line(depth + 1);
            write(self, item);
            self.out.push(',');
        }
        if !items.is_empty() {
            self.new_line(depth);
        }
    }

    fn new_line(&mut self, depth: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("    ", depth));
    }

    fn label(&mut self, label: &Label, wants_colon: impl Fn() -> bool) {
        let package = label.package();
        let name = label.name();
        let repo = label.repo().written();
        let is_special = matches!(package, "conditions" | "visibility") && repo.is_empty();
        let text = if label.is_in(self.home) && !is_special {
            let colon = wants_colon() || name.starts_with('@') || name.ends_with("...");
            [if colon { ":" } else { "" }, name].concat()
        } else {
            let at = match repo {
                "" if self.home.repo.is_main() || is_special => "",
                _ if repo.contains(['+', '~']) => "@@",
                _ => "@",
            };
            if package.is_empty() && name == repo {
                format!("{at}{repo}")
            } else if package.rsplit('/').next() == Some(name) {
                [at, repo, "//", package].concat()
            } else {
                [at, repo, "//", package, ":", name].concat()
            }
        };
        self.out.push_str(&quote(&text));
    }
}

/// Quotes `text` as a Starlark string on one line.
pub(crate) fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    let is_special = |byte: u8| byte.is_ascii_control() | (byte == b'"') | (byte == b'\\');
    if text.bytes().fold(false, |found, it| found | is_special(it)) {
        text.chars().for_each(|it| escape(&mut out, it));
    } else {
        out.push_str(text);
    }
    out.push('"');
    out
}

/// Quotes `text` as a triple-quoted Starlark string that keeps its lines.
fn quote_lines(text: &str) -> String {
    let mut out = String::from("\"\"\"");
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            ('"', Some(next)) if *next != '"' => out.push('"'),
            ('\n', _) => out.push('\n'),
            // Editors strip a space at the end of a line.
            (' ', Some('\n')) => out.push_str("\\040"),
            _ => escape(&mut out, character),
        }
    }
    out + "\"\"\""
}

fn escape(out: &mut String, character: char) {
    match character {
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        _ if character.is_ascii_control() => {
            out.push_str(&format!("\\{:03o}", u32::from(character)));
        }
        _ => out.push(character),
    }
}
