//! A worker's life: it keeps one workspace open, and opens it anew when a change calls for that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::project::Project;
use super::source::Source;
use super::text::Text;
use super::{Client, Order, Question, Report, Setup, Topic};
use super::{completion, definition, diagnostics, fixes, hints, hover, references, symbols};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths;
use crate::base::tree::LiveFiles;
use crate::base::version::Version;
use crate::base::watch::FatalFault;
use crate::interp::{self, Control};
use crate::workspace::{Options, Root, Workspace};

const SHORTEST_REST: Duration = Duration::from_millis(500);
/// The watcher rests this many times as long as its last look took, so that it costs little in a
/// workspace of any size.
const REST_PER_LOOK: u32 = 100;

/// What outlives each opening of the workspace.
pub(crate) struct Session {
    /// The workspace's root, as the editor spells it.
    pub(super) root: Utf8PathBuf,
    pub(super) client: Client,
    pub(crate) control: Arc<Control>,
    options: Options,
    report: fn(&Report),
    files: LiveFiles,
    /// The text of each open file, by its path as the editor spells it.
    buffers: Mutex<BTreeMap<Utf8PathBuf, Arc<str>>>,
    /// The canonical name of each repository that has been found, by its folder.
    repo_folders: Mutex<BTreeMap<Utf8PathBuf, &'static str>>,
    warnings_given: Mutex<BTreeSet<String>>,
}

impl Session {
    pub(crate) fn new(setup: Setup, options: Options, report: fn(&Report)) -> Self {
        Self {
            root: setup.root,
            client: setup.client,
            control: Arc::default(),
            options,
            report,
            files: LiveFiles::default(),
            buffers: Mutex::default(),
            repo_folders: Mutex::default(),
            warnings_given: Mutex::default(),
        }
    }

    /// Reports each change on disk, whether or not the editor tells of it.
    pub(crate) fn watch_disk(&self) -> ! {
        loop {
            let start = Instant::now();
            self.look_at_disk();
            thread::sleep(SHORTEST_REST.max(start.elapsed() * REST_PER_LOOK));
        }
    }

    fn look_at_disk(&self) -> bool {
        let has_changed = self.files.look_at_disk();
        if has_changed {
            (self.report)(&Report::DiskChanged);
        }
        has_changed
    }

    /// Answers questions until there are no more orders.
    pub(crate) fn serve(&self, orders: &Receiver<Order>) -> Option<()> {
        let mut question = self.next_question(orders)?;
        loop {
            self.files.start_afresh();
            let opened = self.open(None);
            let mut project = opened.as_ref().map(|workspace| self.begin(workspace));
            loop {
                (self.report)(&match &project {
                    Ok(project) => self.answer(project, &question),
                    Err(error) => self.answer_without_workspace(error, &question),
                });
                question = self.next_question(orders)?;
                let outdated = self.files.take_outdated();
                let is_current = outdated.is_empty()
                    || project
                        .as_mut()
                        .is_ok_and(|it| it.catch_up(&outdated).is_some());
                if !is_current {
                    break;
                }
            }
        }
    }

    fn next_question(&self, orders: &Receiver<Order>) -> Option<Question> {
        loop {
            match orders.recv().ok()? {
                Order::Buffer(file, text) => self.set_buffer(&file, text),
                Order::Ask(question, faults) => {
                    self.prepare_for_question(faults);
                    return Some(question);
                }
                // Whoever passes the orders on has told `control`.
                Order::Cancel => {}
            }
        }
    }

    fn set_buffer(&self, file: &Utf8Path, text: Option<Arc<str>>) {
        let mut buffers = self.buffers.lock().unwrap();
        let text = if let Some(text) = text {
            buffers.insert(file.to_owned(), text.clone());
            Some(text)
        } else {
            buffers.remove(file);
            // The file may still be open under the name of a link.
            let real = paths::real_so_far(file);
            let twin = buffers
                .iter()
                .find(|(it, _)| paths::real_so_far(it) == real);
            twin.map(|(_, text)| text.clone())
        };
        self.files.set_buffer(file, text);
    }

