//! What a BUILD file declares while part of it is broken, as it is during most typing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::project::Project;
use super::source::Source;
use crate::base::diagnostic::{Diagnostic, Kind};
use crate::base::label::PackageId;
use crate::interp::outline::{Role, Word};
use crate::model::Package;

/// Each failure costs one more run of the file.
const MOST_FAILURES: usize = 20;

/// A package, perhaps without the statements of its BUILD file that fail.
#[derive(Clone)]
pub(super) struct Salvaged {
    pub(super) package: Arc<Package>,
    /// The bytes of the statements that were left out.
    pub(super) skipped: Vec<Range<usize>>,
}

impl Salvaged {
    pub(super) fn has_skipped(&self, offset: usize) -> bool {
        self.skipped.iter().any(|span| span.contains(&offset))
    }
}

impl Project<'_> {
    /// A package, or as much of it as can be loaded.
    pub(super) fn loaded(&self, id: &PackageId) -> Option<Salvaged> {
        let error = match self.graph.package(id) {
            Ok(package) => {
                let skipped = Vec::new();
                return Some(Salvaged { package, skipped });
            }
            Err(error) => error,
        };
        if let Some(known) = self.salvaged.borrow().get(id) {
            return known.clone();
        }
        let source = self.source(&self.workspace.build_file(id)?)?;
        let salvaged = self.salvage(&source, &error);
        if !self.session.control.is_cancelled() {
            self.salvaged
                .borrow_mut()
                .insert(id.clone(), salvaged.clone());
        }
        salvaged
    }

    /// Blanks out one failing statement after another, which leaves the others in their places.
    fn salvage(&self, source: &Source, first_error: &Diagnostic) -> Option<Salvaged> {
        // The error for a bracket that is not closed may point at any later statement.
        let unfinished = source
            .outline
            .statements
            .iter()
            .filter(|it| it.is_unfinished);
        let mut skipped: Vec<_> = unfinished.map(|it| it.span.clone()).collect();
        if skipped.is_empty() {
            skipped.push(failing_statement(source, first_error)?);
        }
        let id = source.label.package_id();
        let interpreter = &self.graph.interpreter;
        for _ in 0..MOST_FAILURES {
            skipped = with_dependents(source, &skipped);
            let text = blanked(&source.text.bytes, &skipped);
            let load = || interpreter.package_from(&id, Some(&text));
            match self.workspace.threads.run(load) {
                Ok(package) => {
                    let package = Arc::new(package);
                    return Some(Salvaged { package, skipped });
                }
                // Each runaway statement would take seconds.
                Err(error) if error.kind() == Kind::Limit => break,
                Err(error) => skipped.push(failing_statement(source, &error)?),
            }
        }
        None
    }
}

fn failing_statement(source: &Source, error: &Diagnostic) -> Option<Range<usize>> {
    let outermost = error.stack().iter().find(|it| *it.file == source.name);
    let place = error.location().filter(|it| it.file == source.name);
    let span = (outermost.map(|it| source.span_of_frame(it)))
        .or_else(|| Some(source.text.span_of_location(place?)))?;
    let statement = &source.outline.statement_at(span.start)?.span;
    // A character that does not lex is in no statement's span.
    Some(statement.start..statement.end.max(span.end))
}

/// Some spans, and the statements that use a name which one of them would have bound.
fn with_dependents(source: &Source, spans: &[Range<usize>]) -> Vec<Range<usize>> {
    let ends: BTreeMap<_, _> = spans.iter().map(|span| (span.start, span.end)).collect();
    let loaded: Vec<_> = source.loaded_names().map(|it| it.local).collect();
    let mut lost = BTreeSet::new();
    let mut all = Vec::new();
    for statement in &source.outline.statements {
        let Range { start, end } = statement.span;
        let words = source.outline.words_in(&statement.span);
        let uses_lost = |it: &Word| it.role == Role::Name && lost.contains(source.spelling(it));
        if ends.contains_key(&start) || words.iter().any(uses_lost) {
            let loads = loaded
                .iter()
                .copied()
                .filter(|it| statement.span.contains(&it.span.start));
            let bound = source.names_bound_by(statement).iter().chain(loads);
            lost.extend(bound.map(|word| source.spelling(word)));
            all.push(start..ends.get(&start).map_or(end, |it| end.max(*it)));
        }
    }
    all
}

fn blanked(text: &[u8], spans: &[Range<usize>]) -> Vec<u8> {
    let mut text = text.to_vec();
    for span in spans {
        let blanks = text[span.clone()].iter_mut().filter(|byte| **byte != b'\n');
        blanks.for_each(|byte| *byte = b' ');
    }
    text
}
