//! Reading a `py_test` as a possible member of a combined test.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::sizing::Duration;
use super::visible::Visible;
use super::{LeftOut, Planner};
use crate::base::label::Label;
use crate::features::combine::is_generator;
use crate::graph::py_sources;
use crate::model::{AttrValue, Origin, Package, Rule};
use crate::python::{Certainty, Modules, PythonFile};

/// The attributes that a combined test joins or replaces. Its members must agree on all the others.
const JOINED: [&str; 11] = [
    "args",
    "data",
    "deps",
    "generator_function",
    "generator_location",
    "generator_name",
    "main",
    "shard_count",
    "srcs",
    "timeout",
    "visibility",
];
/// The `$(...)` functions that expand to a path which holds in a test's working folder.
const PATH_FUNCTIONS: [&str; 6] = [
    "execpath",
    "execpaths",
    "location",
    "locations",
    "rootpath",
    "rootpaths",
];

pub(super) type Attrs = Vec<(Arc<str>, AttrValue)>;

/// A test that a combined one could replace.
pub(crate) struct Candidate {
    pub(super) test: Rule,
    /// The Python file that holds the tests.
    pub(super) file: Label,
    pub(super) shared: Shared,
    /// The test's `args`, less a first one that only hands `file` to the launcher.
    pub(super) args: Option<AttrValue>,
    pub(super) env: Vec<(AttrValue, AttrValue)>,
    pub(super) duration: Duration,
    pub(super) visible: Visible,
    /// Whether the file has tests and starts no runner, so that it passes without running them.
    pub(super) runs_nothing: bool,
    /// Whether a `glob()` gave the test some other files, which a plan can only list one by one.
    pub(super) has_globbed_files: bool,
}

/// What all the members of a group must have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shared {
    /// The main file, if that is not the file that holds the tests.
    pub(super) launcher: Option<Label>,
    /// The attributes that differ from their defaults.
    pub(super) attrs: Attrs,
    /// The timeout, if a filter in .bazelrc selects tests by it.
    timeout: Option<String>,
}

/// The candidates among `selected`, and the Python tests that cannot be any.
pub(super) fn read_all(
    planner: &Planner,
    package: &Package,
    selected: &[Rule],
) -> (Vec<Candidate>, Vec<(Label, LeftOut)>) {
    let reader = Reader::new(planner, package);
    let mut candidates = Vec::new();
    let mut left_out = Vec::new();
    for test in selected.iter().filter(|target| is_python_test(target)) {
        match reader.candidate(test) {
            Ok(candidate) => candidates.push(candidate),
            Err(reason) => left_out.push((test.label.clone(), reason)),
        }
    }
    (candidates, left_out)
}

fn is_python_test(target: &Rule) -> bool {
    target.kind() == "py_test"
        || (target.is_unexpanded() && target.is_test() && target.kind().contains("py"))
}

struct Reader<'a> {
    planner: &'a Planner<'a>,
    package: &'a Package,
    /// The members of the package's combined tests, and the sources generated for those.
    combined: BTreeSet<Label>,
    /// The main files to which different tests hand different Python files.
    launchers: BTreeSet<Label>,
    /// The folders that Python puts on the path for the package's tests.
    script_folders: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    fn new(planner: &'a Planner<'a>, package: &'a Package) -> Self {
        let mut handed: BTreeMap<Label, BTreeSet<Label>> = BTreeMap::new();
        let mut script_folders = BTreeSet::new();
        for test in &package.rules {
            let Some(main) = py_sources::main_file(test) else {
                continue;
            };
            let first = files_in_args(test, &main).into_iter().next();
            let file = first.map(|(_, file)| file);
            for script in file.iter().chain([&main]).map(Label::path) {
                let folder = script.rsplit_once('/').unwrap_or_default().0;
                script_folders.insert(folder.to_owned());
            }
            handed.entry(main).or_default().extend(file);
        }
        handed.retain(|_, files| files.len() > 1);
        Self {
            planner,
            package,
            combined: combined_files(package),
            launchers: handed.into_keys().collect(),
            script_folders,
        }
    }

    fn candidate(&self, test: &Rule) -> Result<Candidate, LeftOut> {
        check_rule(self.package, test)?;
        let main = py_sources::main_file(test).ok_or(LeftOut::Unread)?;
        let mut args = test.attr("args").cloned();
        let (file, launcher) = match files_in_args(test, &main).into_iter().next() {
            Some((position, file)) if self.launchers.contains(&main) => {
                if let (0, Some(AttrValue::List(words))) = (position, &mut args) {
                    words.remove(0);
                }
                (file, Some(main))
            }
            _ => (main, None),
        };
        if self.combined.contains(&file) {
            return Err(LeftOut::Combined);
        }
        let sources = &self.planner.sources;
        let text = py_sources::read(sources.graph.workspace, &file)
            .filter(|_| file.repo() == test.label.repo())
            .and_then(Result::ok)
            .ok_or(LeftOut::Unread)?;
        let measured = (self.planner.timings).and_then(|timings| timings.seconds_of(&test.label));
        let handed = files_in_args(test, &file);
        let further = handed.iter().map(|(_, file)| file);
        let scripts: Vec<&Label> = launcher.iter().chain([&file]).chain(further).collect();
        Ok(Candidate {
            visible: sources.visible_to(self.package, test, &scripts, &self.script_folders),
            runs_nothing: launcher.is_none() && runs_nothing(&text),
            duration: Duration::of(test, self.planner.limits, measured),
            args: args.filter(|args| *args != AttrValue::List(Vec::new())),
            env: match test.attr("env") {
                Some(AttrValue::Dict(entries)) => entries.clone(),
                _ => Vec::new(),
            },
            shared: Shared {
                launcher,
                attrs: shared_attributes(self.package, test),
                timeout: (self.planner.limits.is_filtered).then(|| test.timeout().to_owned()),
            },
            has_globbed_files: has_globbed_files(self.package, test),
            test: test.clone(),
            file,
        })
    }
}

