//! The version of Bazel that Bazelisk would run.

use std::fs;

use super::Machine;
use crate::base::files::text_of;
use crate::base::paths::Slashed;
use crate::base::tree::Tree;
use crate::base::version::Version;

pub(super) const VERSION: &str = "USE_BAZEL_VERSION";
pub(super) const FALLBACK: &str = "USE_BAZEL_FALLBACK_VERSION";

/// Programs that Bazelisk starts as if they were forks, and that then choose a Bazel themselves.
const WRAPPERS: [&str; 3] = ["aspect", "aspect-build", "buildbuddy-io"];
/// Names for whatever is newest when Bazelisk runs.
const NEWEST: [&str; 5] = [
    "last_downstream_green",
    "last_green",
    "last_rc",
    "latest",
    "rolling",
];

/// What Bazelisk is asked for.
pub(super) struct Request {
    /// The variable or file that holds the request.
    pub(super) source: &'static str,
    pub(super) text: String,
    /// The likeliest version, if the text gives any hint.
    pub(super) version: Option<Version>,
    pub(super) precision: Precision,
}

/// How much is known of the Bazel that runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    /// The version may be any, as with a commit or the path of a binary.
    Nothing,
    /// The major version is the newest that bzlgen knows, or a later one.
    Newest,
    /// The major version is known, as with `8.x`, `8.0.0rc2` or a fork's `fork/8.1.0`.
    Series,
    Release,
}

impl Request {
    /// Looks where Bazelisk does, in its order. A wrapper's own version is passed over.
    pub(super) fn find(machine: &Machine, tree: &dyn Tree) -> Option<Self> {
        let own = |file| text_of(&tree.read(file).unwrap_or_default());
        let of_user = (machine.home.as_ref()).and_then(|it| fs::read(it.child(".bazeliskrc")).ok());
        let rc_files = [
            (".bazeliskrc", own(".bazeliskrc")),
            ("~/.bazeliskrc", text_of(&of_user.unwrap_or_default())),
        ];
        let setting = |name: &'static str| {
            let variable = machine.version_variables.get(name);
            let in_files = rc_files
                .iter()
                .filter_map(move |(file, text)| Some((*file, value_in(text, name)?)));
            (variable.map(|it| (name, it.as_str())).into_iter()).chain(in_files)
        };
        let pinned = own(".bazelversion");
        let pinned = version_in(&pinned).map(|line| (".bazelversion", line));
        // A fallback may start with what to do when it is used, as in `warn:8.1.0`.
        let fallback = setting(FALLBACK).map(|(source, text)| {
            let version = text.split_once(':').map_or(text, |(_, version)| version);
            (source, version)
        });
        let mut requests = setting(VERSION).chain(pinned).chain(fallback);
        let (source, text) = requests.find(|(_, text)| !text.is_empty() && !is_wrapper(text))?;
        let (version, precision) = read(text);
        Some(Self {
            source,
            text: text.to_owned(),
            version,
            precision,
        })
    }
}

/// The last value that the text of a `.bazeliskrc` gives to `name`.
fn value_in<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    Some(settings.rfind(|(key, _)| key.trim() == name)?.1.trim())
}

/// The line of a `.bazelversion` that names Bazel. A fork above another line is a wrapper.
fn version_in(text: &str) -> Option<&str> {
    let lines = text.lines().map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let first = lines.next()?;
    Some(lines.next().filter(|_| is_fork(first)).unwrap_or(first))
}

fn is_path(text: &str) -> bool {
    text.starts_with(['/', '~', '.'])
}

fn is_fork(text: &str) -> bool {
    text.contains('/') && !is_path(text) && !text.starts_with("bazelbuild/")
}

fn is_wrapper(text: &str) -> bool {
    (text.split_once('/')).is_some_and(|(owner, _)| WRAPPERS.contains(&owner))
}

fn read(text: &str) -> (Option<Version>, Precision) {
    let release = text.rsplit('/').next().unwrap_or(text);
    let newest = Some(Version::newest(Version::NEWEST_MAJOR));
    if is_path(text) {
        return (None, Precision::Nothing);
    }
    if NEWEST.contains(&release) && !is_fork(text) {
        return (newest, Precision::Newest);
    }
    // Counting back from the latest release, as `latest-3` does, may lead to an older series.
    if release.starts_with("latest") {
        return (newest, Precision::Nothing);
    }
    // A fork may have numbers of its own.
    let is_bazels = |it: &Version| !is_fork(text) || it.known_major() == it.major;
    let Some(version) = release.parse().ok().filter(is_bazels) else {
        return (None, Precision::Nothing);
    };
    let precision = if release.contains("-pre") {
        // A rolling release lies somewhere between two major versions.
        Precision::Nothing
    } else if version.is_exact() && version.to_string() == release && !is_fork(text) {
        Precision::Release
    } else {
        Precision::Series
    };
    (Some(version), precision)
}

#[cfg(test)]
mod tests {
    use super::Precision::{Newest, Nothing, Release, Series};

    #[test]
    fn knows_how_much_each_spelling_says() {
        for (text, version, precision) in [
            ("7.4.1", Some("7.4.1"), Release),
            ("bazelbuild/7.4.1", Some("7.4.1"), Release),
            ("fork/7.4.1", Some("7.4.1"), Series),
            ("fork/1.2.3", None, Nothing),
            ("8.0.0rc2", Some("8.0.0"), Series),
            ("8.x", Some("8"), Series),
            ("8.*", Some("8"), Series),
            ("9.0.0-pre.20250101.1", Some("9.0.0"), Nothing),
            ("latest", Some("9"), Newest),
            ("last_green", Some("9"), Newest),
            ("latest-2", Some("9"), Nothing),
            ("8346ea4cfdd9fbd170d51a528fee26f912dad2d5", None, Nothing),
            ("/opt/bazel/7.4.1", None, Nothing),
        ] {
            let (found, how_much) = super::read(text);
            let found = found.map(|it| it.to_string());
            assert_eq!((found.as_deref(), how_much), (version, precision), "{text}");
        }
    }
}
