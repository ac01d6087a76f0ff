//! What one git repository knows: its commits, its blobs, and which files it ignores or converts.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Read};
use std::sync::{Arc, OnceLock, RwLock};

use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;

use super::process::{Service, git, run};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::splits;

pub(crate) struct Repository {
    /// The top folder of the working tree.
    pub(crate) top: Utf8PathBuf,
    objects: Service,
    attributes: Service,
    /// The blobs read so far, by id. Two revisions share most of their blobs.
    blobs: RwLock<FxHashMap<String, Arc<[u8]>>>,
    ignored: OnceLock<Result<BTreeSet<String>>>,
    has_autocrlf: OnceLock<bool>,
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
            ignored: OnceLock::new(),
            has_autocrlf: OnceLock::new(),
        }
    }

    /// Runs `git COMMAND OPERANDS`, where only `command` is split at spaces.
    pub(super) fn run(&self, command: &str, operands: &[&str]) -> Result<String> {
        run(git(&self.top, command).args(operands))
    }

    /// Lists the untracked paths that `git ls-files` selects with `options`.
    pub(super) fn untracked(&self, options: &[&str]) -> Result<BTreeSet<String>> {
        let listing = self.run("ls-files -z --others --exclude-standard", options)?;
        let paths = listing.split_terminator('\0');
        Ok(paths.map(|it| it.trim_end_matches('/').into()).collect())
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

    pub(super) fn ignored(&self, path: &str) -> Result<Ignored> {
        let list = || self.untracked(&["--ignored", "--directory"]);
        let ignored = self.ignored.get_or_init(list);
        let ignored = ignored.as_ref().map_err(Diagnostic::clone)?;
        if ignored.contains(path) || splits(path).any(|(folder, _)| ignored.contains(folder)) {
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

    /// The files that a sparse checkout leaves out.
    pub(super) fn left_out(&self) -> Result<BTreeSet<String>> {
        if !self.is_on("core.sparseCheckout") {
            return Ok(BTreeSet::new());
        }
        let listing = self.run("ls-files -z -t", &[])?;
        let skipped = listing.split('\0').filter_map(|it| it.strip_prefix("S "));
        Ok(skipped.map(str::to_owned).collect())
    }

    fn is_on(&self, setting: &str) -> bool {
        self.run("config --type=bool-or-str", &[setting])
            .is_ok_and(|value| value.trim() != "false")
    }
}
