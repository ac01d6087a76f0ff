//! `struct`, `provider` and the instances of both.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use starlark::collections::{SmallMap, StarlarkHasher};
use starlark::values::StringValue;
use starlark::values::dict::DictRef;

use super::prelude::*;
use super::select::all_equal;
use super::{Call, sequence, type_name};
use crate::interp::dialect::hooks::RESERVED_SUFFIX;

pub(crate) struct Definition {
    /// The name of the first global that the provider was assigned to.
    name: OnceLock<String>,
    /// The only fields allowed, if the provider lists them.
    fields: Option<Vec<String>>,
}

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct RecordGen<V: ValueLifetimeless> {
    /// The names of the fields, in sorted order.
    names: Vec<V>,
    values: Vec<V>,
    /// The provider that made the value, or `None` for a plain struct.
    #[trace(static)]
    #[freeze(identity)]
    provider: Option<Arc<Definition>>,
}

starlark_complex_value!(pub(crate) Record);
shown_as!(RecordGen<V> where V, "struct(...)");

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct ProviderGen<V: ValueLifetimeless> {
    /// The `init` function, or `None`.
    init: V,
    /// What `provider()` defined, or `None` for the builtin `struct`.
    #[trace(static)]
    #[freeze(identity)]
    definition: Option<Arc<Definition>>,
}

starlark_complex_value!(pub(crate) Provider);
shown_as!(ProviderGen<V> where V, "<provider>");

pub(crate) fn provider<'v>(
    call: &Call<'v, '_>,
    _: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [doc, fields, init] = call.bind(["doc?", "=fields?", "=init?"])?;
    doc.some().map(super::Argument::str).transpose()?;
    let fields = match fields.some() {
        Some(fields) if sequence(fields.value()).is_some() => Some(fields.strings()?),
        Some(fields) => Some(fields.entries()?.iter().map(|it| it.0.to_str()).collect()),
        None => None,
    };
    let definition = Some(Arc::new(Definition {
        name: OnceLock::new(),
        fields,
    }));
    let with_init = |init| {
        let definition = definition.clone();
        call.heap.alloc(Provider { init, definition })
    };
    let raw = with_init(Value::new_none());
    Ok(match init.some() {
        Some(init) => call.heap.alloc((with_init(init.value()), raw)),
        None => raw,
    })
}

impl Provider<'_> {
    /// The provider's name, which is empty until it is assigned to a global.
    pub(crate) fn name(&self) -> &str {
        let name = self.definition.as_ref().and_then(|it| it.name.get());
        name.map_or("", String::as_str)
    }

    /// The builtin `struct`.
    pub(crate) fn of_structs() -> FrozenProvider {
        FrozenProvider {
            init: starlark::values::FrozenValue::new_none(),
            definition: None,
        }
    }

    pub(crate) fn is_struct(&self) -> bool {
        self.definition.is_none()
    }
}

impl<'v> Record<'v> {
    pub(crate) fn is_struct(&self) -> bool {
        self.provider.is_none()
    }

    fn new(
        fields: impl IntoIterator<Item = (Value<'v>, Value<'v>)>,
        provider: Option<Arc<Definition>>,
    ) -> Self {
        let mut fields: Vec<_> = fields.into_iter().collect();
        fields.sort_by_key(|(name, _)| name.unpack_str());
        let (names, values) = fields.into_iter().unzip();
        Self {
            names,
            values,
            provider,
        }
    }
}

impl<'v, V: ValueLike<'v>> RecordGen<V> {
    /// The fields and their values, sorted by name.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'v str, Value<'v>)> {
        self.pairs()
            .map(|(name, value)| (name.unpack_str().unwrap_or(""), value))
    }

    fn pairs(&self) -> impl Iterator<Item = (Value<'v>, Value<'v>)> {
        let pairs = self.names.iter().zip(&self.values);
        pairs.map(|(name, value)| (name.to_value(), value.to_value()))
    }

    fn has_provider_of(&self, other: &Record) -> bool {
        self.provider.as_ref().map(Arc::as_ptr) == other.provider.as_ref().map(Arc::as_ptr)
    }
}

