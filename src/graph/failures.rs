//! Errors of many packages, each shown once.

use indexmap::{IndexMap, IndexSet};

use crate::base::diagnostic::{Diagnostic, Location, count};
use crate::workspace::BUILD_FILES;

/// Groups errors by cause, since one broken .bzl file breaks many packages. Each group has its first
/// error and all its packages.
pub(crate) fn by_cause<'a, P>(
    failures: impl IntoIterator<Item = (P, &'a Diagnostic)>,
) -> Vec<(&'a Diagnostic, Vec<P>)> {
    let mut causes = IndexMap::<_, (_, Vec<_>)>::new();
    for (package, error) in failures {
        let cause = causes.entry(cause_of(error));
        cause.or_insert((error, Vec::new())).1.push(package);
    }
    causes.into_values().collect()
}

/// The first error of each cause, with a note of the other packages that it breaks.
pub(crate) fn each_once<'a>(errors: impl IntoIterator<Item = &'a Diagnostic>) -> Vec<Diagnostic> {
    let causes = by_cause(errors.into_iter().map(|error| (error, error))).into_iter();
    causes
        .map(|(first, all)| with_others(first, &all))
        .collect()
}

fn with_others(first: &Diagnostic, all: &[&Diagnostic]) -> Diagnostic {
    let name = |other: &&Diagnostic| {
        let package = other.package().filter(|it| Some(*it) != first.package())?;
        let place = other.location().filter(|it| Some(*it) != first.location());
        let line = place.map(|place| format!(" (line {})", place.line));
        Some(package.to_owned() + &line.unwrap_or_default())
    };
    let others = Vec::from_iter(all.iter().filter_map(name).collect::<IndexSet<_>>());
    if others.is_empty() {
        return first.clone();
    }
    let packages = count(others.len(), "other package");
    (first.clone()).note(format!("it also breaks {packages}: {}", others.join(", ")))
}

fn cause_of(error: &Diagnostic) -> (&str, Option<String>) {
    // The same fault in each package's own BUILD file is one cause too.
    let is_own = |place: &&Location| BUILD_FILES.iter().any(|name| place.file.ends_with(name));
    let place = error.location().filter(|place| !is_own(place));
    (error.cause(), place.map(ToString::to_string))
}
