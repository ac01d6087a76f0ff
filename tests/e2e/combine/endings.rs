//! A member that crashes or hangs, and a run that is stopped.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{PLAIN_MAIN, combined, combined_test, reported, test_file};
use crate::sandbox::{Run, Sandbox};

const HANG: &str = "__import__('time').sleep(600)";
const MODES: [&[&str]; 3] = [
    &[],
    &["--isolate=//pkg:b_test.py", "--isolate=//pkg:c_test.py"],
    &["--runner=pytest"],
];

/// a fails, the second test of b runs `statement`, and c passes.
fn members(statement: &str, options: &[&str]) -> Sandbox {
    let a = test_file("A", &["test_1"], "self.assertEqual([1], [2])", PLAIN_MAIN);
    let b = test_file(
        "B",
        &["test_1", "test_2"],
        &format!("'2' in self.id() and {statement}"),
        PLAIN_MAIN,
    );
    let c = test_file("C", &["test_1"], "pass", PLAIN_MAIN);
    let ini = ("pytest.ini", "[pytest]\naddopts = -s\n");
    combined(
        &[
            ("pkg/a_test.py", &a),
            ("pkg/b_test.py", &b),
            ("pkg/c_test.py", &c),
            ini,
        ],
        options,
    )
}

const UP_TO_B: &str =
    "pkg.a_test.A test_1 failure\npkg.b_test.B test_1\npkg.b_test.B test_2 error\n";

#[test]
fn a_crash_costs_only_its_member() {
    for options in MODES {
        let sandbox = members("os.kill(os.getpid(), 9)", options);
        let log = Run::of(combined_test(&sandbox).env("XML_OUTPUT_FILE", "report.xml")).failure();
        assert_eq!(
            reported(&sandbox),
            format!("4 1 1 0\n{UP_TO_B}pkg.c_test.C test_1\n"),
            "{log}"
        );
        assert!(
            log.contains("FAILED pkg.b_test.B.test_2: pkg/b_test.py was killed by signal 9"),
            "{log}"
        );
        assert!(
            sandbox
                .read("report.xml")
                .contains("message=\"AssertionError: Lists differ: [1] != [2]\"")
        );
    }
}

#[test]
fn a_hang_is_named_when_the_time_is_up() {
    let sandbox = members(HANG, &[]);
    let variables = [("XML_OUTPUT_FILE", "report.xml"), ("TEST_TIMEOUT", "8")];
    let log = Run::of(combined_test(&sandbox).envs(variables)).failure();
    assert_eq!(
        reported(&sandbox),
        format!("4 1 2 0\n{UP_TO_B}pkg.c_test run error\n"),
        "{log}"
    );
    assert!(
        log.contains("pkg/b_test.py was stopped (the run passed its limit of 8 seconds)"),
        "{log}"
    );
}

#[test]
fn sigterm_leaves_a_report_and_no_process() {
    for options in MODES {
        let sandbox = members(HANG, options);
        let mut command = combined_test(&sandbox);
        let mut child = command
            .env("XML_OUTPUT_FILE", "report.xml")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        assert!(lines.any(|line| line.contains("<B.test_2>")));
        Run::of(
            sandbox
                .command("sh")
                .args(["-c", &format!("kill {}", child.id())]),
        )
        .success();
        assert_eq!(child.wait().unwrap().code(), Some(1));
        // The pipe ends when the last process that holds it does.
        assert!(!lines.any(|line| line.contains("<C.test_1>")));
        assert_eq!(
            reported(&sandbox),
            format!("4 1 2 0\n{UP_TO_B}pkg.c_test run error\n")
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn an_import_that_hangs_is_named_and_ended() {
    let member = "import stuck\n".to_owned() + &test_file("A", &["test_1"], "stuck", PLAIN_MAIN);
    let sandbox = combined(
        &[("pkg/a_test.py", &member), ("pkg/b_test.py", &member)],
        &[],
    );
    sandbox.write("stuck.py", HANG);
    let run = Run::of(combined_test(&sandbox).env("TEST_TIMEOUT", "6"));
    assert_eq!(
        run.failure()
            .matches("while stuck was being imported")
            .count(),
        2
    );
}
