//! Errors of many packages, each shown once.

use indexmap::{IndexMap, IndexSet};

use crate::base::diagnostic::{Diagnostic, Location, count};
use crate::workspace::BUILD_FILES;

/// One broken .bzl file breaks many packages. Each cause comes with the first error that it gave.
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
    let causes = by_cause(errors.into_iter().map(|error| (error, error)));
    (causes
        .into_iter()
        .map(|(first, all)| with_others(first, &all)))
    .collect()
}

fn with_others(first: &Diagnostic, all: &[&Diagnostic]) -> Diagnostic {
    let name = |other: &&Diagnostic| {
        let package = other.package().filter(|it| Some(*it) != first.package())?;
        Some(
            match other.location().filter(|it| Some(*it) != first.location()) {
                Some(place) => format!("{package} (line {})", place.line),
                None => package.to_owned(),
            },
        )
    };
    let others = Vec::from_iter(all.iter().filter_map(name).collect::<IndexSet<_>>());
    match others.len() {
        0 => first.clone(),
        number => first.clone().note(format!(
            "it also breaks {}: {}",
            count(number, "other package"),
            others.join(", ")
        )),
    }
}

fn cause_of(error: &Diagnostic) -> (&str, Option<String>) {
    // The same fault in each package's own BUILD file is one cause too.
    let is_own = |place: &&Location| BUILD_FILES.iter().any(|name| place.file.ends_with(name));
    let place = error.location().filter(|place| !is_own(place));
    (error.cause(), place.map(ToString::to_string))
}
