//! Gets a file by its checksum from a cache, or else from the first of its addresses that works.

use std::fs::{self, File};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;
use url::Url;

use super::http::{Fault, Headers, Http, save};
use super::rewrite::Rewriter;
use super::{Checksum, Credentials, Event, Store};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::cannot_write;
use crate::base::limits::{Limits, exceeded};
use crate::base::paths::Slashed;

/// A registry's files are text, and the largest patch in the central one has a few megabytes.
const MOST_REGISTRY_BYTES: u64 = 64 << 20;

pub(crate) struct Downloader {
    pub(crate) store: Store,
    pub(crate) http: Http,
    pub(crate) credentials: Credentials,
    pub(crate) rewriter: Rewriter,
    pub(crate) distdirs: Vec<Utf8PathBuf>,
    /// The folders of Bazel's repository cache, which are only read.
    pub(crate) repository_caches: Vec<Utf8PathBuf>,
    /// Whether `--repository_disable_download` is on.
    pub(crate) is_disabled: bool,
    pub(crate) limits: Limits,
    pub(crate) report: fn(Event),
}

#[derive(Default)]
pub(crate) struct Request {
    pub(crate) urls: Vec<String>,
    pub(crate) checksum: Option<Checksum>,
    /// A cached file counts only if it was once downloaded with this text, which is usually its
    /// addresses. That catches a new address beside an old checksum.
    pub(crate) canonical_id: String,
    pub(crate) headers: Headers,
    /// The value of the header `Authorization` for some of the addresses.
    pub(crate) authorizations: FxHashMap<String, String>,
    /// A registry's own file is small, and may be read from a folder even when downloads are off.
    pub(crate) is_of_registry: bool,
}

/// A file on this machine, which must not be changed.
pub(crate) struct Download {
    pub(crate) path: Utf8PathBuf,
    pub(crate) checksum: Checksum,
}

impl Download {
    pub(crate) fn bytes(&self) -> Result<Vec<u8>> {
        let path = &self.path;
        fs::read(path).map_err(|error| Diagnostic::error(format!("cannot read `{path}`: {error}")))
    }

    pub(crate) fn open(&self) -> Result<File> {
        let path = &self.path;
        File::open(path)
            .map_err(|error| Diagnostic::error(format!("cannot read `{path}`: {error}")))
    }
}

impl Downloader {
    pub(crate) fn get(&self, request: &Request) -> Result<Download> {
        self.get_if_found(request)?.ok_or_else(|| {
            let urls = request.urls.join(" or ");
            Diagnostic::error(format!("cannot download {urls}: {}", Fault::NotFound))
        })
    }

