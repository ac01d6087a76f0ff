//! Evaluates BUILD and .bzl files, each .bzl file once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use starlark::environment::{FrozenModule, Globals, Module};
use starlark::eval::{Evaluator, FileLoader};
use starlark::syntax::AstModule;
use starlark::values::{OwnedFrozenValue, Value};

use super::ahead::Claims;
use super::assumed::{Assumed, Assumptions, Moment, tracking_assumptions};
use super::blame::blame;
use super::builtins;
use super::context::{Context, Running};
use super::control::Control;
use super::coverage::Coverage;
use super::dialect::{FileKind, Source, SourceFile};
use super::errors::Outcome;
use super::loads::{Chain, Prepared};
use super::reliance::Reliance;
use super::rules::{self, PackageBuilder};
use super::survey::Survey;
use crate::base::diagnostic::{Diagnostic, Kind, Result};
use crate::base::label::{Label, PackageId, join};
use crate::base::repo_name::RepoName;
use crate::base::watch::Watch;
use crate::model::{Assumption, Base, Builtins, Package, PackageSpec, RuleClass};
use crate::workspace::{Repo, Workspace};

/// Recursion is refused, so only a long chain of distinct functions can get this deep.
const DEEPEST_CALL: usize = 500;

/// What an interpreter is for, and what it records beyond the targets.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is recorded by itself")]
pub(crate) struct LoadOptions {
    pub(crate) purpose: Purpose,
    /// Whether to record the call stack that made each target.
    pub(crate) keeps_stacks: bool,
    /// Whether to record the call in the BUILD file behind each target.
    pub(crate) keeps_sites: bool,
    /// Whether to record the `name` that each of those calls was given. This needs `keeps_sites`.
    pub(crate) keeps_names: bool,
    /// Whether to record the assumptions that reach each target.
    pub(crate) keeps_reach: bool,
    /// Whether to record what each call of `glob()` found.
    pub(crate) keeps_globs: bool,
    pub(crate) coverage: Option<Coverage>,
    pub(crate) survey: Option<Survey>,
    pub(crate) control: Arc<Control>,
}

/// What an interpreter evaluates.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    #[default]
    Packages,
    /// These use the equivalent of a rule set even where the real one is fetched, so that their
    /// results do not depend on the machine.
    MacroTests,
    /// The WORKSPACE file, module extensions and repository rules.
    Repositories,
}

pub(crate) struct Interpreter<'w> {
    pub(super) workspace: &'w Workspace,
    pub(super) options: LoadOptions,
    cache: Arc<Cache>,
}

impl std::ops::Deref for Interpreter<'_> {
    type Target = Cache;

    fn deref(&self) -> &Cache {
        &self.cache
    }
}

/// What an interpreter has evaluated. It is apart from the interpreter so that a workspace can own
/// the one that its repository rules share.
#[derive(Default)]
pub(crate) struct Cache {
    /// The assumptions about absent names. Rewritten code refers to each by its index here.
    pub(super) assumptions: RwLock<IndexSet<Assumption>>,
    // Not a once-cell per file, which would deadlock on a cycle entered from both ends. Two threads
    // may evaluate one file; the first result stays, and both go on with that.
    modules: RwLock<FxHashMap<Label, Result<Arc<Loaded>>>>,
    pub(super) claims: Claims,
    /// Each .bzl file, and those that it loads.
    load_graph: Mutex<BTreeMap<Label, BTreeSet<Label>>>,
    /// The repositories of those files.
    loaded_repos: Mutex<BTreeSet<RepoName>>,
    sources: RwLock<FxHashMap<String, Arc<Source>>>,
    printed: Mutex<BTreeMap<Label, Vec<String>>>,
    /// The predeclared names, for each `FileKind` and `Environment`.
    globals: [[OnceLock<Globals>; 2]; FileKind::COUNT],
    base_rules: [OnceLock<RuleClass>; Base::COUNT],
}

impl Cache {
    pub(super) fn has_read(&self, file: &Label) -> bool {
        self.load_graph.lock().unwrap().contains_key(file)
    }

    /// Drops a .bzl file and all that have loaded it, at any depth, and returns them.
    pub(crate) fn forget(&self, file: &Label) -> BTreeSet<Label> {
        let mut graph = self.load_graph.lock().unwrap();
        let mut dropped = BTreeSet::new();
        let mut pending = vec![file.clone()];
        while let Some(file) = pending.pop() {
            graph.remove(&file);
            self.modules.write().unwrap().remove(&file);
            let loaders = graph.extract_if(.., |_, loads| loads.contains(&file));
            pending.extend(loaders.map(|(loader, _)| loader));
            dropped.insert(file);
        }
        dropped
    }
}

