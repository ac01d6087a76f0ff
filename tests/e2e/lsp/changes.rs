//! No answer is stale, whatever changes and however the server learns of it.

use std::fs;

use serde_json::json;

use super::editor::Editor;
use super::{MACRO, SHAPES, editing, workspace};
use crate::checkout::Checkout;

#[test]
fn a_request_sees_a_change_on_disk_that_nobody_has_announced() {
    let sandbox = workspace(&[]);
    let mut editor = Editor::start(&sandbox);
    // The edits keep the file's length, and fall within one step of a coarse clock.
    for mark in ["-", "+", "_", "-"] {
        sandbox.write(
            "tools/defs.bzl",
            MACRO.replace(r#""_""#, &format!("'{mark}'")),
        );
        let hover = editor.hover("shapes/BUILD", "\nker|nel");
        assert!(hover.contains(&format!("area{mark}cpu")), "{hover}");
    }
}

#[test]
fn a_switch_of_branch_changes_the_diagnostics() {
    let checkout = Checkout(workspace(&[]));
    checkout.git("init --initial-branch=main");
    checkout.commit();
    checkout.git("switch --create other");
    checkout.git("mv shapes forms");
    checkout.commit();
    let mut editor = Editor::start(&checkout.0);
    editor.open("app/BUILD");
    editor.expect("app/BUILD", Some("there is no package //shapes"));
    checkout.git("switch main");
    editor.expect("app/BUILD", None);
}

#[test]
fn a_glob_sees_files_come_and_go() {
    let sandbox = workspace(&[("x/BUILD", "filegroup(name = 'a', srcs = glob(['**/*.c']))")]);
    let mut editor = Editor::start(&sandbox);
    editor.open("x/BUILD");
    editor.expect("x/BUILD", Some("error"));
    sandbox.write("x/deep/a.c", "");
    editor.expect("x/BUILD", None);
    fs::remove_file(sandbox.root.join("x/deep/a.c")).unwrap();
    editor.expect("x/BUILD", Some("error"));
}

#[test]
fn a_buffer_that_was_never_saved_makes_a_package() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    editor.edit("app/BUILD", "//shapes:", "//new/shapes:");
    editor.expect("app/BUILD", Some("no package"));
    editor.type_text("new/shapes/BUILD", SHAPES);
    editor.expect("app/BUILD", None);
    assert_eq!(editor.references("new/shapes/BUILD", "\nker|nel").len(), 1);
    editor.close("new/shapes/BUILD");
    editor.expect("app/BUILD", Some("no package"));
    assert!(!sandbox.root.join("new").exists());
}

#[test]
fn an_edit_to_a_build_file_reaches_its_links_and_the_repositories_made_from_it() {
    let rule = "def _copy(ctx):\n    ctx.file('BUILD', ctx.read(Label('//source:BUILD')))\ncopy = repository_rule(_copy)\n";
    let sandbox = workspace(&[
        (
            "MODULE.bazel",
            "use_repo_rule('//tools:copy.bzl', 'copy')(name = 'made')",
        ),
        ("tools/copy.bzl", rule),
        ("source/BUILD", "filegroup(name = 'a')"),
        ("link/README", ""),
        ("x/BUILD", "X = ['//link:a', '@made//:a']"),
    ]);
    std::os::unix::fs::symlink("../source/BUILD", sandbox.root.join("link/BUILD")).unwrap();
    let mut editor = Editor::start(&sandbox);
    for (around, tag) in [
        ("//li|nk", "one"),
        ("//li|nk", "two"),
        ("@ma|de", "three"),
        ("@ma|de", "four"),
    ] {
        editor.type_text(
            "source/BUILD",
            &format!("filegroup(name = 'a', tags = ['{tag}'])"),
        );
        let hover = editor.hover("x/BUILD", around);
        assert!(hover.contains(tag), "{hover}");
    }
}

