//! Lists of plain strings, which are most of a BUILD file, and which starlark-rust need never
//! parse.

use std::fmt::Write;
use std::ops::Range;

use super::Rewriter;
use crate::interp::dialect::hooks;
use crate::interp::dialect::lexer::{Kind, Lexer, Token};

/// The shortest list that is taken out. For a shorter one, the hook costs more than it saves.
const FEWEST_ITEMS: usize = 2;

/// Where the items of each such list are in the author's text, without their quotes.
#[derive(Default)]
pub(crate) struct StringLists {
    items: Vec<Range<u32>>,
    /// The index in `items` at which each list ends.
    ends: Vec<usize>,
}

impl StringLists {
    pub(crate) fn items<'a>(
        &'a self,
        list: usize,
        text: &'a [u8],
    ) -> impl ExactSizeIterator<Item = &'a str> {
        let start = list.checked_sub(1).map_or(0, |earlier| self.ends[earlier]);
        self.items[start..self.ends[list]].iter().map(|item| {
            let bytes = &text[item.start as usize..item.end as usize];
            str::from_utf8(bytes).expect("a plain string is ASCII")
        })
    }
}

impl Rewriter<'_> {
    /// Writes the list that starts with `open` and `first` as a call, if it is such a list, and then
    /// moves `lexer` past it and returns its last token.
    pub(super) fn string_list(
        &mut self,
        open: Token,
        first: Token,
        lexer: &mut Lexer<'_>,
    ) -> Option<Token> {
        let mut ahead = lexer.clone();
        let start = self.out.lists.items.len();
        let close = self.read_items(first, &mut ahead);
        let lists = &mut self.out.lists;
        let Some(close) = close.filter(|_| lists.items.len() - start >= FEWEST_ITEMS) else {
            lists.items.truncate(start);
            return None;
        };
        lists.ends.push(lists.items.len());
        let number = lists.ends.len() - 1;
        self.operand(open, hooks::STRINGS.as_bytes());
        let _ = write!(self.out.text, "({number}");
        self.emit(close, b")");
        *lexer = ahead;
        Some(close)
    }

    fn read_items(&mut self, mut token: Token, lexer: &mut Lexer) -> Option<Token> {
        loop {
            let is_simple =
                matches!(self.text(token), [b'"' | b'\'', second, ..] if !b"\"'".contains(second));
            if token.kind != (Kind::String { is_plain: true }) || !is_simple {
                return (self.text(token) == b"]").then_some(token);
            }
            let inside = u32::try_from(token.start + 1).ok()?..u32::try_from(token.end - 1).ok()?;
            self.out.lists.items.push(inside);
            token = lexer.next().ok()?;
            match self.text(token) {
                b"," => token = lexer.next().ok()?,
                b"]" => return Some(token),
                _ => return None,
            }
        }
    }
}
