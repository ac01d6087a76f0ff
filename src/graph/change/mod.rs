//! What differs between two revisions. `diff` prints these differences, and `affected` spreads them.
//!
//! `sides` opens the workspace at each revision. A `Comparison` says which packages read a changed
//! file, and `functions` rules out those that ran no edited code. Only the rest are loaded twice, and
//! `targets` compares the two results. `repos` finds the changed files of the repositories that
//! rules make.

mod functions;
mod repos;
pub(crate) mod sides;
mod targets;

use std::fmt;
use std::sync::Mutex;
use std::thread::ThreadId;

use camino::Utf8Path;
use functions::EditedFunctions;
use repos::RepoChange;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use targets::{Difference, differences};

use super::Graph;
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId, join, splits};
use crate::base::paths::{Slashed, normalised};
use crate::base::repo_name::RepoName;
use crate::base::tree::changes::{Change, Changes, Edit};
use crate::model::Package;
use crate::workspace::modules::LOCK_FILE;
use crate::workspace::{BUILD_FILES, Environment, ROOT_MARKERS, SETTINGS_FILE, Workspace};

/// Files that any package may depend on without loading them.
const SETUP_FILES: [&str; 6] = [
    LOCK_FILE,
    ".bazelignore",
    ".bazeliskrc",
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
    pub(crate) setup_change: Option<&'a Change>,
    /// A cache of `change_behind`.
    behind_files: Mutex<FxHashMap<Label, Option<Change>>>,
    /// A cache of `functions_edited_behind`.
    edited_functions: Mutex<FxHashMap<Label, EditedFunctions>>,
    /// A cache of `change_to_repo`, and the repositories that each thread is comparing now.
    repos: Mutex<FxHashMap<RepoName, Option<RepoChange>>>,
    open_repos: Mutex<FxHashSet<(ThreadId, RepoName)>>,
}

/// A change that alters some code, with the global that differs if one can be named.
pub(crate) struct CodeChange {
    change: Change,
    global: Option<String>,
}

impl fmt::Display for CodeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.global {
            Some(global) => write!(f, "{}, in `{global}`", self.change),
            None => self.change.fmt(f),
        }
    }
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
            edited_functions: Mutex::default(),
            repos: Mutex::default(),
            open_repos: Mutex::default(),
        }
    }

    /// A change to the file that a label names, or to anything in the folder that it names.
    pub(crate) fn change_of(&self, file: &Label) -> Option<Change> {
        let repo = self.after.workspace.repo(file.repo())?;
        let path = match file.name() {
            "." => file.package().to_owned(),
            _ => file.path(),
        };
        let edit = repo.full_path(&path);
        let edit = edit.and_then(|it| self.changes.at_or_below(&it).cloned());
        edit.or_else(|| self.change_in_repo(&repo, &path))
    }

    /// A changed file or folder that loading `package` has read. If there is none, the package was
    /// the same before the change.
    pub(crate) fn change_read_by(&self, package: &Package) -> Option<Change> {
        (self.change_to_code_of(package))
            .or_else(|| self.change_to_folders_of(package).cloned())
            .or(self.setup_change.cloned())
    }

    /// A change to the BUILD file of a package, to a file that it loads, or to its repository.
    pub(crate) fn change_to_code_of(&self, package: &Package) -> Option<Change> {
        let mut loads = package.reads.loads.iter();
        (self.change_to_build_file(package))
            .or_else(|| loads.find_map(|file| self.change_behind(file)))
    }

    /// A change to the BUILD file of a package, or to its repository.
    fn change_to_build_file(&self, package: &Package) -> Option<Change> {
        let repo = self.after.workspace.repo(package.id.repo)?;
        let paths = BUILD_FILES.map(|name| repo.full_path(&join(&package.id.path, name)));
        let edit = paths
            .iter()
            .flatten()
            .find_map(|it| self.changes.of_file(it));
        (edit.cloned()).or_else(|| Some(self.change_to_repo(repo.name)?.cause))
    }

    /// A change that may add or remove a file in a folder that loading `package` has looked at.
    fn change_to_folders_of(&self, package: &Package) -> Option<&'a Change> {
        let repo = self.after.workspace.repo(package.id.repo)?;
        let reshaping = |folder: &String| self.changes.reshaping(&repo.full_path(folder)?);
        package.reads.folders.iter().find_map(reshaping)
    }

    /// A change to a .bzl file that has been loaded, or to one that it loads at any depth.
    pub(crate) fn change_behind(&self, file: &Label) -> Option<Change> {
        if let Some(known) = self.behind_files.lock().unwrap().get(file) {
            return known.clone();
        }
        let loads = self.after.interpreter.loads_of(file).unwrap_or_default();
        let change = (change_to_load(self.after.workspace, self.changes, file).cloned())
            .or_else(|| Some(self.change_to_repo(file.repo())?.cause))
            .or_else(|| loads.iter().find_map(|loaded| self.change_behind(loaded)));
        let mut known = self.behind_files.lock().unwrap();
        known.insert(file.clone(), change.clone());
        change
    }

    /// A change to a global of a .bzl file, or to any code or value that it uses.
    pub(crate) fn change_to_code(&self, file: &Label, name: &str) -> Option<CodeChange> {
        let edit = if self.after.interpreter.loads_of(file).is_some() {
            self.change_behind(file)
        } else {
            let files = self.after.code.with_loads(file);
            let of_package = |it| change_to_load(self.after.workspace, self.changes, it).cloned();
            (files.iter()).find_map(|it| self.change_of(it).or_else(|| of_package(it)))
        };
        let change = edit.or(self.setup_change.cloned())?;
        let Some(before) = self.before else {
            let global = None;
            return Some(CodeChange { change, global });
        };
        if self.after.interpreter.fails_to_load(file) && !before.interpreter.fails_to_load(file) {
            let global = None;
            return Some(CodeChange { change, global });
        }
        let [old, new] = [before, self.after].map(|side| side.code_behind(file, name));
        let (file, global) = new.difference(&old)?;
        let own = self.change_of(file);
        Some(CodeChange {
            global: global.filter(|_| own.is_some()).cloned(),
            change: own.unwrap_or(change),
        })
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
    let edit = (workspace.full_path(file)).and_then(|path| changes.of_file(&path));
    edit.or_else(|| change_to_packages_of(workspace, changes, file))
}

