//! String literals, read as Bazel reads them and written so that starlark-rust reads the same.

use super::lexer::{Fault, fault};
use crate::interp::text::byte_to_char;

/// The bytes that the literal at `offset` stands for.
pub(super) fn value(literal: &[u8], offset: usize) -> Result<Vec<u8>, Fault> {
    let is_raw = literal[0] == b'r';
    let quoted = &literal[usize::from(is_raw)..];
    let quotes = if quoted.len() >= 6 && quoted[..3] == [quoted[0]; 3] {
        3
    } else {
        1
    };
    let is_octal = |digit: &&u8| matches!(digit, b'0'..=b'7');
    let mut rest = &quoted[quotes..quoted.len() - quotes];
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest) {
        bytes.extend(&rest[..at]);
        let escape = &rest[at + 1..];
        let start = offset + literal.len() - quotes - escape.len() - 1;
        let length = match escape {
            [b'\r', b'\n', ..] => 2,
            [b'0'..=b'7', ..] if !is_raw => escape.iter().take(3).take_while(is_octal).count(),
            _ => 1,
        };
        match escape[0] {
            b'\r' if is_raw => bytes.extend(b"\\\n"),
            other if is_raw => bytes.extend([b'\\', other]),
            b'\r' | b'\n' => {}
            b'0'..=b'7' => {
                let number = escape[..length]
                    .iter()
                    .fold(0_u32, |sum, digit| sum * 8 + u32::from(digit - b'0'));
                let too_large = |_| fault("an octal escape is at most \\377", start..start + 4);
                bytes.push(u8::try_from(number).map_err(too_large)?);
            }
            other => {
                let Some(index) = br#"abfnrtv\'""#.iter().position(|letter| *letter == other)
                else {
                    let message = "Bazel has no such escape; write `\\\\` for a backslash";
                    return Err(fault(message, start..start + 2));
                };
                bytes.push(b"\x07\x08\x0c\n\r\t\x0b\\'\""[index]);
            }
        }
        rest = &escape[length..];
    }
    bytes.extend(rest);
    Ok(bytes)
}

pub(super) fn write(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for &byte in bytes {
        match byte {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            // Escaped so that no string can spell starlark-rust's `@starlark-rust: typecheck`.
            b'@' => out.push_str("\\100"),
            _ => out.push(byte_to_char(byte)),
        }
    }
    out.push('"');
}
