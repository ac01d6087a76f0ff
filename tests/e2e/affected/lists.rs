//! Lists that Bazel can take as they are, and the form with `--files`.

use super::workspace;
use crate::sandbox::{BZLGEN, Run, project};

const TESTS: &str = "load('//t:check.bzl', 'check_test')
check_test(name = 'quick', data = ['f'], size = 'small')
check_test(name = 'slow', data = ['f'], tags = ['slow'])
filegroup(name = 'by_hand', srcs = ['f'], tags = ['manual'])";

#[test]
fn filters_apply_only_on_request() {
    let rc = "test --test_tag_filters=-slow\ntest:plain --test_timeout=9\ntest:nightly --test_tag_filters=slow";
    let checkout = workspace(&[("p/BUILD", TESTS), ("p/f", ""), (".bazelrc", rc)], &[]);
    let run = |flags: &str| checkout.bzlgen(&format!("affected {flags} --files p/f"));
    for (flags, names) in [
        ("--tests", "quick slow"),
        ("--tests --test_tag_filters -slow", "quick"),
        ("--tests --test_size_filters=-small", "slow"),
        ("--tests --test_lang_filters=py", ""),
        ("--tests --config=plain", "quick"),
        ("--tests --config=nightly", "slow"),
        ("", "by_hand quick slow"),
        ("--build", "quick slow"),
        ("--build --build_tag_filters=-slow", "quick"),
    ] {
        let labels = run(flags).success().replace("//p:", "");
        assert_eq!(
            labels.lines().collect::<Vec<_>>().join(" "),
            names,
            "{flags}"
        );
    }
    assert!(
        run("--tests --config=nighty")
            .failure()
            .contains("did you mean `nightly`")
    );
    assert!(
        run("--output jsonl")
            .success()
            .contains(r#""tags":["manual"]"#)
    );
}

#[test]
fn a_label_with_a_comment_sign_is_reached_by_a_wildcard() {
    let build = TESTS.replace("'quick'", "'quick#1'");
    let checkout = workspace(&[("p/BUILD", &build), ("p/f", "")], &[]);
    let list = checkout.bzlgen("affected --tests --files p/f").success();
    assert_eq!(list, "//p:all\n//p:slow\n");
}

#[test]
fn named_files_may_be_new_and_named_groups_may_have_lost_members() {
    let cases = "load('//t:check.bzl', 'check_test')
[check_test(name = it[:-5]) for it in glob(['*.case'])]\ncheck_test(name = 'other')";
    let checkout = workspace(
        &[
            ("c/BUILD", cases),
            ("c/a.case", ""),
            ("c/b.case", ""),
            ("c/c.case", ""),
            ("g/BUILD", "package_group(name = 'g', packages = ['//...'])"),
            ("lib/BUILD", "filegroup(name = 'lib', visibility = ['//g'])"),
        ],
        &[("user", "//lib")],
    );
    for (files, tests) in [
        ("c/a.case", "//c:a\n"),
        ("c/a.case c/b.case", "//c:a\n//c:b\n//c:c\n//c:other\n"),
        ("c/gone.txt", ""),
        ("g/BUILD", "//t:user\n"),
    ] {
        let run = checkout.bzlgen(&format!("affected --tests --files {files}"));
        assert_eq!(run.success(), tests, "{files}");
    }
    for name in ["c/a.case\r", "c/a.case\nc/b.case", ""] {
        let run = Run::of(checkout.command(BZLGEN).args(["affected", "--files", name]));
        assert_ne!(run.code, Some(0), "{run}");
    }
}

#[test]
fn the_recipe_passes_when_the_list_holds_no_test_and_fails_when_a_test_does() {
    let build = "load('@far//:defs.bzl', 'library')\nlibrary(name = 'a', srcs = ['f'])";
    let checkout = workspace(
        &[
            ("MODULE.bazel", "bazel_dep(name = 'far')"),
            ("a/BUILD", build),
        ],
        &[],
    );
    checkout.shell("git update-ref refs/remotes/origin/main HEAD; touch a/f");
    checkout.commit();
    let manual = std::fs::read_to_string(project().join("docs/affected.md")).unwrap();
    let recipe = manual.split("```").nth(1).unwrap().trim_start_matches("sh");
    for (status, passes) in [(4, true), (3, false)] {
        let script =
            format!("bzlgen() {{ '{BZLGEN}' \"$@\"; }}\nbazel() {{ return {status}; }}\n{recipe}");
        let run = Run::of(checkout.command("sh").args(["-ec", &script]));
        assert_eq!(run.code == Some(0), passes, "{run}");
    }
}

#[test]
fn a_named_file_may_have_been_in_a_glob_whatever_its_name_or_package() {
    let build = |pattern: &str| {
        format!(
            "load('//t:check.bzl', 'check_test')\ncheck_test(name = 'all_files', data = glob([{pattern}], allow_empty = True))"
        )
    };
    let checkout = workspace(
        &[
            ("flat/BUILD", &build("'*'")),
            ("deep/BUILD", &build("'cases/*/*.txt'")),
            ("split/BUILD", &build("'**/*.txt'")),
            ("split/new/BUILD", ""),
            ("split/new/a.txt", ""),
        ],
        &[],
    );
    for (files, package) in [
        ("flat/gone.bzl", "flat"),
        ("flat/MODULE.bazel", "flat"),
        ("deep/cases/gone", "deep"),
        ("split/new/BUILD split/new/a.txt", "split"),
    ] {
        let run = checkout.bzlgen(&format!("affected --tests --files {files}"));
        assert_eq!(run.success(), format!("//{package}:all_files\n"), "{files}");
    }
    let run = checkout.bzlgen("affected --tests --files deep/other");
    assert_eq!(run.success(), "");
}

#[test]
fn an_unexpanded_call_that_a_suite_or_a_pattern_names_is_listed_by_name() {
    let build = "load('@far//:defs.bzl', 'far_test', 'lint')
far_test(name = 'in_suite', srcs = ['f'], tags = ['manual'])
far_test(name = 'by_hand', srcs = ['f'], tags = ['manual'])
lint(name = 'lint', srcs = ['f'])
test_suite(name = 'suite', tests = [':in_suite'])";
    let module = ("MODULE.bazel", "bazel_dep(name = 'far')");
    let checkout = workspace(&[module, ("a/BUILD", build), ("a/f", "")], &[]);
    for (patterns, list) in [
        ("//a:all", "//a:all\n//a:in_suite\n"),
        (
            "//a:all //a:by_hand",
            "//a:all\n//a:by_hand\n//a:in_suite\n",
        ),
        ("//a:lint", "//a:lint\n"),
    ] {
        let run = checkout.bzlgen(&format!("affected --tests --files a/f -- {patterns}"));
        assert_eq!(run.success(), list, "{patterns}");
    }
}

#[test]
fn named_files_reach_the_tests_outside_a_sparse_checkout() {
    let build = "filegroup(name = 'lib', srcs = ['f'])";
    let checkout = workspace(&[("lib/BUILD", build), ("lib/f", "")], &[("user", "//lib")]);
    checkout.shell("git sparse-checkout init --cone && git sparse-checkout set lib");
    let run = checkout.bzlgen("affected --tests --files lib/f");
    assert_eq!(run.success(), "//t:user\n");
}

#[test]
fn a_name_in_gits_quotes_is_refused() {
    let run = workspace(&[], &[]).bzlgen(r#"affected --files "t/caf\303\251""#);
    assert!(
        run.code != Some(0) && run.stderr.contains("git quotes"),
        "{run}"
    );
}
