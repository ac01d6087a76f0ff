//! Which targets a list of patterns means. Every command asks here, so all of them agree.
//!
//! `packages` finds the packages that patterns reach, and a `Selector` says what they choose in
//! each. `tests` adds what `bazel test` does with suites, and `picks` the further ways in which
//! `expand` lets a person name targets.

pub(crate) mod filters;
mod packages;
pub(crate) mod picks;
pub(crate) mod tests;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) use self::packages::Reach;
use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::{Pattern, Scope};
use crate::base::repo_name::RepoName;
use crate::model::{Package, Rule};

/// A list of patterns, indexed so that a package need not try each of thousands.
pub(crate) struct Selector<'a> {
    patterns: &'a [Pattern],
    /// The positions of the patterns, by the repository and the folder that they start at.
    by_folder: FxHashMap<(RepoName, &'a str), Vec<usize>>,
}

/// What the patterns choose in one package. The last pattern that matches a target decides.
#[derive(Default)]
pub(crate) struct Chosen<'a> {
    /// The last pattern that names each target.
    names: IndexMap<&'a str, Step, FxBuildHasher>,
    last_wildcard: Option<Step>,
    last_negative_wildcard: Option<Step>,
}

/// A pattern's position in the list, and its sign. A later pattern is the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    position: usize,
    is_positive: bool,
}

/// The one target that a pattern means in a package, or `None` if it is a wildcard there.
///
/// `//p:all` means just the target named `all`, if the package has one.
pub(crate) fn named_target<'a>(pattern: &'a Pattern, package: Option<&Package>) -> Option<&'a str> {
    match &pattern.scope {
        Scope::Below => None,
        Scope::Package(word) => package?.has_name(word).then_some(*word),
        Scope::Target(name) => Some(name),
    }
}

/// The error of a command that would otherwise pass without having looked at anything.
pub(crate) fn nothing_selected(patterns: &[Pattern]) -> Diagnostic {
    let texts = patterns.iter().map(|it| format!("`{}`", it.text));
    Diagnostic::error(format!("no target matches {}", some_of(texts)))
}

impl<'a> Selector<'a> {
    pub(crate) fn new(patterns: &'a [Pattern]) -> Self {
        let mut by_folder = FxHashMap::<_, Vec<_>>::default();
        for (position, Pattern { package, .. }) in patterns.iter().enumerate() {
            let folder = (package.repo, package.path.as_str());
            by_folder.entry(folder).or_default().push(position);
        }
        Self {
            patterns,
            by_folder,
        }
    }

    /// The patterns that reach a package, in order, each with its position.
    pub(crate) fn reaching(&self, id: &PackageId) -> Vec<(usize, &'a Pattern)> {
        let parents = id.path.match_indices('/').map(|(end, _)| &id.path[..end]);
        let root = (!id.path.is_empty()).then_some("");
        let mut found = Vec::new();
        for folder in parents.chain([&*id.path]).chain(root) {
            let starting = self.by_folder.get(&(id.repo, folder)).into_iter().flatten();
            let numbered = starting.map(|at| (*at, &self.patterns[*at]));
            found.extend(numbered.filter(|(_, pattern)| pattern.reaches(id)));
        }
        found.sort_unstable_by_key(|(position, _)| *position);
        found
    }

    pub(crate) fn in_package(&self, package: &Package) -> Chosen<'a> {
        self.at(&package.id, Some(package))
    }

    /// What the patterns choose in a package that may have failed to load.
    pub(crate) fn at(&self, id: &PackageId, package: Option<&Package>) -> Chosen<'a> {
        let mut chosen = Chosen::default();
        for (position, pattern) in self.reaching(id) {
            let step = Step {
                position,
                is_positive: !pattern.is_negative,
            };
            if let Some(name) = named_target(pattern, package) {
                chosen.names.insert(name, step);
                continue;
            }
            chosen.last_wildcard = Some(step);
            if pattern.is_negative {
                chosen.last_negative_wildcard = Some(step);
            }
        }
        chosen
    }

    /// Whether the patterns choose a label, going by their text alone.
    pub(crate) fn matches(&self, label: &Label) -> bool {
        self.at(&label.package_id(), None).has(label.name())
    }
}

impl<'a> Chosen<'a> {
    /// Whether a query for the patterns has the target.
    pub(crate) fn has(&self, name: &str) -> bool {
        let last = self.names.get(name).copied().max(self.last_wildcard);
        last.is_some_and(|step| step.is_positive)
    }

    /// Whether a build of the patterns has the rule. Wildcards pass over manual ones.
    pub(crate) fn builds(&self, rule: &Rule) -> bool {
        let name = rule.label.name();
        self.has(name) && (!rule.is_manual() || self.is_named(name))
    }

    /// Whether the patterns choose every target that they do not remove by name.
    pub(crate) fn has_wildcard(&self) -> bool {
        self.last_wildcard.is_some_and(|step| step.is_positive)
    }

    fn is_named(&self, name: &str) -> bool {
        let is_in_force = |step: &Step| Some(*step) > self.last_negative_wildcard;
        (self.names.get(name)).is_some_and(|step| step.is_positive && is_in_force(step))
    }

    /// The targets that are chosen by name.
    pub(crate) fn named(&self) -> impl Iterator<Item = &'a str> {
        self.names.keys().copied().filter(|it| self.is_named(it))
    }

    /// The targets that are removed by name.
    pub(crate) fn removed(&self) -> impl Iterator<Item = &'a str> {
        self.names.keys().copied().filter(|it| !self.has(it))
    }

    /// The names in the patterns, of either sign, that the package does not declare.
    pub(crate) fn missing(&self, package: &Package) -> impl Iterator<Item = &'a str> {
        (self.names.keys().copied()).filter(|name| !package.has_name(name))
    }

    /// Whether the patterns choose a rule of the package, or name another of its targets.
    pub(crate) fn has_any(&self, package: &Package) -> bool {
        let mut rules = package.rules.iter();
        self.named().any(|name| package.has_name(name)) || rules.any(|it| self.has(it.label.name()))
    }

    /// Fails if a pattern asks for a target that bzlgen does not see, even though an unexpanded
    /// call may declare it. A check of such a target would pass without looking at anything.
    pub(crate) fn check_seen(&self, package: &Package) -> Result<()> {
        self.check_names(package)?;
        match self.named().find(|name| !package.has_name(name)) {
            Some(name) => Err(package.no_such_target(name)),
            None => Ok(()),
        }
    }

    /// Fails if a pattern names a target that the package certainly lacks.
    pub(crate) fn check_names(&self, package: &Package) -> Result<()> {
        match self.missing(package).next() {
            Some(name) if !package.may_hide_targets() => Err(package.no_such_target(name)),
            _ => Ok(()),
        }
    }
}
