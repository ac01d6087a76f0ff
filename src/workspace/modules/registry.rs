//! Reads the files of registries, each checked against the lock file.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;

use camino::Utf8PathBuf;
use serde_json::Value;
use url::Url;

use super::lock::{LOCK_FILE, Lock, NOT_FOUND};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::text_of;
use crate::base::paths::as_text;
use crate::fetch::{Checksum, Downloader, Request, sha256};
use crate::workspace::network::LockMode;

pub(super) struct Registries<'a> {
    pub(super) downloader: &'a Downloader,
    pub(super) lock: &'a Lock,
    pub(super) mode: LockMode,
    /// The checksum of each file that was asked for, by its address, as in the lock file.
    pub(super) hashes: Mutex<BTreeMap<String, String>>,
}

/// The path that a `file:` address names.
pub(crate) fn local_path(address: &str) -> Option<Utf8PathBuf> {
    let url = Url::parse(address)
        .ok()
        .filter(|url| url.scheme() == "file")?;
    Some(as_text(&url.to_file_path().ok()?))
}

/// The checksum of a file, or of its absence.
pub(super) fn hash_of(bytes: Option<&[u8]>) -> String {
    bytes.map_or_else(|| NOT_FOUND.to_owned(), sha256)
}

impl Registries<'_> {
    /// A file that never changes once it is published, unless the registry lacks it.
    pub(super) fn file(&self, url: &str) -> Result<Option<Vec<u8>>> {
        let bytes = match self.lock.registry_file_hashes.get(url) {
            // As in Bazel, the lock does not hold a registry on this machine to anything.
            _ if local_path(url).is_some() => self.get(url, None)?,
            Some(hash) if hash != NOT_FOUND => {
                let explain = |error: Diagnostic| {
                    error.note(format!("{LOCK_FILE} gives this file's checksum"))
                };
                self.get(url, Some(Checksum::from_sha256(hash)?))
                    .map_err(explain)?
            }
            Some(_) if self.mode != LockMode::Refresh => None,
            None if self.mode == LockMode::Error => {
                let error = Diagnostic::error(format!(
                    "{LOCK_FILE} has no checksum for {url}, and `--lockfile_mode` is `error`"
                ));
                return Err(
                    error.help("bring it up to date with `bazel mod deps --lockfile_mode=update`")
                );
            }
            _ => self.get(url, None)?,
        };
        self.hashes
            .lock()
            .unwrap()
            .insert(url.to_owned(), hash_of(bytes.as_deref()));
        Ok(bytes)
    }

    pub(super) fn json(&self, url: &str) -> Result<Option<Value>> {
        let parse = |bytes: Vec<u8>| {
            let text = text_of(&bytes);
            let text = if text.trim().is_empty() { "{}" } else { &text };
            serde_json::from_str(text)
                .map_err(|error| Diagnostic::error(format!("{url} is not JSON: {error}")))
        };
        self.file(url)?.map(parse).transpose()
    }

    /// Why a version was yanked, if it was. As in Bazel, one that the lock holds was not yanked
    /// later, and a registry that does not answer has yanked nothing.
    pub(super) fn why_yanked(&self, registry: &str, name: &str, version: &str) -> Option<String> {
        let source = format!("{registry}/modules/{name}/{version}/source.json");
        if self.mode != LockMode::Refresh && self.lock.registry_file_hashes.contains_key(&source) {
            return self
                .lock
                .selected_yanked_versions
                .get(&format!("{name}@{version}"))
                .cloned();
        }
        let bytes = self
            .get(&format!("{registry}/modules/{name}/metadata.json"), None)
            .ok()??;
        let metadata: Value = serde_json::from_slice(&bytes).ok()?;
        Some(
            metadata["yanked_versions"]
                .get(version)?
                .as_str()
                .unwrap_or("")
                .to_owned(),
        )
    }

    fn get(&self, url: &str, checksum: Option<Checksum>) -> Result<Option<Vec<u8>>> {
        let request = Request {
            urls: vec![url.to_owned()],
            checksum,
            is_of_registry: true,
            ..Request::default()
        };
        let path = match local_path(url) {
            Some(path) => path.is_file().then_some(path),
            None => self.downloader.get_if_found(&request)?.map(|it| it.path),
        };
        let read = |path| {
            fs::read(path).map_err(|error| Diagnostic::error(format!("cannot read {url}: {error}")))
        };
        path.map(read).transpose()
    }
}
