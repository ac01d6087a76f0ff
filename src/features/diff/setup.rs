//! What the reader of a diff should know of how its two sides were set up.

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
    let (old, new) = (&before.workspace, &after.workspace);
    let only_old = old
        .warnings
        .iter()
        .filter(|warning| !new.warnings.contains(warning));
    let mut warnings: Vec<_> = only_old
        .map(|warning| warning.clone().context(&before.place))
        .collect();
    warnings.extend(new.warnings.iter().cloned());
    if old.version != new.version {
        warnings.push(Diagnostic::warning(format!(
            "behaving as Bazel {} {}, and as Bazel {} {}",
            old.version, before.place, new.version, after.place
        )));
    }
    for file in DECLARE_REPOSITORIES {
        if matches!((old.main.read(file), new.main.read(file)), (Ok(old), Ok(new)) if old != new) {
            warnings.push(Diagnostic::warning(format!(
                "{file} differs, but a repository that Bazel fetches is the same on both sides"
            )));
        }
    }
    for file in old
        .rc_files
        .iter()
        .chain(&new.rc_files)
        .collect::<BTreeSet<_>>()
    {
        if old.main.read(file).ok() != new.main.read(file).ok() {
            warnings.push(Diagnostic::warning(format!(
                "{file} differs, and its flags may change any build without changing a target"
            )));
        }
    }
    let empty = span.checkout.empty_submodules();
    if !empty.is_empty() {
        let warning = format!(
            "submodules that are not checked out are not compared: {}",
            some_of(empty)
        );
        warnings.push(Diagnostic::warning(warning));
    }
    warnings
}
