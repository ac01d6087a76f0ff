//! One way to read files, whether they are on disk, in git or in memory.

pub(crate) mod changes;
mod disk;
pub(crate) mod git;
pub(crate) mod links;
mod live;
mod memory;
mod mounted;
mod observed;
mod patched;

use std::io;
use std::sync::Arc;

use camino::Utf8Path;
pub(crate) use disk::DiskTree;
pub(crate) use live::{LiveFiles, Outdated};
pub(crate) use memory::MemoryTree;
pub(crate) use mounted::MountedTree;
pub(crate) use observed::Observations;
pub(crate) use patched::PatchedTree;

use crate::base::label::join;

/// The type of a file, after following symbolic links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    File,
    Folder,
    /// A link to a folder that holds it, which no walk could finish.
    Loop,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    pub(crate) name: Box<str>,
    pub(crate) kind: Kind,
    pub(crate) is_link: bool,
}

/// A read-only tree of files. Paths are relative to its root, which is `""`, with `/` between
/// names.
pub(crate) trait Tree: Send + Sync {
    /// Lists a folder's entries, sorted by name. Dangling links are left out.
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>>;

    fn read(&self, file: &str) -> io::Result<Vec<u8>>;

    fn kind(&self, path: &str) -> Option<Kind> {
        if path.is_empty() {
            return self.list(path).ok().map(|_| Kind::Folder);
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        find(&self.list(folder).ok()?, name)
    }

    /// Whether a file may be run, or `None` if that is not known. In a tree that keeps no modes,
    /// none may.
    fn is_executable(&self, _file: &str) -> Option<bool> {
        Some(false)
    }

    /// Opens another folder by its absolute path. If this tree is a git revision and the checkout
    /// holds that folder, the result is at the same revision.
    fn elsewhere(&self, folder: &Utf8Path) -> Arc<dyn Tree> {
        Arc::new(DiskTree::new(folder))
    }
}

fn find(entries: &[Entry], name: &str) -> Option<Kind> {
    let found = entries.binary_search_by(|entry| (*entry.name).cmp(name));
    Some(entries[found.ok()?].kind)
}

/// A folder of another tree.
pub(crate) struct Subtree {
    pub(crate) parent: Arc<dyn Tree>,
    pub(crate) folder: String,
}

impl Tree for Subtree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        self.parent.list(&join(&self.folder, folder))
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        self.parent.read(&join(&self.folder, file))
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        self.parent.kind(&join(&self.folder, path))
    }

    fn is_executable(&self, file: &str) -> Option<bool> {
        self.parent.is_executable(&join(&self.folder, file))
    }
}
