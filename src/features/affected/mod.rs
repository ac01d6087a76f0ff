//! The targets that a change can alter or break.
//!
//! The workspace after the change is loaded into a graph of reverse dependencies. Each kind of change
//! gives *seeds*, the nodes that it touches directly, and all that a seed reaches is affected. Where
//! loading cannot tell whether one thing uses another, the graph assumes that it does.
//!
//! A *local* repository is one that the user keeps in a folder, and its targets are followed one by
//! one. Any other is *external*, and counts as a single node.

mod answer;
mod containers;
mod dependencies;
mod edited;
mod flags;
mod guesses;
mod mentions;
mod named;
mod packages;
mod repositories;
mod reverse_deps;
mod setup;
mod uses;
mod visibility;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use answer::Entry;
use camino::{Utf8Path, Utf8PathBuf};
use dependencies::Dependencies;
use edited::is_build_file;
use reverse_deps::{Node, Seed, Spread};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::normalised;
use crate::base::label::PackageId;
use crate::base::pattern::Pattern;
use crate::base::tree::changes::{Changes, Edit};
use crate::graph::Graph;
use crate::graph::change::sides::Span;
use crate::graph::change::{Comparison, change_to_ingredients, change_to_repositories};
use crate::interp::LoadOptions;
use crate::workspace::Workspace;

/// Where the list of changed files comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Revisions(&'a Span),
    /// The absolute paths of changed files, whose earlier contents are not known.
    Files(&'a [Utf8PathBuf]),
}

/// What a build has beyond the workspace's own files.
#[derive(Default)]
pub(crate) struct Extras {
    /// The names and values of the flags on the build's command line.
    pub(crate) flags: Vec<(String, String)>,
    /// The files that affect everything if they change, relative to the workspace's root.
    pub(crate) files: Vec<String>,
}

/// Everything that a change reaches, and why.
pub(crate) struct Impact<'g> {
    graph: &'g Graph<'g>,
    spread: Spread,
    pub(crate) changed_files: usize,
    /// Packages that were needed and did not load. They count as affected.
    pub(crate) failures: BTreeMap<PackageId, Diagnostic>,
}

/// Finds the seeds of a change. Each kind of change has its methods in a file of its own.
#[derive(Clone, Copy)]
struct Seeder<'a> {
    comparison: &'a Comparison<'a>,
    /// The dependencies as they are after the change.
    deps: &'a Dependencies,
}

/// Makes a graph that keeps the call sites of rules, which `find` needs.
pub(crate) fn graph(workspace: &Workspace) -> Graph<'_> {
    let options = LoadOptions {
        keeps_sites: true,
        ..LoadOptions::default()
    };
    Graph::with_options(workspace, options)
}

/// Finds what a change affects. `commands` holds the target patterns of each Bazel command line,
/// and the result is valid for those targets and their dependencies.
pub(crate) fn find<'g>(
    graph: &'g Graph<'g>,
    source: Source,
    commands: &[&[Pattern]],
    extras: &Extras,
) -> Result<Impact<'g>> {
    let workspace = graph.workspace;
    let rc_flags = workspace.rc.valued_flags().into_iter();
    let flags: Vec<_> = rc_flags.chain(extras.flags.iter().cloned()).collect();
    let read_changes = || {
        let changes = Arc::new(changes(source, workspace)?);
        let before = match source {
            Source::Revisions(span) if needs_before(workspace, &changes) => {
                Some(span.open_before(workspace, changes.clone()))
            }
            _ => None,
        };
        Result::<_>::Ok((changes, before))
    };
    let load = || dependencies::load(graph, commands, &flags);
    let (deps, read) = workspace.threads.join(load, read_changes)?;
    let (changes, mut before) = read?;
    let mut deps = deps?;
    // Only loading shows which files the rules of repositories read.
    if let (Source::Revisions(span), None) = (source, &before)
        && workspace
            .made_repos()
            .into_iter()
            .any(|repo| change_to_ingredients(workspace, &changes, repo).is_some())
    {
        before = Some(span.open_before(workspace, changes.clone()));
    }
    let check_git = || match source {
        Source::Revisions(span) => span.checkout.fault(),
        Source::Files(_) => Ok(()),
    };
    check_git()?;
    let mut seeds = match before.transpose() {
        _ if changes.iter().next().is_none() => {
            deps.failures.clear();
            Vec::new()
        }
        Ok(before) => {
            let before = before.as_ref().map(|side| self::graph(&side.workspace));
            let comparison = &Comparison::new(&changes, before.as_ref(), graph);
            let deps = &deps;
            Seeder { comparison, deps }.seeds(extras)?
        }
        Err(error) => vec![Seed::new(Node::Everything, error.message())],
    };
    // The earlier revision is read on demand, so git may have failed during the comparison.
    if let Err(fault) = check_git() {
        seeds.push(Seed::new(Node::Everything, fault.message()));
    }
    let changed_files: BTreeSet<_> = changes.iter().map(|(_, it)| &it.shown).collect();
    Ok(Impact {
        graph,
        spread: deps.reverse.spread(seeds),
        changed_files: changed_files.len(),
        failures: deps.failures,
    })
}

fn changes(source: Source, workspace: &Workspace) -> Result<Changes> {
    let mut changes = match source {
        Source::Revisions(span) => span.changes()?,
        Source::Files(files) => Changes::named(files, &workspace.root, &*workspace.main.tree),
    };
    changes.retain(|path| !setup::matches(&workspace.settings.affected.nothing, workspace, path));
    Ok(changes)
}

/// Whether the earlier revision must be opened, because something that loading reads may differ.
fn needs_before(workspace: &Workspace, changes: &Changes) -> bool {
    let is_read = |path: &Utf8Path| {
        is_build_file(path)
            || matches!(path.extension(), Some("bzl" | "scl" | "lock"))
            || (workspace.rc.files.iter()).any(|rc| path == normalised(workspace.root.join(rc)))
    };
    changes
        .iter()
        .any(|(path, change)| change.edit != Edit::Modified || is_read(path))
        || change_to_repositories(workspace, changes).is_some()
}

impl Seeder<'_> {
    fn seeds(self, extras: &Extras) -> Result<Vec<Seed>> {
        if let Some(cause) = setup::everything(self.comparison, &extras.files) {
            return Ok(vec![Seed::new(Node::Everything, cause)]);
        }
        let mut differences = self.packages()?;
        let mut seeds = self.visibility(&mut differences);
        seeds.extend(differences.seeds);
        for label in self.deps.required.iter().filter(|it| self.deps.lacks(it)) {
            let node = Node::Target(label.clone());
            if let Some(removal) = seeds.iter().find(|seed| seed.node == node) {
                let cause = format!("{label} is needed by every build: {}", removal.cause);
                seeds.push(Seed::new(Node::Everything, cause));
            }
        }
        seeds.extend(self.files());
        seeds.extend(self.lock_file());
        seeds.extend(self.repositories()?);
        for id in self.deps.failures.keys() {
            seeds.push(Seed::new(Node::package(id), format!("{id} fails to load")));
        }
        Ok(seeds)
    }
}
