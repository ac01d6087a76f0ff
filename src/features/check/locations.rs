//! `$(location)` and its relatives, which may name only what the rule depends on or makes.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::finding::{Fault, guess_in};
use super::inputs::{Stage, language, standard_kind};
use super::walk::Scope;
use crate::base::diagnostic::Diagnostic;
use crate::base::label::Label;
use crate::interp::read_label;
use crate::model::{AttrValue, Package, Part, Rule, mentions_unknown};

const FUNCTIONS: [&str; 4] = ["execpath", "location", "rlocationpath", "rootpath"];

/// One use of a function such as `$(location :tool)`.
struct Reference<'a> {
    attribute: &'static str,
    function: &'a str,
    /// The label as it is written.
    text: &'a str,
    /// The condition of the select branch that holds it.
    branch: Option<&'a Label>,
}

pub(super) fn undeclared(scope: Scope, package: &Package, rule: &Rule) -> Vec<Fault> {
    let workspace = scope.graph.workspace;
    let references = references(rule);
    let hides_labels =
        |(name, value): &(Arc<str>, AttrValue)| rule.may_hold_labels(name) && value.has_unknown();
    if references.is_empty() || rule.class.is_open || rule.attrs.iter().any(hides_labels) {
        return Vec::new();
    }
    let repo = workspace.repo(package.id.repo);
    let repo = repo.as_ref().unwrap_or(&workspace.main);
    let dependencies = package.dependencies(rule).into_iter();
    let mut declared: FxHashSet<_> = dependencies.map(|it| it.label.into_owned()).collect();
    declared.extend(rule.outputs.iter().map(|name| package.id.label(name)));
    let is_genrule = rule.kind() == "genrule";
    let mut faults = Vec::new();
    for reference in references {
        let Some(label) = read_label(workspace, repo, &package.id.path, reference.text) else {
            continue;
        };
        // A test case's package may lie in a repository of its own.
        let is_relative = !reference.text.starts_with('@');
        let label = if is_relative {
            label.with_repo(package.id.repo)
        } else {
            label
        };
        // Other rules have outputs that are named after them, and some look through an alias.
        let is_own = || {
            let is_other = label != rule.label && package.has_name(label.name());
            let is_named_so = label.name().starts_with(rule.label.name());
            label.is_in(&package.id) && is_named_so && !is_other && !workspace.is_file(&label)
        };
        let is_aliased = || declared.iter().any(|it| may_stand_for(scope, it, &label));
        if declared.contains(&label) || (!is_genrule && (is_own() || is_aliased())) {
            continue;
        }
        let Reference {
            attribute,
            function,
            text,
            branch,
        } = reference;
        let error = Diagnostic::error(format!(
            "{} has `$({function} {text})` in `{attribute}`, but does not depend on {label}",
            rule.label
        ));
        let home = match attribute {
            "args" | "env" | "defines" | "local_defines" => "`data`",
            "copts" => "`additional_compiler_inputs`",
            "linkopts" => "`additional_linker_inputs`",
            _ => "`srcs` or `tools`",
        };
        let error = error.help(format!("add it to {home}"));
        let in_branch = branch.map(|condition| format!("it lies in the branch of {condition}"));
        let fault = Fault::new("location", &label, error).at(Stage::Analysed);
        faults.push(fault.unless(in_branch.or_else(|| guess_in(package))));
    }
    faults
}

/// Whether `dependency` may be an alias of `label`.
fn may_stand_for(scope: Scope, dependency: &Label, label: &Label) -> bool {
    let mut pending = vec![dependency.clone()];
    let mut seen = FxHashSet::default();
    while let Some(next) = pending.pop() {
        let is_local = scope.graph.workspace.local(next.repo()).is_some();
        // What lies in another repository is not read, and does not point back into this one.
        if next == *label || (!is_local && !label.repo().is_main() && !next.repo().is_bazel_tools())
        {
            return true;
        }
        if is_local
            && seen.insert(next.clone())
            && let Some(package) = scope.home(&next)
            && let Some(alias) = package.rule(next.name())
        {
            pending.extend(alias.labels("actual"));
            pending.extend(alias.labels("build_setting_default"));
        }
    }
    false
}

/// The references in the attributes that a rule is known to expand.
fn references<'a>(rule: &'a Rule) -> Vec<Reference<'a>> {
    let mut found = Vec::new();
    for attribute in expanded_attributes(rule) {
        let mut add = |value: &'a AttrValue, branch| {
            value.each_leaf(&mut |leaf| {
                let calls = calls(leaf.as_text().unwrap_or_default());
                found.extend(calls.map(|(function, text)| Reference {
                    attribute,
                    function,
                    text,
                    branch,
                }));
            });
        };
        match rule.attr(attribute) {
            Some(AttrValue::Concatenation(parts)) => {
                for part in parts {
                    match part {
                        Part::Value(value) => add(value, None),
                        Part::Select(cases) => {
                            (cases.iter()).for_each(|(condition, it)| add(it, Some(condition)));
                        }
                    }
                }
            }
            Some(value) => add(value, None),
            None => {}
        }
    }
    found
}

fn expanded_attributes(rule: &Rule) -> Vec<&'static str> {
    if standard_kind(rule) == Some("genrule") {
        let has_bash = rule.attr("cmd_bash").is_some();
        return vec![if has_bash { "cmd_bash" } else { "cmd" }];
    }
    let mut names = Vec::new();
    if !rule.is_unexpanded() && (rule.class.is_test || rule.class.is_executable) {
        // Bazel itself expands `args`, for any rule that can be run.
        names.push("args");
        names.extend(language(rule).map(|_| "env"));
    }
    if language(rule) == Some("cc") {
        names.extend(["copts", "defines", "linkopts", "local_defines"]);
    }
    names
}

/// The function and the argument of each reference in a text. `$$` is an escaped dollar sign.
fn calls(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let opened = text.split("$$").flat_map(|piece| piece.split("$(").skip(1));
    opened.filter_map(|rest| {
        let (function, argument) = rest.split_once(')')?.0.split_once(' ')?;
        let is_known = FUNCTIONS.contains(&function.strip_suffix('s').unwrap_or(function));
        (is_known && !mentions_unknown(argument)).then(|| (function, argument.trim()))
    })
}
