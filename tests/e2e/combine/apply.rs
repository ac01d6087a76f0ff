//! `bzlgen combine --plan --apply`.

use super::plan::{py_test, workspace_with};
use crate::sandbox::{Run, Sandbox};

const BUILD: &str = r#"# The licence.

load("@rules_python//python:defs.bzl", "py_library", "py_test")  # Rules.
load(":macros.bzl", "own_test")

# Slow to import.
py_library(name = 'heavy',   srcs = ['heavy.py'])

# About a, with an é.
py_test(
    name = "a_test",
    srcs = ["a_test.py"],  # Only one file.
    args = ["--word=#1"],
    deps = [":heavy"],
)

filegroup(name = "between")

own_test(name = "b_test")  # Through a macro.

# The end.
"#;

const MACROS: &str = r#"
load("@rules_python//python:defs.bzl", "py_test")

def own_test(name):
    py_test(name = name, srcs = [name + ".py"], deps = [":heavy"])

def with_suite(name):
    own_test(name)
    native.test_suite(name = name + "_suite", tests = [name])

def count_rules():
    native.filegroup(name = "count", tags = [str(len([it for it in native.existing_rules() if it == "a_test"]))])
"#;

fn workspace(build: &str) -> Sandbox {
    let sandbox = workspace_with("", &[("pkg/macros.bzl", MACROS)]);
    sandbox.write("pkg/BUILD", build);
    sandbox
}

fn apply(sandbox: &Sandbox) -> Run {
    sandbox.bzlgen(&["combine", "--plan", "--apply", "//pkg:all"])
}

#[test]
fn replaces_the_calls_and_keeps_every_comment() {
    let sandbox = workspace(BUILD);
    let run = apply(&sandbox);
    let edited = sandbox.read("pkg/BUILD");
    insta::assert_snapshot!(format!("{run}--- pkg/BUILD\n{edited}"));
    for file in ["pkg/a_test.py", "pkg/b_test.py"] {
        let tests = sandbox
            .bzlgen(&["affected", "--tests", "--files", file])
            .success();
        assert_eq!(tests, "//pkg:combined_1_test\n");
    }
    assert_eq!(apply(&sandbox).success(), "");
    assert_eq!(sandbox.read("pkg/BUILD"), edited);
}

#[test]
fn keeps_the_line_breaks_of_the_file() {
    let [plain, with_returns] = [BUILD.to_owned(), BUILD.replace('\n', "\r\n")].map(|build| {
        let sandbox = workspace(&build);
        apply(&sandbox).success();
        sandbox.read("pkg/BUILD")
    });
    assert_eq!(with_returns, plain.replace('\n', "\r\n"));
}

#[test]
fn adds_and_removes_loads_in_any_layout() {
    let tests = [py_test("a", ""), py_test("b", "")].concat();
    let new_load = "load(\"@bzlgen//bzl:defs.bzl\", \"combined_py_test\")\n";
    for (before, after) in [
        ("", format!("{new_load}\n")),
        (
            "\"\"\"About.\"\"\"\n\n",
            format!("\"\"\"About.\"\"\"\n\n{new_load}\n"),
        ),
        (
            "load('@rules_python//python:defs.bzl', 'py_test')\n",
            new_load.to_owned(),
        ),
        (
            "load('@rules_python//python:defs.bzl', 'py_test', 'py_binary')\n",
            format!("{new_load}load('@rules_python//python:defs.bzl', 'py_binary')\n"),
        ),
        (
            "load(\n    '@rules_python//python:defs.bzl',\n    'py_test',\n    it = 'py_binary',\n)\n",
            format!(
                "{new_load}load(\n    '@rules_python//python:defs.bzl',\n    it = 'py_binary',\n)\n"
            ),
        ),
        (new_load, new_load.to_owned()),
    ] {
        let sandbox = workspace(&format!("{before}{tests}filegroup(name = 'heavy')"));
        apply(&sandbox).success();
        let edited = sandbox.read("pkg/BUILD");
        assert_eq!(edited.split_once("combined_py_test(").unwrap().0, after);
    }
}

