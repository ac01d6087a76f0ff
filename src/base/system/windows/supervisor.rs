//! Waits for a command. Windows sends Ctrl-C to every process of the console, so there is nothing
//! to hand on, but this process must outlive it in order to clean up.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::flag;

use super::process::INTERRUPTIONS;
use crate::base::system::{Ending, byte};

pub(crate) struct Supervisor {
    /// The number of the last signal, or zero.
    received: Arc<AtomicUsize>,
}

impl Supervisor {
    pub(crate) fn new() -> io::Result<Self> {
        let received = Arc::default();
        for &signal in INTERRUPTIONS {
            flag::register_usize(signal, Arc::clone(&received), byte(signal).into())?;
        }
        Ok(Self { received })
    }

    pub(crate) fn run(&mut self, command: &mut Command) -> io::Result<Ending> {
        let status = command.status()?.code().map(byte);
        Ok(Ending::of(self.pending(), status))
    }

    /// A signal that has arrived since the last look.
    pub(crate) fn pending(&mut self) -> Option<u8> {
        let signal = self.received.swap(0, Ordering::SeqCst);
        u8::try_from(signal).ok().filter(|it| *it != 0)
    }
}
