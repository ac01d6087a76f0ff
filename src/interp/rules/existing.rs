//! `existing_rule` and `existing_rules`, whose results read like dicts and convert values only when
//! asked.

use std::sync::{Arc, OnceLock};

use serde_json::Value as Json;
use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;

use super::builder::{Declared, Rules};
use super::reflect::{Form, to_starlark};
use crate::base::label::Label;
use crate::interp::assumed::{self, assume_earlier_targets};
use crate::interp::context::function_name;
use crate::interp::dialect::Source;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Method, string};
use crate::model::{AttrSpec, AttrType, AttrValue, Base, Builtins, Part, Rule, RuleClass};
use crate::workspace;

const METHODS: [&str; 4] = ["get", "items", "keys", "values"];

#[derive(Clone, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct RuleView {
    subject: Subject,
    build_file: Arc<Source>,
    has_typed_selects: bool,
    builtins: Builtins,
    /// The classes that `class_of` gives an unexpanded call: one for other rules, and one for
    /// tests.
    common: Arc<[OnceLock<Arc<RuleClass>>; 2]>,
}

#[derive(Clone)]
enum Subject {
    /// A package's rules, and how many of them the view shows.
    Package(Rules, usize),
    Rule(Arc<Declared>),
}

/// The repositories that a WORKSPACE file has declared. It sees them as rules, each with the
/// attributes that it was given.
#[derive(Default)]
pub(crate) struct Repositories(Rules);

impl Repositories {
    pub(in crate::interp) fn add(&self, name: &str, kind: &str, arguments: &workspace::Arguments) {
        let label = Label::main("external", name);
        let attrs = arguments
            .iter()
            .map(|(name, value)| (name.as_str().into(), attribute_of(value)));
        let declared = Declared {
            target: Rule::new(label, Arc::new(RuleClass::named(kind)), attrs.collect()),
            call: None,
            generator: None,
            given_name: None,
            moment: assumed::now(),
        };
        (self.0.write().unwrap()).insert(name.to_owned(), Arc::new(declared));
    }
}

fn attribute_of(argument: &Json) -> AttrValue {
    match argument {
        Json::Null => AttrValue::None,
        Json::Bool(truth) => AttrValue::Bool(*truth),
        Json::Number(number) => AttrValue::Int(number.as_i64().unwrap_or(0)),
        Json::String(text) => AttrValue::String(text.clone()),
        Json::Array(items) => AttrValue::List(items.iter().map(attribute_of).collect()),
        Json::Object(entries) => {
            let entry =
                |(key, item): (&String, _)| (AttrValue::String(key.clone()), attribute_of(item));
            AttrValue::Dict(entries.iter().map(entry).collect())
        }
    }
}

starlark_simple_value!(RuleView);
shown_as!(RuleView, "<existing rules>");

pub(super) fn existing_rules<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    call.bind([])?;
    Ok(call.heap.alloc(RuleView::of_package(call.function, eval)?))
}

pub(super) fn existing_rule<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let name = call.bind(["/name"])?[0].str()?;
    let rules = RuleView::of_package(call.function, eval)?;
    let rule = rules.entry(&decode(name), call.heap);
    Ok(rule.unwrap_or_else(Value::new_none))
}

impl RuleView {
    /// Copies a view into a dict, for code that takes any mapping. Any other value is returned as
    /// it is.
    pub(crate) fn as_dict<'v>(value: Value<'v>, heap: Heap<'v>) -> Value<'v> {
        let Some(view) = Self::from_value(value) else {
            return value;
        };
        let entry = |key: String| Some((string(heap, &key), view.entry(&key, heap)?));
        heap.alloc(AllocDict(view.keys().into_iter().filter_map(entry)))
    }

    pub(in crate::interp) fn of_repositories(declared: &Repositories, eval: &Evaluator) -> Self {
        let count = declared.0.read().unwrap().len();
        Self::new(Subject::Package(declared.0.clone(), count), eval)
    }

    fn new(subject: Subject, eval: &Evaluator) -> Self {
        let context = context(eval);
        Self {
            subject,
            build_file: context.source.clone(),
            has_typed_selects: context.behaviour().has_typed_selects,
            builtins: Builtins::of(context.workspace().version),
            common: Arc::default(),
        }
    }

    fn of_package(function: &str, eval: &Evaluator) -> Outcome<Self> {
        let package = context(eval).package_for(function)?;
        let innermost = package.running_macros.last();
        if innermost.is_some_and(|running| !running.call.is_finalizer) {
            bail!("`{function}` cannot be called in a symbolic macro, unless it is a finalizer");
        }
        assume_earlier_targets();
        let count = package
            .rules_before_finalizers
            .unwrap_or_else(|| package.rules.read().unwrap().len());
        Ok(Self {
            build_file: package.source.clone(),
            ..Self::new(Subject::Package(package.rules.clone(), count), eval)
        })
    }

    fn keys(&self) -> Vec<String> {
        match &self.subject {
            Subject::Package(rules, count) => {
                rules.read().unwrap().keys().take(*count).cloned().collect()
            }
            Subject::Rule(rule) => {
                let class = self.class_of(&rule.target);
                let given = rule.target.attrs.iter().map(|(name, _)| name);
                let untyped = given.filter(|name| !class.attrs.contains_key(*name));
                let attributes = class.attrs.keys().chain(untyped).map(|name| &**name);
                let names = ["name", "kind"].into_iter().chain(attributes);
                names
                    .filter(|name| self.attribute(rule, name).is_some())
                    .map(str::to_owned)
                    .collect()
            }
        }
    }

