//! A Starlark file as its author wrote it, and the way back to it from the rewritten text.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use starlark::codemap::Span;

use super::lexer::{Kind, Lexer};
use super::rewrite::StringLists;
use super::{hooks, literal};
use crate::base::diagnostic::{Diagnostic, Frame, Location};
use crate::base::label::Label;
use crate::interp::errors::message_of;
use crate::workspace::Repo;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// A BUILD file, which may not define functions or use `*args`.
    Build,
    Bzl,
    /// One of bzlgen's equivalents of a standard rule set: a .bzl file that also has `builtin`.
    Equivalent,
    /// A file that the settings name as a stub: a .bzl file that also has `unexpanded_rule`.
    Stub,
    /// A call from the command line or of a macro's test. It has a package, and the globals of a
    /// .bzl file.
    Call,
    Workspace,
    /// MODULE.bazel and REPO.bazel.
    Module,
}

impl FileKind {
    pub(crate) const COUNT: usize = Self::Module as usize + 1;

    pub(crate) fn is_bzl(self) -> bool {
        matches!(self, Self::Bzl | Self::Equivalent)
    }
}

#[derive(Clone)]
pub(crate) struct SourceFile {
    pub(crate) label: Label,
    /// The name by which starlark-rust knows the file. It is the label's canonical text.
    pub(crate) key: Arc<str>,
    /// The repository whose names for others the file uses.
    pub(crate) repo: Arc<Repo>,
    /// The file's name as diagnostics show it.
    pub(crate) name: Arc<str>,
    pub(crate) kind: FileKind,
    pub(crate) text: Arc<[u8]>,
}

/// Where one token is in the rewritten text, and where it was.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) rewritten: u32,
    pub(super) start: u32,
    pub(super) end: u32,
}

pub(crate) struct Source {
    file: SourceFile,
    marks: Vec<Mark>,
    lists: StringLists,
    pub(crate) has_odd_annotation: bool,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub(crate) fn new(repo: &Arc<Repo>, label: Label, kind: FileKind, text: &[u8]) -> Self {
        Self {
            name: repo.display(&label.path()).into(),
            key: label.canonical_text().into(),
            label,
            repo: repo.clone(),
            kind,
            text: text.into(),
        }
    }

    /// Gives the file another name in diagnostics.
    pub(crate) fn named(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    /// Reports git's conflict markers, if the file has any. That says more than their syntax error.
    pub(super) fn merge_conflict(&self) -> Option<Diagnostic> {
        const MARKER: &[u8] = b"<<<<<<< ";
        let starts_line = |at: &usize| *at == 0 || self.text[at - 1] == b'\n';
        let start = memchr::memmem::find_iter(&self.text, MARKER).find(starts_line)?;
        let error = Diagnostic::error("syntax error: the file has a merge conflict");
        Some(error.at(self.place(start..start + MARKER.len() - 1)))
    }

    pub(super) fn place(&self, span: Range<usize>) -> Location {
        Location::new(&self.name, &self.text, span)
    }
}

impl Deref for Source {
    type Target = SourceFile;

    fn deref(&self) -> &SourceFile {
        &self.file
    }
}

impl Source {
    pub(super) fn new(file: SourceFile, marks: Vec<Mark>, lists: StringLists) -> Self {
        Self {
            file,
            marks,
            lists,
            has_odd_annotation: false,
            line_starts: OnceLock::new(),
        }
    }

    /// A file with no text, for an evaluation that only calls functions defined elsewhere.
    pub(crate) fn empty(repo: &Arc<Repo>, label: Label) -> Self {
        let file = SourceFile::new(repo, label, FileKind::Call, b"");
        Self::new(file, Vec::new(), StringLists::default())
    }

    /// The author's bytes behind a span of the rewritten text.
    pub(crate) fn original(&self, span: Span) -> Range<usize> {
        let token_at = |offset: u32| {
            let after = self.marks.partition_point(|mark| mark.rewritten <= offset);
            let mark = self.marks.get(after.saturating_sub(1));
            mark.map_or(0..0, |mark| mark.start as usize..mark.end as usize)
        };
        let begin = span.begin().get();
        let end = span.end().get();
        token_at(begin).start..token_at(end.saturating_sub(1).max(begin)).end
    }

    /// The items of a list that the rewrite took out.
    pub(crate) fn string_list(&self, number: usize) -> impl ExactSizeIterator<Item = &str> {
        self.lists.items(number, &self.text)
    }

    pub(crate) fn location(&self, span: Span) -> Location {
        self.place(self.original(span))
    }

    /// The line and column, from 1, of a byte of the author's text.
    pub(crate) fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let later = memchr::memchr_iter(b'\n', &self.text).map(|at| at + 1);
            std::iter::once(0).chain(later).collect()
        });
        let line = starts.partition_point(|start| *start <= offset);
        (line, offset - starts[line - 1] + 1)
    }

    /// The line and column at which Bazel points for a call.
    pub(crate) fn opening_parenthesis(&self, call: Span) -> Option<(usize, usize)> {
        let start = self.original(call).start;
        Some(self.line_and_column(start + memchr::memchr(b'(', &self.text[start..])?))
    }

    /// The `name = "..."` of a call, if it is written as a literal or a sum of literals.
    pub(crate) fn literal_name(&self, call: Span) -> Option<String> {
        let text = &self.text[self.original(call)];
        let mut depth = 0;
        let outer = Lexer::new(text).tokens().filter(|token| {
            depth += token.depth_change();
            depth + i32::from(token.kind == Kind::Close) == 1
        });
        let mut words = outer.map(|token| (token.kind, token.word(text)));
        let mut previous = &b""[..];
        words
            .find(|&(_, word)| std::mem::replace(&mut previous, word) == b"name" && word == b"=")?;
        // Bazel's parser joins literals that are added.
        let mut name = Vec::new();
        loop {
            let ((Kind::String { .. }, piece), (_, next @ (b"+" | b"," | b")"))) =
                (words.next()?, words.next()?)
            else {
                return None;
            };
            name.extend(literal::value(piece, 0).ok()?);
            if next != b"+" {
                break;
            }
        }
        String::from_utf8(name).ok()
    }

    pub(crate) fn frame(&self, function: &str, call: Span) -> Frame {
        let (line, column) = self.line_and_column(self.original(call).start);
        Frame {
            function: function.into(),
            file: self.name.clone(),
            line,
            column,
            parenthesis: self.opening_parenthesis(call).unwrap_or((line, column)),
        }
    }

    pub(super) fn syntax_error(&self, error: &starlark::Error) -> Diagnostic {
        let message = message_of(error);
        let message = match message.split_once(", ") {
            // The token that was not expected is one that the rewrite added.
            Some((found, expected)) if found.contains(hooks::PREFIX) => expected,
            _ => message.trim_start_matches("Parse error: "),
        };
        let diagnostic = Diagnostic::error(format!("syntax error: {message}"));
        match error.span() {
            Some(place) => diagnostic.at(self.location(place.span)),
            None => diagnostic,
        }
    }
}
