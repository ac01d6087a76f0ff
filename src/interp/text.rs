//! Bazel's strings are bytes, and starlark-rust's are characters.
//!
//! Each byte over 127 is held as one private-use character. Lengths and indices then count bytes,
//! and Unicode's rules for case and letters leave them alone, as Bazel does.

use std::borrow::Cow;

const PRIVATE_USE: u32 = 0xE000;

pub(super) fn byte_to_char(byte: u8) -> char {
    let offset = if byte.is_ascii() { 0 } else { PRIVATE_USE };
    char::from_u32(offset + u32::from(byte)).expect("the private-use area has no gaps")
}

pub(super) fn char_to_byte(character: char) -> u8 {
    u32::from(character).to_le_bytes()[0]
}

/// Whether a character of a Starlark string stands for one byte.
pub(super) fn is_byte(character: char) -> bool {
    character.is_ascii() || u32::from(character) >> 8 == PRIVATE_USE >> 8
}

/// Ordinary text as a Starlark string.
pub(super) fn encode(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        text.into()
    } else {
        text.bytes().map(byte_to_char).collect()
    }
}

/// A Starlark string, or a message that quotes some, as ordinary text. Like Bazel 7, this shows
/// bytes that are not UTF-8 as Latin-1.
pub(super) fn decode(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    String::from_utf8(bytes(text))
        .unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect())
        .into()
}

/// Decodes as `decode` does, but with U+FFFD for bytes that are not UTF-8, as later Bazels do.
pub(super) fn decode_lossily(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    String::from_utf8_lossy(&bytes(text)).into_owned()
}

/// The bytes that a Starlark string stands for.
pub(super) fn bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        if is_byte(character) {
            bytes.push(char_to_byte(character));
        } else {
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
        }
    }
    bytes
}
