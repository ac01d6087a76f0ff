//! Finds or makes a repository when it is first asked for.
//!
//! The first of these that works is used:
//!
//! 1. a folder that a flag, a setting or an override names;
//! 2. the vendor folder, the store, or Bazel's output base, if the copy there is shown to be current;
//! 3. a run of the repository's rule, which is in memory unless the command fetches;
//! 4. a copy in the vendor folder or the output base that may be stale, marked as such.

mod built_in;
mod extensions;
mod inputs;
mod job;
mod made_files;
mod once;
mod product;
mod programs;
mod proof;
mod recipe;

use std::collections::BTreeSet;
use std::env::consts;
use std::sync::{Arc, Mutex, OnceLock};

use camino::Utf8PathBuf;
use extensions::{Evaluated, KnownModules};
pub(crate) use extensions::{Extension, Specs, Usage};
pub(crate) use inputs::{Input, Place};
pub(crate) use job::{Job, SeenPaths, Sight, needs_fetch};
use once::Turns;
use product::Order;
pub(crate) use programs::PROGRAM_SECONDS;
#[cfg(any(test, fuzzing))]
pub(crate) use proof::parse_marker_line;
pub(crate) use recipe::RuleCall;
use rustc_hash::FxHashMap;

use super::modules::Source;
use super::{Override, Repo, RepoSpec, Workspace};
use crate::base::diagnostic::{Diagnostic, Kind, Result};
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::base::watch::Watch;
use crate::fetch::{Event, Store};
use crate::model::Assumption;

/// Runs repository rules and module extensions. The workspace is given one because that needs the
/// interpreter, which is a higher layer. Each method hands its job back.
pub(crate) trait Runner: Send + Sync {
    /// Runs the rule of `spec` for the repository `name`.
    fn run_rule(
        &self,
        workspace: &Workspace,
        name: RepoName,
        spec: &RepoSpec,
        job: Job,
    ) -> (Job, Result<()>);

    fn run_extension(
        &self,
        workspace: &Workspace,
        extension: &Extension,
        job: Job,
    ) -> (Job, Result<Specs>);

    /// The .bzl file, and all that it loads at any depth, if it can be loaded.
    fn code_of(&self, workspace: &Workspace, file: &Label) -> Option<Vec<Label>>;

    /// Whether a rule, an extension or the WORKSPACE file has loaded this .bzl file so far.
    fn has_loaded(&self, file: &Label) -> bool;
}

/// What has been made so far, apart from the repositories themselves.
#[derive(Default)]
pub(super) struct Making {
    turns: Turns,
    modules: OnceLock<KnownModules>,
    /// The extensions and their results, by how the names of their repositories start.
    extensions: Mutex<FxHashMap<String, Option<Arc<Extension>>>>,
    evaluated: Mutex<FxHashMap<String, Arc<Evaluated>>>,
    /// What each repository was made from, even if making it failed.
    inputs: Mutex<FxHashMap<RepoName, Vec<Input>>>,
}

/// What declares a repository.
enum Origin<'a> {
    /// This version of this module is selected.
    Registry(&'a str, &'a Source),
    /// A rule is called for it, in code that rests on these assumptions.
    Rule(RepoSpec, BTreeSet<Assumption>),
    /// The extension may declare it, by this name.
    Extension(Arc<Extension>, &'static str),
    Unknown,
}

/// The apparent names of repositories in the strings of a JSON text.
fn apparent_names(text: &str) -> BTreeSet<&str> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
    let starts = text
        .match_indices('@')
        .map(|(at, _)| at)
        .filter(|at| text[..*at].ends_with('"'));
    let names = starts.filter_map(|at| text[at + 1..].split(|it| !is_in_name(it)).next());
    names.filter(|name| !name.is_empty()).collect()
}

/// What every rule may depend on without reading anything.
fn platform(workspace: &Workspace) -> impl serde::Serialize {
    let systems = (
        workspace.bzlmod,
        workspace.is_workspace_enabled,
        workspace.behaviour.repo_separator,
    );
    (
        env!("CARGO_PKG_VERSION"),
        workspace.release(),
        systems,
        consts::OS,
        consts::ARCH,
    )
}