#[test]
fn prints_what_it_cannot_edit_safely_and_says_why() {
    let loads =
        "load(':macros.bzl', 'count_rules', 'own_test', 'with_suite')\nfilegroup(name = 'heavy')\n";
    let both = "own_test('a_test')\nown_test('b_test')\n";
    for (tests, other_build, reason) in [
        (
            "[own_test(it) for it in ['a_test', 'b_test']]\n",
            "",
            "2 tests from a comprehension",
        ),
        (
            "own_test('a_test'); own_test('b_test')\n",
            "",
            "2 tests from a comprehension",
        ),
        (
            "own_test('a_test')\nwith_suite('b_test')\n",
            "",
            "1 test that another target names",
        ),
        (
            both,
            "test_suite(name = 's', tests = ['//pkg:a_test'])",
            "1 test that another target names",
        ),
        (
            &format!("{both}count_rules()\n"),
            "",
            "the edit would also change //pkg:count",
        ),
    ] {
        let build = format!("{loads}{tests}");
        let sandbox = workspace(&build);
        sandbox.write("other/BUILD", other_build);
        let run = apply(&sandbox);
        assert!(run.stderr.contains(reason), "{run}");
        assert!(
            run.success()
                .contains("Remove these, or tag them \"manual\": :a_test :b_test")
        );
        assert_eq!(sandbox.read("pkg/BUILD"), build);
    }
}

#[test]
fn edits_nothing_that_would_lose_a_glob_or_that_bazel_would_refuse() {
    let load = "load('@rules_python//python:defs.bzl', 'py_test')\n";
    let selected = "args = ['$(location debug.txt)'], data = select({':on': ['debug.txt']})";
    let macro_file = format!(
        "{load}def _test(name, visibility):\n    py_test(name = name, srcs = [name + '.py'], deps = ['//tools:private'])\n\
        hidden_test = macro(implementation = _test)"
    );
    for (build, reason) in [
        (format!("{load}{}{}", py_test("a", "data = glob(['data/*'])"), py_test("b", "")), "with files from a glob()"),
        (format!("{load}{}{}", py_test("a", selected), py_test("b", "")), "locate a file that is under a select()"),
        (
            "load('//tools:defs.bzl', 'hidden_test')\nhidden_test(name = 'a_test')\nhidden_test(name = 'b_test')\n".to_owned(),
            "which is not visible from //pkg",
        ),
    ] {
        let sandbox = workspace(&build);
        sandbox.write("pkg/data/one.txt", "");
        sandbox.write("tools/BUILD", "filegroup(name = 'private')");
        sandbox.write("tools/defs.bzl", &macro_file);
        let run = apply(&sandbox);
        assert!(run.stderr.contains(reason), "{run}");
        assert_eq!(sandbox.read("pkg/BUILD"), build);
    }
}

#[test]
fn comments_for_gazelle_stay_where_it_reads_them() {
    let a = py_test("a", "deps = [\n    \":heavy\",\n    \":light\",  # keep\n]");
    let sandbox = workspace(&format!(
        "py_library(name = 'heavy')\npy_library(name = 'light')\n{a}# gazelle:exclude b_test.py\n{}",
        py_test("b", "").replace(")\n", ") \\\n\n"),
    ));
    apply(&sandbox).success();
    let edited = sandbox.read("pkg/BUILD");
    assert!(
        edited.contains("\n# gazelle:exclude b_test.py\ncombined_py_test("),
        "{edited}"
    );
    assert!(edited.contains("\":light\",  # keep\n"), "{edited}");
}

#[test]
fn edits_nothing_in_a_workspace_that_lacks_the_module() {
    let sandbox = workspace(BUILD);
    sandbox.write("MODULE.bazel", "bazel_dep(name = 'rules_python')");
    assert!(
        apply(&sandbox)
            .failure()
            .contains("add `bazel_dep(name = \"bzlgen\")`")
    );
    assert_eq!(sandbox.read("pkg/BUILD"), BUILD);
}
