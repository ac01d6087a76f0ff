//! Does each piece of work once, however many threads ask for it.

use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Diagnostic, Result};

/// Which thread is making what, and what each thread waits for.
#[derive(Default)]
pub(crate) struct Turns {
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    makers: FxHashMap<String, ThreadId>,
    awaited: FxHashMap<ThreadId, String>,
}

impl Turns {
    /// Runs `work` once no other thread is working on `name`. That thread may have finished it, so
    /// `work` should look first. Fails if the wait would never end.
    pub(crate) fn take<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let me = thread::current().id();
        let mut state = self.state.lock().unwrap();
        while let Some(&maker) = state.makers.get(name) {
            let next = |thread: &ThreadId| state.makers.get(state.awaited.get(thread)?).copied();
            if std::iter::successors(Some(maker), next).any(|thread| thread == me) {
                return Err(Diagnostic::error(format!(
                    "{name} is needed to make itself"
                )));
            }
            state.awaited.insert(me, name.to_owned());
            state = self.ended.wait(state).unwrap();
            state.awaited.remove(&me);
        }
        state.makers.insert(name.to_owned(), me);
        drop(state);
        let outcome = work();
        self.state.lock().unwrap().makers.remove(name);
        self.ended.notify_all();
        outcome
    }
}
