//! Short summaries of the assumptions that approximate results rest on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::base::diagnostic::{Diagnostic, count, some_of};
use crate::base::label::PackageId;
use crate::model::render::{Detail, quote};
use crate::model::{Assumption, Symbol, Weight, gravest};

const MOST_IN_FULL: usize = 2;
const WEIGHTS: [Weight; 3] = [Weight::Guess, Weight::Unknown, Weight::Equivalent];

/// The `status` of a result in JSON and in comments.
pub(crate) fn status(is_exact: bool) -> &'static str {
    if is_exact { "exact" } else { "approximate" }
}

/// Advice on how to supply an unknown. Its last line is not valid TOML until the value is filled
/// in.
pub(crate) fn remedy(symbol: &Symbol) -> String {
    format!(
        "get its repository with `bzlgen fetch`, or supply `{}`: `bzlgen init` prepares its stub, or its line under [values] in bzlgen.toml:\n{} = <its value>",
        symbol.name,
        quote(&symbol.to_string())
    )
}

/// Summarises assumptions in a line for each weight. They must be sorted with the gravest first.
pub(crate) fn brief(assumptions: &[Assumption]) -> impl Iterator<Item = String> {
    WEIGHTS.into_iter().filter_map(move |weight| {
        let alike = gravest(assumptions).filter(|it| it.weight() == weight);
        let names = few_names(alike);
        let heading = match weight {
            Weight::Guess => "guessed, so the targets may differ",
            Weight::Unknown => "unknown values",
            Weight::Equivalent => "built-in equivalents",
        };
        (!names.is_empty()).then(|| format!("{heading}: {names}"))
    })
}

/// Names the first few assumptions. If there is room, an unknown is named with its file.
fn few_names<'a>(assumptions: impl Iterator<Item = &'a Assumption>) -> String {
    let all: Vec<_> = gravest(assumptions).collect();
    let name = |it: &&Assumption| match it.unknown() {
        Some(symbol) if all.len() <= MOST_IN_FULL => symbol.to_string(),
        _ => subject(it),
    };
    some_of(all.iter().map(name).collect::<IndexSet<_>>())
}

/// Names what an assumption is about, in a word or a few.
pub(crate) fn subject(assumption: &Assumption) -> String {
    match assumption {
        Assumption::Unknown(_, symbol) => symbol.name.to_string(),
        Assumption::Equivalent(symbol) => format!("@{}", symbol.file.repo().in_settings()),
        Assumption::AnalysisValue(path) => format!("the value of `{path}`"),
        Assumption::UnreadFlags => "the flags of .bazelrc".to_owned(),
        Assumption::IgnoredFlag(flag) => format!("that `--{flag}` has no effect"),
        Assumption::Version(_) | Assumption::UnknownBazel(_) => "Bazel's version".to_owned(),
        Assumption::MaybeStale(repo) => format!("that Bazel's copy of @{repo} is current"),
        Assumption::FailedStatement(line) => {
            format!("that line {line} of WORKSPACE declares nothing")
        }
        Assumption::UnseenTags(extension) => {
            format!("that no absent module uses the extension `{extension}`")
        }
        Assumption::Unchecked(what) => format!("that Bazel takes {what} as bzlgen does"),
        Assumption::Undeclared(repo) => format!("that a `bazel_dep` declares @{repo}"),
    }
}

/// The approximate packages that an answer was worked out from.
#[derive(Clone, Default)]
pub(crate) struct Approximation {
    /// Each package with its assumptions, and whether they could change the answer.
    packages: Vec<(PackageId, Vec<Assumption>, bool)>,
}

impl Approximation {
    pub(crate) fn add(
        &mut self,
        id: &PackageId,
        assumptions: &[Assumption],
        bears_on_answer: bool,
    ) {
        if !assumptions.is_empty() {
            self.packages
                .push((id.clone(), assumptions.to_vec(), bears_on_answer));
        }
    }

    /// Whether some assumption could change the answer.
    pub(crate) fn bears_on_answer(&self) -> bool {
        self.packages.iter().any(|(.., bears)| *bears)
    }

