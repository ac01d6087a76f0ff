//! Runs git, for one answer or for many.

use std::fmt::Display;
use std::io::{self, BufReader, Seek, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Mutex;

use camino::Utf8Path;

use crate::base::diagnostic::{Diagnostic, Result};

/// Prepares a git command such as `ls-files -z`. `words` is split at spaces, so it must not hold a
/// path or a revision.
pub(super) fn git(folder: &Utf8Path, words: &str) -> Command {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        // A checkout may hold a folder that looks like a repository, with settings that run programs.
        .args(["-c", "core.fsmonitor=false"])
        .args(["-c", "safe.bareRepository=explicit"])
        .args(words.split(' '))
        .stdin(Stdio::null());
    // A partial clone would otherwise go to the network for each object that it lacks.
    command
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_FLUSH", "1");
    // A hook has these set for the top of its own checkout, and they mislead git in any other
    // folder.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    command
}

/// Runs a command and returns its standard output as text.
pub(super) fn run(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&run_for_bytes(command)?).into_owned())
}

pub(super) fn run_for_bytes(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().map_err(cannot_run)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(complaint(&String::from_utf8_lossy(&output.stderr)))
}

/// Runs a command with `input` on its standard input.
pub(super) fn run_with_input(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    // Unlike a pipe, a file cannot fill up while git waits for its output to be read.
    let mut file = tempfile::tempfile().map_err(cannot_run)?;
    (file.write_all(input).and_then(|()| file.rewind())).map_err(cannot_run)?;
    run_for_bytes(command.stdin(file).env("GIT_FLUSH", "0"))
}

pub(super) fn cannot_run(error: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cannot run git: {error}"))
}

/// The line of git's message that gives the cause, with git's remedy if another user owns the folder.
fn complaint(message: &str) -> Diagnostic {
    let mut lines = message.lines().map(str::trim);
    let fatal = lines.clone().find_map(|line| line.strip_prefix("fatal: "));
    let error = Diagnostic::error(fatal.or(lines.next()).unwrap_or("git failed"));
    match lines.find(|line| line.starts_with("git config") && line.contains("safe.directory")) {
        Some(command) => error.help(format!(
            "another user owns the folder; if you trust it, run `{command}`"
        )),
        None => error,
    }
}

/// The fields of an answer that ends each with a zero byte.
pub(super) fn fields(answer: &[u8]) -> impl Iterator<Item = &[u8]> {
    let with_ends = answer.split_inclusive(|byte| *byte == 0);
    with_ends.map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

/// A long-running git command that answers requests on its standard input, such as
/// `cat-file --batch`. A thread that finds every process busy starts another.
pub(super) struct Service {
    command: &'static str,
    idle: Mutex<Vec<Running>>,
}

struct Running {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Service {
    pub(super) fn new(command: &'static str) -> Self {
        Self {
            command,
            idle: Mutex::default(),
        }
    }

    pub(super) fn ask<T>(
        &self,
        folder: &Utf8Path,
        request: &str,
        read: impl FnOnce(&mut BufReader<ChildStdout>) -> io::Result<T>,
    ) -> io::Result<T> {
        let idle = self.idle.lock().unwrap().pop();
        let mut running = idle.map_or_else(|| self.start(folder), Ok)?;
        running.requests.write_all(request.as_bytes())?;
        let answer = read(&mut running.answers)?;
        self.idle.lock().unwrap().push(running);
        Ok(answer)
    }

    fn start(&self, folder: &Utf8Path) -> io::Result<Running> {
        let mut child = git(folder, self.command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Running {
            requests: child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?,
            answers: BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?),
            child,
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // The process only reads, so killing it loses nothing.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
