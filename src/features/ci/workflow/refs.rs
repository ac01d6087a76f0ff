//! Finds a full ref compared with a short name, or the reverse. The two are never equal.

use super::yaml::Node;
use crate::base::diagnostic::Diagnostic;

/// The expressions and shell variables that hold a full ref, such as `refs/heads/main`.
const FULL: [&str; 4] = [
    "github.ref",
    "github.event.merge_group.base_ref",
    "$GITHUB_REF",
    "${GITHUB_REF}",
];
/// The expressions and shell variables that hold a short name, such as `main`.
const SHORT: [&str; 13] = [
    "github.ref_name",
    "github.base_ref",
    "github.head_ref",
    "github.event.pull_request.base.ref",
    "github.event.pull_request.head.ref",
    "github.event.repository.default_branch",
    "github.event.workflow_run.head_branch",
    "$GITHUB_REF_NAME",
    "${GITHUB_REF_NAME}",
    "$GITHUB_BASE_REF",
    "${GITHUB_BASE_REF}",
    "$GITHUB_HEAD_REF",
    "${GITHUB_HEAD_REF}",
];

pub(super) fn check(node: &Node, findings: &mut Vec<Diagnostic>) {
    let values = node.entries().iter().map(|(_, value)| value);
    for inner in node.items().iter().chain(values) {
        check(inner, findings);
    }
    let text = node.text().unwrap_or_default();
    for name in FULL.into_iter().chain(SHORT) {
        let is_full = FULL.contains(&name);
        for (count, (at, _)) in text.match_indices(name).enumerate() {
            let before = &text[..at];
            let after = &text[at + name.len()..];
            let is_whole = !after.starts_with(|it: char| it.is_alphanumeric() || it == '_');
            if let Some((other, help)) = mismatch(before, after, is_full).filter(|_| is_whole) {
                let message =
                    format!("`{name}` is compared with `{other}`, which it never matches");
                let error = Diagnostic::error(message).found_by("bare-branch");
                findings.push(error.at(node.narrowed(name, count).location()).help(help));
            }
        }
    }
}

/// What a ref is wrongly compared with, and the fix.
fn mismatch<'a>(before: &'a str, after: &'a str, is_full: bool) -> Option<(&'a str, String)> {
    if let Some(other) = short_ref(before, after).filter(|_| is_full) {
        return Some((other, "use `github.ref_name` for the short name".to_owned()));
    }
    let literal = on_the_right(before, after).or_else(|| on_the_left(before))?;
    if is_full {
        let is_bare = !literal.starts_with("refs/")
            && !"refs/".starts_with(literal)
            && !literal.contains(['$', '*']);
        let help = format!("compare with `refs/heads/{literal}`, or use `github.ref_name`");
        return is_bare.then_some((literal, help));
    }
    let branch = literal.strip_prefix("refs/heads/");
    let short = branch.or(literal.strip_prefix("refs/tags/"))?;
    let help = format!("it holds a short name; compare with `{short}`, or use `github.ref`");
    Some((literal, help))
}

/// The other side of `github.ref == github.base_ref`, in either order.
fn short_ref(before: &str, after: &str) -> Option<&'static str> {
    let after = after.trim_start();
    let right = after.strip_prefix("==").or(after.strip_prefix("!="));
    let right = right.unwrap_or_default().trim_start();
    let left = left_operand(before).unwrap_or_default();
    SHORT
        .into_iter()
        .find(|name| right.starts_with(name) || left.ends_with(name))
}

/// The text in front of the `==` or `!=` that `before` ends with.
fn left_operand(before: &str) -> Option<&str> {
    let before = before.trim_end();
    let operand = before.strip_suffix("==").or(before.strip_suffix("!="))?;
    Some(operand.trim_end())
}

/// The literal of `github.ref == 'x'`, `startsWith(github.ref, 'x')` or a shell's
/// `"${{ github.ref }}" = "x"`.
fn on_the_right<'a>(before: &str, after: &'a str) -> Option<&'a str> {
    let rest = after.trim_start();
    let is_in_shell = rest.starts_with("}}") || before.ends_with('"');
    let rest = if is_in_shell {
        rest.trim_start_matches(['}', '"', '\'']).trim_start()
    } else {
        rest
    };
    let is_prefix_test = before.trim_end().to_lowercase().ends_with("startswith(");
    let operators: &[&str] = if is_prefix_test {
        &[","]
    } else {
        &["==", "!=", "= "]
    };
    let operand = operators.iter().find_map(|it| rest.strip_prefix(it))?;
    let operand = operand.trim_start();
    let quoted = |quote: char| Some(operand.strip_prefix(quote)?.split_once(quote)?.0);
    let bare = operand.split([' ', ';', '\n']).next();
    quoted('\'')
        .or(quoted('"'))
        .or(bare.filter(|_| is_in_shell))
}

/// The literal of `'x' == github.ref`.
fn on_the_left(before: &str) -> Option<&str> {
    let operand = left_operand(before)?;
    Some(operand.strip_suffix('\'')?.rsplit_once('\'')?.1)
}