    /// Warns of the packages that could change the answer, or with `Detail::Full` of all of them.
    pub(crate) fn warning(&self, detail: Detail) -> Option<Diagnostic> {
        let mut tally = Tally::default();
        let mut ids = Vec::new();
        for (id, assumptions, bears_on_answer) in &self.packages {
            if *bears_on_answer || detail == Detail::Full {
                tally.add(assumptions);
                ids.push(id);
            }
        }
        let packages = count(ids.len(), "approximate package");
        let warning =
            Diagnostic::warning(format!("the result rests on {packages}: {}", some_of(&ids)));
        (!ids.is_empty()).then(|| tally.describe(warning, detail))
    }
}

/// Counts packages by status, for the summary that ends a run.
#[derive(Default)]
pub(crate) struct Tally {
    exact: usize,
    failed: usize,
    /// The assumptions of each approximate package, with one for each symbol.
    approximate: Vec<Vec<Assumption>>,
}

impl Tally {
    pub(crate) fn add(&mut self, assumptions: &[Assumption]) {
        if assumptions.is_empty() {
            self.exact += 1;
        } else {
            self.approximate
                .push(gravest(assumptions).cloned().collect());
        }
    }

    pub(crate) fn add_failure(&mut self) {
        self.failed += 1;
    }

    /// A warning that counts the packages by status, unless every package is exact.
    pub(crate) fn headline(&self) -> Option<Diagnostic> {
        let Self { exact, failed, .. } = *self;
        let approximate = self.approximate.len();
        let all = count(exact + approximate + failed, "package");
        let headline = format!("{all}: {exact} exact, {approximate} approximate, {failed} failed");
        (approximate + failed > 0).then(|| Diagnostic::warning(headline))
    }

    /// Adds a note for each weight, and advice. With `Detail::Full`, adds a note for each
    /// assumption.
    pub(crate) fn describe(&self, diagnostic: Diagnostic, detail: Detail) -> Diagnostic {
        let diagnostic = self.with_notes(diagnostic, detail);
        if detail == Detail::Full {
            diagnostic
        } else {
            self.advise(diagnostic)
        }
    }

    /// Adds the notes of `describe`, without the advice.
    pub(crate) fn with_notes(&self, diagnostic: Diagnostic, detail: Detail) -> Diagnostic {
        if detail == Detail::Full {
            return self.list(diagnostic);
        }
        let notes = WEIGHTS.into_iter().filter_map(|weight| self.note(weight));
        notes.fold(diagnostic, Diagnostic::note)
    }

    pub(crate) fn advise(&self, diagnostic: Diagnostic) -> Diagnostic {
        let all = || self.approximate.iter().flatten();
        let is_settled_by_fetch = |it: &Assumption| {
            it.symbol().is_some()
                || matches!(it, Assumption::MaybeStale(_) | Assumption::UnseenTags(_))
        };
        let next_step = if all().any(is_settled_by_fetch) {
            ", and `bzlgen fetch` gets the real repositories"
        } else if all().next().is_some() {
            ""
        } else {
            return diagnostic;
        };
        diagnostic.help(format!("`--caveats` lists the assumptions{next_step}"))
    }

    /// Adds a note for each assumption, the gravest and then the most widespread first.
    fn list(&self, diagnostic: Diagnostic) -> Diagnostic {
        let mut all = ranked(self.approximate.iter().flatten());
        all.sort_by_key(|(assumption, _)| assumption.weight());
        let line = |(it, packages)| format!("{}: the code {it}", count(packages, "package"));
        all.into_iter().map(line).fold(diagnostic, Diagnostic::note)
    }

    /// Summarises the packages whose gravest assumption has this weight.
    fn note(&self, weight: Weight) -> Option<String> {
        let packages: Vec<_> = (self.approximate.iter())
            .filter(|all| all.iter().map(Assumption::weight).min() == Some(weight))
            .collect();
        let alike = (packages.iter().copied().flatten()).filter(|it| it.weight() == weight);
        let names = few_names(ranked(alike).into_iter().map(|(it, _)| it));
        let what = match weight {
            Weight::Guess => "with guesses, so the targets may differ",
            Weight::Unknown => "with no guess, but unknown values",
            Weight::Equivalent => "with only built-in equivalents",
        };
        (!packages.is_empty())
            .then(|| format!("{} {what}: {names}", count(packages.len(), "package")))
    }
}

/// Counts how often each item occurs, and puts the most frequent first.
fn ranked<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::<T, usize>::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, times)| Reverse(*times));
    counts
}
