//! `bzlgen ci check`. The workflow reader's own tests cover the forms that workflows take.

use insta::assert_snapshot;

use super::workspace;
use crate::sandbox::Sandbox;

#[test]
fn the_example_is_sound() {
    let sandbox = Sandbox::copy_of("examples/ci");
    assert_eq!(
        sandbox.bzlgen(&["ci", "check"]).stderr,
        "checked 1 workflow against 14 builds: 0 errors, 0 warnings\n"
    );
    assert_eq!(
        sandbox
            .bzlgen(&["ci", "list", "--group=presubmit"])
            .success()
            .lines()
            .count(),
        12
    );
    let path = ".github/workflows/ci.yml";
    sandbox.write(path, sandbox.read(path).replace(" --group continuous", ""));
    assert!(
        sandbox
            .bzlgen(&["ci", "check"])
            .findings()
            .contains("no job runs build `TensorFlow CPU`")
    );
    sandbox
        .bzlgen(&["ci", "check", "--group=presubmit"])
        .success();
}

#[test]
fn reports_each_kind_of_drift_with_its_line() {
    let sandbox = workspace(
        r#"
    ci_build("Linux CPU", ["//a"], repo = "acme/app", pool = "small", container = "image:2"),
    ci_build("Linux GPU", ["//a"]),
"#,
    );
    let workflow = r#"on: push
concurrency:
  group: all
  cancel-in-progress: ${{ github.ref != 'main' }}
jobs:
  tests:
    strategy:
      matrix:
        job_info: [
          {
            name: "Linux CPU",
            pool: "large",
            container: "image:1",
            repo: "acme/old",
          },
          {name: "Linux GPU4", pool: "gpu", container: null},
        ]
    runs-on: ${{ matrix.job_info.pool }}
    container: ${{ matrix.job_info.container }}
    steps:
      - run: ci/build.py --build="${{ matrix.job_info.name }}_github_actions"
  nightly:
    strategy:
      matrix:
        job_info: []
"#;
    sandbox.write(
        "my flow.yml",
        format!("\u{feff}{}", workflow.replace('\n', "\r\n")),
    );
    assert_snapshot!(sandbox.bzlgen(&["ci", "check", "my flow.yml"]));
}

#[test]
fn warns_of_filters_that_do_not_take_effect() {
    let sandbox = workspace(
        "ci_build('a', ['//a'], configs = ['ci'], test_tag_filters = ['-gpu']),
         ci_build('b', ['//a'], configs = ['ci'], test_tag_filters = ['-slow'], build_tag_filters = ['x'])",
    );
    sandbox.write(
        ".bazelrc",
        "build --build_tag_filters=-broken\nbuild:ci --config=quick\ncommon:quick --test_tag_filters=-slow\n",
    );
    sandbox.write(
        ".github/workflows/ci.yaml",
        "jobs: {j: {steps: [{run: bzlgen ci run a; bzlgen ci run b}]}}",
    );
    assert_snapshot!(sandbox.bzlgen(&["ci", "check"]));
    sandbox.bzlgen(&["ci", "check", "--strict"]).failure();

    sandbox.write(".bazelrc", "test:ci --keep_going\n");
    assert!(
        sandbox
            .bzlgen(&["ci", "check"])
            .findings()
            .contains("the prefetch is a `bazel build`")
    );
}

#[test]
fn finding_no_workflow_is_an_error() {
    assert!(
        workspace("ci_build('a', ['//a'])")
            .bzlgen(&["ci", "check"])
            .failure()
            .contains("there is no workflow")
    );
}

#[test]
fn a_matrix_too_large_to_expand_may_run_any_build() {
    let sandbox = workspace("ci_build('a', ['//a'])");
    let matrix = "{a: &n [1, 2, 3, 4, 5, 6, 7], b: *n, c: *n, d: *n, e: *n}";
    sandbox.write(
        ".github/workflows/ci.yml",
        format!(
            "jobs:\n  j:\n    strategy: {{matrix: {matrix}}}\n    steps: [run: bzlgen ci run a]\n"
        ),
    );
    let report = sandbox.bzlgen(&["ci", "check"]).findings();
    assert!(report.contains("error[large-matrix]"), "{report}");
    assert!(report.contains("warning[build-not-run]"), "{report}");
}
