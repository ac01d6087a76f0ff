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

pub(super) struct Scheduler {
    workers: Workers,
    documents: Documents,
    /// The requests that wait, each with its id.
    requests: VecDeque<(Value, Question)>,
    /// The open files whose diagnostics may be out of date, the most urgent first.
    undiagnosed: IndexSet<Utf8PathBuf>,
    running: Option<Running>,
    /// The faults that have ended workers since the last change.
    fatal_faults: Vec<FatalFault>,
    hints: HintRefresh,
}

enum Job {
    Request(Value, Question),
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
            Self::Request(_, question) => question.clone(),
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
        self.requests.push_back((id, question));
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
        let Some(document) = self.documents.get_mut(&file) else {
            return;
        };
        document.edit(changes, version, self.workers.client.encoding);
        self.refuse_requests(
            LspErrorCodes::ContentModified,
            "a file has been edited since",
            |_| true,
        );
        self.buffer_changed(file);
    }

    pub(super) fn close(&mut self, file: &Utf8Path) {
        if let Some(document) = self.documents.remove(file) {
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
        if matches!(self.running_job(), Some(Job::Request(id, _)) if is_chosen(id)) {
            self.interrupt();
        }
        self.requests.retain(|(id, _)| {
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
            Job::Request(id, question) => self.requests.push_front((id, question)),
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
                Some(stuck) => self.workers.end(stuck.worker),
                None => self.interrupt(),
            }
        }
        while self.running.is_none() {
            let Some(job) = self.next_job() else {
                return self.hints.send_if_due();
            };
            self.start(job);
        }
    }

    fn next_job(&mut self) -> Option<Job> {
        if let Some((id, question)) = self.requests.pop_front() {
            return Some(Job::Request(id, question));
        }
        self.undiagnosed
            .retain(|file| self.documents.contains_key(file));
        self.undiagnosed.shift_remove_index(0).map(Job::Diagnose)
    }

    fn start(&mut self, job: Job) {
        let question = job.question();
        match self.workers.for_question(&question, &self.documents) {
            Ok(Some(worker)) => {
                self.workers
                    .tell(worker, &Order::Ask(question, self.fatal_faults.clone()));
                self.running = Some(Running {
                    worker,
                    job: Some(job),
                    since: Instant::now(),
                });
            }
            Ok(None) => self.finish(job, Value::Null),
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
        self.workers.end(worker);
        let Some(job) = self.take_job_of(worker) else {
            return;
        };
        match ending {
            // The next worker refuses that file, and so can answer all else.
            Ending::Fault(fault) if self.fatal_faults.iter().all(|it| it.work != fault.work) => {
                let why = fault.to_string();
                self.fatal_faults.push(fault);
                match job {
                    Job::Diagnose(_) if self.fatal_faults.len() == 1 => self.put_back(job),
                    _ => self.fail(job, &why),
                }
            }
            Ending::Fault(fault) => self.fail(job, &fault.to_string()),
            Ending::Unexplained(words) => {
                self.fail(job, &format!("bzlgen's worker has ended. {words}"))
            }
        }
    }

    fn finish(&mut self, job: Job, result: Value) {
        match job {
            Job::Request(id, _) => editor::respond(&id, Ok(result)),
            Job::Diagnose(file) => {
                if let Some(document) = self.documents.get_mut(&file) {
                    document.publish(result);
                }
            }
        }
    }

    fn fail(&mut self, job: Job, why: &str) {
        if let Job::Request(id, _) = &job {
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
