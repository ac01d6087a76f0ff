//! The repositories that are part of Bazel, and the two rules that only point at a folder. These
//! need no `@bazel_tools`, and so work in a plain clone.

use std::borrow::Cow;
use std::sync::Arc;

use camino::Utf8Path;

use super::inputs::{Input, Place};
use super::made_files::has_root_marker;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::embedded;
use crate::base::repo_name::RepoName;
use crate::base::tree::{DiskTree, MemoryTree, MountedTree, Subtree};
use crate::workspace::{Repo, RepoSpec, Workspace};

const HOST_PLATFORM: [(&str, &str); 3] = [
    (
        "MODULE.bazel",
        "module(name = 'local_config_platform')\nbazel_dep(name = 'platforms', version = '0.0.7')\n",
    ),
    (
        "BUILD.bazel",
        "package(default_visibility = ['//visibility:public'])\nalias(name = 'host', actual = '@platforms//host')\nexports_files(['constraints.bzl'])\n",
    ),
    (
        "constraints.bzl",
        "load('@platforms//host:constraints.bzl', _ALL = 'HOST_CONSTRAINTS')\nHOST_CONSTRAINTS = _ALL\n",
    ),
];

impl Workspace {
    /// `@bazel_tools` or `@local_config_platform`, once `fetch` has found a Bazel binary.
    pub(super) fn built_in(&self, name: RepoName) -> Option<Repo> {
        let tools = self.bazel_tools.as_ref()?;
        let mut repo = match name.canonical() {
            "bazel_tools" => {
                Repo::outside(name, Arc::new(DiskTree::new(&tools.folder))).at(tools.folder.clone())
            }
            "local_config_platform" if self.behaviour.reads_workspace_file => {
                let files =
                    HOST_PLATFORM.map(|(path, text)| (path.to_owned(), text.as_bytes().into()));
                Repo::outside(name, Arc::new(MemoryTree::new(files)))
            }
            _ => return None,
        };
        repo.is_fetched = true;
        repo.identity = Some(tools.release.clone());
        Some(repo)
    }

    /// bzlgen's own macros, as the binary carries them.
    pub(super) fn own_macros(name: RepoName) -> Option<Repo> {
        (name.plain() == "bzlgen")
            .then(|| Repo::outside(name, Arc::new(embedded::tree())).embedded())
    }

    /// The repository of `local_repository` or `new_local_repository`, if the rule is one of them.
    pub(super) fn of_folder(
        &self,
        name: RepoName,
        spec: &RepoSpec,
        inputs: &mut Vec<Input>,
    ) -> Option<Result<Repo>> {
        let is_new = spec.is_bazels("new_local_repository");
        let path = spec
            .text("path")
            .filter(|_| is_new || spec.is_bazels("local_repository"))?;
        let folder = Utf8Path::new(path);
        Some(if is_new {
            self.local_repo(name, folder)
                .and_then(|repo| self.with_build_file(&repo, spec, inputs))
        } else {
            self.repo_in_folder(name, folder)
        })
    }

    fn with_build_file(
        &self,
        folder: &Repo,
        spec: &RepoSpec,
        inputs: &mut Vec<Input>,
    ) -> Result<Repo> {
        let build_file = match (spec.text("build_file"), spec.text("build_file_content")) {
            (Some(label), None) => {
                let label =
                    self.label_seen_from(&self.viewpoint(self.repo_name(&spec.base.0)), label)?;
                let place = Place {
                    repo: Some(label.repo().canonical().to_owned()),
                    path: label.path(),
                };
                inputs.push(Input::Contents(place));
                self.find_repo(label.repo())?.read(&label.path())?
            }
            (None, Some(text)) => text.into(),
            _ => {
                return Err(Diagnostic::error(
                    "`new_local_repository` needs either `build_file` or `build_file_content`",
                ));
            }
        };
        inputs.push(Input::Tree(Place {
            repo: None,
            path: folder.root().into(),
        }));
        let mut added = vec![("BUILD.bazel".to_owned(), Cow::Owned(build_file))];
        if !has_root_marker(&*folder.tree) {
            added.extend(
                self.added_root_markers()
                    .iter()
                    .map(|&name| (name.to_owned(), Cow::default())),
            );
        }
        let parent = Arc::new(MemoryTree::new(added.clone()));
        let mount = |(path, _): (String, _)| {
            (
                path.clone(),
                Subtree {
                    parent: parent.clone(),
                    folder: path,
                },
            )
        };
        let tree = MountedTree {
            base: folder.tree.clone(),
            mounts: added.into_iter().map(mount).collect(),
        };
        let mut repo = Repo::outside(folder.name, Arc::new(tree)).fetched(&folder.root());
        repo.assumptions = self.assumptions_behind(inputs);
        Ok(repo)
    }
}
