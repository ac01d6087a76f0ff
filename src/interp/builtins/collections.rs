//! The universal builtins that make or read collections.

use std::cmp::Ordering;

use starlark::collections::SmallMap;
use starlark::values::FrozenValue;
use starlark::values::dict::{AllocDict, Dict, DictMut, DictRef};
use starlark::values::list::AllocList;
use starlark::values::tuple::AllocTuple;

use super::Functions;
use super::compare::compare;
use crate::interp::rules::RuleView;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Unknown, range, type_name};

pub(super) const FUNCTIONS: Functions = &[
    ("all", |call, eval| {
        let items = only_argument(call, "/elements", eval)?;
        Ok(Value::new_bool(items.into_iter().all(Value::to_bool)))
    }),
    ("any", |call, eval| {
        let items = only_argument(call, "/elements", eval)?;
        Ok(Value::new_bool(items.into_iter().any(Value::to_bool)))
    }),
    ("dict", dict),
    ("enumerate", enumerate),
    ("list", |call, eval| {
        copy(call, eval, |items| call.heap.alloc(items))
    }),
    ("max", |call, eval| extreme(call, Ordering::Greater, eval)),
    ("min", |call, eval| extreme(call, Ordering::Less, eval)),
    ("range", range),
    ("reversed", |call, eval| {
        let items = only_argument(call, "/sequence", eval)?;
        Ok(call.heap.alloc(AllocList(items.into_iter().rev())))
    }),
    ("sorted", sorted),
    ("tuple", |call, eval| {
        copy(call, eval, |items| call.heap.alloc(AllocTuple(items)))
    }),
    ("zip", zip),
];

/// Pairs of a sort key and the item that it belongs to.
type Keyed<'v> = Vec<(Value<'v>, Value<'v>)>;

fn only_argument<'v>(
    call: &Call<'v, '_>,
    name: &'static str,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Vec<Value<'v>>> {
    match call.bind([name])?[0].given {
        Some(iterable) => call.items(iterable, context(eval).limits()),
        None => Ok(Vec::new()),
    }
}

fn copy<'v>(
    call: &Call<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
    make: impl Fn(Vec<Value<'v>>) -> Value<'v>,
) -> Outcome<Value<'v>> {
    // Copying an unknown list keeps it in view.
    let argument = call.bind(["/x?"])?[0].value();
    let empty = FrozenValue::new_empty_list().to_value();
    match Unknown::join(argument, empty, call.heap) {
        Some(unknown) => Ok(unknown),
        None => only_argument(call, "/x?", eval).map(make),
    }
}

fn dict<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let (mut entries, unknown) = match call.positional()?[..] {
        [] => (SmallMap::new(), None),
        [pairs] if Unknown::from_value(pairs).is_some() => (SmallMap::new(), Some(pairs)),
        [pairs] => (entries_of(call, pairs, eval)?, None),
        _ => bail!("`dict` takes at most one positional argument"),
    };
    for (name, value) in call.keywords()? {
        entries.insert_hashed(name.get_hashed_value(), value);
    }
    let known = call.heap.alloc(Dict::new(entries));
    Ok(unknown
        .and_then(|unknown| Unknown::join(unknown, known, call.heap))
        .unwrap_or(known))
}

/// The method `dict.update`.
pub(super) fn update<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let mut entries = match call.positional()?[..] {
        [] => SmallMap::new(),
        [pairs] => entries_of(call, pairs, eval)?,
        _ => bail!("`update` takes at most one positional argument"),
    };
    for (name, value) in call.keywords()? {
        entries.insert_hashed(name.get_hashed_value(), value);
    }
    let mut dict = DictMut::from_value(call.this)?;
    for (key, value) in entries.into_iter_hashed() {
        dict.aref.insert_hashed(key, value);
    }
    Ok(Value::new_none())
}

