//! Runs the steps of `action.yml` as GitHub's runner does, apart from those that use other actions.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;

use crate::checkout::Checkout;
use crate::sandbox::{Run, Sandbox, project};

#[derive(Deserialize)]
struct Action {
    inputs: BTreeMap<String, Input>,
    runs: Steps,
}

#[derive(Deserialize)]
struct Input {
    #[serde(default)]
    default: String,
}

#[derive(Deserialize)]
struct Steps {
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Step {
    run: Option<String>,
    working_directory: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// A job on a runner whose temporary folder has a space in its path.
pub struct Job<'a> {
    pub checkout: &'a Checkout,
    pub inputs: Vec<(&'a str, &'a str)>,
    /// What the runner sets, such as `GITHUB_BASE_REF`.
    pub variables: Vec<(&'a str, &'a str)>,
}

pub struct Finished {
    /// The last step that ran.
    pub run: Run,
    pub summary: String,
    pub outputs: String,
}

impl Job<'_> {
    pub fn run(&self) -> Finished {
        let text = fs::read_to_string(project().join("action.yml")).unwrap();
        let action: Action = serde_saphyr::from_str(&text).unwrap();
        let files = ["PATH", "ENV", "OUTPUT", "STEP_SUMMARY"];
        let runner = Sandbox::new(&files.map(|name| (name, "")));
        runner.write("temporary files/.keep", "");
        let mut last = None;
        for step in &action.runs.steps {
            let Some(script) = &step.run else { continue };
            let mut command = self.shell(&runner);
            for name in files {
                command.env(format!("GITHUB_{name}"), runner.root.join(name));
            }
            for (name, expression) in &step.env {
                command.env(name, self.value_of(expression, &action));
            }
            if let Some(folder) = &step.working_directory {
                command.current_dir(self.checkout.0.root.join(self.value_of(folder, &action)));
            }
            if last.insert(Run::of(command.arg(script))).code != Some(0) {
                break;
            }
        }
        Finished {
            run: last.unwrap(),
            summary: runner.read("STEP_SUMMARY"),
            outputs: runner.read("OUTPUT"),
        }
    }

    /// A step's shell, with what the earlier steps have added to the environment.
    fn shell(&self, runner: &Sandbox) -> Command {
        let mut command = self.checkout.command("bash");
        command.args(["-eo", "pipefail", "-c"]);
        command.env_remove("GITHUB_BASE_REF");
        command.env("GITHUB_ACTION_PATH", project());
        command.env("RUNNER_TEMP", runner.root.join("temporary files"));
        command.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
        command.envs(self.variables.iter().copied());
        let added = runner.read("ENV");
        command.envs(added.lines().filter_map(|line| line.split_once('=')));
        let folders = runner.read("PATH").replace('\n', ":");
        command.env("PATH", folders + &env::var("PATH").unwrap());
        command
    }

    /// The value of `${{ inputs.NAME }}`. A default that asks for the event has none here.
    fn value_of<'s>(&'s self, expression: &str, action: &'s Action) -> &'s str {
        let name = expression.strip_prefix("${{ inputs.").unwrap();
        let name = name.strip_suffix(" }}").unwrap();
        let default = Some(&*action.inputs[name].default).filter(|it| !it.starts_with("${{"));
        let given = self.inputs.iter().find(|(input, _)| *input == name);
        given.map(|(_, value)| *value).or(default).unwrap_or("")
    }
}
