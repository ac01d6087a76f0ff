//! `bzlgen combine`, and what the files that it writes do under real Python.

mod apply;
mod arguments;
mod endings;
mod forks;
mod hazards;
mod members;
mod order;
mod plan;
mod preloading;
mod protocol;
mod runners;
mod selection;
mod tools;
mod with_pytest;

use std::process::Command;

use crate::sandbox::{Run, Sandbox};

const ABSLTEST: &str = "absl.testing.absltest";
const PLAIN_MAIN: &str = "if __name__ == '__main__':\n    unittest.main()\n";
/// A main block that no other runner can stand in for.
const BUSY_MAIN: &str = "if __name__ == '__main__':\n    READY = True\n    unittest.main()\n";

/// A test file with one class, whose tests each print their name and then run `body`.
fn test_file(class: &str, methods: &[&str], body: &str, main: &str) -> String {
    let mut text = format!("import os, sys, unittest\n\nclass {class}(unittest.TestCase):\n");
    for method in methods {
        text += &format!(
            "    def {method}(self):\n        print('<{class}.{method}>', flush=True)\n        {body}\n"
        );
    }
    text + main
}

/// Writes `combined_test.py` in safe style.
fn combine_safely(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    let options = [
        "combine",
        "--package=pkg",
        "--allow=saves-nothing",
        "-o",
        "combined_test.py",
    ];
    sandbox.bzlgen(&[&options, arguments].concat())
}

/// Combines those of `files` that are named `*_test.py`.
fn combined(files: &[(&str, &str)], options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(files);
    let members = files
        .iter()
        .filter_map(|(path, _)| path.rsplit_once('/').filter(|_| path.ends_with("_test.py")));
    let labels: Vec<String> = members
        .map(|(folder, name)| format!("//{folder}:{name}"))
        .collect();
    let labels: Vec<&str> = labels.iter().map(String::as_str).collect();
    combine_safely(&sandbox, &[options, &labels].concat()).success();
    sandbox
}

/// A line for each case in `report.xml`, as Python's XML parser reads it.
fn reported(sandbox: &Sandbox) -> String {
    let script = "from xml.etree import ElementTree\n\
        root = ElementTree.parse('report.xml').getroot()\n\
        print(*(root.get(count) for count in ('tests', 'failures', 'errors', 'skipped')))\n\
        for case in root.iter('testcase'): print(case.get('classname'), case.get('name'), *(c.tag for c in case))";
    Run::of(python(sandbox).args(["-c", script])).success()
}

/// The members that a run started, in order.
fn members_started(run: &Run) -> Vec<&str> {
    run.stderr
        .lines()
        .filter_map(|line| line.strip_prefix("==== "))
        .collect()
}

fn python(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command("python3");
    command
        .env("PYTHONPATH", format!("{0}:{0}/site-packages", sandbox.root))
        .env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

fn combined_test(sandbox: &Sandbox) -> Command {
    let mut command = python(sandbox);
    command.arg("combined_test.py");
    command
}

/// The names that the tests of `test_file` printed, sorted.
fn tests_run(run: &Run) -> Vec<String> {
    let marked = run
        .stdout
        .split('<')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('>')?.0.to_owned()));
    let mut names: Vec<String> = marked
        .filter(|name| name.contains(".test") && !name.contains(' '))
        .collect();
    names.sort();
    names
}