/// A .bzl file that has been evaluated.
pub(super) struct Loaded {
    pub(super) module: FrozenModule,
    /// The files that this one loads directly.
    pub(super) loads: Vec<Label>,
    /// The names of the functions that ran while the file loaded, if revisions are compared.
    pub(super) functions: BTreeSet<String>,
    /// The assumptions that every global of the file rests on.
    pub(super) assumptions: Assumptions,
    /// The further assumptions of single globals.
    pub(super) rests_on: FxHashMap<String, Assumptions>,
    /// Whether the file loads from an absent repository, directly or not.
    pub(super) sees_assumed_names: bool,
    /// The globals that are aliases of absent names, each with the index of its assumption.
    pub(super) assumed_names: FxHashMap<String, usize>,
    pub(super) visibility: Option<Vec<PackageSpec>>,
}

impl<'w> Interpreter<'w> {
    pub(crate) fn new(workspace: &'w Workspace, options: LoadOptions) -> Self {
        Self::with_cache(workspace, options, Arc::default())
    }

    pub(super) fn with_cache(
        workspace: &'w Workspace,
        options: LoadOptions,
        cache: Arc<Cache>,
    ) -> Self {
        Self {
            workspace,
            options,
            cache,
        }
    }

    pub(crate) fn control(&self) -> &Control {
        &self.options.control
    }

    /// Loads a package. Call this on one of the workspace's `threads`, whose stacks are deep
    /// enough.
    pub(crate) fn package(&self, id: &PackageId) -> Result<Package> {
        self.package_from(id, None)
    }

    /// Loads a package, with `text` in place of its BUILD file if that is given.
    pub(crate) fn package_from(&self, id: &PackageId, text: Option<&[u8]>) -> Result<Package> {
        self.control().check_not_cancelled()?;
        let repo = self.workspace.find_repo(id.repo).map_err(|why| {
            let name = id.repo;
            Diagnostic::error(format!(
                "cannot load `{id}`: the repository @{name} is absent"
            ))
            .of_kind(Kind::AbsentRepository)
            .note(why.message())
            .help(format!(
                "get it with `bzlgen fetch`, or say where it is with `--repo {name}=DIR`"
            ))
        })?;
        let build_file = repo
            .build_file(&id.path)
            .ok_or_else(|| no_such_package(&repo, id))?;
        let _watch = Watch::start(id.to_string().into(), self.workspace.settings.limits);
        let load = |wants_marks| {
            let text = match text {
                Some(text) => text.to_vec(),
                None => repo.read(&join(&id.path, build_file))?,
            };
            let file = SourceFile::new(&repo, id.label(build_file), FileKind::Build, &text);
            let prepared = self.prepare_marked(&file, &mut Chain::default(), wants_marks)?;
            let builder = PackageBuilder::new(prepared.source.clone(), self.workspace);
            let outcome = self.run_in_package(prepared, builder, |_, _| Ok(()));
            self.sources.write().unwrap().remove(&*file.key);
            outcome
        };
        let outcome = match load(self.options.keeps_reach) {
            // Only a run that tracks statements can tell whether the guess reached the failing one.
            Err(error) if error.kind() == Kind::Guessed && !self.options.keeps_reach => load(true),
            outcome => outcome,
        };
        self.control().check_not_cancelled()?;
        outcome
            .map(|(package, ())| package)
            .map_err(|error| error.in_package(id))
    }

    /// Evaluates a .bzl file of `repo`, for the sake of its error.
    pub(crate) fn try_module(&self, repo: &Arc<Repo>, file: &Label) -> Result<()> {
        self.module(repo, file, &mut Chain::default()).map(drop)
    }

    /// Runs a file that may declare targets. `digest` sees the value of its last statement.
    pub(super) fn run_in_package<T>(
        &self,
        prepared: Prepared,
        builder: PackageBuilder,
        digest: impl for<'v> FnOnce(Value<'v>, &mut Evaluator<'v, '_, '_>) -> starlark::Result<T>,
    ) -> Result<(Package, T)> {
        let context = Context::new(self, prepared.source, Running::Package(Box::new(builder)));
        let mut reliance = prepared.reliance;
        (reliance.pervasive).extend(self.workspace.flags.assumptions.iter().cloned());
        let (outcome, assumed) = tracking_assumptions(reliance.inherited(), || {
            Module::with_temp_heap(|module| {
                bind(&module, &prepared.bound);
                if let Some(mut package) = context.package() {
                    package.set_repo_defaults(self.workspace, module.heap())?;
                }
                let mut eval = context.evaluator(&module, &prepared.loads);
                let last = eval
                    .eval_module(prepared.ast, self.globals(&context.source))
                    .map_err(|error| self.explain(&error))?;
                let digested = digest(last, &mut eval).map_err(|error| self.explain(&error))?;
                rules::run_finalizers(&mut eval).map(|()| digested)
            })
        });
        self.keep_printed(&context);
        let digested = outcome.map_err(|error| self.blamed(error, &reliance, &assumed))?;
        let has_reach = self.options.keeps_reach && !assumed.all.is_empty();
        let spread = has_reach.then(|| reliance.spread(&assumed));
        let rests_on = |moment: &Moment| {
            let reaching = spread.as_ref()?.at(moment, &assumed);
            Some(reaching.into_iter().cloned().collect())
        };
        let mut package = match context.running.take() {
            Running::Package(builder) => builder.finish(self, &rests_on),
            _ => Package::default(),
        };
        package.reads.loads = prepared.loaded_files;
        package.reads.functions = context.functions_run();
        package.assumptions = assumed.all.into_iter().collect();
        // The result of a call may show what no target does.
        if context.source.kind == FileKind::Build {
            package.note_hidden_values();
        }
        package.narrow_reach();
        Ok((package, digested))
    }

