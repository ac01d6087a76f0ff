//! `bzlgen combine`, and what the files that it writes do under real Python.

mod arguments;
mod hazards;
mod protocol;
mod runners;

use std::process::Command;

use crate::sandbox::{Run, Sandbox};

const ABSLTEST: &str = "absl.testing.absltest";
const PLAIN_MAIN: &str = "if __name__ == '__main__':\n    unittest.main()\n";
/// A main block that earns its member a process.
const BUSY_MAIN: &str = "if __name__ == '__main__':\n    READY = True\n    unittest.main()\n";

/// A test file with one class, whose tests each print their name and then run `body`.
fn test_file(class: &str, methods: &[&str], body: &str, main: &str) -> String {
    let mut text = format!("import os, sys, unittest\n\nclass {class}(unittest.TestCase):\n");
    for method in methods {
        text += &format!("    def {method}(self):\n        print('<{class}.{method}>', flush=True)\n        {body}\n");
    }
    text + main
}

/// Writes `combined_test.py` in safe style.
fn combine_safely(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox.bzlgen(&[&["combine", "--package=pkg", "--style=safe", "-o", "combined_test.py"], arguments].concat())
}

fn python(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command("python3");
    command.env("PYTHONPATH", &sandbox.root).env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

fn combined_test(sandbox: &Sandbox) -> Command {
    let mut command = python(sandbox);
    command.arg("combined_test.py");
    command
}

/// The names that the tests of `test_file` printed, sorted.
fn tests_run(run: &Run) -> Vec<String> {
    let marked = run.stdout.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0.to_owned()));
    let mut names: Vec<String> = marked.filter(|name| name.contains(".test") && !name.contains(' ')).collect();
    names.sort();
    names
}
