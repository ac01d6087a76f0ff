//! Files as an editor has them: those on disk, under the buffers that are open.
//!
//! Each answer is recorded, and `LiveFiles::look_at_disk` asks the disk whether it still holds. The
//! system's file events would not do, since they arrive some time after a change, and an answer
//! that is given meanwhile would be stale.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::{DiskTree, Entry, Kind, Tree};
use crate::base::label::join;
use crate::base::paths::{self, Slashed};
use crate::base::system;

/// Two changes that are this close may get the same time, on the coarsest file systems.
const CLOCK_STEP: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(crate) struct LiveFiles(Arc<Mutex<Record>>);

/// How the files differ from what was read of them.
#[derive(Default)]
pub(crate) struct Outdated {
    /// The files whose contents differ, by the paths that they were read under.
    pub(crate) files: BTreeSet<Utf8PathBuf>,
    /// Whether something else differs, as when a file has come or gone.
    pub(crate) has_other_changes: bool,
}

#[derive(Default)]
struct Record {
    /// The text of each buffer, by its file's path with no links in it.
    buffers: BTreeMap<Utf8PathBuf, Arc<str>>,
    /// The buffers whose files were not on disk when that was last checked.
    unsaved: BTreeSet<Utf8PathBuf>,
    files: BTreeMap<Utf8PathBuf, SeenFile>,
    folders: FxHashMap<Utf8PathBuf, SeenFolder>,
    landmarks: Vec<(Utf8PathBuf, Option<SystemTime>)>,
    outdated: Outdated,
}

struct SeenFile {
    stamp: Stamp,
    real_path: Utf8PathBuf,
    /// A hash of the contents, if they could be read.
    digest: Option<u64>,
}

struct SeenFolder {
    stamp: Stamp,
    root: Utf8PathBuf,
    /// The folder's path from `root`.
    path: String,
    /// What listing the folder gave, if that was tried.
    listing: Option<Result<Arc<[Entry]>, io::ErrorKind>>,
    kinds: FxHashMap<String, Option<Kind>>,
}

/// When a path last changed. Take it before reading the path, so that no edit falls in between.
#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    Missing,
    Settled(SystemTime),
    /// The path changed so lately that another change may not alter its time.
    Recent,
}

impl Stamp {
    fn of(path: &Utf8Path) -> Self {
        match system::last_change(path) {
            Ok(time) if time.elapsed().is_ok_and(|age| age > CLOCK_STEP) => Self::Settled(time),
            Ok(_) => Self::Recent,
            Err(_) => Self::Missing,
        }
    }

    /// Takes the stamp again, and returns whether the path may have changed.
    fn renew(&mut self, path: &Utf8Path) -> bool {
        let earlier = std::mem::replace(self, Self::of(path));
        earlier != *self || earlier == Self::Recent
    }
}

fn digest(contents: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(contents)
}

impl Outdated {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.has_other_changes
    }
}

impl LiveFiles {
    pub(crate) fn tree(&self, root: &Utf8Path) -> Arc<dyn Tree> {
        Arc::new(LiveTree {
            root: root.to_owned(),
            disk: DiskTree::new(root),
            files: self.clone(),
        })
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap()
    }

    /// Gives a file the text of a buffer, or with `None` that of the disk again.
    pub(crate) fn set_buffer(&self, file: &Utf8Path, text: Option<Arc<str>>) {
        let file = paths::real_so_far(file);
        let record = &mut *self.record();
        let is_unsaved = text.is_some() && !file.exists();
        record.outdated.has_other_changes |= if is_unsaved {
            record.unsaved.insert(file.clone())
        } else {
            record.unsaved.remove(&file)
        };
        match text {
            Some(text) => record.buffers.insert(file.clone(), text),
            None => record.buffers.remove(&file),
        };
        record.drop_changed_files(|_, seen| seen.real_path == file);
    }

    /// Makes any change to this path count, though nothing reads it through a tree.
    pub(crate) fn add_landmark(&self, path: Utf8PathBuf) {
        let time = system::last_change(&path).ok();
        self.record().landmarks.push((path, time));
    }

    /// Compares the disk with what was read from it, and returns whether that shows a new change.
    pub(crate) fn look_at_disk(&self) -> bool {
        let record = &mut *self.record();
        let has_edits = record.drop_changed_files(|path, seen| seen.stamp.renew(path));
        let known = record.folders.len() + record.landmarks.len();
        (record.folders).retain(|path, seen| !seen.stamp.renew(path) || seen.still_holds());
        (record.landmarks).retain(|(path, time)| system::last_change(path).ok() == *time);
        let unsaved = record.buffers.keys().filter(|file| !file.exists());
        let unsaved = unsaved.cloned().collect();
        let has_other_changes =
            record.folders.len() + record.landmarks.len() < known || unsaved != record.unsaved;
        record.unsaved = unsaved;
        record.outdated.has_other_changes |= has_other_changes;
        has_edits || has_other_changes
    }

    /// The changes that have been noticed since the last call.
    pub(crate) fn take_outdated(&self) -> Outdated {
        std::mem::take(&mut self.record().outdated)
    }

