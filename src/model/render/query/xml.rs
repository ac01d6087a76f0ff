//! Targets as XML, laid out as Bazel lays them out.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;

use quick_xml::events::{BytesStart, Event};

use super::flatten::{Merge, entries, flatten, items};
use super::{
    Attribute, Description, Details, RuleDetails, Spelling, groups, license_parts, tristate_name,
};
use crate::model::{AttrType, AttrValue};

/// Version 1.1 is Bazel's, and lets a string hold control characters.
const DECLARATION: &str = "<?xml version=\"1.1\" encoding=\"UTF-8\" standalone=\"no\"?>\n";

/// What Bazel's `--xml:` flags ask for.
pub(crate) struct Options {
    pub(crate) has_defaults: bool,
    pub(crate) has_line_numbers: bool,
}

pub(crate) struct Writer<'a> {
    pub(crate) options: &'a Options,
    pub(crate) spelling: Spelling<'a>,
}

struct Element {
    tag: &'static str,
    /// Bazel sorts an element's attributes by name.
    attributes: BTreeMap<&'static str, String>,
    children: Vec<Element>,
}

/// The text before the targets and the text after them.
pub(crate) fn frame(is_empty: bool) -> (String, &'static str) {
    let (close, end) = if is_empty {
        ("/>", "\n")
    } else {
        (">", "\n</query>\n")
    };
    (format!("{DECLARATION}<query version=\"2\"{close}"), end)
}

impl Writer<'_> {
    pub(crate) fn write(&self, description: &Description, out: &mut Vec<u8>) {
        let element = self.target(description);
        let write = || {
            let mut writer = quick_xml::Writer::new_with_indent(Vec::new(), b' ', 4);
            // Opening the root indents the target by one level. `frame` has the root's text.
            writer.write_event(Event::Start(BytesStart::new("query")))?;
            writer.get_mut().clear();
            element.write(&mut writer).map(|()| writer.into_inner())
        };
        out.extend(write().expect("writing to memory does not fail"));
    }

    fn target(&self, description: &Description) -> Element {
        let spelling = self.spelling;
        let label_list = |name, labels| list(name, "label", spelling.labels(labels));
        let mut element = match &description.details {
            Details::Rule(rule) => self.rule(rule),
            Details::Source {
                visibility,
                build_file,
            } => {
                let mut element = Element::new("source-file");
                if let Some(file) = build_file {
                    element = element.with("package_contains_errors", "false");
                    element.add_named("load", spelling.labels(&file.loads));
                    element.add_named("feature", spelling.texts(&file.features));
                }
                element.add_named("package-group", spelling.labels(groups(visibility)));
                element.add_named("visibility-label", spelling.labels(visibility));
                element
            }
            Details::Generated { rule } => {
                Element::new("generated-file").with("generating-rule", spelling.label(rule))
            }
            Details::PackageGroup { packages, includes } => {
                Element::new("package-group").holding([
                    label_list("includes", *includes),
                    list("packages", "string", spelling.texts(packages)),
                ])
            }
            Details::EnvironmentGroup(group) => Element::new("environment-group").holding([
                label_list("environments", &group.environments),
                label_list("defaults", &group.defaults),
            ]),
        };
        if let Some(place) = &description.location {
            let location = if self.options.has_line_numbers {
                place.to_string()
            } else {
                place.file.clone()
            };
            element = element.with("location", spelling.text(location));
        }
        element.with("name", spelling.label(description.label))
    }

    fn rule(&self, rule: &RuleDetails) -> Element {
        let spelling = self.spelling;
        let is_shown = |it: &&Attribute| it.is_explicit || self.options.has_defaults;
        let attributes = rule.attributes.iter().filter(is_shown);
        let mut element = Element::new("rule")
            .with("class", spelling.text(rule.kind))
            .holding(attributes.map(|it| self.attribute(it)));
        element.add_named("rule-input", spelling.labels(&rule.inputs));
        element.add_named("rule-input", spelling.labels(&rule.aspect_inputs()));
        element.add_named("rule-output", spelling.labels(&rule.outputs));
        element.add_named("rule-default-setting", spelling.texts(&rule.features));
        element
    }

    fn attribute(&self, attribute: &Attribute) -> Element {
        let kind = attribute.kind;
        let element = match flatten(kind, &attribute.value, Merge::KeepFirst) {
            Some(value) => self.value(kind, &value),
            None => Element::new(tag(kind)).with("configurable", "yes"),
        };
        element.with("name", &*attribute.name)
    }

    fn value(&self, kind: AttrType, value: &AttrValue) -> Element {
        let element = Element::new(tag(kind));
        let is_known = |it: &&AttrValue| !matches!(it, AttrValue::Unknown(_));
        match (kind, value) {
            (AttrType::List(item), _) => {
                let known = items(value).iter().filter(is_known);
                element.holding(known.map(|it| self.value(*item, it)))
            }
            (AttrType::Dict(key_kind, item_kind), _) => {
                let pair = |(key, item): &(_, _)| {
                    let both = [self.value(*key_kind, key), self.value(*item_kind, item)];
                    Element::new("pair").holding(both)
                };
                element.holding(entries(value).iter().map(pair))
            }
            (AttrType::Distribs, _) => {
                element.holding(valued("distribution", self.spelling.scalars(value)))
            }
            (AttrType::License, _) => {
                let (types, exceptions) = license_parts(self.spelling.scalars(value));
                element.holding([
                    list("exceptions", "label", exceptions),
                    list("license-types", "string", types),
                ])
            }
            (AttrType::Tristate, AttrValue::Int(number)) => {
                element.with("value", tristate_name(*number))
            }
            _ => match self.spelling.scalar(value) {
                Some(text) => element.with("value", text),
                None => element,
            },
        }
    }
}

