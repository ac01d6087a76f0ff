//! Which runner a member was written for, and which others can run its tests.

use crate::python::{Certainty, Modules, PythonFile, RunnerKind};

pub(super) const UNITTEST: &str = "unittest";
pub(super) const PYTEST: &str = "pytest";

/// The runner that a member starts, or else the one that its tests were written for.
pub(super) fn own_runner<'a>(member: &'a PythonFile, modules: &Modules<'a>) -> &'a str {
    if let Some(start) = &member.start {
        return &start.module;
    }
    let imports = |prefix: &str| member.imports.iter().any(|it| it.starts_with(prefix));
    // A main block without a runner calls such functions itself.
    let is_library = member.starts_runner() == Certainty::No;
    if modules.pytest_only_test(member).is_some()
        && is_library
        && (imports("pytest") || modules.defines_tests(member) != Certainty::Yes)
    {
        PYTEST
    } else if imports("absl.") || imports("tensorflow") {
        "absl.testing.absltest"
    } else {
        UNITTEST
    }
}

/// Whether tests written for the runner `own` behave the same under `shared`.
pub(super) fn is_interchangeable(own: &str, shared: &str) -> bool {
    use RunnerKind::{Absl, TensorFlow, Unittest};
    own == shared
        || matches!(
            (RunnerKind::of(own), RunnerKind::of(shared)),
            (Unittest | Absl | TensorFlow, Absl | TensorFlow)
        )
}

/// Whether tests written for the runner `own` can run under one that the user named. Whatever it
/// adds to absltest's is wanted.
pub(super) fn is_served_by(own: &str, chosen: &str) -> bool {
    let is_plain = RunnerKind::of(own) <= RunnerKind::TensorFlow;
    own == chosen || (is_plain && RunnerKind::of(chosen) != RunnerKind::Unittest)
}
