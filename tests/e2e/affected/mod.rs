//! `bzlgen affected`.

mod analysis;
mod code;
mod command;
mod lists;
mod made;
mod repositories;
mod targets;
mod unknowns;

use crate::checkout::Checkout;

const RULES: &str = r#"
def _nothing(ctx):
    pass

check_test = rule(_nothing, test = True, attrs = {"data": attr.label_list(allow_files = True)})
"#;

/// A workspace in which each of `tests` is in `//t` and has one label for its data.
fn workspace(files: &[(&str, &str)], tests: &[(&str, &str)]) -> Checkout {
    let mut build = "load(':check.bzl', 'check_test')\ncheck_test(name = 'idle')\n".to_owned();
    for (name, data) in tests {
        build += &format!("check_test(name = '{name}', data = ['{data}'])\n");
    }
    let base = [
        (".bazelversion", "9.0.0"),
        ("MODULE.bazel", ""),
        ("t/check.bzl", RULES),
        ("t/BUILD", &build),
    ];
    Checkout::new(&[&base, files].concat())
}

/// Each row is a script, and the tests that it affects, less `//t:`. `*` is all of them. Each is
/// tried in the working tree and as a commit.
#[track_caller]
fn assert_edits(checkout: &Checkout, rows: &[(&str, &str)]) {
    let start = checkout.git("rev-parse HEAD");
    let mut faults = Vec::new();
    for (script, expected) in rows {
        checkout.shell(script);
        let uncommitted = checkout.bzlgen("affected --tests");
        checkout.commit();
        for run in [uncommitted, checkout.bzlgen("affected --tests HEAD~ HEAD")] {
            let tests: Vec<_> = run
                .stdout
                .lines()
                .map(|line| line.trim_start_matches("//t:"))
                .collect();
            let is_all = run.stderr.contains("everything is affected") && tests.contains(&"idle");
            if run.code != Some(0)
                || *expected
                    != if is_all {
                        "*".to_owned()
                    } else {
                        tests.join(" ")
                    }
            {
                faults.push(format!("{script}\nexpected: {expected}\n{run}"));
                break;
            }
        }
        checkout.git(&format!("reset --hard {}", start.trim()));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
