//! Users' text in Markdown.

use super::diagnostic::shorten;

const LONGEST_LINE: usize = 400;

/// At most `allowance` of some lines, and then the number of the others.
pub(crate) fn shortened(lines: impl IntoIterator<Item: ToString>, allowance: usize) -> Vec<String> {
    let mut lines = lines.into_iter();
    let first = lines.by_ref().take(allowance);
    let mut shown: Vec<_> = first.map(|it| it.to_string()).collect();
    if let more @ 1.. = lines.count() {
        shown.push(format!("... and {more} more"));
    }
    shown
}

/// A code block with at most `allowance` of some lines.
pub(crate) fn fenced(
    language: &str,
    lines: impl IntoIterator<Item: ToString>,
    allowance: usize,
) -> String {
    let text: String = shortened(lines, allowance)
        .iter()
        .map(|line| shorten(line, LONGEST_LINE) + "\n")
        .collect();
    // The fence must be longer than any run of backticks in the text.
    let runs = text.split(|character| character != '`').map(str::len);
    let fence = "`".repeat(runs.fold(2, usize::max) + 1);
    format!("{fence}{language}\n{text}{fence}\n")
}
