//! Checksums of downloads, in the two notations that Bazel takes.

use std::fmt::{self, Write};
use std::io::{self, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::Digest;

use crate::base::diagnostic::{Diagnostic, Result};

/// Each algorithm by its name in an integrity string, with the length of its digest in bytes.
const ALGORITHMS: [(&str, usize); 4] =
    [("sha1", 20), ("sha256", 32), ("sha384", 48), ("sha512", 64)];

/// A digest and its algorithm. `Display` gives the form of subresource integrity, `sha256-BASE64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checksum {
    pub(super) algorithm: &'static str,
    digest: Vec<u8>,
}

/// The SHA-256 of some bytes, in hexadecimal.
pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hexadecimal(&sha2::Sha256::digest(bytes))
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

impl Checksum {
    pub(crate) fn from_integrity(text: &str) -> Result<Self> {
        let read = || {
            let (name, encoded) = text.split_once('-')?;
            let digest = BASE64_STANDARD.decode(encoded).ok()?;
            let (algorithm, _) = ALGORITHMS
                .into_iter()
                .find(|it| *it == (name, digest.len()))?;
            Some(Self { algorithm, digest })
        };
        read().ok_or_else(|| {
            Diagnostic::error(format!(
                "`{text}` is no checksum of the form `sha256-BASE64`"
            ))
        })
    }

    pub(crate) fn from_sha256(text: &str) -> Result<Self> {
        if text.len() != 64 || !text.bytes().all(|it| it.is_ascii_hexdigit()) {
            return Err(Diagnostic::error(format!(
                "`{text}` is no SHA-256, which has 64 hexadecimal digits"
            )));
        }
        let bytes = (0..32).flat_map(|at| u8::from_str_radix(&text[2 * at..2 * at + 2], 16));
        Ok(Self {
            algorithm: "sha256",
            digest: bytes.collect(),
        })
    }

    pub(super) fn of(algorithm: &'static str, reader: impl Read) -> io::Result<Self> {
        let digest = match algorithm {
            "sha1" => digest_of::<sha1::Sha1>(reader),
            "sha384" => digest_of::<sha2::Sha384>(reader),
            "sha512" => digest_of::<sha2::Sha512>(reader),
            _ => digest_of::<sha2::Sha256>(reader),
        }?;
        Ok(Self { algorithm, digest })
    }

    pub(crate) fn hexadecimal(&self) -> String {
        hexadecimal(&self.digest)
    }

    pub(crate) fn is_sha256(&self) -> bool {
        self.algorithm == "sha256"
    }
}

fn digest_of<Hasher: Digest>(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut hasher = Hasher::new();
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = reader.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hasher.finalize().to_vec())
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}-{}",
            self.algorithm,
            BASE64_STANDARD.encode(&self.digest)
        )
    }
}
