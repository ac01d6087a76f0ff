//! Git's index, and whether the files on disk still match it. Nothing here writes the index.

use std::fs::Metadata;
use std::path::PathBuf;

use super::Repository;
use super::process::{fields, git, run_for_bytes, run_with_input};
use crate::base::diagnostic::Result;
use crate::base::system;

pub(super) const LINK: &str = "120000";
pub(super) const SUBMODULE: &str = "160000";
const EXECUTABLE: &str = "100755";

/// A file, link or submodule as git has stored it.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub(super) mode: &'a str,
    pub(super) id: &'a str,
    /// The path from the top, which need not be UTF-8.
    pub(super) path: &'a [u8],
}

pub(super) struct IndexEntry<'a> {
    pub(super) stored: Stored<'a>,
    /// A sparse checkout sets `skip-worktree` on what it leaves out, and a user may set it too.
    pub(super) is_skipped: bool,
    pub(super) is_assumed_unchanged: bool,
}

/// The output of `git ls-files`, which its entries borrow from.
pub(super) struct Index(Vec<u8>);

impl Index {
    pub(super) fn entries(&self) -> impl Iterator<Item = IndexEntry<'_>> {
        fields(&self.0).filter_map(|line| {
            // A line is `MARK MODE ID STAGE`, a tab and the path.
            let tab = memchr::memchr(b'\t', line)?;
            let mut words = str::from_utf8(&line[..tab]).ok()?.split(' ');
            let mark = words.next()?;
            Some(IndexEntry {
                stored: Stored {
                    mode: words.next()?,
                    id: words.next()?,
                    path: &line[tab + 1..],
                },
                is_skipped: mark.eq_ignore_ascii_case("S"),
                is_assumed_unchanged: mark.contains(char::is_lowercase),
            })
        })
    }
}

impl Stored<'_> {
    /// Whether a file on disk is of this type, and executable only if this one is.
    pub(super) fn has_mode_of(&self, about: &Metadata) -> bool {
        let is_executable = system::executable_bit(about);
        match self.mode {
            LINK => about.is_symlink(),
            mode => about.is_file() && is_executable.is_none_or(|it| it == (mode == EXECUTABLE)),
        }
    }
}

impl Repository {
    pub(super) fn index(&self) -> Result<Index> {
        let listing = run_for_bytes(&mut git(&self.top, "ls-files -z -v --stage"));
        Ok(Index(listing.map_err(|it| self.advise_filling_in(it))?))
    }

    pub(super) fn on_disk(&self, path: &[u8]) -> PathBuf {
        self.top.as_std_path().join(system::path_from_git(path))
    }

    /// Keeps the files and links whose contents on disk are not the stored ones.
    pub(super) fn differing<'a>(&self, suspects: Vec<Stored<'a>>) -> Vec<Stored<'a>> {
        let (mut links, mut files): (Vec<_>, Vec<_>) =
            suspects.into_iter().partition(|it| it.mode == LINK);
        links.retain(|link| {
            // Where `core.symlinks` is off, a link is checked out as a file that holds its target.
            let path = self.on_disk(link.path);
            let target = path.read_link().map(|it| system::path_for_git(&it));
            let target = target.or_else(|_| std::fs::read(&path));
            !matches!((target, self.blob(link.id)), (Ok(now), Ok(before)) if now == *before)
        });
        // Most files are stored as they are. Only the others go through git's conversions.
        for command in [
            "hash-object --stdin-paths --no-filters",
            "hash-object --stdin-paths",
        ] {
            if files.is_empty() {
                break;
            }
            let request: Vec<_> = files.iter().flat_map(|it| quoted_line(it.path)).collect();
            // If git cannot read one of the files, then all of them count as changed.
            let ids = run_with_input(&mut git(&self.top, command), &request).unwrap_or_default();
            let mut ids = ids.split(|byte| *byte == b'\n');
            files.retain(|file| ids.next() != Some(file.id.as_bytes()));
        }
        [files, links].concat()
    }
}

/// A path in C's quotes, which is how git reads one that may hold a line break.
fn quoted_line(path: &[u8]) -> Vec<u8> {
    let mut line = vec![b'"'];
    for &byte in path {
        match byte {
            b'\n' => line.extend(b"\\n"),
            b'"' | b'\\' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.extend(b"\"\n");
    line
}
