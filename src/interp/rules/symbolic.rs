//! Symbolic macros: `macro()`, its calls, and finalizers.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use starlark::codemap::Span;
use starlark::collections::StarlarkHasher;
use starlark::environment::Module;
use starlark::values::FrozenValue;
use starlark::values::list::{AllocList, ListRef};

use super::attr;
use super::builder::{PackageBuilder, outermost_call};
use super::declare::{check_visibility, convert_all, special_visibility, target_name};
use super::reflect::{Form, to_starlark};
use super::rule::RuleValue;
use crate::base::diagnostic::{Diagnostic, Frame};
use crate::base::label::PackageId;
use crate::base::version::Behaviour;
use crate::interp::assumed::begin_statement;
use crate::interp::autoload::AutoloadedRule;
use crate::interp::context::function_name;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Named, Unknown, pairs, string, type_name};
use crate::model::{AttrSpec, AttrType, AttrValue, Base, MacroCall, Part, RuleClass, Symbol};

pub(super) struct Definition {
    name: OnceLock<String>,
    /// The macro's attributes, including `visibility`.
    class: RuleClass,
    /// The names of its public and private attributes, as they were declared.
    order: Vec<Arc<str>>,
    is_finalizer: bool,
    /// The package of the .bzl file that defines it.
    home: PackageId,
}

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(super) struct MacroGen<V: ValueLifetimeless> {
    implementation: V,
    #[trace(static)]
    #[freeze(identity)]
    definition: Arc<Definition>,
}

starlark_complex_value!(pub(super) Macro);
shown_as!(MacroGen<V> where V, "<macro>");

/// One call of a symbolic macro.
pub(super) struct Instance {
    /// The call as results record it.
    pub(super) call: Arc<MacroCall>,
    /// The calls that led to a finalizer, which runs only after they have returned.
    pub(super) deferred_from: Vec<Frame>,
    /// The call in the BUILD file that led to this one.
    pub(super) place: Option<Span>,
    definition: Arc<Definition>,
    implementation: FrozenValue,
    arguments: Vec<(Arc<str>, AttrValue)>,
    /// Arguments from absent repositories, which stay unknown.
    unknown: Vec<(Arc<str>, Arc<Symbol>)>,
}

pub(crate) fn symbolic_macro<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [implementation, attrs, inherit, finalizer, _] = call.bind([
        "=implementation",
        "=attrs?",
        "=inherit_attrs?",
        "=finalizer?",
        "=doc?",
    ])?;
    let context = context(eval);
    let implementation = implementation.function()?;
    if !context.is_loading_bzl() {
        bail!("`macro` can be called only while a .bzl file is loading");
    }
    let mut class = RuleClass::default();
    let mut declared = Vec::new();
    let mut order = vec![Arc::from("visibility")];
    let is_normalised = context.behaviour().macros_normalise_arguments;
    for (name, attribute) in attr::declared(attrs)? {
        declared.push(name);
        order.extend(attribute.map(|_| name.into()));
        match attribute {
            _ if matches!(name, "name" | "visibility") => {
                bail!("every macro has the attribute `{name}`, so it cannot be declared")
            }
            Some(attribute) if attribute.has_computed_default => {
                bail!("the attribute `{name}` of a macro cannot have a computed default")
            }
            Some(attribute) if name.starts_with('_') => {
                _ = class.private.insert(name.into(), attribute.spec.clone());
            }
            Some(attribute) => _ = class.attrs.insert(name.into(), attribute.spec.clone()),
            None => {}
        }
    }
    if let Some(inherit) = inherit.some() {
        let signature = implementation.parameters_spec();
        if signature.is_some_and(|signature| !signature.parameters_str().contains("**")) {
            bail!("a macro with `inherit_attrs` needs `**kwargs` in its implementation");
        }
        let parent = inherited_class(inherit, eval)?;
        class.is_open = parent.is_open;
        for (name, mut spec) in parent.attrs {
            if declared.contains(&&*name) || is_internal(&name, is_normalised) {
                continue;
            }
            spec.default = AttrValue::None;
            spec.is_sorted &= is_normalised;
            order.push(name.clone());
            class.attrs.insert(name, spec);
        }
    }
    let visibility = AttrSpec {
        is_configurable: false,
        is_sorted: is_normalised,
        ..AttrSpec::new(AttrType::List(&AttrType::Label))
    };
    class.attrs.insert("visibility".into(), visibility);
    let definition = Definition {
        name: OnceLock::new(),
        class,
        order,
        is_finalizer: finalizer.bool_or(false)?,
        home: context.source.label.package_id(),
    };
    Ok(call.heap.alloc(Macro {
        implementation,
        definition: Arc::new(definition),
    }))
}

/// Whether `inherit_attrs` leaves out the attribute of this name.
fn is_internal(name: &str, is_normalised: bool) -> bool {
    name.starts_with("generator_")
        || matches!(name, "applicable_licenses" | "visibility")
        || (name == "aspect_hints" && !is_normalised)
}

