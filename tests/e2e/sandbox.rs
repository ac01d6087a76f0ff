//! A temporary folder to run commands in.

use std::process::{Command, Stdio};
use std::{env, fmt, fs};

use camino::{Utf8Path, Utf8PathBuf};

/// The program under test. `tools/release` and `tools/cross-test` name another build of it.
pub const BZLGEN: &str = match option_env!("BZLGEN_UNDER_TEST") {
    Some(program) => program,
    None => env!("CARGO_BIN_EXE_bzlgen"),
};

/// Whether the program under test is the Windows one, which wine runs.
pub const IS_ON_WINDOWS: bool = option_env!("BZLGEN_UNDER_WINE").is_some();

/// Spells the absolute paths in a program's output as the tests do. To wine, `/` is the drive `Z:`.
pub fn without_drive(output: &str) -> String {
    if IS_ON_WINDOWS {
        output.replace("Z:/", "/")
    } else {
        output.to_owned()
    }
}

pub fn project() -> &'static Utf8Path {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub struct Sandbox {
    pub root: Utf8PathBuf,
    /// The store of `fetch`, which lies outside the root.
    pub store: tempfile::TempDir,
    /// The home folder that bzlgen sees. The file `system.rc` there is the system's rc file.
    pub home: tempfile::TempDir,
    _folder: tempfile::TempDir,
}

/// A finished command. Its `Display` suits snapshots.
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8PathBuf::try_from(folder.path().canonicalize().unwrap()).unwrap();
        let sandbox = Self {
            root,
            store: tempfile::tempdir().unwrap(),
            home: tempfile::tempdir().unwrap(),
            _folder: folder,
        };
        for (path, text) in files {
            sandbox.write(path, text);
        }
        sandbox
    }

    /// A copy of a folder of this project.
    pub fn copy_of(folder: &str) -> Self {
        let sandbox = Self::new(&[]);
        Run::of(
            sandbox
                .command("cp")
                .args(["-R", project().join(folder).join(".").as_str(), "."]),
        )
        .success();
        sandbox
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// A command that runs here, free of this machine's rc files, and of the variables through
    /// which a CI service would steer it.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null());
        command.env("BZLGEN_STORE", self.store.path());
        command.env("BZLGEN_SYSTEM_RC", self.home.path().join("system.rc"));
        // A shell may start bzlgen. Other programs need the real home, and so does Bazel's cache.
        if [BZLGEN, "sh", "bash"].contains(&program) {
            let cache = env::home_dir().unwrap_or_default().join(".cache");
            let cache = env::var_os("XDG_CACHE_HOME").unwrap_or(cache.into());
            command.env("XDG_CACHE_HOME", cache);
            command.env("HOME", self.home.path());
        }
        for name in [
            "BAZELRC",
            "USE_BAZEL_FALLBACK_VERSION",
            "USE_BAZEL_VERSION",
            "BUILD_WORKSPACE_DIRECTORY",
            "GITHUB_WORKSPACE",
            "KOKORO_JOB_NAME",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(name);
        }
        command
    }

    pub fn bzlgen(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(BZLGEN).args(arguments))
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self {
            code: output.status.code(),
            stdout: without_drive(&String::from_utf8_lossy(&output.stdout)),
            stderr: without_drive(&String::from_utf8_lossy(&output.stderr)),
        }
    }

    /// Standard output, having checked for exit status 0.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self}");
        self.stdout
    }

    /// Standard error, having checked for exit status 1.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!(self.code, Some(1), "{self}");
        self.stderr
    }

    /// The messages of a query that failed, for which Bazel has a status of its own.
    #[track_caller]
    pub fn query_failure(self) -> String {
        assert_eq!(self.code, Some(7), "{self}");
        self.stderr
    }

    /// The findings of a run that failed because of them.
    #[track_caller]
    pub fn findings(self) -> String {
        assert_eq!(self.code, Some(1), "{self}");
        self.stdout
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "exit: {}",
            self.code
                .map_or("signal".to_owned(), |code| code.to_string())
        )?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "--- {name}\n{text}")?;
            }
        }
        Ok(())
    }
}
