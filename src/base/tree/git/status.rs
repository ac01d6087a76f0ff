//! Asks git which files differ.

use std::sync::Arc;

use super::attributes::add_converted;
use super::index::{Index, LINK, SUBMODULE, Stored};
use super::process::{fields, git, run_for_bytes};
use super::{Checkout, Repository, Revision};
use crate::base::diagnostic::Result;
use crate::base::parallel::Threads;
use crate::base::paths::as_text;
use crate::base::tree::changes::{ATTRIBUTES_FILE, Changes, Edit};
use crate::base::tree::links::{self, Link, LinkSearch};

/// The files that differ between two states of a checkout.
#[derive(Clone)]
pub(crate) struct Status {
    checkout: Arc<Checkout>,
    /// The later revision, or `None` for the working tree.
    new: Option<Arc<Revision>>,
    changes: Changes,
    /// The tracked links of the working tree.
    links: Vec<Link>,
}

/// One entry of git's raw format of differences.
struct Difference<'a> {
    old: Stored<'a>,
    new: Stored<'a>,
    letter: &'a str,
}

impl Status {
    /// Compares the commit `old` with `new`, or else with the working tree and its untracked files.
    /// Without `old`, every file is new. `list_old` is called only if the whole commit is needed.
    pub(crate) fn new(
        checkout: &Arc<Checkout>,
        old: Option<&str>,
        list_old: impl FnOnce() -> Result<Arc<Revision>>,
        new: Option<&Arc<Revision>>,
    ) -> Result<Self> {
        let mut status = Self {
            checkout: checkout.clone(),
            new: new.cloned(),
            changes: Changes::default(),
            links: Vec::new(),
        };
        match new {
            Some(new) => status.add_commit(&checkout.repository, old, new.id.as_deref())?,
            None => status.add_working_tree(&checkout.repository, old)?,
        }
        let changes = &mut status.changes;
        if changes.of_file_named(|it| it == ATTRIBUTES_FILE).is_some() {
            add_converted(changes, &*list_old()?, new.map(Arc::as_ref))?;
        }
        Ok(status)
    }

    /// The changes, with every path that leads to one through a link, tracked or ignored.
    pub(crate) fn through_links(mut self, search: &LinkSearch) -> Result<Changes> {
        if self.changes.iter().next().is_none() {
            return Ok(self.changes);
        }
        if let Some(new) = &self.new {
            self.links = new.links(&mut self.changes)?;
        }
        for repository in self.checkout.repositories() {
            for path in repository.ignored_paths()?.values() {
                self.links.extend(search.at_or_below(path));
            }
        }
        links::add_shortcuts(&mut self.links, &self.checkout.repository.top);
        self.changes.follow(&self.links);
        if self.checkout.ignores_case {
            self.changes.ignore_case();
        }
        Ok(self.changes)
    }

