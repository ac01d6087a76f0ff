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

/// Bazel 8.7.0 and 9.0.0 list the same files with `rules_java` 9.3.0 and `rules_android` 0.7.1.
#[test]
fn each_has_the_outputs_of_the_real_one() {
    let jars = "t-src.jar t.jar t_deploy-src.jar t_deploy.jar t_deploy.jar.unstripped";
    for (call, outputs) in [
        ("java_binary(name = 't')", jars),
        ("java_binary(name = 't', create_executable = False)", jars),
        ("java_test(name = 't')", jars),
        ("android_local_test(name = 't')", "t.jar t_deploy.jar"),
        (
            "android_binary(name = 't', manifest = 'm.xml')",
            "t.apk t_deploy.jar t_primary.prof t_unsigned.apk",
        ),
        (
            "android_binary(name = 't', manifest = 'm.xml', generate_art_profile = False)",
            "t.apk t_deploy.jar t_unsigned.apk",
        ),
        ("android_library(name = 't')", "libt-src.jar libt.jar t.aar"),
        (
            "android_library(name = 't', manifest = 'm.xml')",
            "libt-src.jar libt.jar t.aar t.srcjar t_resources.jar t_symbols/R.txt",
        ),
    ] {
        let (kind, _) = call.split_once('(').unwrap();
        let (language, _) = kind.split_once('_').unwrap();
        let sandbox = alone(&format!(
            "load('@rules_{language}//:defs.bzl', '{kind}')\n{call}"
        ));
        for version in ["8", "9"] {
            let query = ["query", "kind(generated, //:*)", "--bazel-version", version];
            let listed = sandbox.bzlgen(&query).success().replace("//:", "");
            assert_eq!(listed.trim().replace('\n', " "), outputs, "{call}");
        }
    }
}

#[test]
fn a_label_in_a_newer_attribute_is_a_dependency() {
    for (repo, kind, argument) in [
        (
            "rules_cc",
            "cc_test",
            "additional_compiler_inputs = ['made']",
        ),
        (
            "rules_java",
            "java_package_configuration",
            "system = 'made'",
        ),
        ("rules_python", "py_runtime", "zip_main_template = 'made'"),
        (
            "rules_android",
            "android_library",
            "resource_apks = ['made']",
        ),
        (
            "protobuf",
            "proto_library",
            "extension_declarations = ['made']",
        ),
    ] {
        let load = format!("load('@{repo}//:defs.bzl', '{kind}')");
        let sandbox = alone(&format!(
            "{load}\n{kind}(name = 't', {argument})\nfilegroup(name = 'made')"
        ));
        let query = [
            "query",
            "--bazel-version=9",
            "--noimplicit_deps",
            "deps(//:t, 1)",
        ];
        let run = sandbox.bzlgen(&query);
        assert!(run.stdout.contains("//:made\n"), "{run}");
        let labels = format!("labels({}, //:t)", argument.split(' ').next().unwrap());
        let run = sandbox.bzlgen(&["query", "--bazel-version=9", &labels]);
        assert_eq!(run.success(), "//:made\n", "{argument}");
    }
}
