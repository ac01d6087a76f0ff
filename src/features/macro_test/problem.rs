//! Why a case or a file failed, and that as text with a diff.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use similar::{ChangeTag, TextDiff};

use crate::base::diagnostic::Diagnostic;
use crate::interp::Failure;

const CONTEXT_LINES: usize = 3;
/// The time limit of a diff. Past it, the diff is still right but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

pub(crate) struct Problem {
    pub(super) failure: Failure,
    /// Whether updating the snapshots would settle the problem.
    pub(crate) is_acceptable: bool,
}

impl Problem {
    /// A problem that no update would settle.
    pub(crate) fn lasting(failure: impl Into<Failure>) -> Self {
        Self {
            failure: failure.into(),
            is_acceptable: false,
        }
    }

    pub(super) fn message(&self) -> &str {
        self.failure.error.message()
    }

    /// The error, with the diff as a note.
    pub(crate) fn to_diagnostic(&self) -> Diagnostic {
        let error = self.failure.error.clone();
        match &self.failure.texts {
            Some((old, new)) => error.note(format!("the difference:{}", diff(old, new, false))),
            None => error,
        }
    }

    /// The whole text, for the case or file called `subject`, with no newline at its end.
    pub(crate) fn render(&self, subject: &str, colour: bool) -> String {
        let error = self.failure.error.clone().context(subject).render(colour);
        match &self.failure.texts {
            Some((old, new)) => error + &diff(old, new, colour),
            None => error,
        }
    }
}

fn diff(expected: &str, actual: &str, colour: bool) -> String {
    let style = |hue: AnsiColor| {
        if colour {
            hue.on_default()
        } else {
            Style::new()
        }
    };
    let red = style(AnsiColor::Red);
    let green = style(AnsiColor::Green);
    let cyan = style(AnsiColor::Cyan);
    let [old, new] = [expected, actual].map(|text| text.lines().collect::<Vec<_>>());
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_slices(&old, &new);
    let mut out = format!("\n{red}--- expected{red:#}\n{green}+++ actual{green:#}");
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        // A hunk that starts inside a target does not show which.
        let before = &old[..hunk.first().map_or(0, |first| first.old_range().start)];
        let mut same_target = before.iter().rev().take_while(|line| !line.is_empty());
        let name = same_target.find_map(|line| line.strip_prefix("    name = ")?.strip_suffix(','));
        if !before.is_empty() {
            let heading = format!("@@ {}", name.unwrap_or(""));
            out += &format!("\n{cyan}{}{cyan:#}", heading.trim_end());
        }
        for change in hunk.iter().flat_map(|step| diff.iter_changes(step)) {
            let (sign, style) = match change.tag() {
                ChangeTag::Delete => ('-', red),
                ChangeTag::Insert => ('+', green),
                ChangeTag::Equal => (' ', Style::new()),
            };
            let line = format!("{sign}{}", change.value());
            out += &format!("\n{style}{}{style:#}", line.trim_end());
        }
    }
    out
}
