//! Values that matter only to analysis, such as `cc_common` or an aspect.
//!
//! Files that define rules mention them while loading. What was recorded from Bazel is answered as
//! a fact. Every other answer comes from `guessed`, which notes an assumption first.

use std::sync::Arc;

use starlark::collections::StarlarkHasher;

use super::prelude::*;
use super::{Call, LabelValue};
use crate::interp::assumed::assume;
use crate::interp::builtins::from_json;
use crate::interp::{repos, rules};
use crate::model::{Aspect, Assumption, Builtins, Global, Indirect};

/// The types whose values cannot be opaque, since code would treat them as data.
const DATA: [&str; 9] = [
    "NoneType", "bool", "int", "float", "string", "list", "tuple", "dict", "depset",
];

/// The functions that define something, and the type of each one's result.
const CONSTRUCTORS: [(&str, &str); 9] = [
    ("analysis_test_transition", "transition"),
    ("aspect", "Aspect"),
    (
        "config_common.config_feature_flag_transition",
        "ConfigFeatureFlagTransitionFactory",
    ),
    ("config_common.toolchain_type", "toolchain_type"),
    ("configuration_field", "LateBoundDefault"),
    ("exec_group", "exec_group"),
    ("exec_transition", "transition"),
    ("subrule", "Subrule"),
    ("transition", "transition"),
];

/// What one Bazel, with its flags, says of its modules.
#[derive(Clone)]
pub(crate) struct Facts {
    pub(crate) builtins: Builtins,
    /// The values of the flags that a module reports, which override the recorded ones.
    pub(crate) reported_flags: Arc<[(&'static str, bool)]>,
}

#[derive(ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct Opaque {
    /// The expression that yields the value, such as `config.string()`.
    pub(crate) path: String,
    /// The value's type, or `None` if only Bazel knows it.
    pub(crate) type_name: Option<&'static str>,
    /// The implicit dependencies that the value gives a rule, as an aspect does.
    pub(crate) brings: Option<Arc<Aspect>>,
    pub(crate) indirect: Indirect,
    /// Whether this is a toolchain type with `mandatory = False`.
    is_optional: bool,
    facts: Facts,
}

starlark_simple_value!(Opaque);
shown_as!(Opaque, "<analysis-time value>");

impl Facts {
    pub(crate) fn opaque(&self, path: String, type_name: Option<&'static str>) -> Opaque {
        Opaque {
            path,
            type_name,
            brings: None,
            indirect: Indirect::default(),
            is_optional: false,
            facts: self.clone(),
        }
    }

    fn guessed<'v>(&self, path: String, heap: Heap<'v>) -> Value<'v> {
        let value = self.opaque(path, None);
        value.note_guess();
        heap.alloc(value)
    }

    /// The value of an expression, whose type may be known even if it was not recorded itself.
    fn value<'v>(
        &self,
        path: String,
        type_name: Option<&'static str>,
        heap: Heap<'v>,
    ) -> Value<'v> {
        if let Some((_, is_on)) = self.reported_flags.iter().find(|(known, _)| *known == path) {
            return Value::new_bool(*is_on);
        }
        match self.builtins.global(&path) {
            Some(Global::Plain(json)) => {
                from_json(&serde_json::from_str(json).unwrap_or_default(), heap)
            }
            Some(Global::Object { type_name, .. }) => self.object(path, Some(type_name), heap),
            None => self.object(path, type_name, heap),
        }
    }

    fn object<'v>(
        &self,
        path: String,
        type_name: Option<&'static str>,
        heap: Heap<'v>,
    ) -> Value<'v> {
        match type_name {
            Some(name) if !DATA.contains(&name) => heap.alloc(self.opaque(path, type_name)),
            _ => self.guessed(path, heap),
        }
    }
}

impl Opaque {
    /// Records that code has looked at the value, and may have seen something else than in Bazel.
    pub(crate) fn note_guess(&self) {
        assume(&Assumption::AnalysisValue(self.path.as_str().into()));
    }

