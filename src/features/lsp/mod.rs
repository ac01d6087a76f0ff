//! `bzlgen lsp`: answers an editor's questions about one workspace.
//!
//! This code runs in a worker process, which `cli/lsp` starts, feeds with `Order`s and replaces if
//! it dies. `session` keeps the workspace current, and each kind of question has a file.

mod cases;
mod completion;
mod cursor;
mod declared;
mod definition;
mod diagnostics;
mod fixes;
pub(crate) mod framing;
mod hints;
mod hover;
mod names;
mod project;
mod references;
mod salvage;
mod session;
mod source;
mod symbols;
pub(crate) mod text;

use std::sync::Arc;

use camino::Utf8PathBuf;
use gen_lsp_types::{Position, Range};
use serde::{Deserialize, Serialize};
pub(crate) use session::Session;

use self::text::Encoding;
use crate::base::watch::FatalFault;

/// What a worker must know from the start.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    /// The workspace's root, as the editor spells it.
    pub(crate) root: Utf8PathBuf,
    pub(crate) client: Client,
}

/// What the editor can take.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Client {
    pub(crate) encoding: Encoding,
    pub(crate) shows_markdown: bool,
    pub(crate) nests_symbols: bool,
}

/// A message to a worker. It gets the next question only once it has answered the last.
#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    /// A file has this text in the editor, or with `None` has been closed.
    Buffer(Utf8PathBuf, Option<Arc<str>>),
    /// Answer a question. The faults have ended earlier workers just now.
    Ask(Question, Vec<FatalFault>),
    /// The answer to the last question is no longer wanted, so any will do.
    Cancel,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Question {
    AboutFile(Utf8PathBuf, Topic),
    /// The workspace's targets that match a text.
    Symbols(String),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Topic {
    Diagnostics,
    Hover(Position),
    Definition(Position),
    References {
        at: Position,
        with_declaration: bool,
    },
    Completion(Position),
    Outline,
    Hints(Range),
    Fixes(Range),
}

/// A message from a worker.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// The result for the last question, in the protocol's form.
    Answer(serde_json::Value),
    /// The last question was about a file that this workspace does not use.
    ForeignFile,
    /// Something that the worker has read has changed on disk.
    DiskChanged,
    /// The user should know this, and no open file is the place for it.
    Warning(String),
}
