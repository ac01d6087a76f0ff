//! What differs between two revisions. `diff` prints these differences, and `affected` spreads them.
//!
//! `sides` opens the workspace at each revision. A `Comparison` says which packages read a changed
//! file, so that only those are loaded twice, and `targets` compares the two results.

pub(crate) mod sides;
mod targets;

use std::sync::Mutex;

use rustc_hash::FxHashMap;
pub(crate) use targets::{Difference, differences};

use super::Graph;
use crate::base::diagnostic::Result;
use crate::base::files::normalised;
use crate::base::label::{Label, PackageId, join, splits};
use crate::base::repo_name::RepoName;
use crate::base::tree::changes::{Change, Changes, Edit};
use crate::model::Package;
use crate::workspace::modules::LOCK_FILE;
use crate::workspace::{BUILD_FILES, Environment, ROOT_MARKERS, SETTINGS_FILE, Workspace};

/// Files that any package may depend on without loading them.
const SETUP_FILES: [&str; 5] = [
    LOCK_FILE,
    ".bazelignore",
    ".bazelversion",
    "VENDOR.bazel",
    SETTINGS_FILE,
];

/// The changed files, with the workspace before and after the change.
pub(crate) struct Comparison<'a> {
    pub(crate) changes: &'a Changes,
    /// The earlier side is `None` if only the names of the changed files are known.
    pub(crate) before: Option<&'a Graph<'a>>,
    pub(crate) after: &'a Graph<'a>,
    /// A change that may alter any package, such as one to MODULE.bazel.
    setup_change: Option<&'a Change>,
    /// A cache of `change_behind`.
    behind_files: Mutex<FxHashMap<Label, Option<Change>>>,
    /// A cache of `change_behind_repo`.
    behind_repos: Mutex<FxHashMap<RepoName, Option<Change>>>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(
        changes: &'a Changes,
        before: Option<&'a Graph<'a>>,
        after: &'a Graph<'a>,
    ) -> Self {
        let mut sides = before.map(|before| [after, before]).into_iter().flatten();
        let setup_change = sides.find_map(|side| setup_change(side, changes));
        Self {
            changes,
            before,
            after,
            setup_change,
            behind_files: Mutex::default(),
            behind_repos: Mutex::default(),
        }
    }

    pub(crate) fn change_of(&self, file: &Label) -> Option<&'a Change> {
        self.changes.of_file(&self.after.workspace.full_path(file)?)
    }

    /// A changed file or folder that loading `package` has read. If there is none, the package was
    /// the same before the change.
    pub(crate) fn change_read_by(&self, package: &Package) -> Option<Change> {
        let repo = self.after.workspace.repo(package.id.repo)?;
        let mut build_files = BUILD_FILES.iter().map(|name| package.id.label(name));
        let mut loads = package.reads.loads.iter();
        let mut folders = package.reads.folders.iter();
        let reshaping = |folder: &String| self.changes.reshaping(&repo.full_path(folder)?);
        (build_files.find_map(|file| self.change_of(&file)).cloned())
            .or_else(|| self.change_behind_repo(repo.name))
            .or_else(|| loads.find_map(|file| self.change_behind(file)))
            .or_else(|| folders.find_map(reshaping).cloned())
            .or(self.setup_change.cloned())
    }

    /// A change to a .bzl file that has been loaded, or to one that it loads at any depth.
    pub(crate) fn change_behind(&self, file: &Label) -> Option<Change> {
        if let Some(known) = self.behind_files.lock().unwrap().get(file) {
            return known.clone();
        }
        let loads = self.after.interpreter.loads_of(file).unwrap_or_default();
        let change = (change_to_load(self.after.workspace, self.changes, file).cloned())
            .or_else(|| self.change_behind_repo(file.repo()))
            .or_else(|| loads.iter().find_map(|loaded| self.change_behind(loaded)));
        let mut known = self.behind_files.lock().unwrap();
        known.insert(file.clone(), change.clone());
        change
    }

    /// A change to something that a repository's rule or extension read.
    pub(crate) fn change_behind_repo(&self, repo: RepoName) -> Option<Change> {
        let mut known = self.behind_repos.lock().unwrap();
        let folder = |side: &Graph| side.workspace.local(repo).map(|it| it.root());
        let find = || {
            // A rule that links to the same folder as before has changed nothing.
            let is_same =
                folder(self.after).is_some() && folder(self.after) == self.before.and_then(folder);
            let change = change_to_ingredients(self.after.workspace, self.changes, repo);
            change.filter(|_| !is_same).cloned()
        };
        known.entry(repo).or_insert_with(find).clone()
    }

    /// The package before the change, or an empty one if it did not exist.
    ///
    /// A repository's canonical name may have changed, as it does with Bazel's version. The labels
    /// get the later name, so that a label which reads the same on both sides is the same.
    pub(crate) fn load_before(&self, before: &Graph, id: &PackageId) -> Result<Package> {
        let earlier = before.workspace;
        let old_id = PackageId::new(earlier.counterpart(id.repo), &id.path);
        if earlier.build_file(&old_id).is_none() {
            return Ok(Package::empty(id));
        }
        let mut package = before.load(&old_id)?;
        if self.setup_change.is_some() {
            package.rename_repos(&|repo| self.after.workspace.counterpart(repo));
        }
        Ok(package)
    }
}

