//! A string that a loop builds with `+=`, held in pieces until it is read.

use std::cell::{Cell, RefCell};

use super::Functions;
use super::operators::{add_in_place, check_size};
use crate::interp::dialect::hooks;
use crate::interp::values::Call;
use crate::interp::values::prelude::*;

/// Below this many bytes, a copy costs less than a piece.
const SHORTEST: usize = 256;

pub(super) const HOOKS: Functions = &[
    (hooks::GROWN, grown),
    (hooks::JOINED, |call, _| {
        Ok(joined(call.arguments.positional1(call.heap)?, call.heap))
    }),
];

/// A string in pieces. Only its own variable holds it, so it can change in place, and is never
/// frozen.
#[derive(Debug, Trace, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
struct Pieces<'v> {
    strings: RefCell<Vec<Value<'v>>>,
    length: Cell<usize>,
}

impl std::fmt::Display for Pieces<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<pieces>")
    }
}

#[starlark_value(type = "pieces of a string")]
impl<'v> StarlarkValue<'v> for Pieces<'v> {}

fn grown<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [mut left, right] = call.arguments.positional(call.heap)?;
    if let Some(text) = left.unpack_str().filter(|text| text.len() >= SHORTEST) {
        left = call.heap.alloc_complex_no_freeze(Pieces {
            strings: RefCell::new(vec![left]),
            length: Cell::new(text.len()),
        });
    }
    let Some((pieces, text)) = left.downcast_ref::<Pieces>().zip(right.unpack_str()) else {
        return add_in_place(joined(left, call.heap), right, eval);
    };
    pieces.length.update(|length| length + text.len());
    check_size(pieces.length.get(), right, context(eval).limits())?;
    pieces.strings.borrow_mut().push(right);
    Ok(left)
}

/// Joins `Pieces` into one string. Any other value is returned as it is.
fn joined<'v>(value: Value<'v>, heap: Heap<'v>) -> Value<'v> {
    let Some(pieces) = value.downcast_ref::<Pieces>() else {
        return value;
    };
    let mut strings = pieces.strings.borrow_mut();
    if strings.len() > 1 {
        let whole: String = strings.drain(..).filter_map(Value::unpack_str).collect();
        strings.push(heap.alloc(whole));
    }
    strings[0]
}
