//! Finds the commands in a step's script that run a build or print a matrix.

use camino::Utf8Path;

use super::expression::{Context, UNKNOWN, filled_value};
use super::shell::{commands, with_variables};
use super::yaml::Node;
use crate::base::diagnostic::Location;
use crate::base::paths::{Slashed, normalised};
use crate::features::ci::builds::{GITHUB_SUFFIX, canonical};

/// The flags of `bzlgen ci` that take no separate value.
const SWITCHES: [&str; 4] = ["--container", "--dry-run", "--help", "-h"];

pub(super) enum Call {
    /// A command that runs a declared build. The location of `name` is where the name was written.
    Run {
        name: Node,
        starts_container: bool,
    },
    Matrix(MatrixCall),
    Bazel(BazelCall),
    /// A line that may run tests, or change which run, in a way that is not followed.
    Unread(String),
    /// A word that may be the path of a script which runs Bazel.
    Program(String),
}

/// A call of `bzlgen ci matrix`.
pub(super) struct MatrixCall {
    pub(super) groups: Vec<String>,
    /// The whole line of the script.
    pub(super) line: String,
    pub(super) may_be_empty: bool,
}

/// A call of `bazel test`, `bazel coverage` or `bazel build`.
pub(in crate::features::ci) struct BazelCall {
    pub(in crate::features::ci) startup: Vec<String>,
    pub(in crate::features::ci) subcommand: String,
    pub(in crate::features::ci) arguments: Vec<String>,
    /// The working directory, relative to the checkout's root.
    pub(in crate::features::ci) folder: String,
    pub(in crate::features::ci) place: Location,
}

/// The steps of a job, with those that `parallel` groups.
pub(super) fn steps(job: &Node) -> impl Iterator<Item = &Node> {
    let listed = job.get("steps").map(Node::items).unwrap_or_default();
    listed.iter().flat_map(|step| {
        let grouped = step.get("parallel");
        grouped.map_or(std::slice::from_ref(step), Node::items)
    })
}

fn bazel_call(
    words: &[String],
    folder: &str,
    place: impl FnOnce(&str) -> Location,
) -> Option<Call> {
    let is_bazel = |word: &String| {
        let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
        matches!(name.trim_end_matches(".exe"), "bazel" | "bazelisk")
    };
    let rest = &words[words.iter().position(is_bazel)? + 1..];
    let is_subcommand = |word: &String| !word.starts_with('-') && !word.contains(UNKNOWN);
    let at = rest.iter().position(is_subcommand)?;
    matches!(&*rest[at], "test" | "coverage" | "build").then(|| {
        Call::Bazel(BazelCall {
            startup: rest[..at].to_vec(),
            subcommand: rest[at].clone(),
            arguments: rest[at + 1..].to_vec(),
            folder: folder.to_owned(),
            place: place(&rest[at]),
        })
    })
}

/// The files that a command may run.
fn programs(words: &[String]) -> impl Iterator<Item = Call> {
    let paths = words.iter().filter_map(|word| match word.as_str() {
        "make" => Some("Makefile"),
        "just" => Some("justfile"),
        "npm" | "pnpm" | "yarn" => Some("package.json"),
        _ if word.contains(['.', '/']) => Some(word.trim_start_matches([UNKNOWN, '/'])),
        _ => None,
    });
    paths.map(|path| Call::Program(path.trim_start_matches("./").to_owned()))
}

/// Finds the calls in a step's script. `start` is the step's working directory.
pub(super) fn calls(script: &Node, context: &Context, start: &str) -> Vec<Call> {
    let mut folder = normalised(start.trim_start_matches('/')).into_string();
    let first_folder = folder.clone();
    let text = script.text().unwrap_or_default();
    let mut calls = Vec::new();
    for line in text.replace("\\\n", " ").lines() {
        let (filled, mut used) = context.fill(line);
        let before = folder.clone();
        if line.contains("bazelrc") && line.contains("filter") {
            calls.push(Call::Unread(line.trim().to_owned()));
        }
        for command in commands(&filled) {
            let words: Vec<_> = command
                .iter()
                .map(|word| with_variables(word, context, &mut used))
                .collect();
            if hides_a_call(&words) {
                calls.push(Call::Unread(line.trim().to_owned()));
            }
            folder = folder_after(&words, &folder, &first_folder);
            let place = |subcommand: &str| place_of_line(script, line, subcommand);
            if let Some(call) = bazel_call(&words, &folder, place) {
                calls.push(call);
                continue;
            }
            calls.extend(programs(&words));
            let is_bzlgen = |word: &String| word.to_lowercase().contains("bzlgen");
            let program = command.iter().position(is_bzlgen);
            let operands = program.map_or_else(Vec::new, |at| ci_operands(&words[at..]));
            let placed = |name: &str| placed_name(name, script, line, &used);
            if operands.first() == Some(&"matrix") {
                calls.push(Call::Matrix(MatrixCall {
                    groups: values(&words, "--group"),
                    line: line.to_owned(),
                    may_be_empty: !values(&words, "--affected").is_empty(),
                }));
            } else if let Some(name) = build_name(&words, &operands, context, placed) {
                let is_container = |word: &String| word.split('=').next() == Some("--container");
                calls.push(Call::Run {
                    name,
                    starts_container: words.iter().any(is_container),
                });
            }
        }
        // A `cd` in a subshell does not outlast its line.
        if line.contains("(cd ") || line.contains("( cd ") {
            folder = before;
        }
    }
    calls
}

