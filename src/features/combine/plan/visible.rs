//! Which modules a test can import and which it looks for, so that combining changes neither.
//!
//! The members of a combined test have each other's dependencies. That matters to one that looks
//! for a module which it lacks alone, or of which another member has a different version.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, RwLock};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::runfiles::{Opaque, Runfiles};
use crate::base::label::{Label, below, join};
use crate::base::repo_name::RepoName;
use crate::graph::Graph;
use crate::model::{Package, Rule};
use crate::python::{self, Need, is_standard, parent_package, top_package};

/// The files that pytest reads from the folder of a test file, and from each folder above it.
const PYTEST_FILES: [&str; 7] = [
    ".pytest.ini",
    "conftest.py",
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "tox.ini",
];
/// The modules that Python imports by itself, if it finds them.
const STARTUP_MODULES: [&str; 2] = ["sitecustomize", "usercustomize"];

type Map<K, V> = IndexMap<K, V, FxBuildHasher>;
type Mentions = Arc<[(Arc<str>, Need)]>;

/// Reads Python files for all the tests of a plan, each file once.
pub(super) struct Sources<'a> {
    pub(super) graph: &'a Graph<'a>,
    /// What each file mentions, keyed by the file and the package where its relative imports start.
    mentions: RwLock<FxHashMap<(Label, String), Mentions>>,
}

/// What one test can import, and what it tries to.
pub(super) struct Visible {
    test: Label,
    runfiles: Runfiles,
    /// The files that each name may stand for.
    modules: Map<Arc<str>, Vec<Label>>,
    /// The modules that the test's file mentions, directly or through other modules.
    sought: Map<Arc<str>, Need>,
    /// The paths of the files that pytest would read for the test, if the test uses pytest.
    pytest_files: Vec<String>,
    /// What the test imports when it starts, other than the standard library: the modules of this
    /// repository, and the top packages of the others.
    pub(super) imports: BTreeSet<Arc<str>>,
}

/// Why two tests must not share their dependencies.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Conflict {
    test: Label,
    other: Label,
    gain: Gain,
}

/// What one test would get from the other.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Gain {
    Module(Arc<str>),
    OtherVersion(Arc<str>),
    /// A module that may be in a dependency which cannot be read.
    Perhaps(Arc<str>, Opaque),
    ForPytest(String),
}

impl<'a> Sources<'a> {
    pub(super) fn new(graph: &'a Graph<'a>) -> Self {
        Self {
            graph,
            mentions: RwLock::default(),
        }
    }

    /// `scripts` are the files that the test starts from, and `script_folders` may be on its path.
    pub(super) fn visible_to(
        &self,
        package: &Package,
        test: &Rule,
        scripts: &[&Label],
        script_folders: &BTreeSet<String>,
    ) -> Visible {
        let runfiles = Runfiles::of(self.graph, package, test);
        let mut visible = Visible {
            test: test.label.clone(),
            modules: modules_in(&runfiles, test.label.repo(), script_folders),
            runfiles,
            sought: Map::default(),
            pytest_files: Vec::new(),
            imports: BTreeSet::new(),
        };
        let paths: Vec<String> = scripts.iter().flat_map(|it| pytest_files_for(it)).collect();
        let is_implied = |file: &&Label| {
            let path = file.path();
            let package = path.strip_suffix("__init__.py");
            let is_around = |folder: &str| scripts.iter().any(|it| it.path().starts_with(folder));
            package.is_some_and(is_around) || (path.ends_with(".py") && paths.contains(&path))
        };
        let implied = visible.runfiles.files.keys().filter(is_implied);
        let starts: Vec<Label> = scripts.iter().copied().chain(implied).cloned().collect();

        visible.sought = self.follow(&visible, &starts, Need::Optional);
        let at_startup = STARTUP_MODULES.map(|name| (name.into(), Need::Possible));
        visible.sought.extend(at_startup);
        if visible.sought.contains_key("pytest") {
            visible.pytest_files = paths;
        }
        visible.imports = visible.worth_sharing(self.follow(&visible, &starts, Need::Required));
        visible
    }

