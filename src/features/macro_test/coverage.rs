//! Line coverage as LCOV, and as a table for people.

use std::collections::BTreeMap;

use crate::base::diagnostic::Diagnostic;
use crate::interp::Coverage;
use crate::workspace::Percent;

pub(crate) fn lcov(coverage: &Coverage) -> String {
    let mut out = String::new();
    for (file, lines) in coverage.lines() {
        out += &format!("SF:{file}\n");
        for (line, runs) in &lines {
            out += &format!("DA:{line},{runs}\n");
        }
        out += &format!("LF:{}\n", lines.len());
        out += &format!("LH:{}\nend_of_record\n", reached(&lines));
    }
    out
}

pub(crate) fn summary(coverage: &Coverage) -> String {
    let files = coverage.lines();
    if files.is_empty() {
        return "coverage: the tests load no .bzl file of this workspace\n".to_owned();
    }
    let (hit, all) = totals(coverage);
    let mut out = format!("coverage: {hit} of {all} lines ({}%)\n", hit * 100 / all);
    for (file, lines) in &files {
        let percent = reached(lines) * 100 / lines.len();
        out += &format!("{percent:>4}%  {file}{}\n", missed(lines));
    }
    out
}

/// An error if fewer lines ran than `least` asks for.
#[expect(clippy::cast_precision_loss, reason = "no project has that many lines")]
pub(crate) fn shortfall(coverage: &Coverage, Percent(least): Percent) -> Option<Diagnostic> {
    let (hit, all) = totals(coverage);
    // With no line at all, nothing shows that the tests cover anything.
    let is_enough = hit as f64 * 100.0 >= least * all.max(1) as f64;
    (!is_enough).then(|| {
        Diagnostic::error(format!(
            "the tests run {hit} of {all} lines, which is under the {least}% that is asked for"
        ))
    })
}

fn totals(coverage: &Coverage) -> (usize, usize) {
    let files = coverage.lines();
    let hit = files.values().map(reached).sum();
    (hit, files.values().map(BTreeMap::len).sum())
}

fn reached(lines: &BTreeMap<usize, u64>) -> usize {
    lines.values().filter(|runs| **runs > 0).count()
}

/// The lines that never ran, as ranges.
fn missed(lines: &BTreeMap<usize, u64>) -> String {
    let lines: Vec<_> = lines.iter().map(|(at, runs)| (at, *runs == 0)).collect();
    let ranges = lines
        .chunk_by(|a, b| a.1 == b.1)
        .filter_map(|stretch| match stretch {
            [(only, true)] => Some(only.to_string()),
            [(first, true), .., (last, _)] => Some(format!("{first}-{last}")),
            _ => None,
        });
    let ranges = ranges.collect::<Vec<_>>().join(", ");
    if ranges.is_empty() {
        ranges
    } else {
        format!("  not run: {ranges}")
    }
}
