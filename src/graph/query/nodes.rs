//! The targets that a query has met, numbered, and the edges between them.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::base::diagnostic::{Diagnostic, Kind, Result};
use crate::base::label::{Label, PackageId};
use crate::base::pattern::{Pattern, Scope};
use crate::base::repo_name::RepoName;
use crate::graph::Graph;
use crate::graph::deps::{EdgeKinds, aspect_applications};
use crate::graph::select::named_target;
use crate::model::{Package, Rule, Target};

/// This many targets are worth a thread.
const BATCH: usize = 512;

pub(super) type Id = usize;
pub(super) type Set = IndexSet<Id, FxBuildHasher>;

pub(super) struct Node {
    pub(super) label: Label,
    pub(super) home: Home,
    /// The edges are found only when the query needs them.
    pub(super) edges: Option<Edges>,
}

/// The package that a target belongs to.
#[derive(Clone)]
pub(super) enum Home {
    Package(Arc<Package>),
    /// The target is a .bzl file that need not be declared, so Bazel gives it to a package that loads it.
    LoadedBy(Arc<Package>),
    /// The target is in an absent repository, or an unexpanded call may declare it.
    Unknown,
}

#[derive(Clone, Default)]
pub(super) struct Edges {
    pub(super) own: Vec<Id>,
    pub(super) of_aspects: Vec<Id>,
    /// Whether a dependency could not be loaded, and that has not been reported as an error.
    hides_failure: bool,
}

/// What a dependency that cannot be loaded does to a query.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Broken {
    Fails,
    /// The dependency is left out, as Bazel does within `--universe_scope`.
    IsSkipped,
}

/// The dependencies of one target.
struct Dependencies {
    found: Vec<Id>,
    /// These are new targets of the same package, such as its source files.
    own: Vec<Label>,
    /// These labels are still to be looked up.
    new: Vec<Label>,
}

pub(super) struct Nodes<'g> {
    pub(super) graph: &'g Graph<'g>,
    pub(super) all: Vec<Node>,
    /// The errors that were passed over under `--keep_going`.
    pub(super) failures: Vec<Diagnostic>,
    /// The absent repositories in which something was looked for.
    pub(super) absent: BTreeSet<RepoName>,
    /// The rules that lack edges, since a default of theirs is computed only in analysis.
    pub(super) computed: Set,
    /// The dependencies in the universe that could not be loaded.
    pub(super) dangling: BTreeSet<Label>,
    /// The only targets whose edges are followed, if there is such a limit.
    pub(super) scope: Option<Set>,
    /// The targets whose edges were asked for, and that lie outside `scope`.
    pub(super) outside: Set,
    /// The unexpanded calls that `tests` did not take for tests.
    pub(super) passed_over: Set,
    /// What the query has looked at in rules, beyond their names and kinds.
    pub(super) attributes_read: BTreeSet<String>,
    pub(super) has_read_edges: bool,
    /// The targets of each wildcard in the query.
    pub(super) wildcards: Vec<Set>,
    ids: FxHashMap<Label, Id>,
    reported: FxHashSet<String>,
    pub(super) kinds: EdgeKinds,
    keep_going: bool,
}

impl Edges {
    pub(super) fn iter(&self) -> impl Iterator<Item = Id> {
        self.own.iter().chain(&self.of_aspects).copied()
    }
}

impl Node {
    pub(super) fn target(&self) -> Option<(&Package, Target<'_>)> {
        let Home::Package(package) = &self.home else {
            return None;
        };
        Some((package, package.target(&self.label)?))
    }

    pub(super) fn rule(&self) -> Option<(&Package, &Rule)> {
        let Home::Package(package) = &self.home else {
            return None;
        };
        Some((package, package.rule(self.label.name())?))
    }

    /// The target's kind, as `--output label_kind` shows it.
    pub(super) fn kind(&self) -> String {
        match (self.target(), &self.home) {
            (Some((_, target)), _) => target.kind(),
            (None, Home::Unknown) => "unknown target".to_owned(),
            _ => "source file".to_owned(),
        }
    }
}

impl<'g> Nodes<'g> {
    pub(super) fn new(graph: &'g Graph<'g>, kinds: EdgeKinds, keep_going: bool) -> Self {
        Self {
            graph,
            all: Vec::new(),
            failures: Vec::new(),
            absent: BTreeSet::new(),
            computed: Set::default(),
            dangling: BTreeSet::new(),
            scope: None,
            outside: Set::default(),
            passed_over: Set::default(),
            attributes_read: BTreeSet::new(),
            has_read_edges: false,
            wildcards: Vec::new(),
            ids: FxHashMap::default(),
            reported: FxHashSet::default(),
            kinds,
            keep_going,
        }
    }

    /// Ends the query with an error, or under `--keep_going` notes it.
    pub(super) fn fail(&mut self, error: Diagnostic) -> Result<()> {
        if !self.keep_going {
            return Err(error.help("`--keep_going` prints what can be worked out without it"));
        }
        if self.reported.insert(error.message().to_owned()) {
            self.failures.push(error);
        }
        Ok(())
    }

