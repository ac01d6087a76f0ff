//! A tree with some of its files taken from another.

use std::io;
use std::sync::{Arc, LazyLock};

use camino::{Utf8Path, Utf8PathBuf};

use super::changes::Changes;
use super::{Entry, Kind, Tree};
use crate::base::paths::{Slashed, normalised};

type Deferred = Box<dyn FnOnce() -> Arc<dyn Tree> + Send>;

pub(crate) struct PatchedTree {
    root: Utf8PathBuf,
    base: Arc<dyn Tree>,
    /// The paths that are read from `patch` rather than from `base`.
    changes: Arc<Changes>,
    /// The other tree is opened on first use, since listing a revision takes time.
    patch: Arc<LazyLock<Arc<dyn Tree>, Deferred>>,
}

impl PatchedTree {
    pub(crate) fn new(
        root: &Utf8Path,
        base: Arc<dyn Tree>,
        changes: Arc<Changes>,
        patch: Deferred,
    ) -> Self {
        Self {
            root: root.to_owned(),
            base,
            changes,
            patch: Arc::new(LazyLock::new(patch)),
        }
    }

    fn full(&self, path: &str) -> String {
        normalised(self.root.child(path)).into_string()
    }

    fn choose(&self, differs: bool) -> &dyn Tree {
        if differs { &***self.patch } else { &*self.base }
    }
}

impl Tree for PatchedTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        self.choose(self.changes.reshaping(&self.full(folder)).is_some())
            .list(folder)
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        self.choose(self.changes.of_file(&self.full(file)).is_some())
            .read(file)
    }

    fn is_executable(&self, file: &str) -> Option<bool> {
        let is_same = self.changes.of_file(&self.full(file)).is_none();
        self.base.is_executable(file).filter(|_| is_same)
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        self.choose(self.changes.reshaping(&self.full(path)).is_some())
            .kind(path)
    }

    fn elsewhere(&self, folder: &Utf8Path) -> Arc<dyn Tree> {
        let base = self.base.elsewhere(folder);
        let patch = self.patch.clone();
        let place = folder.to_owned();
        let deferred = Box::new(move || patch.elsewhere(&place));
        Arc::new(Self::new(folder, base, self.changes.clone(), deferred))
    }
}
