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
    let macro_name = &rule.macro_call.as_ref()?.name;
    let name = rule.label.name();
    let is_allowed =
        |end: &str| end.is_empty() || (end.len() > 1 && end.starts_with(['_', '-', '.']));
    if rule.is_unexpanded() || name.strip_prefix(macro_name).is_some_and(is_allowed) {
        return None;
    }
    let message = format!("the symbolic macro `{macro_name}` may not name a target `{name}`");
    let error = Diagnostic::error(message).help(format!(
        "use the macro's name, or that with `_`, `-` or `.` and more, such as `{macro_name}_part`"
    ));
    Some(Fault::new("macro-name", declared_at(rule), error))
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
        let site = (rule.stack[0].line, rule.stack[0].column);
        calls.entry(site).or_default().push(rule);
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
    let text = BuildText::of(scope, package);
    let mut findings = Vec::new();
    for rules in calls.values() {
        let is_asked = match text.call(&rules[0].stack[0]) {
            Some(span) => asks_for_manual(&String::from_utf8_lossy(&text.bytes[span])),
            None => is_main_target_manual(rules),
        };
        if !is_asked {
            continue;
        }
        for rule in rules.iter().filter(|it| builds(it) && has_known_tags(it)) {
            let caller = &rule.stack[rule.stack.len() - 2].function;
            let warning = Diagnostic::warning(format!(
                "{} lacks the `manual` tag of its macro's call, so wildcards build it",
                rule.label
            ));
            let warning = warning.help(format!("let `{caller}` pass `tags` on to it"));
            let fault = Fault::new("lost-manual", declared_at(rule), warning);
            findings.push(text.place(package, rule, fault));
        }
    }
    findings
}

/// Whether a rule is a suite without `tests`. Such a suite never takes a manual test.
fn is_idle(rule: &Rule) -> bool {
    rule.is_suite() && rule.leaves("tests").is_empty()
}

fn has_known_tags(rule: &Rule) -> bool {
    rule.leaves("tags").iter().all(|it| it.as_text().is_some())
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
    let is_manual = |tag: &str| tag.replace('\'', "\"") == "\"manual\"";
    // A loop may hold several calls.
    code.matches("name=").count() <= 1 && lists.any(|list| list.split(',').any(is_manual))
}

/// Whether the target with the shortest name is manual. Without the text of the macro's call, that
/// target is taken to have the call's tags.
fn is_main_target_manual(rules: &[&Rule]) -> bool {
    let main = rules.iter().min_by_key(|rule| rule.label.name().len());
    main.is_some_and(|rule| rule.is_manual())
}
