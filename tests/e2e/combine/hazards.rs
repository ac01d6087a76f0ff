//! Each file of testdata/combine, in both styles, against its members run one by one.
//!
//! A case is a description, a few `key: value` lines and then files, each under `--- path`:
//! - `tests`: the labels, if they are not `:a_test_lib :b_test_lib`;
//! - `alone`: how many tests the members run on their own, and whether all `pass` or some `fail`;
//! - `star`: the check that star style reports. With `none`, its file must run what the members do.

use std::fs;

use super::{ABSLTEST, combine_safely, combined_test, python};
use crate::sandbox::{Run, Sandbox, project};

struct Case {
    name: String,
    header: String,
    members: Vec<String>,
    sandbox: Sandbox,
}

impl Case {
    fn all() -> impl Iterator<Item = Self> {
        let folder = project().join("testdata/combine").read_dir_utf8().unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().into_path()).collect();
        paths.sort();
        assert!(!paths.is_empty());
        paths.into_iter().map(|path| {
            let text = fs::read_to_string(&path).unwrap();
            let mut parts = text.split("\n--- ");
            let header = parts.next().unwrap().to_owned();
            let files: Vec<_> = parts.map(|part| part.split_once('\n').unwrap()).collect();
            let members = files
                .iter()
                .map(|(path, _)| path.to_string())
                .filter(|path| path.ends_with("_test.py"));
            let name = path.file_stem().unwrap().to_owned();
            Self {
                name,
                header,
                members: members.collect(),
                sandbox: Sandbox::new(&files),
            }
        })
    }

    fn field(&self, key: &str) -> Option<&str> {
        self.header
            .lines()
            .find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
    }

    fn tests(&self) -> Vec<&str> {
        self.field("tests")
            .unwrap_or(":a_test_lib :b_test_lib")
            .split(' ')
            .collect()
    }

    #[track_caller]
    fn assert_as_alone(&self, runs: &[Run]) {
        let total: usize = runs.iter().flat_map(counts).sum();
        let verdict = if runs.iter().all(|run| run.code == Some(0)) {
            "pass"
        } else {
            "fail"
        };
        assert_eq!(
            Some(format!("{total} {verdict}").as_str()),
            self.field("alone"),
            "{}: {}",
            self.name,
            runs[0]
        );
    }
}

/// The N of each `Ran N tests`.
fn counts(run: &Run) -> Vec<usize> {
    run.stderr
        .lines()
        .filter_map(|line| line.strip_prefix("Ran ")?.split(' ').next()?.parse().ok())
        .collect()
}

#[test]
fn the_cases_record_what_python_does() {
    for case in Case::all() {
        let runs: Vec<Run> = case
            .members
            .iter()
            .map(|member| Run::of(python(&case.sandbox).arg(member)))
            .collect();
        case.assert_as_alone(&runs);
    }
}

fn assert_safe_style_is_exact(options: &[&str], fresh: &str) {
    for case in Case::all() {
        let written = combine_safely(&case.sandbox, &[options, &case.tests()].concat());
        assert_eq!(written.to_string(), "exit: 0\n", "{}", case.name);
        let run = Run::of(combined_test(&case.sandbox).env("BZLGEN_FRESH", fresh));
        case.assert_as_alone(&[run]);
    }
}

#[test]
fn safe_style_is_exact_with_the_members_own_runner() {
    assert_safe_style_is_exact(&[], "");
}

#[test]
fn safe_style_is_exact_without_forking() {
    assert_safe_style_is_exact(&[], "1");
}

#[test]
fn safe_style_is_exact_with_absltest() {
    assert_safe_style_is_exact(&["--runner", ABSLTEST], "");
}

#[test]
fn star_style_is_exact_or_says_why_not() {
    let mut findings = String::new();
    for case in Case::all() {
        let options = [
            "combine",
            "--package=pkg",
            "--style=star",
            "--runner",
            ABSLTEST,
            "-o",
            "combined_test.py",
        ];
        let written = case.sandbox.bzlgen(&[&options, &case.tests()[..]].concat());
        match case.field("star").unwrap() {
            "none" => {
                assert_eq!(written.to_string(), "exit: 0\n", "{}", case.name);
                case.assert_as_alone(&[Run::of(&mut combined_test(&case.sandbox))]);
            }
            check => {
                assert!(
                    written.stderr.contains(&format!("[{check}]")),
                    "{}: {written}",
                    case.name
                );
                assert_eq!(
                    case.sandbox.root.join("combined_test.py").exists(),
                    written.code == Some(0)
                );
                findings += &format!("=== {}\n{written}\n", case.name);
            }
        }
    }
    insta::assert_snapshot!("star_findings", findings);
}
