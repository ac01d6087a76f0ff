//! The server's workers, one for each workspace in use, and which of them a file belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::Sender;
use std::{env, thread};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use super::documents::Documents;
use super::server::Event;
use crate::base::watch::FatalFault;
use crate::cli::guard;
use crate::features::lsp::{Client, Order, Question, Setup};
use crate::workspace::Root;

/// A number that no other worker has had, so that a late report is not taken for a successor's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WorkerId(u64);

pub(super) enum Ending {
    Fault(FatalFault),
    /// The worker gave no cause, as when the system kills it. This is its standard error.
    Unexplained(String),
}

pub(super) struct Workers {
    pub(super) client: Client,
    /// The workspaces of the editor's folders.
    editor_roots: Vec<Utf8PathBuf>,
    /// The other workspaces that have turned out to be no repositories of those, since the last
    /// change to a file.
    separate_roots: BTreeSet<Utf8PathBuf>,
    live: BTreeMap<WorkerId, Worker>,
    started: u64,
    events: Sender<Event>,
}

struct Worker {
    root: Utf8PathBuf,
    process: Child,
}

impl Workers {
    pub(super) fn new(
        client: Client,
        editor_roots: Vec<Utf8PathBuf>,
        events: Sender<Event>,
    ) -> Self {
        Self {
            client,
            editor_roots,
            separate_roots: BTreeSet::new(),
            live: BTreeMap::new(),
            started: 0,
            events,
        }
    }

    /// The workspace to ask about a file. One of the editor's comes first, since the file may be in
    /// a repository of it, whose labels make sense only there.
    pub(super) fn root_for(&self, file: &Utf8Path) -> Option<Utf8PathBuf> {
        let nearest = Root::around(file).map(Utf8Path::to_owned);
        if nearest
            .as_ref()
            .is_some_and(|it| self.separate_roots.contains(it))
        {
            return nearest;
        }
        let around = self
            .editor_roots
            .iter()
            .filter(|root| file.starts_with(root));
        let innermost = around.max_by_key(|root| root.as_str().len());
        let oldest = || self.live.values().next().map(|worker| &worker.root);
        let root = innermost.or(self.editor_roots.first()).or_else(oldest);
        root.cloned().or(nearest)
    }

    /// Call this after a change, which may have made one workspace a repository of another.
    pub(super) fn forget_routes(&mut self) {
        self.separate_roots.clear();
    }

    /// The workspaces of the editor's folders, and the others in which a file is open.
    pub(super) fn roots_in_use(&self) -> Vec<Utf8PathBuf> {
        let served = self.live.values().map(|worker| &worker.root);
        let roots: BTreeSet<_> = served.chain(&self.editor_roots).collect();
        roots.into_iter().rev().cloned().collect()
    }

    /// Takes the news that a worker does not know a file. Returns whether another may.
    pub(super) fn pass_on(&mut self, worker: WorkerId, question: &Question) -> bool {
        let Question::AboutFile(file, _) = question else {
            return false;
        };
        let is_another =
            |root: &&Utf8Path| self.live.get(&worker).is_some_and(|it| it.root != *root);
        let nearest = Root::around(file).filter(is_another);
        nearest.is_some_and(|root| self.separate_roots.insert(root.to_owned()))
    }

    /// The worker of a workspace, which is started if need be.
    pub(super) fn of_root(
        &mut self,
        root: Utf8PathBuf,
        documents: &Documents,
    ) -> io::Result<WorkerId> {
        match self.live.iter().find(|(_, worker)| worker.root == root) {
            Some((id, _)) => Ok(*id),
            None => self.start(root, documents),
        }
    }

    fn start(&mut self, root: Utf8PathBuf, documents: &Documents) -> io::Result<WorkerId> {
        let process = Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .arg("--worker")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        self.started += 1;
        let id = WorkerId(self.started);
        let mut worker = Worker { root, process };
        let reports = worker.process.stdout.take().expect("it is piped");
        let errors = worker.process.stderr.take().expect("it is piped");
        let events = self.events.clone();
        thread::Builder::new().spawn(move || listen(id, reports, errors, &events))?;
        worker.tell(&Setup {
            root: worker.root.clone(),
            client: self.client,
        });
        for (file, document) in documents {
            worker.tell(&Order::Buffer(file.clone(), Some(document.text.clone())));
        }
        self.live.insert(id, worker);
        Ok(id)
    }

    pub(super) fn tell(&mut self, worker: WorkerId, order: &Order) {
        if let Some(worker) = self.live.get_mut(&worker) {
            worker.tell(order);
        }
    }

    pub(super) fn tell_all(&mut self, order: &Order) {
        self.live.values_mut().for_each(|worker| worker.tell(order));
    }

    /// Ends a worker, and returns whether it was still in use.
    pub(super) fn end(&mut self, worker: WorkerId) -> bool {
        self.live.remove(&worker).is_some()
    }

    /// Ends the workers of the separate workspaces in which no file is open.
    pub(super) fn end_unused(&mut self, documents: &Documents) {
        let nearest = documents.keys().filter_map(|file| Root::around(file));
        let used: BTreeSet<_> = nearest
            .chain(self.editor_roots.iter().map(|it| &**it))
            .collect();
        self.live.retain(|_, worker| used.contains(&*worker.root));
    }
}

impl Worker {
    fn tell(&mut self, message: &impl Serialize) {
        let line = serde_json::to_string(message).expect("an order is plain data") + "\n";
        if let Some(orders) = &mut self.process.stdin {
            // If the worker is gone, its listener says so.
            let _ = orders.write_all(line.as_bytes());
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A worker writes no file, so it may be ended at any point.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Passes on a worker's reports, and then how it ended. It writes to standard error only as it ends.
fn listen(id: WorkerId, reports: impl Read, errors: impl Read, events: &Sender<Event>) {
    for line in BufReader::new(reports).lines().map_while(Result::ok) {
        if let Ok(report) = serde_json::from_str(&line) {
            let _ = events.send(Event::Report(id, report));
        }
    }
    let words = io::read_to_string(errors).unwrap_or_default();
    let ending = guard::fault_in(&words).map_or(Ending::Unexplained(words), Ending::Fault);
    let _ = events.send(Event::WorkerEnded(id, ending));
}
