//! The folders of `src/` are layers, as docs/architecture.md draws them.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use crate::sandbox::project;

/// Each may use those of an earlier row, so there is no cycle between folders.
const LAYERS: [&[&str]; 9] = [
    &["base"],
    &["model", "fetch"],
    &["workspace"],
    &["interp", "python"],
    &["graph"],
    &["features::affected", "features::check"],
    &[
        "features::ci",
        "features::combine",
        "features::diff",
        "features::fetch",
        "features::macro_test",
        "features::wrap",
    ],
    &["features::audit", "features::init", "features::lsp"],
    &["api", "cli", "fuzzing"],
];
/// Crates, each with the one folder that may use it.
const CONFINED: [(&str, &str); 4] = [
    ("ureq", "fetch"),
    ("starlark::", "interp"),
    ("ruff_", "python"),
    ("clap", "cli"),
];

/// Each file's module path and text.
fn modules(folder: &Utf8Path) -> Vec<(String, String)> {
    let paths: Vec<Utf8PathBuf> = folder
        .read_dir_utf8()
        .unwrap()
        .map(|entry| entry.unwrap().into_path())
        .collect();
    let mut found: Vec<_> = paths
        .iter()
        .filter(|path| path.is_dir())
        .flat_map(|path| modules(path))
        .collect();
    for path in paths.iter().filter(|path| path.extension() == Some("rs")) {
        let inside = path
            .strip_prefix(project().join("src"))
            .unwrap()
            .with_extension("");
        found.push((
            inside.as_str().replace('/', "::"),
            fs::read_to_string(path).unwrap(),
        ));
    }
    found
}

/// The row and the folder of a path such as `graph::query::Answer`.
fn place(path: &str) -> Option<(usize, &'static str)> {
    let holds = |folder: &str| {
        path.strip_prefix(folder)
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let mut folders = LAYERS
        .iter()
        .enumerate()
        .flat_map(|(row, folders)| folders.iter().map(move |it| (row, *it)));
    folders.find(|(_, folder)| holds(folder))
}

#[test]
fn each_folder_uses_only_those_above_it() {
    let mut faults = Vec::new();
    for (module, text) in modules(&project().join("src")) {
        if ["lib", "main", "features::mod"].contains(&module.as_str()) {
            continue;
        }
        let (row, folder) = place(&module).unwrap_or_else(|| panic!("{module} is in no layer"));
        // `seeded` is the settings of property tests.
        for path in text
            .split("crate::")
            .skip(1)
            .filter(|path| !path.starts_with("seeded"))
        {
            if !place(path).is_some_and(|(other_row, other)| other == folder || other_row < row) {
                faults.push(format!(
                    "{module} uses crate::{}",
                    path.lines().next().unwrap()
                ));
            }
        }
        let levels =
            module.trim_end_matches("::mod").split("::").count() - folder.split("::").count();
        let code = text.split("#[cfg(test)]").next().unwrap();
        if code.contains(&"super::".repeat(levels + 1)) {
            faults.push(format!("{module} leaves its folder through `super`"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn unstable_crates_and_the_command_line_stay_in_their_folders() {
    for (module, text) in modules(&project().join("src")) {
        let code: Vec<_> = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        for (name, home) in CONFINED {
            assert!(
                module.starts_with(home) || !code.iter().any(|line| line.contains(name)),
                "{module} uses {name}"
            );
        }
    }
}
