//! Files held in memory.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use super::{Entry, Kind, Tree};
use crate::base::label::below;

#[derive(Default)]
pub(crate) struct MemoryTree {
    /// The files by path. A path that ends with a slash is a folder, which may be empty.
    files: BTreeMap<String, Cow<'static, [u8]>>,
    programs: BTreeSet<String>,
}

impl MemoryTree {
    pub(crate) fn new(files: impl IntoIterator<Item = (String, Cow<'static, [u8]>)>) -> Self {
        Self {
            files: files.into_iter().collect(),
            programs: BTreeSet::new(),
        }
    }

    /// Marks some of the files as executable.
    pub(crate) fn with_programs(self, programs: BTreeSet<String>) -> Self {
        Self { programs, ..self }
    }

    pub(crate) fn with_folders(mut self, folders: Vec<String>) -> Self {
        let inner = folders.into_iter().filter(|path| !path.is_empty());
        self.files
            .extend(inner.map(|path| (path + "/", Cow::default())));
        self
    }
}

impl Tree for MemoryTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        let mut entries = BTreeSet::new();
        let from_there = self.files.range(folder.to_owned()..).map(|(path, _)| path);
        let alike = from_there.take_while(|path| path.starts_with(folder));
        let inside = alike.filter_map(|path| below(path, folder));
        for rest in inside.filter(|rest| !rest.is_empty()) {
            let name = rest.split('/').next().unwrap_or(rest);
            let is_file = name == rest;
            entries.insert(Entry {
                name: name.into(),
                kind: if is_file { Kind::File } else { Kind::Folder },
                is_link: false,
            });
        }
        if entries.is_empty()
            && !folder.is_empty()
            && !self.files.contains_key(&format!("{folder}/"))
        {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(entries.into_iter().collect())
    }

    fn is_executable(&self, file: &str) -> Option<bool> {
        Some(self.programs.contains(file))
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        Ok(self
            .files
            .get(file)
            .ok_or(io::ErrorKind::NotFound)?
            .to_vec())
    }
}
