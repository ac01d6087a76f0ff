//! Steers an interpreter from outside, for a caller that outlives one evaluation.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::base::diagnostic::{Diagnostic, Kind, Result};
use crate::base::watch::FatalFault;

#[derive(Default)]
pub(crate) struct Control {
    is_cancelled: AtomicBool,
    fatal_faults: Mutex<Vec<FatalFault>>,
}

impl Control {
    /// While this is set, each evaluation ends early and no result is cached. Clear it only when
    /// none is running.
    pub(crate) fn set_cancelled(&self, is_cancelled: bool) {
        self.is_cancelled.store(is_cancelled, Ordering::SeqCst);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub(crate) fn check_not_cancelled(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Diagnostic::error("the work was cancelled").of_kind(Kind::Cancelled));
        }
        Ok(())
    }

    /// Makes each file that has ended an earlier process fail with that fault, rather than run.
    pub(crate) fn set_fatal_faults(&self, faults: Vec<FatalFault>) {
        *self.fatal_faults.lock().unwrap() = faults;
    }

    /// Refuses a file that must not run. `name` is the file as diagnostics show it.
    pub(super) fn check_may_run(&self, name: &str) -> Result<()> {
        self.check_not_cancelled()?;
        let faults = self.fatal_faults.lock().unwrap();
        match faults.iter().find(|fault| fault.work == name) {
            Some(fault) => Err(Diagnostic::error(fault.to_string()).of_kind(Kind::Limit)),
            None => Ok(()),
        }
    }
}
