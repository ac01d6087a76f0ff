//! Runs a build's commands in order, here or in its container.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use camino::Utf8Path;

use super::builds::Build;
use super::steps::{Bazel, Stage, Step, shell_line};
use super::variables::{Piece, fill, pieces};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::system::{Ending, Supervisor};

/// Bazel's status for a command line that it does not understand.
const BAD_COMMAND_LINE: u8 = 2;
/// Bazel's status for a `bazel test` that built everything, but found no test.
const NO_TEST: u8 = 4;
/// Variables that name the folder of a CI service's checkouts, which a container needs too.
const MOUNTED_VARIABLES: [&str; 2] = ["GITHUB_WORKSPACE", "KOKORO_ARTIFACTS_DIR"];

/// The program that runs containers, and the user's own arguments for its `run`.
pub(crate) struct Engine<'a> {
    pub(crate) program: &'a str,
    pub(crate) arguments: &'a [String],
}

pub(crate) struct Retries {
    pub(crate) attempts: u32,
    pub(crate) delay: Duration,
}

pub(crate) enum Event {
    /// A command starts, given as a shell line.
    Started(String),
    Problem(Diagnostic),
}

/// A build's commands, ready to run.
pub(crate) struct Plan<'a> {
    root: &'a Utf8Path,
    steps: Vec<Step>,
    /// The command that runs last, however the steps end.
    cleanup: Option<Vec<String>>,
    may_find_no_test: bool,
}

impl<'a> Plan<'a> {
    /// Fills in every variable now, so that a missing one stops the build before its first command.
    pub(crate) fn new(
        build: &Build,
        bazel: &Bazel,
        root: &'a Utf8Path,
        engine: Option<&Engine>,
    ) -> Result<Self> {
        let written = build.steps(bazel);
        let mut steps = written.clone();
        for word in steps.iter_mut().flat_map(|step| &mut step.argv) {
            *word = fill(word)?;
        }
        let mut plan = Self {
            root,
            steps,
            cleanup: None,
            may_find_no_test: build.may_find_no_test,
        };
        if let Some(engine) = engine {
            let Some(image) = &build.container else {
                let message = format!("build `{}` declares no `container` to run in", build.name);
                return Err(Diagnostic::error(message));
            };
            let words = written.iter().flat_map(|step| &step.argv);
            let names = words.flat_map(|it| pieces(it)).filter_map(|it| match it {
                Piece::Variable(name) => Some(name),
                Piece::Text(_) => None,
            });
            plan.contain(engine, image, &names.collect())?;
        }
        Ok(plan)
    }

    /// Moves all steps into one container, so that they share what set-up installs and what Bazel
    /// fetches.
    fn contain(&mut self, engine: &Engine, image: &str, variables: &BTreeSet<&str>) -> Result<()> {
        let name = format!("bzlgen-ci-{}", std::process::id());
        let command = |words: &[&str]| -> Vec<String> {
            let words = [engine.program].into_iter().chain(words.iter().copied());
            words.map(str::to_owned).collect()
        };
        for step in &mut self.steps {
            step.argv = [command(&["exec", &name]), std::mem::take(&mut step.argv)].concat();
        }
        let mut folders = BTreeSet::from([self.root.to_string()]);
        for variable in MOUNTED_VARIABLES {
            if variables.contains(variable) {
                folders.insert(fill(&format!("${variable}"))?);
            }
        }
        let mut start = command(&["run", "--detach", "--rm", "--init", "--name", &name]);
        start.extend(folders.iter().map(|it| format!("--volume={it}:{it}")));
        start.push(format!("--workdir={}", self.root));
        start.extend(variables.iter().map(|variable| format!("--env={variable}")));
        start.extend(engine.arguments.iter().cloned());
        start.extend(["--entrypoint=tail", image, "-f", "/dev/null"].map(str::to_owned));
        self.steps.insert(0, Step::setup(start));
        self.cleanup = Some(command(&["rm", "--force", &name]));
        Ok(())
    }

    /// The commands as shell lines.
    pub(crate) fn script(&self) -> Result<String> {
        let commands = self.steps.iter().map(|it| &it.argv).chain(&self.cleanup);
        commands.map(|argv| Ok(line(argv)? + "\n")).collect()
    }

    /// Runs the steps until one fails, and returns its exit status.
    pub(crate) fn run(&self, retries: &Retries, notify: &dyn Fn(Event)) -> Result<u8> {
        let mut runner = Runner {
            root: self.root,
            supervisor: Supervisor::new()
                .map_err(|error| Diagnostic::error(format!("cannot watch for signals: {error}")))?,
            notify,
        };
        let status = runner.steps(self, retries);
        if let Some(cleanup) = &self.cleanup
            && let Err(error) = runner.command(cleanup)
            && status.is_ok()
        {
            notify(Event::Problem(error));
        }
        status
    }
}

struct Runner<'a> {
    root: &'a Utf8Path,
    supervisor: Supervisor,
    notify: &'a dyn Fn(Event),
}

impl Runner<'_> {
    fn steps(&mut self, plan: &Plan, retries: &Retries) -> Result<u8> {
        for step in &plan.steps {
            let ending = match step.stage {
                Stage::Prefetch => self.with_retries(&step.argv, retries)?,
                _ => self.command(&step.argv)?,
            };
            let problem = match ending {
                Ending::Exited(0) => continue,
                Ending::Exited(NO_TEST) if step.stage == Stage::Build && plan.may_find_no_test => {
                    let message = "Bazel found no test to run among the affected targets";
                    (self.notify)(Event::Problem(Diagnostic::warning(message)));
                    continue;
                }
                Ending::Exited(BAD_COMMAND_LINE) if step.stage == Stage::Profile => {
                    let warning = Diagnostic::warning("the build passed, but Bazel did not analyse its profile")
                        .help("Bazel 9 has no `analyze-profile`; name the version in .bazelversion to leave it out");
                    (self.notify)(Event::Problem(warning));
                    continue;
                }
                Ending::Exited(status) => {
                    format!("`{}` failed with exit status {status}", step.argv[0])
                }
                Ending::Signalled { signal, .. } => {
                    format!("the build was stopped by signal {signal}")
                }
            };
            (self.notify)(Event::Problem(Diagnostic::error(problem)));
            return Ok(ending.status());
        }
        Ok(0)
    }

    fn with_retries(&mut self, argv: &[String], retries: &Retries) -> Result<Ending> {
        for attempt in 1..retries.attempts {
            let ending = self.command(argv)?;
            let Ending::Exited(status @ 1..) = ending else {
                return Ok(ending);
            };
            (self.notify)(Event::Problem(Diagnostic::warning(format!(
                "prefetch attempt {attempt} of {} failed with exit status {status}; trying again in {} s",
                retries.attempts,
                retries.delay.as_secs()
            ))));
            if let Some(interruption) = self.supervisor.pause(retries.delay) {
                return Ok(interruption);
            }
        }
        self.command(argv)
    }

    fn command(&mut self, argv: &[String]) -> Result<Ending> {
        (self.notify)(Event::Started(line(argv)?));
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).current_dir(self.root);
        let ending = self.supervisor.run(&mut command);
        ending.map_err(|error| Diagnostic::error(format!("cannot run `{}`: {error}", argv[0])))
    }
}

fn line(argv: &[String]) -> Result<String> {
    shell_line(argv.iter().map(|word| vec![Piece::Text(word)]))
}
