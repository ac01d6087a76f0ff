//! Safe style's choice of runner, and what members are kept from.

use super::{BUSY_MAIN, PLAIN_MAIN, combine_safely, combined_test, python, test_file, tests_run};
use crate::sandbox::{Run, Sandbox};

const MEMBERS: [&str; 2] = [":a_test_lib", ":b_test_lib"];
const PYTEST_MAIN: &str =
    "if __name__ == '__main__':\n    import sys, pytest\n    sys.exit(pytest.main([__file__]))\n";

fn two_members(a: &str, b: &str) -> Sandbox {
    let files = [
        ("pkg/a_test.py", a),
        ("pkg/b_test.py", b),
        ("pytest.ini", "[pytest]\naddopts = -s\n"),
    ];
    let sandbox = Sandbox::new(&files);
    combine_safely(&sandbox, &MEMBERS).success();
    sandbox
}

fn pytest_file(name: &str, main: &str) -> String {
    format!("def test_1():\n    print('<{name}.test_1>')\n{main}")
}

#[track_caller]
fn assert_both_pass(run: &Run) {
    assert_eq!(tests_run(run), ["A.test_1", "B.test_1"], "{run}");
    assert_eq!(run.code, Some(0), "{run}");
}

#[test]
fn plain_members_need_only_the_standard_library() {
    let sandbox = two_members(
        &test_file("A", &["test_1"], "pass", PLAIN_MAIN),
        &test_file("B", &["test_1"], "pass", BUSY_MAIN),
    );
    assert_both_pass(&Run::of(python(&sandbox).args([
        "-S",
        "-W",
        "error",
        "combined_test.py",
    ])));
}

#[test]
fn pytest_members_may_have_equal_file_names() {
    let sandbox = two_members(&pytest_file("A", PYTEST_MAIN), &pytest_file("B", ""));
    assert_both_pass(&Run::of(&mut combined_test(&sandbox)));

    sandbox.write("other/a_test.py", pytest_file("B", ""));
    combine_safely(&sandbox, &[":a_test_lib", "//other:a_test_lib"]).success();
    assert_both_pass(&Run::of(&mut combined_test(&sandbox)));
}

#[test]
fn a_pytest_member_keeps_its_runner_among_others() {
    for main in [PYTEST_MAIN, ""] {
        let sandbox = two_members(
            &test_file("A", &["test_1"], "pass", PLAIN_MAIN),
            &pytest_file("B", main),
        );
        combine_safely(&sandbox, &[MEMBERS[0], MEMBERS[1], "--runner=unittest"]).success();
        assert_both_pass(&Run::of(&mut combined_test(&sandbox)));
        let run = Run::of(combined_test(&sandbox).env("TESTBRIDGE_TEST_ONLY", "a_test"));
        assert_eq!(
            (tests_run(&run), run.code),
            (vec!["A.test_1".to_owned()], Some(0)),
            "{run}"
        );

        let error = sandbox
            .bzlgen(&[
                "combine",
                "--style=star",
                "--package=pkg",
                MEMBERS[0],
                MEMBERS[1],
            ])
            .failure();
        assert!(error.starts_with("error[pytest-only]"), "{error}");
    }
}

#[test]
fn a_test_that_ends_pytest_is_named() {
    let sandbox = two_members(
        "import pytest\ndef test_1():\n    pytest.exit('bye', 3)\n",
        &pytest_file("B", ""),
    );
    assert!(
        Run::of(&mut combined_test(&sandbox))
            .failure()
            .contains("during this test")
    );
}

#[test]
fn star_style_starts_pytest_and_counts_its_functions_as_tests() {
    let sandbox = two_members(&pytest_file("A", PYTEST_MAIN), &pytest_file("B", ""));
    let arguments = [
        "combine",
        "--package=pkg",
        "--style=star",
        "--runner=pytest",
        "-o",
        "combined_test.py",
        MEMBERS[0],
        MEMBERS[1],
    ];
    assert!(
        sandbox
            .bzlgen(&arguments)
            .failure()
            .starts_with("error[shadowed-class]")
    );
    sandbox.write(
        "pkg/b_test.py",
        test_file("B", &["test_1"], "pass", PLAIN_MAIN),
    );
    sandbox.bzlgen(&arguments).success();
    assert_both_pass(&Run::of(&mut combined_test(&sandbox)));
}

#[test]
fn star_style_warns_of_pytest_marks_and_fixtures_that_change_hands() {
    let fixture = "import pytest\n@pytest.fixture\ndef size():\n    return 1\n";
    for (a, b, is_clean) in [
        (fixture, "", true),
        (fixture, fixture, false),
        ("", "pytestmark = []\n", false),
    ] {
        let run = two_members(a, b).bzlgen(&[
            "combine",
            "--package=pkg",
            "--style=star",
            "--runner=pytest",
            MEMBERS[0],
            MEMBERS[1],
        ]);
        assert_eq!(
            run.stderr.matches("warning[module-fixture]").count(),
            usize::from(!is_clean),
            "{run}"
        );
    }
}

