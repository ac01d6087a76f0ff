//! What bzlgen takes from `MODULE.bazel.lock`, which it never writes.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use serde::Deserialize;
use serde_json::Value;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::tree::Tree;

pub(crate) const LOCK_FILE: &str = "MODULE.bazel.lock";
/// The checksum of a file that a registry does not have.
pub(super) const NOT_FOUND: &str = "not found";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Lock {
    /// The SHA-256 of each file of a registry, by its address.
    pub(super) registry_file_hashes: BTreeMap<String, String>,
    /// Why each yanked version was yanked, by `NAME@VERSION`.
    pub(super) selected_yanked_versions: BTreeMap<String, String>,
    /// The results of each extension, by its id and then by platform.
    module_extensions: BTreeMap<String, BTreeMap<String, Value>>,
    /// What each extension has asked to keep, by its id.
    pub(crate) facts: BTreeMap<String, Value>,
}

impl Lock {
    pub(crate) fn read(tree: &dyn Tree) -> Result<Self> {
        let unreadable = |error: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot read {LOCK_FILE}: {error}"))
                .help("let Bazel write it again, or pass `--lockfile_mode=off`")
        };
        match tree.read(LOCK_FILE) {
            Ok(bytes) if bytes.trim_ascii().is_empty() => Ok(Self::default()),
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| unreadable(&error)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(unreadable(&error)),
        }
    }

    /// The results of an extension on each platform. An id is `@@repo//package:file.bzl%name`.
    fn results(&self, id: &str) -> impl Iterator<Item = &Value> {
        let id = id.trim_start_matches('@');
        let entries = self
            .module_extensions
            .iter()
            .filter(move |(key, _)| key.trim_start_matches('@') == id);
        entries.flat_map(|(_, by_platform)| by_platform.values())
    }

    /// What an extension read, each as a marker file names it, such as `FILE:@@//go.mod`.
    pub(crate) fn inputs(&self, id: &str) -> Option<Vec<String>> {
        self.results(id).next()?;
        let mut inputs = Vec::new();
        for result in self.results(id) {
            // Bazel 9 has one list, and earlier versions have a table for each kind.
            let lines = result["recordedInputs"].as_array().into_iter().flatten();
            inputs.extend(lines.filter_map(|it| Some(it.as_str()?.to_owned())));
            for (table, kind) in [
                ("recordedFileInputs", "FILE"),
                ("recordedDirentsInputs", "DIRENTS"),
                ("envVariables", "ENV"),
            ] {
                for (name, value) in result[table].as_object().into_iter().flatten() {
                    let [name, value] =
                        [name, value.as_str().unwrap_or("\\0")].map(|it| it.replace(' ', "\\s"));
                    inputs.push(format!("{kind}:{name} {value}"));
                }
            }
        }
        Some(inputs)
    }

    /// The arguments that an extension gave the rule of one repository, on each platform.
    pub(crate) fn arguments<'a>(
        &'a self,
        id: &'a str,
        repo: &'a str,
    ) -> impl Iterator<Item = &'a Value> {
        self.results(id)
            .map(move |result| &result["generatedRepoSpecs"][repo]["attributes"])
    }
}
