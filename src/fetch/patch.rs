//! Applies unified diffs as Bazel's own patcher does. That goes by lines, whatever their ends.

use camino::{Utf8Path, Utf8PathBuf};
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};

use super::Folder;
use crate::base::diagnostic::{Diagnostic, Result};

const GIT_HEADER: &[u8] = b"diff --git ";

/// Applies the patch `name` to the files of `folder`, with `strip` leading folders taken off each path.
pub(crate) fn apply(name: &str, patch: &[u8], strip: usize, folder: &mut Folder) -> Result<()> {
    Patcher {
        strip,
        folder,
        only: None,
    }
    .patch(name, patch)
}

/// Applies only what a patch says of one file.
pub(crate) fn apply_to_one(
    name: &str,
    patch: &[u8],
    strip: usize,
    folder: &mut Folder,
    file: &Utf8Path,
) -> Result<()> {
    Patcher {
        strip,
        folder,
        only: Some(file),
    }
    .patch(name, patch)
}

/// The lines of a text, each with a plain line feed at its end.
fn lines(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    text.split_inclusive(|it| *it == b'\n').map(|line| {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        [line.strip_suffix(b"\r").unwrap_or(line), b"\n"].concat()
    })
}

/// Splits a patch at each of git's headers. People join patches of both kinds, and the parser
/// takes one kind at a time.
fn sections(patch: &[u8]) -> Vec<Vec<u8>> {
    let mut sections: Vec<Vec<u8>> = Vec::new();
    for line in lines(patch).filter(|line| !line.starts_with(b"\\")) {
        match sections.last_mut() {
            Some(section) if !line.starts_with(GIT_HEADER) => section.extend(line),
            _ => sections.push(line),
        }
    }
    sections
}

struct Patcher<'a> {
    strip: usize,
    folder: &'a mut Folder,
    only: Option<&'a Utf8Path>,
}

impl Patcher<'_> {
    fn patch(&mut self, name: &str, patch: &[u8]) -> Result<()> {
        let applied = sections(patch).iter().try_for_each(|it| self.section(it));
        applied.map_err(|error| error.context(format_args!("the patch `{name}` fails")))
    }

    fn section(&mut self, text: &[u8]) -> Result<()> {
        let invalid = |error| Diagnostic::error(format!("it is no unified diff ({error})"));
        let has_hunks = memchr::memmem::find(text, b"\n@@ ").is_some();
        let mut of_git = PatchSet::parse_bytes(text, ParseOptions::gitdiff());
        let header = text
            .starts_with(GIT_HEADER)
            .then(|| of_git.next())
            .flatten();
        if !has_hunks {
            return header.map_or(Ok(()), |header| self.file(&header.map_err(invalid)?));
        }
        // Only git's header says that a file is renamed or gets a mode.
        let mut header = header.and_then(Result::ok);
        for file in PatchSet::parse_bytes(text, ParseOptions::unidiff()) {
            self.file(&header.take().map_or(file, Ok).map_err(invalid)?)?;
        }
        Ok(())
    }

    fn path(&self, written: &[u8], strip: usize) -> Result<Utf8PathBuf> {
        let written = String::from_utf8_lossy(written);
        let parts: Vec<_> = written
            .split('/')
            .skip(strip)
            .filter(|it| !it.is_empty())
            .collect();
        if parts.is_empty() {
            let message =
                format!("no file name is left of `{written}` when {strip} folders are stripped");
            return Err(Diagnostic::error(message));
        }
        Ok(self.folder.root.join(parts.join("/")))
    }

    fn exists(&self, path: &Utf8Path) -> bool {
        (self.folder.follow(path))
            .is_ok_and(|it| it.starts_with(&self.folder.root) && self.folder.item(&it).is_some())
    }

    fn file(&mut self, patch: &FilePatch<[u8]>) -> Result<()> {
        let strip = self.strip;
        // The paths in `rename from` lack the `a/` and `b/` of the others.
        let unprefixed = |path| self.path(path, strip.saturating_sub(1));
        let (old, new) = match patch.operation() {
            FileOperation::Create(path) => (None, Some(self.path(path, strip)?)),
            FileOperation::Delete(path) => (Some(self.path(path, strip)?), None),
            FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
                (Some(unprefixed(from)?), Some(unprefixed(to)?))
            }
            FileOperation::Modify { original, modified } => {
                let old = self.path(original, strip).ok().filter(|it| self.exists(it));
                let path = old.map_or_else(|| self.path(modified, strip), Ok)?;
                (Some(path.clone()), Some(path))
            }
        };
        if self.only.is_some() && self.only != new.as_deref() {
            return Ok(());
        }
        let hunks = patch
            .patch()
            .as_text()
            .ok_or_else(|| Diagnostic::error("it changes a binary file"))?;
        // `diff -N` names a new file on both sides.
        let only_adds =
            !hunks.hunks().is_empty() && hunks.hunks().iter().all(|it| it.old_range().is_empty());
        let source = old.as_ref().filter(|old| !only_adds || self.exists(old));
        let mut bytes = source.map_or(Ok(Vec::new()), |old| self.folder.read(old))?;
        if !hunks.hunks().is_empty() {
            let before: Vec<u8> = lines(&bytes).flatten().collect();
            bytes = diffy::apply_bytes(&before, hunks).map_err(|error| {
                let name = source.map_or("".into(), |it| self.folder.shown(it));
                Diagnostic::error(format!(
                    "`{name}` does not have the lines that it changes ({error})"
                ))
            })?;
        }
        let was_executable = source.is_some_and(|it| self.folder.is_executable(it));
        let is_executable = patch
            .new_mode()
            .map_or(was_executable, |it| *it == FileMode::Executable);
        if let Some(old) = old.filter(|_| !patch.operation().is_copy()) {
            self.folder.remove(&old)?;
        }
        let is_emptied =
            bytes.is_empty() && patch.operation().is_modify() && !hunks.hunks().is_empty();
        match new {
            Some(new) if !is_emptied => self.folder.write(&new, &bytes[..], is_executable),
            _ => Ok(()),
        }
    }
}