#[starlark_value(type = "struct")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for RecordGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn get_attr(&self, name: &str, _: Heap<'v>) -> Option<Value<'v>> {
        let name = name.strip_suffix(RESERVED_SUFFIX).unwrap_or(name);
        let text = |known: &V| known.to_value().unpack_str();
        let index = self.names.binary_search_by_key(&Some(name), text).ok()?;
        Some(self.values[index].to_value())
    }

    fn dir_attr(&self) -> Vec<String> {
        self.fields().map(|(name, _)| name.to_owned()).collect()
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        let Some(other) = Record::from_value(other).filter(|other| self.has_provider_of(other))
        else {
            return Ok(false);
        };
        Ok(all_equal(&self.names, &other.names)? && all_equal(&self.values, &other.values)?)
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        for (name, value) in self.pairs() {
            name.write_hash(hasher)?;
            // A frozen list or dict cannot change, so Bazel lets a struct that holds one be a key.
            match value.get_hashed() {
                Ok(hashed) => hashed.hash().hash(hasher),
                Err(_) if value.unpack_frozen().is_some() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn add(&self, right: Value<'v>, heap: Heap<'v>) -> Option<Outcome<Value<'v>>> {
        let right = Record::from_value(right).filter(|right| self.has_provider_of(right))?;
        let is_shared = |(name, _): &(&str, _)| self.get_attr(name, heap).is_some();
        if let Some((name, _)) = right.fields().find(is_shared) {
            let error = failure!("cannot add two structs that both have the field `{name}`");
            return Some(Err(error.into()));
        }
        let fields = self.pairs().chain(right.pairs());
        Some(Ok(heap.alloc(Record::new(fields, self.provider.clone()))))
    }
}

#[starlark_value(type = "Provider")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for ProviderGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let function = self.name_for_call_stack(me);
        let call = Call::new(&function, me, arguments, eval);
        let init = self.init.to_value();
        let fields = if init.is_none() {
            call.named_only()?
        } else {
            initialised(&call, init, eval)?
        };
        let mut names = fields.keys().map(|name| name.as_str());
        if let Some(allowed) = self.definition.as_ref().and_then(|it| it.fields.as_ref())
            && let Some(odd) = names.find(|name| !allowed.iter().any(|field| field == name))
        {
            let error = failure!("the provider `{function}` has no field `{odd}`");
            return Err(error.suggest(odd, allowed).into());
        }
        let fields = fields.iter().map(|(name, value)| (name.to_value(), *value));
        let record = Record::new(fields, self.definition.clone());
        Ok(call.heap.alloc(record))
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        let Some(definition) = &self.definition else {
            return "struct".to_owned();
        };
        definition.name.get().map_or("provider", |it| it).to_owned()
    }

    fn export_as(&self, name: &str, _: &mut Evaluator<'v, '_, '_>) -> Outcome<()> {
        if let Some(definition) = &self.definition {
            definition.name.get_or_init(|| name.to_owned());
        }
        Ok(())
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        self.definition.as_ref().map(Arc::as_ptr).hash(hasher);
        Ok(())
    }
}

fn initialised<'v>(
    call: &Call<'v, '_>,
    init: Value<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<SmallMap<StringValue<'v>, Value<'v>>> {
    let result = call.forward_to(init, eval)?;
    let fields = DictRef::from_value(result).and_then(|dict| {
        dict.iter()
            .map(|(name, value)| Some((StringValue::new(name)?, value)))
            .collect()
    });
    let Some(fields) = fields else {
        let name = call.function;
        let found = type_name(result);
        bail!("the `init` of `{name}` must return a dict of fields, not {found}");
    };
    Ok(fields)
}
