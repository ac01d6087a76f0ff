//! The differences as Markdown for a pull request. Users' text appears only inside code fences.

use super::Report;
use super::blocks::{Block, Line};
use crate::base::diagnostic::{Diagnostic, count};
use crate::base::markdown::fenced;

/// Limits on the lines in one code fence. The first limit under which the whole text fits is used.
const ALLOWANCES: [usize; 4] = [usize::MAX, 200, 50, 10];
/// The bytes that are kept free for the line that says what was left out.
const RESERVE: usize = 120;

/// Renders a report in at most `most_bytes`. `problems` are the diagnostics that went to standard
/// error, which the reader of a pull request does not see.
pub(crate) fn render(report: &Report, problems: &[Diagnostic], most_bytes: usize) -> String {
    let mut parts = Vec::new();
    for allowance in ALLOWANCES {
        parts = vec![format!("**{}**\n", report.summary)];
        if !problems.is_empty() {
            parts.push(fenced("", problems.iter().map(first_line), allowance));
        }
        if !report.remarks.is_empty() {
            let remarks = fenced("", &report.remarks, allowance);
            parts.push(format!("Changes that no attribute shows:\n\n{remarks}"));
        }
        parts.extend(report.blocks.iter().map(|it| block(it, allowance)));
        let whole = parts.join("\n");
        if whole.len() <= most_bytes {
            return whole;
        }
    }
    let mut room = most_bytes.saturating_sub(RESERVE);
    let mut kept = Vec::new();
    for part in &parts {
        if let Some(rest) = room.checked_sub(part.len() + 1) {
            room = rest;
            kept.push(part.as_str());
        }
    }
    let dropped = count(parts.len() - kept.len(), "block");
    let text = kept.join("\n");
    format!("{text}\n{dropped} did not fit. `bzlgen diff` shows them all.\n")
}

fn first_line(problem: &Diagnostic) -> String {
    problem.render(false).lines().take(1).collect()
}

fn block(block: &Block, allowance: usize) -> String {
    let line = |line: &Line| match line {
        Line::Cause(text) => format!("# {text}"),
        Line::Place(text) => format!("  {text}"),
        Line::Removed(text) => format!("-   {text}"),
        Line::Added(text) => format!("+   {text}"),
        Line::Attribute(text) => format!("+ {text}"),
    };
    let lines = std::iter::once(block.heading.clone()).chain(block.lines.iter().map(line));
    let change = fenced("diff", lines, allowance);
    if block.labels.is_empty() {
        return change;
    }
    let labels = fenced("", &block.labels, allowance);
    let total = count(block.labels.len(), "target");
    format!("{change}\n<details><summary>{total}</summary>\n\n{labels}\n</details>\n")
}
