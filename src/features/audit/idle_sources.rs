//! Test files in the `srcs` of a `py_test` that its main file does not run.

use super::test_files::TestFiles;
use crate::base::files::text_of;
use crate::base::label::Label;
use crate::graph::{Graph, py_sources};
use crate::model::Rule;
use crate::python::{PythonFile, RunnerKind};

/// Code that uses one of these names may find modules without naming them.
const SEARCHES: [&str; 11] = [
    "__import__",
    "discover",
    "exec",
    "importlib",
    "loadTestsFromName",
    "loadTestsFromNames",
    "load_tests",
    "pkgutil",
    "pytest",
    "runpy",
    "subprocess",
];

pub(super) fn of(graph: &Graph, test: &Rule) -> Vec<Label> {
    let workspace = graph.workspace;
    if test.kind() != "py_test" || test.leaves("srcs").len() < 2 {
        return Vec::new();
    }
    let Some((main, repo)) = py_sources::main_file(test).zip(workspace.repo(test.label.repo()))
    else {
        return Vec::new();
    };
    let finder = TestFiles {
        repo: &repo,
        globs: workspace.settings.audit.test_files.as_deref(),
    };
    let others = test.labels("srcs").into_iter().filter(|it| *it != main);
    let (mut idle, helpers): (Vec<_>, Vec<_>) = others.partition(|it| finder.is_named(&it.path()));
    let read = |file: &Label| py_sources::read(workspace, file)?.ok();
    let Some(main) = read(&main).filter(|it| !idle.is_empty() && runs_only_itself(it)) else {
        return Vec::new();
    };
    // unittest also runs the modules that its arguments name, and a library may import one.
    let arguments = test.leaves("args").into_iter().chain(test.leaves("env"));
    let mut texts: Vec<_> = arguments
        .filter_map(|it| it.as_text().map(str::to_owned))
        .collect();
    for library in test.labels("deps") {
        let package = graph.package(&library.package_id()).ok();
        let rule = package.as_ref().and_then(|it| it.rule(library.name()));
        let sources = rule.into_iter().flat_map(|it| it.labels("srcs"));
        texts.extend(
            sources
                .filter_map(|it| workspace.read(&it))
                .map(|it| text_of(&it)),
        );
    }
    let is_in_texts = |file: &mut Label| texts.iter().any(|it| has_word(it, module_name(file)));
    let mut pending: Vec<_> = idle
        .extract_if(.., is_in_texts)
        .map(|it| read(&it))
        .collect();
    pending.extend(helpers.iter().map(read));
    pending.push(Some(main));
    while let Some(file) = pending.pop() {
        // A file that cannot be read is generated, and may do anything.
        let Some(file) = file.filter(|it| !may_search(it)) else {
            return Vec::new();
        };
        let named = idle.extract_if(.., |it| has_word(&file.text, module_name(it)));
        pending.extend(named.map(|it| read(&it)));
    }
    idle
}

/// Whether a main file starts a runner on nothing but its own tests.
fn runs_only_itself(file: &PythonFile) -> bool {
    file.start
        .as_ref()
        .is_some_and(|start| match RunnerKind::of(&start.module) {
            RunnerKind::Unknown => false,
            RunnerKind::Pytest => {
                let call = &file.text[start.span.clone()];
                ["[__file__", " __file__]"]
                    .iter()
                    .any(|it| call.contains(it))
            }
            _ => true,
        })
}

fn may_search(file: &PythonFile) -> bool {
    // A word in a comment runs nothing.
    let code = file.text.lines().filter_map(|line| line.split('#').next());
    let is_harmless = |name: &str| name == "pytest" && runs_only_itself(file);
    let mut searches = SEARCHES.iter().filter(|name| !is_harmless(name));
    searches.any(|name| code.clone().any(|line| has_word(line, name)))
}

fn has_word(text: &str, word: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.any(|it| it == word)
}

fn module_name(file: &Label) -> &str {
    let name = file.name().rsplit('/').next().unwrap_or_default();
    name.trim_end_matches(".py")
}
