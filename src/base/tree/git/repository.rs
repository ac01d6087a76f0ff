//! What one git repository knows: its commits, its blobs, and which files it ignores or converts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use super::process::{Service, fields, git, run, run_for_bytes};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::splits;
use crate::base::tree::links::Link;

/// Paths from the top as text, each with its whole path on disk, which need not be UTF-8.
pub(super) type Paths = BTreeMap<String, PathBuf>;

pub(crate) struct Repository {
    /// The top folder of the working tree.
    pub(crate) top: Utf8PathBuf,
    objects: Service,
    attributes: Service,
    /// The blobs read so far, by id. Two revisions share most of their blobs.
    blobs: RwLock<FxHashMap<String, Arc<[u8]>>>,
    /// The commits whose files the command reads, which a remedy must fetch.
    pub(super) needed: Mutex<BTreeSet<String>>,
    ignored: OnceLock<Result<Paths>>,
    has_autocrlf: OnceLock<bool>,
    is_sparse: OnceLock<bool>,
    makes_links: OnceLock<bool>,
}

/// How much of a path git ignores.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ignored {
    Nothing,
    /// The path is a folder that holds something ignored.
    Part,
    All,
}

impl Repository {
    pub(super) fn new(top: Utf8PathBuf) -> Self {
        Self {
            top,
            objects: Service::new("cat-file --batch"),
            attributes: Service::new("check-attr --stdin -z text crlf eol"),
            blobs: RwLock::default(),
            needed: Mutex::default(),
            is_sparse: OnceLock::new(),
            makes_links: OnceLock::new(),
            ignored: OnceLock::new(),
            has_autocrlf: OnceLock::new(),
        }
    }

    /// Runs `git COMMAND OPERANDS`, where only `command` is split at spaces.
    pub(super) fn run(&self, command: &str, operands: &[&str]) -> Result<String> {
        run(git(&self.top, command).args(operands))
    }

    /// The files that git neither tracks nor ignores.
    pub(super) fn untracked(&self) -> Result<Paths> {
        self.paths("ls-files -z --others --exclude-standard", "")
    }

    /// The paths that `command` prints after `mark`.
    fn paths(&self, command: &str, mark: &str) -> Result<Paths> {
        let listing = run_for_bytes(&mut git(&self.top, command))?;
        let paths = fields(&listing).filter_map(|line| line.strip_prefix(mark.as_bytes()));
        let paths = paths.map(|path| path.strip_suffix(b"/").unwrap_or(path));
        let entry = |path| (String::from_utf8_lossy(path).into(), self.on_disk(path));
        Ok(paths.map(entry).collect())
    }

    /// Records that the files of a commit will be read.
    pub(crate) fn need(&self, id: &str) {
        self.needed.lock().unwrap().insert(id.to_owned());
    }

    pub(crate) fn has_object(&self, id: &str) -> bool {
        self.run("cat-file -e", &[id]).is_ok()
    }

    pub(super) fn empty_tree(&self) -> Result<String> {
        let id = self.run("hash-object -t tree --stdin", &[])?;
        Ok(id.trim().to_owned())
    }

    /// The id of the commit or tree that `revision` names.
    pub(crate) fn identify(&self, revision: &str) -> Option<String> {
        let command = "rev-parse --verify --quiet --end-of-options";
        let id = self.run(command, &[revision]).ok()?;
        Some(id.trim().to_owned()).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    pub(crate) fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        let id = self.run("merge-base", &[one, other]).ok()?;
        Some(id.trim().to_owned())
    }

    pub(crate) fn branches_and_tags(&self) -> Vec<String> {
        let names = self.run("for-each-ref --format=%(refname:short)", &[]);
        names.unwrap_or_default().lines().map(Into::into).collect()
    }

    /// The URLs of the repository's remotes.
    pub(crate) fn remotes(&self) -> Vec<String> {
        let listing = self.run("config --get-regexp", &[r"^remote\..*\.url$"]);
        let url = |line: &str| Some(line.split_once(' ')?.1.to_owned());
        let listing = listing.unwrap_or_default();
        listing.lines().filter_map(url).collect()
    }

    /// The link at `path` whose target is the blob `id`.
    pub(super) fn stored_link(&self, path: &Utf8Path, id: &str) -> Result<Link> {
        let target = self.blob(id).map_err(|error| {
            let inside = path.strip_prefix(&self.top).unwrap_or(path);
            self.advise_filling_in(Diagnostic::error(format!(
                "cannot read `{inside}`: {error}"
            )))
        })?;
        Ok((
            path.into(),
            String::from_utf8_lossy(&target).as_ref().into(),
        ))
    }

