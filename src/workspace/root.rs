//! Finding the workspace's root.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::{Slashed, from_variable};

/// A folder with one of these files is the root of a repository.
pub(crate) const ROOT_MARKERS: [&str; 4] =
    ["MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.bazel"];

/// A workspace's root folder. The default has an empty path, for a workspace held in memory.
#[derive(Clone, Default)]
pub(crate) struct Root {
    /// The root's absolute path, with no symbolic links in it.
    pub(crate) path: Utf8PathBuf,
    /// The user's current folder, relative to the root. It is empty if the user is outside the
    /// root.
    pub(crate) folder: String,
}

impl Root {
    pub(crate) fn find(given: Option<&Utf8Path>) -> Result<Self> {
        Self::search(given)?.ok_or_else(|| {
            Diagnostic::error(
                "not in a Bazel workspace: no folder from here upward has MODULE.bazel, REPO.bazel or WORKSPACE",
            )
            .help("run bzlgen inside one, or name its root with `--workspace`")
        })
    }

    /// Finds the root: the given folder, or else the nearest workspace around the current folder.
    pub(crate) fn search(given: Option<&Utf8Path>) -> Result<Option<Self>> {
        // `bazel run` starts a program in its runfiles, and says where the user is.
        let bazel_root = from_variable("BUILD_WORKSPACE_DIRECTORY");
        let start = bazel_root
            .as_ref()
            .map(|root| from_variable("BUILD_WORKING_DIRECTORY").unwrap_or_else(|| root.clone()));
        let here = real(start.as_deref().unwrap_or(".".into()))?;
        let path = match (given.or(bazel_root.as_deref()), Self::around(&here)) {
            (Some(folder), _) => real(&here.child(folder)).map_err(|_| not_a_folder(folder))?,
            (None, Some(nearest)) => nearest.to_owned(),
            (None, None) => return Ok(None),
        };
        let folder = here.strip_prefix(&path).unwrap_or("".into()).to_string();
        Ok(Some(Self { path, folder }))
    }

    /// The nearest root at or above a folder.
    pub(crate) fn around(folder: &Utf8Path) -> Option<&Utf8Path> {
        let is_root = |it: &&Utf8Path| ROOT_MARKERS.iter().any(|name| it.child(name).is_file());
        folder.ancestors().find(is_root)
    }
}

fn real(folder: &Utf8Path) -> Result<Utf8PathBuf> {
    let path = folder
        .real()
        .map_err(|error| Diagnostic::error(format!("cannot open `{folder}`: {error}")))?;
    if path.is_dir() {
        Ok(path)
    } else {
        Err(not_a_folder(folder))
    }
}

fn not_a_folder(path: &Utf8Path) -> Diagnostic {
    Diagnostic::error(format!("the workspace `{path}` is not a folder"))
}
