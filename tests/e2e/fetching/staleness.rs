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
            .failure(),
        STALE,
    );
}

#[test]
fn the_lock_and_bazels_cache_show_that_a_module_is_still_selected() {
    let project = Project::new("bazel_dep(name = 'dep', version = '1')");
    let mut hashes = json!({format!("{}/bazel_registry.json", project.server.url): "not found"});
    for version in ["1", "2"] {
        project.registry.add(&format!("dep@{version}"), "", &[]);
        for file in ["MODULE.bazel", "source.json"] {
            let path = format!("modules/dep/{version}/{file}");
            let text = project.registry.files.read(&path);
            project.home.write(
                &format!(
                    ".cache/bazel/_bazel_user/cache/repos/v1/content_addressable/sha256/{}/file",
                    sha256(&text)
                ),
                &text,
            );
            hashes[format!("{}/{path}", project.server.url)] = sha256(&text).into();
        }
    }
    project.write(
        "MODULE.bazel.lock",
        &json!({"registryFileHashes": hashes}).to_string(),
    );
    let base = format!(
        ".cache/bazel/_bazel_user/{:x}",
        md5::compute(project.checkout.0.root.as_str())
    );
    project.home.write(
        &format!("{base}/external/bazel_tools/MODULE.bazel"),
        "module(name = 'bazel_tools')",
    );
    let_bazel_fetch(&project, "dep+", "");

    project.write(
        "MODULE.bazel",
        "# A comment.\nbazel_dep(name = 'dep', version = '1')",
    );
    assert_eq!(project.names(), "bazels");
    project.write("MODULE.bazel", "bazel_dep(name = 'dep', version = '2')");
    assert_has(&project.caveats(), STALE);
    assert_eq!(project.server.take_requests(), [""; 0]);
}
