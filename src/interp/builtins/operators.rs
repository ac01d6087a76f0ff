//! The hooks that rewritten code calls in place of operators.

use starlark::values::dict::{DictMut, DictRef};
use starlark::values::list::ListRef;
use starlark::values::tuple::AllocTuple;

use super::core::{as_float, as_int, is_beyond_floats, widened};
use super::{Functions, format, methods};
use crate::base::limits::{Limits, exceeded};
use crate::interp::dialect::hooks;
use crate::interp::rules::RuleView;
use crate::interp::values::prelude::*;
use crate::interp::values::{
    Argument, Call, Method, Select, Set, SetOperation, Unknown, sequence, type_name,
};

/// The widest shift that Bazel allows, in bits.
const WIDEST_SHIFT: i32 = 511;
/// An int may have one bit for this many bytes of the `size` limit, since multiplying takes more
/// than linear time.
const BYTES_PER_BIT: usize = 32;

pub(super) const HOOKS: Functions = &[
    (hooks::METHOD, methods::hook),
    (hooks::SLICE, slice),
    (hooks::ADDEND, |call, eval| binary(addend, call, eval)),
    (hooks::UNION, |call, eval| binary(union, call, eval)),
    (hooks::PERCENT, |call, eval| binary(percent, call, eval)),
    (hooks::SHIFT, |call, eval| binary(shift, call, eval)),
    (hooks::TIMES, |call, eval| binary(times, call, eval)),
    (hooks::PLUS, |call, _| arithmetic(Value::add, call)),
    (hooks::MINUS, |call, _| arithmetic(Value::sub, call)),
    (hooks::DIVIDE, |call, _| arithmetic(Value::div, call)),
    (hooks::FLOOR_DIVIDE, |call, _| {
        arithmetic(Value::floor_div, call)
    }),
    (hooks::AUGMENTED, |call, eval| {
        let [operator, left, right] = call.arguments.positional(call.heap)?;
        augmented(operator, left, right, eval)
    }),
    (hooks::ITEM, item),
];

type Operator = for<'v> fn(Value<'v>, Value<'v>, &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>>;

fn binary<'v>(
    operator: Operator,
    call: &Call<'v, '_>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [left, right] = operands(call)?;
    operator(left, right, eval)
}

/// Applies one of starlark-rust's own operators.
fn arithmetic<'v>(
    operator: fn(Value<'v>, Value<'v>, Heap<'v>) -> Outcome<Value<'v>>,
    call: &Call<'v, '_>,
) -> Outcome<Value<'v>> {
    let [left, right] = operands(call)?;
    operator(left, right, call.heap)
}

/// The two sides of an operator. Like Bazel, this refuses an int that would become an infinite float.
fn operands<'v>(call: &Call<'v, '_>) -> Outcome<[Value<'v>; 2]> {
    let [left, right] = call.arguments.positional(call.heap)?;
    let makes_float =
        call.function == hooks::DIVIDE || as_float(left).or(as_float(right)).is_some();
    if makes_float && (is_beyond_floats(left) || is_beyond_floats(right)) {
        bail!("the int is too large to be a float");
    }
    Ok([left, right])
}

/// The index that the rewrite wrote into a hook's call.
pub(super) fn index(value: Value<'_>) -> usize {
    let index = value.unpack_i32().and_then(|it| usize::try_from(it).ok());
    index.unwrap_or(usize::MAX)
}

fn slice<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [whole, start, stop, step] = call.bind(["/x", "/start", "/stop", "/step?"])?;
    let [start, stop, step] = [start, stop, step].map(|bound| bound.some().map(Argument::value));
    if step.and_then(Value::unpack_i32) == Some(0) {
        bail!("the step of a slice cannot be 0");
    }
    whole.value().slice(start, stop, step, call.heap)
}

/// Reads an item now, and returns the function that takes the right side and stores the result.
fn item<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [operator, whole, key] = call.arguments.positional(call.heap)?;
    let left = whole.at(key, call.heap)?;
    let read = call.heap.alloc(AllocTuple([operator, whole, key, left]));
    Ok(Method::bound(read, hooks::ITEM, store, call.heap))
}

fn store<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let Some(&[operator, whole, key, left]) = sequence(call.this) else {
        unreachable!("`item` binds these four");
    };
    let result = augmented(operator, left, call.arguments.positional1(call.heap)?, eval)?;
    whole.set_at(key, result).map(|()| Value::new_none())
}

