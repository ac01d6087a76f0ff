//! The targets that a change can alter or break.
//!
//! The workspace after the change is loaded into a graph of reverse dependencies. Each kind of change
//! gives *seeds*, the nodes that it touches directly, and all that a seed reaches is affected. Where
//! loading cannot tell whether one thing uses another, the graph assumes that it does.
//!
//! Every repository that is at hand is followed target by target. A *local* one is one that the user
//! keeps in a folder. An absent one is a single node, and `repositories` says what that depends on.

mod answer;
mod edited;
mod flags;
mod given_files;
mod labels;
mod mentions;
mod named;
mod node;
mod packages;
mod pair;
mod repositories;
mod reverse_deps;
mod setup;
mod toolchains;
mod uses;
mod visibility;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use answer::Entry;
use camino::Utf8PathBuf;
use node::Node;
use reverse_deps::{ReverseDeps, Seed, Spread};
use walk::Dependencies;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::PackageId;
use crate::base::pattern::Pattern;
use crate::base::tree::changes::Changes;
use crate::graph::Graph;
use crate::graph::change::Comparison;
use crate::graph::change::sides::Span;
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
    reverse: ReverseDeps,
    spread: Spread,
    pub(crate) changed_files: usize,
    /// The changed files that no target uses, and that code which did not run may read.
    unused_files: Vec<String>,
    /// Whether the modules of only one revision are resolved, so that all of them count as changed.
    pub(crate) lacks_a_resolution: bool,
    /// Packages that were needed and did not load. They count as affected.
    pub(crate) failures: BTreeMap<PackageId, Diagnostic>,
}

/// Finds the seeds of a change. Each kind of change has its methods in a file of its own.
#[derive(Clone, Copy)]
struct Seeder<'a> {
    comparison: &'a Comparison<'a>,
    /// The dependencies as they are after the change.
    deps: &'a Dependencies,
    /// The workspace of `given_files::open_toggled`, if there is no earlier revision.
    toggled: Option<&'a Graph<'a>>,
}

/// Makes a graph that keeps the call sites of rules and the results of globs, which `find` needs.
pub(crate) fn graph(workspace: &Workspace) -> Graph<'_> {
    let options = LoadOptions {
        keeps_sites: true,
        keeps_globs: true,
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
    let open_earlier = || {
        let changes = Arc::new(changes(source, workspace)?);
        let earlier = match source {
            Source::Revisions(span) => {
                let side = span.open_before(workspace, changes.clone());
                side.map(|it| it.workspace)
            }
            Source::Files(_) => given_files::open_toggled(workspace, &changes),
        };
        Result::<_>::Ok((changes, earlier))
    };
    let load = || walk::load(graph, commands, &flags);
    let (deps, opened) = workspace.threads.join(load, open_earlier)?;
    let (changes, earlier) = opened?;
    let mut deps = deps?;
    let check_git = || match source {
        Source::Revisions(span) => span.checkout.fault(),
        Source::Files(_) => Ok(()),
    };
    check_git()?;
    let mut unused_files = Vec::new();
    let seeds = match &earlier {
        _ if changes.iter().next().is_none() => {
            deps.failures.clear();
            Vec::new()
        }
        Ok(earlier) => {
            let earlier = self::graph(earlier);
            let has_revisions = matches!(source, Source::Revisions(_));
            let seeder = Seeder {
                comparison: &Comparison::new(&changes, has_revisions.then_some(&earlier), graph),
                deps: &deps,
                toggled: (!has_revisions).then_some(&earlier),
            };
            workspace
                .threads
                .run(|| seeder.seeds(extras, &mut unused_files))?
        }
        Err(error) => vec![Seed::new(Node::Everything, error.message())],
    };
    // The earlier revision is read on demand, so git may have failed during the comparison.
    check_git()?;
    let changed_files: BTreeSet<_> = changes.iter().map(|(_, it)| &it.shown).collect();
    deps.failures
        .retain(|id, _| workspace.local(id.repo).is_some());
    Ok(Impact {
        graph,
        spread: deps.reverse.spread(seeds),
        reverse: deps.reverse,
        changed_files: changed_files.len(),
        unused_files,
        lacks_a_resolution: earlier
            .is_ok_and(|it| it.resolution.is_some() != workspace.resolution.is_some()),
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

impl Seeder<'_> {
    fn seeds(self, extras: &Extras, unused_files: &mut Vec<String>) -> Result<Vec<Seed>> {
        if let Some(cause) = setup::everything(self.comparison, &extras.files) {
            return Ok(vec![Seed::new(Node::Everything, cause)]);
        }
        let mut differences = self.packages()?;
        let mut seeds = self.visibility(&mut differences);
        seeds.extend(differences.seeds);
        seeds.extend(self.queries(differences.reloaded));
        seeds.extend(self.files());
        seeds.extend(self.lock_file());
        seeds.extend(self.repositories());
        seeds.extend(self.declarations()?);
        seeds.extend(self.failures());
        for (shown, paths) in self.unused_files() {
            unused_files.push(shown.to_owned());
            seeds.extend(paths.into_iter().flat_map(|it| self.seeds_of_unused(it)));
        }
        Ok(seeds)
    }
}
