//! `bzlgen ci run` drives real Bazel, and `bzlgen ci tests` foretells what it runs.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fixture::{Bazel, Mode, assert_contains};
use crate::sandbox::{Run, Sandbox, project};

/// Bazel's status when it was asked to test and found nothing to.
const NO_TESTS: i32 = 4;

#[test]
fn under_bazel_7() {
    exercise(Mode::Bzlmod7);
}

#[test]
fn under_bazel_8() {
    exercise(Mode::Bzlmod8);
}

#[test]
fn under_bazel_9() {
    exercise(Mode::Bzlmod9);
}

fn exercise(mode: Mode) {
    let major = mode.major();
    let bazel = Bazel::plain(mode, Sandbox::copy_of("testdata/ci/selection"));
    let sandbox = &bazel.sandbox;
    let program = shlex::try_quote(project().join("tools/offline-bazel").as_str())
        .unwrap()
        .into_owned();
    sandbox.write(
        "run-bazel",
        format!("#!/bin/sh\nexec {program} {major} \"$@\"\n"),
    );
    fs::set_permissions(
        sandbox.root.join("run-bazel"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    sandbox.write(".bazelversion", major);

    selects_what_bazel_runs(sandbox);
    runs_every_stage(sandbox, mode);
}

fn run(sandbox: &Sandbox, name: &str) -> Run {
    sandbox.bzlgen(&["ci", "run", name, "--bazel=./run-bazel", "--retry-delay=0"])
}

fn selects_what_bazel_runs(sandbox: &Sandbox) {
    let names = sandbox.bzlgen(&["ci", "list"]).success();
    assert!(names.lines().count() > 30);
    for name in names.lines() {
        let foretold = sandbox.bzlgen(&["ci", "tests", name]).success();
        let run = run(sandbox, name);
        assert_eq!(
            run.code,
            Some(if foretold.is_empty() { NO_TESTS } else { 0 }),
            "{name}: {run}"
        );
        let passed = run
            .stdout
            .lines()
            .filter(|line| line.contains(" PASSED"))
            .filter_map(|line| line.split(' ').next());
        assert_eq!(
            foretold.lines().collect::<BTreeSet<_>>(),
            passed.collect(),
            "{name}: {run}"
        );
    }
}

fn runs_every_stage(sandbox: &Sandbox, mode: Mode) {
    sandbox.write(
        "ci.bzl",
        r#"load("@bzlgen//bzl:ci.bzl", "ci_build")
BUILDS = [
    ci_build("whole", ["//other"], setup_commands = [["touch", "set up"]], options = {"profile": "profile.json.gz"}),
    ci_build("broken", ["//other:absent"]),
]"#,
    );
    let whole = run(sandbox, "whole");
    assert_eq!(whole.code, Some(0), "{whole}");
    assert!(sandbox.root.join("set up").exists());
    assert_contains(&whole.stderr, "--nobuild -- //other");
    assert_contains(&whole.stdout, "//other:other");
    assert_eq!(
        whole.stdout.contains("PHASE SUMMARY"),
        mode != Mode::Bzlmod9,
        "{whole}"
    );
    assert!(!whole.stderr.contains("warning"), "{whole}");

    let broken = run(sandbox, "broken").failure();
    assert_eq!(broken.matches("+ ./run-bazel build").count(), 3, "{broken}");
    assert!(!broken.contains("+ ./run-bazel test"), "{broken}");
}
