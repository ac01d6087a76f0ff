//! One run of a repository rule or a module extension: all that it may do, with a record of it.
//!
//! Without `fetch`, a job works in memory and may only read the workspace and other repositories.
//! Anything more ends it with an error of the kind `NeedsFetch`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;

use super::inputs::{Input, Place};
use crate::base::diagnostic::{Diagnostic, Kind as Cause, Result, shorten};
use crate::base::label::Label;
use crate::base::tree::{Kind, Subtree, Tree};
use crate::base::watch::Watch;
use crate::fetch::program::{self, Finished};
use crate::fetch::{Folder, Item};
use crate::model::Assumption;
use crate::workspace::{Repo, Workspace};

/// Bazel's default for `execute`.
pub(crate) const PROGRAM_SECONDS: u64 = 600;

/// The paths that a rule has turned into text. Its result may then hold them.
pub(crate) type Spelled = Arc<Mutex<BTreeSet<Utf8PathBuf>>>;

pub(crate) struct Job {
    pub(crate) folder: Folder,
    /// Each question with its answer. Only a result that is stored needs the answers.
    pub(super) inputs: IndexMap<Input, Option<String>>,
    /// The symbolic links that the rule made.
    pub(super) links: BTreeSet<Utf8PathBuf>,
    /// The repositories that the rule has paths into.
    reached: Vec<Arc<Repo>>,
    pub(crate) spelled: Spelled,
    pub(crate) assumptions: BTreeSet<Assumption>,
    /// Whether the result may differ from run to run, because of a program or a download without
    /// a checksum.
    pub(crate) is_unpinned: bool,
    /// Whether the rule has `local = True`, and so runs again with each `fetch`.
    pub(crate) is_local: bool,
}

pub(crate) fn needs_fetch(doing: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("{doing}, which only `bzlgen fetch` allows"))
        .of_kind(Cause::NeedsFetch)
}

impl Job {
    pub(super) fn new(folder: Folder) -> Self {
        Self {
            folder,
            inputs: IndexMap::new(),
            links: BTreeSet::new(),
            reached: Vec::new(),
            spelled: Spelled::default(),
            assumptions: BTreeSet::new(),
            is_unpinned: false,
            is_local: false,
        }
    }

    pub(crate) fn note(&mut self, workspace: &Workspace, input: Input) {
        let stored = input
            .repo()
            .and_then(|it| workspace.known(workspace.repo_name(it)))
            .filter(|it| it.identity.is_some());
        let input = stored.map_or(input, |repo| {
            Input::Identity(repo.name.canonical().to_owned())
        });
        if !self.inputs.contains_key(&input) {
            let answer = workspace
                .downloader
                .as_ref()
                .and_then(|_| workspace.observe(&input));
            self.inputs.insert(input, answer);
        }
    }

    /// Notes a .bzl file that the rule runs, and what the names of repositories in it mean.
    pub(crate) fn note_code(&mut self, workspace: &Workspace, file: &Label) {
        let repo = file.repo().canonical();
        self.note(
            workspace,
            Input::Contents(Place {
                repo: Some(repo.to_owned()),
                path: file.path(),
            }),
        );
        if let Some(text) = workspace
            .downloader
            .as_ref()
            .and_then(|_| workspace.read(file))
        {
            for name in super::apparent_names(&String::from_utf8_lossy(&text)) {
                self.note(workspace, Input::Name(repo.to_owned(), name.to_owned()));
            }
        }
    }

    /// The path of a label's file. A program may read it unseen, so its contents count as read.
    pub(crate) fn path_of(&mut self, workspace: &Workspace, label: &Label) -> Result<Utf8PathBuf> {
        let place = Place {
            repo: Some(label.repo().canonical().to_owned()),
            path: label.path(),
        };
        let repo = workspace.find_repo(label.repo());
        self.note(workspace, Input::Contents(place));
        let repo = repo.map_err(|error| {
            error.context(format_args!(
                "it needs `{label}`, and @{} is absent",
                label.repo()
            ))
        })?;
        if !repo.is_package(label.package()) && !repo.is_embedded {
            return Err(Diagnostic::error(format!(
                "there is no package `{}` for the label `{label}`",
                label.package_id()
            )));
        }
        let path = crate::base::files::normalised(repo.root().join(label.path()));
        if !self.reached.iter().any(|it| it.name == repo.name) {
            self.reached.push(repo);
        }
        Ok(path)
    }

    /// Where a path outside the job's folder lies.
    pub(super) fn place_of(&self, workspace: &Workspace, path: &Utf8Path) -> Place {
        let repos = self.reached.iter().chain([&workspace.main]);
        let holders =
            repos.filter_map(|repo| Some((repo.name, path.strip_prefix(repo.root()).ok()?)));
        match holders.min_by_key(|(_, inside)| inside.as_str().len()) {
            Some((name, inside)) => Place {
                repo: Some(name.canonical().to_owned()),
                path: inside.to_string(),
            },
            None => Place {
                repo: None,
                path: path.to_string(),
            },
        }
    }

