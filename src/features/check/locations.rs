//! `$(location)` and its relatives, which may name only what the rule depends on or makes.

use std::cell::LazyCell;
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
    // The equivalent of a standard rule takes any attribute, and knows the types of the usual ones.
    let is_listed = |(name, _): &(Arc<str>, AttrValue)| rule.class.attrs.contains_key(&**name);
    let is_known =
        !rule.class.is_open || (language(rule).is_some() && rule.attrs.iter().all(is_listed));
    if references.is_empty() || !is_known || rule.attrs.iter().any(hides_labels) {
        return Vec::new();
    }
    let repo = workspace.repo(package.id.repo);
    let repo = repo.as_ref().unwrap_or(&workspace.main);
    let dependencies = package.dependencies(rule);
    let mut declared: FxHashSet<_> = dependencies.iter().map(|it| (*it.label).clone()).collect();
    declared.extend(rule.outputs.iter().map(|name| package.id.label(name)));
    let is_genrule = rule.kind() == "genrule";
    // A genrule looks through an alias only among its tools.
    let may_be_aliases = dependencies
        .iter()
        .filter(|it| !is_genrule || it.attribute != "srcs");
    let aliased = LazyCell::new(|| {
        behind_aliases(
            scope,
            may_be_aliases.map(|it| (*it.label).clone()).collect(),
        )
    });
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
        // Other rules have outputs that are named after them.
        let is_own = || {
            let is_other = label != rule.label && package.has_name(label.name());
            let is_named_so = label.name().starts_with(rule.label.name());
            label.is_in(&package.id) && is_named_so && !is_other && !workspace.is_file(&label)
        };
        if declared.contains(&label) || (!is_genrule && is_own()) || aliased.may_hold(&label) {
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

/// The targets that some dependencies may stand for.
#[derive(Default)]
struct Aliased {
    labels: FxHashSet<Label>,
    /// Whether one of them lies in another repository, which is not read.
    leaves_workspace: bool,
}

impl Aliased {
    /// What lies in another repository does not point back into this one.
    fn may_hold(&self, label: &Label) -> bool {
        self.labels.contains(label) || (self.leaves_workspace && !label.repo().is_main())
    }
}

fn behind_aliases(scope: Scope, mut pending: Vec<Label>) -> Aliased {
    let mut aliased = Aliased::default();
    while let Some(next) = pending.pop() {
        let is_local = scope.graph.workspace.local(next.repo()).is_some();
        aliased.leaves_workspace |= !is_local && !next.repo().is_bazel_tools();
        if aliased.labels.insert(next.clone())
            && is_local
            && let Some(package) = scope.home(&next)
            && let Some(alias) = package.rule(next.name())
        {
            pending.extend(alias.labels("actual"));
            pending.extend(alias.labels("build_setting_default"));
        }
    }
    aliased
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
