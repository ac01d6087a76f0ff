//! What can be known of the workspace before a change, if only the names of its files are given.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::diagnostic::Result;
use crate::base::paths::Slashed;
use crate::base::tree::changes::{Changes, Edit};
use crate::base::tree::{MemoryTree, MountedTree, Subtree};
use crate::interp;
use crate::model::Package;
use crate::workspace::{BUILD_FILES, Root, Workspace};

/// Opens the workspace as if each named file were new, and with each deleted one back in place. A
/// package that is the same there does not depend on whether those files exist.
pub(super) fn open_toggled(workspace: &Workspace, changes: &Changes) -> Result<Workspace> {
    let empty = Arc::new(MemoryTree::new([("empty".to_owned(), Cow::default())]));
    // If a package is new, its old files were in the globs of the package above it.
    let is_in_named_package = |file: &str| {
        let package = workspace.main.label_of(file).package_id();
        let mut build_files = BUILD_FILES.iter().map(|name| package.label(name).path());
        build_files
            .any(|it| it != file && changes.of_file(workspace.root.child(it).as_str()).is_some())
    };
    let mut mounts = BTreeMap::new();
    for (path, change) in changes.iter() {
        let inside = path
            .strip_prefix(&workspace.root)
            .map_or("", |it| it.as_str());
        let name = match change.edit {
            _ if inside.is_empty() => continue,
            Edit::Deleted => "empty",
            _ if is_in_named_package(inside) => continue,
            _ => "absent",
        };
        let mount = Subtree {
            parent: empty.clone(),
            folder: name.to_owned(),
        };
        mounts.insert(inside.to_owned(), mount);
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
