//! Runs a job, or finds its result in the store.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Job;
use super::inputs::{Input, Place};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::repo_name::RepoName;
use crate::base::tree::{DiskTree, MemoryTree, MountedTree, Subtree, Tree};
use crate::fetch::{Folder, Item};
use crate::model::Assumption;
use crate::workspace::repo::IN_MEMORY;
use crate::workspace::{Repo, Workspace};

/// What the store keeps beside the files of a result.
#[derive(Serialize, Deserialize)]
struct Record<T> {
    value: T,
    inputs: Vec<(Input, Option<String>)>,
    /// The links that the rule made. They are kept by repository, so that they lead to the right
    /// files in another checkout or at another revision.
    links: BTreeMap<String, Link>,
    is_local: bool,
    is_unpinned: bool,
    /// The members of `native` that the rule asked for without a known version of Bazel.
    versioned_members: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Link {
    /// The link leads to this path in the same repository.
    Inside(String),
    Outside(Place),
}

/// The result of a job.
pub(super) struct Product<T> {
    pub(super) value: T,
    pub(super) assumptions: BTreeSet<Assumption>,
    pub(super) is_unpinned: bool,
    files: Arc<dyn Tree>,
    /// The folder in the store, unless the files are in memory.
    folder: Option<Utf8PathBuf>,
    links: BTreeMap<String, Link>,
}

/// A repository or an extension that is to be made.
pub(super) struct Order<'a> {
    /// A digest of all that is known before the job runs.
    pub(super) key: String,
    /// The name of the job's folder.
    pub(super) name: &'a str,
    /// Collects what the job read, or what a stored result was made from, even if that is stale.
    pub(super) inputs: &'a mut Vec<Input>,
}

impl Workspace {
    /// The newest result in the store whose inputs are as they were.
    pub(super) fn stored<T: DeserializeOwned>(&self, order: &mut Order) -> Option<Product<T>> {
        for (record, folder) in self.store.as_ref()?.results::<Record<T>>(&order.key) {
            let is_current = record
                .inputs
                .iter()
                .all(|(input, answer)| self.observe(input) == *answer);
            if is_current && !(record.is_local && self.downloader.is_some()) {
                let folder = folder.join(order.name);
                return Some(self.product(
                    record,
                    Arc::new(DiskTree::new(&folder)),
                    Some(folder),
                    order,
                ));
            }
            order
                .inputs
                .extend(record.inputs.into_iter().map(|(input, _)| input));
        }
        None
    }

    /// Runs `work` in the store under `fetch`, and otherwise in memory.
    pub(super) fn produce<T: Serialize + DeserializeOwned>(
        &self,
        order: &mut Order,
        work: impl FnOnce(Job) -> (Job, Result<T>),
    ) -> Result<Product<T>> {
        let draft = self
            .downloader
            .as_ref()
            .map(|it| it.store.begin(&order.key))
            .transpose()?;
        let folder = match &draft {
            Some(draft) => {
                // Another run may have held the lock, and finished the same work.
                if let Some(product) = self.stored(order) {
                    return Ok(product);
                }
                Folder::on_disk(draft.folder.join(order.name))?
            }
            None => Folder::in_memory(
                Utf8Path::new(IN_MEMORY).join(order.name),
                self.settings.limits.memory_mib as u64,
            ),
        };
        let (mut job, outcome) = work(Job::new(folder));
        order.inputs.extend(job.inputs.keys().cloned());
        let record = self.record(&mut job, outcome?)?;
        let root = job.folder.root.clone();
        let Some(draft) = draft else {
            let files = job
                .folder
                .take_items()
                .into_iter()
                .filter(|(_, (item, _))| *item == Item::File);
            let files = files.filter_map(|(path, (_, bytes))| {
                Some((
                    path.strip_prefix(&root).ok()?.to_string(),
                    Cow::Owned(bytes),
                ))
            });
            let mut product = self.product(record, Arc::new(MemoryTree::new(files)), None, order);
            product.assumptions.extend(job.assumptions);
            return Ok(product);
        };
        if let Some(assumption) = job
            .assumptions
            .iter()
            .find(|it| !matches!(it, Assumption::Version(_)))
        {
            return Err(Diagnostic::error(format!("it {assumption}")));
        }
        draft.commit(&record)?;
        Ok(self.product(record, Arc::new(DiskTree::new(&root)), Some(root), order))
    }

