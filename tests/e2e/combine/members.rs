//! Small suites whose members each have some imports and one assertion.

use super::{PLAIN_MAIN, combined, combined_test, python, test_file, tests_run};
use crate::sandbox::{Run, Sandbox};

/// A library that says when it is imported, and reads its mode then.
pub(super) const HEAVY: &str =
    "import os\nprint('[heavy]')\nMODE = os.environ.get('MODE')\nSTATE = []\n";

/// A member that fails if it sees what another did to `heavy`.
pub(super) const SHARING: (&str, &str) = (
    "import heavy",
    "heavy.MODE is None and not heavy.STATE and not heavy.STATE.append(1)",
);

/// A member whose one test asserts `check`.
pub(super) fn member(class: &str, top: &str, check: &str) -> String {
    let test = test_file(class, &["test_1"], &format!("assert {check}"), PLAIN_MAIN);
    format!("{top}\n{test}")
}

/// Members `a` to `c`, each with a top and a check, beside `heavy.py` and further files.
pub(super) fn suite(members: &[(&str, &str)], files: &[(&str, &str)], options: &[&str]) -> Sandbox {
    let texts: Vec<_> = (members.iter().zip(["A", "B", "C"]))
        .map(|((top, check), class)| {
            let path = format!("pkg/{}_test.py", class.to_lowercase());
            (path, member(class, top, check))
        })
        .collect();
    let texts: Vec<_> = texts
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    let sandbox = combined(&texts, options);
    // Written later, since under Bazel `combine` does not see the members' dependencies either.
    for (path, text) in [&[("heavy.py", HEAVY)], files].concat() {
        sandbox.write(path, text);
    }
    sandbox
}

pub(super) fn run(sandbox: &Sandbox) -> Run {
    Run::of(&mut combined_test(sandbox))
}

/// How often `heavy` was imported, in a run that passed with a test from each member.
#[track_caller]
pub(super) fn imports(run: &Run, members: usize) -> usize {
    assert_eq!(
        (tests_run(run).len(), run.code),
        (members, Some(0)),
        "{run}"
    );
    run.stdout.matches("[heavy]").count()
}

/// Checks that Python fails just the member `failing`, such as `b`, and that the combined test does too.
#[track_caller]
pub(super) fn assert_only_fails(sandbox: &Sandbox, failing: &str) {
    let run = run(sandbox);
    for name in ["a", "b", "c"] {
        let file = format!("pkg/{name}_test.py");
        if sandbox.root.join(&file).exists() {
            let alone = Run::of(python(sandbox).arg(&file));
            assert_eq!(
                alone.code != Some(0),
                name == failing,
                "{file} alone: {alone}"
            );
            let has_failed = run.stderr.contains(&format!("\nFAILED pkg.{name}_test"));
            assert_eq!(has_failed, name == failing, "{file} combined: {run}");
        }
    }
    run.failure();
}
