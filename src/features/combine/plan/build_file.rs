//! Replacing calls in the text of a BUILD file, and leaving all else as it is.

use std::collections::BTreeSet;
use std::ops::Range;

use super::text::Load;
use crate::interp::{self, CallStatement, LoadedSymbol, Statement};

/// A BUILD file, and the edits that are to be made to it.
pub(crate) struct BuildFile {
    text: String,
    calls: Vec<CallStatement>,
    /// Each span to replace, with its new text. The spans do not overlap, and lines end with LF.
    edits: Vec<(Range<usize>, String)>,
}

pub(super) struct Comment<'a> {
    pub(super) text: &'a str,
    /// The code before the comment on its line.
    pub(super) follows: &'a str,
}

impl BuildFile {
    pub(crate) fn new(text: String) -> Self {
        Self {
            calls: interp::call_statements(text.as_bytes()),
            text,
            edits: Vec::new(),
        }
    }

    /// The position of the plain call that spans a line, unless other code does.
    pub(super) fn call_at(&self, line: usize) -> Option<usize> {
        let position = self.calls.partition_point(|call| *call.lines.end() < line);
        let call = self.calls.get(position)?;
        call.lines.contains(&line).then_some(position)
    }

    /// The comments above a call, and those in it.
    pub(super) fn comments_of(&self, call: usize) -> Vec<Comment<'_>> {
        let call = &self.calls[call];
        let above = self.text[self.start_of_comments_above(call)..call.span.start].lines();
        let above = above.map(|line| Comment {
            text: line.trim(),
            follows: "",
        });
        let line_before = |at: usize| self.text[..at].rsplit('\n').next().unwrap_or_default();
        let inside = call.comments.iter().map(|span| Comment {
            text: &self.text[span.clone()],
            follows: line_before(span.start).trim(),
        });
        above.chain(inside).collect()
    }

    /// Puts `text` in the place of the first of some calls, and removes the others, each with its
    /// comments.
    pub(super) fn replace_calls(&mut self, calls: &BTreeSet<usize>, text: &str) {
        for (count, call) in calls.iter().map(|at| &self.calls[*at]).enumerate() {
            let span = self.start_of_comments_above(call)..call.span.end;
            let edit = if count == 0 {
                (span, text.to_owned())
            } else {
                let start = self.start_of_lines_above(span.start, str::is_empty);
                (start.max(call.previous_end)..span.end, String::new())
            };
            self.edits.push(edit);
        }
    }

    /// The edited text, with `needed` loaded, and without the loads that the edits left unused.
    pub(super) fn finish(self, needed: &[Load], parse: impl Fn(&str) -> Vec<Statement>) -> String {
        let used_before = names_used_in(&parse(&self.text));
        let mut file = Self::new(self.edited());
        let first_line = parse(&file.text).first().map_or(1, |it| *it.lines.start());
        for load in needed {
            file.add_load(load, first_line);
        }
        let mut file = Self::new(file.edited());
        let used = names_used_in(&parse(&file.text));
        file.remove_loads(|name| used_before.contains(name) && !used.contains(name));
        file.edited()
    }

    fn edited(mut self) -> String {
        let first_line = self.text.split_inclusive('\n').next().unwrap_or_default();
        let line_break = if first_line.ends_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        self.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut text = String::new();
        let mut copied = 0;
        for (span, replacement) in &self.edits {
            text += &self.text[copied..span.start];
            text += &replacement.replace('\n', line_break);
            copied = span.end;
        }
        text + &self.text[copied..]
    }

    /// Where the comments above `offset` begin. One at the very top, such as a licence, is about the
    /// whole file and does not count.
    fn start_of_comments(&self, offset: usize) -> usize {
        match self.start_of_lines_above(offset, |line| line.starts_with('#')) {
            0 => offset,
            start => start,
        }
    }

    fn start_of_comments_above(&self, call: &CallStatement) -> usize {
        self.start_of_comments(call.span.start)
            .max(call.previous_end)
    }

    fn start_of_lines_above(&self, offset: usize, is_wanted: impl Fn(&str) -> bool) -> usize {
        let lines = self.text[..offset].split_inclusive('\n').rev();
        let wanted = lines.take_while(|line| is_wanted(line.trim()));
        offset - wanted.map(str::len).sum::<usize>()
    }

    fn add_load(&mut self, load: &Load, first_line: usize) {
        let mut all = self.calls.iter().filter_map(|call| call.load.as_ref());
        if all.any(|it| it.symbols.iter().any(|symbol| symbol.local == load.name)) {
            return;
        }
        let (offset, gap) = self.place_for_load(&load.file, first_line);
        self.edits
            .push((offset..offset, format!("{}{gap}", load.text)));
    }

    /// Where Buildifier would put a load from another repository's `file`, and the blank line that
    /// must follow it there, if any. `first_line` is that of the first statement after the docstring.
    pub(crate) fn place_for_load(&self, file: &str, first_line: usize) -> (usize, &'static str) {
        let loads = || (self.calls.iter()).map_while(|call| Some((call, call.load.as_ref()?)));
        let next = loads().find(|(_, it)| !it.file.starts_with('@') || *it.file > *file);
        match (next, loads().last()) {
            (Some((next, _)), _) => (self.start_of_comments_above(next), ""),
            (None, Some((last, _))) => (last.span.end, ""),
            (None, None) => (self.start_of_code(first_line), "\n"),
        }
    }

    /// Where the statement on a line begins, with its comments.
    fn start_of_code(&self, line: usize) -> usize {
        let lines_before = self.text.split_inclusive('\n').take(line - 1);
        self.start_of_comments(lines_before.map(str::len).sum())
    }

    fn remove_loads(&mut self, is_unused: impl Fn(&str) -> bool) {
        for call in &self.calls {
            let symbols = call.load.as_ref().map_or(&[][..], |load| &load.symbols);
            let unused: Vec<_> = symbols.iter().filter(|it| is_unused(&it.local)).collect();
            if unused.is_empty() {
                continue;
            }
            if unused.len() == symbols.len() {
                let comments = call.comments.iter().map(|span| &self.text[span.clone()]);
                let kept = comments.flat_map(|comment| [comment, "\n"]).collect();
                self.edits.push((call.span.clone(), kept));
            } else {
                self.edits
                    .push((call.span.clone(), self.load_without(call, &unused)));
            }
        }
    }

    fn load_without(&self, call: &CallStatement, unused: &[&LoadedSymbol]) -> String {
        let mut text = self.text[call.span.clone()].to_owned();
        for symbol in unused.iter().rev() {
            let mut start = symbol.span.start - call.span.start;
            let mut end = symbol.span.end - call.span.start;
            end += usize::from(text[end..].starts_with(','));
            let before = text[..start].trim_end_matches([' ', '\t']);
            let after = text[end..].trim_start_matches([' ', '\t']);
            if before.ends_with('\n') && after.starts_with(['\r', '\n']) {
                start = before.len();
                end = text.len() - after.split_once('\n').unwrap_or_default().1.len();
            } else if before.ends_with(',') && after.starts_with([')', ',']) {
                start = before.len() - 1;
            } else {
                end = text.len() - after.len();
            }
            text.replace_range(start..end, "");
        }
        text.replace("\r\n", "\n")
    }
}

fn names_used_in(statements: &[Statement]) -> BTreeSet<String> {
    let names = statements.iter().flat_map(Statement::uses);
    names.cloned().collect()
}
