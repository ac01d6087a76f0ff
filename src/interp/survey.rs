//! For `bzlgen init`: where unknowns are read, which ones break a file, and their real values.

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

/// The deepest nesting of a constant. Real ones stay below it, and it ends a value that holds
/// itself.
const DEEPEST_CONSTANT: usize = 16;

/// Collects `Findings` from all the interpreters of one run.
#[derive(Clone, Default)]
pub(crate) struct Survey(Arc<Mutex<Findings>>);

#[derive(Clone, Default)]
pub(crate) struct Findings {
    /// Every read in the files that were loaded, whether or not it ran, by file and offset.
    pub(crate) usages: BTreeMap<Symbol, BTreeMap<(Arc<str>, usize), Usage>>,
    /// The unknowns that errors were blamed on.
    pub(crate) blamed: BTreeSet<Symbol>,
    /// The names that a pin has given.
    pub(crate) pinned: BTreeSet<String>,
}

/// A value of a fetched repository that can be written down.
pub(crate) struct Constant {
    pub(crate) starlark: String,
    /// The value as TOML, unless TOML cannot hold it, or holds it only as another type.
    pub(crate) toml: Option<toml::Value>,
}

impl Survey {
    pub(crate) fn findings(&self) -> Findings {
        self.0.lock().unwrap().clone()
    }
}

impl Interpreter<'_> {
    /// Records each read of an unknown. `assumed` maps a read's offset to the index of its
    /// assumption.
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
        let mut shapes = dialect::shapes(ast);
        let statements = dialect::top_level(ast);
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
            let symbol = format!("{}%{name}", file.text_in_settings());
            survey.0.lock().unwrap().pinned.insert(symbol);
        }
    }

    pub(super) fn survey_failure(&self, error: &Diagnostic, reaching: &[&Assumption]) {
        if let Some(survey) = &self.options.survey
            && let Some(cause) = assumed_cause(error, reaching).and_then(Assumption::unknown)
        {
            let all = suspects(reaching).chain([cause]);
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

/// Whether a value's printed form reads back as an equal value in any file.
fn is_data(value: Value, depth: usize) -> bool {
    let is_inner = |inner| depth < DEEPEST_CONSTANT && is_data(inner, depth + 1);
    match value.get_type() {
        "NoneType" | "bool" | "int" | "string" => true,
        "dict" => DictRef::from_value(value)
            .is_some_and(|dict| dict.keys().chain(dict.values()).all(is_inner)),
        _ => match Record::from_value(value) {
            Some(record) => record.is_struct() && record.fields().all(|(_, field)| is_inner(field)),
            None => sequence(value).is_some_and(|items| items.iter().copied().all(is_inner)),
        },
    }
}

/// Converts a bool, an int, a string or a list of these. Other values do not read well on one line.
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
