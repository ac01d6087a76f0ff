//! A file's findings, each at its place in that file.

use std::ops::Range;

use camino::Utf8Path;
use gen_lsp_types::{self as lsp, DiagnosticRelatedInformation, DiagnosticSeverity, Uri};
use indexmap::IndexMap;

use super::cases;
use super::project::Project;
use super::source::{Source, SourceKind};
use super::text::Text;
use crate::base::diagnostic::{Diagnostic, Frame, count, shorten, some_of};
use crate::base::paths::Slashed;
use crate::features::check::{check_build_file, check_bzl_file};
use crate::features::macro_test::{FileReport, Problem};
use crate::graph::findings::Finding;

const LONGEST_MESSAGE: usize = 8000;

/// A fault, and the bytes of the file at which it is shown.
pub(super) struct Placed {
    pub(super) diagnostic: Diagnostic,
    pub(super) span: Range<usize>,
}

pub(super) fn of_file(project: &Project, source: &Source) -> Vec<lsp::Diagnostic> {
    let placed = placed(project, source);
    placed
        .iter()
        .map(|it| in_protocol(project, source, it))
        .collect()
}

pub(super) fn placed(project: &Project, source: &Source) -> Vec<Placed> {
    let is_here = |it: &&Diagnostic| it.location().is_some_and(|place| place.file == source.name);
    let findings = match source.kind {
        // Nobody edits a fetched repository, and its files may be meant for other workspaces.
        _ if !source.repo.is_local()
            && !source.repo.root().starts_with(&project.workspace.root) =>
        {
            Ok(Vec::new())
        }
        SourceKind::Build => {
            let mut all = project.surroundings.borrow_mut();
            let surroundings = all.entry(source.label.clone()).or_default();
            check_build_file(&project.graph, &source.label, surroundings)
        }
        SourceKind::Bzl => check_bzl_file(&project.graph, &source.label),
        SourceKind::Other => {
            let warnings = project.workspace.warnings.iter().filter(is_here);
            Ok(warnings.cloned().map(Finding::of_place).collect())
        }
    };
    let findings = findings.unwrap_or_else(|error| vec![Finding::of_place(error)]);
    let mut placed = each_once(project, source, &findings);
    // The cases of a file that does not load would only repeat its error.
    if !findings.iter().any(Finding::is_error)
        && let Some(results) = project.run_cases(source)
    {
        placed.extend(of_cases(source, &results));
    }
    placed.sort_by_key(|it| it.span.start);
    placed
}

/// Places findings. The targets of one macro's call that share a cause get one diagnostic.
fn each_once(project: &Project, source: &Source, findings: &[Finding]) -> Vec<Placed> {
    let mut groups = IndexMap::<_, Vec<&Finding>>::new();
    for finding in findings {
        let span =
            span_in(source, &finding.diagnostic).or_else(|| load_towards(project, source, finding));
        let key = (span.unwrap_or(0..0), finding.check(), &finding.cause);
        groups.entry(key).or_default().push(finding);
    }
    let place = |((span, ..), mut group): ((Range<usize>, _, _), Vec<&Finding>)| {
        group.sort_by_key(|it| (!it.is_error(), &it.subject));
        group.dedup_by_key(|it| &it.subject);
        let mut diagnostic = group[0].diagnostic.clone();
        if let others @ [_, ..] = &group[1..] {
            let labels = some_of(others.iter().filter_map(|it| it.label()));
            let others = count(others.len(), "other target");
            diagnostic = diagnostic.note(format!("the same holds for {others}: {labels}"));
        }
        Placed { diagnostic, span }
    };
    groups.into_iter().map(place).collect()
}

fn of_cases(source: &Source, results: &FileReport) -> Vec<Placed> {
    let place = |problem: &Problem, fallback: Option<Range<usize>>| {
        let mut diagnostic = problem.to_diagnostic().found_by("test");
        if problem.is_acceptable {
            diagnostic = diagnostic.help("if that is meant, run `bzlgen test --update`");
        }
        let span = span_in(source, &diagnostic).or(fallback).unwrap_or(0..0);
        Placed { diagnostic, span }
    };
    let mut placed: Vec<_> = results.problems.iter().map(|it| place(it, None)).collect();
    for case in &results.cases {
        let problems = case.problems.iter();
        placed.extend(problems.map(|it| place(it, cases::definition(source, &case.name))));
    }
    placed
}

