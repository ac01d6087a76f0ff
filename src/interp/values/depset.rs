//! `depset`, in each of Bazel's orders.

use rustc_hash::FxHashSet;
use starlark::collections::{SmallSet, StarlarkHasher};

use super::prelude::*;
use super::{Argument, Call, Unknown, type_name};

const ORDERS: [&str; 4] = ["default", "postorder", "preorder", "topological"];
/// Bazel's `--nested_set_depth_limit`.
const DEEPEST: usize = 3500;

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) order: &'static str,
    /// The type of the items. It is `None` while the depset is empty, or holds only unknowns.
    item_type: Option<&'static str>,
    /// The depth of nesting, which is 0 for an empty depset.
    depth: usize,
}

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct DepsetGen<V: ValueLifetimeless> {
    /// The direct items. Like `transitive`, they are in the order of the walk, which for
    /// "topological" is the reverse of the result's.
    direct: Vec<V>,
    transitive: Vec<V>,
    #[trace(static)]
    #[freeze(identity)]
    pub(crate) shape: Shape,
}

starlark_complex_value!(pub(crate) Depset);
shown_as!(DepsetGen<V> where V, "depset(...)");

pub(crate) fn depset<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [direct, order, transitive] = call.bind(["direct?", "order?", "=transitive?"])?;
    let name = order.str_or("default")?;
    let order = ORDERS.into_iter().find(|order| *order == name);
    let order = order
        .ok_or_else(|| failure!("`{name}` is not an order of depsets").suggest(name, ORDERS))?;
    let mut shape = Shape {
        order,
        item_type: None,
        depth: 0,
    };
    let mut items = SmallSet::new();
    let given = match Unknown::from_value(direct.value()) {
        Some(unknown) => unknown.as_items(direct.value()),
        None if direct.value().get_type() == "range" => {
            call.items(direct.value(), context(eval).limits())?
        }
        None => direct.some().map_or(Ok(Vec::new()), Argument::list)?,
    };
    for item in given {
        if Unknown::from_value(item).is_none() {
            shape.admit(Some(type_name(item)))?;
        }
        let Ok(hashed) = item.get_hashed() else {
            bail!("a depset cannot hold a mutable {}", type_name(item));
        };
        items.insert_hashed(hashed);
    }
    let mut subsets = Vec::new();
    for value in transitive.some().map_or(Ok(Vec::new()), Argument::list)? {
        match Depset::from_value(value) {
            Some(subset) if subset.shape.depth == 0 => {}
            Some(subset) => {
                let inner = subset.shape.order;
                if order != inner && order != "default" && inner != "default" {
                    bail!("a depset in {order} order cannot include one in {inner} order");
                }
                shape.admit(subset.shape.item_type)?;
                shape.depth = shape.depth.max(subset.shape.depth);
                subsets.push(value);
            }
            None if Unknown::from_value(value).is_some() => {
                _ = items.insert_hashed(value.get_hashed()?);
            }
            None => bail!(
                "`depset`: each item of `transitive` must be a depset, not {}",
                type_name(value)
            ),
        }
    }
    subsets.dedup_by(|a, b| a.ptr_eq(*b));
    if let ([only], true) = (&subsets[..], items.is_empty())
        && Depset::from_value(*only).is_some_and(|subset| subset.shape.order == order)
    {
        return Ok(*only);
    }
    // A lone item or subset adds no level.
    shape.depth = shape.depth.max(usize::from(!items.is_empty()))
        + usize::from(items.len() + subsets.len() > 1);
    if let depth = shape.depth
        && depth > DEEPEST
    {
        bail!("this depset is {depth} deep, and Bazel allows {DEEPEST}");
    }
    let mut direct: Vec<_> = items.into_iter().collect();
    if order == "topological" {
        direct.reverse();
        subsets.reverse();
    }
    Ok(call.heap.alloc(Depset {
        direct,
        transitive: subsets,
        shape,
    }))
}

impl Shape {
    fn admit(&mut self, item_type: Option<&'static str>) -> Outcome<()> {
        match (self.item_type, item_type) {
            (Some(held), Some(new)) if held != new => {
                bail!("a depset of {held} cannot also hold a {new}")
            }
            (held, new) => self.item_type = held.or(new),
        }
        Ok(())
    }
}

impl<'v> Depset<'v> {
    pub(crate) fn to_list(&self) -> Outcome<Vec<Value<'v>>> {
        let mut items = if self.transitive.is_empty() {
            self.direct.clone()
        } else {
            let mut unique = SmallSet::new();
            self.walk(&mut unique, &mut FxHashSet::default())?;
            unique.into_iter().collect()
        };
        if self.shape.order == "topological" {
            items.reverse();
        }
        Ok(items)
    }

    fn walk(
        &self,
        items: &mut SmallSet<Value<'v>>,
        seen: &mut FxHashSet<*const Self>,
    ) -> Outcome<()> {
        if !seen.insert(self) {
            return Ok(());
        }
        let (before, after): (&[_], &[_]) = match self.shape.order {
            "preorder" => (&self.direct, &[]),
            _ => (&[], &self.direct),
        };
        for item in before {
            items.insert_hashed(item.get_hashed()?);
        }
        for subset in self.transitive.iter().copied().filter_map(Self::from_value) {
            subset.walk(items, seen)?;
        }
        for item in after {
            items.insert_hashed(item.get_hashed()?);
        }
        Ok(())
    }
}

#[starlark_value(type = "depset")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for DepsetGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn to_bool(&self) -> bool {
        self.shape.depth > 0
    }

    // Two depsets are equal only if they are the same one, which starlark-rust checks first, or
    // both empty.
    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Ok(Depset::from_value(other).is_some_and(|other| {
            self.shape.depth + other.shape.depth == 0 && self.shape.order == other.shape.order
        }))
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        self.direct
            .first()
            .map_or(Ok(()), |item| item.write_hash(hasher))
    }

    fn iterate_collect(&self, _: Heap<'v>) -> Outcome<Vec<Value<'v>>> {
        Err(failure!("a depset cannot be iterated over")
            .help("call `.to_list()` on it")
            .into())
    }
}
