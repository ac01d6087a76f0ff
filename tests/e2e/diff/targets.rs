//! What is said of each target and package.

use insta::assert_snapshot;

use super::{MODULE, ONE};
use crate::checkout::Checkout;
use crate::sandbox::{BZLGEN, Run};

const BEFORE: &str = r#"
filegroup(name = "gone")
filegroup(name = "same", srcs = ["a"])
filegroup(name = "items", srcs = ["a", "b", "c"], tags = [], testonly = True)
filegroup(name = "order", srcs = ["a", "b", "c"])
filegroup(name = "twice", srcs = ["a"], features = ["x"])
filegroup(name = "kind", srcs = ["a"])
filegroup(name = "branches", srcs = ["a"] + select({":x": ["b"], ":y": ["c"], "//conditions:default": []}))
filegroup(name = "now_configurable", srcs = ["a"])
sh_test(name = "keys", srcs = ["a.sh"], env = {"A": "1", "B": "2"})
genrule(name = "script", outs = ["o"], cmd = "one\ntwo\nthree")
"#;
const AFTER: &str = r#"
filegroup(name = "new", srcs = ["a", "b"])
filegroup(name = "same", srcs = [":a"])  # Only the spelling differs.
filegroup(name = "items", srcs = ["a", "c", "d", "e"], tags = ["t"], features = [])
filegroup(name = "order", srcs = ["c", "a", "b"])
filegroup(name = "twice", srcs = ["a"], features = ["x", "x"])
sh_library(name = "kind", srcs = ["a"])
filegroup(name = "branches", srcs = ["a"] + select({":x": ["b", "d"], ":z": [], "//conditions:default": ["c"]}))
filegroup(name = "now_configurable", srcs = ["a"] + select({":x": ["b"]}))
sh_test(name = "keys", srcs = ["a.sh"], env = {"A": "é\"", "C": "3"})
genrule(name = "script", outs = ["o"], cmd = "one\n2\nthree")
"#;

fn every_kind_of_edit() -> Checkout {
    let checkout = Checkout::new(&[MODULE, (".bazelversion", "7.7.1"), ("p/BUILD", BEFORE)]);
    checkout.0.write("p/BUILD", AFTER);
    checkout
}

#[test]
fn text_goes_item_by_item() {
    assert_snapshot!(every_kind_of_edit().diff(""));
}

#[test]
fn jsonl_has_each_value_and_item() {
    let lines = every_kind_of_edit().diff("--output=jsonl").success();
    for line in lines.lines() {
        serde_json::from_str::<serde_json::Value>(line).unwrap();
    }
    assert_snapshot!(lines);
}

#[test]
fn exit_code_is_only_on_request() {
    let checkout = Checkout::new(&[MODULE, ("BUILD", ONE)]);
    assert_eq!(
        checkout.diff("--exit-code").success(),
        "No target differs in 1 package.\n"
    );
    checkout.edit("BUILD", "one", "two");
    assert_eq!(
        (checkout.diff("").code, checkout.diff("--exit-code").code),
        (Some(0), Some(1))
    );
}

#[test]
fn colour_respects_no_color() {
    let checkout = every_kind_of_edit();
    let is_coloured = |variables: &[&str]| {
        let mut command = checkout.command(BZLGEN);
        Run::of(
            command
                .arg("diff")
                .envs(variables.iter().map(|name| (name, "1"))),
        )
        .success()
        .contains('\x1b')
    };
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
    assert!(!is_coloured(&[]));
}

#[test]
fn a_pattern_need_match_on_only_one_side() {
    let checkout = Checkout::new(&[
        MODULE,
        ("old/old/BUILD", "filegroup(name = 'old')"),
        ("both/BUILD", ONE),
    ]);
    checkout.git("rm -r old");
    checkout.0.write("new/deep/BUILD", ONE);
    checkout.edit("both/BUILD", "'t'", "'u'");
    assert_eq!(
        checkout.labels("-- //old/... //new/..."),
        "//new/deep:t //old/old:old"
    );
    assert_eq!(
        checkout.labels("-- old/old //new/deep:all"),
        "//new/deep:t //old/old:old"
    );
    assert_eq!(checkout.labels("-- //both:t"), "//both:t");
    assert_eq!(checkout.labels("-- //both:all -//both:t"), "//both:u");
    assert_eq!(checkout.labels("-- -//both/... -//old/..."), "//new/deep:t");
    for (pattern, error) in [
        ("//nix/...", "no package"),
        ("//nix:all", "no such package"),
        ("//both:v", "no such target"),
    ] {
        assert!(
            checkout
                .diff(&format!("-- {pattern}"))
                .failure()
                .contains(error),
            "{pattern}"
        );
    }
}

