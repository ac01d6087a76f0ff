//! Where `check` may call a fault an error. Each workspace here was built with real Bazel.

use crate::sandbox::Sandbox;

fn workspace(build: &str, rc: &str) -> Sandbox {
    Sandbox::new(&[
        (".bazelversion", "7.7.1"),
        (".bazelrc", rc),
        (
            "MODULE.bazel",
            "bazel_dep(name = 'rules_shell', version = '1')",
        ),
        ("BUILD", build),
        ("a.cc", ""),
        ("s.sh", ""),
    ])
}

#[test]
fn a_file_that_the_rules_of_a_language_pass_over_is_only_a_warning() {
    for build in [
        "cc_library(name = 't', srcs = ['a.cc', 'libgone.a'])",
        "cc_library(name = 't', textual_hdrs = ['gone.cc'])",
        "filegroup(name = 'f', srcs = ['gone.txt'])\ncc_library(name = 't', srcs = ['a.cc', ':f'])",
        "cc_library(name = 'c', srcs = ['gone.cc'])\npy_library(name = 't', deps = [':c'])",
    ] {
        let findings = workspace(build, "").bzlgen(&["check", "//:t"]).success();
        assert!(
            findings.starts_with("warning[no-file]"),
            "{build}: {findings}"
        );
    }
}

#[test]
fn the_flags_of_a_build_decide_what_is_certain() {
    let build = "sh_test(name = 'fine', srcs = ['s.sh'])
sh_test(name = 'card', srcs = ['s.sh'], data = ['gone'], tags = ['gpu'])
filegroup(name = 'unused', srcs = ['//nowhere'])";
    let check = |build, rc| workspace(build, rc).bzlgen(&["check"]);
    check(build, "build --build_tests_only --test_tag_filters=-gpu").success();
    check(build, "test --build_tests_only --test_tag_filters=-gpu").findings();
    let error = check(build, "build --build_tag_filters=none").failure();
    assert!(
        error.contains("the filters in the rc files leave none"),
        "{error}"
    );

    let clash =
        "sh_binary(name = 't', srcs = ['s.sh'])\ngenrule(name = 'g', outs = ['t/x'], cmd = '')";
    check(clash, "").findings();
    check(clash, "build --noincompatible_merge_genfiles_directory").success();
}

#[test]
fn a_location_is_checked_in_the_equivalent_of_a_standard_rule() {
    let build = "load('@rules_shell//shell:sh_test.bzl', 'sh_test')
sh_test(name = 't', srcs = ['s.sh'], args = ['$(location a.cc)'])";
    let findings = workspace(build, "").bzlgen(&["check"]).findings();
    assert!(findings.starts_with("error[location]"), "{findings}");
}
