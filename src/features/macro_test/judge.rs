//! Decides whether each case of a file passed, and what its snapshots should now be.

use std::io::{self, ErrorKind};

use super::run::FileRun;
use super::snapshots::{self, Key, Snapshots};
use super::{Change, FileReport, Problem, Request, Verdict};
use crate::base::diagnostic::{Diagnostic, Kind, Result, count};
use crate::interp::{Failure, Snapshot};
use crate::model::{Assumption, gravest};
use crate::workspace::Repo;

/// Fails the cases that ran to their end but prove nothing, and names every unknown that failed one.
pub(super) fn refuse_weak_cases(file: &mut FileRun, request: &Request) {
    for (_, run) in file.cases.iter_mut().flatten() {
        let unknowns: Vec<_> = gravest(&run.assumptions)
            .filter(|it| it.unknown().is_some() && !request.allows_approximate)
            .collect();
        let error = match run.failure.take() {
            Some(failure) if failure.error.kind() == Kind::Guessed && unknowns.len() > 1 => {
                Failure {
                    error: with_unknowns(failure.error, &unknowns),
                    ..failure
                }
            }
            Some(failure) => failure,
            None if !unknowns.is_empty() => rests_on(&unknowns).into(),
            None if run.assertions == 0 => Diagnostic::error("the case asserts nothing")
                .help("call `t.snapshot`, `t.equals`, `t.fails` or `t.check`")
                .into(),
            None => continue,
        };
        run.failure = Some(error);
    }
}

fn rests_on(unknowns: &[&Assumption]) -> Diagnostic {
    let error = Diagnostic::error(format!(
        "the case rests on {}, so Bazel may give another result",
        count(unknowns.len(), "unknown")
    ));
    with_unknowns(error, unknowns)
        .help("`bzlgen init` prepares a pin in bzlgen.toml or a stub for each; `--allow-approximate` accepts the unknowns")
}

fn with_unknowns(error: Diagnostic, unknowns: &[&Assumption]) -> Diagnostic {
    let lines = unknowns.iter().map(|it| format!("it {it}"));
    lines.fold(error, Diagnostic::note)
}

/// Compares a file's run with its stored snapshots. Also returns the snapshots to store, if they
/// have changed.
pub(super) fn judge(
    main: &Repo,
    file: FileRun,
    updates: bool,
    drops_orphans: bool,
) -> (FileReport, Option<Snapshots>) {
    let mut report = FileReport {
        path: file.path,
        ..FileReport::default()
    };
    let snapshot_path = report.snapshot_path();
    let with_stored = |cases| Ok((cases, read_stored(main, &snapshot_path)?));
    let (cases, mut stored) = match file.cases.and_then(with_stored) {
        Ok(both) => both,
        Err(error) => {
            report.problems.push(Problem::lasting(error));
            return (report, None);
        }
    };
    for (name, run) in cases {
        let mut problems = Vec::new();
        if let Some(failure) = run.failure {
            problems.push(Problem::lasting(failure));
        } else {
            for (change, failure) in replace_snapshots(&mut stored, &name, run.snapshots) {
                if updates {
                    report.changes.push(change);
                } else {
                    problems.push(Problem {
                        failure,
                        is_acceptable: true,
                    });
                }
            }
        }
        report.cases.push(Verdict {
            name,
            problems,
            assumptions: run.assumptions,
            printed: run.printed,
        });
    }
    let has_run = |key: &Key| report.cases.iter().any(|case| case.name == key.case);
    let mut orphans: Vec<_> = stored.keys().cloned().collect();
    orphans.retain(|key| file.is_whole && !has_run(key));
    if drops_orphans {
        for key in &orphans {
            stored.remove(key);
            report.changes.push(Change::Removed);
        }
    } else if !orphans.is_empty() {
        let listed: Vec<_> = orphans.iter().map(Key::to_string).collect();
        let mut error = Diagnostic::error(format!(
            "no case takes these snapshots in {snapshot_path}: {}",
            listed.join(", ")
        ));
        if updates {
            error = error.note(
                "they are kept while anything fails, since a case may have been renamed or moved",
            );
        }
        report.problems.push(Problem {
            failure: error.into(),
            is_acceptable: !updates,
        });
    }
    let changed = (!report.changes.is_empty()).then_some(stored);
    (report, changed)
}

fn read_stored(main: &Repo, path: &str) -> Result<Snapshots> {
    let bytes = main.tree.read(path);
    match bytes.and_then(|bytes| io::read_to_string(&bytes[..])) {
        Ok(text) => snapshots::read(path, &text),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Snapshots::new()),
        Err(error) => Err(Diagnostic::error(format!("cannot read `{path}`: {error}"))),
    }
}

/// Stores what `case` took in place of what it had. Returns each difference, also in the form of a
/// failure.
fn replace_snapshots(
    stored: &mut Snapshots,
    case: &str,
    taken: Vec<Snapshot>,
) -> Vec<(Change, Failure)> {
    let key = |number| Key {
        case: case.to_owned(),
        number,
    };
    let mut differences = Vec::new();
    let surplus: Vec<_> = stored
        .extract_if(key(taken.len() + 1)..=key(usize::MAX), |_, _| true)
        .collect();
    for (index, Snapshot { text, place }) in taken.into_iter().enumerate() {
        let (change, problem, old) = match stored.insert(key(index + 1), text.clone()) {
            Some(old) if old == text => continue,
            Some(old) => (Change::Updated, "the snapshot differs", old),
            None => (Change::Added, "the snapshot is missing", String::new()),
        };
        let error = Diagnostic::error(problem).at(place);
        let texts = Some((old, text));
        differences.push((change, Failure { error, texts }));
    }
    for (key, old) in surplus {
        let error = Diagnostic::error(format!("the case no longer takes the snapshot {key}"));
        let texts = Some((old, String::new()));
        differences.push((Change::Removed, Failure { error, texts }));
    }
    differences
}