    pub(super) fn blob(&self, id: &str) -> io::Result<Arc<[u8]>> {
        if let Some(known) = self.blobs.read().unwrap().get(id) {
            return Ok(known.clone());
        }
        let blob: Arc<[u8]> = self.objects.ask(&self.top, &format!("{id}\n"), |answer| {
            let mut header = String::new();
            answer.read_line(&mut header)?;
            let size = header.split_whitespace().nth(2).unwrap_or("");
            let Ok(size) = size.parse::<usize>() else {
                return Err(io::Error::other(format!("git lacks the object {id}")));
            };
            let mut bytes = vec![0; size + "\n".len()];
            answer.read_exact(&mut bytes)?;
            Ok(bytes[..size].into())
        })?;
        let mut blobs = self.blobs.write().unwrap();
        blobs.insert(id.to_owned(), blob.clone());
        Ok(blob)
    }

    /// The ignored files and folders on disk, without what lies in those folders.
    pub(super) fn ignored_paths(&self) -> Result<&Paths> {
        let list = || {
            // Before 2.32, the faster command misses what is ignored inside an untracked folder.
            let version = self.run("version", &[])?;
            if version.contains(" 2.30.") || version.contains(" 2.31.") {
                self.paths(
                    "status --porcelain -z -uall --no-renames --ignored=matching",
                    "!! ",
                )
            } else {
                self.paths(
                    "ls-files -z --others --exclude-standard --ignored --directory",
                    "",
                )
            }
        };
        let ignored = self.ignored.get_or_init(list);
        ignored.as_ref().map_err(Diagnostic::clone)
    }

    pub(super) fn ignored(&self, path: &str) -> Result<Ignored> {
        let ignored = self.ignored_paths()?;
        let mut around = splits(path).map(|(folder, _)| folder).chain([path]);
        if around.any(|it| ignored.contains_key(it)) {
            return Ok(Ignored::All);
        }
        // `0` is the character after `/`.
        let mut below = ignored.range(format!("{path}/")..format!("{path}0"));
        Ok(below.next().map_or(Ignored::Nothing, |_| Ignored::Part))
    }

    /// Whether git turns CRLF into LF when it stores this file.
    pub(super) fn converts_line_ends(&self, path: &str) -> io::Result<bool> {
        let request = format!("{path}\0");
        let fields: Vec<_> = self.attributes.ask(&self.top, &request, |answer| {
            answer.split(0).take(9).collect()
        })?;
        // Git answers with the path, the name and the value of each of the three attributes. The
        // first that is specified decides.
        let mut values = fields.iter().skip(2).step_by(3);
        let has_autocrlf = || self.is_on("core.autocrlf");
        Ok(match values.find(|value| *value != b"unspecified") {
            Some(value) => value != b"unset",
            None => *self.has_autocrlf.get_or_init(has_autocrlf),
        })
    }

    pub(crate) fn is_sparse(&self) -> bool {
        *(self.is_sparse).get_or_init(|| self.is_on("core.sparseCheckout"))
    }

    /// Whether git checks a link out as a link. On Windows it usually writes a file that holds the
    /// target's path, and that file is what Bazel reads.
    pub(super) fn makes_links(&self) -> bool {
        let is_allowed = || self.setting("core.symlinks").as_deref() != Some("false");
        *self.makes_links.get_or_init(is_allowed)
    }

    /// The files that a sparse checkout leaves out.
    pub(super) fn left_out(&self) -> Result<BTreeSet<String>> {
        if !self.is_sparse() {
            return Ok(BTreeSet::new());
        }
        let listing = self.run("ls-files -z -t", &[])?;
        let skipped = listing.split('\0').filter_map(|it| it.strip_prefix("S "));
        Ok(skipped.map(str::to_owned).collect())
    }

    fn is_on(&self, setting: &str) -> bool {
        self.setting(setting).is_some_and(|value| value != "false")
    }

    /// A value of git's configuration, with any Boolean spelled `true` or `false`.
    pub(super) fn setting(&self, name: &str) -> Option<String> {
        let value = self.run("config --type=bool-or-str", &[name]).ok()?;
        Some(value.trim().to_owned())
    }
}
