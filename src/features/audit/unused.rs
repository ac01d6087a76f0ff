//! Test files that no test reaches.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::test_files::TestFiles;
use super::{Check, Report, idle_sources};
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::pattern::{Pattern, Scope};
use crate::base::repo_name::RepoName;
use crate::graph::Graph;
use crate::graph::findings::Finding;
use crate::graph::select::Selector;
use crate::interp::{literals, read_label};
use crate::model::{Package, Rule, Target};

pub(super) fn check(graph: &Graph, patterns: &[Pattern], report: &mut Report) -> Result<()> {
    let workspace = graph.workspace;
    let files = named_like_tests(graph, patterns);
    let groups: Vec<_> = files.chunk_by(Label::shares_package).collect();
    let by_package = (workspace.threads).map(&groups, |files| suspects(graph, files))?;
    let mut reached = BTreeMap::new();
    for suspect in by_package.into_iter().flatten() {
        let file = &suspect.file;
        let repo = file.repo();
        if suspect.may_be_shared && !reached.contains_key(&repo) {
            reached.insert(repo, reached_by_tests(graph, repo)?);
        }
        if !reached.get(&repo).is_some_and(|it| it.contains(file)) {
            report.findings.push(suspect.finding);
        }
    }
    Ok(())
}

fn named_like_tests(graph: &Graph, patterns: &[Pattern]) -> Vec<Label> {
    let workspace = graph.workspace;
    let globs = workspace.settings.audit.test_files.as_deref();
    let selector = Selector::new(patterns);
    let mut files = BTreeSet::new();
    let positive = patterns.iter().filter(|it| !it.is_negative);
    for pattern in positive.filter(|it| graph.is_wildcard(it)) {
        let Some(repo) = workspace.repo(pattern.package.repo) else {
            continue;
        };
        let is_recursive = pattern.scope == Scope::Below;
        let mut paths = Vec::new();
        TestFiles { repo: &repo, globs }.walk(&pattern.package.path, is_recursive, &mut paths);
        for path in paths {
            let label = repo.label_of(&path);
            let (folder, file) = path.rsplit_once('/').unwrap_or(("", &path));
            let place = if is_recursive {
                Label::new(pattern.package.repo, folder, file)
            } else {
                label.clone()
            };
            files.extend(selector.matches(&place).then_some(label));
        }
    }
    files.into_iter().collect()
}

/// A file that no test of its own package names.
struct Suspect {
    file: Label,
    finding: Finding,
    /// Whether the file is a target, which a test in another package may reach.
    may_be_shared: bool,
}

fn may_run(rule: &Rule) -> bool {
    rule.is_test() || rule.is_unexpanded()
}

/// Finds the suspects among `files`, which all lie in one package.
fn suspects(graph: &Graph, files: &[Label]) -> Vec<Suspect> {
    let workspace = graph.workspace;
    let id = files[0].package_id();
    let Some(repo) = workspace.repo(id.repo) else {
        return Vec::new();
    };
    let finder = TestFiles {
        repo: &repo,
        globs: workspace.settings.audit.test_files.as_deref(),
    };
    let suspect = |file: &Label, cause, is_approximate, may_be_shared| Suspect {
        file: file.clone(),
        finding: Check::UnusedFile.finding(file, cause, None, is_approximate),
        may_be_shared,
    };
    let is_test =
        |file: &Label| file.name().ends_with("_test.py") || finder.has_tests(&file.path());
    if !repo.is_package(&id.path) {
        let stray = |file: &Label| {
            let cause = format!("no BUILD file lies above {}", repo.display(&file.path()));
            is_test(file).then(|| suspect(file, cause, false, false))
        };
        return files.iter().filter_map(stray).collect();
    }
    // The failure of an audited package has been reported.
    let Ok(package) = graph.package(&id) else {
        return Vec::new();
    };
    let mut run = FxHashSet::default();
    for test in package.rules.iter().filter(|rule| may_run(rule)) {
        run.extend(dependencies(graph, &package, test));
    }
    let mut left = files.to_vec();
    left.retain(|file| !run.contains(file) && !is_implied(&package, file));
    if left.is_empty() {
        return Vec::new();
    }
    let mut users = BTreeMap::new();
    for rule in &package.rules {
        let used = if may_run(rule) {
            idle_sources::of(graph, rule)
        } else {
            dependencies(graph, &package, rule)
        };
        users.extend(used.into_iter().map(|label| (label, rule)));
    }
    let build_text =
        (package.decisive_guess()).and_then(|_| workspace.read(&package.build_label()));
    let has_sh_test = package.rules.iter().any(|it| it.kind() == "sh_test");
    let spelled = build_text.map(|text| literals(&text)).unwrap_or_default();
    let judge = |file: &Label| {
        let cause = match users.get(file) {
            // A branch that was guessed may have left out its test.
            None if spelled.iter().any(|text| text == file.name()) || !is_test(file) => {
                return None;
            }
            // Other tools run many scripts that are named like tests.
            None if file.name().ends_with(".sh") && !has_sh_test => return None,
            None => format!("no target of {} mentions it", package.build_file),
            Some(_) if !finder.has_tests(&file.path()) => return None,
            Some(test) if test.is_test() => {
                format!(
                    "it is in the `srcs` of {}, which runs only its main file",
                    test.label
                )
            }
            Some(user) => format!(
                "it is in the {} {}, which no test uses",
                user.kind(),
                user.label
            ),
        };
        let may_be_shared = package.target(file).is_some();
        Some(suspect(file, cause, !package.is_exact(), may_be_shared))
    };
    left.iter().filter_map(judge).collect()
}