fn entries_of<'v>(
    call: &Call<'v, '_>,
    pairs: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<SmallMap<Value<'v>, Value<'v>>> {
    let mut entries = SmallMap::new();
    let limits = context(eval).limits();
    let pairs = match Unknown::from_value(pairs) {
        Some(unknown) => call.heap.alloc(AllocDict(unknown.known_entries())),
        None => RuleView::as_dict(pairs, call.heap),
    };
    if let Some(dict) = DictRef::from_value(pairs) {
        entries.reserve(dict.len());
        dict.iter_hashed()
            .for_each(|(key, value)| _ = entries.insert_hashed_unique_unchecked(key, value));
        return Ok(entries);
    }
    for item in call.items(pairs, limits)? {
        let [key, value] = call.items(item, limits)?[..] else {
            bail!(
                "`{}` needs pairs, but one {} has another length",
                call.function,
                type_name(item)
            );
        };
        entries.insert_hashed(key.get_hashed()?, value);
    }
    Ok(entries)
}

fn enumerate<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [list, start] = call.bind(["list", "start?"])?;
    let indices = start.int_or(0)?..;
    let items = call.items(list.value(), context(eval).limits())?;
    Ok(call.heap.alloc(AllocList(indices.zip(items))))
}

fn keyed<'v>(
    items: Vec<Value<'v>>,
    key: Argument<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Keyed<'v>> {
    let with_key = |item| match key.some() {
        Some(key) => Ok((eval.eval_function(key.value(), &[item], &[])?, item)),
        None => Ok((item, item)),
    };
    items.into_iter().map(with_key).collect()
}

fn sorted<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [iterable, key, reverse] = call.bind(["/iterable", "key?", "=reverse?"])?;
    let out_of_order = if reverse.bool_or(false)? {
        Ordering::Less
    } else {
        Ordering::Greater
    };
    let items = call.items(iterable.value(), context(eval).limits())?;
    let pairs = merge_sort(keyed(items, key, eval)?, out_of_order)?;
    let items = pairs.into_iter().map(|(_, item)| item);
    Ok(call.heap.alloc(AllocList(items)))
}

/// Sorts stably, and stops at an error. The standard sort may panic when a comparison fails
/// halfway.
fn merge_sort(mut left: Keyed<'_>, out_of_order: Ordering) -> Outcome<Keyed<'_>> {
    if left.len() < 2 {
        return Ok(left);
    }
    let mut merged = Vec::with_capacity(left.len());
    let right = left.split_off(left.len() / 2);
    let mut right = merge_sort(right, out_of_order)?.into_iter().peekable();
    for item in merge_sort(left, out_of_order)? {
        while let Some(next) = right.peek()
            && compare(item.0, next.0)? == out_of_order
        {
            merged.extend(right.next());
        }
        merged.push(item);
    }
    merged.extend(right);
    Ok(merged)
}

fn extreme<'v>(
    call: &Call<'v, '_>,
    wanted: Ordering,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let mut items = call.positional()?;
    if let [iterable] = items[..] {
        items = call.items(iterable, context(eval).limits())?;
    }
    let key = call.named("key")?;
    if call.arguments.names_map()?.len() > usize::from(key.given.is_some()) {
        bail!("`{}` has no named parameter but `key`", call.function);
    }
    let mut pairs = keyed(items, key, eval)?.into_iter();
    let first = pairs
        .next()
        .ok_or_else(|| failure!("`{}` needs at least one item", call.function))?;
    let best = pairs.try_fold(first, |best, next| {
        compare(next.0, best.0).map(|order| if order == wanted { next } else { best })
    });
    Ok(best?.1)
}

fn zip<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.arguments.no_named_args()?;
    let mut columns = Vec::new();
    for iterable in call.positional()? {
        columns.push(call.items(iterable, context(eval).limits())?);
    }
    let count = columns.iter().map(Vec::len).min().unwrap_or(0);
    let rows = (0..count).map(|row| AllocTuple(columns.iter().map(move |column| column[row])));
    Ok(call.heap.alloc(AllocList(rows)))
}
