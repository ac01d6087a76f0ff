//! Warns of differences in how the two sides are set up, which no target shows.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Diagnostic, some_of};
use crate::graph::change::sides::{Side, Span};

const DECLARE_REPOSITORIES: [&str; 4] = [
    "MODULE.bazel",
    "WORKSPACE",
    "WORKSPACE.bazel",
    "WORKSPACE.bzlmod",
];

pub(crate) fn warnings(span: &Span, [before, after]: &[Side; 2]) -> Vec<Diagnostic> {
    let old = &before.workspace;
    let new = &after.workspace;
    let mut warnings = Vec::new();
    for warning in old.warnings.iter().filter(|it| !new.warnings.contains(it)) {
        warnings.push(warning.clone().context(&before.place));
    }
    warnings.extend(new.warnings.iter().cloned());
    let mut warn = |message: String| warnings.push(Diagnostic::warning(message));
    if old.version != new.version {
        warn(format!(
            "behaving as Bazel {} {}, and as Bazel {} {}",
            old.version, before.place, new.version, after.place
        ));
    }
    for file in DECLARE_REPOSITORIES {
        if matches!((old.main.read(file), new.main.read(file)), (Ok(old), Ok(new)) if old != new) {
            warn(format!(
                "{file} differs, and the targets in fetched repositories are not compared"
            ));
        }
    }
    let rc_files: BTreeSet<_> = old.rc.files.iter().chain(&new.rc.files).collect();
    for file in rc_files {
        if old.main.read(file).ok() != new.main.read(file).ok() {
            warn(format!(
                "{file} differs, and its flags may change any build without changing a target"
            ));
        }
    }
    let empty = span.checkout.empty_submodules();
    if !empty.is_empty() {
        warn(format!(
            "submodules that are not checked out are not compared: {}",
            some_of(empty)
        ));
    }
    warnings
}
