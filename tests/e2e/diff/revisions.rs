//! Naming revisions, and checkouts that lack something.

use std::fs;

use super::{MODULE, ONE};
use crate::checkout::Checkout;
use crate::sandbox::{BZLGEN, Run, Sandbox};

/// `main` has changed //a, `topic` //b, and the working tree //c.
fn forked() -> Checkout {
    let checkout = Checkout::new(&[MODULE, ("a/BUILD", ONE), ("b/BUILD", ONE), ("c/BUILD", ONE)]);
    checkout.edit("a/BUILD", "one", "two");
    checkout.commit();
    checkout.git("switch --create topic HEAD~");
    checkout.edit("b/BUILD", "one", "two");
    checkout.commit();
    checkout.edit("c/BUILD", "one", "two");
    checkout
}

#[test]
fn reads_revisions_as_git_diff_does_and_touches_nothing() {
    let checkout = forked();
    let index = || fs::read(checkout.0.root.join(".git/index")).unwrap();
    let before = index();
    for (revisions, labels) in [
        ("", "//c:t"),
        ("main", "//a:t //b:t //c:t"),
        ("main topic", "//a:t //b:t"),
        ("main..topic", "//a:t //b:t"),
        ("main..", "//a:t //b:t"),
        ("main...topic", "//b:t"),
        ("HEAD...main", "//a:t"),
        ("HEAD HEAD", ""),
    ] {
        assert_eq!(checkout.labels(revisions), labels, "{revisions}");
    }
    assert_eq!(index(), before);
    assert_eq!(checkout.git("status --short"), " M c/BUILD\n");
}

#[test]
fn explains_what_is_no_revision() {
    let checkout = forked();
    assert!(
        checkout
            .diff("mian")
            .failure()
            .contains("did you mean `main`?")
    );
    assert!(
        checkout
            .diff(&"1".repeat(40))
            .failure()
            .contains("git knows no revision")
    );
    for pattern in ["//a/...", "...", "a:t", "a"] {
        assert!(
            checkout
                .diff(pattern)
                .failure()
                .contains("patterns go after `--`"),
            "{pattern}"
        );
    }
    checkout.git("checkout --orphan apart");
    checkout.commit();
    assert!(
        checkout
            .diff("main...apart")
            .failure()
            .contains("no commit in common")
    );
}

#[test]
fn everything_is_new_before_the_first_commit() {
    assert_eq!(
        Checkout::uncommitted(&[MODULE, ("BUILD", ONE)]).labels(""),
        "//:t"
    );
}

#[test]
fn needs_a_checkout_that_holds_the_workspace() {
    let folder = Sandbox::new(&[MODULE]);
    let run = Run::of(
        folder
            .command(BZLGEN)
            .arg("diff")
            .env("GIT_CEILING_DIRECTORIES", folder.root.parent().unwrap()),
    );
    assert!(run.failure().contains("needs a git checkout"));
    let checkout = Checkout::new(&[
        (".gitignore", "w"),
        ("w/MODULE.bazel", ""),
        ("w/BUILD", ONE),
    ]);
    assert!(
        checkout
            .diff("--workspace=w")
            .failure()
            .contains("git ignores the workspace")
    );
}

#[test]
fn a_missing_blob_is_an_error_even_of_an_optional_file() {
    for file in ["BUILD", ".bazelignore"] {
        let checkout = Checkout::new(&[MODULE, ("BUILD", ONE), (".bazelignore", "nothing")]);
        // Without an edit, no package would be loaded at HEAD.
        checkout.0.write("MODULE.bazel", "# Edited.");
        let id = checkout.git(&format!("rev-parse HEAD:{file}"));
        fs::remove_file(checkout.0.root.join(format!(
            ".git/objects/{}/{}",
            &id[..2],
            id[2..].trim()
        )))
        .unwrap();
        assert!(
            checkout
                .diff("")
                .failure()
                .contains(&format!("cannot read `{file}` at HEAD"))
        );
    }
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_removed() {
    let checkout = forked();
    checkout.git("sparse-checkout init --cone");
    checkout.git("sparse-checkout set b c");
    assert_eq!(checkout.labels(""), "//c:t");
    assert_eq!(checkout.labels("main topic"), "//a:t //b:t");
}

#[test]
fn works_in_a_linked_worktree_and_from_a_hook() {
    let checkout = forked();
    checkout.git("worktree add linked main");
    checkout.edit("linked/b/BUILD", "one", "two");
    assert_eq!(checkout.labels("--workspace=linked"), "//b:t");
    let mut command = checkout.command(BZLGEN);
    command
        .args(["diff", "--output=label", "--workspace=linked"])
        .env("GIT_DIR", ".git");
    assert_eq!(Run::of(&mut command).success(), "//b:t\n");
}

#[test]
fn a_submodule_follows_the_revision() {
    let library = Checkout::new(&[("BUILD", ONE)]);
    let checkout = Checkout::new(&[MODULE, ("BUILD", ONE)]);
    checkout.git(&format!("submodule add {} lib", library.0.root));
    checkout.commit();
    assert_eq!(checkout.labels(""), "");
    checkout.edit("lib/BUILD", "one", "two");
    assert_eq!(checkout.labels(""), "//lib:t");
    checkout.git("-C lib commit --all --message=change");
    checkout.commit();
    assert_eq!(
        (checkout.labels(""), checkout.labels("HEAD~ HEAD")),
        (String::new(), "//lib:t".to_owned())
    );

    checkout.git(&format!(
        "update-index --cacheinfo 160000,{},lib",
        "1".repeat(40)
    ));
    checkout.git("commit --message=unfetched");
    assert!(
        checkout
            .diff("")
            .failure()
            .contains("the submodule `lib` lacks the commit")
    );
    assert_eq!(checkout.labels("-- //:all"), "");

    checkout.git("submodule deinit --force lib");
    assert!(
        checkout
            .diff("HEAD~")
            .stderr
            .contains("not checked out are not compared: lib")
    );
}

#[test]
fn a_committed_folder_that_looks_like_a_git_directory_runs_nothing() {
    let config = "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = \"touch RAN; false\"\n";
    let checkout = Checkout::new(&[
        ("app/MODULE.bazel", ""),
        ("app/BUILD", "filegroup(name = 'a')"),
        ("app/HEAD", "ref: refs/heads/main\n"),
        ("app/config", config),
        ("app/objects/keep", ""),
        ("app/refs/keep", ""),
    ]);
    for command in ["diff", "affected"] {
        let mut run = checkout.command(BZLGEN);
        let run = Run::of(run.current_dir(checkout.0.root.join("app")).arg(command));
        assert!(!checkout.0.root.join("app/RAN").exists(), "{run}");
    }
}
