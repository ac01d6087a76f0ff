//! The rc files, the version of Bazel and the `--repo` flags that a workspace is read with.

use std::fs;

use crate::sandbox::{BZLGEN, Run, Sandbox};

fn run(sandbox: &Sandbox, folder: &str, variables: &[(&str, &str)], arguments: &str) -> Run {
    let mut command = sandbox.command(BZLGEN);
    command.current_dir(sandbox.root.join(folder));
    command.envs(variables.iter().copied());
    Run::of(command.args(arguments.split_whitespace()))
}

fn write_at_home(sandbox: &Sandbox, name: &str, text: &str) {
    fs::write(sandbox.home.path().join(name), text).unwrap();
}

/// A workspace in which each rc file overrides the module `m` with a folder of its own.
fn with_rc_files() -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'm')"),
        (".bazelversion", "9.0.0"),
        ("sub/BUILD", ""),
    ]);
    let line = |name: &str| {
        sandbox.write(&format!("{name}/MODULE.bazel"), "module(name = 'm')");
        sandbox.write(
            &format!("{name}/BUILD"),
            format!("filegroup(name = '{name}')"),
        );
        format!("common --override_module=m=%workspace%/{name}")
    };
    write_at_home(&sandbox, "system.rc", &line("system"));
    write_at_home(&sandbox, ".bazelrc", &line("home"));
    sandbox.write(".bazelrc", line("own"));
    sandbox.write("listed.rc", line("listed"));
    sandbox.write("named.rc", line("named"));
    sandbox.write("sub/named.rc", line("below"));
    sandbox.write("importing.rc", "import named.rc");
    sandbox
}

#[test]
fn the_last_rc_file_that_bazel_reads_wins() {
    let sandbox = with_rc_files();
    for (folder, listed, flags, winner) in [
        ("", "", "", "home"),
        ("", "", "--nohome_rc", "own"),
        ("", "", "--nohome_rc --home_rc", "home"),
        ("", "", "--nohome_rc --noworkspace_rc", "system"),
        ("", "", "--bazelrc named.rc", "named"),
        ("", "", "--bazelrc=.bazelrc", "home"),
        ("", "", "--bazelrc=/dev/null --bazelrc=absent.rc", "home"),
        ("", "/dev/null,listed.rc", "", "listed"),
        ("", "listed.rc", "--bazelrc=named.rc", "named"),
        ("sub", "", "--bazelrc=named.rc", "below"),
        ("sub", "", "--bazelrc=../importing.rc", "below"),
    ] {
        let command = "expand --output=label @m//:all";
        for arguments in [format!("{flags} {command}"), format!("{command} {flags}")] {
            let found = run(&sandbox, folder, &[("BAZELRC", listed)], &arguments);
            assert_eq!(found.success(), format!("@m//:{winner}\n"), "{arguments}");
        }
    }
    let of_bazel_8 = "expand --output=label @m//:all --bazel-version=8";
    let found = run(&sandbox, "", &[("BAZELRC", "listed.rc")], of_bazel_8);
    assert_eq!(found.success(), "@m//:home\n");
}

#[test]
fn rc_files_can_all_be_left_out_and_a_named_one_must_exist() {
    let sandbox = with_rc_files();
    for flags in [
        "--ignore_all_rc_files --bazelrc=named.rc",
        "--nosystem_rc --noworkspace_rc --nohome_rc",
    ] {
        let error = run(&sandbox, "", &[], &format!("expand @m//:all {flags}")).failure();
        assert!(error.contains("@m"), "{error}");
    }
    let error = run(&sandbox, "", &[], "check --bazelrc=absent.rc").failure();
    assert_eq!(error, "error: the rc file `absent.rc` does not exist\n");
}

#[test]
fn a_macro_test_under_bazel_sees_nothing_of_the_machine() {
    let case =
        "def test_empty_glob(t):\n    t.package('p')\n    t.equals(native.glob(['*.x']), [])";
    let sandbox = Sandbox::new(&[
        ("workspace/MODULE.bazel", ""),
        ("workspace/.bazeliskrc", "USE_BAZEL_VERSION=7.7.1"),
        ("workspace/BUILD", ""),
        ("workspace/a.test.bzl", case),
    ]);
    write_at_home(
        &sandbox,
        ".bazelrc",
        "common --incompatible_disallow_empty_glob",
    );
    run(&sandbox, "workspace", &[], "test").failure();
    let variables = [("USE_BAZEL_VERSION", "8.7.0")];
    run(
        &sandbox,
        "",
        &variables,
        "test --staged-by=//:t --staged=. a.test.bzl",
    )
    .success();
}

/// Tells the major version by what a package can use.
const WHICH_BAZEL: &str = "def which():
    has = lambda name: hasattr(native, name)
    native.filegroup(name = '9' if not has('bind') and not has('py_test') else '7' if hasattr(struct(), 'to_json') else '8')";

fn with_probe(files: &[(&str, &str)]) -> Sandbox {
    let probe = [
        ("MODULE.bazel", ""),
        ("plain/BUILD", "filegroup(name = 'plain')"),
        ("probe/BUILD", "load(':m.bzl', 'which')\nwhich()"),
        ("probe/m.bzl", WHICH_BAZEL),
    ];
    Sandbox::new(&[&probe, files].concat())
}

