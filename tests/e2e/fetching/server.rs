//! An HTTP server on loopback that serves a folder, and misbehaves when told to.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use camino::{Utf8Path, Utf8PathBuf};

pub enum Mishap {
    Status(u16),
    Redirect(String),
    /// Half of the file is sent, and then the connection is closed.
    Cut,
    /// Half of the file is sent, and then nothing.
    Stall,
}

#[derive(Default)]
struct State {
    /// The head of each request so far.
    requests: Vec<String>,
    mishaps: BTreeMap<String, VecDeque<Mishap>>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn of(folder: &Utf8Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let folder = folder.to_owned();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                let folder = folder.clone();
                thread::spawn(move || answer(&stream, &folder, &state));
            }
        });
        Self { url, state }
    }

    /// Lets the next requests for a path go wrong, one for each mishap.
    pub fn plan(&self, path: &str, mishaps: impl IntoIterator<Item = Mishap>) {
        let mut state = self.state.lock().unwrap();
        state
            .mishaps
            .insert(path.to_owned(), mishaps.into_iter().collect());
    }

    /// The heads of the requests since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    pub fn was_asked_for(&self, path: &str) -> bool {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .any(|it| it.contains(path))
    }
}

fn answer(
    mut stream: &TcpStream,
    folder: &Utf8PathBuf,
    state: &Mutex<State>,
) -> std::io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head = lines
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n");
    let path = head
        .split([' ', '?'])
        .nth(1)
        .unwrap_or("")
        .trim_start_matches('/')
        .to_owned();
    let mut state = state.lock().unwrap();
    state.requests.push(head);
    let mishap = state.mishaps.get_mut(&path).and_then(VecDeque::pop_front);
    drop(state);
    let file = fs::read(folder.join(path));
    let (status, location) = match &mishap {
        Some(Mishap::Status(status)) => (*status, String::new()),
        Some(Mishap::Redirect(url)) => (302, format!("Location: {url}\r\n")),
        _ => (if file.is_ok() { 200 } else { 404 }, String::new()),
    };
    let body = file.ok().filter(|_| status == 200).unwrap_or_default();
    write!(
        stream,
        "HTTP/1.1 {status} X\r\n{location}Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    )?;
    let is_half = matches!(mishap, Some(Mishap::Cut | Mishap::Stall));
    stream.write_all(&body[..if is_half { body.len() / 2 } else { body.len() }])?;
    if matches!(mishap, Some(Mishap::Stall)) {
        thread::sleep(Duration::from_mins(1));
    }
    Ok(())
}
