//! One file's text, with the places of its calls and strings.

use std::ops::Range;
use std::sync::Arc;

use super::text::{Encoding, Text};
use crate::base::diagnostic::Frame;
use crate::base::label::Label;
use crate::interp::outline::{Call, Outline, Role, Word};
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
    pub(super) fn read(repo: Arc<Repo>, path: &str, encoding: Encoding) -> Option<Self> {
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
            repo,
            label,
            kind,
        })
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
        (*frame.file == self.name).then(|| self.call_opened_at(frame.parenthesis))?
    }

    /// The name that is called at a site, or else just the site.
    pub(super) fn span_of_site(&self, site: &CallSite) -> Range<usize> {
        self.span_of_callee((site.line, site.column))
    }

    pub(super) fn span_of_frame(&self, frame: &Frame) -> Range<usize> {
        self.span_of_callee(frame.parenthesis)
    }

    fn span_of_callee(&self, (line, column): (usize, usize)) -> Range<usize> {
        let offset = self.text.bazel_offset(line, column);
        let call = self.outline.call_opened_at(offset);
        call.map_or(offset..offset, |it| self.outline.calls[it].callee.clone())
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
