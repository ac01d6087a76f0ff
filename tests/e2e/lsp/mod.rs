//! `bzlgen lsp`, driven as an editor drives it. tests/neovim has a real editor.

mod changes;
mod completion;
mod diagnostics;
pub mod editor;
mod fixes;
mod navigation;
mod overview;
mod survival;

use editor::Editor;

use crate::sandbox::Sandbox;

const MACRO: &str = r#"def kernel(name, backends, **more):
    if not backends:
        fail("a kernel needs a backend")
    for backend in backends:
        native.filegroup(name = name + "_" + backend, visibility = ["//app:__pkg__"], **more)

def user(name, of):
    native.filegroup(name = name, srcs = ["//shapes:%s_gpu" % of])
"#;
const SHAPES: &str = r#"load("//tools:defs.bzl", "kernel")

kernel(
    name = "area",
    backends = ["cpu", "gpu"],
)

filegroup(name = "hidden")
"#;
const APP: &str = r#"load("//tools:defs.bzl", "user")

filegroup(name = "app", srcs = ["//shapes:area_cpu"])

user(name = "fast", of = "area")
"#;

/// A workspace in which only a macro declares the targets of //shapes that //app uses. The `files`
/// are added, or replace the usual ones.
fn workspace(files: &[(&str, &str)]) -> Sandbox {
    let usual = [
        ("MODULE.bazel", ""),
        (".bazelversion", "8.7.0\n"),
        ("tools/BUILD", ""),
        ("tools/defs.bzl", MACRO),
        ("shapes/BUILD", SHAPES),
        ("app/BUILD", APP),
    ];
    Sandbox::new(&[&usual, files].concat())
}

/// An editor with both BUILD files open.
fn editing(sandbox: &Sandbox) -> Editor {
    let mut editor = Editor::start(sandbox);
    editor.open("shapes/BUILD");
    editor.open("app/BUILD");
    editor
}