    pub(in crate::interp) fn entry<'v>(&self, key: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        match &self.subject {
            Subject::Package(rules, count) => {
                let rules = rules.read().unwrap();
                let (_, _, rule) = rules.get_full(key).filter(|(index, ..)| index < count)?;
                let mut view = self.clone();
                view.subject = Subject::Rule(rule.clone());
                Some(heap.alloc(view))
            }
            Subject::Rule(rule) => {
                let package = rule.target.label.package_id();
                let form = Form::Existing(&package, self.has_typed_selects);
                Some(to_starlark(&self.attribute(rule, key)?, form, heap))
            }
        }
    }

    /// The class of a rule. An unexpanded call gets the attributes that all rules have, or all
    /// tests.
    fn class_of(&self, rule: &Rule) -> Arc<RuleClass> {
        if !rule.is_unexpanded() {
            return rule.class.clone();
        }
        let index = usize::from(rule.is_test());
        let make = || {
            Arc::new(
                self.builtins
                    .starlark_rule([Base::Plain, Base::Test][index]),
            )
        };
        self.common[index].get_or_init(make).clone()
    }

    fn attribute(&self, rule: &Declared, name: &str) -> Option<AttrValue> {
        let target = &rule.target;
        let generator = rule.generator;
        let class = self.class_of(target);
        let text = match (name, class.attrs.get(name)) {
            ("name", _) => target.label.name().to_owned(),
            ("kind", _) => target.kind().to_string(),
            ("generator_function", _) => generator.map_or("", function_name).to_owned(),
            ("generator_name" | "generator_location", _) if generator.is_none() => String::new(),
            ("generator_name", _) => rule
                .call
                .and_then(|call| self.build_file.literal_name(call))
                .unwrap_or_else(|| target.label.name().to_owned()),
            ("generator_location", _) => self.call_site(rule).unwrap_or_default(),
            (_, Some(spec))
                if spec.hides_default
                    && matches!(spec.kind, AttrType::License | AttrType::Distribs) =>
            {
                return None;
            }
            (_, spec) => {
                let default = spec
                    .filter(|spec| !spec.hides_default && spec.default != AttrValue::None)
                    .map(|spec| &spec.default);
                let mut value = target.attr(name).or(default)?.clone();
                if let (AttrValue::Concatenation(parts), Some(spec)) = (&mut value, spec) {
                    fill_none_branches(parts, spec);
                }
                return Some(value);
            }
        };
        Some(AttrValue::String(text))
    }

    fn call_site(&self, rule: &Declared) -> Option<String> {
        let (line, column) = self.build_file.opening_parenthesis(rule.call?)?;
        Some(format!("{}:{line}:{column}", self.build_file.label.path()))
    }

    fn lookup<'v>(&self, key: Value<'v>, heap: Heap<'v>) -> Option<Value<'v>> {
        self.entry(&decode(key.unpack_str()?), heap)
    }
}

/// Replaces each branch that is `None` with the zero value of the attribute's type.
fn fill_none_branches(parts: &mut [Part], spec: &AttrSpec) {
    let branches = parts.iter_mut().flat_map(Part::values_mut);
    for branch in branches.filter(|branch| **branch == AttrValue::None) {
        *branch = spec.kind.zero();
    }
}

fn method<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let view = RuleView::from_value(call.this).expect("the method was read from a view");
    let heap = call.heap;
    if call.function == "get" {
        let [key, default] = call.bind(["/key", "default?"])?;
        return Ok(view.lookup(key.value(), heap).unwrap_or(default.value()));
    }
    call.bind([])?;
    let entry = |key: &str| view.entry(key, heap).unwrap_or_else(Value::new_none);
    let item = |key: &String| match call.function {
        "keys" => string(heap, key),
        "values" => entry(key),
        _ => heap.alloc((string(heap, key), entry(key))),
    };
    Ok(heap.alloc(AllocList(view.keys().iter().map(item))))
}

#[starlark_value(type = "Map")]
impl<'v> StarlarkValue<'v> for RuleView {
    fn at(&self, key: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        let missing = || failure!("there is no key {key}").suggest(&key.to_str(), self.keys());
        Ok(self.lookup(key, heap).ok_or_else(missing)?)
    }

    fn is_in(&self, key: Value<'v>) -> Outcome<bool> {
        let Some(key) = key.unpack_str().map(decode) else {
            return Ok(false);
        };
        Ok(match &self.subject {
            Subject::Package(rules, count) => {
                let index = rules.read().unwrap().get_index_of(&*key);
                index.is_some_and(|index| index < *count)
            }
            Subject::Rule(rule) => self.attribute(rule, &key).is_some(),
        })
    }

    fn iterate_collect(&self, heap: Heap<'v>) -> Outcome<Vec<Value<'v>>> {
        Ok(self.keys().iter().map(|key| string(heap, key)).collect())
    }

    fn length(&self) -> Outcome<i32> {
        let length = match self.subject {
            Subject::Package(_, count) => count,
            Subject::Rule(_) => self.keys().len(),
        };
        Ok(i32::try_from(length).unwrap_or(i32::MAX))
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let name = METHODS.into_iter().find(|known| *known == name)?;
        Some(Method::bound(heap.alloc(self.clone()), name, method, heap))
    }

    fn dir_attr(&self) -> Vec<String> {
        METHODS.map(str::to_owned).into()
    }

    fn collect_repr(&self, out: &mut String) {
        match &self.subject {
            Subject::Package(..) => out.push_str("<native.ExistingRulesView object>"),
            Subject::Rule(rule) => {
                let name = rule.target.label.name();
                out.extend(["<native.ExistingRuleView for target '", name, "'>"]);
            }
        }
    }
}
