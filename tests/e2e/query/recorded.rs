//! The queries of testdata/query, against what real Bazel answered.

use std::fmt::Write;
use std::fs;

use serde::Deserialize;

use crate::sandbox::{BZLGEN, Run, Sandbox, project, without_drive};

#[derive(Deserialize)]
struct Recorded {
    query: String,
    status: i32,
    lines: Vec<String>,
}

/// bzlgen has every function under every version.
const NOT_IN_BAZEL_7: &str = "executables(";

/// The lines of some output, as tools/record-query keeps them.
fn lines_of(output: &[u8], flags: &str, root: &str) -> Vec<String> {
    let mut output = output.to_vec();
    // bzlgen's hashes are its own.
    for run in output.split_mut(|byte| !matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
        run.chunks_exact_mut(64).for_each(|hash| hash.fill(b'0'));
    }
    if flags.contains("=proto") || flags.contains("=streamed_proto") {
        let mut hex = String::new();
        for byte in output {
            write!(hex, "{byte:02x}").unwrap();
        }
        return vec![hex];
    }
    let text = without_drive(&String::from_utf8(output).unwrap()).replace(root, "ROOT");
    text.split_terminator('\n').map(str::to_owned).collect()
}

fn answer(sandbox: &Sandbox, version: &str, query: &str) -> (i32, Vec<String>) {
    let (expression, flags) = query.split_once(" | ").unwrap_or((query, ""));
    let mut command = sandbox.command(BZLGEN);
    command.args(["query", "--bazel-version", version, "--noimplicit_deps"]);
    command
        .args(flags.split_whitespace())
        .args(["--", expression]);
    let run = command.output().unwrap();
    let status = run.status.code().unwrap();
    if !matches!(status, 0 | 3) && run.stdout.is_empty() {
        return (status, Vec::new());
    }
    let mut lines = lines_of(&run.stdout, flags, sandbox.root.as_str());
    // As tools/record-query does, where Bazel has no one order.
    if ["--order_output=no", "rank", "graph"]
        .iter()
        .any(|word| flags.contains(word))
    {
        lines.sort();
    }
    (status, lines)
}

fn assert_as_recorded(version: &str) {
    let sandbox = Sandbox::copy_of("testdata/query/workspace");
    if !version.starts_with('7') {
        Run::of(sandbox.command("cp").args([
            "-R",
            project().join("testdata/query/since8/.").as_str(),
            ".",
        ]))
        .success();
    }
    let text = fs::read_to_string(
        project().join(format!("testdata/query/recorded-{}.jsonl", &version[..1])),
    )
    .unwrap();
    let mut cases: Vec<Recorded> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let queries = fs::read_to_string(project().join("testdata/query/queries.txt")).unwrap();
    assert!(
        queries
            .lines()
            .skip(1)
            .eq(cases.iter().map(|case| &case.query)),
        "run tools/record-query"
    );
    cases.retain(|case| !(version.starts_with('7') && case.query.starts_with(NOT_IN_BAZEL_7)));

    let mut faults = Vec::new();
    for case in cases {
        let (status, lines) = answer(&sandbox, version, &case.query);
        if (status, &lines) != (case.status, &case.lines) {
            let [expected, actual] = [&case.lines, &lines].map(|it| it.join("\n") + "\n");
            faults.push(format!(
                "{}\nBazel exits with {}, and bzlgen with {status}\n{}",
                case.query,
                case.status,
                similar::TextDiff::from_lines(&expected, &actual).unified_diff()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn answers_as_bazel_7() {
    assert_as_recorded("7.7.1");
}

#[test]
fn answers_as_bazel_8() {
    assert_as_recorded("8.7.0");
}

#[test]
fn answers_as_bazel_9() {
    assert_as_recorded("9.0.0");
}