    fn add_commit(
        &mut self,
        repository: &Repository,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<()> {
        let trees = [repository.tree(old)?, repository.tree(new)?];
        let listing = repository.differences("diff-tree -r --ignore-submodules=none", &trees)?;
        for difference in differences(&listing) {
            self.add(repository, difference.new.path, difference.edit());
        }
        Ok(())
    }

    fn add(&mut self, repository: &Repository, path: &[u8], edit: Edit) {
        let path = as_text(&repository.on_disk(path));
        // A file may be new since the earlier revision, and also differ from the index.
        if edit != Edit::Modified || self.changes.of_file(path.as_str()).is_none() {
            (self.changes).add(&path, edit, self.checkout.path_from_top(&path));
        }
    }

    fn add_working_tree(&mut self, repository: &Repository, old: Option<&str>) -> Result<()> {
        // `git diff` would rewrite the index whenever a file has been touched.
        let command = "diff-index --ignore-submodules=dirty";
        let (listing, (index, untracked)) = Threads::all_cores().join(
            || repository.differences(command, &[repository.tree(old)?]),
            || (repository.index(), repository.untracked()),
        )?;
        let listing = listing?;
        let index = index?;
        let mut suspects = Vec::new();
        for difference in differences(&listing) {
            if difference.may_be_only_touched() {
                suspects.push(difference.old);
            } else {
                self.add(repository, difference.new.path, difference.edit());
            }
        }
        suspects.extend(self.unwatched(repository, &index));
        for file in repository.differing(suspects) {
            let edit = match file.mode {
                LINK => Edit::Replaced,
                _ => Edit::Modified,
            };
            self.add(repository, file.path, edit);
        }
        for path in untracked?.values() {
            let is_file = path.symlink_metadata().is_ok_and(|about| about.is_file());
            let edit = if is_file { Edit::Added } else { Edit::Replaced };
            let path = as_text(path);
            (self.changes).add(&path, edit, self.checkout.path_from_top(&path));
        }
        self.add_links_and_submodules(repository, &index)
    }

    /// Git does not look at a file that is marked `assume-unchanged` or `skip-worktree`, but Bazel
    /// does. This records those that are gone or have another mode, and returns the rest.
    fn unwatched<'i>(&mut self, repository: &Repository, index: &'i Index) -> Vec<Stored<'i>> {
        let mut present = Vec::new();
        for entry in index.entries() {
            let file = entry.stored;
            if !(entry.is_skipped || entry.is_assumed_unchanged) || file.mode == SUBMODULE {
                continue;
            }
            match repository.on_disk(file.path).symlink_metadata() {
                Ok(about) if file.has_mode_of(&about) => present.push(file),
                Ok(_) => self.add(repository, file.path, Edit::Replaced),
                Err(_) if entry.is_skipped && repository.is_sparse() => {}
                Err(_) if file.mode == LINK => self.add(repository, file.path, Edit::Replaced),
                Err(_) => self.add(repository, file.path, Edit::Deleted),
            }
        }
        present
    }

    fn add_links_and_submodules(&mut self, repository: &Repository, index: &Index) -> Result<()> {
        for entry in index.entries() {
            let Stored { mode, id, path } = entry.stored;
            if mode == LINK {
                let path = repository.on_disk(path);
                match links::read(&path) {
                    None if entry.is_skipped => {
                        let link = repository.stored_link(&as_text(&path), id)?;
                        self.links.push(link);
                    }
                    link => self.links.extend(link),
                }
            } else if mode == SUBMODULE {
                let folder = as_text(&repository.on_disk(path));
                if let Some(submodule) = self.checkout.submodule(&folder) {
                    // If another commit is checked out, it has replaced the whole submodule already.
                    let head = submodule.run("rev-parse HEAD", &[])?;
                    if head.trim() != id {
                        self.add(repository, path, Edit::Replaced);
                    }
                    self.add_working_tree(&submodule, Some(head.trim()))?;
                }
            }
        }
        Ok(())
    }
}

impl Repository {
    /// The output of a command of the `diff` family, for `differences` to read.
    fn differences(&self, command: &str, trees: &[String]) -> Result<Vec<u8>> {
        let mut command = git(&self.top, command);
        command.args(["--raw", "-z", "--no-renames"]).args(trees);
        run_for_bytes(command.arg("--"))
            .map_err(|error| self.advise_filling_in(error.context("cannot list the changed files")))
    }

    /// The id of a revision, or of the empty tree if there is none.
    fn tree(&self, id: Option<&str>) -> Result<String> {
        id.map_or_else(|| self.empty_tree(), |id| Ok(id.to_owned()))
    }
}

fn differences(listing: &[u8]) -> impl Iterator<Item = Difference<'_>> {
    let mut fields = fields(listing);
    std::iter::from_fn(move || {
        let about = str::from_utf8(fields.next()?).ok()?;
        let path = fields.next()?;
        let words: Vec<_> = about.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, letter] = words[..] else {
            return None;
        };
        let stored = |mode, id| Stored { mode, id, path };
        Some(Difference {
            old: stored(old_mode, old_id),
            new: stored(new_mode, new_id),
            letter,
        })
    })
}

impl Difference<'_> {
    fn edit(&self) -> Edit {
        let is_special = |side: Stored| [LINK, SUBMODULE].contains(&side.mode);
        match self.letter {
            _ if is_special(self.old) || is_special(self.new) => Edit::Replaced,
            "M" => Edit::Modified,
            "D" => Edit::Deleted,
            _ => Edit::Added,
        }
    }

    /// Git gives an id of zeros for a file whose time or size differs from the index, without reading it.
    fn may_be_only_touched(&self) -> bool {
        self.letter == "M"
            && self.old.mode == self.new.mode
            && self.old.mode != SUBMODULE
            && self.new.id.bytes().all(|byte| byte == b'0')
    }
}
