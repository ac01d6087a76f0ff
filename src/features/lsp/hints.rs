//! Inlay hints: how many targets a macro's call declares, and whether each test case passes.

use gen_lsp_types::{InlayHint, Range};

use super::cases;
use super::declared::{self, Declared};
use super::project::Project;
use super::source::{Source, SourceKind};
use crate::base::diagnostic::count;
use crate::features::macro_test::Verdict;
use crate::interp::outline::Call;
use crate::model::{Rule, Weight};

pub(super) fn within(project: &Project, source: &Source, range: Range) -> Vec<InlayHint> {
    let notes = match source.kind {
        SourceKind::Build => of_calls(project, source),
        _ => of_cases(project, source),
    };
    let hint = |(offset, text): (usize, String)| InlayHint {
        position: source.text.position(offset),
        label: text.into(),
        kind: None,
        text_edits: None,
        tooltip: None,
        padding_left: Some(true),
        padding_right: Some(true),
        data: None,
    };
    let hints = notes.unwrap_or_default().into_iter().map(hint);
    hints
        .filter(|it| (range.start..=range.end).contains(&it.position))
        .collect()
}

/// A note after the opening parenthesis of each call, unless it plainly declares one target.
fn of_calls(project: &Project, source: &Source) -> Option<Vec<(usize, String)>> {
    let loaded = project.loaded(&source.label.package_id())?;
    let by_call = declared::by_call(source, &loaded.package);
    let loaded_names = declared::loaded_names(source);
    let note = |(position, call): (usize, &Call)| {
        let text = match by_call.get(&position).map(Vec::as_slice) {
            Some([only]) if only.is_direct() && !is_unexpanded(only) => return None,
            Some(targets) => summary(targets),
            None if loaded.has_skipped(call.callee.start) => return None,
            None if !declared::is_macro_call(source, call, &loaded_names) => return None,
            None if loaded.package.has_guess() => "0 targets, perhaps more".to_owned(),
            None => "0 targets".to_owned(),
        };
        Some((call.arguments.start + 1, text))
    };
    Some(
        source
            .outline
            .calls
            .iter()
            .enumerate()
            .filter_map(note)
            .collect(),
    )
}

fn is_unexpanded(target: &Declared) -> bool {
    target.rule().is_some_and(Rule::is_unexpanded)
}

fn summary(targets: &[Declared]) -> String {
    let unexpanded = targets.iter().filter(|it| is_unexpanded(it)).count();
    let known = count(targets.len() - unexpanded, "target");
    let mut assumptions = targets
        .iter()
        .filter_map(Declared::rule)
        .flat_map(Rule::assumptions);
    match unexpanded {
        0 if assumptions.any(|it| it.weight() == Weight::Guess) => format!("{known}, guessed"),
        0 => known,
        all if all == targets.len() && targets.iter().all(Declared::is_direct) => {
            "not expanded".to_owned()
        }
        _ => format!("{known} and {}", count(unexpanded, "unexpanded call")),
    }
}

/// A note at the end of the line that defines each case.
fn of_cases(project: &Project, source: &Source) -> Option<Vec<(usize, String)>> {
    let results = project.run_cases(source)?;
    let note = |case: &Verdict| {
        let name = cases::definition(source, &case.name)?;
        let text = if case.problems.is_empty() {
            "passes"
        } else {
            "fails"
        };
        Some((source.text.end_of_line(name.start), text.to_owned()))
    };
    Some(results.cases.iter().filter_map(note).collect())
}
