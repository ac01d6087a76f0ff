//! The commands that make up a build, and their text forms.

use serde::Serialize;
use serde_json::json;

use super::builds::{Build, canonical};
use super::variables::{Piece, pieces};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::model::{is_only_for_tests, takes_a_value};

pub(crate) const PREFETCH_ATTEMPTS: u32 = 3;
pub(crate) const PREFETCH_DELAY_SECONDS: u64 = 15;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Setup,
    Prefetch,
    Build,
    Profile,
}

#[derive(Clone, Serialize)]
pub(super) struct Step {
    pub(super) stage: Stage,
    pub(super) argv: Vec<String>,
}

impl Step {
    pub(super) fn setup(argv: Vec<String>) -> Self {
        Self {
            stage: Stage::Setup,
            argv,
        }
    }
}

/// The Bazel that commands are written for.
pub(crate) struct Bazel<'a> {
    pub(crate) program: &'a str,
    pub(crate) has_analyze_profile: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Shell,
    Json,
    Jsonl,
    Golden,
}

impl Format {
    /// The format in which `text` was written.
    pub(crate) fn of(text: &str) -> Self {
        if text.starts_with("# BEGIN BuildType.") {
            Self::Golden
        } else if text.starts_with('[') {
            Self::Json
        } else if text.starts_with('{') {
            Self::Jsonl
        } else {
            Self::Shell
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Json => "json",
            Self::Jsonl => "jsonl",
            Self::Golden => "golden",
        }
    }
}

impl Build {
    /// The words after the subcommand. The order is XLA's, so a build's configs win over its tag filters.
    pub(super) fn arguments(&self) -> Vec<String> {
        match &self.plain {
            Some(plain) => plain.arguments.clone(),
            None => self.arguments_with(self.flags.clone()),
        }
    }

    /// The prefetch is a `bazel build`, which refuses the flags that only `test` has.
    fn prefetch_arguments(&self) -> Vec<String> {
        let mut flags = Vec::new();
        let mut given = self.flags.iter();
        while let Some(word) = given.next() {
            let name = word.strip_prefix("--").and_then(|it| it.split('=').next());
            let has_next_word = !word.contains('=') && name.and_then(takes_a_value) == Some(true);
            let value = has_next_word.then(|| given.next()).flatten();
            if !name.is_some_and(is_only_for_tests) {
                flags.extend([word].into_iter().chain(value).cloned());
            }
        }
        flags.push("--nobuild".to_owned());
        self.arguments_with(flags)
    }

    fn arguments_with(&self, flags: Vec<String>) -> Vec<String> {
        let mut words = vec![
            format!("--build_tag_filters={}", self.build_tag_filters.join(",")),
            format!("--test_tag_filters={}", self.test_tag_filters.join(",")),
        ];
        words.extend(self.configs.iter().map(|it| format!("--config={it}")));
        words.extend(flags);
        words.push("--".to_owned());
        words.extend(self.target_patterns.iter().cloned());
        words
    }

    pub(super) fn steps(&self, bazel: &Bazel) -> Vec<Step> {
        let step = |stage, subcommand: &str, arguments: Vec<String>| {
            let mut argv = vec![bazel.program.to_owned()];
            argv.extend_from_slice(&self.startup_flags);
            argv.push(subcommand.to_owned());
            argv.extend(arguments);
            Step { stage, argv }
        };
        let setup = self.setup_commands.iter().cloned();
        let mut steps: Vec<_> = setup.map(Step::setup).collect();
        if self.prefetch {
            steps.push(step(Stage::Prefetch, "build", self.prefetch_arguments()));
        }
        steps.push(step(Stage::Build, &self.subcommand, self.arguments()));
        let mut flags = self.flags.iter().rev();
        let profile = flags.find_map(|flag| flag.strip_prefix("--profile="));
        if let Some(path) = profile.filter(|path| bazel.has_analyze_profile && !path.is_empty()) {
            steps.push(step(Stage::Profile, "analyze-profile", vec![path.into()]));
        }
        steps
    }
}

/// The builds' commands. Variables stay as written, so the text is the same on every machine.
pub(crate) fn render(builds: &[&Build], bazel: &Bazel, format: Format) -> Result<String> {
    let entry = |build: &&Build| json!({"name": build.name, "commands": build.steps(bazel)});
    let entries = builds.iter().map(entry);
    match format {
        Format::Shell => {
            let scripts: Result<Vec<_>> = builds.iter().map(|build| script(build, bazel)).collect();
            Ok(scripts?.join("\n"))
        }
        Format::Json => Ok(format!("{:#}\n", entries.collect::<serde_json::Value>())),
        Format::Jsonl => Ok(entries.map(|entry| entry.to_string() + "\n").collect()),
        Format::Golden => {
            let mut sorted = builds.to_vec();
            sorted.sort_by_key(|build| canonical(&build.name));
            Ok(sorted.iter().map(|build| golden(build, bazel)).collect())
        }
    }
}

fn golden(build: &Build, bazel: &Bazel) -> String {
    let name = canonical(&build.name);
    let mut text = format!("# BEGIN BuildType.{name}\n");
    for step in build.steps(bazel) {
        if step.stage == Stage::Prefetch {
            text += &format!(
                "parallel --ungroup --retries {PREFETCH_ATTEMPTS} --delay {PREFETCH_DELAY_SECONDS} --nonall -- "
            );
        }
        text += &format!("{}\n", step.argv.join(" "));
    }
    text + &format!("# END BuildType.{name}\n")
}

fn script(build: &Build, bazel: &Bazel) -> Result<String> {
    let mut text = format!("# {}\n", build.name);
    for step in build.steps(bazel) {
        text += &shell_line(step.argv.iter().map(|word| pieces(word)))?;
        text.push('\n');
    }
    Ok(text)
}

/// A line that a POSIX shell reads back as these words.
pub(super) fn shell_line<'a>(words: impl Iterator<Item = Vec<Piece<'a>>>) -> Result<String> {
    let mut line = Vec::new();
    for word in words {
        // In the first word, a bare `=` would make an assignment.
        let is_plain = |c: char| {
            c.is_ascii_alphanumeric() || "_-+/.,:@%".contains(c) || (c == '=' && !line.is_empty())
        };
        let quote = |piece: &Piece| match *piece {
            Piece::Variable(name) => Ok(format!("\"${{{name}}}\"")),
            Piece::Text(text) if !text.is_empty() && text.chars().all(is_plain) => {
                Ok(text.to_owned())
            }
            Piece::Text(text) => shlex::try_quote(text).map(String::from).map_err(|_| {
                let message = format!("{text:?} holds a NUL, which no command can be given");
                Diagnostic::error(message)
            }),
        };
        line.push(word.iter().map(quote).collect::<Result<String>>()?);
    }
    Ok(line.join(" "))
}