/// Whether the test has all the files of some `glob()`, and so most likely has them from that.
pub(super) fn has_globbed_files(package: &Package, test: &Rule) -> bool {
    let mut files = [test.labels("srcs"), test.labels("data")].concat();
    files.retain(|file| file.is_in(&package.id));
    let is_all_in_test = |names: &Vec<String>| {
        let is_main = py_sources::main_file(test).is_some_and(|main| *names == [main.name()]);
        let is_in_test = |name: &String| files.iter().any(|file| file.name() == name);
        !names.is_empty() && !is_main && names.iter().all(is_in_test)
    };
    package.reads.globs.iter().any(is_all_in_test)
}

fn check_rule(package: &Package, test: &Rule) -> Result<(), LeftOut> {
    let is_select = |name: &&str| matches!(test.attr(name), Some(AttrValue::Concatenation(_)));
    let has_select = |names: &[&str]| names.iter().any(is_select);
    let is_of_other_rule_set = matches!(
        &test.class.origin,
        Origin::File(file) if file.repo().plain() != "rules_python"
    );
    if test.is_manual() {
        Err(LeftOut::Manual)
    } else if test.is_unexpanded() {
        Err(LeftOut::Unexpanded)
    } else if is_of_other_rule_set {
        Err(LeftOut::OtherRule)
    } else if test.attrs.iter().any(|(_, value)| value.has_unknown()) {
        Err(LeftOut::Unknown)
    } else if has_select(&["srcs", "main"]) {
        Err(LeftOut::Unread)
    } else if has_select(&["shard_count", "size", "timeout"]) {
        Err(LeftOut::Configurable)
    } else if locates_selected_file(package, test) {
        Err(LeftOut::LocatesSelected)
    } else {
        Ok(())
    }
}

/// Whether `args` or `env` locate a file under a select. The select may move to a library of its
/// own, where `$(location)` would not find the file.
fn locates_selected_file(package: &Package, test: &Rule) -> bool {
    let words = [test.leaves("args"), test.leaves("env")].concat();
    let dependencies = package.dependencies(test);
    let mut selected = dependencies.iter().filter(|it| it.branch.is_some());
    selected.any(|dependency| {
        let mut texts = words.iter().filter_map(|word| word.as_text());
        texts.any(|text| text.contains("$(") && text.contains(dependency.label.name()))
    })
}

fn runs_nothing(file: &PythonFile) -> bool {
    let modules = Modules::new([file]);
    let has_tests =
        modules.defines_tests(file) == Certainty::Yes || modules.pytest_only_test(file).is_some();
    has_tests && file.starts_runner() == Certainty::No
}

/// The words of a test's `args` that name its Python files other than `main`, each with its
/// position.
fn files_in_args(test: &Rule, main: &Label) -> Vec<(usize, Label)> {
    let Some(AttrValue::List(words)) = test.attr("args") else {
        return Vec::new();
    };
    let mut files = [test.labels("srcs"), test.labels("data")].concat();
    files.retain(|file| file != main && file.name().ends_with(".py"));
    let file_named_by = |word: &str| {
        let call = word.strip_prefix("$(").and_then(|it| it.strip_suffix(')'));
        let located = call
            .and_then(|call| call.split_once(' '))
            .filter(|(function, _)| PATH_FUNCTIONS.contains(function))
            .and_then(|(_, label)| test.read_label(label.trim()));
        let is_named = |file: &&Label| located.as_ref() == Some(file) || file.path() == word;
        files.iter().find(is_named).cloned()
    };
    let words = words.iter().enumerate();
    words
        .filter_map(|(position, word)| Some((position, file_named_by(word.as_text()?)?)))
        .collect()
}

/// What a combined test must have just as `test` has it.
pub(super) fn shared_attributes(package: &Package, test: &Rule) -> Attrs {
    let is_shared = |(name, value): &&(Arc<str>, AttrValue)| match (&**name, value) {
        ("env", AttrValue::Dict(_)) => false,
        // There is no other Python any more.
        ("python_version" | "srcs_version", AttrValue::String(version)) => {
            !["PY3", "PY3ONLY", "PY2AND3"].contains(&version.as_str())
        }
        (name, _) => !JOINED.contains(&name) && package.default_value(test, name) != Some(value),
    };
    let mut attrs: Attrs = test.attrs.iter().filter(is_shared).cloned().collect();
    for (name, value) in &mut attrs {
        if let ("tags", AttrValue::List(tags)) = (&**name, value) {
            tags.sort();
            tags.dedup();
        }
    }
    attrs
}

fn combined_files(package: &Package) -> BTreeSet<Label> {
    let files_of = |member: Label| {
        let library = package
            .rule(member.name())
            .filter(|_| member.is_in(&package.id));
        library.map_or_else(|| vec![member], |library| library.labels("srcs"))
    };
    let mut files = BTreeSet::new();
    for generator in package.rules.iter().filter(|rule| is_generator(rule)) {
        files.extend(generator.labels("srcs").into_iter().flat_map(files_of));
        files.extend(generator.outputs.iter().map(|name| package.id.label(name)));
    }
    files
}
