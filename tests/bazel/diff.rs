//! `bzlgen diff` against two runs of real Bazel.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::checkout::Checkout;
use crate::sandbox::{Run, project};

const MACROS: &str = r#"
def suite(name, srcs):
    for backend in ["cpu", "gpu"]:
        native.filegroup(
            name = name + "_" + backend,
            srcs = srcs + select({"//:fast": [], "//conditions:default": ["slow.txt"]}),
            tags = [backend, "suite"],
        )
"#;
const ROOT: &str = r#"
config_setting(name = "fast", values = {"compilation_mode": "opt"})
filegroup(name = "respelled", srcs = ["x"], tags = ["a", "b"])
filegroup(name = "reordered", srcs = ["x", "y"])
filegroup(name = "rekinded")
genrule(name = "script", outs = ["out"], cmd = """one
two""")
"#;
const USER: &str = "load('//:macros.bzl', 'suite')\nsuite('s', ['a.txt'])\nfilegroup(name = 'all_text', srcs = glob(['*.txt']))";

fn by_label(lines: &str) -> BTreeMap<String, Value> {
    let objects = lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    objects
        .map(|object| (object["label"].as_str().unwrap().to_owned(), object))
        .collect()
}

fn agrees_with(major: &str, version: &str) {
    let checkout = Checkout::new(&[
        ("MODULE.bazel", ""),
        ("WORKSPACE", ""),
        ("BUILD", ROOT),
        ("macros.bzl", MACROS),
        ("kept/BUILD", USER),
        ("kept/a.txt", ""),
        ("gone/BUILD", USER),
        ("gone/a.txt", ""),
    ]);
    let tool = |name: &str| {
        checkout
            .0
            .command(project().join("tools").join(name).as_str())
    };
    let ask_bazel = || Run::of(tool("bazel-oracle").args([major, ".", "//..."]));
    let before = ask_bazel();
    checkout.git("mv gone moved");
    checkout.0.write("kept/untracked.txt", "");
    checkout.edit("macros.bzl", "\"gpu\"", "\"tpu\"");
    checkout.edit("macros.bzl", "[], ", "[name + \".fast\"], ");
    checkout.edit(
        "BUILD",
        r#"["x"], tags = ["a", "b"]"#,
        r#"["//:x"], tags = ["b", "a"]"#,
    );
    checkout.edit("BUILD", r#""x", "y""#, r#""y", "x""#);
    checkout.edit(
        "BUILD",
        r#"filegroup(name = "rekinded")"#,
        r#"test_suite(name = "rekinded")"#,
    );
    checkout.edit("BUILD", "\n", "\r\n");
    let after = ask_bazel();
    Run::of(tool("offline-bazel").args([major, "--noworkspace_rc", "clean", "--expunge"]));

    let (before, after) = (by_label(&before.success()), by_label(&after.success()));
    let ours = by_label(
        &checkout
            .diff(&format!("--output=jsonl --bazel-version={version}"))
            .success(),
    );
    let differing: BTreeSet<_> = before
        .keys()
        .chain(after.keys())
        .filter(|label| before.get(*label) != after.get(*label))
        .collect();
    assert!(differing.len() > 10 && !differing.contains(&"//:fast".to_owned()));
    assert_eq!(ours.keys().collect::<BTreeSet<_>>(), differing);
    for (label, change) in &ours {
        let attrs = |rules: &BTreeMap<String, Value>| {
            rules
                .get(label)
                .map_or(json!({}), |rule| rule["attrs"].clone())
        };
        let mut patched = attrs(&before);
        for (name, values) in change["attrs"].as_object().unwrap() {
            assert_eq!(
                patched.as_object_mut().unwrap().remove(name).as_ref(),
                values.get("before"),
                "{label}"
            );
            if let Some(value) = values.get("after") {
                patched[name] = value.clone();
            }
        }
        assert_eq!(patched, attrs(&after), "{label}");
    }
}

#[test]
fn names_what_differs_between_two_runs_of_bazel_7() {
    agrees_with("7", "7.7.1");
}

#[test]
fn names_what_differs_between_two_runs_of_bazel_8() {
    agrees_with("8", "8.7.0");
}

#[test]
fn names_what_differs_between_two_runs_of_bazel_9() {
    agrees_with("9", "9.0.0");
}
