//! What every command shares: help, completions, flag files, colour and failing output.

use std::process::Stdio;

use crate::sandbox::{BZLGEN, Run, Sandbox};

fn many_targets() -> Sandbox {
    Sandbox::new(&[
        ("WORKSPACE", ""),
        (
            "BUILD",
            "[filegroup(name = 't%d' % i) for i in range(20000)]",
        ),
    ])
}

#[test]
fn each_command_has_an_example_and_is_completed() {
    let sandbox = Sandbox::new(&[]);
    let help = sandbox.bzlgen(&["--help"]).success();
    let listed = help
        .split("Options:")
        .next()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("  "));
    let commands: Vec<_> = listed
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(commands.contains(&"expand"));
    let scripts =
        ["bash", "zsh", "fish"].map(|shell| sandbox.bzlgen(&["completions", shell]).success());
    for command in commands {
        let help = sandbox.bzlgen(&[command, "--help"]).success();
        assert!(
            help.contains("Example") && help.contains(&format!("bzlgen {command}")),
            "{help}"
        );
        assert!(scripts.iter().all(|script| script.contains(command)));
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    for arguments in [
        &["expand", "--output", "xml"][..],
        &["expand", "--bazel-version", "new"],
        &["expand", "--repo", "x"],
        &["call", "f.bzl"],
    ] {
        assert_eq!(
            Sandbox::new(&[]).bzlgen(arguments).code,
            Some(2),
            "{arguments:?}"
        );
    }
}

#[test]
fn reads_arguments_from_a_flagfile() {
    let sandbox = many_targets();
    sandbox.write("my flags", "\u{feff}--output\r\nlabel\r\n\r\n//:t1\r\n");
    assert_eq!(
        sandbox
            .bzlgen(&["expand", "--flagfile", "my flags", "//:t2"])
            .success(),
        "//:t1\n//:t2\n"
    );
    assert!(
        sandbox
            .bzlgen(&["expand", "--flagfile=absent"])
            .failure()
            .starts_with("error: cannot read `absent`")
    );
}

#[test]
fn colour_yields_to_no_color() {
    let sandbox = Sandbox::new(&[]);
    let errors = |variables: &[&str]| {
        let mut command = sandbox.command(BZLGEN);
        Run::of(
            command
                .arg("expand")
                .env_remove("NO_COLOR")
                .envs(variables.iter().map(|name| (name, "1"))),
        )
        .failure()
    };
    assert!(errors(&["CLICOLOR_FORCE"]).starts_with('\x1b'));
    assert!(errors(&["CLICOLOR_FORCE", "NO_COLOR"]).starts_with("error: not in a Bazel workspace"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = many_targets();
    let mut child = sandbox
        .command(BZLGEN)
        .arg("expand")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let sandbox = many_targets();
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let errors = Run::of(sandbox.command(BZLGEN).arg("expand").stdout(full)).failure();
    assert!(
        errors.starts_with("error: cannot write to standard output: No space left"),
        "{errors}"
    );
}

#[test]
fn shared_flags_and_keys_are_the_same_in_every_command() {
    let build = "load('@absent//:defs.bzl', 'far_test')\nfar_test(name = 'a')";
    let builds = "load('@bzlgen//bzl:ci.bzl', 'ci_build')\nBUILDS = [ci_build(name = 'b', target_patterns = ['//...'])]";
    let files = [
        ("MODULE.bazel", "bazel_dep(name = 'absent')"),
        ("BUILD", build),
        ("ci.bzl", builds),
        ("stray_test.py", ""),
    ];
    let sandbox = Sandbox::new(&files);
    Run::of(sandbox.command("git").args(["init", "-q"])).success();
    for command in [
        &["expand"][..],
        &["query", "//..."],
        &["diff"],
        &["audit"],
        &["ci", "tests", "b"],
    ] {
        let run = sandbox.bzlgen(&[command, &["--output=jsonl", "--keep-going"]].concat());
        assert!(
            run.stdout.contains(r#""status":"approximate""#),
            "{command:?}: {run}"
        );
        assert_eq!(
            sandbox
                .bzlgen(&[command, &["--output=jsonl", "--keep_going"]].concat())
                .stdout,
            run.stdout
        );
        let caveats = sandbox.bzlgen(&[command, &["--caveats"]].concat());
        assert!(
            format!("{caveats}").contains("calls the unknown @absent//:defs.bzl%far_test"),
            "{command:?}: {caveats}"
        );
        let strict = sandbox.bzlgen(&[command, &["--strict"]].concat());
        let status = if command[0] == "query" { 7 } else { 1 };
        assert_eq!(strict.code, Some(status), "{command:?}: {strict}");
        assert!(strict.stderr.starts_with("error"), "{command:?}: {strict}");
    }
    for command in ["list", "commands"] {
        assert!(
            sandbox
                .bzlgen(&["ci", command, "--output=jsonl"])
                .success()
                .starts_with(r#"{"name":"b""#)
        );
    }
}

#[test]
fn an_output_file_starts_at_the_users_folder_under_bazel_run() {
    let sandbox = Sandbox::new(&[("WORKSPACE", ""), ("BUILD", ""), ("user/keep", "")]);
    for command in ["wrap --package p --name t --src t.py", "query //:BUILD"] {
        let mut run = sandbox.command(BZLGEN);
        run.env("BUILD_WORKING_DIRECTORY", sandbox.root.join("user"));
        Run::of(run.args(command.split(' ')).args(["-o", "out"])).success();
        assert!(!sandbox.read("user/out").is_empty());
        std::fs::remove_file(sandbox.root.join("user/out")).unwrap();
    }
}
