//! Finds the test files, and the cases in them, that the command line names.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;

use super::{SNAPSHOT_SUFFIX, TEST_SUFFIX};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{below, join};
use crate::base::tree::Kind;
use crate::workspace::{Repo, Workspace};

/// Test files by their paths in the workspace, each with the cases that were named, or `None` for
/// all. A file that is gone is here too, if it has left its snapshots.
pub(super) type Selection = BTreeMap<String, Option<BTreeSet<String>>>;

/// Each of `arguments` is a folder, a test file, its snapshot file, or `FILE%CASE`.
pub(super) fn select(workspace: &Workspace, arguments: &[String]) -> Result<Selection> {
    let main = &workspace.main;
    let mut selection = Selection::new();
    for argument in arguments {
        let named_case = argument
            .rsplit_once('%')
            .filter(|(file, _)| file.ends_with(TEST_SUFFIX));
        let path = workspace.path_within(named_case.map_or(argument, |(file, _)| file))?;
        let mut folders = Utf8Path::new(&path).ancestors().map(Utf8Path::as_str);
        if let Some(inner) = folders.find(|folder| main.holds_repo_at(folder)) {
            let error = Diagnostic::error(format!("`{inner}` is a workspace of its own"));
            return Err(error.help("run bzlgen inside it, or name it with `--workspace`"));
        }
        match (main.tree.kind(&path), test_file_of(&path), named_case) {
            (Some(Kind::Folder), ..) => walk(main, &path, &mut selection)?,
            (Some(_), Some(file), Some((_, case))) => {
                let entry = selection.entry(file.to_owned());
                if let Some(cases) = entry.or_insert(Some(BTreeSet::new())) {
                    cases.insert(case.to_owned());
                }
            }
            (Some(_), Some(file), None) => _ = selection.insert(file.to_owned(), None),
            (Some(_), None, _) => {
                return Err(Diagnostic::error(format!(
                    "`{argument}` is not a test file, whose name ends in {TEST_SUFFIX}"
                )));
            }
            (None, ..) => {
                let error = Diagnostic::error(format!("there is no file or folder `{path}`"));
                return Err(main.suggest_path(error, &path));
            }
        }
    }
    Ok(selection)
}

fn test_file_of(path: &str) -> Option<&str> {
    Some(path.strip_suffix(SNAPSHOT_SUFFIX).unwrap_or(path))
        .filter(|file| file.ends_with(TEST_SUFFIX))
}

fn walk(main: &Repo, folder: &str, selection: &mut Selection) -> Result<()> {
    for entry in main.list(folder)?.iter() {
        let path = join(folder, &entry.name);
        match entry.kind {
            Kind::File => selection.extend(test_file_of(&path).map(|file| (file.to_owned(), None))),
            Kind::Folder
                if &*entry.name != ".git" && !main.ignores(&path) && !main.holds_repo_at(&path) =>
            {
                walk(main, &path, selection)?;
            }
            Kind::Folder | Kind::Loop => {}
        }
    }
    Ok(())
}

/// How to type `path`, which starts at the workspace's root, in the user's folder.
pub(crate) fn as_typed(workspace: &Workspace, path: &str) -> String {
    match below(path, &workspace.folder) {
        Some(rest) if rest.starts_with('-') => format!("./{rest}"),
        Some(rest) => rest.to_owned(),
        None => format!("//{path}"),
    }
}
