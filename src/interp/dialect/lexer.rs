//! Splits a file's bytes into tokens by Bazel's rules.

use std::ops::Range;

use crate::base::diagnostic::Diagnostic;

const DIRECTIVE: &[u8] = b"@starlark-rust";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    /// A string literal. It is plain if it has no escape, CR or non-ASCII byte, so that
    /// starlark-rust reads it as Bazel does.
    String {
        is_plain: bool,
    },
    /// A string that lacks its closing quote. Only `tokens_despite_faults` gives one.
    UnclosedString,
    /// Operators and punctuation other than brackets.
    Symbol,
    Open,
    Close,
    /// The end of a logical line.
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) start: usize,
    pub(super) end: usize,
    /// The number of spaces before the token, if it is the first of a logical line.
    pub(super) indent: Option<usize>,
}

impl Token {
    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The token's bytes in the text that it came from.
    pub(super) fn word<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.span()]
    }

    /// 1 for an opening bracket, -1 for a closing one, and 0 for any other token.
    pub(super) fn depth_change(&self) -> i32 {
        i32::from(self.kind == Kind::Open) - i32::from(self.kind == Kind::Close)
    }
}

/// A syntax error, and the bytes that it points at.
pub(super) type Fault = (Diagnostic, Range<usize>);

pub(super) fn fault(message: &str, span: Range<usize>) -> Fault {
    (Diagnostic::error(format!("syntax error: {message}")), span)
}