/// A fault's own place if that is in the file, or else the file's last call on the way to it.
fn span_in(source: &Source, diagnostic: &Diagnostic) -> Option<Range<usize>> {
    if let Some(place) = diagnostic.location().filter(|it| it.file == source.name) {
        return Some(source.text.span_of_location(place));
    }
    let call = diagnostic
        .stack()
        .iter()
        .rfind(|it| *it.file == source.name)?;
    Some(source.span_of_frame(call))
}

/// The `load` through which a file gets the one that a finding is about.
fn load_towards(project: &Project, source: &Source, finding: &Finding) -> Option<Range<usize>> {
    let subject = finding.label()?;
    let (word, _) = source.loads().find(|(word, _)| {
        let loaded = project.label_of_word(source, word);
        loaded.is_some_and(|file| project.graph.code.with_loads(&file).contains(subject))
    })?;
    Some(word.span.clone())
}

/// A diagnostic's message and its footers, each on a line.
pub(super) fn message(diagnostic: &Diagnostic) -> String {
    let mut text = diagnostic.cause().to_owned();
    for (heading, footer) in diagnostic.footers() {
        text += &format!("\n{heading}: {footer}");
    }
    shorten(&text, LONGEST_MESSAGE)
}

fn plain(diagnostic: &Diagnostic, range: lsp::Range) -> lsp::Diagnostic {
    lsp::Diagnostic {
        range,
        severity: Some(if diagnostic.is_error() {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        }),
        code: diagnostic.check().map(|name| name.to_owned().into()),
        source: Some("bzlgen".to_owned()),
        message: message(diagnostic).into(),
        ..lsp::Diagnostic::default()
    }
}

pub(super) fn in_protocol(project: &Project, source: &Source, placed: &Placed) -> lsp::Diagnostic {
    let Placed { diagnostic, span } = placed;
    let of_frame = |frame: &Frame| {
        let file = project.source_named(&frame.file)?;
        let location = file.location(&file.span_of_frame(frame))?;
        Some(DiagnosticRelatedInformation::new(
            location,
            format!("calls {}", frame.function),
        ))
    };
    let mut related: Vec<_> = diagnostic.stack().iter().filter_map(of_frame).collect();
    let elsewhere = diagnostic.location().filter(|it| it.file != source.name);
    let origin = elsewhere.and_then(|place| {
        let file = project.source_named(&place.file)?;
        file.location(&file.text.span_of_location(place))
    });
    if let Some(origin) = origin {
        related.pop_if(|call| {
            call.location.uri == origin.uri && call.location.range.start == origin.range.start
        });
        related.push(DiagnosticRelatedInformation::new(
            origin,
            "the fault is here".to_owned(),
        ));
    }
    lsp::Diagnostic {
        related_information: (!related.is_empty()).then_some(related),
        ..plain(diagnostic, source.text.range(span))
    }
}

/// Shows in `file` why the workspace does not open. `text` reads a file by its path from the root.
pub(super) fn of_opening(
    error: &Diagnostic,
    root: &Utf8Path,
    file: &Utf8Path,
    text: impl Fn(&str) -> Text,
) -> lsp::Diagnostic {
    let origin = error.location().map(|place| {
        let text = text(&place.file);
        (
            root.child(&place.file),
            text.range(&text.span_of_location(place)),
        )
    });
    if let Some((_, range)) = origin.as_ref().filter(|(path, _)| path == file) {
        return plain(error, *range);
    }
    let related = origin.and_then(|(path, range)| {
        let location = lsp::Location::new(Uri::from_file_path(path).ok()?, range);
        Some(vec![DiagnosticRelatedInformation::new(
            location,
            "the fault is here".to_owned(),
        )])
    });
    let error = error.clone().context("cannot open the workspace");
    lsp::Diagnostic {
        related_information: related,
        ..plain(&error, lsp::Range::default())
    }
}
