//! Finds the targets that differ in the packages that read a changed file.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::containers::is_unexplained;
use super::edited::Comparison;
use super::guesses::Guess;
use super::view::View;
use super::visibility::Regranted;
use super::weave::Loaded;
use super::web::{Node, Seed};
use crate::base::diagnostic::Result;
use crate::base::label::{Label, PackageId};
use crate::base::pattern::Pattern;
use crate::base::tree::changes::Change;
use crate::graph::Graph;
use crate::model::{Assumption, AttrValue, Declaration, Origin, Package, Rule, Symbol, Target};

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
        let stale = self.stale_packages();
        let threads = self.after.graph.workspace.threads;
        let mut all = Differences::default();
        for found in threads.map(&stale, |(id, change)| self.package(id, change))? {
            all.seeds.extend(found.seeds);
            all.regranted.extend(found.regranted);
            all.groups.extend(found.groups);
        }
        Ok(all)
    }

    fn package(self, id: &PackageId, change: &Change) -> Differences {
        let empty = || Package {
            id: id.clone(),
            ..Package::default()
        };
        let whole = |cause: String| Differences {
            seeds: vec![Seed::new(Node::package(id), cause)],
            ..Differences::default()
        };
        let Some(before) = self.before else {
            let mut found = whole(change.to_string());
            if self.woven.registered.iter().any(|it| it.reaches(id)) {
                let cause =
                    format!("{change}, and may have had registered toolchains or platforms");
                found.seeds.push(Seed::new(Node::Everything, cause));
            }
            return found;
        };
        let old = if before.has_package(id) {
            before.graph.load(id)
        } else {
            Ok(empty())
        };
        let Ok(old) = old else {
            return whole(format!("{change}, and {id} did not load before"));
        };
        let gone = Loaded {
            package: Arc::new(empty()),
            guesses: Vec::new(),
        };
        let loaded = self.woven.packages.get(id).unwrap_or(&gone);
        let mut pair = Pair {
            comparison: self,
            before,
            old: &old,
            new: &loaded.package,
            change,
            found: Differences::default(),
        };
        pair.rules();
        pair.others();
        pair.origins();
        let earlier = before.guesses(&old);
        pair.guesses(&earlier, &loaded.guesses);
        pair.settled(&earlier, &loaded.guesses);
        pair.unhidden(&earlier, &loaded.guesses);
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

    fn note_group(&mut self, group: &Label) {
        let cause = self.change.to_string();
        self.found.groups.push((group.clone(), cause));
    }

    fn rules(&mut self) {
        for old in &self.old.rules {
            let new = self.new.rule(old.label.name());
            let what = match new {
                Some(new) => self.difference(old, new),
                None => Some("it is removed".to_owned()),
            };
            let Some(what) = what else { continue };
            self.seed(Node::Target(old.label.clone()), &what);
            if old.kind() == "toolchain" {
                let types = self
                    .before
                    .read(self.old, |reader| reader.toolchain_types(old));
                for node in types {
                    self.seed(node, &format!("{} was its toolchain", old.label));
                }
            }
            let mut registered = self.comparison.woven.registered.iter();
            if old.kind() == "platform" && registered.any(|it| it.matches(&old.label)) {
                self.seed(
                    Node::Everything,
                    &format!("{} was an execution platform", old.label),
                );
            }
            // What it declared unseen may be gone with it.
            if old.is_unexpanded() && !new.is_some_and(Rule::is_unexpanded) {
                let is_orphan = |label: &&Label| {
                    label.is_in(&self.new.id) && label.name().contains(old.label.name())
                };
                for label in self.comparison.woven.files.iter().filter(is_orphan) {
                    self.seed(
                        Node::Target(label.clone()),
                        &format!("{} may have declared it", old.label),
                    );
                }
            }
        }
        for new in &self.new.rules {
            let old = self.old.rule(new.label.name());
            if old.is_none() {
                self.seed(Node::Target(new.label.clone()), "it is new");
            }
            if new.is_suite() && old.is_none_or(|old| old.attrs != new.attrs) {
                self.members(old, new);
            }
        }
    }

    fn difference(&self, old: &Rule, new: &Rule) -> Option<String> {
        if (old.kind(), &old.class.origin, old.macro_home())
            != (new.kind(), &new.class.origin, new.macro_home())
        {
            return Some("another rule or macro declares it".to_owned());
        }
        if old.class.implicit != new.class.implicit || !defaults(old).eq(defaults(new)) {
            return Some("its rule has other defaults".to_owned());
        }
        let is_built = |name: &str| {
            let is_open = |rule: &Rule| {
                rule.is_unexpanded() || rule.attr(name).is_some_and(AttrValue::has_unknown)
            };
            name != "visibility" || is_open(old) || is_open(new)
        };
        let (inherited, inherits) = (self.old.inherited(old), self.new.inherited(new));
        let [old, new] = [(old, &inherited), (new, &inherits)].map(|(rule, defaults)| {
            rule.attrs
                .iter()
                .chain(defaults)
                .filter(|(name, _)| is_built(name))
                .collect::<Vec<_>>()
        });
        let lacking =
            |one: &[_], other: &[_]| one.iter().copied().find(|attr| !other.contains(attr));
        let (name, _) = lacking(&new, &old).or_else(|| lacking(&old, &new))?;
        Some(format!("the target's `{name}` differs"))
    }

    /// A test that a suite gains has not run through it before.
    fn members(&mut self, old: Option<&Rule>, new: &Rule) {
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
                        .woven
                        .is_under_wildcard(&test.package, label.name()));
            if !has_run {
                self.seed(Node::Target(label), &format!("{} gains it", new.label));
            }
        }
    }

    /// Files and groups, and the visibility of every target.
    fn others(&mut self) {
        let (old, new) = (self.old, self.new);
        let rules = new.rules.iter().map(|rule| rule.label.clone());
        let only_old = old
            .labels_beyond_rules()
            .filter(|label| new.target(label).is_none());
        for label in rules.chain(new.labels_beyond_rules()).chain(only_old) {
            let (was, is) = match (old.target(&label), new.target(&label)) {
                (Some(Target::Rule(_)), None) | (None, Some(Target::Rule(_))) => continue,
                (Some(was), Some(is)) if maker(was) == maker(is) => (was, is),
                (was, is) => {
                    if matches!(was, Some(Target::Group(_))) || matches!(is, Some(Target::Group(_)))
                    {
                        self.note_group(&label);
                    }
                    self.seed(
                        Node::Target(label),
                        if is.is_none() {
                            "it is removed"
                        } else {
                            "it is declared anew"
                        },
                    );
                    continue;
                }
            };
            if let (Target::Group(was), Target::Group(is)) = (was, is) {
                if (&was.packages, &was.excluded, &was.includes)
                    != (&is.packages, &is.excluded, &is.includes)
                {
                    self.note_group(&label);
                    self.seed(Node::Target(label), "it has other members");
                }
            } else if old.visibility(was) != new.visibility(is) {
                let visibilities = [old.full_visibility(was), new.full_visibility(is)];
                self.found.regranted.push(Regranted {
                    label,
                    visibilities,
                    cause: self.change.to_string(),
                });
            }
        }
        let environments = |package: &Package| {
            let groups = package
                .declarations
                .iter()
                .filter(|(function, _)| function == "environment_group");
            groups.cloned().collect::<Vec<_>>()
        };
        if new
            .others
            .values()
            .any(|it| matches!(it, Declaration::EnvironmentGroup))
            && environments(old) != environments(new)
        {
            self.seed(Node::Everything, "an environment group has other members");
        }
    }

    /// A name that stands in for something looks the same whichever file it is loaded from.
    fn origins(&mut self) {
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
    fn guesses(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        if guesses.is_empty() {
            return;
        }
        let build_file = self.new.build_label();
        let is_edited = self.comparison.change_of(&build_file).is_some();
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
    fn settled(&mut self, earlier: &[Guess], guesses: &[Guess]) {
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

    /// What a statement declared unseen is gone with it.
    fn unhidden(&mut self, earlier: &[Guess], guesses: &[Guess]) {
        let hides = |guess: &&Guess| guess.effect.hides;
        let kept: BTreeSet<_> = guesses.iter().filter(hides).map(Guess::identity).collect();
        let mut hiding = earlier.iter().filter(hides);
        if hiding.all(|guess| kept.contains(&guess.identity())) {
            return;
        }
        let Comparison { after, woven, .. } = self.comparison;
        for label in woven.files.iter().filter(|it| it.is_in(&self.new.id)) {
            if is_unexplained(after, self.new, label) {
                let what = "a statement that may have declared it is gone";
                self.seed(Node::Target(label.clone()), what);
            }
        }
    }
}

fn defaults(rule: &Rule) -> impl Iterator<Item = &AttrValue> {
    // Bazel's own rules have the same on both sides.
    let is_defined = matches!(rule.class.origin, Origin::File(_));
    let specs = rule.class.attrs.values().chain(rule.class.private.values());
    specs
        .take_while(move |_| is_defined)
        .map(|spec| &spec.default)
}

/// What kind of target it is, and for a generated file, of which rule.
fn maker(target: Target<'_>) -> (std::mem::Discriminant<Target<'_>>, Option<&Label>) {
    let rule = if let Target::Generated(rule) = target {
        Some(&rule.label)
    } else {
        None
    };
    (std::mem::discriminant(&target), rule)
}
