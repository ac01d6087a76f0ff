//! A value of one of Bazel's types that is only its members, such as `repository_ctx`.

use super::Builtin;
use super::prelude::*;
use crate::interp::builtins::Functions;

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct ObjectGen<V: ValueLifetimeless> {
    #[trace(static)]
    #[freeze(identity)]
    pub(crate) type_name: &'static str,
    /// The members' names. One that starts with a space is hidden from Starlark.
    #[trace(static)]
    #[freeze(identity)]
    names: Vec<String>,
    values: Vec<V>,
}

starlark_complex_value!(pub(crate) Object);
shown_as!(ObjectGen<V> where V, "<object>");

impl<'v> Object<'v> {
    pub(crate) fn new(type_name: &'static str) -> Self {
        Self {
            type_name,
            names: Vec::new(),
            values: Vec::new(),
        }
    }

    pub(crate) fn with(mut self, name: &str, value: Value<'v>) -> Self {
        self.names.push(name.to_owned());
        self.values.push(value);
        self
    }

    pub(crate) fn with_all(
        self,
        members: impl IntoIterator<Item = (impl AsRef<str>, Value<'v>)>,
    ) -> Self {
        members.into_iter().fold(self, |object, (name, value)| {
            object.with(name.as_ref(), value)
        })
    }

    /// Adds the functions that are not `lacking` as methods. They are not told their receiver.
    pub(crate) fn with_methods(
        self,
        functions: Functions,
        lacking: &[&str],
        heap: Heap<'v>,
    ) -> Self {
        let owner = Some(self.type_name);
        let offered = functions.iter().filter(|(name, _)| !lacking.contains(name));
        self.with_all(offered.map(|&(name, run)| (name, heap.alloc(Builtin { name, run, owner }))))
    }
}

#[starlark_value(type = "object")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for ObjectGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn get_attr(&self, name: &str, _: Heap<'v>) -> Option<Value<'v>> {
        let name = name.trim_end_matches(crate::interp::dialect::hooks::RESERVED_SUFFIX);
        Some(self.values[self.names.iter().position(|it| it == name)?].to_value())
    }

    fn dir_attr(&self) -> Vec<String> {
        self.names
            .iter()
            .filter(|it| !it.starts_with(' '))
            .cloned()
            .collect()
    }
}

/// A field whose value needs the evaluator, or whose reading must be noted. Its name must be among
/// `OVERRIDDEN_METHODS`, so that reading it calls the function with the field's owner.
#[derive(ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct Getter(
    pub(crate) for<'v> fn(Value<'v>, &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>>,
);

starlark_simple_value!(Getter);
shown_as!(Getter, "<field>");

#[expect(
    clippy::elidable_lifetime_names,
    reason = "the macro needs the lifetime's name"
)]
#[starlark_value(type = "field")]
impl<'v> StarlarkValue<'v> for Getter {}
