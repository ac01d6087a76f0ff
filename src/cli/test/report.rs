//! What `bzlgen test` says of a run.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};

use super::Args;
use crate::base::diagnostic::{Diagnostic, count};
use crate::cli::output;
use crate::features::macro_test::{Change, FileReport, Problem, as_typed};
use crate::model::{Assumption, Symbol};
use crate::workspace::Workspace;

pub(super) fn problems(args: &Args, workspace: &Workspace, file: &FileReport) {
    let colour = output::wants_coloured_messages();
    let show = |problems: &[Problem], subject: &str, to_update: &str| {
        for problem in problems {
            output::say(&problem.render(subject, colour));
        }
        if problems.iter().any(|problem| problem.is_acceptable) {
            output::say(&format!(
                "to accept: {}",
                accepting_command(args, &as_typed(workspace, to_update))
            ));
        }
        if !problems.is_empty() {
            output::say("");
        }
    };
    for case in &file.cases {
        case.printed
            .iter()
            .for_each(|line| output::say(&format!("debug: {line}")));
        let subject = format!("{}%{}", file.path, case.name);
        show(&case.problems, &subject, &subject);
    }
    // A file with no cases may be gone, and then only its snapshots can be named.
    show(
        &file.problems,
        &file.path,
        &if file.cases.is_empty() {
            file.snapshot_path()
        } else {
            file.path.clone()
        },
    );
}

/// The command that updates `path`, with the flags of this run that affect a snapshot.
fn accepting_command(args: &Args, path: &str) -> String {
    let options = args.workspace.options();
    let mut words = Vec::new();
    if let Some(target) = &args.staged_by {
        words.extend([
            "bazel".to_owned(),
            "run".to_owned(),
            format!("{target}.update"),
        ]);
    } else {
        words.extend(["bzlgen", "test", "--update", path].map(str::to_owned));
        words.extend(
            options
                .workspace
                .map(|folder| format!("--workspace={folder}")),
        );
        words.extend(
            options
                .repos
                .iter()
                .map(|(name, folder)| format!("--repo={name}={folder}")),
        );
        words.extend(
            options
                .output_base
                .map(|folder| format!("--output-base={folder}")),
        );
        words.extend(
            options
                .version
                .map(|version| format!("--bazel-version={version}")),
        );
        words.extend(
            args.allow_approximate
                .then(|| "--allow-approximate".to_owned()),
        );
    }
    let is_plain = |word: &str| {
        word.chars()
            .all(|letter| letter.is_alphanumeric() || "%+,-./:=@_".contains(letter))
    };
    let quote = |word: String| {
        if is_plain(&word) {
            word
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

pub(super) fn assumptions(allows_guesses: bool, lists_all: bool, files: &[FileReport]) {
    let cases = files.iter().flat_map(|file| &file.cases);
    let all: BTreeSet<_> = cases.flat_map(|case| &case.assumptions).collect();
    let repos = |symbol_of: fn(&Assumption) -> Option<&Symbol>| {
        let symbols = all.iter().filter_map(|one| symbol_of(one));
        let names: BTreeSet<_> = symbols
            .map(|one| format!("@{}", one.file.repo().in_settings()))
            .collect();
        (!names.is_empty()).then(|| Vec::from_iter(names).join(", "))
    };
    for assumption in all.iter().filter(|_| lists_all) {
        output::say(&format!("note: a case {assumption}"));
    }
    if let Some(names) = repos(Assumption::equivalent) {
        output::say(&format!("note: built-in equivalents stood in for {names}"));
    }
    for other in all.iter().filter(|one| one.symbol().is_none()) {
        output::report(&Diagnostic::warning(format!("a case {other}")));
    }
    if let Some(names) = repos(Assumption::unknown).filter(|_| allows_guesses) {
        output::report(&Diagnostic::warning(format!(
            "placeholders stood in for {names}, so Bazel may differ"
        )));
    }
}

/// A line for each file, and one for the whole run.
pub(super) fn summary(files: &[FileReport]) -> String {
    let style = |hue: AnsiColor| {
        if output::wants_colour() {
            hue.on_default().bold()
        } else {
            Style::new()
        }
    };
    let mut out = String::new();
    for file in files {
        let (word, hue) = if file.has_passed() {
            ("ok  ", AnsiColor::Green)
        } else {
            ("FAIL", AnsiColor::Red)
        };
        let style = style(hue);
        out += &format!(
            "{style}{word}{style:#} {}: {}\n",
            file.path,
            totals(std::slice::from_ref(file))
        );
    }
    if files.len() > 1 {
        out + &format!("{}: {}\n", count(files.len(), "file"), totals(files))
    } else {
        out
    }
}

fn totals(files: &[FileReport]) -> String {
    let sum = |number: &dyn Fn(&FileReport) -> usize| files.iter().map(number).sum::<usize>();
    let failed = sum(&FileReport::failed_cases);
    let mut parts = vec![format!("{} passed", sum(&|file| file.cases.len()) - failed)];
    parts.extend((failed > 0).then(|| format!("{failed} failed")));
    let errors = sum(&|file| file.problems.len());
    parts.extend((errors > 0).then(|| count(errors, "other error")));
    for (kind, verb) in [
        (Change::Added, "added"),
        (Change::Updated, "updated"),
        (Change::Removed, "removed"),
    ] {
        let number = sum(&|file| {
            file.changes
                .iter()
                .filter(|change| **change == kind)
                .count()
        });
        parts.extend((number > 0).then(|| format!("{} {verb}", count(number, "snapshot"))));
    }
    parts.join(", ")
}
