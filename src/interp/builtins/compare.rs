//! Order and equality, where starlark-rust's differ from Bazel's.

use std::cmp::Ordering;

use starlark::values::dict::DictRef;

use super::Functions;
use super::core::{as_float, as_int, saturated, truncated};
use crate::interp::dialect::hooks;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Unknown, sequence, type_name};

/// The depth at which starlark-rust takes over a comparison. It copes with a value that holds
/// itself.
const DEEPEST: usize = 100;

#[rustfmt::skip]
pub(super) const HOOKS: Functions = &[
    (hooks::LESS, |call, _| test(call, |left, right| Ok(compare(left, right)?.is_lt()))),
    (hooks::AT_MOST, |call, _| test(call, |left, right| Ok(compare(left, right)?.is_le()))),
    (hooks::GREATER, |call, _| test(call, |left, right| Ok(compare(left, right)?.is_gt()))),
    (hooks::AT_LEAST, |call, _| test(call, |left, right| Ok(compare(left, right)?.is_ge()))),
    (hooks::EQUAL, |call, _| test(call, |left, right| equal(left, right, 0))),
    (hooks::UNEQUAL, |call, _| test(call, |left, right| Ok(!equal(left, right, 0)?))),
    (hooks::IN, |call, _| test(call, is_in)),
    (hooks::NOT_IN, |call, _| test(call, |item, whole| Ok(!is_in(item, whole)?))),
];

fn test<'v>(
    call: &Call<'v, '_>,
    holds: fn(Value<'v>, Value<'v>) -> Outcome<bool>,
) -> Outcome<Value<'v>> {
    let [left, right] = call.arguments.positional(call.heap)?;
    holds(left, right).map(Value::new_bool)
}

pub(super) fn compare<'v>(left: Value<'v>, right: Value<'v>) -> Outcome<Ordering> {
    compare_at(left, right, 0)
}

fn compare_at<'v>(left: Value<'v>, right: Value<'v>, depth: usize) -> Outcome<Ordering> {
    if let Some(order) = compare_int_and_float(left, right) {
        return Ok(order);
    }
    if let Some((ours, theirs)) = alike_sequences(left, right, depth) {
        // Equal items need no order.
        for (ours, theirs) in ours.iter().zip(theirs) {
            if !equal(*ours, *theirs, depth + 1)? {
                return compare_at(*ours, *theirs, depth + 1);
            }
        }
        return Ok(ours.len().cmp(&theirs.len()));
    }
    if Unknown::from_value(right).is_some() {
        return right.compare(left).map(Ordering::reverse);
    }
    left.compare(right).map_err(|_| {
        let [left, right] = [left, right].map(type_name);
        failure!("there is no order between {left} and {right}").into()
    })
}

fn alike_sequences<'v>(
    left: Value<'v>,
    right: Value<'v>,
    depth: usize,
) -> Option<(&'v [Value<'v>], &'v [Value<'v>])> {
    let items = sequence(left).zip(sequence(right))?;
    (depth < DEEPEST && left.get_type() == right.get_type()).then_some(items)
}

/// Compares an int with a float exactly. starlark-rust would round the int to a float first.
fn compare_int_and_float(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    let ordered = |int: Value, float: Value| {
        let fraction = as_float(float)?.fract();
        let wholes = saturated(as_int(int)?).cmp(&truncated(float)?);
        Some(wholes.then(0.0.partial_cmp(&fraction)?))
    };
    ordered(left, right).or_else(|| ordered(right, left).map(Ordering::reverse))
}

fn equal<'v>(left: Value<'v>, right: Value<'v>, depth: usize) -> Outcome<bool> {
    if left.ptr_eq(right) {
        return Ok(true);
    }
    if let Some(order) = compare_int_and_float(left, right) {
        return Ok(order.is_eq());
    }
    let Some((ours, theirs)) = alike_sequences(left, right, depth) else {
        return left.equals(right);
    };
    let mut pairs = ours.iter().zip(theirs);
    pairs.try_fold(ours.len() == theirs.len(), |so_far, (ours, theirs)| {
        Ok(so_far && equal(*ours, *theirs, depth + 1)?)
    })
}

fn is_in<'v>(item: Value<'v>, whole: Value<'v>) -> Outcome<bool> {
    if let Some(items) = sequence(whole) {
        return items.iter().try_fold(false, |is_found, held| {
            Ok(is_found || equal(item, *held, 0)?)
        });
    }
    match DictRef::from_value(whole) {
        Some(dict) => Ok(dict.get(key_in(&dict, item))?.is_some()),
        None => whole.is_in(item),
    }
}

/// The key of a dict that equals `key`, or else `key`. starlark-rust hashes a large int and the
/// equal float differently.
pub(super) fn key_in<'v>(dict: &DictRef<'v>, key: Value<'v>) -> Value<'v> {
    let is_large_number = matches!(key.get_type(), "int" | "float") && key.unpack_i32().is_none();
    let is_twin = |held: &Value| {
        compare_int_and_float(*held, key) == Some(Ordering::Equal)
            && truncated(*held) == truncated(key)
    };
    let twin = is_large_number.then(|| dict.keys().find(is_twin));
    twin.flatten().unwrap_or(key)
}
