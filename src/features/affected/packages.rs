//! Finds the targets that differ in the packages that read a changed file.

use std::collections::{BTreeMap, BTreeSet};

use super::Seeder;
use super::containers::is_unexplained;
use super::dependencies::has_local_package;
use super::edited::is_build_file;
use super::guesses::{Guess, Guesses};
use super::reverse_deps::{Node, Seed};
use super::uses::toolchain_types;
use super::visibility::VisibilityChange;
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::base::tree::changes::Change;
use crate::graph::Graph;
use crate::graph::change::{Difference, differences};
use crate::model::{Assumption, Package, Rule, Symbol, Target};

/// What differs in some packages.
#[derive(Default)]
pub(super) struct Differences {
    pub(super) seeds: Vec<Seed>,
    pub(super) visibilities: Vec<VisibilityChange>,
    /// Package groups that differ, each with the cause.
    pub(super) groups: Vec<(Label, String)>,
}

impl Seeder<'_> {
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
        for repo in workspace.local_repos() {
            let Some(root) = &repo.folder else { continue };
            for (path, change) in self.comparison.changes.iter() {
                if is_build_file(path)
                    && let Some(folder) = path.parent().and_then(|it| it.strip_prefix(root).ok())
                    && let id = PackageId::new(repo.name, folder.as_str())
                    && (!has_local_package(workspace, &id) || self.deps.failures.contains_key(&id))
                {
                    found.push((id, change.clone()));
                }
            }
        }
        found
    }

    fn package(self, id: &PackageId, change: &Change, old_guesses: &Guesses) -> Differences {
        let whole = |cause: String| Differences {
            seeds: vec![Seed::new(Node::package(id), cause)],
            ..Differences::default()
        };
        let Some(before) = self.comparison.before else {
            let mut found = whole(change.to_string());
            if self.deps.registered.iter().any(|it| it.reaches(id)) {
                let cause =
                    format!("{change}, and may have had registered toolchains or platforms");
                found.seeds.push(Seed::new(Node::Everything, cause));
            }
            return found;
        };
        let Ok(old) = self.comparison.load_before(before, id) else {
            return whole(format!("{change}, and {id} did not load before"));
        };
        let (new, guesses) = match self.deps.packages.get(id) {
            Some(loaded) => (&*loaded.package, &loaded.guesses[..]),
            None => (&Package::empty(id), &[][..]),
        };
        let mut pair = Pair {
            seeder: self,
            before,
            old: &old,
            new,
            change,
            found: Differences::default(),
        };
        for (label, difference) in differences(&old, new) {
            pair.seed_target(label, &difference);
        }
        pair.seed_environment_groups();
        pair.seed_names_from_other_files();
        let earlier = old_guesses.of(&old, &before.code);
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
        if let [Some(Target::Group(_)), _] | [_, Some(Target::Group(_))] = targets {
            let cause = self.change.to_string();
            self.found.groups.push((label.clone(), cause));
        }
        let [old, new] = [self.old, self.new].map(|package| package.rule(label.name()));
        if let Some(old) = old {
            self.seed_former_users(old, new);
        }
        if let Some(suite) = new.filter(|rule| rule.is_suite()) {
            self.seed_new_members(old, suite);
        }
    }

    /// Seeds what used a rule without naming it, since nothing may link the two any more.
    fn seed_former_users(&mut self, old: &Rule, new: Option<&Rule>) {
        let deps = self.seeder.deps;
        if old.kind() == "toolchain" {
            for node in toolchain_types(self.before, old) {
                self.seed(node, &format!("{} was its toolchain", old.label));
            }
        }
        if old.kind() == "platform" && deps.registered.iter().any(|it| it.matches(&old.label)) {
            let what = format!("{} was an execution platform", old.label);
            self.seed(Node::Everything, &what);
        }
        // This unexpanded macro call is gone. Targets named after it may be gone too.
        if old.is_unexpanded() && !new.is_some_and(Rule::is_unexpanded) {
            let is_named_after = |label: &&Label| {
                label.is_in(&self.new.id) && label.name().contains(old.label.name())
            };
            let what = format!("{} may have declared it", old.label);
            for label in deps.files.iter().filter(is_named_after) {
                self.seed(Node::Target(label.clone()), &what);
            }
        }
    }

    /// Seeds the tests that a suite gains, unless a wildcard has run them anyway.
    fn seed_new_members(&mut self, old: Option<&Rule>, new: &Rule) {
        let Seeder { comparison, deps } = self.seeder;
        let members = |graph: &Graph, suite: &Rule| {
            Some(graph.tests(&[Pattern::of(&suite.label)]).ok()?.selected)
        };
        let earlier = old.and_then(|old| members(self.before, old));
        let earlier = earlier.unwrap_or_default();
        for (label, test) in members(comparison.after, new).unwrap_or_default() {
            if !earlier.contains_key(&label)
                && (test.target().is_manual()
                    || !deps.is_under_wildcard(&test.package, label.name()))
            {
                self.seed(Node::Target(label), &format!("{} gains it", new.label));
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
        if guesses.is_empty() {
            return;
        }
        let build_file = self.new.build_label();
        let is_edited = self.seeder.comparison.change_of(&build_file).is_some();
        let earlier: BTreeSet<_> = earlier.iter().map(Guess::identity).collect();
        for guess in guesses {
            let is_new = is_edited && !earlier.contains(&guess.identity());
            let mut loaded = guess.loaded.iter();
            let cause = if is_new {
                Some(self.change.to_string())
            } else {
                loaded.find_map(|(file, name)| self.seeder.code_change(file, name))
            };
            if let Some(cause) = cause {
                let node = Node::Guess(build_file.clone(), *guess.lines.start());
                self.found.seeds.push(Seed::new(node, cause));
            }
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
        let hides = |guess: &&Guess| guess.effect.hides_targets;
        let kept: BTreeSet<_> = guesses.iter().filter(hides).map(Guess::identity).collect();
        let mut hiding = earlier.iter().filter(hides);
        if hiding.all(|guess| kept.contains(&guess.identity())) {
            return;
        }
        let Seeder { comparison, deps } = self.seeder;
        for label in deps.files.iter().filter(|it| it.is_in(&self.new.id)) {
            if is_unexplained(comparison.after.workspace, self.new, label) {
                let what = "a statement that may have declared it is gone";
                self.seed(Node::Target(label.clone()), what);
            }
        }
    }
}
