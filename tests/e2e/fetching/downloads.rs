//! Downloads and archives that go wrong, and credentials.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use super::registry::{archive, integrity};
use super::server::{Mishap, Server};
use super::{Project, assert_has};
use crate::sandbox::{Run, Sandbox};

const ARCHIVE: &str = "dep.tar.gz";
const GOOD: [(&str, &str); 2] = [("BUILD", ""), ("defs.bzl", "NAME = 'good'")];

/// A project whose `@dep` is an archive of these files.
fn unpacking(files: &[(&str, &str)]) -> Project {
    let bytes = archive(files);
    let project = Project::with_rule(&format!(
        "ctx.download_and_extract('SERVER/{ARCHIVE}', integrity = '{}')",
        integrity(&bytes)
    ));
    project.registry.files.write(ARCHIVE, bytes);
    project
}

#[test]
fn what_is_transient_is_tried_again() {
    let project = unpacking(&GOOD);
    project.add_flag("--http_timeout_scaling=0.1");
    project
        .server
        .plan(ARCHIVE, [Mishap::Status(503), Mishap::Cut, Mishap::Stall]);
    assert_eq!(project.fetched_names(), "good");
    assert_eq!(project.server.take_requests().len(), 4);
}

#[test]
fn a_failed_download_leaves_nothing_that_is_trusted() {
    let project = unpacking(&GOOD);
    project.add_flag("--http_connector_attempts=1 --http_timeout_scaling=0.1");
    for (mishap, message) in [
        (Mishap::Cut, "broke off"),
        (Mishap::Stall, "broke off"),
        (Mishap::Status(403), "403"),
    ] {
        project.server.plan(ARCHIVE, [mishap]);
        assert_has(&project.fetch("").failure(), message);
        project.caveats();
    }
    project.registry.files.write(
        ARCHIVE,
        archive(&[("BUILD", ""), ("defs.bzl", "NAME = 'bad'")]),
    );
    assert_has(&project.fetch("").failure(), "has the wrong checksum");
    assert_eq!(project.fetch("--keep-going").code, Some(3));
    project.caveats();
    project.registry.files.write(ARCHIVE, archive(&GOOD));
    assert_eq!(project.fetched_names(), "good");
}

