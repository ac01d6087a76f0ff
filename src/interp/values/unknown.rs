//! An unknown: a value that an absent repository defines, or that is computed from such a value.
//!
//! An unknown can be called, read and concatenated, and stays visible in attributes. Where an
//! answer is needed, bzlgen guesses that it is empty, false and unequal, and records the guess.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use starlark::collections::StarlarkHasher;
use starlark::values::dict::DictRef;
use starlark::values::list::{AllocList, ListRef};

use super::operands::{Operands, OperandsGen};
use super::prelude::*;
use super::{Call, Cases, Depset, LabelValue, Opaque, Record, Select, sequence};
use crate::base::diagnostic::shorten;
use crate::interp::assumed::{assume, is_called_for_effect};
use crate::interp::context::Running;
use crate::interp::text::{decode, encode};
use crate::interp::{repos, rules};
use crate::model::{self, Assumption, AttrValue, Symbol, Use};

/// The text of a call is cut at this length when it is shown.
const LONGEST_CALL: usize = 400;
/// The length at which other expressions are cut, and calls too in `diff`, which shows the words
/// that differ.
const LONGEST_EXPRESSION: usize = 100_000;

#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct UnknownGen<V: ValueLifetimeless> {
    /// The operands of a concatenation, known and unknown. Any other unknown has none.
    operands: OperandsGen<V>,
    #[trace(static)]
    #[freeze(identity)]
    pub(crate) expression: Arc<model::Unknown>,
    #[trace(static)]
    #[freeze(identity)]
    pub(crate) origin: Arc<Symbol>,
}

starlark_complex_value!(pub(crate) Unknown);
shown_as!(UnknownGen<V> where V, "<unknown>");

impl<'v, V: ValueLike<'v>> UnknownGen<V> {
    pub(crate) fn record(&self, how: Use) {
        assume(&Assumption::Unknown(how, (*self.origin).clone()));
    }

    pub(crate) fn is_joined(&self) -> bool {
        self.operands.count > 0
    }

    pub(crate) fn parts(&self) -> Vec<Value<'v>> {
        self.operands.thawed().all().into_owned()
    }

    /// The text that represents the unknown inside a string. It is a valid target name.
    pub(crate) fn marker(&self) -> String {
        self.record(Use::Text);
        format!("<unknown {}>", self.origin.name)
    }

    /// The items of the lists that the unknown was joined with. The rest is guessed to be empty.
    pub(crate) fn known_items(&self) -> Vec<Value<'v>> {
        let keys = self.known_entries().into_iter().map(|(key, _)| key);
        let lists = self.parts().into_iter().filter_map(sequence);
        lists.flatten().copied().chain(keys).collect()
    }

    /// The entries of the dicts that the unknown was joined with. The rest is guessed to be empty.
    pub(crate) fn known_entries(&self) -> Vec<(Value<'v>, Value<'v>)> {
        self.record(Use::Branch);
        let dicts = self.parts().into_iter().filter_map(DictRef::from_value);
        dicts
            .flat_map(|dict| dict.iter().collect::<Vec<_>>())
            .collect()
    }

    /// The items of a concatenation, with each unknown operand as one item so that it stays
    /// visible.
    pub(crate) fn as_items(&self, me: Value<'v>) -> Vec<Value<'v>> {
        if !self.is_joined() {
            return vec![me];
        }
        let items = |part| sequence(part).map_or_else(|| vec![part], <[_]>::to_vec);
        self.parts().into_iter().flat_map(items).collect()
    }

    fn derive(&self, expression: model::Unknown, heap: Heap<'v>) -> Value<'v> {
        heap.alloc(Unknown {
            operands: Operands::new(Vec::new()),
            expression: Arc::new(expression),
            origin: self.origin.clone(),
        })
    }

    /// The result of an operation that is spelled `text`, and that takes these other `operands`.
    fn applied(&self, text: &str, operands: Vec<Value<'v>>, longest: usize) -> model::Unknown {
        let shown = decode(&shorten(text, longest)).into_owned();
        let arguments = arguments_within([self.parts(), operands].concat());
        self.expression.applied(shown, text, arguments)
    }

    fn apply(&self, text: &str, operands: Vec<Value<'v>>, heap: Heap<'v>) -> Value<'v> {
        self.derive(self.applied(text, operands, LONGEST_EXPRESSION), heap)
    }

    fn operate(&self, operator: &str, right: Value<'v>, heap: Heap<'v>) -> Value<'v> {
        let text = format!("({} {operator} {})", self.text(), right.to_repr());
        self.apply(&text, vec![right], heap)
    }

    /// The result of a call that has this value for its function or among its arguments.
    fn called(&self, call: &Call<'v, '_>, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
        let workspace = context(eval).workspace();
        let longest = if workspace.options.is_compared {
            LONGEST_EXPRESSION
        } else {
            LONGEST_CALL
        };
        let mut result = self.applied(&call.text(workspace)?, all_arguments(call)?, longest);
        if call.function == self.text() {
            result = result.called(&self.expression);
        }
        Ok(self.derive(result, call.heap))
    }

    /// The Starlark that yields the value, as a Starlark string holds it.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        encode(self.expression.text())
    }

    fn copy(&self, heap: Heap<'v>) -> Value<'v> {
        heap.alloc(Unknown {
            operands: self.operands.thawed(),
            expression: self.expression.clone(),
            origin: self.origin.clone(),
        })
    }

    /// The last operand, if it is a list that `append` and `extend` can grow.
    fn tail(&self) -> Option<Value<'v>> {
        (self.operands.last.last())
            .map(|part| part.to_value())
            .filter(|part| ListRef::from_value(*part).is_some())
    }
}

