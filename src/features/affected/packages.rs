//! Finds the targets that differ in the packages that read a changed file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::containers::is_unexplained;
use super::dependencies::Loaded;
use super::edited::{Comparison, is_build_file};
use super::guesses::Guess;
use super::reverse_deps::{Node, Seed};
use super::view::View;
use super::visibility::Regranted;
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
    pub(super) regranted: Vec<Regranted>,
    /// Package groups that differ, each with the cause.
    pub(super) groups: Vec<(Label, String)>,
}

impl Comparison<'_> {
    pub(super) fn packages(self) -> Result<Differences> {
        let stale = |Loaded { package, .. }: &Loaded| {
            Some((package.id.clone(), self.graphs.change_read_by(package)?))
        };
        let mut stale: BTreeMap<_, _> = self.deps.packages.values().filter_map(stale).collect();
        stale.extend(self.lost_packages());
        let threads = self.after.graph.workspace.threads;
        let mut all = Differences::default();
        for found in threads.map(&Vec::from_iter(stale), |(id, change)| {
            self.package(id, change)
        })? {
            all.seeds.extend(found.seeds);
            all.regranted.extend(found.regranted);
            all.groups.extend(found.groups);
        }
        Ok(all)
    }

    /// The packages whose BUILD file is changed, and that are gone or fail now.
    fn lost_packages(self) -> Vec<(PackageId, Change)> {
        let mut lost = Vec::new();
        for repo in self.after.graph.workspace.local_repos() {
            let Some(root) = &repo.folder else { continue };
            for (path, change) in self.changes.iter().filter(|(path, _)| is_build_file(path)) {
                let Some(folder) = path.parent().and_then(|it| it.strip_prefix(root).ok()) else {
                    continue;
                };
                let id = PackageId::new(repo.name, folder.as_str());
                if !self.after.has_package(&id) || self.deps.failures.contains_key(&id) {
                    lost.push((id, change.clone()));
                }
            }
        }
        lost
    }

    fn package(self, id: &PackageId, change: &Change) -> Differences {
        let whole = |cause: String| Differences {
            seeds: vec![Seed::new(Node::package(id), cause)],
            ..Differences::default()
        };
        let Some(before) = self.before else {
            let mut found = whole(change.to_string());
            if self.deps.registered.iter().any(|it| it.reaches(id)) {
                let cause =
                    format!("{change}, and may have had registered toolchains or platforms");
                found.seeds.push(Seed::new(Node::Everything, cause));
            }
            return found;
        };
        let Ok(old) = self.graphs.load_before(before.graph, id) else {
            return whole(format!("{change}, and {id} did not load before"));
        };
        let gone = Loaded {
            package: Arc::new(Package::empty(id)),
            guesses: Vec::new(),
        };
        let loaded = self.deps.packages.get(id).unwrap_or(&gone);
        let mut pair = Pair {
            comparison: self,
            before,
            old: &old,
            new: &loaded.package,
            change,
            found: Differences::default(),
        };
        for (label, difference) in differences(&old, &loaded.package) {
            pair.seed_target(label, &difference);
        }
        pair.seed_environment_groups();
        pair.seed_names_from_other_files();
        let earlier = before.guesses(&old);
        pair.seed_edited_guesses(&earlier, &loaded.guesses);
        pair.seed_targets_no_longer_guessed(&earlier, &loaded.guesses);
        pair.seed_labels_of_removed_statements(&earlier, &loaded.guesses);
        pair.found
    }
}

/// One package on both sides.
struct Pair<'a> {
    comparison: Comparison<'a>,
    before: &'a View<'a>,
    old: &'a Package,
    new: &'a Package,
    change: &'a Change,
    found: Differences,
}

