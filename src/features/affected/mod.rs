//! The targets that a change can alter or break.
//!
//! The later side is loaded and deps into a web of what uses what. Each kind of change then gives
//! seeds, and all that they reach is affected. Where loading cannot tell, there is a link.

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
mod view;
mod visibility;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use answer::Entry;
use camino::{Utf8Path, Utf8PathBuf};
use dependencies::Dependencies;
use edited::{Comparison, is_build_file};
use reverse_deps::{Node, Seed, Spread};
use view::View;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::base::tree::changes::{Changes, Edit};
use crate::graph::Graph;
use crate::graph::change::sides::Span;
use crate::graph::change::{self, change_to_repositories};
use crate::interp::LoadOptions;
use crate::workspace::Workspace;
use crate::workspace::bazelrc::Bazelrc;

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Revisions(&'a Span),
    /// Absolute paths. What they held before is not known.
    Files(&'a [Utf8PathBuf]),
}

/// What a build has beyond the workspace's own files.
#[derive(Default)]
pub(crate) struct Extras {
    /// The names and values of its flags.
    pub(crate) flags: Vec<(String, String)>,
    /// Files that affect everything, from the workspace's root.
    pub(crate) files: Vec<String>,
}

pub(crate) struct Impact<'g> {
    graph: &'g Graph<'g>,
    spread: Spread,
    pub(crate) changed_files: usize,
    /// Packages that were needed and did not load. They count as affected.
    pub(crate) failures: BTreeMap<PackageId, Diagnostic>,
}

/// A graph of one side that keeps what `find` needs.
pub(crate) fn graph(workspace: &Workspace) -> Graph<'_> {
    Graph::with_options(
        workspace,
        LoadOptions {
            keeps_sites: true,
            ..LoadOptions::default()
        },
    )
}

/// The result holds for the targets of `commands`, and all that they depend on. Each is the patterns
/// of one command line.
pub(crate) fn find<'g>(
    graph: &'g Graph<'g>,
    source: Source,
    commands: &[&[Pattern]],
    extras: &Extras,
) -> Result<Impact<'g>> {
    let (workspace, after) = (graph.workspace, View::new(graph));
    let mut flags = workspace
        .rc
        .iter()
        .flat_map(Bazelrc::valued_flags)
        .collect::<Vec<_>>();
    flags.extend(extras.flags.iter().cloned());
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
    let (deps, read) = workspace.threads.join(
        || dependencies::load(&after, commands, &flags),
        read_changes,
    )?;
    let ((changes, before), mut deps) = (read?, deps?);
    if let Source::Revisions(span) = source {
        span.checkout.fault()?;
    }
    let seeds = match before.transpose() {
        _ if changes.iter().next().is_none() => {
            deps.failures.clear();
            Vec::new()
        }
        Ok(before) => {
            let earlier = before.as_ref().map(|side| self::graph(&side.workspace));
            let before = earlier.as_ref().map(View::new);
            let graphs = change::Comparison::new(&changes, earlier.as_ref(), graph);
            seeds(
                Comparison {
                    graphs: &graphs,
                    changes: &changes,
                    before: before.as_ref(),
                    after: &after,
                    deps: &deps,
                },
                extras,
            )?
        }
        Err(error) => vec![Seed::new(Node::Everything, error.message())],
    };
    let unread = match source {
        Source::Revisions(span) => span.checkout.fault().err(),
        Source::Files(_) => None,
    };
    let unread = unread.map(|fault| Seed::new(Node::Everything, fault.message()));
    let Dependencies {
        reverse, failures, ..
    } = deps;
    Ok(Impact {
        graph,
        spread: reverse.spread(seeds.into_iter().chain(unread).collect()),
        changed_files: changes
            .iter()
            .map(|(_, it)| &it.shown)
            .collect::<BTreeSet<_>>()
            .len(),
        failures,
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

/// Whether anything that loading reads may differ.
fn needs_before(workspace: &Workspace, changes: &Changes) -> bool {
    let is_read = |path: &Utf8Path| {
        is_build_file(path)
            || matches!(path.extension(), Some("bzl" | "scl" | "lock"))
            || workspace.rc_files.iter().any(|rc| path.ends_with(rc))
    };
    changes
        .iter()
        .any(|(path, change)| change.edit != Edit::Modified || is_read(path))
        || change_to_repositories(workspace, changes).is_some()
}

fn seeds(comparison: Comparison, extras: &Extras) -> Result<Vec<Seed>> {
    let Comparison {
        changes,
        before,
        after,
        deps,
        ..
    } = comparison;
    let earlier = before.map(|view| view.graph.workspace);
    if let Some(cause) = setup::everything(after.graph.workspace, earlier, changes, &extras.files) {
        return Ok(vec![Seed::new(Node::Everything, cause)]);
    }
    let mut differences = comparison.packages()?;
    let mut seeds = comparison.visibility(&mut differences);
    seeds.extend(differences.seeds);
    let is_missing = |label: &&Label| {
        let id = label.package_id();
        !deps.failures.contains_key(&id)
            && deps
                .packages
                .get(&id)
                .is_none_or(|it| it.package.target(label).is_none())
    };
    for label in deps.required.iter().filter(is_missing) {
        let is_removal = |seed: &&Seed| seed.node == Node::Target(label.clone());
        let cause = seeds
            .iter()
            .find(is_removal)
            .map(|seed| format!("{label} is needed by every build: {}", seed.cause));
        seeds.extend(cause.map(|cause| Seed::new(Node::Everything, cause)));
    }
    seeds.extend(comparison.files());
    seeds.extend(setup::redeclared(after, before, deps, changes)?);
    seeds.extend(
        deps.failures
            .keys()
            .map(|id| Seed::new(Node::package(id), format!("{id} fails to load"))),
    );
    Ok(seeds)
}
