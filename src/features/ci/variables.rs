//! Environment variables in the words of a command.

use crate::base::diagnostic::{Diagnostic, Result};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str),
}

/// Splits a word at each `$NAME` and `${name}`; a second `$` before one keeps it as text. Any other
/// `$` is text too, so that `$x`, `$1` and `$(location)` reach the program that they are meant for.
pub(super) fn pieces(word: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, _) in word.match_indices('$') {
        let Some((name, length)) = variable(&word[at + 1..]) else {
            continue;
        };
        let before = &word[start..at];
        if !before.is_empty() {
            pieces.push(Piece::Text(before));
        }
        start = at + 1;
        if !before.ends_with('$') {
            pieces.push(Piece::Variable(name));
            start += length;
        }
    }
    if start < word.len() || word.is_empty() {
        pieces.push(Piece::Text(&word[start..]));
    }
    pieces
}

/// The name at the start of what follows a `$`, and the bytes that it takes up.
fn variable(text: &str) -> Option<(&str, usize)> {
    let braced = text.strip_prefix('{');
    let rest = braced.unwrap_or(text);
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let (name, after) = rest.split_at(end.unwrap_or(rest.len()));
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        None
    } else if braced.is_some() {
        after.starts_with('}').then_some((name, name.len() + 2))
    } else {
        (!name.contains(char::is_lowercase)).then_some((name, name.len()))
    }
}

/// The word that `fill` turns into `text`.
pub(super) fn escaped(text: &str) -> String {
    let double = |piece: &str| if variable(piece).is_some() { "$$" } else { "$" };
    let mut pieces = text.split('$');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.flat_map(|piece| [double(piece), piece]);
    [first].into_iter().chain(rest).collect()
}

/// The word with this process's variables filled in. An unset one is an error, never an empty
/// string.
pub(super) fn fill(word: &str) -> Result<String> {
    let text = |piece| match piece {
        Piece::Text(text) => Ok(text.to_owned()),
        Piece::Variable(name) => std::env::var(name).map_err(|error| {
            let help = format!("set it, or write `$${name}` to pass on the text `${name}`");
            Diagnostic::error(format!("`{word}` needs `{name}`: {error}")).help(help)
        }),
    };
    pieces(word).into_iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::Piece::{Text, Variable};
    use super::*;

    #[test]
    fn finds_variables_and_leaves_other_dollars() {
        assert_eq!(
            pieces("x=$A_1/${b}$C"),
            [
                Text("x="),
                Variable("A_1"),
                Text("/"),
                Variable("b"),
                Variable("C")
            ]
        );
        assert_eq!(
            pieces("rpath,$$ORIGIN/a"),
            [Text("rpath,$"), Text("ORIGIN/a")]
        );
        for word in ["", "$", "kill $$", "$x $1 $(location é) ${a:-b} ${} $Path"] {
            assert_eq!(pieces(word), [Text(word)]);
        }
    }
}