/// Whether an unexpanded call is named after the file, and so may use it without listing it.
fn is_implied(package: &Package, file: &Label) -> bool {
    let name = file.name();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let base = stem.rsplit('/').next().unwrap_or(stem);
    let is_call = |name| package.rule(name).is_some_and(Rule::is_unexpanded);
    is_call(stem) || is_call(stem.trim_end_matches("_test")) || is_call(base)
}

/// The dependencies of a rule, less the test files that it only carries along.
fn dependencies(graph: &Graph, package: &Package, rule: &Rule) -> Vec<Label> {
    let idle: FxHashSet<_> = idle_sources::of(graph, rule).into_iter().collect();
    let mut labels = Vec::new();
    graph.each_dependency(package, rule, |it| {
        if it.attribute != "srcs" || !idle.contains(&it.label) {
            labels.push(it.label.into_owned());
        }
    });
    labels
}

/// The transitive dependencies of a repository's tests, and of any label in its broken packages.
fn reached_by_tests(graph: &Graph, repo: RepoName) -> Result<FxHashSet<Label>> {
    let workspace = graph.workspace;
    let mut pending = Vec::new();
    let everything = workspace.pattern(&format!("@{repo}//..."), "")?;
    for (id, outcome) in graph.reach(&[everything])? {
        if outcome.is_err() {
            pending.extend(spelled_in(graph, &id));
        }
    }
    for package in graph.kept() {
        let tests = package.rules.iter().filter(|rule| may_run(rule));
        pending.extend(tests.map(|test| test.label.clone()));
    }
    let mut reached: FxHashSet<_> = pending.iter().cloned().collect();
    while let Some(label) = pending.pop() {
        if workspace.local(label.repo()).is_some()
            && let Ok(package) = graph.package(&label.package_id())
            && let Some(Target::Rule(rule) | Target::Generated(rule)) = package.target(&label)
        {
            let needed = dependencies(graph, &package, rule).into_iter();
            pending.extend(needed.filter(|label| reached.insert(label.clone())));
        }
    }
    Ok(reached)
}

/// The labels in the text of a package and of the files that it loads.
pub(super) fn spelled_in(graph: &Graph, id: &PackageId) -> Vec<Label> {
    let workspace = graph.workspace;
    let Some((repo, build_file)) = workspace.repo(id.repo).zip(workspace.build_file(id)) else {
        return Vec::new();
    };
    let files = graph.code.with_loads(&build_file).into_iter();
    let strings = files.flat_map(|file| literals(&workspace.read(&file).unwrap_or_default()));
    let absolute = strings.filter(|text| text.contains("//"));
    absolute
        .filter_map(|text| read_label(workspace, &repo, &id.path, &text))
        .collect()
}
