//! The files that differ between two states of a checkout, by absolute path.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Kind, Tree};
use crate::base::files::normalised;
use crate::base::label::{join, splits};

/// The longest chain of symbolic links that is followed.
const MOST_LINKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edit {
    /// The file's contents or mode changed.
    Modified,
    Added,
    Deleted,
    /// The user has named a file that exists. It may be modified, or new.
    Named,
    /// A link, a submodule or a folder changed, so anything at or below its path may differ.
    Replaced,
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(crate) edit: Edit,
    /// The path that was edited, as messages show it. Links may lead there from other paths.
    pub(crate) shown: Arc<str>,
}

#[derive(Default)]
pub(crate) struct Changes(BTreeMap<String, Change>);

/// The path of a symbolic link, and its target as the link spells it.
pub(crate) type Link = (Utf8PathBuf, Utf8PathBuf);

impl Changes {
    /// The changes to files that a user has named, including the paths that reach them through
    /// links in `tree`. The tree lies at `root`.
    pub(crate) fn named(files: &[Utf8PathBuf], root: &Utf8Path, tree: &dyn Tree) -> Self {
        let mut changes = Self::default();
        for file in files {
            let edit = match file.symlink_metadata() {
                Ok(about) if about.is_file() => Edit::Named,
                Ok(_) => Edit::Replaced,
                Err(_) => Edit::Deleted,
            };
            changes.add(file, edit, file.strip_prefix(root).unwrap_or(file).as_str());
        }
        changes.follow(&links_in(tree, root));
        changes
    }

    pub(crate) fn add(&mut self, path: &Utf8Path, edit: Edit, shown: &str) {
        let shown = shown.into();
        self.0.insert(path.to_string(), Change { edit, shown });
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Utf8Path, &Change)> {
        self.0.iter().map(|(path, change)| (path.as_ref(), change))
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&Utf8Path) -> bool) {
        self.0.retain(|path, _| keeps(Utf8Path::new(path)));
    }

    /// The change to the file at `path`, or else to a link, submodule or folder above it.
    pub(crate) fn of_file(&self, path: &str) -> Option<&Change> {
        let mut around = splits(path).filter_map(|(folder, _)| self.0.get(folder));
        let own = self.0.get(path);
        own.or_else(|| around.find(|change| change.edit == Edit::Replaced))
    }

    /// The first change to a file whose name `is_wanted`, in any folder.
    pub(crate) fn of_file_named(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&Change> {
        self.iter()
            .find_map(|(path, change)| is_wanted(path.file_name()?).then_some(change))
    }

    /// The first change to the file at `path`, or to anything in the folder at `path`.
    pub(crate) fn at_or_below(&self, path: &str) -> Option<&Change> {
        self.of_file(path)
            .or_else(|| self.below(path).next().map(|(_, change)| change))
    }

    /// The first change that may add or remove a file in `folder`, at any depth.
    pub(crate) fn reshaping(&self, folder: &str) -> Option<&Change> {
        let inside = self.below(folder).map(|(_, change)| change);
        let mut all = self.of_file(folder).into_iter().chain(inside);
        all.find(|change| change.edit != Edit::Modified)
    }

    fn below(&self, folder: &str) -> impl Iterator<Item = (&String, &Change)> {
        // `0` is the character after `/`.
        self.0.range(format!("{folder}/")..format!("{folder}0"))
    }

    /// Adds each path that leads to a change through a link.
    pub(crate) fn follow(&mut self, links: &[Link]) {
        let resolved: Vec<_> = links
            .iter()
            .map(|(link, text)| (link, target_of(link, text, links, MOST_LINKS)))
            .collect();
        for round in 0..MOST_LINKS {
            let mut found = Vec::new();
            for (link, target) in &resolved {
                // A link to a folder around it would lead to ever longer paths.
                if round > 0 && link.starts_with(target) {
                    continue;
                }
                let target = target.as_str();
                if let Some(change) = self.of_file(target) {
                    found.push((link.to_string(), change.clone()));
                }
                for (path, change) in self.below(target) {
                    let inside = &path[target.len()..];
                    found.push((format!("{link}{inside}"), change.clone()));
                }
            }
            found.retain(|(path, _)| !self.0.contains_key(path));
            if found.is_empty() {
                return;
            }
            self.0.extend(found);
        }
    }
}

/// Where a link leads. A `..` after another link goes up from where that one leads.
fn target_of(link: &Utf8Path, text: &Utf8Path, links: &[Link], depth: usize) -> Utf8PathBuf {
    let mut target = link.with_file_name("");
    let mut has_descended = false;
    for part in text {
        if part == ".."
            && has_descended
            && depth > 0
            && let Some((inner, text)) = links.iter().find(|(it, _)| target.starts_with(it))
        {
            let rest = target.strip_prefix(inner).unwrap_or(&target);
            target = target_of(inner, text, links, depth - 1).join(rest);
        }
        has_descended |= part != "..";
        target = normalised(target.join(part));
    }
    target
}

/// Finds the symbolic links in `tree`, which lies at `root`.
fn links_in(tree: &dyn Tree, root: &Utf8Path) -> Vec<Link> {
    let mut links = Vec::new();
    let mut pending = vec![String::new()];
    while let Some(folder) = pending.pop() {
        for entry in tree.list(&folder).unwrap_or_default().iter() {
            let path = || join(&folder, &entry.name);
            if entry.is_link {
                let link = root.join(path());
                links.extend(link.read_link_utf8().map(|text| (link, text)));
            } else if entry.kind == Kind::Folder && &*entry.name != ".git" {
                pending.push(path());
            }
        }
    }
    links
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = match self.edit {
            Edit::Modified | Edit::Named | Edit::Replaced => "changed",
            Edit::Added => "added",
            Edit::Deleted => "deleted",
        };
        write!(f, "{} is {verb}", self.shown)
    }
}
