//! What can be known of the workspace before a change, if only the names of its files are given.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::packages::is_build_file;
use crate::base::diagnostic::Result;
use crate::base::tree::changes::{Changes, Edit};
use crate::base::tree::{MemoryTree, MountedTree, Subtree};
use crate::graph::change::is_read_by_bazel;
use crate::interp;
use crate::model::Package;
use crate::workspace::{Root, Workspace};

/// Opens the workspace as if each named file were new, and with each deleted one back in place. A
/// package that is the same there does not depend on whether those files exist.
pub(super) fn open_toggled(workspace: &Workspace, changes: &Changes) -> Result<Workspace> {
    let empty = Arc::new(MemoryTree::new([("empty".to_owned(), Cow::default())]));
    let mut mounts = BTreeMap::new();
    for (path, change) in changes.iter() {
        if let Ok(inside) = path.strip_prefix(&workspace.root)
            && (is_build_file(path) || !is_read_by_bazel(workspace, path))
        {
            let name = match change.edit {
                Edit::Deleted => "empty",
                _ => "absent",
            };
            let mount = Subtree {
                parent: empty.clone(),
                folder: name.to_owned(),
            };
            mounts.insert(inside.to_string(), mount);
        }
    }
    let root = Root {
        path: workspace.root.clone(),
        folder: workspace.folder.clone(),
    };
    let base = workspace.main.tree.clone();
    let mut options = workspace.options.clone();
    options.settings = Some(workspace.settings.clone());
    interp::open_tree(&options, root, Arc::new(MountedTree { base, mounts }))
}

/// Whether comparing a package with its `toggled` form shows all that the change may have done. It
/// does not if the globs differ in several files, since some may be new and others not.
pub(super) fn shows_all(toggled: &Package, package: &Package) -> bool {
    let mut differing = BTreeSet::new();
    for (old, new) in toggled.reads.globs.iter().zip(&package.reads.globs) {
        let [old, new] = [old, new].map(BTreeSet::from_iter);
        differing.extend(old.symmetric_difference(&new).copied());
    }
    toggled.reads.globs.len() == package.reads.globs.len() && differing.len() < 2
}
