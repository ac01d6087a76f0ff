//! Seeded property tests of loading, through the library.

use std::collections::BTreeSet;

use bzlgen::Workspace;
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::sandbox::Sandbox;

const RULE: &str = r#"r = rule(lambda ctx: [], attrs = {
    "text": attr.string(), "texts": attr.string_list(), "labels": attr.label_list(), "table": attr.string_dict(),
})
"#;

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn load(files: &[(&str, &str)]) -> Result<bzlgen::Package, bzlgen::Diagnostic> {
    let sandbox = Sandbox::new(
        &[
            &[
                ("WORKSPACE", ""),
                (".bazelversion", "7.7.1"),
                ("p/rule.bzl", RULE),
            ],
            files,
        ]
        .concat(),
    );
    Workspace::open(&sandbox.root)?.package("//p")
}

/// The strings that `expression` gives in a BUILD file, after `setup`.
fn strings(setup: &str, expression: &str, files: &[(&str, &str)]) -> Vec<String> {
    let build = format!("load(':rule.bzl', 'r')\n{setup}\nr(name = 't', texts = {expression})");
    let rule: serde_json::Value = serde_json::from_str(
        &load(&[files, &[("p/BUILD", &build)]].concat())
            .unwrap()
            .to_jsonl(),
    )
    .unwrap();
    serde_json::from_value(rule["attrs"]["texts"].clone()).unwrap()
}

/// Any text, as a literal made of octal escapes alone.
fn literal() -> impl Strategy<Value = String> + Clone {
    vec(
        select(vec![
            "a",
            " ",
            "\"",
            "'",
            "\\",
            "\n",
            "\r",
            "\t",
            "é",
            "\0",
            "#",
            "%",
            "@starlark-rust: typecheck",
        ]),
        0..8,
    )
    .prop_map(|pieces| {
        format!(
            "'{}'",
            pieces
                .concat()
                .bytes()
                .fold(String::new(), |text, byte| text + &format!("\\{byte:03o}"))
        )
    })
}

fn label_list() -> impl Strategy<Value = String> + Clone {
    let labels = select(vec![
        "a", ":@b", "d/é", ":t", "//q", "//q:r", "//q/q", "//:x", "@r", "@r//a:a", "@r//:s", ":...",
    ]);
    btree_set(labels, 0..4)
        .prop_map(|labels| format!("{:?}", labels.into_iter().collect::<Vec<_>>()))
}

/// Plain values and selects of them, joined by `operator`.
fn configurable(
    value: impl Strategy<Value = String> + Clone + 'static,
    operator: &'static str,
) -> impl Strategy<Value = String> {
    let cases = (value.clone(), value.clone())
        .prop_map(|(a, b)| format!("select({{':c': {a}, '//conditions:default': {b}}})"));
    let default = value
        .clone()
        .prop_map(|only| format!("select({{'//conditions:default': {only}}})"));
    prop_oneof![
        value.clone(),
        (
            prop_oneof![cases.clone(), default.clone()],
            vec(prop_oneof![value, cases, default], 0..3)
        )
            .prop_map(move |(first, rest)| [vec![first], rest].concat().join(operator))
    ]
}

/// Matching as the documentation describes it, by trying every split.
fn matches(pattern: &[&str], path: &[&str]) -> bool {
    fn name_matches(pattern: &str, name: &str) -> bool {
        match pattern.split_once('*') {
            None => pattern == name,
            Some((head, rest)) => name
                .strip_prefix(head)
                .is_some_and(|name| (0..=name.len()).any(|at| name_matches(rest, &name[at..]))),
        }
    }
    match (pattern, path) {
        (["**", rest @ ..], _) => (0..=path.len()).any(|skipped| matches(rest, &path[skipped..])),
        ([segment, rest @ ..], [name, inner @ ..]) => {
            name_matches(segment, name) && matches(rest, inner)
        }
        _ => pattern.is_empty() && path.is_empty(),
    }
}

