//! A target as a protocol buffer, or as the JSON of one.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use sha2::{Digest, Sha256};

use super::flatten::{Merge, entries, flatten, items};
use super::messages::{self, Branch, Entry, ListEntry, TargetType, Tristate, ValueType};
use super::{
    Attribute, Description, Details, RuleDetails, Spelling, groups, license_parts, tristate_name,
};
use crate::base::label::Label;
use crate::model::{AttrType, AttrValue, Part};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// The targets together form one `QueryResult`.
    Whole,
    /// Each `Target` comes after its length.
    Delimited,
    /// Each `Target` is a line of JSON.
    Json,
}

/// What Bazel's `--proto:` flags ask for.
#[expect(clippy::struct_excessive_bools, reason = "Bazel's independent flags")]
pub(crate) struct Options {
    pub(crate) has_defaults: bool,
    pub(crate) flattens_selects: bool,
    pub(crate) has_locations: bool,
    pub(crate) has_inputs_and_outputs: bool,
    pub(crate) has_stacks: bool,
    pub(crate) has_attribute_hash: bool,
    /// Whether the hash of a rule's attributes covers the code that defines its class.
    pub(crate) hashes_definition: bool,
    /// The only attributes to show, unless all are.
    pub(crate) attributes: Option<Vec<String>>,
}

pub(crate) struct Writer<'a> {
    pub(crate) encoding: Encoding,
    pub(crate) options: &'a Options,
    pub(crate) spelling: Spelling<'a>,
}

