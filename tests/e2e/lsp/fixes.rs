//! Code actions.

use insta::assert_snapshot;

use super::editor::{Editor, items};
use super::workspace;
use crate::sandbox::Sandbox;

fn with_bazel_9(files: &[(&str, &str)]) -> Sandbox {
    let module = "bazel_dep(name = 'rules_cc', version = '1', repo_name = 'cc')\nbazel_dep(name = 'rules_shell', version = '1')";
    workspace(
        &[
            &[(".bazelversion", "9.0.0"), ("MODULE.bazel", module)],
            files,
        ]
        .concat(),
    )
}

/// Applies the first action until there is none, and returns their titles.
fn fix_all(editor: &mut Editor, file: &str) -> Vec<String> {
    editor.open(file);
    let mut titles = Vec::new();
    while let [action, ..] = items(&editor.request("textDocument/codeAction", &editor.about(file)))
    {
        let edited = editor.edited(file, items(&action["edit"]["changes"][editor.uri(file)]));
        editor.type_text(file, &edited);
        titles.push(action["title"].as_str().unwrap().to_owned());
        assert!(titles.len() < 9, "{titles:?}");
    }
    titles
}

#[test]
fn a_moved_rule_gets_its_load_below_the_licence_and_the_docstring() {
    let build = "# A licence.\r\n\"\"\"Doc.\"\"\"\r\n\r\nsh_library(name = 'a')\r\ncc_library(name = 'b')\r\ncc_library(name = 'c')\r\n";
    let sandbox = with_bazel_9(&[("x/BUILD", build)]);
    let mut editor = Editor::start(&sandbox);
    assert_snapshot!(fix_all(&mut editor, "x/BUILD").join("\n"), @r"
    Load `sh_library` from @rules_shell//shell:sh_library.bzl
    Load `cc_library` from @cc//cc:cc_library.bzl
    ");
    assert_snapshot!(editor.text("x/BUILD").replace('\r', "␍"), @r#"
    # A licence.␍
    """Doc."""␍
    ␍
    load("@cc//cc:cc_library.bzl", "cc_library")␍
    load("@rules_shell//shell:sh_library.bzl", "sh_library")␍
    ␍
    sh_library(name = 'a')␍
    cc_library(name = 'b')␍
    cc_library(name = 'c')␍
    "#);
    assert_eq!(editor.diagnostics("x/BUILD"), "");
}

#[test]
fn a_macro_loses_its_native_prefix_unless_the_name_is_taken() {
    let defs = "def m(name):\n    native.cc_library(name = name)\n\ndef cc_test(name):\n    native.cc_test(name = name)\n";
    let sandbox = with_bazel_9(&[
        ("x/defs.bzl", defs),
        ("x/BUILD", "load(':defs.bzl', 'm')\nm('a')\n"),
    ]);
    let mut editor = Editor::start(&sandbox);
    assert!(fix_all(&mut editor, "x/BUILD").is_empty());
    editor.expect("x/BUILD", Some("no longer built into Bazel"));
    assert_eq!(fix_all(&mut editor, "x/defs.bzl").len(), 1);
    assert_snapshot!(editor.text("x/defs.bzl"), @r#"
    load("@cc//cc:cc_library.bzl", "cc_library")

    def m(name):
        cc_library(name = name)

    def cc_test(name):
        native.cc_test(name = name)
    "#);
    editor.expect("x/BUILD", None);
}

#[test]
fn a_label_is_moved_to_the_files_package_but_a_typo_is_not_guessed_at() {
    let build = "filegroup(name = 'a', srcs = ['sub/a.txt'])\nfilegroup(name = 'b', srcs = ['//x/sub/d:b.txt', ':aa'])\nfilegroup(name = 'c', srcs = ['//x/sub/d:b.txt'], tags = ['//x/sub/d:b.txt'])\n";
    let sandbox = workspace(&[
        ("x/BUILD", build),
        ("x/sub/BUILD", "exports_files(['a.txt', 'd/b.txt'])"),
        ("x/sub/a.txt", ""),
        ("x/sub/d/b.txt", ""),
    ]);
    let mut editor = Editor::start(&sandbox);
    assert_eq!(fix_all(&mut editor, "x/BUILD").len(), 2);
    assert_snapshot!(editor.text("x/BUILD"), @r#"
    filegroup(name = 'a', srcs = ["//x/sub:a.txt"])
    filegroup(name = 'b', srcs = ["//x/sub:d/b.txt", ':aa'])
    filegroup(name = 'c', srcs = ['//x/sub/d:b.txt'], tags = ['//x/sub/d:b.txt'])
    "#);
    editor.expect("x/BUILD", Some("did you mean `a`"));
}
