//! Symbolic macros: `macro()`, its calls, and finalizers.

use std::sync::{Arc, OnceLock};

use starlark::collections::StarlarkHasher;
use starlark::environment::Module;
use starlark::values::FrozenValue;
use starlark::values::list::{AllocList, ListRef};

use super::attr;
use super::builder::PackageBuilder;
use super::builder::outermost_call;
use super::declare::{Given, check_visibility, convert_all, special_visibility, target_name};
use super::reflect::{Form, to_starlark};
use super::rule::RuleValue;
use crate::base::diagnostic::{Diagnostic, Frame};
use crate::base::label::PackageId;
use crate::base::version::Behaviour;
use crate::interp::assumed::begin_statement;
use crate::interp::autoload::AutoloadedRule;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Unknown, hash_identity, string, type_name};
use crate::model::{AttrSpec, AttrType, Base, RuleClass};
use crate::model::{AttrValue, MacroCall, Part, Symbol};
use starlark::codemap::Span;

pub(super) struct Definition {
    name: OnceLock<String>,
    /// With `visibility`.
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
    /// With repositories as results show them.
    pub(super) call: Arc<MacroCall>,
    /// For a finalizer, which runs after the call has returned: the calls that led to it.
    pub(super) deferred_from: Vec<Frame>,
    /// The BUILD file's call that led to it.
    pub(super) place: Option<Span>,
    definition: Arc<Definition>,
    implementation: FrozenValue,
    arguments: Vec<(Arc<str>, AttrValue)>,
    /// Arguments from absent repositories, which stay unknown.
    unknown: Vec<(Arc<str>, Arc<Symbol>)>,
}

pub(crate) fn symbolic_macro<'v>(
    call: &Call<'v, '_, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [implementation, attrs, inherit, finalizer, _] = call.bind([
        "=implementation",
        "=attrs?",
        "=inherit_attrs?",
        "=finalizer?",
        "=doc?",
    ])?;
    let (context, implementation) = (context(eval), implementation.function()?);
    if !context.is_loading_bzl() {
        bail!("`macro` can be called only while a .bzl file is loading");
    }
    let (mut class, mut declared) = (RuleClass::default(), Vec::new());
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
        if implementation
            .parameters_spec()
            .is_some_and(|signature| !signature.parameters_str().contains("**"))
        {
            bail!("a macro with `inherit_attrs` needs `**kwargs` in its implementation");
        }
        let parent = inherited_class(inherit, eval)?;
        class.is_open = parent.is_open;
        let inherited = parent
            .attrs
            .into_iter()
            .filter(|(name, _)| !declared.contains(&&**name) && !is_internal(name))
            .filter(|(name, _)| is_normalised || &**name != "aspect_hints");
        for (name, spec) in inherited.filter(|(name, _)| &**name != "visibility") {
            order.push(name.clone());
            class.attrs.insert(
                name,
                AttrSpec {
                    default: AttrValue::None,
                    is_sorted: spec.is_sorted && is_normalised,
                    ..spec
                },
            );
        }
    }
    let visibility = AttrSpec {
        is_configurable: false,
        is_sorted: is_normalised,
        ..AttrSpec::new(AttrType::List(&AttrType::Label))
    };
    class.attrs.insert("visibility".into(), visibility);
    let home = context.source.label.package_id();
    let definition = Definition {
        name: OnceLock::new(),
        class,
        order,
        is_finalizer: finalizer.bool_or(false)?,
        home,
    };
    Ok(call.heap.alloc(Macro {
        implementation,
        definition: Arc::new(definition),
    }))
}

/// Attributes that Bazel does not pass on.
fn is_internal(name: &str) -> bool {
    name.starts_with("generator_") || name == "applicable_licenses"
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
    if !labels
        .iter()
        .any(|item| special_visibility(item) == Some("public") || *item == own)
    {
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
        let call = Call {
            function,
            this: me,
            arguments,
            heap: eval.heap(),
        };
        let instance = Arc::new(instantiate(
            &self.definition,
            self.implementation.to_value(),
            &call,
            eval,
        )?);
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
        self.definition
            .name
            .get()
            .map_or("macro", |name| name)
            .to_owned()
    }

    fn collect_repr(&self, out: &mut String) {
        out.extend([
            "<macro ",
            self.definition.name.get().map_or("", |name| name),
            ">",
        ]);
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        hash_identity(&self.definition, hasher);
        Ok(())
    }
}

