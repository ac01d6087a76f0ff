//! A workspace's packages, loaded on demand, and the questions that commands ask of them.

pub(crate) mod change;
pub(crate) mod code;
pub(crate) mod deps;
pub(crate) mod failures;
pub(crate) mod findings;
pub(crate) mod py_sources;
pub(crate) mod query;
pub(crate) mod select;
pub(crate) mod soundness;
pub(crate) mod visibility;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};

use rustc_hash::FxHashMap;

use self::code::CodeIndex;
use self::select::Reach;
use crate::base::diagnostic::{Kind, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::interp::{Interpreter, LoadOptions};
use crate::model::approximation::Approximation;
use crate::model::{Package, Rule};
use crate::workspace::{BUILD_FILES, Workspace};

/// For each package, what was made of it, or the error that loading it gave.
pub(crate) type Outcomes<T> = Vec<(PackageId, Result<T>)>;

/// The packages of one workspace at one revision. Any thread may use the graph.
pub(crate) struct Graph<'w> {
    pub(crate) workspace: &'w Workspace,
    /// The interpreter also runs what is no package, such as one call of a macro or a macro's test.
    pub(crate) interpreter: Interpreter<'w>,
    pub(crate) code: CodeIndex<'w>,
    /// The packages that stay in memory, and the errors of those that failed.
    kept: RwLock<FxHashMap<PackageId, Result<Arc<Package>>>>,
}

impl<'w> Graph<'w> {
    pub(crate) fn new(workspace: &'w Workspace) -> Self {
        Self::with_options(workspace, LoadOptions::default())
    }

    pub(crate) fn with_options(workspace: &'w Workspace, options: LoadOptions) -> Self {
        Self {
            workspace,
            interpreter: Interpreter::new(workspace, options),
            code: CodeIndex::new(workspace),
            kept: RwLock::default(),
        }
    }

    /// Loads a package, and keeps nothing of it but the .bzl files.
    pub(crate) fn load(&self, id: &PackageId) -> Result<Package> {
        self.workspace.threads.run(|| self.interpreter.package(id))
    }

    /// Loads packages in parallel, and hands each to `digest` on the thread that loaded it, so that
    /// only digests pile up. Unless `keep_going`, the results end with the first failure.
    pub(crate) fn load_each<T: Send>(
        &self,
        packages: &Reach,
        keep_going: bool,
        digest: impl Fn(Package) -> Result<T> + Sync,
    ) -> Result<Outcomes<T>> {
        let load = |(id, found): &(PackageId, Result<()>)| {
            let package = found.clone().and_then(|()| self.load(id));
            (id.clone(), package.and_then(&digest))
        };
        let threads = self.workspace.threads;
        if let ([only], 2..) = (&packages[..], threads.count) {
            // A second thread is better spent on the package's loads than left idle.
            let ahead = || self.interpreter.load_ahead(&only.0);
            let (outcome, _) = threads.join(|| load(only), ahead)?;
            return Ok(vec![outcome]);
        }
        let first_failure = AtomicUsize::new(usize::MAX);
        let numbered: Vec<_> = packages.iter().enumerate().collect();
        let outcomes = threads.map(&numbered, |&(index, package)| {
            if index > first_failure.load(Ordering::Relaxed) {
                return None;
            }
            let (id, outcome) = load(package);
            if outcome.is_err() && !keep_going {
                first_failure.fetch_min(index, Ordering::Relaxed);
            }
            Some((id, outcome))
        })?;
        let wanted = first_failure.into_inner().saturating_add(1);
        Ok(outcomes.into_iter().take(wanted).flatten().collect())
    }

    /// Loads a package and keeps it. If two threads ask at the same time, both get the first result.
    pub(crate) fn package(&self, id: &PackageId) -> Result<Arc<Package>> {
        if let Some(known) = self.kept.read().unwrap().get(id) {
            return known.clone();
        }
        let outcome = self.load(id).map(Arc::new);
        if is_cancelled(&outcome) {
            return outcome;
        }
        let mut kept = self.kept.write().unwrap();
        kept.entry(id.clone()).or_insert(outcome).clone()
    }

