//! Python tests that pass without running all that their main file defines.

use std::collections::BTreeMap;

use super::{Audited, Check, Report};
use crate::base::diagnostic::{Location, Result};
use crate::base::label::Label;
use crate::graph::Graph;
use crate::graph::py_sources;
use crate::model::Rule;
use crate::python::{
    Certainty, Effect, EffectKind, Modules, Object, PythonFile, RunnerKind, RunnerStart,
};
use crate::workspace::Workspace;

pub(super) fn check(graph: &Graph, subjects: &[Audited], report: &mut Report) -> Result<()> {
    let mut users = BTreeMap::<Label, Vec<_>>::new();
    for subject in subjects {
        for test in subject.tests() {
            if let Some(main) = py_sources::main_file(test) {
                users.entry(main).or_default().push((subject, test));
            }
        }
    }
    let workspace = graph.workspace;
    let verdicts = workspace
        .threads
        .map(&users.keys().collect::<Vec<_>>(), |main| {
            py_sources::read(workspace, main)
                .map(|file| file.map(|file| slips(workspace, main, file)))
        })?;
    for (tests, verdict) in users.values().zip(verdicts) {
        match verdict {
            Some(Ok(slips)) => {
                for (check, cause, place) in slips {
                    let finding = |(subject, test): &(&Audited, &Rule)| {
                        subject.finding(check, &test.label, cause.clone(), Some(place.clone()))
                    };
                    report.findings.extend(tests.iter().map(finding));
                }
            }
            Some(Err(error)) => {
                report.fail(error.context(format_args!("{} is not audited", tests[0].1.label)));
            }
            None => {}
        }
    }
    Ok(())
}

type Slip = (Check, String, Location);

/// A main file, with the modules that it takes classes from.
struct Script<'a> {
    file: &'a PythonFile,
    helpers: &'a [PythonFile],
    modules: Modules<'a>,
}

fn slips(workspace: &Workspace, main: &Label, file: PythonFile) -> Vec<Slip> {
    let files = [file];
    // Reading the helpers costs as much as all the rest, and most files give no cause for it.
    let needs_helpers = files[0].start.is_none() || !files[0].star_imports.is_empty();
    let helpers = if needs_helpers {
        py_sources::helpers(workspace, main, &files)
    } else {
        Vec::new()
    };
    let script = Script {
        file: &files[0],
        helpers: &helpers,
        modules: Modules::new(helpers.iter().chain(&files)),
    };
    let file = script.file;
    let Some(start) = &file.start else {
        return script.without_runner().into_iter().collect();
    };
    if let Some(guard) = file
        .dead_guard
        .as_ref()
        .filter(|guard| guard.contains(&start.span.start))
    {
        let cause =
            "the condition of the main block never holds, so no test runner starts".to_owned();
        return vec![(Check::NoRunner, cause, file.locate(guard))];
    }
    let mut slips = script.uncollected(start);
    slips.extend(script.hidden_by_stars());
    for replaced in &file.replaced {
        let cause = format!(
            "`{}` is replaced by a later one of the same name",
            replaced.name
        );
        slips.push((Check::LostCase, cause, file.locate(&replaced.span)));
    }
    // It may raise or exit by a result that it keeps elsewhere.
    let may_exit = ["exit(", "SystemExit", "wasSuccessful"]
        .iter()
        .any(|it| file.text[start.span.end..].contains(it));
    if start.is_ignored && !may_exit {
        let cause =
            "the runner's result is dropped, so the file exits with 0 when a test fails".to_owned();
        slips.push((Check::DroppedStatus, cause, file.locate(&start.span)));
    }
    slips
}

impl<'a> Script<'a> {
    fn is_test(&self, name: &str, object: Object<'a>) -> bool {
        self.modules.is_test_case(object) == Certainty::Yes
            || self.modules.is_pytest_only(name, object)
    }

