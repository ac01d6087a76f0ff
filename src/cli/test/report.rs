//! What `bzlgen test` says of a run.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anstyle::AnsiColor;

use super::Args;
use crate::base::diagnostic::count;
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
            let command = accepting_command(args, &as_typed(workspace, to_update));
            output::say(&format!("to accept: {command}"));
        }
        if !problems.is_empty() {
            output::say("");
        }
    };
    for case in &file.cases {
        for line in &case.printed {
            output::say(&format!("debug: {line}"));
        }
        let subject = format!("{}%{}", file.path, case.name);
        show(&case.problems, &subject, &subject);
    }
    // A file with no cases may be gone, and then only its snapshots can be named.
    let snapshots = file.cases.is_empty().then(|| file.snapshot_path());
    let to_update = snapshots.as_ref().unwrap_or(&file.path);
    show(&file.problems, &file.path, to_update);
}

/// The command that updates `path`, with the flags of this run that affect a snapshot.
fn accepting_command(args: &Args, path: &str) -> String {
    if let Some(target) = &args.staged_by {
        return format!("bazel run {}", quoted(&format!("{target}.update")));
    }
    let options = args.workspace.options();
    let mut words = vec![path.to_owned()];
    words.extend(options.workspace.map(|it| format!("--workspace={it}")));
    for (name, folder) in &options.repos {
        words.push(format!("--repo={name}={folder}"));
    }
    words.extend(options.output_base.map(|it| format!("--output-base={it}")));
    words.extend(options.version.map(|it| format!("--bazel-version={it}")));
    words.extend(options.startup_flags);
    if args.allow_approximate {
        words.push("--allow-approximate".to_owned());
    }
    let words: Vec<_> = words.iter().map(|word| quoted(word)).collect();
    format!("bzlgen test --update {}", words.join(" "))
}

/// Quotes a word for the shell. `shlex` alone would also quote `%` and `=`, which most words here have.
fn quoted(word: &str) -> Cow<'_, str> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "%+,-./:=@_".contains(letter);
    match shlex::try_quote(word) {
        Ok(quoted) if !word.chars().all(is_plain) => quoted,
        _ => word.into(),
    }
}

pub(super) fn assumptions(allows_approximate: bool, lists_all: bool, files: &[FileReport]) {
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
        output::say(&format!("note: built-in equivalents were used for {names}"));
    }
    for other in all.iter().filter(|one| one.symbol().is_none()) {
        output::warn(format!("a case {other}"));
    }
    if let Some(names) = repos(Assumption::unknown).filter(|_| allows_approximate) {
        output::warn(format!(
            "cases use unknowns from {names}, so Bazel may differ"
        ));
    }
}

/// A line for each file, and one for the whole run.
pub(super) fn summary(files: &[FileReport]) -> String {
    let mut out = String::new();
    for file in files {
        let (word, hue) = if file.has_passed() {
            ("ok  ", AnsiColor::Green)
        } else {
            ("FAIL", AnsiColor::Red)
        };
        let style = output::wants_colour().then(|| hue.on_default().bold());
        let style = style.unwrap_or_default();
        let totals = totals(std::slice::from_ref(file));
        out += &format!("{style}{word}{style:#} {}: {totals}\n", file.path);
    }
    if files.len() > 1 {
        out += &format!("{}: {}\n", count(files.len(), "file"), totals(files));
    }
    out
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
        let number = sum(&|file| file.changes.iter().filter(|it| **it == kind).count());
        parts.extend((number > 0).then(|| format!("{} {verb}", count(number, "snapshot"))));
    }
    parts.join(", ")
}
