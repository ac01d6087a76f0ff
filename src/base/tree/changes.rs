//! The files that differ between two states of a checkout, by absolute path.

use std::collections::BTreeMap;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use super::links::{self, Link, LinkSearch, MOST_LINKS, NODE_MODULES};
use super::{DiskTree, Tree};
use crate::base::label::splits;
use crate::base::paths::Slashed;

/// The file that tells git how to convert the files in its folder as it checks them out.
pub(super) const ATTRIBUTES_FILE: &str = ".gitattributes";

/// The most links to folders that are followed in one path. Links that lead to each other's folders
/// would otherwise give paths without end.
const MOST_FOLDER_LINKS: usize = 8;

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

#[derive(Clone, Default)]
pub(crate) struct Changes {
    by_path: BTreeMap<String, Change>,
    /// The same changes in lower case, if the disk ignores case. A label may then spell a file
    /// otherwise than git does.
    in_lower_case: Option<Box<Self>>,
}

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
            let shown = file.strip_prefix(root).unwrap_or(file).as_str();
            changes.add(file, edit, shown);
            // Without the earlier attributes, any file in the folder may be checked out differently.
            if let Some(folder) = file.parent().filter(|_| file.ends_with(ATTRIBUTES_FILE)) {
                changes.add(folder, Edit::Replaced, shown);
            }
        }
        let mut links = LinkSearch::new(root, tree).at_or_below(root.as_std_path());
        links::add_shortcuts(&mut links, root);
        changes.follow(&links);
        if DiskTree::new(root).ignores_case() {
            changes.ignore_case();
        }
        changes
    }

    pub(crate) fn add(&mut self, path: &Utf8Path, edit: Edit, shown: &str) {
        let shown = shown.into();
        self.by_path
            .insert(path.to_string(), Change { edit, shown });
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Utf8Path, &Change)> {
        self.by_path
            .iter()
            .map(|(path, change)| (path.as_ref(), change))
    }

    /// The changes whose paths start with some text, which may end in the middle of a name.
    pub(crate) fn starting_with<'a>(
        &'a self,
        start: &str,
    ) -> impl Iterator<Item = (&'a Utf8Path, &'a Change)> + use<'a> {
        let start = start.to_owned();
        let later = self.by_path.range(start.clone()..);
        let found = later.take_while(move |(path, _)| path.starts_with(&start));
        found.map(|(path, change)| (path.as_ref(), change))
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&Utf8Path) -> bool) {
        self.by_path.retain(|path, _| keeps(Utf8Path::new(path)));
        if self.in_lower_case.is_some() {
            self.ignore_case();
        }
    }

    /// The change to the file at `path`, or else to a link, submodule or folder above it. What a
    /// user names as deleted may have been any of these.
    pub(crate) fn of_file(&self, path: &str) -> Option<&Change> {
        let at_real_path = || self.at_or_above(&behind_node_modules(path)?);
        let in_any_case = || {
            self.in_lower_case
                .as_ref()?
                .at_or_above(&path.to_lowercase())
        };
        self.at_or_above(path)
            .or_else(at_real_path)
            .or_else(in_any_case)
    }

    fn at_or_above(&self, path: &str) -> Option<&Change> {
        let mut around = splits(path).filter_map(|(folder, _)| self.by_path.get(folder));
        let own = self.by_path.get(path);
        own.or_else(|| around.find(|change| matches!(change.edit, Edit::Replaced | Edit::Deleted)))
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

    fn below(&self, folder: &str) -> impl Iterator<Item = (&Utf8Path, &Change)> {
        let real = behind_node_modules(folder);
        let through_links = real.into_iter().flat_map(|real| self.inside(&real));
        let in_any_case =
            (self.in_lower_case.iter()).flat_map(|it| it.inside(&folder.to_lowercase()));
        self.inside(folder).chain(through_links).chain(in_any_case)
    }

    fn inside<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a Utf8Path, &'a Change)> + use<'a> {
        self.starting_with(&format!("{folder}/"))
    }

    /// Makes paths match in any case, as they do on some disks. Call this last.
    pub(super) fn ignore_case(&mut self) {
        let changes = self.by_path.iter();
        self.in_lower_case = Some(Box::new(Self {
            by_path: changes
                .map(|(path, it)| (path.to_lowercase(), it.clone()))
                .collect(),
            in_lower_case: None,
        }));
    }

    /// Adds each path that leads to a change through a link.
    pub(super) fn follow(&mut self, links: &[Link]) {
        let resolved: Vec<_> = links
            .iter()
            .map(|link| (&link.0, links::target_of(link, links)))
            .collect();
        for round in 0..MOST_LINKS {
            let mut found = Vec::new();
            for (link, target) in &resolved {
                // A link to a folder around it would lead to ever longer paths.
                if round > 0 && link.starts_with(target) {
                    continue;
                }
                let target = target.as_str();
                if let Some(change) = self.at_or_above(target) {
                    found.push((link.to_string(), change.clone()));
                }
                for (path, change) in self.inside(target).filter(|_| round < MOST_FOLDER_LINKS) {
                    let inside = &path.as_str()[target.len()..];
                    found.push((format!("{link}{inside}"), change.clone()));
                }
            }
            found.retain(|(path, _)| !self.by_path.contains_key(path));
            if found.is_empty() {
                return;
            }
            self.by_path.extend(found);
        }
    }
}

/// Where a path into `node_modules` really leads. The links in such a folder may not have been listed.
fn behind_node_modules(path: &str) -> Option<String> {
    let path = Utf8Path::new(Some(path).filter(|it| it.contains(NODE_MODULES))?);
    // The file itself may be deleted.
    let real = path.ancestors().find_map(|start| {
        let real = start.real().ok()?;
        Some(real.child(path.strip_prefix(start).ok()?))
    })?;
    (real != path).then(|| real.as_str().trim_end_matches('/').to_owned())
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
