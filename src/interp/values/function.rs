//! Functions written in Rust, and the namespaces that hold them.

use std::collections::BTreeMap;

use starlark::values::FrozenValue;

use super::prelude::*;
use super::{Call, Unknown};

pub(crate) type Native =
    for<'v> fn(&Call<'v, '_>, &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>>;

#[derive(Clone, Copy, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) run: Native,
    /// The type of the namespace or value that the function belongs to.
    pub(crate) owner: Option<&'static str>,
}

starlark_simple_value!(Builtin);
shown_as!(Builtin, "<built-in function>");

impl Builtin {
    fn call<'v>(
        &self,
        this: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let call = Call::new(self.name, this, arguments, eval);
        (self.run)(&call, eval).or_else(|error| {
            // What a function cannot make of an unknown value is unknown too, rather than wrong.
            let may_be_unknown = !error.has_diagnostic() && self.name != "fail";
            if may_be_unknown {
                Unknown::result_of(&call, eval).ok_or(error)
            } else {
                Err(error)
            }
        })
    }
}

#[starlark_value(type = "builtin_function_or_method")]
impl<'v> StarlarkValue<'v> for Builtin {
    fn invoke(
        &self,
        _: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        self.call(Value::new_none(), arguments, eval)
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        self.name.to_owned()
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Ok(Builtin::from_value(other)
            .is_some_and(|other| (other.name, other.owner) == (self.name, self.owner)))
    }
}

/// A builtin together with the value that it was read from.
#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct MethodGen<V: ValueLifetimeless> {
    this: V,
    #[trace(static)]
    #[freeze(identity)]
    pub(crate) builtin: Builtin,
}

starlark_complex_value!(pub(crate) Method);
shown_as!(MethodGen<V> where V, "<built-in method>");

impl<'v> Method<'v> {
    pub(crate) fn bound(
        this: Value<'v>,
        name: &'static str,
        run: Native,
        heap: Heap<'v>,
    ) -> Value<'v> {
        let owner = Some(this.get_type());
        let builtin = Builtin { name, run, owner };
        heap.alloc(Self { this, builtin })
    }
}

#[starlark_value(type = "builtin_function_or_method")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for MethodGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn invoke(
        &self,
        _: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        self.builtin.call(self.this.to_value(), arguments, eval)
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        self.builtin.name.to_owned()
    }
}

/// `native`, `attr`, `json` and the like.
#[derive(ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct Namespace {
    pub(crate) name: &'static str,
    pub(crate) type_name: &'static str,
    pub(crate) members: BTreeMap<&'static str, FrozenValue>,
}

starlark_simple_value!(Namespace);
shown_as!(Namespace, "<namespace>");

#[starlark_value(type = "namespace")]
impl<'v> StarlarkValue<'v> for Namespace {
    fn get_attr(&self, name: &str, _: Heap<'v>) -> Option<Value<'v>> {
        self.members.get(name).map(|member| member.to_value())
    }

    fn dir_attr(&self) -> Vec<String> {
        self.members.keys().map(|name| (*name).to_owned()).collect()
    }
}
