//! Runs a program for a repository rule.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use camino::Utf8Path;
use wait_timeout::ChildExt;

use crate::base::paths::Slashed;
use crate::base::system;

/// Bazel's status for a program that ran out of time.
const TIMED_OUT: i32 = 256;

pub(crate) struct Finished {
    pub(crate) status: i32,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

/// As in Bazel, a program that cannot start gives status 1 and the reason, and is no error.
pub(crate) fn run(
    program: &str,
    arguments: &[String],
    folder: &Utf8Path,
    environment: &BTreeMap<String, String>,
    timeout: Duration,
) -> io::Result<Finished> {
    // Files need no reader while the program runs, and a process that it leaves behind cannot hold them up.
    let [mut stdout, mut stderr] = [tempfile::tempfile()?, tempfile::tempfile()?];
    let mut command = Command::new(if program.contains(std::path::is_separator) {
        folder.child(program)
    } else {
        program.into()
    });
    command
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .envs(environment);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            let stderr = format!("cannot run `{program}`: {error}").into_bytes();
            return Ok(Finished {
                status: 1,
                stdout: Vec::new(),
                stderr,
            });
        }
    };
    let ended = child.wait_timeout(timeout)?;
    if ended.is_none() {
        child.kill()?;
        child.wait()?;
    }
    let status = ended.map_or(TIMED_OUT, system::shell_status);
    let contents = |file: &mut std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    Ok(Finished {
        status,
        stdout: contents(&mut stdout)?,
        stderr: contents(&mut stderr)?,
    })
}