    fn record<T>(&self, job: &mut Job, value: T) -> Result<Record<T>> {
        let root = job.folder.root.clone();
        let mut links = BTreeMap::new();
        for path in job
            .links
            .iter()
            .filter(|it| matches!(job.folder.item(it), Some(Item::Link(_))))
        {
            let target = job.folder.follow(path)?;
            let link = match target.strip_prefix(&root) {
                Ok(inside) => Link::Inside(inside.to_string()),
                Err(_) => Link::Outside(job.place_of(self, &target)),
            };
            links.insert(job.folder.shown(path).to_string(), link);
        }
        let spelled = std::mem::take(&mut *job.spelled.lock().unwrap());
        for path in spelled.iter().filter(|it| !it.starts_with(&root)) {
            if let Some(repo) = job.place_of(self, path).repo {
                job.note(self, Input::Location(repo));
            }
        }
        let versioned = job.assumptions.iter().filter_map(|it| match it {
            Assumption::Version(member) => Some(member.to_string()),
            _ => None,
        });
        Ok(Record {
            value,
            versioned_members: versioned.collect(),
            inputs: std::mem::take(&mut job.inputs).into_iter().collect(),
            links,
            is_local: job.is_local,
            is_unpinned: job.is_unpinned,
        })
    }

    fn product<T>(
        &self,
        record: Record<T>,
        files: Arc<dyn Tree>,
        folder: Option<Utf8PathBuf>,
        order: &mut Order,
    ) -> Product<T> {
        let mut inputs: Vec<_> = record.inputs.into_iter().map(|(input, _)| input).collect();
        for link in record.links.values() {
            if let Link::Outside(place) = link {
                // Looking at the repository makes it, if it has not been made yet.
                self.tree_at(place);
                inputs.push(Input::Tree(place.clone()));
            }
        }
        let mut assumptions = self.assumptions_behind(&inputs);
        let versioned = record
            .versioned_members
            .into_iter()
            .filter(|_| self.is_version_guessed);
        assumptions.extend(versioned.map(|member| Assumption::Version(member.into())));
        order.inputs.extend(inputs);
        Product {
            value: record.value,
            assumptions,
            is_unpinned: record.is_unpinned,
            files,
            folder,
            links: record.links,
        }
    }

    pub(super) fn repo_of(&self, name: RepoName, product: Product<()>) -> Result<Repo> {
        let Product {
            files,
            folder,
            links,
            assumptions,
            ..
        } = product;
        // A rule that only links to a folder of the user's has made a local repository.
        if let Some(Link::Outside(place)) = links.get("")
            && let Some(path) = match &place.repo {
                Some(holder) => self
                    .local(self.repo_name(holder))
                    .and_then(|it| it.full_path(&place.path)),
                None => Some(place.path.clone()),
            }
        {
            let mut repo = self.local_repo(name, Utf8Path::new(&path))?;
            repo.assumptions = assumptions;
            return Ok(repo);
        }
        let mut mounts = BTreeMap::new();
        for (path, link) in links {
            let target = match link {
                Link::Inside(folder) => Some(Subtree {
                    parent: files.clone(),
                    folder,
                }),
                Link::Outside(place) => self.tree_at(&place),
            };
            let absent =
                || Diagnostic::error(format!("`{path}` links to a repository that is absent"));
            mounts.insert(path.clone(), target.ok_or_else(absent)?);
        }
        // The key and the number of the result name it, wherever the store lies.
        let parts = folder.iter().flat_map(|it| it.iter().rev().take(3));
        let identity = Some(parts.collect::<Vec<_>>().join("/"))
            .filter(|it| !it.is_empty() && mounts.is_empty());
        let tree: Arc<dyn Tree> = if mounts.is_empty() {
            files
        } else {
            Arc::new(MountedTree {
                base: files,
                mounts,
            })
        };
        let mut repo = Repo::outside(name, tree);
        repo.is_fetched = true;
        repo.folder = folder;
        repo.identity = identity;
        repo.assumptions = assumptions;
        Ok(repo)
    }
}
