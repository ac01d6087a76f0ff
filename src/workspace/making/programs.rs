//! What a job may do on this machine: read variables, and run programs.

use std::collections::BTreeMap;
use std::env;
use std::sync::Arc;
use std::time::Duration;

use camino::Utf8Path;

use super::{Input, Job, Place, needs_fetch};
use crate::base::diagnostic::{Diagnostic, Kind, Result, shorten};
use crate::base::paths::Slashed;
use crate::base::tree::{DiskTree, Subtree};
use crate::base::watch::Watch;
use crate::fetch::program::{self, Finished};
use crate::workspace::Workspace;

/// Bazel's default for `execute`.
pub(crate) const PROGRAM_SECONDS: u64 = 600;

impl Job {
    pub(crate) fn variable(&mut self, workspace: &Workspace, name: &str) -> Result<Option<String>> {
        workspace
            .downloader
            .as_ref()
            .ok_or_else(|| needs_fetch(format_args!("it reads the variable `{name}`")))?;
        self.note(workspace, Input::Variable(name.to_owned()));
        Ok(workspace.network.variable(name))
    }

    /// The whole environment. As in Bazel, the result depends only on the variables that the rule
    /// declares or asks for by name.
    pub(crate) fn environment(workspace: &Workspace) -> Result<BTreeMap<String, String>> {
        workspace
            .downloader
            .as_ref()
            .ok_or_else(|| needs_fetch("it reads the environment"))?;
        let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names = names.chain(workspace.network.variables.keys().cloned());
        Ok(names
            .filter_map(|name| workspace.network.variable(&name).map(|value| (name, value)))
            .collect())
    }

    /// Runs a program in `folder`, with the `changes` to the environment.
    pub(crate) fn execute(
        &mut self,
        workspace: &Workspace,
        command: &[String],
        changes: Vec<(String, Option<String>)>,
        folder: &Utf8Path,
        seconds: u64,
    ) -> Result<Finished> {
        let (program, arguments) = command
            .split_first()
            .ok_or_else(|| Diagnostic::error("`execute` needs a program"))?;
        if !workspace
            .options
            .fetch
            .as_ref()
            .is_some_and(|it| it.runs_programs)
        {
            let name = Utf8Path::new(program).file_name().unwrap_or(program);
            let message = format!(
                "it runs the program `{name}`, which only `bzlgen fetch --run-programs` allows"
            );
            return Err(Diagnostic::error(message).of_kind(Kind::NeedsPrograms));
        }
        self.note_what_programs_reach(workspace, command)?;
        self.check_that_disk_has_inputs(workspace)?;
        self.note(workspace, Input::VariableFlags);
        let mut environment = Self::environment(workspace)?;
        for (name, value) in changes {
            environment.remove(&name);
            environment.extend(value.map(|value| (name, value)));
        }
        if workspace.downloader()?.is_disabled {
            // No program can be kept off the network, but git, which Bazel's own rules run, obeys this.
            environment.insert("GIT_ALLOW_PROTOCOL".to_owned(), "file".to_owned());
        }
        if folder.starts_with(&self.folder.root) && self.folder.item(folder).is_none() {
            self.folder.make_folder(folder)?;
        }
        let _watch = Watch::start(
            program.as_str().into(),
            workspace.settings.limits.unhurried(),
        );
        let finished = program::run(
            program,
            arguments,
            folder,
            &environment,
            Duration::from_secs(seconds),
        );
        self.folder.forget();
        self.has_run_programs = true;
        finished.map_err(|error| Diagnostic::error(format!("cannot run `{program}`: {error}")))
    }

    /// A program may read the files that it is given, and all that the job has linked to.
    fn note_what_programs_reach(
        &mut self,
        workspace: &Workspace,
        arguments: &[String],
    ) -> Result<()> {
        let links = self
            .links
            .iter()
            .map(|it| (it.clone(), Input::Tree as fn(Place) -> Input));
        let given = arguments
            .iter()
            .map(|it| (self.folder.root.child(it), Input::Contents as _));
        for (path, ask) in links.chain(given).collect::<Vec<_>>() {
            self.reach(workspace, &path, ask, false)?;
        }
        Ok(())
    }

    /// A program reads the disk, so it cannot stand for a revision whose files differ from those.
    fn check_that_disk_has_inputs(&self, workspace: &Workspace) -> Result<()> {
        for (input, answer) in &self.inputs {
            if let Some(Place {
                repo: Some(name),
                path,
            }) = input.place()
                && let Some(repo) = workspace.local(workspace.repo_name(name))
                && !matches!(input, Input::RealPath(_))
                && Utf8Path::new(path).extension() != Some("bzl")
                && let on_disk = (Subtree {
                    parent: Arc::new(DiskTree::new(&repo.root())),
                    folder: path.clone(),
                })
                && Some(input.answer(&on_disk)) != *answer
            {
                let file = repo.display(path);
                return Err(Diagnostic::error(format!(
                    "it runs a program, and `{file}` is on disk only as it is at another revision"
                ))
                .of_kind(Kind::NeedsPrograms));
            }
        }
        Ok(())
    }

    pub(crate) fn run_shell(&mut self, workspace: &Workspace, command: &str) -> Result<()> {
        let words = ["bash", "-c", command].map(str::to_owned);
        let finished = self.execute(
            workspace,
            &words,
            Vec::new(),
            &self.folder.root.clone(),
            PROGRAM_SECONDS,
        )?;
        if finished.status == 0 {
            return Ok(());
        }
        let error = Diagnostic::error(format!("`{command}` exits with {}", finished.status));
        Err(error.note(shorten(
            String::from_utf8_lossy(&finished.stderr).trim(),
            2000,
        )))
    }
}
