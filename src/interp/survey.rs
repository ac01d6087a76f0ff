//! For `bzlgen init`: where placeholders are read, which ones break a file, and their real values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use starlark::syntax::AstModule;
use starlark::values::Value;
use starlark::values::dict::DictRef;

use super::Interpreter;
use super::blame::{assumed_cause, suspects};
use super::dialect::{self, Source};
use super::index::Read;
use super::loads::Chain;
use super::text::decode;
use super::values::{Printer, Record, sequence};
use crate::base::diagnostic::Diagnostic;
use crate::base::label::Label;
use crate::model::{Assumption, Shape, Symbol, Usage};

/// Deeper than real constants go; it also ends a value that holds itself.
const DEEPEST_CONSTANT: usize = 16;

/// Shared by the interpreters of one run.
#[derive(Clone, Default)]
pub(crate) struct Survey(Arc<Mutex<Findings>>);

#[derive(Clone, Default)]
pub(crate) struct Findings {
    /// Every read in the files that were loaded, whether or not it ran, by file and offset.
    pub(crate) usages: BTreeMap<Symbol, BTreeMap<(Arc<str>, usize), Usage>>,
    /// Those that errors were put down to.
    pub(crate) blamed: BTreeSet<Symbol>,
    /// The names that a pin has given.
    pub(crate) pinned: BTreeSet<String>,
}

/// A value of a fetched repository that can be written down.
pub(crate) struct Constant {
    pub(crate) starlark: String,
    /// Unless TOML cannot hold it, or holds it only as another type.
    pub(crate) toml: Option<toml::Value>,
}

impl Survey {
    pub(crate) fn findings(&self) -> Findings {
        self.0.lock().unwrap().clone()
    }
}

impl Interpreter<'_> {
    /// `assumed` has the number of the assumption for each offset at which a stand-in is read.
    pub(super) fn survey_reads(
        &self,
        source: &Source,
        ast: &AstModule,
        reads: &[Read],
        assumed: &FxHashMap<usize, usize>,
    ) {
        let Some(survey) = &self.options.survey else {
            return;
        };
        let (mut shapes, statements) = (dialect::shapes(ast), dialect::top_level(ast));
        for read in reads {
            let offset = source.original(read.span).start;
            let assumptions = self.assumptions.read().unwrap();
            let Some(symbol) = (assumed.get(&offset)).and_then(|it| assumptions[*it].unknown())
            else {
                continue;
            };
            let around = statements.partition_point(|it| it.span.end() < read.span.end());
            let start = source.original(statements[around].span).start;
            let (field, shape) = shapes.remove(&read.span).unwrap_or((None, Shape::Other));
            let usage = Usage {
                place: source.location(read.span),
                statement_line: source.line_and_column(start).0,
                field,
                shape,
            };
            let mut findings = survey.0.lock().unwrap();
            let usages = findings.usages.entry(symbol.clone()).or_default();
            usages.insert((source.name.clone(), offset), usage);
        }
    }

    pub(super) fn survey_pin(&self, file: &Label, name: &str) {
        if let Some(survey) = &self.options.survey {
            survey
                .0
                .lock()
                .unwrap()
                .pinned
                .insert(format!("{}%{name}", file.text_in_settings()));
        }
    }

    pub(super) fn survey_failure(&self, error: &Diagnostic, reaching: &[&Assumption]) {
        if let Some(survey) = &self.options.survey {
            let cause = assumed_cause(error, reaching).and_then(Assumption::unknown);
            let all = cause
                .into_iter()
                .flat_map(|it| suspects(reaching).chain([it]));
            survey.0.lock().unwrap().blamed.extend(all.cloned());
        }
    }

    /// The real value of a name, if its repository is here and it is plain data that rests on nothing.
    /// Call this on one of the workspace's `threads`.
    pub(crate) fn constant(&self, symbol: &Symbol) -> Option<Constant> {
        let file = &symbol.file;
        let repo = self.workspace.repo(file.repo())?;
        let loaded = self.module(&repo, file, &mut Chain::default()).ok()?;
        let owned = loaded.module.get(&symbol.name).ok()?;
        let is_exact = self.assumptions_behind(&loaded, &symbol.name).is_empty();
        let value = Some(owned.value()).filter(|value| is_exact && is_data(*value, 0))?;
        Some(Constant {
            starlark: decode(&Printer::readable(value, self.workspace).ok()?).into_owned(),
            toml: as_toml(value),
        })
    }
}

/// Whether its printed form reads back as an equal value in any file.
fn is_data(value: Value, depth: usize) -> bool {
    let is_inner = |inner| depth < DEEPEST_CONSTANT && is_data(inner, depth + 1);
    match value.get_type() {
        "NoneType" | "bool" | "int" | "string" => true,
        "dict" => DictRef::from_value(value).is_some_and(|dict| {
            dict.iter()
                .all(|(key, item)| is_inner(key) && is_inner(item))
        }),
        _ => match Record::from_value(value) {
            Some(record) => record.is_struct() && record.fields().all(|(_, field)| is_inner(field)),
            None => sequence(value).is_some_and(|items| items.iter().copied().all(is_inner)),
        },
    }
}

/// Only what fits on a line and reads well there.
fn as_toml(value: Value) -> Option<toml::Value> {
    match value.get_type() {
        "bool" => Some(value.to_bool().into()),
        "int" => value.to_str().parse::<i64>().ok().map(Into::into),
        "string" => Some(decode(value.unpack_str()?).into_owned().into()),
        "list" => {
            let items = sequence(value)?.iter().copied().map(as_toml);
            items.collect::<Option<Vec<_>>>().map(Into::into)
        }
        _ => None,
    }
}
