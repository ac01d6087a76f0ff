//! Safe style and Bazel's test protocol: shards, filters, arguments, the XML report and early
//! exits.

use super::{
    ABSLTEST, BUSY_MAIN, PLAIN_MAIN, combine_safely, combined_test, reported, test_file, tests_run,
};
use crate::sandbox::{Run, Sandbox};

const MEMBERS: [&str; 3] = [":a_test_lib", ":b_test_lib", ":c_test_lib"];
const PYTEST_MAIN: &str = "if __name__ == '__main__':\n    import sys, pytest\n    sys.exit(pytest.main([__file__, '-s', *sys.argv[1:]]))\n";
const RUNNERS: [&str; 3] = ["unittest", ABSLTEST, "pytest"];
const ALL: [&str; 7] = [
    "A.test_1", "A.test_2", "A.test_3", "B.test_1", "B.test_2", "C.test_1", "C.test_2",
];

/// c keeps its own runner, and starts fresh. The tests of b and c run these statements.
fn three_members(runner: &str, in_b: &str, in_c: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[
        (
            "pkg/a_test.py",
            &test_file("A", &["test_1", "test_2", "test_3"], "pass", PLAIN_MAIN),
        ),
        (
            "pkg/b_test.py",
            &test_file("B", &["test_1", "test_2"], in_b, PLAIN_MAIN),
        ),
        (
            "pkg/c_test.py",
            &test_file("C", &["test_1", "test_2"], in_c, BUSY_MAIN),
        ),
        ("pytest.ini", "[pytest]\naddopts = -s\n"),
    ]);
    combine_safely(
        &sandbox,
        &[&MEMBERS[..], &["--runner", runner, "--isolate", MEMBERS[2]]].concat(),
    )
    .success();
    sandbox
}

#[test]
fn shards_run_each_test_once_and_may_be_empty() {
    for runner in RUNNERS {
        let sandbox = three_members(runner, "pass", "pass");
        let options = ["--runner", runner, "--member-shards", MEMBERS[0], "2"];
        combine_safely(&sandbox, &[&MEMBERS[..], &options].concat()).success();
        let mut seen = Vec::new();
        for shard in 0..6 {
            let status = format!("status{shard}");
            let mut command = combined_test(&sandbox);
            command
                .env("TEST_TOTAL_SHARDS", "6")
                .env("TEST_SHARD_INDEX", shard.to_string());
            let run = Run::of(command.env("TEST_SHARD_STATUS_FILE", &status));
            assert!(
                tests_run(&run).len() <= 2 && sandbox.root.join(status).exists(),
                "{runner}: {run}"
            );
            seen.extend(tests_run(&run));
            run.success();
        }
        seen.sort();
        assert_eq!(seen, ALL, "{runner}");
    }
}

#[test]
fn a_filter_reaches_every_process_and_may_match_nothing() {
    for runner in RUNNERS {
        let sandbox = three_members(runner, "pass", "pass");
        for (filter, expected) in [
            ("A.test_3 C.test_1", &["A.test_3", "C.test_1"][..]),
            ("c_test", &["C.test_1", "C.test_2"]),
            ("B.*2", &["B.test_2"]),
            ("nothing", &[]),
        ] {
            let run = Run::of(combined_test(&sandbox).env("TESTBRIDGE_TEST_ONLY", filter));
            assert_eq!(tests_run(&run), expected, "{runner}: {run}");
            assert_eq!(
                run.stderr.contains("the filter matches no test here"),
                expected.is_empty(),
                "{run}"
            );
            run.success();
        }
    }
}

#[test]
fn doctests_are_sharded_and_filtered_too() {
    let doctests = "import doctest, unittest\n\
        def double(n):\n    '''\n    >>> double(1)\n    2\n    '''\n    return 2 * n\n\
        def load_tests(loader, tests, pattern):\n    return doctest.DocTestSuite(__name__)\n";
    let sandbox = three_members(ABSLTEST, "pass", "pass");
    sandbox.write("pkg/b_test.py", doctests);
    let shard = |index: &str| {
        let variables = [
            ("TEST_TOTAL_SHARDS", "2"),
            ("TEST_SHARD_INDEX", index),
            ("TESTBRIDGE_TEST_ONLY", "double"),
        ];
        Run::of(
            combined_test(&sandbox)
                .envs(variables)
                .arg("--xml_output_file=report.xml"),
        )
        .success();
        reported(&sandbox)
    };
    let mut reports = [shard("0"), shard("1")];
    reports.sort();
    assert_eq!(reports, ["0 0 0 0\n", "1 0 0 0\npkg.b_test double\n"]);
}

