//! Compares each package, and turns its differences into what `diff` prints.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Compared, Failure, effective};
use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::{Label, PackageId, below};
use crate::base::pattern::Pattern;
use crate::base::tree::Kind;
use crate::base::tree::changes::Edit;
use crate::graph::Graph;
use crate::graph::change::{Comparison, differences};
use crate::graph::select::{Reach, Selector};
use crate::model::{Origin, Package, Rule};
use crate::workspace::Workspace;

/// What is true of all the changes in a package.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) is_approximate: bool,
    /// Whether the BUILD file itself differs.
    pub(super) is_edited: bool,
}

/// Compares the packages that `patterns` reach on either side. Each change is handed to `digest`
/// at once, so that the packages need not stay in memory.
pub(super) fn compare<T: Send>(
    comparison: &Comparison,
    graphs: &[Graph; 2],
    patterns: &[String],
    digest: impl Fn(Change, Context) -> T + Sync,
) -> Result<Vec<Result<Compared<T>, Failure>>> {
    let [before, after] = graphs;
    let threads = after.workspace.threads;
    let read = |side: &Graph| read_patterns(side.workspace, graphs, patterns);
    let patterns = [read(before)?, read(after)?];
    let selector = Selector::new(&patterns[1]);
    let reaches = threads.map(&[0, 1], |side| graphs[*side].packages(&patterns[*side]))?;
    let unreadable = [0, 1].map(|side| unreadable_folders(graphs[side].workspace, &reaches[side]));
    let mut found = BTreeMap::<PackageId, Vec<&Diagnostic>>::new();
    for (id, outcome) in reaches.iter().flatten() {
        let id = PackageId::new(after.workspace.counterpart(id.repo), &id.path);
        found.entry(id).or_default().extend(outcome.as_ref().err());
    }
    let outcomes = threads.map(&Vec::from_iter(found), |(id, faults)| {
        let listed = |side: usize| {
            for (folder, error) in &unreadable[side] {
                if folder.repo == id.repo && below(&id.path, &folder.path).is_some() {
                    return Err((*error).clone());
                }
            }
            Ok(())
        };
        let exists = [before, after].map(|it| it.workspace.build_file(id).is_some());
        let new = listed(1).and_then(|()| {
            if exists[1] {
                after.load(id)
            } else {
                Ok(Package::empty(id))
            }
        });
        if let Ok(new) = &new
            && exists == [true; 2]
        {
            if comparison.change_read_by(new).is_none() {
                check_names(&selector, [new, new])?;
                return Ok(Some(Ok(Compared::unchanged(new))));
            }
            if comparison.runs_no_edited_code(new) {
                check_names(&selector, [new, new])?;
                let same = compared(comparison, &selector, [new, new], &digest);
                return Ok(Some(Ok(same)));
            }
        }
        let old = listed(0).and_then(|()| comparison.load_before(before, id));
        Ok(match (old, new) {
            (Ok(_), Ok(_)) if exists == [false; 2] => match faults[..] {
                // The pattern has packages further down, on the other side.
                [_] => None,
                [_, error, ..] => return Err(error.clone()),
                [] => after.load(id).map(|_| None)?,
            },
            (Ok(old), Ok(new)) => {
                check_names(&selector, [&old, &new])?;
                Some(Ok(compared(comparison, &selector, [&old, &new], &digest)))
            }
            (old, new) => Some(Err(Failure {
                package: id.clone(),
                errors: [old.err(), new.err()],
                is_edited: is_edited(comparison, id),
            })),
        })
    })?;
    outcomes.into_iter().filter_map(Result::transpose).collect()
}

/// Whether a package that fails to load has another BUILD file, other loads or other files.
fn is_edited(comparison: &Comparison, id: &PackageId) -> bool {
    let workspace = comparison.after.workspace;
    let Some((repo, file)) = workspace.repo(id.repo).zip(workspace.build_file(id)) else {
        return false;
    };
    let folder = repo.full_path(&id.path);
    let mut nearby = (folder.iter()).flat_map(|it| comparison.changes.starting_with(it));
    let has_other_files = nearby.any(|(path, change)| {
        change.edit != Edit::Modified && repo.owner(path).is_some_and(|owner| owner == id.path)
    });
    let read = comparison.after.code.with_loads(&file);
    has_other_files || read.iter().any(|it| comparison.change_of(it).is_some())
}

