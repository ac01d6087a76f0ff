//! The working tree as a `Tree`, with the line ends that git would store.

use std::io;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use memchr::memmem;

use super::revision::{Place, Revision};
use crate::base::paths::Slashed;
use crate::base::tree::{DiskTree, Entry, Kind, Tree};

/// A folder on disk, without the carriage returns that git would remove before comparing it with
/// `base`.
pub(crate) struct WorkingTree {
    base: Arc<Revision>,
    root: Utf8PathBuf,
    disk: Arc<DiskTree>,
}

impl WorkingTree {
    pub(crate) fn new(base: &Arc<Revision>, root: &Utf8Path) -> Self {
        Self {
            base: base.clone(),
            root: root.to_owned(),
            disk: base.checkout.disk(root),
        }
    }

    fn is_converted(&self, file: &str) -> io::Result<bool> {
        let path = self.root.child(file);
        match self.base.find(&path) {
            Ok((Place::Disk, _)) => return Ok(false),
            // Git leaves a file alone that was committed with CRLF.
            Ok((Place::File(object), real)) if has_crlf(&self.base.read(object, &real)?) => {
                return Ok(false);
            }
            _ => {}
        }
        let real = path.real()?;
        match self.base.checkout.owner(&real) {
            Some((owner, inside)) => owner.converts_line_ends(inside),
            None => Ok(false),
        }
    }
}

impl Tree for WorkingTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        self.disk.list(folder)
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        let bytes = self.disk.read(file)?;
        if !has_crlf(&bytes) || !self.is_converted(file)? {
            return Ok(bytes);
        }
        let mut converted = Vec::with_capacity(bytes.len());
        let mut start = 0;
        for end in memmem::find_iter(&bytes, "\r\n").chain([bytes.len()]) {
            converted.extend_from_slice(&bytes[start..end]);
            start = end + 1;
        }
        Ok(converted)
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        self.disk.kind(path)
    }

    fn elsewhere(&self, folder: &Utf8Path) -> Arc<dyn Tree> {
        match self.base.find(folder) {
            Ok((Place::Disk, real)) => self.base.checkout.disk(&real),
            _ => Arc::new(Self::new(&self.base, folder)),
        }
    }
}

fn has_crlf(bytes: &[u8]) -> bool {
    memmem::find(bytes, b"\r\n").is_some()
}
