//! Where Bazel and other programs keep their files.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::paths::{Slashed, from_variable, home};

pub(crate) fn system_rc() -> Utf8PathBuf {
    let folder = from_variable("ProgramData").unwrap_or("C:/ProgramData".into());
    folder.child("bazel.bazelrc")
}

/// The folder in which programs keep their caches for this user.
pub(crate) fn user_caches() -> Option<Utf8PathBuf> {
    from_variable("LOCALAPPDATA")
}

/// The folders that may hold Bazel's `_bazel_USER`.
pub(crate) fn output_roots() -> Vec<Utf8PathBuf> {
    Vec::from_iter(home())
}

/// The name of a workspace's output base, or `None` if it can only be searched for. Here Bazel
/// takes it from the path as the shell spelled it, and one folder has many spellings.
pub(crate) fn output_base_name(_workspace: &Utf8Path) -> Option<String> {
    None
}

/// Bazel takes Unix's name too.
pub(crate) fn is_null_device(path: &str) -> bool {
    path == "/dev/null" || path.eq_ignore_ascii_case("NUL")
}