#[test]
fn tests_named_on_the_command_line_are_found_in_any_member() {
    for runner in ["unittest", ABSLTEST] {
        let sandbox = three_members(runner, "pass", "pass");
        for (arguments, expected) in [
            (
                &["B.test_1", "C"][..],
                &["B.test_1", "C.test_1", "C.test_2"][..],
            ),
            (&["pkg.a_test.A.test_2"], &["A.test_2"]),
        ] {
            let run = Run::of(combined_test(&sandbox).args(arguments));
            assert_eq!(tests_run(&run), expected, "{runner}: {run}");
            run.success();
        }
        let error = Run::of(combined_test(&sandbox).args(["A", "A.test_9"])).failure();
        assert!(
            error.contains("A.test_9: no member has this test"),
            "{error}"
        );
    }
}

#[test]
fn options_of_the_runner_reach_every_process() {
    let run =
        Run::of(combined_test(&three_members("unittest", "pass", "pass")).args(["-k", "test_2"]));
    assert_eq!(tests_run(&run), ["A.test_2", "B.test_2", "C.test_2"]);
    run.success();
}

#[test]
fn each_process_gets_the_flags_that_it_defines() {
    let member = |class: &str, own: &str, check: &str| {
        let flags = format!(
            "from absl import flags\nF = flags.FLAGS\nflags.DEFINE_string('device', '', '')\n{own}\n"
        );
        let main = "if __name__ == '__main__':\n    from absl.testing import absltest\n    absltest.main()\n";
        flags
            + &test_file(
                class,
                &["test_1"],
                &format!("assert F.device == 'gpu' and {check}"),
                main,
            )
    };
    let sandbox = Sandbox::new(&[
        (
            "pkg/a_test.py",
            &member("A", "flags.DEFINE_integer('size', 0, '')", "F.size == 3"),
        ),
        (
            "pkg/b_test.py",
            &member("B", "flags.DEFINE_bool('fast', True, '')", "not F.fast"),
        ),
    ]);
    combine_safely(&sandbox, &MEMBERS[..2]).success();
    let run = Run::of(combined_test(&sandbox).args(["--size", "3", "--nofast", "--device=gpu"]));
    assert_eq!(tests_run(&run), ["A.test_1", "B.test_1"], "{run}");
    run.success();
    Run::of(combined_test(&sandbox).args(["--size=3", "--nofast", "--device=gpu", "--unknown"]))
        .failure();
    sandbox.write("flags", "--nofast\n--device=gpu\n");
    Run::of(combined_test(&sandbox).args(["-size=3", "--flagfile=flags", "--", "--locals"]))
        .success();
}

#[test]
fn a_flag_from_a_module_that_the_analysis_never_saw_reaches_those_that_take_it() {
    let define = "from absl import flags\nflags.DEFINE_string('device', '', '')\n";
    let check = "assert flags.FLAGS.device == 'gpu'";
    let sandbox = Sandbox::new(&[
        (
            "pkg/a_test.py",
            &(define.to_owned() + &test_file("A", &["test_1"], check, "")),
        ),
        (
            "pkg/b_test.py",
            &("import absl.app\nfrom far.away import flags\n".to_owned()
                + &test_file("B", &["test_1"], check, "")),
        ),
        (
            "pkg/c_test.py",
            &("import absl.app\n".to_owned() + &test_file("C", &["test_1"], "pass", "")),
        ),
        (
            "pkg/d_test.py",
            &test_file("D", &["test_1"], "pass", PLAIN_MAIN),
        ),
        (
            "pkg/e_test.py",
            &(format!("def test_1(): print('<E.test_1>')\n{PYTEST_MAIN}")),
        ),
        ("far/away.py", define),
    ]);
    combine_safely(&sandbox, &[&MEMBERS[..], &[":d_test", ":e_test"]].concat()).success();
    let run = Run::of(combined_test(&sandbox).args(["--device", "gpu"]));
    assert_eq!((tests_run(&run).len(), run.code), (5, Some(0)), "{run}");
    let run = Run::of(
        combined_test(&sandbox)
            .args(["--device", "gpu"])
            .env("TESTBRIDGE_TEST_ONLY", "pkg.c_test"),
    );
    assert!(
        run.code == Some(0)
            && run
                .stderr
                .contains("none of the members that ran here takes --device"),
        "{run}"
    );
}

#[test]
fn one_report_holds_every_process() {
    for runner in RUNNERS {
        let in_b = "self.fail('<&\\x00\\x1b') if '1' in self.id() else self.skipTest('later')";
        let in_c = "with self.subTest(n=1): '1' in self.id() or 1 / 0";
        let sandbox = three_members(runner, in_b, in_c);
        Run::of(combined_test(&sandbox).env("XML_OUTPUT_FILE", "report.xml")).failure();
        let expected = "7 1 1 1\npkg.a_test.A test_1\npkg.a_test.A test_2\npkg.a_test.A test_3\n\
            pkg.b_test.B test_1 failure\npkg.b_test.B test_2 skipped\n\
            pkg.c_test.C test_1\npkg.c_test.C test_2 error\n";
        assert_eq!(reported(&sandbox), expected, "{runner}");
    }
}

