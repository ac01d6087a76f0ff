//! Tests that need a constraint of this workspace which no platform has, so Bazel always skips them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::unused::spelled_in;
use super::{Audited, Check, Report};
use crate::base::diagnostic::Result;
use crate::base::label::Label;
use crate::graph::Graph;
use crate::interp::literals;
use crate::model::{Dependency, Package, Rule, Via};

pub(super) fn check(graph: &Graph, subjects: &[Audited], report: &mut Report) -> Result<()> {
    // Finding the platforms takes every package, which most audits have no cause to load.
    if requirements(graph).is_empty() {
        return Ok(());
    }
    let available = available(graph)?;
    let mut unmet = requirements(graph);
    unmet.retain(|(_, constraint)| !available.contains(constraint));
    let mut declarations = None;
    unmet.retain(|(_, constraint)| {
        let texts = declarations.get_or_insert_with(|| strings_that_declare_repositories(graph));
        let spelling = format!(":{}", constraint.name());
        !texts.iter().any(|text| text.contains(&spelling))
    });
    let skipped = spread(graph, unmet);
    for subject in subjects {
        for test in subject.tests() {
            if let Some(constraint) = skipped.get(&test.label) {
                let cause =
                    format!("it needs {constraint}, which no platform of the workspace has");
                let finding = subject.finding(Check::NoPlatform, &test.label, cause, None);
                report.findings.push(finding);
            }
        }
    }
    Ok(())
}

/// The labels that a rule sets outside any `select`.
fn certain<'a>(package: &'a Package, rule: &'a Rule) -> impl Iterator<Item = Dependency<'a>> {
    let all = package.dependencies(rule).into_iter();
    all.filter(|it| it.via == Via::Attribute && it.branch.is_none() && !rule.is_unexpanded())
}

/// The constraint value of the main repository that a label names, perhaps through plain aliases.
fn own_constraint(graph: &Graph, mut label: Label) -> Option<Label> {
    let mut seen = FxHashSet::default();
    while label.repo().is_main() && seen.insert(label.clone()) {
        let package = graph.package(&label.package_id()).ok()?;
        let rule = package.rule(label.name())?;
        match rule.kind() {
            "constraint_value" => return Some(label),
            "alias" => label = rule.attr("actual")?.as_label()?.clone(),
            _ => break,
        }
    }
    None
}

/// Each loaded rule that needs a constraint value of the main repository, with that value.
fn requirements(graph: &Graph) -> Vec<(Label, Label)> {
    let mut found = Vec::new();
    for package in graph.kept() {
        let is_limited = |rule: &&Rule| rule.attr("target_compatible_with").is_some();
        // A toolchain's constraints say what it builds for, and do not make Bazel skip it.
        let rules = package.rules.iter().filter(is_limited);
        for rule in rules.filter(|rule| rule.kind() != "toolchain") {
            for dependency in certain(&package, rule) {
                if dependency.attribute == "target_compatible_with"
                    && let Some(value) = own_constraint(graph, dependency.label.into_owned())
                {
                    found.push((rule.label.clone(), value));
                }
            }
        }
    }
    found
}

/// The labels that a platform has or may have, and the defaults of constraint settings.
fn available(graph: &Graph) -> Result<FxHashSet<Label>> {
    let workspace = graph.workspace;
    let mut pending = Vec::new();
    for repo in workspace.local_repos() {
        let everything = workspace.pattern(&format!("@@{}//...", repo.name.canonical()), "")?;
        for (id, outcome) in graph.reach(&[everything])? {
            if !outcome.is_ok_and(|package| package.decisive_guess().is_none()) {
                pending.extend(spelled_in(graph, &id));
            }
        }
    }
    for package in graph.kept() {
        for rule in &package.rules {
            let is_holder = matches!(rule.kind(), "constraint_setting" | "platform");
            if is_holder || rule.is_unexpanded() {
                graph.each_dependency(&package, rule, |it| {
                    if it.attribute != "target_compatible_with" {
                        pending.push(it.label.into_owned());
                    }
                });
            }
        }
    }
    let mut available = FxHashSet::default();
    while let Some(label) = pending.pop() {
        if available.insert(label.clone())
            && workspace.local(label.repo()).is_some()
            && let Ok(package) = graph.package(&label.package_id())
            && let Some(alias) = package.rule(label.name())
        {
            pending.extend(alias.labels("actual"));
            pending.extend(alias.labels("build_setting_default"));
        }
    }
    Ok(available)
}

/// The strings of MODULE.bazel, the WORKSPACE file and the extensions of this workspace. A
/// repository that they declare may hold a platform, such as that of the host.
fn strings_that_declare_repositories(graph: &Graph) -> Vec<String> {
    let workspace = graph.workspace;
    let module = &workspace.module;
    let own_files = module.includes.iter().map(String::as_str);
    let own_files = own_files
        .chain(["MODULE.bazel"])
        .chain(workspace.legacy_file);
    let extensions = module.extensions.iter().map(|it| &it.label);
    let repo_rules = module.repo_rule_calls.iter().map(|it| &it.spec.file);
    let definitions = (extensions.chain(repo_rules))
        .filter_map(|text| workspace.label_seen_from(&workspace.main, text).ok())
        .chain(workspace.legacy.loads.iter().cloned())
        .filter(|file| file.repo().is_main())
        .flat_map(|file| graph.code.with_loads(&file));
    let files = own_files
        .map(|path| Label::main("", path))
        .chain(definitions);
    let files: FxHashSet<_> = files.filter(|file| file.repo().is_main()).collect();
    let texts = files.iter().filter_map(|file| workspace.read(file));
    texts.flat_map(|text| literals(&text)).collect()
}

/// The rules that Bazel skips, each with the constraint that it or a dependency needs.
fn spread(graph: &Graph, mut pending: Vec<(Label, Label)>) -> FxHashMap<Label, Label> {
    let mut users = FxHashMap::<Label, Vec<Label>>::default();
    for package in graph.kept().iter().filter(|_| !pending.is_empty()) {
        for rule in package.rules.iter().filter(|it| it.kind() != "genquery") {
            // Whatever uses an output uses its rule.
            let outputs = rule.outputs.iter().map(|name| package.id.label(name));
            users.entry(rule.label.clone()).or_default().extend(outputs);
            for dependency in certain(package, rule) {
                let of_dependency = users.entry(dependency.label.into_owned()).or_default();
                of_dependency.push(rule.label.clone());
            }
        }
    }
    let mut skipped = FxHashMap::default();
    while let Some((rule, constraint)) = pending.pop() {
        let next = users.remove(&rule).unwrap_or_default();
        pending.extend(next.into_iter().map(|user| (user, constraint.clone())));
        skipped.entry(rule).or_insert(constraint);
    }
    skipped
}
