//! The module works from a source archive, and its actions are shared between checkouts.

use std::fs;
use std::process::Command;

use crate::fixture::{Bazel, Mode, assert_contains};
use crate::nginx::Nginx;
use crate::sandbox::{BZLGEN, Run, Sandbox, project};

/// The project's tracked files under one folder, as a release has them.
fn source_archive() -> Vec<u8> {
    let scratch = Sandbox::new(&[]);
    let pack = r#"git -C "$0" ls-files -z | tar -C "$0" --null -T - --transform 's,^,bzlgen-0/,' -czf source.tar.gz"#;
    Run::of(
        scratch
            .command("bash")
            .args(["-o", "pipefail", "-c", pack, project().as_str()]),
    )
    .success();
    fs::read(scratch.root.join("source.tar.gz")).unwrap()
}

/// A checksum in the form that `archive_override` takes on every version.
fn integrity(sha256: &str) -> String {
    let script = "import base64, sys; print(end='sha256-' + base64.b64encode(bytes.fromhex(sys.argv[1])).decode())";
    Run::of(Command::new("python3").args(["-c", script, sha256])).success()
}

fn a_second_checkout_runs_nothing(mode: Mode) {
    let server = Nginx::start();
    let archive = server.serve("source.tar.gz", source_archive());
    let module = format!(
        "bazel_dep(name = 'rules_python', version = '1.0.0')\n\
         bazel_dep(name = 'bzlgen')\n\
         archive_override(module_name = 'bzlgen', urls = ['{}'], integrity = '{}', strip_prefix = 'bzlgen-0')\n",
        archive.url,
        integrity(&archive.sha256)
    );
    let [first, second] = [(); 2].map(|()| {
        let checkout = Bazel::plain(mode, Sandbox::copy_of("examples/consumer"));
        checkout.sandbox.write("MODULE.bazel", &module);
        checkout
            .sandbox
            .write("tools/bzlgen", fs::read(BZLGEN).unwrap());
        let cache = format!("--remote_cache={}/cache", server.url);
        let flags = [
            &cache,
            mode.allow_downloads(),
            "--repository_cache=",
            "--repo_env=BZLGEN_BINARY=tools/bzlgen",
        ];
        let run = checkout.run(&[&["test", "//..."], &flags[..]].concat());
        assert_eq!(run.code, Some(0), "{run}");
        run
    });
    assert_contains(&first.stdout, "Executed 3 out of 3 tests");
    assert_contains(&second.stdout, "Executed 0 out of 3 tests");

    // Such as "INFO: 17 processes: 9 remote cache hit, 8 internal."
    let summary = second
        .stderr
        .lines()
        .find_map(|line| line.split_once(" processes: "))
        .unwrap()
        .1;
    assert_contains(summary, "remote cache hit");
    for count in summary.trim_end_matches('.').split(", ") {
        assert!(
            count.ends_with("remote cache hit") || count.ends_with("internal"),
            "{summary}"
        );
    }
}

#[test]
fn a_second_checkout_runs_nothing_on_bazel_7() {
    a_second_checkout_runs_nothing(Mode::Bzlmod7);
}

#[test]
fn a_second_checkout_runs_nothing_on_bazel_8() {
    a_second_checkout_runs_nothing(Mode::Bzlmod8);
}

#[test]
fn a_second_checkout_runs_nothing_on_bazel_9() {
    a_second_checkout_runs_nothing(Mode::Bzlmod9);
}
