//! The files that are open in the editor.

use std::sync::Arc;

use camino::Utf8PathBuf;
use gen_lsp_types::{PublishDiagnosticsNotification, TextDocumentContentChangeEvent, Uri};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::editor;
use crate::base::paths;
use crate::features::lsp::text::{Encoding, Text};

/// The open files by their paths, as the editor spells them, in the order of their last changes. So
/// if one file is open under two names, a new worker ends up with the later text.
pub(super) type Documents = IndexMap<Utf8PathBuf, Document>;

pub(super) struct Document {
    uri: Uri,
    pub(super) text: Arc<str>,
    version: i32,
    /// The diagnostics that the editor has for this version.
    published: Option<Value>,
}

/// The path of a file on this machine. An editor also has documents of other kinds.
pub(super) fn path_of(uri: &Uri) -> Option<Utf8PathBuf> {
    let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?;
    Some(paths::normalised(paths::as_text(&path)))
}

impl Document {
    pub(super) fn new(uri: Uri, text: String, version: i32) -> Self {
        Self {
            uri,
            text: text.into(),
            version,
            published: None,
        }
    }

    pub(super) fn edit(
        &mut self,
        changes: Vec<TextDocumentContentChangeEvent>,
        version: i32,
        encoding: Encoding,
    ) {
        for change in changes {
            self.text = match change {
                TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole) => {
                    whole.text.into()
                }
                TextDocumentContentChangeEvent::TextDocumentContentChangePartial(part) => {
                    let span = Text::new(self.text.as_bytes().to_vec(), encoding).span(part.range);
                    [&self.text[..span.start], &part.text, &self.text[span.end..]]
                        .concat()
                        .into()
                }
            };
        }
        self.version = version;
        self.published = None;
    }

    /// Sends a list of diagnostics, unless the editor has it. Anything else counts as an empty list.
    pub(super) fn publish(&mut self, diagnostics: Value) {
        let diagnostics = if diagnostics.is_array() {
            diagnostics
        } else {
            json!([])
        };
        if self.published.as_ref() != Some(&diagnostics) {
            let params =
                json!({"uri": self.uri, "version": self.version, "diagnostics": diagnostics});
            editor::notify::<PublishDiagnosticsNotification>(params);
            self.published = Some(diagnostics);
        }
    }

    pub(super) fn close(self) {
        editor::notify::<PublishDiagnosticsNotification>(
            json!({"uri": self.uri, "diagnostics": []}),
        );
    }
}
