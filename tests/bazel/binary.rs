//! The module gets its binary from cargo, a path or a URL, and only when something runs it.

use crate::fixture::{Bazel, Mode, assert_contains};
use crate::nginx::Nginx;
use crate::sandbox::{Run, Sandbox, project};

const BUILD: &str = r#"
load("@bzlgen//bzl:defs.bzl", "combined_py_test")

combined_py_test(name = "all_test", tests = ["a_test.py"])

genrule(name = "said", outs = ["said.txt"], cmd = "$(execpath @bzlgen) > $@", tools = ["@bzlgen"])
"#;

/// Built in place of bzlgen, whose release build takes minutes. Like a parser generator, it
/// compiles a generated file.
const SMALL_CRATE: [(&str, &str); 5] = [
    (
        "Cargo.toml",
        "[package]\nname = \"bzlgen\"\nversion = \"0.0.0\"\nedition = \"2024\"\n[workspace]\n",
    ),
    (
        "Cargo.lock",
        "version = 4\n\n[[package]]\nname = \"bzlgen\"\nversion = \"0.0.0\"\n",
    ),
    (
        "build.rs",
        r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "file!()").unwrap() }"#,
    ),
    (
        "src/main.rs",
        r#"fn main() { print!("{} {}", include_str!("../bzl/word"), include!(concat!(env!("OUT_DIR"), "/made.rs"))) }"#,
    ),
    ("bzl/word", "first"),
];

struct Consumer {
    bazel: Bazel,
    mode: Mode,
    module: Sandbox,
}

impl Consumer {
    fn new(mode: Mode) -> Self {
        let module = Sandbox::new(&SMALL_CRATE);
        let parts = ["MODULE.bazel", "WORKSPACE.bazel", "BUILD.bazel", "bzl"]
            .map(|part| project().join(part));
        Run::of(module.command("cp").arg("-R").args(parts).arg(".")).success();
        Self {
            bazel: Bazel::plain(mode, Sandbox::new(&[("BUILD.bazel", BUILD)])),
            mode,
            module,
        }
    }

    /// Declares the module, with these arguments for its binary.
    fn choose(&self, arguments: &str) {
        let path = &self.module.root;
        if self.mode == Mode::Workspace7 {
            let text = format!(
                "local_repository(name = 'bzlgen', path = '{path}')\n\
                 load('@bzlgen//bzl:extensions.bzl', 'bzlgen_repositories')\n\
                 bzlgen_repositories({arguments})\n"
            );
            return self.bazel.sandbox.write("WORKSPACE", text);
        }
        let mut text = format!(
            "bazel_dep(name = 'bzlgen')\nlocal_path_override(module_name = 'bzlgen', path = '{path}')\n"
        );
        if !arguments.is_empty() {
            text += "bzlgen = use_extension('@bzlgen//bzl:extensions.bzl', 'bzlgen')\n";
            text += &format!("bzlgen.binary({arguments})\n");
        }
        self.bazel.sandbox.write("MODULE.bazel", text);
    }

    fn build(&self, flags: &[&str]) -> Run {
        self.bazel
            .run(&[&["build", "//:said", self.mode.allow_downloads()], flags].concat())
    }

    /// What the binary prints.
    #[track_caller]
    fn said(&self, flags: &[&str]) -> String {
        self.build(flags).success();
        self.bazel.sandbox.read("bazel-bin/said.txt")
    }
}

fn script(word: &str) -> String {
    format!("#!/bin/sh\nprintf {word}\n")
}

fn builds_with_cargo(consumer: &Consumer) {
    consumer.choose("");
    let said = consumer.said(&[]);
    assert!(
        said.starts_with("first bzlgen/target/release/"),
        "a path of this machine is in the binary: {said}"
    );
    consumer.module.write("bzl/word", "second");
    assert!(consumer.said(&[]).starts_with("second "));

    consumer
        .module
        .write("src/main.rs", "fn main() { undefined() }");
    assert_contains(
        &consumer.build(&[]).failure(),
        "cannot find function `undefined`",
    );
    // Loading needs no binary.
    assert_eq!(
        consumer
            .bazel
            .run(&["query", "kind(genrule, //:all)"])
            .success(),
        "//:all_test_gen\n//:said\n"
    );
}

fn copies_a_path(consumer: &Consumer) {
    let sandbox = &consumer.bazel.sandbox;
    consumer.choose("path = 'my tools/bzlgen'");
    assert_contains(
        &consumer.build(&[]).failure(),
        "my tools/bzlgen is not a file",
    );
    for word in ["old", "new"] {
        sandbox.write("my tools/bzlgen", script(word));
        assert_eq!(consumer.said(&[]), word);
    }
    sandbox.write("other", script("variable"));
    assert_eq!(
        consumer.said(&[&format!("--repo_env=BZLGEN_BINARY={}/other", sandbox.root)]),
        "variable"
    );
}

fn downloads_a_url(consumer: &Consumer) {
    let server = Nginx::start();
    let download = server.serve("bzlgen", script("downloaded"));
    let url = format!("url = '{}'", download.url);
    for (rest, error) in [
        (String::new(), "`url` and `sha256` go together"),
        ("path = 'other'".to_owned(), "a `path` or a `url`, not both"),
        (format!("sha256 = '{}'", "0".repeat(64)), "Checksum was"),
    ] {
        consumer.choose(&format!("{url}, {rest}"));
        assert_contains(&consumer.build(&[]).failure(), error);
    }
    consumer.choose(&format!("{url}, sha256 = '{}'", download.sha256));
    assert_eq!(consumer.said(&["--repository_cache="]), "downloaded");
}

fn each_source_works(mode: Mode) {
    let consumer = Consumer::new(mode);
    builds_with_cargo(&consumer);
    copies_a_path(&consumer);
    downloads_a_url(&consumer);
}

#[test]
fn each_source_works_on_bazel_7() {
    each_source_works(Mode::Bzlmod7);
}

#[test]
fn each_source_works_on_bazel_7_with_workspace() {
    each_source_works(Mode::Workspace7);
}

#[test]
fn each_source_works_on_bazel_8() {
    each_source_works(Mode::Bzlmod8);
}

#[test]
fn each_source_works_on_bazel_9() {
    each_source_works(Mode::Bzlmod9);
}
