//! The last resort against a runaway macro.
//!
//! The interpreter checks its limits between steps, but not inside a builtin such as `==`. What
//! runs away there cannot be unwound, so these guards end the whole run, with an error that names
//! the package.

#![expect(unsafe_code, reason = "an allocator")]

use std::alloc::{GlobalAlloc, Layout};
use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::env;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mimalloc::MiMalloc;

use crate::base::limits::Limits;
use crate::base::system::{self, Usage};
use crate::base::watch::{self, Activity, FatalFault};

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// How long an overdue evaluation gets to end by itself.
const GRACE_SECONDS: u64 = 1;
const LIMITS_HELP: &str = " |\n = help: limits are set under `[limits]` in bzlgen.toml\n";

/// What stands before, between and after the fields of a fault that a parent process reads.
const SEPARATOR: &str = "\0";

static REPORTS_TO_PARENT: AtomicBool = AtomicBool::new(false);

/// The command's allocator. It reports running out of memory as an error, not by aborting.
pub struct Allocator;

// SAFETY: each method forwards to MiMalloc, and returns its result unchanged or not at all.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let cause = "the system has no more memory to give (see the limit `memory_mib`)";
        give_up(watch::this_thread().as_deref(), cause, LIMITS_HELP);
    }
    memory
}

/// Keeps the starlark crate from recording a backtrace in each error, of which it makes and drops
/// thousands. It would for a user who has `RUST_BACKTRACE` set. Call this before any thread starts.
fn turn_off_backtraces() {
    const SWITCH: &str = "RUST_LIB_BACKTRACE";
    if env::var_os(SWITCH).is_none() {
        // SAFETY: no other thread is there to read the environment.
        unsafe { env::set_var(SWITCH, "0") };
        // The standard library reads the variable only once, so programs that are run need not see it.
        drop(Backtrace::capture());
        // SAFETY: as above.
        unsafe { env::remove_var(SWITCH) };
    }
}

pub(super) fn install() {
    turn_off_backtraces();
    std::panic::set_hook(Box::new(|panic| {
        let cause = panic.payload_as_str().unwrap_or("unknown cause");
        // The starlark crate panics when it is asked for a value of over 4 GiB.
        let signs = ["u32::MAX", "len overflow", "capacity overflow"];
        let activity = watch::this_thread();
        if signs.iter().any(|sign| cause.contains(sign)) {
            let cause = "a value grows too long (the limit `size`)";
            give_up(activity.as_deref(), cause, LIMITS_HELP);
        }
        let cause = format!("bzlgen met a fault of its own: {cause}");
        give_up(activity.as_deref(), &cause, "");
    }));
    system::on_stack_overflow(on_stack_overflow);
    // Without this thread the limits between steps still hold.
    let _ = std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(keep_watch);
}

fn on_stack_overflow() {
    if let Some(activity) = watch::this_thread() {
        let cause = "a value is nested too deeply (the limit `nesting`)";
        give_up(Some(&activity), cause, LIMITS_HELP);
    }
}

/// What a thread has used since it last made progress.
#[derive(Default)]
struct Stall {
    progress: u64,
    spent: Duration,
    /// The peak memory of the process when the stall began.
    first_mib: usize,
}

/// Ends the run if a thread stalls for too long, or takes too much memory meanwhile. This counts
/// processor time, so that a run that is suspended or shares a busy machine is not overdue.
fn keep_watch() {
    let mut stalls = BTreeMap::<*const Activity, Stall>::new();
    let mut time_before = Duration::ZERO;
    loop {
        std::thread::sleep(BETWEEN_LOOKS);
        let threads = watch::all_threads();
        let Usage {
            processor_time: time,
            peak_mib: mib,
        } = system::usage();
        let share = time.saturating_sub(time_before).min(BETWEEN_LOOKS);
        time_before = time;
        stalls.retain(|address, _| threads.iter().any(|thread| Arc::as_ptr(thread) == *address));
        for thread in &threads {
            let progress = thread.progress.load(Ordering::Relaxed);
            let stall = stalls.entry(Arc::as_ptr(thread)).or_default();
            let limits = thread.work.lock().unwrap().last().map(|(_, it)| *it);
            let Some(limits) = limits.filter(|_| progress == stall.progress) else {
                *stall = Stall {
                    progress,
                    spent: Duration::ZERO,
                    first_mib: mib,
                };
                continue;
            };
            stall.spent += share;
            let Limits {
                seconds,
                memory_mib,
                ..
            } = limits;
            let spent = stall.spent.as_secs();
            thread.is_overdue.store(spent >= seconds, Ordering::Relaxed);
            if spent >= seconds.saturating_add(GRACE_SECONDS) {
                let cause =
                    format!("the code runs for too long (the limit `seconds` is {seconds})");
                give_up(Some(thread), &cause, LIMITS_HELP);
            }
            // Twice the limit leaves room for the interpreter to refuse first, which lets other
            // packages go on.
            if mib.saturating_sub(stall.first_mib) > memory_mib.saturating_mul(2) {
                let cause = format!(
                    "the code uses too much memory (the limit `memory_mib` is {memory_mib})"
                );
                give_up(Some(thread), &cause, LIMITS_HELP);
            }
        }
    }
}

/// Has a fault written for `fault_in` to read, rather than for a person.
pub(super) fn report_to_parent() {
    REPORTS_TO_PARENT.store(true, Ordering::Relaxed);
}

/// The fault that has ended a child process, from its standard error.
pub(super) fn fault_in(errors: &str) -> Option<FatalFault> {
    let mut fields = errors.split(SEPARATOR).skip(1).map(str::to_owned);
    let work = fields.next()?;
    let cause = fields.next()?;
    Some(FatalFault { work, cause })
}

/// Prints an error and exits with status 1, without allocating.
#[cold]
fn give_up(activity: Option<&Activity>, cause: &str, help: &str) -> ! {
    let write = system::write_error;
    let work = activity.and_then(|activity| activity.work.try_lock().ok());
    let names = work
        .iter()
        .flat_map(|work| work.iter())
        .map(|(name, _)| &**name);
    match names.clone().next_back() {
        Some(innermost) if REPORTS_TO_PARENT.load(Ordering::Relaxed) => {
            [SEPARATOR, innermost, SEPARATOR, cause, SEPARATOR]
                .into_iter()
                .for_each(write);
        }
        _ => {
            write("error: ");
            names.flat_map(|name| [name, ": "]).for_each(write);
            [cause, "\n", help].into_iter().for_each(write);
        }
    }
    system::fail_at_once()
}
