//! The plumbing of `fetch`: downloads, archives, patches, and the store that keeps the results.
//!
//! This is the only layer that uses the network. It knows nothing of Starlark or of workspaces.

pub(crate) mod archive;
pub(crate) mod bazel_binary;
mod checksum;
mod credentials;
mod download;
mod folder;
mod http;
pub(crate) mod patch;
pub(crate) mod program;
pub(crate) mod rewrite;
mod store;

use camino::Utf8PathBuf;

pub(crate) use self::checksum::{Checksum, sha256};
pub(crate) use self::credentials::{Credentials, basic_authorization, without_passwords};
pub(crate) use self::download::{Download, Downloader, Request};
pub(crate) use self::folder::{Folder, Item};
pub(crate) use self::http::Http;
pub(crate) use self::store::Store;
use crate::base::diagnostic::Diagnostic;

/// What the command line says of fetching. Without this, nothing is downloaded.
#[derive(Clone)]
pub(crate) struct FetchOptions {
    pub(crate) runs_programs: bool,
    /// Whether to run a rule again whose result may have changed although its inputs have not.
    pub(crate) refreshes: bool,
    /// The Bazel binary to take `@bazel_tools` from.
    pub(crate) bazel: Option<Utf8PathBuf>,
}

/// Something that the user should hear of while repositories are fetched.
#[derive(Clone, Copy)]
pub(crate) enum Event<'a> {
    /// A download from this address has begun.
    Downloading(&'a str),
    /// The repository with this name is now in the store.
    Fetched(&'a str),
    /// The repository with this name was in the store already.
    Found(&'a str),
    /// The repository with this name could not be made.
    Absent(&'a str, &'a Diagnostic),
}
