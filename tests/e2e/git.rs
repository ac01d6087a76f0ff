//! Git as CI has it: the list of changed files, and clones that lack something.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::checkout::Checkout;
use crate::sandbox::{BZLGEN, Run};

const MODULE: (&str, &str) = ("MODULE.bazel", "");
const ALL_FILES: &str = "filegroup(name = 't', srcs = glob(['**']))";

/// A BUILD file with a target for each file, which is named after the file's first letter.
fn users_of(files: &[&str]) -> String {
    let user = |file: &&str| {
        let name = file.trim_start_matches('/').split_at(1).0;
        format!("filegroup(name = '{name}_', srcs = ['{file}'])\n")
    };
    files.iter().map(user).collect()
}

#[track_caller]
fn words(run: Run) -> String {
    run.success().lines().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn affected(checkout: &Checkout, arguments: &str) -> String {
    words(checkout.bzlgen(&format!("affected {arguments}")))
}

#[test]
fn touched_files_are_no_change_and_the_index_is_not_written() {
    let checkout = Checkout::uncommitted(&[MODULE, ("p/BUILD", ALL_FILES), ("p/a", "1\n")]);
    checkout.0.write(".gitattributes", "crlf text=auto");
    checkout.0.write("p/crlf", "1\r\n");
    checkout.0.write("p/\"odd\\\n", "");
    checkout.shell("ln -s a p/link");
    checkout.commit();
    checkout.shell("touch -h -t 200101010000 p/*");
    let index = || fs::read(checkout.0.root.join(".git/index")).unwrap();
    let before = index();
    let run = checkout.bzlgen("affected");
    assert!(run.stderr.contains("by 0 changed files"), "{run}");
    checkout.diff("").success();
    assert_eq!(index(), before);
}

#[test]
fn a_file_that_git_does_not_watch_counts_only_if_it_differs() {
    for mark in ["--assume-unchanged", "--skip-worktree"] {
        let build = users_of(&["a", "b", "c", "d", "link"]);
        let checkout = Checkout::uncommitted(&[MODULE, ("BUILD", &build)]);
        checkout.shell("touch a b c d e; ln -s d link");
        checkout.commit();
        checkout.git(&format!("update-index {mark} a b c d link"));
        assert_eq!(affected(&checkout, ""), "", "{mark}");
        checkout.shell("echo 2 > a; chmod +x b; rm c link; ln -s e link");
        assert_eq!(affected(&checkout, ""), "//:a_ //:b_ //:c_ //:l_", "{mark}");
    }
}

#[test]
fn an_empty_revision_is_refused() {
    let checkout = Checkout::new(&[MODULE, ("BUILD", "")]);
    let cases: [&[&str]; 8] = [
        &[""],
        &["", "HEAD"],
        &["HEAD", ""],
        &["..."],
        &[".."],
        &["...HEAD"],
        &["..HEAD"],
        &["main..."],
    ];
    for revisions in cases {
        for command in ["diff", "affected"] {
            let run = Run::of(checkout.command(BZLGEN).arg(command).args(revisions));
            let error = run.failure();
            assert!(error.contains("unset") || revisions == ["..."], "{error}");
        }
    }
}

#[test]
fn attributes_affect_only_the_files_whose_checkout_differs() {
    let files = ["binary", "crlf", "empty", "ident", "sub/text", "text"];
    let checkout = Checkout::new(&[
        MODULE,
        ("p/BUILD", &users_of(&files)),
        ("p/binary", "\0\n"),
        ("p/crlf", "1\r\n"),
        ("p/empty", ""),
        ("p/ident", "$Id$"),
        ("p/sub/text", "1\n"),
        ("p/text", "1\n"),
    ]);
    for (file, attributes, expected) in [
        ("p", "* text=auto eol=crlf", "//p:s_ //p:t_"),
        ("p", "* eol=crlf\ncrlf !eol", "//p:b_ //p:s_ //p:t_"),
        ("p", "* text=auto eol=lf diff=python", ""),
        ("p", "* ident", "//p:i_"),
        ("p", "/text filter=lfs", "//p:t_"),
        ("p", "empty working-tree-encoding=UTF-16LE", "//p:e_"),
        ("p/sub", "text eol=crlf", "//p:s_"),
        (".", "[attr]dos eol=crlf\np/text dos", "//p:t_"),
    ] {
        let file = format!("{file}/.gitattributes");
        checkout.0.write(&file, attributes);
        assert_eq!(affected(&checkout, ""), expected, "{attributes}");
        checkout.git(&format!("add {file}"));
        checkout.git("commit --message=attributes");
        assert_eq!(affected(&checkout, "HEAD~ HEAD"), expected, "{attributes}");
        assert_eq!(affected(&checkout, "HEAD HEAD~"), expected, "{attributes}");
        assert!(affected(&checkout, &format!("--files {file}")).contains("//p:"));
        checkout.git("reset --hard HEAD~");
    }
}

#[test]
fn new_line_ends_in_a_build_file_change_its_strings() {
    let script = "genrule(name = 't', outs = ['o'], cmd = '''one\ntwo''')\nfilegroup(name = 'u')\n";
    let checkout = Checkout::new(&[MODULE, ("BUILD", script)]);
    checkout.0.write(".gitattributes", "BUILD eol=crlf");
    checkout.commit();
    assert_eq!(checkout.labels("HEAD~ HEAD"), "//:t");
    assert_eq!(affected(&checkout, "HEAD~ HEAD"), "//:t");
}

#[test]
fn a_change_is_seen_through_links_that_git_does_not_track() {
    let build = users_of(&[
        "current/file",
        "ignored/deep/link",
        "node_modules/package/file",
        "other",
        "round/file",
        "via/file",
    ]);
    let checkout = Checkout::uncommitted(&[
        ("w/MODULE.bazel", ""),
        ("w/.bazelignore", "node_modules"),
        (".gitignore", "current\nignored\nnode_modules"),
        ("w/BUILD", &build),
        ("w/other", ""),
        ("w/real/file", "1"),
    ]);
    let outside = checkout.0.store.path().display();
    checkout.shell(&format!(
        "cd w; mkdir -p ignored/deep node_modules
        ln -s real current
        ln -s ../../current/file ignored/deep/link
        ln -s ../real node_modules/package
        ln -s node_modules/package via
        ln -s \"$PWD/real\" '{outside}/back'; ln -s '{outside}/back' round"
    ));
    checkout.commit();
    checkout.0.write("w/real/file", "2");
    let expected = "//:c_ //:i_ //:n_ //:r_ //:v_";
    assert_eq!(affected(&checkout, "--workspace=w"), expected);
    let named = affected(&checkout, "--workspace=w --files w/real/file");
    assert!(expected.split(' ').all(|it| named.contains(it)), "{named}");
    checkout.commit();
    assert_eq!(affected(&checkout, "--workspace=w HEAD~ HEAD"), expected);
}

#[test]
fn a_long_chain_of_links_leads_to_a_deleted_file() {
    let checkout = Checkout::uncommitted(&[MODULE, ("BUILD", &users_of(&["link12"]))]);
    checkout.shell("touch link0; for n in $(seq 12); do ln -s link$((n - 1)) link$n; done");
    checkout.commit();
    checkout.shell("rm link0");
    assert_eq!(affected(&checkout, ""), "//:l_");
    assert_eq!(affected(&checkout, "--files link0"), "//:l_");
}

#[test]
fn a_submodule_is_searched_like_the_checkout_around_it() {
    let library = Checkout::uncommitted(&[("BUILD", &users_of(&["a", "b", "ignored", "link"]))]);
    library.shell("echo 1 > a; touch b; echo ignored > .gitignore; ln -s ../top link");
    library.commit();
    let checkout = Checkout::new(&[MODULE, ("top", "1")]);
    checkout.git(&format!("submodule add {} sub", library.0.root));
    checkout.commit();
    checkout.shell("ln -s ../top sub/ignored; echo 2 > top");
    assert_eq!(affected(&checkout, ""), "//sub:i_ //sub:l_");
    checkout.commit();
    assert_eq!(affected(&checkout, "HEAD~ HEAD"), "//sub:i_ //sub:l_");
    checkout.shell("cd sub; echo 'a eol=crlf' > .gitattributes");
    assert!(affected(&checkout, "").contains("//sub:a_"));
    checkout.shell("cd sub; rm .gitattributes; git update-index --assume-unchanged a; echo 2 > a");
    assert_eq!(affected(&checkout, ""), "//sub:a_");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS refuses names that are not UTF-8")]
fn no_name_is_lost() {
    for name in [&b"caf\xe9"[..], b"caf\xe9/file", b"\"two\nlines"] {
        let checkout = Checkout::uncommitted(&[MODULE, ("q/BUILD", ALL_FILES)]);
        let root = checkout.0.root.as_std_path();
        let path = std::path::Path::new("../p").join(OsStr::from_bytes(name));
        let file = root.join("q").join(&path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, "1").unwrap();
        std::os::unix::fs::symlink(path, root.join("q/link")).unwrap();
        checkout.commit();
        assert_eq!(affected(&checkout, "-- //q:all"), "");
        fs::write(&file, "2").unwrap();
        assert_eq!(affected(&checkout, "-- //q:all"), "//q:t");
        checkout.commit();
        assert_eq!(affected(&checkout, "HEAD~ HEAD -- //q:all"), "//q:t");
    }
}

/// A clone, in a folder of the checkout that it is made from.
struct Clone {
    origin: Checkout,
}

impl Clone {
    /// The branch `topic` has changed //a, and `main` has moved on since it forked.
    fn of_topic(options: &str) -> Self {
        let origin = Checkout::uncommitted(&[
            MODULE,
            ("a/BUILD", ALL_FILES),
            ("b/BUILD", "filegroup(name = 't', srcs = ['//a:t'])"),
            ("c/BUILD", "filegroup(name = 't', srcs = glob(['*']))"),
        ]);
        origin.shell("ln -s BUILD c/link");
        origin.commit();
        origin.git("tag start");
        origin.git("switch --create topic");
        origin.edit("a/BUILD", "'t',", "'t', tags = ['new'],");
        origin.commit();
        origin.git("switch main");
        origin.0.write("c/later", "");
        origin.commit();
        Self::new(origin, &format!("--branch=topic {options}"))
    }

    fn new(origin: Checkout, options: &str) -> Self {
        origin.git("config uploadpack.allowFilter true");
        origin.git(&format!("clone {options} file://{} clone", origin.0.root));
        Self { origin }
    }

    fn run(&self, script: &str) -> Run {
        let mut command = self.origin.command("sh");
        command.current_dir(self.origin.0.root.join("clone"));
        Run::of(command.env("BZLGEN", BZLGEN).args(["-ec", script]))
    }

    /// Runs bzlgen, then the remedy that its error gives, and then bzlgen again.
    #[track_caller]
    fn after_remedy(&self, arguments: &str, cause: &str) -> String {
        let bzlgen = || self.run(&format!("\"$BZLGEN\" {arguments}"));
        let error = bzlgen().failure();
        assert!(error.contains(cause), "{error}");
        self.run(remedy(&error)).success();
        words(bzlgen())
    }
}

#[track_caller]
fn remedy(error: &str) -> &str {
    let (_, rest) = error.split_once("run `").expect(error);
    rest.split('`').next().unwrap()
}

#[test]
fn the_remedy_for_a_shallow_or_single_branch_clone_works() {
    for (options, revisions, cause) in [
        ("--depth=1", "HEAD~ HEAD", "shallow"),
        ("--depth=1", "start", "shallow"),
        ("--depth=1", "origin/main...HEAD", "shallow"),
        ("--depth=1 --no-single-branch", "origin/main...", "shallow"),
        ("--depth=1", "$(git -C .. rev-parse main)...HEAD", "shallow"),
        ("--single-branch", "origin/main...HEAD", "no revision"),
    ] {
        let labels = Clone::of_topic(options).after_remedy(&format!("affected {revisions}"), cause);
        assert_eq!(labels, "//a:t //b:t", "{options} {revisions}");
    }
    let error = Clone::of_topic("--quiet").run("\"$BZLGEN\" diff main");
    assert!(error.failure().contains("has it as `origin/main`"));
}

/// Before 2.45, git fetches what a partial clone lacks without being asked.
fn fetches_unasked(clone: &Clone) -> bool {
    clone.run("git --no-lazy-fetch version").code != Some(0)
}

#[test]
fn the_remedy_for_a_partial_clone_works() {
    for (options, arguments, expected) in [
        ("--filter=tree:0", "affected HEAD~...HEAD", "//a:t //b:t"),
        ("--filter=tree:0", "affected HEAD~", "//a:t //b:t"),
        ("--filter=tree:0", "diff --output=label HEAD~", "//a:t"),
        ("--filter=blob:none", "diff --output=label HEAD~", "//a:t"),
        ("--filter=blob:none", "affected HEAD~ origin/main", "//c:t"),
        (
            "--filter=blob:none --sparse",
            "affected HEAD~",
            "//a:t //b:t",
        ),
    ] {
        let clone = Clone::of_topic(options);
        let labels = if fetches_unasked(&clone) {
            words(clone.run(&format!("\"$BZLGEN\" {arguments}")))
        } else {
            clone.after_remedy(arguments, "partial clone")
        };
        assert_eq!(labels, expected, "{options} {arguments}");
    }
}

#[test]
fn the_remedy_for_a_shallow_submodule_works() {
    let library = Checkout::new(&[("BUILD", "filegroup(name = 'old')")]);
    let origin = Checkout::new(&[MODULE]);
    origin.git(&format!("submodule add file://{} lib", library.0.root));
    origin.commit();
    library.0.write("BUILD", "filegroup(name = 'new')");
    library.commit();
    origin.git("-C lib pull");
    origin.commit();
    let clone = Clone::new(origin, "--recurse-submodules --shallow-submodules");
    let labels = clone.after_remedy("diff --output=label HEAD~...HEAD", "lacks the commit");
    assert_eq!(labels, "//lib:new //lib:old");
}

#[test]
fn the_remedy_for_a_folder_of_another_user_works() {
    let clone = Clone::of_topic("--quiet");
    let as_other_user = |script: &str| {
        let settings = "GIT_TEST_ASSUME_DIFFERENT_OWNER=1 GIT_CONFIG_GLOBAL=\"$PWD/../settings\"";
        clone.run(&format!("export {settings}; {script}"))
    };
    let bzlgen = || as_other_user("\"$BZLGEN\" affected HEAD~");
    // An old git does not ask who owns a folder.
    if as_other_user("git status").code != Some(0) {
        as_other_user(remedy(&bzlgen().failure())).success();
    }
    assert_eq!(words(bzlgen()), "//a:t //b:t");
}

#[test]
fn affected_sees_what_a_sparse_checkout_leaves_out() {
    let checkout = Checkout::uncommitted(&[
        MODULE,
        ("in/BUILD", "load('//out:m.bzl', 'both')\nboth()"),
        ("in/file", "1"),
        ("in/gone", ""),
        ("out/BUILD", &users_of(&["//in:t", "file", "link"])),
        ("out/file", "1"),
        (
            "out/m.bzl",
            "def both():
    native.filegroup(name = 't', srcs = native.glob(['*']))
    native.filegroup(name = 'u', srcs = ['//out:f_'])",
        ),
    ]);
    checkout.shell("ln -s ../in/file out/link");
    checkout.commit();
    checkout.0.write("out/file", "2");
    checkout.commit();
    checkout.git("sparse-checkout init --cone");
    checkout.git("sparse-checkout set in");
    assert!(!checkout.0.root.join("out").exists());
    assert_eq!(affected(&checkout, ""), "");
    assert_eq!(affected(&checkout, "HEAD~"), "//in:u //out:f_");
    assert_eq!(affected(&checkout, "HEAD~ HEAD"), "//in:u //out:f_");
    for (edit, expected) in [
        ("echo 2 > in/file", "//in:t //out:i_ //out:l_"),
        ("rm in/gone", "//in:t //out:i_"),
        ("touch in/new", "//in:t //out:i_"),
    ] {
        checkout.shell(edit);
        assert_eq!(affected(&checkout, ""), expected, "{edit}");
        checkout.commit();
    }
    let partial = checkout.diff("");
    checkout.shell(remedy(&partial.stderr));
    assert_eq!(checkout.diff("").stderr, "");
}
