//! References: the calls whose targets use some others.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use gen_lsp_types::Location;
use rustc_hash::FxHashSet;

use super::cursor::{self, Subject};
use super::project::Project;
use super::source::{Source, SourceKind};
use super::{declared, definition};
use crate::base::label::{Label, join};
use crate::base::repo_name::RepoName;
use crate::base::tree::Kind;
use crate::graph::Graph;
use crate::interp::outline::Word;
use crate::model::{CallSite, Package, Target};
use crate::workspace::Repo;

const ANSWER: &str = "references";

/// The targets whose users are wanted.
#[derive(PartialEq)]
pub(super) struct Wanted {
    labels: FxHashSet<Label>,
    /// Whether they are all that one call declares, so that their uses of each other do not count.
    are_of_one_call: bool,
    /// The repositories to search.
    repos: BTreeSet<RepoName>,
}

/// The wanted labels that each call of a BUILD file uses. `None` stands for its `package()`.
type Uses<'a> = Vec<(Option<&'a CallSite>, BTreeSet<Label>)>;

pub(super) fn at(
    project: &Project,
    source: &Source,
    offset: usize,
    with_declaration: bool,
) -> Option<Vec<Location>> {
    let (wanted, declaration) = match cursor::at(project, source, offset).map(|it| it.on) {
        Some(Subject::Target(label) | Subject::LoadedFile(label)) => {
            let declaration = definition::of_target(project, &label);
            let wanted = Wanted {
                labels: FxHashSet::from_iter([label]),
                are_of_one_call: false,
                repos: repos_to_search(source),
            };
            (wanted, declaration)
        }
        Some(Subject::Callee { call, .. } | Subject::NameOfCall(call)) => {
            of_call(project, source, call)?
        }
        Some(Subject::Name(_)) | None => return None,
    };
    let known = project
        .last_references
        .take()
        .filter(|(last, _)| *last == wanted);
    let users = known
        .map(|(_, users)| users)
        .or_else(|| users(project, &wanted))?;
    project.session.control.check_not_cancelled().ok()?;
    let declaration = declaration.filter(|_| with_declaration);
    let locations = declaration.into_iter().chain(users.clone()).collect();
    project.last_references.replace(Some((wanted, users)));
    Some(locations)
}

/// The main repository, and that of the file if it is the user's own.
fn repos_to_search(source: &Source) -> BTreeSet<RepoName> {
    let own = source.repo.is_local().then_some(source.repo.name);
    own.into_iter().chain([RepoName::MAIN]).collect()
}

fn users(project: &Project, wanted: &Wanted) -> Option<Vec<Location>> {
    let packages = project.all_packages(&wanted.repos, ANSWER);
    let graph = &project.graph;
    let positions: Vec<_> = packages.iter().collect();
    let threads = project.workspace.threads;
    let uses = threads
        .map(&positions, |package| uses_in(graph, package, wanted))
        .ok()?;
    let mut locations = Vec::new();
    for (package, uses) in packages.iter().zip(uses).filter(|(_, it)| !it.is_empty()) {
        let build_file = project.source(&package.build_label())?;
        let spans = places(project, &build_file, &uses).into_values();
        locations.extend(spans.filter_map(|span| build_file.location(&span)));
    }
    locations.extend(loads(project, &packages, wanted));
    Some(locations)
}

/// All that a call declares, and the place of the call. A call in a macro declares targets in every
/// package that uses the macro.
fn of_call(project: &Project, source: &Source, call: usize) -> Option<(Wanted, Option<Location>)> {
    let packages = match source.kind {
        SourceKind::Build => vec![project.loaded(&source.label.package_id())?.package],
        SourceKind::Bzl => project.all_packages(&repos_to_search(source), ANSWER),
        SourceKind::Other => return None,
    };
    let mut labels = FxHashSet::default();
    for declared in packages
        .iter()
        .flat_map(|it| declared::through(source, call, it))
    {
        let outputs = declared.rule().into_iter().flat_map(|rule| &rule.outputs);
        labels.extend(outputs.map(|name| declared.package.id.label(name)));
        labels.insert(declared.label);
    }
    let place = source.location(&source.outline.calls[call].callee);
    let wanted = Wanted {
        labels,
        are_of_one_call: source.kind == SourceKind::Build,
        repos: repos_to_search(source),
    };
    (!wanted.labels.is_empty()).then_some((wanted, place))
}

