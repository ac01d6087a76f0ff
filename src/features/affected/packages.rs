//! Finds the targets that differ in the packages that read a changed file.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::node::Node;
use super::reverse_deps::Seed;
use super::visibility::VisibilityChange;
use super::{Seeder, given_files, toolchains};
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::base::tree::changes::{Change, Edit};
use crate::graph::Graph;
use crate::graph::change::{Difference, differences};
use crate::graph::code::guesses::{Guess, Guesses};
use crate::graph::soundness::{is_unexplained, may_lack_targets};
use crate::model::{Assumption, Declaration, Package, Rule, Symbol, Target};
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
        for repo in workspace.local_repos() {
            let Some(root) = &repo.folder else { continue };
            for (path, change) in self.comparison.changes.iter() {
                if is_build_file(path)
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
    fn new_members(self, earlier: Option<(&Graph, &[&Rule])>, suites: &[&Rule]) -> Vec<Label> {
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
        let folder = workspace.local(id.repo)?.root().join(&*id.path);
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
        let Ok(old) = self.comparison.load_before(before, id) else {
            return self.whole_package(id, &format!("{change}, and {id} did not load before"));
        };
        let (new, guesses) = match self.deps.packages.get(id) {
            Some(loaded) => (&*loaded.package, &loaded.guesses[..]),
            None => (&Package::empty(id), &[][..]),
        };
        if self.toggled.is_some() && !given_files::shows_all(&old, new) {
            return self.whole_package(id, &change.to_string());
        }
        let mut pair = Pair {
            seeder: self,
            before,
            old: &old,
            new,
            change,
            suites: Vec::new(),
            found: Differences::default(),
        };
        if self.deps.missing.contains(id) {
            pair.seed(Node::package(id), "the package is gone");
        }
        for (label, difference) in differences(&old, new) {
            pair.seed_target(label, &difference);
        }
        pair.seed_new_members();
        pair.seed_environment_groups();
        pair.seed_removed_calls();
        pair.seed_names_from_other_files();
        let earlier = old_guesses.of(&old, before);
        pair.seed_edited_guesses(&earlier, guesses);
        pair.seed_targets_no_longer_guessed(&earlier, guesses);
        pair.seed_labels_of_removed_statements(&earlier, guesses);
        pair.found
    }
}

/// One package before and after the change.
struct Pair<'a> {
    seeder: Seeder<'a>,
    before: &'a Graph<'a>,
    old: &'a Package,
    new: &'a Package,
    change: &'a Change,
    /// The suites that differ.
    suites: Vec<&'a Rule>,
    found: Differences,
}

