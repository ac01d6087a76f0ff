//! What the text under the cursor stands for.

use std::iter::successors;
use std::ops::Range;

use super::declared;
use super::project::Project;
use super::source::{Source, SourceKind};
use crate::base::label::Label;
use crate::interp::outline::{Role, Word};

pub(super) struct Cursor {
    pub(super) on: Subject,
    pub(super) span: Range<usize>,
}

/// Calls and words are given by their positions in the file's outline.
pub(super) enum Subject {
    Target(Label),
    /// The file that a `load` names.
    LoadedFile(Label),
    /// The name that is called.
    Callee {
        call: usize,
        word: usize,
    },
    /// The `name` argument of a call.
    NameOfCall(usize),
    /// Any other name, or one in a `load`.
    Name(usize),
}

pub(super) fn at(project: &Project, source: &Source, offset: usize) -> Option<Cursor> {
    let position = source.outline.word_at(offset)?;
    let word = &source.outline.words[position];
    let on = if source.loads().any(|(file, _)| file.span == word.span) {
        Subject::LoadedFile(project.label_of_word(source, word)?)
    } else if source.is_argument_of(word, "load") {
        Subject::Name(position)
    } else if let Some(call) = source.outline.call_of(word) {
        let word = position;
        Subject::Callee { call, word }
    } else if source.keyword(word) == Some("name") && word.role != Role::Name {
        Subject::NameOfCall(word.call?)
    } else if let Role::String { contents, .. } = &word.role {
        let whole = label_in(project, source, word).map(|label| (label, word.span.clone()));
        let (label, span) = whole.or_else(|| location_in(project, source, contents, offset))?;
        let on = Subject::Target(label);
        return Some(Cursor { on, span });
    } else {
        Subject::Name(position)
    };
    let span = word.span.clone();
    Some(Cursor { on, span })
}

/// The calls that have a word among their arguments, innermost first.
pub(super) fn calls_around(source: &Source, word: &Word) -> impl Iterator<Item = usize> {
    successors(word.call, |call| source.outline.calls[*call].outer)
}

/// Whether a label without a package means one in this file's package. In a macro it means one in
/// the caller's.
pub(super) fn takes_relative_labels(source: &Source, word: &Word) -> bool {
    source.kind != SourceKind::Bzl
        || source.is_argument_of(word, "load")
        || source.is_argument_of(word, "Label")
        || source
            .call_around(word)
            .is_some_and(|it| source.callee(it).starts_with("attr."))
}

fn label_in(project: &Project, source: &Source, word: &Word) -> Option<Label> {
    let text = word.string()?;
    let label = project.read_label(source, text)?;
    let is_meant = text.starts_with("//")
        || text.starts_with('@')
        || (takes_relative_labels(source, word)
            && (text.starts_with(':')
                || project.workspace.is_file(&label)
                || is_used_as_label(project, source, word, &label)));
    is_meant.then_some(label)
}

/// Whether a bare word names a target, and is no tag or other text that happens to match one.
fn is_used_as_label(project: &Project, source: &Source, word: &Word, label: &Label) -> bool {
    let Some(package) = project.loaded(&label.package_id()).map(|it| it.package) else {
        return false;
    };
    let declared =
        calls_around(source, word).flat_map(|it| declared::through(source, it, &package));
    let rules: Vec<_> = declared.filter_map(|it| it.rule()).collect();
    let mut is_used = rules.is_empty();
    for rule in rules {
        is_used |= rule.outputs.iter().any(|output| output == label.name());
        (project.graph).each_dependency(&package, rule, |it| is_used |= *it.label == *label);
    }
    is_used && package.target(label).is_some()
}

/// Where the label starts, if `before` ends inside a `$(location LABEL)` or the like.
pub(super) fn start_of_location(before: &str) -> Option<usize> {
    let (_, inside) = before.rsplit_once("$(")?;
    let (function, label) = inside.split_once(' ')?;
    let takes_label = matches!(
        function.trim_end_matches('s'),
        "location" | "execpath" | "rootpath" | "rlocationpath"
    );
    (takes_label && !label.contains(')')).then(|| before.len() - label.trim_start().len())
}

/// The label of the `$(location LABEL)`, or the like, that the cursor is in.
fn location_in(
    project: &Project,
    source: &Source,
    contents: &Range<usize>,
    offset: usize,
) -> Option<(Label, Range<usize>)> {
    let start = contents.start + start_of_location(source.text.slice(&(contents.start..offset)))?;
    let (text, _) = source.text.slice(&(start..contents.end)).split_once(')')?;
    let is_known = source.kind == SourceKind::Build || text.contains("//");
    let label = project.read_label(source, text).filter(|_| is_known)?;
    Some((label, start..start + text.len()))
}
