//! Every build that can be found: those that ci.bzl declares, and the plain `bazel` steps of workflows.

use super::builds::{Build, Builds};
use super::workflow::{self, BazelCall, UNKNOWN};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::text_of;
use crate::base::label::join;
use crate::base::tree::Kind;
use crate::model::takes_a_value;
use crate::workspace::Workspace;

pub(crate) const WORKFLOWS: &str = ".github/workflows";
/// The files and folders that set up other CI services.
const OTHER_SERVICES: [&str; 12] = [
    ".aspect/workflows",
    ".bazelci",
    ".buildkite",
    ".circleci",
    ".cirrus.yml",
    ".gitlab-ci.yml",
    ".kokoro",
    "Jenkinsfile",
    "azure-pipelines.yml",
    "buildbuddy.yaml",
    "cloudbuild.yaml",
    "kokoro",
];

pub(crate) struct Survey {
    /// The builds that ci.bzl declares. There are none without that file.
    pub(crate) builds: Builds,
    /// The builds that workflows run as plain `bazel` commands.
    pub(crate) plain: Vec<Build>,
    /// The faults that were found in the workflows.
    pub(crate) findings: Vec<Diagnostic>,
    /// The reasons why CI may run tests beyond these builds.
    pub(crate) gaps: Vec<String>,
}

/// The name and text of each workflow.
pub(crate) fn workflow_files(workspace: &Workspace) -> Result<Vec<(String, String)>> {
    let entries = workspace.main.tree.list(WORKFLOWS).unwrap_or_default();
    let paths = entries.iter().map(|entry| join(WORKFLOWS, &entry.name));
    let read = |path: String| {
        let text = text_of(&workspace.main.read(&path)?);
        Ok((path, text))
    };
    paths
        .filter(|path| path.ends_with(".yml") || path.ends_with(".yaml"))
        .map(read)
        .collect()
}

impl Survey {
    /// Reads the workflows. If `groups` is given, each build in them must have a job.
    pub(crate) fn new(
        builds: Builds,
        groups: Option<&[String]>,
        workflows: &[(String, String)],
        workspace: &Workspace,
    ) -> Result<Self> {
        let expected = match groups {
            Some(groups) => builds.in_groups(groups)?,
            None => Vec::new(),
        };
        let reading = workflow::check(&builds, &expected, workflows);
        let tree = &workspace.main.tree;
        let mut gaps = reading.gaps;
        let runs_tests = |file: &String| {
            !file.contains("bazelrc")
                && tree
                    .read(file)
                    .is_ok_and(|it| mentions_tests(&text_of(&it)))
        };
        for path in &reading.programs {
            let files = ["", "action.yml", "action.yaml"].map(|name| join(path, name));
            if files.iter().any(runs_tests) {
                gaps.push(format!("a step runs `{path}`"));
            }
        }
        let mut plain = Vec::<Build>::new();
        for call in reading.calls {
            // A command that runs within another repository builds nothing of this one.
            let ends = call.folder.match_indices('/').map(|(end, _)| end);
            let mut around = ends.map(|end| &call.folder[..end]).chain([&*call.folder]);
            if around.any(|folder| workspace.main.holds_repo_at(folder)) {
                continue;
            }
            // A working directory that does not exist here is taken for the path of the checkout.
            let exists = tree.kind(&call.folder) == Some(Kind::Folder);
            let build = plain_build(&call, if exists { &call.folder } else { "" });
            if !plain.iter().any(|known| known.is_like(&build)) {
                plain.push(build);
            }
        }
        let others = OTHER_SERVICES
            .iter()
            .filter(|path| !workflows.is_empty() && tree.kind(path).is_some());
        gaps.extend(others.map(|path| format!("`{path}` sets up another service")));
        Ok(Self {
            builds,
            plain,
            findings: reading.findings,
            gaps,
        })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Build> {
        self.builds.all().iter().chain(&self.plain)
    }
}

fn mentions_tests(text: &str) -> bool {
    text.to_lowercase().contains("bazel") && (text.contains("test") || text.contains("coverage"))
}

/// The build for a `bazel` command, without the words that are known only when its step runs.
fn plain_build(call: &BazelCall, folder: &str) -> Build {
    let selects = |flag: &str| {
        ["filter", "config", "target_pattern_file"]
            .iter()
            .any(|part| flag.contains(part))
    };
    let mut words = Vec::<String>::new();
    let mut is_partial = false;
    for word in &call.arguments {
        if !word.contains(UNKNOWN) {
            words.push(word.clone());
        } else if let Some(flag) =
            words.pop_if(|last| last.strip_prefix("--").and_then(takes_a_value) == Some(true))
        {
            is_partial |= selects(&flag);
        } else {
            is_partial |= word
                .split_once('=')
                .is_none_or(|(flag, _)| flag.contains(UNKNOWN) || selects(flag));
        }
    }
    let mut startup = call.startup.clone();
    startup.retain(|word| !word.contains(UNKNOWN));
    let file = call.place.file.rsplit('/').next().unwrap_or_default();
    let name = format!("{file}:{}", call.place.line);
    let build = Build::plain(name, startup, &call.subcommand, words);
    build.written_at(call.place.clone(), folder.to_owned(), is_partial)
}
