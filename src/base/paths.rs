//! Paths on this machine, spelled with `/` on every system.
//!
//! bzlgen compares paths as text, makes labels of them and prints them. So on Windows it spells
//! them as Bazel does, such as `C:/src/project`. `clippy.toml` bans the methods that would not.

#![expect(clippy::disallowed_methods, reason = "their replacements are here")]

use std::path::Path;
use std::{env, io};

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::system;

pub(crate) trait Slashed {
    /// Adds a relative path to this one. An absolute path replaces it.
    fn child(&self, path: impl AsRef<Utf8Path>) -> Utf8PathBuf;

    /// The absolute path with no links in it. The file must exist.
    fn real(&self) -> io::Result<Utf8PathBuf>;

    /// The target of a symbolic link, as the link spells it.
    fn link_target(&self) -> io::Result<Utf8PathBuf>;

    /// The folder that holds this path, which for a bare name is the empty path.
    fn folder(&self) -> &Utf8Path;

    /// The path of each entry of this folder, in no order. A folder that cannot be read has none.
    fn children(&self) -> Vec<Utf8PathBuf>;
}

impl Slashed for Utf8Path {
    fn child(&self, path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        system::with_slashes(self.join(path))
    }

    fn real(&self) -> io::Result<Utf8PathBuf> {
        self.canonicalize_utf8().map(system::with_slashes)
    }

    fn link_target(&self) -> io::Result<Utf8PathBuf> {
        self.read_link_utf8().map(system::with_slashes)
    }

    fn folder(&self) -> &Utf8Path {
        self.parent().unwrap_or(self)
    }

    fn children(&self) -> Vec<Utf8PathBuf> {
        let entries = self.read_dir_utf8().into_iter().flatten().flatten();
        entries.map(|it| self.child(it.file_name())).collect()
    }
}

/// A path from the current folder as an absolute one. Links are not followed.
pub(crate) fn absolute(path: impl AsRef<Utf8Path>) -> io::Result<Utf8PathBuf> {
    camino::absolute_utf8(path.as_ref()).map(system::with_slashes)
}

/// An absolute path with no links in the part of it that exists.
pub(crate) fn real_so_far(path: &Utf8Path) -> Utf8PathBuf {
    let from = |start: &Utf8Path| Some(start.real().ok()?.child(path.strip_prefix(start).ok()?));
    normalised(path.ancestors().find_map(from).as_deref().unwrap_or(path))
}

/// A path as text, with a replacement for each byte that is not UTF-8.
pub(crate) fn as_text(path: &Path) -> Utf8PathBuf {
    system::with_slashes(path.to_string_lossy().into_owned().into())
}

/// Removes `.` and `..` from a path without looking at the disk: `a/./b/../c` becomes `a/c`, and
/// `.` becomes the empty path.
pub(crate) fn normalised(path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
    let clean = Utf8PathBuf::try_from(path_clean::clean(path.as_ref())).unwrap_or_default();
    if clean == "." {
        Utf8PathBuf::new()
    } else {
        system::with_slashes(clean)
    }
}

/// The path in an environment variable, unless that is unset or empty.
pub(crate) fn from_variable(name: &str) -> Option<Utf8PathBuf> {
    let text = env::var(name).ok().filter(|it| !it.is_empty())?;
    Some(system::with_slashes(text.into()))
}

/// The user's home folder. Bazel lets `HOME` decide on Windows too.
pub(crate) fn home() -> Option<Utf8PathBuf> {
    from_variable("HOME").or_else(|| Some(as_text(&env::home_dir()?)))
}

/// The path in a text that may be a `file://` address. Such an address has a `/` before a drive.
pub(crate) fn without_file_scheme(text: &str) -> &str {
    let Some(path) = text.strip_prefix("file://") else {
        return text;
    };
    let from_drive = path.strip_prefix('/');
    (from_drive.filter(|it| Utf8Path::new(it).is_absolute())).unwrap_or(path)
}
