//! `rule()`, and the callable values that it and Bazel's native rules are.

use std::hash::Hash;
use std::sync::{Arc, LazyLock, OnceLock};

use starlark::collections::StarlarkHasher;
use starlark::values::FrozenValue;

use super::declare::declare;
use super::definitions::check_providers;
use super::initializer::initialise;
use super::{attr, implicit, indirect_of, wrappers};
use crate::base::label::Label;
use crate::interp::assumed::assume_unchecked;
use crate::interp::autoload::AutoloadedRule;
use crate::interp::context::Context;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Opaque, Unknown, pairs};
use crate::model::{AttrSpec, AttrType, Base, Builtins, Origin, RuleClass};

type MakeClass = Box<dyn FnOnce() -> Option<Arc<RuleClass>> + Send>;

pub(super) struct Definition {
    /// The first global that the rule was assigned to.
    pub(super) kind: OnceLock<Arc<str>>,
    /// The rule's attributes, or `None` for a native rule that this Bazel has removed.
    pub(super) class: LazyLock<Option<Arc<RuleClass>>, MakeClass>,
    /// The .bzl file that defines the rule, or `None` for a native rule.
    pub(super) file: Option<Label>,
    /// The number of attributes that Bazel gives the rule. They come first in `class`.
    pub(super) inherited: usize,
}

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct RuleValueGen<V: ValueLifetimeless> {
    /// The rule's own initializer, and then those of its ancestors.
    initializers: Vec<V>,
    /// A dict of templates, a function that returns one, or `None`.
    outputs: V,
    /// Whether any other rule may have this one for its `parent`.
    is_extendable: bool,
    #[trace(static)]
    #[freeze(identity)]
    pub(super) definition: Arc<Definition>,
}

starlark_complex_value!(pub(crate) RuleValue);
shown_as!(RuleValueGen<V> where V, "<rule>");

pub(crate) fn native_rule(kind: &'static str, builtins: Builtins) -> FrozenRuleValue {
    recorded_rule(kind, Box::new(move || builtins.rule(kind).map(Arc::new)))
}

pub(super) fn recorded_rule(kind: &'static str, class: MakeClass) -> FrozenRuleValue {
    let definition = Definition {
        kind: OnceLock::from(Arc::from(kind)),
        class: LazyLock::new(class),
        file: None,
        inherited: 0,
    };
    FrozenRuleValue {
        initializers: Vec::new(),
        outputs: FrozenValue::new_none(),
        is_extendable: true,
        definition: Arc::new(definition),
    }
}

pub(crate) fn rule<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    #[rustfmt::skip]
    let [implementation, test, attrs, outputs, executable, analysis_test, build_setting, initializer, parent, ..] = call.bind([
        "implementation", "test?", "attrs?", "outputs?", "executable?", "=analysis_test?", "=build_setting?",
        "=initializer?", "=parent?", "=output_to_genfiles?", "=fragments?", "=host_fragments?", "=_skylark_testable?",
        "=toolchains?", "=incompatible_use_toolchain_transition?", "=doc?", "=provides?", "=exec_compatible_with?",
        "=cfg?", "=exec_groups?", "=extendable?", "=subrules?", "=dependency_resolution_rule?",
    ])?;
    let context = context(eval);
    if !context.is_loading_bzl() {
        bail!("`rule` can be called only while a .bzl file is loading, not from a macro");
    }
    implementation.function()?;
    // Before Bazel 8, only the standard rule sets may extend rules.
    if initializer.some().or(parent.some()).is_some()
        && !context.behaviour().has_rule_extension
        && context.source.repo.name.is_main()
    {
        bail!("`initializer` and `parent` need Bazel 8 or later");
    }
    let is_extension = initializer.some().or(parent.some()).is_some();
    let is_standard = context.source.repo.name.given().starts_with("rules_");
    if is_extension && !context.behaviour().has_rule_extension && !is_standard {
        assume_unchecked("`initializer` or `parent` before Bazel 8");
    }
    check_providers(call, eval)?;
    let parent_rule = RuleValue::from_value(AutoloadedRule::resolve(parent.value(), eval)?);
    if parent_rule.is_some_and(|it| !it.is_extendable) {
        assume_unchecked("a `parent` that may not let this rule extend it");
    }
    let is_extendable = match call.named("extendable")?.some() {
        Some(given) => given.value().unpack_bool() == Some(true),
        None => [outputs, build_setting, analysis_test]
            .iter()
            .all(|it| it.some().is_none()),
    };
    let is_test = test.bool_or(false)? || analysis_test.bool_or(false)?;
    let base = match (is_test, executable.bool_or(false)?) {
        (true, _) => Base::Test,
        (_, true) => Base::Executable,
        _ => Base::Plain,
    };
    let mut class = match parent_rule.and_then(|parent| parent.definition.class.as_deref()) {
        Some(class) => class.clone(),
        None => context.interpreter.base_rule(base).clone(),
    };
    let inherited = parent_rule.map_or(class.attrs.len(), |parent| parent.definition.inherited);
    class.is_open |= [parent, attrs]
        .iter()
        .any(|argument| Unknown::from_value(argument.value()).is_some());
    add_attributes(&mut class, attrs, inherited, context)?;
    add_build_setting(&mut class, build_setting);
    class.implicit.extend(implicit::of_arguments(call, eval)?);
    class.indirect.absorb(&indirect_of(call, eval)?);
    let provided = implicit::items(call.named("provides")?);
    class.provides.extend(implicit::provider_names(provided));
    if attr::is_transition(call.named("cfg")?.value()) {
        Builtins::of(context.workspace().version).add_transition_allowlist(&mut class);
    }
    let mut initializers = parent_rule.map_or(Vec::new(), |it| it.initializers.clone());
    if let Some(initializer) = initializer.some() {
        initializers.insert(0, initializer.function()?);
    }
    let definition = Definition::of(class, inherited, &context.source.label);
    Ok(call.heap.alloc(RuleValue {
        initializers,
        outputs: outputs.value(),
        is_extendable,
        definition,
    }))
}