    fn prepare_for_question(&self, mut faults: Vec<FatalFault>) {
        // The change may have mended them.
        if self.look_at_disk() {
            faults.clear();
        }
        self.control.set_fatal_faults(faults);
    }

    /// Opens the workspace, as the given Bazel would if there is one.
    pub(super) fn open(&self, version: Option<Version>) -> Result<Workspace> {
        let root = Root {
            folder: String::new(),
            ..Root::find(Some(&self.root))?
        };
        let options = Options {
            version: version.or(self.options.version),
            ..self.options.clone()
        };
        let tree = self.files.tree(&root.path);
        interp::open_tree(&options, root, tree)
    }

    fn begin<'a>(&'a self, workspace: &'a Workspace) -> Project<'a> {
        for path in workspace.signs_of_fetching() {
            self.files.add_landmark(path);
        }
        let unplaced = workspace
            .warnings
            .iter()
            .filter(|it| it.location().is_none());
        unplaced.for_each(|warning| self.warn(diagnostics::message(warning)));
        Project::new(self, workspace)
    }

    /// Tells the user something, unless they have been told it before.
    pub(super) fn warn(&self, message: String) {
        if self.warnings_given.lock().unwrap().insert(message.clone()) {
            (self.report)(&Report::Warning(message));
        }
    }

    pub(super) fn open_files(&self) -> BTreeSet<Utf8PathBuf> {
        self.buffers.lock().unwrap().keys().cloned().collect()
    }

    /// The canonical names of the repositories that have been seen to hold a file.
    pub(super) fn repos_around(&self, file: &Utf8Path) -> Vec<&'static str> {
        let folders = self.repo_folders.lock().unwrap();
        let names = file.ancestors().filter_map(|folder| folders.get(folder));
        names.copied().collect()
    }

    fn answer(&self, project: &Project, question: &Question) -> Report {
        let report = match question {
            Question::Symbols(query) => Report::Answer(json!(symbols::search(project, query))),
            Question::AboutFile(file, topic) => match project.locate(file) {
                Some((repo, path)) => {
                    let source = project.source_at(repo, path);
                    Report::Answer(source.map_or(Value::Null, |it| about(project, &it, *topic)))
                }
                None => Report::ForeignFile,
            },
        };
        let repos = project.workspace.known_repos().into_iter();
        let folders = repos.filter_map(|it| Some((it.folder.clone()?, it.name.canonical())));
        self.repo_folders.lock().unwrap().extend(folders);
        report
    }

    /// Shows the error in each open file. That also says why other questions get no answer.
    fn answer_without_workspace(&self, error: &Diagnostic, question: &Question) -> Report {
        let Question::AboutFile(file, topic) = question else {
            return Report::Answer(Value::Null);
        };
        if Root::around(file) != Some(&self.root) {
            return Report::ForeignFile;
        }
        let tree = self.files.tree(&paths::real_so_far(&self.root));
        let text =
            |path: &str| Text::new(tree.read(path).unwrap_or_default(), self.client.encoding);
        Report::Answer(match topic {
            Topic::Diagnostics => json!([diagnostics::of_opening(error, &self.root, file, text)]),
            _ => Value::Null,
        })
    }
}

fn about(project: &Project, source: &Source, topic: Topic) -> Value {
    let text = &source.text;
    match topic {
        Topic::Diagnostics => json!(diagnostics::of_file(project, source)),
        Topic::Hover(at) => json!(hover::at(project, source, text.offset(at))),
        Topic::Definition(at) => json!(definition::at(project, source, text.offset(at))),
        Topic::References {
            at,
            with_declaration,
        } => json!(references::at(
            project,
            source,
            text.offset(at),
            with_declaration
        )),
        Topic::Completion(at) => json!(completion::at(project, source, text.offset(at))),
        Topic::Outline => json!(symbols::outline(project, source)),
        Topic::Hints(range) => json!(hints::within(project, source, range)),
        Topic::Fixes(range) => json!(fixes::within(project, source, range)),
    }
}
