//! What Bazel can load from rule sets by itself, as `tools/record-autoloads` recorded it.
//!
//! Each line of a recording is one of:
//!
//! - `default LIST`: the default of `--incompatible_autoload_externally`
//! - `exempt MODULE...`: the modules that get nothing loaded for them
//! - `rule NAME FILE EXPORTED`, `global NAME FILE EXPORTED`: where a name comes from

use super::{Builtins, lines};
use crate::base::label::LabelParts;

const RECORDINGS: [&str; 3] = [
    include_str!("autoloads-7.txt"),
    include_str!("autoloads-8.txt"),
    include_str!("autoloads-9.txt"),
];

#[derive(Clone)]
pub(crate) struct Autoload {
    pub(crate) name: &'static str,
    /// The name is a global of BUILD files and a member of `native`, not a global of .bzl files.
    pub(crate) is_rule: bool,
    /// The repository of the file that defines the name, as the flag knows it.
    pub(crate) repo: &'static str,
    pub(crate) package: &'static str,
    pub(crate) file: &'static str,
    /// The name under which that file exports it.
    pub(crate) exported: &'static str,
}

impl Builtins {
    pub(crate) fn default_autoloads(self) -> &'static str {
        lines(self.pick(RECORDINGS), "default").next().unwrap_or("")
    }

    pub(crate) fn modules_without_autoloads(self) -> impl Iterator<Item = &'static str> {
        lines(self.pick(RECORDINGS), "exempt").flat_map(str::split_whitespace)
    }

    pub(crate) fn autoloads(self) -> impl Iterator<Item = Autoload> {
        self.pick(RECORDINGS).lines().filter_map(|line| {
            let mut words = line.split(' ');
            let kind = words.next().filter(|it| matches!(*it, "rule" | "global"))?;
            let name = words.next()?;
            let label = LabelParts::parse(words.next()?).ok()?;
            Some(Autoload {
                is_rule: kind == "rule",
                name,
                repo: label.repo?,
                package: label.package?,
                file: label.name,
                exported: words.next()?,
            })
        })
    }
}
