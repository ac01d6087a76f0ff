//! Follows a name to its definition. This reads outlines, so it works in a file that does not parse.

use std::ops::Range;
use std::rc::Rc;

use super::project::Project;
use super::source::{Source, SourceKind};
use crate::base::label::Label;
use crate::interp::local_binding;
use crate::interp::outline::{Role, TopLevel, Word};

/// A longer chain of loads and aliases is taken to be a cycle.
const MOST_STEPS: usize = 50;

/// The word that defines a name.
pub(super) struct Binding {
    pub(super) source: Rc<Source>,
    pub(super) span: Range<usize>,
}

/// The definition of the word at a position in the outline.
pub(super) fn definition(project: &Project, source: &Source, position: usize) -> Option<Binding> {
    let word = &source.outline.words[position];
    let limits = &project.workspace.settings.limits;
    let text = &source.text.bytes;
    let mut search = Search { project, steps: 0 };
    let local =
        |word: &Word| local_binding(&source.repo, &source.label, text, word.span.clone(), limits);
    match word.role {
        _ if source.is_argument_of(word, "load") => {
            let mut names = source.loaded_names();
            let name = names.find(|it| {
                [it.local, it.exported]
                    .iter()
                    .any(|it| it.span == word.span)
            })?;
            search.loaded(source, name.file, name.exported)
        }
        Role::Field => {
            let owner = &source.outline.words[position.checked_sub(1)?];
            let is_global = owner.role == Role::Name && local(owner).is_none();
            let is_direct = source.text.slice(&(owner.span.end..word.span.start)).trim() == ".";
            let owner = (is_global && is_direct).then(|| search.global(source, owner))??;
            search.field(&owner, source.spelling(word))
        }
        Role::Keyword | Role::String { .. } => None,
        Role::Name | Role::Defined | Role::Assigned => match local(word) {
            Some(span) => Some(Binding {
                source: project.source(&source.label)?,
                span,
            }),
            None => search.global(source, word),
        },
    }
}

struct Search<'a> {
    project: &'a Project<'a>,
    steps: usize,
}

impl Search<'_> {
    /// The definition of a global that a file uses, even one that it gets without a `load`.
    fn global(&mut self, source: &Source, word: &Word) -> Option<Binding> {
        let name = source.spelling(word);
        if let Some(found) = self.bound_in(source, name, word.span.start) {
            return Some(found);
        }
        let workspace = self.project.workspace;
        let prelude = source
            .repo
            .prelude()
            .filter(|_| source.kind == SourceKind::Build);
        prelude
            .and_then(|file| self.exported(file, name))
            .or_else(|| {
                let mut autoloads = workspace.autoloaded(workspace.environment(&source.repo));
                let autoload = autoloads.find(|it| it.name == name)?;
                self.exported(&workspace.autoloaded_file(autoload), autoload.exported)
            })
    }

    /// The definition behind a name that a file binds. A BUILD file may bind a name again, and
    /// then the last binding before `offset` counts.
    fn bound_in(&mut self, source: &Source, name: &str, offset: usize) -> Option<Binding> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return None;
        }
        let bindings = source.outline.statements.iter().filter_map(|statement| {
            let mut names = source.names_bound_by(statement).iter();
            Some((names.find(|it| source.spelling(it) == name)?, statement))
        });
        let earlier = bindings
            .clone()
            .rfind(|(word, _)| word.span.start <= offset);
        let (word, further) = if let Some((word, statement)) = earlier.or(bindings.clone().next()) {
            (word, self.alias(source, statement))
        } else {
            let loaded = source
                .loaded_names()
                .find(|it| source.spelling(it.local) == name)?;
            (
                loaded.local,
                self.loaded(source, loaded.file, loaded.exported),
            )
        };
        // A file that is only in memory is no place to go to.
        further.filter(|it| it.source.uri.is_some()).or_else(|| {
            Some(Binding {
                source: self.project.source(&source.label)?,
                span: word.span.clone(),
            })
        })
    }

    /// The definition of `b`, if the statement is `a = b`. Rule sets export most names in that way.
    fn alias(&mut self, source: &Source, statement: &TopLevel) -> Option<Binding> {
        let [bound, other] = source.outline.words_in(&statement.span) else {
            return None;
        };
        let is_alias = other.role == Role::Name
            && other.span.end == statement.span.end
            && source
                .text
                .slice(&(bound.span.end..other.span.start))
                .trim()
                == "=";
        is_alias.then(|| self.bound_in(source, source.spelling(other), bound.span.start))?
    }

    fn loaded(&mut self, source: &Source, file: &Word, name: &Word) -> Option<Binding> {
        self.exported(&self.project.label_of_word(source, file)?, name.string()?)
    }

    /// The definition of a global of a file, or of the stub that stands for it.
    fn exported(&mut self, file: &Label, name: &str) -> Option<Binding> {
        let workspace = self.project.workspace;
        let stub = || {
            let path = workspace.settings.stub(file)?.to_owned();
            self.project.source_at(workspace.main.clone(), path)
        };
        let source = self.project.source(file).or_else(stub)?;
        self.bound_in(&source, name, usize::MAX)
    }

    /// The definition of a field, if its owner is defined as `owner = struct(field = ...)`.
    fn field(&mut self, owner: &Binding, field: &str) -> Option<Binding> {
        let source = &owner.source;
        let words = source
            .outline
            .words_in(&source.outline.statement_at(owner.span.start)?.span);
        let is_field = |it: &Word| {
            it.role == Role::Keyword
                && source.spelling(it) == field
                && source.is_argument_of(it, "struct")
        };
        let position = words.iter().position(is_field)?;
        let keyword = &words[position];
        let mut value = words[position + 1..]
            .iter()
            .take_while(|it| it.role != Role::Keyword);
        let further = match (value.next(), value.next()) {
            (Some(name), None) if name.role == Role::Name => self.global(source, name),
            _ => None,
        };
        further.or(Some(Binding {
            source: source.clone(),
            span: keyword.span.clone(),
        }))
    }
}
