//! `set`, with the methods and the order that Bazel gives it.

use starlark::collections::{Hashed, SmallMap, SmallSet};
use starlark::values::dict::{Dict, DictMut, DictRef};

use super::prelude::*;
use super::{Call, Method, Native, Printer, type_name};

/// A Starlark set. Its items are the keys of a dict, which already knows how to freeze and how to
/// refuse a change during a loop.
#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct SetGen<V: ValueLifetimeless> {
    dict: V,
}

starlark_complex_value!(pub(crate) Set);
shown_as!(SetGen<V> where V, "set(...)");

type Items<'v> = SmallSet<Value<'v>>;

#[derive(Clone, Copy)]
pub(crate) enum SetOperation {
    Union,
    Intersection,
    Difference,
    SymmetricDifference,
}

#[rustfmt::skip]
const METHODS: [(&str, Native); 16] = [
    ("add", add),
    ("clear", clear),
    ("difference", |call, eval| combined(SetOperation::Difference, call, eval)),
    ("difference_update", |call, eval| update(SetOperation::Difference, call, eval)),
    ("discard", remove),
    ("intersection", |call, eval| combined(SetOperation::Intersection, call, eval)),
    ("intersection_update", |call, eval| update(SetOperation::Intersection, call, eval)),
    ("isdisjoint", relate),
    ("issubset", relate),
    ("issuperset", relate),
    ("pop", pop),
    ("remove", remove),
    ("symmetric_difference", |call, eval| combined(SetOperation::SymmetricDifference, call, eval)),
    ("symmetric_difference_update", |call, eval| update(SetOperation::SymmetricDifference, call, eval)),
    ("union", |call, eval| combined(SetOperation::Union, call, eval)),
    ("update", |call, eval| update(SetOperation::Union, call, eval)),
];

pub(crate) fn set<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [elements] = call.bind(["/elements?"])?;
    let items = match elements.given {
        Some(elements) => items_of(elements, call, eval)?,
        None => Items::new(),
    };
    Ok(Set::holding(items, call.heap))
}

fn items_of<'v>(
    collection: Value<'v>,
    call: &Call<'v, '_>,
    eval: &Evaluator,
) -> Outcome<Items<'v>> {
    let mut items = Items::new();
    for item in call.items(collection, context(eval).limits())? {
        items.insert_hashed(item.get_hashed()?);
    }
    Ok(items)
}

impl<'v, V: ValueLike<'v>> SetGen<V> {
    fn entries(&self) -> DictRef<'v> {
        DictRef::from_value(self.dict.to_value()).expect("a set holds a dict")
    }

    fn entries_mut(&self) -> Outcome<DictMut<'v>> {
        Ok(DictMut::from_value(self.dict.to_value())?)
    }

    pub(crate) fn items(&self) -> Items<'v> {
        let mut items = Items::new();
        for (item, _) in self.entries().iter_hashed() {
            items.insert_hashed(item);
        }
        items
    }

    fn holds(&self, item: Hashed<Value<'v>>) -> bool {
        self.entries().get_hashed(item).is_some()
    }

    /// Changes the set itself, as `|=` and `update` do.
    pub(crate) fn apply(&self, operation: SetOperation, other: &Items<'v>) -> Outcome<()> {
        let own = matches!(operation, SetOperation::Intersection).then(|| self.items());
        let entries = &mut self.entries_mut()?.aref;
        let candidates = own.as_ref().unwrap_or(other);
        for item in candidates.iter_hashed().map(Hashed::copied) {
            let is_added = match operation {
                SetOperation::Union => true,
                SetOperation::Intersection => other.contains_hashed(item.as_ref()),
                SetOperation::Difference => false,
                SetOperation::SymmetricDifference => entries.get_hashed(item).is_none(),
            };
            if is_added {
                entries.insert_hashed(item, Value::new_none());
            } else {
                entries.remove_hashed(item);
            }
        }
        Ok(())
    }

    fn operate(
        &self,
        operation: SetOperation,
        right: Value<'v>,
        heap: Heap<'v>,
    ) -> Outcome<Value<'v>> {
        let Some(other) = Set::from_value(right) else {
            let found = type_name(right);
            bail!("this operation on a set needs another set, not {found}");
        };
        let result = Set::holding(self.items(), heap);
        receiver(result).apply(operation, &other.items())?;
        Ok(result)
    }
}

impl<'v> Set<'v> {
    fn holding(items: Items<'v>, heap: Heap<'v>) -> Value<'v> {
        let mut entries = SmallMap::with_capacity(items.len());
        for item in items.into_iter_hashed() {
            entries.insert_hashed_unique_unchecked(item, Value::new_none());
        }
        let dict = heap.alloc(Dict::new(entries));
        heap.alloc(Self { dict })
    }
}