/// The build that a command runs, if it runs one. `operands` are those of its `bzlgen ci`.
fn build_name(
    words: &[String],
    operands: &[&str],
    context: &Context,
    placed: impl Fn(&str) -> Node,
) -> Option<Node> {
    let is_xla_script = words.iter().any(|word| word.ends_with("build.py"));
    let given = values(words, "--build").pop();
    let kokoro = || context.variable("KOKORO_JOB_NAME").cloned();
    match operands {
        ["run", ..] if words.iter().any(|word| word == "--dry-run") => None,
        ["run", name, ..] => Some(placed(name)),
        // With no name in sight, it may come from a variable that an earlier step exported.
        ["run"] => given
            .map(|name| placed(&name))
            .or_else(kokoro)
            .or_else(|| Some(placed(&UNKNOWN.to_string()))),
        _ if is_xla_script => given.map(|name| placed(&name)).or_else(kokoro),
        _ => given
            .filter(|name| canonical(name).ends_with(GITHUB_SUFFIX))
            .map(|name| placed(&name)),
    }
}

/// A build's name, placed at the longest of the `used` values that is part of it, or else in the
/// script.
fn placed_name(name: &str, script: &Node, line: &str, used: &[Node]) -> Node {
    let is_part = |node: &&Node| node.text().is_some_and(|part| name.contains(part));
    let parts = used.iter().filter(is_part);
    let origin = parts.max_by_key(|node| node.text().map(str::len)).cloned();
    let is_spelled = script.text().is_some_and(|text| text.contains(name));
    let spelled = if is_spelled { name } else { line.trim() };
    let origin = origin.unwrap_or_else(|| script.narrowed(spelled, 0));
    origin.with(filled_value(name))
}

/// Where the script has the first words of `line`, or else `word`.
fn place_of_line(script: &Node, line: &str, word: &str) -> Location {
    let first_words: Vec<_> = line.split_whitespace().take(3).collect();
    let start = first_words.join(" ");
    let is_spelled = script.text().is_some_and(|text| text.contains(&start));
    let piece = if is_spelled { &start } else { word };
    script.narrowed(piece, 0).location()
}

/// The shell's working directory after a command. `first` is the one in which the step began.
fn folder_after(words: &[String], folder: &str, first: &str) -> String {
    match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["popd", ..] | ["cd", "-"] => first.to_owned(),
        ["cd" | "pushd", place] => normalised(Utf8Path::new(folder).child(place)).into_string(),
        _ => folder.to_owned(),
    }
}

/// Whether a command may run tests in a way that is not followed, as `xargs bazel test`,
/// `$BAZEL test` and `sh -c "bazel test"` do.
fn hides_a_call(words: &[String]) -> bool {
    let is_fed =
        words.iter().any(|it| it == "xargs") && words.iter().any(|it| it.contains("bazel"));
    let is_unnamed = words[0].contains(UNKNOWN) && words.iter().any(|it| it == "test");
    let is_quoted = |it: &String| it.contains("bazel") && it.contains(" test");
    is_fed || is_unnamed || words.iter().any(is_quoted)
}

/// The words after `ci` that are neither flags nor their values.
fn ci_operands(words: &[String]) -> Vec<&str> {
    let words = words.iter().map(String::as_str);
    let mut rest = words.skip_while(|word| *word != "ci").skip(1);
    let mut operands = Vec::new();
    while let Some(word) = rest.next() {
        if !word.starts_with('-') {
            operands.push(word);
        } else if !word.contains('=') && !SWITCHES.contains(&word) && word != "--" {
            rest.next();
        }
    }
    operands
}

/// The values of `--flag=VALUE` and `--flag VALUE`.
fn values(words: &[String], flag: &str) -> Vec<String> {
    let value = |(index, word): (usize, &String)| match word.strip_prefix(flag)? {
        "" => words.get(index + 1).cloned(),
        rest => rest.strip_prefix('=').map(str::to_owned),
    };
    words.iter().enumerate().filter_map(value).collect()
}
