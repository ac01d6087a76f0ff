//! Waits for a command, and hands it the signals that this process receives.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::base::system::{Ending, byte};

pub(crate) struct Supervisor(SignalsInfo<WithRawSiginfo>);

impl Supervisor {
    pub(crate) fn new() -> io::Result<Self> {
        SignalsInfo::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCHLD]).map(Self)
    }

    pub(crate) fn run(&mut self, command: &mut Command) -> io::Result<Ending> {
        let mut child = command.spawn()?;
        let mut received = None;
        loop {
            for signal in self.0.wait().filter(|signal| signal.si_signo != SIGCHLD) {
                received = Some(signal.si_signo);
                // The terminal sends Ctrl-C to the command too, and Bazel kills its server on the
                // third.
                if !is_from_keyboard(&signal) {
                    // SAFETY: `kill` touches no memory, and the child keeps its id until it is
                    // waited for.
                    unsafe { libc::kill(child.id().cast_signed(), signal.si_signo) };
                }
            }
            if let Some(exit) = child.try_wait()? {
                let signal = received.or(exit.signal()).map(byte);
                let signal = signal.or_else(|| self.pending());
                return Ok(Ending::of(signal, exit.code().map(byte)));
            }
        }
    }

    /// A signal that has arrived since the last look.
    pub(crate) fn pending(&mut self) -> Option<u8> {
        let mut signals = self.0.pending().map(|signal| signal.si_signo);
        signals.find(|signal| *signal != SIGCHLD).map(byte)
    }
}

#[cfg(target_os = "linux")]
fn is_from_keyboard(signal: &libc::siginfo_t) -> bool {
    signal.si_signo != SIGHUP && signal.si_code == libc::SI_KERNEL
}

/// Other systems do not say who sent a signal. So it counts as typed if a key can send it, and
/// this process is in the terminal's foreground.
#[cfg(not(target_os = "linux"))]
fn is_from_keyboard(signal: &libc::siginfo_t) -> bool {
    use std::os::fd::AsRawFd;

    let is_in_foreground = |terminal: std::fs::File| {
        // SAFETY: the calls touch no memory.
        unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp() }
    };
    [SIGINT, SIGQUIT].contains(&signal.si_signo)
        && std::fs::File::open("/dev/tty").is_ok_and(is_in_foreground)
}
