//! Which members a shard or a filter starts, and which tests a name selects.

use std::process::Command;

use super::{PLAIN_MAIN, combined, combined_test, members_started, reported, test_file, tests_run};
use crate::sandbox::{Run, Sandbox};

fn shard(sandbox: &Sandbox, index: usize, total: usize) -> Command {
    let mut command = combined_test(sandbox);
    command
        .env("TEST_TOTAL_SHARDS", total.to_string())
        .env("TEST_SHARD_INDEX", index.to_string());
    command
}

fn filtered(sandbox: &Sandbox, filter: &str) -> Run {
    Run::of(
        combined_test(sandbox)
            .env("TESTBRIDGE_TEST_ONLY", filter)
            .env("XML_OUTPUT_FILE", "report.xml"),
    )
}

fn small_members() -> Sandbox {
    let a = test_file("A", &["test_1", "test_10"], "pass", PLAIN_MAIN);
    let b = test_file("B", &["test_1", "test_2"], "pass", PLAIN_MAIN);
    let c = test_file("C", &["test_3", "test_4"], "pass", PLAIN_MAIN);
    combined(
        &[
            ("pkg/a_test.py", &a),
            ("pkg/b_test.py", &b),
            ("pkg/c_test.py", &c),
        ],
        &[],
    )
}

#[test]
fn a_small_member_starts_in_one_shard() {
    let sandbox = small_members();
    let runs = [0, 1, 2].map(|index| Run::of(&mut shard(&sandbox, index, 3)));
    assert_eq!(
        runs.each_ref().map(members_started),
        [["pkg/a_test.py"], ["pkg/b_test.py"], ["pkg/c_test.py"]]
    );
}

#[test]
fn a_member_is_split_only_on_request() {
    let generate = "for n in range(40):\n    setattr(A, f'test_{n}', lambda self, n=n: print(f'<A.test_{n}>'))\n";
    let a = format!("import unittest\nclass A(unittest.TestCase): pass\n{generate}{PLAIN_MAIN}");
    let b = test_file("B", &["test_1"], "pass", PLAIN_MAIN);
    let sandbox = combined(&[("pkg/a_test.py", &a), ("pkg/b_test.py", &b)], &[]);
    let run_shards =
        || [0, 1, 2, 3].map(|index| tests_run(&Run::of(&mut shard(&sandbox, index, 4))));
    assert_eq!(run_shards().map(|tests| tests.len()), [40, 1, 0, 0]);

    let options = [
        "--member-shards",
        ":a_test",
        "4",
        "--member-seconds",
        ":a_test",
        "40",
    ];
    super::combine_safely(&sandbox, &[&[":a_test", ":b_test"][..], &options].concat()).success();
    let shards = run_shards();
    assert!(
        shards.iter().all(|tests| (10..=11).contains(&tests.len())),
        "{shards:?}"
    );
    assert_eq!(
        shards
            .concat()
            .into_iter()
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        41
    );
}

#[test]
fn a_skipped_class_of_a_split_member_is_reported_once() {
    let skip = "    @classmethod\n    def setUpClass(cls): raise unittest.SkipTest('no')\n"
        .to_owned()
        + PLAIN_MAIN;
    let sandbox = combined(
        &[(
            "pkg/a_test.py",
            &test_file("A", &["test_1", "test_2"], "pass", &skip),
        )],
        &["--member-shards", "//pkg:a_test.py", "2"],
    );
    let report = |index| {
        Run::of(shard(&sandbox, index, 2).env("XML_OUTPUT_FILE", "report.xml"));
        reported(&sandbox)
    };
    assert_eq!(
        [report(0), report(1)],
        ["1 0 0 1\npkg.a_test.A setUpClass skipped\n", "0 0 0 0\n"]
    );
}

#[test]
fn a_filter_that_names_members_starts_only_those() {
    let sandbox = small_members();
    let all = ["pkg/a_test.py", "pkg/b_test.py", "pkg/c_test.py"];
    for (filter, members, tests) in [
        (
            "pkg.a_test.A.test_1",
            &["pkg/a_test.py"][..],
            &["A.test_1"][..],
        ),
        (
            "pkg/a_test.py::A::test_1",
            &["pkg/a_test.py"],
            &["A.test_1"],
        ),
        ("A.test_1", &all, &["A.test_1", "A.test_10"]),
        ("test_[24]", &all, &["B.test_2", "C.test_4"]),
        (
            "pkg.b_test pkg.c_test.C.test_3",
            &["pkg/b_test.py", "pkg/c_test.py"],
            &["B.test_1", "B.test_2", "C.test_3"],
        ),
    ] {
        let run = filtered(&sandbox, filter);
        assert_eq!(members_started(&run), members, "{run}");
        assert_eq!(tests_run(&run), tests, "{run}");
    }
    assert_eq!(
        members_started(&Run::of(combined_test(&sandbox).arg("pkg.b_test.B"))),
        ["pkg/b_test.py"]
    );
}

