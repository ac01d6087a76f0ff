//! The messages of Bazel's query results, with the fields that bzlgen fills. Names and numbers are
//! those of the package `blaze_query`, so a tool decodes them with the schema that it already has.

#![expect(
    clippy::struct_field_names,
    reason = "the names are those of Bazel's schema"
)]

use serde::{Serialize, Serializer};

/// Declares a message. Its JSON leaves out the fields that are not set, as Bazel's does.
macro_rules! message {
    ($name:ident { $($(#[$extra:meta])* $field:ident: $type:ty = [$($wire:tt)*],)* }) => {
        #[derive(prost::Message, Serialize)]
        #[serde(rename_all = "camelCase")]
        pub(super) struct $name {
            $(
                #[prost($($wire)*)]
                #[serde(skip_serializing_if = "Field::is_unset")]
                $(#[$extra])*
                pub(super) $field: $type,
            )*
        }
    };
}

trait Field {
    fn is_unset(&self) -> bool;
}

impl<T> Field for Option<T> {
    fn is_unset(&self) -> bool {
        self.is_none()
    }
}

impl<T> Field for Vec<T> {
    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

/// Declares an enumeration, which is a number on the wire and a name in JSON.
macro_rules! enumeration {
    ($name:ident { $($variant:ident = $number:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, prost::Enumeration, Serialize)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        pub(super) enum $name {
            $($variant = $number,)*
        }
    };
}

#[expect(
    clippy::ref_option,
    clippy::trivially_copy_pass_by_ref,
    reason = "serde's signature"
)]
fn by_name<E: TryFrom<i32> + Serialize, S: Serializer>(
    number: &Option<i32>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let variant = number.and_then(|it| E::try_from(it).ok());
    variant.serialize(serializer)
}

enumeration!(TargetType {
    Rule = 1,
    SourceFile = 2,
    GeneratedFile = 3,
    PackageGroup = 4,
    EnvironmentGroup = 5,
});

enumeration!(ValueType {
    Integer = 1,
    String = 2,
    Label = 3,
    Output = 4,
    StringList = 5,
    LabelList = 6,
    OutputList = 7,
    DistributionSet = 8,
    License = 9,
    StringDict = 10,
    LabelListDict = 12,
    StringListDict = 13,
    Boolean = 14,
    Tristate = 15,
    IntegerList = 16,
    Unknown = 18,
    LabelDictUnary = 19,
    SelectorList = 20,
    LabelKeyedStringDict = 21,
});

enumeration!(Tristate {
    No = 0,
    Yes = 1,
    Auto = 2,
});

message!(QueryResult {
    target: Vec<Target> = [message, repeated, tag = "1"],
});

message!(Target {
    #[serde(serialize_with = "by_name::<TargetType, _>")]
    r#type: Option<i32> = [int32, optional, tag = "1"],
    rule: Option<Rule> = [message, optional, tag = "2"],
    source_file: Option<SourceFile> = [message, optional, tag = "3"],
    generated_file: Option<GeneratedFile> = [message, optional, tag = "4"],
    package_group: Option<PackageGroup> = [message, optional, tag = "5"],
    environment_group: Option<EnvironmentGroup> = [message, optional, tag = "6"],
});

message!(Rule {
    name: Option<String> = [string, optional, tag = "1"],
    rule_class: Option<String> = [string, optional, tag = "2"],
    location: Option<String> = [string, optional, tag = "3"],
    attribute: Vec<Attribute> = [message, repeated, tag = "4"],
    rule_input: Vec<String> = [string, repeated, tag = "5"],
    rule_output: Vec<String> = [string, repeated, tag = "6"],
    default_setting: Vec<String> = [string, repeated, tag = "7"],
    instantiation_stack: Vec<String> = [string, repeated, tag = "13"],
});

message!(SourceFile {
    name: Option<String> = [string, optional, tag = "1"],
    location: Option<String> = [string, optional, tag = "2"],
    subinclude: Vec<String> = [string, repeated, tag = "3"],
    package_group: Vec<String> = [string, repeated, tag = "4"],
    visibility_label: Vec<String> = [string, repeated, tag = "5"],
    feature: Vec<String> = [string, repeated, tag = "6"],
    package_contains_errors: Option<bool> = [bool, optional, tag = "9"],
});

message!(GeneratedFile {
    name: Option<String> = [string, optional, tag = "1"],
    generating_rule: Option<String> = [string, optional, tag = "2"],
    location: Option<String> = [string, optional, tag = "3"],
});

message!(PackageGroup {
    name: Option<String> = [string, optional, tag = "1"],
    contained_package: Vec<String> = [string, repeated, tag = "2"],
    included_package_group: Vec<String> = [string, repeated, tag = "3"],
});

message!(EnvironmentGroup {
    name: Option<String> = [string, optional, tag = "1"],
    environment: Vec<String> = [string, repeated, tag = "2"],
    default: Vec<String> = [string, repeated, tag = "3"],
});

message!(Attribute {
    name: Option<String> = [string, optional, tag = "1"],
    #[serde(serialize_with = "by_name::<ValueType, _>")]
    r#type: Option<i32> = [int32, optional, tag = "2"],
    int_value: Option<i32> = [int32, optional, tag = "3"],
    string_value: Option<String> = [string, optional, tag = "5"],
    string_list_value: Vec<String> = [string, repeated, tag = "6"],
    license: Option<License> = [message, optional, tag = "7"],
    string_dict_value: Vec<Entry> = [message, repeated, tag = "8"],
    label_list_dict_value: Vec<ListEntry> = [message, repeated, tag = "10"],
    string_list_dict_value: Vec<ListEntry> = [message, repeated, tag = "11"],
    explicitly_specified: Option<bool> = [bool, optional, tag = "13"],
    boolean_value: Option<bool> = [bool, optional, tag = "14"],
    #[serde(serialize_with = "by_name::<Tristate, _>")]
    tristate_value: Option<i32> = [int32, optional, tag = "15"],
    int_list_value: Vec<i32> = [int32, repeated, packed = "false", tag = "17"],
    label_dict_unary_value: Vec<Entry> = [message, repeated, tag = "19"],
    nodep: Option<bool> = [bool, optional, tag = "20"],
    selector_list: Option<SelectorList> = [message, optional, tag = "21"],
    label_keyed_string_dict_value: Vec<Entry> = [message, repeated, tag = "22"],
});

message!(SelectorList {
    #[serde(serialize_with = "by_name::<ValueType, _>")]
    r#type: Option<i32> = [int32, optional, tag = "1"],
    elements: Vec<Selector> = [message, repeated, tag = "2"],
});

message!(Selector {
    entries: Vec<Branch> = [message, repeated, tag = "1"],
    has_default_value: Option<bool> = [bool, optional, tag = "2"],
    no_match_error: Option<String> = [string, optional, tag = "3"],
});

message!(Branch {
    label: Option<String> = [string, optional, tag = "1"],
    int_value: Option<i32> = [int32, optional, tag = "2"],
    string_value: Option<String> = [string, optional, tag = "3"],
    boolean_value: Option<bool> = [bool, optional, tag = "4"],
    #[serde(serialize_with = "by_name::<Tristate, _>")]
    tristate_value: Option<i32> = [int32, optional, tag = "5"],
    string_list_value: Vec<String> = [string, repeated, tag = "6"],
    license: Option<License> = [message, optional, tag = "7"],
    string_dict_value: Vec<Entry> = [message, repeated, tag = "8"],
    label_list_dict_value: Vec<ListEntry> = [message, repeated, tag = "10"],
    string_list_dict_value: Vec<ListEntry> = [message, repeated, tag = "11"],
    int_list_value: Vec<i32> = [int32, repeated, packed = "false", tag = "13"],
    label_dict_unary_value: Vec<Entry> = [message, repeated, tag = "15"],
    is_default_value: Option<bool> = [bool, optional, tag = "16"],
    label_keyed_string_dict_value: Vec<Entry> = [message, repeated, tag = "17"],
});

message!(License {
    license_type: Vec<String> = [string, repeated, tag = "1"],
    exception: Vec<String> = [string, repeated, tag = "2"],
});

message!(Entry {
    key: Option<String> = [string, optional, tag = "1"],
    value: Option<String> = [string, optional, tag = "2"],
});

message!(ListEntry {
    key: Option<String> = [string, optional, tag = "1"],
    value: Vec<String> = [string, repeated, tag = "2"],
});