pub(crate) fn materializer_rule<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [implementation, attrs, ..] =
        call.bind(["=implementation", "=attrs?", "=doc?", "=allow_real_deps?"])?;
    let context = context(eval);
    if !context.is_loading_bzl() {
        bail!(
            "`materializer_rule` can be called only while a .bzl file is loading, not from a macro"
        );
    }
    implementation.function()?;
    let mut class = context.interpreter.base_rule(Base::Materializer).clone();
    let inherited = class.attrs.len();
    add_attributes(&mut class, attrs, inherited, context)?;
    class.indirect = indirect_of(call, eval)?;
    Ok(call.heap.alloc(RuleValue {
        initializers: Vec::new(),
        outputs: Value::new_none(),
        is_extendable: false,
        definition: Definition::of(class, inherited, &context.source.label),
    }))
}

impl Definition {
    fn of(class: RuleClass, inherited: usize, file: &Label) -> Arc<Self> {
        let class = RuleClass {
            kind: OnceLock::new(),
            origin: Origin::File(file.clone()),
            ..class
        };
        let class: MakeClass = Box::new(move || Some(Arc::new(class)));
        Arc::new(Self {
            kind: OnceLock::new(),
            class: LazyLock::new(class),
            file: Some(file.clone()),
            inherited,
        })
    }

    /// Names the rule, unless it has a name already. Returns whether it had none.
    fn name(&self, kind: &str) -> bool {
        let is_new = self.kind.set(kind.into()).is_ok();
        if let Some(class) = &*self.class {
            let _ = class.kind.set(kind.into());
        }
        is_new
    }
}

fn add_attributes(
    class: &mut RuleClass,
    attrs: Argument,
    inherited: usize,
    context: &Context,
) -> Outcome<()> {
    for (name, attribute) in attr::declared(attrs)? {
        let attribute =
            attribute.ok_or_else(|| failure!("the attribute `{name}` of a rule cannot be None"))?;
        let index = class.attrs.get_index_of(name);
        if name == "name" || index.is_some_and(|index| index < inherited) {
            bail!("the attribute `{name}` is built into the rule, and cannot be declared again");
        }
        if attribute.sets_configurable {
            bail!("the attribute `{name}` sets `configurable`, which only a symbolic macro's may");
        }
        if attribute.has_computed_default && !name.starts_with('_') {
            bail!("the attribute `{name}` has a computed default, so its name must start with `_`");
        }
        class.has_computed_dependency |=
            attribute.has_computed_default && attribute.spec.kind.holds_labels();
        let spec = &attribute.spec;
        class.implicit.extend(implicit::of_default(name, spec));
        if attribute.has_transition {
            Builtins::of(context.workspace().version).add_transition_allowlist(class);
        }
        let attrs = if name.starts_with('_') {
            &mut class.private
        } else {
            &mut class.attrs
        };
        attrs.entry(name.into()).or_insert_with(|| spec.clone());
    }
    Ok(())
}

