//! Reads the Python files that labels name.

use std::collections::BTreeSet;

use crate::diagnostic::Result;
use crate::label::{Label, join};
use crate::python::PythonFile;
use crate::tree::Kind;
use crate::workspace::{Repo, Workspace};

/// The file that a label names, unless it is generated or its repository is absent.
pub(super) fn read(workspace: &Workspace, label: &Label) -> Option<Result<PythonFile>> {
    let path = label.path();
    parse(&*repo_of(workspace, label)?, &path, &path.strip_suffix(".py")?.replace('/', "."))
}

/// The modules that `files` take classes from, as far as the repository of `test` has them.
pub(super) fn helpers(workspace: &Workspace, test: &Label, files: &[PythonFile]) -> Vec<PythonFile> {
    let Some(repo) = repo_of(workspace, test) else { return Vec::new() };
    let mut seen: BTreeSet<_> = files.iter().map(|file| file.module.clone()).collect();
    let mut pending: Vec<_> = files.iter().flat_map(PythonFile::class_providers).map(str::to_owned).collect();
    let mut helpers = Vec::new();
    while let Some(module) = pending.pop() {
        let path = module.replace('.', "/") + ".py";
        let mut places = [join(test.package(), &path), path].into_iter();
        // One that cannot be parsed is like any other module that is not at hand.
        if seen.insert(module.clone())
            && let Some(Ok(helper)) = places.find_map(|path| parse(&repo, &path, &module))
        {
            pending.extend(helper.class_providers().map(str::to_owned));
            helpers.push(helper);
        }
    }
    helpers
}

fn repo_of(workspace: &Workspace, label: &Label) -> Option<std::sync::Arc<Repo>> {
    workspace.repo(workspace.unshown_name(label.repo()))
}

fn parse(repo: &Repo, path: &str, module: &str) -> Option<Result<PythonFile>> {
    let exists = repo.tree.kind(path) == Some(Kind::File);
    exists.then(|| PythonFile::parse(&repo.display(path), module, &repo.read(path)?))
}
