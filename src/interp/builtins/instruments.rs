//! The hooks through which rewritten code reports what it does, and those for keyword arguments.

use starlark::values::dict::{AllocDict, DictMut, DictRef};
use starlark::values::list::AllocList;

use super::Functions;
use super::operators::index;
use crate::interp::assumed::{assume, begin_statement};
use crate::interp::dialect::hooks;
use crate::interp::rules::RuleView;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Unknown};

pub(super) const HOOKS: Functions = &[
    (hooks::ENTER, enter),
    (hooks::ASSUME, assumed),
    (hooks::STATEMENT, statement),
    (hooks::NAMED, named),
    (hooks::STRINGS, strings),
    (hooks::KEYWORDS, keywords),
    (hooks::UNPACKED, unpacked),
    (hooks::HIT, hit),
];

fn enter<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let mut arguments = call.arguments.positions(call.heap)?;
    let function = arguments.next();
    let keywords = arguments.next();
    context(eval).enter(function.unwrap_or_else(Value::new_none), eval)?;
    let written = |name: &str| name.strip_suffix(hooks::RESERVED_SUFFIX).map(str::to_owned);
    if let Some(keywords) = keywords
        && let Some(entries) = renamed(keywords, written, call.heap)
    {
        let dict = &mut DictMut::from_value(keywords)?.aref;
        dict.clear();
        for (name, value) in entries {
            dict.insert_hashed(name.get_hashed()?, value);
        }
    }
    Ok(Value::new_none())
}

/// The entries of a dict, if `rename` changes any of its keys.
fn renamed<'v>(
    dict: Value<'v>,
    rename: impl Fn(&str) -> Option<String>,
    heap: Heap<'v>,
) -> Option<Vec<(Value<'v>, Value<'v>)>> {
    let dict = DictRef::from_value(dict)?;
    let new_key = |key: Value| rename(key.unpack_str()?);
    dict.keys().find_map(new_key)?;
    let entry = |(key, value)| (new_key(key).map_or(key, |new| heap.alloc(new)), value);
    Some(dict.iter().map(entry).collect())
}

fn keywords<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let value = call.arguments.positional1(call.heap)?;
    let reserved = |name: &str| {
        hooks::is_reserved(name.as_bytes()).then(|| [name, hooks::RESERVED_SUFFIX].concat())
    };
    let entries = match Unknown::from_value(value) {
        Some(unknown) => Some(unknown.known_entries()),
        None => renamed(value, reserved, call.heap),
    };
    Ok(match entries {
        Some(entries) => call.heap.alloc(AllocDict(entries)),
        None => RuleView::as_dict(value, call.heap),
    })
}

fn assumed<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [value, number] = call.arguments.positional(call.heap)?;
    let assumptions = context(eval).interpreter.assumptions.read().unwrap();
    // The name may since have been given a value that is known, as a parameter is by its caller.
    let assumption = assumptions
        .get_index(index(number))
        .filter(|it| it.unknown().is_none() || Unknown::from_value(value).is_some());
    assumption.into_iter().for_each(assume);
    Ok(value)
}

fn statement<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    begin_statement(Some(index(call.arguments.positional1(call.heap)?)));
    Ok(Value::new_none())
}

fn named<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let value = call.arguments.positional1(call.heap)?;
    let place = eval.call_stack_top_location().map(|it| it.span);
    let name = value.unpack_str().map(|name| decode(name).into_owned());
    context(eval).given_name.replace(place.zip(name));
    Ok(value)
}

fn strings<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let number = index(call.arguments.positional1(call.heap)?);
    let items = context(eval).source.string_list(number);
    Ok(call.heap.alloc(AllocList(items)))
}

fn unpacked<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [count, value] = call.arguments.positional(call.heap)?;
    if Unknown::from_value(value).is_none() {
        return Ok(value);
    }
    let items = (0..index(count)).map(|at| value.at(call.heap.alloc(at), call.heap));
    Ok(call.heap.alloc(items.collect::<Outcome<Vec<_>>>()?))
}

fn hit<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let counter = index(call.arguments.positional1(call.heap)?);
    if let Some(coverage) = &context(eval).interpreter.options.coverage {
        coverage.hit(counter);
    }
    Ok(Value::new_none())
}
