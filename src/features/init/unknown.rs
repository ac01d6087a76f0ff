//! One name from an absent repository, and what its uses say of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::count;
use crate::interp::Constant;
use crate::model::{
    Assumption, AttrType, AttrValue, Package, Part, Shape, Symbol, Usage, Use, gravest,
};

const MOST_PLACES: usize = 3;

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
#[derive(Clone, Default)]
pub(super) struct Sightings {
    /// The type that an attribute expects where the unknown, or the result of calling it, stands.
    pub(super) fills: Option<AttrType>,
    /// The kinds of its unexpanded calls: its own name, or `NAME.FIELD`.
    kinds: BTreeSet<String>,
}

impl Sightings {
    pub(super) fn in_package(package: &Package) -> Vec<(Symbol, Self)> {
        let mut by_name = BTreeMap::<&str, Self>::new();
        for rule in &package.rules {
            if let Some(name) = rule.called_name().filter(|_| !rule.class.is_computed) {
                let seen = by_name.entry(name).or_default();
                seen.kinds.insert(rule.kind().to_owned());
            }
            for (attribute, value) in &rule.attrs {
                if let Some(spec) = rule.class.attrs.get(attribute) {
                    each_place(value, spec.kind, &mut |name, kind| {
                        by_name.entry(name).or_default().fills.get_or_insert(kind);
                    });
                }
            }
        }
        let symbols = gravest(&package.assumptions).filter_map(Assumption::unknown);
        let seen = |symbol: &Symbol| by_name.get(&*symbol.name).cloned().unwrap_or_default();
        symbols.map(|it| (it.clone(), seen(it))).collect()
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.fills = self.fills.or(other.fills);
        self.kinds.extend(other.kinds);
    }
}

/// Visits the name of each unknown in `value`, which has the type `kind`, with the type of the place
/// where the unknown or its result stands.
fn each_place<'a>(value: &'a AttrValue, kind: AttrType, visit: &mut impl FnMut(&'a str, AttrType)) {
    match (value, kind) {
        (_, AttrType::Any) => {}
        (AttrValue::Unknown(unknown), _) => visit(unknown.function(), kind),
        (AttrValue::List(items), AttrType::List(inner)) => {
            for item in items {
                each_place(item, *inner, visit);
            }
        }
        _ => branches(value).for_each(|branch| each_place(branch, kind, visit)),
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
        // A field may be called where the unknown has another name, such as a parameter's.
        let kinds = self.sightings.kinds.iter();
        let called = kinds.filter_map(|kind| kind.split('.').nth(1));
        fields.chain(called).collect()
    }

    /// How the code uses the unknown, or its `field`.
    pub(super) fn shapes<'a>(&'a self, field: Option<&'a str>) -> impl Iterator<Item = &'a Shape> {
        let usages = (self.usages.iter()).filter(move |it| it.field.as_deref() == field);
        usages.map(|usage| &usage.shape)
    }

    pub(super) fn is_called(&self, field: Option<&str>) -> bool {
        let is_call = |shape: &Shape| matches!(shape, Shape::Called { .. });
        self.shapes(field).any(is_call) || self.is_declaring(field)
    }

    /// Whether a call of the unknown, or of its `field`, has declared a target.
    pub(super) fn is_declaring(&self, field: Option<&str>) -> bool {
        let mut kinds = self.sightings.kinds.iter();
        kinds.any(|kind| kind.split_once('.').map(|(_, field)| field) == field)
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
            _ if self.is_declaring(None) => "looks like a rule or a macro".to_owned(),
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