impl Workspace {
    /// A repository's files, or else why it is absent.
    pub(crate) fn find_repo(&self, name: RepoName) -> Result<Arc<Repo>> {
        if name.is_main() {
            return Ok(self.main.clone());
        }
        let known = || self.repos.read().unwrap().get(&name).cloned();
        if let Some(known) = known() {
            return known;
        }
        let make = || {
            if let Some(known) = known() {
                return known;
            }
            let mut inputs = Vec::new();
            let origin = self.origin(name);
            let mut outcome = self.make(name, &origin, &mut inputs);
            if let Ok(repo) = &mut outcome
                && repo.is_local()
            {
                // The files of a local repository are compared one by one. Only one that is known
                // from the start counts as local, so that the order of loading does not decide.
                inputs.retain(|it| !matches!(it, Input::Tree(_)));
                if !matches!(&origin, Origin::Rule(spec, _) if spec.names_a_folder()) {
                    repo.is_fetched = true;
                    inputs.push(Input::Tree(Place {
                        repo: None,
                        path: repo.root().into(),
                    }));
                }
            }
            let outcome = outcome.map(|it| Arc::new(it.with_repo_file(self.read_module_file)));
            let is_declared = !matches!(origin, Origin::Unknown);
            if let (Err(error), true) = (&outcome, is_declared) {
                self.report(Event::Absent(name.shown(), error));
            }
            if !inputs.is_empty() {
                self.making.inputs.lock().unwrap().insert(name, inputs);
            }
            // The rest of the WORKSPACE file may yet declare it.
            if outcome.is_ok() || is_declared || !self.legacy_repos.is_open() {
                self.remember_repo(name, outcome.clone());
            }
            outcome
        };
        self.threads.run(|| {
            // Waiting and downloading take time that is no macro's fault.
            let _watch = Watch::start(format!("@{name}").into(), self.settings.limits.unhurried());
            self.making
                .turns
                .take(&format!("@{}", name.canonical()), make)
        })
    }

    /// Under `fetch`, fetches in parallel those of some repositories that are modules.
    pub(crate) fn fetch_ahead(&self, names: impl Iterator<Item = RepoName>) {
        let Some(resolution) = self
            .resolution
            .as_ref()
            .filter(|_| self.downloader.is_some())
        else {
            return;
        };
        let is_archive = |name: &RepoName| {
            resolution
                .modules
                .get(name.canonical())
                .is_some_and(|it| it.source.is_some())
        };
        let new: BTreeSet<_> = names
            .filter(is_archive)
            .filter(|it| self.known(*it).is_none())
            .collect();
        if new.len() > 1 {
            let _watch = Watch::start("fetching".into(), self.settings.limits.unhurried());
            // Whoever needs one of these reports its failure.
            let _ = self
                .threads
                .map(&Vec::from_iter(new), |name| self.repo(*name));
        }
    }

