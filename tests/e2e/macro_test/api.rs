//! What `t` offers.

use insta::assert_snapshot;

use super::workspace;
use crate::sandbox::{BZLGEN, Run};

#[test]
fn each_case_has_a_package_of_its_own() {
    let sandbox = workspace(
        r#"
def test_sees_nothing_on_disk(t):
    t.equals(native.package_name(), "pkg")
    t.equals(native.glob(["**"], allow_empty = True), [])
    suite(name = "a")

def test_sees_its_files(t):
    t.package("x/y", files = ["é b.py", "d/c.py", "sub/BUILD", "sub/hidden.py"])
    suite(name = "a")
    t.equals(t.target("a"), {"name": "a", "kind": "filegroup", "srcs": [":d/c.py", ":é b.py"]})
    t.equals(native.subpackages(include = ["*"]), ["sub"])
    t.fails(lambda: native.filegroup(name = "sub/b"), "in the subpackage")

def test_selects(t):
    srcs = ["//x:y"] + select({"@other//:on": [":b"], "//conditions:default": []})
    native.filegroup(name = "a", srcs = srcs)
    t.equals(t.target(":a")["srcs"], srcs)

def test_old_bazel(t):
    t.package(bazel_version = "7.4.1")
    t.equals(native.glob(["*.none"]), [])

def test_new_bazel(t):
    t.package(bazel_version = "9")
    t.equals(hasattr(native, "py_test"), False)
    t.fails(lambda: native.glob(["*.none"]), "matches nothing")

test_data = ["is no case"]
"#,
    );
    sandbox.write("pkg/on_disk.py", "");
    assert_eq!(
        sandbox.bzlgen(&["test"]).success(),
        "ok   pkg/a.test.bzl: 5 passed\n"
    );
}

#[test]
fn a_caught_failure_leaves_the_package_as_it_was() {
    let sandbox = workspace(
        r#"
def _inner(name, visibility):
    native.filegroup(name = name)
    fail("no backend")

def _last(name, visibility):
    if len(native.existing_rules()) == 0:
        fail("nothing to collect")
    native.filegroup(name = name, srcs = native.existing_rules().keys())

inner = macro(implementation = _inner)
last = macro(implementation = _last, finalizer = True)

def test_it(t):
    t.fails(lambda: last(name = "all"), "collect")
    last(name = "all")
    t.fails(lambda: suite(name = "a", backends = []), "backend")
    t.fails(lambda: inner(name = "a"), "backend")
    suite(name = "a")
    t.fails(lambda: suite(name = "a"), "already taken")
    t.equals(t.target("all")["srcs"], [":a", ":a_cpu"])
"#,
    );
    sandbox.bzlgen(&["test"]).success();
}

#[test]
fn explains_each_way_to_fail() {
    let sandbox = workspace(
        r#"
def _check(t, value):
    t.equals(value, 2)

def test_unequal(t):
    suite(name = "a", backends = ["gpu"])
    print("declared")
    t.equals(t.target("a_gpu")["tags"], ["cpu"])

def test_unequal_selects(t):
    t.equals(select({":a": [1]}), select({":a": [2]}))

def test_in_a_helper(t):
    _check(t, "2")

def test_no_target(t):
    suite(name = "a")
    t.target("a_gpu")

def test_empty_snapshot(t):
    t.snapshot(native.existing_rules())

def test_no_assertion(t):
    suite(name = "a")

def test_macro_fails(t):
    suite(name = "a", backends = [])

def test_late_package(t):
    suite(name = "a")
    t.package("x")

def test_bad_package(t):
    t.package("../x")

def test_bad_version(t):
    t.package(bazel_version = "6")

def test_no_such_method(t):
    t.equal(1, 1)

def test_no_parameter():
    pass
"#,
    );
    assert_snapshot!(sandbox.bzlgen(&["test"]));
}

#[test]
fn fails_catches_only_what_was_meant() {
    let sandbox = workspace(
        r#"
def test_succeeds(t):
    t.fails(lambda: suite(name = "a"), "backend")

def test_other_message(t):
    t.fails(lambda: suite(name = "a", backends = []), "frontend")

def test_typo(t):
    t.fails(lambda: suite(name = "a", backend = []), "backend")

def test_no_message(t):
    t.fails(lambda: fail("x"), "")

def test_no_lambda(t):
    t.fails(suite(name = "a"), "backend")

def test_runs_away(t):
    t.fails(lambda: [str(i) for i in range(1000000)], "the limit")

def test_grows(t):
    t.fails(lambda: "x" * 100000000, "the limit")

def test_hides_an_assertion(t):
    t.fails(lambda: t.equals(1, 2), "values differ")
"#,
    );
    sandbox.write("bzlgen.toml", "[limits]\nsteps = 10000\n");
    assert_snapshot!(sandbox.bzlgen(&["test"]));
}

#[test]
fn refuses_an_unknown_but_not_an_equivalent() {
    let sandbox = workspace(
        r#"load("@absent//:config.bzl", "FAST")
load("@rules_python//python:defs.bzl", "py_library")

def test_guess(t):
    t.equals("fast" if FAST else "slow", "slow")

def test_equivalent(t):
    py_library(name = "a")
    t.equals(t.target("a")["kind"], "py_library")
"#,
    );
    sandbox.write(
        "MODULE.bazel",
        "bazel_dep(name = 'rules_python')\nbazel_dep(name = 'absent')",
    );
    // What Bazel happens to have fetched on this machine must not change a result.
    sandbox.write("base/external/rules_python+/python/BUILD", "");
    sandbox.write(
        "base/external/rules_python+/python/defs.bzl",
        "fail('the fetched one')",
    );
    let refused = sandbox.bzlgen(&["test", "--output-base=base"]);
    assert_snapshot!(format!(
        "{refused}\n{}",
        sandbox.bzlgen(&["test", "--allow-approximate"])
    ));
    sandbox.write(
        "bzlgen.toml",
        "[values]\n'@absent//:config.bzl%FAST' = false",
    );
    sandbox.bzlgen(&["test"]).success();
}

#[test]
fn an_unknown_value_equals_nothing() {
    let sandbox = workspace(
        "load('@absent//:a.bzl', 'A')\ndef test_it(t):\n    t.equals(A, 1)\n    t.equals(1, 1)",
    );
    assert!(
        sandbox
            .bzlgen(&["test", "--allow-approximate"])
            .failure()
            .contains("the values differ")
    );
}

#[test]
fn writes_junit_xml_in_which_text_stays_text() {
    let sandbox = workspace(
        "def test_good(t):\n    t.equals(1, 1)\ndef test_bad(t):\n    fail('<a b=\"&\">\\001é')",
    );
    sandbox.write("pkg/b&.test.bzl", "broken(");
    Run::of(
        sandbox
            .command(BZLGEN)
            .arg("test")
            .env("XML_OUTPUT_FILE", "out.xml"),
    )
    .failure();
    let script = "import xml.etree.ElementTree as x
for case in x.parse('out.xml').iter('testcase'):
    print(case.get('classname'), case.get('name'), ascii([failure.get('message') for failure in case]))";
    assert_snapshot!(Run::of(sandbox.command("python3").args(["-c", script])).success());
}
