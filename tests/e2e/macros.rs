//! What the macros of `bzl/defs.bzl` declare, and how they refuse bad input.

use insta::assert_snapshot;

use crate::sandbox::{Run, Sandbox};

fn call(function: &str, arguments: &str) -> Run {
    let function = format!("@bzlgen//bzl:defs.bzl%{function}");
    let sandbox = Sandbox::new(&[("MODULE.bazel", ""), ("some/pkg/BUILD", "")]);
    sandbox.bzlgen(&["call", &function, arguments, "--package", "some/pkg"])
}

/// Each call, followed by what `show` takes from its run.
fn transcript(function: &str, calls: &[&str], show: fn(Run) -> String) -> String {
    let entries = calls.iter().map(|arguments| {
        format!(
            ">>> {function}({arguments})\n{}",
            show(call(function, arguments))
        )
    });
    entries.collect::<Vec<_>>().join("\n")
}

fn expansions(function: &str, calls: &[&str]) -> String {
    transcript(function, calls, Run::success)
}

/// Only the messages: the call stacks below them hold line numbers.
fn errors(function: &str, calls: &[&str]) -> String {
    transcript(function, calls, |run| {
        run.failure().lines().next().unwrap().to_owned() + "\n"
    })
}

#[test]
fn parse_label_name() {
    for label in [
        "'a'",
        "':a'",
        "'//p:a'",
        "'//p/a'",
        "'@a'",
        "'@@r//p:a'",
        "'@r//a'",
        "Label('//p:a')",
    ] {
        assert_eq!(
            call("parse_label_name", label).success(),
            "\"a\"\n",
            "{label}"
        );
    }
    assert_eq!(call("parse_label_name", "'sub/a'").success(), "\"sub/a\"\n");
    assert_snapshot!(errors("parse_label_name", &["''", "'//p:'", "None"]));
}

#[test]
fn combined_py_test() {
    assert_snapshot!(expansions(
        "combined_py_test",
        &[
            "name = 'all', tests = [':a_test_lib', 'b_test.py']",
            "name = 'all', tests = ('//some/pkg:a_test', '//other/b_test_lib'), isolate = ['a_test'], \
             deps = [':a_test', ':extra'], tags = ['manual', 'slow'], shard_count = 2",
            "name = 'all', tests = [\"it's $a.py\"], package = 'lib', style = 'star', allow = ['main-setup'], \
             strict = True, deps = select({':on': [':extra']})",
        ]
    ));
}

#[test]
fn combined_py_test_errors() {
    assert_snapshot!(errors(
        "combined_py_test",
        &[
            "name = 'all'",
            "name = 'all', tests = ':a'",
            "name = 'all', tests = [1]",
            "name = 'all', tests = select({':on': [':a']})",
            "name = 'all', tests = [':a', '//some/pkg:a']",
            "name = 'all', tests = [':a'], isolate = [':b']",
            "name = 'a_test', tests = [':a_test_lib']",
            "name = 'all', tests = [':a'], srcs = ['b.py']",
            "name = 'all', tests = [':a'], main = 'b.py'",
            "name = 'all', tests = [':a'], style = 'fast'",
            "name = 'all', tests = [':a'], package = 'a\\n--strict'",
            "name = 'all', tests = [':a(1)']",
        ]
    ));
}

#[test]
fn tf_xla_combined_py_test() {
    assert_snapshot!(expansions(
        "tf_xla_combined_py_test",
        &[
            "name = 'all', package = 'some.pkg', tests = [':a_test_lib', ':b_test_lib'], tags = ['no_pip'], style = 'star'",
            "name = 'all', tests = ['a_test'], deps = [':absl'], runner = 'absl.testing.absltest', \
             enabled_backends = ['cpu']",
        ]
    ));
}

#[test]
fn tf_xla_combined_py_test_errors() {
    assert_snapshot!(errors(
        "tf_xla_combined_py_test",
        &["tests = [':a']", "name = 'all', package = 'p'"]
    ));
}

#[test]
fn tf_xla_py_test() {
    assert_snapshot!(expansions(
        "tf_xla_py_test",
        &[
            "name = 'a_test', srcs = ['a_test.py'], deps = [':dep']",
            "name = 'a', srcs = ['b.py'], main = 'b.py', data = ['in.txt'], args = ['-v'], tags = ['manual'], \
             disabled_backends = ['cpu'], use_xla_device = False, enable_mlir_bridge = True",
        ]
    ));
}

