//! The editor's side of the protocol.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{fs, thread};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use url::Url;

use crate::sandbox::{BZLGEN, Sandbox};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_mins(1);

pub struct Editor {
    pub server: Child,
    root: Utf8PathBuf,
    inbox: Receiver<Value>,
    counts_bytes: bool,
    /// The last number that was used as an id or as a version.
    counter: u64,
    /// The text and the version of each open file.
    buffers: BTreeMap<String, (String, u64)>,
    /// The last diagnostics of each file, with their version.
    published: BTreeMap<String, Value>,
    /// The server's other notifications and requests.
    pub heard: Vec<Value>,
}

fn read_message(input: &mut impl BufRead) -> Option<Value> {
    let mut lines = input.lines().map_while(Result::ok);
    let length = lines
        .next()?
        .strip_prefix("Content-Length: ")?
        .parse()
        .ok()?;
    lines.next()?;
    serde_json::from_reader(input.take(length)).ok()
}

impl Editor {
    pub fn start(sandbox: &Sandbox) -> Self {
        let capabilities = json!({
            "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}},
            "workspace": {"inlayHint": {"refreshSupport": true}},
        });
        Self::start_with(
            sandbox.command(BZLGEN).arg("lsp"),
            &sandbox.root,
            &capabilities,
        )
    }

