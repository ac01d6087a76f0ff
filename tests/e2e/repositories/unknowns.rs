//! What stands in for an absent repository, and how each output says so.

use serde_json::json;

use super::{alone, rule};
use crate::sandbox::Sandbox;

/// A workspace whose root package runs `body` as a macro, which can use the unknown `X` and `f`.
fn running(body: &str) -> Sandbox {
    let sandbox = alone("load(':m.bzl', 'm')\nm()");
    sandbox.write(
        "m.bzl",
        format!(
            "load('@gone//:x.bzl', 'X', 'f')\ndef m():\n  {}",
            body.replace('\n', "\n  ")
        ),
    );
    sandbox
}

fn mixed() -> Sandbox {
    Sandbox::new(&[
        ("WORKSPACE", ""),
        ("broken/BUILD", "filegroup()"),
        (
            "built_in/BUILD",
            "load('@rules_shell//shell:sh_test.bzl', 'sh_test')\nsh_test(name = 't', srcs = ['t.sh'])",
        ),
        (
            "call/BUILD",
            "load('@go//:def.bzl', 'go_library')\ngo_library(name = 't', srcs = ['a.go'], cgo = True)",
        ),
        (
            "exact/BUILD",
            "load('@go//:def.bzl', 'go_library')\nfilegroup(name = 't')",
        ),
        (
            "branch/BUILD",
            "load('@config//:c.bzl', 'GPU')\nfilegroup(name = 'gpu' if GPU else 'cpu')",
        ),
    ])
}

#[test]
fn every_format_gives_the_status() {
    let sandbox = mixed();
    for format in ["build", "jsonl", "label", "label_kind", "package"] {
        insta::assert_snapshot!(
            format,
            sandbox.bzlgen(&["expand", "--keep-going", "--output", format])
        );
    }
}

#[test]
fn strict_refuses_only_approximations() {
    let sandbox = mixed();
    let run = sandbox.bzlgen(&["expand", "--strict", "--keep-going", "--output=label"]);
    assert_eq!((run.code, run.stdout.as_str()), (Some(3), "//exact:t\n"));
    insta::assert_snapshot!(sandbox.bzlgen(&["expand", "--strict", "//branch:all"]));
}

#[test]
fn unknown_values_stay_visible() {
    let unknown = |text: &str| json!({"unknown": text});
    for (expression, expected) in [
        ("X", unknown("X")),
        (
            "[f('a', b = 1).c[0]]",
            json!([unknown("f(\"a\", b = 1).c[0]")]),
        ),
        ("[X * 2 - 1]", json!([unknown("((X * 2) - 1)")])),
        (
            "['a'] + X",
            json!({"select": [{"value": ["//:a"]}, {"value": unknown("X")}], "known": ["//:a"]}),
        ),
        ("['v' + X]", json!(["//:v<unknown X>"])),
        ("['@pypi_%s//:pkg' % X]", json!(["@pypi_<unknown X>//:pkg"])),
    ] {
        let rule = rule(
            &running(&format!(
                "native.filegroup(name = 't', srcs = {expression})"
            )),
            &[],
        );
        assert_eq!(
            (&rule["attrs"]["srcs"], &rule["status"]),
            (&expected, &json!("approximate")),
            "{expression}"
        );
    }
}

#[test]
fn an_unknown_value_can_be_unpacked() {
    let rule = rule(
        &running("a, b = 1, 2\n(a, b) = f()\nnative.filegroup(name = 't', srcs = b)"),
        &[],
    );
    assert_eq!(rule["attrs"]["srcs"], json!({"unknown": "f()[1]"}));
}

#[test]
fn a_use_that_leaves_no_trace_still_counts() {
    for test in [
        "X",
        "X == None",
        "1 == X",
        "type(X)",
        "hasattr(X, 'a')",
        "dir(X)",
        "{}.get(X)",
        "[x for x in X]",
        "X in [1]",
    ] {
        let sandbox = running(&format!(
            "native.filegroup(name = 't', testonly = bool({test}))"
        ));
        assert_eq!(rule(&sandbox, &[])["status"], "approximate", "{test}");
    }
}

#[test]
fn a_guess_made_by_a_files_top_level_reaches_those_that_load_it() {
    let sandbox = alone("load(':b.bzl', 'B')\nfilegroup(name = 't', testonly = B)");
    sandbox.write("b.bzl", "load(':a.bzl', 'A')\nB = A");
    sandbox.write(
        "a.bzl",
        "load('@gone//:x.bzl', 'X')\nA = True if X else False",
    );
    assert_eq!(rule(&sandbox, &[])["status"], "approximate");
}

#[test]
fn what_only_analysis_would_use_leaves_a_package_exact() {
    let sandbox = alone("load(':r.bzl', 'r')\nr(name = 't')");
    sandbox.write(
        "r.bzl",
        "load('@gone//:x.bzl', 'GoInfo', 'helper')
load('@rules_cc//cc:find_cc_toolchain.bzl', 'use_cc_toolchain')
renamed = helper
r = rule(lambda ctx: helper(), attrs = {'a': attr.label(providers = [GoInfo])}, toolchains = use_cc_toolchain())",
    );
    assert_eq!(rule(&sandbox, &[])["status"], "exact");
}

#[test]
fn a_failure_names_the_guess_behind_it() {
    insta::assert_snapshot!(running("if not X:\n  fail('no X')").bzlgen(&["expand"]));
}
