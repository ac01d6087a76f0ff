//! What becomes of Bazel's flags, and the exit statuses that no recorded query shows.

use std::fs;

use super::beyond_bazel::transcript;
use crate::sandbox::{Sandbox, project};

fn workspace(bazelrc: &str) -> Sandbox {
    let build = "filegroup(name = 'a', srcs = ['//gone:x', 'b'])\nfilegroup(name = 'b')";
    Sandbox::new(&[
        ("MODULE.bazel", ""),
        ("BUILD", build),
        (".bazelrc", bazelrc),
    ])
}

/// Each line of the recording, as its words.
fn recorded_flags() -> Vec<Vec<String>> {
    let text = fs::read_to_string(project().join("src/model/recorded/query-flags.txt")).unwrap();
    let words = |line: &str| line.split(' ').map(str::to_owned).collect();
    text.lines().map(words).collect()
}

#[test]
fn the_manual_names_each_flag_that_is_about_queries() {
    let manual = fs::read_to_string(project().join("docs/query.md")).unwrap();
    let mut flags = recorded_flags();
    flags.retain(|words| words.iter().any(|word| word == "own"));
    assert!(flags.len() > 30);
    flags.retain(|words| !manual.contains(&format!("`--{}`", words[0])));
    assert_eq!(flags, Vec::<Vec<String>>::new());
}

#[test]
fn each_switch_is_taken_or_refused_by_name() {
    let sandbox = workspace("");
    let mut flags = recorded_flags();
    flags.retain(|words| words[1] == "switch" && words[0] != "fetch");
    for prefix in ["--", "--no"] {
        let mut names: Vec<&str> = flags.iter().map(|words| words[0].as_str()).collect();
        let answer = loop {
            let typed: Vec<_> = names.iter().map(|name| format!("{prefix}{name}")).collect();
            let words = ["query", "//:b"]
                .into_iter()
                .chain(typed.iter().map(String::as_str));
            let run = sandbox.bzlgen(&words.collect::<Vec<_>>());
            let is_named = |name: &&str| run.stderr.contains(&format!("error: `--{name}="));
            match names.iter().position(is_named) {
                Some(at) if run.code == Some(2) => _ = names.remove(at),
                _ => break run.success(),
            }
        };
        assert_eq!(
            answer
                .trim_end_matches(['\n', '\0'])
                .trim_start_matches('@'),
            "//:b"
        );
        assert!(flags.len() - names.len() < 20);
    }
}

#[test]
fn a_typed_flag_that_is_not_followed_is_refused_by_name() {
    insta::assert_snapshot!(transcript(
        &workspace(""),
        &[
            &["//:b", "--default_visibility=public"],
            &["//:b", "--default_visibility", "private"],
            &["//:b", "--package_path=/elsewhere"],
            &["//:b", "--proto:rule_classes", "--output=proto"],
            &["//:b", "--proto:rule_classes"],
            &["//:b", "--output=xlm"],
            &["//:b", "--config=ci"],
            &[],
        ]
    ));
}

#[test]
fn no_flag_of_an_rc_file_is_dropped_in_silence() {
    let lines = [
        "query --keep_giong",
        "query --copt=-O2",
        "query --keep_going=perhaps",
        "common --copt=-O2 --flag_alias=fast=//:b --nofast --//:b=1",
        "common --flag_of_a_newer_bazel",
        "common --default_visibility=public",
        "common --package_path=/elsewhere",
        "query //:a +",
        "import %workspace%/missing",
    ];
    let step = |line| {
        let command = ["//:b", "--output=label_kind"];
        format!("{line}\n{}", transcript(&workspace(line), &[&command]))
    };
    insta::assert_snapshot!(lines.map(step).concat());
}

#[test]
fn bzlgens_own_spellings_still_work() {
    let sandbox = workspace("");
    let run = sandbox.bzlgen(&[
        "query",
        "deps(//:a)",
        "--keep-going",
        "-j",
        "1",
        "-o",
        "out",
    ]);
    assert_eq!((run.code, run.stdout.as_str()), (Some(3), ""));
    assert_eq!(sandbox.read("out"), "//:a\n//:b\n");
}

#[test]
fn a_repository_is_overridden_in_either_spelling() {
    let sandbox = workspace("");
    sandbox.write("MODULE.bazel", "bazel_dep(name = 'far', version = '1')");
    sandbox.write("vendor/MODULE.bazel", "module(name = 'far')");
    sandbox.write("vendor/BUILD", "filegroup(name = 'x')");
    for flag in [
        "--override_repository=far=vendor",
        "--override_module=far=%workspace%/vendor",
    ] {
        assert_eq!(
            sandbox.bzlgen(&["query", "@far//:all", flag]).success(),
            "@far//:x\n"
        );
    }
}

#[test]
fn a_file_that_cannot_be_written_or_a_broken_module_has_bazels_status() {
    let sandbox = workspace("");
    let status = |flag| sandbox.bzlgen(&["query", "//:b", flag]).code;
    assert_eq!(status("--output_file=no/such/folder"), Some(36));
    sandbox.write("MODULE.bazel", "module(");
    assert_eq!(status("--keep_going"), Some(48));
}

#[test]
fn a_warning_says_what_the_universe_leaves_out() {
    insta::assert_snapshot!(transcript(
        &workspace(""),
        &[
            &["allrdeps(//:b)", "--universe_scope=//:a"],
            &["allrdeps(//:b)", "--universe_scope=//:a", "--strict"],
            &["deps(//:a)", "--universe_scope=//:b"],
        ]
    ));
}
