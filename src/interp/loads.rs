//! Resolves a file's `load` statements before it runs.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use starlark::codemap::Span;
use starlark::environment::FrozenModule;
use starlark::eval::FileLoader;
use starlark::syntax::AstModule;
use starlark::values::OwnedFrozenValue;

use super::assumed::Assumptions;
use super::dialect::{self, FileKind, Instrumentation, Source, SourceFile};
use super::errors::{Outcome, bail, failure};
use super::index::{self, Read, Role};
use super::interpreter::{Loaded, no_such_package};
use super::labels::Labels;
use super::reliance::Reliance;
use super::{Interpreter, Purpose};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::model::{Assumption, Use};
use crate::workspace::Repo;

/// The longest chain of loads. It is far past any real project, and well inside a thread's stack.
pub(super) const LONGEST_CHAIN: usize = 1000;

/// A file that is ready to run.
pub(super) struct Prepared {
    pub(super) source: Arc<Source>,
    pub(super) ast: AstModule,
    pub(super) loads: Loads,
    /// The files that this one loads directly, with canonical repository names.
    pub(super) loaded_files: Vec<Label>,
    pub(super) reliance: Reliance,
    /// Whether the file loads from an absent repository, directly or not.
    pub(super) sees_assumed_names: bool,
    /// The file's names for absent things, each with the index of its assumption.
    pub(super) assumed_names: FxHashMap<String, usize>,
    /// The globals that the file gets without a `load`, as from the prelude.
    pub(super) bound: Vec<(String, OwnedFrozenValue)>,
}

impl Prepared {
    /// Binds `name` to the global `exported` of `from`, if there is one, and inherits its
    /// assumptions.
    pub(super) fn bind(&mut self, name: &str, from: &Loaded, exported: &str) {
        if let Ok((value, _)) = from.module.get_any_visibility(exported) {
            self.bound.push((name.to_owned(), value));
            self.rest_on(from, &[(name, exported)]);
        }
    }

    /// Inherits the assumptions of `from`, and of its globals in `names`: pairs of a local name and
    /// an exported one.
    pub(super) fn rest_on(&mut self, from: &Loaded, names: &[(&str, &str)]) {
        self.sees_assumed_names |= from.sees_assumed_names;
        (self.reliance.pervasive).extend(from.assumptions.iter().cloned());
        for &(local, exported) in names {
            if let Some(number) = from.assumed_names.get(exported) {
                (self.assumed_names.entry(local.to_owned())).or_insert(*number);
            }
            if let Some(assumptions) = from.rests_on.get(exported) {
                let own = self.reliance.loaded.entry(local.to_owned()).or_default();
                own.extend(assumptions.iter().cloned());
            }
        }
    }
}

/// The modules that a file loads, by the label as its `load` spells it.
#[derive(Default)]
pub(super) struct Loads(FxHashMap<String, FrozenModule>);

impl FileLoader for Loads {
    fn load(&self, path: &str) -> Outcome<FrozenModule> {
        let module = self.0.get(path).cloned();
        Ok(module.ok_or_else(|| failure!("`load` must be at the top level of a file"))?)
    }
}

/// The files being loaded, outermost first.
#[derive(Default)]
pub(super) struct Chain {
    files: Vec<(Label, String)>,
    has_cycle: bool,
    /// Whether the files are evaluated speculatively, so that perhaps no package needs them.
    pub(super) is_ahead: bool,
}

impl Chain {
    pub(super) fn ahead() -> Self {
        Self {
            is_ahead: true,
            ..Self::default()
        }
    }

    pub(super) fn enter(&mut self, label: &Label, repo: &Repo) -> Result<()> {
        let start = self.files.iter().position(|(open, _)| open == label);
        self.has_cycle = start.is_some() || self.files.len() >= LONGEST_CHAIN;
        if let Some(start) = start {
            let cycle = self.files[start..].iter().chain([&self.files[start]]);
            let names: Vec<_> = cycle.map(|(_, name)| name.as_str()).collect();
            let error = Diagnostic::error("these files load each other in a cycle");
            return Err(error.note(names.join("\nloads ")));
        }
        if self.has_cycle {
            bail!("the chain of loads is over {LONGEST_CHAIN} files long");
        }
        let name = repo.display(&label.path());
        self.files.push((label.clone(), name));
        Ok(())
    }

    pub(super) fn innermost(&self) -> Option<&Label> {
        self.files.last().map(|(label, _)| label)
    }

    /// Leaves the innermost file. Returns whether its result may be cached, which it may not in a
    /// cycle.
    pub(super) fn leave(&mut self) -> bool {
        self.files.pop();
        !self.has_cycle
    }
}

