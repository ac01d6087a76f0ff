//! What a rule or an extension has read. That says when its result is stale, and which changes to
//! the workspace bear on it.

use std::collections::BTreeSet;
use std::sync::Arc;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::base::label::join;
use crate::base::paths::Slashed;
use crate::base::tree::{Kind, Subtree, Tree};
use crate::fetch::{Store, sha256};
use crate::model::Assumption;
use crate::workspace::{Repo, Workspace};

/// A file or a folder.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The canonical name of the repository that holds it. With `None`, the path is absolute.
    pub(crate) repo: Option<String>,
    pub(crate) path: String,
}

/// One question that a rule asked about the world. Repositories have their canonical names.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Input {
    Contents(Place),
    /// Whether there is a file, a folder or nothing.
    Kind(Place),
    Listing(Place),
    /// All that lies at or below a path.
    Tree(Place),
    /// Which result in the store a repository is. That stands for all of its files.
    Identity(String),
    /// Where a repository lies on this machine.
    Location(String),
    /// Where the links in a path lead.
    RealPath(Place),
    /// What a repository calls each of the others.
    Names(String),
    Variable(String),
    /// All that `--repo_env` sets.
    VariableFlags,
    /// Whatever some programs read, which is not seen.
    Programs,
}

impl Input {
    pub(crate) fn place(&self) -> Option<&Place> {
        match self {
            Self::Contents(place)
            | Self::Kind(place)
            | Self::Listing(place)
            | Self::Tree(place)
            | Self::RealPath(place) => Some(place),
            _ => None,
        }
    }

    /// The answer to a question about the root of `tree`.
    pub(super) fn answer(&self, tree: &dyn Tree) -> String {
        match self {
            Self::Contents(_) => tree.read("").map(sha256).unwrap_or_default(),
            Self::Listing(_) => {
                let entries = tree.list("").unwrap_or_default();
                Store::key(&entries.iter().map(|it| &it.name).collect::<Vec<_>>())
            }
            Self::Tree(_) => digest(tree, ""),
            _ => format!("{:?}", tree.kind("")),
        }
    }

    /// The repository whose files this reads.
    pub(crate) fn repo(&self) -> Option<&str> {
        match self {
            Self::Identity(repo) => Some(repo),
            _ => self.place()?.repo.as_deref(),
        }
    }
}

/// A digest of the names and contents at and below a path.
fn digest(tree: &dyn Tree, path: &str) -> String {
    match tree.kind(path) {
        Some(Kind::File) => tree.read(path).map(sha256).unwrap_or_default(),
        Some(Kind::Folder) => {
            let entries = tree.list(path).unwrap_or_default();
            let entered = entries
                .iter()
                .filter(|it| it.kind != Kind::Loop && &*it.name != ".git");
            Store::key(
                &entered
                    .map(|it| (&it.name, digest(tree, &join(path, &it.name))))
                    .collect::<Vec<_>>(),
            )
        }
        _ => String::new(),
    }
}

impl Workspace {
    /// A file or folder as the root of a tree, unless its repository is absent.
    pub(crate) fn tree_at(&self, place: &Place) -> Option<Subtree> {
        let (parent, folder) = if let Some(repo) = &place.repo {
            (
                self.repo(self.repo_name(repo))?.tree.clone(),
                place.path.as_str(),
            )
        } else {
            let path = Utf8Path::new(&place.path);
            let parent = self.main.tree.elsewhere(path.parent().unwrap_or(path));
            (parent, path.file_name().unwrap_or(""))
        };
        Some(Subtree {
            parent,
            folder: folder.to_owned(),
        })
    }

    /// The present answer to a question, as a short text. It is `None` for an absent repository.
    pub(crate) fn observe(&self, input: &Input) -> Option<String> {
        let repo = |name: &str| self.repo(self.repo_name(name));
        Some(match input {
            Input::Contents(place)
            | Input::Kind(place)
            | Input::Listing(place)
            | Input::Tree(place) => input.answer(&self.tree_at(place)?),
            Input::Identity(name) => repo(name)?.identity.clone()?,
            Input::Location(name) => repo(name)?.root().into(),
            Input::RealPath(place) => {
                let root = match &place.repo {
                    Some(name) => repo(name)?.root(),
                    None => "/".into(),
                };
                let real = root.child(&place.path).real().unwrap_or_default();
                real.strip_prefix(root).unwrap_or(&real).to_string()
            }
            Input::Names(name) => self.digest_of_names(self.repo_name(name)),
            // A variable may hold a secret, and the store may be cached where others can read it.
            Input::Variable(name) => Store::key(&self.network.variable(name)),
            Input::VariableFlags => Store::key(&self.network.variables),
            Input::Programs => String::new(),
        })
    }

    /// What the repositories behind some inputs rest on.
    pub(super) fn assumptions_behind(&self, inputs: &[Input]) -> BTreeSet<Assumption> {
        let names: BTreeSet<_> = inputs.iter().filter_map(Input::repo).collect();
        let repos = names
            .into_iter()
            .filter_map(|name| self.known(self.repo_name(name)));
        repos
            .flat_map(|repo: Arc<Repo>| repo.assumptions.clone())
            .collect()
    }
}
