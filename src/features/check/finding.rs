//! A fault, with its place and how sure it is.

use std::fmt::Display;
use std::ops::Range;

use super::walk::Scope;
use crate::base::diagnostic::{Diagnostic, Frame, Location};
use crate::base::label::Label;
use crate::graph::findings::{Finding, Subject};
use crate::model::{Package, Rule};

/// What is wrong with a rule. `BuildText::place` adds the location, and so makes it a finding.
pub(super) struct Fault {
    pub(super) diagnostic: Diagnostic,
    pub(super) cause: String,
    /// The label to point at, if the BUILD file spells it.
    about: Option<Label>,
}

impl Fault {
    pub(super) fn new(check: &'static str, cause: impl Display, diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic: diagnostic.found_by(check),
            cause: cause.to_string(),
            about: None,
        }
    }

    pub(super) fn about(mut self, label: &Label) -> Self {
        self.about = Some(label.clone());
        self
    }

    /// Makes the fault a warning, if there is a reason why Bazel may accept the rule.
    pub(super) fn unless(mut self, reason: Option<String>) -> Self {
        if let Some(reason) = reason {
            self.diagnostic = as_warning(self.diagnostic, &reason);
        }
        self
    }
}

pub(super) fn as_warning(diagnostic: Diagnostic, reason: &str) -> Diagnostic {
    if !diagnostic.is_error() {
        return diagnostic;
    }
    let note = format!("Bazel may accept it: {reason}");
    diagnostic.into_warning().note(note)
}

pub(super) fn guess_in(package: &Package) -> Option<String> {
    Some(format!("{} {}", package.id, package.decisive_guess()?))
}

/// The text of a BUILD file.
pub(super) struct BuildText {
    pub(super) bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

impl BuildText {
    pub(super) fn of(scope: Scope, package: &Package) -> Self {
        let file = scope.case.is_none().then(|| package.build_label());
        let bytes = file.and_then(|it| scope.graph.workspace.read(&it));
        let bytes = bytes.unwrap_or_default();
        let later_starts = memchr::memchr_iter(b'\n', &bytes).map(|at| at + 1);
        Self {
            line_starts: [0].into_iter().chain(later_starts).collect(),
            bytes,
        }
    }

    /// The bytes from the start of a call to the next line that starts a statement.
    pub(super) fn call(&self, frame: &Frame) -> Option<Range<usize>> {
        let starts = self.line_starts.get(frame.line.checked_sub(1)?..)?;
        let (line, later) = starts.split_first().filter(|_| !self.bytes.is_empty())?;
        let start = line + frame.column.saturating_sub(1);
        let opens_statement = |byte: &u8| byte.is_ascii_alphabetic() || b"_[".contains(byte);
        let is_next = |at: &usize| self.bytes.get(*at).is_none_or(opens_statement);
        let end = later.iter().copied().find(is_next);
        Some(start.min(self.bytes.len())..end.unwrap_or(self.bytes.len()))
    }

    /// Finds where the call that declares a rule spells a label.
    pub(super) fn find(&self, rule: &Rule, label: &Label) -> Option<Range<usize>> {
        let call = self.call(rule.stack.first()?)?;
        let repo = label.repo().written();
        let at = if label.repo() == rule.label.repo() {
            String::new()
        } else {
            format!("@{repo}")
        };
        let package = label.package();
        let name = label.name();
        let mut spellings = vec![
            format!("{at}//{package}:{name}"),
            format!("{at}//{package}"),
            at,
        ];
        if label.is_in(&rule.label.package_id()) {
            spellings.extend([format!(":{name}"), name.to_owned()]);
        }
        let mut quoted = spellings
            .iter()
            .filter(|it| !it.is_empty())
            .flat_map(|it| [format!("\"{it}\""), format!("'{it}'")]);
        quoted.find_map(|text| {
            let start =
                call.start + memchr::memmem::rfind(&self.bytes[call.clone()], text.as_bytes())?;
            Some(start..start + text.len())
        })
    }

    pub(super) fn place(&self, package: &Package, rule: &Rule, fault: Fault) -> Finding {
        let spelled = fault.about.and_then(|label| self.find(rule, &label));
        let callee = || {
            let frame = rule.stack.first()?;
            let start = self.call(frame)?.start;
            Some(start..start + memchr::memchr(b'(', &self.bytes[start..]).unwrap_or(0))
        };
        let mut diagnostic = fault.diagnostic;
        if let Some(span) = spelled.or_else(callee) {
            diagnostic = diagnostic.at(Location::new(&package.build_file, &self.bytes, span));
        }
        if rule.stack.len() > 1 {
            diagnostic = diagnostic.called_from(rule.stack.clone());
        }
        Finding {
            subject: Subject::Named(rule.label.clone()),
            diagnostic,
            cause: fault.cause,
            is_approximate: !package.is_exact(),
        }
    }
}
