//! All that differs between operating systems. `unix` and `windows` offer the same names.

#![expect(unsafe_code, reason = "calls that the standard library does not offer")]

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::thread;
use std::time::{Duration, Instant};

#[cfg(unix)]
pub(crate) use unix::{files::*, places::*, process::*, supervisor::*};
#[cfg(windows)]
pub(crate) use windows::{files::*, places::*, process::*, supervisor::*};

/// What this process has used so far.
pub(crate) struct Usage {
    pub(crate) processor_time: Duration,
    pub(crate) peak_mib: usize,
}

/// How a command under a `Supervisor` ended.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Exited(u8),
    /// A signal reached this process or killed the command. `status` is the command's, if it chose
    /// one.
    Signalled {
        signal: u8,
        status: Option<u8>,
    },
}

impl Ending {
    fn of(signal: Option<u8>, status: Option<u8>) -> Self {
        match signal {
            Some(signal) => Self::Signalled { signal, status },
            None => Self::Exited(status.unwrap_or(1)),
        }
    }

    /// The exit status as a shell reports it. An interrupted build never counts as passed.
    pub(crate) fn status(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Signalled { signal, status } => {
                status.filter(|it| *it != 0).unwrap_or(128 | signal)
            }
        }
    }
}

impl Supervisor {
    /// Sleeps, unless a signal cuts it short.
    pub(crate) fn pause(&mut self, delay: Duration) -> Option<Ending> {
        let start = Instant::now();
        while start.elapsed() < delay {
            thread::sleep(Duration::from_millis(50));
            if let Some(signal) = self.pending() {
                return Some(Ending::of(Some(signal), None));
            }
        }
        None
    }
}

fn byte(number: i32) -> u8 {
    u8::try_from(number).unwrap_or(1)
}