/// Parses the patterns for one side. `a/b` means `//a/b:b` if that is a package on either side.
fn read_patterns(side: &Workspace, both: &[Graph; 2], texts: &[String]) -> Result<Vec<Pattern>> {
    let is_package = |path: &str| both.iter().any(|it| it.workspace.main.is_package(path));
    let read = |text: &String| {
        Pattern::parse(text, &side.folder, is_package, |name| {
            side.repo_typed_as(name)
        })
    };
    texts.iter().map(read).collect()
}

/// The folders that exist but cannot be listed. The packages in them must not count as removed.
fn unreadable_folders<'r>(
    workspace: &Workspace,
    reach: &'r Reach,
) -> Vec<(&'r PackageId, &'r Diagnostic)> {
    let is_unreadable = |id: &PackageId| {
        let repo = workspace.repo(id.repo);
        repo.is_some_and(|repo| {
            repo.tree.kind(&id.path) == Some(Kind::Folder) && repo.list(&id.path).is_err()
        })
    };
    let faults = reach
        .iter()
        .filter_map(|(id, outcome)| Some((id, outcome.as_ref().err()?)));
    faults.filter(|(id, _)| is_unreadable(id)).collect()
}

/// Fails if a pattern names a target that exists on neither side.
fn check_names(selector: &Selector, [old, new]: [&Package; 2]) -> Result<()> {
    let chosen = selector.in_package(new);
    let missing = chosen.missing(new).find(|name| !old.has_name(name));
    missing.map_or(Ok(()), |name| Err(new.no_such_target(name)))
}

fn compared<T>(
    comparison: &Comparison,
    selector: &Selector,
    [old, new]: [&Package; 2],
    digest: impl Fn(Change, Context) -> T,
) -> Compared<T> {
    // On a side without the package, `//p:all` would be a wildcard even if it names a target.
    let existing = [old, new]
        .into_iter()
        .filter(|it| !it.reads.build_file.is_empty());
    let chosen: Vec<_> = existing
        .map(|package| selector.in_package(package))
        .collect();
    let is_chosen = |label: &Label| chosen.iter().any(|it| it.has(label.name()));
    let differing = differences(old, new).into_iter().map(|(label, _)| label);
    let labels: BTreeSet<_> = differing.filter(is_chosen).collect();
    let assumptions: BTreeSet<_> = old.assumptions.iter().chain(&new.assumptions).collect();
    let is_edited = |it: &Package| comparison.change_of(&it.build_label()).is_some();
    let context = Context {
        is_approximate: !assumptions.is_empty(),
        is_edited: is_edited(old) || is_edited(new),
    };
    let digest_of = |label: &Label| match effective::both_sides([old, new], label) {
        [Some(old), Some(new)] => {
            (!old.is_like(&new)).then(|| digest(Change::Changed(&old, &new), context))
        }
        [Some(old), None] => Some(digest(Change::Removed(&old), context)),
        [None, new] => new.map(|new| digest(Change::Added(&new), context)),
    };
    let changes: Vec<T> = labels.iter().filter_map(digest_of).collect();
    let defined = |rule: &Rule| match &rule.class.origin {
        Origin::File(file) if is_chosen(&rule.label) => {
            Some((file.clone(), rule.class.kind.get()?.clone()))
        }
        _ => None,
    };
    // If a target differs, it shows the effect of any of these calls but `environment_group`.
    let is_unseen = |function: &&String| changes.is_empty() || *function == "environment_group";
    let redeclared = old.declarations.symmetric_difference(&new.declarations);
    let functions = redeclared.map(|(function, _)| function).filter(is_unseen);
    let functions: BTreeSet<_> = functions.map(|function| format!("{function}()")).collect();
    Compared {
        id: new.id.clone(),
        remark: (!functions.is_empty())
            .then(|| format!("{} differs in {}", new.id, some_of(functions))),
        changes,
        assumptions: assumptions.into_iter().cloned().collect(),
        reads_change: true,
        rules: new.rules.iter().filter_map(defined).collect(),
    }
}

impl<T> Compared<T> {
    fn unchanged(package: &Package) -> Self {
        Self {
            id: package.id.clone(),
            changes: Vec::new(),
            assumptions: package.assumptions.clone(),
            reads_change: false,
            remark: None,
            rules: BTreeSet::new(),
        }
    }
}