    /// The names that `starts` lead to, through mentions whose need is `loosest` at most.
    fn follow(&self, visible: &Visible, starts: &[Label], loosest: Need) -> Map<Arc<str>, Need> {
        let start = |file: &Label| {
            let dotted = file.path().replace('/', ".");
            let package = parent_package(parent_package(&dotted)).to_owned();
            ((file.clone(), package), false)
        };
        let mut pending: Vec<((Label, String), bool)> = starts.iter().map(start).collect();
        let mut found: Map<Arc<str>, Need> = Map::default();
        while let Some((place, is_optional)) = pending.pop() {
            for (name, need) in self.mentions_of(place).iter() {
                // A test that can do without a module can do without all that the module needs.
                let need = match need {
                    Need::Required if is_optional => Need::Optional,
                    _ => *need,
                };
                if need > loosest || found.get(name).is_some_and(|known| *known >= need) {
                    continue;
                }
                found.insert(name.clone(), need);
                for file in visible.files_of(name) {
                    let is_package = file.name().ends_with("__init__.py");
                    let package = if is_package {
                        name
                    } else {
                        parent_package(name)
                    };
                    pending.push(((file.clone(), package.to_owned()), need == Need::Optional));
                }
            }
        }
        found
    }

    fn mentions_of(&self, place: (Label, String)) -> Mentions {
        if let Some(known) = self.mentions.read().unwrap().get(&place) {
            return known.clone();
        }
        let (file, package) = &place;
        let is_python = file.name().ends_with(".py");
        let contents = is_python.then(|| self.graph.workspace.read(file)).flatten();
        let found = python::mentions(&contents.unwrap_or_default(), package).into_iter();
        let found: Mentions = found.map(|(name, need)| (name.into(), need)).collect();
        self.mentions.write().unwrap().insert(place, found.clone());
        found
    }
}

fn pytest_files_for(script: &Label) -> Vec<String> {
    let path = script.path();
    let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    let files_in = |folder| PYTEST_FILES.map(|name| join(folder, name));
    folders.chain([""]).flat_map(files_in).collect()
}

fn modules_in(
    runfiles: &Runfiles,
    own_repo: RepoName,
    script_folders: &BTreeSet<String>,
) -> Map<Arc<str>, Vec<Label>> {
    let mut modules: Map<Arc<str>, Vec<Label>> = Map::default();
    for file in runfiles.files.keys() {
        let path = file.path();
        let imported = runfiles.import_folders.get(&file.repo());
        let imported = imported.into_iter().flatten();
        let of_scripts = script_folders.iter().filter(|_| file.repo() == own_repo);
        let folders = imported.chain(of_scripts).map(String::as_str).chain([""]);
        let names: IndexSet<String> = folders
            .filter_map(|folder| module_name(below(&path, folder)?))
            .collect();
        for name in names {
            modules.entry(name.into()).or_default().push(file.clone());
        }
    }
    modules
}

/// The module in a file whose path starts at a folder of Python's path.
fn module_name(path: &str) -> Option<String> {
    let (stem, endings) = path.split_once('.')?;
    let is_module =
        matches!(python::last_part(endings), "py" | "so" | "pyd") && !endings.contains('/');
    is_module.then(|| stem.trim_end_matches("/__init__").replace('/', "."))
}

impl Visible {
    fn files_of(&self, module: &str) -> &[Label] {
        self.modules.get(module).map_or(&[], Vec::as_slice)
    }

    fn worth_sharing(&self, required: Map<Arc<str>, Need>) -> BTreeSet<Arc<str>> {
        let is_own = |file: &Label| file.repo() == self.test.repo();
        let own_modules = (self.modules.iter()).filter(|(_, files)| files.iter().any(is_own));
        let own_packages: BTreeSet<&str> = own_modules.map(|(name, _)| top_package(name)).collect();
        let is_worth_it = |name: &Arc<str>| match self.files_of(name) {
            [file, ..] if is_own(file) => true,
            _ => !name.contains('.') && !is_standard(name) && !own_packages.contains(&**name),
        };
        required.into_keys().filter(is_worth_it).collect()
    }

