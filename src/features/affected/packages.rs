//! Finds the targets that differ in the packages that read a changed file.

use std::collections::BTreeMap;

use camino::Utf8Path;

use super::node::Node;
use super::pair::{self, Side};
use super::reverse_deps::Seed;
use super::visibility::VisibilityChange;
use super::{Seeder, given_files};
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::paths::Slashed;
use crate::base::pattern::Pattern;
use crate::base::tree::changes::{Change, Edit};
use crate::graph::Graph;
use crate::graph::code::guesses::Guesses;
use crate::model::{Declaration, Package, Rule};
use crate::workspace::{BUILD_FILES, glob};

/// What differs in some packages.
#[derive(Default)]
pub(super) struct Differences {
    pub(super) seeds: Vec<Seed>,
    pub(super) visibilities: Vec<VisibilityChange>,
    /// Package groups that differ, each with the cause.
    pub(super) groups: Vec<(Label, String)>,
    /// A seed for each package that has read a changed file, whether or not its targets differ.
    pub(super) reloaded: Vec<Seed>,
}

pub(super) fn is_build_file(path: &Utf8Path) -> bool {
    path.file_name()
        .is_some_and(|name| BUILD_FILES.contains(&name))
}

impl<'a> Seeder<'a> {
    pub(super) fn packages(self) -> Result<Differences> {
        let mut stale = BTreeMap::new();
        for (id, loaded) in &self.deps.packages {
            let change = self.comparison.change_read_by(&loaded.package);
            stale.extend(change.map(|change| (id.clone(), change)));
        }
        stale.extend(self.removed_or_broken_packages());
        let old_guesses = Guesses::default();
        let compare = |(id, change): &(PackageId, Change)| self.package(id, change, &old_guesses);
        let threads = self.comparison.after.workspace.threads;
        let mut all = Differences::default();
        let reloaded = stale
            .iter()
            .map(|(id, change)| Seed::new(Node::package(id), change));
        all.reloaded = reloaded.collect();
        for found in threads.map(&Vec::from_iter(stale), compare)? {
            all.seeds.extend(found.seeds);
            all.visibilities.extend(found.visibilities);
            all.groups.extend(found.groups);
        }
        Ok(all)
    }

    /// The packages whose BUILD file is changed, and that are gone or fail to load now.
    fn removed_or_broken_packages(self) -> Vec<(PackageId, Change)> {
        let workspace = self.comparison.after.workspace;
        let mut found = Vec::new();
        for id in &self.deps.missing {
            let mut files = BUILD_FILES.iter().map(|name| id.label(name));
            let change = files.find_map(|file| self.comparison.change_of(&file));
            found.extend(change.map(|change| (id.clone(), change)));
        }
        let changes = self.comparison.changes.iter();
        for (path, change) in changes.filter(|(path, _)| is_build_file(path)) {
            for repo in workspace.local_repos_around(path) {
                if let Some(root) = &repo.folder
                    && let Some(folder) = path.parent().and_then(|it| it.strip_prefix(root).ok())
                    && let id = PackageId::new(repo.name, folder.as_str())
                    && (!repo.is_package(&id.path) || self.deps.failures.contains_key(&id))
                {
                    found.push((id, change.clone()));
                }
            }
        }
        found
    }

    /// A package that fails to load is affected whole. A fetched one that failed before does not
    /// count, since a build may never have needed it.
    pub(super) fn failures(self) -> Vec<Seed> {
        let comparison = self.comparison;
        let mut changes = comparison.changes.iter();
        let has_other_code = changes.any(|(path, _)| path.extension() == Some("bzl"));
        let counts = |id: &&PackageId| {
            comparison.after.workspace.local(id.repo).is_some()
                || comparison.change_to_repo(id.repo).is_some()
                || (comparison.before).map_or(has_other_code, |it| it.load(id).is_ok())
        };
        let failed = self.deps.failures.keys().filter(counts);
        let seed = |id| Seed::new(Node::package(id), format!("{id} fails to load"));
        failed.map(seed).collect()
    }

    /// A `genquery` can print anything about the targets in its scope, even their lines.
    pub(super) fn queries(self, reloaded: Vec<Seed>) -> Vec<Seed> {
        let rules = self.deps.packages.values().flat_map(|it| &it.package.rules);
        let queries: Vec<_> = rules.filter(|it| it.kind() == "genquery").collect();
        if queries.is_empty() {
            return Vec::new();
        }
        let spread = self.deps.reverse.spread(reloaded);
        let seed = |query: Node| {
            let cause = &self.deps.reverse.seed(&spread, &query)?.cause;
            Some(Seed::new(
                query,
                format!("{cause}, and the query may show that"),
            ))
        };
        queries
            .into_iter()
            .map(Node::rule)
            .filter_map(seed)
            .collect()
    }