impl Writer<'_> {
    pub(crate) fn write(&self, description: &Description, out: &mut Vec<u8>) {
        let target = self.target(description);
        match self.encoding {
            // Joining the encodings of several results gives one result with all their targets.
            Encoding::Whole => {
                let target = vec![target];
                out.extend(messages::QueryResult { target }.encode_to_vec());
            }
            Encoding::Delimited => out.extend(target.encode_length_delimited_to_vec()),
            Encoding::Json => {
                serde_json::to_writer(&mut *out, &target).expect("a message is plain data");
                out.push(b'\n');
            }
        }
    }

    fn target(&self, description: &Description) -> messages::Target {
        let spelling = self.spelling;
        let name = Some(spelling.label(description.label));
        let location = (description.location.as_ref())
            .filter(|_| self.options.has_locations)
            .map(|place| spelling.text(place.to_string()));
        let mut target = messages::Target::default();
        let kind = match &description.details {
            Details::Rule(rule) => {
                target.rule = Some(messages::Rule {
                    name,
                    location,
                    ..self.rule(rule)
                });
                TargetType::Rule
            }
            Details::Source {
                visibility,
                build_file,
            } => {
                let build_file = build_file.as_ref();
                target.source_file = Some(messages::SourceFile {
                    name,
                    location,
                    subinclude: spelling.labels(build_file.iter().flat_map(|it| &it.loads)),
                    package_group: spelling.labels(groups(visibility)),
                    visibility_label: spelling.labels(visibility),
                    feature: spelling.texts(build_file.map_or(&[], |it| &it.features)),
                    package_contains_errors: build_file.map(|_| false),
                });
                TargetType::SourceFile
            }
            Details::Generated { rule } => {
                target.generated_file = Some(messages::GeneratedFile {
                    name,
                    generating_rule: Some(spelling.label(rule)),
                    location,
                });
                TargetType::GeneratedFile
            }
            Details::PackageGroup { packages, includes } => {
                target.package_group = Some(messages::PackageGroup {
                    name,
                    contained_package: spelling.texts(packages),
                    included_package_group: spelling.labels(*includes),
                });
                TargetType::PackageGroup
            }
            Details::EnvironmentGroup(group) => {
                target.environment_group = Some(messages::EnvironmentGroup {
                    name,
                    environment: spelling.labels(&group.environments),
                    default: spelling.labels(&group.defaults),
                });
                TargetType::EnvironmentGroup
            }
        };
        target.r#type = Some(kind.into());
        target
    }

    fn rule(&self, rule: &RuleDetails) -> messages::Rule {
        let options = self.options;
        let spelling = self.spelling;
        let is_shown = |it: &&Attribute| {
            let is_listed = |names: &Vec<String>| names.iter().any(|name| *name == it.name);
            (options.has_defaults || it.is_explicit)
                && options.attributes.as_ref().is_none_or(is_listed)
        };
        let mut attribute = self.sorted(rule.attributes.iter().filter(is_shown));
        if options.has_attribute_hash {
            attribute.push(made_up("$internal_attr_hash", self.attribute_hash(rule)));
        }
        if let Some(hash) = rule.implementation_hash {
            attribute.push(made_up("$rule_implementation_hash", hash.to_owned()));
        }
        attribute.extend(self.sorted(rule.of_aspects.iter()));
        let mut message = messages::Rule {
            rule_class: Some(spelling.text(rule.kind)),
            attribute,
            default_setting: spelling.texts(&rule.features),
            instantiation_stack: spelling.texts(&rule.stack),
            ..messages::Rule::default()
        };
        if options.has_inputs_and_outputs {
            message.rule_input = spelling.labels(rule.aspect_inputs().iter().chain(&rule.inputs));
            message.rule_output = spelling.labels(&rule.outputs);
        }
        message
    }

    /// A hash of all that defines a rule, apart from its place in the BUILD file.
    fn attribute_hash(&self, rule: &RuleDetails) -> String {
        let attributes = rule.attributes.iter();
        let hashed = attributes.filter(|it| it.name != "generator_location");
        let code = (rule.implementation_hash).filter(|_| self.options.hashes_definition);
        let message = messages::Rule {
            name: code.map(str::to_owned),
            rule_class: Some(rule.kind.to_owned()),
            attribute: hashed.map(|it| self.attribute(it, false)).collect(),
            default_setting: rule.features.clone(),
            ..messages::Rule::default()
        };
        BASE64_STANDARD.encode(Sha256::digest(message.encode_to_vec()))
    }

    fn sorted<'a>(
        &self,
        attributes: impl Iterator<Item = &'a Attribute<'a>>,
    ) -> Vec<messages::Attribute> {
        let mut attributes: Vec<_> = attributes.collect();
        attributes.sort_by_key(|it| &it.name);
        let message = |it| self.attribute(it, self.options.flattens_selects);
        attributes.into_iter().map(message).collect()
    }

    fn attribute(&self, attribute: &Attribute, flattens_selects: bool) -> messages::Attribute {
        let kind = attribute.kind;
        let value_type = value_type(kind, attribute.is_nodep);
        let mut message = match &*attribute.value {
            AttrValue::Concatenation(parts) if !flattens_selects => messages::Attribute {
                r#type: Some(ValueType::SelectorList.into()),
                selector_list: Some(messages::SelectorList {
                    r#type: Some(value_type.into()),
                    elements: parts.iter().map(|it| self.selector(kind, it)).collect(),
                }),
                ..messages::Attribute::default()
            },
            value => messages::Attribute {
                r#type: Some(value_type.into()),
                ..self.plain(
                    kind,
                    &flatten(kind, value, Merge::KeepLast).unwrap_or_default(),
                )
            },
        };
        message.name = Some(attribute.name.to_string());
        message.explicitly_specified = Some(attribute.is_explicit);
        message.nodep = says_whether_nodep(value_type).then_some(attribute.is_nodep);
        message
    }

    fn plain(&self, kind: AttrType, value: &AttrValue) -> messages::Attribute {
        let held = self.value(kind, value);
        // Outside a select, Bazel also gives a truth value as a number and as a word.
        let (int_value, string_value) = match (kind, value) {
            (AttrType::Bool, AttrValue::Bool(truth)) => {
                (Some(i32::from(*truth)), Some(truth.to_string()))
            }
            (AttrType::Tristate, AttrValue::Int(number)) => {
                (integer(value), Some(tristate_name(*number).to_lowercase()))
            }
            _ => (held.int_value, held.string_value),
        };
        messages::Attribute {
            int_value,
            string_value,
            string_list_value: held.string_list_value,
            license: held.license,
            string_dict_value: held.string_dict_value,
            label_list_dict_value: held.label_list_dict_value,
            string_list_dict_value: held.string_list_dict_value,
            boolean_value: held.boolean_value,
            tristate_value: held.tristate_value,
            int_list_value: held.int_list_value,
            label_dict_unary_value: held.label_dict_unary_value,
            label_keyed_string_dict_value: held.label_keyed_string_dict_value,
            ..messages::Attribute::default()
        }
    }

    /// Bazel shows a plain operand as a select that has only the default branch.
    fn selector(&self, kind: AttrType, part: &Part) -> messages::Selector {
        let branch = |condition: String, value: &AttrValue| {
            let is_none = *value == AttrValue::None;
            let zero = is_none.then(|| kind.zero());
            Branch {
                label: Some(condition),
                is_default_value: Some(is_none),
                ..self.value(kind, zero.as_ref().unwrap_or(value))
            }
        };
        let default = Label::main("conditions", "default");
        let cases = match part {
            Part::Value(value) => vec![(&default, value)],
            Part::Select(cases) => cases.iter().map(|(it, value)| (it, value)).collect(),
        };
        messages::Selector {
            has_default_value: Some(cases.iter().any(|(condition, _)| **condition == default)),
            entries: (cases.into_iter())
                .map(|(condition, value)| branch(self.spelling.label(condition), value))
                .collect(),
            no_match_error: Some(String::new()),
        }
    }

    /// Puts a value in the field for its type.
    fn value(&self, kind: AttrType, value: &AttrValue) -> Branch {
        let spelling = self.spelling;
        let pairs = || {
            let entry = |(key, item): &(_, _)| {
                Some(Entry {
                    key: Some(spelling.scalar(key)?),
                    value: Some(spelling.scalar(item)?),
                })
            };
            entries(value).iter().filter_map(entry).collect()
        };
        let lists = || {
            let entry = |(key, item): &(_, _)| {
                Some(ListEntry {
                    key: Some(spelling.scalar(key)?),
                    value: spelling.scalars(item),
                })
            };
            entries(value).iter().filter_map(entry).collect()
        };
        let mut held = Branch::default();
        match (value_type(kind, false), value) {
            (ValueType::Boolean, AttrValue::Bool(truth)) => held.boolean_value = Some(*truth),
            (ValueType::Tristate, AttrValue::Int(number)) => {
                let state = match number {
                    0 => Tristate::No,
                    1.. => Tristate::Yes,
                    _ => Tristate::Auto,
                };
                held.tristate_value = Some(state.into());
            }
            (ValueType::Integer, _) => held.int_value = integer(value),
            (ValueType::IntegerList, _) => {
                held.int_list_value = items(value).iter().filter_map(integer).collect();
            }
            (ValueType::License, AttrValue::List(_)) => {
                let (license_type, exception) = license_parts(spelling.scalars(value));
                held.license = Some(messages::License {
                    license_type,
                    exception,
                });
            }
            (ValueType::StringDict, _) => held.string_dict_value = pairs(),
            (ValueType::LabelDictUnary, _) => held.label_dict_unary_value = pairs(),
            (ValueType::LabelKeyedStringDict, _) => held.label_keyed_string_dict_value = pairs(),
            (ValueType::StringListDict, _) => held.string_list_dict_value = lists(),
            (ValueType::LabelListDict, _) => held.label_list_dict_value = lists(),
            (_, AttrValue::List(_)) => held.string_list_value = spelling.scalars(value),
            _ => held.string_value = spelling.scalar(value),
        }
        held
    }
}

