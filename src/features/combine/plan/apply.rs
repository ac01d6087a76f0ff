//! `--apply`: writing the plan into the BUILD files, each only if it then loads to what was meant.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;

use super::PackagePlan;
use super::build_file::{BuildFile, Comment};
use super::candidate::{has_globbed_files, shared_attributes};
use super::grouping::Group;
use super::text::{loads, targets_text};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::base::label::{Label, PackageId};
use crate::base::paths::Slashed;
use crate::base::tree::changes::{Changes, Edit};
use crate::base::tree::{MemoryTree, PatchedTree, Tree};
use crate::features::check;
use crate::graph::Graph;
use crate::graph::findings::Finding;
use crate::interp;
use crate::model::render::quote;
use crate::model::{Assumption, Dependency, Package, Rule, Via, Weight};
use crate::workspace::{Root, Workspace};

/// Why the call that declares a test is left as it is. The text follows "2 tests".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error, Debug)]
pub(crate) enum Refusal {
    #[error("in a BUILD file that is a link, is not UTF-8 or belongs to another repository")]
    File,
    #[error("from a comprehension, or from a call that declares other targets too")]
    NotAlone,
    #[error("that another target names, as a `test_suite` does")]
    Named,
    #[error("whose attributes rest on a guess about an absent repository")]
    Guess,
    #[error("with files from a glob(), which would become a fixed list")]
    Glob,
}

/// Knows which tests can be taken out of their BUILD files.
pub(crate) struct Applier<'a> {
    graph: &'a Graph<'a>,
    refusals: BTreeMap<Label, Refusal>,
    /// The packages that did not load, which may name a test unseen.
    pub(crate) unread: Vec<PackageId>,
}

impl<'a> Applier<'a> {
    /// Works out the refusals. `graph` must record each target's call site and assumptions.
    pub(crate) fn new(graph: &'a Graph<'a>, packages: &[&Arc<Package>]) -> Result<Self> {
        require_module(graph.workspace)?;
        let mut refusals: BTreeMap<Label, Refusal> = BTreeMap::new();
        let mut tests = BTreeSet::new();
        for package in packages {
            refusals.extend(refusals_in(graph.workspace, package));
            let own_tests = package.rules.iter().filter(|rule| rule.is_test());
            tests.extend(own_tests.map(|test| test.label.clone()));
        }
        let everything = graph.workspace.patterns(&["//..."])?;
        let reach = graph.packages(&everything);
        let mut unread = Vec::new();
        for (id, named) in graph.load_each(&reach, true, |it| Ok(named_in(graph, &it, &tests)))? {
            match named {
                Ok(named) => refusals.extend(named.into_iter().map(|it| (it, Refusal::Named))),
                Err(_) => unread.push(id),
            }
        }
        Ok(Self {
            graph,
            refusals,
            unread,
        })
    }

    pub(crate) fn refusal(&self, test: &Label) -> Option<Refusal> {
        self.refusals.get(test).copied()
    }

    /// The refusals that concern the members of some groups.
    pub(crate) fn refusals_of<'g>(&self, groups: &'g [Group]) -> Vec<(&'g Label, Refusal)> {
        let members = groups.iter().flat_map(|group| &group.members);
        members
            .filter_map(|it| Some((&it.test.label, self.refusal(&it.test.label)?)))
            .collect()
    }

    /// Edits the BUILD file of each plan. One that cannot be edited is left untouched, its groups
    /// move to those that are printed, and the returned warning says why.
    pub(crate) fn apply(&self, plans: &mut [PackagePlan]) -> Result<Vec<Diagnostic>> {
        let workspace = self.graph.workspace;
        let mut plans: Vec<_> = plans.iter_mut().collect();
        plans.retain(|plan| !plan.to_apply.is_empty());
        let mut texts = BTreeMap::new();
        for plan in &plans {
            let path = plan.package.build_label().path();
            texts.insert(path, edited_text(workspace, plan)?);
        }
        let edited = open_with(workspace, &texts)?;
        let graph = Graph::new(&edited);
        graph.keep(plans.iter().map(|plan| &plan.package.id))?;
        let mut warnings = Vec::new();
        for plan in &mut plans {
            let path = plan.package.build_label().path();
            let outcome = graph
                .package(&plan.package.id)
                .and_then(|after| check_result(plan, &after))
                .and_then(|()| check_labels(self.graph, &graph, &plan.package.id))
                .and_then(|()| files::replace(&workspace.root.child(&path), &texts[&path]));
            if let Err(fault) = outcome {
                let warning = Diagnostic::warning(format!("{path} is left as it was"));
                warnings.push(warning.note(fault.message()));
                plan.to_print.splice(..0, plan.to_apply.drain(..));
            }
        }
        Ok(warnings)
    }
}

