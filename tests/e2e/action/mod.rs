//! The GitHub Action, with a script in place of Bazel. tests/bazel/release.rs has its download, and real Bazel.

pub mod job;

use job::{Finished, Job};

use crate::checkout::Checkout;
use crate::sandbox::BZLGEN;

const BUILD: &str = "load(':defs.bzl', 'check')\ncheck('a')\ncheck('b')\n";
const MACRO: &str = "def check(name): native.sh_test(name = name, srcs = [name + '.sh'])\n";

/// Prints its arguments and any list of patterns, and exits with the status in the file `status`.
const BAZEL: &str = r#"for word; do
  case $word in --target_pattern_file=*) echo "patterns: $(cat "${word#*=}")" ;; *) echo "bazel: $word" ;; esac
done
exit "$(cat ../status)""#;

/// A pull request that `script` makes, to a workspace in a folder of the checkout.
fn pull_request(script: &str) -> Checkout {
    let checkout = Checkout::new(&[
        ("my app/WORKSPACE", ""),
        ("my app/.bazelversion", "7.7.1"),
        ("my app/.bazelrc", "test:ci --test_tag_filters=-slow"),
        ("my app/p/BUILD", BUILD),
        ("my app/p/defs.bzl", MACRO),
        ("my app/p/a.sh", ""),
        ("my app/p/b.sh", ""),
        ("bazel", BAZEL),
        ("status", "0"),
    ]);
    checkout.git("update-ref refs/remotes/origin/main HEAD");
    checkout.shell(&format!("cd 'my app'; {script}"));
    checkout.commit();
    checkout
}

fn run(checkout: &Checkout, inputs: &[(&str, &str)], base: &str) -> Finished {
    // Without `fetch`, which would look for Bazel's own files on the network.
    let usual = [
        ("commands", "check test diff affected"),
        ("binary", BZLGEN),
        ("workspace", "my app"),
        ("bazel", "sh ../bazel"),
    ];
    let job = Job {
        checkout,
        inputs: [inputs, &usual].concat(),
        variables: vec![("GITHUB_BASE_REF", base)],
    };
    job.run()
}

#[test]
fn runs_the_affected_tests_and_sums_up() {
    let checkout = pull_request(
        r"echo true > p/a.sh; sed -i 's/\])/], tags = [name] if name == \x22a\x22 else [])/' p/defs.bzl",
    );
    let finished = run(&checkout, &[("config", "ci")], "main");
    let store = format!("store={}\n", checkout.0.store.path().display());
    assert!(finished.outputs.starts_with(&store), "{}", finished.outputs);
    insta::assert_snapshot!(format!("{}--- summary\n{}", finished.run, finished.summary));
}

#[test]
fn goes_on_after_a_failure_and_fails_at_the_end() {
    let checkout = pull_request(
        "rm p/a.sh; echo 'def test_x(t): fail(\"``` <b>\")' > p/x.test.bzl; echo 3 > ../status",
    );
    let finished = run(&checkout, &[], "main");
    insta::assert_snapshot!(format!(
        "exit: {:?}\n{}",
        finished.run.code, finished.summary
    ));
    let log = finished.run.stdout;
    assert!(log.contains("::error file=my app/p/BUILD,"), "{log}");
    assert!(log.ends_with("failed: check test affected\n"), "{log}");
}

#[test]
fn starts_no_bazel_if_no_test_is_affected() {
    let finished = run(
        &pull_request("echo 1 > ../status; touch README.md"),
        &[],
        "main",
    );
    assert!(finished.summary.ends_with("No test is affected.\n\n"));
    assert!(!finished.run.success().contains("bazel:"));
}

#[test]
fn runs_every_test_without_a_base() {
    let checkout = pull_request("touch README.md; echo 4 > ../status");
    let finished = run(&checkout, &[("targets", "//p:*\n-//p:b\n")], "");
    let log = finished.run.success();
    assert!(
        log.ends_with("bazel: test\nbazel: --\nbazel: //p:*\nbazel: -//p:b\n"),
        "{log}"
    );
}

#[test]
fn fails_if_the_base_is_missing() {
    let finished = run(&pull_request("touch README.md"), &[], "absent");
    assert!(finished.summary.contains("origin/absent"));
    assert!(finished.run.findings().ends_with("failed: diff affected\n"));
}

#[test]
fn passes_a_change_that_mends_a_broken_package() {
    let checkout = pull_request("echo 'fail(1)' > p/BUILD");
    checkout.git("tag broken");
    checkout.0.write("my app/p/BUILD", BUILD);
    checkout.commit();
    let log = run(&checkout, &[("base", "broken")], "").run.success();
    assert!(log.contains("patterns: //p:a\n//p:b\n"), "{log}");
}

#[test]
fn follows_the_rc_files_that_bazel_is_given() {
    let checkout = pull_request("echo 'build --copt=-O2' > ci.rc");
    for bazel in [
        "sh ../bazel --bazelrc=ci.rc",
        "sh ../bazel --batch --nohome_rc --bazelrc ci.rc",
    ] {
        let log = run(&checkout, &[("bazel", bazel)], "main").run.success();
        assert!(log.contains("patterns: //p:a\n//p:b\n"), "{log}");
    }
}

#[test]
fn fails_if_a_pattern_names_no_target() {
    let inputs = [("commands", "affected"), ("targets", "//p:typo")];
    let finished = run(&pull_request("echo true > p/a.sh"), &inputs, "main");
    assert!(finished.run.findings().ends_with("failed: affected\n"));
}

#[test]
fn refuses_inputs_that_would_run_too_little() {
    let checkout = pull_request("touch README.md");
    for input in [
        ("commands", "check afected"),
        ("commands", "check none"),
        ("commands", ""),
        ("targets", " \n"),
    ] {
        let finished = run(&checkout, &[input], "main");
        assert_eq!(finished.run.code, Some(2), "{}", finished.run);
        assert_eq!(finished.summary, "");
    }
    assert_eq!(
        run(&checkout, &[("commands", "none")], "main")
            .run
            .success(),
        ""
    );
}