    /// Returns `None` if every address says that there is no such file.
    pub(crate) fn get_if_found(&self, request: &Request) -> Result<Option<Download>> {
        if let Some(found) = self.cached(request) {
            return Ok(Some(found));
        }
        let mut failure: Option<Diagnostic> = None;
        for (url, authorization) in self.addresses(request)? {
            match self.download(&url, authorization, request) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => {
                    failure = Some(match failure {
                        Some(first) => first.note(error.message()),
                        None => error,
                    });
                }
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// The addresses to try, each with its credentials.
    fn addresses(&self, request: &Request) -> Result<Vec<(Url, Option<String>)>> {
        let mut addresses = Vec::new();
        for text in &request.urls {
            let given = Url::parse(text).ok();
            let given = given.filter(|url| ["http", "https", "file"].contains(&url.scheme()));
            let given = given.ok_or_else(|| {
                Diagnostic::error(format!("`{text}` is no http, https or file address"))
            })?;
            for url in self.rewriter.apply(&given) {
                // A mirror must not get what was meant for the original host.
                let own = request
                    .authorizations
                    .get(text)
                    .filter(|_| url.origin() == given.origin());
                let authorization = own
                    .cloned()
                    .or_else(|| self.credentials.authorization(&url));
                addresses.push((url, authorization));
            }
        }
        if addresses.is_empty() {
            return Err(Diagnostic::error(match request.urls.first() {
                Some(url) => format!("`--downloader_config` blocks {url}"),
                None => "a download has no address, and no cache has its checksum".to_owned(),
            }));
        }
        Ok(addresses)
    }

    fn cached(&self, request: &Request) -> Option<Download> {
        let checksum = request.checksum.clone()?;
        let caches = [self.store.downloads()]
            .into_iter()
            .chain(self.repository_caches.clone());
        let folders = caches.map(|cache| folder_in_cache(&cache, &checksum));
        let marker = id_marker(request, &checksum);
        let in_caches = folders
            .filter(|folder| {
                marker
                    .as_ref()
                    .is_none_or(|name| folder.child(name).exists())
            })
            .map(|folder| folder.child("file"));
        let names = request
            .urls
            .iter()
            .filter_map(|url| url.split('?').next()?.rsplit('/').next());
        let in_distdirs = names.flat_map(|name| self.distdirs.iter().map(move |it| it.child(name)));
        let is_right = |path: &Utf8PathBuf| {
            let found = File::open(path).and_then(|file| Checksum::of(checksum.algorithm, file));
            found.is_ok_and(|found| found == checksum)
        };
        let path = in_caches.chain(in_distdirs).find(is_right)?;
        Some(Download { path, checksum })
    }

    fn download(
        &self,
        url: &Url,
        authorization: Option<String>,
        request: &Request,
    ) -> Result<Option<Download>> {
        let failed = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot download {url}: {why}"))
        };
        let local_path = url.to_file_path().ok().filter(|_| url.scheme() == "file");
        if self.is_disabled && !(request.is_of_registry && local_path.is_some()) {
            return Err(failed(
                &"`--repository_disable_download` is on, and no cache or `--distdir` has the file",
            ));
        }
        let most_mib = self.limits.archive_mib;
        let most_bytes = if request.is_of_registry {
            MOST_REGISTRY_BYTES
        } else {
            most_mib.saturating_mul(1 << 20)
        };
        let mut file = self.store.temporary_file()?;
        let outcome = if let Some(path) = local_path {
            let source = File::open(path).map_err(|_| Fault::NotFound);
            source.and_then(|source| save(source, file.as_file_mut(), most_bytes))
        } else {
            if !request.is_of_registry {
                (self.report)(Event::Downloading(url.as_str()));
            }
            let mut headers = request.headers.clone();
            headers.extend(authorization.map(|value| ("Authorization".to_owned(), value)));
            self.http.get(url, &headers, file.as_file_mut(), most_bytes)
        };
        match outcome {
            Ok(()) => {}
            Err(Fault::NotFound) => return Ok(None),
            Err(Fault::TooLarge) if !request.is_of_registry => {
                return Err(exceeded(
                    &format!("{url} is too large"),
                    "archive_mib",
                    most_mib,
                ));
            }
            Err(fault) => return Err(failed(&fault)),
        }
        let algorithm = request
            .checksum
            .as_ref()
            .map_or("sha256", |it| it.algorithm);
        let found = file.reopen().and_then(|file| Checksum::of(algorithm, file));
        let found = found.map_err(|error| failed(&error))?;
        match &request.checksum {
            Some(wanted) if *wanted != found => {
                let both = |it: &Checksum| format!("{it} ({})", it.hexadecimal());
                let error = Diagnostic::error(format!("{url} has the wrong checksum"));
                Err(error
                    .note(format!("wanted {}", both(wanted)))
                    .note(format!("found {}", both(&found))))
            }
            _ => self.keep(file, found, request).map(Some),
        }
    }

    fn keep(
        &self,
        file: tempfile::NamedTempFile,
        checksum: Checksum,
        request: &Request,
    ) -> Result<Download> {
        let folder = folder_in_cache(&self.store.downloads(), &checksum);
        let path = folder.child("file");
        let write = || {
            fs::create_dir_all(&folder)?;
            file.persist(&path)?;
            id_marker(request, &checksum).map_or(Ok(()), |name| fs::write(folder.child(name), ""))
        };
        write().map_err(|error| cannot_write(&path, &error))?;
        Ok(Download { path, checksum })
    }
}

/// The store lays out its downloads as Bazel's repository cache does, so one reader serves both.
fn folder_in_cache(cache: &Utf8Path, checksum: &Checksum) -> Utf8PathBuf {
    let algorithm = checksum.algorithm;
    cache.child(format!(
        "content_addressable/{algorithm}/{}",
        checksum.hexadecimal()
    ))
}

/// The name of the empty file which records that a file was downloaded with the request's id.
fn id_marker(request: &Request, checksum: &Checksum) -> Option<String> {
    let id = Some(request.canonical_id.as_bytes()).filter(|id| !id.is_empty())?;
    Some(format!(
        "id-{}",
        Checksum::of(checksum.algorithm, id).ok()?.hexadecimal()
    ))
}
