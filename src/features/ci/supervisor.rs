//! Waits for a command, and hands it the signals that this process receives.

pub(super) use platform::Supervisor;

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Exited(u8),
    /// A signal reached this process or killed the command. `status` is the command's, if it chose
    /// one.
    Signalled {
        signal: u8,
        status: Option<u8>,
    },
}

impl Ending {
    /// The exit status as a shell reports it. An interrupted build never counts as passed.
    pub(super) fn status(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Signalled { signal, status } => {
                status.filter(|it| *it != 0).unwrap_or(128 | signal)
            }
        }
    }
}

fn byte(number: i32) -> u8 {
    u8::try_from(number).unwrap_or(1)
}

#[cfg(unix)]
mod platform {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;
    use std::time::{Duration, Instant};
    use std::{io, thread};

    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    use super::{Ending, byte};
    use crate::base::diagnostic::{Diagnostic, Result};

    /// Linux's `si_code` for a signal that no process sent.
    const SENT_BY_KERNEL: i32 = 0x80;

    pub(crate) struct Supervisor(SignalsInfo<WithRawSiginfo>);

    impl Supervisor {
        pub(crate) fn new() -> Result<Self> {
            let signals = SignalsInfo::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCHLD]);
            signals
                .map(Self)
                .map_err(|error| Diagnostic::error(format!("cannot watch for signals: {error}")))
        }

        pub(crate) fn run(&mut self, command: &mut Command) -> io::Result<Ending> {
            let mut child = command.spawn()?;
            let mut received = None;
            loop {
                for signal in self.0.wait().filter(|signal| signal.si_signo != SIGCHLD) {
                    received = Some(signal.si_signo);
                    // The terminal has sent Ctrl-C to the command too, and Bazel kills its server
                    // on the third.
                    if signal.si_signo == SIGHUP || signal.si_code != SENT_BY_KERNEL {
                        // SAFETY: `kill` touches no memory, and the child keeps its id until it is
                        // waited for.
                        #[expect(
                            unsafe_code,
                            reason = "the standard library can send only SIGKILL"
                        )]
                        unsafe {
                            libc::kill(child.id().cast_signed(), signal.si_signo)
                        };
                    }
                }
                if let Some(exit) = child.try_wait()? {
                    let status = exit.code().map(byte);
                    let signal = received.or(exit.signal()).or_else(|| self.pending());
                    return Ok(match signal.map(byte) {
                        Some(signal) => Ending::Signalled { signal, status },
                        None => Ending::Exited(status.unwrap_or(1)),
                    });
                }
            }
        }

        /// Sleeps, unless a signal cuts it short.
        pub(crate) fn pause(&mut self, delay: Duration) -> Option<Ending> {
            let start = Instant::now();
            while start.elapsed() < delay {
                thread::sleep(Duration::from_millis(50));
                if let Some(signal) = self.pending() {
                    return Some(Ending::Signalled {
                        signal: byte(signal),
                        status: None,
                    });
                }
            }
            None
        }

        fn pending(&mut self) -> Option<i32> {
            let mut signals = self.0.pending().map(|signal| signal.si_signo);
            signals.find(|signal| *signal != SIGCHLD)
        }
    }
}

/// Windows sends Ctrl-C to every process of the console, so there is nothing to hand on.
#[cfg(not(unix))]
mod platform {
    use std::process::Command;
    use std::time::Duration;

    use super::{Ending, byte};
    use crate::base::diagnostic::Result;

    pub(crate) struct Supervisor;

    impl Supervisor {
        pub(crate) fn new() -> Result<Self> {
            Ok(Self)
        }

        pub(crate) fn run(&mut self, command: &mut Command) -> std::io::Result<Ending> {
            Ok(Ending::Exited(command.status()?.code().map_or(1, byte)))
        }

        pub(crate) fn pause(&mut self, delay: Duration) -> Option<Ending> {
            std::thread::sleep(delay);
            None
        }
    }
}
