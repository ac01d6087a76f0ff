//! Each way of finding a repository, and each repository's names for the others.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::rule;
use crate::sandbox::{BZLGEN, IS_ON_WINDOWS, Run, Sandbox};

const BUILD: &str = "load('@dep//:v.bzl', 'V')\nfilegroup(name = 't', tags = [V])";
const DEP: &str = "bazel_dep(name = 'dep', version = '1')\n";
const LOCAL_DEP: &str =
    "bazel_dep(name = 'dep')\nlocal_path_override(module_name = 'dep', path = 'a')\n";

/// A workspace that loads `V` from `@dep`. In the repository at each of `folders`, `V` names the
/// folder.
fn workspace(files: &[(&str, &str)], folders: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(&[("BUILD", BUILD)]);
    for folder in folders {
        sandbox.write(&format!("{folder}/REPO.bazel"), "");
        sandbox.write(&format!("{folder}/BUILD"), "");
        sandbox.write(&format!("{folder}/v.bzl"), format!("V = '{folder}'"));
    }
    for (path, text) in files {
        sandbox.write(path, text);
    }
    sandbox
}

/// The folder that `@dep` was found in, unless the package is approximate.
#[track_caller]
fn found(sandbox: &Sandbox, flags: &[&str]) -> Option<String> {
    let rule = rule(sandbox, flags);
    (rule["status"] == "exact").then(|| rule["attrs"]["tags"][0].as_str().unwrap().to_owned())
}

#[test]
fn each_source_yields_to_the_one_before_it() {
    let sandbox = workspace(
        &[("MODULE.bazel", DEP)],
        &["base/external/dep+", "vendor/dep+", "a", "b", "c", "d é"],
    );
    sandbox.write("base/external/@dep+.marker", "");
    let folder =
        |flags: &[&str]| found(&sandbox, &[&["--output-base=base"], flags].concat()).unwrap();
    assert_eq!(found(&sandbox, &[]), None);
    assert_eq!(folder(&[]), "base/external/dep+");
    sandbox.write("vendor/VENDOR.bazel", "");
    assert_eq!(folder(&[]), "vendor/dep+");
    sandbox.write("MODULE.bazel", LOCAL_DEP);
    assert_eq!(folder(&[]), "a");
    sandbox.write(".bazelrc", "common --override_module=dep=%workspace%/b");
    assert_eq!(folder(&[]), "b");
    sandbox.write("bzlgen.toml", "[repos]\ndep = 'c'");
    assert_eq!(folder(&[]), "c");
    assert_eq!(folder(&["--repo=dep=d é"]), "d é");
}

#[test]
fn reads_module_files() {
    let repo_rule = "local = use_repo_rule('@bazel_tools//tools/build_defs/repo:local.bzl', 'local_repository')\n";
    let extension = "ext = use_extension('//:ext.bzl', 'ext')\next.tag(x = 1)\n";
    let other =
        "bazel_dep(name = 'other')\nlocal_path_override(module_name = 'other', path = 'a')\n";
    for module in [
        LOCAL_DEP.to_owned(),
        LOCAL_DEP.replace('\n', "\r\n"),
        "include('//:deps.MODULE.bazel')".to_owned(),
        other.replacen(')', ", repo_name = 'dep')", 1),
        format!("{repo_rule}local(name = 'dep', path = 'a')"),
        format!(
            "{other}{extension}use_repo(ext, dep = 'made')\noverride_repo(ext, made = 'other')"
        ),
    ] {
        let sandbox = workspace(
            &[("MODULE.bazel", &module), ("deps.MODULE.bazel", LOCAL_DEP)],
            &["a"],
        );
        assert_eq!(found(&sandbox, &[]).as_deref(), Some("a"), "{module}");
    }
}

#[test]
fn reads_the_workspace_file_and_its_macros() {
    let macros = "load('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')
load('@bazel_tools//tools/build_defs/repo:utils.bzl', 'maybe')
vendored = repository_rule(lambda ctx: ctx.symlink(ctx.workspace_root.get_child(ctx.attr.path), '.'), attrs = {'path': attr.string()})
def vendor(path): vendored(name = 'dep', path = path)
def download(): http_archive(name = 'dep')
def fall_back(): maybe(native.local_repository, name = 'dep', path = 'a')";
    for (calls, expected) in [
        ("local_repository(name = 'dep', path = 'a')", Some("a")),
        (
            "load('@gone//:x.bzl', 'setup')\nsetup()\nvendor('a')",
            Some("a"),
        ),
        ("fall_back()", Some("a")),
        ("download()\nfall_back()", None),
        ("vendor('nowhere')", None),
        ("local_repository(name = 'dep', path = 'plain')", None),
        (
            "new_local_repository(name = 'dep', path = 'a', build_file = '//:m.bzl')",
            Some("a"),
        ),
        (
            "new_local_repository(name = 'dep', path = 'a', build_file = '//:x')",
            None,
        ),
    ] {
        let text = format!("load('//:m.bzl', 'download', 'fall_back', 'vendor')\n{calls}");
        let sandbox = workspace(
            &[("WORKSPACE", &text), ("m.bzl", macros), ("plain/BUILD", "")],
            &["a"],
        );
        assert_eq!(found(&sandbox, &[]).as_deref(), expected, "{calls}");
    }
}

