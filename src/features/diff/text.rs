//! The differences as text for a terminal.

use anstyle::{AnsiColor, Style};

use super::Report;
use super::blocks::{Block, Line};
use super::groups::Fate;

const MOST_LABELS: usize = 3;
const PLAIN: Style = Style::new();
const QUIET: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

pub(crate) fn render(report: &Report, colour: bool, lists_in_full: bool) -> String {
    let mut page = String::new();
    let mut write = |style: Style, text: &str| {
        let style = if colour { style } else { PLAIN };
        page += &format!("{style}{text}{style:#}\n");
    };
    for block in &report.blocks {
        write_block(block, lists_in_full, &mut write);
        write(PLAIN, "");
    }
    if !report.remarks.is_empty() {
        write(PLAIN.bold(), "Changes that no attribute shows:");
        for line in &report.remarks {
            write(PLAIN, &format!("  {line}"));
        }
        write(PLAIN, "");
    }
    write(PLAIN, &report.summary);
    page
}

fn write_block(block: &Block, lists_in_full: bool, mut write: impl FnMut(Style, &str)) {
    let style = match block.fate {
        Fate::Changed => YELLOW,
        Fate::Added => GREEN,
        Fate::Removed => RED,
    };
    write(style.bold(), &block.heading);
    for line in &block.lines {
        match line {
            Line::Cause(text) => write(QUIET, &format!("  {text}")),
            Line::Place(text) => write(PLAIN, &format!("  {text}")),
            Line::Removed(text) => write(RED, &format!("    - {text}")),
            Line::Added(text) => write(GREEN, &format!("    + {text}")),
            Line::Attribute(text) => write(GREEN, &format!("  {text}")),
        }
    }
    let total = block.labels.len();
    let is_cut = !lists_in_full && total > MOST_LABELS + 1;
    let listed = if is_cut { MOST_LABELS } else { total };
    for label in &block.labels[..listed] {
        write(PLAIN, &format!("  {label}"));
    }
    if is_cut {
        write(PLAIN, &format!("  and {} more", total - listed));
    }
}
