//! Starlark values as attribute values.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use starlark::values::UnpackValue;
use starlark::values::dict::DictRef;

use super::RuleView;
use super::selects::Selects;
use crate::base::diagnostic::{Diagnostic, Result, shorten};
use crate::base::label::Label;
use crate::interp::assumed::has_unknown_marker;
use crate::interp::labels::Labels;
use crate::interp::text::{decode, decode_lossily};
use crate::interp::values::prelude::*;
use crate::interp::values::{
    Cases, Depset, LabelValue, Printer, Select, Unknown, arguments_within, has_at_most, sequence,
    small_int, type_name,
};
use crate::model::{self, AttrSpec, AttrType, AttrValue, Part, Use};

/// The kinds of license, in the order that Bazel keeps them.
const LICENSES: [&str; 8] = [
    "by_exception_only",
    "restricted",
    "restricted_if_statically_linked",
    "reciprocal",
    "notice",
    "permissive",
    "unencumbered",
    "none",
];
const DISTRIBS: [&str; 4] = ["INTERNAL", "WEB", "CLIENT", "EMBEDDED"];
/// Up to this many labels, comparing each pair is quicker than hashing.
const MOST_COMPARED: usize = 12;
/// The most combinations of branches that are checked against an attribute's `values`.
const MOST_OUTCOMES: usize = 1000;
/// The deepest nesting of a value whose type is not known. It also ends a value that holds itself.
const DEEPEST_UNTYPED: usize = 8;

pub(super) struct Converter<'a, 'v> {
    pub(super) labels: Labels<'a>,
    pub(super) heap: Heap<'v>,
    /// The selects that were already converted with the same `labels`.
    pub(super) selects: &'a Selects,
}

