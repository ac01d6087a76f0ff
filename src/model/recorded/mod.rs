//! What is built into each Bazel, as the `tools/record-*` scripts recorded it.

mod attributes;
mod autoloads;
mod dependencies;
mod flags;
mod globals;
mod query_flags;
mod rules;

pub(crate) use attributes::{Owner, ShownAttribute};
pub(crate) use autoloads::Autoload;
pub(crate) use flags::{is_only_for_tests, takes_a_value};
pub(crate) use globals::Global;
pub(crate) use query_flags::{FlagKind, QueryFlag};
pub(crate) use rules::Base;

use crate::base::label::{Label, LabelParts};
use crate::base::repo_name::RepoName;
use crate::base::version::Version;

/// The recordings of one version.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Builtins {
    major: u32,
}

impl Builtins {
    pub(crate) const ALL: [Self; 3] = [Self { major: 7 }, Self { major: 8 }, Self { major: 9 }];

    pub(crate) fn of(version: Version) -> Self {
        Self {
            major: version.known_major(),
        }
    }

    /// This version's recordings, and then those of each older Bazel.
    pub(crate) fn and_older(self) -> impl Iterator<Item = Self> {
        let newest_first = Self::ALL.into_iter().rev();
        newest_first.filter(move |it| it.major <= self.major)
    }

    /// Picks this version's item from one for each of Bazel 7, 8 and 9.
    fn pick<T: Copy>(self, each: [T; 3]) -> T {
        each[(self.major - Version::OLDEST_MAJOR) as usize]
    }
}

/// The rest of each line that starts with `keyword`.
fn lines(recording: &'static str, keyword: &'static str) -> impl Iterator<Item = &'static str> {
    recording
        .lines()
        .filter_map(move |line| line.strip_prefix(keyword)?.strip_prefix(' '))
}

/// Reads a recorded label. Those name only `bazel_tools` and `platforms`, whose apparent names are
/// canonical too.
fn absolute_label(text: &str) -> Option<Label> {
    let parts = LabelParts::parse(text).ok()?;
    let repo = RepoName::new(parts.repo.unwrap_or(""));
    Some(Label::new(repo, parts.package?, parts.name))
}
