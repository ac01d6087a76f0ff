//! One server for each mode builds the example consumer, and then the harder cases beside it.

use crate::fixture::{Bazel, Mode, assert_contains};
use crate::sandbox::Sandbox;
use crate::{combining, members, plan, wrapping};

/// The example, with the folder `other` as the repository `@other`.
fn example(mode: Mode) -> Bazel {
    let sandbox = Sandbox::copy_of("examples/consumer");
    let declare = |file: &str, text: &str| sandbox.write(file, sandbox.read(file) + text);
    declare(
        "MODULE.bazel",
        "bazel_dep(name = 'other')\nlocal_path_override(module_name = 'other', path = 'other')\n",
    );
    declare(
        "WORKSPACE.bazel",
        "local_repository(name = 'other', path = 'other')\n",
    );
    sandbox.write(
        "other/MODULE.bazel",
        "module(name = 'other')\nbazel_dep(name = 'rules_python', version = '1.0.0')",
    );
    sandbox.write(".bazelignore", "other\n");
    Bazel::new(mode, sandbox)
}

fn the_macros_work(mode: Mode) {
    let bazel = example(mode);
    assert_contains(
        &bazel.run(&["test", "//..."]).success(),
        "Executed 3 out of 3 tests",
    );
    for test in ["shapes_test", "files_test"] {
        assert_contains(
            &bazel
                .sandbox
                .read(&format!("bazel-testlogs/shapes/{test}/test.log")),
            "Ran 2 tests",
        );
    }
    let version = format!("bzlgen {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(bazel.sandbox.read("bazel-bin/shapes/version.txt"), version);
    assert_eq!(
        bazel.run(&["run", "@bzlgen", "--", "--version"]).success(),
        version
    );

    wrapping::check(&bazel);
    members::check(&bazel);
    combining::check(&bazel);
    plan::check(&bazel);
}

#[test]
fn the_macros_work_on_bazel_7() {
    the_macros_work(Mode::Bzlmod7);
}

#[test]
fn the_macros_work_on_bazel_7_with_workspace() {
    the_macros_work(Mode::Workspace7);
}

#[test]
fn the_macros_work_on_bazel_8() {
    the_macros_work(Mode::Bzlmod8);
}

#[test]
fn the_macros_work_on_bazel_9() {
    the_macros_work(Mode::Bzlmod9);
}
