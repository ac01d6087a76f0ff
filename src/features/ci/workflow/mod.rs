//! Checks GitHub workflows against the builds that they are meant to run.

mod expression;
mod matrix;
mod placement;
mod refs;
mod script;
mod shell;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::BTreeSet;

use self::expression::Context;
pub(super) use self::expression::UNKNOWN;
use self::placement::{disagreements, without_runner};
pub(super) use self::script::BazelCall;
use self::script::Call;
use self::yaml::{Node, Value};
use super::builds::{Build, Builds};
use crate::base::diagnostic::{Diagnostic, Result};

/// GitHub's own limit on workflows that call workflows.
const DEEPEST_CALL: usize = 10;

/// What the workflows hold.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) findings: Vec<Diagnostic>,
    pub(super) calls: Vec<BazelCall>,
    /// The paths of the scripts and local actions that steps may run.
    pub(super) programs: BTreeSet<String>,
    /// Descriptions of the steps and jobs that could not be followed.
    pub(super) gaps: Vec<String>,
}

/// Checks `files`, each a name and its text. Every build of `expected` must have a job.
pub(super) fn check(builds: &Builds, expected: &[&Build], files: &[(String, String)]) -> Reading {
    let mut workflows = Vec::new();
    let mut reading = Reading::default();
    for (name, text) in files {
        match read(name, text) {
            Ok(workflow) => workflows.push(workflow),
            Err(error) => {
                reading.gaps.push(error.message().to_owned());
                reading.findings.push(error);
            }
        }
    }
    let mut checker = Checker {
        builds,
        workflows: &workflows,
        is_complete: reading.findings.is_empty(),
        reading,
        run: BTreeSet::new(),
        calls: Vec::new(),
    };
    for workflow in &workflows {
        refs::check(workflow, &mut checker.reading.findings);
        let mut jobs = workflows.iter().flat_map(jobs);
        if !jobs.any(|(_, job)| calls(job, workflow)) {
            checker.workflow(workflow, None);
        }
    }
    let findings = &mut checker.reading.findings;
    findings.sort_by_key(|it| {
        it.location()
            .map(|at| (at.file.clone(), at.line, at.column))
    });
    for build in expected
        .iter()
        .filter(|it| !checker.run.contains(&*it.name))
    {
        let message = format!("no job runs build `{}`", build.name);
        let finding = if checker.is_complete {
            Diagnostic::error(message)
                .help("if another service runs it, pick the builds to expect with `--group`")
        } else {
            Diagnostic::warning(message).note("a job that could not be followed may run it")
        };
        let place = builds.place(&build.name);
        findings.push(finding.found_by("build-not-run").at(place));
    }
    checker.reading
}

fn read(name: &str, text: &str) -> Result<Node> {
    let workflow = Node::parse(name, text)?;
    if jobs(&workflow).is_empty() {
        let message = format!("`{name}` is not a workflow: it has no `jobs`");
        return Err(Diagnostic::error(message).at(workflow.location()));
    }
    Ok(workflow)
}

fn jobs(workflow: &Node) -> &[(String, Node)] {
    workflow.entries_at("jobs")
}

/// The path in a `uses` that names a file of this repository.
fn own_path(uses: &str) -> Option<&str> {
    uses.strip_prefix("./").or(uses.strip_prefix("$/"))
}

/// Whether `job` calls `workflow`. A repository's workflows lie in one folder, so names suffice.
fn calls(job: &Node, workflow: &Node) -> bool {
    let name = workflow.source.name.rsplit(['/', '\\']).next();
    let path = job.text_at("uses").and_then(own_path);
    path.is_some_and(|path| path.rsplit('/').next() == name)
}

struct Checker<'a> {
    builds: &'a Builds,
    workflows: &'a [Node],
    reading: Reading,
    /// The builds that some job runs.
    run: BTreeSet<&'a str>,
    /// Whether it is known what every job runs.
    is_complete: bool,
    /// The called workflows that are being followed.
    calls: Vec<&'a str>,
}

impl<'a> Checker<'a> {
    /// Adds a finding once, although each combination of a matrix may meet it again.
    fn report(&mut self, finding: Diagnostic) {
        if !self.reading.findings.contains(&finding) {
            self.reading.findings.push(finding);
        }
    }

    fn workflow(&mut self, workflow: &Node, inputs: Option<Node>) {
        let mut context = Context {
            inputs,
            ..Context::default()
        }
        .within(workflow);
        for (name, job) in jobs(workflow) {
            let Some(matrix) = job.get("strategy").and_then(|it| it.get("matrix")) else {
                context.matrix = None;
                // A strategy that is computed may have a matrix.
                if job.text_at("strategy").is_none()
                    && let Some(error) = without_runner(name, job, &context)
                {
                    self.report(error);
                }
                self.job(name, job, workflow, &context);
                continue;
            };
            if let Some(warning) = matrix::unguarded(name, job, matrix, workflow) {
                self.report(warning);
            }
            match matrix::combinations(name, matrix, workflow, self.builds) {
                Ok(all) => {
                    // An entry that is computed may add a runner to the others, or exclude them.
                    let is_computed = |node: &Node| {
                        node.is_unknown() || node.entries().iter().any(|(_, it)| it.is_unknown())
                    };
                    let is_known =
                        !all.iter().any(is_computed) && matrix.text_at("exclude").is_none();
                    for one in all {
                        context.matrix = Some(one);
                        if let Some(error) =
                            without_runner(name, job, &context).filter(|_| is_known)
                        {
                            self.report(error);
                        }
                        self.job(name, job, workflow, &context);
                    }
                }
                Err(finding) => {
                    self.is_complete &= finding.check() != Some("large-matrix");
                    self.report(finding);
                }
            }
        }
    }

