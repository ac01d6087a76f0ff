//! `select()`, and what is concatenated with it.

use std::borrow::Cow;

use starlark::collections::StarlarkHasher;
use starlark::values::dict::DictRef;

use super::operands::{Operands, OperandsGen};
use super::prelude::*;
use super::{Call, LabelValue, Unknown, type_name};

/// The operands of a concatenation: plain values, and the [`Cases`] of each `select()`.
#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct SelectGen<V: ValueLifetimeless> {
    pub(crate) operands: OperandsGen<V>,
}

starlark_complex_value!(pub(crate) Select);
shown_as!(SelectGen<V> where V, "select(...)");

/// Conditions and their values. Starlark code never holds one of these.
#[derive(Trace, Freeze, Coerce, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
#[repr(C)]
pub(crate) struct CasesGen<V: ValueLifetimeless> {
    pub(crate) conditions: Vec<V>,
    pub(crate) values: Vec<V>,
}

starlark_complex_value!(pub(crate) Cases);
shown_as!(CasesGen<V> where V, "select(...)");

pub(crate) fn select<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [cases, message] = call.bind(["/x", "no_match_error?"])?;
    message.str_or("")?;
    let dict = DictRef::from_value(cases.value()).ok_or_else(|| cases.mismatch("a dict"))?;
    let mut conditions: Vec<_> = dict.keys().collect();
    let values = dict.values().collect();
    if conditions.is_empty() {
        bail!("`select` needs at least one condition");
    }
    for key in &conditions {
        if !matches!(key.get_type(), "string" | "Label" | "unknown") {
            let found = type_name(*key);
            bail!("a condition of `select` must be a string or a Label, not {found}");
        }
    }
    let context = context(eval);
    if context.behaviour().reads_conditions_eagerly {
        let file = context.calling_file(eval);
        let is_resolved = |it: &&mut Value| file.kind.is_bzl() && it.unpack_str().is_some();
        for condition in conditions.iter_mut().filter(is_resolved) {
            *condition = LabelValue::read(*condition, &context.labels_of(&file), call.heap)?;
        }
    }
    let cases = call.heap.alloc(Cases { conditions, values });
    Ok(call.heap.alloc(Select::new(vec![cases])))
}

impl<'v> Cases<'v> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Value<'v>, Value<'v>)> {
        std::iter::zip(&self.conditions, &self.values).map(|(key, value)| (*key, *value))
    }
}

/// The type of an operand of a concatenation, or `None` for an unknown. Like Bazel, this judges a
/// `select()` by its first branch.
pub(super) fn content_type(part: Value<'_>) -> Option<&'static str> {
    let sample = Cases::from_value(part).map_or(part, |cases| cases.values[0]);
    match type_name(sample) {
        "unknown" => None,
        "tuple" | "range" => Some("list"),
        other => Some(other),
    }
}

impl<'v> Select<'v> {
    pub(crate) fn new(parts: Vec<Value<'v>>) -> Self {
        Self {
            operands: Operands::new(parts),
        }
    }

    pub(crate) fn parts(&self) -> Cow<'_, [Value<'v>]> {
        self.operands.all()
    }

    /// The operands of a select. Any other value is its own single operand.
    pub(crate) fn operands_of(value: Value<'v>) -> Operands<'v> {
        Self::from_value(value)
            .map_or_else(|| Operands::new(vec![value]), |it| it.operands.thawed())
    }

    /// Evaluates `left + right` or `left | right`, where one side is a select.
    pub(crate) fn join(
        left: Operands<'v>,
        operator: char,
        right: Value<'v>,
        heap: Heap<'v>,
    ) -> Outcome<Value<'v>> {
        let alone = [right];
        let right = Self::from_value(right).map_or(Cow::Borrowed(&alone[..]), Self::parts);
        if let (Some(first), Some(second)) = (content_type(left.last[0]), content_type(right[0])) {
            if first != second && [first, second].contains(&"select") {
                bail!("cannot join with `{operator}`: a branch of the select is itself a select");
            }
            if first != second {
                bail!(
                    "cannot join a {first} and a {second} with `{operator}` where one is a select"
                );
            }
            if (first == "dict") != (operator == '|') {
                bail!("selects of dicts are joined with `|`, and all others with `+`");
            }
        }
        let operands = left.followed_by(&right, heap);
        Ok(heap.alloc(Self { operands }))
    }
}

/// Whether two lists of values are equal, item by item.
pub(super) fn all_equal<'v, V: ValueLike<'v>>(ours: &[V], theirs: &[Value<'v>]) -> Outcome<bool> {
    let mut pairs = ours.iter().zip(theirs);
    pairs.try_fold(ours.len() == theirs.len(), |so_far, (ours, theirs)| {
        Ok(so_far && ours.to_value().equals(*theirs)?)
    })
}

#[starlark_value(type = "select")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for SelectGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn add(&self, right: Value<'v>, heap: Heap<'v>) -> Option<Outcome<Value<'v>>> {
        Unknown::from_value(right)
            .is_none()
            .then(|| Select::join(self.operands.thawed(), '+', right, heap))
    }

    fn radd(&self, left: Value<'v>, heap: Heap<'v>) -> Option<Outcome<Value<'v>>> {
        let operands = self.operands.thawed();
        let me = heap.alloc(Select { operands });
        Some(Select::join(Operands::new(vec![left]), '+', me, heap))
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Select::from_value(other).map_or(Ok(false), |other| {
            all_equal(&self.operands.thawed().all(), &other.parts())
        })
    }

    fn write_hash(&self, _: &mut StarlarkHasher) -> Outcome<()> {
        bail!("a select cannot be hashed, so it cannot be a dict's key or a depset's item")
    }

    fn iterate_collect(&self, _: Heap<'v>) -> Outcome<Vec<Value<'v>>> {
        let error = failure!("a select cannot be iterated over");
        Err(error
            .note("its value is not known until Bazel knows the configuration, which is after macros have run")
            .into())
    }
}

#[starlark_value(type = "selector")]
impl<'v, V: ValueLike<'v>> StarlarkValue<'v> for CasesGen<V>
where
    Self: ProvidesStaticType<'v>,
{
    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        let Some(other) = Cases::from_value(other) else {
            return Ok(false);
        };
        Ok(all_equal(&self.conditions, &other.conditions)?
            && all_equal(&self.values, &other.values)?)
    }
}