/// A depset's order as the documentation describes it. Each set is its items and the indices of
/// earlier sets.
fn flatten(sets: &[(Vec<u8>, Vec<usize>)], index: usize, is_preorder: bool) -> Vec<String> {
    let direct: Vec<_> = sets[index].0.iter().map(u8::to_string).collect();
    let inner = sets[index]
        .1
        .iter()
        .filter(|_| index > 0)
        .flat_map(|child| flatten(sets, child % index, is_preorder))
        .collect();
    let mut seen = BTreeSet::new();
    (if is_preorder {
        [direct, inner]
    } else {
        [inner, direct]
    })
    .concat()
    .into_iter()
    .filter(|item| seen.insert(item.clone()))
    .collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn printed_build_text_loads_back(
        text in configurable(literal(), " + "),
        texts in configurable(vec(literal(), 0..3).prop_map(|items| format!("[{}]", items.join(","))), " + "),
        labels in configurable(label_list(), " + "),
        table in configurable((literal(), literal()).prop_map(|(key, value)| format!("{{{key}: {value}}}")), " | "),
    ) {
        let header = "load(':rule.bzl', 'r')\n";
        let build = format!("{header}r(name = 't', text = {text}, texts = {texts}, labels = {labels}, table = {table})");
        let first = load(&[("p/BUILD", &build)]).unwrap();
        let second = load(&[("p/BUILD", &format!("{header}{}", first.to_build()))]).unwrap();
        prop_assert_eq!(first.to_jsonl(), second.to_jsonl());
    }

    #[test]
    fn glob_finds_what_matches(
        paths in btree_set("([ab]/){0,3}[xy]{1,3}", 1..12),
        include in vec(select(vec!["**", "*", "a", "b", "x*", "*y", "x*y*"]), 1..4),
        exclude in vec(select(vec!["**", "*", "a", "x*", "yy"]), 2..4),
    ) {
        let files: Vec<_> = paths.iter().map(|path| format!("p/{path}")).collect();
        let call = format!("glob(['{}'], exclude = ['BUILD', 'rule.bzl', 'b/{}'])", include.join("/"), exclude.join("/"));
        let found = strings("", &call, &files.iter().map(|file| (file.as_str(), "")).collect::<Vec<_>>());
        let expected = paths.into_iter().filter(|path| {
            let path: Vec<_> = path.split('/').collect();
            // A file is no folder, so a final `**` must match at least its name.
            let include = if include.ends_with(&["**"]) { [&include[..], &["*"]].concat() } else { include.clone() };
            matches(&include, &path) && !matches(&[&["b"], &exclude[..]].concat(), &path)
        });
        prop_assert_eq!(found, expected.collect::<Vec<_>>());
    }

    #[test]
    fn depsets_keep_their_order(
        sets in vec((vec(0..12_u8, 0..4), vec(0..8_usize, 0..3)), 1..8),
        order in select(vec!["default", "postorder", "preorder", "topological"]),
    ) {
        let setup = sets.iter().enumerate().fold(String::new(), |text, (index, (items, children))| {
            let children: Vec<_> = children.iter().filter(|_| index > 0).map(|child| format!("d{}", child % index)).collect();
            text + &format!("d{index} = depset({items:?}, order = '{order}', transitive = [{}])\n", children.join(","))
        });
        let last = sets.len() - 1;
        let found = strings(&setup, &format!("[str(x) for x in d{last}.to_list()]"), &[]);
        let expected = if order == "topological" {
            // The reverse of a postorder walk from right to left.
            let mirrored = sets.iter().map(|(items, children)| {
                let unique = items.iter().enumerate().filter(|(at, item)| !items[..*at].contains(item)).map(|(_, item)| *item);
                (unique.rev().collect(), children.iter().rev().copied().collect())
            });
            flatten(&mirrored.collect::<Vec<_>>(), last, false).into_iter().rev().collect()
        } else {
            flatten(&sets, last, order == "preorder")
        };
        prop_assert_eq!(found, expected);
    }
}
