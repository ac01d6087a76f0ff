//! Safe style: which members need a process of their own, and which runner the others share.

use serde::Serialize;

use super::Member;
use super::clashes::{self, Footprint, quote};
use crate::python::{Certainty, Flag, Modules, PythonFile, RunnerKind};

pub(super) struct Plan {
    pub(super) runner: String,
    /// One for each member.
    pub(super) rows: Vec<Row>,
}

/// The fields of the runtime's `Member`.
#[derive(Default, Serialize)]
pub(super) struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    isolated: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runner: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    script: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<String>,
}

/// A member whose text is known.
struct Candidate<'a> {
    row: &'a mut Row,
    footprint: Footprint<'a>,
    runner: &'a str,
}

/// `asked` holds the positions of the members that the user wants isolated.
pub(super) fn plan<'a>(members: &'a [Member], modules: &Modules<'a>, runner: Option<&str>, asked: &[usize]) -> Plan {
    let mut rows: Vec<Row> = members.iter().map(|_| Row::default()).collect();
    for (at, (member, row)) in members.iter().zip(&mut rows).enumerate() {
        row.isolated = match &member.file {
            _ if asked.contains(&at) => Some("asked for with --isolate".to_owned()),
            None => Some("its text could not be analysed".to_owned()),
            Some(_) if member.path.matches('.').count() > 1 => {
                Some("a dot in its path prevents importing it".to_owned())
            }
            Some(file) => must_be_main(file),
        };
    }

    let files: Vec<&PythonFile> = members.iter().filter_map(|member| member.file.as_ref()).collect();
    let known_rows = rows.iter_mut().zip(members).filter(|(_, member)| member.file.is_some());
    let mut candidates: Vec<Candidate> = known_rows
        .zip(clashes::footprints(&files, modules))
        .map(|((row, _), footprint)| Candidate {
            row,
            runner: clashes::own_runner(footprint.member, modules),
            footprint,
        })
        .collect();
    let shared_runner = runner.unwrap_or_else(|| commonest_runner(&candidates)).to_owned();
    let fits = if runner.is_some() { clashes::is_served_by } else { clashes::is_equivalent };

    for Candidate { row, footprint, runner } in &mut candidates {
        let file = footprint.member;
        let has_no_tests = *runner != "pytest" && modules.defines_tests(file) == Certainty::No;
        let has_own_ways = file.starts_runner() == Certainty::Maybe || RunnerKind::of(runner) == RunnerKind::Unknown;
        row.script = has_no_tests && has_own_ways;
        if row.script {
            row.isolated.get_or_insert_with(|| "it is a script without test cases".to_owned());
        }
        if !fits(runner, &shared_runner) {
            row.isolated.get_or_insert_with(|| format!("its runner is {runner}"));
            row.runner = (file.start.is_none() && !row.script).then(|| (*runner).to_owned());
        } else if shared_runner == "pytest" && *runner != "pytest" && modules.globals(file).contains_key("load_tests") {
            row.isolated.get_or_insert_with(|| "pytest would ignore its load_tests".to_owned());
        }
    }
    list_flags(&mut candidates);
    candidates.retain(|candidate| candidate.row.isolated.is_none());
    separate_effects(&mut candidates);
    candidates.retain(|candidate| candidate.row.isolated.is_none());
    separate_flags(&mut candidates);
    Plan { runner: shared_runner, rows }
}

/// Why importing the file differs from running it.
fn must_be_main(file: &PythonFile) -> Option<String> {
    let unguarded = file.start.as_ref().filter(|start| !start.is_guarded).map(|start| start.span.clone());
    let reasons = [
        (&unguarded, "importing it starts a runner"),
        (&file.main_setup, "its main block does more than start the runner"),
        (&file.after_start, "importing it would run code below its main block"),
        (&file.names_main, "it expects to be __main__"),
    ];
    reasons.into_iter().find_map(|(span, reason)| Some(format!("{reason} (line {})", file.locate(span.as_ref()?).line)))
}

/// The known runner under which most members can share, so that no member's framework is needed without it.
fn commonest_runner<'a>(candidates: &[Candidate<'a>]) -> &'a str {
    let runners = || candidates.iter().filter(|it| it.row.isolated.is_none()).map(|it| it.runner);
    let sharing = |shared| runners().filter(|own| clashes::is_equivalent(own, shared)).count();
    let known = runners().filter(|runner| RunnerKind::of(runner) != RunnerKind::Unknown);
    known.max_by_key(|&runner| (sharing(runner), RunnerKind::of(runner))).unwrap_or("unittest")
}

/// Keeps the largest set of members that all change the process in the same way, or else in none.
fn separate_effects(candidates: &mut [Candidate]) {
    let agree = |a: &Footprint, b: &Footprint| a.effect_beyond(b).is_none() && b.effect_beyond(a).is_none();
    let support = |at: &usize| {
        let footprint = &candidates[*at].footprint;
        (candidates.iter().filter(|other| agree(footprint, &other.footprint)).count(), footprint.effects.is_empty())
    };
    let Some(model) = (0..candidates.len()).rev().max_by_key(support) else { return };
    for at in 0..candidates.len() {
        let (own, shared) = (&candidates[at].footprint, &candidates[model].footprint);
        let extra = own.effect_beyond(shared).map(|effect| ("it changes", effect));
        let difference = extra.or_else(|| shared.effect_beyond(own).map(|effect| ("the others change", effect)));
        candidates[at].row.isolated =
            difference.map(|(who, (file, effect))| format!("{who} the whole process: {}", quote(file, &effect.span)));
    }
}

fn separate_flags(candidates: &mut [Candidate]) {
    for at in 0..candidates.len() {
        let mut earlier = candidates[..at].iter().filter(|other| other.row.isolated.is_none());
        let repeat = earlier.find_map(|other| candidates[at].footprint.flags_repeating(&other.footprint).pop());
        candidates[at].row.isolated =
            repeat.map(|[_, (file, flag)]| format!("{} defines --{} too", file.module, flag.name));
    }
}

/// Lists each member's flags that not all have, so that a process is not given one that it would refuse.
fn list_flags(candidates: &mut [Candidate]) {
    let is_common =
        |name: &str| candidates.iter().all(|it| it.footprint.flags.iter().any(|(_, flag)| flag.name == name));
    let spell = |flag: &Flag| format!("{}{}", flag.name, if flag.takes_value { "=" } else { "" });
    let lists: Vec<Vec<String>> = (candidates.iter().map(|it| it.footprint.flags.iter()))
        .map(|flags| flags.filter(|(_, flag)| !is_common(&flag.name)).map(|(_, flag)| spell(flag)).collect())
        .collect();
    candidates.iter_mut().zip(lists).for_each(|(candidate, flags)| candidate.row.flags = flags);
}