fn tag(kind: AttrType) -> &'static str {
    match kind {
        AttrType::Bool => "boolean",
        AttrType::List(_) | AttrType::Distribs => "list",
        AttrType::Dict(..) => "dict",
        AttrType::Any => "unknown",
        scalar => scalar.name(),
    }
}

fn list(name: &str, item_tag: &'static str, texts: Vec<String>) -> Element {
    let items = valued(item_tag, texts);
    Element::new("list").with("name", name).holding(items)
}

fn valued(tag: &'static str, texts: Vec<String>) -> impl Iterator<Item = Element> {
    (texts.into_iter()).map(move |text| Element::new(tag).with("value", text))
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self {
            tag,
            attributes: BTreeMap::new(),
            children: Vec::new(),
        }
    }

    fn with(mut self, attribute: &'static str, value: impl Into<String>) -> Self {
        self.attributes.insert(attribute, value.into());
        self
    }

    fn holding(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    fn add_named(&mut self, tag: &'static str, names: Vec<String>) {
        let child = |name| Self::new(tag).with("name", name);
        self.children.extend(names.into_iter().map(child));
    }

    fn write(&self, writer: &mut quick_xml::Writer<Vec<u8>>) -> io::Result<()> {
        let mut start = BytesStart::new(self.tag);
        for (name, value) in &self.attributes {
            start.push_attribute((name.as_bytes(), escaped(value).as_bytes()));
        }
        if self.children.is_empty() {
            return writer.write_event(Event::Empty(start));
        }
        writer.write_event(Event::Start(start.borrow()))?;
        self.children.iter().try_for_each(|it| it.write(writer))?;
        writer.write_event(Event::End(start.to_end()))
    }
}

/// Escapes the value of an attribute. The library leaves control characters as they are, and a
/// reader would then turn a line break into a space.
fn escaped(text: &str) -> Cow<'_, str> {
    let marked_up = quick_xml::escape::partial_escape(text);
    let is_special = |letter: char| letter < ' ' || letter == '"';
    if !marked_up.contains(is_special) {
        return marked_up;
    }
    let mut out = String::new();
    for letter in marked_up.chars() {
        match letter {
            '"' => out.push_str("&quot;"),
            // No version of XML has a way to write this character.
            '\0' => out.push(char::REPLACEMENT_CHARACTER),
            ..' ' => _ = write!(out, "&#{};", u32::from(letter)),
            _ => out.push(letter),
        }
    }
    out.into()
}
