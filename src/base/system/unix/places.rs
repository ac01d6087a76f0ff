//! Where Bazel and other programs keep their files.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::paths::{Slashed, from_variable, home};

pub(crate) fn system_rc() -> Utf8PathBuf {
    "/etc/bazel.bazelrc".into()
}

/// The folder in which programs keep their caches for this user.
pub(crate) fn user_caches() -> Option<Utf8PathBuf> {
    let in_home = if cfg!(target_os = "macos") {
        "Library/Caches"
    } else {
        ".cache"
    };
    from_variable("XDG_CACHE_HOME").or_else(|| Some(home()?.child(in_home)))
}

/// The folders that may hold Bazel's `_bazel_USER`. On macOS, Bazel 9 moved it out of the last.
pub(crate) fn output_roots() -> Vec<Utf8PathBuf> {
    let in_home = |folder| Some(home()?.child(folder));
    let caches = [
        from_variable("XDG_CACHE_HOME"),
        in_home("Library/Caches"),
        in_home(".cache"),
    ];
    let in_caches = caches.into_iter().flatten().map(|it| it.child("bazel"));
    in_caches.chain(["/private/var/tmp".into()]).collect()
}

/// The name of a workspace's output base, or `None` if it can only be searched for.
#[expect(clippy::unnecessary_wraps, reason = "Windows has no answer")]
pub(crate) fn output_base_name(workspace: &Utf8Path) -> Option<String> {
    Some(format!("{:x}", md5::compute(workspace.as_str())))
}

pub(crate) fn is_null_device(path: &str) -> bool {
    path == "/dev/null"
}
