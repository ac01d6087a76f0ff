//! When a repository in Bazel's output base counts as a fact.

use std::thread;
use std::time::Duration;

use serde_json::json;

use super::registry::sha256;
use super::{Project, assert_has};

const STALE: &str = "uses Bazel's copy of @dep, which may be out of date";

/// Leaves what Bazel would after fetching the repository with this canonical name.
fn let_bazel_fetch(project: &Project, name: &str, marker_lines: &str) {
    let base = format!(
        ".cache/bazel/_bazel_user/{:x}/external",
        md5::compute(project.checkout.0.root.as_str())
    );
    for (file, text) in [
        ("BUILD", ""),
        ("defs.bzl", "NAME = 'bazels'"),
        ("MODULE.bazel", "module(name = 'dep', version = '1')"),
    ] {
        project.home.write(&format!("{base}/{name}/{file}"), text);
    }
    project.home.write(
        &format!("{base}/@{name}.marker"),
        format!("digest\n{marker_lines}"),
    );
    // The clock of a file system may tick only every few milliseconds.
    thread::sleep(Duration::from_millis(20));
}

#[test]
fn a_copy_is_current_until_its_inputs_its_code_or_its_call_change() {
    let project = Project::with_rule("ctx.execute(['true'])");
    for (file, addition) in [
        ("data", "more"),
        ("rule.bzl", "\n"),
        ("MODULE.bazel", "\n"),
        (".bazelrc", "common --repo_env=WORD=set\n"),
    ] {
        project.write("data", "text");
        let_bazel_fetch(
            &project,
            "+make+dep",
            &format!("FILE:@@//data {}\nENV:WORD \\0\n", sha256("text")),
        );
        assert_eq!(project.names(), "bazels");
        project.write(file, &(project.checkout.0.read(file) + addition));
        assert_has(&project.caveats(), STALE);
    }
}

#[test]
fn a_copy_is_stale_if_the_lock_says_that_its_extension_read_something_else() {
    let project = Project::new("use_repo(use_extension('//:e.bzl', 'e'), 'dep')");
    project.write(
        "e.bzl",
        "e = module_extension(lambda ctx: ctx.getenv('WORD'))",
    );
    project.write("data", "text");
    let_bazel_fetch(&project, "+e+dep", "");
    assert_has(&project.caveats(), STALE);
    let inputs = ["ENV:WORD \\0", &format!("FILE:@@//data {}", sha256("text"))];
    let lock = json!({"moduleExtensions": {"//:e.bzl%e": {"general": {"recordedInputs": inputs}}}});
    project.write("MODULE.bazel.lock", &lock.to_string());
    assert_eq!(project.names(), "bazels");
    assert_has(
        &project
            .run("query --strict --caveats --repo_env=WORD=set //:all")
            .query_failure(),
        STALE,
    );
    project.write("data", "more");
    assert_has(&project.caveats(), STALE);
}

#[test]
fn a_vendored_copy_yields_to_a_rule_that_runs_in_memory_unless_it_is_pinned() {
    let project = Project::with_rule("define(ctx, 'made')");
    project.write("vendor/+make+dep/BUILD", "");
    project.write("vendor/+make+dep/defs.bzl", "NAME = 'vendored'");
    project.write("vendor/VENDOR.bazel", "");
    assert_eq!(project.names(), "made");
    project.write("vendor/VENDOR.bazel", "pin('@@+make+dep')");
    assert_eq!(project.names(), "vendored");
}

#[test]
fn a_copy_does_not_stand_for_another_revision_or_another_bazel() {
    let project = Project::new("bazel_dep(name = 'dep', version = '0.1')");
    project.write("MODULE.bazel", "bazel_dep(name = 'dep', version = '1')");
    let_bazel_fetch(&project, "dep+", "");
    assert_eq!(project.names(), "bazels");
    assert_has(
        &project.run("diff --strict").failure(),
        "Bazel's copy of @dep",
    );
    assert_has(
        &project
            .run("query --strict --caveats --bazel-version=7.7.1 //:all")
            .query_failure(),
        STALE,
    );
}