    /// The dependencies whose files are not known.
    pub(super) fn opaque(&self) -> &BTreeSet<Opaque> {
        &self.runfiles.opaque
    }

    pub(super) fn conflict_with(&self, other: &Self) -> Option<Conflict> {
        let one_way = |(test, other): (&Self, &Self)| {
            let gain = test
                .gain_of_files(other)
                .or_else(|| test.gain_of_opaque(other))?;
            Some(Conflict {
                test: test.test.clone(),
                other: other.test.clone(),
                gain,
            })
        };
        [(self, other), (other, self)].into_iter().find_map(one_way)
    }

    fn gain_of_files(&self, other: &Self) -> Option<Gain> {
        for (name, need) in &self.sought {
            let own = self.files_of(name);
            for file in other.files_of(name) {
                let is_always_in = |test: &Self| test.runfiles.files[file];
                if !own.contains(file) {
                    let gain = if own.is_empty() {
                        Gain::Module
                    } else {
                        Gain::OtherVersion
                    };
                    return Some(gain(name.clone()));
                }
                if *need > Need::Required && is_always_in(other) && !is_always_in(self) {
                    return Some(Gain::Module(name.clone()));
                }
            }
        }
        if self.pytest_files.is_empty() {
            return None;
        }
        let files = other.runfiles.files.keys();
        let mut gained = files.filter(|it| !self.runfiles.files.contains_key(*it));
        let is_for_pytest = |file: &&Label| {
            let is_plugin =
                file.name().ends_with("entry_points.txt") && file.as_str().contains("pytest");
            is_plugin || self.pytest_files.contains(&file.path())
        };
        Some(Gain::ForPytest(gained.find(is_for_pytest)?.to_string()))
    }

    /// What the test may gain from the other's unread dependencies. Such a dependency may hold any
    /// module that the test can do without.
    fn gain_of_opaque(&self, other: &Self) -> Option<Gain> {
        let has_namesake = |module: &str| self.opaque().iter().any(|it| it.is_named(module));
        let is_lacking = |name: &str| {
            let is_top = !name.contains('.');
            is_top && !self.modules.contains_key(name) && !is_standard(name)
        };
        for gained in other.opaque().difference(self.opaque()) {
            let is_other_version =
                |own: &Opaque| own.is_version_of(gained) && !other.opaque().contains(own);
            if self.opaque().iter().any(is_other_version) {
                return Some(Gain::OtherVersion(gained.name.as_str().into()));
            }
            if !self.pytest_files.is_empty() && gained.name.starts_with("pytest_") {
                return Some(Gain::ForPytest(gained.to_string()));
            }
            let may_be_in_it = |(name, need): &(&Arc<str>, &Need)| match need {
                Need::Required => false,
                Need::Possible => gained.is_named(name) && is_lacking(name) && !has_namesake(name),
                // Packages such as `google` are spread over several dependencies.
                Need::Optional => {
                    is_lacking(name)
                        && !self.has_package(name)
                        && (gained.is_named(name) || !has_namesake(name))
                }
            };
            if let Some((name, _)) = self.sought.iter().find(may_be_in_it) {
                return Some(Gain::Perhaps(name.clone(), gained.clone()));
            }
        }
        None
    }

    /// Whether the test has any module of a package, which needs no `__init__.py`.
    fn has_package(&self, package: &str) -> bool {
        self.modules.keys().any(|name| top_package(name) == package)
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { test, other, gain } = self;
        match gain {
            Gain::Module(name) => write!(
                f,
                "{test} looks for `{name}`, and would get it from {other}"
            ),
            Gain::OtherVersion(name) => {
                write!(f, "{test} and {other} have different versions of `{name}`")
            }
            Gain::Perhaps(name, dependency) => {
                write!(
                    f,
                    "{test} looks for `{name}`, and {other} may have it in {dependency}"
                )
            }
            Gain::ForPytest(what) => {
                write!(f, "the pytest of {test} would get {what} from {other}")
            }
        }
    }
}