#[test]
fn a_request_before_an_edit_is_answered_for_its_own_text_or_not_at_all() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    let mut asked = Vec::new();
    for number in 0..30 {
        editor.type_text(
            "shapes/BUILD",
            &SHAPES.replace("gpu", &format!("v{number}x")),
        );
        let params = editor.cursor("shapes/BUILD", "\nker|nel");
        asked.push((number, editor.send_request("textDocument/hover", &params)));
    }
    for (number, id) in asked {
        let response = editor.response(&id);
        let is_dropped = number < 29 && response["error"]["code"] == -32801;
        assert!(
            is_dropped || response.to_string().contains(&format!("v{number}x")),
            "{response}"
        );
    }
}

#[test]
fn an_edit_may_name_a_range() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    let position = &editor.cursor("shapes/BUILD", "gpu|")["position"];
    let change = json!({"range": {"start": position, "end": position}, "text": "2"});
    let document = json!({"uri": editor.uri("shapes/BUILD"), "version": 99});
    editor.notify(
        "textDocument/didChange",
        &json!({"textDocument": document, "contentChanges": [change]}),
    );
    assert!(
        editor
            .hover("shapes/BUILD", "\nker|nel")
            .contains("area_gpu2")
    );
}

#[test]
fn an_edit_to_a_bzl_file_reaches_all_that_use_it_in_any_way() {
    let module =
        "bazel_dep(name = 'gone')\nuse_repo_rule('//tools:make.bzl', 'make')(name = 'made')";
    let rule = "load(':of_rule.bzl', 'TAG')\ndef _make(ctx):\n    ctx.file('BUILD')\n    ctx.file('a.bzl', 'TAG = %r' % TAG)\nmake = repository_rule(_make)";
    let build = r"load('//tools:outer.bzl', 'DEEP')
load('@gone//:a.bzl', stubbed = 'TAG')
load('@made//:a.bzl', made = 'TAG')
filegroup(name = 'a', tags = [DEEP, stubbed, made, IN_PRELUDE])";
    let sandbox = workspace(&[
        ("MODULE.bazel", module),
        (
            "bzlgen.toml",
            "[stubs]\n'@gone//:a.bzl' = 'tools/stub.bzl'\n",
        ),
        ("tools/make.bzl", rule),
        ("tools/outer.bzl", "load(':deep.bzl', 'TAG')\nDEEP = TAG"),
        ("tools/stub.bzl", "load(':of_stub.bzl', T = 'TAG')\nTAG = T"),
        ("tools/build_rules/BUILD", ""),
        (
            "tools/build_rules/prelude_bazel",
            "load('//tools:of_prelude.bzl', 'TAG')\nIN_PRELUDE = TAG",
        ),
        ("x/BUILD", build),
    ]);
    let files = ["deep", "of_stub", "of_rule", "of_prelude"].map(|it| format!("tools/{it}.bzl"));
    for file in &files {
        sandbox.write(file, format!("TAG = 'old {file}'"));
    }
    let mut editor = Editor::start(&sandbox);
    for file in &files {
        assert!(
            editor
                .hover("x/BUILD", "file|group")
                .contains(&format!("old {file}"))
        );
        editor.type_text(file, "TAG = 'new'");
        let hover = editor.hover("x/BUILD", "file|group");
        assert!(hover.contains("new") && !hover.contains(file), "{hover}");
    }
}

#[test]
fn closing_a_link_keeps_the_buffer_of_the_file_that_it_leads_to() {
    let sandbox = workspace(&[]);
    std::os::unix::fs::symlink("defs.bzl", sandbox.root.join("tools/link.bzl")).unwrap();
    let mut editor = Editor::start(&sandbox);
    editor.open("tools/link.bzl");
    editor.edit("tools/defs.bzl", r#""_""#, r#""-""#);
    assert!(
        editor
            .hover("shapes/BUILD", "\nker|nel")
            .contains("area-cpu")
    );
    editor.close("tools/link.bzl");
    assert!(
        editor
            .hover("shapes/BUILD", "\nker|nel")
            .contains("area-cpu")
    );
}
