//! Applies unified diffs as Bazel's own patcher does. That goes by lines, whatever their ends.

use camino::{Utf8Path, Utf8PathBuf};
use diffy::Patch;
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};

use super::Folder;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;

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

/// What a patch says of one file. The hunks are kept apart because Bazel, unlike the parser, takes
/// them in any order, and lets them overlap.
#[derive(Default)]
struct Section {
    header: Vec<u8>,
    hunks: Vec<Vec<u8>>,
}

/// The start and the length of the old lines and of the new ones, if this is the header of a hunk.
fn ranges(line: &[u8]) -> Option<[(usize, usize); 2]> {
    let line = String::from_utf8_lossy(line.strip_prefix(b"@@ -")?);
    let (old, new) = line.split_once(" @@")?.0.split_once(" +")?;
    let range = |text: &str| {
        let (start, length) = text.split_once(',').unwrap_or((text, "1"));
        start.parse().ok().zip(length.parse().ok())
    };
    Some([range(old)?, range(new)?])
}

fn sections(patch: &[u8]) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut section = Section::default();
    let mut has_old_name = false;
    // The open hunk lacks this many old lines, and this many new ones.
    let mut lacking = [0_usize; 2];
    for line in lines(patch).filter(|line| !line.starts_with(b"\\")) {
        if let Some(hunk) = section.hunks.last_mut().filter(|_| lacking != [0, 0]) {
            lacking[0] = lacking[0].saturating_sub(usize::from(line[0] != b'+'));
            lacking[1] = lacking[1].saturating_sub(usize::from(line[0] != b'-'));
            hunk.extend(line);
        } else if let Some([(old, old_length), (new, new_length)]) = ranges(&line) {
            lacking = [old_length, new_length];
            // Bazel inserts a hunk without old lines before the line that it names, and not after it.
            let new = new.saturating_sub(usize::from(old_length == 0 && old > 0));
            section
                .hunks
                .push(format!("@@ -{old},{old_length} +{new},{new_length} @@\n").into_bytes());
        } else {
            let is_old_name = line.starts_with(b"--- ");
            if line.starts_with(GIT_HEADER) || (is_old_name && has_old_name) {
                sections.push(std::mem::take(&mut section));
                has_old_name = false;
            }
            has_old_name |= is_old_name;
            if section.hunks.is_empty() {
                section.header.extend(line);
            }
        }
    }
    sections.push(section);
    sections
}

fn invalid(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("it is no unified diff ({error})"))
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

    fn section(&mut self, Section { header, hunks }: &Section) -> Result<()> {
        let text = [&header[..], hunks.first().map_or(&[], Vec::as_slice)].concat();
        let first = |options| PatchSet::parse_bytes(&text, options).next();
        // Only git's header says that a file is renamed or gets a mode.
        let of_git = header
            .starts_with(GIT_HEADER)
            .then(|| first(ParseOptions::gitdiff()))
            .flatten();
        let file = match of_git {
            Some(Ok(file)) => file,
            _ if hunks.is_empty() => return Ok(()),
            _ => first(ParseOptions::unidiff())
                .ok_or_else(|| invalid("a hunk names no file"))?
                .map_err(invalid)?,
        };
        // Bazel passes over binary files, and over a copy that changes nothing.
        if file.patch().as_text().is_none() || (file.operation().is_copy() && hunks.is_empty()) {
            return Ok(());
        }
        let hunks = hunks
            .iter()
            .map(|hunk| Patch::from_bytes(hunk).map_err(invalid));
        self.file(&file, &hunks.collect::<Result<Vec<_>>>()?)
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
        Ok(self.folder.root.child(parts.join("/")))
    }

    fn exists(&self, path: &Utf8Path) -> bool {
        (self.folder.follow(path))
            .is_ok_and(|it| it.starts_with(&self.folder.root) && self.folder.item(&it).is_some())
    }

    fn file(&mut self, patch: &FilePatch<[u8]>, hunks: &[Patch<[u8]>]) -> Result<()> {
        let strip = self.strip;
        // The paths in `rename from` lack the `a/` and `b/` of the others.
        let unprefixed = |path| self.path(path, strip.saturating_sub(1));
        let (old, new) = match patch.operation() {
            // If the file exists, Bazel puts the new lines in front of it.
            FileOperation::Create(path) => {
                let path = self.path(path, strip)?;
                (Some(path.clone()).filter(|it| self.exists(it)), Some(path))
            }
            FileOperation::Delete(path) => (Some(self.path(path, strip)?), None),
            FileOperation::Copy { from, .. } => (Some(unprefixed(from)?), Some(unprefixed(from)?)),
            FileOperation::Rename { from, to } => (Some(unprefixed(from)?), Some(unprefixed(to)?)),
            FileOperation::Modify { original, modified } => {
                let old = self.path(original, strip).ok().filter(|it| self.exists(it));
                let path = old.map_or_else(|| self.path(modified, strip), Ok)?;
                (Some(path.clone()), Some(path))
            }
        };
        if self.only.is_some() && self.only != new.as_deref() {
            return Ok(());
        }
        // `diff -N` names a new file on both sides.
        let only_adds = !hunks.is_empty()
            && hunks
                .iter()
                .flat_map(Patch::hunks)
                .all(|it| it.old_range().is_empty());
        let source = old.as_ref().filter(|old| !only_adds || self.exists(old));
        let mut bytes = source.map_or(Ok(Vec::new()), |old| self.folder.read(old))?;
        if !hunks.is_empty() {
            bytes = lines(&bytes).flatten().collect();
        }
        for (index, hunk) in hunks.iter().enumerate() {
            bytes = diffy::apply_bytes(&bytes, hunk).map_err(|_| {
                let name = source.map_or("".into(), |it| self.folder.shown(it));
                Diagnostic::error(format!(
                    "`{name}` does not have the lines that hunk {} changes",
                    index + 1
                ))
            })?;
        }
        let was_executable = source.is_some_and(|it| self.folder.is_executable(it));
        let is_executable = patch
            .new_mode()
            .map_or(was_executable, |it| *it == FileMode::Executable);
        if let Some(old) = old {
            self.folder.remove(&old)?;
        }
        let is_emptied = bytes.is_empty() && patch.operation().is_modify() && !hunks.is_empty();
        match new {
            Some(new) if !is_emptied => self.folder.write(&new, &bytes[..], is_executable),
            _ => Ok(()),
        }
    }
}