    /// Forgets what was read. Call this once all the trees are dropped.
    pub(crate) fn start_afresh(&self) {
        let record = &mut *self.record();
        *record = Record {
            buffers: std::mem::take(&mut record.buffers),
            unsaved: std::mem::take(&mut record.unsaved),
            ..Record::default()
        };
    }
}

impl Record {
    /// Reads the suspect files again. Those that differ become outdated; returns whether any does.
    fn drop_changed_files(
        &mut self,
        mut is_suspect: impl FnMut(&Utf8Path, &mut SeenFile) -> bool,
    ) -> bool {
        let has_changed = |path: &Utf8PathBuf, seen: &mut SeenFile| {
            let present = |real_path| match self.buffers.get(real_path) {
                Some(text) => Some(digest(text.as_bytes())),
                None => std::fs::read(path).ok().map(|it| digest(&it)),
            };
            is_suspect(path, seen)
                && (paths::real_so_far(path) != seen.real_path
                    || present(&seen.real_path) != seen.digest)
        };
        let changed: Vec<_> = self.files.extract_if(.., has_changed).collect();
        let has_any = !changed.is_empty();
        (self.outdated.files).extend(changed.into_iter().map(|(path, _)| path));
        has_any
    }

    /// The entries that a folder has only because of buffers that were never saved.
    fn unsaved_entries(&self, folder: &Utf8Path) -> Vec<Entry> {
        if self.unsaved.is_empty() {
            return Vec::new();
        }
        let folder = paths::real_so_far(folder);
        let entry = |file: &Utf8PathBuf| {
            let mut names = file.strip_prefix(&folder).ok()?.iter();
            Some(Entry {
                name: names.next()?.into(),
                kind: names.next().map_or(Kind::File, |_| Kind::Folder),
                is_link: false,
            })
        };
        self.unsaved.iter().filter_map(entry).collect()
    }
}

impl SeenFolder {
    fn still_holds(&self) -> bool {
        let disk = DiskTree::new(&self.root);
        let is_listing = |listing: &_| disk.list(&self.path).map_err(|it| it.kind()) == *listing;
        let is_kind = |(name, kind): (&String, &_)| disk.kind(&join(&self.path, name)) == *kind;
        self.listing.as_ref().is_none_or(is_listing) && self.kinds.iter().all(is_kind)
    }
}

struct LiveTree {
    root: Utf8PathBuf,
    disk: DiskTree,
    files: LiveFiles,
}

impl LiveTree {
    /// Asks the disk about a folder unless the answer is `known`, and has `note` record it. Also
    /// returns the folder's unsaved entries.
    fn ask<T>(
        &self,
        folder: &str,
        known: impl FnOnce(&SeenFolder) -> Option<T>,
        question: impl FnOnce() -> T,
        note: impl FnOnce(&mut SeenFolder, &T),
    ) -> (T, Vec<Entry>) {
        let path = self.root.child(folder);
        let record = self.files.record();
        let unsaved = record.unsaved_entries(&path);
        let seen = record.folders.get(&path);
        if let Some(answer) = seen.and_then(known) {
            return (answer, unsaved);
        }
        let stamp = seen.map(|it| it.stamp);
        drop(record);
        let stamp = stamp.unwrap_or_else(|| Stamp::of(&path));
        let answer = question();
        let mut record = self.files.record();
        let seen = record.folders.entry(path).or_insert_with(|| SeenFolder {
            stamp,
            root: self.root.clone(),
            path: folder.to_owned(),
            listing: None,
            kinds: FxHashMap::default(),
        });
        note(seen, &answer);
        (answer, unsaved)
    }
}

impl Tree for LiveTree {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        let note = |seen: &mut SeenFolder, answer: &io::Result<_>| {
            (seen.listing).get_or_insert_with(|| answer.as_ref().cloned().map_err(io::Error::kind));
        };
        let (saved, unsaved) = self.ask(folder, |_| None, || self.disk.list(folder), note);
        if unsaved.is_empty() {
            return saved;
        }
        let mut entries = [&saved.unwrap_or_default()[..], &unsaved].concat();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|a, b| a.name == b.name);
        Ok(entries.into())
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        let path = self.root.child(file);
        let stamp = Stamp::of(&path);
        let real_path = paths::real_so_far(&path);
        let buffer = self.files.record().buffers.get(&real_path).cloned();
        let contents = match buffer {
            Some(text) => Ok(text.as_bytes().to_vec()),
            None => self.disk.read(file),
        };
        let seen = SeenFile {
            stamp,
            real_path,
            digest: contents.as_deref().ok().map(digest),
        };
        self.files.record().files.entry(path).or_insert(seen);
        contents
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let note = |seen: &mut SeenFolder, kind: &_| {
            seen.kinds.entry(name.to_owned()).or_insert(*kind);
        };
        let known = |seen: &SeenFolder| seen.kinds.get(name).copied();
        let (saved, unsaved) = self.ask(folder, known, || self.disk.kind(path), note);
        saved.or_else(|| Some(unsaved.iter().find(|it| *it.name == *name)?.kind))
    }

    fn is_executable(&self, file: &str) -> Option<bool> {
        self.disk.is_executable(file)
    }

    fn elsewhere(&self, folder: &Utf8Path) -> Arc<dyn Tree> {
        self.files.tree(folder)
    }
}
