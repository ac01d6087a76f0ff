//! Finds the files that a change to `.gitattributes` has git check out with other contents.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use memchr::{memchr, memmem};

use super::Revision;
use super::process::{cannot_run, fields, git, run_with_input};
use super::repository::Repository;
use crate::base::diagnostic::Result;
use crate::base::paths::Slashed;
use crate::base::system;
use crate::base::tree::changes::{ATTRIBUTES_FILE, Changes, Edit};

const ASK: &str = "check-attr --stdin -z text crlf eol ident filter working-tree-encoding";

/// What git does to a file as it checks it out.
#[derive(PartialEq)]
struct Conversion {
    line_ends: LineEnds,
    expands_ident: bool,
    /// The values of `filter` and `working-tree-encoding`, whose results only git can work out.
    programs: [Option<Vec<u8>>; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LineEnds {
    AsStored,
    Crlf,
    /// CRLF, unless the file looks binary or has a carriage return already.
    CrlfIfPlainText,
}

/// Adds the files of `old` whose checkout differs in `new`, or else in the working tree.
pub(super) fn add_converted(
    changes: &mut Changes,
    old: &Revision,
    new: Option<&Revision>,
) -> Result<()> {
    let repository = &old.checkout.repository;
    let edited: BTreeMap<Utf8PathBuf, Arc<str>> = (changes.iter())
        .filter(|(path, _)| path.file_name() == Some(ATTRIBUTES_FILE))
        .filter_map(|(path, change)| Some((path.parent()?.to_owned(), change.shown.clone())))
        .collect();
    // Only the revision's own files are listed, so any file of a submodule may differ.
    for (folder, shown) in &edited {
        let file = folder.child(ATTRIBUTES_FILE);
        if (old.checkout.owner(&file)).is_some_and(|(owner, _)| owner.top != repository.top) {
            changes.add(folder, Edit::Replaced, shown);
        }
    }
    let cause = |path: &Utf8Path| path.ancestors().find_map(|folder| edited.get(folder));
    let mut files = old.files();
    files.retain(|(path, _)| cause(path).is_some());
    let paths: Vec<_> = files.iter().map(|(path, _)| path.as_path()).collect();
    let before = conversions(repository, Some(old), &paths)?;
    let after = conversions(repository, new, &paths)?;
    for ((path, object), (before, after)) in files.iter().zip(before.iter().zip(&after)) {
        if before == after {
            continue;
        }
        let differs = before.programs != after.programs || {
            let stored = object.read(path, old)?;
            let has_ident = memmem::find(&stored, b"$Id").is_some();
            (before.expands_ident != after.expands_ident && has_ident)
                || before.line_ends.converts(&stored) != after.line_ends.converts(&stored)
        };
        if let Some(shown) = cause(path).filter(|_| differs)
            && changes.of_file(path.as_str()).is_none()
        {
            changes.add(path, Edit::Modified, shown);
        }
        // Bazel keeps the line ends in a string of several lines, so they may change a target.
        old.set_line_ends(path, before.line_ends);
        if let Some(new) = new {
            new.set_line_ends(path, after.line_ends);
        }
    }
    Ok(())
}

/// Asks git how it converts each of `paths` in a revision, or else in the working tree.
fn conversions(
    repository: &Repository,
    revision: Option<&Revision>,
    paths: &[&Utf8Path],
) -> Result<Vec<Conversion>> {
    let inside = |path: &'_ Utf8Path| path.strip_prefix(&repository.top).map(Utf8Path::to_owned);
    let mut command = git(&repository.top, ASK);
    // Before 2.40, git reads attributes only from a working tree or an index. So the revision's
    // files of attributes get a working tree of their own, and an index that does not exist.
    let scratch = tempfile::tempdir().map_err(cannot_run)?;
    if let Some(revision) = revision {
        for (path, object) in revision.files() {
            if let Ok(inside) = inside(&path)
                && inside.file_name() == Some(ATTRIBUTES_FILE)
            {
                let copy = scratch.path().join(inside);
                fs::create_dir_all(copy.with_file_name("")).map_err(cannot_run)?;
                fs::write(copy, object.read(&path, revision)?).map_err(cannot_run)?;
            }
        }
        command.env("GIT_WORK_TREE", scratch.path());
        command.env("GIT_INDEX_FILE", scratch.path().join(".git"));
    }
    let relative = paths.iter().filter_map(|path| inside(path).ok());
    let request: String = relative.map(|path| path.into_string() + "\0").collect();
    let answer = run_with_input(&mut command, request.as_bytes())?;
    // For each attribute, git answers with the path, the name and the value.
    let values: Vec<_> = fields(&answer).skip(2).step_by(3).collect();
    let autocrlf = repository.setting("core.autocrlf");
    let prefers_crlf = match autocrlf.as_deref() {
        Some("true") => true,
        Some("input") => false,
        _ => match repository.setting("core.eol").as_deref() {
            Some("crlf") => true,
            Some("lf") => false,
            _ => system::LINE_END == "\r\n",
        },
    };
    let conversion = |&[text, crlf, eol, ident, filter, encoding]: &[&[u8]; 6]| {
        let text = if text == b"unspecified" { crlf } else { text };
        let program = |value: &[u8]| {
            let is_named = !matches!(value, b"unspecified" | b"unset" | b"set");
            is_named.then(|| value.to_vec())
        };
        Conversion {
            line_ends: match (text, eol) {
                (b"unset", _) | (_, b"lf") => LineEnds::AsStored,
                (b"auto", b"crlf") => LineEnds::CrlfIfPlainText,
                (_, b"crlf") => LineEnds::Crlf,
                (b"input", _) => LineEnds::AsStored,
                (b"set", _) if prefers_crlf => LineEnds::Crlf,
                (b"auto", _) if prefers_crlf => LineEnds::CrlfIfPlainText,
                _ if autocrlf.as_deref() == Some("true") => LineEnds::CrlfIfPlainText,
                _ => LineEnds::AsStored,
            },
            expands_ident: ident == b"set",
            programs: [program(filter), program(encoding)],
        }
    };
    Ok(values.as_chunks().0.iter().map(conversion).collect())
}

impl LineEnds {
    fn converts(self, stored: &[u8]) -> bool {
        let has_bare_line_feed =
            || memchr::memchr_iter(b'\n', stored).any(|at| !stored[..at].ends_with(b"\r"));
        match self {
            Self::AsStored => false,
            Self::Crlf => has_bare_line_feed(),
            Self::CrlfIfPlainText => {
                has_bare_line_feed() && memchr(b'\r', stored).is_none() && !looks_binary(stored)
            }
        }
    }

    /// The contents of a file once it is checked out.
    pub(super) fn apply(self, stored: &[u8]) -> Vec<u8> {
        if !self.converts(stored) {
            return stored.to_vec();
        }
        let mut converted = Vec::new();
        for &byte in stored {
            if byte == b'\n' && !converted.ends_with(b"\r") {
                converted.push(b'\r');
            }
            converted.push(byte);
        }
        converted
    }
}

/// Git takes a file for binary if it has a zero byte, or over one control character for each 128 others.
fn looks_binary(stored: &[u8]) -> bool {
    let stored = stored.strip_suffix(b"\x1a").unwrap_or(stored);
    let is_odd = |byte: &&u8| byte.is_ascii_control() && !b"\x08\t\n\x0c\x1b".contains(byte);
    let odd = stored.iter().filter(is_odd).count();
    let line_ends = memchr::memchr_iter(b'\n', stored).count();
    stored.contains(&0) || odd > (stored.len() - odd - line_ends) / 128
}
