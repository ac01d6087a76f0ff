//! Which of a package's Python tests can share a target.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::GENERATOR_TAG;
use crate::base::label::Label;
use crate::graph::py_sources;
use crate::model::{AttrValue, Package, Rule};
use crate::python::{is_standard, top_package};
use crate::workspace::Workspace;

/// The attributes that a combined test joins or replaces. Its members must agree on all the others.
const JOINED: [&str; 9] = [
    "data",
    "deps",
    "generator_function",
    "generator_location",
    "generator_name",
    "main",
    "shard_count",
    "srcs",
    "visibility",
];
/// Tests seldom use more than this part of their time limit, which a shard's members must share.
const TESTS_IN_A_SHARD: usize = 8;
/// Bazel's limit.
const MOST_SHARDS: usize = 50;

pub(crate) struct PackagePlan {
    pub(crate) groups: Vec<Group>,
    pub(crate) left_out: Vec<(Label, LeftOut)>,
}

/// Tests that one target can replace.
pub(crate) struct Group {
    pub(crate) tests: Vec<Candidate>,
    pub(super) shard_count: usize,
    /// The packages that its tests share, most saved first.
    pub(super) imports: Vec<ImportCount>,
}

/// How often a package is imported in all.
pub(super) struct ImportCount {
    pub(super) package: String,
    pub(super) before: usize,
    pub(super) after: usize,
}

pub(crate) struct Candidate {
    pub(super) target: Rule,
    pub(super) main: Label,
    /// The packages that can be imported ahead of it.
    packages: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error, Debug)]
pub(crate) enum LeftOut {
    #[error("tagged `manual`")]
    Manual,
    #[error("whose file is in a combined test already")]
    Combined,
    #[error("declared by a macro of an absent repository")]
    Unexpanded,
    #[error("with a value from an absent repository")]
    Unknown,
    #[error("whose main file is generated, under a select() or unreadable")]
    Unread,
    #[error("with attributes that no other test has")]
    Unlike,
    #[error("that would save no import")]
    NoSaving,
}

/// Groups the Python tests among `selected`, which are targets of `package`.
pub(crate) fn plan_package(
    workspace: &Workspace,
    package: &Package,
    selected: &[Rule],
) -> PackagePlan {
    let mut plan = PackagePlan {
        groups: Vec::new(),
        left_out: Vec::new(),
    };
    let combined = members_of_combined_tests(package);
    let mut alike: IndexMap<_, Vec<Vec<Candidate>>> = IndexMap::new();
    for test in selected.iter().filter(|target| is_python_test(target)) {
        match candidate(workspace, test, &combined) {
            Ok(candidate) => place(candidate, alike.entry(shared_attributes(test)).or_default()),
            Err(reason) => plan.left_out.push((test.label.clone(), reason)),
        }
    }
    for tests in alike.into_values().flatten() {
        plan.add(tests);
    }
    plan
}

fn is_python_test(target: &Rule) -> bool {
    target.kind() == "py_test"
        || (target.is_unexpanded() && target.is_test() && target.kind().contains("py"))
}

pub(super) fn shared_attributes(test: &Rule) -> Vec<(Arc<str>, AttrValue)> {
    let says_nothing = |name: &str, value: &AttrValue| match value {
        AttrValue::List(items) => items.is_empty(),
        AttrValue::Dict(entries) => entries.is_empty(),
        other => *other == AttrValue::Bool(false) && ["flaky", "local"].contains(&name),
    };
    let matters = |(name, value): &&(Arc<str>, AttrValue)| {
        !JOINED.contains(&&**name) && !says_nothing(name, value)
    };
    test.attrs.iter().filter(matters).cloned().collect()
}

fn members_of_combined_tests(package: &Package) -> BTreeSet<Label> {
    let generators = package
        .rules
        .iter()
        .filter(|target| target.tags().any(|tag| tag.starts_with(GENERATOR_TAG)));
    let files_of = |member: Label| {
        let library = package
            .rule(member.name())
            .filter(|_| member.is_in(&package.id));
        library.map_or_else(|| vec![member], |library| library.labels("srcs"))
    };
    generators
        .flat_map(|generator| generator.labels("srcs"))
        .flat_map(files_of)
        .collect()
}