impl<'v> Unknown<'v> {
    pub(crate) fn loaded(origin: Symbol) -> Self {
        Self {
            operands: Operands::new(Vec::new()),
            expression: model::Unknown::named(&origin.name),
            origin: Arc::new(origin),
        }
    }

    /// The result of a call, if any of its arguments is unknown.
    pub(crate) fn result_of(
        call: &Call<'v, '_>,
        eval: &Evaluator<'v, '_, '_>,
    ) -> Option<Value<'v>> {
        let arguments = all_arguments(call).ok()?;
        let unknown = arguments.into_iter().find_map(Self::from_value)?;
        unknown.record(Use::Value);
        unknown.called(call, eval).ok()
    }

    /// The expression of any concatenation with this unknown. Only its operands tell one from another.
    fn expression_of_sum(&self) -> Arc<model::Unknown> {
        if self.is_joined() {
            return self.expression.clone();
        }
        let text = format!("(... + {})", self.origin.name);
        let named = model::Unknown::named(&self.origin.name);
        Arc::new(named.applied(text.clone(), &text, Vec::new()))
    }

    /// Evaluates `left + right` or `left | right`, if one side is unknown.
    pub(crate) fn join(left: Value<'v>, right: Value<'v>, heap: Heap<'v>) -> Option<Value<'v>> {
        let unknown = Self::from_value(left).or_else(|| Self::from_value(right))?;
        let text = |value: Value| match value.unpack_str() {
            Some(text) => Some(text.to_owned()),
            None => Unknown::from_value(value).map(Unknown::marker),
        };
        if (left.unpack_str().is_some() || right.unpack_str().is_some())
            && let (Some(left), Some(right)) = (text(left), text(right))
        {
            return Some(heap.alloc(left + &right));
        }
        let [left, right] = [left, right].map(|operand| {
            match Self::from_value(operand).filter(|unknown| unknown.is_joined()) {
                Some(joined) => joined.operands.thawed(),
                None => Select::operands_of(operand),
            }
        });
        let right = right.all();
        // Lists are copied as `+` copies them, and one comes last for `append` to use.
        let is_list = |part: &Value<'v>| ListRef::from_value(*part).is_some();
        let copies = |parts: &[Value<'v>]| {
            let copy = |part: &Value<'v>| {
                ListRef::from_value(*part).map_or(*part, |list| heap.alloc(AllocList(list.iter())))
            };
            let is_filled = |part: &&Value<'v>| !sequence(**part).is_some_and(<[_]>::is_empty);
            parts.iter().filter(is_filled).map(copy).collect::<Vec<_>>()
        };
        let has_list = left.last.iter().chain(&*right).any(is_list);
        let kept = copies(&left.last);
        let mut added = copies(&right);
        if has_list && !added.last().or(kept.last()).is_some_and(is_list) {
            added.push(heap.alloc(AllocList::EMPTY));
        }
        Some(heap.alloc(Self {
            operands: left.with_last(kept).followed_by(&added, heap),
            expression: unknown.expression_of_sum(),
            origin: unknown.origin.clone(),
        }))
    }
}