/// What an augmented assignment stores. A list, a dict or a set is changed in place.
fn augmented<'v>(
    operator: Value<'v>,
    left: Value<'v>,
    right: Value<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let operator = operator.unpack_str().unwrap_or("");
    let heap = eval.heap();
    let on_sets = match operator {
        "|=" => Some(SetOperation::Union),
        "&=" => Some(SetOperation::Intersection),
        "-=" => Some(SetOperation::Difference),
        "^=" => Some(SetOperation::SymmetricDifference),
        _ => None,
    };
    if let (Some(operation), Some(set), Some(other)) =
        (on_sets, Set::from_value(left), Set::from_value(right))
    {
        return set.apply(operation, &other.items()).map(|()| left);
    }
    match (operator, left.get_type(), right.get_type()) {
        ("+=", ..) => add_in_place(left, right, eval),
        ("|=", "dict", "dict" | "Map") => merge(left, RuleView::as_dict(right, heap)),
        ("|=", ..) => union(left, right, eval),
        ("&=", ..) => left.bit_and(right, heap),
        ("-=", ..) => left.sub(right, heap),
        ("^=", ..) => left.bit_xor(right, heap),
        ("%=", ..) => percent(left, right, eval),
        ("<<=", ..) => shift(left, right, eval),
        _ => times(left, right, eval),
    }
}

pub(super) fn add_in_place<'v>(
    left: Value<'v>,
    right: Value<'v>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let more = addend(left, right, eval)?;
    if ListRef::from_value(left).is_none() || ListRef::from_value(more).is_none() {
        return left.add(more, eval.heap());
    }
    eval.eval_function(left.get_attr_error("extend", eval.heap())?, &[more], &[])?;
    Ok(left)
}

fn merge<'v>(left: Value<'v>, right: Value<'v>) -> Outcome<Value<'v>> {
    let entries = DictRef::from_value(right).map_or(Vec::new(), |it| it.iter_hashed().collect());
    let mut dict = DictMut::from_value(left)?;
    for (key, value) in entries {
        dict.aref.insert_hashed(key, value);
    }
    Ok(left)
}

/// The bytes of a string, the items of a list or tuple, or the parts of a select.
fn size(value: Value<'_>) -> Option<usize> {
    (value.unpack_str().map(str::len))
        .or_else(|| sequence(value).map(<[_]>::len))
        .or_else(|| Some(Select::from_value(value)?.operands.count))
}

pub(super) fn check_size(size: usize, like: Value<'_>, limits: &Limits) -> Outcome<()> {
    if size > limits.size {
        let what = format!("this {} grows too long", type_name(like));
        return Err(exceeded(&what, "size", limits.size).into());
    }
    Ok(())
}

/// The right side of `+=`, once it is checked.
fn addend<'v>(
    left: Value<'v>,
    right: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    // starlark-rust would extend a list with anything iterable.
    if ListRef::from_value(left).is_some()
        && !matches!(right.get_type(), "list" | "select" | "unknown")
    {
        let error = failure!("cannot add a {} to a list with `+=`", type_name(right));
        return Err(error.help("use `.extend()`").into());
    }
    let total = size(left).unwrap_or(0) + size(right).unwrap_or(0);
    check_size(total, left, context(eval).limits()).map(|()| right)
}

fn union<'v>(
    left: Value<'v>,
    right: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let heap = eval.heap();
    let [left, right] = [left, right].map(|side| RuleView::as_dict(side, heap));
    if let Some(unknown) = Unknown::join(left, right, heap) {
        Ok(unknown)
    } else if Select::from_value(left).is_some() || Select::from_value(right).is_some() {
        Select::join(Select::operands_of(left), '|', right, heap)
    } else {
        left.bit_or(right, heap)
    }
}

fn percent<'v>(
    left: Value<'v>,
    right: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let heap = eval.heap();
    if let Some(pattern) = left.unpack_str() {
        return Ok(heap.alloc(format::percent(pattern, right, context(eval).workspace())?));
    }
    let floats = as_float(left)
        .or(as_float(right))
        .and_then(|_| widened(left).zip(widened(right)));
    match floats {
        // A zero keeps the sign of the left side.
        Some((x, y)) if x % y == 0.0 => Ok(heap.alloc(x % y)),
        _ => left.percent(right, heap),
    }
}

fn shift<'v>(
    left: Value<'v>,
    right: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    match (as_int(left), right.unpack_i32()) {
        (Some(number), Some(bits @ 0..=WIDEST_SHIFT)) => Ok(eval.heap().alloc(number << bits)),
        (Some(_), _) if right.get_type() == "int" => {
            bail!("a shift must be by 0 to {WIDEST_SHIFT} bits")
        }
        _ => left.left_shift(right, eval.heap()),
    }
}

fn times<'v>(
    left: Value<'v>,
    right: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let limits = context(eval).limits();
    for (repeated, count) in [(left, right), (right, left)] {
        if let (Some(size), Some(count)) = (size(repeated), count.unpack_i32()) {
            let total = size.saturating_mul(count.try_into().unwrap_or(0));
            check_size(total, repeated, limits)?;
        }
    }
    if left.unpack_i32().is_none()
        && let (Some(a), Some(b)) = (as_int(left), as_int(right))
    {
        let bits = usize::try_from(a.bits() + b.bits()).unwrap_or(usize::MAX);
        check_size(bits.saturating_mul(BYTES_PER_BIT), left, limits)?;
    }
    left.mul(right, eval.heap())
}