#[test]
fn a_process_that_ends_early_fails_and_the_others_still_run() {
    for ending in ["os._exit(3)", "os.kill(os.getpid(), 9)"] {
        for (in_b, in_c, survivor) in [(ending, "pass", "C.test_2"), ("pass", ending, "B.test_2")] {
            let sandbox = three_members("unittest", in_b, in_c);
            let run = Run::of(
                combined_test(&sandbox)
                    .env("XML_OUTPUT_FILE", "report.xml")
                    .env("TMPDIR", "."),
            );
            assert!(
                run.code != Some(0) && tests_run(&run).contains(&survivor.to_owned()),
                "{run}"
            );
            assert!(reported(&sandbox).contains(" test_1 error\n"), "{run}");
        }
    }
}

#[test]
fn a_member_that_stops_while_it_is_imported_fails() {
    for (text, status) in [
        ("import sys\nsys.exit(2)\n", 2),
        ("import no_such_module\n", 1),
    ] {
        let sandbox = three_members("unittest", "pass", "pass");
        sandbox.write("pkg/a_test.py", text);
        let run = Run::of(&mut combined_test(&sandbox));
        assert_eq!(tests_run(&run), ALL[3..]);
        let problem =
            format!("FAILED pkg.a_test: exited with status {status} before running any test");
        assert!(run.failure().contains(&problem));
    }
}

#[test]
fn bazel_is_told_if_the_supervisor_itself_is_killed() {
    let kill = "os.kill(int(open('supervisor').read()), 9)";
    for (in_b, is_left) in [("pass", false), (kill, true)] {
        let sandbox = three_members("unittest", in_b, "pass");
        let mut command = sandbox.command("sh");
        command.args(["-c", "echo $$ > supervisor; exec python3 combined_test.py"]);
        Run::of(
            command
                .env("TEST_PREMATURE_EXIT_FILE", "unfinished")
                .env("TMPDIR", "."),
        );
        assert_eq!(sandbox.root.join("unfinished").exists(), is_left);
    }
}

#[test]
fn a_member_without_tests_has_the_verdict_that_it_has_alone() {
    let a = test_file("A", &["test_1"], "pass", PLAIN_MAIN);
    for b in [
        format!("import unittest\n{PLAIN_MAIN}"),
        PYTEST_MAIN.to_owned(),
    ] {
        let sandbox = super::combined(&[("pkg/a_test.py", &a), ("pkg/b_test.py", &b)], &[]);
        let alone = Run::of(super::python(&sandbox).arg("pkg/b_test.py"));
        let run = Run::of(&mut combined_test(&sandbox));
        assert_eq!(run.code == Some(0), alone.code == Some(0), "{run}");
        assert!(
            run.stderr.contains("it ran no test") || run.stderr.contains("has no tests"),
            "{run}"
        );
    }
}

#[test]
fn a_member_that_leaves_early_with_status_0_passes_as_it_does_alone_with_a_warning() {
    let run = Run::of(&mut combined_test(&three_members(
        "unittest",
        "os._exit(0)",
        "pass",
    )));
    assert!(
        run.stderr
            .contains("warning: pkg/b_test.py exited with status 0, and so passes"),
        "{run}"
    );
    run.success();
}

#[test]
fn a_plain_unittest_member_is_spared_the_flags_of_absl() {
    let absl_main =
        "if __name__ == '__main__':\n    from absl.testing import absltest\n    absltest.main()\n";
    let a = test_file("A", &["test_1"], "pass", PLAIN_MAIN);
    let b = test_file(
        "B",
        &["test_1"],
        "assert sys.modules['absl.flags'].FLAGS.test_random_seed == 7",
        absl_main,
    );
    let sandbox = super::combined(&[("pkg/a_test.py", &a), ("pkg/b_test.py", &b)], &[]);
    let run = Run::of(combined_test(&sandbox).arg("--test_random_seed=7"));
    assert_eq!((tests_run(&run).len(), run.code), (2, Some(0)), "{run}");
    Run::of(combined_test(&sandbox).arg("--mistyped=7")).failure();
}

#[test]
fn failing_fast_starts_no_further_member() {
    let run =
        Run::of(combined_test(&three_members("unittest", "self.fail()", "pass")).arg("--failfast"));
    let mut tests = tests_run(&run);
    tests.dedup();
    assert_eq!(tests, ALL[..4], "{run}");
    run.failure();
}
