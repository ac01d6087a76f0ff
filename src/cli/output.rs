//! The only writing to the terminal.

use std::io::{self, Write};

use camino::Utf8Path;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files;
use crate::fetch::without_passwords;
use crate::graph::Outcomes;
use crate::graph::failures::each_once;

/// Text that waits to be printed. It is compressed to about a tenth, since in a large workspace it
/// would take most of a run's memory.
#[derive(Default)]
pub(super) struct Held(Vec<Box<[u8]>>);

impl Held {
    pub(super) fn push(&mut self, text: &str) {
        let piece = lz4_flex::compress_prepend_size(text.as_bytes());
        self.0.push(piece[..].into());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn print(&self) -> Result<()> {
        self.0.iter().try_for_each(|piece| {
            print(&lz4_flex::decompress_size_prepended(piece).expect("it was compressed here"))
        })
    }
}

/// Writes a result to standard output, byte for byte.
pub(super) fn print(text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_ref());
    match written.and_then(|()| stdout.flush()) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Diagnostic::error(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
}

/// Writes a result to the file of `-o`, or else to standard output.
pub(super) fn deliver(text: &str, file: Option<&Utf8Path>) -> Result<()> {
    match file {
        Some(file) => files::replace(&super::as_typed(file), text),
        None => print(text),
    }
}

/// Writes a line to standard error.
pub(super) fn say(line: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr().lock(), "{line}");
}

pub(super) fn report(diagnostic: &Diagnostic) {
    let text = diagnostic.render(wants_coloured_messages());
    if super::fetching::is_fetching() {
        say(&without_passwords(&text));
    } else {
        say(&text);
    }
}

pub(super) fn warn(message: String) {
    report(&Diagnostic::warning(message));
}

/// Shows each error of the packages that failed, once.
pub(super) fn report_failures<T>(outcomes: &Outcomes<T>) {
    let errors = outcomes.iter().filter_map(|(_, it)| it.as_ref().err());
    each_once(errors).iter().for_each(report);
}

/// Whether results may be coloured: standard output is a terminal and `NO_COLOR` is unset.
pub(super) fn wants_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Whether messages, which go to standard error, may be coloured.
pub(super) fn wants_coloured_messages() -> bool {
    anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
}