    pub fn start_with(command: &mut Command, root: &Utf8Path, capabilities: &Value) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, inbox) = channel();
        thread::spawn(move || {
            while let Some(message) = read_message(&mut output) {
                let _ = sender.send(message);
            }
        });
        let mut editor = Self {
            server,
            root: root.to_owned(),
            inbox,
            counts_bytes: false,
            counter: 0,
            buffers: BTreeMap::new(),
            published: BTreeMap::new(),
            heard: Vec::new(),
        };
        let params = json!({"rootUri": editor.uri(""), "capabilities": capabilities});
        let offer = editor.request("initialize", &params);
        editor.counts_bytes = offer["capabilities"]["positionEncoding"] == "utf-8";
        editor.notify("initialized", &json!({}));
        editor
    }

    pub fn uri(&self, file: &str) -> String {
        Url::from_file_path(self.root.join(file)).unwrap().into()
    }

    /// A file's path from the root, or else its whole path.
    fn file(&self, uri: &Value) -> String {
        let path = Url::parse(uri.as_str().unwrap())
            .unwrap()
            .to_file_path()
            .unwrap();
        path.strip_prefix(&self.root)
            .unwrap_or(&path)
            .to_str()
            .unwrap()
            .to_owned()
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server
            .stdin
            .as_ref()
            .unwrap()
            .write_all(bytes)
            .unwrap();
    }

    pub fn send_body(&mut self, body: &str) {
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: &Value) {
        self.send_body(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Sends a request, and returns its id.
    pub fn send_request(&mut self, method: &str, params: &Value) -> Value {
        self.counter += 1;
        let message =
            json!({"jsonrpc": "2.0", "id": self.counter, "method": method, "params": params});
        self.send_body(&message.to_string());
        json!(self.counter)
    }

    /// Takes one message, and returns it if it is a response.
    #[track_caller]
    fn receive(&mut self) -> Option<Value> {
        let message = self.inbox.recv_timeout(PATIENCE);
        let message = message.unwrap_or_else(|error| panic!("{error}, with {:#?}", self.published));
        match message["method"].as_str() {
            None => return Some(message),
            Some("textDocument/publishDiagnostics") => {
                let params = message["params"].clone();
                self.published.insert(self.file(&params["uri"]), params);
            }
            Some(_) => self.heard.push(message),
        }
        None
    }

    /// Waits until the server has sent a message of this method.
    #[track_caller]
    pub fn wait_to_hear(&mut self, method: &str) {
        while !self.heard.iter().any(|it| it["method"] == method) {
            assert_eq!(self.receive(), None);
        }
    }

    /// The next response, which must have this id.
    #[track_caller]
    pub fn response(&mut self, id: &Value) -> Value {
        loop {
            if let Some(response) = self.receive() {
                assert_eq!(&response["id"], id, "{response}");
                return response;
            }
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        let id = self.send_request(method, params);
        let response = self.response(&id);
        response
            .get("result")
            .unwrap_or_else(|| panic!("{response}"))
            .clone()
    }

    pub fn text(&self, file: &str) -> String {
        let buffer = self.buffers.get(file).map(|(text, _)| text.clone());
        buffer.unwrap_or_else(|| fs::read_to_string(self.root.join(file)).unwrap())
    }

    pub fn open(&mut self, file: &str) {
        self.type_text(file, &self.text(file));
    }

    /// Opens or changes a buffer, and saves nothing.
    pub fn type_text(&mut self, file: &str, text: &str) {
        self.counter += 1;
        let mut document = json!({"uri": self.uri(file), "version": self.counter});
        if self
            .buffers
            .insert(file.to_owned(), (text.to_owned(), self.counter))
            .is_some()
        {
            let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
            self.notify("textDocument/didChange", &params);
        } else {
            document["languageId"] = json!("starlark");
            document["text"] = json!(text);
            self.notify("textDocument/didOpen", &json!({"textDocument": document}));
        }
    }

    #[track_caller]
    pub fn edit(&mut self, file: &str, old: &str, new: &str) {
        let text = self.text(file);
        assert!(text.contains(old), "{file} has no {old:?}");
        self.type_text(file, &text.replace(old, new));
    }

    pub fn close(&mut self, file: &str) {
        self.buffers.remove(file);
        self.notify("textDocument/didClose", &self.about(file));
    }

    /// The parameters of a request about all of a file.
    pub fn about(&self, file: &str) -> Value {
        let range =
            json!({"start": {"line": 0, "character": 0}, "end": {"line": 9999, "character": 0}});
        json!({"textDocument": {"uri": self.uri(file)}, "range": range, "context": {"diagnostics": []}})
    }

    /// The parameters of a request with the cursor at the `|` of `around`.
    #[track_caller]
    pub fn cursor(&self, file: &str, around: &str) -> Value {
        let text = self.text(file);
        let start = text
            .find(&around.replace('|', ""))
            .unwrap_or_else(|| panic!("{file} has no {around:?}"));
        let before = &text[..start + around.find('|').unwrap()];
        let character = self.length(before.rsplit('\n').next().unwrap());
        let mut params = self.about(file);
        params["position"] = json!({"line": before.matches('\n').count(), "character": character});
        params
    }

    fn length(&self, text: &str) -> usize {
        if self.counts_bytes {
            text.len()
        } else {
            text.encode_utf16().count()
        }
    }

    fn offset(&self, text: &str, position: &Value) -> usize {
        let number = |key: &str| usize::try_from(position[key].as_u64().unwrap()).unwrap();
        let start: usize = text
            .split_inclusive('\n')
            .take(number("line"))
            .map(str::len)
            .sum();
        let mut ends = (start..=text.len()).filter(|end| text.is_char_boundary(*end));
        let end = ends.find(|end| self.length(&text[start..*end]) == number("character"));
        // Diagnostics that are about to be replaced may point past a text that has since shrunk.
        end.unwrap_or(text.len())
    }

    /// A range as `file:line text`, with the line counted from 1.
    pub fn show_range(&self, file: &str, range: &Value) -> String {
        let text = self.text(file);
        let marked = &text[self.offset(&text, &range["start"])..self.offset(&text, &range["end"])];
        let line = range["start"]["line"].as_u64().unwrap() + 1;
        format!("{file}:{line} {marked}").trim_end().to_owned()
    }

    pub fn show_location(&self, location: &Value) -> String {
        self.show_range(&self.file(&location["uri"]), &location["range"])
    }

    /// A file's text after some edits.
    pub fn edited(&self, file: &str, edits: &[Value]) -> String {
        let mut text = self.text(file);
        for edit in edits.iter().rev() {
            let range = &edit["range"];
            let span = self.offset(&text, &range["start"])..self.offset(&text, &range["end"]);
            text.replace_range(span, edit["newText"].as_str().unwrap());
        }
        text
    }

    #[track_caller]
    pub fn hover(&mut self, file: &str, around: &str) -> String {
        let hover = self.request("textDocument/hover", &self.cursor(file, around));
        hover["contents"]["value"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    #[track_caller]
    pub fn definition(&mut self, file: &str, around: &str) -> String {
        match self.request("textDocument/definition", &self.cursor(file, around)) {
            Value::Null => String::new(),
            location => self.show_location(&location),
        }
    }

    #[track_caller]
    pub fn references(&mut self, file: &str, around: &str) -> Vec<String> {
        let found = self.request("textDocument/references", &self.cursor(file, around));
        items(&found)
            .iter()
            .map(|it| self.show_location(it))
            .collect()
    }

    /// Waits for the diagnostics of a buffer's present text, and shows them.
    #[track_caller]
    pub fn diagnostics(&mut self, file: &str) -> String {
        self.diagnostics_when(file, |_| true)
    }

    /// Waits until a buffer's diagnostics have a text, or with `None` until there are none.
    #[track_caller]
    pub fn expect(&mut self, file: &str, part: Option<&str>) -> String {
        self.diagnostics_when(file, |shown| {
            part.map_or(shown.is_empty(), |it| shown.contains(it))
        })
    }

    #[track_caller]
    fn diagnostics_when(&mut self, file: &str, holds: impl Fn(&str) -> bool) -> String {
        loop {
            let version = json!(self.buffers.get(file).map(|(_, version)| version));
            let current = self
                .published
                .get(file)
                .filter(|it| it["version"] == version);
            let shown = current.map(|it| self.show_diagnostics(file, items(&it["diagnostics"])));
            match shown.filter(|it| holds(it)) {
                Some(shown) => return shown,
                None => assert_eq!(self.receive(), None),
            }
        }
    }

    fn show_diagnostics(&self, file: &str, diagnostics: &[Value]) -> String {
        let mut lines = Vec::new();
        for diagnostic in diagnostics {
            let severity = if diagnostic["severity"] == 1 {
                "error"
            } else {
                "warning"
            };
            let code = diagnostic["code"].as_str().unwrap_or_default();
            lines.push(self.show_range(file, &diagnostic["range"]));
            let message = diagnostic["message"]
                .as_str()
                .unwrap()
                .replace('\n', "\n  ");
            lines.push(format!("  {severity}[{code}]: {message}"));
            for related in items(&diagnostic["relatedInformation"]) {
                let place = self.show_location(&related["location"]);
                lines.push(format!(
                    "  see {place}: {}",
                    related["message"].as_str().unwrap()
                ));
            }
        }
        lines.join("\n")
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}

/// The items of a result that is a list or null.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
