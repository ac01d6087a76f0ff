//! One run of a repository rule or a module extension: all that it may do, with a record of it.
//!
//! Without `fetch`, a job works in memory and may only read the workspace and other repositories.
//! Anything more ends it with an error of the kind `NeedsFetch`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;

use super::inputs::{Input, Place};
use crate::base::diagnostic::{Diagnostic, Kind as Cause, Result};
use crate::base::label::Label;
use crate::base::paths::{Slashed, normalised};
use crate::base::tree::{Kind, Subtree, Tree};
use crate::fetch::{Folder, Item, patch};
use crate::model::Assumption;
use crate::workspace::{Repo, Workspace};

/// How much of a path a rule has looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sight {
    /// The rule took the last name, or went to the folder above. At the root of a repository, that
    /// shows where the repository lies.
    End,
    /// The rule turned the path into text, or gave it to a program.
    Whole,
}

pub(crate) type SeenPaths = Arc<Mutex<BTreeSet<(Utf8PathBuf, Sight)>>>;

pub(crate) struct Job {
    pub(crate) folder: Folder,
    /// Each question with its answer. Only a result that is stored needs the answers.
    pub(super) inputs: IndexMap<Input, Option<String>>,
    /// The symbolic links that the rule made.
    pub(super) links: BTreeSet<Utf8PathBuf>,
    /// The repositories that the rule has paths into.
    reached: Vec<Arc<Repo>>,
    pub(crate) seen_paths: SeenPaths,
    pub(crate) assumptions: BTreeSet<Assumption>,
    pub(super) has_run_programs: bool,
    /// Whether the result may change although its inputs do not. That holds for a rule with
    /// `local = True`, and for a download that failed or has no checksum.
    pub(crate) is_volatile: bool,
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
            seen_paths: SeenPaths::default(),
            assumptions: BTreeSet::new(),
            has_run_programs: false,
            is_volatile: false,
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
        self.note(workspace, Input::Names(repo.to_owned()));
    }

    /// Notes the place of each repository, if the result may depend on it.
    pub(super) fn note_locations(&mut self, workspace: &Workspace) {
        let seen = std::mem::take(&mut *self.seen_paths.lock().unwrap());
        for (path, sight) in seen
            .into_iter()
            .filter(|(it, _)| !it.starts_with(&self.folder.root))
            .collect::<Vec<_>>()
        {
            let Place { repo, path } = self.place_of(workspace, &path);
            if let Some(repo) = repo.filter(|_| sight == Sight::Whole || path.is_empty()) {
                self.note(workspace, Input::Location(repo));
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
        let path = normalised(repo.root().child(label.path()));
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
    pub(super) fn reach(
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
        self.reach(workspace, path, Input::RealPath, false)?;
        let followed = self.folder.follow(path)?;
        Ok(followed
            .real()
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

    /// Applies a patch. A linked file that it names is first replaced with a copy, since the
    /// original is not the job's to change.
    pub(crate) fn patch(
        &mut self,
        workspace: &Workspace,
        name: &str,
        patch: &[u8],
        strip: usize,
    ) -> Result<()> {
        for link in self.links.clone() {
            let is_named =
                memchr::memmem::find(patch, self.folder.shown(&link).as_str().as_bytes()).is_some();
            if is_named && self.kind(workspace, &link)? == Some(Kind::File) {
                let bytes = self.read(workspace, &link, true)?;
                self.folder.write(&link, &bytes[..], false)?;
            }
        }
        patch::apply(name, patch, strip, &mut self.folder)
    }

    pub(crate) fn rename(&mut self, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
        self.folder.rename(from, to)?;
        let moved = self
            .links
            .iter()
            .filter_map(|it| Some(normalised(to.child(it.strip_prefix(from).ok()?))));
        self.links.extend(moved.collect::<Vec<_>>());
        Ok(())
    }
}