#[test]
fn an_interrupted_run_and_two_at_once_lose_nothing() {
    let project = unpacking(&GOOD);
    project.server.plan(ARCHIVE, [Mishap::Stall]);
    let start = || {
        project
            .fetch_command("fetch")
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let mut interrupted = start();
    while !project.server.was_asked_for(ARCHIVE) {
        assert!(interrupted.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    let waiting = [start(), start()];
    interrupted.kill().unwrap();
    interrupted.wait().unwrap();
    for mut run in waiting {
        assert!(run.wait().unwrap().success());
    }
    assert_eq!(project.names(), "good");
    assert_eq!(project.server.take_requests().len(), 2);
}

#[test]
fn a_full_disk_is_an_error_that_leaves_nothing() {
    let project = Project::with_rule("define(ctx, 'good')\nctx.file('big', 'x' * 100000)");
    let fetch = project.fetch_command("fetch");
    let mut limited = project.checkout.command("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 20; exec \"$@\"", "sh"])
        .arg(fetch.get_program())
        .args(fetch.get_args());
    assert_has(&Run::of(&mut limited).failure(), "cannot write `big`");
    assert_has(
        &project.fetch("").stderr,
        "1 fetched, 0 already in the store",
    );
}

#[test]
fn nothing_is_written_outside_the_repository() {
    let outside = Sandbox::new(&[]);
    let climb = format!(
        "{}{}",
        "../".repeat(12),
        outside.root.as_str().trim_start_matches('/')
    );
    for files in [
        &[(&*format!("{climb}/file"), "text")][..],
        &[("link", &format!("-> {climb}")), ("link/file", "text")],
        &[("a", "-> ."), ("a/b", "-> .."), ("a/b/file", "text")],
    ] {
        assert_has(&unpacking(files).fetch("").failure(), "outside");
    }
    let patch = format!("--- /dev/null\\n+++ {climb}/file\\n@@ -0,0 +1 @@\\n+text\\n");
    for body in [
        format!("ctx.file('{}/file')", outside.root),
        format!("ctx.file('{climb}/file')"),
        format!(
            "ctx.symlink('{}', 'link')\nctx.file('link/file')",
            outside.root
        ),
        format!("ctx.file('f')\nctx.rename('f', '{}/file')", outside.root),
        format!("ctx.delete('{}')", outside.root),
        format!("ctx.file('p', '{patch}')\nctx.patch('p')"),
    ] {
        assert_has(
            &Project::with_rule(&body).fetch("").failure(),
            "outside the repository",
        );
    }
    assert_eq!(outside.root.read_dir().unwrap().count(), 0);
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    let project = unpacking(&[("a", &"x".repeat(2 << 20)), GOOD[0], GOOD[1]]);
    for limit in ["archive_entries", "archive_mib"] {
        project.write("bzlgen.toml", &format!("[limits]\n{limit} = 1\n"));
        assert_has(
            &project.fetch("").failure(),
            &format!("the limit `{limit}` is 1"),
        );
    }
    project.write("bzlgen.toml", "");
    assert_eq!(project.fetched_names(), "good");
}

#[test]
fn a_password_goes_to_its_host_alone_and_is_never_shown() {
    let project = unpacking(&GOOD);
    project
        .home
        .write(".netrc", "machine 127.0.0.1 login user password sesame\n");
    let other = Server::of(&project.registry.files.root);
    project.server.plan(
        ARCHIVE,
        [Mishap::Redirect(format!("{}/{ARCHIVE}", other.url))],
    );
    assert_eq!(project.fetched_names(), "good");
    assert_has(
        &project.server.take_requests().concat(),
        "Basic dXNlcjpzZXNhbWU=",
    );
    assert!(!other.take_requests().concat().contains("Basic"));

    let url = project.server.url.replace("//", "//name:hunter2@");
    project.set_rule(&format!(
        "ctx.download('{url}/lost?token=swordfish', 'f', integrity = '{}')",
        integrity("")
    ));
    let error = project.fetch("").failure() + &project.caveats();
    assert_has(&error, "there is no such file");
    assert!(
        !error.contains("hunter2") && !error.contains("swordfish"),
        "{error}"
    );
}

#[test]
fn a_distdir_bazels_cache_and_a_mirror_spare_the_server() {
    let bytes = archive(&GOOD);
    let cached = format!(
        ".cache/bazel/_bazel_user/cache/repos/v1/content_addressable/sha256/{}/file",
        super::registry::sha256(&bytes)
    );
    for path in [&format!("dist/{ARCHIVE}"), &cached] {
        let project = unpacking(&GOOD);
        project.home.write(path, &bytes);
        project
            .fetch(&format!(
                "--repository_disable_download --distdir={}/dist",
                project.home.root
            ))
            .success();
        assert_eq!(project.names(), "good");
    }
    let project = unpacking(&GOOD);
    let mirror = Server::of(&project.registry.files.root);
    project.write(
        "mirrors.cfg",
        &format!("rewrite [^/]*/(.*) {}/$1\n", mirror.url),
    );
    project.add_flag("--downloader_config=mirrors.cfg");
    assert_eq!(project.fetched_names(), "good");
    assert_eq!(project.server.take_requests(), [""; 0]);
}

#[test]
fn a_proxy_is_used_unless_the_host_is_exempt() {
    let project = unpacking(&GOOD);
    project.add_flag("--http_connector_attempts=1");
    let proxy = Server::of(&project.home.root);
    Run::of(project.fetch_command("fetch").env("http_proxy", &proxy.url)).failure();
    assert_has(
        &proxy.take_requests().concat(),
        project.server.url.trim_start_matches("http://"),
    );
    assert_eq!(project.server.take_requests(), [""; 0]);
    Run::of(
        project
            .fetch_command("fetch")
            .env("http_proxy", &proxy.url)
            .env("no_proxy", "127.0.0.1"),
    )
    .success();
}