fn add_build_setting(class: &mut RuleClass, setting: Argument) {
    let Some(setting) = setting.some().map(Argument::value) else {
        return;
    };
    let name = Opaque::from_value(setting).and_then(Opaque::made_by);
    let name = name.unwrap_or("").trim_start_matches("config.");
    let kind = AttrType::named(&name.replace("_set", "_list")).unwrap_or(AttrType::Any);
    let fixed = |kind| AttrSpec {
        is_configurable: false,
        ..AttrSpec::new(kind)
    };
    let mut default = fixed(kind);
    default.is_mandatory = true;
    class.attrs.insert("build_setting_default".into(), default);
    class.attrs.insert("help".into(), fixed(AttrType::String));
}

/// `testing.analysis_test`, which defines a rule and declares its one target.
pub(crate) fn analysis_test<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [name, _, attrs, _, _, values] = call.bind([
        "name",
        "implementation",
        "attrs?",
        "fragments?",
        "toolchains?",
        "attr_values?",
    ])?;
    let context = context(eval);
    let mut class = context.interpreter.base_rule(Base::Test).clone();
    let inherited = class.attrs.len();
    add_attributes(&mut class, attrs, inherited, context)?;
    class.indirect = indirect_of(call, eval)?;
    let types = implicit::of_arguments(call, eval)?.into_iter();
    class.indirect.labels.extend(types.map(|it| it.label));
    class.is_made_by_a_macro = true;
    let definition = Definition::of(class, inherited, &context.calling_file(eval).label);
    definition.name(&format!("{}_test", name.value().to_str()));
    let values = values.entries()?.into_iter();
    let values = values.filter_map(|(key, value)| Some((key.unpack_str()?, value)));
    let given = values.chain([("name", name.value())]).collect();
    declare(&definition, &given, Value::new_none(), eval)
}

#[starlark_value(type = "rule")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for RuleValueGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let definition = &*self.definition;
        let kind = definition.kind.get().ok_or_else(|| {
            failure!("a rule must be assigned to a global of its .bzl file before it is called")
        })?;
        let mut given = pairs(Call::new(kind, me, arguments, eval).named_only()?);
        for initializer in &self.initializers {
            initialise(definition, initializer.to_value(), &mut given, eval)?;
        }
        if definition.file.is_none() {
            return wrappers::declare_native(definition, kind, given, eval);
        }
        declare(definition, &given, self.outputs.to_value(), eval)
    }

    fn export_as(&self, name: &str, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<()> {
        let definition = &self.definition;
        if definition.file.as_ref() != Some(&context(eval).source.label) || !definition.name(name) {
            return Ok(());
        }
        let class = definition.class.as_ref().filter(|class| !class.is_open);
        match class.map(|class| class.is_test) {
            Some(true) if !name.ends_with("_test") => {
                bail!("`{name}` is a test rule, so its name must end in `_test`")
            }
            Some(false) if name.ends_with("_test") => {
                bail!("`{name}` is not a test rule, so its name must not end in `_test`")
            }
            _ => Ok(()),
        }
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        let kind = self.definition.kind.get();
        kind.map_or("rule", |kind| kind).to_owned()
    }

    fn collect_repr(&self, out: &mut String) {
        out.push_str(match self.definition.file {
            Some(_) => "<rule",
            None => "<built-in rule",
        });
        if let Some(kind) = self.definition.kind.get() {
            out.extend([" ", kind]);
        }
        out.push('>');
    }

    // BUILD files and `native` each have their own copy of a native rule.
    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        let is_native_twin = |other: &RuleValue| {
            other.definition.file.is_none() && other.definition.kind == self.definition.kind
        };
        Ok(self.definition.file.is_none()
            && RuleValue::from_value(other).is_some_and(is_native_twin))
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        if self.definition.file.is_some() {
            Arc::as_ptr(&self.definition).hash(hasher);
        }
        Ok(())
    }
}
