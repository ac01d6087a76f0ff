//! The attributes that XML and protocol buffers show of a rule, with their values.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};

use crate::base::label::Label;
use crate::graph::deps::EdgeKinds;
use crate::graph::query::attribute_text::visibility_of;
use crate::model::render::query::Attribute;
use crate::model::{
    Aspect, AttrSpec, AttrType, AttrValue, Builtins, Implicit, Owner, Package, Part, Rule,
    RuleClass, ShownAttribute, Target,
};

const HASH: &str = "$rule_implementation_hash";
const LABELS: AttrType = AttrType::List(&AttrType::Label);

/// The attributes of a class: Bazel's, and then the class's own.
pub(super) struct Schema {
    attributes: Vec<ShownAttribute>,
    /// The attributes of the aspects that a native rule applies.
    of_aspects: Vec<ShownAttribute>,
    /// The name of the macro that Bazel wraps around a native rule, if it does.
    wrapper: Option<String>,
    /// The hash of a rule that Bazel itself defines in Starlark.
    pub(super) recorded_hash: Option<String>,
}

impl Schema {
    pub(super) fn of(class: &RuleClass, builtins: Builtins) -> Self {
        let mut all = IndexMap::new();
        let mut add = |it: ShownAttribute| {
            // Bazel has two spellings for what Starlark calls `_name`.
            all.entry(it.name.replace(':', "$")).or_insert(it);
        };
        let recorded = builtins.shown_attributes(class).into_iter();
        let (of_class, of_aspects): (Vec<_>, _) = recorded.partition(|it| it.owner == Owner::Class);
        of_class.into_iter().for_each(&mut add);
        add(declared("name", &AttrSpec::new(AttrType::String)));
        let own = class.attrs.iter().chain(&class.private);
        (own.filter(|(_, spec)| !spec.is_dropped)).for_each(|(name, it)| add(declared(name, it)));
        // Transitions and subrules bring attributes that the class does not declare.
        for (name, kind, default) in defaults(class.implicit.iter()) {
            add(ShownAttribute {
                name,
                kind,
                is_nodep: false,
                default,
                owner: Owner::Class,
            });
        }
        let hash = all.shift_remove(HASH);
        let generator = all
            .get("generator_function")
            .and_then(|it| it.default.as_text());
        Self {
            wrapper: generator.filter(|it| !it.is_empty()).map(str::to_owned),
            attributes: all.into_values().collect(),
            of_aspects,
            recorded_hash: hash.and_then(|it| Some(it.default.as_text()?.to_owned())),
        }
    }

    pub(super) fn attributes<'a>(
        &'a self,
        package: &'a Package,
        rule: &'a Rule,
    ) -> Vec<Attribute<'a>> {
        let typed = self.attributes.iter().map(|shown| {
            let value = self.value(shown, package, rule);
            Attribute {
                name: shown.name.as_str().into(),
                kind: known_type(shown.kind, &value),
                is_nodep: shown.is_nodep,
                is_explicit: self.is_explicit(&shown.name, rule),
                value,
            }
        });
        // An unexpanded call takes any argument, and so does the equivalent of a rule set's rule.
        let is_listed = |name: &str| self.attributes.iter().any(|it| it.name == name);
        let further = rule.attrs.iter().filter(|(name, _)| !is_listed(name));
        let untyped = further.map(|(name, value)| Attribute {
            name: (&**name).into(),
            kind: known_type(AttrType::Any, value),
            is_nodep: false,
            is_explicit: true,
            value: Cow::Borrowed(value),
        });
        typed.chain(untyped).collect()
    }

    pub(super) fn of_native_aspects(
        &self,
        kinds: EdgeKinds,
    ) -> impl Iterator<Item = Attribute<'_>> {
        let is_counted = move |it: &&ShownAttribute| {
            kinds.implicit && (kinds.tool || it.owner == Owner::Aspect { is_tool: false })
        };
        (self.of_aspects.iter().filter(is_counted)).map(|it| Attribute {
            name: it.name.as_str().into(),
            kind: it.kind,
            is_nodep: false,
            is_explicit: false,
            value: Cow::Borrowed(&it.default),
        })
    }

    fn is_explicit(&self, name: &str, rule: &Rule) -> bool {
        match name {
            "name" => true,
            "$implicit_tests" => rule.leaves("tests").is_empty(),
            "generator_name" | "generator_function" | "generator_location" => {
                self.wrapper.is_some() || is_from_a_macro(rule)
            }
            _ => rule.attr(name).is_some(),
        }
    }

    fn value<'a>(
        &self,
        shown: &'a ShownAttribute,
        package: &'a Package,
        rule: &'a Rule,
    ) -> Cow<'a, AttrValue> {
        let name = shown.name.as_str();
        let value = match name {
            "visibility" if rule.attr(name).is_none() || rule.macro_call.is_some() => {
                Some(list(visibility_of(package, Target::Rule(rule))))
            }
            "$config_dependencies" => {
                let set = self.attributes.iter().filter_map(|it| rule.attr(&it.name));
                let conditions: IndexSet<_> = set.flat_map(AttrValue::conditions).collect();
                Some(list(conditions.into_iter().cloned()))
            }
            "$implicit_tests" => Some(list(
                package.implicit_tests(rule).map(|it| it.label.clone()),
            )),
            "$is_executable" if rule.kind() == "genrule" => package.value(rule, "executable"),
            ":alias" if rule.is_label_flag() => package.value(rule, "build_setting_default"),
            "generator_name" | "generator_function" | "generator_location" => match &self.wrapper {
                Some(wrapper) if !is_from_a_macro(rule) => of_wrapper(name, wrapper, package, rule),
                _ => package.value(rule, name),
            },
            "name" => package.value(rule, name),
            "timeout" if rule.is_test() => package.value(rule, name),
            _ => (rule.attr(name).or_else(|| of_package(shown, package, rule))).map(Cow::Borrowed),
        };
        value.unwrap_or(Cow::Borrowed(&shown.default))
    }
}

