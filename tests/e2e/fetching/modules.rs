//! Resolving modules, and the lock file.

use serde_json::json;

use super::registry::{renaming_patch, sha256};
use super::{BUILD, Project, assert_has, bazel_binary};
use crate::sandbox::Run;

const DEP: &str = "bazel_dep(name = 'dep', version = '1')\n";

fn with_dep() -> Project {
    let project = Project::new(DEP);
    project.registry.add("dep@1", "", &[]);
    project
}

#[test]
fn the_highest_version_is_fetched_and_found_later_without_the_network() {
    let project = Project::new(&format!("{DEP}bazel_dep(name = 'other', version = '1')"));
    project.registry.add("dep@1", "", &[]);
    project.registry.add("dep@1.10", "", &[]);
    project.registry.add("other@1", "bazel_dep(name = 'dep', version = '1.10')\nbazel_dep(name = 'gone', version = '1', dev_dependency = True)", &[]);
    project.caveats();
    assert_eq!(project.server.take_requests(), [""; 0]);

    assert_has(
        &project.fetch("").stderr,
        "repositories: 1 fetched, 0 already in the store, 0 absent",
    );
    assert!(!project.server.was_asked_for("other-1.tar.gz"));
    project.server.take_requests();
    assert_eq!(project.names(), "dep-1.10");
    assert_has(
        &project.fetch("--repository_disable_download").stderr,
        "0 fetched, 1 already in the store",
    );
    assert_eq!(project.server.take_requests(), [""; 0]);
    assert!(!project.checkout.0.root.join("MODULE.bazel.lock").exists());
}

#[test]
fn another_version_is_not_taken_from_the_store_of_the_old_one() {
    let project = with_dep();
    project.registry.add("dep@2", "", &[]);
    assert_eq!(project.fetched_names(), "dep-1");
    project.write("MODULE.bazel", &DEP.replace('1', "2"));
    project.caveats();
    assert_eq!(project.run("query --fetch //:all").success(), "//:dep-2\n");
    project.write("MODULE.bazel", &format!("# A comment.\n{DEP}"));
    assert_eq!(project.names(), "dep-1");
}

#[test]
fn a_comparison_fetches_for_both_revisions() {
    let project = with_dep();
    project.registry.add("dep@2", "", &[]);
    project.write("MODULE.bazel", &DEP.replace('1', "2"));
    let diff = Run::of(&mut project.fetch_command("diff --fetch --strict --output=label"));
    assert_eq!(diff.success(), "//:dep-1\n//:dep-2\n");
}

#[test]
fn deps_adds_what_the_targets_depend_on() {
    let project = Project::new(&format!("{DEP}bazel_dep(name = 'unused', version = '1')"));
    project.write("BUILD", "filegroup(name = 't', srcs = ['@dep//:used'])");
    let build = "filegroup(name = 'used', srcs = ['@far//:BUILD'])\nfilegroup(name = 'other', srcs = ['@unused//:BUILD'])";
    project.registry.add(
        "dep@1",
        "bazel_dep(name = 'far', version = '1')\nbazel_dep(name = 'unused', version = '1')",
        &[("BUILD", build)],
    );
    project.registry.add("far@1", "", &[]);
    project.registry.add("unused@1", "", &[]);
    assert_has(&project.fetch("").stderr, "0 fetched");
    assert_has(&project.fetch("--deps").stderr, "2 fetched");
    assert_has(
        &project.run("query --noimplicit_deps deps(//:t)").success(),
        "@@far+//:BUILD",
    );
}

#[test]
fn an_overlay_comes_before_the_registrys_patches_and_those_before_the_users() {
    let project = Project::new(&format!(
        "{DEP}single_version_override(module_name = 'dep', patches = ['//:own.patch'], patch_strip = 1)"
    ));
    project.registry.add("dep@1", "", &[]);
    project
        .registry
        .attach("dep@1", "overlay", "defs.bzl", "NAME = 'overlaid'\n");
    project.registry.attach(
        "dep@1",
        "patches",
        "z.patch",
        &renaming_patch("overlaid", "once"),
    );
    project.registry.attach(
        "dep@1",
        "patches",
        "a.patch",
        &renaming_patch("once", "twice"),
    );
    project.write(
        "own.patch",
        &renaming_patch("twice", "ours").replace('\n', "\r\n"),
    );
    assert_eq!(project.fetched_names(), "ours");

    project.write("own.patch", &renaming_patch("something else", "ours"));
    project.caveats();
    assert_has(
        &project.fetch("").failure(),
        "the patch `//:own.patch` fails",
    );
    project.caveats();
}