/// Fails unless the workspace declares @bzlgen. bzlgen has its macros built in, but Bazel has not.
fn require_module(workspace: &Workspace) -> Result<()> {
    let module = &workspace.module;
    let legacy_calls = &workspace.legacy.declared.repo_rule_calls;
    let mut repo_rule_calls = module.repo_rule_calls.iter().chain(legacy_calls);
    let repo = || workspace.repo(workspace.repo_typed_as("bzlgen"));
    let is_declared = module.deps.iter().any(|it| it.module == "bzlgen")
        || repo_rule_calls.any(|call| call.name == "bzlgen")
        || repo().is_some_and(|repo| !repo.is_embedded);
    if is_declared {
        return Ok(());
    }
    let error = Diagnostic::error(
        "the edited BUILD files would load @bzlgen, which this workspace does not declare",
    );
    Err(error
        .help("add `bazel_dep(name = \"bzlgen\")` to MODULE.bazel, as docs/bazel-module.md shows"))
}

fn read_build_file(workspace: &Workspace, package: &Package) -> Result<BuildFile> {
    let path = workspace.root.child(package.build_label().path());
    files::read_text(&path).map(BuildFile::new)
}

fn call_of(file: &BuildFile, rule: &Rule) -> Option<usize> {
    file.call_at(rule.site.as_ref()?.line)
}

fn refusals_in(workspace: &Workspace, package: &Package) -> Vec<(Label, Refusal)> {
    let path = workspace.root.child(package.build_label().path());
    let is_ours = package.id.repo.is_main() && !path.is_symlink();
    let file = read_build_file(workspace, package).ok().filter(|_| is_ours);
    let call_of = |rule: &Rule| call_of(file.as_ref()?, rule);
    let mut targets_of_call: BTreeMap<usize, usize> = BTreeMap::new();
    for call in package.rules.iter().filter_map(call_of) {
        *targets_of_call.entry(call).or_default() += 1;
    }
    let is_guess = |it: &Assumption| it.is_unknown_or_guess() && it.weight() == Weight::Guess;
    let refusal = |test: &Rule| {
        if file.is_none() {
            Some(Refusal::File)
        } else if call_of(test).is_none_or(|call| targets_of_call[&call] > 1) {
            Some(Refusal::NotAlone)
        } else if has_globbed_files(package, test) {
            Some(Refusal::Glob)
        } else {
            let has_guess = test.assumptions().iter().any(is_guess);
            has_guess.then_some(Refusal::Guess)
        }
    };
    let tests = package.rules.iter().filter(|rule| rule.is_test());
    tests
        .filter_map(|test| Some((test.label.clone(), refusal(test)?)))
        .collect()
}

/// The labels among `tests` that a target of the package names.
fn named_in(graph: &Graph, package: &Package, tests: &BTreeSet<Label>) -> Vec<Label> {
    let mut named = Vec::new();
    for rule in &package.rules {
        graph.each_dependency(package, rule, |Dependency { label, via, .. }| {
            if via != Via::ImplicitTest && tests.contains(&label) {
                named.push(label.into_owned());
            }
        });
    }
    named
}

fn edited_text(workspace: &Workspace, plan: &PackagePlan) -> Result<String> {
    let mut file = read_build_file(workspace, &plan.package)?;
    for group in &plan.to_apply {
        let calls: Vec<usize> = (group.members.iter())
            .filter_map(|member| call_of(&file, &member.test))
            .collect();
        let comments: Vec<_> = calls.iter().map(|call| file.comments_of(*call)).collect();
        let text = with_comments(&targets_text(&plan.package, group), comments);
        file.replace_calls(&calls.into_iter().collect(), &text);
    }
    let label = plan.package.build_label();
    let limits = &workspace.settings.limits;
    let parse = |text: &str| interp::statements(&workspace.main, &label, text.as_bytes(), limits);
    Ok(file.finish(&loads(workspace, &plan.package, &plan.to_apply), parse))
}