#[test]
fn pytest_and_unittest_can_load_the_file() {
    for runner in ["pytest", "unittest"] {
        let a = test_file("A", &["test_1"], "pass", PLAIN_MAIN);
        let sandbox = two_members(&a, &test_file("B", &["test_1"], "assert READY", BUSY_MAIN));
        // Here sharding is the caller's business, so a member must not be divided again.
        let shard = [("TEST_TOTAL_SHARDS", "9"), ("TEST_SHARD_INDEX", "8")];
        assert_both_pass(&Run::of(python(&sandbox).envs(shard).args([
            "-m",
            runner,
            "combined_test.py",
        ])));
        let chosen =
            Run::of(python(&sandbox).args(["-m", runner, "combined_test.py", "-k", "b_test"]));
        assert_eq!(
            (tests_run(&chosen), chosen.code),
            (vec!["B.test_1".to_owned()], Some(0)),
            "{chosen}"
        );
        sandbox.write(
            "pkg/b_test.py",
            test_file("B", &["test_1"], "assert not READY", BUSY_MAIN),
        );
        Run::of(python(&sandbox).args(["-m", runner, "combined_test.py"])).failure();
    }
}

#[test]
fn a_runner_that_runs_nothing_is_a_failure() {
    let sandbox = two_members(
        &test_file("A", &["test_1"], "pass", ""),
        &test_file("B", &["test_1"], "pass", ""),
    );
    sandbox.write("idle.py", "def main():\n    pass\n");
    combine_safely(&sandbox, &[MEMBERS[0], MEMBERS[1], "--runner=idle"]).success();
    assert!(
        Run::of(&mut combined_test(&sandbox))
            .failure()
            .contains("before running any test")
    );
}

#[test]
fn what_a_members_tests_leave_in_the_environment_is_undone() {
    let a = test_file(
        "A",
        &["test_1"],
        "os.environ['LEFT'] = '1'; os.chdir('pkg')",
        PLAIN_MAIN,
    );
    let b = test_file(
        "B",
        &["test_1"],
        "assert 'LEFT' not in os.environ and os.path.isdir('pkg')",
        PLAIN_MAIN,
    );
    assert_both_pass(&Run::of(&mut combined_test(&two_members(&a, &b))));
}

#[test]
fn each_member_imports_its_own_neighbour() {
    let member = |class: &str| {
        let body = format!("assert helper.OWNER == '{class}'");
        "import helper\n".to_owned() + &test_file(class, &["test_1"], &body, PLAIN_MAIN)
    };
    let sandbox = Sandbox::new(&[
        ("pkg/a_test.py", &member("A")),
        ("pkg/helper.py", "OWNER = 'A'"),
        ("other/b_test.py", &member("B")),
        ("other/helper.py", "OWNER = 'B'"),
    ]);
    combine_safely(&sandbox, &[":a_test_lib", "//other:b_test_lib"]).success();
    assert_both_pass(&Run::of(&mut combined_test(&sandbox)));
}

#[test]
fn a_script_without_test_cases_runs_in_one_shard() {
    let script = "if __name__ == '__main__':\n    print('<A.%s>' % 'test_1')\n";
    let sandbox = two_members(script, &test_file("B", &["test_1"], "pass", PLAIN_MAIN));
    let shard = |index| {
        let run = Run::of(
            combined_test(&sandbox)
                .env("TEST_TOTAL_SHARDS", "2")
                .env("TEST_SHARD_INDEX", index),
        );
        assert_eq!(run.code, Some(0), "{run}");
        tests_run(&run)
    };
    assert_eq!([shard("0"), shard("1")].concat(), ["A.test_1", "B.test_1"]);
}

#[test]
fn a_member_without_a_main_block_is_the_module_that_a_runner_would_import() {
    let check = "assert sys.modules['pkg.a_test'] is inspect.getmodule(sys._getframe())";
    let a = "import inspect\n".to_owned() + &test_file("A", &["test_1"], check, "");
    let b = test_file("B", &["test_1"], "pass", PLAIN_MAIN);
    let for_pytest = pytest_file(
        "B",
        "    import inspect, sys\n    assert inspect.getmodule(sys._getframe()).__name__ == __name__\n",
    );
    let without_pytest = two_members(&a, &b);
    std::fs::remove_file(without_pytest.root.join("pytest.ini")).unwrap();
    assert_both_pass(&Run::of(&mut combined_test(&without_pytest)));
    assert_both_pass(&Run::of(&mut combined_test(&two_members(
        &b.replace('B', "A"),
        &for_pytest,
    ))));
}