#[test]
fn a_filter_finds_tests_that_the_text_does_not_show() {
    let main = |text: &str| format!("import unittest\n{text}\n{PLAIN_MAIN}");
    let files = [
        (
            "pkg/a_test.py",
            test_file("A", &["test_1"], "pass", PLAIN_MAIN),
        ),
        (
            "pkg/b_test.py",
            main("from far import base\nclass B(base.CommonTestCase): pass"),
        ),
        ("pkg/c_test.py", main("from far.base import CommonTestCase")),
        (
            "pkg/d_test.py",
            main("from far import base\nglobals()['A'] = type('A', (base.CommonTestCase,), {})"),
        ),
    ];
    let sandbox = combined(
        &files.each_ref().map(|(path, text)| (*path, text.as_str())),
        &[],
    );
    sandbox.write(
        "far/base.py",
        test_file("CommonTestCase", &["test_1"], "pass", ""),
    );
    assert_eq!(tests_run(&filtered(&sandbox, "test_1")).len(), 4);
    assert_eq!(tests_run(&filtered(&sandbox, "A.test_1")).len(), 2);
}

#[test]
fn a_shard_passes_if_the_tests_that_match_are_in_another() {
    let sandbox = small_members();
    for index in 0..2 {
        Run::of(shard(&sandbox, index, 2).env("TESTBRIDGE_TEST_ONLY", "C.test_3")).success();
        Run::of(shard(&sandbox, index, 2).arg("C.test_3")).success();
    }
}

const ODD_NAMES: [(&str, &str); 2] = [
    (
        "pkg/absl_test.py",
        "from absl.testing import absltest, parameterized\n\
         class T(parameterized.TestCase):\n\
         \x20 @parameterized.parameters((1.5, 'a b'), (2, \"it's\"))\n\
         \x20 def test_x(self, *_): self.fail()\n\
         \x20 @parameterized.named_parameters(('with space', 1), ('with', 2))\n\
         \x20 def test_y(self, _): self.fail()\n\
         if __name__ == '__main__': absltest.main()\n",
    ),
    (
        "pkg/pytest_test.py",
        "import pytest\n\
         @pytest.mark.parametrize('x', ['a', 'a b', 'a*', '[a]', 'a::b', \"it's\", 'é\\\\', '$HOME'])\n\
         def test_x(x): assert False\n\
         def test_xy(): assert False\n\
         class TestZ:\n  def test_x(self): assert False\n",
    ),
];

#[test]
fn each_name_in_the_report_selects_just_its_test() {
    let sandbox = combined(&ODD_NAMES, &[]);
    filtered(&sandbox, "").failure();
    let report = reported(&sandbox);
    assert_eq!(report.lines().next(), Some("14 14 0 0"));
    for case in report.lines().skip(1) {
        let name = case.trim_end_matches(" failure").replacen(' ', ".", 1);
        filtered(&sandbox, &name);
        assert_eq!(reported(&sandbox), format!("1 1 0 0\n{case}\n"));
    }
}

#[test]
fn each_failure_comes_with_a_line_that_runs_just_it() {
    let sandbox = combined(&ODD_NAMES, &[]);
    let log = filtered(&sandbox, "").failure();
    let lines: Vec<_> = log
        .lines()
        .filter_map(|line| line.strip_prefix("  to run it again: "))
        .collect();
    let report = reported(&sandbox);
    assert_eq!(lines.len(), 14);
    for (line, case) in lines.iter().zip(report.lines().skip(1)) {
        Run::of(
            sandbox
                .command("sh")
                .args(["-c", line])
                .env("XML_OUTPUT_FILE", "report.xml"),
        )
        .failure();
        assert_eq!(reported(&sandbox), format!("1 1 0 0\n{case}\n"), "{line}");
    }
    let log = Run::of(combined_test(&sandbox).env("TEST_TARGET", "//pkg:all")).failure();
    assert!(
        log.contains("again: bazel test //pkg:all --test_filter=pkg.absl_test.T.test_x0\n"),
        "{log}"
    );
}
