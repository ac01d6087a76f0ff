//! This process: what it uses, and how it ends.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::base::system::Usage;

/// The signals by which a user or a terminal ends a program.
pub(crate) const INTERRUPTIONS: &[i32] = &[SIGINT, SIGTERM, SIGHUP];

/// A program's exit status as a shell reports it.
pub(crate) fn shell_status(exit: ExitStatus) -> i32 {
    exit.code().unwrap_or(128 + exit.signal().unwrap_or(0))
}

pub(crate) fn usage() -> Usage {
    // SAFETY: `getrusage` only fills in the structure.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    let time = |spent: libc::timeval| {
        Duration::from_secs(spent.tv_sec.unsigned_abs())
            + Duration::from_micros(spent.tv_usec.try_into().unwrap_or(0))
    };
    // macOS counts bytes, and Linux counts KiB.
    let to_mib = if cfg!(target_os = "macos") { 20 } else { 10 };
    Usage {
        processor_time: time(usage.ru_utime) + time(usage.ru_stime),
        peak_mib: usize::try_from(usage.ru_maxrss).unwrap_or(0) >> to_mib,
    }
}

/// Has `handle` called on the thread whose stack overflows. It must not allocate, and the process
/// crashes if it returns.
pub(crate) fn on_stack_overflow(handle: fn()) {
    static HANDLE: OnceLock<fn()> = OnceLock::new();
    extern "C" fn on_signal(_: libc::c_int) {
        HANDLE.get().inspect(|handle| handle());
    }
    HANDLE.get_or_init(|| handle);
    // SAFETY: the handler allocates nothing, and runs on the spare stack that Rust gives each
    // thread.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

/// Writes to standard error without allocating or locking.
pub(crate) fn write_error(text: &str) {
    // SAFETY: the pointer and length are those of a live string.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// Ends the process with status 1, and runs no more of its code.
pub(crate) fn fail_at_once() -> ! {
    // SAFETY: ending the process at once is always sound.
    unsafe { libc::_exit(1) }
}
