//! One name from an absent repository, and what its uses say of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::diagnostic::count;
use crate::interp::Constant;
use crate::model::{
    Assumption, AttrType, AttrValue, Package, Part, Rule, Shape, Symbol, Usage, Use, gravest,
};

const MOST_PLACES: usize = 3;
const ANY_LIST: AttrType = AttrType::List(&AttrType::Any);

pub(crate) struct Unknown {
    pub(crate) symbol: Symbol,
    /// The gravest use of the unknown, or `None` if no code that ran has used it.
    pub(super) gravest: Option<Use>,
    pub(super) breaks_loading: bool,
    pub(super) packages: usize,
    /// The number of test cases of macros that rest on the unknown.
    pub(super) cases: usize,
    pub(super) usages: Vec<Usage>,
    pub(super) sightings: Sightings,
    /// The value in the repository that Bazel has fetched, if it is there and is a constant.
    pub(crate) real: Option<Constant>,
}

/// What targets show of an unknown.
#[derive(Default)]
pub(super) struct Sightings {
    /// The type that an attribute expects where the unknown, or the result of calling it, stands.
    pub(super) fills: Option<AttrType>,
    /// The arguments of its unexpanded calls, each with its type if a value tells.
    pub(super) arguments: BTreeMap<Arc<str>, Option<AttrType>>,
    pub(super) is_declaring: bool,
}

impl Sightings {
    pub(super) fn in_package(package: &Package) -> Vec<(Symbol, Self)> {
        let symbols = gravest(&package.assumptions).filter_map(Assumption::unknown);
        let of_symbol = |symbol: &Symbol| {
            let mut seen = Self::default();
            for rule in &package.rules {
                seen.look_at(rule, symbol);
            }
            (symbol.clone(), seen)
        };
        symbols.map(of_symbol).collect()
    }

    fn look_at(&mut self, rule: &Rule, symbol: &Symbol) {
        let is_call =
            rule.is_call_of(symbol) && rule.kind() == &*symbol.name && !rule.class.is_computed;
        self.is_declaring |= is_call;
        for (name, value) in &rule.attrs {
            if is_call {
                let kind = self.arguments.entry(name.clone()).or_default();
                *kind = better(*kind, type_of(rule, value));
            } else if let (None, Some(spec)) = (self.fills, rule.class.attrs.get(name)) {
                self.fills = place_of(&symbol.name, value, spec.kind);
            }
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.fills = self.fills.or(other.fills);
        self.is_declaring |= other.is_declaring;
        for (name, kind) in other.arguments {
            let known = self.arguments.entry(name).or_default();
            *known = better(*known, kind);
        }
    }
}

/// The more telling of two types that were inferred from values. A label may have passed for a
/// string, a Boolean for a number, and an empty list says nothing of its items.
fn better(one: Option<AttrType>, other: Option<AttrType>) -> Option<AttrType> {
    let certainty = |kind: &AttrType| {
        let is_bool = *kind == AttrType::Bool;
        (kind.holds_labels(), is_bool, *kind != ANY_LIST)
    };
    other.into_iter().chain(one).max_by_key(certainty)
}

/// The type of the place in `value`, which has the type `kind`, where `name` or its result stands.
fn place_of(name: &str, value: &AttrValue, kind: AttrType) -> Option<AttrType> {
    match (value, kind) {
        (_, AttrType::Any) => None,
        (AttrValue::Unknown(unknown), _) => (unknown.function() == name).then_some(kind),
        (AttrValue::List(items), AttrType::List(inner)) => {
            items.iter().find_map(|item| place_of(name, item, *inner))
        }
        _ => branches(value).find_map(|branch| place_of(name, branch, kind)),
    }
}

/// The operands of a concatenation, and the values of its selects.
fn branches(value: &AttrValue) -> impl Iterator<Item = &AttrValue> {
    let parts = match value {
        AttrValue::Concatenation(parts) => &parts[..],
        _ => &[],
    };
    parts.iter().flat_map(|part| match part {
        Part::Value(value) => vec![value],
        Part::Select(cases) => cases.iter().map(|(_, value)| value).collect(),
    })
}

/// The type of attribute that would take an argument of an unexpanded call.
fn type_of(call: &Rule, value: &AttrValue) -> Option<AttrType> {
    const STRINGS: AttrType = AttrType::List(&AttrType::String);
    let is_label = |item: &AttrValue| {
        let written = item.as_text().and_then(|text| call.absolute_label(text));
        item.as_label().is_some() || written.is_some()
    };
    Some(match value {
        AttrValue::Bool(_) => AttrType::Bool,
        AttrValue::Int(_) => AttrType::Int,
        _ if is_label(value) => AttrType::Label,
        AttrValue::String(_) => AttrType::String,
        AttrValue::List(items) if items.iter().any(is_label) => AttrType::List(&AttrType::Label),
        AttrValue::List(items) => match items.first() {
            Some(AttrValue::Int(_)) => AttrType::List(&AttrType::Int),
            Some(AttrValue::String(_)) => STRINGS,
            Some(AttrValue::List(_)) => return None,
            _ => ANY_LIST,
        },
        AttrValue::Dict(entries) => match entries.first() {
            Some((_, AttrValue::List(_))) => AttrType::Dict(&AttrType::String, &STRINGS),
            _ => AttrType::Dict(&AttrType::String, &AttrType::String),
        },
        _ => {
            let types = branches(value).map(|it| type_of(call, it));
            return types.fold(None, better);
        }
    })
}

impl Unknown {
    pub(super) fn new(symbol: Symbol) -> Self {
        Self {
            symbol,
            gravest: None,
            breaks_loading: false,
            packages: 0,
            cases: 0,
            usages: Vec::new(),
            sightings: Sightings::default(),
            real: None,
        }
    }

