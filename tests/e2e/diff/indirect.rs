//! Edits that change a package without touching a file that it names.

use super::MODULE;
use crate::checkout::Checkout;

#[track_caller]
fn assert_noticed(checkout: &Checkout, arguments: &str, labels: &str) {
    assert_eq!(checkout.labels(arguments), labels);
    let affected = checkout.bzlgen(&format!("affected {arguments}")).success();
    let last = labels.rsplit(' ').next().unwrap();
    assert!(
        affected.contains(last) || affected.contains("//..."),
        "{affected}"
    );
}

#[test]
fn an_rc_file_that_is_imported_from_above_the_workspace() {
    let checkout = Checkout::new(&[
        ("w/MODULE.bazel", ""),
        ("w/.bazelrc", "import %workspace%/../shared.rc"),
        (
            "w/p/BUILD",
            "filegroup(name = 'g', srcs = glob(['**/*.txt'], allow_empty = True))",
        ),
        ("w/p/sub/BUILD", ""),
        ("w/p/sub/a.txt", ""),
        ("shared.rc", ""),
    ]);
    checkout
        .0
        .write("shared.rc", "common --deleted_packages=p/sub");
    assert_noticed(&checkout, "--workspace w", "//p:g");
}

#[test]
fn a_file_that_git_was_told_not_to_look_at() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let checkout = Checkout::new(&[MODULE, ("p/BUILD", "filegroup(name = 'a')")]);
        checkout.git(&format!("update-index {flag} p/BUILD"));
        checkout.edit("p/BUILD", "'a'", "'b'");
        assert_noticed(&checkout, "", "//p:a //p:b");
    }
}

#[test]
fn a_link_that_goes_up_from_another_link() {
    let checkout = Checkout::uncommitted(&[
        MODULE,
        ("p/BUILD", "load(':d.bzl', 'NAME')\nfilegroup(name = NAME)"),
        ("a/b/keep", ""),
        ("a/v.bzl", "NAME = 'a'"),
    ]);
    checkout.shell("ln -s a/b l; ln -s ../l/../v.bzl p/d.bzl");
    checkout.commit();
    checkout.edit("a/v.bzl", "'a'", "'b'");
    assert_noticed(&checkout, "", "//p:a //p:b");
}

#[test]
fn the_package_of_the_prelude() {
    let checkout = Checkout::new(&[
        MODULE,
        ("p/BUILD", "filegroup(name = 'g')"),
        ("tools/build_rules/BUILD", ""),
        (
            "tools/build_rules/prelude_bazel",
            "def filegroup(name): native.filegroup(name = name, tags = ['x'])",
        ),
    ]);
    checkout.shell("rm tools/build_rules/BUILD");
    assert_noticed(&checkout, "", "//p:g");
}

#[test]
fn another_name_for_a_repository_changes_no_target() {
    let module = "bazel_dep(name = 'a', repo_name = 'old')\nlocal_path_override(module_name = 'a', path = 'a')";
    let checkout = Checkout::new(&[
        ("MODULE.bazel", module),
        ("a/MODULE.bazel", "module(name = 'a')"),
        ("a/BUILD", "filegroup(name = 't')"),
    ]);
    checkout.edit("MODULE.bazel", "old", "new");
    assert_eq!(checkout.labels("-- @@a+//..."), "");
    assert_eq!(checkout.labels("-- @new//..."), "");
}

#[test]
fn all_names_one_target_of_a_new_package() {
    let checkout = Checkout::new(&[MODULE]);
    checkout
        .0
        .write("p/BUILD", "filegroup(name = 'all')\nfilegroup(name = 'b')");
    assert_eq!(checkout.labels("-- //p:all"), "//p:all");
}
