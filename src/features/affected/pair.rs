//! Compares one package before and after a change, and seeds what differs.

use std::collections::{BTreeMap, BTreeSet};

use super::node::Node;
use super::packages::Differences;
use super::reverse_deps::Seed;
use super::visibility::VisibilityChange;
use super::{Seeder, toolchains};
use crate::base::label::Label;
use crate::base::tree::changes::Change;
use crate::graph::Graph;
use crate::graph::change::{Difference, differences};
use crate::graph::code::guesses::Guess;
use crate::graph::soundness::{is_unexplained, may_lack_targets};
use crate::model::{Assumption, Package, Rule, Target};

/// A package on one side of the change.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) package: &'a Package,
    pub(super) guesses: &'a [Guess],
}

pub(super) fn compare(
    seeder: Seeder,
    before: &Graph,
    [old, new]: [Side; 2],
    change: &Change,
) -> Differences {
    let mut pair = Pair {
        seeder,
        before,
        old: old.package,
        new: new.package,
        change,
        suites: Vec::new(),
        found: Differences::default(),
    };
    let id = &new.package.id;
    let [was, is] = [old, new].map(|it| &it.package.reads.build_file);
    if seeder.deps.missing.contains(id) {
        pair.seed(Node::package(id), "the package is gone");
    } else if !was.is_empty() && was != is {
        pair.seed(
            Node::package(id),
            "a rule can read the name of its BUILD file",
        );
    }
    let differences = differences(old.package, new.package);
    let has_other_targets = !differences.is_empty();
    for (label, difference) in differences {
        pair.seed_target(label, &difference);
    }
    pair.seed_new_members();
    pair.seed_environment_groups();
    pair.seed_removed_calls();
    pair.seed_names_from_other_files();
    pair.seed_edited_guesses(old.guesses, new.guesses);
    pair.seed_guesses_with_other_inputs(new.guesses, has_other_targets);
    pair.seed_targets_no_longer_guessed(old.guesses, new.guesses);
    pair.seed_labels_of_removed_statements(old.guesses, new.guesses);
    pair.found
}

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
        if old == new {
            return;
        }
        let [old_names, new_names] =
            [&old, &new].map(|side| side.iter().map(|it| &it.name).collect::<BTreeSet<_>>());
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for rule in &self.new.rules {
            by_kind.entry(rule.kind()).or_default().push(rule);
        }
        for symbol in old.symmetric_difference(&new) {
            let name = &symbol.name;
            let what = format!("`{name}` comes from another file");
            let made = by_kind.get(&**name).map_or(&[][..], Vec::as_slice);
            if made.is_empty() && old_names.contains(name) && new_names.contains(name) {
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
        for guess in guesses {
            if !earlier.contains(&guess.identity()) {
                self.seed_statement(guess);
            }
        }
    }

    /// Seeds each statement that rests on a guess, and to which Bazel now gives other values. A
    /// function that it passes on may hold them, where no attribute shows it.
    fn seed_guesses_with_other_inputs(&mut self, guesses: &[Guess], has_other_targets: bool) {
        let comparison = self.seeder.comparison;
        let mut functions = Vec::new();
        if self.old.reads.globs != self.new.reads.globs {
            functions.extend(["glob", "subpackages"]);
        }
        if has_other_targets {
            functions.extend(["existing_rule", "existing_rules"]);
        }
        if comparison.setup_change.is_some() {
            functions.extend(["module_name", "module_version"]);
        }
        for guess in guesses {
            if !functions.is_empty() && guess.uses_native(comparison.after, &functions) {
                self.seed_statement(guess);
            }
        }
    }

    fn seed_statement(&mut self, guess: &Guess) {
        let node = Node::Statement(self.new.build_label(), *guess.lines.start());
        self.found.seeds.push(Seed::new(node, self.change));
    }

    /// If an edit removes the branch that bzlgen did not take, its targets look the same. But Bazel
    /// may have taken that branch.
    fn seed_targets_no_longer_guessed(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        for old in &self.old.rules {
            if Guess::any_may_have_made(earlier, old)
                && let Some(new) = self.new.rule(old.label.name())
                && !Guess::any_may_have_made(guesses, new)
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
