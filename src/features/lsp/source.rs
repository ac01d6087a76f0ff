//! One file's text, with the places of its calls and strings.

use std::ops::Range;
use std::sync::Arc;

use gen_lsp_types::{Location, Uri};

use super::text::{Encoding, Text};
use crate::base::diagnostic::Frame;
use crate::base::label::Label;
use crate::interp::outline::{Call, Outline, Role, TopLevel, Word};
use crate::model::CallSite;
use crate::workspace::Repo;

pub(super) struct Source {
    pub(super) repo: Arc<Repo>,
    pub(super) label: Label,
    /// The file as diagnostics name it.
    pub(super) name: String,
    pub(super) kind: SourceKind,
    pub(super) text: Text,
    pub(super) outline: Outline,
    /// The editor's name for the file, unless the file is only in memory.
    pub(super) uri: Option<Uri>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SourceKind {
    /// The file that makes its folder a package.
    Build,
    Bzl,
    /// Any other, such as MODULE.bazel.
    Other,
}

/// One name that a `load` binds.
pub(super) struct LoadedName<'a> {
    /// The word that gives the name in this file.
    pub(super) local: &'a Word,
    /// The string that gives the name in the loaded file.
    pub(super) exported: &'a Word,
    /// The string that names the loaded file.
    pub(super) file: &'a Word,
}

impl Source {
    pub(super) fn read(
        repo: Arc<Repo>,
        path: &str,
        uri: Option<Uri>,
        encoding: Encoding,
    ) -> Option<Self> {
        let bytes = repo.tree.read(path).ok()?;
        let label = repo.label_of(path);
        let kind = if repo.build_file(label.package()) == Some(label.name()) {
            SourceKind::Build
        } else if path.ends_with(".bzl") || path.ends_with(".scl") {
            SourceKind::Bzl
        } else {
            SourceKind::Other
        };
        Some(Self {
            name: repo.display(path),
            outline: Outline::new(&bytes),
            text: Text::new(bytes, encoding),
            uri,
            repo,
            label,
            kind,
        })
    }

    pub(super) fn location(&self, span: &Range<usize>) -> Option<Location> {
        Some(Location::new(self.uri.clone()?, self.text.range(span)))
    }

    pub(super) fn callee(&self, call: &Call) -> &str {
        self.text.slice(&call.callee)
    }

    /// A name as it is written, or the value of a string.
    pub(super) fn spelling<'a>(&'a self, word: &'a Word) -> &'a str {
        word.string().unwrap_or_else(|| self.text.slice(&word.span))
    }

    /// The innermost call that has a word among its arguments.
    pub(super) fn call_around(&self, word: &Word) -> Option<&Call> {
        Some(&self.outline.calls[word.call?])
    }

    pub(super) fn is_argument_of(&self, word: &Word, function: &str) -> bool {
        (self.call_around(word)).is_some_and(|call| self.callee(call) == function)
    }

    /// The keyword of the argument that a word is in.
    pub(super) fn keyword(&self, word: &Word) -> Option<&str> {
        Some(self.spelling(&self.outline.words[word.keyword?]))
    }

    /// The position in the outline of the call whose opening parenthesis is at a line and column.
    fn call_opened_at(&self, (line, column): (usize, usize)) -> Option<usize> {
        (self.outline).call_opened_at(self.text.bazel_offset(line, column))
    }

    pub(super) fn call_at_site(&self, site: &CallSite) -> Option<usize> {
        self.call_opened_at((site.line, site.column))
    }

    pub(super) fn call_of_frame(&self, frame: &Frame) -> Option<usize> {
        let call = (*frame.file == self.name).then(|| self.call_opened_at(frame.parenthesis))??;
        let start = self.text.bazel_offset(frame.line, frame.column);
        (self.outline.calls[call].callee.start == start).then_some(call)
    }

    /// The name that is called at a site, or else just the site.
    pub(super) fn span_of_site(&self, site: &CallSite) -> Range<usize> {
        let offset = self.text.bazel_offset(site.line, site.column);
        let call = self.call_at_site(site);
        call.map_or(offset..offset, |it| self.outline.calls[it].callee.clone())
    }

    /// The name that a frame calls. The frame of a `load` starts at its file's name, and gives that.
    pub(super) fn span_of_frame(&self, frame: &Frame) -> Range<usize> {
        let start = self.text.bazel_offset(frame.line, frame.column);
        match (self.call_of_frame(frame), self.outline.word_at(start)) {
            (Some(call), _) => self.outline.calls[call].callee.clone(),
            (None, Some(word)) => self.outline.words[word].span.clone(),
            (None, None) => start..start,
        }
    }

    /// The names that a statement defines or assigns, as in `def f():` and `a, b = 1, 2`.
    pub(super) fn names_bound_by(&self, statement: &TopLevel) -> &[Word] {
        let words = self.outline.words_in(&statement.span);
        let plain = words
            .iter()
            .take_while(|it| it.role == Role::Name && it.call.is_none())
            .count();
        match words.get(plain).map(|word| &word.role) {
            Some(Role::Defined) if plain == 1 => &words[1..2],
            Some(Role::Assigned) => &words[..=plain],
            _ => &[],
        }
    }

    /// The string that names the file in each `load`, with the words after it.
    pub(super) fn loads(&self) -> impl Iterator<Item = (&Word, &[Word])> {
        let loads = (self.outline.calls.iter()).filter(|call| self.callee(call) == "load");
        loads.filter_map(|call| self.outline.words_in(&call.arguments).split_first())
    }

    pub(super) fn loaded_names(&self) -> impl Iterator<Item = LoadedName<'_>> {
        self.loads().flat_map(move |(file, words)| {
            let strings = words.iter().filter(|word| word.role != Role::Keyword);
            strings.map(move |exported| LoadedName {
                local: (exported.keyword).map_or(exported, |it| &self.outline.words[it]),
                exported,
                file,
            })
        })
    }
}
