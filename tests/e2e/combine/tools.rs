//! Coverage and debuggers, which must reach the members' processes.

use std::fs::File;

use super::{PLAIN_MAIN, combined, python, test_file};
use crate::sandbox::{Run, Sandbox};

fn sandbox(options: &[&str]) -> Sandbox {
    let member = |class, call| {
        "import library\n".to_owned() + &test_file(class, &["test_1"], call, PLAIN_MAIN)
    };
    let (a, b, c) = (
        member("A", "library.a()"),
        member("B", "library.b()"),
        member("C", "library.c()"),
    );
    let library = "def a():\n    return 1\ndef b():\n    return 2\ndef c():\n    return 3\ndef d():\n    return 4\n";
    combined(
        &[
            ("pkg/a_test.py", &a),
            ("pkg/b_test.py", &b),
            ("pkg/c_test.py", &c),
            ("library.py", library),
        ],
        options,
    )
}

#[test]
fn coverage_counts_the_preload_and_every_member() {
    let sandbox = sandbox(&["--isolate=//pkg:c_test.py"]);
    for command in [
        &["combined_test.py"][..],
        &["--branch", "combined_test.py"],
        &["-m", "pytest", "combined_test.py"],
    ] {
        let run = Run::of(
            python(&sandbox)
                .args(["-m", "coverage", "run", "--include=library.py"])
                .args(command),
        );
        assert!(
            run.code == Some(0) && !run.stderr.contains("Warning"),
            "{run}"
        );
        let lcov =
            Run::of(python(&sandbox).args(["-m", "coverage", "lcov", "-q", "-o", "lcov.dat"]));
        lcov.success();
        let report = sandbox.read("lcov.dat");
        let missed: Vec<_> = report
            .lines()
            .filter(|line| line.starts_with("DA:") && line.ends_with(",0"))
            .collect();
        assert_eq!(missed, ["DA:8,0"], "{report}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shares imports")]
fn a_debugger_stops_in_a_member() {
    let sandbox = sandbox(&[]);
    sandbox.write(
        "commands",
        "p 'at', __import__('sys').argv[0][-9:]\ncontinue\n",
    );
    let mut command = python(&sandbox);
    command.args([
        "-m",
        "pdb",
        "-c",
        "break library.py:4",
        "-c",
        "continue",
        "combined_test.py",
    ]);
    let output = Run::of(command.stdin(File::open(sandbox.root.join("commands")).unwrap())).stdout;
    assert!(
        output.contains("('at', 'b_test.py')") && output.contains("<C.test_1>"),
        "{output}"
    );
}
