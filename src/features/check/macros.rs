//! Faults that only a macro can make.

use indexmap::IndexMap;

use super::finding::{BuildText, Fault};
use super::walk::Scope;
use crate::base::diagnostic::Diagnostic;
use crate::graph::findings::Finding;
use crate::model::{Package, Rule};

/// Rules that build nothing, and need nothing built.
const INERT: [&str; 8] = [
    "config_setting",
    "constraint_setting",
    "constraint_value",
    "label_flag",
    "label_setting",
    "platform",
    "toolchain",
    "toolchain_type",
];

pub(super) fn misnamed(rule: &Rule) -> Option<Fault> {
    let (call, name) = (
        rule.macro_call.as_ref().filter(|_| !rule.is_unexpanded())?,
        rule.label.name(),
    );
    let suffix = name.strip_prefix(&call.name);
    if suffix.is_some_and(|rest| {
        rest.is_empty() || (rest.len() > 1 && rest.starts_with(['_', '-', '.']))
    }) {
        return None;
    }
    let message = format!(
        "the symbolic macro `{}` may not name a target `{name}`",
        call.name
    );
    let help = format!(
        "use the macro's name, or that with `_`, `-` or `.` and more, such as `{}_part`",
        call.name
    );
    Some(Fault::new(
        "macro-name",
        declared_at(rule),
        Diagnostic::error(message).help(help),
    ))
}

/// The line of the macro that calls the rule.
fn declared_at(rule: &Rule) -> String {
    rule.stack
        .last()
        .map_or_else(|| rule.label.to_string(), ToString::to_string)
}

/// Targets that a wildcard builds though the call of their macro says `manual`.
pub(super) fn lost_manual_tags(scope: Scope, package: &Package) -> Vec<Finding> {
    let mut calls = IndexMap::<_, Vec<&Rule>>::new();
    for rule in package.rules.iter().filter(|rule| rule.stack.len() > 1) {
        calls
            .entry((rule.stack[0].line, rule.stack[0].column))
            .or_default()
            .push(rule);
    }
    let builds = |rule: &Rule| {
        !rule.is_manual()
            && !rule.is_unexpanded()
            && !INERT.contains(&rule.kind())
            && !is_idle(rule)
    };
    calls.retain(|_, rules| rules.iter().any(|rule| builds(rule)));
    if calls.is_empty() {
        return Vec::new();
    }
    let (text, mut findings) = (BuildText::of(scope, package), Vec::new());
    for rules in calls.values() {
        let is_asked = match text.call(&rules[0].stack[0]) {
            Some(span) => asks_for_manual(&String::from_utf8_lossy(&text.bytes[span])),
            None => is_main_target_manual(rules),
        };
        if !is_asked {
            continue;
        }
        for rule in rules
            .iter()
            .filter(|rule| builds(rule) && !has_unknown_tags(rule))
        {
            let caller = &rule.stack[rule.stack.len() - 2].function;
            let warning = Diagnostic::warning(format!(
                "{} lacks the `manual` tag of its macro's call, so wildcards build it",
                rule.label
            ));
            let fault = Fault::new(
                "lost-manual",
                declared_at(rule),
                warning.help(format!("let `{caller}` pass `tags` on to it")),
            );
            findings.push(text.place(package, rule, fault));
        }
    }
    findings
}

/// A suite with no `tests` of its own takes none that is manual.
fn is_idle(rule: &Rule) -> bool {
    rule.is_suite() && rule.leaves("tests").is_empty()
}

fn has_unknown_tags(rule: &Rule) -> bool {
    rule.leaves("tags")
        .iter()
        .any(|tag| tag.as_text().is_none())
}

/// Whether a call spells `tags = [..., "manual"]`, with no condition before it.
fn asks_for_manual(call: &str) -> bool {
    // Few calls get past this, and the rest copies the text.
    if !call.contains("manual") {
        return false;
    }
    let code: String = call
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default())
        .flat_map(str::split_whitespace)
        .collect();
    let mut lists = ["(tags=[", ",tags=["]
        .into_iter()
        .filter_map(|start| code.split_once(start)?.1.split(']').next());
    // A loop may hold several calls.
    code.matches("name=").count() <= 1
        && lists.any(|list| {
            list.replace('\'', "\"")
                .split(',')
                .any(|tag| tag == "\"manual\"")
        })
}

/// Where the call's text is not at hand: the target with the shortest name is the one asked for.
fn is_main_target_manual(rules: &[&Rule]) -> bool {
    rules
        .iter()
        .min_by_key(|rule| rule.label.name().len())
        .is_some_and(|rule| rule.is_manual())
}
