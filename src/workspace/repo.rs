//! One repository's files and packages.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};

use super::mappings::Names;
use super::root::ROOT_MARKERS;
use super::{Arguments, ReadModuleFile};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, check_package, join, splits};
use crate::base::near::nearest_in_sorted;
use crate::base::paths::{Slashed, normalised};
use crate::base::repo_name::RepoName;
use crate::base::tree::{Entry, Kind, Tree};
use crate::model::Assumption;
use crate::workspace::glob;

/// The names of BUILD files. Bazel reads the first that exists.
pub(crate) const BUILD_FILES: [&str; 2] = ["BUILD.bazel", "BUILD"];

/// The folder that rules are told holds the repositories in memory. It does not exist.
pub(super) const IN_MEMORY: &str = "/in-memory/external";

const DONT_FOLLOW_LINKS: &str =
    "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN";

pub(crate) struct Repo {
    pub(crate) name: RepoName,
    pub(crate) tree: Arc<dyn Tree>,
    /// The repository's folder on this machine, unless its files are in memory.
    pub(crate) folder: Option<Utf8PathBuf>,
    /// Whether the repository was fetched, vendored or made by a rule, so that nobody edits it.
    pub(crate) is_fetched: bool,
    /// Whether Bazel made the files, in its output base or in a vendor folder.
    pub(crate) is_copy: bool,
    /// A name for the repository's very files, if they are in the store and link to no others.
    pub(crate) identity: Option<String>,
    /// Whether the files are embedded in bzlgen. Such a repository has no BUILD files.
    pub(crate) is_embedded: bool,
    /// The patterns of `ignore_directories()` in REPO.bazel.
    pub(super) ignored_patterns: Vec<String>,
    /// The arguments of `repo()` in REPO.bazel, or why that file cannot be read.
    pub(crate) package_defaults: Result<Arguments>,
    /// The packages that `--deleted_packages` names.
    pub(super) deleted_packages: BTreeSet<String>,
    /// The vendor folder, if this repository holds it.
    pub(super) vendor_folder: Option<String>,
    /// The folders that a WORKSPACE file makes repositories of.
    pub(super) inner_repositories: OnceLock<BTreeSet<String>>,
    /// What it rests on that the repository has these files.
    pub(crate) assumptions: BTreeSet<Assumption>,
    pub(super) names: OnceLock<Arc<Names>>,
    /// The text that diagnostics put before the repository's paths.
    prefix: String,
    ignored_folders: OnceLock<BTreeSet<String>>,
    prelude: OnceLock<Option<Label>>,
}

impl Repo {
    pub(crate) fn new(name: RepoName, tree: Arc<dyn Tree>, prefix: String) -> Self {
        Self {
            name,
            tree,
            folder: None,
            is_fetched: false,
            is_copy: false,
            identity: None,
            is_embedded: false,
            ignored_patterns: Vec::new(),
            package_defaults: Ok(Arguments::new()),
            deleted_packages: BTreeSet::new(),
            vendor_folder: None,
            inner_repositories: OnceLock::new(),
            assumptions: BTreeSet::new(),
            names: OnceLock::new(),
            prefix,
            ignored_folders: OnceLock::new(),
            prelude: OnceLock::new(),
        }
    }

    /// A repository whose files have no path within the checkout.
    pub(crate) fn outside(name: RepoName, tree: Arc<dyn Tree>) -> Self {
        Self::new(name, tree, format!("@{}//", name.plain()))
    }

    pub(super) fn at(mut self, folder: Utf8PathBuf) -> Self {
        self.folder = Some(folder);
        self
    }

    pub(super) fn fetched(mut self, folder: &Utf8Path) -> Self {
        self.is_fetched = true;
        self.at(folder.to_owned())
    }

    /// A copy of the main repository whose names are yet to be worked out.
    pub(super) fn without_names(&self) -> Self {
        Self {
            folder: self.folder.clone(),
            ignored_patterns: self.ignored_patterns.clone(),
            package_defaults: self.package_defaults.clone(),
            deleted_packages: self.deleted_packages.clone(),
            vendor_folder: self.vendor_folder.clone(),
            ..Self::new(self.name, self.tree.clone(), self.prefix.clone())
        }
    }