    /// Loads packages in parallel and keeps them, unless they are kept already.
    pub(crate) fn keep<'a>(&self, ids: impl IntoIterator<Item = &'a PackageId>) -> Result<()> {
        let is_new = |id: &&PackageId| !self.kept.read().unwrap().contains_key(*id);
        let new = ids.into_iter().filter(is_new);
        let new: Reach = new.map(|id| (id.clone(), Ok(()))).collect();
        let outcomes = self.load_each(&new, true, |package| {
            // Indexing the files here spreads that work over the threads.
            package.files();
            Ok(Arc::new(package))
        })?;
        let mut kept = self.kept.write().unwrap();
        for (id, outcome) in outcomes.into_iter().filter(|(_, it)| !is_cancelled(it)) {
            kept.entry(id).or_insert(outcome);
        }
        Ok(())
    }

    /// Drops what rests on the text of a file that has been edited, and returns the packages among
    /// that. After `None`, that cannot be told, and the workspace must be opened anew.
    pub(crate) fn forget(&mut self, file: &Label) -> Option<Vec<PackageId>> {
        self.code.forget(file);
        let kept = self.kept.get_mut().unwrap();
        let path = file.path();
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        if BUILD_FILES.contains(&name) {
            let id = PackageId::new(file.repo(), folder);
            kept.remove(&id);
            return Some(vec![id]);
        }
        let modules = self.interpreter.forget(file);
        if !file.name().ends_with(".bzl")
            || modules
                .iter()
                .any(|it| self.workspace.has_hidden_use_for(it))
        {
            return None;
        }
        // A package that failed has left no record of what it read.
        let dropped = kept.extract_if(|_, outcome| {
            let loads_one =
                |package: &Arc<Package>| package.reads.loads.iter().any(|it| modules.contains(it));
            outcome.as_ref().ok().is_none_or(loads_one)
        });
        Some(dropped.map(|(id, _)| id).collect())
    }

    /// The packages that patterns reach, loaded in parallel and kept.
    pub(crate) fn reach(&self, patterns: &[Pattern]) -> Result<Outcomes<Arc<Package>>> {
        let reach = self.packages(patterns);
        let found = reach.iter().filter(|(_, found)| found.is_ok());
        self.keep(found.map(|(id, _)| id))?;
        let open = |(id, found): (PackageId, Result<()>)| {
            let package = found.and_then(|()| self.package(&id));
            (id, package)
        };
        Ok(reach.into_iter().map(open).collect())
    }

    /// The packages that are kept and did load, in order.
    pub(crate) fn kept(&self) -> Vec<Arc<Package>> {
        let kept = self.kept.read().unwrap();
        let mut packages: Vec<_> = kept.values().flatten().cloned().collect();
        packages.sort_by(|a, b| a.id.cmp(&b.id));
        packages
    }

    /// The .bzl files read so far, each with those that it loads.
    pub(crate) fn load_graph(&self) -> BTreeMap<Label, BTreeSet<Label>> {
        self.interpreter.load_graph()
    }

    /// What the kept packages rest on. A guess always bears on an answer, and an unknown value does
    /// if it is in an attribute that the answer `reads`.
    pub(crate) fn approximation(&self, reads: impl Fn(&Rule, &str) -> bool) -> Approximation {
        let mut approximation = Approximation::default();
        for package in self.kept().iter().filter(|it| !it.is_exact()) {
            let bears = package.is_uncertain_in(&reads);
            approximation.add(&package.id, &package.assumptions, bears);
        }
        approximation
    }
}

fn is_cancelled<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(error) if error.kind() == Kind::Cancelled)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::repo_name::RepoName;
    use crate::workspace::Options;

    fn workspace() -> Workspace {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/query/workspace");
        crate::interp::open(&Options {
            workspace: Some(root.into()),
            ..Options::default()
        })
        .unwrap()
    }

    #[test]
    fn threads_that_ask_for_one_package_share_it() {
        let workspace = workspace();
        let graph = Graph::new(&workspace);
        let id = PackageId::new(RepoName::MAIN, "tests");
        let load = |(): &()| graph.package(&id).unwrap();
        let packages = workspace.threads.map(&[(); 8], load).unwrap();
        assert!(packages.iter().all(|it| Arc::ptr_eq(it, &packages[0])));
    }

    #[test]
    fn a_package_records_what_it_read() {
        let workspace = workspace();
        let reads = Graph::new(&workspace)
            .load(&PackageId::new(RepoName::MAIN, "app"))
            .unwrap()
            .reads;
        assert_eq!(reads.build_file, "BUILD");
        assert_eq!(
            format!("{:?}", reads.loads),
            "[//rules:banner.bzl, //rules:index.bzl, //rules:lib.bzl]"
        );
        assert_eq!(
            Vec::from_iter(reads.folders),
            ["app", "app/pages", "app/pages/help"]
        );
    }
}
