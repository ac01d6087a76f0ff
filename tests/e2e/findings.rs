//! The reporter that `check`, `audit`, `ci check` and `combine` share, and the warning of assumptions.

use serde_json::Value;

use crate::sandbox::Sandbox;

const IDLE_TEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n";

/// Twelve targets share one fault, and a thirteenth has another.
fn with_two_causes() -> Sandbox {
    let build = "[filegroup(name = 'n%d' % i, srcs = ['//gone:x']) for i in range(12)]\n\
        filegroup(name = 'z', srcs = ['absent.txt'])";
    Sandbox::new(&[("MODULE.bazel", ""), ("p/BUILD", build)])
}

#[test]
fn a_cause_is_counted_once_and_annotated_before_any_repeat() {
    let run = with_two_causes().bzlgen(&["check", "--output=github"]);
    assert!(
        run.stderr.contains("2 errors, 0 warnings, in 13 places"),
        "{run}"
    );
    let annotations = run.findings();
    let lines: Vec<_> = annotations.lines().collect();
    assert_eq!(lines.len(), 13);
    assert!(lines[0].contains("title=no-target::"), "{annotations}");
    assert!(lines[1].contains("title=no-file::"), "{annotations}");
}

#[test]
fn check_allows_what_its_table_lists() {
    let sandbox = with_two_causes();
    let allow = |entries: &str| {
        sandbox.write("bzlgen.toml", format!("[check.allow]\n{entries}"));
        sandbox.bzlgen(&["check"])
    };
    let run = allow("no-target = ['//p:all', '-//p:n3']\nno-file = ['//p:z']");
    assert!(run.stderr.contains("allows 12 more findings"), "{run}");
    assert!(run.findings().contains("//p:n3"));

    let run = allow("no-target = ['//...']\nno-file = ['//p:z', '//p:n1']");
    assert!(
        run.stderr.contains("for //p:n1, which has no such finding"),
        "{run}"
    );
    assert_eq!(run.success(), "");

    assert!(
        allow("no-fiel = []")
            .failure()
            .contains("did you mean `no-file`?")
    );
}

#[test]
fn every_command_has_the_three_formats() {
    let workflow = "on: push\njobs:\n  a:\n    if: github.ref == 'main'\n    steps: [{run: ls}]\n";
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", ""),
        (".bazelversion", "7.7.1"),
        (".github/workflows/a.yml", workflow),
        (
            "p/BUILD",
            "py_test(name = 'a_test', srcs = ['a_test.py'], data = ['absent.txt'])",
        ),
        ("p/a_test.py", IDLE_TEST),
        ("q/a_test.py", IDLE_TEST),
        ("q/b_test.py", IDLE_TEST),
    ]);
    for (command, check, file) in [
        ("check", "no-file", "p/BUILD"),
        ("audit //p:all", "no-runner", "p/a_test.py"),
        ("ci check", "bare-branch", ".github/workflows/a.yml"),
        (
            "combine --style star --package q -o all.py :a_test :b_test",
            "shadowed-class",
            "q/a_test.py",
        ),
    ] {
        let run = |format: &str| {
            let words = command.split(' ').chain(["--output", format]);
            sandbox.bzlgen(&words.collect::<Vec<_>>())
        };
        assert!(
            run("text").to_string().contains(&format!("error[{check}]")),
            "{command}"
        );
        let finding: Value = serde_json::from_str(&run("jsonl").findings()).unwrap();
        assert_eq!([&finding["check"], &finding["file"]], [check, file]);
        let annotation = run("github").findings();
        assert!(
            annotation.starts_with(&format!("::error file={file},line=")),
            "{annotation}"
        );
    }
}

#[test]
fn assumptions_are_mentioned_where_they_bear_on_the_answer_or_on_request() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'absent')"),
        (
            "p/BUILD",
            "load('@absent//:a.bzl', 'COMMAND')\ngenrule(name = 'g', outs = ['o'], cmd = COMMAND)",
        ),
        (
            "q/BUILD",
            "load('@absent//:a.bzl', 'ON')\n[filegroup(name = 'f') for _ in [1] if not ON]",
        ),
    ]);
    let warns = |command: &str| {
        let run = sandbox.bzlgen(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(run.code, Some(0), "{run}");
        run.stderr.contains("approximate package")
    };
    for command in ["query", "check", "audit"] {
        assert!(!warns(&format!("{command} //p:all")), "{command}");
        assert!(warns(&format!("{command} //p:all --caveats")), "{command}");
        assert!(warns(&format!("{command} //q:all")), "{command}");
    }
    assert!(warns("query attr(cmd,gcc,//p:all)"));
}

#[test]
fn a_file_late_in_a_long_unknown_call_counts_as_used() {
    let build = format!(
        "load('@absent//:a.bzl', 'if_on')\nsh_test(name = 't', srcs = ['t.sh'], data = if_on(['{}', 'late_test.py']))",
        "x".repeat(200) + "', '" + &"y".repeat(240)
    );
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'absent')"),
        ("p/BUILD", &build),
        ("p/t.sh", ""),
        ("p/late_test.py", IDLE_TEST),
    ]);
    assert_eq!(sandbox.bzlgen(&["audit"]).success(), "");
    let affected = sandbox.bzlgen(&["affected", "--files", "p/late_test.py"]);
    assert_eq!(affected.success(), "//p:t\n");
}

#[test]
fn an_unknown_bears_on_an_answer_wherever_it_sits() {
    let rules = "load('@absent//:a.bzl', 'U')\nwith_default = rule(lambda ctx: [], attrs = {'d': attr.label(default = U)})";
    for (build, command) in [
        (
            "filegroup(name = 'a', srcs = select({U: [], '//conditions:default': []}))",
            "query deps(//:a)",
        ),
        ("genrule(name = 'a', outs = U, cmd = '')", "query //:*"),
        (
            "load(':r.bzl', 'with_default')\nwith_default(name = 'a')",
            "query deps(//:a)",
        ),
        (
            "sh_test(name = 'a', size = U)",
            "query attr(timeout,short,//:a)",
        ),
        (
            "package(default_testonly = U)\nfilegroup(name = 'a', tags = U)",
            "query attr(testonly,1,//:a)",
        ),
        ("filegroup(name = 'a', testonly = U)", "check"),
    ] {
        let build = format!("load('@absent//:a.bzl', 'U')\n{build}");
        let sandbox = Sandbox::new(&[
            ("MODULE.bazel", "bazel_dep(name = 'absent')"),
            ("BUILD", &build),
            ("r.bzl", rules),
        ]);
        let run = sandbox.bzlgen(&command.split(' ').collect::<Vec<_>>());
        assert!(
            run.stderr.contains("rests on 1 approximate package"),
            "{build}\n{run}"
        );
    }
}

#[test]
fn allowing_a_target_named_all_allows_no_other() {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", ""),
        ("bzlgen.toml", "[check.allow]\nno-file = ['//p:all']"),
        (
            "p/BUILD",
            "filegroup(name = 'all', srcs = ['x'])\nfilegroup(name = 'b', srcs = ['y'])",
        ),
    ]);
    let findings = sandbox.bzlgen(&["check"]).findings();
    assert!(
        findings.contains("//p:b") && !findings.contains("//p:all"),
        "{findings}"
    );
}
