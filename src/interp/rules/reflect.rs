//! Attribute values as Starlark values again.

use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::tuple::AllocTuple;
use starlark::values::{Heap, Value};

use crate::base::label::{Label, PackageId};
use crate::interp::values::{Cases, LabelValue, Select, string};
use crate::model::{AttrValue, Part};

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// Lists and `Label`s, as a symbolic macro or an initializer receives them.
    Typed,
    /// Like `Typed`, but each plain part of a concatenation is a select too.
    Selects,
    /// Tuples, and labels as strings, as `existing_rule` shows them in this package. If the flag is
    /// set, the conditions of a select stay `Label`s.
    Existing(&'a PackageId, bool),
}

pub(super) fn to_starlark<'v>(value: &AttrValue, form: Form, heap: Heap<'v>) -> Value<'v> {
    let inner = |item| to_starlark(item, form, heap);
    match (value, form) {
        (AttrValue::None, _) => Value::new_none(),
        (AttrValue::Bool(truth), _) => Value::new_bool(*truth),
        (AttrValue::Int(number), _) => heap.alloc(*number),
        (AttrValue::String(text), _) => string(heap, text),
        (AttrValue::Unknown(_), _) => string(heap, "<unknown value>"),
        (AttrValue::Label(label), Form::Typed | Form::Selects) => {
            heap.alloc(LabelValue(label.clone()))
        }
        (AttrValue::Label(label), Form::Existing(home, _)) if label.is_in(home) => {
            string(heap, &format!(":{}", label.name()))
        }
        (AttrValue::Label(label), Form::Existing(..)) => string(heap, &label.canonical_text()),
        (AttrValue::List(items), Form::Typed | Form::Selects) => {
            heap.alloc(AllocList(items.iter().map(inner)))
        }
        (AttrValue::List(items), Form::Existing(..)) => {
            heap.alloc(AllocTuple(items.iter().map(inner)))
        }
        (AttrValue::Dict(entries), _) => heap.alloc(AllocDict(
            entries.iter().map(|(key, item)| (inner(key), inner(item))),
        )),
        (AttrValue::Concatenation(parts), _) => {
            let operand = |part| cases(part, parts.len() == 1, form, heap);
            heap.alloc(Select::new(parts.iter().map(operand).collect()))
        }
    }
}

fn cases<'v>(part: &Part, is_alone: bool, form: Form, heap: Heap<'v>) -> Value<'v> {
    if let (Part::Value(plain), Form::Typed, false) = (part, form, is_alone) {
        return to_starlark(plain, form, heap);
    }
    let case = |condition: &Label, value: &AttrValue| {
        let condition = match form {
            // A plain value that is wrapped for a symbolic macro.
            Form::Typed | Form::Selects if is_alone && matches!(part, Part::Value(_)) => {
                heap.alloc(condition.as_str())
            }
            Form::Typed | Form::Selects | Form::Existing(_, true) => {
                heap.alloc(LabelValue(condition.clone()))
            }
            Form::Existing(..) => to_starlark(&AttrValue::Label(condition.clone()), form, heap),
        };
        (condition, to_starlark(value, form, heap))
    };
    let (conditions, values) = match part {
        Part::Value(value) => [case(&Label::main("conditions", "default"), value)]
            .into_iter()
            .unzip(),
        Part::Select(cases) => cases.iter().map(|(key, value)| case(key, value)).unzip(),
    };
    heap.alloc(Cases { conditions, values })
}
