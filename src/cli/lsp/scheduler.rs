//! Decides what a worker does next, and what becomes of its answer.
//!
//! One job runs at a time. Requests go before diagnostics, since somebody waits for them. The answer
//! to a job that began before a change is never passed on.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use gen_lsp_types::{
    Diagnostic, DiagnosticSeverity, InlayHintRefreshRequest, LspErrorCodes, MessageType,
    ShowMessageNotification, ShowMessageParams, TextDocumentContentChangeEvent,
};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::documents::{Document, Documents};
use super::editor::{self, Refusal};
use super::workers::{Ending, WorkerId, Workers};
use crate::base::watch::FatalFault;
use crate::features::lsp::{Order, Question, Report, Topic};

/// How long diagnostics may keep a request waiting.
const TURN: Duration = Duration::from_millis(300);
/// How long a worker gets to heed a cancellation. One that does not is stuck in a builtin.
const GRACE: Duration = Duration::from_secs(2);
/// How many workers a request may outlive. Each may have taken the whole time that a file is allowed.
const MOST_RETRIES: usize = 4;

pub(super) struct Scheduler {
    workers: Workers,
    documents: Documents,
    requests: VecDeque<Request>,
    /// The open files whose diagnostics may be out of date, the most urgent first.
    undiagnosed: IndexSet<Utf8PathBuf>,
    running: Option<Running>,
    /// The faults that have ended workers during the present run of jobs. They are not kept longer,
    /// since no worker may be watching the files that caused them.
    fatal_faults: Vec<FatalFault>,
    hints: HintRefresh,
}

struct Request {
    id: Value,
    question: Question,
    /// For a search, the workspaces that are still to be asked. The last is next.
    unasked: Vec<Utf8PathBuf>,
    /// For a search, what the other workspaces have found.
    found: Vec<Value>,
}

enum Job {
    Request(Request),
    Diagnose(Utf8PathBuf),
}

struct Running {
    worker: WorkerId,
    /// The job, unless it has been cancelled.
    job: Option<Job>,
    /// When the job began, or else when it was cancelled.
    since: Instant,
}

/// An editor asks for new hints only in the file that is edited, unless it is told to.
struct HintRefresh {
    is_supported: bool,
    is_due: bool,
    sent: u64,
}

impl Job {
    fn question(&self) -> Question {
        match self {
            Self::Request(request) => request.question.clone(),
            Self::Diagnose(file) => Question::AboutFile(file.clone(), Topic::Diagnostics),
        }
    }
}

impl Scheduler {
    pub(super) fn new(workers: Workers, refreshes_hints: bool) -> Self {
        Self {
            workers,
            documents: Documents::new(),
            requests: VecDeque::new(),
            undiagnosed: IndexSet::new(),
            running: None,
            fatal_faults: Vec::new(),
            hints: HintRefresh {
                is_supported: refreshes_hints,
                is_due: false,
                sent: 0,
            },
        }
    }

    pub(super) fn ask(&mut self, id: Value, question: Question) {
        let unasked = match question {
            Question::Symbols(_) => self.workers.roots_in_use(),
            Question::AboutFile(..) => Vec::new(),
        };
        self.requests.push_back(Request {
            id,
            question,
            unasked,
            found: Vec::new(),
        });
    }

    pub(super) fn open(&mut self, file: Utf8PathBuf, document: Document) {
        self.documents.insert(file.clone(), document);
        self.buffer_changed(file);
    }

    pub(super) fn edit(
        &mut self,
        file: Utf8PathBuf,
        changes: Vec<TextDocumentContentChangeEvent>,
        version: i32,
    ) {
        let Some(mut document) = self.documents.shift_remove(&file) else {
            return;
        };
        document.edit(changes, version, self.workers.client.encoding);
        self.documents.insert(file.clone(), document);
        self.refuse_requests(
            LspErrorCodes::ContentModified,
            "a file has been edited since",
            |_| true,
        );
        self.buffer_changed(file);
    }

    pub(super) fn close(&mut self, file: &Utf8Path) {
        if let Some(document) = self.documents.shift_remove(file) {
            document.close();
            self.buffer_changed(file.to_owned());
            self.workers.end_unused(&self.documents);
        }
    }

    fn buffer_changed(&mut self, file: Utf8PathBuf) {
        self.files_changed();
        let text = self.documents.get(&file).map(|it| it.text.clone());
        self.workers.tell_all(&Order::Buffer(file.clone(), text));
        self.undiagnosed.shift_insert(0, file);
    }

    fn files_changed(&mut self) {
        self.interrupt();
        self.fatal_faults.clear();
        self.workers.forget_routes();
        self.hints.is_due = true;
        self.diagnose_all();
    }

    pub(super) fn diagnose_all(&mut self) {
        self.undiagnosed.extend(self.documents.keys().cloned());
    }

    /// Answers the chosen requests with an error, whether they wait or run.
    pub(super) fn refuse_requests(
        &mut self,
        code: LspErrorCodes,
        why: &str,
        is_chosen: impl Fn(&Value) -> bool,
    ) {
        if matches!(self.running_job(), Some(Job::Request(request)) if is_chosen(&request.id)) {
            self.interrupt();
        }
        self.requests.retain(|Request { id, .. }| {
            if is_chosen(id) {
                editor::respond(id, Err(Refusal::new(code, why)));
            }
            !is_chosen(id)
        });
    }

    fn running_job(&self) -> Option<&Job> {
        self.running.as_ref()?.job.as_ref()
    }

    /// Cancels the running job, and puts it back to be done again.
    fn interrupt(&mut self) {
        if let Some(running) = &mut self.running
            && let Some(job) = running.job.take()
        {
            running.since = Instant::now();
            self.workers.tell(running.worker, &Order::Cancel);
            self.put_back(job);
        }
    }

