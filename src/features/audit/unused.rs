//! Test files that no test reaches.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::test_files::TestFiles;
use super::{Check, Report};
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
    let suspects: Vec<_> = workspace
        .threads
        .map(&groups, |files| suspects(graph, files))?
        .into_iter()
        .flatten()
        .collect();
    let mut reached = BTreeMap::new();
    for Suspect {
        file,
        finding,
        may_be_shared,
    } in suspects
    {
        let repo = file.repo();
        if may_be_shared && !reached.contains_key(&repo) {
            reached.insert(repo, reached_by_tests(graph, repo)?);
        }
        if !reached
            .get(&repo)
            .is_some_and(|labels| labels.contains(&file))
        {
            report.findings.push(finding);
        }
    }
    Ok(())
}

fn named_like_tests(graph: &Graph, patterns: &[Pattern]) -> Vec<Label> {
    let workspace = graph.workspace;
    let globs = workspace.settings.audit.test_files.as_deref();
    let selector = Selector::new(patterns);
    let mut files = BTreeSet::new();
    for pattern in patterns
        .iter()
        .filter(|it| !it.is_negative && graph.is_wildcard(it))
    {
        let PackageId {
            repo: name,
            path: ref start,
        } = pattern.package;
        let Some(repo) = workspace.repo(name) else {
            continue;
        };
        let mut paths = Vec::new();
        TestFiles { repo: &repo, globs }.walk(start, pattern.scope == Scope::Below, &mut paths);
        for path in paths {
            let label = repo.label_of(&path);
            let (folder, file) = path.rsplit_once('/').unwrap_or(("", &path));
            let place = if pattern.scope == Scope::Below {
                Label::new(name, folder, file)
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
    /// A test elsewhere may reach it.
    may_be_shared: bool,
}

fn may_run(rule: &Rule) -> bool {
    rule.is_test() || rule.is_unexpanded()
}

/// `files` are of one package.
fn suspects(graph: &Graph, files: &[Label]) -> Vec<Suspect> {
    let (workspace, id) = (graph.workspace, files[0].package_id());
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
        let cause =
            |file: &Label| format!("no BUILD file lies above {}", repo.display(&file.path()));
        return files
            .iter()
            .filter(|file| is_test(file))
            .map(|file| suspect(file, cause(file), false, false))
            .collect();
    }
    // The failure of an audited package has been reported.
    let Ok(package) = graph.package(&id) else {
        return Vec::new();
    };
    let run: FxHashSet<_> = package
        .rules
        .iter()
        .filter(|rule| may_run(rule))
        .flat_map(|rule| dependencies(graph, &package, rule))
        .collect();
    let left: Vec<_> = files
        .iter()
        .filter(|file| !run.contains(file) && !is_implied(&package, file))
        .collect();
    if left.is_empty() {
        return Vec::new();
    }
    let others = package.rules.iter().filter(|rule| !may_run(rule));
    let users: BTreeMap<_, _> = others
        .flat_map(|rule| {
            dependencies(graph, &package, rule)
                .into_iter()
                .map(move |it| (it, rule))
        })
        .collect();
    let build_text = package
        .decisive_guess()
        .and_then(|_| repo.read(&package.build_label().path()).ok());
    let spelled = build_text.map(|text| literals(&text)).unwrap_or_default();
    let judge = |file: &Label| {
        let cause = match users.get(file) {
            // A branch that was guessed may have left out its test.
            None if spelled.iter().any(|text| text == file.name()) || !is_test(file) => {
                return None;
            }
            // Other tools run many scripts that are named so.
            None if file.name().ends_with(".sh")
                && !package.rules.iter().any(|it| it.kind() == "sh_test") =>
            {
                return None;
            }
            None => format!("no target of {} mentions it", package.build_file),
            Some(_) if !finder.has_tests(&file.path()) => return None,
            Some(user) => format!(
                "it is in the {} {}, which no test uses",
                user.kind(),
                user.label
            ),
        };
        Some(suspect(
            file,
            cause,
            !package.is_exact(),
            package.target(file).is_some(),
        ))
    };
    left.into_iter().filter_map(judge).collect()
}

/// An unexpanded call may find its file by its name.
fn is_implied(package: &Package, file: &Label) -> bool {
    let stem = file
        .name()
        .rsplit_once('.')
        .map_or(file.name(), |(stem, _)| stem);
    let names = [
        stem,
        stem.trim_end_matches("_test"),
        stem.rsplit('/').next().unwrap_or(stem),
    ];
    names
        .iter()
        .any(|name| package.rule(name).is_some_and(Rule::is_unexpanded))
}

fn dependencies(graph: &Graph, package: &Package, rule: &Rule) -> Vec<Label> {
    let mut labels = Vec::new();
    graph.each_dependency(package, rule, |it| labels.push(it.label.into_owned()));
    labels
}

/// All that the tests of a repository depend on, and all that its broken packages may.
fn reached_by_tests(graph: &Graph, repo: RepoName) -> Result<FxHashSet<Label>> {
    let (workspace, mut pending) = (graph.workspace, Vec::new());
    let everything = workspace.pattern(&format!("@{repo}//..."), "")?;
    for (id, outcome) in graph.reach(&[everything])? {
        if outcome.is_err() {
            pending.extend(spelled_in(graph, &id));
        }
    }
    for package in graph.kept() {
        pending.extend(
            package
                .rules
                .iter()
                .filter(|rule| may_run(rule))
                .map(|rule| rule.label.clone()),
        );
    }
    let mut reached: FxHashSet<_> = pending.iter().cloned().collect();
    while let Some(label) = pending.pop() {
        let is_local = workspace.repo(label.repo()).is_some_and(|it| it.is_local());
        if is_local
            && let Ok(package) = graph.package(&label.package_id())
            && let Some(Target::Rule(rule) | Target::Generated(rule)) = package.target(&label)
        {
            pending.extend(
                dependencies(graph, &package, rule)
                    .into_iter()
                    .filter(|label| reached.insert(label.clone())),
            );
        }
    }
    Ok(reached)
}

/// The labels in the text of a package and of the files that it loads.
fn spelled_in(graph: &Graph, id: &PackageId) -> Vec<Label> {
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
