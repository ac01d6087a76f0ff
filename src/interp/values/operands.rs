//! The operands of a concatenation. A long one shares all but its last few with the one that it
//! grew from, so that `+=` in a loop takes linear time.

use std::borrow::Cow;

use super::prelude::*;

const LONGEST_RUN: usize = 16;

#[derive(Clone, Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct OperandsGen<V: ValueLifetimeless> {
    /// The `Operands` that come before `last`, or Starlark's `None`.
    earlier: V,
    /// The last few operands. This is empty only if there are none at all.
    pub(crate) last: Vec<V>,
    pub(crate) count: usize,
}

starlark_complex_value!(pub(crate) Operands);
shown_as!(OperandsGen<V> where V, "<operands>");

#[starlark_value(type = "operands")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for OperandsGen<V> where Self: ProvidesStaticType<'v> {}

impl<'v> Operands<'v> {
    pub(crate) fn new(all: Vec<Value<'v>>) -> Self {
        Self {
            earlier: Value::new_none(),
            count: all.len(),
            last: all,
        }
    }

    pub(crate) fn all(&self) -> Cow<'_, [Value<'v>]> {
        if self.earlier.is_none() {
            return Cow::Borrowed(&self.last);
        }
        let runs = std::iter::successors(Some(self), |run| Self::from_value(run.earlier));
        let mut all: Vec<_> = runs
            .flat_map(|run| run.last.iter().rev().copied())
            .collect();
        all.reverse();
        all.into()
    }

    pub(crate) fn followed_by(mut self, more: &[Value<'v>], heap: Heap<'v>) -> Self {
        let count = self.count + more.len();
        if self.last.len() >= LONGEST_RUN && !more.is_empty() {
            self.earlier = heap.alloc(std::mem::replace(&mut self, Self::new(Vec::new())));
        }
        self.last.extend(more);
        Self { count, ..self }
    }

    /// Puts other values in place of the last few.
    pub(crate) fn with_last(self, last: Vec<Value<'v>>) -> Self {
        Self {
            count: self.count - self.last.len() + last.len(),
            last,
            ..self
        }
    }
}

impl<'v, V: ValueLike<'v>> OperandsGen<V> {
    /// Copies the operands, frozen or not, with room for one more.
    pub(crate) fn thawed(&self) -> Operands<'v> {
        let mut last = Vec::with_capacity(self.last.len() + 1);
        last.extend(self.last.iter().map(|operand| operand.to_value()));
        Operands {
            earlier: self.earlier.to_value(),
            last,
            count: self.count,
        }
    }
}
