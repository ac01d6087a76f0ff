//! Python tests that pass without running all that their main file defines.

use std::collections::BTreeMap;

use super::{Audited, Check, Report};
use crate::base::diagnostic::{Location, Result};
use crate::base::label::Label;
use crate::graph::Graph;
use crate::graph::py_sources;
use crate::python::{
    Certainty, Effect, EffectKind, Modules, Object, PythonFile, RunnerKind, RunnerStart,
};
use crate::workspace::Workspace;

/// Code that uses one of these names may set the exit status itself.
const EXITS: [&str; 4] = ["exit", "_exit", "SystemExit", "wasSuccessful"];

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
    let mains: Vec<_> = users.keys().collect();
    let verdicts = workspace.threads.map(&mains, |main| {
        Some(py_sources::read(workspace, main)?.map(|file| slips(workspace, main, &file)))
    })?;
    for (tests, verdict) in users.values().zip(verdicts) {
        match verdict {
            Some(Ok(slips)) => {
                for (check, cause, place) in slips {
                    report.findings.extend(tests.iter().map(|(subject, test)| {
                        subject.finding(check, &test.label, cause.clone(), Some(place.clone()))
                    }));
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

/// A mistake in a main file, as the check, the message and the place of its findings.
type Slip = (Check, String, Location);

/// A main file, with the modules that it takes classes from.
struct Script<'a> {
    file: &'a PythonFile,
    helpers: &'a [PythonFile],
    modules: Modules<'a>,
}

fn slips(workspace: &Workspace, main: &Label, file: &PythonFile) -> Vec<Slip> {
    // Reading the helpers costs as much as all the rest, and most files give no cause for it.
    let needs_helpers =
        file.start.is_none() || !file.star_imports.is_empty() || file.has_async_tests();
    let helpers = if needs_helpers {
        py_sources::helpers(workspace, main, std::slice::from_ref(file))
    } else {
        Vec::new()
    };
    let script = Script {
        file,
        helpers: &helpers,
        modules: Modules::new(helpers.iter().chain([file])),
    };
    let Some(start) = &file.start else {
        return script.without_runner().into_iter().collect();
    };
    if let Some(guard) = &file.dead_guard
        && guard.contains(&start.span.start)
    {
        let cause = "the condition of the main block never holds, so no test runner starts";
        return vec![(Check::NoRunner, cause.to_owned(), file.locate(guard))];
    }
    let mut slips = script.uncollected(start);
    slips.extend(script.hidden_by_stars());
    slips.extend(script.unawaited(start));
    for (name, span) in &file.replaced {
        let cause = format!("`{name}` is replaced by a later one of the same name");
        slips.push((Check::LostCase, cause, file.locate(span)));
    }
    // The code below the runner may raise or exit by a result that the file keeps elsewhere.
    if start.is_ignored && !EXITS.iter().any(|it| file.refers_to(it, start.span.end)) {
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

    /// Finds a test that certainly does not run. A script of plain assertions needs no runner.
    fn without_runner(&self) -> Option<Slip> {
        let file = self.file;
        let mut globals = self.modules.globals(file).into_iter();
        let (name, test) = globals
            .find(|(name, it)| self.is_test(name, it.object) && !may_be_run_by_hand(file, name))?;
        let is_later_call =
            |effect: &Effect| effect.kind == EffectKind::Call && effect.span.start >= test.span.end;
        let main_setup = file.main_setup.as_ref();
        let mut helpers_starts = self.helpers.iter().flat_map(|helper| &helper.start);
        let may_start_one = main_setup.is_some_and(|setup| file.text[setup.start..].contains('('))
            || file.effects.iter().any(is_later_call)
            || helpers_starts.any(|start| !start.is_guarded);
        let cause = format!("nothing runs `{name}`: the file starts no test runner");
        (!may_start_one).then(|| (Check::NoRunner, cause, file.locate(test.span)))
    }

    /// Finds the tests that unittest misses: those below its start, and those in pytest's style.
    fn uncollected(&self, start: &RunnerStart) -> Vec<Slip> {
        let runner = &start.module;
        if [RunnerKind::Pytest, RunnerKind::Unknown].contains(&RunnerKind::of(runner)) {
            return Vec::new();
        }
        let file = self.file;
        let globals = self.modules.globals(file);
        let is_own = |object| matches!(object, Object::Class(home, _) | Object::Function(home, _) if home.module == file.module);
        let finds_its_own = globals.contains_key("load_tests")
            || file.dynamic_names.is_some()
            || file.refers_to("pytest.main", 0);
        let mut slips = Vec::new();
        for (name, global) in &globals {
            if !is_own(global.object) || !self.is_test(name, global.object) {
                continue;
            }
            let is_below = (file.after_start.iter()).any(|it| global.span.start >= it.start);
            let decorators = global.object.decorators();
            let is_plain = decorators.trim().is_empty() || decorators.contains("pytest.mark");
            let cause = if is_below && !start.returns {
                format!("`{name}` lies below the main block, whose runner ends the process first")
            } else if self.modules.is_pytest_only(name, global.object)
                && is_plain
                && !finds_its_own
                && !may_be_run_by_hand(file, name)
            {
                format!("`{name}` is in no `TestCase`, so `{runner}` does not find it")
            } else {
                continue;
            };
            slips.push((Check::LostCase, cause, file.locate(global.span)));
        }
        slips
    }

    /// Finds the `async def` tests whose bodies never run.
    fn unawaited(&self, start: &RunnerStart) -> Vec<Slip> {
        let file = self.file;
        // A runner of the project's own, or code that looks for coroutines, may await them.
        if !file.has_async_tests()
            || RunnerKind::of(&start.module) == RunnerKind::Unknown
            || file.refers_to("iscoroutinefunction", 0)
        {
            return Vec::new();
        }
        let mut tests = self.modules.unawaited_tests(file);
        tests.retain(|(name, _)| !file.refers_to(name, 0));
        let slip = |(name, span)| {
            let cause = format!(
                "`{name}` is `async`, and only an `IsolatedAsyncioTestCase` would run its body"
            );
            (Check::LostCase, cause, file.locate(span))
        };
        tests.into_iter().map(slip).collect()
    }

    /// The test classes of modules imported with `*` that another of the same name replaces.
    fn hidden_by_stars(&self) -> Vec<Slip> {
        let file = self.file;
        let mut slips = Vec::new();
        if file.star_imports.is_empty() {
            return slips;
        }
        let kept = self.modules.globals(file);
        for (module, span) in &file.star_imports {
            let Some(source) = self.modules.get(module) else {
                continue;
            };
            for (name, global) in self.modules.globals(source) {
                if self.modules.is_test_case(global.object) != Certainty::Yes {
                    continue;
                }
                let is_kept = kept.values().any(|it| it.object == global.object);
                let has_subclass = |it| self.modules.has_subclass(it, global.object);
                if !is_kept && !self.helpers.iter().chain([file]).any(has_subclass) {
                    let how = if source.exports(name) {
                        "is replaced by a later one of the same name"
                    } else {
                        "is not among the names that `*` takes"
                    };
                    let cause = format!("`{name}` of `{module}` {how}");
                    slips.push((Check::LostCase, cause, file.locate(span)));
                }
            }
        }
        slips
    }
}

/// Whether the code refers to a test, or may find it through `globals()`.
fn may_be_run_by_hand(file: &PythonFile, name: &str) -> bool {
    file.refers_to(name, 0) || file.refers_to("globals", 0)
}