#[test]
fn a_yanked_version_needs_permission() {
    let project = with_dep();
    project.registry.files.write(
        "modules/dep/metadata.json",
        r#"{"yanked_versions": {"1": "it is broken"}}"#,
    );
    assert_has(
        &project.fetch("").failure(),
        "dep@1 is yanked: it is broken",
    );
    project.fetch("--allow_yanked_versions=dep@1").success();
    assert_eq!(project.names(), "dep-1");
}

#[test]
fn a_missing_module_is_named_with_its_user() {
    let project = Project::new(DEP);
    project
        .registry
        .add("dep@1", "bazel_dep(name = 'lost', version = '3')", &[]);
    let error = project.fetch("").failure();
    assert_has(&error, "no registry has lost@3");
    assert_has(&error, "dep@1 depends on lost@3");
}

#[test]
fn the_lock_pins_the_files_of_a_registry() {
    let project = with_dep();
    let url = format!("{}/modules/dep/1/MODULE.bazel", project.server.url);
    let lock =
        |hash: &str| json!({"lockFileVersion": 26, "registryFileHashes": {&url: hash}}).to_string();
    project.write("MODULE.bazel.lock", &lock(&sha256("another text")));
    assert_has(&project.fetch("").failure(), "has the wrong checksum");
    project.write("MODULE.bazel.lock", &lock("not found"));
    assert_has(&project.fetch("").failure(), "no registry has dep@1");

    let right = lock(&sha256(
        project.registry.files.read("modules/dep/1/MODULE.bazel"),
    ));
    project.write("MODULE.bazel.lock", &right);
    assert_has(
        &project.fetch("--lockfile_mode=error").failure(),
        "has no checksum for",
    );
    assert_eq!(project.fetched_names(), "dep-1");
    assert_eq!(project.checkout.0.read("MODULE.bazel.lock"), right);
    project.write("MODULE.bazel.lock", &lock(&sha256("another text")));
    project.caveats();
}

#[test]
fn no_registry_is_asked_while_downloads_are_off() {
    let project = with_dep();
    assert_has(
        &project.fetch("--repository_disable_download").failure(),
        "`--repository_disable_download` is on",
    );
    project.add_flag("--repository_disable_download");
    project.fetch("").failure();
    assert_eq!(project.server.take_requests(), [""; 0]);
}

#[test]
fn a_second_workspace_shares_the_store() {
    let first = with_dep();
    first.fetch("").success();
    first.server.take_requests();
    let rc = first.checkout.0.read(".bazelrc");
    let second = crate::sandbox::Sandbox::new(&[
        (".bazelversion", "9.0.0"),
        (".bazelrc", &rc),
        ("MODULE.bazel", DEP),
        ("BUILD", BUILD),
    ]);
    let query = first.run(&format!(
        "query --strict --workspace {} //:all",
        second.root
    ));
    assert_eq!(query.success(), "//:dep-1\n");
}

#[test]
fn bazel_tools_comes_from_bazelisk_or_else_from_a_checked_download() {
    let project = with_dep();
    let system = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        "linux"
    };
    let name = format!(
        "bazel-9.0.0-{system}-{}",
        std::env::consts::ARCH.replace("aarch64", "arm64")
    );
    let binary = bazel_binary("9.0.0");
    let files = &project.registry.files;
    files.write(&format!("releases/9.0.0/{name}"), &binary);
    files.write(&format!("releases/9.0.0/{name}.sha256"), sha256("wrong"));
    assert_has(&project.run("fetch").failure(), "has the wrong checksum");
    files.write(
        &format!("releases/9.0.0/{name}.sha256"),
        format!("{}  {name}\n", sha256(&binary)),
    );
    project.run("fetch").success();
    assert_eq!(project.names(), "dep-1");

    let project = with_dep();
    project.home.write(
        &format!("bazelisk/downloads/bazelbuild/{name}/bin/bazel"),
        &binary,
    );
    Run::of(
        project
            .command("fetch")
            .env("BAZELISK_HOME", project.home.root.join("bazelisk")),
    )
    .success();
    assert!(!project.server.was_asked_for("releases"));

    project.home.write("bazel", bazel_binary("8.7.0"));
    assert_has(
        &project.fetch("").failure(),
        "is Bazel 8.7.0, and the workspace uses 9.0.0",
    );
}
