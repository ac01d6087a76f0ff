//! Asks git which files differ, and which are links.

use camino::Utf8Path;

use super::Repository;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::tree::changes::{Changes, Edit, Link};

const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

impl Repository {
    /// Lists the files that differ between two commits. Without `new`, the working tree is
    /// compared, including its untracked files. Without `old`, every file is new.
    pub(crate) fn changes(&self, old: Option<&str>, new: Option<&str>) -> Result<Changes> {
        let empty = || self.run("hash-object -t tree --stdin", &[]);
        let old = old.map_or_else(empty, |id| Ok(id.to_owned()))?;
        let command =
            "diff --raw -z --no-renames --no-ext-diff --no-relative --ignore-submodules=none";
        let listing = match new {
            Some(new) => self.run(command, &[old.trim(), new, "--"])?,
            None => self.run(command, &[old.trim(), "--"])?,
        };
        let mut changes = Changes::default();
        let mut fields = listing.split_terminator('\0');
        while let (Some(about), Some(path)) = (fields.next(), fields.next()) {
            // `about` holds both modes, both ids, and a status letter.
            let is_special = about
                .split([':', ' '])
                .any(|mode| [LINK, SUBMODULE].contains(&mode));
            let edit = match about.chars().last() {
                _ if is_special => Edit::Replaced,
                Some('M') => Edit::Modified,
                Some('D') => Edit::Deleted,
                _ => Edit::Added,
            };
            changes.add(&self.top.join(path), edit, path);
        }
        if new.is_none() {
            for path in self.untracked(&[])? {
                let full = self.top.join(&path);
                let edit = if full.is_file() && !full.is_symlink() {
                    Edit::Added
                } else {
                    Edit::Replaced
                };
                changes.add(&full, edit, &path);
            }
            self.add_unwatched(&mut changes)?;
        }
        changes.follow(&self.links(new)?);
        Ok(changes)
    }

    /// Git does not look at a file that is marked `assume-unchanged` or `skip-worktree`, so it counts
    /// as changed. One that a sparse checkout leaves out does not.
    fn add_unwatched(&self, changes: &mut Changes) -> Result<()> {
        let listing = self.run("ls-files -z -v", &[])?;
        let entries = listing
            .split('\0')
            .filter_map(|entry| entry.split_once(' '));
        for (mark, path) in entries.filter(|(mark, _)| ["h", "s", "S"].contains(mark)) {
            let full = self.top.join(path);
            if mark == "h" || full.exists() {
                let edit = if full.exists() {
                    Edit::Modified
                } else {
                    Edit::Deleted
                };
                changes.add(&full, edit, path);
            }
        }
        Ok(())
    }

    /// The symbolic links in a revision, or else in the working tree.
    pub(crate) fn links(&self, revision: Option<&str>) -> Result<Vec<Link>> {
        let listing = match revision {
            Some(id) => self.run("ls-tree -r -z --full-tree", &[id])?,
            None => self.run("ls-files -z --stage --recurse-submodules", &[])?,
        };
        let entries = listing.split('\0').filter(|entry| entry.starts_with(LINK));
        let mut links = Vec::new();
        for (about, path) in entries.filter_map(|entry| entry.split_once('\t')) {
            let link = self.top.join(path);
            let text = if revision.is_some() {
                let blob = self.blob(about.rsplit(' ').next().unwrap_or_default());
                let blob = blob
                    .map_err(|error| Diagnostic::error(format!("cannot read `{path}`: {error}")))?;
                Some(Utf8Path::new(&String::from_utf8_lossy(&blob)).to_owned())
            } else {
                link.read_link_utf8().ok()
            };
            links.extend(text.map(|text| (link, text)));
        }
        Ok(links)
    }

    /// The URLs of the repository's remotes.
    pub(crate) fn remotes(&self) -> Vec<String> {
        let listing = self.run("config --get-regexp", &[r"^remote\..*\.url$"]);
        let url = |line: &str| Some(line.split_once(' ')?.1.to_owned());
        listing
            .unwrap_or_default()
            .lines()
            .filter_map(url)
            .collect()
    }

    /// Whether this is a shallow clone.
    pub(crate) fn is_shallow(&self) -> bool {
        self.run("rev-parse --is-shallow-repository", &[])
            .is_ok_and(|answer| answer.trim() == "true")
    }
}
