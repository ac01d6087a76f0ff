//! Code actions: the edits that a finding is certain to need.

use std::collections::HashMap;
use std::ops::Range;

use gen_lsp_types::{self as lsp, CodeAction, CodeActionKind, TextEdit, WorkspaceEdit};

use super::diagnostics::{self, Placed};
use super::project::Project;
use super::source::Source;
use crate::base::diagnostic::Fix;
use crate::base::label::Label;
use crate::features::combine::plan::build_file::BuildFile;
use crate::graph::code::Global;
use crate::interp::local_binding;
use crate::interp::outline::Role;
use crate::model::render::quote;

/// Each span to replace, with its new text.
type Edits = Vec<(Range<usize>, String)>;

pub(super) fn within(project: &Project, source: &Source, range: lsp::Range) -> Vec<CodeAction> {
    // An editor asks about the cursor, which may be anywhere on a fault's line.
    let is_asked_for = |placed: &&Placed| {
        let own = source.text.range(&placed.span);
        own.start.line <= range.end.line && range.start.line <= own.end.line
    };
    let placed = diagnostics::placed(project, source);
    let mut actions: Vec<_> = placed
        .iter()
        .filter(is_asked_for)
        .filter_map(|it| action(project, source, it))
        .collect();
    actions.dedup_by(|a, b| a.edit == b.edit);
    actions
}

fn action(project: &Project, source: &Source, placed: &Placed) -> Option<CodeAction> {
    let fix = placed.diagnostic.fix()?;
    let (title, edits) = match fix {
        Fix::Load {
            file,
            name,
            exported,
        } => {
            // A name that a macro lacks must be loaded in the macro's file.
            placed
                .diagnostic
                .location()
                .filter(|it| it.file == source.name)?;
            let edits = load(project, source, file, (name, exported), &fix.code())?;
            (format!("Load `{name}` from {file}"), edits)
        }
        Fix::Relabel { wrong, right } => {
            let edits = relabel(project, source, placed, wrong, &fix.code())?;
            (format!("Write {right}"), edits)
        }
    };
    let edits = edits
        .into_iter()
        .map(|(span, text)| TextEdit::new(source.text.range(&span), text));
    let uri = source.uri.clone()?;
    Some(CodeAction {
        title,
        kind: Some(CodeActionKind::QuickFix),
        diagnostics: Some(vec![diagnostics::in_protocol(project, source, placed)]),
        is_preferred: Some(true),
        edit: Some(WorkspaceEdit {
            changes: Some(HashMap::from([(uri, edits.collect())])),
            ..WorkspaceEdit::default()
        }),
        ..CodeAction::default()
    })
}

/// Adds the `statement` that loads a name, and takes `native.` off its uses. There is no such fix
/// if the file has another meaning for the name.
fn load(
    project: &Project,
    source: &Source,
    file: &Label,
    (name, exported): (&str, &str),
    statement: &str,
) -> Option<Edits> {
    let index = project.graph.code.of(&source.label)?;
    let mut edits = Edits::new();
    match index.global(name) {
        [] => {
            let text = String::from_utf8(source.text.bytes.clone()).ok()?;
            let is_crlf = source.text.bytes[source.text.end_of_line(0)..].starts_with(b"\r\n");
            let first_line = *index.statements.first()?.lines.start();
            let (offset, gap) = BuildFile::new(text).place_for_load(file.as_str(), first_line);
            let lines =
                format!("{statement}\n{gap}").replace('\n', if is_crlf { "\r\n" } else { "\n" });
            edits.push((offset..offset, lines));
        }
        [Global::Loaded(from, original)] if from == file && original == exported => {}
        _ => return None,
    }
    let limits = &project.workspace.settings.limits;
    for [owner, field] in source.outline.words.array_windows() {
        let span = owner.span.start..field.span.start;
        if source.spelling(owner) == "native"
            && field.role == Role::Field
            && owner.role == Role::Name
            && source.spelling(field) == name
        {
            if local_binding(
                &source.repo,
                &source.label,
                &source.text.bytes,
                field.span.clone(),
                limits,
            )
            .is_some()
            {
                return None;
            }
            edits.push((span, String::new()));
        }
    }
    Some(edits)
}

/// Replaces the string that spells a wrong label in the statement at fault. If other strings there
/// hold its name too, it is not certain which are labels.
fn relabel(
    project: &Project,
    source: &Source,
    placed: &Placed,
    wrong: &Label,
    right: &str,
) -> Option<Edits> {
    let statement = source.outline.statement_at(placed.span.start)?;
    let words = source.outline.words_in(&statement.span).iter();
    let mut holders =
        words.filter(|it| it.string().is_some_and(|text| text.contains(wrong.name())));
    let (Some(word), None) = (holders.next(), holders.next()) else {
        return None;
    };
    // A target's own name and its outputs cannot be labels of another package.
    let is_input = !matches!(source.keyword(word), Some("name" | "out" | "outs"));
    let is_wrong = project.label_of_word(source, word).as_ref() == Some(wrong);
    (is_input && is_wrong).then(|| vec![(word.span.clone(), quote(right))])
}
