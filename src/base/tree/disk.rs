//! Files on disk. Each folder is listed once.

use std::sync::{Arc, OnceLock, RwLock};
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::{Entry, Kind, Tree, find};
use crate::base::paths::{Slashed, as_text};
use crate::base::system;

pub(crate) struct DiskTree {
    root: Utf8PathBuf,
    listings: RwLock<FxHashMap<String, Arc<[Entry]>>>,
    ignores_case: OnceLock<bool>,
}

impl DiskTree {
    pub(crate) fn new(root: &Utf8Path) -> Self {
        Self {
            root: root.to_owned(),
            listings: RwLock::default(),
            ignores_case: OnceLock::new(),
        }
    }

    fn listed(&self, folder: &str) -> Option<Arc<[Entry]>> {
        self.listings.read().unwrap().get(folder).cloned()
    }

    /// Whether the disk finds a file under a spelling that it does not list, as is usual on macOS
    /// and Windows.
    pub(super) fn ignores_case(&self) -> bool {
        let probe = || {
            let entries = self.list("").ok()?;
            let mut spellings = (entries.iter())
                .flat_map(|it| [it.name.to_ascii_lowercase(), it.name.to_ascii_uppercase()]);
            let unlisted = spellings.find(|it| find(&entries, it).is_none())?;
            Some(self.root.child(unlisted).exists())
        };
        *self.ignores_case.get_or_init(|| probe() == Some(true))
    }

    fn follow(&self, folder: &str, link: &std::path::Path) -> Option<Kind> {
        if !fs::metadata(link).ok()?.is_dir() {
            return Some(Kind::File);
        }
        let target = as_text(&link.canonicalize().ok()?);
        // Bazel's convenience links lead to its output tree, which it never reads as source.
        // They may have any name and lie in any folder.
        let is_output = |path: &Utf8Path| path.iter().any(|part| part == "execroot");
        if is_output(&target) && !is_output(&self.root) {
            return None;
        }
        let mut route = Utf8Path::new(folder)
            .ancestors()
            .filter_map(|step| self.root.child(step).real().ok());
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
        for entry in fs::read_dir(self.root.child(folder))? {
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
        fs::read(self.root.child(file))
    }

    fn is_executable(&self, file: &str) -> Option<bool> {
        let about = fs::metadata(self.root.child(file)).ok()?;
        Some(system::executable_bit(&about) != Some(false))
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if let Some(entries) = self.listed(folder).filter(|_| !path.is_empty()) {
            let found = find(&entries, name);
            // Bazel asks the disk, which may know the file by another spelling.
            if found.is_some() || !self.ignores_case() {
                return found;
            }
        }
        let is_folder = fs::metadata(self.root.child(path)).ok()?.is_dir();
        Some(if is_folder { Kind::Folder } else { Kind::File })
    }
}
