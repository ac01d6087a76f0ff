//! Every build that can be found: those that ci.bzl declares, and the plain `bazel` steps of workflows.

use super::builds::{Build, Builds};
use super::workflow::{self, BazelCall, UNKNOWN};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::join;
use crate::base::tree::Kind;
use crate::model::takes_a_value;
use crate::workspace::Workspace;

pub(crate) const WORKFLOWS: &str = ".github/workflows";
/// What other CI services read.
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
    /// The declared ones. There are none without a ci.bzl.
    pub(crate) builds: Builds,
    pub(crate) plain: Vec<Build>,
    /// Faults of the workflows.
    pub(crate) findings: Vec<Diagnostic>,
    /// Why CI may run tests beyond these builds.
    pub(crate) gaps: Vec<String>,
}

/// The name and text of each workflow.
pub(crate) fn workflow_files(workspace: &Workspace) -> Result<Vec<(String, String)>> {
    let entries = workspace.main.tree.list(WORKFLOWS).unwrap_or_default();
    let paths = entries.iter().map(|entry| join(WORKFLOWS, &entry.name));
    let read = |path: String| {
        let text = crate::base::files::text_of(&workspace.main.read(&path)?);
        Ok((path, text))
    };
    paths
        .filter(|path| path.ends_with(".yml") || path.ends_with(".yaml"))
        .map(read)
        .collect()
}

impl Survey {
    /// The builds of `groups` must each have a job.
    pub(crate) fn new(
        builds: Builds,
        groups: Option<&[String]>,
        workflows: &[(String, String)],
        workspace: &Workspace,
    ) -> Result<Self> {
        let expected = groups
            .map(|groups| builds.in_groups(groups))
            .transpose()?
            .unwrap_or_default();
        let reading = workflow::check(&builds, &expected, workflows);
        let (tree, mut gaps) = (&workspace.main.tree, reading.gaps);
        let runs_bazel = |path: &String| {
            let files = [
                path.clone(),
                join(path, "action.yml"),
                join(path, "action.yaml"),
            ];
            files.iter().any(|file| {
                !file.contains("bazelrc")
                    && tree
                        .read(file)
                        .is_ok_and(|text| mentions_tests(&String::from_utf8_lossy(&text)))
            })
        };
        gaps.extend(
            reading
                .programs
                .into_iter()
                .filter(runs_bazel)
                .map(|path| format!("a step runs `{path}`")),
        );
        let mut plain = Vec::<Build>::new();
        for call in reading.calls {
            let mut around = call
                .folder
                .match_indices('/')
                .map(|(end, _)| &call.folder[..end])
                .chain([&*call.folder]);
            if around.any(|folder| workspace.main.holds_repo_at(folder)) {
                continue;
            }
            // A checkout's own path is no folder of it.
            let folder = if tree.kind(&call.folder) == Some(Kind::Folder) {
                call.folder.clone()
            } else {
                String::new()
            };
            let build = plain_build(&call, folder);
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

/// Leaves out the words that are known only when the step runs.
fn plain_build(call: &BazelCall, folder: String) -> Build {
    let selects = |flag: &str| {
        ["filter", "config", "target_pattern_file"]
            .iter()
            .any(|part| flag.contains(part))
    };
    let (mut words, mut is_partial) = (Vec::<String>::new(), false);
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
    let startup = call
        .startup
        .iter()
        .filter(|word| !word.contains(UNKNOWN))
        .cloned()
        .collect();
    let name = format!(
        "{}:{}",
        call.place.file.rsplit('/').next().unwrap_or_default(),
        call.place.line
    );
    Build::plain(name, startup, &call.subcommand, words).written_at(
        call.place.clone(),
        folder,
        is_partial,
    )
}