impl<'v> Converter<'_, 'v> {
    /// Converts a whole attribute, which may be a select.
    pub(super) fn attribute(&self, spec: &AttrSpec, value: Value<'v>) -> Result<AttrValue> {
        let mut converted = match Select::from_value(value) {
            Some(_) if !spec.is_configurable => {
                bail!("it is not configurable, so it cannot take a select")
            }
            Some(select) => self.concatenation(spec, &select.parts())?,
            None => self.value(spec.kind, value)?,
        };
        if let (true, AttrValue::List(items)) = (spec.is_sorted, &mut converted) {
            items.sort();
        }
        if !spec.allowed.is_empty() && !converted.has_unknown() {
            check_allowed(spec, &outcomes(&converted))?;
        }
        Ok(converted)
    }

    fn concatenation(&self, spec: &AttrSpec, operands: &[Value<'v>]) -> Result<AttrValue> {
        use AttrType::{Any, Dict, Int, List, String};
        if operands.len() > 1 && !matches!(spec.kind, String | Int | List(_) | Dict(..) | Any) {
            bail!("selects of {} cannot be joined", spec.kind.name());
        }
        let mut parts = Vec::with_capacity(operands.len());
        for operand in operands {
            parts.push(self.part(spec.kind, *operand)?);
        }
        let plain = |part: &Part| match part {
            Part::Value(AttrValue::None) => Some(spec.kind.zero()),
            Part::Value(value) if !value.has_unknown() => Some(value.clone()),
            _ => None,
        };
        if self.labels.workspace.behaviour.folds_unconditional_selects
            && parts.iter().all(|part| matches!(part, Part::Value(_)))
            && let Some(values) = parts.iter().map(plain).collect::<Option<Vec<_>>>()
            && let Some(folded) = values.into_iter().reduce(AttrValue::join)
        {
            return Ok(folded);
        }
        Ok(AttrValue::Concatenation(parts))
    }

    fn part(&self, kind: AttrType, operand: Value<'v>) -> Result<Part> {
        match Cases::from_value(operand) {
            Some(cases) => (self.selects).converted(kind, cases, || self.select(kind, cases)),
            None => self.value(kind, operand).map(Part::Value),
        }
    }

    fn select(&self, kind: AttrType, cases: &Cases<'v>) -> Result<Part> {
        let mut converted: Vec<(Label, AttrValue)> = Vec::with_capacity(cases.values.len());
        for (condition, value) in cases.iter() {
            let condition = self.label(condition)?;
            let value = if value.is_none() {
                AttrValue::None
            } else if Select::from_value(value).is_some() {
                return Err(failure!("the branch `{condition}` of a select is itself a select, which Bazel does not allow")
                    .help("join the conditions with `selects.config_setting_group`, or move the inner select to an `alias`"));
            } else {
                self.value(kind, value)?
            };
            converted.push((condition, value));
        }
        // Two spellings of one condition are one branch, with the later value.
        if has_repeats(converted.iter().map(|(condition, _)| condition)) {
            converted = Vec::from_iter(IndexMap::<_, _>::from_iter(converted));
        }
        Ok(match &converted[..] {
            [(only, _)] if only.as_str() == "//conditions:default" => {
                Part::Value(converted.swap_remove(0).1)
            }
            _ => Part::Select(converted.into()),
        })
    }

    /// Converts a value that is not a select.
    pub(super) fn value(&self, kind: AttrType, value: Value<'v>) -> Result<AttrValue> {
        if let Some(text) = value.unpack_str() {
            // A comparison must tell apart the bytes that later Bazels print alike.
            let workspace = self.labels.workspace;
            let is_latin_1 = workspace.behaviour.text_is_latin_1 || workspace.options.is_compared;
            match kind {
                AttrType::Label => return self.labels.parse(text).map(AttrValue::Label),
                AttrType::String | AttrType::Any if is_latin_1 => {
                    return Ok(AttrValue::String(decode(text).into_owned()));
                }
                AttrType::String | AttrType::Any => {
                    return Ok(AttrValue::String(decode_lossily(text)));
                }
                _ => {}
            }
        } else if let Some(unknown) = Unknown::from_value(value) {
            return self.unknown(kind, unknown);
        }
        let number = || {
            value
                .unpack_bool()
                .map(i64::from)
                .or_else(|| small_int(value))
        };
        let converted = match kind {
            AttrType::Bool => number()
                .filter(|bit| matches!(bit, 0 | 1))
                .map(|bit| AttrValue::Bool(bit == 1)),
            AttrType::Tristate => number().filter(|it| it.abs() <= 1).map(AttrValue::Int),
            AttrType::Int => small_int(value).map(AttrValue::Int),
            AttrType::String => None,
            AttrType::Label => Some(AttrValue::Label(self.label(value)?)),
            AttrType::Output => Some(AttrValue::Label(self.output(value)?)),
            AttrType::License => Some(self.words(value, &LICENSES)?),
            AttrType::Distribs => Some(self.words(value, &DISTRIBS)?),
            AttrType::List(item) => self.list(*item, value)?.map(AttrValue::List),
            AttrType::Dict(key, item) => DictRef::from_value(RuleView::as_dict(value, self.heap))
                .map(|dict| self.dict(*key, *item, &dict))
                .transpose()?,
            AttrType::Any => Some(self.untyped(value, 0)),
        };
        converted.ok_or_else(|| self.mismatch(kind, value))
    }

    fn list(&self, kind: AttrType, value: Value<'v>) -> Result<Option<Vec<AttrValue>>> {
        let convert = |items: &[Value<'v>]| {
            let mut converted = Vec::with_capacity(items.len());
            for item in items {
                converted.push(self.value(kind, *item)?);
            }
            Ok(converted)
        };
        if let Some(items) = sequence(value) {
            return convert(items).map(Some);
        }
        let fits = has_at_most(value, self.labels.workspace.settings.limits.size);
        let items = match Depset::from_value(value) {
            Some(depset) => depset.to_list().ok(),
            None => (value.iterate(self.heap).ok().filter(|_| fits)).map(Iterator::collect),
        };
        items.map(|items| convert(&items)).transpose()
    }

    fn dict(&self, key_kind: AttrType, kind: AttrType, dict: &DictRef<'v>) -> Result<AttrValue> {
        let entries = dict
            .iter()
            .map(|(key, item)| Ok((self.value(key_kind, key)?, self.value(kind, item)?)))
            .collect::<Result<Vec<_>>>()?;
        match repeated(entries.iter().map(|(key, _)| key)) {
            Some(label) => Err(Diagnostic::error(format!("two keys both mean `{label}`"))),
            None => Ok(AttrValue::Dict(entries)),
        }
    }

    fn label(&self, value: Value<'v>) -> Result<Label> {
        if let Some(text) = value.unpack_str() {
            self.labels.parse(text)
        } else if let Some(label) = LabelValue::from_value(value) {
            Ok(label.0.clone())
        } else if let Some(unknown) = Unknown::from_value(value) {
            self.labels.parse(&unknown.marker())
        } else {
            Err(self.mismatch(AttrType::Label, value))
        }
    }

    fn output(&self, value: Value<'v>) -> Result<Label> {
        let label = self.label(value)?;
        if (label.repo(), label.package()) != (self.labels.repo.name, self.labels.package) {
            let message = format!("the output `{label}` is not in this package");
            return Err(Diagnostic::error(message));
        }
        Ok(label)
    }

    /// Converts a set of words from `known`, sorted in that order and followed by any
    /// `exception=LABEL`.
    fn words(&self, value: Value<'v>, known: &[&str]) -> Result<AttrValue> {
        let mut words = Vec::new();
        let items = self.list(AttrType::String, value)?;
        for item in items.ok_or_else(|| self.mismatch(AttrType::License, value))? {
            let AttrValue::String(word) = item else {
                continue;
            };
            if let Some(label) = word.strip_prefix("exception=") {
                let label = self.labels.parse(label)?.canonical_text();
                let exception = format!("exception={}", label.replacen("@@", "@", 1));
                words.push((known.len(), exception));
            } else if let Some(index) = known.iter().position(|it| it.eq_ignore_ascii_case(&word)) {
                words.push((index, known[index].to_owned()));
            } else {
                let message = format!("`{word}` is not one of {}", known.join(", "));
                return Err(Diagnostic::error(message));
            }
        }
        words.sort();
        words.dedup();
        let words = words.into_iter().map(|(_, word)| AttrValue::String(word));
        Ok(AttrValue::List(words.collect()))
    }

    fn unknown(&self, kind: AttrType, unknown: &Unknown<'v>) -> Result<AttrValue> {
        unknown.record(Use::Value);
        let mut parts = Vec::new();
        for operand in unknown.parts() {
            if !sequence(operand).is_some_and(<[_]>::is_empty) {
                parts.push(self.part(kind, operand)?);
            }
        }
        Ok(match &parts[..] {
            [] => AttrValue::Unknown(unknown.expression.clone()),
            [Part::Value(only)] => only.clone(),
            _ => AttrValue::Concatenation(parts),
        })
    }

    /// Converts a value for an attribute of unknown type, keeping it close to how it was written.
    fn untyped(&self, value: Value<'v>, depth: usize) -> AttrValue {
        let inner = |item| self.untyped(item, depth + 1);
        let list =
            |items: &[Value<'v>]| AttrValue::List(items.iter().copied().map(inner).collect());
        let converted = match value.get_type() {
            _ if depth > DEEPEST_UNTYPED => None,
            "NoneType" => Some(AttrValue::None),
            "bool" => Some(AttrValue::Bool(value.to_bool())),
            "int" => i64::unpack_value(value).ok().flatten().map(AttrValue::Int),
            "Label" => self.label(value).ok().map(AttrValue::Label),
            "string" | "unknown" | "select" => {
                self.attribute(&AttrSpec::new(AttrType::Any), value).ok()
            }
            "dict" => DictRef::from_value(value).map(|dict| {
                let entries = dict.iter().map(|(key, item)| (inner(key), inner(item)));
                AttrValue::Dict(entries.collect())
            }),
            "depset" => Depset::from_value(value)
                .and_then(|depset| depset.to_list().ok())
                .map(|items| list(&items)),
            _ => sequence(value).map(list),
        };
        converted.unwrap_or_else(|| {
            let whole = Printer::repr_of(value, self.labels.workspace).unwrap_or_default();
            let arguments = arguments_within(vec![value]);
            AttrValue::Unknown(model::Unknown::new(self.shown(value), &whole, arguments).into())
        })
    }

    fn shown(&self, value: Value<'v>) -> String {
        let whole = Printer::repr_of(value, self.labels.workspace).unwrap_or_default();
        shorten(&decode(&whole), 200)
    }

    fn mismatch(&self, kind: AttrType, value: Value<'v>) -> Diagnostic {
        if Select::from_value(value).is_some() {
            let kind = kind.name();
            let error = failure!("expected a {kind}, but got a select inside a list or a dict");
            return error.help(
                "a select must be the whole attribute, or be joined to it: `[...] + select({...})`",
            );
        }
        let wanted = match kind {
            AttrType::Bool => "True, False, 0 or 1".to_owned(),
            AttrType::Tristate => "1, 0 or -1".to_owned(),
            AttrType::Int => "an int of 32 bits".to_owned(),
            AttrType::License | AttrType::Distribs => "a list of strings".to_owned(),
            AttrType::List(item) => format!("a list of {}s", item.name()),
            AttrType::Dict(key, item) => {
                let item = item.name().replace('_', " ");
                format!("a dict from {} to {item}", key.name())
            }
            other => format!("a {}", other.name()),
        };
        let found = format!("{} {}", type_name(value), self.shown(value));
        Diagnostic::error(format!("expected {wanted}, but got the {found}"))
    }
}

/// All that a value can come to. As in Bazel, selects with the same conditions take the same branch.
fn outcomes(value: &AttrValue) -> AttrValue {
    let parts = match value {
        AttrValue::Concatenation(parts) if parts.len() > 1 => parts,
        _ => return value.clone(),
    };
    let mut partial = vec![(None, BTreeMap::new())];
    for part in parts {
        let mut next = Vec::new();
        for (sum, taken) in partial.into_iter().take(MOST_OUTCOMES) {
            let plus = |it: &AttrValue| {
                Some(
                    sum.clone()
                        .map_or(it.clone(), |sum: AttrValue| sum.join(it.clone())),
                )
            };
            match part {
                Part::Value(plain) => next.push((plus(plain), taken)),
                Part::Select(cases) => {
                    let conditions: BTreeSet<_> = cases.iter().map(|(it, _)| it).collect();
                    for (condition, branch) in cases.iter() {
                        let mut taken = taken.clone();
                        if *taken.entry(conditions.clone()).or_insert(condition) == condition {
                            next.push((plus(branch), taken));
                        }
                    }
                }
            }
        }
        partial = next;
    }
    AttrValue::List(partial.into_iter().filter_map(|(sum, _)| sum).collect())
}

/// Checks each branch of a value against the `values` that its attribute lists.
fn check_allowed(spec: &AttrSpec, value: &AttrValue) -> Result<()> {
    let zero = spec.kind.zero();
    let mut odd = None;
    value.each_leaf(&mut |leaf| {
        let leaf = if *leaf == AttrValue::None {
            &zero
        } else {
            leaf
        };
        if odd.is_none() && !spec.allowed.contains(leaf) {
            odd = Some(leaf.to_json());
        }
    });
    let Some(odd) = odd else { return Ok(()) };
    let text = |value: &AttrValue| value.to_json().to_string();
    let allowed: Vec<_> = spec.allowed.iter().map(text).collect();
    let message = format!("{odd} is not one of {}", allowed.join(", "));
    Err(Diagnostic::error(message))
}

fn has_repeats<'a>(mut labels: impl Iterator<Item = &'a Label> + Clone) -> bool {
    let (_, most) = labels.size_hint();
    if most.is_some_and(|most| most > MOST_COMPARED) {
        let mut seen = FxHashSet::with_capacity_and_hasher(most.unwrap_or(0), FxBuildHasher);
        return !labels.all(|label| seen.insert(label));
    }
    while let Some(label) = labels.next() {
        if labels.clone().any(|later| later == label) {
            return true;
        }
    }
    false
}

/// The first label that comes twice.
pub(super) fn repeated<'a>(
    items: impl ExactSizeIterator<Item = &'a AttrValue> + Clone,
) -> Option<&'a Label> {
    if !has_repeats(items.clone().filter_map(AttrValue::as_label)) {
        return None;
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(items.len(), FxBuildHasher);
    // Two labels built from unknown values may only look alike.
    items
        .filter_map(AttrValue::as_label)
        .find(|label| !seen.insert(*label) && !has_unknown_marker(label.as_str()))
}
