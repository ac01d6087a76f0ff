//! Finds the strings that a function builds with `+=` in a loop.
//!
//! starlark-rust collects no garbage inside a function, so each step would leave a copy behind.
//! Such a variable holds its pieces instead, and every read of it joins them.

use memchr::memmem;

use crate::interp::dialect::lexer::{Kind, Lexer, Token};

/// A quick test of the function at the start of `text`, which saves lexing most functions twice.
pub(super) fn may_grow_a_string(text: &[u8]) -> bool {
    let function = &text[..memmem::find(text, b"\ndef ").unwrap_or(text.len())];
    let from_first_loop = memmem::find(function, b"for").map(|at| &function[at..]);
    from_first_loop.is_some_and(|it| memmem::find(it, b"+=").is_some())
}

/// The variables that a function grows in a loop. `lexer` has just passed the function's name.
pub(super) fn growing_strings<'a>(text: &'a [u8], lexer: Lexer) -> Vec<&'a [u8]> {
    let is_inside = |token: &Token| token.indent != Some(0);
    let tokens: Vec<_> = lexer.tokens().take_while(is_inside).collect();
    let word = |token: &Token| token.word(text);
    // A closure could carry the pieces out of the function.
    let is_closure = |token: &Token| matches!(word(token), b"def" | b"lambda");
    if tokens.iter().any(is_closure) {
        return Vec::new();
    }
    let mut texts = Vec::new();
    let mut grown = Vec::new();
    let mut is_past_a_loop = false;
    for line in tokens.split(|token| token.kind == Kind::Newline) {
        let [first, second, third, ..] = line else {
            continue;
        };
        is_past_a_loop |= word(first) == b"for";
        match word(second) {
            b"=" if matches!(third.kind, Kind::String { .. }) => texts.push(word(first)),
            b"+=" if is_past_a_loop => grown.push(word(first)),
            _ => {}
        }
    }
    grown.retain(|name| texts.contains(name) && !is_bound_otherwise(name, &tokens, text));
    grown
}

/// Whether `name` is a parameter, a loop's variable, or any target but the whole of `=` or `+=`.
fn is_bound_otherwise(name: &[u8], tokens: &[Token], text: &[u8]) -> bool {
    let word = |token: &Token| token.word(text);
    let mentions = |tokens: &[Token]| tokens.iter().any(|it| word(it) == name);
    let mut lines = tokens.split(|token| token.kind == Kind::Newline);
    let is_parameter = lines.next().is_some_and(mentions);
    let mut loops = tokens.split(|it| word(it) == b"for").skip(1);
    let is_looped = loops.any(|rest| rest.split(|it| word(it) == b"in").take(1).any(mentions));
    let is_odd_target = |line: &[Token]| {
        let mut depth = 0;
        let last_assignment = line.iter().enumerate().filter(|(_, token)| {
            depth += token.depth_change();
            let is_comparison = matches!(word(token), b"==" | b"!=" | b"<=" | b">=");
            depth == 0
                && token.kind == Kind::Symbol
                && word(token).ends_with(b"=")
                && !is_comparison
        });
        last_assignment.last().is_some_and(|(at, operator)| {
            mentions(&line[..at]) && (at > 1 || !matches!(word(operator), b"=" | b"+="))
        })
    };
    is_parameter || is_looped || lines.any(is_odd_target)
}
