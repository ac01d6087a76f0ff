//! Hover, definitions and references.

use insta::assert_snapshot;
use serde_json::json;

use super::editor::{Editor, items};
use super::{editing, workspace};
use crate::sandbox::Sandbox;

#[test]
fn hover_shows_what_a_call_declares_and_what_a_label_names() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    let of_call = editor.hover("shapes/BUILD", "\nker|nel");
    assert_snapshot!(of_call, @r#"
    ```starlark
    # kernel declares 2 targets:
    #   filegroup rule //shapes:area_cpu
    #   filegroup rule //shapes:area_gpu

    filegroup(
        name = "area_cpu",
        visibility = ["//app:__pkg__"],
    )

    filegroup(
        name = "area_gpu",
        visibility = ["//app:__pkg__"],
    )
    ```
    "#);
    assert_eq!(editor.hover("shapes/BUILD", "\"ar|ea\""), of_call);
    assert_snapshot!(editor.hover("app/BUILD", "//sha|pes"), @r#"
    ```starlark
    # filegroup rule //shapes:area_cpu
    # Visible to //app:__pkg__
    # Declared by these calls, outermost first:
    #   shapes/BUILD:3:1: kernel
    #   tools/defs.bzl:5:9: filegroup

    filegroup(
        name = "area_cpu",
        visibility = ["//app:__pkg__"],
    )
    ```
    "#);
    let in_macro = editor.hover("tools/defs.bzl", "native.file|group");
    assert!(
        in_macro.contains("native.filegroup declares 2 targets"),
        "{in_macro}"
    );
}

#[test]
fn hover_says_what_is_assumed_and_keeps_text_in_its_fence() {
    let defs = "load('@gpu//:defs.bzl', 'ON')\ndef m(name):\n    if not ON:\n        native.filegroup(name = name, tags = ['```'])\n";
    let sandbox = workspace(&[
        ("MODULE.bazel", "bazel_dep(name = 'gpu', version = '1')"),
        ("x/defs.bzl", defs),
        (
            "x/BUILD",
            "load(':defs.bzl', 'm')\nm(name = 'a')\nalias(name = 'b', actual = '@gpu//:c')",
        ),
    ]);
    let mut editor = Editor::start(&sandbox);
    assert_snapshot!(editor.hover("x/BUILD", "\n|m("), @r#"
    ````starlark
    # m declares 1 target:
    #   filegroup rule //x:a
    # It is approximate, since the code:
    #   branches on the unknown @gpu//:defs.bzl%ON

    filegroup(
        name = "a",
        tags = ["```"],
    )
    ````
    "#);
    assert!(editor.hover("x/BUILD", "@gpu|").contains("@gpu is absent"));
    assert!(
        editor
            .hover("x/defs.bzl", "@gpu|")
            .contains("@gpu is absent")
    );
}

#[test]
fn hover_in_a_macro_shows_the_group_that_a_call_declares() {
    let sandbox = workspace(&[
        (
            "x/m.bzl",
            "def team(name):\n    native.package_group(name = name + '_team')\n",
        ),
        ("x/BUILD", "load(':m.bzl', 'team')\nteam(name = 'red')\n"),
    ]);
    let mut editor = Editor::start(&sandbox);
    editor.open("x/BUILD");
    editor.open("x/m.bzl");
    let hover = editor.hover("x/m.bzl", "package_|group");
    assert!(hover.contains("red_team"), "{hover}");
}

#[test]
fn a_label_leads_to_its_call_or_its_file() {
    let build = r#"genrule(name = "gen", srcs = ["in.txt"], outs = ["out.c"], cmd = "cp $(location in.txt) $@")
package_group(name = "friends")
[filegroup(name = it) for it in ["a", "b"]]
filegroup(name = "all", srcs = ["out.c", "a"], tags = ["b"], visibility = [":friends", "//app:__pkg__"])
"#;
    let sandbox = workspace(&[("x/BUILD", build), ("x/in.txt", "")]);
    let mut editor = Editor::start(&sandbox);
    for (around, expected) in [
        ("[\"in|.txt", "x/in.txt:1"),
        ("location in|.txt", "x/in.txt:1"),
        ("[\"out|.c\", ", "x/BUILD:1 genrule"),
        (", \"a|\"]", "x/BUILD:3 filegroup"),
        ("tags = [\"b|", ""),
        (":fri|ends", "x/BUILD:2 package_group"),
        ("__pkg|__", "app/BUILD:1"),
    ] {
        assert_eq!(editor.definition("x/BUILD", around), expected, "{around}");
    }
    assert_eq!(
        editor.definition("app/BUILD", "area_|cpu"),
        "shapes/BUILD:3 kernel"
    );
}

#[test]
fn a_name_leads_to_its_definition_through_aliases_and_repositories() {
    let other = Sandbox::new(&[
        ("MODULE.bazel", "module(name = 'lib')"),
        ("BUILD", "filegroup(name = 'base')"),
        (
            "defs.bzl",
            "load(':impl.bzl', _make = 'make')\nmake = _make\nutil = struct(join = make, size = 1)\n",
        ),
        (
            "impl.bzl",
            "BASE = Label('//:base')\n\ndef make(name, BASE = BASE):\n    return [name for name in name + BASE]\n",
        ),
    ]);
    let module = format!(
        "bazel_dep(name = 'lib', repo_name = 'l')\nlocal_path_override(module_name = 'lib', path = '{}')",
        other.root
    );
    let build = "load('@l//:defs.bzl', 'util', build = 'make')\nbuild('a', 'b')\nutil.join(str(util.size), 'b')\nunfinished(\n";
    let sandbox = workspace(&[("MODULE.bazel", &module), ("x/BUILD", build)]);
    let mut editor = Editor::start(&sandbox);
    let inner = other.root.join("impl.bzl");
    for (file, around, expected) in [
        ("x/BUILD", "@l|//", "defs.bzl:1"),
        ("x/BUILD", "'ma|ke'", "impl.bzl:3 make"),
        ("x/BUILD", "\nbui|ld", "impl.bzl:3 make"),
        ("x/BUILD", "\nut|il", "defs.bzl:3 util"),
        ("x/BUILD", "util.jo|in", "impl.bzl:3 make"),
        ("x/BUILD", "util.si|ze", "defs.bzl:3 size"),
        (inner.as_str(), "//:ba|se", "BUILD:1 filegroup"),
        (inner.as_str(), "= BA|SE)", "impl.bzl:1 BASE"),
        (inner.as_str(), "+ BA|SE", "impl.bzl:3 BASE"),
        (inner.as_str(), "[na|me", "impl.bzl:4 name"),
        (inner.as_str(), "in na|me", "impl.bzl:3 name"),
    ] {
        assert_eq!(
            editor.definition(file, around),
            other.root.join(expected),
            "{around}"
        );
    }
}

#[test]
fn references_find_the_users_even_where_a_macro_computes_the_label() {
    let picky = "filegroup(name = 'p', srcs = select({'//shapes:area_cpu': [], '//conditions:default': []}))";
    let sandbox = workspace(&[
        ("picky/BUILD", picky),
        ("broken/BUILD", "oops("),
        ("tools/unused.bzl", "load(':defs.bzl', 'user')"),
    ]);
    let mut editor = editing(&sandbox);
    let of_cpu = [
        "app/BUILD:3 \"//shapes:area_cpu\"",
        "picky/BUILD:1 '//shapes:area_cpu'",
    ];
    let of_all = [of_cpu[0], "app/BUILD:5 user", of_cpu[1]];
    assert_eq!(editor.references("app/BUILD", "area_|cpu"), of_cpu);
    assert_eq!(editor.references("shapes/BUILD", "\"ar|ea"), of_all);
    assert_eq!(
        editor.references("tools/defs.bzl", "native.file|group"),
        of_all
    );
    let loads = [
        "app/BUILD:1 \"//tools:defs.bzl\"",
        "shapes/BUILD:1 \"//tools:defs.bzl\"",
        "tools/unused.bzl:1 ':defs.bzl'",
    ];
    assert_eq!(editor.references("app/BUILD", "defs|.bzl"), loads);

    let warnings = editor
        .heard
        .iter()
        .filter_map(|it| it["params"]["message"].as_str());
    assert_snapshot!(warnings.collect::<String>(), @"The references leave out 1 package that cannot be loaded: //broken. `bzlgen check` says why.");

    editor.edit("app/BUILD", "of = \"area\"", "of = \"other\"");
    let mut params = editor.cursor("shapes/BUILD", "\nker|nel");
    params["context"] = json!({"includeDeclaration": true});
    let found = editor.request("textDocument/references", &params);
    let found: Vec<_> = items(&found)
        .iter()
        .map(|it| editor.show_location(it))
        .collect();
    assert_eq!(found, ["shapes/BUILD:3 kernel", of_cpu[0], of_cpu[1]]);
}

#[test]
fn a_workspace_inside_another_is_answered_as_its_own() {
    let sandbox = workspace(&[
        ("example/MODULE.bazel", ""),
        (
            "example/shapes/BUILD",
            "filegroup(name = 'own', visibility = ['//visibility:public'])",
        ),
        (
            "example/BUILD",
            "alias(name = 'a', actual = '//shapes:own')",
        ),
    ]);
    let mut editor = editing(&sandbox);
    editor.open("example/BUILD");
    assert_eq!(editor.diagnostics("example/BUILD"), "");
    assert_eq!(
        editor.definition("example/BUILD", ":o|wn"),
        "example/shapes/BUILD:1 filegroup"
    );
    assert_eq!(
        editor.definition("app/BUILD", "area_|cpu"),
        "shapes/BUILD:3 kernel"
    );
}

#[test]
fn a_module_inside_the_workspace_has_its_users_there_once_it_is_a_dependency() {
    let sandbox = workspace(&[
        ("lib/MODULE.bazel", "module(name = 'lib')"),
        ("lib/BUILD", "filegroup(name = 'base')"),
        ("x/BUILD", "alias(name = 'a', actual = '@lib//:base')"),
    ]);
    let mut editor = Editor::start(&sandbox);
    editor.open("lib/BUILD");
    assert!(editor.references("lib/BUILD", "ba|se").is_empty());
    let found = editor.request("workspace/symbol", &json!({"query": "a"}));
    assert!(
        ["base", "area_cpu"]
            .iter()
            .all(|it| found.to_string().contains(it)),
        "{found}"
    );
    let module = "bazel_dep(name = 'lib')\nlocal_path_override(module_name = 'lib', path = 'lib')";
    editor.type_text("MODULE.bazel", module);
    assert_eq!(
        editor.references("lib/BUILD", "ba|se"),
        ["x/BUILD:1 '@lib//:base'"]
    );
}

#[test]
fn a_build_file_that_is_laid_over_a_folder_is_no_place_to_go_to() {
    let rule =
        "use_repo_rule('@bazel_tools//tools/build_defs/repo:local.bzl', 'new_local_repository')";
    let module =
        format!("{rule}(name = 'n', path = 'n', build_file_content = 'filegroup(name = \"k\")')");
    let sandbox = workspace(&[
        ("MODULE.bazel", &module),
        ("n/a.txt", ""),
        ("x/BUILD", "X = '@n//:k'"),
    ]);
    let mut editor = Editor::start(&sandbox);
    assert!(
        editor
            .hover("x/BUILD", "@n|")
            .contains("filegroup rule @n//:k")
    );
    assert_eq!(editor.definition("x/BUILD", "@n|"), "");
}
