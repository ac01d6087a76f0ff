//! A tree in which some paths lead into other trees, as symbolic links would.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use super::{Entry, Kind, Subtree, Tree};
use crate::base::label::{below, splits};

pub(crate) struct MountedTree {
    pub(crate) base: Arc<dyn Tree>,
    /// What each path leads to, which is a file or a folder. It hides what `base` has there.
    pub(crate) mounts: BTreeMap<String, Subtree>,
}

impl MountedTree {
    /// The innermost mount that holds `path`, and the path within it.
    fn mount_of<'a>(&self, path: &'a str) -> Option<(&Subtree, &'a str)> {
        let mut candidates = [(path, "")]
            .into_iter()
            .chain(splits(path))
            .chain([("", path)]);
        candidates.find_map(|(mount, rest)| Some((self.mounts.get(mount)?, rest)))
    }

    /// The mounts inside a folder, each with its path from there.
    fn mounts_in<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a Subtree)> {
        let from_there = self.mounts.range(folder.to_owned()..);
        let alike = from_there.take_while(move |(path, _)| path.starts_with(folder));
        let inside = alike.filter_map(move |(path, mount)| Some((below(path, folder)?, mount)));
        inside.filter(|(path, _)| !path.is_empty())
    }
}

impl Tree for MountedTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        let listed = match self.mount_of(folder) {
            Some((mount, rest)) => mount.list(rest),
            None => self.base.list(folder),
        };
        if self.mounts_in(folder).next().is_none() {
            return listed;
        }
        let listed = listed.unwrap_or_default();
        let mut entries: BTreeMap<_, _> = listed.iter().map(|it| (&*it.name, it.clone())).collect();
        for (path, mount) in self.mounts_in(folder) {
            let name = path.split('/').next().unwrap_or(path);
            let is_link = name == path;
            match if is_link {
                mount.kind("")
            } else {
                Some(Kind::Folder)
            } {
                Some(kind) => entries.insert(
                    name,
                    Entry {
                        name: name.into(),
                        kind,
                        is_link,
                    },
                ),
                None => entries.remove(name),
            };
        }
        Ok(entries.into_values().collect())
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        match self.mount_of(file) {
            Some((mount, rest)) => mount.read(rest),
            None => self.base.read(file),
        }
    }

    fn is_executable(&self, file: &str) -> Option<bool> {
        match self.mount_of(file) {
            Some((mount, rest)) => mount.is_executable(rest),
            None => self.base.is_executable(file),
        }
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        let kind = match self.mount_of(path) {
            Some((mount, rest)) => mount.kind(rest),
            None => self.base.kind(path),
        };
        kind.or_else(|| self.mounts_in(path).next().map(|_| Kind::Folder))
    }
}