fn candidate(
    workspace: &Workspace,
    test: &Rule,
    combined: &BTreeSet<Label>,
) -> Result<Candidate, LeftOut> {
    if test.is_manual() {
        return Err(LeftOut::Manual);
    }
    if test.is_unexpanded() {
        return Err(LeftOut::Unexpanded);
    }
    if test.attrs.iter().any(|(_, value)| value.has_unknown()) {
        return Err(LeftOut::Unknown);
    }
    let is_configurable = |name| matches!(test.attr(name), Some(AttrValue::Concatenation(_)));
    let main = py_sources::main_file(test).filter(|main| main.repo() == test.label.repo());
    let main = main
        .filter(|_| !["srcs", "main"].into_iter().any(is_configurable))
        .ok_or(LeftOut::Unread)?;
    if combined.contains(&main) {
        return Err(LeftOut::Combined);
    }
    let file = py_sources::read(workspace, &main)
        .and_then(Result::ok)
        .ok_or(LeftOut::Unread)?;
    let packages = file.imports.iter().filter(|it| !is_standard(it));
    let packages = packages.map(|it| top_package(it).to_owned()).collect();
    Ok(Candidate {
        target: test.clone(),
        main,
        packages,
    })
}

/// Two tests of one file differ in their dependencies, and a combined test takes each file once.
fn place(candidate: Candidate, groups: &mut Vec<Vec<Candidate>>) {
    let has_room = |group: &Vec<Candidate>| {
        let shards: usize = group
            .iter()
            .chain([&candidate])
            .map(Candidate::shard_count)
            .sum();
        shards <= MOST_SHARDS * TESTS_IN_A_SHARD
            && group.iter().all(|other| other.main != candidate.main)
    };
    match groups.iter().position(has_room) {
        Some(at) => groups[at].push(candidate),
        None => groups.push(vec![candidate]),
    }
}

impl Candidate {
    fn shard_count(&self) -> usize {
        let counts = self
            .target
            .leaves("shard_count")
            .into_iter()
            .filter_map(|leaf| match leaf {
                AttrValue::Int(count) => usize::try_from(*count).ok(),
                _ => None,
            });
        counts.max().unwrap_or(1).clamp(1, MOST_SHARDS)
    }
}

impl PackagePlan {
    fn add(&mut self, tests: Vec<Candidate>) {
        if let [only] = &tests[..] {
            self.left_out
                .push((only.target.label.clone(), LeftOut::Unlike));
            return;
        }
        let all: BTreeSet<&String> = tests.iter().flat_map(|test| &test.packages).collect();
        let is_shared = |package: &&String| tests.iter().filter(|it| it.packages.contains(package)).count() > 1;
        let shared: Vec<String> = all.into_iter().filter(is_shared).cloned().collect();
        let (tests, others): (Vec<_>, Vec<_>) = tests
            .into_iter()
            .partition(|test| test.packages.iter().any(|package| shared.contains(package)));
        self.leave_out(&others);
        let group = Group::new(tests, shared);
        if group.imports.is_empty() {
            self.leave_out(&group.tests);
        } else {
            self.groups.push(group);
        }
    }

    fn leave_out(&mut self, tests: &[Candidate]) {
        self.left_out.extend(
            tests
                .iter()
                .map(|test| (test.target.label.clone(), LeftOut::NoSaving)),
        );
    }
}

impl Group {
    fn new(tests: Vec<Candidate>, shared: Vec<String>) -> Self {
        let counts = || tests.iter().map(Candidate::shard_count);
        let shard_count = counts()
            .sum::<usize>()
            .div_ceil(TESTS_IN_A_SHARD)
            .max(counts().max().unwrap_or(1));
        let count = |package: String| {
            let before = tests
                .iter()
                .filter(|test| test.packages.contains(&package))
                .map(Candidate::shard_count)
                .sum();
            ImportCount {
                package,
                before,
                after: shard_count,
            }
        };
        let mut imports: Vec<_> = shared
            .into_iter()
            .map(count)
            .filter(|it| it.before > it.after)
            .collect();
        imports.sort_by_key(|import| std::cmp::Reverse(import.before));
        Self {
            tests,
            shard_count,
            imports,
        }
    }
}