    /// The error that ended a file, with the assumption that may have caused it.
    fn blamed(&self, error: Diagnostic, reliance: &Reliance, assumed: &Assumed) -> Diagnostic {
        let spread = reliance.spread(assumed);
        let reaching = spread.at(&assumed.moment(), assumed);
        self.survey_failure(&error, &reaching);
        blame(error, &reaching)
    }

    /// Evaluates the .bzl file `label` of `repo`, once. `chain` holds the loads that led to it.
    pub(super) fn module(
        &self,
        repo: &Arc<Repo>,
        label: &Label,
        chain: &mut Chain,
    ) -> Result<Arc<Loaded>> {
        if let Some(parent) = chain.innermost() {
            let mut graph = self.load_graph.lock().unwrap();
            let loads = graph.entry(parent.clone()).or_default();
            loads.insert(label.clone());
        }
        let known = self.evaluated(label).or_else(|| {
            self.claims.begin(label);
            self.evaluated(label)
        });
        if let Some(known) = known {
            return known;
        }
        chain.enter(label, repo)?;
        let mut graph = self.load_graph.lock().unwrap();
        graph.entry(label.clone()).or_default();
        drop(graph);
        self.loaded_repos.lock().unwrap().insert(label.repo());
        let outcome = self.evaluate_module(repo, label, chain).map(Arc::new);
        let is_cancelled = self.control().is_cancelled();
        // The error for a cycle depends on where it was entered, so it is not cached.
        if !chain.leave() || is_cancelled || (chain.is_ahead && outcome.is_err()) {
            return outcome;
        }
        let mut modules = self.modules.write().unwrap();
        modules.entry(label.clone()).or_insert(outcome).clone()
    }

    pub(super) fn evaluated(&self, file: &Label) -> Option<Result<Arc<Loaded>>> {
        self.modules.read().unwrap().get(file).cloned()
    }

    fn evaluate_module(
        &self,
        repo: &Arc<Repo>,
        label: &Label,
        chain: &mut Chain,
    ) -> Result<Loaded> {
        let text = repo
            .read(&label.path())
            .map_err(|error| repo.suggest_path(error, &label.path()))?;
        let kind = if repo.name.canonical() == super::absent::EQUIVALENTS {
            FileKind::Equivalent
        } else if self.is_stub(label) {
            FileKind::Stub
        } else {
            FileKind::Bzl
        };
        let prepared = self.prepare(&SourceFile::new(repo, label.clone(), kind, &text), chain)?;
        let context = Context::new(self, prepared.source, Running::Bzl { visibility: None });
        let reliance = prepared.reliance;
        let (outcome, assumed) = tracking_assumptions(reliance.inherited(), || {
            Module::with_temp_heap(|module| {
                bind(&module, &prepared.bound);
                context.run(prepared.ast, &module, &prepared.loads)?;
                Ok(module.freeze()?)
            })
        });
        if chain.is_ahead && !context.printed.borrow().is_empty() {
            // The package may fail before it comes to this file.
            return Err(Diagnostic::error("a file that prints is not loaded ahead"));
        }
        self.keep_printed(&context);
        let module =
            outcome.map_err(|error| self.blamed(self.explain(&error), &reliance, &assumed))?;
        let spread = reliance.spread(&assumed);
        let visibility = match context.running.take() {
            Running::Bzl { visibility } => visibility,
            _ => None,
        };
        Ok(Loaded {
            loads: prepared.loaded_files,
            functions: context.functions_run(),
            module,
            assumptions: spread.pervasive,
            rests_on: spread.globals,
            sees_assumed_names: prepared.sees_assumed_names,
            assumed_names: prepared.assumed_names,
            visibility,
        })
    }

