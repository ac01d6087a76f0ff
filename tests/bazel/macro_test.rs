//! `macro_test` gives in Bazel's sandbox what `bzlgen test` gives outside it.

use crate::fixture::{Bazel, Mode, assert_contains};
use crate::sandbox::{Run, Sandbox, project};

const BUILD: &str = r#"load("@bzlgen//bzl:defs.bzl", "macro_test")
macro_test(name = "all_test", deps = ["//lib:sub/defs.bzl", "@renamed//:names.bzl"])
macro_test(name = "with_filegroup_test", deps = ["//:settings", "//lib:sub/defs.bzl", "@renamed//:names.bzl"])
macro_test(name = "undeclared_test", srcs = ["it's.test.bzl"], tags = ["manual"])
"#;

const MACRO: &str = r#"load("@absent//:config.bzl", "FAST", "stubbed")
load("@renamed//:names.bzl", "TOOL")
load("@rules_python//python:py_library.bzl", "py_library")

def library(name):
    if not name:
        fail("it needs a name")
    py_library(name = name, srcs = native.glob(["*.py"]), data = [TOOL], tags = [FAST, stubbed(), str(native.module_name())])
"#;

const CASES: &str = r#"load("@project//lib:sub/defs.bzl", "library")

def test_targets(t):
    t.package(files = ["a.py"])
    library("a")
    t.snapshot()

def test_failure(t):
    t.package(bazel_version = "9")
    t.fails(lambda: library(""), "needs a name")

def test_follows_the_settings(t):
    t.equals(native.glob(["none"]), [])
"#;

/// Each of these files has a part in the snapshot. `@renamed` lies in the folder `other`.
fn workspace(mode: Mode) -> Sandbox {
    let sandbox = Sandbox::copy_of("tests/macros");
    let module = "module(name = 'project')\nbazel_dep(name = 'rules_python', version = '1.0.0')\nbazel_dep(name = 'bzlgen')\n\
        local_path_override(module_name = 'bzlgen', path = '../..')\n\
        bazel_dep(name = 'other', repo_name = 'renamed')\nlocal_path_override(module_name = 'other', path = 'other')\n";
    let settings = "filegroup(name = 'settings', visibility = ['//visibility:public'], \
        srcs = glob(['MODULE.bazel', 'WORKSPACE*', 'bzlgen.toml', '.bazelrc'], allow_empty = True))\n";
    for (path, text) in [
        ("MODULE.bazel", module),
        ("BUILD.bazel", &(sandbox.read("BUILD.bazel") + settings)),
        (
            "bzlgen.toml",
            "bazel_version = 7\n[repos]\nrenamed = 'other'\n[values]\n'@absent//:config.bzl%FAST' = 'rápido'\n\
            [stubs]\n'@absent//:config.bzl' = 'stubs/config.bzl'\n",
        ),
        ("stubs/config.bzl", "def stubbed(): return 'stub'"),
        (".bazelrc", "import %workspace%/tools/more.rc\n"),
        ("tools/more.rc", ""),
        (".bazelignore", "other\n"),
        ("other/MODULE.bazel", "module(name = 'other')"),
        ("other/BUILD", "exports_files(['names.bzl'])"),
        ("other/names.bzl", "TOOL = Label('//:tool')"),
        ("lib/BUILD", "exports_files(['sub/defs.bzl'])"),
        ("lib/sub/defs.bzl", MACRO),
        ("pkg/BUILD", BUILD),
        ("pkg/it's.test.bzl", CASES),
    ] {
        sandbox.write(path, text);
    }
    if mode == Mode::Workspace7 {
        let repositories = "workspace(name = 'project')\nlocal_repository(name = 'renamed', path = 'other')\n\
            local_repository(name = 'bzlgen', path = 'overridden')\n\
            load('@bzlgen//bzl:extensions.bzl', 'bzlgen_repositories')\nbzlgen_repositories()\n";
        sandbox.write("WORKSPACE", repositories);
        sandbox.write(".bazelrc", "common --noenable_bzlmod\n");
    }
    sandbox
}

#[track_caller]
fn failed_test(run: Run) -> String {
    assert_eq!(run.code, Some(3), "{run}");
    run.stdout
}

fn macro_test_works(mode: Mode) {
    let bazel = Bazel::new(mode, workspace(mode));
    let (sandbox, snapshots) = (&bazel.sandbox, "pkg/it's.test.bzl.snap");
    let test = |more: &[&str]| {
        bazel.run(&[&["test", "//pkg:all_test", "--test_summary=testcase"], more].concat())
    };

    let missing = test(&[]);
    assert_contains(&missing.stdout, "1 failing out of 3 test cases");
    assert_contains(
        &failed_test(missing),
        "to accept: bazel run //pkg:all_test.update",
    );
    assert_contains(
        &test(&["--test_filter=failure"]).success(),
        "0 failing out of 1 test cases",
    );
    assert_contains(
        &sandbox.read("bazel-testlogs/pkg/all_test/test.xml"),
        r#"name="test_failure""#,
    );
    assert!(!sandbox.root.join(snapshots).exists());

    bazel.run(&["run", "//pkg:all_test.update"]).success();
    assert_contains(&sandbox.read(snapshots), "@renamed//:tool");
    // With the tests of bzlgen's own macros, at the root.
    assert_contains(
        &bazel.run(&["test", "//..."]).success(),
        "Executed 3 out of 3 tests",
    );
    sandbox
        .bzlgen(&[
            "test",
            "--coverage=out.lcov",
            &format!("--repo=bzlgen={}", project()),
        ])
        .success();
    Run::of(
        sandbox
            .command("genhtml")
            .args(["out.lcov", "-o", "report"]),
    )
    .success();

    sandbox.write("other/names.bzl", "TOOL = Label('//:changed')");
    assert_contains(
        &failed_test(test(&[])),
        r#"+    data = ["@renamed//:changed"],"#,
    );
    assert_contains(
        &failed_test(bazel.run(&["test", "//pkg:undeclared_test"])),
        "its `srcs` and `deps`, which must hold",
    );
}

#[test]
fn macro_test_works_on_bazel_7() {
    macro_test_works(Mode::Bzlmod7);
}

#[test]
fn macro_test_works_on_bazel_7_with_workspace() {
    macro_test_works(Mode::Workspace7);
}

#[test]
fn macro_test_works_on_bazel_8() {
    macro_test_works(Mode::Bzlmod8);
}

#[test]
fn macro_test_works_on_bazel_9() {
    macro_test_works(Mode::Bzlmod9);
}