/// Whether the real function could change one of its arguments, or run one.
fn passes_mutable_value(call: &Call) -> Outcome<bool> {
    Ok(all_arguments(call)?.into_iter().any(|argument| {
        let can_change = matches!(argument.get_type(), "list" | "dict" | "set" | "function");
        can_change && argument.unpack_frozen().is_none()
    }))
}

pub(in crate::interp) fn all_arguments<'v>(call: &Call<'v, '_>) -> Outcome<Vec<Value<'v>>> {
    let named = call.arguments.names_map()?.into_values();
    Ok(call.positional()?.into_iter().chain(named).collect())
}

/// Notes a call that hands code to the unknown `origin`, which may run it or build it into a target.
pub(in crate::interp) fn note_passed_code(
    call: &Call,
    origin: &Symbol,
    eval: &Evaluator,
) -> Outcome<()> {
    // An attribute may hold a transition, an aspect or a computed default.
    let is_code = |value: &Value| {
        let is_definition = Opaque::from_value(*value).is_some_and(|it| it.made_by().is_some());
        is_definition
            || matches!(
                value.get_type(),
                "Attribute" | "function" | "macro" | "rule"
            )
    };
    if context(eval).workspace().options.is_compared
        && values_within(all_arguments(call)?).iter().any(is_code)
    {
        assume(&Assumption::Unknown(Use::Hidden, origin.clone()));
    }
    Ok(())
}

/// Some values and all that they hold, from the last to the first. A container is listed once.
pub(in crate::interp) fn values_within(mut pending: Vec<Value>) -> Vec<Value> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if value.unpack_str().is_some() || LabelValue::from_value(value).is_some() {
            found.push(value);
        } else if seen.insert(value.identity()) {
            found.push(value);
            pending.extend(contents(value));
        }
    }
    found
}

/// The strings, labels and unknowns in some values, at any depth and in the order of their text.
pub(in crate::interp) fn arguments_within(values: Vec<Value>) -> Vec<AttrValue> {
    let argument = |value: Value| {
        if let Some(text) = value.unpack_str() {
            Some(AttrValue::String(decode(text).into_owned()))
        } else if let Some(label) = LabelValue::from_value(value) {
            Some(AttrValue::Label(label.0.clone()))
        } else {
            Unknown::from_value(value).map(|it| AttrValue::Unknown(it.expression.clone()))
        }
    };
    let all = values_within(values).into_iter().rev();
    all.filter_map(argument).collect()
}

fn contents(value: Value) -> Vec<Value> {
    if let Some(dict) = DictRef::from_value(value) {
        dict.iter().flat_map(<[_; 2]>::from).collect()
    } else if let Some(select) = Select::from_value(value) {
        select.parts().into_owned()
    } else if let Some(cases) = Cases::from_value(value) {
        [&cases.conditions[..], &cases.values].concat()
    } else if let Some(unknown) = Unknown::from_value(value) {
        unknown.parts()
    } else if let Some(depset) = Depset::from_value(value) {
        depset.to_list().unwrap_or_default()
    } else if let Some(record) = Record::from_value(value) {
        record.fields().map(|(_, field)| field).collect()
    } else {
        sequence(value).unwrap_or_default().to_vec()
    }
}

