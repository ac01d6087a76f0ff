//! Wrapped tests under `bazel test`.

use crate::fixture::{Bazel, assert_contains};
use crate::python::{ABSLTEST, UNITTEST, ran, ran_in_shards, test_file, write_build};

const MACRO: &str = r#"
load("@bzlgen//bzl:defs.bzl", "get_kwargs_for_wrapping")
load("@rules_python//python:defs.bzl", "py_test")

def kwargs_test(name, **kwargs):
    py_test(**get_kwargs_for_wrapping(name, **kwargs))
"#;

const BUILD: &str = r#"
load(":macro.bzl", "kwargs_test")

tpu_py_test(name = "flags", srcs = ["flags_test.py"], args = ["--zone=near"])
wrapped_py_test(name = "sharded", srcs = ["a_test.py"], shard_count = 2)
wrapped_py_test(name = "plain", srcs = ["a_test.py"])
wrapped_py_test(name = "odd_name", srcs = ["it's $a/b-1.0_test.py"])
wrapped_py_test(name = "chosen", srcs = ["a_test.py", "sub/c_test.py"], main = "c_test.py")
wrapped_py_test(name = "external", srcs = ["@other//far:far_test.py"])
wrapped_py_test(name = "generated", srcs = [":copy"])
genrule(name = "copy", srcs = ["sub/c_test.py"], outs = ["copy_test.py"], cmd = "cp $< $@")
wrapped_py_test(name = "no_runner", srcs = ["no_runner.py"], tags = ["manual"])
wrapped_py_test(name = "late_failure", srcs = ["late_test.py"], tags = ["manual"])
wrapped_py_test(name = "own_wrapper", srcs = ["a_test.py"], wrapper = "mine/wrapper.py")

py_library(name = "shares_a_source", srcs = ["a_test.py"])
tpu_py_test(name = "tagged", srcs = ["a_test.py"])
wrapped_py_test(name = "namesake", srcs = ["imports_test.py", "wrapper.py"], main = "imports_test.py")
kwargs_test("namesake_by_kwargs", srcs = ["imports_test.py", "wrapper.py"], main = "imports_test.py", tags = ["no-cache"])
wrapped_py_test(name = "wrap", srcs = ["a_test.py"])  # A program with its package's name.

kwargs_test("by_label", srcs = [":sub/c_test.py"])
kwargs_test("by_package", srcs = ["//:root_test.py"], deps = select({"//conditions:default": []}))
kwargs_test("same_base_name", srcs = ["a_test.py"], wrapper = "mine/wrapper.py")
"#;

/// For the root package, and for one where the usual place of the wrapper's copy is in a
/// subpackage.
const ONE_FILE_BUILD: &str = r#"
load("//wrap:macro.bzl", "kwargs_test")

exports_files(["root_test.py"])
wrapped_py_test(name = "wrapped", srcs = ["root_test.py"])
kwargs_test("by_kwargs", srcs = ["root_test.py"])
"#;

const FLAGS_TEST: &str = "
import os
from absl import flags
from absl.testing import absltest
FLAGS = flags.FLAGS
flags.DEFINE_string('zone', None, '')
class FlagsTest(absltest.TestCase):
    def test_flags(self):
        self.assertEqual(os.path.dirname(FLAGS.model_dir), os.environ['TEST_UNDECLARED_OUTPUTS_DIR'])
        print(f'<{FLAGS.tpu}> <{FLAGS.zone}>')
if __name__ == '__main__':
    absltest.main()
";

const LATE_TEST: &str = "
import unittest
if __name__ == '__main__':
    class LateTest(unittest.TestCase):
        def test_late(self): self.fail('made in the main block')
    unittest.main()
";

fn write_workspace(bazel: &Bazel) {
    let sandbox = &bazel.sandbox;
    write_build(bazel, "wrap", BUILD);
    sandbox.write("wrap/macro.bzl", MACRO);
    sandbox.write("wrap/a_test.py", test_file(ABSLTEST, &["a", "b"]));
    sandbox.write("wrap/it's $a/b-1.0_test.py", test_file(UNITTEST, &["odd"]));
    sandbox.write("wrap/sub/c_test.py", test_file(UNITTEST, &["c"]));
    sandbox.write("wrap/flags_test.py", FLAGS_TEST);
    sandbox.write("wrap/late_test.py", LATE_TEST);
    sandbox.write("wrap/no_runner.py", "");
    sandbox.write("wrap/wrapper.py", "print('<helper>')");
    sandbox.write(
        "wrap/imports_test.py",
        "import wrap.wrapper\n".to_owned() + &test_file(UNITTEST, &["i"]),
    );
    sandbox.write(
        "wrap/mine/wrapper.py",
        "import sys; print(f'<{sys.argv[1]}>')",
    );
    sandbox.write("other/far/BUILD.bazel", "exports_files(['far_test.py'])");
    sandbox.write("other/far/far_test.py", test_file(UNITTEST, &["far"]));
    for package in [".", "twice"] {
        write_build(bazel, package, ONE_FILE_BUILD);
        sandbox.write(
            &format!("{package}/root_test.py"),
            test_file(UNITTEST, &["root"]),
        );
    }
    sandbox.write("twice/twice/BUILD.bazel", "");
}

pub fn check(bazel: &Bazel) {
    write_workspace(bazel);
    bazel
        .run(&[
            "test",
            "//wrap:all",
            "//:all",
            "//twice:all",
            "--test_arg=--tpu=big",
        ])
        .success();
    for (test, words) in [
        ("wrap/flags", &["big", "near"][..]),
        ("wrap/plain", &["a", "b"]),
        ("wrap/tagged", &["a", "b"]),
        ("wrap/namesake", &["helper", "i"]),
        ("wrap/namesake_by_kwargs", &["helper", "i"]),
        ("wrap/wrap", &["a", "b"]),
        ("wrap/odd_name", &["odd"]),
        ("wrap/chosen", &["c"]),
        ("wrap/external", &["far"]),
        ("wrap/generated", &["c"]),
        ("wrap/own_wrapper", &["--wrapped_test_file=wrap/a_test.py"]),
        ("wrap/by_label", &["c"]),
        ("wrap/by_package", &["root"]),
        (
            "wrap/same_base_name",
            &["--wrapped_tpu_test_module_relative=.a_test"],
        ),
        ("wrapped", &["root"]),
        ("by_kwargs", &["root"]),
        ("twice/by_kwargs", &["root"]),
    ] {
        assert_eq!(ran(bazel, test), words, "{test}");
    }
    assert_eq!(ran_in_shards(bazel, "wrap/sharded", 2), ["a", "b"]);
    assert_contains(
        &bazel.sandbox.read("bazel-testlogs/wrap/plain/test.xml"),
        r#"<testcase name="test_b""#,
    );

    bazel
        .run(&["test", "//wrap:plain", "--test_filter=SameTest.test_b"])
        .success();
    assert_eq!(ran(bazel, "wrap/plain"), ["b"]);

    let failures = bazel.run(&["test", "//wrap:no_runner", "//wrap:late_failure"]);
    for part in [
        "2 fail locally",
        "ended without starting a test runner",
        "made in the main block",
    ] {
        assert_contains(&failures.stdout, part);
    }
}
