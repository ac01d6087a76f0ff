//! Files on disk, with a record of what was looked at, to tell when any of that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use notify::{ErrorKind, Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::{DiskTree, Entry, Kind, Tree};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;

/// An editor saves a file in several steps, which should all be done before it is read again.
const PAUSE: Duration = Duration::from_millis(50);

/// The files and folders that one run has looked at.
#[derive(Clone)]
pub(crate) struct Observations(Arc<Mutex<Record>>);

struct Record {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    watched_folders: BTreeSet<Utf8PathBuf>,
    /// The paths that were read, or whose existence was asked for.
    paths: BTreeSet<Utf8PathBuf>,
    listings: BTreeMap<Utf8PathBuf, Arc<[Entry]>>,
    fault: Option<notify::Error>,
}

struct Observed {
    root: Utf8PathBuf,
    disk: DiskTree,
    observations: Observations,
}

impl Observations {
    pub(crate) fn new() -> Result<Self> {
        let (sender, events) = channel();
        Ok(Self(Arc::new(Mutex::new(Record {
            watcher: notify::recommended_watcher(sender).map_err(cannot_watch)?,
            events,
            watched_folders: BTreeSet::new(),
            paths: BTreeSet::new(),
            listings: BTreeMap::new(),
            fault: None,
        }))))
    }

    pub(crate) fn tree(&self, root: &Utf8Path) -> Arc<dyn Tree> {
        Arc::new(Observed {
            root: root.to_owned(),
            disk: DiskTree::new(root),
            observations: self.clone(),
        })
    }

    /// Waits until a path is no longer as it was seen, and returns it.
    pub(crate) fn wait_for_change(&self) -> Result<Utf8PathBuf> {
        let mut record = self.0.lock().unwrap();
        if let Some(fault) = record.fault.take() {
            return Err(cannot_watch(fault));
        }
        for event in &record.events {
            let event = event.map_err(cannot_watch)?;
            let mut paths = event.paths.iter().filter_map(|it| Utf8Path::from_path(it));
            if let Some(path) =
                paths.find(|path| !event.kind.is_access() && record.is_affected_by(path))
            {
                std::thread::sleep(PAUSE);
                return Ok(path.to_owned());
            }
        }
        Err(Diagnostic::error(
            "the system has stopped reporting changes to files",
        ))
    }
}

fn cannot_watch(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot watch for changes: {error}"))
}

impl Record {
    /// Watches a folder, or else the nearest one above it that exists.
    fn watch(&mut self, folder: &Utf8Path) {
        let existing = folder.ancestors().find(|it| it.is_dir()).unwrap_or(folder);
        if self.watched_folders.insert(existing.to_owned())
            && let Err(error) = self
                .watcher
                .watch(existing.as_std_path(), RecursiveMode::NonRecursive)
            && matches!(error.kind, ErrorKind::MaxFilesWatch)
        {
            self.fault = Some(error);
        }
    }

    fn is_affected_by(&self, path: &Utf8Path) -> bool {
        let at_or_below = self.paths.range(path.to_owned()..).next();
        let listing = path.parent().and_then(|folder| self.listings.get(folder));
        let is_path = |entry: &Entry| Some(&*entry.name) == path.file_name();
        at_or_below.is_some_and(|seen| seen.starts_with(path))
            || listing.is_some_and(|entries| entries.iter().any(is_path) != path.exists())
    }
}

impl Observed {
    /// Starts to watch a path. Call this before reading it, so that an edit in between is not
    /// missed.
    fn note(&self, path: &str) {
        let path = self.root.child(path);
        let mut record = self.observations.0.lock().unwrap();
        // The file that a link leads to may lie in another folder.
        for path in path.real().into_iter().chain([path]) {
            record.watch(path.parent().unwrap_or(&path));
            record.paths.insert(path);
        }
    }
}

impl Tree for Observed {
    fn list(&self, folder: &str) -> io::Result<Arc<[Entry]>> {
        let mut record = self.observations.0.lock().unwrap();
        let path = self.root.child(folder);
        record.watch(&path);
        let entries = self.disk.list(folder)?;
        record.listings.insert(path, entries.clone());
        Ok(entries)
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        self.note(file);
        self.disk.read(file)
    }

    fn kind(&self, path: &str) -> Option<Kind> {
        self.note(path);
        self.disk.kind(path)
    }

    fn elsewhere(&self, folder: &Utf8Path) -> Arc<dyn Tree> {
        self.observations.tree(folder)
    }
}