    /// The seeds of a package that cannot be compared, so that any of its targets may be new.
    fn whole_package(self, id: &PackageId, cause: &str) -> Differences {
        let mut found = Differences::default();
        found.seeds.push(Seed::new(Node::package(id), cause));
        let is_registered = self.deps.registered.iter().any(|it| it.reaches(id));
        if is_registered && self.comparison.after.workspace.local(id.repo).is_some() {
            let cause = format!("{cause}, and may have had registered toolchains or platforms");
            found.seeds.push(Seed::new(Node::Everything, cause));
        }
        let package = self.deps.packages.get(id).map(|it| &it.package);
        let rules = package.iter().flat_map(|it| &it.rules);
        let suites: Vec<_> = rules.filter(|it| it.is_suite()).collect();
        let gained = self.new_members(None, &suites).into_iter();
        (found.seeds).extend(gained.map(|it| Seed::new(Node::Target(it), cause)));
        // A label that no rule makes is a package group, or may have been one.
        let mut groups = self.deps.files_of(id).to_vec();
        groups.retain(|label| package.is_none_or(|it| it.target(label).is_none()));
        for (name, declaration) in package.iter().flat_map(|it| &it.others) {
            groups.extend(matches!(declaration, Declaration::Group(_)).then(|| id.label(name)));
        }
        found.groups = groups
            .into_iter()
            .map(|it| (it, cause.to_owned()))
            .collect();
        found
    }

    /// The tests that some suites have gained since the `earlier` ones, unless a wildcard has run
    /// them anyway. The suites are taken together, since they may hold each other.
    pub(super) fn new_members(
        self,
        earlier: Option<(&Graph, &[&Rule])>,
        suites: &[&Rule],
    ) -> Vec<Label> {
        let members = |(graph, suites): (&Graph, &[&Rule])| {
            let patterns: Vec<_> = suites.iter().map(|it| Pattern::of(&it.label)).collect();
            graph
                .tests(&patterns)
                .map(|it| it.selected)
                .unwrap_or_default()
        };
        let earlier = earlier.map(members).unwrap_or_default();
        let mut now = members((self.comparison.after, suites));
        now.retain(|label, test| {
            let has_run = !test.target().is_manual()
                && self.deps.is_under_wildcard(&test.package, label.name());
            !earlier.contains_key(label) && !has_run
        });
        now.into_keys().collect()
    }

    /// The graph to compare a package with. For `--files`, there is one only if the package's code
    /// is untouched, and `open_toggled` has covered the files that may be new to it.
    fn earlier_graph(self, id: &PackageId) -> Option<&'a Graph<'a>> {
        let comparison = self.comparison;
        if (comparison.change_to_repo(id.repo)).is_some_and(|it| it.earlier.is_none()) {
            return None;
        }
        let Some(toggled) = self.toggled else {
            return comparison.before;
        };
        let workspace = comparison.after.workspace;
        let package = &self.deps.packages.get(id)?.package;
        let folder = workspace.local(id.repo)?.root().child(&*id.path);
        let mut changes = comparison.changes.iter();
        let has_other_folders = changes.any(|(path, it)| match it.edit {
            Edit::Replaced => path.starts_with(&folder) || folder.starts_with(path),
            // What is gone may have been a folder.
            Edit::Deleted => (path.strip_prefix(&folder)).is_ok_and(|inside| {
                let mut patterns = package.reads.glob_patterns.iter();
                patterns.any(|it| glob::looks_into(it, inside.as_str()))
            }),
            _ => false,
        });
        let is_covered = folder.starts_with(&workspace.root) && !has_other_folders;
        (is_covered && comparison.change_to_code_of(package).is_none()).then_some(toggled)
    }

    fn package(self, id: &PackageId, change: &Change, old_guesses: &Guesses) -> Differences {
        let Some(before) = self.earlier_graph(id) else {
            return self.whole_package(id, &change.to_string());
        };
        let loaded = self.deps.packages.get(id);
        let (new, guesses) = match loaded {
            Some(loaded) => (&*loaded.package, &loaded.guesses[..]),
            None => (&Package::empty(id), &[][..]),
        };
        let is_same = loaded.is_some() && self.comparison.runs_no_edited_code(new);
        let reloaded = (!is_same).then(|| self.comparison.load_before(before, id));
        let old = match &reloaded {
            None => new,
            Some(Ok(old)) => old,
            Some(Err(_)) => {
                return self.whole_package(id, &format!("{change}, and {id} did not load before"));
            }
        };
        if self.toggled.is_some() && !given_files::shows_all(old, new) {
            return self.whole_package(id, &change.to_string());
        }
        let earlier = Side {
            package: old,
            // Even if the package is the same, an edit may change what its guesses can hide.
            guesses: &old_guesses.of(old, before),
        };
        let later = Side {
            package: new,
            guesses,
        };
        pair::compare(self, before, [earlier, later], change)
    }
}
