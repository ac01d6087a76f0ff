//! A short run of `tools/affected-trial`. After each random edit to a generated workspace, every
//! form of `bzlgen affected` must name the tests that Bazel runs again or can no longer build.

use crate::sandbox::{BZLGEN, Run, Sandbox, project};

fn misses_no_test(major: u32, seed: u32, edits: u32) {
    let sandbox = Sandbox::new(&[]);
    let tool = project().join("tools/affected-trial");
    let mut record = sandbox.command(tool.as_str());
    record.args([
        "record",
        "trial",
        &format!("--bazel={major}"),
        &format!("--seed={seed}"),
        &format!("--edits={edits}"),
        "--features=10",
    ]);
    Run::of(&mut record).success();

    let mut judge = sandbox.command(tool.as_str());
    judge.args(["judge", BZLGEN, "trial"]);
    println!("{}", Run::of(&mut judge).success());
}

/// This seed makes a workspace with a WORKSPACE file.
#[test]
fn bazel_7() {
    misses_no_test(7, 9, 16);
}

#[test]
fn bazel_8() {
    misses_no_test(8, 8, 24);
}

#[test]
fn bazel_9() {
    misses_no_test(9, 10, 24);
}
