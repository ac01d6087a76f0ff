//! `bzlgen ci tests`. The tests that run real Bazel hold the same workspace against it.

use insta::assert_snapshot;

use super::{declaration, workspace};
use crate::sandbox::Sandbox;

#[test]
fn follows_each_selection_rule() {
    let sandbox = Sandbox::copy_of("testdata/ci/selection");
    let line = |name| {
        format!(
            "{name}: {}",
            sandbox
                .bzlgen(&["ci", "tests", name])
                .success()
                .replace('\n', " ")
                .trim_end()
        )
    };
    let names = sandbox.bzlgen(&["ci", "list"]).success();
    assert_snapshot!(names.lines().map(line).collect::<Vec<_>>().join("\n"));
}

#[test]
fn says_what_excludes_a_test() {
    let sandbox = Sandbox::copy_of("testdata/ci/selection");
    let build = "ci_build('a', ['//a/...', '-//a/sub/...'], test_tag_filters = ['-gpu'], configs = ['small'])";
    sandbox.write("ci.bzl", declaration(build));
    assert_snapshot!(sandbox.bzlgen(&["ci", "tests", "a", "--excluded"]));
}

#[test]
fn refuses_what_bazel_refuses() {
    let suites = "filegroup(name = 'f')\ntest_suite(name = 'bad', tests = ['f'])\n\
                  test_suite(name = 'x', tests = ['y'])\ntest_suite(name = 'y', tests = ['x'])";
    for (arguments, cause) in [
        ("['//:bad']", "lists //:f, which is not a test"),
        ("['//:x']", "//:x -> //:y -> //:x"),
        ("['//:bda']", "did you mean `bad`?"),
        ("['//:f', '-//absent/...']", "//absent"),
        (
            "['//:f'], configs = ['absent']",
            "config `absent` is not defined",
        ),
        (
            "['//:f'], options = {'test_size_filters': 'tiny'}",
            "not `tiny`",
        ),
        (
            "['//:f'], options = {'test_size_filters': 'small,-small'}",
            "can match no test",
        ),
    ] {
        let sandbox = workspace(&format!("ci_build('a', {arguments})"));
        sandbox.write("BUILD", suites);
        let error = sandbox.bzlgen(&["ci", "tests", "a"]).failure();
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}

#[test]
fn says_what_the_list_rests_on() {
    let sandbox = workspace("ci_build('a', ['//...'])");
    sandbox.write(
        "BUILD",
        "sh_test(name = 'mac', srcs = ['a.sh'], target_compatible_with = ['@platforms//os:macos'])",
    );
    sandbox.write(
        "go/BUILD",
        "load('@absent//:go.bzl', 'go_test')\ngo_test(name = 'a')\ngo_test(name = 'b', tags = ['manual'])",
    );
    sandbox.write(
        ".bazelrc",
        "common --enable_platform_specific_config\ntest:windows --test_size_filters=small",
    );
    assert!(
        sandbox
            .bzlgen(&["ci", "tests", "a", "--strict"])
            .failure()
            .contains("1 approximate package")
    );
    sandbox.write("broken/BUILD", "fail('no')");
    assert_eq!(sandbox.bzlgen(&["ci", "tests", "a"]).stdout, "");
    insta::with_settings!({filters => vec![("these are for .*", "these are for HOST")]}, {
        assert_snapshot!(sandbox.bzlgen(&["ci", "tests", "a", "--keep-going", "--output=jsonl"]));
    });
}
