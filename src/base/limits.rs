//! Bounds on what one file may do, so that a runaway macro ends with an error.

use serde::Deserialize;

use crate::base::diagnostic::{Diagnostic, Kind};

/// The `[limits]` table of `bzlgen.toml`. Each applies to one BUILD file, .bzl file or test case.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// The number of calls and loop iterations.
    pub(crate) steps: u64,
    /// The depth of an expression, and of a value that is printed.
    pub(crate) nesting: usize,
    /// The number of bytes in one string, or of items in one list.
    pub(crate) size: usize,
    pub(crate) targets: usize,
    pub(crate) memory_mib: usize,
    pub(crate) seconds: u64,
    /// The size of one download, and of all the files in one archive.
    pub(crate) archive_mib: u64,
    pub(crate) archive_entries: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: 100_000_000,
            nesting: 2000,
            size: 30_000_000,
            targets: 1_000_000,
            memory_mib: 1024,
            seconds: 10,
            archive_mib: 32 << 10,
            archive_entries: 2_000_000,
        }
    }
}

impl Limits {
    /// The limits for work that runs no Starlark and may rightly take long, such as a download.
    pub(crate) fn unhurried(self) -> Self {
        Self {
            seconds: u64::MAX,
            memory_mib: usize::MAX,
            ..self
        }
    }

    /// The native stack that a thread needs to evaluate the deepest expression allowed.
    pub(crate) fn stack_bytes(&self) -> usize {
        self.nesting.clamp(1000, 100_000) * (32 << 10)
    }
}

/// The error for exceeding the limit called `name`.
pub(crate) fn exceeded(what: &str, name: &str, limit: impl std::fmt::Display) -> Diagnostic {
    let message = format!("{what} (the limit `{name}` is {limit})");
    let help = format!("if that is meant, raise `{name}` under `[limits]` in bzlgen.toml");
    Diagnostic::error(message).of_kind(Kind::Limit).help(help)
}
