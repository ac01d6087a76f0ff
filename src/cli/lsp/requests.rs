//! What the server offers, and how each request becomes a question for a worker.

use gen_lsp_types::{
    CodeActionKind, ErrorCodes, LspRequestMethod, Position, Range, TextDocumentIdentifier,
    TextDocumentSyncKind, WorkspaceSymbolParams,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::documents::path_of;
use super::editor::Refusal;
use crate::features::lsp::text::Encoding;
use crate::features::lsp::{Client, Question, Topic};

/// Reads only the capabilities that matter, so that an odd one among the others does no harm.
pub(super) fn client(capabilities: &Value) -> Client {
    let offers = |list: &Value, name: &str| Some(list.as_array()?.iter().any(|it| it == name));
    let documents = &capabilities["textDocument"];
    Client {
        encoding: match offers(&capabilities["general"]["positionEncodings"], "utf-8") {
            Some(true) => Encoding::Utf8,
            _ => Encoding::Utf16,
        },
        shows_markdown: offers(&documents["hover"]["contentFormat"], "markdown") != Some(false),
        nests_symbols: documents["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
    }
}

/// The result of `initialize`.
pub(super) fn offer(client: Client) -> Value {
    json!({
        "serverInfo": {"name": "bzlgen", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "positionEncoding": client.encoding,
            // With whole texts, a message that is lost does no lasting harm.
            "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::Full, "save": true},
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "completionProvider": {"triggerCharacters": ["\"", "/", ":", "@"]},
            "documentSymbolProvider": true,
            "workspaceSymbolProvider": true,
            "inlayHintProvider": true,
            "codeActionProvider": {"codeActionKinds": [CodeActionKind::QuickFix]},
        },
    })
}

pub(super) fn read<T: DeserializeOwned>(params: &Value) -> Result<T, Refusal> {
    T::deserialize(params).map_err(|error| Refusal::new(ErrorCodes::InvalidParams, error))
}

/// The question behind a request, or `None` if no worker could have an answer.
pub(super) fn question(method: &str, params: &Value) -> Result<Option<Question>, Refusal> {
    let position = || read::<Position>(&params["position"]);
    let range = || read::<Range>(&params["range"]);
    let topic = match LspRequestMethod::from(method) {
        LspRequestMethod::WorkspaceSymbol => {
            return Ok(Some(Question::Symbols(
                read::<WorkspaceSymbolParams>(params)?.query,
            )));
        }
        LspRequestMethod::TextDocumentHover => Topic::Hover(position()?),
        LspRequestMethod::TextDocumentDefinition => Topic::Definition(position()?),
        LspRequestMethod::TextDocumentReferences => Topic::References {
            at: position()?,
            with_declaration: params["context"]["includeDeclaration"] == true,
        },
        LspRequestMethod::TextDocumentCompletion => Topic::Completion(position()?),
        LspRequestMethod::TextDocumentDocumentSymbol => Topic::Outline,
        LspRequestMethod::TextDocumentInlayHint => Topic::Hints(range()?),
        LspRequestMethod::TextDocumentCodeAction => {
            let kinds: Option<Vec<CodeActionKind>> = read(&params["context"]["only"])?;
            if kinds.is_some_and(|it| !it.contains(&CodeActionKind::QuickFix)) {
                return Ok(None);
            }
            Topic::Fixes(range()?)
        }
        _ => {
            let message = format!("bzlgen does not answer `{method}`");
            return Err(Refusal::new(ErrorCodes::MethodNotFound, message));
        }
    };
    let document: TextDocumentIdentifier = read(&params["textDocument"])?;
    Ok(path_of(&document.uri).map(|file| Question::AboutFile(file, topic)))
}