    /// Notes a question about a path, and returns what is there, unless that is the job's own.
    /// As in Bazel, a path outside all repositories counts only if the rule `watches` it.
    fn reach(
        &mut self,
        workspace: &Workspace,
        path: &Utf8Path,
        ask: fn(Place) -> Input,
        watches: bool,
    ) -> Result<Option<Subtree>> {
        let real = self.folder.follow(path)?;
        if real.starts_with(&self.folder.root) {
            return Ok(None);
        }
        let place = self.place_of(workspace, &real);
        if place.repo.is_none() && workspace.downloader.is_none() {
            return Err(needs_fetch(format_args!(
                "it reads `{real}`, outside the workspace"
            )));
        }
        if watches || place.repo.is_some() {
            self.note(workspace, ask(place.clone()));
        }
        Ok(workspace.tree_at(&place))
    }

    pub(crate) fn read(
        &mut self,
        workspace: &Workspace,
        path: &Utf8Path,
        watches: bool,
    ) -> Result<Vec<u8>> {
        match self.reach(workspace, path, Input::Contents, watches)? {
            Some(file) => file.read("").map_err(|error| {
                let shown = path.strip_prefix(&workspace.root).unwrap_or(path);
                Diagnostic::error(format!("cannot read `{shown}`: {}", error.kind()))
            }),
            None => self.folder.read(path),
        }
    }

    pub(crate) fn kind(&mut self, workspace: &Workspace, path: &Utf8Path) -> Result<Option<Kind>> {
        if let Some(tree) = self.reach(workspace, path, Input::Kind, false)? {
            return Ok(tree.kind(""));
        }
        let item = self.folder.item(&self.folder.follow(path)?);
        Ok(item.map(|item| {
            if item == Item::Folder {
                Kind::Folder
            } else {
                Kind::File
            }
        }))
    }

    pub(crate) fn list(
        &mut self,
        workspace: &Workspace,
        path: &Utf8Path,
        watches: bool,
    ) -> Result<Vec<String>> {
        if self.kind(workspace, path)? != Some(Kind::Folder) {
            return Err(Diagnostic::error(format!(
                "cannot list `{}`, which is not a folder",
                self.folder.shown(path)
            )));
        }
        Ok(
            match self.reach(workspace, path, Input::Listing, watches)? {
                Some(folder) => folder
                    .list("")
                    .unwrap_or_default()
                    .iter()
                    .map(|it| it.name.to_string())
                    .collect(),
                None => self.folder.list(&self.folder.follow(path)?),
            },
        )
    }

    pub(crate) fn watch(
        &mut self,
        workspace: &Workspace,
        path: &Utf8Path,
        ask: fn(Place) -> Input,
    ) -> Result<()> {
        self.reach(workspace, path, Input::Kind, true)?;
        self.reach(workspace, path, ask, true).map(drop)
    }

    pub(crate) fn real_path(
        &mut self,
        workspace: &Workspace,
        path: &Utf8Path,
    ) -> Result<Utf8PathBuf> {
        if self.kind(workspace, path)?.is_none() {
            return Err(Diagnostic::error(format!(
                "`{}` does not exist",
                self.folder.shown(path)
            )));
        }
        let followed = self.folder.follow(path)?;
        Ok(followed
            .canonicalize_utf8()
            .ok()
            .filter(|_| !followed.starts_with(&self.folder.root))
            .unwrap_or(followed))
    }

    pub(crate) fn link(&mut self, path: &Utf8Path, target: &Utf8Path) -> Result<()> {
        if path != self.folder.root && self.folder.item(path).is_some() {
            return Err(Diagnostic::error(format!(
                "cannot link `{}`, which exists",
                self.folder.shown(path)
            )));
        }
        self.links.insert(self.folder.link(path, target)?);
        Ok(())
    }

    pub(crate) fn rename(&mut self, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
        self.folder.rename(from, to)?;
        let moved = self.links.iter().filter_map(|it| {
            Some(crate::base::files::normalised(
                to.join(it.strip_prefix(from).ok()?),
            ))
        });
        self.links.extend(moved.collect::<Vec<_>>());
        Ok(())
    }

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
    pub(crate) fn environment(
        &mut self,
        workspace: &Workspace,
    ) -> Result<BTreeMap<String, String>> {
        workspace
            .downloader
            .as_ref()
            .ok_or_else(|| needs_fetch("it reads the environment"))?;
        self.note(workspace, Input::VariableFlags);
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
            return Err(Diagnostic::error(message).of_kind(Cause::NeedsPrograms));
        }
        self.check_that_disk_has_inputs(workspace)?;
        let mut environment = self.environment(workspace)?;
        for (name, value) in changes {
            environment.remove(&name);
            environment.extend(value.map(|value| (name, value)));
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
        self.is_unpinned = true;
        finished.map_err(|error| Diagnostic::error(format!("cannot run `{program}`: {error}")))
    }

    /// A program reads the disk, so it cannot stand for a revision whose files differ from those.
    fn check_that_disk_has_inputs(&self, workspace: &Workspace) -> Result<()> {
        for input in self.inputs.keys() {
            if let Input::Contents(Place {
                repo: Some(name),
                path,
            }) = input
                && let Some(repo) = workspace.local(workspace.repo_name(name))
                && Utf8Path::new(path).extension() != Some("bzl")
                && repo.tree.read(path).ok() != fs::read(repo.root().join(path)).ok()
            {
                let file = repo.display(path);
                return Err(Diagnostic::error(format!(
                    "it runs a program, and `{file}` is on disk only as it is at another revision"
                ))
                .of_kind(Cause::NeedsPrograms));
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
