//! What is built step by step gives the same result in its lean form, and fits in little memory.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Copying at each step would take several times this.
const SETTINGS: &str = "[limits]\nmemory_mib = 32";

/// The attributes of the target that `body` declares.
fn attributes(body: &str) -> Value {
    let sandbox = Sandbox::new(&[
        ("WORKSPACE", ""),
        ("bzlgen.toml", SETTINGS),
        ("BUILD", "load(':m.bzl', 'm')\nm()"),
        ("m.bzl", &format!("load('@gone//:x.bzl', 'MORE')\n{body}")),
    ]);
    let line = sandbox.bzlgen(&["expand", "--output=jsonl"]).success();
    serde_json::from_str::<Value>(&line).unwrap()["attrs"].take()
}

fn result(function: &str) -> String {
    let body =
        format!("{function}\ndef m(): native.filegroup(name = 't', output_group = repr(f()))");
    attributes(&body)["output_group"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_string_that_a_loop_builds_leaves_no_garbage() {
    let function =
        "def f():\n  s = ''\n  for i in range(6000):\n    s += 'x' * 80\n  return len(s)";
    assert_eq!(result(function), "480000");
}

#[test]
fn such_a_string_is_a_string_wherever_it_is_read() {
    for (steps, expected) in [
        (
            "t = s\n  s += 'y'\n  return len(t), len(s), type(s), s[-2:], {s: 1}[t + 'y']",
            r#"(300, 301, "string", "xy", 1)"#,
        ),
        (
            "return s.count('x'), s == 'x' * 300, 'x' in s, dict(s = s)['s'][:1], len('%s' % s)",
            r#"(300, True, True, "x", 300)"#,
        ),
        (
            "s += select({'//:a': 'b'})\n  return type(s)",
            r#""select""#,
        ),
        ("s += MORE\n  return s[298:]", r#""xx<unknown MORE>""#),
        ("s = [1]\n  t = s\n  s += [2]\n  return t", "[1, 2]"),
        ("s, t = s[:1], 2\n  return s", r#""x""#),
        ("s *= 2\n  return len(s)", "600"),
        ("return len((lambda: s)())", "300"),
        ("return [s for s in [1]]", "[1]"),
    ] {
        let function =
            format!("def f():\n  s = ''\n  for _ in range(300):\n    s += 'x'\n  {steps}");
        assert_eq!(result(&function), expected, "{steps}");
    }
}

#[test]
fn a_long_concatenation_keeps_its_order() {
    for operand in ["select({'//:a': []})", "MORE"] {
        let attributes = attributes(&format!(
            "def m():\n  all = []\n  for i in range(3000):\n    all += {operand}\n    all += ['f%d' % i]\n  native.filegroup(name = 't', srcs = all)"
        ));
        let parts = attributes["srcs"]["select"].as_array().unwrap();
        let items = parts.iter().filter_map(|part| part["value"].get(0));
        assert!(
            items
                .cloned()
                .eq((0..3000).map(|at| json!(format!("//:f{at}")))),
            "{operand}"
        );
    }
}

#[test]
fn two_spellings_of_a_condition_are_one_branch_in_a_large_select() {
    let attributes = attributes(
        "def m():\n  cases = {':c%d' % i: [] for i in range(100)} | {'//:c7': ['last']}\n  native.filegroup(name = 't', srcs = select(cases))",
    );
    let cases = attributes["srcs"]["select"][0]["cases"]
        .as_object()
        .unwrap();
    assert_eq!((cases.len(), &cases["//:c7"]), (100, &json!(["//:last"])));
}

#[test]
fn a_workspace_file_sees_the_repositories_so_far() {
    let sandbox = Sandbox::new(&[
        ("WORKSPACE", "load(':m.bzl', 'm')\nm()"),
        ("bzlgen.toml", SETTINGS),
        ("BUILD", ""),
        ("real/WORKSPACE", ""),
        ("real/BUILD", "filegroup(name = 't')"),
        (
            "m.bzl",
            "def m():\n  for i in list(range(2000)) + [5]:\n    if 'r%d' % i not in native.existing_rules():\n      native.local_repository(name = 'r%d' % i, path = 'gone')\n  \
            if len(native.existing_rules().keys()) == 2001 and native.existing_rule('r5')['kind'] == 'local_repository':\n    native.local_repository(name = 'real', path = 'real')",
        ),
    ]);
    assert_eq!(
        sandbox
            .bzlgen(&["expand", "--output=label", "@real//..."])
            .success(),
        "@real//:t\n"
    );
}
