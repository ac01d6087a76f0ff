//! Completion in labels.

use insta::assert_snapshot;

use super::editor::{Editor, items};
use super::{SHAPES, editing, workspace};

/// Types `typed` in place of a file's text, and lists the candidates at its `|`.
fn candidates(editor: &mut Editor, file: &str, typed: &str) -> String {
    editor.type_text(file, &typed.replace('|', ""));
    let found = editor.request("textDocument/completion", &editor.cursor(file, typed));
    assert!(items(&found).is_sorted_by_key(|it| it["sortText"].as_str()));
    let text = |item: &serde_json::Value, key: &str| item[key].as_str().unwrap().to_owned();
    let lines = items(&found)
        .iter()
        .map(|it| format!("{}  ({})", text(it, "label"), text(it, "detail")));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn targets_that_are_not_visible_come_last() {
    let sandbox = workspace(&[("shapes/a.txt", "")]);
    let mut editor = editing(&sandbox);
    let shown = candidates(
        &mut editor,
        "app/BUILD",
        "filegroup(name = 'a', srcs = ['//shapes:|'])",
    );
    assert_snapshot!(shown, @r"
    //shapes:area_cpu  (filegroup rule)
    //shapes:area_gpu  (filegroup rule)
    //shapes:BUILD  (source file, not visible from here)
    //shapes:a.txt  (file, not visible from here)
    //shapes:hidden  (filegroup rule, not visible from here)
    ");
    let half_typed = "filegroup(\r\n    srcs = [\"//shapes:|\r\n";
    assert_eq!(candidates(&mut editor, "app/BUILD", half_typed), shown);
}

#[test]
fn a_file_that_does_not_load_still_offers_its_own_targets() {
    let sandbox = workspace(&[("shapes/data/a.txt", ""), ("shapes/sub/BUILD", "")]);
    let mut editor = Editor::start(&sandbox);
    let (load, calls) = SHAPES.split_once('\n').unwrap();
    let mut typing = |statement: &str| {
        candidates(
            &mut editor,
            "shapes/BUILD",
            &format!("{load}\n{statement}\n{calls}"),
        )
    };
    let shown = typing("filegroup(name = 'new', srcs = [':|'])");
    assert_snapshot!(shown, @r"
    :BUILD  (source file)
    :area_cpu  (filegroup rule)
    :area_gpu  (filegroup rule)
    :data/  (folder)
    :hidden  (filegroup rule)
    ");
    assert_eq!(typing("filegroup(\n    srcs = [':|"), shown);
    assert_eq!(typing("filegroup(srcs = [':|],\n)"), shown);
    assert_eq!(typing("  genrule(cmd = 'cp $(location :|"), shown);
    assert_eq!(
        typing(&format!(
            "X = [':|'\n{}",
            "filegroup(name = X)\n".repeat(50)
        )),
        shown
    );
    assert_eq!(
        typing("load(':gone.bzl', 'gone')\ngone(srcs = [':|'])"),
        shown
    );
    assert_snapshot!(typing("filegroup(srcs = ['data/|"), @"data/a.txt  (file)");
    assert_eq!(typing("filegroup(output_group = '|"), "");
}

#[test]
fn repositories_packages_and_loaded_files_are_offered() {
    let sandbox = workspace(&[
        ("MODULE.bazel", "bazel_dep(name = 'lib', version = '1')"),
        ("docs/deep/BUILD", ""),
    ]);
    let mut editor = Editor::start(&sandbox);
    let mut typing = |typed: &str| candidates(&mut editor, "app/BUILD", typed);
    assert!(typing("x = '@|").contains("@lib//  (repository)"));
    assert_snapshot!(typing("x = '//sh|"), @r"
    //app  (package)
    //docs/  (folder)
    //shapes  (package)
    //tools  (package)
    ");
    assert_eq!(typing("x = '//docs/|'"), "//docs/deep  (package)");
    assert_eq!(typing("load('//tools:|')"), "//tools:defs.bzl  (file)");
    assert_eq!(typing("x = '//../|'"), "");
    assert_eq!(typing("# '//|"), "");
}

#[test]
fn a_candidate_replaces_the_whole_label() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    let found = editor.request(
        "textDocument/completion",
        &editor.cursor("app/BUILD", "area|_cpu"),
    );
    let edited = editor.edited("app/BUILD", &[found[1]["textEdit"].clone()]);
    assert_eq!(edited, super::APP.replace("area_cpu", "area_gpu"));
}