#[test]
fn the_version_is_the_one_that_bazelisk_would_run() {
    let rc = |version| format!("# USE_BAZEL_VERSION=1\n USE_BAZEL_VERSION = {version}\r\n");
    for (variable, own, users, pinned, expected) in [
        ("9.0.0", "7.7.1", "7.7.1", "7.7.1", "9"),
        ("", "7.7.1", "9.0.0", "9.0.0", "7"),
        ("", "", "7.7.1", "9.0.0", "7"),
        ("", "", "", "fork/7.7.1", "7"),
        ("", "", "", "buildbuddy-io/5.0.321\n9.0.0", "9"),
        ("", "aspect/2025.1.0", "", "7.7.1\n# A comment", "7"),
        ("", "", "", "", "9"),
    ] {
        let sandbox = with_probe(&[(".bazeliskrc", &rc(own)), (".bazelversion", pinned)]);
        write_at_home(&sandbox, ".bazeliskrc", &rc(users));
        let variables = [
            ("USE_BAZEL_VERSION", variable),
            ("USE_BAZEL_FALLBACK_VERSION", "warn:9.0.0"),
        ];
        let command = "expand --strict --output=label //probe:all";
        let found = run(&sandbox, "", &variables, command).success();
        assert_eq!(found, format!("//probe:{expected}\n"), "{own} {pinned}");
        let found = run(
            &sandbox,
            "",
            &variables,
            &format!("{command} --bazel-version=8"),
        );
        assert_eq!(found.success(), "//probe:8\n");
    }
}

#[test]
fn what_depends_on_an_unknown_part_of_the_version_is_approximate() {
    let module = "use_repo_rule('//release:r.bzl', 'r')(name = 'r')";
    let rule = "def _r(ctx):\n    ctx.file('BUILD')\n    ctx.file('v.bzl', 'V = %r' % native.bazel_version)\nr = repository_rule(_r)";
    for (pinned, approximate) in [
        ("8.7.0", ""),
        ("8.x", "//release"),
        ("8.0.0rc2", "//release"),
        ("latest", "//probe //release"),
        ("/opt/bazel", "//plain //probe //release"),
    ] {
        let sandbox = with_probe(&[
            (".bazelversion", pinned),
            ("MODULE.bazel", module),
            ("release/r.bzl", rule),
            (
                "release/BUILD",
                "load('@r//:v.bzl', 'V')\nfilegroup(name = V)",
            ),
        ]);
        let listing = run(&sandbox, "", &[], "expand --output=package //...").success();
        let lines = listing.lines().filter(|it| it.starts_with("approximate"));
        let packages: Vec<_> = lines
            .filter_map(|it| it.split_whitespace().nth(1))
            .collect();
        assert_eq!(packages.join(" "), approximate, "{pinned}");
    }
}

#[test]
fn an_import_that_the_version_leaves_open_is_a_guess() {
    for (condition, code) in [(">=8.1.0", 0), (">=9.2.0", 1), (">=10.0.0", 0)] {
        let rc = format!("try-import-if-bazel-version {condition} more.rc");
        let sandbox = with_probe(&[(".bazelversion", "9.x"), (".bazelrc", &rc)]);
        let found = run(&sandbox, "", &[], "expand --strict //plain");
        assert_eq!(found.code, Some(code), "{condition}: {found}");
    }
}

#[test]
fn a_repo_flag_that_nothing_uses_gets_the_name_that_would_work() {
    let sandbox = Sandbox::new(&[
        (
            "MODULE.bazel",
            "bazel_dep(name = 'proto', repo_name = 'com_example_pb')\nbazel_dep(name = 'rules_far')",
        ),
        ("BUILD", "filegroup(name = 'a', srcs = ['@undeclared//:f'])"),
        (".bazelignore", "pb\nbare"),
        ("pb/MODULE.bazel", "module(name = 'proto')"),
        ("bare/BUILD", "filegroup(name = 'f')"),
    ]);
    for (flag, advice) in [
        ("mine=pb", Some("`com_example_pb`")),
        ("far=bare", Some("`rules_far`")),
        ("rules_fra=bare", Some("`rules_far`")),
        ("other=bare", Some("`--repo other`")),
        ("rules_shell=bare", Some("`rules_shell+`")),
        ("rules_far=bare", None),
        ("undeclared=bare", None),
    ] {
        let said = sandbox.bzlgen(&["expand", "--repo", flag]).stderr;
        assert_eq!(said.contains("has no effect"), advice.is_some(), "{said}");
        assert!(said.contains(advice.unwrap_or_default()), "{said}");
    }
}

#[test]
fn only_bazel_7_tells_a_linkstatic_of_none_from_none_at_all() {
    let macros = "def m():
    native.cc_test(name = 't', linkstatic = None)
    native.filegroup(name = type(native.existing_rule('t')['linkstatic']))";
    let sandbox = with_probe(&[("BUILD", "load(':m.bzl', 'm')\nm()"), ("m.bzl", macros)]);
    for (version, kind) in [("7.7.1", "bool"), ("8.7.0", "select")] {
        let found = run(
            &sandbox,
            "",
            &[("USE_BAZEL_VERSION", version)],
            "query //:all",
        );
        assert_eq!(found.success(), format!("//:{kind}\n//:t\n"));
    }
}
