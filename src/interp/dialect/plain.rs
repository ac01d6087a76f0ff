//! A file's tokens and syntax tree as its author wrote them, for reading code without running it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use starlark::syntax::{AstModule, Dialect, DialectTypes};

use super::lexer::{Kind, Lexer, Token};
use super::{Instrumentation, SourceFile, literal, rewrite};
use crate::base::limits::Limits;

/// The tokens of a text, as far as it lexes.
pub(crate) struct Tokens<'a> {
    text: &'a [u8],
    all: Vec<Token>,
    /// Whether the text lexes to its end.
    is_whole: bool,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        let mut lexer = Lexer::new(text);
        let mut tokens = Vec::new();
        let is_whole = loop {
            match lexer.next() {
                Ok(token) if token.kind != Kind::End => tokens.push(token),
                last => break last.is_ok(),
            }
        };
        Self {
            text,
            all: tokens,
            is_whole,
        }
    }

    /// The number of tokens in the longest top-level statement. No part of the tree is deeper.
    fn longest_statement(&self) -> usize {
        let is_start =
            |it: &Token| it.indent == Some(0) && !matches!(it.word(self.text), b"elif" | b"else");
        let lengths = self.all.split(is_start).map(|rest| rest.len() + 1);
        lengths.max().unwrap_or(0)
    }

    fn within(&self, span: Range<usize>) -> &[Token] {
        let index_at = |offset| self.all.partition_point(|token| token.start < offset);
        &self.all[index_at(span.start)..index_at(span.end)]
    }

    /// The values of the string literals within some bytes.
    pub(crate) fn strings(&self, span: Range<usize>) -> Vec<String> {
        let tokens = self.within(span).iter();
        let values = tokens.filter_map(|it| string_value(self.text, it));
        values.collect()
    }

    /// A hash of the code within some bytes, whatever its comments, docstrings, quotes and layout.
    pub(crate) fn digest(&self, span: Range<usize>) -> u64 {
        let mut hasher = DefaultHasher::new();
        for line in self.within(span).split(|token| token.kind == Kind::Newline) {
            let is_docstring = matches!(line, [only] if matches!(only.kind, Kind::String { .. }));
            if line.is_empty() || is_docstring {
                continue;
            }
            line[0].indent.hash(&mut hasher);
            for (index, token) in line.iter().enumerate() {
                let next = line.get(index + 1).map(|it| it.word(self.text));
                match (string_bytes(self.text, token), token.word(self.text), next) {
                    // The quote tells the string `"name"` from the variable `name`.
                    (Some(string), ..) => (b'"', string).hash(&mut hasher),
                    // Only before `)` can a last comma matter, by making a tuple.
                    (_, b",", Some(b"]" | b"}")) => {}
                    (_, word, _) => word.hash(&mut hasher),
                }
            }
        }
        hasher.finish()
    }

    /// The syntax tree of `file`, whose tokens these are, unless it has a syntax error. Its spans
    /// are offsets in the original text. starlark-rust lexes differently from Bazel, so it parses a
    /// copy that has each token in its old place, with the strings that it would misread blanked
    /// out.
    pub(crate) fn parse(&self, file: &SourceFile, limits: &Limits) -> Option<AstModule> {
        if !self.is_whole {
            return None;
        }
        if self.longest_statement() > limits.nesting {
            let options = Instrumentation {
                drops_annotations: true,
                ..Instrumentation::default()
            };
            // This refuses an expression that is too deep to walk.
            rewrite::rewrite(file, &options, limits.nesting).ok()?;
        }
        let mut copy = vec![b' '; self.text.len()];
        for token in &self.all {
            let place = &mut copy[token.span()];
            let word = token.word(self.text);
            match (token.kind, word) {
                (Kind::String { is_plain: false }, _) => place[..2].copy_from_slice(b"''"),
                (Kind::Newline, _) => {}
                // Only starlark-rust reserves these two names.
                (_, b"async" | b"await") => place.copy_from_slice(&word.to_ascii_uppercase()),
                _ => place.copy_from_slice(word),
            }
            if let Some(line_break) = token.indent.and_then(|it| token.start.checked_sub(it + 1)) {
                copy[line_break] = b'\n';
            }
        }
        let dialect = Dialect {
            enable_keyword_only_arguments: true,
            enable_types: DialectTypes::ParseOnly,
            ..Dialect::Standard
        };
        AstModule::parse(&file.key, String::from_utf8(copy).ok()?, &dialect).ok()
    }
}

/// The value of a token, if it is a string literal.
pub(super) fn string_value(text: &[u8], token: &Token) -> Option<String> {
    Some(String::from_utf8_lossy(&string_bytes(text, token)?).into_owned())
}

fn string_bytes(text: &[u8], token: &Token) -> Option<Vec<u8>> {
    let is_string = matches!(token.kind, Kind::String { .. });
    is_string.then(|| literal::value(token.word(text), 0))?.ok()
}

/// The strings that some code spells.
pub(crate) fn literals(code: &[u8]) -> Vec<String> {
    Tokens::new(code).strings(0..code.len())
}

/// The labels in the `load` statements that come before any code, as they are written.
pub(crate) fn leading_loads(text: &[u8]) -> Vec<String> {
    let is_code =
        |it: &Token| it.kind == Kind::Name && it.indent.is_some() && it.word(text) != b"load";
    let tokens = Lexer::new(text).tokens();
    let tokens: Vec<_> = tokens.take_while(|token| !is_code(token)).collect();
    let lines = tokens.split(|token| token.kind == Kind::Newline);
    lines
        .filter_map(|line| string_value(text, line.get(2)?))
        .collect()
}
