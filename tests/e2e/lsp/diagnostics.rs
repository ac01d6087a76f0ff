//! What typing shows.

use insta::assert_snapshot;
use serde_json::json;

use super::editor::Editor;
use super::{APP, MACRO, editing, workspace};
use crate::sandbox::BZLGEN;

#[test]
fn a_macros_failure_shows_at_the_call_with_its_stack() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    editor.edit("shapes/BUILD", r#""cpu", "gpu""#, "");
    assert_snapshot!(editor.diagnostics("shapes/BUILD"), @r#"
    shapes/BUILD:3 kernel
      error[load]: a kernel needs a backend
      see shapes/BUILD:3 kernel: calls kernel
      see tools/defs.bzl:3 fail("a kernel needs a backend"): the fault is here
    "#);
    assert_snapshot!(editor.expect("app/BUILD", Some("does not load")), @r#"
    app/BUILD:3 "//shapes:area_cpu"
      error[load]: //app:app has //shapes:area_cpu in `srcs`, but //shapes does not load
      note: tools/defs.bzl:3:9: a kernel needs a backend
    app/BUILD:5 user
      error[load]: //app:fast has //shapes:area_gpu in `srcs`, but //shapes does not load
      note: tools/defs.bzl:3:9: a kernel needs a backend
      see app/BUILD:5 user: calls user
      see tools/defs.bzl:8 native.filegroup: calls filegroup
    "#);
    editor.edit("shapes/BUILD", "[]", r#"["cpu", "gpu"]"#);
    assert_eq!(editor.diagnostics("shapes/BUILD"), "");
    editor.expect("app/BUILD", None);
}

#[test]
fn an_unsaved_edit_to_a_macro_shows_in_its_users_until_it_is_closed() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    editor.edit("tools/defs.bzl", r#""_""#, r#""-""#);
    assert_snapshot!(editor.expect("app/BUILD", Some("area_cpu")), @r#"
    app/BUILD:3 "//shapes:area_cpu"
      error[no-target]: //app:app has //shapes:area_cpu in `srcs`, which shapes/BUILD does not declare
      help: did you mean `//shapes:area-cpu`?
    app/BUILD:5 user
      error[no-target]: //app:fast has //shapes:area_gpu in `srcs`, which shapes/BUILD does not declare
      help: did you mean `//shapes:area-gpu`?
      see app/BUILD:5 user: calls user
      see tools/defs.bzl:8 native.filegroup: calls filegroup
    "#);
    editor.edit("tools/defs.bzl", "if not backends:", "if not backends");
    assert_snapshot!(editor.diagnostics("tools/defs.bzl"), @r"
    tools/defs.bzl:2
      error[load]: syntax error: unexpected new line, expected symbol ':'
    ");
    assert_snapshot!(editor.expect("shapes/BUILD", Some("syntax error")), @r#"
    shapes/BUILD:1 "//tools:defs.bzl"
      error[load]: syntax error: unexpected new line, expected symbol ':'
      see shapes/BUILD:1 "//tools:defs.bzl": calls load
      see tools/defs.bzl:2: the fault is here
    "#);
    editor.close("tools/defs.bzl");
    for file in ["tools/defs.bzl", "shapes/BUILD", "app/BUILD"] {
        editor.expect(file, None);
    }
    assert_eq!(sandbox.read("tools/defs.bzl"), MACRO);
}

#[test]
fn a_cycle_shows_in_each_of_its_packages() {
    let sandbox = workspace(&[
        (
            "a/BUILD",
            "alias(name = 'a', actual = '//b', visibility = ['//b:__pkg__'])",
        ),
        (
            "b/BUILD",
            "alias(name = 'b', actual = '//a', visibility = ['//a:__pkg__'])",
        ),
    ]);
    let mut editor = Editor::start(&sandbox);
    for (file, start) in [
        ("a/BUILD", "a/BUILD:1 '//b'"),
        ("b/BUILD", "b/BUILD:1 '//a'"),
    ] {
        editor.open(file);
        let shown = editor.diagnostics(file);
        assert!(
            shown.starts_with(&format!("{start}\n  error[cycle]")),
            "{shown}"
        );
    }
}

#[test]
fn findings_have_the_certainty_and_the_exceptions_of_check() {
    let build = r#"load("//tools:defs.bzl", "kernel")
kernel(name = "many", backends = ["a", "b", "c"], srcs = ["//shapes:hidden"])
filegroup(name = "manual", srcs = ["//shapes:gone"], tags = ["manual"])
filegroup(name = "allowed", srcs = ["//shapes:gone"])
filegroup(name = "skipped", srcs = ["//limited", "//shapes:hidden"])
"#;
    let limited = "filegroup(name = 'limited', target_compatible_with = ['@platforms//os:linux'], visibility = ['//visibility:public'])";
    let sandbox = workspace(&[
        (
            "MODULE.bazel",
            "bazel_dep(name = 'platforms', version = '1')",
        ),
        (
            "bzlgen.toml",
            "[check.allow]\nno-target = ['//x:allowed']\n",
        ),
        ("limited/BUILD", limited),
        ("x/BUILD", build),
    ]);
    let mut editor = Editor::start(&sandbox);
    editor.open("x/BUILD");
    assert_snapshot!(editor.diagnostics("x/BUILD"), @r#"
    x/BUILD:2 "//shapes:hidden"
      error[not-visible]: //x:many_a may not use //shapes:hidden, which is not visible from //x
      help: add `//x:__pkg__` to its `visibility` in shapes/BUILD
      note: the same holds for 2 other targets: //x:many_b, //x:many_c
      see x/BUILD:2 kernel: calls kernel
      see tools/defs.bzl:5 native.filegroup: calls filegroup
    x/BUILD:3 "//shapes:gone"
      warning[no-target]: //x:manual has //shapes:gone in `srcs`, which shapes/BUILD does not declare
      help: declare it there, or remove the label
      note: Bazel may accept it: wildcards pass over //x:manual
    x/BUILD:5 "//shapes:hidden"
      warning[not-visible]: //x:skipped may not use //shapes:hidden, which is not visible from //x
      help: add `//x:__pkg__` to its `visibility` in shapes/BUILD
      note: Bazel may accept it: it is skipped on platforms that //limited:limited does not suit
    "#);
}

#[test]
fn an_undeclared_repository_shows_at_the_load_that_leads_to_it() {
    let sandbox = workspace(&[(
        "tools/defs.bzl",
        &format!("load('@gone//:a.bzl', 'a')\n{MACRO}"),
    )]);
    assert_snapshot!(editing(&sandbox).diagnostics("shapes/BUILD"), @r#"
    shapes/BUILD:1 "//tools:defs.bzl"
      error[no-repository]: //tools:defs.bzl loads from @gone, a repository that its module cannot see
      help: add `bazel_dep(name = "gone", version = ...)`, or a `use_repo`, to MODULE.bazel
      see tools/defs.bzl:1 @gone//: the fault is here
    "#);
}

#[test]
fn a_workspace_that_does_not_open_says_why_until_it_is_mended() {
    let sandbox = workspace(&[("MODULE.bazel", "module(name = 'a')\nbazel_dep(\n")]);
    let mut editor = editing(&sandbox);
    editor.open("MODULE.bazel");
    assert_snapshot!(editor.diagnostics("MODULE.bazel"), @r"
    MODULE.bazel:2 (
      error[]: syntax error: this bracket is not closed
    ");
    assert_snapshot!(editor.diagnostics("app/BUILD"), @r"
    app/BUILD:1
      error[]: cannot open the workspace: syntax error: this bracket is not closed
      see MODULE.bazel:2 (: the fault is here
    ");
    assert_eq!(editor.hover("shapes/BUILD", "\nker|nel"), "");
    editor.type_text("MODULE.bazel", "");
    editor.expect("app/BUILD", None);
}

#[test]
fn places_are_right_in_both_encodings_with_crlf_and_odd_paths() {
    let app = APP
        .replace("srcs", "tags = ['𝛑é'], srcs")
        .replace("area_cpu", "área")
        .replace('\n', "\r\n");
    let sandbox = workspace(&[("app/BUILD", &app)]);
    let link = sandbox.home.path().join("a b é%#");
    std::os::unix::fs::symlink(&sandbox.root, &link).unwrap();
    for encodings in [json!(["utf-8", "utf-16"]), json!(["utf-32", "utf-16"])] {
        let capabilities = json!({"general": {"positionEncodings": encodings}});
        let root = link.as_path().try_into().unwrap();
        let mut editor =
            Editor::start_with(sandbox.command(BZLGEN).arg("lsp"), root, &capabilities);
        editor.open("app/BUILD");
        let shown = editor.diagnostics("app/BUILD");
        assert!(
            shown.starts_with("app/BUILD:3 \"//shapes:área\"\n"),
            "{shown}"
        );
        editor.edit(
            "shapes/BUILD",
            "filegroup(name = \"hidden\"",
            "x = '𝛑'; filegroup(name = 'área'",
        );
        assert_eq!(
            editor.definition("app/BUILD", "área|\""),
            "shapes/BUILD:8 filegroup"
        );
        assert_eq!(
            editor.references("shapes/BUILD", "'ár|ea'"),
            ["app/BUILD:3 \"//shapes:área\""]
        );
    }
}

#[test]
fn what_lies_beyond_a_package_counts_through_edits_to_it_and_to_others() {
    let rule = |name: &str, more: &str| {
        format!("filegroup(name = '{name}', visibility = ['//visibility:public'], {more})\n")
    };
    let sandbox = workspace(&[
        ("a/BUILD", &rule("a", "srcs = ['//b']")),
        ("b/BUILD", &rule("b", "srcs = ['//c']")),
        ("c/BUILD", &rule("c", "srcs = ['//a:later']")),
    ]);
    let mut editor = Editor::start(&sandbox);
    editor.open("a/BUILD");
    assert_eq!(editor.diagnostics("a/BUILD"), "");
    editor.type_text("a/BUILD", &rule("later", "srcs = ['//b']"));
    assert!(editor.diagnostics("a/BUILD").contains("error[cycle]"));

    editor.type_text(
        "c/BUILD",
        &rule("c", "target_compatible_with = ['//shapes:hidden']"),
    );
    for name in ["first", "again"] {
        editor.type_text("a/BUILD", &rule(name, "srcs = ['//b', '//shapes:hidden']"));
        let shown = editor.diagnostics("a/BUILD");
        assert!(
            shown.contains("platforms that //c:c does not suit"),
            "{shown}"
        );
    }
    editor.type_text("c/BUILD", &rule("c", ""));
    editor.expect("a/BUILD", Some("error[not-visible]"));
}