/// A change that adds or removes a package, and so decides whether a file's label can be loaded.
fn change_to_packages_of<'c>(
    workspace: &Workspace,
    changes: &'c Changes,
    file: &Label,
) -> Option<&'c Change> {
    let change_of = |file: &Label| changes.of_file(&workspace.full_path(file)?);
    let folders = splits(file.name()).map(|(folder, _)| folder).chain([""]);
    let build_files = folders.flat_map(|folder| BUILD_FILES.map(|name| join(folder, name)));
    let mut of_packages = build_files.filter_map(|name| change_of(&file.package_id().label(&name)));
    let is_in_place = |change: &Change| matches!(change.edit, Edit::Modified | Edit::Named);
    of_packages.find(|change| !is_in_place(change))
}

/// Whether a file is Starlark or a part of the set-up, so that comparing the workspace shows what a
/// change to it does.
pub(crate) fn is_read_by_bazel(workspace: &Workspace, file: &Utf8Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    let is_rc_file = |it: &String| normalised(workspace.root.child(it)) == file;
    is_starlark(file)
        || BUILD_FILES.contains(&name)
        || SETUP_FILES.contains(&name)
        || declares_repositories(name)
        || workspace.rc.files.iter().any(is_rc_file)
}

/// Whether a file has an extension that `load` takes.
pub(crate) fn is_starlark(file: impl AsRef<Utf8Path>) -> bool {
    matches!(file.as_ref().extension(), Some("bzl" | "scl"))
}

fn declares_repositories(name: &str) -> bool {
    ROOT_MARKERS.contains(&name) || name == "WORKSPACE.bzlmod" || name.ends_with(".MODULE.bazel")
}

/// The first change to a file that says which repositories there are.
pub(crate) fn change_to_repositories<'c>(
    workspace: &Workspace,
    changes: &'c Changes,
) -> Option<&'c Change> {
    let mut loaded = workspace.legacy.loads.iter();
    (changes.of_file_named(declares_repositories))
        .or_else(|| loaded.find_map(|file| changes.of_file(&workspace.full_path(file)?)))
}

/// A change to a file that every package depends on without a `load`.
pub(crate) fn setup_change<'c>(graph: &Graph, changes: &'c Changes) -> Option<&'c Change> {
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
        (workspace.rc.files.iter()).map(|file| normalised(workspace.root.child(file)));
    change_to_repositories(workspace, changes)
        .or_else(|| changes.of_file_named(|name| SETUP_FILES.contains(&name)))
        .or_else(|| rc_files.find_map(|path| changes.of_file(path.as_str())))
        .or_else(|| unnamed_loads.find_map(|file| change_to_load(workspace, changes, &file)))
}
