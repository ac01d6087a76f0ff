//! `range`, which slices and prints as Bazel's does.

use std::fmt;

use super::prelude::*;
use super::{Call, small_int, type_name};

#[derive(Clone, Copy, Debug, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct Range {
    start: i64,
    stop: i64,
    /// The step is never 0.
    step: i64,
}

starlark_simple_value!(Range);

pub(crate) fn range<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [first, stop, step] = call.bind(["/start_or_stop", "/stop?", "/step?"])?;
    let (start, stop) = match stop.some() {
        Some(stop) => (first.int()?, stop.int()?),
        None => (0, first.int()?),
    };
    let step = step.int_or(1)?;
    if step == 0 {
        bail!("the step of a range cannot be 0");
    }
    let range = Range { start, stop, step };
    if i32::try_from(range.count()).is_err() {
        bail!("{range} has more items than an int of 32 bits can count");
    }
    Ok(call.heap.alloc(range))
}

impl Range {
    fn count(self) -> i64 {
        let distance = (self.stop - self.start) * self.step.signum();
        (distance + self.step.abs() - 1).max(0) / self.step.abs()
    }

    fn item(self, index: i64) -> i64 {
        self.start + index * self.step
    }

    /// A key that is equal for all ranges that have the same items.
    fn identity(self) -> [i64; 3] {
        match self.count() {
            0 => [0; 3],
            1 => [1, self.start, 0],
            count => [count, self.start, self.step],
        }
    }
}

fn index(value: Value<'_>) -> Outcome<i64> {
    let Some(index) = value.unpack_i32() else {
        let found = type_name(value);
        bail!("an index must be an int of 32 bits, not {found}");
    };
    Ok(index.into())
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            1 => write!(f, "range({}, {})", self.start, self.stop),
            step => write!(f, "range({}, {}, {step})", self.start, self.stop),
        }
    }
}

#[starlark_value(type = "range")]
impl<'v> StarlarkValue<'v> for Range {
    fn length(&self) -> Outcome<i32> {
        Ok(i32::try_from(self.count()).unwrap_or(i32::MAX))
    }

    fn to_bool(&self) -> bool {
        self.count() > 0
    }

    fn at(&self, at: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        let at = index(at)?;
        let count = self.count();
        if !(-count..count).contains(&at) {
            bail!("index {at} is out of bounds for {self}");
        }
        Ok(heap.alloc(self.item(at.rem_euclid(count))))
    }

    fn slice(
        &self,
        start: Option<Value<'v>>,
        stop: Option<Value<'v>>,
        step: Option<Value<'v>>,
        heap: Heap<'v>,
    ) -> Outcome<Value<'v>> {
        let count = self.count();
        let step = step.map_or(Ok(1), index)?;
        let from_start = |given: Option<Value>, default| {
            let given = given.map(index).transpose()?;
            Outcome::Ok(given.map_or(default, |at| if at < 0 { at + count } else { at }))
        };
        let (start, stop) = if step > 0 {
            let start = from_start(start, 0)?.clamp(0, count);
            (start, from_start(stop, count)?.clamp(start, count))
        } else {
            let stop = from_start(stop, -1)?.max(-1);
            (from_start(start, count)?.min(count - 1).max(stop), stop)
        };
        // A step that large leaves at most one item.
        let (step, stop) = match i32::try_from(self.step * step) {
            Ok(step) => (i64::from(step), stop),
            Err(_) => (
                (self.step * step).clamp(i32::MIN.into(), i32::MAX.into()),
                start + (stop - start).signum(),
            ),
        };
        Ok(heap.alloc(Self {
            start: self.item(start),
            stop: self.item(stop),
            step,
        }))
    }

    unsafe fn iterate(&self, me: Value<'v>, _: Heap<'v>) -> Outcome<Value<'v>> {
        Ok(me)
    }

    unsafe fn iter_next(&self, index: usize, heap: Heap<'v>) -> Option<Value<'v>> {
        let item = self.item(i64::try_from(index).ok()?);
        ((self.stop - item).signum() == self.step.signum()).then(|| heap.alloc(item))
    }

    unsafe fn iter_size_hint(&self, index: usize) -> (usize, Option<usize>) {
        let count = usize::try_from(self.count()).unwrap_or(0);
        let left = count.saturating_sub(index);
        (left, Some(left))
    }

    unsafe fn iter_stop(&self) {}

    fn is_in(&self, item: Value<'v>) -> Outcome<bool> {
        let offset = small_int(item).map(|item| item - self.start);
        Ok(offset.is_some_and(|offset| {
            offset % self.step == 0 && (0..self.count()).contains(&(offset / self.step))
        }))
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Ok(Range::from_value(other).is_some_and(|other| other.identity() == self.identity()))
    }
}
