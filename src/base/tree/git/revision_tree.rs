//! A git revision as a `Tree`.

use std::sync::{Arc, RwLock};
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::revision::{Folder, Node, Place, Revision};
use crate::base::paths::Slashed;
use crate::base::tree::{DiskTree, Entry, Kind, Tree, find};

/// A folder as it would be with a revision checked out, which leaves ignored files where they are.
pub(crate) struct RevisionTree {
    revision: Arc<Revision>,
    root: Utf8PathBuf,
    disk: Arc<DiskTree>,
    listings: RwLock<FxHashMap<String, Arc<[Entry]>>>,
}

impl RevisionTree {
    pub(crate) fn new(revision: &Arc<Revision>, root: &Utf8Path) -> Self {
        Self {
            revision: revision.clone(),
            root: root.to_owned(),
            disk: revision.checkout.disk(root),
            listings: RwLock::default(),
        }
    }

    fn entries(&self, folder: &str, nodes: &Folder) -> Arc<[Entry]> {
        let on_disk = self.disk.list(folder).unwrap_or_default();
        let tracked = nodes.iter().filter_map(|(name, node)| {
            let kind = match node {
                Node::File(_) => Kind::File,
                Node::Folder(_) | Node::Submodule(..) => Kind::Folder,
                Node::Link(_) => self.follow(folder, name)?,
            };
            Some(Entry {
                name: name.clone(),
                kind,
                is_link: matches!(node, Node::Link(_)),
            })
        });
        let ignored = on_disk.iter().filter(|entry| {
            !nodes.contains_key(&entry.name) && self.follow(folder, &entry.name).is_some()
        });
        let mut entries: Vec<_> = tracked.chain(ignored.cloned()).collect();
        entries.sort();
        entries.into()
    }

    fn follow(&self, folder: &str, name: &str) -> Option<Kind> {
        let path = self.root.child(folder).child(name);
        let target = match self.revision.find(&path).ok()? {
            (Place::File(_), _) => return Some(Kind::File),
            (Place::Disk, real) if !fs::metadata(&real).ok()?.is_dir() => return Some(Kind::File),
            (_, real) => real,
        };
        let mut route = Utf8Path::new(folder)
            .ancestors()
            .filter_map(|step| self.revision.find(&self.root.child(step)).ok());
        let is_loop = route.any(|(_, step)| step.starts_with(&target));
        Some(if is_loop { Kind::Loop } else { Kind::Folder })
    }
}

impl Tree for RevisionTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        if let Some(entries) = self.listings.read().unwrap().get(folder) {
            return Ok(entries.clone());
        }
        let path = self.root.child(folder);
        let checkout = &self.revision.checkout;
        let entries = match self.revision.find(&path)? {
            (Place::Folder(nodes), _) => self.entries(folder, nodes),
            (Place::File(_), _) => return Err(io::ErrorKind::NotADirectory.into()),
            (Place::Disk, real) if real == path => self.disk.list(folder)?,
            (Place::Disk, real) => checkout.disk(&real).list("")?,
        };
        let mut listings = self.listings.write().unwrap();
        listings.insert(folder.to_owned(), entries.clone());
        Ok(entries)
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        match self.revision.find(&self.root.child(file))? {
            (Place::File(object), real) => self.revision.contents(object, &real),
            (Place::Folder(_), _) => Err(io::ErrorKind::IsADirectory.into()),
            (Place::Disk, real) => fs::read(real),
        }
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        match path.rsplit_once('/').unwrap_or(("", path)) {
            (_, "" | "..") => self.list(path).ok().map(|_| Kind::Folder),
            (folder, name) => find(&self.list(folder).ok()?, name).or_else(|| {
                let ignores_case = self.revision.checkout.ignores_case;
                ignores_case.then(|| self.follow(folder, name))?
            }),
        }
    }

    fn elsewhere(&self, folder: &Utf8Path) -> Arc<dyn Tree> {
        match self.revision.find(folder) {
            Ok((Place::Disk, real)) => self.revision.checkout.disk(&real),
            _ => Arc::new(Self::new(&self.revision, folder)),
        }
    }
}
