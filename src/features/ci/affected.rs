//! Works out which part of each build must run after a change.

use super::builds::{Build, Builds};
use super::select::Request;
use super::variables::escaped;
use crate::base::diagnostic::Result;
use crate::features::affected::{self, Entry, Extras, Source};
use crate::graph::change::sides::Span;
use crate::workspace::{Options, Workspace};

/// The most bytes of patterns on one command line, which is well within what the system allows.
const MOST_BYTES: usize = if cfg!(windows) { 24_000 } else { 500_000 };

/// The part of a build that a change affects.
pub(crate) enum Share {
    /// The whole build must run, for this reason.
    All(String),
    /// Only these targets must run. There may be none.
    Only(Vec<Entry>),
}

impl Share {
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Only(entries) if entries.is_empty())
    }
}

impl Build {
    /// The same build for only the targets of `entries`, or `None` if they do not fit a command line.
    pub(crate) fn narrowed(&self, entries: &[Entry], workspace: &Workspace) -> Option<Self> {
        let mut build = self.clone();
        let request = Request::new(self, workspace).ok()?;
        let flags = &mut build.flags;
        if request.invocation.last("target_pattern_file").is_some() {
            flags.push("--target_pattern_file=".to_owned());
        }
        // A wildcard passes over what does not suit the platform, and a label must do the same.
        flags.push("--skip_incompatible_explicit_targets".to_owned());
        build.target_patterns = entries.iter().map(|it| escaped(&it.pattern)).collect();
        build.may_find_no_test = true;
        let bytes: usize = entries.iter().map(|entry| entry.pattern.len() + 1).sum();
        (bytes <= MOST_BYTES).then_some(build)
    }
}

/// The share of each of the `chosen` builds. `revision` is as `bzlgen affected` takes it.
pub(crate) fn shares(
    builds: &Builds,
    chosen: &[&Build],
    workspace: &Workspace,
    revision: &str,
) -> Result<Vec<Share>> {
    let whole = |reason: &str| Share::All(reason.to_owned());
    if builds.is_elsewhere {
        let reason = "it is declared in another workspace";
        return Ok(chosen.iter().map(|_| whole(reason)).collect());
    }
    let open = |options: &Options| Span::new(options, &[revision.to_owned()]);
    let span = open(&workspace.options)?;
    let remotes = span.checkout.repository.remotes();
    let mut shares = Vec::new();
    // The builds that load the workspace in the usual way share one analysis.
    let mut common = Vec::new();
    let mut positions = Vec::new();
    for (index, build) in chosen.iter().enumerate() {
        shares.push(match Request::new(build, workspace) {
            _ if !is_of_checkout(build, builds, &remotes) => whole("it builds another repository"),
            Err(error) => whole(error.message()),
            Ok(request) if request.has_rc_patterns => whole("an rc file gives it patterns"),
            Ok(request) => {
                if let Some(options) = &request.options {
                    judge(&open(options)?, builds, &[(build, request)])?.remove(0)
                } else {
                    common.push((*build, request));
                    positions.push(index);
                    Share::Only(Vec::new())
                }
            }
        });
    }
    for (index, share) in positions.into_iter().zip(judge(&span, builds, &common)?) {
        shares[index] = share;
    }
    Ok(shares)
}

/// Whether a build is for the checked-out repository. One file may declare the builds of several,
/// and only the change to this one is known.
fn is_of_checkout(build: &Build, builds: &Builds, remotes: &[String]) -> bool {
    let is_remote = |repo: &String| {
        let mut urls = remotes.iter().map(|url| url.trim_end_matches('/'));
        urls.any(|url| url.trim_end_matches(".git").ends_with(repo.as_str()))
    };
    !builds.has_several_repos() || build.repo.as_ref().is_none_or(is_remote)
}

/// Finds the shares of builds that all load the workspace with the same options.
fn judge(span: &Span, builds: &Builds, requests: &[(&Build, Request)]) -> Result<Vec<Share>> {
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let after = span.open_after()?;
    let workspace = &after.workspace;
    let graph = affected::graph(workspace);
    let mut selections = Vec::new();
    let mut commands = Vec::new();
    let mut extras = Extras::default();
    let declaring = workspace.main.label_of(&builds.file);
    for file in graph.code.with_loads(&declaring) {
        extras.files.extend(workspace.full_path(&file));
    }
    for (build, request) in requests {
        let selection = request.select_in(&graph)?;
        if selection.failures.is_empty() {
            commands.push(&request.patterns[..]);
        }
        selections.push(selection);
        extras.flags.extend(request.invocation.valued_flags());
        let rc_files = request.rc_files.iter().cloned();
        let own_rc_files = rc_files.filter(|file| !workspace.rc.files.contains(file));
        extras.files.extend(own_rc_files);
        // Any word of a set-up command may be the path of a script.
        for word in build.setup_commands.iter().flatten() {
            extras.files.push(word.trim_start_matches("./").to_owned());
        }
    }
    let impact = affected::find(&graph, Source::Revisions(span), &commands, &extras)?;
    let mut shares = Vec::new();
    for ((build, request), selection) in requests.iter().zip(selections) {
        let failure = selection.failures.first().map(|it| it.message().to_owned());
        shares.push(match impact.everything().or(failure) {
            Some(reason) => Share::All(reason),
            None if build.runs_tests() => Share::Only(impact.tests(&request.patterns, &selection)?),
            None => match impact.targets(&request.patterns, None)?.first() {
                Some(first) => Share::All(format!("it builds {}: {}", first.pattern, first.cause)),
                None => Share::Only(Vec::new()),
            },
        });
    }
    Ok(shares)
}