impl Pair<'_> {
    fn seed(&mut self, node: Node, what: &str) {
        self.found
            .seeds
            .push(Seed::new(node, format!("{}, and {what}", self.change)));
    }

    fn seed_target(&mut self, label: Label, difference: &Difference) {
        let targets = [self.old, self.new].map(|package| package.target(&label));
        let what = match (difference, targets) {
            (Difference::Visibility, [Some(was), Some(is)]) => {
                return self.found.regranted.push(Regranted {
                    visibilities: [self.old.full_visibility(was), self.new.full_visibility(is)],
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
        if targets
            .iter()
            .any(|it| matches!(it, Some(Target::Group(_))))
        {
            self.found
                .groups
                .push((label.clone(), self.change.to_string()));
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
        let deps = self.comparison.deps;
        if old.kind() == "toolchain" {
            for node in self
                .before
                .read(self.old, |reader| reader.toolchain_types(old))
            {
                self.seed(node, &format!("{} was its toolchain", old.label));
            }
        }
        if old.kind() == "platform" && deps.registered.iter().any(|it| it.matches(&old.label)) {
            self.seed(
                Node::Everything,
                &format!("{} was an execution platform", old.label),
            );
        }
        // This unexpanded macro call is gone. Targets named after it may be gone too.
        if old.is_unexpanded() && !new.is_some_and(Rule::is_unexpanded) {
            let is_named_after = |label: &&Label| {
                label.is_in(&self.new.id) && label.name().contains(old.label.name())
            };
            for label in deps.files.iter().filter(is_named_after) {
                self.seed(
                    Node::Target(label.clone()),
                    &format!("{} may have declared it", old.label),
                );
            }
        }
    }

    /// A test that a suite gains has not run through it before.
    fn seed_new_members(&mut self, old: Option<&Rule>, new: &Rule) {
        let graph = self.comparison.after.graph;
        let members = |graph: &Graph, suite: &Rule| {
            Some(graph.tests(&[Pattern::of(&suite.label)]).ok()?.selected)
        };
        let earlier = old
            .and_then(|old| members(self.before.graph, old))
            .unwrap_or_default();
        for (label, test) in members(graph, new).unwrap_or_default() {
            let has_run = earlier.contains_key(&label)
                || (!test.target().is_manual()
                    && self
                        .comparison
                        .deps
                        .is_under_wildcard(&test.package, label.name()));
            if !has_run {
                self.seed(Node::Target(label), &format!("{} gains it", new.label));
            }
        }
    }

    fn seed_environment_groups(&mut self) {
        let environments = |package: &Package| {
            let groups = package
                .declarations
                .iter()
                .filter(|(function, _)| function == "environment_group");
            groups.cloned().collect::<Vec<_>>()
        };
        let groups = environments(self.new);
        if !groups.is_empty() && environments(self.old) != groups {
            self.seed(Node::Everything, "an environment group has other members");
        }
    }

    /// A name that stands in for something looks the same whichever file it is loaded from.
    fn seed_names_from_other_files(&mut self) {
        fn symbols(package: &Package) -> BTreeSet<&Symbol> {
            package
                .assumptions
                .iter()
                .filter_map(Assumption::symbol)
                .collect()
        }
        let (old, new) = (symbols(self.old), symbols(self.new));
        for symbol in old.symmetric_difference(&new) {
            let what = format!("`{}` comes from another file", symbol.name);
            let made: Vec<_> = self
                .new
                .rules
                .iter()
                .filter(|rule| rule.kind() == &*symbol.name)
                .collect();
            let is_on_both = [&old, &new]
                .iter()
                .all(|side| side.iter().any(|it| it.name == symbol.name));
            if made.is_empty() && is_on_both {
                self.seed(Node::package(&self.new.id), &what);
            }
            for rule in made {
                self.seed(Node::Target(rule.label.clone()), &what);
            }
        }
    }

    /// An edit may lie in the branch that was not taken.
    fn seed_edited_guesses(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        if guesses.is_empty() {
            return;
        }
        let build_file = self.new.build_label();
        let is_edited = self.comparison.graphs.change_of(&build_file).is_some();
        let earlier: BTreeSet<_> = earlier.iter().map(Guess::identity).collect();
        for guess in guesses {
            let is_new = is_edited && !earlier.contains(&guess.identity());
            let edit = is_new.then(|| self.change.to_string());
            let cause = edit.or_else(|| {
                guess
                    .loaded
                    .iter()
                    .find_map(|(file, name)| self.comparison.code_change(file, name))
            });
            let node = Node::Guess(self.new.build_label(), *guess.lines.start());
            self.found
                .seeds
                .extend(cause.map(|cause| Seed::new(node, cause)));
        }
    }

    /// A target looks the same once the branch that was not taken is gone, though Bazel may have
    /// taken it.
    fn seed_targets_no_longer_guessed(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        let is_guessed = |rule: &Rule, all: &[Guess]| all.iter().any(|it| it.may_have_made(rule));
        for old in &self.old.rules {
            if is_guessed(old, earlier)
                && let Some(new) = self.new.rule(old.label.name())
                && !is_guessed(new, guesses)
            {
                self.seed(Node::Target(new.label.clone()), "it rested on a guess");
            }
        }
    }

    /// A statement that may have declared unseen targets is gone, so those may be gone too.
    fn seed_labels_of_removed_statements(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        let hides = |guess: &&Guess| guess.effect.hides;
        let kept: BTreeSet<_> = guesses.iter().filter(hides).map(Guess::identity).collect();
        let mut hiding = earlier.iter().filter(hides);
        if hiding.all(|guess| kept.contains(&guess.identity())) {
            return;
        }
        let Comparison { after, deps, .. } = self.comparison;
        for label in deps.files.iter().filter(|it| it.is_in(&self.new.id)) {
            if is_unexplained(after, self.new, label) {
                let what = "a statement that may have declared it is gone";
                self.seed(Node::Target(label.clone()), what);
            }
        }
    }
}
