//! Splits a line of a step's script into commands and words, roughly as a shell does.

use super::expression::{Context, UNKNOWN, filling};
use super::yaml::Node;

/// Fills in `$NAME`, `${NAME}` and PowerShell's `$env:NAME`, and adds their values to `used`.
pub(super) fn with_variables(word: &str, context: &Context, used: &mut Vec<Node>) -> String {
    let mut pieces = word.split('$');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let plain = || {
            let piece = piece.strip_prefix("env:").unwrap_or(piece);
            let end = piece.find(|c: char| !c.is_alphanumeric() && c != '_');
            piece.split_at(end.unwrap_or(piece.len()))
        };
        let braced = piece.strip_prefix('{').and_then(|it| it.split_once('}'));
        let (name, rest) = braced.unwrap_or_else(plain);
        let node = context.variable(name);
        filled += &filling(node);
        used.extend(node.cloned());
        filled += rest;
    }
    filled
}

/// The words of each simple command on a shell line, those inside `$( )` included.
pub(super) fn commands(line: &str) -> Vec<Vec<String>> {
    /// A command being read, and the quote that is open in it.
    #[derive(Default)]
    struct Open {
        text: String,
        quote: Option<char>,
    }
    let mut finished = Vec::new();
    let mut outer = Vec::new();
    let mut open = Open::default();
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, open.quote) {
            ('\\', None | Some('"')) => open
                .text
                .extend([character].into_iter().chain(characters.next())),
            ('$', None | Some('"')) if characters.next_if_eq(&'(').is_some() => {
                open.text.push(UNKNOWN);
                outer.push(std::mem::take(&mut open));
            }
            (')', None) => {
                finished.push(std::mem::replace(&mut open, outer.pop().unwrap_or_default()).text);
            }
            ('<' | '>', None) => {
                // In a redirection such as `2> log`, neither the descriptor nor the file is an argument.
                let kept = open.text.trim_end_matches(|it: char| it.is_ascii_digit());
                if kept.ends_with(char::is_whitespace) {
                    open.text.truncate(kept.len());
                }
                while characters.next_if(|it| "<>&| ".contains(*it)).is_some() {}
                let is_in_name = |it: &char| !it.is_whitespace() && !";&|()".contains(*it);
                while characters.next_if(is_in_name).is_some() {}
                open.text.push(' ');
            }
            (';' | '&' | '|' | '(' | '`', None) => {
                finished.push(std::mem::take(&mut open.text));
            }
            ('#', None) if !open.text.ends_with(|c: char| !c.is_whitespace()) => break,
            _ => {
                if open.quote == Some(character) {
                    open.quote = None;
                } else if open.quote.is_none() && matches!(character, '\'' | '"') {
                    open.quote = Some(character);
                }
                open.text.push(character);
            }
        }
    }
    finished.push(open.text);
    let words = finished
        .iter()
        .map(|text| shlex::Shlex::new(text).collect::<Vec<_>>());
    words
        .filter(|words| words.first().is_some_and(|program| program != "echo"))
        .collect()
}
