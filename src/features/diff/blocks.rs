//! The differences in words, before they are laid out as text or Markdown.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::blame::Blame;
use super::groups::{Described, Fate, Group, group};
use super::{Failure, Report};
use crate::base::diagnostic::{count, some_of};
use crate::base::label::Label;
use crate::graph::change::Comparison;
use crate::model::render::value_text;

/// A change, and the targets that share it.
pub(super) struct Block {
    pub(super) fate: Fate,
    pub(super) heading: String,
    pub(super) lines: Vec<Line>,
    /// The targets that share the change. This is empty if the heading names the only one.
    pub(super) labels: Vec<Label>,
}

pub(super) enum Line {
    Cause(String),
    Place(String),
    Removed(String),
    Added(String),
    /// An attribute of an added target.
    Attribute(String),
}

pub(super) fn of(targets: &[Described], comparison: &Comparison) -> Vec<Block> {
    let mut blame = Blame::new(comparison);
    let block = |group: Group| {
        let edited = blame.edited_definition(&group.targets);
        let edited = edited.map(|definition| format!("through the edited {definition}"));
        let causes = edited.into_iter().chain(makers(&group.targets));
        let listed = group.targets.iter().filter(|_| group.targets.len() > 1);
        Block {
            fate: group.targets[0].fate,
            heading: heading(&group.targets),
            lines: causes.map(Line::Cause).chain(body(&group)).collect(),
            labels: listed.map(|target| target.label.clone()).collect(),
        }
    };
    group(targets).into_iter().map(block).collect()
}

pub(super) fn summary(targets: &[Described], report: &Report) -> String {
    let total = |fate| targets.iter().filter(|target| target.fate == fate).count();
    let [changed, added, removed] = [Fate::Changed, Fate::Added, Fate::Removed].map(total);
    let compared = count(report.compared, "package");
    let failed = report.failures.len();
    let counts = match packages(targets.iter()) {
        0 if !report.failures.iter().all(Failure::is_unrelated) => {
            let failed = count(failed, "package");
            return format!(
                "Not known: {failed} failed to load, and the edit may show only there. The other {compared} did not change."
            );
        }
        0 => format!("No target differs in {compared}"),
        differing => format!(
            "{changed} changed, {added} added, {removed} removed, in {differing} of {compared}"
        ),
    };
    match failed {
        0 => format!("{counts}."),
        _ => format!("{counts}; {failed} more failed to load."),
    }
}

/// How many packages `targets`, which are sorted, lie in.
fn packages<'a>(targets: impl Iterator<Item = &'a Described>) -> usize {
    let mut packages: Vec<_> = targets
        .map(|target| (target.label.repo(), target.label.package()))
        .collect();
    packages.dedup();
    packages.len()
}

fn heading(targets: &[&Described]) -> String {
    let first = targets[0];
    let sign = match first.fate {
        Fate::Changed => '~',
        Fate::Added => '+',
        Fate::Removed => '-',
    };
    let subject = match targets.len() {
        1 => first.label.to_string(),
        many => format!(
            "{many} targets in {}",
            count(packages(targets.iter().copied()), "package")
        ),
    };
    let is_one_kind = targets.iter().all(|target| target.kind == first.kind);
    let kind = if is_one_kind {
        format!(" ({})", first.kind)
    } else {
        String::new()
    };
    let approximate = targets.iter().filter(|it| it.context.is_approximate);
    let mark = match approximate.count() {
        0 => String::new(),
        all if all == targets.len() => " [approximate]".to_owned(),
        some => format!(" [{some} approximate]"),
    };
    format!("{sign} {subject}{kind}{mark}")
}

/// Names the macros that made the targets, and the place of the call if there is only one target.
fn makers(targets: &[&Described]) -> Option<String> {
    let mut makers = BTreeMap::<&str, usize>::new();
    for maker in targets.iter().filter_map(|target| target.maker()) {
        *makers.entry(maker).or_default() += 1;
    }
    let mut makers = Vec::from_iter(makers);
    makers.sort_by_key(|(_, made)| Reverse(*made));
    let makers = some_of(makers.iter().map(|(maker, made)| match *made {
        all if all == targets.len() => (*maker).to_owned(),
        some => format!("{maker} ({some})"),
    }));
    let call = targets[0].stack.first().filter(|_| targets.len() == 1);
    let call = call.map_or_else(String::new, |it| format!(" at {}:{}", it.file, it.line));
    (!makers.is_empty()).then(|| format!("made by {makers}{call}"))
}

fn body(Group { targets, edits }: &Group) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut last_place = None;
    for (edit, is_example) in edits {
        if last_place.replace((&edit.place, is_example)) != Some((&edit.place, is_example)) {
            let example = if *is_example {
                ", with values that vary; in the first target:"
            } else {
                ""
            };
            lines.push(Line::Place(format!("{}{example}", edit.place)));
        }
        lines.extend(edit.removed.clone().map(Line::Removed));
        lines.extend(edit.added.clone().map(Line::Added));
    }
    if let [only] = targets[..] {
        for (name, value) in &only.attrs {
            let text = format!("{name} = {}", value_text(value, &only.label.package_id()));
            lines.extend(text.lines().map(|line| Line::Attribute(line.to_owned())));
        }
    }
    lines
}
