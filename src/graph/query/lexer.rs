//! The tokens of a query.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A pattern, a name or a number, bare or in quotes.
    Word,
    Let,
    In,
    Set,
    Union,
    Except,
    Intersect,
    Open,
    Close,
    Comma,
    Equals,
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    /// The text of a quoted word leaves out the quotes.
    pub(super) text: &'a str,
    pub(super) span: Range<usize>,
}

/// What is wrong, and where.
pub(super) type Fault = (String, Range<usize>);

pub(super) const KEYWORDS: [(&str, Kind); 6] = [
    ("let", Kind::Let),
    ("in", Kind::In),
    ("set", Kind::Set),
    ("union", Kind::Union),
    ("except", Kind::Except),
    ("intersect", Kind::Intersect),
];

/// The tokens, with `End` last.
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let mut tokens = Vec::new();
    let mut start = text.len() - text.trim_start().len();
    while let Some(first) = text[start..].chars().next() {
        let token = token(text, start, first)?;
        start = text.len() - text[token.span.end..].trim_start().len();
        tokens.push(token);
    }
    tokens.push(Token {
        kind: Kind::End,
        text: "",
        span: text.trim_end().len()..text.trim_end().len(),
    });
    Ok(tokens)
}

fn token(text: &str, start: usize, first: char) -> Result<Token<'_>, Fault> {
    let rest = &text[start..];
    let of_length = |kind, length: usize| {
        Ok(Token {
            kind,
            text: &rest[..length],
            span: start..start + length,
        })
    };
    match first {
        '(' => of_length(Kind::Open, 1),
        ')' => of_length(Kind::Close, 1),
        ',' => of_length(Kind::Comma, 1),
        '=' => of_length(Kind::Equals, 1),
        '+' => of_length(Kind::Union, 1),
        '-' => of_length(Kind::Except, 1),
        '^' => of_length(Kind::Intersect, 1),
        '"' | '\'' => {
            let unclosed = || ("this quote is never closed".to_owned(), start..start + 1);
            let length = rest[1..].find(first).ok_or_else(unclosed)?;
            Ok(Token {
                kind: Kind::Word,
                text: &rest[1..=length],
                span: start..start + length + 2,
            })
        }
        _ if is_in_word(first) => {
            // A canonical repository name may hold a `+`.
            let continues =
                |letter| is_in_word(letter) || (letter == '+' && rest.starts_with("@@"));
            let length = rest.find(|letter| !continues(letter)).unwrap_or(rest.len());
            let keyword = KEYWORDS.iter().find(|(word, _)| *word == &rest[..length]);
            of_length(keyword.map_or(Kind::Word, |(_, kind)| *kind), length)
        }
        _ => {
            let message = format!("`{}` may stand only inside quotes", first.escape_debug());
            Err((message, start..start + first.len_utf8()))
        }
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "*/@.-_:$~[]".contains(letter)
}
