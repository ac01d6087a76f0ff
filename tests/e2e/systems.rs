//! What differs between disks and systems. `tools/cross-test` runs these for Windows too.

use crate::checkout::Checkout;
use crate::sandbox::{BZLGEN, IS_ON_WINDOWS, Run, Sandbox};

const IGNORES_CASE: bool = IS_ON_WINDOWS || cfg!(target_os = "macos");

#[test]
fn a_label_in_another_case_means_what_the_disk_says() {
    let checkout = Checkout::new(&[
        ("MODULE.bazel", ""),
        ("p/BUILD", "filegroup(name = 't', srcs = ['Sub/A.txt'])"),
        ("p/sub/a.txt", ""),
    ]);
    let checked = checkout.bzlgen("check");
    assert_eq!(checked.code == Some(0), IGNORES_CASE, "{checked}");
    checkout.0.write("p/sub/a.txt", "edited");
    for arguments in ["", "--files p/sub/a.txt"] {
        let affected = checkout.bzlgen(&format!("affected {arguments}")).success();
        assert_eq!(affected, if IGNORES_CASE { "//p:t\n" } else { "" });
    }
}

#[test]
fn a_revision_and_a_list_of_files_treat_case_as_the_disk_does() {
    let build = "filegroup(name = 'far', srcs = ['//sub:x'])
filegroup(name = 'globbed', srcs = glob(['Data/**'], allow_empty = True))";
    let checkout = Checkout::new(&[
        ("MODULE.bazel", ""),
        (".bazelrc", "try-import %workspace%/MORE.rc"),
        ("more.rc", ""),
        ("p/BUILD", build),
        ("p/data/a", ""),
        ("Sub/BUILD", "filegroup(name = 'x', srcs = ['x.txt'])"),
        ("Sub/x.txt", ""),
    ]);
    let lists = |target: &str, arguments: &str| {
        let run = checkout.bzlgen(&format!("affected {arguments} -- //p:all"));
        run.stdout.contains(target)
    };
    for (file, target) in [
        ("Sub/x.txt", "//p:far"),
        ("p/data/a", "//p:globbed"),
        ("more.rc", "//p:globbed"),
    ] {
        checkout.0.write(file, "build --copt=-O2");
        checkout.commit();
        assert_eq!(lists(target, "HEAD~ HEAD"), IGNORES_CASE, "{file}");
    }
    assert_eq!(lists("//p:globbed", "--files .BAZELRC"), IGNORES_CASE);
}

#[test]
fn paths_are_typed_with_the_systems_separator_and_printed_with_slashes() {
    let sandbox = Sandbox::new(&[
        ("my app/MODULE.bazel", ""),
        (
            "my app/a/b/BUILD",
            "filegroup(name = 't', srcs = glob(['c/**']))",
        ),
        ("my app/a/b/c/d/é.txt", ""),
    ]);
    let (drive, separator) = if IS_ON_WINDOWS {
        ("z:", "\\")
    } else {
        ("", "/")
    };
    let typed = |path: &str| format!("{drive}{}/{path}", sandbox.root).replace('/', separator);
    let run = |arguments: &[&str]| {
        let mut command = sandbox.command(BZLGEN);
        command.current_dir(sandbox.root.join("my app/a/b"));
        Run::of(command.env("LC_ALL", "C.UTF-8").args(arguments)).success()
    };
    assert_eq!(
        run(&["query", "labels(srcs, :t)", "--workspace", &typed("my app")]),
        "//a/b:c/d/é.txt\n"
    );
    assert_eq!(
        run(&["query", ":t", "--output=location"]),
        format!(
            "{}/my app/a/b/BUILD:1:10: filegroup rule //a/b:t\n",
            sandbox.root
        )
    );
    let file = typed("my app/a/b/c/d/é.txt");
    assert_eq!(run(&["affected", "--files", &file]), "//a/b:t\n");
}

#[test]
fn a_link_that_git_writes_as_a_file_is_a_file_at_every_revision() {
    let build = "filegroup(name = 't', srcs = glob(['link', 'link/**'], allow_empty = True))";
    let checkout = Checkout::uncommitted(&[("MODULE.bazel", ""), ("BUILD", build), ("real/a", "")]);
    checkout.shell("ln -s real link");
    checkout.commit();
    checkout.shell("git config core.symlinks false; rm link; git checkout link; echo >> BUILD");
    assert_eq!(checkout.labels(""), "");
}

#[test]
fn arguments_may_come_from_standard_input() {
    let sandbox = Sandbox::new(&[("MODULE.bazel", ""), ("BUILD", "filegroup(name = 'a b')")]);
    let script = r#"printf 'query\r\n"//:a b"\r\n' | "$0" --flagfile -"#;
    let run = Run::of(sandbox.command("sh").args(["-c", script, BZLGEN]));
    assert_eq!(run.success(), "//:a b\n");
}
