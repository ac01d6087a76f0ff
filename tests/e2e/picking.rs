//! `expand` starts from what the user sees: a call's name, a line, or a file.

use crate::sandbox::Sandbox;

const BUILD: &str = r#"load(":m.bzl", "final", "helper", "pair")

pair(
    name = "ops",
    srcs = ["a.txt"],
    tags = helper(name = "inner"),
)

[pair(name = size + "_ops") for size in ["small", "large"]]

genrule(name = "gen", srcs = ["a.txt"], outs = ["out.txt"], cmd = "")

filegroup(name = "user", srcs = ["out.txt"], tags = ["x"])

final(name = "last")
"#;

const MACROS: &str = r#"def pair(name, **kwargs):
    for backend in ["cpu", "gpu"]:
        native.filegroup(name = backend + "_" + name, **kwargs)

def helper(name):
    return [name]

final = macro(implementation = lambda name, visibility: native.filegroup(name = name + "_all"), finalizer = True)
"#;

fn workspace() -> Sandbox {
    Sandbox::new(&[
        ("MODULE.bazel", ""),
        ("my pkg/BUILD", BUILD),
        ("my pkg/m.bzl", MACROS),
        ("my pkg/a.txt", ""),
    ])
}

#[test]
fn finds_the_targets_that_are_meant() {
    let sandbox = workspace();
    for (patterns, names) in [
        (&["//my pkg:ops"][..], "cpu_ops gpu_ops"),
        (&["//my pkg:small_ops"], "cpu_small_ops gpu_small_ops"),
        (&["//my pkg:ops", "-//my pkg:gpu_ops"], "cpu_ops"),
        (&["my pkg/BUILD:5"], "cpu_ops gpu_ops"),
        (&["//my pkg:BUILD:11"], "gen"),
        (&["./my pkg/BUILD:13:1"], "user"),
        (
            &["//...", "-my pkg/BUILD:9", "-//my pkg:ops"],
            "gen last_all user",
        ),
        (&["my pkg/a.txt"], "cpu_ops gen gpu_ops"),
        (&["./my pkg/a.txt"], "cpu_ops gen gpu_ops"),
        (&["//my pkg:last"], "last_all"),
        (&["my pkg/BUILD:15"], "last_all"),
        (&["//my pkg:out.txt"], "gen user"),
    ] {
        let labels = sandbox.bzlgen(&[&["expand", "--output=label", "--"], patterns].concat());
        let found = labels.success().replace("//my pkg:", "");
        assert_eq!(found.trim().replace('\n', " "), names, "{patterns:?}");
    }
}

#[test]
fn says_what_is_near_when_nothing_is_meant() {
    let sandbox = workspace();
    for (pattern, words) in [
        ("//my pkg:opz", "did you mean `ops`?"),
        ("//my pkg:inner", "no such target"),
        ("my pkg/BUILD:8", "the nearest call is on line 9"),
        ("my pkg/BUILD.bazel:3", "that of //my pkg is my pkg/BUILD"),
        ("../BUILD:3", "outside the workspace"),
    ] {
        let error = sandbox.bzlgen(&["expand", pattern]).failure();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn narrows_the_attributes() {
    let run = workspace().bzlgen(&["expand", "//my pkg:user", "--attr=tags,data", "--attr=scrs"]);
    insta::assert_snapshot!(run, @r#"
    exit: 0
    --- stdout
    # //my pkg (exact)

    filegroup(
        name = "user",
        tags = ["x"],
    )
    --- stderr
    warning: no rule here has an attribute `scrs`
     |
     = help: did you mean `srcs`?
    "#);
}
