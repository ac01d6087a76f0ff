//! What `tools/release` builds can be installed in each way, on a machine without cargo.
//!
//! Compiling five binaries takes too long for a test. So this machine's is the one under test, and
//! the others are scripts that print the name of their system.

use std::ffi::OsString;
use std::{env, fs};

use camino::Utf8PathBuf;

use crate::checkout::Checkout;
use crate::fixture::{Bazel, Mode, assert_contains};
use crate::job::Job;
use crate::nginx::Nginx;
use crate::sandbox::{BZLGEN, Run, Sandbox, project};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const THIS_SYSTEM: &str = "linux-x86_64";
const OTHER_SYSTEMS: [&str; 2] = ["linux-aarch64", "windows-x86_64"];
const MAIN_JOB: &str = "combine --package shapes :circle_test :square_test | python3 - 2>&1";

const PLATFORMS: &str = r#"
load(":says.bzl", "says")

[
    platform(name = name, constraint_values = ["@platforms//os:" + os, "@platforms//cpu:" + cpu])
    for name, os, cpu in [("arm", "linux", "aarch64"), ("windows", "windows", "x86_64"), ("riscv", "linux", "riscv64")]
]

genrule(name = "tool", outs = ["tool.txt"], cmd = "$(execpath @bzlgen) --version > $@", tools = ["@bzlgen"])

says(name = "toolchain")
"#;

