//! `bzlgen fetch` and repository rules, against a registry and a server on loopback.

mod action;
mod affected;
mod downloads;
mod editor;
mod modules;
mod registry;
mod rules;
mod server;
mod staleness;

use std::io::{Cursor, Write};
use std::process::Command;

use registry::Registry;
use server::Server;

use crate::checkout::Checkout;
use crate::sandbox::{BZLGEN, Run, Sandbox};

/// A package with one target, which is named after what `@dep` defines.
const BUILD: &str = "load('@dep//:defs.bzl', 'NAME')\nfilegroup(name = NAME)\n";

/// A workspace, with a home folder and a registry of its own.
struct Project {
    checkout: Checkout,
    home: Sandbox,
    registry: Registry,
    server: Server,
}

/// What bzlgen reads of a Bazel binary.
fn bazel_binary(release: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, text) in [
        ("build-label.txt", release),
        (
            "embedded_tools/MODULE.bazel",
            "module(name = 'bazel_tools')",
        ),
    ] {
        zip.start_file(name, options).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

impl Project {
    fn new(module: &str) -> Self {
        let mut registry = Registry::on_disk();
        let server = Server::of(&registry.files.root);
        registry.url.clone_from(&server.url);
        let rc = format!("common --registry={}\n", server.url);
        let files = [
            (".bazelversion", "9.0.0"),
            (".bazelrc", &rc),
            ("MODULE.bazel", module),
            ("BUILD", BUILD),
        ];
        let home = Sandbox::new(&[]);
        home.write("bazel", bazel_binary("9.0.0"));
        Self {
            checkout: Checkout::new(&files),
            home,
            registry,
            server,
        }
    }

    /// A project whose `@dep` is made by a rule with this body.
    fn with_rule(body: &str) -> Self {
        let project = Self::new("use_repo_rule('//:rule.bzl', 'make')(name = 'dep')");
        project.set_rule(body);
        project
    }

    fn set_rule(&self, body: &str) {
        let body = body
            .replace("SERVER", &self.server.url)
            .replace('\n', "\n    ");
        let define = "def define(ctx, name):\n    ctx.file('BUILD')\n    ctx.file('defs.bzl', 'NAME = %r' % name)";
        self.write(
            "rule.bzl",
            &format!("{define}\n\ndef _make(ctx):\n    {body}\n\nmake = repository_rule(_make)\n"),
        );
    }

    fn write(&self, path: &str, text: &str) {
        self.checkout.0.write(path, text);
    }

    fn add_flag(&self, flag: &str) {
        self.write(
            ".bazelrc",
            &format!("{}common {flag}\n", self.checkout.0.read(".bazelrc")),
        );
    }

    /// A command that knows no address but the server's.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.checkout.command(BZLGEN);
        command.args(arguments.split_whitespace());
        command
            .env("HOME", &self.home.root)
            .env("BAZELISK_BASE_URL", format!("{}/releases", self.server.url));
        for name in [
            "XDG_CACHE_HOME",
            "BAZELISK_HOME",
            "NETRC",
            "http_proxy",
            "HTTP_PROXY",
            "no_proxy",
            "NO_PROXY",
        ] {
            command.env_remove(name);
        }
        command
    }

    fn fetch_command(&self, arguments: &str) -> Command {
        let mut command = self.command(arguments);
        command.arg("--bazel").arg(self.home.root.join("bazel"));
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    fn fetch(&self, arguments: &str) -> Run {
        Run::of(&mut self.fetch_command(&format!("fetch {arguments}")))
    }

    /// The names of the root package's targets, which must be exact without any fetching.
    #[track_caller]
    fn names(&self) -> String {
        let labels = self.run("query --strict //:all").success();
        labels
            .replace("//:", "")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    fn fetched_names(&self) -> String {
        self.fetch("").success();
        self.names()
    }

    /// Checks that the root package is not called exact, and returns what `--caveats` says.
    #[track_caller]
    fn caveats(&self) -> String {
        self.run("query --strict --caveats //:all").query_failure()
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