fn uses_in<'a>(graph: &Graph, package: &'a Package, wanted: &Wanted) -> Uses<'a> {
    let among = |labels: &[Label]| -> BTreeSet<_> {
        labels
            .iter()
            .filter(|it| wanted.labels.contains(it))
            .cloned()
            .collect()
    };
    let mut uses = vec![(None, among(&package.defaults.visibility))];
    for user in declared::all(package) {
        let used = match user.target {
            _ if wanted.are_of_one_call && wanted.labels.contains(&user.label) => continue,
            Target::Rule(rule) => {
                let mut used = among(&rule.labels("visibility"));
                graph.each_dependency(package, rule, |dependency| {
                    if wanted.labels.contains(&dependency.label) {
                        used.insert(dependency.label.into_owned());
                    }
                });
                used
            }
            Target::Group(group) => among(&group.includes),
            Target::EnvironmentGroup(group) => among(&group.environments),
            Target::Source(_) | Target::Generated(_) => continue,
        };
        uses.push((Some(user.site), used));
    }
    uses.retain(|(_, used)| !used.is_empty());
    uses
}

/// For each use, the strings of the call that spell the label, or the call itself if it computes
/// the label. The places are keyed by their starts.
fn places(project: &Project, source: &Source, uses: &Uses) -> BTreeMap<usize, Range<usize>> {
    let calls = &source.outline.calls;
    let mut by_call = BTreeMap::<_, BTreeSet<_>>::new();
    let mut spans = Vec::new();
    for (site, used) in uses {
        let package_call = || calls.iter().position(|it| source.callee(it) == "package");
        match site.map_or_else(package_call, |it| source.call_at_site(it)) {
            Some(call) => by_call.entry(call).or_default().extend(used),
            None => spans.push(site.map_or(0..0, |it| source.span_of_site(it))),
        }
    }
    for (call, used) in by_call {
        let words = source.outline.words_in(&calls[call].arguments).iter();
        let spelled =
            words.filter_map(|word| Some((spelled_label(project, source, word, &used)?, word)));
        let (found, words): (BTreeSet<_>, Vec<_>) = spelled.unzip();
        spans.extend(words.iter().map(|word| word.span.clone()));
        spans.extend((found.len() < used.len()).then(|| calls[call].callee.clone()));
    }
    spans.into_iter().map(|span| (span.start, span)).collect()
}

fn spelled_label(
    project: &Project,
    source: &Source,
    word: &Word,
    among: &BTreeSet<&Label>,
) -> Option<Label> {
    let is_text = matches!(source.keyword(word), Some("name" | "tags"));
    let label = project.label_of_word(source, word).filter(|_| !is_text)?;
    among.contains(&label).then_some(label)
}

/// The `load` statements that name a wanted file.
fn loads(project: &Project, packages: &[Arc<Package>], wanted: &Wanted) -> Vec<Location> {
    let is_wanted = |file: &Label| wanted.labels.contains(file);
    let build_files = packages
        .iter()
        .filter(|it| it.reads.loads.iter().any(is_wanted));
    let mut files: Vec<_> = build_files.map(|it| it.build_label()).collect();
    if wanted.labels.iter().any(|it| it.name().ends_with(".bzl")) {
        add_bzl_files(&project.workspace.main, "", &mut files);
    }
    let mut locations = Vec::new();
    for source in files.iter().filter_map(|file| project.source(file)) {
        for (word, _) in source.loads() {
            if project
                .label_of_word(&source, word)
                .is_some_and(|it| is_wanted(&it))
            {
                locations.extend(source.location(&word.span));
            }
        }
    }
    locations
}

/// Finds the .bzl files below a folder, since tests and extensions are among those that no package loads.
fn add_bzl_files(repo: &Repo, folder: &str, files: &mut Vec<Label>) {
    for entry in repo.tree.list(folder).unwrap_or_default().iter() {
        let path = join(folder, &entry.name);
        match entry.kind {
            Kind::File if path.ends_with(".bzl") => files.push(repo.label_of(&path)),
            Kind::Folder
                if path != ".git" && !repo.ignores(&path) && !repo.holds_repo_at(&path) =>
            {
                add_bzl_files(repo, &path, files);
            }
            _ => {}
        }
    }
}