impl Pair<'_> {
    fn seed(&mut self, node: Node, what: &str) {
        let cause = format!("{}, and {what}", self.change);
        self.found.seeds.push(Seed::new(node, cause));
    }

    fn seed_target(&mut self, label: Label, difference: &Difference) {
        let targets = [self.old, self.new].map(|package| package.target(&label));
        let what = match (difference, targets) {
            (Difference::Visibility, [Some(was), Some(is)]) => {
                return self.found.visibilities.push(VisibilityChange {
                    sides: [self.old.full_visibility(was), self.new.full_visibility(is)],
                    cause: self.change.to_string(),
                    label,
                });
            }
            (Difference::Visibility | Difference::Spelling, _) => return,
            (Difference::Added, [_, Some(Target::Rule(_))]) => "it is new",
            (Difference::Added | Difference::Replaced, _) => "it is declared anew",
            (Difference::Removed, _) => "it is removed",
            (Difference::Class, _) => "another rule or macro declares it",
            (Difference::Defaults, _) => "its rule has other defaults",
            (Difference::Attribute(name), _) => &format!("the target's `{name}` differs"),
            (Difference::Members, _) => "it has other members",
        };
        self.seed(Node::Target(label.clone()), what);
        if matches!(difference, Difference::Class) && self.seeder.deps.settings.contains(&label) {
            self.seed(
                Node::Everything,
                &format!("the flag {label} may refuse its value"),
            );
        }
        if let [Some(Target::Group(_)), _] | [_, Some(Target::Group(_))] = targets {
            let cause = self.change.to_string();
            self.found.groups.push((label.clone(), cause));
        }
        let [old, new] = [self.old, self.new].map(|package| package.rule(label.name()));
        if let Some(old) = old {
            self.seed_former_users(old);
        }
        self.suites.extend(new.filter(|rule| rule.is_suite()));
    }

    fn seed_new_members(&mut self) {
        // Only a suite that was sure to run has run its members.
        let has_run = |old: &&Rule| match self.suites[..] {
            [only] => !old.is_manual() || only.is_manual(),
            _ => {
                !old.is_manual()
                    && self
                        .seeder
                        .deps
                        .is_under_wildcard(self.old, old.label.name())
            }
        };
        let earlier = self
            .suites
            .iter()
            .filter_map(|it| self.old.rule(it.label.name()));
        let earlier: Vec<_> = earlier.filter(has_run).collect();
        for test in self
            .seeder
            .new_members(Some((self.before, &earlier)), &self.suites)
        {
            self.seed(Node::Target(test), "a suite gains it");
        }
    }

    /// Seeds what used a rule without naming it, since nothing may link the two any more.
    fn seed_former_users(&mut self, old: &Rule) {
        let deps = self.seeder.deps;
        if old.kind() == "toolchain" {
            for node in toolchains::types_of(self.before, old) {
                self.seed(node, &format!("{} was its toolchain", old.label));
            }
        }
        if old.kind() == "platform" && deps.registered.iter().any(|it| it.matches(&old.label)) {
            let what = format!("{} was an execution platform", old.label);
            self.seed(Node::Everything, &what);
        }
    }

    /// A label that no target explains may have been one that a removed rule or call made unseen.
    fn seed_removed_calls(&mut self) {
        let is_gone = |it: &&Rule| {
            self.new
                .rule(it.label.name())
                .is_none_or(|new| new.class.origin != it.class.origin)
        };
        let gone = self.old.rules.iter().find(is_gone);
        if let Some(gone) = gone.filter(|_| may_lack_targets(self.old)) {
            self.seed_unexplained(&format!("{} may have declared it", gone.label));
        }
    }

    fn seed_unexplained(&mut self, what: &str) {
        let Seeder {
            comparison, deps, ..
        } = self.seeder;
        for label in deps.files_of(&self.new.id) {
            if is_unexplained(comparison.after.workspace, self.new, label) {
                self.seed(Node::Target(label.clone()), what);
            }
        }
    }

    fn seed_environment_groups(&mut self) {
        let environments = |package: &Package| {
            let mut calls = package.declarations.clone();
            calls.retain(|(function, _)| function == "environment_group");
            calls
        };
        let groups = environments(self.new);
        if !groups.is_empty() && environments(self.old) != groups {
            self.seed(Node::Everything, "an environment group has other members");
        }
    }

    /// An unknown or an equivalent gives the same targets whichever file it is loaded from, so a
    /// change of that file shows only in the package's assumptions.
    fn seed_names_from_other_files(&mut self) {
        let [old, new] = [self.old, self.new].map(|package| {
            let symbols = package.assumptions.iter().filter_map(Assumption::symbol);
            symbols.collect::<BTreeSet<_>>()
        });
        for symbol in old.symmetric_difference(&new) {
            let what = format!("`{}` comes from another file", symbol.name);
            let is_made = |rule: &&Rule| rule.kind() == &*symbol.name;
            let made: Vec<_> = self.new.rules.iter().filter(is_made).collect();
            let has_name = |side: &BTreeSet<&Symbol>| side.iter().any(|it| it.name == symbol.name);
            if made.is_empty() && has_name(&old) && has_name(&new) {
                self.seed(Node::package(&self.new.id), &what);
            }
            for rule in made {
                self.seed(Node::rule(rule), &what);
            }
        }
    }

    /// Seeds each edited statement that rests on a guess. Its targets may look the same only because
    /// the edit lies in a branch that bzlgen did not take.
    fn seed_edited_guesses(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        let earlier: BTreeSet<_> = earlier.iter().map(Guess::identity).collect();
        for guess in guesses
            .iter()
            .filter(|it| !earlier.contains(&it.identity()))
        {
            let node = Node::Statement(self.new.build_label(), *guess.lines.start());
            self.found.seeds.push(Seed::new(node, self.change));
        }
    }

    /// If an edit removes the branch that bzlgen did not take, its targets look the same. But Bazel
    /// may have taken that branch.
    fn seed_targets_no_longer_guessed(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        let is_guessed = |rule: &Rule, all: &[Guess]| all.iter().any(|it| it.may_have_made(rule));
        for old in &self.old.rules {
            if is_guessed(old, earlier)
                && let Some(new) = self.new.rule(old.label.name())
                && !is_guessed(new, guesses)
            {
                self.seed(Node::rule(new), "it rested on a guess");
            }
        }
    }

    /// A statement that may have declared unseen targets is gone, so those may be gone too.
    fn seed_labels_of_removed_statements(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        let hides = |guess: &&Guess| guess.hides_targets;
        let kept: BTreeSet<_> = guesses.iter().filter(hides).map(Guess::identity).collect();
        let mut hiding = earlier.iter().filter(hides);
        if !hiding.all(|guess| kept.contains(&guess.identity())) {
            self.seed_unexplained("a statement that may have declared it is gone");
        }
    }
}
