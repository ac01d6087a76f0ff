//! Caches the results of `Label()` and `str()` on constants, for one evaluation.
//!
//! Macros call these on the same few constants for every target, and starlark-rust collects no
//! garbage inside a function. A constant outlives the evaluation, so its address tells it from all
//! others.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use starlark::values::FrozenValue;

use super::dialect::Source;
use super::values::LabelValue;
use super::values::prelude::*;

#[derive(Default)]
pub(super) struct Constants {
    /// The label for the string at each address, with the file that it was resolved in.
    labels: RefCell<FxHashMap<usize, (Arc<Source>, FrozenValue)>>,
    texts: RefCell<FxHashMap<usize, FrozenValue>>,
}

/// The address of a frozen string or `Label`, which identifies it.
pub(super) fn address_of(value: Value) -> Option<usize> {
    value.unpack_frozen()?;
    match value.unpack_str() {
        Some(text) => Some(text.as_ptr().addr()),
        None => LabelValue::from_value(value).map(|label| std::ptr::from_ref(label).addr()),
    }
}

impl Constants {
    /// Evaluates `Label(input)` as written in `file`.
    pub(super) fn label<'v>(
        &self,
        input: Value<'v>,
        file: Arc<Source>,
        eval: &Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let labels = context(eval).labels_of(&file);
        let Some((address, text)) = address_of(input).zip(input.unpack_str()) else {
            return LabelValue::read(input, &labels, eval.heap());
        };
        let mut known = self.labels.borrow_mut();
        if let Some((home, label)) = known.get(&address)
            && Arc::ptr_eq(home, &file)
        {
            return Ok(label.to_value());
        }
        let label = eval.frozen_heap().alloc(LabelValue(labels.parse(text)?));
        known.insert(address, (file, label));
        Ok(label.to_value())
    }

    /// Evaluates `str(value)`, if `value` is a frozen `Label`.
    pub(super) fn text<'v>(
        &self,
        value: Value<'v>,
        eval: &Evaluator<'v, '_, '_>,
    ) -> Option<Value<'v>> {
        let (address, label) = address_of(value).zip(LabelValue::from_value(value))?;
        let text = || (eval.frozen_heap()).alloc(label.text(context(eval).workspace()));
        let mut known = self.texts.borrow_mut();
        Some(known.entry(address).or_insert_with(text).to_value())
    }
}