/// A change to a file, or to the packages that decide whether its label can be loaded.
fn change_to_load<'c>(
    workspace: &Workspace,
    changes: &'c Changes,
    file: &Label,
) -> Option<&'c Change> {
    let change_of = |file: &Label| changes.of_file(&workspace.full_path(file)?);
    let folders = splits(file.name()).map(|(folder, _)| folder).chain([""]);
    let build_files = folders.flat_map(|folder| BUILD_FILES.map(|name| join(folder, name)));
    let mut of_packages = build_files.filter_map(|name| change_of(&file.package_id().label(&name)));
    change_of(file).or_else(|| of_packages.find(|change| change.edit != Edit::Modified))
}

/// The first change to a path that a repository was made from.
pub(crate) fn change_to_ingredients<'c>(
    workspace: &Workspace,
    changes: &'c Changes,
    repo: RepoName,
) -> Option<&'c Change> {
    workspace.ingredients(repo).iter().find_map(|it| {
        if it.is_names_only {
            changes.reshaping(&it.path)
        } else {
            changes.at_or_below(&it.path)
        }
    })
}

/// The first change to a file that says which repositories there are.
pub(crate) fn change_to_repositories<'c>(
    workspace: &Workspace,
    changes: &'c Changes,
) -> Option<&'c Change> {
    let declares = |name: &str| {
        ROOT_MARKERS.contains(&name)
            || name == "WORKSPACE.bzlmod"
            || name.ends_with(".MODULE.bazel")
    };
    let mut loaded = workspace.legacy.loads.iter();
    (changes.of_file_named(declares))
        .or_else(|| loaded.find_map(|file| changes.of_file(&workspace.full_path(file)?)))
}

/// A change to a file that every package depends on without a `load`.
fn setup_change<'c>(graph: &Graph, changes: &'c Changes) -> Option<&'c Change> {
    let workspace = graph.workspace;
    let repos = workspace.local_repos();
    let preludes = repos.iter().map(|repo| repo.prelude_label());
    let stubs = (workspace.settings.stub_files()).map(|path| workspace.main.label_of(path));
    let autoloaded = (workspace.autoloaded(Environment::Autoloading))
        .map(|it| workspace.autoloaded_file(it))
        .filter(|file| workspace.local(file.repo()).is_some());
    let mut unnamed_loads =
        (preludes.chain(stubs).chain(autoloaded)).flat_map(|file| graph.code.with_loads(&file));
    let mut rc_files =
        (workspace.rc.files.iter()).map(|file| normalised(workspace.root.join(file)));
    change_to_repositories(workspace, changes)
        .or_else(|| changes.of_file_named(|name| SETUP_FILES.contains(&name)))
        .or_else(|| rc_files.find_map(|path| changes.of_file(path.as_str())))
        .or_else(|| unnamed_loads.find_map(|file| change_to_load(workspace, changes, &file)))
}
