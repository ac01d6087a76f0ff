//! How much of each build a change needs.

use super::builds::{Build, Builds};
use super::select::Request;
use super::variables::escaped;
use crate::base::diagnostic::Result;
use crate::features::affected::{self, Entry, Extras, Source};
use crate::graph::change::sides::Span;
use crate::workspace::{Options, Workspace};

/// Of the patterns on a command line, well within what the system allows.
const MOST_BYTES: usize = if cfg!(windows) { 24_000 } else { 500_000 };

pub(crate) enum Share {
    /// With the reason.
    All(String),
    /// Perhaps none.
    Only(Vec<Entry>),
}

impl Share {
    pub(crate) fn is_empty(&self) -> bool {
        matches!(self, Self::Only(entries) if entries.is_empty())
    }
}

impl Build {
    /// The same build with other patterns. `None` if they do not fit a command line.
    pub(crate) fn narrowed(&self, entries: &[Entry], workspace: &Workspace) -> Option<Self> {
        let mut build = self.clone();
        let request = Request::new(self, workspace).ok()?;
        let has_file = request.invocation.last("target_pattern_file").is_some();
        build
            .flags
            .extend(has_file.then(|| "--target_pattern_file=".to_owned()));
        build.target_patterns = entries
            .iter()
            .map(|entry| escaped(&entry.pattern))
            .collect();
        // A wildcard passes over what does not suit the platform, and a label must do the same.
        build
            .flags
            .push("--skip_incompatible_explicit_targets".to_owned());
        build.may_find_no_test = true;
        let bytes: usize = entries.iter().map(|entry| entry.pattern.len() + 1).sum();
        (bytes <= MOST_BYTES).then_some(build)
    }
}

/// For each of the `chosen` builds. `revision` is as `affected` takes it.
pub(crate) fn shares(
    builds: &Builds,
    chosen: &[&Build],
    workspace: &Workspace,
    revision: &str,
) -> Result<Vec<Share>> {
    let whole = |reason: &str| Share::All(reason.to_owned());
    if builds.is_elsewhere {
        return Ok(chosen
            .iter()
            .map(|_| whole("it is declared in another workspace"))
            .collect());
    }
    let open = |options: &Options| Span::new(options, &[revision.to_owned()]);
    let span = open(&workspace.options)?;
    let remotes = span.checkout.repository.remotes();
    let (mut shares, mut common) = (Vec::new(), Vec::new());
    for (index, build) in chosen.iter().enumerate() {
        shares.push(match Request::new(build, workspace) {
            _ if !is_of_checkout(build, builds, &remotes) => whole("it builds another repository"),
            Err(error) => whole(error.message()),
            Ok(request) if request.has_rc_patterns => whole("an rc file gives it patterns"),
            Ok(request) => {
                if let Some(options) = &request.options {
                    judge(&open(options)?, builds, &[(build, &request)])?.remove(0)
                } else {
                    common.push((index, request));
                    Share::Only(Vec::new())
                }
            }
        });
    }
    let requests: Vec<_> = common
        .iter()
        .map(|(index, request)| (chosen[*index], request))
        .collect();
    for ((index, _), share) in common.iter().zip(judge(&span, builds, &requests)?) {
        shares[*index] = share;
    }
    Ok(shares)
}

/// One file may declare the builds of several repositories, and only this one's change is known.
fn is_of_checkout(build: &Build, builds: &Builds, remotes: &[String]) -> bool {
    let is_remote = |repo: &String| {
        let is_its = |url: &String| {
            url.trim_end_matches('/')
                .trim_end_matches(".git")
                .ends_with(repo.as_str())
        };
        remotes.iter().any(is_its)
    };
    !builds.has_several_repos() || build.repo.as_ref().is_none_or(is_remote)
}

/// For builds that all load the workspace alike.
fn judge(span: &Span, builds: &Builds, requests: &[(&Build, &Request)]) -> Result<Vec<Share>> {
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    let after = span.open_after()?;
    let graph = affected::graph(&after.workspace);
    let (mut selections, mut commands, mut extras) = (Vec::new(), Vec::new(), Extras::default());
    let declaring = graph
        .code
        .with_loads(&after.workspace.main.label_of(&builds.file));
    extras.files.extend(
        declaring
            .iter()
            .filter_map(|file| after.workspace.full_path(file)),
    );
    for (build, request) in requests {
        let selection = request.select_in(&graph)?;
        if selection.failures.is_empty() {
            commands.push(&request.patterns[..]);
        }
        selections.push(selection);
        extras.flags.extend(request.invocation.valued_flags());
        extras.files.extend(
            request
                .rc_files
                .iter()
                .filter(|file| !after.workspace.rc_files.contains(file))
                .cloned(),
        );
        // The scripts that set it up.
        extras.files.extend(
            build
                .setup_commands
                .iter()
                .flatten()
                .map(|word| word.trim_start_matches("./").to_owned()),
        );
    }
    let impact = affected::find(&graph, Source::Revisions(span), &commands, &extras)?;
    let mut shares = Vec::new();
    for ((build, request), selection) in requests.iter().zip(selections) {
        let failure = selection
            .failures
            .first()
            .map(|error| error.message().to_owned());
        shares.push(match impact.everything().or(failure) {
            Some(reason) => Share::All(reason),
            None if build.runs_tests() => Share::Only(impact.tests(&request.patterns, &selection)?),
            None => match impact.targets(&request.patterns)?.first() {
                Some(first) => Share::All(format!("it builds {}: {}", first.pattern, first.cause)),
                None => Share::Only(Vec::new()),
            },
        });
    }
    Ok(shares)
}