/// Whether a byte is an operator both alone and before `=`.
fn is_operator(byte: u8) -> bool {
    matches!(
        byte,
        b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'='
    )
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    brackets: usize,
    is_at_line_start: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: 0,
            brackets: 0,
            is_at_line_start: true,
        }
    }

    /// The remaining tokens, up to the end of the text or the first error.
    pub(super) fn tokens(mut self) -> impl Iterator<Item = Token> {
        std::iter::from_fn(move || self.next().ok().filter(|token| token.kind != Kind::End))
    }

    /// The remaining tokens but for the ends of lines, passing over what does not lex.
    pub(super) fn tokens_despite_faults(mut self) -> impl Iterator<Item = Token> {
        std::iter::from_fn(move || {
            loop {
                match self.next() {
                    Ok(token) if token.kind == Kind::Newline => {}
                    Ok(token) => return (token.kind != Kind::End).then_some(token),
                    Err((_, Range { start, end })) => {
                        self.at = end;
                        self.is_at_line_start = false;
                        if matches!(self.text[start], b'"' | b'\'' | b'r') {
                            return Some(Token {
                                kind: Kind::UnclosedString,
                                start,
                                end,
                                indent: None,
                            });
                        }
                    }
                }
            }
        })
    }

    pub(super) fn next(&mut self) -> Result<Token, Fault> {
        let indent = self.skip_blanks()?;
        let start = self.at;
        let kind = match self.text[start..] {
            [] if self.is_at_line_start || self.brackets > 0 => Kind::End,
            [] => Kind::Newline,
            [b'\n', ..] => self.take(1, Kind::Newline),
            [b'"' | b'\'', ..] | [b'r', b'"' | b'\'', ..] => self.string()?,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                Kind::Name
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'(' | b'[' | b'{', ..] => {
                self.brackets += 1;
                self.take(1, Kind::Open)
            }
            [b')' | b']' | b'}', ..] => {
                self.brackets = self.brackets.saturating_sub(1);
                self.take(1, Kind::Close)
            }
            [b'/', b'/', b'=', ..] | [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => {
                self.take(3, Kind::Symbol)
            }
            [b'/', b'/', ..] | [b'<', b'<', ..] | [b'>', b'>', ..] | [b'*', b'*', ..] => {
                self.take(2, Kind::Symbol)
            }
            [first, b'=', ..] if is_operator(first) || first == b'!' => self.take(2, Kind::Symbol),
            [b',' | b':' | b'.' | b'~' | b';', ..] => self.take(1, Kind::Symbol),
            [first, ..] if is_operator(first) => self.take(1, Kind::Symbol),
            [0xef, 0xbb, 0xbf, ..] => {
                let message = "Bazel does not accept a byte order mark";
                return Err(fault(message, start..start + 3));
            }
            _ => {
                let message = "Starlark has no such character outside strings and comments";
                return Err(fault(message, start..start + 1));
            }
        };
        self.is_at_line_start = matches!(kind, Kind::Newline | Kind::End);
        Ok(Token {
            kind,
            start,
            end: self.at,
            indent,
        })
    }

    /// Passes over a type that starts with `token`, and returns the token after it.
    pub(super) fn skip_annotation(&mut self, mut token: Token) -> Result<Token, Fault> {
        let mut depth = 0;
        loop {
            match (token.kind, token.word(self.text)) {
                (Kind::Newline | Kind::End, _) => return Ok(token),
                (Kind::Close, _) | (_, b"," | b"=" | b":") if depth == 0 => return Ok(token),
                (Kind::Open, _) => depth += 1,
                (Kind::Close, _) => depth -= 1,
                _ => {}
            }
            token = self.next()?;
        }
    }

    fn take(&mut self, length: usize, kind: Kind) -> Kind {
        self.at += length;
        kind
    }

    fn skip_while(&mut self, accepts: impl Fn(u8) -> bool) {
        let rest = self.text[self.at..].iter();
        self.at += rest.take_while(|byte| accepts(**byte)).count();
    }

    /// Passes over space, comments and empty lines, and measures the indentation of a new line.
    fn skip_blanks(&mut self) -> Result<Option<usize>, Fault> {
        let mut indent = 0;
        loop {
            self.at += match self.text[self.at..] {
                [b' ', ..] => {
                    let spaces = self.text[self.at..].iter().take_while(|it| **it == b' ');
                    let count = spaces.count();
                    indent += count;
                    count
                }
                [b'\t', ..] if self.is_at_line_start => {
                    let message = "Bazel does not accept a tab in indentation; use spaces";
                    return Err(fault(message, self.at..self.at + 1));
                }
                [b'\t' | b'\r', ..] => 1,
                [b'\n', ..] if self.is_at_line_start || self.brackets > 0 => {
                    indent = 0;
                    1
                }
                [b'#', ..] => memchr::memchr(b'\n', &self.text[self.at..])
                    .unwrap_or(self.text.len() - self.at),
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                _ => return Ok(self.is_at_line_start.then_some(indent)),
            };
        }
    }

    fn number(&mut self) -> Kind {
        if let [b'0', b'x' | b'X' | b'o' | b'O', ..] = self.text[self.at..] {
            self.at += 2;
            self.skip_while(|byte| byte.is_ascii_hexdigit());
            return Kind::Number;
        }
        self.skip_while(|byte| byte.is_ascii_digit());
        if let [b'.', ..] = self.text[self.at..] {
            self.at += 1;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
        if let [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', ..] = self.text[self.at..] {
            self.at += 2;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
        Kind::Number
    }

    fn string(&mut self) -> Result<Kind, Fault> {
        let start = self.at;
        self.at += usize::from(self.text[start] == b'r');
        let quote = self.text[self.at];
        let triple = [quote; 3];
        let delimiter = if self.text[self.at..].starts_with(&triple) {
            &triple[..]
        } else {
            &triple[..1]
        };
        self.at += delimiter.len();
        loop {
            let found = memchr::memchr3(quote, b'\\', b'\n', &self.text[self.at..]);
            self.at = found.map_or(self.text.len(), |offset| self.at + offset);
            self.at += match &self.text[self.at..] {
                rest if rest.starts_with(delimiter) => break,
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', _, ..] => 2,
                [_, ..] if delimiter.len() == 3 => 1,
                _ => return Err(fault("this string is not closed", start..self.at)),
            };
        }
        self.at += delimiter.len();
        let is_odd =
            |found: bool, byte: &u8| found | (*byte >= 0x80) | (*byte == b'\\') | (*byte == b'\r');
        let literal = &self.text[start..self.at];
        // starlark-rust turns on its type checker if the directive is anywhere in a file.
        let is_directive = literal.len() > DIRECTIVE.len()
            && memchr::memchr_iter(b'@', literal).any(|at| literal[at..].starts_with(DIRECTIVE));
        Ok(Kind::String {
            is_plain: !literal.iter().fold(false, is_odd) && !is_directive,
        })
    }
}