    pub(super) fn with_repo_file(mut self, read: ReadModuleFile) -> Self {
        // Most are empty, and only mark the root.
        if self.tree.read("REPO.bazel").is_ok_and(|it| !it.is_empty()) {
            self.package_defaults = read(&self, "REPO.bazel").map(|file| {
                self.ignored_patterns = file.ignored_folders;
                file.package_defaults.unwrap_or_default()
            });
        }
        self
    }

    pub(super) fn resting_on(mut self, assumptions: &BTreeSet<Assumption>) -> Self {
        self.assumptions.extend(assumptions.iter().cloned());
        self
    }

    /// The repository's folder as a repository rule sees it.
    pub(crate) fn root(&self) -> Utf8PathBuf {
        (self.folder.clone())
            .unwrap_or_else(|| Utf8Path::new(IN_MEMORY).child(self.name.canonical()))
    }

    pub(super) fn has_module_file(&self) -> bool {
        self.tree.kind("MODULE.bazel") == Some(Kind::File)
    }

    pub(crate) fn embedded(mut self) -> Self {
        self.is_embedded = true;
        self
    }

    /// A path of this repository as diagnostics show it: relative to the workspace, or after
    /// `@name//`.
    pub(crate) fn display(&self, path: &str) -> String {
        [&self.prefix, path].concat()
    }

    pub(crate) fn is_local(&self) -> bool {
        !self.is_fetched && !self.is_embedded
    }

    /// The absolute path of one of the repository's files on this machine.
    pub(crate) fn full_path(&self, path: &str) -> Option<String> {
        Some(join(self.folder.as_ref()?.as_str(), path))
    }

    /// The package that a file belongs to, given its path on this machine.
    pub(crate) fn owner(&self, file: &Utf8Path) -> Option<String> {
        let label = self.label_of(file.strip_prefix(self.folder.as_ref()?).ok()?.as_str());
        self.is_package(label.package())
            .then(|| label.package().to_owned())
    }

    pub(crate) fn list(&self, folder: &str) -> Result<Arc<[Entry]>> {
        self.tree.list(folder).map_err(|error| {
            Diagnostic::error(format!("cannot list `{}`: {error}", self.display(folder)))
        })
    }

    pub(crate) fn read(&self, file: &str) -> Result<Vec<u8>> {
        self.tree.read(file).map_err(|error| {
            Diagnostic::error(format!("cannot read `{}`: {error}", self.display(file)))
        })
    }

