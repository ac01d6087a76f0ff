//! The files that a Python test gets through its dependencies, as far as loading shows them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use camino::Utf8Path;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::base::label::Label;
use crate::base::paths::{Slashed, normalised};
use crate::base::repo_name::RepoName;
use crate::graph::Graph;
use crate::model::{AttrValue, Package, Rule, Unknown, Via};

/// The rules that hand on the files of their `FOLLOWED` attributes, and add none of their own.
const PLAIN_RULES: [&str; 5] = ["alias", "filegroup", "py_binary", "py_library", "py_test"];
const FOLLOWED: [&str; 4] = ["actual", "data", "deps", "srcs"];

#[derive(Default)]
pub(super) struct Runfiles {
    /// Each file, with whether some path of dependencies to it passes no `select()`.
    pub(super) files: IndexMap<Label, bool, FxBuildHasher>,
    /// The folders that `imports` puts on Python's path, in each repository.
    pub(super) import_folders: BTreeMap<RepoName, BTreeSet<String>>,
    pub(super) opaque: BTreeSet<Opaque>,
}

/// A Python dependency whose files are not known, such as a pip package that is not fetched.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Opaque {
    /// The dependency's label, or the expression that yields the label.
    spelling: String,
    /// What the package seems to be called, such as `numpy` for `@pypi//numpy:pkg`.
    pub(super) name: String,
    is_external: bool,
}

/// A dependency that is yet to be looked at.
struct Edge {
    label: Label,
    /// Whether the label is in `deps`, and so is meant to be imported.
    is_code: bool,
}

/// The edges that pass no `select()` are all followed before the others.
#[derive(Default)]
struct Pending {
    plain: Vec<Edge>,
    selected: Vec<Edge>,
}

impl Runfiles {
    pub(super) fn of(graph: &Graph, package: &Package, test: &Rule) -> Self {
        let mut runfiles = Self::default();
        let mut pending = Pending::default();
        let mut seen = FxHashSet::default();
        let mut is_always_there = true;
        runfiles.add_rule(package, test, true, &mut pending);
        while let Some(edge) = pending.plain.pop().or_else(|| {
            is_always_there = false;
            pending.selected.pop()
        }) {
            if seen.insert(edge.label.clone()) {
                runfiles.add(graph, edge, is_always_there, &mut pending);
            }
        }
        runfiles
    }

    fn add(&mut self, graph: &Graph, edge: Edge, is_always_there: bool, pending: &mut Pending) {
        let package = graph.package(&edge.label.package_id()).unwrap_or_default();
        let rule = package.rule(edge.label.name());
        if let Some(rule) =
            rule.filter(|it| PLAIN_RULES.contains(&it.kind()) && !it.is_unexpanded())
        {
            return self.add_rule(&package, rule, edge.is_code, pending);
        }
        if edge.is_code && !edge.label.name().ends_with(".py") {
            self.opaque.insert(Opaque::of_label(&edge.label));
        }
        if let Some(rule) = rule.filter(|rule| edge.is_code && rule.is_unexpanded()) {
            self.add_rule(&package, rule, true, pending);
        }
        // Such a rule makes a native module of its own name.
        let is_extension = |rule: &Rule| rule.kind().contains("extension") || rule.is_unexpanded();
        if rule.is_some_and(is_extension) {
            let stem = edge.label.name().trim_end_matches(".so");
            let file = edge.label.package_id().label(&format!("{stem}.so"));
            self.files.entry(file).or_insert(is_always_there);
        }
        for output in rule.iter().flat_map(|rule| &rule.outputs) {
            let file = edge.label.package_id().label(output);
            self.files.entry(file).or_insert(is_always_there);
        }
        self.files.entry(edge.label).or_insert(is_always_there);
    }

    fn add_rule(&mut self, package: &Package, rule: &Rule, is_code: bool, pending: &mut Pending) {
        for folder in rule.leaves("imports").iter().filter_map(|it| it.as_text()) {
            let folder = normalised(Utf8Path::new(rule.label.package()).child(folder));
            let folders = self.import_folders.entry(rule.label.repo());
            folders.or_default().insert(folder.into_string());
        }
        for dependency in package.dependencies(rule) {
            let attribute = dependency.attribute;
            if dependency.via == Via::Attribute && FOLLOWED.contains(&attribute) {
                let edges = match dependency.branch {
                    Some(_) => &mut pending.selected,
                    None => &mut pending.plain,
                };
                edges.push(Edge {
                    label: dependency.label.into_owned(),
                    is_code: attribute == "deps" || (attribute == "actual" && is_code),
                });
            }
        }
        for leaf in rule.leaves("deps") {
            if let AttrValue::Unknown(unknown) = leaf {
                self.opaque.insert(Opaque::of_unknown(unknown));
            }
        }
    }
}

impl Opaque {
    /// `rules_python` spells a pip package as `@pypi//numpy`, `@pypi//numpy:pkg` or `@pypi_numpy//:pkg`.
    fn of_label(label: &Label) -> Self {
        let name = match (label.name(), label.package()) {
            ("pkg", "") => {
                let repo = label.repo().in_settings();
                repo.split_once('_').map_or(repo, |(_, name)| name)
            }
            ("pkg", package) => package,
            (name, _) => name,
        };
        Self::new(label.to_string(), name, !label.repo().is_main())
    }

    /// For `requirement("numpy")`, the name is the string.
    fn of_unknown(unknown: &Unknown) -> Self {
        let name = unknown.known_arguments().find_map(AttrValue::as_text);
        Self::new(unknown.to_string(), name.unwrap_or(unknown.text()), true)
    }

    fn new(spelling: String, name: &str, is_external: bool) -> Self {
        Self {
            spelling,
            name: name.to_lowercase().replace('-', "_"),
            is_external,
        }
    }

    /// Whether a module is named like this dependency: `yaml` like `pyyaml`, `absl` like `absl_py`.
    pub(super) fn is_named(&self, module: &str) -> bool {
        let module = module.to_lowercase();
        let is_it = |word: &str| word == module || word.strip_prefix("py") == Some(&module);
        is_it(&self.name) || self.name.split('_').any(is_it)
    }

    /// Whether both seem to be one package, from different repositories.
    pub(super) fn is_version_of(&self, other: &Self) -> bool {
        let repo_of = |it: &Self| it.spelling.split("//").next().map(str::to_owned);
        self.is_external
            && other.is_external
            && self.name == other.name
            && repo_of(self) != repo_of(other)
    }
}

impl fmt::Display for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelling)
    }
}
