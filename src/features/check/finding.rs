//! A fault, with its place and how sure it is.

use std::cell::OnceCell;
use std::fmt::Display;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::inputs::Stage;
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
    /// How far Bazel must take the rule to meet the fault.
    pub(super) stage: Stage,
}

impl Fault {
    pub(super) fn new(check: &'static str, cause: impl Display, diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic: diagnostic.found_by(check),
            cause: cause.to_string(),
            about: None,
            stage: Stage::Resolved,
        }
    }

    pub(super) fn at(mut self, stage: Stage) -> Self {
        self.stage = stage;
        self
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
    /// The starts of the lines that open a statement.
    statement_starts: Vec<usize>,
    /// Where each text that stands between two quotes lies, in order and with its quotes.
    quoted: OnceCell<FxHashMap<Vec<u8>, Vec<Range<usize>>>>,
}

impl BuildText {
    pub(super) fn of(scope: Scope, package: &Package) -> Self {
        let file = scope.case.is_none().then(|| package.build_label());
        let bytes = file.and_then(|it| scope.graph.workspace.read(&it));
        let bytes = bytes.unwrap_or_default();
        let later_starts = memchr::memchr_iter(b'\n', &bytes).map(|at| at + 1);
        let line_starts: Vec<_> = [0].into_iter().chain(later_starts).collect();
        let opens_statement = |byte: &u8| byte.is_ascii_alphabetic() || b"_[".contains(byte);
        let is_statement = |at: &usize| bytes.get(*at).is_none_or(opens_statement);
        Self {
            statement_starts: line_starts.iter().copied().filter(is_statement).collect(),
            line_starts,
            quoted: OnceCell::new(),
            bytes,
        }
    }

    /// The last place within `call` that has `text` in quotes.
    fn last_quoted(&self, text: &str, call: &Range<usize>) -> Option<Range<usize>> {
        let places = self.quoted.get_or_init(|| quoted_texts(&self.bytes));
        let places = places.get(text.as_bytes())?;
        let before_end = &places[..places.partition_point(|it| it.end <= call.end)];
        before_end
            .last()
            .filter(|it| it.start >= call.start)
            .cloned()
    }

    /// Like `Location::new`, which would count the lines again for each finding.
    fn locate(&self, file: &str, span: Range<usize>) -> Location {
        let line = self.line_starts.partition_point(|it| *it <= span.start);
        let start = self.line_starts[line - 1];
        let mut place = Location::new(
            file,
            &self.bytes[start..],
            span.start - start..span.end - start,
        );
        place.line = line;
        place
    }

    /// The bytes from the start of a call to the next line that starts a statement.
    pub(super) fn call(&self, frame: &Frame) -> Option<Range<usize>> {
        let line = self.line_starts.get(frame.line.checked_sub(1)?);
        let line = line.filter(|_| !self.bytes.is_empty())?;
        let start = line + frame.column.saturating_sub(1);
        let next = self.statement_starts.partition_point(|it| it <= line);
        let end = self.statement_starts.get(next).copied();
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
        let mut spellings = spellings.iter().filter(|it| !it.is_empty());
        spellings.find_map(|text| self.last_quoted(text, &call))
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
            diagnostic = diagnostic.at(self.locate(&package.build_file, span));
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

/// Pairs each quote with the next of its kind, since a comment may hold a lone one.
fn quoted_texts(bytes: &[u8]) -> FxHashMap<Vec<u8>, Vec<Range<usize>>> {
    let mut places = FxHashMap::<_, Vec<_>>::default();
    let mut last_of_kind = [None, None];
    for end in memchr::memchr2_iter(b'"', b'\'', bytes) {
        if let Some(start) = last_of_kind[usize::from(bytes[end] == b'"')].replace(end) {
            let text = bytes[start + 1..end].to_vec();
            places.entry(text).or_default().push(start..end + 1);
        }
    }
    places
}
