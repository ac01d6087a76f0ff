//! What `combine --plan` prints or applies builds, and runs the tests that it replaces.

use crate::fixture::{Bazel, assert_contains};
use crate::python::{ABSLTEST, ran, test_file};
use crate::sandbox::project;

/// The selects of a and b yield one label, which c has outright.
const BUILD: &str = r#"
load("@rules_python//python:defs.bzl", "py_library", "py_test")

config_setting(name = "fast", values = {"compilation_mode": "fastbuild"})
config_setting(name = "slow", values = {"compilation_mode": "dbg"})
py_library(name = "lib", srcs = ["lib.py"])

py_test(
    name = "a_test",
    srcs = ["a_test.py", "helper.py"],
    deps = select({":fast": [":lib"], "//conditions:default": []}),
    tags = ["no-cache"],
)
py_test(
    name = "b_test",
    srcs = ["b_test.py"],
    deps = select({":slow": [], "//conditions:default": [":lib"]}),
    data = ["b.txt"],
    tags = ["no-cache"],
)
py_test(name = "c", srcs = ["sub/c_test.py"], main = "c_test.py", deps = [":lib"], tags = ["no-cache"])
"#;

const PYTEST_MACRO: &str = r#"
load("@rules_python//python:defs.bzl", "py_test")

def pytest_test(name, args = [], **kwargs):
    py_test(name = name, srcs = [name + ".py", "run.py"], main = "run.py", args = args + ["$(location %s.py)" % name], **kwargs)
"#;

const PYTEST_BUILD: &str = r#"
load(":defs.bzl", "pytest_test")

pytest_test(name = "a_test", data = ["a.txt"], env = {"OWN_FILE": "$(location a.txt)"})
pytest_test(name = "b_test", data = ["b.txt"], env = {"OWN_FILE": "$(location b.txt)"}, args = ["-k", "'not slow'"])
"#;

const PYTEST_FILE: &str = "
import os
def test_fast():
    os.mkdir(os.path.join(os.environ['TEST_UNDECLARED_OUTPUTS_DIR'], 'result'))
    print('<%s>' % open(os.environ['OWN_FILE']).read())
def test_slow():
    print('<slow>')
";

pub fn check(bazel: &Bazel) {
    check_printed(bazel);
    check_applied(bazel);
}

fn check_applied(bazel: &Bazel) {
    let launcher = "import sys, pytest\nsys.exit(pytest.main(['-s', *sys.argv[1:]]))\n";
    for (file, text) in [
        ("BUILD.bazel", PYTEST_BUILD),
        ("defs.bzl", PYTEST_MACRO),
        ("run.py", launcher),
        ("a_test.py", PYTEST_FILE),
        ("b_test.py", PYTEST_FILE),
        ("a.txt", "a"),
        ("b.txt", "b"),
    ] {
        bazel.sandbox.write(&format!("applied/{file}"), text);
    }
    bazel.run(&["test", "//applied:all"]).success();
    let plan = [
        "combine",
        "--plan",
        "--timings=bazel-testlogs",
        "--apply",
        &format!("--repo=bzlgen={}", project()),
        "//applied:all",
    ];
    let run = bazel.sandbox.bzlgen(&plan);
    assert_contains(&run.stderr, " s in all");
    assert_eq!(run.success(), "");

    assert_contains(
        &bazel.run(&["test", "//applied:all"]).success(),
        "1 out of 1 test",
    );
    assert_eq!(ran(bazel, "applied/combined_1_test"), ["a", "b", "slow"]);
    bazel
        .run(&["test", "//applied:all", "--test_env=BZLGEN_VERIFY=1"])
        .success();
    let log = bazel
        .sandbox
        .read("bazel-testlogs/applied/combined_1_test/test.log");
    assert_contains(&log, "Verified: no difference");
}

fn check_printed(bazel: &Bazel) {
    let sandbox = &bazel.sandbox;
    sandbox.write("plan/BUILD.bazel", BUILD);
    for file in ["lib.py", "helper.py", "b.txt"] {
        sandbox.write(&format!("plan/{file}"), "");
    }
    for (file, word, uses) in [
        ("a_test", "a", "import plan.helper"),
        ("b_test", "b", "open('plan/b.txt')"),
        ("sub/c_test", "c", ""),
    ] {
        sandbox.write(
            &format!("plan/{file}.py"),
            test_file(&format!("{ABSLTEST}\nimport plan.lib\n{uses}"), &[word]),
        );
    }
    let plan = sandbox
        .bzlgen(&["combine", "--plan", "//plan:all"])
        .success();
    sandbox.write("plan/BUILD.bazel", BUILD.to_owned() + &plan);
    bazel.run(&["test", "//plan:all"]).success();
    assert_eq!(ran(bazel, "plan/combined_1_test"), ["a", "b", "c"]);
}
