//! The commands agree with each other on generated workspaces. `query` is the reference, since it is
//! held to Bazel's recorded answers.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::Value;

use crate::checkout::Checkout;
use crate::properties::seeded;

const PACKAGES: [&str; 3] = ["a", "a/b", "c"];
/// A target named `all` changes what `//a:all` means.
const NAMES: [&str; 4] = ["all", "one", "two", "three"];
const RULES: &str = r#"
_ATTRS = {"deps": attr.label_list(allow_files = True), "note": attr.string()}
library = rule(lambda ctx: [], attrs = _ATTRS)
unit_test = rule(lambda ctx: [], attrs = _ATTRS, test = True)

def wrapped_test(name, **kwargs):
    unit_test(name = name, **kwargs)
"#;

type Labels = BTreeSet<String>;

#[derive(Clone, Debug)]
struct Rule {
    kind: &'static str,
    is_manual: bool,
    /// Each picks one of the earlier rules, so that there is no cycle.
    deps: Vec<Index>,
    is_selected: bool,
}

#[derive(Debug)]
struct Project {
    /// Each rule with its package and its name.
    rules: Vec<((&'static str, &'static str), Rule)>,
    /// These pick from `possible_patterns`.
    added: Vec<Index>,
    removed: Vec<Index>,
    edited: Index,
}

fn project() -> impl Strategy<Value = Project> {
    let kind = select(vec!["library", "unit_test", "wrapped_test"]);
    let rule = (
        kind,
        prop::bool::weighted(0.2),
        vec(any::<Index>(), 0..3),
        any::<bool>(),
    );
    let rule = rule.prop_map(|(kind, is_manual, deps, is_selected)| Rule {
        kind,
        is_manual,
        deps,
        is_selected,
    });
    let places = PACKAGES
        .iter()
        .flat_map(|package| NAMES.map(|name| (*package, name)));
    let places = subsequence(places.collect::<Vec<_>>(), 6..=12).prop_shuffle();
    let picks = |sizes| vec(any::<Index>(), sizes);
    (
        places,
        vec(rule, 12),
        picks(1..4),
        picks(0..3),
        any::<Index>(),
    )
        .prop_map(|(places, rules, added, removed, edited)| Project {
            rules: places.into_iter().zip(rules).collect(),
            added,
            removed,
            edited,
        })
}

impl Project {
    fn labels(&self) -> Vec<String> {
        let label = |((package, name), _): &(_, _)| format!("//{package}:{name}");
        self.rules.iter().map(label).collect()
    }

    fn possible_patterns(&self) -> Vec<String> {
        let mut patterns = self.labels();
        for ((package, _), _) in &self.rules {
            patterns.extend([format!("//{package}:all"), format!("//{package}/...")]);
        }
        patterns.push("//...".to_owned());
        patterns
    }

    fn pick(&self, picks: &[Index]) -> Vec<String> {
        let patterns = self.possible_patterns();
        picks.iter().map(|it| it.get(&patterns).clone()).collect()
    }

    /// Each rule has a source file, and a `note` that no other rule has.
    fn check_out(&self) -> Checkout {
        let checkout =
            Checkout::uncommitted(&[("MODULE.bazel", ""), ("BUILD", ""), ("rules.bzl", RULES)]);
        let labels = self.labels();
        for package in PACKAGES {
            let mut build = "load('//:rules.bzl', 'library', 'unit_test', 'wrapped_test')\n\
                package(default_visibility = ['//visibility:public'], default_testonly = True)\n"
                .to_owned();
            for (position, ((home, name), rule)) in self.rules.iter().enumerate() {
                if *home != package {
                    continue;
                }
                let picks = rule.deps.iter().filter(|_| position > 0);
                let deps: BTreeSet<_> = picks.map(|it| it.get(&labels[..position])).collect();
                let mut deps = format!("{:?}", Vec::from_iter(deps));
                if rule.is_selected {
                    deps = format!("select({{'//conditions:default': {deps}}})");
                }
                let tags = if rule.is_manual { "['manual']" } else { "[]" };
                build += &format!(
                    "{}(name = '{name}', note = '<{position}>', tags = {tags}, deps = ['{name}.txt'] + {deps})\n",
                    rule.kind
                );
                checkout.0.write(&format!("{package}/{name}.txt"), "");
            }
            checkout.0.write(&format!("{package}/BUILD"), build);
        }
        checkout.commit();
        checkout
    }
}

fn commands_agree(project: &Project) {
    let checkout = project.check_out();
    let lines = |command: &str| -> Labels {
        checkout
            .bzlgen(command)
            .success()
            .lines()
            .map(str::to_owned)
            .collect()
    };
    let query = |expression: &str| lines(&format!("query --noimplicit_deps {expression}"));
    let added = project.pick(&project.added);
    let removed = project.pick(&project.removed);
    let patterns = [added.join(" ")]
        .iter()
        .chain(&removed)
        .cloned()
        .collect::<Vec<_>>();
    let expression = format!("(set({}) - set({}))", added.join(" "), removed.join(" "));
    let patterns = patterns.join(" -");

    let chosen = query(&expression);
    assert_eq!(
        lines(&format!("expand --output=label -- {patterns}")),
        chosen
    );

    // A build leaves out a manual rule unless a pattern names it.
    let manual = query("attr(tags, manual, //...)");
    let mut built = chosen.clone();
    built.retain(|label| !manual.contains(label) || added.contains(label));
    let tests = &built & &query("kind(_test, //...)");
    assert_eq!(lines(&format!("ci tests -- {patterns}")), tests);

    let position = project.edited.index(project.rules.len());
    let ((package, name), _) = project.rules[position];
    let edited = Labels::from([format!("//{package}:{name}")]);
    let users = query(&format!("rdeps(//..., //{package}:{name})"));
    let file = format!("{package}/{name}.txt");
    assert_eq!(
        lines(&format!("affected --files {file} -- {patterns}")),
        &users & &chosen
    );
    assert_eq!(
        lines(&format!("affected --tests --files {file} -- {patterns}")),
        &users & &tests
    );

    checkout.edit(
        &format!("{package}/BUILD"),
        &format!("<{position}>"),
        "edited",
    );
    assert_eq!(
        lines(&format!("diff --output=label -- {patterns}")),
        &edited & &chosen
    );
    assert_eq!(lines(&format!("affected -- {patterns}")), &users & &chosen);

    // `check` finds a missing file exactly if the build needs its rule.
    std::fs::remove_file(checkout.0.root.join(file)).unwrap();
    let findings = checkout
        .bzlgen(&format!("check --output=jsonl -- {patterns}"))
        .stdout;
    let label_of = |line| {
        serde_json::from_str::<Value>(line).unwrap()["label"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let expected = if users.is_disjoint(&built) {
        Labels::new()
    } else {
        edited
    };
    assert_eq!(findings.lines().map(label_of).collect::<Labels>(), expected);
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn on_what_patterns_select_and_what_depends_on_a_change(project in project()) {
        commands_agree(&project);
    }
}
