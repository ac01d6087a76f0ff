//! Which file each thread is evaluating, so that `cli::guard` can stop it or name it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};

use crate::base::limits::Limits;

static THREADS: Mutex<Vec<Weak<Activity>>> = Mutex::new(Vec::new());

thread_local! {
    static CURRENT: std::cell::OnceCell<Arc<Activity>> = const { std::cell::OnceCell::new() };
}

#[derive(Default)]
pub(crate) struct Activity {
    /// The stack of what is being evaluated: a package or file, and then each file that it is
    /// loading.
    pub(crate) work: Mutex<Vec<(Arc<str>, Limits)>>,
    /// A counter that rises whenever `work` changes.
    pub(crate) progress: AtomicU64,
    /// Asks the evaluation to end with an error at its next step.
    pub(crate) is_overdue: AtomicBool,
}

/// A fault that has ended a process, since it could not be unwound.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{work}: {cause}")]
pub(crate) struct FatalFault {
    /// The innermost entry of `Activity::work`.
    pub(crate) work: String,
    pub(crate) cause: String,
}

/// Marks this thread as working on something until it is dropped.
pub(crate) struct Watch(Arc<Activity>);

impl Watch {
    pub(crate) fn start(name: Arc<str>, limits: Limits) -> Self {
        let register = || {
            let activity = Arc::default();
            let mut threads = THREADS.lock().unwrap();
            threads.retain(|thread| thread.strong_count() > 0);
            threads.push(Arc::downgrade(&activity));
            activity
        };
        let watch = Self(CURRENT.with(|current| current.get_or_init(register).clone()));
        watch.change(|work| work.push((name, limits)));
        watch
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.0.is_overdue.load(Ordering::Relaxed)
    }

    fn change(&self, edit: impl FnOnce(&mut Vec<(Arc<str>, Limits)>)) {
        edit(&mut self.0.work.lock().unwrap());
        self.0.progress.fetch_add(1, Ordering::Relaxed);
        self.0.is_overdue.store(false, Ordering::Relaxed);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.change(|work| drop(work.pop()));
    }
}

pub(crate) fn all_threads() -> Vec<Arc<Activity>> {
    let threads = THREADS.lock().unwrap();
    threads.iter().filter_map(Weak::upgrade).collect()
}

/// The current thread's activity. This allocates nothing, so a signal handler may call it.
pub(crate) fn this_thread() -> Option<Arc<Activity>> {
    CURRENT.try_with(|current| current.get().cloned()).ok()?
}
