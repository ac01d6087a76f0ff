//! Converts between offsets in a file and the protocol's positions.

use std::ops;

use gen_lsp_types::{Position, Range};
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Location;

/// The units in which an editor counts along a line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Encoding {
    #[serde(rename = "utf-8")]
    Utf8,
    #[serde(rename = "utf-16")]
    Utf16,
}

pub(crate) struct Text {
    pub(crate) bytes: Vec<u8>,
    encoding: Encoding,
    /// Where the protocol's lines start. It also ends a line at a lone CR, which Bazel does not.
    line_starts: Vec<usize>,
    bazel_line_starts: Vec<usize>,
}

impl Encoding {
    fn length(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
        }
    }
}

impl Text {
    pub(crate) fn new(bytes: Vec<u8>, encoding: Encoding) -> Self {
        let starts_after = |ends: &mut dyn Iterator<Item = usize>| {
            [0].into_iter().chain(ends.map(|end| end + 1)).collect()
        };
        let ends_line = |at: &usize| !bytes[*at..].starts_with(b"\r\n");
        Self {
            line_starts: starts_after(
                &mut memchr::memchr2_iter(b'\n', b'\r', &bytes).filter(ends_line),
            ),
            bazel_line_starts: starts_after(&mut memchr::memchr_iter(b'\n', &bytes)),
            bytes,
            encoding,
        }
    }

    /// The offset of a position. One past the end of its line means the end of that line.
    pub(crate) fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.line_starts.get(position.line as usize) else {
            return self.bytes.len();
        };
        let line = &self.bytes[start..self.end_of_line(start)];
        let mut remaining = position.character as usize;
        let mut offset = 0;
        for character in String::from_utf8_lossy(line).chars() {
            match remaining.checked_sub(self.encoding.length(character)) {
                Some(rest) => remaining = rest,
                None => break,
            }
            offset += character.len_utf8();
        }
        start + offset.min(line.len())
    }

    pub(crate) fn span(&self, range: Range) -> ops::Range<usize> {
        let start = self.offset(range.start);
        start..self.offset(range.end).max(start)
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.bytes.len());
        let line = self.line_starts.partition_point(|start| *start <= offset) - 1;
        let before = &self.bytes[self.line_starts[line]..offset];
        let character = if before.is_ascii() {
            before.len()
        } else {
            let before = String::from_utf8_lossy(before);
            before.chars().map(|it| self.encoding.length(it)).sum()
        };
        let number = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        Position::new(number(line), number(character))
    }

    pub(super) fn range(&self, span: &ops::Range<usize>) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    /// The offset of a line and a column as Bazel counts them: from 1, and in bytes.
    pub(super) fn bazel_offset(&self, line: usize, column: usize) -> usize {
        let start = self.bazel_line_starts.get(line.saturating_sub(1));
        let offset = start.map_or(usize::MAX, |start| start + column.saturating_sub(1));
        offset.min(self.bytes.len())
    }

    pub(super) fn span_of_location(&self, place: &Location) -> ops::Range<usize> {
        let offset = |byte: usize| self.bazel_offset(place.line, byte + 1);
        offset(place.bytes.start)..offset(place.bytes.end)
    }

    pub(super) fn end_of_line(&self, offset: usize) -> usize {
        let length = memchr::memchr2(b'\n', b'\r', &self.bytes[offset..]);
        length.map_or(self.bytes.len(), |length| offset + length)
    }

    pub(super) fn slice(&self, span: &ops::Range<usize>) -> &str {
        let bytes = self.bytes.get(span.clone()).unwrap_or_default();
        str::from_utf8(bytes).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn counts_in_the_editors_units() {
        let text = "a\r\nb\r𝛑é!\n";
        let offset = text.find('!').unwrap();
        let position = |encoding| Text::new(text.into(), encoding).position(offset);
        assert_eq!(position(Encoding::Utf16), Position::new(2, 3));
        assert_eq!(position(Encoding::Utf8), Position::new(2, 6));
        let text = Text::new(text.into(), Encoding::Utf16);
        assert_eq!(text.offset(Position::new(0, 99)), 1);
        assert_eq!(text.bazel_offset(2, 9), offset);
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn each_position_leads_back_to_its_offset(
            pieces in vec(select(&["a", "é", "𝛑", "\n", "\r\n", "\r "][..]), 0..12),
            encoding in select(&[Encoding::Utf8, Encoding::Utf16][..]),
        ) {
            let text = Text::new(pieces.concat().into(), encoding);
            for count in 0..=pieces.len() {
                let offset = pieces[..count].concat().len();
                prop_assert_eq!(text.offset(text.position(offset)), offset);
            }
        }
    }
}
