//! The working tree of a sparse checkout as a `Tree`, with the files that it leaves out.

use std::sync::Arc;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use super::revision::Revision;
use super::{Checkout, RevisionTree};
use crate::base::diagnostic::Result;
use crate::base::paths::Slashed;
use crate::base::tree::{DiskTree, Entry, Kind, Tree};

/// A folder as it would be after `git sparse-checkout disable`.
pub(crate) struct SparseTree {
    index: Arc<Revision>,
    root: Utf8PathBuf,
    disk: Arc<DiskTree>,
    stored: RevisionTree,
}

impl SparseTree {
    pub(crate) fn new(checkout: &Arc<Checkout>, root: &Utf8Path) -> Result<Self> {
        Ok(Self::at(&Revision::of_index(checkout)?, root))
    }

    fn at(index: &Arc<Revision>, root: &Utf8Path) -> Self {
        Self {
            index: index.clone(),
            root: root.to_owned(),
            disk: index.checkout.disk(root),
            stored: RevisionTree::new(index, root),
        }
    }
}

impl Tree for SparseTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        match (self.disk.list(folder), self.stored.list(folder)) {
            (Ok(on_disk), Ok(stored)) => {
                let mut entries = [on_disk, stored].concat();
                entries.sort_by(|one, other| one.name.cmp(&other.name));
                entries.dedup_by(|one, other| one.name == other.name);
                Ok(entries.into())
            }
            (on_disk, stored) => on_disk.or(stored),
        }
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        self.disk.read(file).or_else(|_| {
            // A link that is left out may lead to a file that is on disk, and edited.
            let (_, real) = self.index.find(&self.root.child(file))?;
            fs::read(real).or_else(|_| self.stored.read(file))
        })
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        self.disk.kind(path).or_else(|| self.stored.kind(path))
    }

    fn elsewhere(&self, folder: &Utf8Path) -> Arc<dyn Tree> {
        if folder.starts_with(&self.index.checkout.repository.top) {
            Arc::new(Self::at(&self.index, folder))
        } else {
            self.index.checkout.disk(folder)
        }
    }
}