/// An attribute that only the output has.
fn made_up(name: &str, value: String) -> messages::Attribute {
    messages::Attribute {
        name: Some(name.to_owned()),
        r#type: Some(ValueType::String.into()),
        string_value: Some(value),
        ..messages::Attribute::default()
    }
}

fn integer(value: &AttrValue) -> Option<i32> {
    match value {
        AttrValue::Int(number) => i32::try_from(*number).ok(),
        _ => None,
    }
}

/// Bazel gives labels that are no dependencies the type of strings.
fn value_type(kind: AttrType, is_nodep: bool) -> ValueType {
    match kind {
        AttrType::Bool => ValueType::Boolean,
        AttrType::Tristate => ValueType::Tristate,
        AttrType::Int => ValueType::Integer,
        AttrType::Label if !is_nodep => ValueType::Label,
        AttrType::String | AttrType::Label => ValueType::String,
        AttrType::Output => ValueType::Output,
        AttrType::License => ValueType::License,
        AttrType::Distribs => ValueType::DistributionSet,
        AttrType::List(AttrType::Int) => ValueType::IntegerList,
        AttrType::List(AttrType::Output) => ValueType::OutputList,
        AttrType::List(AttrType::Label) if !is_nodep => ValueType::LabelList,
        AttrType::List(_) => ValueType::StringList,
        AttrType::Dict(AttrType::Label, _) => ValueType::LabelKeyedStringDict,
        AttrType::Dict(_, AttrType::Label) => ValueType::LabelDictUnary,
        AttrType::Dict(_, AttrType::List(AttrType::Label)) => ValueType::LabelListDict,
        AttrType::Dict(_, AttrType::List(_)) => ValueType::StringListDict,
        AttrType::Dict(..) => ValueType::StringDict,
        AttrType::Any => ValueType::Unknown,
    }
}

fn says_whether_nodep(value_type: ValueType) -> bool {
    matches!(
        value_type,
        ValueType::String
            | ValueType::Label
            | ValueType::Output
            | ValueType::StringList
            | ValueType::LabelList
            | ValueType::OutputList
            | ValueType::DistributionSet
            | ValueType::LabelDictUnary
            | ValueType::LabelKeyedStringDict
    )
}