    fn put_back(&mut self, job: Job) {
        match job {
            Job::Request(request) => self.requests.push_front(request),
            Job::Diagnose(file) => _ = self.undiagnosed.insert(file),
        }
    }

    /// How long the running job may go on, unless it may take its time.
    pub(super) fn patience(&self) -> Option<Duration> {
        let running = self.running.as_ref()?;
        let allowed = match running.job {
            None => GRACE,
            Some(Job::Diagnose(_)) if !self.requests.is_empty() => TURN,
            Some(_) => return None,
        };
        Some(allowed.saturating_sub(running.since.elapsed()))
    }

    /// Stops a job that has had its time, and starts the next if none is running.
    pub(super) fn advance(&mut self) {
        if self.patience() == Some(Duration::ZERO) {
            match self.running.take_if(|running| running.job.is_none()) {
                Some(stuck) => _ = self.workers.end(stuck.worker),
                None => self.interrupt(),
            }
        }
        while self.running.is_none() {
            let Some(job) = self.next_job() else {
                self.fatal_faults.clear();
                return self.hints.send_if_due();
            };
            self.start(job);
        }
    }

    fn next_job(&mut self) -> Option<Job> {
        if let Some(request) = self.requests.pop_front() {
            return Some(Job::Request(request));
        }
        self.undiagnosed
            .retain(|file| self.documents.contains_key(file));
        self.undiagnosed.shift_remove_index(0).map(Job::Diagnose)
    }

    fn start(&mut self, job: Job) {
        let question = job.question();
        let root = match (&job, &question) {
            (_, Question::AboutFile(file, _)) => self.workers.root_for(file),
            (Job::Request(search), _) => search.unasked.last().cloned(),
            (Job::Diagnose(_), _) => None,
        };
        let Some(root) = root else {
            return self.finish(job, Value::Null);
        };
        match self.workers.of_root(root, &self.documents) {
            Ok(worker) => {
                self.workers
                    .tell(worker, &Order::Ask(question, self.fatal_faults.clone()));
                self.running = Some(Running {
                    worker,
                    job: Some(job),
                    since: Instant::now(),
                });
            }
            Err(error) => self.fail(job, &format!("cannot start a worker: {error}")),
        }
    }

    /// The job of a worker that has stopped working on it, if its outcome is still wanted.
    fn take_job_of(&mut self, worker: WorkerId) -> Option<Job> {
        self.running
            .take_if(|running| running.worker == worker)?
            .job
    }

    pub(super) fn hear(&mut self, worker: WorkerId, report: Report) {
        match report {
            Report::Answer(result) => {
                if let Some(job) = self.take_job_of(worker) {
                    self.finish(job, result);
                }
            }
            Report::ForeignFile => match self.take_job_of(worker) {
                Some(job) if self.workers.pass_on(worker, &job.question()) => self.put_back(job),
                Some(job) => self.finish(job, Value::Null),
                None => {}
            },
            Report::DiskChanged => self.files_changed(),
            Report::Warning(message) => {
                editor::notify::<ShowMessageNotification>(ShowMessageParams::new(
                    MessageType::Warning,
                    message,
                ));
            }
        }
    }

    /// Takes the news that a worker has ended by itself.
    pub(super) fn bury(&mut self, worker: WorkerId, ending: Ending) {
        if self.workers.end(worker) && self.running.is_none() {
            // This starts another, which takes over watching the disk.
            self.diagnose_all();
        }
        let Some(job) = self.take_job_of(worker) else {
            return;
        };
        match ending {
            Ending::Fault(fault) => {
                let is_new = self.fatal_faults.iter().all(|it| it.work != fault.work);
                let has_time = matches!(job, Job::Diagnose(_))
                    || (self.requests.is_empty() && self.fatal_faults.len() < MOST_RETRIES);
                if is_new && has_time {
                    // The next worker refuses that file, and so gets further.
                    self.put_back(job);
                } else {
                    self.fail(job, &fault.to_string());
                }
                self.fatal_faults.push(fault);
            }
            Ending::Unexplained(words) => {
                self.fail(job, &format!("bzlgen's worker has ended. {words}"));
            }
        }
    }

    fn finish(&mut self, job: Job, result: Value) {
        match job {
            Job::Request(request) if request.unasked.is_empty() => {
                editor::respond(&request.id, Ok(result));
            }
            Job::Request(mut search) => {
                search.unasked.pop();
                search
                    .found
                    .extend(result.as_array().into_iter().flatten().cloned());
                if search.unasked.is_empty() {
                    editor::respond(&search.id, Ok(search.found.into()));
                } else {
                    self.requests.push_front(search);
                }
            }
            Job::Diagnose(file) => {
                if let Some(document) = self.documents.get_mut(&file) {
                    document.publish(result);
                }
            }
        }
    }

    fn fail(&mut self, job: Job, why: &str) {
        if let Job::Request(Request { id, .. }) = &job {
            return editor::respond(id, Err(Refusal::new(LspErrorCodes::RequestFailed, why)));
        }
        let diagnostic = Diagnostic {
            severity: Some(DiagnosticSeverity::Error),
            source: Some("bzlgen".to_owned()),
            message: why.trim_end().to_owned().into(),
            ..Diagnostic::default()
        };
        self.finish(job, json!([diagnostic]));
    }
}

impl HintRefresh {
    fn send_if_due(&mut self) {
        if std::mem::take(&mut self.is_due) && self.is_supported {
            self.sent += 1;
            editor::request::<InlayHintRefreshRequest>(self.sent);
        }
    }
}