const RULE: &str = r#"
def _says(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.symlink(output = out, target_file = ctx.toolchains["@bzlgen//bzl:toolchain_type"].bzlgen)
    return DefaultInfo(files = depset([out]))

says = rule(_says, toolchains = ["@bzlgen//bzl:toolchain_type"])
"#;

struct Release {
    server: Nginx,
    /// The folder `out` there is what the script wrote.
    folder: Sandbox,
}

fn script_for(system: &str) -> String {
    format!("#!/bin/sh\necho {system}\n")
}

fn path_without_cargo() -> OsString {
    let path = env::var_os("PATH").unwrap();
    env::join_paths(env::split_paths(&path).filter(|it| !it.join("cargo").exists())).unwrap()
}

impl Release {
    fn build() -> Self {
        let server = Nginx::start();
        let folder = Sandbox::new(&[]);
        // Symbols are half of the binary, and take long to compress.
        Run::of(folder.command("strip").args([BZLGEN, "-o", "bzlgen"])).success();
        let mut command = folder.command(project().join("tools/release").as_str());
        command.args(["--out=out", "--download-url", &server.url]);
        command.arg(format!("--binary={THIS_SYSTEM}=bzlgen"));
        for system in OTHER_SYSTEMS {
            folder.write(system, script_for(system));
            command.arg(format!("--binary={system}={system}"));
        }
        Run::of(&mut command).success();
        let release = Self { server, folder };
        for entry in release.path("files").read_dir_utf8().unwrap() {
            let entry = entry.unwrap();
            let contents = fs::read(entry.path()).unwrap();
            release.server.serve(entry.file_name(), contents);
        }
        release
    }

    fn path(&self, inside: &str) -> Utf8PathBuf {
        self.folder.root.join("out").join(inside)
    }

    /// Runs a script in a copy of the example, with the release's folder as `$0`.
    #[track_caller]
    fn as_a_user(&self, script: &str) -> String {
        let sandbox = Sandbox::copy_of("examples/consumer");
        let mut shell = sandbox.command("bash");
        shell.env("PATH", path_without_cargo());
        Run::of(
            shell
                .args(["-eo", "pipefail", "-c", script])
                .arg(self.path("")),
        )
        .success()
    }
}

fn the_archive_runs(release: &Release) {
    let sums =
        release.as_a_user(r#"cp "$0"/files/* "$0"/wheels/* .; sha256sum --check SHA256SUMS"#);
    assert_eq!(sums.matches(": OK\n").count(), 7, "{sums}");
    let name = format!("bzlgen-{VERSION}-{THIS_SYSTEM}");
    let unpack = format!(r#"tar -xzf "$0/files/{name}.tar.gz""#);
    let log = release.as_a_user(&format!("{unpack}; {name}/bzlgen {MAIN_JOB}"));
    assert_contains(&log, "Ran 2 tests");
    let rest = release.as_a_user(&format!(
        "{unpack}; cd {name}; cat completions/* LICENSE THIRD-PARTY.txt"
    ));
    for part in [
        "#compdef bzlgen",
        "Apache License",
        "\nstarlark 0.",
        "Microsoft Corporation, Daan Leijen",
    ] {
        assert_contains(&rest, part);
    }
    assert!(!rest.contains("\ninsta "), "only the tests link this crate");
}

fn the_wheel_runs(release: &Release) {
    let install =
        r#"python3 -m venv new; new/bin/pip install -q --no-index --find-links "$0/wheels" bzlgen"#;
    let log = release.as_a_user(&format!("{install}; new/bin/bzlgen {MAIN_JOB}"));
    assert_contains(&log, "Ran 2 tests");
}

/// The example consumer, which takes bzlgen from the release's own entry for the registry.
fn consumer(release: &Release, mode: Mode) -> Bazel {
    let sandbox = Sandbox::copy_of("examples/consumer");
    sandbox.write("other/BUILD", PLATFORMS);
    sandbox.write("other/says.bzl", RULE);
    sandbox.write(
        "MODULE.bazel",
        format!(
            "bazel_dep(name = 'bzlgen', version = '{VERSION}')\n\
             bazel_dep(name = 'platforms', version = '0.0.4')\n\
             bazel_dep(name = 'rules_python', version = '1.0.0')\n"
        ),
    );
    let source = release.folder.read(&format!(
        "out/registry/modules/bzlgen/{VERSION}/source.json"
    ));
    sandbox.write(
        "WORKSPACE.bazel",
        format!(
            "load('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')\n\
             SOURCE = {source}\n\
             http_archive(name = 'bzlgen', url = SOURCE['url'], integrity = SOURCE['integrity'], strip_prefix = SOURCE['strip_prefix'])\n\
             load('@bzlgen//bzl:extensions.bzl', 'bzlgen_repositories')\n\
             bzlgen_repositories()\n"
        ),
    );
    let registry = release.path("registry");
    let flags = format!("common --registry=file://{registry} --repository_cache=\n");
    sandbox.write(".bazelrc", flags);
    Bazel::plain(mode, sandbox).with_path(path_without_cargo())
}

fn the_module_downloads_its_binary(release: &Release, mode: Mode) {
    let bazel = consumer(release, mode);
    let downloads = mode.allow_downloads();
    let tested = bazel.run(&["test", downloads, "//shapes:all"]).success();
    assert_contains(&tested, "Executed 3 out of 3 tests");
    let base = bazel.run(&["info", "output_base"]).success();
    let fetched = Run::of(
        bazel
            .sandbox
            .command("ls")
            .arg(format!("{}/external", base.trim())),
    );
    let fetched = fetched.success();
    assert!(!fetched.contains("bzlgen_linux_aarch64"), "{fetched}");

    let build =
        |target, flags: &[&str]| bazel.run(&[&["build", downloads, target], flags].concat());
    let result = |target, flags: &[&str]| {
        build(target, flags).success();
        bazel
            .sandbox
            .read(&format!("bazel-bin/{}.txt", target.replace(':', "/")))
    };
    // The execution platform decides, and the target platform does not.
    let on_arm = ["--extra_execution_platforms=//other:arm"];
    let on_windows = ["--extra_execution_platforms=//other:riscv,//other:windows"];
    let for_arm = ["--platforms=//other:arm"];
    assert_eq!(result("other:tool", &on_arm), "linux-aarch64\n");
    assert_eq!(
        result("other:tool", &for_arm),
        format!("bzlgen {VERSION}\n")
    );
    assert_eq!(
        result("other:toolchain", &on_arm),
        script_for("linux-aarch64")
    );
    assert_eq!(
        result("other:toolchain", &on_windows),
        script_for("windows-x86_64")
    );

    let on_riscv = "--extra_execution_platforms=//other:riscv";
    assert_contains(
        &build("other:tool", &[on_riscv]).failure(),
        "For another system, name a binary",
    );
    bazel.sandbox.write("own", script_for("own"));
    assert_eq!(
        result("other:tool", &[on_riscv, "--repo_env=BZLGEN_BINARY=own"]),
        "own\n"
    );
}

fn the_action_downloads_and_runs(release: &Release) {
    let build = "[sh_test(name = it, srcs = [it + '.sh']) for it in ['a', 'b']]";
    let checkout = Checkout::uncommitted(&[
        ("MODULE.bazel", ""),
        (".bazelversion", "7.7.1"),
        (".gitignore", "bazel-*"),
        ("BUILD", build),
        ("a.sh", "#!/bin/sh\n"),
        ("b.sh", "#!/bin/sh\n"),
    ]);
    checkout.shell("chmod +x a.sh b.sh");
    checkout.commit();
    checkout.shell("git tag base; echo false >> a.sh");
    checkout.commit();
    let bazel = format!("{} 7 --batch", project().join("tools/offline-bazel"));
    let job = Job {
        checkout: &checkout,
        inputs: vec![
            ("commands", "check test diff affected"),
            ("download-url", &release.server.url),
            ("base", "base"),
            ("bazel", &bazel),
        ],
        variables: Vec::new(),
    };
    let finished = job.run();
    assert_contains(&finished.summary, "    //:a\n\nBazel exited with status 3.");
    assert_contains(
        &finished.run.findings(),
        "Executed 1 out of 1 test: 1 fails",
    );

    let archive = format!("bzlgen-{VERSION}-{THIS_SYSTEM}.tar.gz");
    release.server.serve(&archive, "damaged");
    assert_contains(&job.run().run.failure(), "does not have the checksum");
    // This removes the output base.
    drop(Bazel::plain(Mode::Bzlmod7, checkout.0));
}

#[test]
fn a_release_can_be_installed_in_each_way() {
    let release = Release::build();
    the_archive_runs(&release);
    the_wheel_runs(&release);
    for mode in [
        Mode::Bzlmod7,
        Mode::Workspace7,
        Mode::Bzlmod8,
        Mode::Bzlmod9,
    ] {
        the_module_downloads_its_binary(&release, mode);
    }
    // This comes last, since it damages a file on the server.
    the_action_downloads_and_runs(&release);
}

#[test]
fn a_release_that_would_be_wrong_is_refused() {
    let sandbox = Sandbox::new(&[("old", "#!/bin/sh\necho bzlgen 0.0.0\n")]);
    Run::of(sandbox.command("chmod").args(["+x", "old"])).success();
    let old = format!("--binary={THIS_SYSTEM}=old");
    for (argument, error) in [
        ("--tag=v0.0.0", "the version in Cargo.toml is"),
        ("--out=.", ". exists"),
        ("--download-url=example.com", "must start with https://"),
        (
            &format!("--binary=windows-x86_64={BZLGEN}"),
            "is for linux-x86_64, and not",
        ),
        ("--binary=linux-aarch64=absent", "there is no binary"),
        ("--out=out", &format!("old is not bzlgen {VERSION}")),
    ] {
        let mut command = sandbox.command(project().join("tools/release").as_str());
        command.args([
            "--download-url=http://127.0.0.1",
            "--out=out",
            &old,
            argument,
        ]);
        assert_contains(&Run::of(&mut command).failure(), error);
        assert!(!sandbox.root.join("out").exists());
    }
}
