//! Test files in the `srcs` of a `py_test` that its main file does not run.

use super::test_files::TestFiles;
use crate::base::label::Label;
use crate::graph::py_sources;
use crate::model::{AttrValue, Rule};
use crate::python::{PythonFile, RunnerKind};
use crate::workspace::Workspace;

/// Code that has one of these words may find modules without naming them.
const SEARCHES: [&str; 10] = [
    "__import__",
    "discover",
    "exec(",
    "importlib",
    "load_tests",
    "loadTestsFromName",
    "pkgutil",
    "pytest",
    "runpy",
    "subprocess",
];

pub(super) fn of(workspace: &Workspace, test: &Rule) -> Vec<Label> {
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
    let runs_only_itself = |file: PythonFile| {
        let runner = file.start.map(|start| RunnerKind::of(&start.module));
        runner.is_some_and(|it| ![RunnerKind::Pytest, RunnerKind::Unknown].contains(&it))
    };
    if idle.is_empty()
        || !py_sources::read(workspace, &main).is_some_and(|it| it.is_ok_and(runs_only_itself))
    {
        return Vec::new();
    }
    // unittest also runs the modules that its arguments name.
    let arguments = test.leaves("args").into_iter().chain(test.leaves("env"));
    let arguments: Vec<_> = arguments.filter_map(AttrValue::as_text).collect();
    let text_of = |file: &Label| Some(String::from_utf8_lossy(&workspace.read(file)?).into_owned());
    let mut pending = vec![Some(arguments.join(" ")), text_of(&main)];
    pending.extend(helpers.iter().map(text_of));
    while let Some(text) = pending.pop() {
        // A file that cannot be read is generated, and may do anything.
        let Some(text) = text.filter(|text| !SEARCHES.iter().any(|it| text.contains(it))) else {
            return Vec::new();
        };
        let named = idle.extract_if(.., |file| text.contains(module_name(file)));
        pending.extend(named.map(|file| text_of(&file)));
    }
    idle
}

fn module_name(file: &Label) -> &str {
    let name = file.name().rsplit('/').next().unwrap_or_default();
    name.trim_end_matches(".py")
}
