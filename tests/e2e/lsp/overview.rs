//! The outline, the search for symbols, and inlay hints.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::editor::{Editor, items};
use super::{editing, workspace};
use crate::sandbox::BZLGEN;

fn tree(symbols: &Value) -> String {
    let line = |it: &Value| {
        let children = tree(&it["children"])
            .lines()
            .map(|line| format!("  {line}\n"))
            .collect::<Vec<_>>();
        format!(
            "{}: {}\n{}",
            it["name"].as_str().unwrap(),
            it["detail"].as_str().unwrap(),
            children.concat()
        )
    };
    items(symbols).iter().map(line).collect()
}

fn listed(editor: &Editor, symbols: &Value) -> String {
    let line = |it: &Value| {
        let place = editor.show_location(&it["location"]);
        format!(
            "{} in {} at {}",
            it["name"],
            it["containerName"],
            place.lines().next().unwrap()
        )
    };
    items(symbols)
        .iter()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// The lines that have hints, with the hints in place.
fn hinted(editor: &mut Editor, file: &str) -> String {
    let hints = editor.request("textDocument/inlayHint", &editor.about(file));
    let edit = |it: &Value| {
        let range = json!({"start": it["position"], "end": it["position"]});
        json!({"range": range, "newText": format!("«{}»", it["label"].as_str().unwrap())})
    };
    let text = editor.edited(file, &items(&hints).iter().map(edit).collect::<Vec<_>>());
    text.lines()
        .filter(|line| line.contains('«'))
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn the_outline_has_each_target_under_its_call() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    let outline = editor.request("textDocument/documentSymbol", &editor.about("shapes/BUILD"));
    assert_snapshot!(tree(&outline), @r"
    kernel(area): 2 targets
      area_cpu: filegroup rule
      area_gpu: filegroup rule
    hidden: filegroup rule
    ");

    let mut plain = Editor::start_with(
        sandbox.command(BZLGEN).arg("lsp"),
        &sandbox.root,
        &json!({}),
    );
    let outline = plain.request("textDocument/documentSymbol", &plain.about("shapes/BUILD"));
    assert_snapshot!(listed(&plain, &outline), @r#"
    "area_cpu" in "kernel(area)" at shapes/BUILD:3 kernel(
    "area_gpu" in "kernel(area)" at shapes/BUILD:3 kernel(
    "hidden" in null at shapes/BUILD:8 filegroup(name = "hidden")
    "#);
}

#[test]
fn the_search_puts_the_best_match_first() {
    let sandbox = workspace(&[("a/BUILD", "filegroup(name = 'a_real_gpu')")]);
    let mut editor = Editor::start(&sandbox);
    let found = editor.request("workspace/symbol", &json!({"query": "AREA_gpu"}));
    assert_snapshot!(listed(&editor, &found), @r#"
    "area_gpu" in "//shapes kernel(area)" at shapes/BUILD:3 kernel
    "a_real_gpu" in "//a filegroup(a_real_gpu)" at a/BUILD:1 filegroup
    "#);
    let found = editor.request("workspace/symbol", &json!({"query": "app:f"}));
    assert_snapshot!(listed(&editor, &found), @r#""//app:fast" in "//app user(fast)" at app/BUILD:5 user"#);
}

#[test]
fn hints_count_the_targets_of_each_call_that_loads() {
    let build = r"load('//tools:defs.bzl', 'kernel')
load('@gpu//:defs.bzl', 'ON', 'far')
load(':defs.bzl', 'idle', 'symbolic')
kernel(name = 'a', backends = ['x', 'y'])
kernel(name = 'failing', backends = [])
[kernel(name = it, backends = ['x'] if ON else ['y']) for it in ['b', 'c', 'd']]
idle()
far(name = 'e')
symbolic(name = 'f')
filegroup(name = 'plain')
";
    let defs = "def idle():\n    pass\ndef _impl(name, visibility):\n    native.filegroup(name = name)\nsymbolic = macro(implementation = _impl, finalizer = True)\n";
    let sandbox = workspace(&[
        ("MODULE.bazel", "bazel_dep(name = 'gpu', version = '1')"),
        ("x/BUILD", build),
        ("x/defs.bzl", defs),
    ]);
    assert_snapshot!(hinted(&mut Editor::start(&sandbox), "x/BUILD"), @r"
    kernel(«2 targets»name = 'a', backends = ['x', 'y'])
    [kernel(«3 targets, guessed»name = it, backends = ['x'] if ON else ['y']) for it in ['b', 'c', 'd']]
    idle(«0 targets, perhaps more»)
    far(«not expanded»name = 'e')
    symbolic(«1 target, guessed»name = 'f')
    ");
}

#[test]
fn each_test_case_says_whether_it_passes_with_the_unsaved_macro() {
    let tests = r#"load(":defs.bzl", "kernel")

def test_needs_a_backend(t):
    t.fails(lambda: kernel(name = "k", backends = []), "needs a backend")

def test_names(t):
    kernel(name = "k", backends = ["x"])
    t.equals(list(native.existing_rules()), ["k_x"])
"#;
    let file = "tools/defs.test.bzl";
    let sandbox = workspace(&[(file, tests)]);
    let mut editor = Editor::start(&sandbox);
    editor.open(file);
    assert_eq!(editor.diagnostics(file), "");
    assert_eq!(hinted(&mut editor, file).matches("«passes»").count(), 2);
    editor.heard.clear();
    editor.edit("tools/defs.bzl", r#""_""#, r#""-""#);
    assert_snapshot!(editor.expect(file, Some("error")), @r#"
    tools/defs.test.bzl:8 t.equals(list(native.existing_rules()), ["k_x"])
      error[test]: the values differ
      note: the difference:
      --- expected
      +++ actual
      -["k_x"]
      +["k-x"]
    "#);
    editor.diagnostics("tools/defs.bzl");
    assert_snapshot!(hinted(&mut editor, file), @r"
    def test_needs_a_backend(t):«passes»
    def test_names(t):«fails»
    ");
    editor.wait_to_hear("workspace/inlayHint/refresh");
}