    /// The name of the BUILD file that makes `folder` a package.
    pub(crate) fn build_file(&self, folder: &str) -> Option<&'static str> {
        if self.ignores(folder) || self.deleted_packages.contains(folder) {
            return None;
        }
        BUILD_FILES
            .into_iter()
            .find(|name| self.tree.kind(&join(folder, name)) == Some(Kind::File))
    }

    pub(crate) fn is_package(&self, folder: &str) -> bool {
        self.build_file(folder).is_some()
    }

    /// Whether a folder of this repository is the root of another.
    pub(crate) fn holds_repo_at(&self, folder: &str) -> bool {
        let has = |marker: &&str| self.tree.kind(&join(folder, marker)) == Some(Kind::File);
        !folder.is_empty() && ROOT_MARKERS.iter().any(has)
    }

    pub(crate) fn prelude_label(&self) -> Label {
        Label::new(self.name, "tools/build_rules", "prelude_bazel")
    }

    /// The file whose globals every BUILD file has, if there is one.
    pub(crate) fn prelude(&self) -> Option<&Label> {
        let find = || {
            let label = self.prelude_label();
            let exists = self.tree.kind(&label.path()) == Some(Kind::File);
            (exists && self.is_package(label.package())).then_some(label)
        };
        self.prelude.get_or_init(find).as_ref()
    }

    /// The label of the file at `path`, in the nearest package around it or else in its own folder.
    pub(crate) fn label_of(&self, path: &str) -> Label {
        let mut candidates = splits(path).chain([("", path)]);
        let nearest = candidates.find(|(folder, _)| self.is_package(folder));
        let (package, name) = nearest.or(path.rsplit_once('/')).unwrap_or(("", path));
        Label::new(self.name, package, name)
    }

    /// The subpackage that holds the file `name`, if the label `//package:name` crosses into one.
    pub(crate) fn crossed_subpackage(&self, package: &str, name: &str) -> Option<String> {
        let mut folders = splits(name).map(|(folder, _)| join(package, folder));
        folders.find(|folder| self.is_package(folder))
    }

    /// Offers the path that `path` most likely mistypes.
    pub(crate) fn suggest_path(&self, error: Diagnostic, path: &str) -> Diagnostic {
        let mut mended = String::new();
        for name in path.split('/') {
            let entries = self.tree.list(&mended).unwrap_or_default();
            match nearest_in_sorted(name, &entries, |entry| &entry.name, |_| true) {
                Some(near) => mended = join(&mended, &near.name),
                None => return error,
            }
        }
        if mended == path {
            error
        } else {
            error.help(format!("did you mean `{mended}`?"))
        }
    }

    pub(crate) fn ignores(&self, folder: &str) -> bool {
        let listed = self.ignored_folders.get_or_init(|| {
            let bytes = self.tree.read(".bazelignore").unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            text.split(['\r', '\n'])
                .filter(|line| !line.is_empty() && !line.starts_with('#'))
                .map(|line| normalised(line.trim_start_matches('/')).into_string())
                .collect()
        });
        let matches = |pattern: &String| glob::matches(&format!("{pattern}/**"), folder);
        let inner_repositories = self.inner_repositories.get();
        let is_named = |folder: &str| {
            listed.contains(folder)
                || self.vendor_folder.as_deref() == Some(folder)
                || inner_repositories.is_some_and(|it| it.contains(folder))
        };
        let parents = splits(folder).map(|(parent, _)| parent);
        parents.chain([folder, ""]).any(is_named)
            || (!folder.is_empty() && self.ignored_patterns.iter().any(matches))
    }

    /// Fills the tree's cache with the folders that `walk_packages` will list. An idle thread runs
    /// this, in the opposite order to the walk.
    pub(crate) fn list_ahead(
        &self,
        folder: &str,
        skip: &impl Fn(&str) -> bool,
        is_done: &AtomicBool,
    ) {
        if is_done.load(Ordering::Relaxed) || self.ignores(folder) || skip(folder) {
            return;
        }
        let entries = self.tree.list(folder).unwrap_or_default();
        let is_entered =
            |it: &&Entry| it.kind == Kind::Folder && !it.is_link && &*it.name != ".git";
        for entry in entries.iter().rev().filter(is_entered) {
            self.list_ahead(&join(folder, &entry.name), skip, is_done);
        }
    }

    /// Calls `found` with each package at or below `folder`, and does not enter those folders that
    /// `skip` names.
    pub(crate) fn walk_packages(
        &self,
        folder: &str,
        skip: &impl Fn(&str) -> bool,
        found: &mut impl FnMut(&str, Result<()>),
    ) {
        if self.ignores(folder) || skip(folder) || check_package(folder).is_err() {
            return;
        }
        let entries = match self.list(folder) {
            Ok(entries) => entries,
            Err(error) => return found(folder, Err(error)),
        };
        if self.is_package(folder) {
            found(folder, Ok(()));
        }
        let follows_links = !entries.iter().any(|it| &*it.name == DONT_FOLLOW_LINKS);
        let is_entered =
            |entry: &&Entry| entry.kind == Kind::Folder && (follows_links || !entry.is_link);
        for entry in entries.iter().filter(is_entered) {
            let path = join(folder, &entry.name);
            // Bazel reserves //external, and git's own folder holds no source.
            if path != ".git" && (path != "external" || !self.name.is_main()) {
                self.walk_packages(&path, skip, found);
            }
        }
    }
}
