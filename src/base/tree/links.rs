//! Symbolic links, and the search for them on disk.

use std::fs;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};

use super::Tree;
use crate::base::paths::{Slashed, as_text, normalised};

/// The most symbolic links that one path may pass through, as on Linux.
pub(super) const MOST_LINKS: usize = 40;

/// The folder of npm's packages, which may hold a hundred thousand files and a maze of links.
pub(super) const NODE_MODULES: &str = "node_modules";

/// The path of a symbolic link, and its target as the link spells it.
pub(crate) type Link = (Utf8PathBuf, Utf8PathBuf);

/// Finds the links on disk through which a workspace may reach a file.
pub(crate) struct LinkSearch {
    root: Utf8PathBuf,
    /// The folders that `.bazelignore` lists.
    ignored: Vec<Utf8PathBuf>,
    ignores_all_node_modules: bool,
}

impl LinkSearch {
    /// A search for the workspace whose files are `tree`, which lies at `root`.
    pub(crate) fn new(root: &Utf8Path, tree: &dyn Tree) -> Self {
        let text = |file| tree.read(file).unwrap_or_default();
        let listed = text(".bazelignore");
        let listed = String::from_utf8_lossy(&listed);
        let repo_file = text("REPO.bazel");
        Self {
            root: root.to_owned(),
            ignored: listed
                .lines()
                .map(|it| normalised(root.child(it)))
                .collect(),
            ignores_all_node_modules: String::from_utf8_lossy(&repo_file)
                .contains("\"**/node_modules\""),
        }
    }

    /// The links at or below `start`, including those that lead nowhere.
    pub(super) fn at_or_below(&self, start: &Path) -> Vec<Link> {
        let mut links = Vec::from_iter(read(start));
        if !links.is_empty() {
            return links;
        }
        let mut pending = vec![start.to_owned()];
        while let Some(folder) = pending.pop() {
            if self.skips(&folder) {
                continue;
            }
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                match entry.file_type() {
                    Ok(kind) if kind.is_symlink() => links.extend(read(&entry.path())),
                    Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                    _ => {}
                }
            }
        }
        links
    }

    /// No glob enters a `node_modules` that Bazel ignores. A path into one must be spelled out, and
    /// `Changes::of_file` resolves it when it is asked about.
    fn skips(&self, folder: &Path) -> bool {
        let is_ignored = || {
            self.ignores_all_node_modules
                || !folder.starts_with(&self.root)
                || self.ignored.iter().any(|it| it == folder)
        };
        folder.ends_with(".git") || (folder.ends_with(NODE_MODULES) && is_ignored())
    }
}

/// The link at `path`, if it is one.
pub(super) fn read(path: &Path) -> Option<Link> {
    Some((as_text(path), as_text(&path.read_link().ok()?)))
}

/// Where a link leads. A `..` after another link goes up from where that one leads.
pub(super) fn target_of(link: &Link, links: &[Link]) -> Utf8PathBuf {
    let mut steps_left = MOST_LINKS;
    resolve(link, links, &mut steps_left)
}

fn resolve((link, text): &Link, links: &[Link], steps_left: &mut usize) -> Utf8PathBuf {
    let mut target = link.folder().to_owned();
    let mut has_descended = false;
    for part in text {
        if part == ".."
            && has_descended
            && *steps_left > 0
            && let Some(inner) = links.iter().find(|(it, _)| target.starts_with(it))
        {
            *steps_left -= 1;
            let rest = target.strip_prefix(&inner.0).unwrap_or(&target);
            target = resolve(inner, links, steps_left).child(rest);
        }
        has_descended |= part != "..";
        target = normalised(target.child(part));
    }
    target
}

/// Adds a direct link for each one that comes back into `top` by way of links that no search finds,
/// which are those outside `top` or in `node_modules`.
pub(super) fn add_shortcuts(links: &mut Vec<Link>, top: &Utf8Path) {
    let shortcut = |link: &Link| {
        let target = target_of(link, links);
        if target.starts_with(top) && !target.iter().any(|name| name == NODE_MODULES) {
            return None;
        }
        let real = target.real().ok()?;
        (real != target && real.starts_with(top)).then(|| (link.0.clone(), real))
    };
    let shortcuts: Vec<_> = links.iter().filter_map(shortcut).collect();
    links.extend(shortcuts);
}
