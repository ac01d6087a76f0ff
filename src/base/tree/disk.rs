//! Files on disk. Each folder is listed once.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, RwLock};
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::{Entry, Kind, Tree, find};

pub(crate) struct DiskTree {
    root: Utf8PathBuf,
    listings: RwLock<FxHashMap<String, Arc<[Entry]>>>,
}

impl DiskTree {
    pub(crate) fn new(root: &Utf8Path) -> Self {
        Self {
            root: root.to_owned(),
            listings: RwLock::default(),
        }
    }

    fn listed(&self, folder: &str) -> Option<Arc<[Entry]>> {
        self.listings.read().unwrap().get(folder).cloned()
    }

    fn follow(&self, folder: &str, link: &std::path::Path) -> Option<Kind> {
        if !fs::metadata(link).ok()?.is_dir() {
            return Some(Kind::File);
        }
        let target = link.canonicalize().ok()?;
        // Bazel's convenience links lead to its output tree, which it never reads as source.
        // They may have any name and lie in any folder.
        let is_output = |path: &std::path::Path| path.iter().any(|part| part == "execroot");
        if is_output(&target) && !is_output(self.root.as_std_path()) {
            return None;
        }
        let mut route = Utf8Path::new(folder)
            .ancestors()
            .filter_map(|step| self.root.join(step).canonicalize().ok());
        let is_loop = route.any(|step| step.starts_with(&target));
        Some(if is_loop { Kind::Loop } else { Kind::Folder })
    }
}

impl Tree for DiskTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        if let Some(entries) = self.listed(folder) {
            return Ok(entries);
        }
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.root.join(folder))? {
            let entry = entry?;
            let file_type = entry.file_type()?;
            let kind = match file_type {
                kind if kind.is_symlink() => self.follow(folder, &entry.path()),
                kind if kind.is_dir() => Some(Kind::Folder),
                kind => kind.is_file().then_some(Kind::File),
            };
            entries.extend(kind.map(|kind| Entry {
                name: entry.file_name().to_string_lossy().into(),
                kind,
                is_link: file_type.is_symlink(),
            }));
        }
        entries.sort_unstable();
        let entries = Arc::<[Entry]>::from(entries);
        let mut listings = self.listings.write().unwrap();
        listings.insert(folder.to_owned(), entries.clone());
        Ok(entries)
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        fs::read(self.root.join(file))
    }

    fn is_executable(&self, file: &str) -> Option<bool> {
        let about = fs::metadata(self.root.join(file)).ok()?;
        Some(about.permissions().mode() & 0o100 != 0)
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(entries) = self.listed(folder).filter(|_| !path.is_empty()) {
            return find(&entries, name);
        }
        let is_folder = fs::metadata(self.root.join(path)).ok()?.is_dir();
        Some(if is_folder { Kind::Folder } else { Kind::File })
    }
}
