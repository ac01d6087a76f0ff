//! The packages that target patterns reach.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Selector, named_target};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::PackageId;
use crate::base::pattern::{Pattern, Scope};
use crate::base::tree::Kind;
use crate::graph::Graph;
use crate::workspace::Repo;

/// With more patterns than this, each is likely to be too small to be worth a thread that lists folders.
const MOST_LISTED_AHEAD: usize = 16;

/// The packages that patterns reach, sorted, each with the fault that already rules out loading it.
pub(crate) type Reach = Vec<(PackageId, Result<()>)>;

impl Graph<'_> {
    /// The packages of `patterns`, less those that a later negative pattern removes whole.
    pub(crate) fn packages(&self, patterns: &[Pattern]) -> Reach {
        let selector = Selector::new(patterns);
        let last_removal = (patterns.iter()).rposition(|it| it.is_negative && it.is_wildcard());
        let lists_ahead = patterns.len() <= MOST_LISTED_AHEAD && self.workspace.threads.count > 1;
        let mut found = BTreeMap::new();
        for (position, pattern) in patterns.iter().enumerate() {
            if pattern.is_negative {
                continue;
            }
            let start = &pattern.package;
            let has_removals = last_removal > Some(position);
            let is_removed_by = |path: &str, is_whole: &dyn Fn(&Pattern) -> bool| {
                has_removals
                    && (selector.reaching(&PackageId::new(start.repo, path)).iter())
                        .any(|(at, later)| *at > position && later.is_negative && is_whole(later))
            };
            let is_skipped = |folder: &str| is_removed_by(folder, &|it| it.scope == Scope::Below);
            let mut is_empty = true;
            let mut add = |path: &str, outcome: Result<()>| {
                is_empty = false;
                if !is_removed_by(path, &|later| self.is_wildcard(later)) {
                    found.insert(PackageId::new(start.repo, path), outcome);
                }
            };
            match self.workspace.repo(start.repo) {
                Some(repo) if pattern.scope == Scope::Below => {
                    walk(&repo, &start.path, lists_ahead, &is_skipped, &mut add);
                    // A later pattern may have kept the walk from the folders that hold the packages.
                    let may_be_skipped = has_removals && repo.tree.kind(&start.path).is_some();
                    if is_empty && !may_be_skipped && !is_skipped(&start.path) {
                        let error =
                            Diagnostic::error(format!("no package lies at or below `{start}`"));
                        found.insert(start.clone(), Err(repo.suggest_path(error, &start.path)));
                    }
                }
                _ => add(&start.path, Ok(())),
            }
        }
        found.into_iter().collect()
    }

    /// Whether a pattern is a wildcard. For `//p:all` this loads the package, which may have a target
    /// named `all`.
    pub(crate) fn is_wildcard(&self, pattern: &Pattern) -> bool {
        let package = match pattern.scope {
            Scope::Package(_) => self.package(&pattern.package).ok(),
            _ => None,
        };
        named_target(pattern, package.as_deref()).is_none()
    }
}

/// Calls `add` with each package at or below a folder. A second thread may list the folders ahead.
fn walk(
    repo: &Repo,
    folder: &str,
    lists_ahead: bool,
    is_skipped: &(impl Fn(&str) -> bool + Sync),
    add: &mut impl FnMut(&str, Result<()>),
) {
    if repo.tree.kind(folder).is_none_or(|kind| kind == Kind::File) {
        return;
    }
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        if lists_ahead {
            let ahead = || repo.list_ahead(folder, is_skipped, &is_done);
            // Without the thread, the walk lists every folder itself.
            let _ = std::thread::Builder::new().spawn_scoped(scope, ahead);
        }
        repo.walk_packages(folder, is_skipped, add);
        is_done.store(true, Ordering::Relaxed);
    });
}
