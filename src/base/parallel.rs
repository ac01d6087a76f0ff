//! Runs work on threads whose stacks are deep enough for the interpreter.

use std::cell::Cell;
use std::iter::repeat_with;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::{panic, thread};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::limits::Limits;

static PROGRESS: OnceLock<fn(usize, usize)> = OnceLock::new();

thread_local! {
    /// The size of this thread's stack if `Threads` started it, and otherwise 0.
    static STACK_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Makes `Threads::map` call `report(done, total)` after each item.
pub(crate) fn report_progress_to(report: fn(usize, usize)) {
    PROGRESS.get_or_init(|| report);
}

#[derive(Clone, Copy)]
pub(crate) struct Threads {
    pub(crate) count: usize,
    pub(crate) stack_bytes: usize,
}

impl Threads {
    /// One thread for each core, for work outside a workspace.
    pub(crate) fn all_cores() -> Self {
        Self {
            count: thread::available_parallelism().map_or(1, usize::from),
            stack_bytes: Limits::default().stack_bytes(),
        }
    }

    /// Applies `work` to each item in parallel, and returns the results in the items' order.
    pub(crate) fn map<I: Sync, T: Send>(
        self,
        items: &[I],
        work: impl Fn(&I) -> T + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let done = Mutex::new(0);
        let worker = || {
            let mut results = Vec::new();
            let claim = || next.fetch_add(1, Ordering::Relaxed);
            for index in repeat_with(claim).take_while(|index| *index < items.len()) {
                results.push((index, work(&items[index])));
                if let Some(report) = PROGRESS.get() {
                    let mut done = done.lock().unwrap();
                    *done += 1;
                    report(*done, items.len());
                }
            }
            results
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let threads = (0..self.count.min(items.len())).map(|_| self.spawn(scope, worker));
            let threads = threads.collect::<Result<Vec<_>>>()?;
            Ok(threads.into_iter().flat_map(finish).collect())
        })?;
        results.sort_unstable_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Runs `a` and `b` in parallel.
    pub(crate) fn join<A: Send, B: Send>(
        self,
        a: impl FnOnce() -> A + Send,
        b: impl FnOnce() -> B + Send,
    ) -> Result<(A, B)> {
        thread::scope(|scope| {
            let a = self.spawn(scope, a)?;
            let b = self.spawn(scope, b)?;
            Ok((finish(a), finish(b)))
        })
    }

    /// Runs `work` on a thread with a deep enough stack, which may be the current thread.
    pub(crate) fn run<T: Send>(self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if STACK_BYTES.get() >= self.stack_bytes {
            return work();
        }
        thread::scope(|scope| finish(self.spawn(scope, work)?))
    }

    fn spawn<'scope, T: Send + 'scope>(
        self,
        scope: &'scope thread::Scope<'scope, '_>,
        work: impl FnOnce() -> T + Send + 'scope,
    ) -> Result<thread::ScopedJoinHandle<'scope, T>> {
        let started = thread::Builder::new()
            .stack_size(self.stack_bytes)
            .spawn_scoped(scope, move || {
                STACK_BYTES.set(self.stack_bytes);
                work()
            });
        started.map_err(|error| {
            Diagnostic::error(format!("cannot start a thread: {error}"))
                .help("try a lower `--jobs`")
        })
    }
}

fn finish<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    let outcome = thread.join();
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}