#[test]
fn tf_xla_py_test_errors() {
    assert_snapshot!(errors(
        "tf_xla_py_test",
        &[
            "name = 'a', enabled_backends = ['tpu']",
            "name = 'a', disabled_backends = 'gpu'",
            "name = 'a', disabled_backends = ['cpu', 'gpu']",
        ]
    ));
}

#[test]
fn wrapped_py_test() {
    assert_snapshot!(expansions(
        "wrapped_py_test",
        &[
            "name = 'a', srcs = ['a_test.py']",
            "name = 'a', srcs = ['helper.py', 'sub/a.py'], main = 'a.py', wrapper = '//tools:wrapper.py', \
             args = select({':on': ['-v']})",
        ]
    ));
}

#[test]
fn wrapped_py_test_errors() {
    assert_snapshot!(errors(
        "wrapped_py_test",
        &[
            "name = 'a'",
            "name = 'a', srcs = ['x/a.py', 'y/a.py'], main = 'a.py'"
        ]
    ));
}

#[test]
fn tpu_py_test() {
    assert_snapshot!(expansions(
        "tpu_py_test",
        &["name = 'a', srcs = ['a.py'], tags = ('slow',), disable_v2 = True"]
    ));
}

#[test]
fn get_kwargs_for_wrapping() {
    assert_snapshot!(expansions(
        "get_kwargs_for_wrapping",
        &[
            "'a', ['slow'], ['-v'], srcs = ['a_test.py'], deps = [':dep'], size = 'small', \
             wrapper = '//tensorflow/python/tpu:tpu_test_wrapper.py'",
            "'a', srcs = ['helper.py', ':sub/a.py'], main = 'sub/a.py', deps = select({':on': [':dep']}), args = None",
            "'a', srcs = '//other:a b.py', deps = (Label('//x'), ':y'), wrapper = '//tools:my wrapper.py'",
        ]
    ));
}

#[test]
fn get_kwargs_for_wrapping_takes_deps_in_any_form() {
    let result = |deps: &str| {
        call(
            "get_kwargs_for_wrapping",
            &format!("'a', srcs = ['a.py'], wrapper = '//tensorflow/python/tpu:tpu_test_wrapper.py', {deps}"),
        )
        .success()
    };
    for deps in [
        "deps = (':dep',)",
        "deps = depset([':dep'])",
        "deps = [':dep', '//tensorflow/python/tpu:tpu_test_deps']",
    ] {
        assert_eq!(result(deps), result("deps = [':dep']"));
    }
    assert_eq!(result("deps = None"), result("deps = []"));
    assert!(result("").contains("//tensorflow/python/tpu:tpu_test_deps"));
}

#[test]
fn get_kwargs_for_wrapping_errors() {
    assert_snapshot!(errors(
        "get_kwargs_for_wrapping",
        &[
            "'a'",
            "'a', srcs = ['a.py', 'b.py']",
            "'a', srcs = select({':on': ['a.py']})",
            "'a', srcs = ['a.py'], main = 'b.py'",
            "'a', srcs = [':generated']",
            "'a', srcs = ['v1.2/a.py']",
            "'a', srcs = ['a.py'], deps = ':dep'",
            "'a', srcs = ['a.py'], tags = select({':on': []})",
        ]
    ));
}

#[test]
fn each_wrapper_is_copied_once_in_each_package() {
    let wrap = "
load('@bzlgen//bzl:defs.bzl', 'get_kwargs_for_wrapping')

def wrap():
    for name, wrapper in {'a': '//one:w.py', 'b': '//two:w.py', 'c': Label('//one:w.py')}.items():
        native.filegroup(name = name, srcs = get_kwargs_for_wrapping(name, srcs = ['t.py'], wrapper = wrapper)['srcs'])
";
    let build = "load('//:wrap.bzl', 'wrap')\nwrap()";
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", ""),
        ("wrap.bzl", wrap),
        ("BUILD", build),
        ("one/BUILD", build),
        ("twice/BUILD", build),
        ("twice/twice/BUILD", ""),
    ]);
    let rules = sandbox
        .bzlgen(&["expand", "//...", "--output", "jsonl"])
        .success();
    let rules = rules
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let lines: Vec<_> = rules
        .map(|rule| format!("{} {}", rule["label"], rule["attrs"]))
        .collect();
    assert_snapshot!(lines.join("\n"));
}