    /// A key that sorts the most useful unknown first. A guess counts double, as it may change any target.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        let is_guess = self.gravest.is_some_and(|how| how < Use::Call);
        let reach = self.packages * (1 + usize::from(is_guess));
        Reverse((self.breaks_loading, self.cases, reach))
    }

    /// The fields of the unknown that code reads.
    pub(super) fn fields(&self) -> BTreeSet<&str> {
        let fields = self.usages.iter().filter_map(|it| it.field.as_deref());
        fields.collect()
    }

    /// How the code uses the unknown, or its `field`.
    pub(super) fn shapes<'a>(&'a self, field: Option<&'a str>) -> impl Iterator<Item = &'a Shape> {
        let usages = (self.usages.iter()).filter(move |it| it.field.as_deref() == field);
        usages.map(|usage| &usage.shape)
    }

    pub(super) fn is_called(&self, field: Option<&str>) -> bool {
        let is_call = |shape: &Shape| matches!(shape, Shape::Called { .. });
        self.shapes(field).any(is_call) || (field.is_none() && self.sightings.is_declaring)
    }

    /// The type that its uses suggest for a plain value.
    pub(super) fn value_type(&self, field: Option<&str>) -> Option<AttrType> {
        let typed = self.shapes(field).find_map(|shape| match shape {
            Shape::Typed(kind) => Some(*kind),
            _ => None,
        });
        let is_tested = self.shapes(field).any(|shape| *shape == Shape::Tested);
        let is_text = field.is_none() && self.gravest == Some(Use::Text);
        (self.sightings.fills.filter(|_| field.is_none()).or(typed))
            .or(is_text.then_some(AttrType::String))
            .or(is_tested.then_some(AttrType::Bool))
    }

    /// Whether the unknown seems to be a plain value, which `bzlgen.toml` can pin. Others need a stub.
    pub(super) fn is_pinned(&self) -> bool {
        if let Some(real) = &self.real {
            return real.toml.is_some();
        }
        let is_constant = !self.symbol.name.contains(char::is_lowercase);
        let is_plain =
            self.value_type(None).is_some() || (is_constant && self.gravest != Some(Use::Define));
        is_plain && !self.is_called(None) && self.fields().is_empty()
    }

    /// Lines that say what the unknown seems to be, why it matters, and where it is used.
    pub(super) fn description(&self) -> Vec<String> {
        let what = match self.value_type(None) {
            _ if self.real.is_some() => "has the value that Bazel has fetched".to_owned(),
            _ if self.sightings.is_declaring => "looks like a rule or a macro".to_owned(),
            _ if self.is_called(None) => match self.sightings.fills {
                Some(kind) => format!("looks like a function that returns {}", noun(kind)),
                None => "looks like a function".to_owned(),
            },
            _ if !self.fields().is_empty() => "looks like a struct".to_owned(),
            Some(kind) => format!("looks like {}", noun(kind)),
            None => "has no use that tells its type".to_owned(),
        };
        let mut lines = vec![format!("{} {what}. {}", self.symbol.name, self.stakes())];
        let mut places: Vec<_> = self.usages.iter().collect();
        places.sort_by_key(|usage| usage.shape == Shape::Other);
        for Usage { place, .. } in places.iter().take(MOST_PLACES) {
            let text = place.line_text();
            lines.push(format!("  {}:{}: {text}", place.file, place.line));
        }
        if let more @ 1.. = places.len().saturating_sub(MOST_PLACES) {
            lines.push(format!("  and {}", count(more, "more place")));
        }
        lines
    }

    fn stakes(&self) -> String {
        let how = match self.gravest {
            _ if self.breaks_loading => return "Code fails to load without it.".to_owned(),
            None => return "It may be needed once a branch beside it is settled.".to_owned(),
            Some(Use::Branch) => "Code branches on it",
            Some(Use::Declare) => "Its calls are not expanded",
            Some(Use::Hidden) => "Its value goes where no attribute shows it",
            Some(Use::Call | Use::Text | Use::Value) => "Attributes lack its value",
            Some(Use::Define) => "A rule is defined with it",
        };
        let counts = [(self.cases, "test case"), (self.packages, "package")];
        let counts = counts.into_iter().filter(|(number, _)| *number > 0);
        let reach: Vec<_> = counts.map(|(number, noun)| count(number, noun)).collect();
        format!("{how}, in {}.", reach.join(" and "))
    }
}

pub(super) fn noun(kind: AttrType) -> &'static str {
    match kind {
        AttrType::Bool | AttrType::Tristate => "a Boolean",
        AttrType::Int => "a number",
        AttrType::String | AttrType::Output => "a string",
        AttrType::Label => "a label",
        AttrType::List(AttrType::Label) => "a list of labels",
        AttrType::List(AttrType::String) | AttrType::License | AttrType::Distribs => {
            "a list of strings"
        }
        AttrType::List(_) => "a list",
        AttrType::Dict(..) => "a dict",
        AttrType::Any => "a value",
    }
}
