//! The messages to and from the editor.

use std::io;
use std::sync::mpsc::Sender;

use gen_lsp_types::{ErrorCodes, Notification};
use serde::Deserialize;
use serde_json::{Value, json};

use super::server::Event;
use crate::cli::output;
use crate::features::lsp::framing;

/// A request if it has an id and a method, a notification if it has only a method, and otherwise a
/// response.
#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    #[serde(default)]
    pub(super) params: Value,
}

/// Why a request gets no result.
pub(super) struct Refusal {
    code: i32,
    pub(super) message: String,
}

impl Refusal {
    pub(super) fn new(code: impl Into<i32>, message: impl std::fmt::Display) -> Self {
        Self {
            code: code.into(),
            message: message.to_string(),
        }
    }
}

/// Passes on the editor's messages until it closes the connection.
pub(super) fn listen(events: &Sender<Event>) {
    let mut input = io::stdin().lock();
    while let Ok(Some(body)) = framing::read(&mut input) {
        let _ = events.send(match parse(&body) {
            Ok(message) => Event::Message(message),
            Err((id, refusal)) => Event::Malformed(id, refusal),
        });
    }
    let _ = events.send(Event::EditorGone);
}

/// Reads a message. An error comes with the message's id, if that much can be read.
fn parse(body: &[u8]) -> Result<Message, (Value, Refusal)> {
    let value: Value = serde_json::from_slice(body)
        .map_err(|error| (Value::Null, Refusal::new(ErrorCodes::ParseError, error)))?;
    let invalid = |why: &dyn std::fmt::Display| {
        (
            value["id"].clone(),
            Refusal::new(ErrorCodes::InvalidRequest, why),
        )
    };
    if ["method", "result", "error"]
        .iter()
        .all(|key| value.get(key).is_none())
    {
        return Err(invalid(
            &"the message is no request, notification or response",
        ));
    }
    Message::deserialize(&value).map_err(|error| invalid(&error))
}

fn send(mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    // If the editor is gone, the end of its messages ends the server.
    let _ = output::print(&framing::framed(&message.to_string()));
}

pub(super) fn respond(id: &Value, outcome: Result<Value, Refusal>) {
    let mut message = json!({"id": id});
    match outcome {
        Ok(result) => message["result"] = result,
        Err(refusal) => {
            message["error"] = json!({"code": refusal.code, "message": refusal.message});
        }
    }
    send(message);
}

pub(super) fn notify<N: Notification>(params: impl serde::Serialize) {
    send(json!({"method": N::METHOD.to_string(), "params": params}));
}

/// Sends a request whose response does not matter.
pub(super) fn request<R: gen_lsp_types::Request>(id: u64) {
    send(json!({"id": id, "method": R::METHOD.to_string()}));
}