#[starlark_value(type = "unknown")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for UnknownGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let function = self.text();
        let call = Call::new(&function, me, arguments, eval);
        let context = context(eval);
        note_passed_code(&call, &self.origin, eval)?;
        if matches!(*context.running.borrow(), Running::Repositories(_)) {
            repos::call_unknown(&call, &self.origin, eval)?;
        } else if context.package().is_some() {
            self.record(Use::Call);
            if rules::declare_unexpanded(&call, &self.origin, eval)? {
                let text = format!("{}(...)", call.function);
                return Ok(self.apply(&text, Vec::new(), call.heap));
            }
            if is_called_for_effect(&self.origin) && passes_mutable_value(&call)? {
                self.record(Use::Hidden);
            }
        }
        self.called(&call, eval)
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        self.text().into_owned()
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        if let Some(list) = self.tail().filter(|_| matches!(name, "append" | "extend")) {
            return list.get_attr(name, heap).ok().flatten();
        }
        let text = format!("{}.{name}", self.text());
        if self.is_joined() {
            return Some(self.apply(&text, Vec::new(), heap));
        }
        let shown = decode(&shorten(&text, LONGEST_EXPRESSION)).into_owned();
        Some(self.derive(self.expression.field(shown), heap))
    }

    fn dir_attr(&self) -> Vec<String> {
        self.record(Use::Branch);
        Vec::new()
    }

    fn at(&self, index: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        let text = format!("{}[{}]", self.text(), index.to_repr());
        Ok(self.apply(&text, vec![index], heap))
    }

    fn set_at(&self, _: Value<'v>, _: Value<'v>) -> Outcome<()> {
        self.record(Use::Value);
        Ok(())
    }

    fn slice(
        &self,
        _: Option<Value<'v>>,
        _: Option<Value<'v>>,
        _: Option<Value<'v>>,
        heap: Heap<'v>,
    ) -> Outcome<Value<'v>> {
        let text = format!("{}[...]", self.text());
        Ok(self.apply(&text, Vec::new(), heap))
    }

    fn add(&self, right: Value<'v>, heap: Heap<'v>) -> Option<Outcome<Value<'v>>> {
        Unknown::join(self.copy(heap), right, heap).map(Ok)
    }

    fn radd(&self, left: Value<'v>, heap: Heap<'v>) -> Option<Outcome<Value<'v>>> {
        Unknown::join(left, self.copy(heap), heap).map(Ok)
    }

    fn sub(&self, right: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        Ok(self.operate("-", right, heap))
    }

    fn floor_div(&self, right: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        Ok(self.operate("//", right, heap))
    }

    fn percent(&self, right: Value<'v>, heap: Heap<'v>) -> Outcome<Value<'v>> {
        Ok(self.operate("%", right, heap))
    }

    fn mul(&self, right: Value<'v>, heap: Heap<'v>) -> Option<Outcome<Value<'v>>> {
        Some(Ok(self.operate("*", right, heap)))
    }

    fn rmul(&self, left: Value<'v>, heap: Heap<'v>) -> Option<Outcome<Value<'v>>> {
        self.mul(left, heap)
    }

    fn to_bool(&self) -> bool {
        let is_true = |part: Value| Unknown::from_value(part).is_none() && part.to_bool();
        // What is joined to something is never empty.
        let is_sure = self.parts().into_iter().any(is_true);
        self.record(if is_sure { Use::Value } else { Use::Branch });
        is_sure
    }

    fn iterate_collect(&self, _: Heap<'v>) -> Outcome<Vec<Value<'v>>> {
        Ok(self.known_items())
    }

    fn length(&self) -> Outcome<i32> {
        Ok(i32::try_from(self.known_items().len()).unwrap_or(i32::MAX))
    }

    fn is_in(&self, item: Value<'v>) -> Outcome<bool> {
        Ok(self.known_items().contains(&item))
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        let is_sure = other.is_none() && self.is_joined();
        self.record(if is_sure { Use::Value } else { Use::Branch });
        Ok(Unknown::from_value(other)
            .is_some_and(|other| other.expression == self.expression && !other.is_joined()))
    }

    fn compare(&self, _: Value<'v>) -> Outcome<Ordering> {
        self.record(Use::Branch);
        Ok(Ordering::Less)
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        std::hash::Hash::hash(&self.expression, hasher);
        Ok(())
    }
}