    /// The name and type of each member, if they are known. They are not for the result of a call,
    /// which may depend on the arguments.
    fn members(&self) -> Option<impl Iterator<Item = (&'static str, &'static str)>> {
        let has_none = matches!(
            self.type_name,
            Some("builtin_function_or_method" | "function" | "Provider")
        );
        let recorded = self.facts.builtins.global(&self.path);
        (has_none || recorded.is_some()).then(|| recorded.into_iter().flat_map(Global::members))
    }

    fn result<'v>(&self, call: &Call<'v, '_>, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
        let facts = &self.facts;
        let heap = call.heap;
        let bare = format!("{}()", self.path);
        if let Some((_, type_name)) = CONSTRUCTORS.iter().find(|(name, _)| *name == self.path) {
            return Ok(heap.alloc(Opaque {
                brings: rules::brought_by(call, eval)?,
                indirect: rules::indirect_of(call, eval)?,
                is_optional: call.named("mandatory")?.value().unpack_bool() == Some(false),
                ..facts.opaque(bare, Some(type_name))
            }));
        }
        let with_arguments = format!("{}(...)", self.path);
        Ok(match facts.builtins.global(&bare) {
            _ if call.arguments.len()? == 0 && self.type_name != Some("Provider") => {
                facts.value(bare, None, heap)
            }
            Some(Global::Object { type_name, .. }) => {
                facts.object(with_arguments, Some(type_name), heap)
            }
            // An instance is no plain data, so nothing is guessed until code looks at it.
            _ if self.type_name == Some("Provider") => {
                heap.alloc(facts.opaque(with_arguments, None))
            }
            _ => facts.guessed(with_arguments, heap),
        })
    }

    fn field_of_toolchain_type<'v>(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let brought = self.brings.as_ref()?.implicit.first()?;
        match (self.type_name?, name) {
            ("toolchain_type", "mandatory") => Some(Value::new_bool(!self.is_optional)),
            ("toolchain_type", "toolchain_type") => {
                Some(heap.alloc(LabelValue(brought.label.clone())))
            }
            _ => None,
        }
    }

    /// What `str()` gives, if that was recorded.
    pub(crate) fn text(&self) -> Option<&'static str> {
        match self.facts.builtins.global(&format!("str({})", self.path))? {
            Global::Plain(json) => Some(json.trim_matches('"')),
            Global::Object { .. } => None,
        }
    }

    /// The function that returned this value, such as `config.string`.
    pub(crate) fn made_by(&self) -> Option<&str> {
        self.path
            .strip_suffix("()")
            .or_else(|| self.path.strip_suffix("(...)"))
    }
}

#[starlark_value(type = "analysis-time value")]
impl<'v> StarlarkValue<'v> for Opaque {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        if let Some(value) = self.field_of_toolchain_type(name, heap) {
            return Some(value);
        }
        let path = format!("{}.{name}", self.path);
        let Some(mut members) = self.members() else {
            return Some(self.facts.guessed(path, heap));
        };
        let (_, type_name) = members.find(|(known, _)| *known == name)?;
        Some(self.facts.value(path, Some(type_name), heap))
    }

    fn dir_attr(&self) -> Vec<String> {
        let members = self.members();
        if members.is_none() {
            self.note_guess();
        }
        let members = members.into_iter().flatten();
        members.map(|(name, _)| name.to_owned()).collect()
    }

    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let call = Call::new(&self.path, me, arguments, eval);
        rules::check_definition(&call, eval)?;
        match self.path.as_str() {
            "repository_rule" | "module_extension" | "tag_class" => repos::define(&call),
            "testing.analysis_test" => rules::analysis_test(&call, eval),
            "cc_common.internal_DO_NOT_USE().freeze" => Ok(call.bind(["/value"])?[0].value()),
            _ => self.result(&call, eval),
        }
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        self.path.clone()
    }

    // A member read twice is the same value. Whether two calls give equal results is a guess.
    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        let is_alike = Opaque::from_value(other).is_some_and(|other| other.path == self.path);
        match self.made_by() {
            None => return Ok(is_alike),
            Some("aspect" | "subrule") => {}
            Some(_) if is_alike => self.note_guess(),
            Some(_) => {}
        }
        Ok(false)
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        std::hash::Hash::hash(&self.path, hasher);
        Ok(())
    }
}