    /// A test that certainly does not run. A script of plain assertions needs no runner.
    fn without_runner(&self) -> Option<Slip> {
        let file = self.file;
        let mut globals = self.modules.globals(file).into_iter();
        let (name, test) = globals.find(|(name, it)| {
            self.is_test(name, it.object) && !may_be_run_by_hand(&file.text, name)
        })?;
        let is_later_call =
            |effect: &Effect| effect.kind == EffectKind::Call && effect.span.start >= test.span.end;
        let may_start_one = file
            .main_setup
            .as_ref()
            .is_some_and(|setup| file.text[setup.start..].contains('('))
            || file.effects.iter().any(is_later_call)
            || self
                .helpers
                .iter()
                .any(|helper| helper.start.as_ref().is_some_and(|start| !start.is_guarded));
        let cause = format!("nothing runs `{name}`: the file starts no test runner");
        (!may_start_one).then(|| (Check::NoRunner, cause, file.locate(test.span)))
    }

    /// What unittest does not find: tests below its start, and those in pytest's style.
    fn uncollected(&self, start: &RunnerStart) -> Vec<Slip> {
        if matches!(
            RunnerKind::of(&start.module),
            RunnerKind::Pytest | RunnerKind::Unknown
        ) {
            return Vec::new();
        }
        let (file, globals) = (self.file, self.modules.globals(self.file));
        let is_own = |object| matches!(object, Object::Class(home, _) | Object::Function(home, _) if home.module == file.module);
        let finds_its_own = globals.contains_key("load_tests")
            || file.dynamic_names.is_some()
            || file.text.contains("pytest.main");
        let mut slips = Vec::new();
        for (name, global) in globals
            .iter()
            .filter(|(name, it)| is_own(it.object) && self.is_test(name, it.object))
        {
            let is_below = file
                .after_start
                .as_ref()
                .is_some_and(|below| global.span.start >= below.start);
            let decorators = global.object.decorators();
            let is_plain = decorators.trim().is_empty() || decorators.contains("pytest.mark");
            let cause = if is_below && !start.returns {
                format!("`{name}` lies below the main block, whose runner ends the process first")
            } else if self.modules.is_pytest_only(name, global.object)
                && is_plain
                && !finds_its_own
                && !may_be_run_by_hand(&file.text, name)
            {
                format!(
                    "`{name}` is in no `TestCase`, so `{}` does not find it",
                    start.module
                )
            } else {
                continue;
            };
            slips.push((Check::LostCase, cause, file.locate(global.span)));
        }
        slips
    }

    /// The test classes of modules imported with `*` that another of the same name replaces.
    fn hidden_by_stars(&self) -> Vec<Slip> {
        let (file, mut slips) = (self.file, Vec::new());
        if file.star_imports.is_empty() {
            return slips;
        }
        let kept = self.modules.globals(file);
        for (source, span) in file
            .star_imports
            .iter()
            .filter_map(|(module, span)| Some((self.modules.get(module)?, span)))
        {
            for (name, global) in self.modules.globals(source) {
                if self.modules.is_test_case(global.object) != Certainty::Yes {
                    continue;
                }
                let is_kept = kept
                    .values()
                    .any(|it| it.object.identity() == global.object.identity());
                let has_subclass = |it| self.modules.has_subclass(it, global.object);
                if !is_kept && !self.helpers.iter().chain([file]).any(has_subclass) {
                    let how = if source.exports(name) {
                        "is replaced by a later one of the same name"
                    } else {
                        "is not among the names that `*` takes"
                    };
                    slips.push((
                        Check::LostCase,
                        format!("`{name}` of `{}` {how}", source.module),
                        file.locate(span),
                    ));
                }
            }
        }
        slips
    }
}

/// Whether the file names a test again, other than to `super`, or reaches for all its names at
/// once.
fn may_be_run_by_hand(text: &str, name: &str) -> bool {
    let code = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#') && !line.contains("\"\"\""));
    let mentions = code
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .filter(|word| *word == name)
        .count();
    mentions > 1 + text.matches(&format!("super({name},")).count() || text.contains("globals()")
}
