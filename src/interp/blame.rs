//! Adds a note to an error when one of bzlgen's assumptions may have caused it.

use indexmap::IndexSet;

use super::absent::EQUIVALENTS;
use crate::base::diagnostic::{Diagnostic, Kind, some_of};
use crate::model::approximation::remedy;
use crate::model::{Assumption, Symbol, Use};

/// Notes the likely cause of `error` among `reaching`: the assumptions that can have reached the
/// failing code, the latest last.
pub(super) fn blame(error: Diagnostic, reaching: &[&Assumption]) -> Diagnostic {
    if !matches!(error.kind(), Kind::Input | Kind::Deliberate) {
        return error;
    }
    if let Some(guess) = assumed_cause(&error, reaching) {
        let error = (error.of_kind(Kind::Guessed))
            .note(format!("Bazel may not fail here: the code {guess}"));
        return match guess.unknown() {
            Some(symbol) => with_other_suspects(error, symbol, reaching).help(remedy(symbol)),
            None => error,
        };
    }
    match equivalent_cause(&error, reaching) {
        Some(equivalent) => error.note(format!(
            "this comes from bzlgen's built-in equivalent of {equivalent}; the real one may accept it, and `bzlgen fetch` gets it"
        )),
        None => error,
    }
}

fn with_other_suspects(error: Diagnostic, first: &Symbol, reaching: &[&Assumption]) -> Diagnostic {
    let others: IndexSet<_> = suspects(reaching).filter(|it| *it != first).collect();
    if others.is_empty() {
        return error;
    }
    error.note(format!("the cause may also be {}", some_of(others)))
}

/// The unknowns that were branched on or put into a string, the latest first.
pub(super) fn suspects<'a>(reaching: &[&'a Assumption]) -> impl Iterator<Item = &'a Symbol> {
    let decisive = reaching.iter().rev().filter(|it| leaves_no_trace(it));
    decisive.filter_map(|it| it.unknown())
}

/// Whether an assumption can make a value wrong without making that value an unknown.
fn leaves_no_trace(assumption: &Assumption) -> bool {
    match assumption {
        Assumption::Unknown(how, _) => matches!(how, Use::Branch | Use::Text),
        _ => true,
    }
}

pub(super) fn assumed_cause<'a>(
    error: &Diagnostic,
    reaching: &[&'a Assumption],
) -> Option<&'a Assumption> {
    let latest = |is_wanted: &dyn Fn(&Assumption) -> bool| {
        let mut suspects = reaching.iter().copied();
        suspects.rfind(|it| it.is_unknown_or_guess() && is_wanted(it))
    };
    let named_in =
        |text: &str| latest(&|it| it.unknown().is_some_and(|it| has_word(text, &it.name)));
    let on_its_line = || named_in(&error.location()?.line_text());
    let any_unknown = || latest(&|it| it.unknown().is_some());
    if let Some(named) = named_in(error.message()) {
        return Some(named);
    }
    // A type error names the type of an unknown, which is `unknown`.
    if has_word(error.message(), "unknown") {
        return on_its_line().or_else(any_unknown);
    }
    if error.has_suggestion() {
        return None;
    }
    let compared = |it: &Assumption| matches!(it, Assumption::Unknown(Use::Value, _));
    latest(&leaves_no_trace)
        .or_else(|| latest(&compared).filter(|_| error.kind() == Kind::Deliberate))
}

fn equivalent_cause(error: &Diagnostic, reaching: &[&Assumption]) -> Option<String> {
    let folder = format!("@{EQUIVALENTS}/");
    let is_inside = (error.location()).is_some_and(|place| place.file.starts_with(&folder));
    let mut equivalents = reaching.iter().rev().filter_map(|it| it.equivalent());
    let cause = equivalents.find(|symbol| is_inside || error.callee() == Some(&symbol.name))?;
    Some(cause.to_string())
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .any(|found| found == word)
}
