//! The language server, while repositories are fetched beside it.

use serde_json::json;

use super::Project;
use super::registry::sha256;
use crate::lsp::editor::Editor;

#[test]
fn the_server_downloads_nothing_and_sees_what_fetch_has() {
    let checksum = sha256("fetched");
    let download = format!("ctx.download('SERVER/name', 'n', '{checksum}')");
    let project = Project::with_rule(&format!("{download}\ndefine(ctx, ctx.read('n'))"));
    project.registry.files.write("name", "fetched");
    let root = &project.checkout.0.root;
    let mut editor = Editor::start_with(&mut project.command("lsp"), root, &json!({}));
    editor.open("BUILD");
    assert!(editor.hover("BUILD", "@d|ep").contains("@dep is absent"));
    assert_eq!(
        project.checkout.0.store.path().read_dir().unwrap().count(),
        0
    );

    project.fetch("").success();
    assert!(editor.hover("BUILD", "file|group").contains("//:fetched"));
    let place = editor.definition("BUILD", "= NA|ME");
    let store = project.checkout.0.store.path().to_str().unwrap();
    assert!(
        place.contains(store) && place.ends_with("defs.bzl:1 NAME"),
        "{place}"
    );
}