    pub(super) fn add(&mut self, label: &Label, home: impl FnOnce() -> Home) -> Id {
        if let Some(id) = self.ids.get(label) {
            return *id;
        }
        self.ids.insert(label.clone(), self.all.len());
        self.all.push(Node {
            label: label.clone(),
            home: home(),
            edges: None,
        });
        self.all.len() - 1
    }

    /// Loads a package. If its repository is absent, that is noted and there is none.
    pub(super) fn package(&mut self, id: &PackageId) -> Result<Option<Arc<Package>>> {
        let workspace = self.graph.workspace;
        // The copy of bzlgen's own module that the binary carries has no targets.
        let is_carried = || workspace.repo(id.repo).is_some_and(|repo| repo.is_embedded);
        if workspace.is_undeclared(id.repo) {
            let name = id.repo.written();
            let error = Diagnostic::error(format!("there is no repository @{name} here"));
            return Err(error.help(format!(
                "add a `bazel_dep` or a `use_repo` for `{name}` to MODULE.bazel"
            )));
        }
        match self.graph.package(id) {
            Err(error) if error.kind() == Kind::AbsentRepository || is_carried() => {
                self.absent.insert(id.repo);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// A target that has been looked up in its own package.
    fn found(&self, label: &Label) -> Option<Id> {
        let id = *self.ids.get(label)?;
        (!matches!(self.all[id].home, Home::LoadedBy(_))).then_some(id)
    }

    fn find(&mut self, label: &Label) -> Result<Id> {
        let outcome = self.find_if_declared(label)?;
        outcome.map_err(|package| package.no_such_target(label.name()))
    }

    /// Gives the target, or else the package that lacks it.
    fn find_if_declared(&mut self, label: &Label) -> Result<Result<Id, Arc<Package>>> {
        if let Some(id) = self.found(label) {
            return Ok(Ok(id));
        }
        let home = match self.package(&label.package_id())? {
            Some(package) if package.target(label).is_some() => Home::Package(package),
            Some(package) if !package.may_hide_targets() => return Ok(Err(package)),
            _ => Home::Unknown,
        };
        let id = self.add(label, || home.clone());
        self.all[id].home = home;
        Ok(Ok(id))
    }

    /// The targets with these labels. `user` is the one that names them, for an error.
    pub(super) fn find_all(&mut self, labels: &[Label], user: Id) -> Result<Vec<Id>> {
        let mut ids = Vec::with_capacity(labels.len());
        for label in labels {
            match self.find(label) {
                Ok(id) => ids.push(id),
                Err(error) => {
                    self.fail(error.note(format!("{} depends on {label}", self.all[user].label)))?;
                }
            }
        }
        Ok(ids)
    }

    /// The targets with these labels, apart from those that cannot be loaded.
    fn find_sound(&mut self, labels: &[Label]) -> Vec<Id> {
        let mut ids = Vec::with_capacity(labels.len());
        for label in labels {
            match self.find_if_declared(label) {
                Ok(Ok(id)) => ids.push(id),
                _ => _ = self.dangling.insert(label.clone()),
            }
        }
        ids
    }

    /// Loads the packages of some labels in parallel, ahead of their use.
    pub(super) fn load_packages_of<'a>(
        &self,
        labels: impl Iterator<Item = &'a Label>,
    ) -> Result<()> {
        let new = labels.filter(|label| !self.ids.contains_key(*label));
        let places: FxHashSet<_> = new.map(|label| (label.repo(), label.package())).collect();
        let ids = places
            .into_iter()
            .map(|(repo, path)| PackageId::new(repo, path));
        self.graph.keep(&ids.collect::<BTreeSet<_>>())
    }

    pub(super) fn of_pattern(&mut self, pattern: &Pattern) -> Result<Set> {
        let mut found = Set::default();
        if let Scope::Target(name) = &pattern.scope {
            match self.find(&pattern.package.label(name)) {
                Ok(id) => found.extend([id]),
                Err(error) => self.fail(error)?,
            }
            return Ok(found);
        }
        for (id, outcome) in self.graph.packages(std::slice::from_ref(pattern)) {
            match outcome.and_then(|()| self.package(&id)) {
                Ok(Some(package)) => found.extend(self.of_wildcard(pattern, &package)),
                Ok(None) => {}
                Err(error) => self.fail(error)?,
            }
        }
        Ok(found)
    }

    fn of_wildcard(&mut self, pattern: &Pattern, package: &Arc<Package>) -> Vec<Id> {
        match named_target(pattern, Some(package)) {
            Some(name) => vec![self.add_declared(&package.id.label(name), package)],
            None => self.of_package(package, pattern.takes_files),
        }
    }

    pub(super) fn of_package(&mut self, package: &Arc<Package>, takes_files: bool) -> Vec<Id> {
        let mut labels: Vec<_> = package.rules.iter().map(|it| it.label.clone()).collect();
        if takes_files {
            // The files of a package are those that its rules name.
            self.has_read_edges = true;
            labels.extend(package.labels_beyond_rules());
            labels.sort();
        }
        labels
            .iter()
            .map(|it| self.add_declared(it, package))
            .collect()
    }

    /// Adds a target of `package`, which may have been met as a loaded file before.
    pub(super) fn add_declared(&mut self, label: &Label, package: &Arc<Package>) -> Id {
        let id = self.add(label, || Home::Package(package.clone()));
        if matches!(self.all[id].home, Home::LoadedBy(_)) {
            self.all[id].home = Home::Package(package.clone());
        }
        id
    }

    /// The labels that a target depends on, without loading their packages.
    pub(super) fn dependency_labels(&self, id: Id) -> Vec<Label> {
        match self.all[id].target() {
            Some((package, target)) => self.graph.query_edges(package, target, self.kinds),
            None => Vec::new(),
        }
    }

    /// Finds the edges of these targets, and loads what they lead to.
    pub(super) fn expand(&mut self, ids: &[Id], broken: Broken) -> Result<()> {
        self.has_read_edges = true;
        let is_done = |edges: &Edges| !edges.hides_failure || broken == Broken::IsSkipped;
        let mut new = ids.to_vec();
        new.retain(|id| !self.all[*id].edges.as_ref().is_some_and(is_done));
        let dependencies = self.dependencies_of_each(&new)?;
        self.load_packages_of(dependencies.iter().flat_map(|it| &it.new))?;
        for (id, dependencies) in new.into_iter().zip(dependencies) {
            let mut hides_failure = false;
            let mut find = |nodes: &mut Self, labels: &[Label]| match broken {
                Broken::Fails => nodes.find_all(labels, id),
                Broken::IsSkipped => {
                    let ids = nodes.find_sound(labels);
                    hides_failure |= ids.len() < labels.len();
                    Ok(ids)
                }
            };
            let mut own = dependencies.found;
            if let Home::Package(package) = self.all[id].home.clone() {
                own.extend(
                    dependencies
                        .own
                        .iter()
                        .map(|it| self.add_declared(it, &package)),
                );
            }
            own.extend(find(self, &dependencies.new)?);
            own.sort_unstable();
            own.dedup();
            let labels = self.aspect_labels(id);
            let of_aspects = find(self, &labels)?;
            self.all[id].edges = Some(Edges {
                own,
                of_aspects,
                hides_failure,
            });
            if self.kinds.implicit && self.is_rule(id, |it| it.class.has_computed_dependency) {
                self.computed.insert(id);
            }
        }
        Ok(())
    }

    fn dependencies_of_each(&self, ids: &[Id]) -> Result<Vec<Dependencies>> {
        let of_batch = |ids: &&[Id]| ids.iter().map(|id| self.dependencies(*id)).collect();
        if ids.len() <= BATCH {
            return Ok(of_batch(&ids));
        }
        let batches: Vec<_> = ids.chunks(BATCH).collect();
        let all: Vec<Vec<_>> = self.graph.workspace.threads.map(&batches, of_batch)?;
        Ok(all.into_iter().flatten().collect())
    }

    fn dependencies(&self, id: Id) -> Dependencies {
        let mut found = Vec::new();
        let mut own = Vec::new();
        let mut new = Vec::new();
        let is_own = |label: &Label| match &self.all[id].home {
            Home::Package(package) => label.is_in(&package.id) && package.target(label).is_some(),
            _ => false,
        };
        for label in self.dependency_labels(id) {
            match self.found(&label) {
                Some(id) => found.push(id),
                None if is_own(&label) => own.push(label),
                None => new.push(label),
            }
        }
        found.sort_unstable();
        found.dedup();
        found.shrink_to_fit();
        Dependencies { found, own, new }
    }

    fn aspect_labels(&self, id: Id) -> Vec<Label> {
        let Some((_, rule)) = self.all[id].rule() else {
            return Vec::new();
        };
        let mut labels = Vec::new();
        for (dependency, aspect) in aspect_applications(rule, self.kinds) {
            let applies = |id: &Id| self.is_rule(*id, |it| aspect.applies_to(&it.class));
            if self.ids.get(&dependency).is_some_and(applies) {
                // Bazel's query counts an aspect's attributes, and not its toolchain types.
                let attributes = aspect.implicit.iter().filter(|it| it.attribute.is_some());
                let counted = attributes.filter(|it| self.kinds.tool || !it.is_tool);
                labels.extend(counted.map(|it| it.label.clone()));
            }
        }
        labels
    }

    /// The edges of a target, if `expand` has found them.
    pub(super) fn edges(&self, id: Id) -> impl Iterator<Item = Id> {
        self.all[id].edges.iter().flat_map(Edges::iter)
    }

    /// Sorts targets as Bazel does, which goes by the canonical names of their repositories.
    pub(super) fn sorted(&self, set: &Set) -> Vec<Id> {
        let mut ids: Vec<Id> = set.iter().copied().collect();
        ids.sort_unstable_by_key(|id| &self.all[*id].label);
        ids
    }
}
