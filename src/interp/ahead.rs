//! Evaluating a package's .bzl files on a second thread, ahead of the one that loads the package.

use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, ThreadId};

use rustc_hash::FxHashMap;

use super::labels::read_label;
use super::loads::{Chain, LONGEST_CHAIN};
use super::{Interpreter, dialect};
use crate::base::label::{Label, PackageId};
use crate::base::watch::Watch;
use crate::workspace::Repo;

/// Records which files have been begun, so that the two threads do not both evaluate one.
#[derive(Default)]
pub(super) struct Claims {
    /// Each file that has been begun, with the thread that is now evaluating it ahead, if any.
    begun: Mutex<FxHashMap<Label, Option<ThreadId>>>,
    released: Condvar,
}

impl Claims {
    /// Notes that a file is needed now, and waits if it is being evaluated ahead. A thread that
    /// works ahead never waits, so no two can wait for each other.
    pub(super) fn begin(&self, file: &Label) {
        let mut begun = self.begun.lock().unwrap();
        let me = Some(thread::current().id());
        begun.entry(file.clone()).or_default();
        let must_wait = |begun: &mut FxHashMap<_, Option<_>>| {
            begun[file].is_some() && !begun.values().any(|holder| *holder == me)
        };
        drop(self.released.wait_while(begun, must_wait).unwrap());
    }

    /// Does `work` for a file, unless another thread has begun it.
    fn ahead<T>(&self, file: &Label, work: impl FnOnce() -> T) -> Option<T> {
        let mut begun = self.begun.lock().unwrap();
        if begun.contains_key(file) {
            return None;
        }
        begun.insert(file.clone(), Some(thread::current().id()));
        drop(begun);
        let result = work();
        self.begun.lock().unwrap().insert(file.clone(), None);
        self.released.notify_all();
        Some(result)
    }
}

/// A walk over a file's loads in reverse, so as to start far from the thread that needs them.
struct Walk<'a> {
    interpreter: &'a Interpreter<'a>,
    /// Whether each file that was met has been evaluated.
    is_ready: FxHashMap<Label, bool>,
}

impl Interpreter<'_> {
    /// Evaluates a package's .bzl files on an idle thread. Errors are left for the thread that
    /// loads the package to report.
    pub(crate) fn load_ahead(&self, id: &PackageId) -> Option<()> {
        let repo = self.workspace.repo(id.repo)?;
        let file = Label::new(repo.name, &id.path, repo.build_file(&id.path)?);
        let _watch = Watch::start(id.to_string().into(), self.workspace.settings.limits);
        let mut walk = Walk {
            interpreter: self,
            is_ready: FxHashMap::default(),
        };
        walk.loads_of(&repo, &file, 0).then_some(())
    }
}

impl Walk<'_> {
    /// Returns whether all that a file loads is ready.
    fn loads_of(&mut self, repo: &Repo, file: &Label, depth: usize) -> bool {
        let workspace = self.interpreter.workspace;
        let Ok(text) = repo.read(&file.path()) else {
            return false;
        };
        let mut are_ready = true;
        for written in dialect::leading_loads(&text).iter().rev() {
            let loaded = read_label(workspace, repo, file.package(), written);
            are_ready &= loaded.is_some_and(|loaded| self.file(&loaded, depth + 1));
        }
        are_ready
    }

    fn file(&mut self, file: &Label, depth: usize) -> bool {
        let interpreter = self.interpreter;
        let repo = interpreter.workspace.repo(file.repo());
        let Some(repo) = repo.filter(|repo| interpreter.reads_itself(repo, file)) else {
            // The file that loads it makes its replacement.
            return true;
        };
        if interpreter.evaluated(file).is_some() {
            return true;
        }
        if let Some(is_ready) = self.is_ready.get(file) {
            return *is_ready;
        }
        // A cycle of loads finds this entry, and ends.
        self.is_ready.insert(file.clone(), false);
        let is_ready = depth < LONGEST_CHAIN
            && self.loads_of(&repo, file, depth)
            && self.evaluate(&repo, file);
        self.is_ready.insert(file.clone(), is_ready);
        is_ready
    }

    fn evaluate(&self, repo: &Arc<Repo>, file: &Label) -> bool {
        let work = || self.interpreter.module(repo, file, &mut Chain::ahead());
        let outcome = self.interpreter.claims.ahead(file, work);
        outcome.is_some_and(|loaded| loaded.is_ok())
    }
}
