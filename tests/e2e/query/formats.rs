//! What the formats for tools say where Bazel's answer cannot be the judge.

use serde_json::Value;

use super::beyond_bazel::{plain_clone, transcript};
use crate::sandbox::Sandbox;

#[test]
fn an_unexpanded_call_is_a_rule_and_an_unknown_target_is_a_file() {
    let query = "//pkg:far + @absent//deep:thing";
    let sandbox = plain_clone();
    let json = "--output=streamed_jsonproto";
    insta::assert_snapshot!(transcript(
        &sandbox,
        &[&[query, "--output=xml"], &[query, json]]
    ));
}

#[test]
fn the_known_part_of_a_value_is_shown_with_a_warning() {
    let build = "load('@absent//:defs.bzl', 'MORE')\n\
        genrule(name = 'g', srcs = ['a'] + MORE, outs = ['o'], cmd = MORE)";
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'absent')"),
        ("BUILD", build),
    ]);
    insta::assert_snapshot!(transcript(&sandbox, &[&["//:g", "--output=xml"]]));
}

/// The hash of the rule's attributes, and that of the code that defines it.
fn hashes(sandbox: &Sandbox) -> [String; 2] {
    let flags = [
        "--output=streamed_jsonproto",
        "--proto:include_synthetic_attribute_hash",
    ];
    let line = sandbox
        .bzlgen(&["query", "//:t", flags[0], flags[1]])
        .success();
    let target: Value = serde_json::from_str(&line).unwrap();
    ["$internal_attr_hash", "$rule_implementation_hash"].map(|name| {
        let mut attributes = target["rule"]["attribute"].as_array().unwrap().iter();
        let attribute = attributes.find(|it| it["name"] == name).unwrap();
        attribute["stringValue"].as_str().unwrap().to_owned()
    })
}

#[test]
fn a_hash_changes_with_what_it_covers_and_with_nothing_else() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", ""),
        ("BUILD", "load(':r.bzl', 'r')\nr(name = 't')"),
        ("r.bzl", "load(':deep.bzl', 'run')\nr = rule(run)"),
        ("deep.bzl", "def run(ctx): return []"),
    ]);
    let mut before = hashes(&sandbox);
    for (file, text, expected) in [
        (
            "BUILD",
            "load(':r.bzl', 'r')\n\n\nr(name = 't')",
            [false, false],
        ),
        (
            "BUILD",
            "load(':r.bzl', 'r')\nr(name = 't', tags = ['x'])",
            [true, false],
        ),
        ("deep.bzl", "def run(ctx): return None", [true, true]),
    ] {
        sandbox.write(file, text);
        let after = hashes(&sandbox);
        assert_eq!([0, 1].map(|at| before[at] != after[at]), expected, "{text}");
        before = after;
    }
}

#[test]
fn many_selects_in_one_attribute_are_flattened_without_multiplying_them() {
    let build = "load(':m.bzl', 'm')\nm()";
    let code = "def m():\n  table = {}\n  for n in range(40):\n    \
        table |= select({':a%d' % n: {'k%d' % n: 'a'}, ':b%d' % n: {}})\n  \
        native.genrule(name = 't', outs = ['o'], exec_properties = table)";
    let sandbox = Sandbox::new(&[("MODULE.bazel", ""), ("BUILD", build), ("m.bzl", code)]);
    let xml = sandbox.bzlgen(&["query", "//:t", "--output=xml"]).success();
    assert_eq!(xml.matches("<pair>").count(), 40);
}
