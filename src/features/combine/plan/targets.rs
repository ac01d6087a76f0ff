//! The targets that replace a group of tests.

use std::sync::Arc;

use super::candidate::{Attrs, Candidate};
use super::grouping::Group;
use super::joined::{Cases, Joined};
use crate::base::label::{Label, PackageId};
use crate::model::{AttrValue, Package, Rule, RuleClass};
use crate::workspace::Workspace;

pub(super) const TEST_MACRO: &str = "combined_py_test";
/// `py_library` is loaded under a name of its own, since the file may have a macro of that name.
pub(super) const LIBRARY_RULE: &str = "combined_py_library";

/// Names for new tests. No target starts with such a name, and no Python file has it.
pub(super) fn free_names<'a>(
    workspace: &'a Workspace,
    package: &'a Package,
) -> impl Iterator<Item = String> + 'a {
    let repo = workspace.repo(package.id.repo);
    let is_free = move |name: &String| {
        let source = package.id.label(&format!("{name}.py"));
        let is_file = (repo.as_ref()).is_some_and(|repo| repo.tree.kind(&source.path()).is_some());
        let is_taken = |rule: &Rule| rule.label.name().starts_with(name.as_str());
        !is_file && !package.rules.iter().any(is_taken)
    };
    (1..)
        .map(|number| format!("combined_{number}_test"))
        .filter(is_free)
}

/// The call of the macro, and then the libraries that it needs.
pub(super) fn targets(home: &PackageId, group: &Group) -> Vec<Rule> {
    let shared = &group.members[0].shared;
    let files: Vec<&Label> = group.members.iter().map(|member| &member.file).collect();
    let mut deps = Joined::of(group, "deps");
    let mut data = Joined::of(group, "data");
    // The macro makes the `srcs`, and a module can be imported from `data` just as well.
    data.labels.extend(Joined::of(group, "srcs").labels);
    data.labels
        .retain(|label| !files.contains(&label) && shared.launcher.as_ref() != Some(label));

    // Bazel refuses a label that two selects of one attribute both yield, so each further select
    // gets a library.
    let mut libraries = Vec::new();
    for (attribute, joined) in [("deps", &mut deps), ("data", &mut data)] {
        for cases in joined.selects.split_off(joined.selects.len().min(1)) {
            let name = format!("{}_{attribute}_{}", group.name, libraries.len() + 1);
            libraries.push(library(home.label(&name), attribute, cases));
        }
    }
    deps.labels
        .extend(libraries.iter().map(|library| library.label.clone()));

    let mut attrs = shared.attrs.clone();
    let tests = files.into_iter().cloned().map(AttrValue::Label);
    attrs.push(("tests".into(), AttrValue::List(tests.collect())));
    attrs.extend((shared.launcher.clone()).map(|file| ("launcher".into(), AttrValue::Label(file))));
    for (attribute, joined) in [("deps", deps), ("data", data)] {
        if !joined.labels.is_empty() || !joined.selects.is_empty() {
            attrs.push((attribute.into(), joined.value(home)));
        }
    }
    attrs.extend(arguments_and_variables(group));
    attrs.extend(time_attributes(group));
    attrs.retain(|(_, value)| *value != AttrValue::Dict(Vec::new()));
    attrs.sort();
    let class = Arc::new(RuleClass::named(TEST_MACRO));
    let test = Rule::new(home.label(&group.name), class, attrs);
    [test].into_iter().chain(libraries).collect()
}

/// A dict from the members' files to a setting, for those that have it.
fn by_member(group: &Group, setting: impl Fn(&Candidate) -> Option<AttrValue>) -> AttrValue {
    let entry =
        |member: &Candidate| Some((AttrValue::Label(member.file.clone()), setting(member)?));
    AttrValue::Dict(group.members.iter().filter_map(entry).collect())
}

/// The attributes `member_args`, `member_env` and `env`. Even equal arguments stay with each
/// member: a combined test takes its own `args` for the user's selection, so it would pass a member
/// in which they match no test.
fn arguments_and_variables(group: &Group) -> Attrs {
    let mut common = group.members[0].env.clone();
    common.retain(|entry| group.members.iter().all(|it| it.env.contains(entry)));
    let own_variables = |member: &Candidate| {
        let mut own = member.env.clone();
        own.retain(|entry| !common.contains(entry));
        (!own.is_empty()).then_some(AttrValue::Dict(own))
    };
    let arguments = by_member(group, |member| member.args.clone());
    vec![
        ("member_args".into(), arguments),
        ("member_env".into(), by_member(group, own_variables)),
        ("env".into(), AttrValue::Dict(common)),
    ]
}

fn time_attributes(group: &Group) -> Attrs {
    let number = |count: u32| AttrValue::Int(count.into());
    let first = &group.members[0];
    let mut attrs = Attrs::new();
    if group.size.timeout != first.test.timeout_of_size() {
        let timeout = AttrValue::String(group.size.timeout.to_owned());
        attrs.push(("timeout".into(), timeout));
    }
    if group.size.shards == 1 {
        return attrs;
    }
    attrs.push(("shard_count".into(), number(group.size.shards)));
    let slices =
        |member: &Candidate| (member.duration.slices > 1).then(|| number(member.duration.slices));
    attrs.push(("member_shards".into(), by_member(group, slices)));
    let is_like_first = |member: &Candidate| {
        member.duration.slices == 1 && member.duration.expected == first.duration.expected
    };
    if !group.members.iter().all(is_like_first) {
        let seconds = |member: &Candidate| Some(number(member.duration.expected_in_all()));
        attrs.push(("member_seconds".into(), by_member(group, seconds)));
    }
    attrs
}

/// A target that only holds one select.
fn library(label: Label, attribute: &str, cases: Cases) -> Rule {
    let select = Joined {
        selects: vec![cases],
        ..Joined::default()
    };
    let manual = AttrValue::String("manual".to_owned());
    let attrs = vec![
        (attribute.into(), select.value(&label.package_id())),
        ("tags".into(), AttrValue::List(vec![manual])),
        ("testonly".into(), AttrValue::Bool(true)),
    ];
    Rule::new(label, Arc::new(RuleClass::named(LIBRARY_RULE)), attrs)
}