    pub(super) fn globals(&self, file: &SourceFile) -> &Globals {
        let environment = self.workspace.environment(&file.repo);
        self.globals[file.kind as usize][environment as usize]
            .get_or_init(|| builtins::globals(file.kind, environment, self))
    }

    /// The attributes that `rule()` starts from.
    pub(super) fn base_rule(&self, base: Base) -> &RuleClass {
        self.base_rules[base as usize]
            .get_or_init(|| Builtins::of(self.workspace.version).starlark_rule(base))
    }

    /// Finds a parsed file by its `SourceFile::key`.
    pub(super) fn source(&self, label: &str) -> Option<Arc<Source>> {
        self.sources.read().unwrap().get(label).cloned()
    }

    pub(super) fn keep_source(&self, source: &Arc<Source>) {
        let mut sources = self.sources.write().unwrap();
        sources.insert(source.key.to_string(), source.clone());
    }

    fn keep_printed(&self, context: &Context) {
        let lines = context.printed.take();
        if !lines.is_empty() {
            let mut printed = self.printed.lock().unwrap();
            printed.insert(context.source.label.clone(), lines);
        }
    }

    /// The .bzl files read so far, each with the files that it loads directly.
    pub(crate) fn load_graph(&self) -> BTreeMap<Label, BTreeSet<Label>> {
        self.load_graph.lock().unwrap().clone()
    }

    /// The repositories of the .bzl files read so far.
    pub(crate) fn repos_loaded_from(&self) -> Vec<RepoName> {
        self.loaded_repos.lock().unwrap().iter().copied().collect()
    }

    /// The files that a .bzl file loads itself, if it has been evaluated.
    pub(crate) fn loads_of(&self, file: &Label) -> Option<Vec<Label>> {
        Some(self.evaluated(file)?.ok()?.loads.clone())
    }

    /// The names of the functions that ran at the top level of a .bzl file, if it has been evaluated.
    pub(crate) fn functions_run_by(&self, file: &Label) -> Option<BTreeSet<String>> {
        Some(self.evaluated(file)?.ok()?.functions.clone())
    }

    /// Whether two interpreters have evaluated a .bzl file, and its globals rest on the same
    /// assumptions in both.
    pub(crate) fn assumes_the_same(&self, other: &Interpreter, file: &Label) -> bool {
        let (Some(Ok(ours)), Some(Ok(theirs))) = (self.evaluated(file), other.evaluated(file))
        else {
            return false;
        };
        ours.assumptions == theirs.assumptions && ours.rests_on == theirs.rests_on
    }

    /// What `print()` has been given, in an order that does not depend on threads.
    pub(crate) fn printed(&self) -> Vec<String> {
        let printed = self.printed.lock().unwrap();
        printed.values().flatten().cloned().collect()
    }
}

impl<'e> Context<'e> {
    /// Runs the statements of `ast`, which define their globals in `module`.
    pub(super) fn run(
        &self,
        ast: AstModule,
        module: &Module,
        loads: &dyn FileLoader,
    ) -> Outcome<()> {
        let globals = self.interpreter.globals(&self.source);
        let mut eval = self.evaluator(module, loads);
        eval.eval_module(ast, globals).map(drop)
    }

    pub(super) fn evaluator<'v, 'a>(
        &'a self,
        module: &'a Module<'v>,
        loads: &'a dyn FileLoader,
    ) -> Evaluator<'v, 'a, 'e> {
        let mut eval = Evaluator::new(module);
        let limits = self.limits();
        eval.extra = Some(self);
        eval.set_loader(loads);
        let control = self.interpreter.control();
        eval.set_check_cancelled(Box::new(|| {
            self.watch.is_overdue() || control.is_cancelled()
        }));
        // A heap lives for one file, so collecting its garbage would cost more than it saves.
        eval.disable_gc();
        // These setters fail only when called twice, or with 0.
        let _ = eval.set_max_callstack_size(DEEPEST_CALL);
        let _ = eval.set_max_tick_count(limits.steps.max(1));
        let _ = eval.set_max_heap_size(limits.memory_mib.saturating_mul(1 << 20).max(1));
        eval
    }
}

fn bind(module: &Module, globals: &[(String, OwnedFrozenValue)]) {
    for (name, value) in globals {
        module.set(name, module.heap().access_owned_frozen_value(value));
    }
}

pub(super) fn no_such_package(repo: &Repo, id: &PackageId) -> Diagnostic {
    let why = match repo.tree.kind(&id.path) {
        _ if repo.ignores(&id.path) => "its folder is ignored",
        Some(_) => "its folder has no BUILD file",
        None => "there is no such folder",
    };
    let error = Diagnostic::error(format!("no such package `{id}`: {why}"));
    repo.suggest_path(error, &id.path)
}