fn is_from_a_macro(rule: &Rule) -> bool {
    (rule.site.as_ref()).is_some_and(|site| site.generator.is_some())
}

/// A `generator_` attribute of a rule whose only macro is Bazel's own `wrapper`.
fn of_wrapper(
    attribute: &str,
    wrapper: &str,
    package: &Package,
    rule: &Rule,
) -> Option<Cow<'static, AttrValue>> {
    let site = rule.site.as_ref()?;
    let text = match attribute {
        "generator_name" => rule.label.name().to_owned(),
        "generator_function" => wrapper.to_owned(),
        _ => format!(
            "{}:{}:{}",
            package.build_label().path(),
            site.line,
            site.column
        ),
    };
    Some(Cow::Owned(AttrValue::String(text)))
}

/// The default that a package gives to an attribute.
fn of_package<'a>(
    shown: &ShownAttribute,
    package: &'a Package,
    rule: &'a Rule,
) -> Option<&'a AttrValue> {
    let defaults = &package.defaults;
    let name = shown.name.as_str();
    if defaults.attrs.iter().any(|(it, _)| *it == name) {
        return package.default_value(rule, name);
    }
    match (name, shown.kind) {
        ("licenses", AttrType::License) => package.inherited_licenses(rule),
        ("testonly", _) if package.id.path.starts_with("javatests/") => {
            Some(&AttrValue::Bool(true))
        }
        _ => None,
    }
}

/// The attributes of some aspects that hold dependencies.
pub(super) fn of_aspects(aspects: &[&Aspect], kinds: EdgeKinds) -> Vec<Attribute<'static>> {
    let counted = |it: &&Implicit| kinds.tool || !it.is_tool;
    let all = (aspects.iter()).flat_map(|it| defaults(it.implicit.iter().filter(counted)));
    let mut attributes = Vec::<Attribute>::new();
    for (name, kind, value) in all {
        if !(attributes.iter()).any(|it| it.name == name && *it.value == value) {
            attributes.push(Attribute {
                name: name.into(),
                kind,
                is_nodep: false,
                is_explicit: false,
                value: Cow::Owned(value),
            });
        }
    }
    attributes
}

/// Groups implicit dependencies into the name, type and default of each attribute that holds some.
fn defaults<'a>(
    implicit: impl Iterator<Item = &'a Implicit>,
) -> Vec<(String, AttrType, AttrValue)> {
    let mut by_name = IndexMap::<_, Vec<&Implicit>>::new();
    for dependency in implicit {
        if let Some(name) = &dependency.attribute {
            by_name
                .entry(shown_name(name))
                .or_default()
                .push(dependency);
        }
    }
    let attribute = |(name, held): (String, Vec<&Implicit>)| match held[..] {
        [only] if !only.is_listed => (name, AttrType::Label, AttrValue::Label(only.label.clone())),
        _ => (
            name,
            LABELS,
            list(held.iter().map(|it| it.label.clone())).into_owned(),
        ),
    };
    by_name.into_iter().map(attribute).collect()
}

fn declared(name: &str, spec: &AttrSpec) -> ShownAttribute {
    let is_computed = spec.hides_default && name.starts_with('_');
    ShownAttribute {
        name: shown_name(name),
        kind: spec.kind,
        is_nodep: spec.is_nodep,
        owner: Owner::Class,
        default: if is_computed {
            AttrValue::None
        } else {
            spec.default.clone()
        },
    }
}

fn shown_name(name: &str) -> String {
    match name.strip_prefix('_') {
        Some(private) => format!("${private}"),
        None => name.to_owned(),
    }
}

fn list(labels: impl IntoIterator<Item = Label>) -> Cow<'static, AttrValue> {
    let items = labels.into_iter().map(AttrValue::Label);
    Cow::Owned(AttrValue::List(items.collect()))
}

/// The type of an attribute, which is taken from its value if no class declares one.
fn known_type(declared: AttrType, value: &AttrValue) -> AttrType {
    const STRINGS: AttrType = AttrType::List(&AttrType::String);
    if declared != AttrType::Any {
        return declared;
    }
    let is_list = |value: &AttrValue| matches!(value, AttrValue::List(_));
    match value {
        AttrValue::Bool(_) => AttrType::Bool,
        AttrValue::Int(_) => AttrType::Int,
        AttrValue::String(_) => AttrType::String,
        AttrValue::Label(_) => AttrType::Label,
        AttrValue::List(_) => STRINGS,
        AttrValue::Dict(entries) if entries.iter().any(|(_, it)| is_list(it)) => {
            AttrType::Dict(&AttrType::String, &STRINGS)
        }
        AttrValue::Dict(_) => AttrType::Dict(&AttrType::String, &AttrType::String),
        AttrValue::Concatenation(parts) => {
            let operands = parts.iter().flat_map(Part::values);
            let mut kinds = operands.map(|it| known_type(declared, it));
            kinds.find(|it| *it != declared).unwrap_or(declared)
        }
        AttrValue::None | AttrValue::Unknown(_) => declared,
    }
}
