//! The folder in which `fetch` keeps what it made, for every workspace of a user.
//!
//! | Path below `v1` | Holds |
//! | --- | --- |
//! | `downloads/` | each downloaded file, by its checksum |
//! | `made/KEY/ID/` | the files of one result, such as a repository |
//! | `made/KEY/ID.json` | the record of that result |
//! | `latest` | the path of the newest record, by which `bzlgen lsp` notices a fetch |
//!
//! A key is a digest of all that was known before the work began. One key can have several results,
//! since the work may read more, and the record says what it read. The record is written last and
//! atomically, so files without one are never used.

use std::fs::{self, File};
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sha256;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::{self, cannot_write};
use crate::base::paths::{Slashed, absolute, from_variable, normalised};
use crate::base::system::user_caches;

#[derive(Clone)]
pub(crate) struct Store {
    root: Utf8PathBuf,
}

/// A result that is being made. Unless it is committed, dropping it removes its files.
pub(crate) struct Draft {
    pub(crate) folder: Utf8PathBuf,
    is_committed: bool,
    latest_record: Utf8PathBuf,
    /// The lock keeps other runs from making the same result at the same time.
    _lock: File,
}

impl Store {
    /// The store of `BZLGEN_STORE`, or else the one in the user's cache folder, if there is one.
    pub(crate) fn of_user() -> Option<Self> {
        let folder =
            from_variable("BZLGEN_STORE").or_else(|| Some(user_caches()?.child("bzlgen")))?;
        let root = normalised(absolute(folder).ok()?).child("v1");
        Some(Self { root })
    }

    pub(crate) fn key(facts: &impl Serialize) -> String {
        let text = serde_json::to_string(facts).expect("the facts are plain data");
        sha256(text)[..32].to_owned()
    }

    pub(crate) fn latest_record(&self) -> Utf8PathBuf {
        self.root.child("latest")
    }

    pub(super) fn downloads(&self) -> Utf8PathBuf {
        self.root.child("downloads")
    }

    pub(super) fn temporary_file(&self) -> Result<tempfile::NamedTempFile> {
        let folder = self.downloads();
        let create = || {
            fs::create_dir_all(&folder)?;
            tempfile::Builder::new()
                .prefix("partial-")
                .tempfile_in(&folder)
        };
        create().map_err(|error| unwritable(&folder, &error))
    }

    /// The results for a key, newest first, each as its record and its folder.
    pub(crate) fn results<T: DeserializeOwned>(
        &self,
        key: &str,
    ) -> impl Iterator<Item = (T, Utf8PathBuf)> + use<T> {
        let folders = self.folders(key).into_iter().rev();
        folders.filter_map(|(_, folder)| {
            let bytes = fs::read(record_of(&folder)).ok()?;
            Some((serde_json::from_slice(&bytes).ok()?, folder))
        })
    }

    /// The folders for a key, committed or not, each with its number and in that order.
    fn folders(&self, key: &str) -> Vec<(u64, Utf8PathBuf)> {
        let entries = self.root.child("made").child(key).children();
        let numbered = entries
            .into_iter()
            .filter_map(|it| Some((it.file_name()?.parse().ok()?, it)));
        let mut folders: Vec<_> = numbered.collect();
        folders.sort();
        folders
    }

    /// Begins a result, once no other run is making one for the key. That run may have finished it,
    /// so look at `results` again.
    pub(crate) fn begin(&self, key: &str) -> Result<Draft> {
        let parent = self.root.child("made").child(key);
        let begin = || {
            fs::create_dir_all(&parent)?;
            let lock = File::create(parent.child("lock"))?;
            lock.lock()?;
            let earlier = self.folders(key);
            for (_, folder) in earlier.iter().filter(|(_, it)| !record_of(it).exists()) {
                // An interrupted run left this folder, and it does no harm if it stays.
                let _ = fs::remove_dir_all(folder);
            }
            let number = earlier.last().map_or(1, |(number, _)| number + 1);
            let folder = parent.child(number.to_string());
            // Somebody may have removed a folder and left its record.
            let _ = fs::remove_file(record_of(&folder));
            fs::create_dir(&folder)?;
            Ok(Draft {
                folder,
                is_committed: false,
                latest_record: self.latest_record(),
                _lock: lock,
            })
        };
        begin().map_err(|error| unwritable(&parent, &error))
    }
}

impl Draft {
    pub(crate) fn commit(mut self, record: &impl Serialize) -> Result<()> {
        let text = serde_json::to_string(record).expect("a record is plain data");
        let path = record_of(&self.folder);
        files::replace(&path, &text)?;
        self.is_committed = true;
        fs::write(&self.latest_record, path.as_str())
            .map_err(|error| unwritable(&self.latest_record, &error))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.is_committed {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

fn record_of(folder: &Utf8Path) -> Utf8PathBuf {
    folder.with_extension("json")
}

fn unwritable(path: &Utf8Path, error: &io::Error) -> Diagnostic {
    cannot_write(path, error).help("`BZLGEN_STORE` names another folder for the store")
}
