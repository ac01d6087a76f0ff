//! The types of value that Bazel has and starlark-rust lacks, or has differently.

mod call;
mod depset;
mod function;
mod label;
mod object;
mod opaque;
mod operands;
mod print;
mod range;
mod record;
mod select;
mod set;
mod unknown;

pub(super) use call::{Argument, Call, Named, pairs};
pub(super) use depset::{Depset, depset};
pub(super) use function::{Builtin, Method, Namespace, Native};
pub(super) use label::{LabelValue, label};
pub(super) use object::{Getter, Object};
pub(super) use opaque::{Facts, Opaque};
pub(super) use print::{Printer, float_text, type_name};
pub(super) use range::range;
pub(super) use record::{Provider, Record, provider};
pub(super) use select::{Cases, Select, select};
pub(super) use set::{Set, SetOperation, set};
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, UnpackValue, Value};
pub(super) use unknown::{
    Unknown, all_arguments, arguments_within, note_passed_code, values_within,
};

use super::text::encode;

/// Gives a value the `Debug` and `Display` that starlark-rust demands. What Starlark code sees
/// comes from [`Printer`].
macro_rules! shown_as {
    ($name:ty $(where $parameter:ident)?, $text:literal) => {
        impl$(<$parameter: starlark::values::ValueLifetimeless>)? std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($text)
            }
        }
        impl$(<$parameter: starlark::values::ValueLifetimeless>)? std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($text)
            }
        }
    };
}
pub(super) use shown_as;

/// What nearly every file that defines a value or a builtin needs.
pub(super) mod prelude {
    pub(crate) use allocative::Allocative;
    pub(crate) use starlark::any::ProvidesStaticType;
    pub(crate) use starlark::coerce::Coerce;
    pub(crate) use starlark::eval::{Arguments, Evaluator};
    pub(crate) use starlark::values::{
        Freeze, Heap, NoSerialize, StarlarkValue, Trace, Value, ValueLifetimeless, ValueLike,
        starlark_value,
    };
    pub(crate) use starlark::{starlark_complex_value, starlark_simple_value};

    pub(in crate::interp) use super::shown_as;
    pub(in crate::interp) use crate::interp::context::context;
    pub(in crate::interp) use crate::interp::errors::{Outcome, bail, failure};
}

/// The items of a list or tuple.
pub(super) fn sequence(value: Value<'_>) -> Option<&[Value<'_>]> {
    ListRef::from_value(value)
        .map(ListRef::content)
        .or_else(|| TupleRef::from_value(value).map(TupleRef::content))
}

/// The value of an int that fits in 32 bits.
pub(super) fn small_int(value: Value) -> Option<i64> {
    i32::unpack_value(value).ok().flatten().map(i64::from)
}

/// Whether a value has a length, and that is no more than `limit`.
pub(super) fn has_at_most(value: Value, limit: usize) -> bool {
    (value.length()).is_ok_and(|length| length.unsigned_abs() as usize <= limit)
}

/// Ordinary text as a Starlark string.
pub(super) fn string<'v>(heap: Heap<'v>, text: &str) -> Value<'v> {
    heap.alloc_str(&encode(text)).to_value()
}