    fn job(&mut self, name: &str, job: &Node, workflow: &Node, context: &Context) {
        if let Some(called) = self.workflows.iter().find(|workflow| calls(job, workflow)) {
            if self.calls.len() < DEEPEST_CALL && !self.calls.contains(&called.source.name.as_str())
            {
                self.calls.push(&called.source.name);
                self.workflow(called, Some(inputs(job, called, context)));
                self.calls.pop();
            }
            return;
        }
        if let Some(used) = job.text_at("uses")
            && (used.contains("bazel") || used.contains("test"))
        {
            self.reading
                .gaps
                .push(format!("job `{name}` calls `{used}`"));
        }
        let context = context.within(job);
        let mut runs = Vec::new();
        for step in script::steps(job) {
            let depends_on_matrix =
                |key| step.text_at(key).is_some_and(|it| it.contains("matrix."));
            // A step's `if` is not evaluated. If it depends on the matrix, the pool and container
            // that the step runs in are not known.
            let is_placed = !depends_on_matrix("if") || depends_on_matrix("run");
            self.action(name, step);
            let Some(script) = step.get("run") else {
                continue;
            };
            let folder = working_directory([step, job, workflow], &context);
            for call in script::calls(script, &context.within(step), &folder) {
                match call {
                    Call::Run {
                        name,
                        starts_container,
                    } => runs.push((name, starts_container, is_placed)),
                    Call::Bazel(call) => self.reading.calls.push(call),
                    Call::Program(path) => _ = self.reading.programs.insert(path),
                    Call::Unread(line) => self.reading.gaps.push(format!("a step runs `{line}`")),
                    Call::Matrix(_) => {}
                }
            }
        }
        // With no builds declared, those names are another tool's.
        if self.builds.all().is_empty() {
            return;
        }
        // A script of the project's own may make the call; the matrix entry still says which build
        // it is.
        if runs.is_empty() {
            let matrix = context.matrix.as_ref();
            let named = matrix.and_then(|it| it.get("job_info")?.get("name"));
            runs.extend(named.map(|name| (name.clone(), true, true)));
        }
        for (build_name, starts_container, is_placed) in runs {
            if let Some(build) = self.find(name, &build_name).filter(|_| is_placed) {
                for finding in disagreements(name, job, &context, build, starts_container) {
                    self.report(finding);
                }
            }
        }
    }

    /// Notes how the action that a step uses may run tests.
    fn action(&mut self, job: &str, step: &Node) {
        let action = step.text_at("uses").unwrap_or_default();
        let own_action = own_path(action).map(str::to_owned);
        self.reading.programs.extend(own_action);
        let given = step.entries_at("with");
        let mut texts = given.iter().filter_map(|(_, value)| value.text());
        if texts.any(|text| text.contains("bazel test") || text.starts_with("test ")) {
            let gap = format!("job `{job}` gives a command to `{action}`");
            self.reading.gaps.push(gap);
        }
        // bzlgen's own action runs the affected tests, unless its `commands` leave that out.
        let commands = step.get("with").and_then(|with| with.get("commands"));
        let may_name_affected = |text: &str| text.contains("affected") || text.contains("${{");
        if action.to_lowercase().contains("bzlgen")
            && commands.and_then(Node::text).is_none_or(may_name_affected)
        {
            let gap = format!("job `{job}` lets `{action}` pick its tests");
            self.reading.gaps.push(gap);
        }
    }

    /// The build of this name, which then counts as run.
    fn find(&mut self, job: &str, name: &Node) -> Option<&'a Build> {
        let finding = if name.is_unknown() {
            self.is_complete = false;
            let message = format!("which build job `{job}` runs is known only when it runs");
            Diagnostic::warning(message)
        } else {
            match self.builds.find(name.text().unwrap_or_default()) {
                Ok(build) => {
                    self.run.insert(&build.name);
                    return Some(build);
                }
                Err(error) => error.context(format_args!("job `{job}`")),
            }
        };
        self.report(finding.found_by("unknown-build").at(name.location()));
        None
    }
}

/// The working directory of a step, or else the default of its job or workflow.
fn working_directory([step, job, workflow]: [&Node; 3], context: &Context) -> String {
    let defaults = [job, workflow].map(|node| node.get("defaults")?.get("run"));
    let mut scopes = [step].into_iter().chain(defaults.into_iter().flatten());
    let written = scopes.find_map(|node| node.get("working-directory"));
    written
        .and_then(|node| context.evaluate(node).text().map(str::to_owned))
        .unwrap_or_default()
}

/// The `inputs` that a called workflow sees: those that the job gives, and then the defaults.
fn inputs(job: &Node, called: &Node, context: &Context) -> Node {
    let mut inputs = Vec::new();
    for (key, value) in job.entries_at("with") {
        inputs.push((key.clone(), context.evaluate(value)));
    }
    let trigger = called.get("on").and_then(|on| on.get("workflow_call"));
    for (key, input) in trigger.iter().flat_map(|it| it.entries_at("inputs")) {
        inputs.extend(input.get("default").map(|it| (key.clone(), it.clone())));
    }
    job.with(Value::Map(inputs.into()))
}
