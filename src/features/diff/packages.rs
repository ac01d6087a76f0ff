//! Loads each package on both sides and finds the targets that differ, all on one worker thread.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Compared, Failure};
use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::label::{Label, PackageId, below, join};
use crate::base::pattern::Pattern;
use crate::base::tree::Kind;
use crate::base::tree::changes::Edit;
use crate::graph::Graph;
use crate::graph::outlines::Outlines;
use crate::graph::select::{Reach, Selector};
use crate::graph::sides::Span;
use crate::model::{Origin, Package, Rule};
use crate::workspace::Workspace;

/// What is true of all the changes in a package.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) is_approximate: bool,
    /// Whether the BUILD file itself differs.
    pub(super) is_edited: bool,
}

/// Hands each change to `digest` while both packages are at hand, so that only digests pile up.
pub(super) fn compare<T: Send>(
    graphs: &[Graph; 2],
    patterns: &[String],
    digest: impl Fn(Change, Context) -> T + Sync,
) -> Result<Vec<Result<Compared<T>, Failure>>> {
    let workspaces = graphs.each_ref().map(|graph| graph.workspace);
    let (threads, patterns) = (workspaces[1].threads, read_patterns(workspaces, patterns)?);
    let selector = Selector::new(&patterns);
    let reaches = threads.map(graphs, |graph| graph.packages(&patterns))?;
    let unreadable = [0, 1].map(|side| unreadable_folders(workspaces[side], &reaches[side]));
    let mut found = BTreeMap::<&PackageId, Vec<&Diagnostic>>::new();
    for (id, outcome) in reaches.iter().flatten() {
        found.entry(id).or_default().extend(outcome.as_ref().err());
    }
    let outcomes = threads.map(&Vec::from_iter(found), |(id, faults)| {
        let load = |side: usize| {
            let around = |folder: &PackageId| {
                folder.repo == id.repo && below(&id.path, &folder.path).is_some()
            };
            match unreadable[side].iter().find(|(folder, _)| around(folder)) {
                Some((_, error)) => Err((*error).clone()),
                None if build_file(workspaces[side], id).is_none() => Ok(None),
                None => graphs[side].load(id).map(Some),
            }
        };
        Ok(match (load(0), load(1)) {
            (Ok(None), Ok(None)) => match faults[..] {
                // The pattern has packages further down, on the other side.
                [_] => None,
                [_, error, ..] => return Err(error.clone()),
                [] => graphs[1].load(id).map(|_| None)?,
            },
            (Ok(before), Ok(after)) => {
                let mut both = [before, after].map(|package| package.unwrap_or_else(|| empty(id)));
                let [before, after] = &mut both;
                before.spell_out_differences(after);
                select(&mut both, &selector)?;
                Some(Ok(differences(both, workspaces, &digest)))
            }
            (before, after) => Some(Err(Failure {
                package: (*id).clone(),
                errors: [before.err(), after.err()],
                is_edited: false,
            })),
        })
    })?;
    outcomes.into_iter().filter_map(Result::transpose).collect()
}

/// Marks the packages whose BUILD file, loads or set of files differ. `workspace` is the later side.
pub(super) fn find_edited(
    failures: &mut [Failure],
    span: &Span,
    workspace: &Workspace,
) -> Result<()> {
    if !failures.iter().any(Failure::is_unrelated) {
        return Ok(());
    }
    let changes = span.changes()?;
    let outlines = Outlines::new(workspace);
    let differs = |file: &Label| {
        workspace
            .full_path(file)
            .is_some_and(|path| changes.of_file(&path).is_some())
    };
    for failure in failures {
        let id = &failure.package;
        let Some((repo, name)) = workspace.repo(id.repo).zip(build_file(workspace, id)) else {
            continue;
        };
        let is_reshaped = changes.iter().any(|(path, change)| {
            change.edit != Edit::Modified && repo.owner(path).is_some_and(|owner| owner == id.path)
        });
        let files = outlines.with_loads(&id.label(name));
        failure.is_edited = is_reshaped || files.iter().any(differs);
    }
    Ok(())
}

fn read_patterns([before, after]: [&Workspace; 2], texts: &[String]) -> Result<Vec<Pattern>> {
    // `a/b` means `//a/b:b` if that is a package on either side.
    let deeper = |(old, new): (Pattern, Pattern)| {
        if old.package.path.len() > new.package.path.len() {
            old
        } else {
            new
        }
    };
    Ok(before
        .patterns(texts)?
        .into_iter()
        .zip(after.patterns(texts)?)
        .map(deeper)
        .collect())
}

/// The packages in these folders are not known to be gone.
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

fn build_file(workspace: &Workspace, id: &PackageId) -> Option<&'static str> {
    workspace.repo(id.repo)?.build_file(&id.path)
}

pub(super) fn build_text(workspace: &Workspace, id: &PackageId) -> Option<Vec<u8>> {
    workspace
        .repo(id.repo)?
        .read(&join(&id.path, build_file(workspace, id)?))
        .ok()
}

fn empty(id: &PackageId) -> Package {
    Package {
        id: id.clone(),
        build_file: id.to_string(),
        ..Package::default()
    }
}

fn select(both: &mut [Package; 2], selector: &Selector) -> Result<()> {
    for package in both {
        let chosen = selector.in_package(package);
        package.rules.retain(|rule| chosen.has(rule.label.name()));
    }
    Ok(())
}

fn differences<T>(
    [before, after]: [Package; 2],
    workspaces: [&Workspace; 2],
    digest: impl Fn(Change, Context) -> T,
) -> Compared<T> {
    let removed = before
        .rules
        .iter()
        .filter(|old| after.rule(old.label.name()).is_none())
        .map(Change::Removed);
    let others = after
        .rules
        .iter()
        .filter_map(|new| match before.rule(new.label.name()) {
            Some(old) => (!old.is_like(new)).then_some(Change::Changed(old, new)),
            None => Some(Change::Added(new)),
        });
    let mut changes: Vec<_> = removed.chain(others).collect();
    changes.sort_by_key(|change| change.target().label.name());
    let assumptions: BTreeSet<_> = before
        .assumptions
        .iter()
        .chain(&after.assumptions)
        .collect();
    let context = Context {
        is_approximate: !assumptions.is_empty(),
        is_edited: !changes.is_empty()
            && build_text(workspaces[0], &after.id) != build_text(workspaces[1], &after.id),
    };
    let defined = |rule: &Rule| match &rule.class.origin {
        Origin::File(file) => Some((file.clone(), rule.class.kind.get()?.clone())),
        Origin::Native | Origin::Absent(_) => None,
    };
    let redeclared = before
        .declarations
        .symmetric_difference(&after.declarations);
    // The others are seen in the targets, if any differs.
    let is_unseen = |function: &&String| changes.is_empty() || *function == "environment_group";
    let functions = redeclared.map(|(function, _)| function).filter(is_unseen);
    let functions: BTreeSet<_> = functions.map(|function| format!("{function}()")).collect();
    Compared {
        remark: (!functions.is_empty())
            .then(|| format!("{} differs in {}", after.id, some_of(functions))),
        changes: changes
            .into_iter()
            .map(|change| digest(change, context))
            .collect(),
        assumptions: assumptions.into_iter().cloned().collect(),
        rules: after.rules.iter().filter_map(defined).collect(),
    }
}
