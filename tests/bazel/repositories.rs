//! bzlgen finds what Bazel has fetched or vendored, and names repositories as Bazel does.

use crate::fixture::{Bazel, Mode, assert_contains};
use crate::sandbox::Sandbox;

const MAIN: &str = r#"
module(name = "top", repo_name = "self")
bazel_dep(name = "middle", repo_name = "mid")
local_path_override(module_name = "middle", path = "middle")
local_path_override(module_name = "bottom", path = "bottom")
use_repo(use_extension("//:generate.bzl", "generate"), own = "first")
use_repo(use_extension("@mid//:generate.bzl", "generate"), theirs = "second")
use_repo_rule("//:generate.bzl", "repo")(name = "direct")
"#;

const MIDDLE: &str = r#"
module(name = "middle")
bazel_dep(name = "bottom", repo_name = "low")
use_repo(use_extension("//:generate.bzl", "generate"), "first")
"#;

/// These rules run a program, so only Bazel makes their repositories.
const GENERATE: &str = r#"
def _repo(ctx):
    ctx.execute(["true"])
    ctx.file("BUILD")
    ctx.file("v.bzl", "V = [Label('//:own')] + [Label('@%s//:sibling' % name) for name in {}]".format(ctx.attr.sees))

repo = repository_rule(_repo, attrs = {"sees": attr.string_list()})

def _generate(_):
    repo(name = "first", sees = ["second"])
    repo(name = "second", sees = ["first"])

generate = module_extension(_generate)
"#;

const BUILD: &str = r#"
load("@direct//:v.bzl", DIRECT = "V")
load("@mid//:v.bzl", MID = "V")
load("@own//:v.bzl", OWN = "V")
load("@theirs//:v.bzl", THEIRS = "V")

[
    filegroup(name = "{} {}".format(group, label).replace("/", "_").replace(":", "_"))
    for group, labels in {"direct": DIRECT, "mid": MID, "own": OWN, "theirs": THEIRS}.items()
    for label in labels
]

filegroup(name = "all_of_them", srcs = MID + OWN + DIRECT + ["@self//:x"])
"#;

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

fn agrees_with_bazel(mode: Mode, version: &str) {
    let files = [
        ("MODULE.bazel", MAIN),
        ("BUILD", BUILD),
        ("generate.bzl", GENERATE),
        ("middle/MODULE.bazel", MIDDLE),
        ("middle/BUILD", ""),
        ("middle/generate.bzl", GENERATE),
        (
            "middle/v.bzl",
            "load('@first//:v.bzl', F = 'V')\nload('@low//:v.bzl', L = 'V')\nV = F + L + [Label(':m')]",
        ),
        ("bottom/MODULE.bazel", "module(name = 'bottom')"),
        ("bottom/BUILD", ""),
        ("bottom/v.bzl", "V = [Label('@bottom//:b')]"),
    ];
    let bazel = Bazel::plain(mode, Sandbox::new(&files));
    let expand = |flags: &[&str]| {
        bazel.sandbox.bzlgen(
            &[
                &["expand", "--strict", "--bazel-version", version, "//:all"],
                flags,
            ]
            .concat(),
        )
    };
    expand(&[]).failure();

    // The targets' names hold canonical names.
    let labels = bazel.run(&["query", "//:all"]).success();
    let base = format!(
        "--output-base={}",
        bazel.run(&["info", "output_base"]).success().trim()
    );
    assert_eq!(
        sorted(&expand(&[&base, "--output=label"]).success()),
        sorted(&labels)
    );

    // An attribute shows the main module's name for a repository, if it has one.
    let queried = bazel
        .run(&["query", "--output=build", "//:all_of_them"])
        .success();
    let list = queried
        .split_once("srcs = ")
        .unwrap()
        .1
        .split_once(",\n")
        .unwrap()
        .0;
    assert_contains(
        &expand(&[&base, "--output=jsonl"]).success(),
        &list.replace("@@", "@").replace(", ", ","),
    );

    bazel
        .run(&[
            "vendor",
            "--vendor_dir=vendor",
            "--repo=@own",
            "--repo=@theirs",
            "--repo=@direct",
        ])
        .success();
    let first = if mode == Mode::Bzlmod7 {
        "middle~~generate~first"
    } else {
        "middle++generate+first"
    };
    bazel
        .run(&[
            "vendor",
            "--vendor_dir=vendor",
            &format!("--repo=@@{first}"),
        ])
        .success();
    assert_eq!(
        sorted(&expand(&["--output=label"]).success()),
        sorted(&labels)
    );
}

#[test]
fn agrees_with_bazel_7() {
    agrees_with_bazel(Mode::Bzlmod7, "7.7.1");
}

#[test]
fn agrees_with_bazel_8() {
    agrees_with_bazel(Mode::Bzlmod8, "8.7.0");
}

#[test]
fn agrees_with_bazel_9() {
    agrees_with_bazel(Mode::Bzlmod9, "9.0.0");
}
