//! Writes snapshot files, so that neither a signal nor a full disk leaves one half written.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use camino::Utf8Path;
use signal_hook::{flag, low_level};

use super::snapshots::{self, Snapshots};
use super::{FileReport, Problem};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::base::{files, system};

/// Waits for other updates of the workspace, and keeps them out until the result is dropped.
pub(super) fn lock(root: &Utf8Path) -> Result<fs::File> {
    let locked = system::open_to_lock(root).and_then(|file| file.lock().map(|()| file));
    locked
        .map_err(|error| Diagnostic::error(format!("cannot lock `{root}` for the update: {error}")))
}

/// Stores the snapshots that have changed. A file that cannot be written becomes a problem in its
/// report.
pub(super) fn write_all(
    root: &Utf8Path,
    judged: Vec<(FileReport, Option<Snapshots>)>,
) -> Result<Vec<FileReport>> {
    let has_changes = judged.iter().any(|(_, changed)| changed.is_some());
    let _held = has_changes.then(HeldSignals::new).transpose()?;
    let store = |(mut report, changed): (FileReport, Option<Snapshots>)| {
        if let Some(Err(error)) =
            changed.map(|snapshots| write(root, &report.snapshot_path(), &snapshots))
        {
            report.changes.clear();
            report.problems.push(Problem::lasting(error));
        }
        report
    };
    Ok(judged.into_iter().map(store).collect())
}

fn write(root: &Utf8Path, path: &str, snapshots: &Snapshots) -> Result<()> {
    let file = root.child(path);
    if snapshots.is_empty() {
        return fs::remove_file(file)
            .map_err(|error| Diagnostic::error(format!("cannot remove `{path}`: {error}")));
    }
    files::write_and_rename(&file, &snapshots::write(snapshots))
        .map_err(|error| files::cannot_write(path.into(), &error))
}

/// Puts off Ctrl-C and its kin until it is dropped. They would leave a temporary file behind.
struct HeldSignals(&'static Handlers);

/// The signal handlers. A handler cannot be removed, so all the updates of a process share them.
#[derive(Default)]
struct Handlers {
    is_released: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
}

impl Handlers {
    fn install() -> io::Result<Self> {
        let handlers = Self::default();
        for &signal in system::INTERRUPTIONS {
            let number = signal.unsigned_abs() as usize;
            flag::register_usize(signal, handlers.received.clone(), number)?;
            flag::register_conditional_default(signal, handlers.is_released.clone())?;
        }
        Ok(handlers)
    }
}

impl HeldSignals {
    fn new() -> Result<Self> {
        static HANDLERS: LazyLock<io::Result<Handlers>> = LazyLock::new(Handlers::install);
        let handlers = HANDLERS.as_ref().map_err(|error| {
            Diagnostic::error(format!("cannot guard the update against signals: {error}"))
        })?;
        handlers.is_released.store(false, Ordering::SeqCst);
        Ok(Self(handlers))
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        self.0.is_released.store(true, Ordering::SeqCst);
        if let Ok(signal @ 1..) = i32::try_from(self.0.received.load(Ordering::SeqCst)) {
            // The emulation fails only for a signal that it does not know.
            let _ = low_level::emulate_default_handler(signal);
        }
    }
}
