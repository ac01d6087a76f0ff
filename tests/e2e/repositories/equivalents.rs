//! The built-in equivalents of the standard rule sets.

use super::{alone, rule};
use crate::sandbox::Sandbox;

/// skylib 1.9.1 itself, given by `--repo`, prints the same rules as the snapshot holds.
#[test]
fn skylib_gives_what_the_real_one_gives() {
    let run = Sandbox::copy_of("testdata/skylib").bzlgen(&["expand", "--output=jsonl"]);
    let without_status = |line: &str| format!("{}}}\n", line.split(",\"status\"").next().unwrap());
    insta::assert_snapshot!(
        run.success()
            .lines()
            .map(without_status)
            .collect::<String>()
    );
}

#[test]
fn the_usual_rules_load_on_every_version() {
    for (file, kind) in [
        ("@rules_cc//cc:defs.bzl", "cc_library"),
        ("@rules_java//java:defs.bzl", "java_library"),
        ("@rules_python//python:py_library.bzl", "py_library"),
        ("@rules_python//python:proto.bzl", "py_proto_library"),
        ("@rules_shell//shell:sh_library.bzl", "sh_library"),
        (
            "@com_google_protobuf//bazel:proto_library.bzl",
            "proto_library",
        ),
        (
            "@bazel_tools//tools/python:toolchain.bzl",
            "py_runtime_pair",
        ),
    ] {
        let sandbox = alone(&format!("load('{file}', it = '{kind}')\nit(name = 't')"));
        for version in ["7", "8", "9"] {
            let rule = rule(&sandbox, &["--bazel-version", version]);
            assert!(
                rule["kind"] == kind
                    && rule["status"] == "approximate"
                    && rule["unexpanded"].is_null(),
                "{rule}"
            );
        }
    }
}

#[test]
fn a_shared_library_has_the_attributes_that_bazel_does_not_list() {
    let sandbox =
        alone("cc_shared_library(name = 't', roots = ['a'], visibility = ['//visibility:public'])");
    assert_eq!(rule(&sandbox, &[])["attrs"]["roots"][0], "//:a");
}

#[test]
fn a_name_with_no_equivalent_is_an_unknown() {
    for load in [
        "'@rules_python//python:packaging.bzl', it = 'py_wheel'",
        "'@protobuf//:protobuf.bzl', it = 'cc_proto_library'",
    ] {
        assert_eq!(
            rule(&alone(&format!("load({load})\nit(name = 't')")), &[])["unexpanded"],
            true
        );
    }
}

#[test]
fn a_mistyped_attribute_is_still_an_error() {
    let sandbox =
        alone("load('@rules_cc//cc:defs.bzl', 'cc_library')\ncc_library(name = 't', src = [])");
    assert!(
        sandbox
            .bzlgen(&["expand"])
            .failure()
            .contains("did you mean `srcs`?")
    );
}

#[test]
fn each_accepts_what_the_real_one_does() {
    for (file, call, attribute, value) in [
        (
            "@rules_java//java:defs.bzl",
            "java_binary(name = 't', stamp = True)",
            "stamp",
            "1",
        ),
        (
            "@rules_python//python:defs.bzl",
            "py_runtime_pair('t', None, 'r')",
            "py3_runtime",
            r#""//:r""#,
        ),
        (
            "@rules_python//python:defs.bzl",
            "py_library(name = 't', pyi_srcs = ['a'])",
            "pyi_srcs",
            r#"["//:a"]"#,
        ),
    ] {
        let (name, _) = call.split_once('(').unwrap();
        let sandbox = alone(&format!("load('{file}', '{name}')\n{call}"));
        assert_eq!(rule(&sandbox, &[])["attrs"][attribute].to_string(), value);
    }
}
