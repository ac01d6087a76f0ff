//! The files that a job made, as the tree of a repository.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Job, Place};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{below, join};
use crate::base::paths::Slashed;
use crate::base::repo_name::RepoName;
use crate::base::tree::{DiskTree, Kind, MemoryTree, MountedTree, Subtree, Tree};
use crate::fetch::{Folder, Item};
use crate::workspace::{ROOT_MARKERS, Repo, Workspace};

/// Where a rule's link leads. It is kept by repository, so that it leads to the right file in
/// another checkout or at another revision.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Link {
    /// The link leads to this path in the same repository.
    Inside(String),
    Outside(Place),
}

/// The links of a repository, by their paths.
pub(super) type Links = BTreeMap<String, Link>;

pub(super) struct MadeFiles {
    tree: Arc<dyn Tree>,
    /// The folder in the store, unless the files are in memory.
    folder: Option<Utf8PathBuf>,
}

impl MadeFiles {
    pub(super) fn stored(folder: Utf8PathBuf) -> Self {
        Self {
            tree: Arc::new(DiskTree::new(&folder)),
            folder: Some(folder),
        }
    }

    pub(super) fn in_memory(folder: &mut Folder) -> Self {
        let mut files = Vec::new();
        let mut folders = Vec::new();
        let mut programs = BTreeSet::new();
        for (path, (item, bytes)) in folder.take_items() {
            let path = folder.shown(&path).to_string();
            match item {
                Item::File { is_executable } => {
                    programs.extend(is_executable.then(|| path.clone()));
                    files.push((path, Cow::Owned(bytes)));
                }
                Item::Folder => folders.push(path),
                Item::Link(_) => {}
            }
        }
        Self {
            tree: Arc::new(
                MemoryTree::new(files)
                    .with_folders(folders)
                    .with_programs(programs),
            ),
            folder: None,
        }
    }
}

impl Job {
    pub(super) fn links(&self, workspace: &Workspace) -> Result<Links> {
        let mut links = Links::new();
        // On disk, the links that an archive brings work by themselves.
        let all = self.links.iter().chain(self.folder.paths_in_memory());
        for path in all.filter(|it| matches!(self.folder.item(it), Some(Item::Link(_)))) {
            let target = self.folder.follow(path)?;
            let link = match target.strip_prefix(&self.folder.root) {
                Ok(inside) => Link::Inside(inside.to_string()),
                Err(_) => Link::Outside(self.place_of(workspace, &target)),
            };
            links.insert(self.folder.shown(path).to_string(), link);
        }
        // A link to a folder of the repository also leads to the links in that folder.
        let mut reached = Links::new();
        for (path, link) in &links {
            let Link::Inside(folder) = link else { continue };
            let inner = links
                .range(folder.clone()..)
                .take_while(|(it, _)| it.starts_with(folder));
            reached.extend(
                inner.filter_map(|(it, link)| Some((join(path, below(it, folder)?), link.clone()))),
            );
        }
        links.extend(reached);
        Ok(links)
    }

    /// Adds the files by which Bazel marks the root of a repository, if the rule made none.
    pub(super) fn mark_root(&mut self, workspace: &Workspace) -> Result<()> {
        let root = self.folder.root.clone();
        let is_link = matches!(self.folder.item(&root), Some(Item::Link(_)));
        let is_there = |name: &&str| self.folder.item(&root.child(name)).is_some();
        if is_link || ROOT_MARKERS.iter().any(is_there) {
            return Ok(());
        }
        let mut markers = workspace.added_root_markers().iter();
        markers.try_for_each(|name| {
            self.folder
                .write(&root.child(name), std::io::empty(), false)
        })
    }
}

pub(super) fn has_root_marker(tree: &dyn Tree) -> bool {
    ROOT_MARKERS
        .iter()
        .any(|it| tree.kind(it) == Some(Kind::File))
}

impl Workspace {
    /// The empty files that Bazel adds to a repository which has none of the `ROOT_MARKERS`.
    pub(super) fn added_root_markers(&self) -> &'static [&'static str] {
        if self.is_workspace_enabled {
            &["REPO.bazel", "WORKSPACE"]
        } else {
            &["REPO.bazel"]
        }
    }

    pub(super) fn repo_of(&self, name: RepoName, files: MadeFiles, links: Links) -> Result<Repo> {
        // A rule that only links to a folder of the user's has made a local repository.
        if let Some(Link::Outside(place)) = links.get("")
            && let Some(path) = match &place.repo {
                Some(holder) => self
                    .local(self.repo_name(holder))
                    .and_then(|it| it.full_path(&place.path)),
                None => Some(place.path.clone()),
            }
        {
            return self.repo_in_folder(name, Utf8Path::new(&path));
        }
        let mut mounts = BTreeMap::new();
        for (path, link) in links {
            let target = match link {
                Link::Inside(folder) => Some(Subtree {
                    parent: files.tree.clone(),
                    folder,
                }),
                Link::Outside(place) => self.tree_at(&place),
            };
            let absent =
                || Diagnostic::error(format!("`{path}` links to a repository that is absent"));
            mounts.insert(path.clone(), target.ok_or_else(absent)?);
        }
        // The key and the number of the result name it, wherever the store lies.
        let last_parts =
            |folder: &Utf8PathBuf| folder.iter().rev().take(3).collect::<Vec<_>>().join("/");
        let identity = files
            .folder
            .as_ref()
            .filter(|_| mounts.is_empty())
            .map(last_parts);
        let base = files.tree;
        let tree = if mounts.is_empty() {
            base
        } else {
            Arc::new(MountedTree { base, mounts })
        };
        let mut repo = Repo::outside(name, tree);
        repo.is_fetched = true;
        repo.folder = files.folder;
        repo.identity = identity;
        Ok(repo)
    }

    /// The repository of a rule that links to a folder, which must be the root of one.
    pub(super) fn repo_in_folder(&self, name: RepoName, folder: &Utf8Path) -> Result<Repo> {
        let repo = self.local_repo(name, folder)?;
        if !has_root_marker(&*repo.tree) {
            return Err(Diagnostic::error(format!(
                "the folder `{folder}` has no MODULE.bazel, REPO.bazel or WORKSPACE"
            )));
        }
        Ok(repo)
    }
}
