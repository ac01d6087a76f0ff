//! Reports, the threshold for coverage, `--watch`, and the same options in `bzlgen.toml`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{set_cases, workspace};
use crate::sandbox::BZLGEN;

const CASE: &str = "def test_a(t):\n    suite('a')\n    t.equals(t.target('a')['name'], 'a')\n";

#[test]
fn writes_junit_xml_for_a_failing_run_too() {
    let sandbox = workspace("def test_a(t):\n    t.equals('<', '&')");
    sandbox.bzlgen(&["test", "--junit=out.xml"]).failure();
    assert!(sandbox.read("out.xml").contains(r#"failures="1""#));
    set_cases(&sandbox, CASE);
    for (flag, words) in [
        ("--filter=none", "no case has"),
        ("--min-coverage=100", "under the 100%"),
    ] {
        sandbox
            .bzlgen(&["test", "--junit=new/out.xml", flag])
            .failure();
        assert!(sandbox.read("new/out.xml").contains(words));
    }
}

#[test]
fn too_little_coverage_fails_the_run() {
    let sandbox = workspace(CASE);
    sandbox.bzlgen(&["test", "--min-coverage=83.3"]).success();
    let error = sandbox.bzlgen(&["test", "--min-coverage=83.4%"]).failure();
    assert!(
        error.contains("5 of 6 lines, which is under the 83.4%"),
        "{error}"
    );
    assert_eq!(
        sandbox.bzlgen(&["test", "--min-coverage=101"]).code,
        Some(2)
    );
}

#[test]
fn the_settings_hold_the_options_and_a_flag_comes_first() {
    let sandbox = workspace(CASE);
    sandbox.write(
        "bzlgen.toml",
        "[test]\njunit = 'a.xml'\ncoverage = 'a.lcov'\nmin-coverage = 90\n",
    );
    sandbox.bzlgen(&["test"]).failure();
    assert!(sandbox.read("a.xml").contains("test_a") && sandbox.read("a.lcov").contains("LH:5"));
    sandbox.bzlgen(&["test", "--min-coverage=50"]).success();
    // A part of the tests is not held to the threshold of the whole.
    sandbox.bzlgen(&["test", "--filter=a"]).success();
    sandbox.bzlgen(&["test", "pkg"]).success();

    set_cases(
        &sandbox,
        "load('@gone//:x.bzl', 'X')\ndef test_a(t):\n    t.equals(not X, True)",
    );
    sandbox.write("bzlgen.toml", "[test]\nallow-approximate = true");
    sandbox.bzlgen(&["test"]).success();
}

#[test]
fn watching_runs_the_tests_again_after_each_kind_of_edit() {
    let sandbox = workspace(CASE);
    let mut command = sandbox.command(BZLGEN);
    command
        .args(["test", "--watch"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    // A file may be seen while it is empty, which makes one run more.
    let mut runs_until = |words: &str| {
        let found = lines.any(|line| line.contains(words));
        found && (words.starts_with("watching") || lines.any(|line| line.starts_with("watching")))
    };
    assert!(runs_until("watching"));
    sandbox.write("pkg/defs.bzl", "def suite(name): fail('edited macro')");
    assert!(runs_until("edited macro"));
    sandbox.write("new/b.test.bzl", "fail('new file')");
    assert!(runs_until("new file"));
    sandbox.write("bzlgen.toml", "misspelt = 1");
    assert!(runs_until("unknown key `misspelt`"));
    sandbox.write("bzlgen.toml", "");
    assert!(runs_until("edited macro"));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn updates_that_run_at_once_keep_each_others_snapshots() {
    let names = ["test_a", "test_b", "test_c", "test_d"];
    let sandbox = workspace("");
    for file in 0..50 {
        let cases = names.map(|name| format!("def {name}(t): t.snapshot([1] * 500)\n"));
        sandbox.write(&format!("many/t{file}.test.bzl"), cases.concat());
    }
    let sandbox = &sandbox;
    std::thread::scope(|scope| {
        for name in names {
            scope.spawn(move || {
                sandbox
                    .bzlgen(&["test", "many", "-u", "--filter", name])
                    .success()
            });
        }
    });
    sandbox.bzlgen(&["test", "many"]).success();
}
