//! Where the calls and loads of a BUILD file stand in its text, for editing it.

use std::ops::{Range, RangeInclusive};

use super::lexer::{Kind, Lexer, Token};
use super::plain::string_value;

/// A statement at the top level that is one call and nothing else, as `py_test(...)` and `load(...)` are.
pub(crate) struct CallStatement {
    /// The bytes of the statement's whole lines, with the last line break.
    pub(crate) span: Range<usize>,
    pub(crate) lines: RangeInclusive<usize>,
    /// Where the statement before it ends. Only comments and blank lines lie between.
    pub(crate) previous_end: usize,
    /// The comments in and after the statement, each from its `#` to the end of its line.
    pub(crate) comments: Vec<Range<usize>>,
    pub(crate) load: Option<LoadStatement>,
}

/// The arguments of a `load`.
pub(crate) struct LoadStatement {
    pub(crate) file: String,
    pub(crate) symbols: Vec<LoadedSymbol>,
}

/// One name that a `load` binds.
pub(crate) struct LoadedSymbol {
    pub(crate) local: String,
    /// The bytes from the start of the argument to the end of its string.
    pub(crate) span: Range<usize>,
}

/// Finds the top-level calls in a text, up to its first lexical error.
pub(crate) fn call_statements(text: &[u8]) -> Vec<CallStatement> {
    let tokens: Vec<Token> = Lexer::new(text).tokens().collect();
    let line_breaks: Vec<usize> = memchr::memchr_iter(b'\n', text).collect();
    let line_of = |offset: usize| line_breaks.partition_point(|at| *at < offset) + 1;
    let mut calls = Vec::new();
    let mut previous_end = 0;
    for tokens in tokens.split_inclusive(|token| token.kind == Kind::Newline) {
        let first = tokens[0];
        let last = tokens[tokens.len() - 1];
        if is_one_call(text, tokens) {
            calls.push(CallStatement {
                span: first.start..last.end,
                lines: line_of(first.start)..=line_of(last.start),
                previous_end,
                comments: comments_between(text, tokens),
                load: (first.word(text) == b"load").then(|| load_statement(text, tokens)),
            });
        }
        previous_end = last.end;
    }
    calls
}

fn is_one_call(text: &[u8], tokens: &[Token]) -> bool {
    let [first, .., close, newline] = tokens else {
        return false;
    };
    let is_of_callee = |token: &&Token| token.kind == Kind::Name || token.word(text) == b".";
    let open = tokens.iter().take_while(is_of_callee).count();
    let mut depth = 0;
    let end = tokens[open..].iter().position(|token| {
        depth += token.depth_change();
        depth == 0
    });
    first.indent == Some(0)
        && first.kind == Kind::Name
        && newline.kind == Kind::Newline
        && close.word(text) == b")"
        && end.is_some_and(|end| open + end == tokens.len() - 2)
}

fn comments_between(text: &[u8], tokens: &[Token]) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    for pair in tokens.windows(2) {
        let mut start = pair[0].end;
        for line in text[start..pair[1].start].split_inclusive(|byte| *byte == b'\n') {
            let hash = memchr::memchr(b'#', line);
            comments.extend(hash.map(|at| start + at..start + line.trim_ascii_end().len()));
            start += line.len();
        }
    }
    comments
}

fn load_statement(text: &[u8], tokens: &[Token]) -> LoadStatement {
    let value = |token: &Token| {
        string_value(text, token)
            .unwrap_or_else(|| String::from_utf8_lossy(token.word(text)).into_owned())
    };
    let is_comma = |token: &Token| token.word(text) == b",";
    let inside = tokens.get(2..tokens.len() - 2).unwrap_or_default();
    let mut arguments = inside.split_inclusive(is_comma);
    let file = arguments.next().map(|argument| value(&argument[0]));
    let symbol = |argument: &[Token]| {
        let last = argument.iter().rfind(|token| !is_comma(token))?;
        Some(LoadedSymbol {
            local: value(&argument[0]),
            span: argument[0].start..last.end,
        })
    };
    LoadStatement {
        file: file.unwrap_or_default(),
        symbols: arguments.filter_map(symbol).collect(),
    }
}