    fn origin(&self, name: RepoName) -> Origin<'_> {
        let canonical = name.canonical();
        let module = self
            .resolution
            .as_ref()
            .and_then(|it| it.modules.get(canonical));
        if let Some((module, source)) = module.and_then(|it| Some((&it.name, it.source.as_ref()?)))
        {
            return Origin::Registry(module, source);
        }
        if let Some(Override::Rule(spec)) = self.module.overrides.get(name.plain())
            && self.module_repo(name.plain()) == name
        {
            return Origin::Rule(spec.clone(), BTreeSet::new());
        }
        if let Some(declared) = self.legacy_repos.get(canonical) {
            return match declared.text {
                Some(_) => Origin::Unknown,
                None => Origin::Rule(declared.spec, declared.assumptions),
            };
        }
        let Some((host, prefix, given)) = self.split_generated_name(name) else {
            return Origin::Unknown;
        };
        if let Some(spec) = self.repo_rule_call(host, name) {
            let assumptions = self.known(host).map(|it| it.assumptions.clone());
            return Origin::Rule(spec, assumptions.unwrap_or_default());
        }
        self.extension(host, prefix)
            .map_or(Origin::Unknown, |it| Origin::Extension(it, given))
    }

    fn make(&self, name: RepoName, origin: &Origin, inputs: &mut Vec<Input>) -> Result<Repo> {
        if let Some(repo) = self.built_in(name) {
            return Ok(repo);
        }
        if let Origin::Rule(spec, assumptions) = origin
            && let Some(Ok(repo)) = self.of_folder(name, spec, inputs)
        {
            return Ok(repo.resting_on(assumptions));
        }
        if self.options.is_staged
            && let Some(copy) = self.copy_in_output_base(name)
        {
            return Ok(self.copy_as_repo(name, &copy, inputs));
        }
        let vendored = self.vendored_copy(name);
        if let Some(copy) = vendored
            .as_ref()
            .filter(|it| self.is_vendored_copy_current(it, inputs))
        {
            // No marker shows that the call is the same, so a rule that needs no network runs again.
            let may_run = self.downloader.is_none() && !self.is_pinned(name);
            let made = may_run
                .then(|| self.make_from(name, origin, inputs, true).ok())
                .flatten();
            let made = made.filter(|it| it.assumptions.is_empty());
            return Ok(made.unwrap_or_else(|| self.copy_as_repo(name, copy, inputs)));
        }
        if let Ok(repo) = self.make_from(name, origin, inputs, false) {
            return Ok(repo);
        }
        let bazels = self.copy_in_output_base(name);
        let is_current = |copy: &&Utf8PathBuf| self.is_copy_current(copy, name, origin, inputs);
        if let Some(copy) = bazels
            .as_ref()
            .filter(|_| self.downloader.is_none())
            .filter(is_current)
        {
            return Ok(self.copy_as_repo(name, copy, inputs));
        }
        self.make_from(name, origin, inputs, true).or_else(|error| {
            let Some(copy) = vendored.or(bazels) else {
                return Self::own_macros(name)
                    .filter(|_| self.downloader.is_none() || matches!(origin, Origin::Unknown))
                    .ok_or(error);
            };
            let repo = self.copy_as_repo(name, &copy, inputs);
            if self.downloader.is_some() {
                if self.is_copy_current(&copy, name, origin, inputs) {
                    return Ok(repo);
                }
                self.report(Event::Absent(name.shown(), &error));
            }
            Ok(repo.resting_on(&BTreeSet::from([Assumption::MaybeStale(
                name.shown().into(),
            )])))
        })
    }

    /// Takes a repository from the store, or else, if it `may_run`, runs what makes it.
    fn make_from(
        &self,
        name: RepoName,
        origin: &Origin,
        inputs: &mut Vec<Input>,
        may_run: bool,
    ) -> Result<Repo> {
        match origin {
            Origin::Registry(module, source) => {
                if let Some(folder) = source.local_folder() {
                    return self.local_repo(name, &folder);
                }
                let patches = self.root_patch_labels(module).into_iter();
                let patches = patches.filter_map(|it| self.full_path(&it));
                inputs.extend(patches.map(|path| Input::Contents(Place { repo: None, path })));
                let order = Order {
                    key: self.key_of_module(module, source)?,
                    name: module,
                    inputs,
                };
                self.obtain(name, order, may_run, |mut job| {
                    let mut outcome;
                    if let Some(spec) = source.git_spec() {
                        (job, outcome) = self.runner.run_rule(self, name, &spec, job);
                    } else {
                        outcome = self.unpack_module(source, &mut job);
                    }
                    outcome = outcome.and_then(|()| self.patch_module(module, source, &mut job));
                    (job, outcome)
                })
            }
            Origin::Rule(spec, assumptions) => Ok(self
                .run_spec(name, spec, inputs, may_run)?
                .resting_on(assumptions)),
            Origin::Extension(extension, given) => {
                let evaluated = self.evaluate(extension, may_run)?;
                let specs = evaluated.specs.as_ref().map_err(Clone::clone)?;
                let Some(spec) = specs.get(*given) else {
                    let error = Diagnostic::error(format!(
                        "the extension `{}` declares no repository `{given}`",
                        extension.name
                    ));
                    return Err(error.suggest(given, specs.keys()));
                };
                if evaluated.assumptions.is_empty() {
                    extension.check_imports(specs)?;
                }
                if evaluated.is_unpinned {
                    self.check_against_lock(extension, given, spec)?;
                }
                Ok(self
                    .run_spec(name, spec, inputs, may_run)?
                    .resting_on(&evaluated.assumptions))
            }
            Origin::Unknown if self.downloader.is_some() || name.undeclared().is_some() => {
                Err(Diagnostic::error("nothing declares it"))
            }
            Origin::Unknown => {
                Err(Diagnostic::error("it has not been fetched").of_kind(Kind::NeedsFetch))
            }
        }
    }

    fn run_spec(
        &self,
        name: RepoName,
        spec: &RepoSpec,
        inputs: &mut Vec<Input>,
        may_run: bool,
    ) -> Result<Repo> {
        if let Some(outcome) = self.of_folder(name, spec, inputs) {
            return outcome;
        }
        let from = self.viewpoint_of_call(name, spec);
        let text = serde_json::to_string(spec).unwrap_or_default();
        let meanings: Vec<_> = apparent_names(&text)
            .into_iter()
            .map(|it| self.canonical_name(&from, it))
            .collect();
        let key = Store::key(&(
            "repository",
            name.canonical(),
            &text,
            meanings,
            platform(self),
        ));
        let order = Order {
            key,
            name: name.canonical(),
            inputs,
        };
        self.obtain(name, order, may_run, |job| {
            self.runner.run_rule(self, name, spec, job)
        })
    }

    fn obtain(
        &self,
        name: RepoName,
        mut order: Order,
        may_run: bool,
        work: impl FnOnce(Job) -> (Job, Result<()>),
    ) -> Result<Repo> {
        let work = |job| {
            let (mut job, outcome) = work(job);
            let outcome = outcome.and_then(|()| job.mark_root(self));
            (job, outcome)
        };
        let (product, event) = if may_run {
            (
                self.produce(&mut order, work)?,
                Event::Fetched(name.shown()),
            )
        } else {
            let product = self
                .stored(&mut order)
                .ok_or_else(|| Diagnostic::error("the store lacks it"))?;
            (product, Event::Found(name.shown()))
        };
        self.report(event);
        let repo = self.repo_of(name, product.files, product.links)?;
        Ok(repo.resting_on(&product.assumptions))
    }

    /// The names that an extension has given its repositories, if it has run.
    pub(super) fn generated_names(&self, prefix: &str) -> Option<Vec<String>> {
        let evaluated = self.making.evaluated.lock().unwrap().get(prefix)?.clone();
        Some(evaluated.specs.as_ref().ok()?.keys().cloned().collect())
    }
}