fn receiver(this: Value<'_>) -> &Set<'_> {
    Set::from_value(this).expect("the method was read from a set")
}

fn add<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let item = call.bind(["/element"])?[0].value().get_hashed()?;
    let entries = &mut receiver(call.this).entries_mut()?.aref;
    entries.insert_hashed(item, Value::new_none());
    Ok(Value::new_none())
}

fn clear<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.bind([])?;
    receiver(call.this).entries_mut()?.aref.clear();
    Ok(Value::new_none())
}

/// `remove` and `discard`.
fn remove<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let item = call.bind(["/element"])?[0].value();
    let hashed = item.get_hashed()?;
    let set = receiver(call.this);
    if set.entries_mut()?.aref.remove_hashed(hashed).is_none() && call.function == "remove" {
        let item = Printer::repr_of(item, context(eval).workspace())?;
        bail!("the set does not hold {item}");
    }
    Ok(Value::new_none())
}

fn pop<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.bind([])?;
    let entries = &mut receiver(call.this).entries_mut()?.aref;
    let first = entries.iter_hashed().next();
    let (first, _) = first.ok_or_else(|| failure!("cannot pop from an empty set"))?;
    entries.remove_hashed(first);
    Ok(*first.key())
}

/// `isdisjoint`, `issubset` and `issuperset`.
fn relate<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let set = receiver(call.this);
    let other = items_of(call.bind(["/other"])?[0].value(), call, eval)?;
    let is_shared = |item: &Hashed<&Value<'v>>| set.holds(item.copied());
    let shared = other.iter_hashed().filter(is_shared).count();
    let needed = match call.function {
        "isdisjoint" => 0,
        "issubset" => set.entries().len(),
        _ => other.len(),
    };
    Ok(Value::new_bool(shared == needed))
}

fn apply_arguments<'v>(
    set: Value<'v>,
    operation: SetOperation,
    call: &Call<'v, '_>,
    eval: &Evaluator,
) -> Outcome<()> {
    call.arguments.no_named_args()?;
    if matches!(operation, SetOperation::SymmetricDifference) {
        call.bind(["/other"])?;
    }
    // A frozen set refuses even a call that would change nothing.
    receiver(set).entries_mut()?;
    for other in call.positional()? {
        receiver(set).apply(operation, &items_of(other, call, eval)?)?;
    }
    Ok(())
}

fn combined<'v>(
    operation: SetOperation,
    call: &Call<'v, '_>,
    eval: &Evaluator,
) -> Outcome<Value<'v>> {
    let result = Set::holding(receiver(call.this).items(), call.heap);
    apply_arguments(result, operation, call, eval).map(|()| result)
}

fn update<'v>(
    operation: SetOperation,
    call: &Call<'v, '_>,
    eval: &Evaluator,
) -> Outcome<Value<'v>> {
    apply_arguments(call.this, operation, call, eval).map(|()| Value::new_none())
}

#[starlark_value(type = "set")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for SetGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let (name, run) = METHODS.iter().find(|(known, _)| *known == name)?;
        let dict = self.dict.to_value();
        Some(Method::bound(heap.alloc(Set { dict }), name, *run, heap))
    }

    fn dir_attr(&self) -> Vec<String> {
        METHODS.map(|(name, _)| name.to_owned()).into()
    }

    /// The dict is its own iterator, and starlark-rust ends the loop that is begun here.
    unsafe fn iterate(&self, _: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        std::mem::forget(self.dict.to_value().iterate(heap)?);
        Ok(self.dict.to_value())
    }

    fn length(&self) -> Outcome<i32> {
        self.dict.to_value().length()
    }

    fn to_bool(&self) -> bool {
        self.dict.to_value().to_bool()
    }

    fn is_in(&self, item: Value<'v>) -> Outcome<bool> {
        Ok(item.get_hashed().is_ok_and(|item| self.holds(item)))
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Set::from_value(other).map_or(Ok(false), |other| self.dict.to_value().equals(other.dict))
    }

    fn bit_or(&self, right: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        self.operate(SetOperation::Union, right, heap)
    }

    fn bit_and(&self, right: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        self.operate(SetOperation::Intersection, right, heap)
    }

    fn bit_xor(&self, right: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        self.operate(SetOperation::SymmetricDifference, right, heap)
    }

    fn sub(&self, right: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        self.operate(SetOperation::Difference, right, heap)
    }
}
