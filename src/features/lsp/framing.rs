//! The frames in which the protocol's messages travel: headers, an empty line, and a body.
//!
//! A broken frame must cost only its own message. So the reader looks for the next length anywhere
//! in what follows, where the usual crates end the connection or lose their place.

use std::io::{self, BufRead, Read};

/// No editor's buffer comes near this.
const LONGEST_BODY: u64 = 256 << 20;
const LENGTH_HEADER: &[u8] = b"content-length:";

/// Reads the next body. Returns `None` at the end of the input.
pub(crate) fn read(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(LONGEST_BODY).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        line.make_ascii_lowercase();
        if let Some(start) = memchr::memmem::rfind(&line, LENGTH_HEADER) {
            let digits = String::from_utf8_lossy(&line[start + LENGTH_HEADER.len()..]);
            length = digits.trim().parse().ok().filter(|it| *it <= LONGEST_BODY);
        } else if let Some(length) = length.filter(|_| line.trim_ascii().is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body)?;
            return Ok(Some(body));
        }
    }
}

pub(crate) fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_frame_costs_only_its_own_message() {
        for broken in [
            "Content-Length: many\r\n\r\n{}",
            "Content-Length: 99999999999999\r\n\r\n{}",
            "Content-Type: text\r\n\r\n{}",
            "no header at all",
        ] {
            let text = format!("{}{broken}{}", framed("\"é\""), framed("2"));
            let mut input = text.as_bytes();
            let bodies: Vec<_> = std::iter::from_fn(|| read(&mut input).unwrap()).collect();
            assert_eq!(bodies, ["\"é\"".as_bytes(), b"2"], "{broken}");
        }
    }
}