/// Puts the comments of each member's old call above its line in `tests`. Those that Gazelle obeys
/// stay where it looks for them: `# keep` behind its label, and a directive at the top level.
fn with_comments(call: &str, mut comments: Vec<Vec<Comment>>) -> String {
    let mut take = |is_wanted: &dyn Fn(&Comment) -> bool| -> Vec<&str> {
        let taken = (comments.iter_mut()).flat_map(|all| all.extract_if(.., |it| is_wanted(it)));
        taken.map(|comment| comment.text).collect()
    };
    let directives = take(&|it| it.text.contains("gazelle:"));
    let mut lines: Vec<String> = directives.into_iter().map(str::to_owned).collect();
    for line in call.lines() {
        let behind = take(&|it| it.follows.starts_with('"') && it.follows == line.trim());
        let behind: IndexSet<&str> = [line].into_iter().chain(behind).collect();
        lines.push(Vec::from_iter(behind).join("  "));
    }
    let mut text = String::new();
    let mut members = comments.iter();
    let mut is_in_tests = false;
    for line in lines {
        is_in_tests |= line == "    tests = [";
        if is_in_tests && line.trim_start().starts_with('"') {
            for comment in members.next().into_iter().flatten() {
                text += &format!("        {}\n", comment.text);
            }
        }
        text += &format!("{line}\n");
    }
    text
}

/// Opens the workspace as it would be if each path in `texts` had its new text.
fn open_with(workspace: &Workspace, texts: &BTreeMap<String, String>) -> Result<Workspace> {
    let mut changes = Changes::default();
    for path in texts.keys() {
        changes.add(&workspace.root.child(path), Edit::Modified, path);
    }
    let file =
        |(path, text): (&String, &String)| (path.clone(), Cow::from(text.clone().into_bytes()));
    let patch: Arc<dyn Tree> = Arc::new(MemoryTree::new(texts.iter().map(file)));
    let base = workspace.main.tree.clone();
    let tree = PatchedTree::new(&workspace.root, base, Arc::new(changes), Box::new(|| patch));
    let root = Root {
        path: workspace.root.clone(),
        folder: workspace.folder.clone(),
    };
    interp::open_tree(&workspace.options, root, Arc::new(tree))
}

/// Checks that each old test is gone, that its file runs in the one new target, and that nothing
/// else has changed.
fn check_result(plan: &PackagePlan, after: &Package) -> Result<()> {
    let before = &plan.package;
    let members = plan.to_apply.iter().flat_map(|group| &group.members);
    let replaced: BTreeSet<&Label> = members.map(|member| &member.test.label).collect();
    let groups = &plan.to_apply;
    let is_new = |label: &Label| groups.iter().any(|it| label.name().starts_with(&it.name));
    let mut expected = (before.rules.iter()).filter(|rule| !replaced.contains(&rule.label));
    let mut found = after.rules.iter().filter(|rule| !is_new(&rule.label));
    let changes = |what: &str| Diagnostic::error(format!("the edit would also change {what}"));
    loop {
        match (expected.next(), found.next()) {
            (None, None) => break,
            (Some(old), Some(new)) if old.label == new.label && old.is_like(new) => {}
            (Some(rule), _) | (_, Some(rule)) => return Err(changes(rule.label.as_str())),
        }
    }
    if !before.others.keys().eq(after.others.keys()) {
        return Err(changes("the files that the package exports"));
    }
    groups.iter().try_for_each(|it| check_group(it, after))
}

/// Checks that Bazel would refuse nothing new, such as a label that only a macro could see.
fn check_labels(before: &Graph, after: &Graph, id: &PackageId) -> Result<()> {
    let errors = |graph: &Graph| -> Result<Vec<Finding>> {
        let patterns = graph.workspace.patterns(&[format!("{id}:*")])?;
        let mut findings = check::check(graph, &patterns)?.findings;
        findings.retain(Finding::is_error);
        Ok(findings)
    };
    let known = errors(before)?;
    let mut found = errors(after)?.into_iter();
    let new = found.find(|it| !known.iter().any(|old| old.shares_cause(it)));
    new.map_or(Ok(()), |finding| Err(finding.diagnostic))
}

fn check_group(group: &Group, after: &Package) -> Result<()> {
    let files: Vec<Label> = group.members.iter().map(|it| it.file.clone()).collect();
    let generator = after.rule(&format!("{}_gen", group.name));
    let runs_files = generator.is_some_and(|rule| rule.labels("srcs") == files);
    let stands_for_members = |test: &Rule| {
        let attrs = shared_attributes(after, test);
        let wanted = &group.members[0].shared.attrs;
        test.is_test() && wanted.iter().all(|it| attrs.contains(it))
    };
    if runs_files && after.rule(&group.name).is_some_and(stands_for_members) {
        return Ok(());
    }
    let name = quote(&group.name);
    Err(Diagnostic::error(format!(
        "the new target {name} would not run the same files with the same attributes"
    )))
}
