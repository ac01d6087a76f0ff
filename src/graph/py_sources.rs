//! Finds and reads the Python files of targets.

use std::collections::BTreeSet;

use crate::base::diagnostic::Result;
use crate::base::label::{Label, join};
use crate::base::tree::Kind;
use crate::model::Rule;
use crate::python::PythonFile;
use crate::workspace::{Repo, Workspace};

/// The file that a `py_test` runs as a script. There is none for a test that may bring a runner of
/// its own: another kind of rule, or one with `main_module` or an attribute such as `pytest_main`.
pub(crate) fn main_file(test: &Rule) -> Option<Label> {
    let mut names = test.attrs.iter().map(|(name, _)| name);
    let has_runner = names.any(|name| name.contains("pytest") || name.contains("unittest"));
    let has_module = test.text("main_module").is_some_and(|it| !it.is_empty());
    if test.kind() != "py_test" || has_module || has_runner {
        return None;
    }
    let wanted = match &test.labels("main")[..] {
        [] if test.attr("main").is_none() => format!("{}.py", test.label.name()),
        [main] if test.labels("srcs").contains(main) => return Some(main.clone()),
        [main] => main.name().to_owned(),
        _ => return None,
    };
    test.labels("srcs")
        .into_iter()
        .find(|src| format!("/{}", src.path()).ends_with(&format!("/{wanted}")))
}

/// The file that a label names, unless it is generated or its repository is absent.
pub(crate) fn read(workspace: &Workspace, label: &Label) -> Option<Result<PythonFile>> {
    let path = label.path();
    let module = path.strip_suffix(".py")?.replace('/', ".");
    parse(&*workspace.repo(label.repo())?, &path, &module)
}

/// The modules that `files` take classes from, as far as the repository of `test` has them.
pub(crate) fn helpers(
    workspace: &Workspace,
    test: &Label,
    files: &[PythonFile],
) -> Vec<PythonFile> {
    let Some(repo) = workspace.repo(test.repo()) else {
        return Vec::new();
    };
    let mut seen: BTreeSet<_> = files.iter().map(|file| file.module.clone()).collect();
    let providers = files.iter().flat_map(PythonFile::class_providers);
    let mut pending: Vec<_> = providers.map(str::to_owned).collect();
    let mut helpers = Vec::new();
    while let Some(module) = pending.pop() {
        let path = module.replace('.', "/") + ".py";
        let mut places = [join(test.package(), &path), path].into_iter();
        // A module that cannot be parsed is like any other module that is not at hand.
        if seen.insert(module.clone())
            && let Some(Ok(helper)) = places.find_map(|path| parse(&repo, &path, &module))
        {
            pending.extend(helper.class_providers().map(str::to_owned));
            helpers.push(helper);
        }
    }
    helpers
}

fn parse(repo: &Repo, path: &str, module: &str) -> Option<Result<PythonFile>> {
    let exists = repo.tree.kind(path) == Some(Kind::File);
    exists.then(|| PythonFile::parse(&repo.display(path), module, &repo.read(path)?))
}
