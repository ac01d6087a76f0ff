//! Whatever the user or the editor does costs one answer, and not the server.

use serde_json::{Value, json};

use super::editor::Editor;
use super::{MACRO, SHAPES, editing, workspace};
use crate::sandbox::Run;

const ENDLESS_LOOP: &str =
    "for _ in range(2000000000):\n    for _ in range(2000000000):\n        pass";
const ENDLESS_COMPARISON: &str =
    "x, y = [name], [name]\nfor _ in range(60):\n    x, y = [x, x], [y, y]\nx == y";
const NO_LIMITS: &str = "[limits]\nsteps = 1000000000000\nseconds = 10000\n";

/// The macros, with `kernel` running some code first.
fn running(code: &str) -> String {
    MACRO.replacen(
        '\n',
        &format!("\n    {}\n", code.replace('\n', "\n    ")),
        1,
    )
}

#[track_caller]
fn assert_works(editor: &mut Editor) {
    assert!(
        editor
            .hover("shapes/BUILD", "\nker|nel")
            .contains("area_gpu")
    );
}

#[test]
fn a_runaway_fails_its_own_package_and_no_other() {
    let cases = [
        ("steps = 100000", "steps", ENDLESS_LOOP),
        ("seconds = 1", "seconds", ENDLESS_COMPARISON),
        (
            "memory_mib = 64",
            "memory_mib",
            "x = [name]\nfor _ in range(40):\n    x = x + x",
        ),
        ("", "size", "[].extend(range(2000000000))"),
        (
            "nesting = 1000",
            "nesting",
            "x = ()\nfor _ in range(3000000):\n    x = (x,)\n{x: 1}",
        ),
    ];
    for (setting, limit, code) in cases {
        let sandbox = workspace(&[("bzlgen.toml", &format!("[limits]\n{setting}\n"))]);
        let mut editor = editing(&sandbox);
        editor.type_text("tools/defs.bzl", &running(code));
        editor.expect("shapes/BUILD", Some(&format!("the limit `{limit}`")));
        editor.expect("app/BUILD", Some("//shapes does not load"));
        assert!(editor.hover("app/BUILD", "\nus|er").contains("//app:fast"));
        editor.type_text("tools/defs.bzl", MACRO);
        editor.expect("shapes/BUILD", None);
        assert_works(&mut editor);
    }
}

#[test]
fn an_edit_or_a_cancellation_ends_work_that_no_limit_would() {
    for code in [ENDLESS_LOOP, ENDLESS_COMPARISON] {
        let sandbox = workspace(&[
            ("bzlgen.toml", NO_LIMITS),
            ("tools/defs.bzl", &running(code)),
        ]);
        let mut editor = editing(&sandbox);
        let id = editor.send_request(
            "textDocument/hover",
            &editor.cursor("shapes/BUILD", "\nker|nel"),
        );
        editor.notify("$/cancelRequest", &json!({"id": id}));
        assert_eq!(editor.response(&id)["error"]["code"], -32800);
        // The diagnostics never end, and must let each request by.
        for _ in 0..2 {
            assert!(editor.hover("app/BUILD", "\nus|er").contains("//app:fast"));
        }
        // What was cancelled must not count as failed once only the BUILD file has changed.
        editor.type_text(
            "shapes/BUILD",
            &SHAPES.replace("kernel", "user").replace("backends", "of"),
        );
        editor.expect("shapes/BUILD", Some("neither a target nor a file"));
    }
}

#[test]
fn a_malformed_message_gets_an_error() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    let deep = "[".repeat(100_000);
    for (body, id, code) in [
        ("{not json", Value::Null, -32700),
        (&deep, Value::Null, -32700),
        ("[]", Value::Null, -32600),
        (r#"{"id": "a", "method": 7}"#, json!("a"), -32600),
        (r#"{"id": 1, "method": "no/such"}"#, json!(1), -32601),
        (
            r#"{"id": 2, "method": "textDocument/hover", "params": 3}"#,
            json!(2),
            -32602,
        ),
    ] {
        editor.send_body(body);
        assert_eq!(editor.response(&id)["error"]["code"], code, "{body:.50}");
    }
    editor.notify("textDocument/didChange", &json!({"textDocument": 1}));
    editor.send_bytes(b"Content-Length: many\r\n\r\n\xff{}");
    let mut params = editor.cursor("shapes/BUILD", "\nker|nel");
    params["position"]["line"] = json!(4_000_000_000_u32);
    assert_eq!(editor.request("textDocument/hover", &params), Value::Null);
    for uri in ["untitled:BUILD", "file:///no/such/BUILD"] {
        params["textDocument"]["uri"] = json!(uri);
        assert_eq!(editor.request("textDocument/hover", &params), Value::Null);
    }
    assert_works(&mut editor);
}

#[test]
fn the_exit_status_says_whether_the_server_was_shut_down() {
    let sandbox = workspace(&[]);
    for (shuts_down, status) in [(true, 0), (false, 1)] {
        let mut editor = editing(&sandbox);
        assert_works(&mut editor);
        if shuts_down {
            editor.request("shutdown", &Value::Null);
        }
        editor.notify("exit", &Value::Null);
        assert_eq!(editor.server.wait().unwrap().code(), Some(status));
    }
    assert!(
        sandbox
            .bzlgen(&["lsp", "--fetch"])
            .failure()
            .contains("never fetches")
    );
}

/// The ids of the server's workers.
fn workers(editor: &Editor) -> String {
    let id = editor.server.id();
    std::fs::read_to_string(format!("/proc/{id}/task/{id}/children"))
        .unwrap()
        .trim()
        .to_owned()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it finds the worker in /proc")]
fn a_worker_that_is_killed_is_replaced() {
    let sandbox = workspace(&[]);
    let mut editor = editing(&sandbox);
    editor.diagnostics("shapes/BUILD");
    editor.diagnostics("app/BUILD");
    let first = workers(&editor);
    Run::of(sandbox.command("sh").args(["-c", "kill -KILL $0", &first])).success();
    let id = editor.send_request("textDocument/documentSymbol", &editor.about("app/BUILD"));
    editor.response(&id);
    assert_works(&mut editor);
    assert_ne!(workers(&editor), first);
}

#[test]
fn runaways_in_closed_files_are_left_out_until_they_are_mended_on_disk() {
    let user = "load('//tools:defs.bzl', 'kernel')\nkernel(name = 'a', backends = ['b'], srcs = ['//app'])";
    let sandbox = workspace(&[
        ("bzlgen.toml", "[limits]\nseconds = 1\n"),
        ("tools/defs.bzl", &running(ENDLESS_COMPARISON)),
        ("other/BUILD", user),
    ]);
    let mut editor = Editor::start(&sandbox);
    assert!(editor.references("app/BUILD", "\nfile|group").is_empty());
    sandbox.write("tools/defs.bzl", MACRO);
    assert_eq!(
        editor.references("app/BUILD", "\nfile|group"),
        ["other/BUILD:2 '//app'"]
    );
}
