//! Finding the packages and rules that target patterns name.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::{Pattern, Scope};
use crate::base::repo_name::RepoName;
use crate::base::tree::Kind;
use crate::model::{Package, Weight};
use crate::workspace::Workspace;

const MOST_LISTED_AHEAD: usize = 16;

/// The packages that patterns reach, sorted, each with the fault that already rules out loading it.
pub(crate) type Reach = Vec<(PackageId, Result<()>)>;

/// Finds the patterns that reach a package, without trying each of thousands.
pub(crate) struct Index<'a> {
    patterns: &'a [Pattern],
    /// The positions of the patterns, by the repository and the folder that they start at.
    by_folder: FxHashMap<(RepoName, &'a str), Vec<usize>>,
}

impl<'a> Index<'a> {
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

    /// The positions of the patterns that reach a package, in order.
    pub(crate) fn reaching(&self, id: &PackageId) -> Vec<usize> {
        let parents = id.path.match_indices('/').map(|(end, _)| &id.path[..end]);
        let folders = parents.chain([&*id.path]);
        let folders = folders.chain((!id.path.is_empty()).then_some(""));
        let mut positions = Vec::new();
        for folder in folders {
            let starting = self.by_folder.get(&(id.repo, folder));
            let all = starting.into_iter().flatten();
            positions.extend(all.filter(|at| self.patterns[**at].reaches(id)));
        }
        positions.sort_unstable();
        positions
    }

    /// The patterns that reach a package, in order.
    pub(crate) fn of(&self, id: &PackageId) -> Vec<Pattern> {
        let positions = self.reaching(id).into_iter();
        positions.map(|at| self.patterns[at].clone()).collect()
    }

    /// The negative wildcards after a position that reach a package.
    fn removals(&self, id: &PackageId, after: usize) -> impl Iterator<Item = &Pattern> {
        let later = self.reaching(id).into_iter().filter(move |at| *at > after);
        (later.map(|at| &self.patterns[at])).filter(|it| it.is_negative && it.is_wildcard())
    }
}

/// The packages of `patterns`, less those that a later negative pattern removes whole.
pub(crate) fn packages(workspace: &Workspace, patterns: &[Pattern]) -> Reach {
    let (index, mut found) = (Index::new(patterns), BTreeMap::new());
    let last_removal = (patterns.iter()).rposition(|it| it.is_negative && it.is_wildcard());
    // Among many patterns each is small, and no thread is worth starting for it.
    let is_few = patterns.len() <= MOST_LISTED_AHEAD;
    let positive = patterns
        .iter()
        .enumerate()
        .filter(|(_, pattern)| !pattern.is_negative);
    for (position, pattern) in positive {
        let has_removals = last_removal > Some(position);
        let PackageId {
            repo: name,
            ref path,
        } = pattern.package;
        let mut is_empty = true;
        let mut add = |path: &str, outcome: Result<()>| {
            let id = PackageId::new(name, path);
            is_empty = false;
            if !has_removals || index.removals(&id, position).next().is_none() {
                found.insert(id, outcome);
            }
        };
        match workspace.repo(name) {
            Some(repo) if pattern.scope == Scope::Below => {
                let is_removed = |folder: &str| {
                    has_removals
                        && (index.removals(&PackageId::new(name, folder), position))
                            .any(|removal| removal.scope == Scope::Below)
                };
                if repo.tree.kind(path).is_some_and(|kind| kind != Kind::File) {
                    let is_done = AtomicBool::new(!is_few || workspace.threads.count == 1);
                    std::thread::scope(|scope| {
                        if !is_done.load(Ordering::Relaxed) {
                            let ahead = || repo.list_ahead(path, &is_removed, &is_done);
                            // Without the thread, the walk lists every folder itself.
                            let _ = std::thread::Builder::new().spawn_scoped(scope, ahead);
                        }
                        repo.walk_packages(path, &is_removed, &mut add);
                        is_done.store(true, Ordering::Relaxed);
                    });
                }
                if is_empty && !has_removals {
                    let error = Diagnostic::error(format!(
                        "no package lies at or below `{}`",
                        pattern.package
                    ));
                    found.insert(pattern.package.clone(), Err(repo.suggest_path(error, path)));
                }
            }
            _ => add(path, Ok(())),
        }
    }
    found.into_iter().collect()
}

/// Drops the targets that `patterns` do not select. Naming a target that does not exist is an
/// error.
pub(crate) fn select(package: &mut Package, patterns: &[Pattern]) -> Result<()> {
    let mut steps = Vec::new();
    for pattern in patterns
        .iter()
        .filter(|pattern| pattern.reaches(&package.id))
    {
        let only = match &pattern.scope {
            Scope::Below => None,
            Scope::Package(word) => package.rule(word).map(|_| *word),
            Scope::Target(name) if package.has_name(name) => Some(name.as_str()),
            Scope::Target(name) => return Err(no_such_target(package, name)),
        };
        steps.push((only, pattern.is_negative));
    }
    package.rules.retain(|target| {
        let last = steps
            .iter()
            .rfind(|(only, _)| only.is_none_or(|name| name == target.label.name()));
        last.is_some_and(|(_, is_negative)| !is_negative)
    });
    Ok(())
}

pub(super) fn no_such_target(package: &Package, name: &str) -> Diagnostic {
    let error = package.no_such_target(name);
    match package
        .assumptions
        .iter()
        .find(|it| it.weight() != Weight::Unknown)
    {
        Some(assumption) => error.note(format!("the package is approximate: it {assumption}")),
        None => error,
    }
}

/// Whether the last pattern that matches a label is a positive one.
pub(crate) fn select_rule(patterns: &[Pattern], label: &Label) -> bool {
    patterns
        .iter()
        .rfind(|it| it.matches(label))
        .is_some_and(|it| !it.is_negative)
}

/// The labels in a package that patterns name one by one. Each must exist, or be one that an
/// unexpanded call may declare.
pub(crate) fn named(package: &Package, patterns: &[Pattern]) -> Result<Vec<Label>> {
    let mut labels = Vec::new();
    for pattern in patterns
        .iter()
        .filter(|it| !it.is_negative && it.reaches(&package.id))
    {
        match &pattern.scope {
            Scope::Target(name) if package.has_name(name) || package.may_hide_targets() => {
                labels.push(package.id.label(name));
            }
            Scope::Target(name) => return Err(package.no_such_target(name)),
            Scope::Below | Scope::Package(_) => {}
        }
    }
    Ok(labels)
}
