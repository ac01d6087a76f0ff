//! A workspace with a Bazel server of its own. Servers are slow to start, so give each a lot to do.

use std::ffi::OsString;
use std::process::Command;

use crate::sandbox::{BZLGEN, Run, Sandbox, project};

/// A Bazel version, and how it finds dependencies.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Bzlmod7,
    Workspace7,
    Bzlmod8,
    Bzlmod9,
}

impl Mode {
    pub fn major(self) -> &'static str {
        match self {
            Self::Bzlmod7 | Self::Workspace7 => "7",
            Self::Bzlmod8 => "8",
            Self::Bzlmod9 => "9",
        }
    }

    /// The flag that lets Bazel fetch from a test's own server. The registry stays an empty folder.
    pub fn allow_downloads(self) -> &'static str {
        match self {
            Self::Bzlmod8 | Self::Bzlmod9 => "--norepository_disable_download",
            Self::Bzlmod7 | Self::Workspace7 => "--noexperimental_repository_disable_download",
        }
    }
}

pub struct Bazel {
    pub sandbox: Sandbox,
    mode: Mode,
    flags: Vec<String>,
    /// The value of `PATH`, if it is not the test's own.
    path: Option<OsString>,
}

impl Bazel {
    /// Runs in `sandbox`, with this checkout as `@bzlgen` and the binary under test.
    ///
    /// The workspace must declare `bzlgen`, as `examples/consumer` does; the path it gives is
    /// overridden.
    pub fn new(mode: Mode, sandbox: Sandbox) -> Self {
        let mut bazel = Self::plain(mode, sandbox);
        let kind = if mode == Mode::Workspace7 {
            "repository"
        } else {
            "module"
        };
        bazel
            .flags
            .push(format!("--override_{kind}=bzlgen={}", project()));
        bazel
            .flags
            .push(format!("--repo_env=BZLGEN_BINARY={BZLGEN}"));
        bazel
    }

    /// Runs in `sandbox`, with only the repositories that its own files declare.
    pub fn plain(mode: Mode, sandbox: Sandbox) -> Self {
        let mut flags = vec!["--noshow_progress".to_owned()];
        if mode == Mode::Workspace7 {
            flags.push("--noenable_bzlmod".to_owned());
        }
        Self {
            sandbox,
            mode,
            flags,
            path: None,
        }
    }

    pub fn with_path(mut self, path: OsString) -> Self {
        self.path = Some(path);
        self
    }

    /// `arguments` start with Bazel's command, such as `test`.
    pub fn run(&self, arguments: &[&str]) -> Run {
        let (name, rest) = arguments.split_first().unwrap();
        let mut command = self.command();
        command.arg(name).args(&self.flags);
        if matches!(*name, "build" | "test" | "run") {
            // The sandbox would hide repositories under /tmp, and Bazel 9 the python3 that has
            // absl.
            command.args([
                "--sandbox_add_mount_pair=/tmp",
                "--test_env=PATH",
                "--test_output=errors",
            ]);
        }
        Run::of(command.args(rest))
    }

    fn command(&self) -> Command {
        let mut command = self
            .sandbox
            .command(project().join("tools/offline-bazel").as_str());
        command.arg(self.mode.major()).env_remove("BZLGEN_BINARY");
        command.envs(self.path.iter().map(|path| ("PATH", path)));
        command
    }
}

impl Drop for Bazel {
    /// Stops the server and frees its disk space.
    fn drop(&mut self) {
        Run::of(self.command().args(["clean", "--expunge"]));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
