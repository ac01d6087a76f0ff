//! Converts between bzlgen's diagnostics and starlark-rust's errors.

use starlark::ErrorKind;
use starlark::codemap::FileSpan;
use starlark::eval::CallStack;

use super::Interpreter;
use super::dialect::hooks;
use super::text::decode;
use crate::base::diagnostic::{Diagnostic, Frame, Location};
use crate::base::limits::exceeded;

/// The result of Starlark code or of a builtin.
pub(crate) type Outcome<T> = starlark::Result<T>;

/// Formats a `Diagnostic` whose message may quote Starlark strings, which it decodes.
macro_rules! failure {
    ($($format:tt)*) => {
        $crate::base::diagnostic::Diagnostic::error($crate::interp::text::decode(&format!($($format)*)))
    };
}

macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::interp::errors::failure!($($format)*).into())
    };
}

pub(super) use {bail, failure};

impl From<Diagnostic> for starlark::Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::new_native(diagnostic)
    }
}

/// The message of an error, without the names that only the rewritten code has.
pub(super) fn message_of(error: &starlark::Error) -> String {
    let message = error.without_diagnostic().to_string();
    let message = message
        .split_once(", did you mean `_bz_")
        .map_or(message.as_str(), |(before, _)| before);
    decode(&message.replace(hooks::RESERVED_SUFFIX, "")).into_owned()
}

impl Interpreter<'_> {
    /// Turns an error of starlark-rust into a diagnostic that points into the files as they were
    /// written.
    pub(super) fn explain(&self, error: &starlark::Error) -> Diagnostic {
        let ours = match error.kind() {
            ErrorKind::Native(inner) => inner.downcast_ref::<Diagnostic>().cloned(),
            _ => None,
        };
        let mut diagnostic = ours.unwrap_or_else(|| self.reword(error));
        let place = error.span().and_then(|span| self.location(span));
        let mut stack = self.frames(error.call_stack());
        diagnostic = diagnostic.in_call_of(stack.last().map(|call| call.function.clone()));
        if let Some(place) = place {
            // A lone call is already shown by the source line.
            if matches!(&stack[..], [only] if (&*only.file, only.line) == (place.file.as_str(), place.line))
            {
                stack.clear();
            }
            if diagnostic.location().is_none() {
                diagnostic = diagnostic.at(place);
            }
        }
        diagnostic.called_from(stack)
    }

    /// The place in the original file for a span of rewritten code.
    pub(super) fn location(&self, place: &FileSpan) -> Option<Location> {
        Some(self.source(place.filename())?.location(place.span))
    }

    /// Says some of starlark-rust's errors in bzlgen's words. Only their text tells them apart.
    fn reword(&self, error: &starlark::Error) -> Diagnostic {
        let limits = &self.workspace.settings.limits;
        match message_of(error) {
            message if message.contains("Execution duration limit") => {
                exceeded("the code runs for too long", "steps", limits.steps)
            }
            message if message.contains("Heap memory limit") => {
                exceeded("the code uses too much memory", "memory_mib", limits.memory_mib)
            }
            message if message == "Evaluation cancelled" => {
                exceeded("the code runs for too long", "seconds", limits.seconds)
            }
            message if message == "Immutable" => Diagnostic::error("this value is frozen and cannot be changed")
                .note("what a .bzl file defines is frozen once the file has loaded, default arguments too")
                .help("change a copy, such as `list(value)` or `dict(value)`"),
            message => {
                let is_missing = message.starts_with("Variable `") || message.contains("`namespace` has no attribute");
                let name = message.split('`').nth(if message.starts_with("Variable") { 1 } else { 3 });
                let moved = name.filter(|_| is_missing).and_then(|name| self.workspace.moved(name));
                moved.unwrap_or_else(|| Diagnostic::error(message))
            }
        }
    }

    /// The frames of a call stack, outermost first, without the hooks that the rewrite added.
    pub(super) fn frames(&self, stack: &CallStack) -> Vec<Frame> {
        let written = |frame: &starlark::errors::Frame| {
            let name = &frame.name;
            let is_hook =
                name.starts_with(hooks::PREFIX) && !name.ends_with(hooks::RESERVED_SUFFIX);
            let call = frame.location.as_ref().filter(|_| !is_hook)?;
            Some(self.source(call.filename())?.frame(name, call.span))
        };
        stack.frames.iter().filter_map(written).collect()
    }
}