fn instantiate<'v>(
    definition: &Arc<Definition>,
    implementation: Value<'v>,
    call: &Call<'v, '_, '_>,
    eval: &Evaluator,
) -> Outcome<Instance> {
    let (context, function) = (context(eval), call.function);
    let given: Given = call
        .named_only()?
        .into_iter()
        .map(|(name, value)| (name.as_str(), value))
        .collect();
    let name = target_name(function, &given)?;
    let in_macro = |error: Diagnostic| error.context(format_args!("{function} `{name}`"));
    let mut package = context.package_for(function)?;
    let caller = package.running_macros.last().cloned();
    let is_recursive = package
        .running_macros
        .iter()
        .any(|running| Arc::ptr_eq(&running.definition, definition));
    if is_recursive {
        bail!("the macro `{function}` is called recursively, which Bazel does not allow");
    }
    if definition.is_finalizer
        && caller
            .as_ref()
            .is_some_and(|caller| !caller.call.is_finalizer)
    {
        bail!("the finalizer `{function}` cannot be called from a macro that is not one");
    }
    package.check_free(&name).map_err(in_macro)?;
    package.macro_names.insert(name.clone());
    let converter = package.converter(context.workspace(), call.heap);
    let mut arguments = convert_all(&definition.class, &given, &converter).map_err(in_macro)?;
    let visibility =
        visibility_of_call(&mut arguments, &package, context.behaviour()).map_err(in_macro)?;
    let labels = arguments.iter().flat_map(|(_, value)| {
        value
            .labels()
            .into_iter()
            .chain(value.conditions().cloned())
    });
    let labels = labels.map(|label| label).collect();
    arguments.push(("visibility".into(), visibility));
    let arguments = complete(definition, &arguments, &given, context.behaviour());
    let unknown = given.iter().filter_map(|(name, value)| {
        Some(((*name).into(), Unknown::from_value(*value)?.origin.clone()))
    });
    Ok(Instance {
        call: Arc::new(MacroCall {
            name: name.clone(),
            home: definition.home.label("__pkg__").package_id(),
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
    let mut labels = package
        .default_visibility
        .clone()
        .filter(|_| caller.is_none())
        .unwrap_or_default();
    if let Some(index) = arguments
        .iter()
        .position(|(name, _)| &**name == "visibility")
    {
        let mut given = arguments.remove(index).1;
        check_visibility(&mut given, behaviour)?;
        labels = if let AttrValue::List(labels) = given {
            labels
        } else {
            Vec::new()
        };
    }
    let home = caller.map_or(&package.id, |caller| &caller.definition.home);
    Ok(with_package(labels, home, behaviour))
}

/// A value for every attribute, in the order that `**kwargs` has.
fn complete(
    definition: &Definition,
    set: &[(Arc<str>, AttrValue)],
    given: &Given,
    behaviour: &Behaviour,
) -> Vec<(Arc<str>, AttrValue)> {
    let mut order: Vec<_> = definition.order.iter().collect();
    if !behaviour.macros_normalise_arguments {
        let place = |name: &str| given.iter().position(|(other, _)| *other == name);
        order.sort_by_key(|name| place(name).unwrap_or(usize::MAX));
    }
    let argument = |name: &Arc<str>| {
        let class = &definition.class;
        let spec = class
            .attrs
            .get(name)
            .unwrap_or_else(|| &class.private[name]);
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
    let undeclared = set
        .iter()
        .filter(|(name, _)| !definition.order.contains(name));
    order
        .into_iter()
        .map(argument)
        .chain(undeclared.cloned())
        .collect()
}

fn run(instance: &Arc<Instance>, eval: &mut Evaluator<'_, '_, '_>) -> Outcome<()> {
    let (context, heap) = (context(eval), eval.heap());
    let form = if context.behaviour().macros_normalise_arguments {
        Form::Selects
    } else {
        Form::Typed
    };
    // The arguments are built in a module of their own, because the macro must get them frozen.
    let frozen = Module::with_temp_heap(|module| {
        let value = |(name, value): &(Arc<str>, AttrValue)| match instance
            .unknown
            .iter()
            .find(|(unknown, _)| unknown == name)
        {
            Some((_, origin)) => module.heap().alloc(Unknown::loaded((**origin).clone())),
            None => to_starlark(value, form, module.heap()),
        };
        module.set_extra_value(
            module
                .heap()
                .alloc(AllocList(instance.arguments.iter().map(value))),
        );
        module.freeze()
    })?;
    let values = frozen
        .owned_extra_value()
        .and_then(|list| ListRef::from_value(heap.access_owned_frozen_value(&list)));
    let names = instance.arguments.iter().map(|(name, _)| &**name);
    let arguments: Vec<_> = [("name", string(heap, &instance.call.name))]
        .into_iter()
        .chain(names.zip(values.into_iter().flat_map(ListRef::iter)))
        .collect();
    // Each macro starts afresh, so a function that is running outside it may be called again
    // inside.
    let outer_calls = context.calls.take();
    context
        .package_for("a macro")?
        .running_macros
        .push(instance.clone());
    let result = eval.eval_function(instance.implementation.to_value(), &[], &arguments);
    context.package_for("a macro")?.running_macros.pop();
    context.calls.replace(outer_calls);
    match result? {
        value if value.is_none() => Ok(()),
        value => {
            bail!(
                "the implementation of a symbolic macro must return nothing, but it returns a {}",
                type_name(value)
            )
        }
    }
}

/// Runs the finalizers that the package has called so far.
pub(crate) fn run_finalizers(
    eval: &mut Evaluator<'_, '_, '_>,
) -> crate::base::diagnostic::Result<()> {
    let context = context(eval);
    let waiting = context.package().map(|mut package| {
        let count = package.rules.read().unwrap().len();
        package.rules_before_finalizers = Some(count);
        std::mem::take(&mut package.finalizers)
    });
    let outcome = waiting.iter().flatten().try_for_each(|instance| {
        // It sees all that the statements did.
        begin_statement(None);
        run(instance, eval).map_err(|error| {
            context
                .interpreter
                .explain(&error)
                .called_from(instance.deferred_from.clone())
        })
    });
    if let Some(mut package) = context.package() {
        package.rules_before_finalizers = None;
    }
    outcome
}