fn inherited_class<'v>(
    source: Argument<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<RuleClass> {
    let value = AutoloadedRule::resolve(source.value(), eval)?;
    let class = match (RuleValue::from_value(value), Macro::from_value(value)) {
        (Some(rule), _) if rule.definition.kind.get().is_some() => {
            rule.definition.class.as_deref().cloned()
        }
        (_, Some(other)) if other.definition.name.get().is_some() => {
            Some(other.definition.class.clone())
        }
        _ if value.unpack_str() == Some("common") => {
            Some(context(eval).interpreter.base_rule(Base::Plain).clone())
        }
        _ => Unknown::from_value(value).map(|_| RuleClass {
            is_open: true,
            ..RuleClass::default()
        }),
    };
    class.ok_or_else(|| {
        source.mismatch("\"common\", or a rule or macro that is assigned to a global")
    })
}

/// A visibility with one more package allowed.
pub(super) fn with_package(
    mut labels: Vec<AttrValue>,
    package: &PackageId,
    behaviour: &Behaviour,
) -> AttrValue {
    let own = AttrValue::Label(package.label("__pkg__"));
    let admits = |item: &AttrValue| special_visibility(item) == Some("public") || *item == own;
    if !labels.iter().any(admits) {
        labels.retain(|item| special_visibility(item).is_none());
        labels.push(own);
    }
    if behaviour.macros_normalise_arguments {
        labels.sort();
    }
    AttrValue::List(labels)
}

#[starlark_value(type = "macro")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for MacroGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let function = self.definition.name.get().ok_or_else(|| {
            failure!("a macro must be assigned to a global of its .bzl file before it is called")
        })?;
        let call = Call::new(function, me, arguments, eval);
        let implementation = self.implementation.to_value();
        let instance = Arc::new(instantiate(&self.definition, implementation, &call, eval)?);
        let mut package = context(eval).package_for(function)?;
        if instance.call.is_finalizer && package.rules_before_finalizers.is_none() {
            package.finalizers.push_back(instance);
            return Ok(Value::new_none());
        }
        drop(package);
        run(&instance, eval).map(|()| Value::new_none())
    }

    fn export_as(&self, name: &str, _: &mut Evaluator<'v, '_, '_>) -> Outcome<()> {
        self.definition.name.get_or_init(|| name.to_owned());
        Ok(())
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        let name = self.definition.name.get();
        name.map_or("macro", |name| name).to_owned()
    }

    fn collect_repr(&self, out: &mut String) {
        let name = self.definition.name.get().map_or("", |name| name);
        out.extend(["<macro ", name, ">"]);
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        Arc::as_ptr(&self.definition).hash(hasher);
        Ok(())
    }
}

fn instantiate<'v>(
    definition: &Arc<Definition>,
    implementation: Value<'v>,
    call: &Call<'v, '_>,
    eval: &Evaluator,
) -> Outcome<Instance> {
    let context = context(eval);
    let function = call.function;
    let given = pairs(call.named_only()?);
    let name = target_name(function, &given)?;
    let in_macro = |error: Diagnostic| error.context(format_args!("{function} `{name}`"));
    let mut package = context.package_for(function)?;
    let caller = package.running_macros.last().cloned();
    let is_same = |running: &Arc<Instance>| Arc::ptr_eq(&running.definition, definition);
    if package.running_macros.iter().any(is_same) {
        bail!("the macro `{function}` is called recursively, which Bazel does not allow");
    }
    if definition.is_finalizer && caller.as_ref().is_some_and(|it| !it.call.is_finalizer) {
        bail!("the finalizer `{function}` cannot be called from a macro that is not one");
    }
    package.check_free(&name).map_err(in_macro)?;
    package.macro_names.insert(name.clone());
    let converter = package.converter(context.workspace(), call.heap);
    let mut arguments = convert_all(&definition.class, &given, &converter).map_err(in_macro)?;
    let visibility =
        visibility_of_call(&mut arguments, &package, context.behaviour()).map_err(in_macro)?;
    let mut labels = Vec::new();
    for (_, value) in &arguments {
        labels.extend(value.labels());
        labels.extend(value.conditions().cloned());
    }
    arguments.push(("visibility".into(), visibility));
    let arguments = complete(definition, &arguments, &given, context.behaviour());
    let unknown = given.iter().filter_map(|(name, value)| {
        Some(((*name).into(), Unknown::from_value(*value)?.origin.clone()))
    });
    let generator = match &caller {
        Some(caller) => &caller.call.generator,
        None => (context.outermost_macro(eval)).map_or(function, function_name),
    };
    Ok(Instance {
        call: Arc::new(MacroCall {
            name: name.clone(),
            generator: generator.to_owned(),
            home: definition.home.clone(),
            is_finalizer: definition.is_finalizer,
            given: labels,
            caller: caller.map(|caller| caller.call.clone()),
        }),
        deferred_from: if definition.is_finalizer {
            context.interpreter.frames(&eval.call_stack())
        } else {
            Vec::new()
        },
        place: outermost_call(eval),
        definition: definition.clone(),
        implementation: implementation.unpack_frozen().ok_or_else(|| {
            failure!("the macro `{function}` cannot be called by the file that defines it")
        })?,
        arguments,
        unknown: unknown.collect(),
    })
}