#[test]
fn a_broken_package_is_not_a_removed_one() {
    let user = "load('//:m.bzl', 'm')\nm()";
    let macros = "def m():\n    native.filegroup(name = 't')\n";
    let checkout = Checkout::new(&[
        MODULE,
        ("BUILD", ONE),
        ("m.bzl", macros),
        ("a/BUILD", user),
        ("b/BUILD", user),
        ("mended/BUILD", "fail('at first')"),
    ]);
    checkout.edit("m.bzl", "name", "nmae");
    checkout.edit("BUILD", "one", "two");
    checkout.0.write("mended/BUILD", ONE);
    assert_snapshot!(checkout.diff(""));
}

#[test]
fn a_package_that_was_always_broken_is_only_named() {
    let checkout = Checkout::new(&[MODULE, ("BUILD", ONE), ("broken/BUILD", "fail('always')")]);
    assert_snapshot!(checkout.diff(""));
    assert_eq!(checkout.diff("--exit-code").code, Some(3));
}

#[test]
fn names_changes_that_no_attribute_shows() {
    let checkout = Checkout::new(&[
        MODULE,
        (
            "BUILD",
            "load(':rule.bzl', 'mine')\npackage(default_visibility = ['//visibility:public'])\nmine(name = 't')",
        ),
        (
            "rule.bzl",
            "load(':impl.bzl', 'impl')\nmine = rule(impl, doc = 'one')",
        ),
        ("impl.bzl", "def impl(ctx):\n    return None\n"),
    ]);
    checkout.edit("impl.bzl", "None", "[]");
    checkout.edit("rule.bzl", "one", "two");
    checkout.edit("BUILD", "public", "private");
    assert_snapshot!(format!(
        "{}{}",
        checkout.diff(""),
        checkout.diff("--output=label")
    ));
}

#[test]
fn says_what_rests_on_an_absent_repository() {
    let build = "load('@absent//:a.bzl', 'FLAG')\nfilegroup(name = 't', tags = ['one'] if FLAG else ['one', 'x'])";
    let checkout = Checkout::new(&[
        ("WORKSPACE", ""),
        (".bazelversion", "7.7.1"),
        ("a/BUILD", build),
        ("b/BUILD", ONE),
    ]);
    checkout.edit("b/BUILD", "one", "two");
    // The guess bears on the answer only once its package reads a changed file.
    assert_eq!(checkout.diff("").stderr, "");
    assert!(checkout.diff("--caveats").stderr.contains("%FLAG"));
    checkout.edit("a/BUILD", "one", "two");
    let run = checkout.diff("");
    assert!(
        run.stdout
            .starts_with("~ 2 targets in 2 packages (filegroup) [1 approximate]\n"),
        "{run}"
    );
    assert!(run.stderr.contains("@absent//:a.bzl%FLAG"), "{run}");
    let lines = checkout.diff("--output=jsonl").success();
    let statuses = lines
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["status"].clone());
    assert_eq!(statuses.collect::<Vec<_>>(), ["approximate", "exact"]);
}

#[test]
fn each_side_has_its_own_settings() {
    let checkout = Checkout::new(&[
        ("MODULE.bazel", "module(name = 'one')"),
        (".bazelversion", "7.7.1"),
        ("bzlgen.toml", "[values]\n'@absent//:a.bzl%TAG' = 'one'"),
        (
            "named/BUILD",
            "filegroup(name = 't', tags = [module_name()])",
        ),
        (
            "pinned/BUILD",
            "load('@absent//:a.bzl', 'TAG')\nfilegroup(name = 't', tags = [TAG])",
        ),
        (
            "versioned/BUILD",
            "filegroup(name = 't', srcs = glob(['*.none']))",
        ),
    ]);
    checkout.edit("MODULE.bazel", "one", "two");
    checkout.edit("bzlgen.toml", "one", "two");
    checkout.edit(".bazelversion", "7.7.1", "9.0.0");
    assert_snapshot!(checkout.diff("--output=label"));
    checkout.0.write("bzlgen.toml", "nonsense");
    checkout.commit();
    checkout.0.write("bzlgen.toml", "");
    assert!(
        checkout
            .diff("")
            .failure()
            .starts_with("error: at HEAD: bzlgen.toml")
    );
}