impl Interpreter<'_> {
    pub(super) fn prepare(&self, file: &SourceFile, chain: &mut Chain) -> Result<Prepared> {
        self.prepare_marked(file, chain, file.kind.is_bzl())
    }

    /// Parses a file and evaluates its loads. With `wants_marks`, each top-level statement calls
    /// `hooks::STATEMENT`, so that an assumption can be traced to the statement that made it.
    pub(super) fn prepare_marked(
        &self,
        file: &SourceFile,
        chain: &mut Chain,
        wants_marks: bool,
    ) -> Result<Prepared> {
        let limits = &self.workspace.settings.limits;
        let coverage = self.options.coverage.as_ref();
        let counter = coverage.and_then(|coverage| coverage.counter_for(file));
        let mut extra = Instrumentation {
            counter: counter.as_ref().map(|counter| counter as _),
            drops_annotations: self.workspace.behaviour.has_type_annotations,
            reports_names: self.options.keeps_names && file.kind == FileKind::Build,
            ..Instrumentation::default()
        };
        // Once one file has loaded an absent name, most will. Marking now can save a second parse.
        extra.marks_statements = wants_marks && !self.assumptions.read().unwrap().is_empty();
        let (source, ast) = dialect::parse(file.clone(), &extra, limits).or_else(|_| {
            extra.marks_statements = false;
            dialect::parse(file.clone(), &extra, limits)
        })?;
        let has_marks = extra.marks_statements;
        self.keep_source(&source);
        let mut prepared = Prepared {
            source,
            ast,
            loads: Loads::default(),
            loaded_files: Vec::new(),
            reliance: Reliance {
                pervasive: file.repo.assumptions.clone(),
                ..Reliance::default()
            },
            sees_assumed_names: false,
            assumed_names: FxHashMap::default(),
            bound: Vec::new(),
        };
        if file.label.name().ends_with(".scl") {
            super::scl::check(&prepared.source, &prepared.ast)?;
        }
        if prepared.source.has_odd_annotation {
            let assumption = Assumption::Unchecked("a type annotation".into());
            prepared.reliance.pervasive.insert(assumption);
        }
        self.resolve_loads(&mut prepared, chain)?;
        self.bind_unloaded_names(&mut prepared, chain)?;
        self.control().check_may_run(&file.name)?;
        extra.marks_statements = wants_marks && prepared.sees_assumed_names;
        if extra.marks_statements || !prepared.assumed_names.is_empty() {
            let source = &prepared.source;
            let ast = &prepared.ast;
            let reads = index::global_reads(ast);
            extra.assumed = self.assumed_uses(source, &reads, &mut prepared.assumed_names);
            self.survey_reads(source, ast, &reads, &extra.assumed);
            if extra.marks_statements {
                prepared.reliance.flows = index::flows(source, ast, &reads);
            }
        }
        if !extra.assumed.is_empty() || (extra.marks_statements && !has_marks) {
            (prepared.source, prepared.ast) = dialect::parse(file.clone(), &extra, limits)?;
            self.keep_source(&prepared.source);
        }
        Ok(prepared)
    }

    /// Parses `text` as BUILD and as .bzl, with and without instrumentation, and returns the
    /// errors.
    #[cfg(any(test, fuzzing))]
    pub(crate) fn syntax_errors(&self, text: &[u8]) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for kind in [FileKind::Build, FileKind::Bzl] {
            let file = SourceFile::new(&self.workspace.main, Label::main("", "f"), kind, text);
            let limits = &self.workspace.settings.limits;
            let plain = dialect::parse(file.clone(), &Instrumentation::default(), limits);
            let Ok((source, ast)) = plain.map_err(|error| errors.push(error)) else {
                continue;
            };
            let reads = index::global_reads(&ast);
            index::flows(&source, &ast, &reads);
            let all = Instrumentation {
                marks_statements: true,
                reports_names: true,
                counter: Some(&|offset| offset),
                ..Instrumentation::default()
            };
            if let Err(error) = dialect::parse(file, &all, limits) {
                panic!("the instruments break the file: {error}");
            }
        }
        errors
    }

    fn resolve_loads(&self, prepared: &mut Prepared, chain: &mut Chain) -> Result<()> {
        let source = &prepared.source.clone();
        let mut statements = IndexMap::<String, (Span, Vec<(String, String)>)>::new();
        for load in prepared.ast.loads() {
            let (_, symbols) = statements
                .entry(load.module_id.to_owned())
                .or_insert((load.span.span, Vec::new()));
            let owned = |(local, exported): (&str, &str)| (local.to_owned(), exported.to_owned());
            symbols.extend(load.symbols.into_iter().map(owned));
        }
        let repos = statements
            .keys()
            .filter_map(|text| Some(self.labels_in(source).parse(text).ok()?.repo()));
        self.workspace.fetch_ahead(repos);
        for (text, (span, symbols)) in statements {
            let names: Vec<_> = symbols.iter().map(|(a, b)| (&**a, &**b)).collect();
            let exported: Vec<_> = names.iter().map(|(_, exported)| *exported).collect();
            let loaded = self
                .load(source, &text, &exported, chain)
                .map_err(|error| match error.location() {
                    Some(_) => error.called_from(vec![source.frame("load", span)]),
                    None => error.at(source.location(span)),
                })?;
            prepared.rest_on(&loaded, &names);
            let label = self.labels_in(source).parse(&text)?;
            prepared.loaded_files.push(label);
            prepared.loads.0.insert(text, loaded.module.clone());
        }
        Ok(())
    }

    /// Reads labels relative to the package of `file`.
    pub(super) fn labels_in<'a>(&'a self, file: &'a SourceFile) -> Labels<'a> {
        Labels {
            workspace: self.workspace,
            repo: &file.repo,
            package: file.label.package(),
        }
    }

    /// Evaluates the file that `load(text, symbols...)` names in `from`, or replaces it if absent.
    pub(super) fn load(
        &self,
        from: &SourceFile,
        text: &str,
        symbols: &[&str],
        chain: &mut Chain,
    ) -> Result<Arc<Loaded>> {
        let label = self.labels_in(from).parse(text)?;
        let is_scl = label.name().ends_with(".scl") && self.workspace.behaviour.has_scl_files;
        if !label.name().ends_with(".bzl") && !is_scl {
            bail!("cannot load `{text}`: the label must name a .bzl file");
        }
        let repo = if label.repo() == from.repo.name {
            Some(from.repo.clone())
        } else {
            self.workspace.repo(label.repo())
        };
        let Some(repo) = repo.filter(|repo| !self.passes_over(repo)) else {
            return self.absent_file(&label, symbols, None, chain);
        };
        if self.prefers_settings(&repo, &label) {
            return self.absent_file(&label, symbols, Some(&repo), chain);
        }
        if !repo.is_embedded {
            if !repo.is_package(label.package()) {
                return Err(no_such_package(&repo, &label.package_id())
                    .context(format_args!("cannot load `{label}`")));
            }
            if let Some(subpackage) = repo.crossed_subpackage(label.package(), label.name()) {
                return Err(Diagnostic::error(format!(
                    "cannot load `{label}`: the file lies in the subpackage `{subpackage}`"
                )));
            }
        }
        let loaded = self.module(&repo, &label, chain)?;
        if let Some(specs) = &loaded.visibility
            && self.workspace.behaviour.checks_load_visibility
            && let package = from.label.package_id()
            && !label.is_in(&package)
            && !specs.iter().any(|spec| spec.admits(&package))
        {
            let message = format!("cannot load `{label}`: it is not visible from `{package}`");
            return Err(Diagnostic::error(message).help("see the `visibility()` call in that file"));
        }
        Ok(loaded)
    }

    /// Maps the offset of each read of an absent name to the index of its assumption. Any read may
    /// decide something, unless its place proves that it cannot.
    fn assumed_uses(
        &self,
        source: &Source,
        reads: &[Read],
        names: &mut FxHashMap<String, usize>,
    ) -> FxHashMap<usize, usize> {
        let mut uses = FxHashMap::default();
        for &Read { global, span, role } in reads {
            let Some(&number) = names.get(global) else {
                continue;
            };
            let symbol = self.assumptions.read().unwrap()[number].unknown().cloned();
            let how = match role {
                Role::Renamed(new) => {
                    names.extend(new.map(|new| (new.to_owned(), number)));
                    continue;
                }
                Role::Provider => continue,
                Role::Toolchain if symbol.is_none() => continue,
                // The call itself is noted, and can only declare repositories.
                Role::Procedure if self.options.purpose == Purpose::Repositories => continue,
                Role::Procedure => Use::Declare,
                Role::Tested => Use::Branch,
                Role::Toolchain | Role::Implementation | Role::Defining => Use::Define,
                Role::Used => Use::Value,
            };
            let used = symbol.map(|symbol| self.number_of(Assumption::Unknown(how, symbol)));
            uses.insert(source.original(span).start, used.unwrap_or(number));
        }
        uses
    }

    pub(super) fn number_of(&self, assumption: Assumption) -> usize {
        self.assumptions.write().unwrap().insert_full(assumption).0
    }

    /// Every assumption that the global `name` of `file` rests on, including that it is itself
    /// absent.
    pub(super) fn assumptions_behind(&self, file: &Loaded, name: &str) -> Assumptions {
        let absent = (file.assumed_names.get(name))
            .map(|number| self.assumptions.read().unwrap()[*number].clone());
        let own = file.rests_on.get(name).into_iter().flatten();
        let all = file.assumptions.iter().chain(own).cloned();
        all.chain(absent).collect()
    }
}
