//! The workspace that the `macro_test` rule lays out among its runfiles.
//!
//! `workspace/` has the declared files of the test's repository, and `external/` those of others,
//! as in an output base.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use camino::Utf8Path;

use crate::base::diagnostic::Result;
use crate::base::paths::{self, Slashed};
use crate::base::tree::{DiskTree, Entry, Kind, Tree};
use crate::interp;
use crate::workspace::{Options, Root, Workspace};

pub(crate) fn open(options: &Options, stage: &Utf8Path) -> Result<Workspace> {
    // Settings give repositories paths such as `../..`, which must not lead to some folder of the
    // runfiles.
    let root = Root {
        path: paths::absolute(stage.child("nowhere")).unwrap_or_default(),
        folder: String::new(),
    };
    let options = Options {
        output_base: Some(stage.to_owned()),
        is_staged: true,
        ..options.clone()
    };
    let tree = Staged(DiskTree::new(&stage.child("workspace")));
    interp::open_tree(&options, root, Arc::new(tree))
}

/// What to tell someone whose test fails only under Bazel.
pub(crate) fn advice(target: &str) -> String {
    format!(
        "{target} sees only the settings, and its `srcs` and `deps`, which must hold each file that the tests load"
    )
}

struct Staged(DiskTree);

impl Staged {
    /// Bazel has provided the repositories whose folders are not here, so they need no setting.
    fn without_absent_repos(&self, settings: &[u8]) -> Option<Vec<u8>> {
        let mut settings: toml::Table = toml::from_slice(settings).ok()?;
        let repos = settings.get_mut("repos")?.as_table_mut()?;
        let is_folder = |path: &str| self.kind(path) == Some(Kind::Folder);
        repos.retain(|_, path| path.as_str().is_none_or(is_folder));
        Some(settings.to_string().into_bytes())
    }
}

impl Tree for Staged {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        if folder.split('/').any(|name| name == "..") {
            Err(ErrorKind::NotFound.into())
        } else {
            self.0.list(folder)
        }
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        let bytes = self.0.read(file)?;
        Ok(if file == "bzlgen.toml" {
            self.without_absent_repos(&bytes).unwrap_or(bytes)
        } else {
            bytes
        })
    }
}