/// Takes `visibility` out of the arguments, and adds the package that the call is written in.
fn visibility_of_call(
    arguments: &mut Vec<(Arc<str>, AttrValue)>,
    package: &PackageBuilder,
    behaviour: &Behaviour,
) -> Result<AttrValue, Diagnostic> {
    let caller = package.running_macros.last();
    let mut labels = Vec::new();
    if let Some(index) = arguments.iter().position(|it| &*it.0 == "visibility") {
        let mut given = arguments.remove(index).1;
        check_visibility(&mut given, behaviour)?;
        if let AttrValue::List(items) = given {
            labels = items;
        }
    } else if caller.is_none() {
        labels.clone_from(&package.default_visibility);
    }
    let home = caller.map_or(&package.id, |caller| &caller.definition.home);
    Ok(with_package(labels, home, behaviour))
}

/// A value for every attribute, in the order that `**kwargs` has.
fn complete(
    definition: &Definition,
    set: &[(Arc<str>, AttrValue)],
    given: &Named,
    behaviour: &Behaviour,
) -> Vec<(Arc<str>, AttrValue)> {
    let mut order: Vec<_> = definition.order.iter().collect();
    if !behaviour.macros_normalise_arguments {
        let place = |name: &str| given.iter().position(|(other, _)| *other == name);
        order.sort_by_key(|name| place(name).unwrap_or(usize::MAX));
    }
    let argument = |name: &Arc<str>| {
        let RuleClass { attrs, private, .. } = &definition.class;
        let spec = attrs.get(name).unwrap_or_else(|| &private[name]);
        let found = set.iter().find(|(other, _)| other == name);
        let mut value = found.map_or(&spec.default, |(_, value)| value).clone();
        // A configurable attribute always arrives as a select, so that a macro cannot come to rely
        // on a plain value.
        if spec.is_configurable && !matches!(value, AttrValue::None | AttrValue::Concatenation(_)) {
            value = AttrValue::Concatenation(vec![Part::Value(value)]);
        }
        (name.clone(), value)
    };
    // What is inherited from an absent repository may have any attribute.
    let undeclared = set.iter().filter(|it| !definition.order.contains(&it.0));
    let declared = order.into_iter().map(argument);
    declared.chain(undeclared.cloned()).collect()
}

fn run(instance: &Arc<Instance>, eval: &mut Evaluator<'_, '_, '_>) -> Outcome<()> {
    let context = context(eval);
    let heap = eval.heap();
    let form = if context.behaviour().macros_normalise_arguments {
        Form::Selects
    } else {
        Form::Typed
    };
    // The arguments are built in a module of their own, because the macro must get them frozen.
    let frozen = Module::with_temp_heap(|module| {
        let heap = module.heap();
        let values = instance.arguments.iter().map(|(name, value)| {
            match instance.unknown.iter().find(|(unknown, _)| unknown == name) {
                Some((_, origin)) => heap.alloc(Unknown::loaded((**origin).clone())),
                None => to_starlark(value, form, heap),
            }
        });
        module.set_extra_value(heap.alloc(AllocList(values)));
        module.freeze()
    })?;
    let values = frozen
        .owned_extra_value()
        .and_then(|list| ListRef::from_value(heap.access_owned_frozen_value(&list)));
    let names = instance.arguments.iter().map(|(name, _)| &**name);
    let mut arguments = vec![("name", string(heap, &instance.call.name))];
    arguments.extend(names.zip(values.into_iter().flat_map(ListRef::iter)));
    // Each macro starts afresh, so a function that is running outside it may be called again
    // inside.
    let outer_calls = context.calls.take();
    let package = || context.package_for("a macro");
    package()?.running_macros.push(instance.clone());
    let result = eval.eval_function(instance.implementation.to_value(), &[], &arguments);
    package()?.running_macros.pop();
    context.calls.replace(outer_calls);
    match type_name(result?) {
        "NoneType" => Ok(()),
        found => bail!(
            "the implementation of a symbolic macro must return nothing, but it returns a {found}"
        ),
    }
}

/// Runs the finalizers that the package has called so far.
pub(crate) fn run_finalizers(eval: &mut Evaluator<'_, '_, '_>) -> Result<(), Diagnostic> {
    let context = context(eval);
    let waiting = context.package().map(|mut package| {
        let count = package.rules.read().unwrap().len();
        package.rules_before_finalizers = Some(count);
        std::mem::take(&mut package.finalizers)
    });
    let outcome = waiting.iter().flatten().try_for_each(|instance| {
        // A finalizer sees all that the statements did, so it belongs to none of them.
        begin_statement(None);
        run(instance, eval).map_err(|error| {
            let error = context.interpreter.explain(&error);
            error.called_from(instance.deferred_from.clone())
        })
    });
    if let Some(mut package) = context.package() {
        package.rules_before_finalizers = None;
    }
    outcome
}
