//! This process: what it uses, and how it ends.

use std::process::ExitStatus;
use std::sync::OnceLock;
use std::{process, ptr};

use signal_hook::consts::SIGINT;
use windows_sys::Win32::Foundation::{EXCEPTION_STACK_OVERFLOW, FILETIME};
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, EXCEPTION_CONTINUE_SEARCH, EXCEPTION_POINTERS,
};
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes, TerminateProcess};

use super::files::duration_of;
use crate::base::system::Usage;

/// The signals by which a user or a terminal ends a program.
pub(crate) const INTERRUPTIONS: &[i32] = &[SIGINT];

/// A program's exit status as a shell reports it.
pub(crate) fn shell_status(exit: ExitStatus) -> i32 {
    exit.code().unwrap_or(1)
}

pub(crate) fn usage() -> Usage {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    let mut memory = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&memory).try_into().unwrap_or(0);
    // SAFETY: the calls only fill in the structures.
    unsafe {
        let this = GetCurrentProcess();
        GetProcessTimes(
            this,
            &raw mut start,
            &raw mut end,
            &raw mut kernel,
            &raw mut user,
        );
        K32GetProcessMemoryInfo(this, &raw mut memory, size);
    }
    let time = |spent: FILETIME| {
        duration_of(u64::from(spent.dwHighDateTime) << 32 | u64::from(spent.dwLowDateTime))
    };
    Usage {
        processor_time: time(kernel) + time(user),
        peak_mib: memory.PeakWorkingSetSize >> 20,
    }
}

/// Has `handle` called on the thread whose stack overflows. It must not allocate, and the process
/// crashes if it returns.
pub(crate) fn on_stack_overflow(handle: fn()) {
    static HANDLE: OnceLock<fn()> = OnceLock::new();
    unsafe extern "system" fn on_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
        // SAFETY: Windows passes pointers to a live record.
        if unsafe { (*(*exception).ExceptionRecord).ExceptionCode } == EXCEPTION_STACK_OVERFLOW {
            HANDLE.get().inspect(|handle| handle());
        }
        EXCEPTION_CONTINUE_SEARCH
    }
    HANDLE.get_or_init(|| handle);
    let goes_first = 1;
    // SAFETY: the handler allocates nothing, and runs in the room that Rust reserves on each
    // thread's stack.
    unsafe { AddVectoredExceptionHandler(goes_first, Some(on_exception)) };
}

/// Writes to standard error without allocating or locking.
pub(crate) fn write_error(text: &str) {
    let length = text.len().try_into().unwrap_or(u32::MAX);
    let mut written = 0;
    // SAFETY: the pointer and length are those of a live string.
    unsafe {
        let stream = GetStdHandle(STD_ERROR_HANDLE);
        WriteFile(
            stream,
            text.as_ptr(),
            length,
            &raw mut written,
            ptr::null_mut(),
        );
    }
}

/// Ends the process with status 1, and runs no more of its code.
pub(crate) fn fail_at_once() -> ! {
    // SAFETY: ending the process at once is always sound.
    unsafe { TerminateProcess(GetCurrentProcess(), 1) };
    process::abort()
}
