//! A line on the terminal that counts finished work, once a run has taken a second.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const QUIET_START: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// When the line may next be drawn, and whether it is on the screen.
static LINE: Mutex<Option<(Instant, bool)>> = Mutex::new(None);

pub(super) fn install() {
    if io::stderr().is_terminal()
        && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
    {
        *LINE.lock().unwrap() = Some((Instant::now() + QUIET_START, false));
        crate::base::parallel::report_progress_to(show);
    }
}

fn show(done: usize, total: usize) {
    let mut line = LINE.lock().unwrap();
    let Some((next, is_shown)) = &mut *line else {
        return;
    };
    let text = if done == total && std::mem::take(is_shown) {
        CLEAR_LINE.to_owned()
    } else if done < total && Instant::now() >= *next {
        *next = Instant::now() + REDRAW;
        *is_shown = true;
        format!("{CLEAR_LINE}{done} of {total} done")
    } else {
        return;
    };
    let _ = io::stderr().write_all(text.as_bytes());
}