#[test]
fn a_workspace_can_load_from_itself_by_name() {
    for file in [
        ("WORKSPACE", "workspace(name = 'dep')"),
        ("MODULE.bazel", "module(name = 'm', repo_name = 'dep')"),
    ] {
        assert_eq!(
            found(&workspace(&[file, ("v.bzl", "V = 'own'")], &[]), &[]).as_deref(),
            Some("own")
        );
    }
}

#[test]
fn bazelrc_and_the_version_choose_between_the_two_files() {
    let files = [
        ("MODULE.bazel", LOCAL_DEP),
        ("WORKSPACE", "local_repository(name = 'dep', path = 'b')"),
    ];
    let sandbox = workspace(&files, &["a", "b"]);
    assert_eq!(found(&sandbox, &["--bazel-version=7"]).unwrap(), "a");
    sandbox.write(".bazelrc", "common --noenable_bzlmod");
    assert_eq!(found(&sandbox, &["--bazel-version=7"]).unwrap(), "b");
    assert_eq!(found(&sandbox, &["--bazel-version=9"]).unwrap(), "a");
}

#[test]
fn uses_a_copy_without_a_marker_under_any_versions_name_but_not_as_a_fact() {
    let extension = "use_repo(use_extension('//:ext.bzl', 'ext'), 'dep')";
    for (module, name) in [
        (DEP, "dep~1.0"),
        (DEP, "dep~"),
        (DEP, "dep+"),
        (extension, "_main~ext~dep"),
        (extension, "+ext+dep"),
    ] {
        let folder = format!("base/external/{name}");
        let sandbox = workspace(&[("MODULE.bazel", module)], &[&folder]);
        symlink(
            sandbox.root.join("base/execroot/_main/bazel-out"),
            sandbox.root.join("bazel-out"),
        )
        .unwrap();
        let rule = rule(&sandbox, &[]);
        assert_eq!(
            [&rule["status"], &rule["attrs"]["tags"][0]],
            ["approximate", &folder]
        );
    }
}

#[test]
fn finds_the_default_output_base() {
    let sandbox = workspace(&[("MODULE.bazel", DEP)], &[]);
    let digest = md5::compute(sandbox.root.as_str());
    // On Windows it has a shorter name, and is known by the note in it.
    let base = if IS_ON_WINDOWS {
        "home/_bazel_me/abcdefgh".to_owned()
    } else {
        format!("cache/bazel/_bazel_me/{digest:x}")
    };
    sandbox.write(&format!("{base}/DO_NOT_BUILD_HERE"), sandbox.root.as_str());
    let folder = format!("{base}/external/dep+");
    sandbox.write(&format!("{folder}/BUILD"), "");
    sandbox.write(&format!("{folder}/v.bzl"), "V = 'cached'");
    sandbox.write(&folder.replace("dep+", "@dep+.marker"), "");
    let mut command = sandbox.command(BZLGEN);
    command
        .args(["expand", "--strict", "//:t"])
        .env("HOME", sandbox.root.join("home"))
        .env("XDG_CACHE_HOME", sandbox.root.join("cache"));
    assert!(Run::of(&mut command).success().contains("cached"));
}

#[test]
fn each_module_has_its_own_names() {
    let module = format!("{LOCAL_DEP}local_path_override(module_name = 'deep', path = 'b')");
    let files = [
        ("MODULE.bazel", module.as_str()),
        (
            "a/MODULE.bazel",
            "module(name = 'dep')\nbazel_dep(name = 'deep', repo_name = 'mine')",
        ),
        (
            "a/v.bzl",
            "load('@mine//:v.bzl', W = 'V')\nV = [Label('//:own'), Label('@mine//:' + W)]",
        ),
        (
            "BUILD",
            "load('@dep//:v.bzl', 'V')\nfilegroup(name = 't', srcs = V)",
        ),
    ];
    let sandbox = workspace(&files, &["a", "b"]);
    assert_eq!(
        rule(&sandbox, &["--strict"])["attrs"]["srcs"],
        json!(["@dep//:own", "@deep+//:b"])
    );
    sandbox.write("BUILD", "load('@mine//:v.bzl', 'V')\nfilegroup(name = 't')");
    assert_eq!(
        found(&sandbox, &[]),
        None,
        "the main module has no name for it"
    );
}

#[test]
fn applies_a_repo_mapping() {
    let text = "local_repository(name = 'dep', path = 'a', repo_mapping = {'@x': '@y'})
local_repository(name = 'y', path = 'b')";
    let sandbox = workspace(
        &[
            ("WORKSPACE", text),
            ("a/v.bzl", "load('@x//:v.bzl', W = 'V')\nV = W"),
        ],
        &["a", "b"],
    );
    assert_eq!(found(&sandbox, &[]).unwrap(), "b");
}

#[test]
fn names_the_cause_of_a_bad_place() {
    let sandbox = workspace(&[("MODULE.bazel", DEP)], &[]);
    let error = |flag| sandbox.bzlgen(&["expand", flag]).failure();
    assert!(
        error("--repo=dep=gone")
            .contains("the folder `gone` given for the repository @dep does not exist")
    );
    assert!(error("--output-base=gone").contains("the output base `gone` is not a folder"));
    assert!(error("@dep//:all").contains("the repository @dep is absent"));
    sandbox.write("MODULE.bazel", "bazel_dep(name = 1)");
    assert!(error("//:t").contains("MODULE.bazel:1:1"));
}
