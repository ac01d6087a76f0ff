//! The protocol's life cycle, and the loop that takes every event.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Sender};
use std::thread;

use camino::{Utf8Path, Utf8PathBuf};
use gen_lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, ErrorCodes,
    LspErrorCodes, LspNotificationMethod, LspRequestMethod, Uri,
};
use serde_json::Value;

use super::documents::{Document, path_of};
use super::editor::{self, Message, Refusal};
use super::requests::{self, read};
use super::scheduler::Scheduler;
use super::workers::{Ending, WorkerId, Workers};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::cli::{Status, output};
use crate::features::lsp::Report;
use crate::workspace::Root;

pub(super) enum Event {
    Message(Message),
    /// A message could not be read. The id is null unless that much could.
    Malformed(Value, Refusal),
    EditorGone,
    Report(WorkerId, Report),
    WorkerEnded(WorkerId, Ending),
}

enum Phase {
    Starting,
    Serving(Box<Scheduler>),
    ShutDown,
}

struct Server {
    phase: Phase,
    events: Sender<Event>,
    /// The workspace that `--workspace` names, which takes the place of the editor's folders.
    given_root: Option<Utf8PathBuf>,
}

pub(super) fn run(workspace: Option<&Utf8Path>) -> Result<Status> {
    let given_root = workspace.map(|it| Root::find(Some(it))).transpose()?;
    let (events, inbox) = mpsc::channel();
    let sender = events.clone();
    (thread::Builder::new().spawn(move || editor::listen(&sender)))
        .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
    let mut server = Server {
        phase: Phase::Starting,
        events,
        given_root: given_root.map(|it| it.path),
    };
    loop {
        let first = match server.scheduler().and_then(|it| it.patience()) {
            Some(time) => inbox.recv_timeout(time).ok(),
            None => inbox.recv().ok(),
        };
        // Taking all that has arrived keeps work from starting on a text that is already old.
        for event in first.into_iter().chain(inbox.try_iter()) {
            if let ControlFlow::Break(status) = server.take(event) {
                return Ok(status);
            }
        }
        if let Some(scheduler) = server.scheduler() {
            scheduler.advance();
        }
    }
}

impl Server {
    fn scheduler(&mut self) -> Option<&mut Scheduler> {
        match &mut self.phase {
            Phase::Serving(scheduler) => Some(scheduler),
            _ => None,
        }
    }

    fn take(&mut self, event: Event) -> ControlFlow<Status> {
        // The protocol wants status 1 from a server that ends without being shut down.
        let exit = ControlFlow::Break(Status::failed_if(!matches!(self.phase, Phase::ShutDown)));
        match (event, self.scheduler()) {
            (Event::EditorGone, _) => return exit,
            (Event::Malformed(id, refusal), _) => editor::respond(&id, Err(refusal)),
            (Event::Message(Message { id, method, params }), scheduler) => {
                match (id, method, scheduler) {
                    (Some(id), Some(method), _) => self.request(id, &method, &params),
                    (None, Some(method), _)
                        if LspNotificationMethod::from(&*method) == LspNotificationMethod::Exit =>
                    {
                        return exit;
                    }
                    (None, Some(method), Some(scheduler)) => {
                        if let Err(refusal) = notification(scheduler, &method, &params) {
                            output::warn(format!(
                                "ignored a malformed `{method}`: {}",
                                refusal.message
                            ));
                        }
                    }
                    _ => {}
                }
            }
            (Event::Report(worker, report), Some(scheduler)) => scheduler.hear(worker, report),
            (Event::WorkerEnded(worker, ending), Some(scheduler)) => scheduler.bury(worker, ending),
            (Event::Report(..) | Event::WorkerEnded(..), None) => {}
        }
        ControlFlow::Continue(())
    }

    fn request(&mut self, id: Value, method: &str, params: &Value) {
        let outcome = match (&mut self.phase, LspRequestMethod::from(method)) {
            (Phase::Starting, LspRequestMethod::Initialize) => Ok(self.initialize(params)),
            (Phase::Starting, _) => Err(Refusal::new(
                ErrorCodes::ServerNotInitialized,
                "`initialize` must come first",
            )),
            (Phase::ShutDown, _) => Err(Refusal::new(
                ErrorCodes::InvalidRequest,
                "the server has been shut down",
            )),
            (Phase::Serving(_), LspRequestMethod::Initialize) => Err(Refusal::new(
                ErrorCodes::InvalidRequest,
                "the server is initialized already",
            )),
            (Phase::Serving(scheduler), LspRequestMethod::Shutdown) => {
                scheduler.refuse_requests(
                    LspErrorCodes::RequestCancelled,
                    "the server is shutting down",
                    |_| true,
                );
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            (Phase::Serving(scheduler), _) => match requests::question(method, params) {
                Ok(Some(question)) => return scheduler.ask(id, question),
                outcome => outcome.map(|_| Value::Null),
            },
        };
        editor::respond(&id, outcome);
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let capabilities = &params["capabilities"];
        let client = requests::client(capabilities);
        let listed = params["workspaceFolders"].as_array().into_iter().flatten();
        let uris = listed
            .map(|folder| &folder["uri"])
            .chain([&params["rootUri"]]);
        let folders = uris.filter_map(|uri| path_of(&read::<Uri>(uri).ok()?));
        let roots = folders.filter_map(|folder| Root::around(&folder).map(Utf8Path::to_owned));
        let mut roots = match &self.given_root {
            Some(root) => vec![root.clone()],
            None => roots.collect(),
        };
        if roots.is_empty() {
            roots.extend(Root::search(None).ok().flatten().map(|around| around.path));
        }
        let refreshes_hints = capabilities["workspace"]["inlayHint"]["refreshSupport"] == true;
        let workers = Workers::new(client, roots, self.events.clone());
        self.phase = Phase::Serving(Box::new(Scheduler::new(workers, refreshes_hints)));
        requests::offer(client)
    }
}

fn notification(scheduler: &mut Scheduler, method: &str, params: &Value) -> Result<(), Refusal> {
    match LspNotificationMethod::from(method) {
        LspNotificationMethod::TextDocumentDidOpen => {
            let item = read::<DidOpenTextDocumentParams>(params)?.text_document;
            if let Some(file) = path_of(&item.uri) {
                scheduler.open(file, Document::new(item.uri, item.text, item.version));
            }
        }
        LspNotificationMethod::TextDocumentDidChange => {
            let params: DidChangeTextDocumentParams = read(params)?;
            if let Some(file) = path_of(&params.text_document.text_document_identifier.uri) {
                scheduler.edit(file, params.content_changes, params.text_document.version);
            }
        }
        LspNotificationMethod::TextDocumentDidClose => {
            let document = read::<DidCloseTextDocumentParams>(params)?.text_document;
            if let Some(file) = path_of(&document.uri) {
                scheduler.close(&file);
            }
        }
        LspNotificationMethod::TextDocumentDidSave
        | LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {
            scheduler.diagnose_all();
        }
        LspNotificationMethod::CancelRequest => {
            let is_meant = |id: &Value| *id == params["id"];
            scheduler.refuse_requests(
                LspErrorCodes::RequestCancelled,
                "the request was cancelled",
                is_meant,
            );
        }
        _ => {}
    }
    Ok(())
}
