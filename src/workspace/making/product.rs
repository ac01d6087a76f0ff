//! Runs a job, or finds its result in the store.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::made_files::{Link, Links, MadeFiles};
use super::{Input, Job};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::fetch::{FetchOptions, Folder};
use crate::model::Assumption;
use crate::workspace::repo::IN_MEMORY;
use crate::workspace::{Precision, Workspace};

/// What the store keeps beside the files of a result.
#[derive(Serialize, Deserialize)]
struct Record<T> {
    value: T,
    inputs: Vec<(Input, Option<String>)>,
    links: Links,
    has_run_programs: bool,
    is_volatile: bool,
    /// The members of `native` that the rule asked for without a known version of Bazel.
    versioned_members: Vec<String>,
}

/// The result of a job.
pub(super) struct Product<T> {
    pub(super) value: T,
    pub(super) assumptions: BTreeSet<Assumption>,
    /// Whether another run may give another result.
    pub(super) is_unpinned: bool,
    pub(super) files: MadeFiles,
    pub(super) links: Links,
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
            if is_current && !self.refreshes(&record) {
                let files = MadeFiles::stored(folder.child(order.name));
                return Some(self.product(record, files, order));
            }
            order
                .inputs
                .extend(record.inputs.into_iter().map(|(input, _)| input));
        }
        None
    }

    /// The command `fetch` makes a volatile result again, if it is allowed all that this took.
    fn refreshes<T>(&self, record: &Record<T>) -> bool {
        let may_download = self.downloader.as_ref().is_some_and(|it| !it.is_disabled);
        let is_allowed =
            |it: &FetchOptions| it.refreshes && (it.runs_programs || !record.has_run_programs);
        record.is_volatile && may_download && self.options.fetch.as_ref().is_some_and(is_allowed)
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
                Folder::on_disk(draft.folder.child(order.name))?
            }
            None => Folder::in_memory(
                Utf8Path::new(IN_MEMORY).child(order.name),
                self.settings.limits.memory_mib as u64,
            ),
        };
        let (mut job, outcome) = work(Job::new(folder));
        order.inputs.extend(job.inputs.keys().cloned());
        let record = self.record(&mut job, outcome?)?;
        let Some(draft) = draft else {
            let mut product = self.product(record, MadeFiles::in_memory(&mut job.folder), order);
            product.assumptions.extend(job.assumptions);
            return Ok(product);
        };
        if let Some(assumption) = job
            .assumptions
            .iter()
            .find(|it| !matches!(it, Assumption::Version(_) | Assumption::Unchecked(_)))
        {
            return Err(Diagnostic::error(format!("it {assumption}")));
        }
        draft.commit(&record)?;
        Ok(self.product(record, MadeFiles::stored(job.folder.root), order))
    }

    fn record<T>(&self, job: &mut Job, value: T) -> Result<Record<T>> {
        job.note_locations(self);
        let versioned = job.assumptions.iter().filter_map(|it| match it {
            Assumption::Version(member) => Some(member.to_string()),
            _ => None,
        });
        Ok(Record {
            value,
            versioned_members: versioned.collect(),
            inputs: std::mem::take(&mut job.inputs).into_iter().collect(),
            links: job.links(self)?,
            has_run_programs: job.has_run_programs,
            is_volatile: job.is_volatile,
        })
    }

    fn product<T>(&self, record: Record<T>, files: MadeFiles, order: &mut Order) -> Product<T> {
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
            .filter(|_| self.precision < Precision::Release);
        assumptions.extend(versioned.map(|member| Assumption::Version(member.into())));
        order.inputs.extend(inputs);
        (order.inputs).extend(record.has_run_programs.then_some(Input::Programs));
        Product {
            value: record.value,
            assumptions,
            is_unpinned: record.has_run_programs || record.is_volatile,
            files,
            links: record.links,
        }
    }
}
