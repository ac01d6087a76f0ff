//! Star style: what is left of the members' names once `import *` has put them into one module.

use indexmap::IndexMap;

use super::Check;
use super::runners::{self, PYTEST};
use super::star::or_safe;
use crate::base::diagnostic::Diagnostic;
use crate::python::{Certainty, Global, Modules, Object, PythonFile, last_part};

const PYTEST_HOOKS: [&str; 7] = [
    "pytestmark",
    "setUpModule",
    "setup_function",
    "setup_module",
    "tearDownModule",
    "teardown_function",
    "teardown_module",
];

type Globals<'a> = IndexMap<&'a str, Global<'a>>;

pub(super) struct Namespace<'a, 'b> {
    modules: &'b Modules<'a>,
    runner: &'b str,
    members: Vec<(&'a PythonFile, Globals<'a>)>,
    /// The combined module's names, each with the member that gave it last.
    combined: IndexMap<&'a str, (&'a PythonFile, Global<'a>)>,
}

/// A name under which a member, run alone, has tests.
struct Test<'a> {
    member: &'a PythonFile,
    name: &'a str,
    global: Global<'a>,
    is_certain: bool,
}

impl<'a, 'b> Namespace<'a, 'b> {
    pub(super) fn new(
        members: &[&'a PythonFile],
        modules: &'b Modules<'a>,
        runner: &'b str,
    ) -> Self {
        let with_globals = members.iter().map(|&it| (it, modules.globals(it)));
        let members: Vec<_> = with_globals.collect();
        let mut combined = IndexMap::new();
        for (member, globals) in &members {
            let exported = globals.iter().filter(|(name, _)| member.exports(name));
            combined.extend(exported.map(|(name, global)| (*name, (*member, *global))));
        }
        Self {
            modules,
            runner,
            members,
            combined,
        }
    }

    /// The runner that really starts. If all members import and start another one under the same
    /// name, theirs replaces the combined test's.
    pub(super) fn runner(&self) -> &str {
        let mut runners = (self.members.iter()).map(|it| runners::own_runner(it.0, self.modules));
        match self.object_named(last_part(self.runner)) {
            Some(Object::Imported(module)) if runners.all(|own| own == module) => module,
            _ => self.runner,
        }
    }

    /// What a name stands for in the combined module.
    fn object_named(&self, name: &str) -> Option<Object<'a>> {
        Some(self.combined.get(name)?.1.object)
    }

    pub(super) fn findings(&self) -> Vec<Diagnostic> {
        let mut by_object: IndexMap<_, Vec<Test>> = IndexMap::new();
        for (member, globals) in &self.members {
            for (name, global) in globals {
                let certainty = self.holds_tests(name, global.object);
                if certainty != Certainty::No {
                    let test = Test {
                        member,
                        name,
                        global: *global,
                        is_certain: certainty == Certainty::Yes,
                    };
                    let identity = global.object.identity();
                    by_object.entry(identity).or_default().push(test);
                }
            }
        }
        let mut findings = Vec::new();
        findings.extend(by_object.values().filter_map(|it| self.check_test(it)));
        findings.extend(self.check_runner_name());
        for (member, globals) in &self.members {
            findings.extend(check_computed_all(member));
            findings.extend(self.check_load_tests(member, globals));
            findings.extend(if self.runner == PYTEST {
                self.check_pytest_fixtures(member, globals)
            } else {
                self.check_fixture(member, globals)
            });
        }
        findings
    }

    fn holds_tests(&self, name: &str, object: Object<'a>) -> Certainty {
        let is_for_pytest = self.runner == PYTEST && self.modules.is_pytest_only(name, object);
        if is_for_pytest {
            Certainty::Yes
        } else {
            self.modules.is_test_case(object)
        }
    }

    /// Whether one object, known to the members under `names`, is loaded as often as it is alone.
    fn check_test(&self, names: &[Test<'a>]) -> Option<Diagnostic> {
        let object = Some(names[0].global.object);
        let is_kept =
            |it: &&Test| self.object_named(it.name) == object && it.member.exports(it.name);
        let kept = names.iter().filter(is_kept);
        let kept: IndexMap<&str, &Test> = kept.map(|test| (test.name, test)).collect();
        let Some((_, survivor)) = kept.first() else {
            return self.lost(&names[0]);
        };
        let repeat = names.iter().find(|test| {
            kept.get(test.name)
                .is_none_or(|kept| !std::ptr::eq(*kept, *test))
        })?;
        let name = repeat.name;
        let alone = names.len();
        let together = kept.len();
        repeat.is_certain.then(|| {
            Check::REPEATED_CLASS
                .finding(format!(
                    "the tests of `{name}` run {alone} times in the members, but only {together} in the combined test"
                ))
                .labelled(repeat.member.locate(repeat.global.span), "loaded here")
                .labelled(survivor.member.locate(survivor.global.span), "and here")
                .help(or_safe("import the class's module in place of the class"))
        })
    }

    fn lost(&self, test: &Test<'a>) -> Option<Diagnostic> {
        let member = test.member;
        let name = test.name;
        let module = &member.module;
        let is_all_computed = member.all.as_ref().is_some_and(|all| all.names.is_none());
        let is_certain = test.is_certain && !is_all_computed;
        let outcome = if is_certain {
            "its tests never run"
        } else {
            "any tests in it never run"
        };
        let lose = |check: Check, cause: String| {
            let finding = check.finding_if(is_certain, format!("{cause}, so {outcome}"));
            finding.labelled(member.locate(test.global.span), "this is lost")
        };
        Some(if member.exports(name) {
            let (winner, replacement) = self.combined.get(name)?;
            let cause = format!("`{}` replaces `{name}` of `{module}`", winner.module);
            lose(Check::SHADOWED_CLASS, cause)
                .labelled(winner.locate(replacement.span), "to this")
                .help(or_safe("rename one of them"))
        } else if let Some(all) = member.all.as_ref().filter(|all| all.names.is_some()) {
            let cause = format!("`__all__` of `{module}` leaves out `{name}`");
            lose(Check::DUNDER_ALL, cause)
                .labelled(member.locate(&all.span), "since it is not listed here")
                .help(or_safe("add it to `__all__`, remove `__all__`"))
        } else if !is_certain && self.modules.has_subclass(member, test.global.object) {
            // The class shows no test of its own, and is private because it is only a base.
            return None;
        } else {
            let cause = format!("`import *` skips the private `{name}` of `{module}`");
            let remedy = "drop the underscore, `del` the class if it is only a base";
            lose(Check::PRIVATE_CLASS, cause).help(or_safe(remedy))
        })
    }

    fn check_runner_name(&self) -> Option<Diagnostic> {
        let name = last_part(self.runner);
        let (member, global) = self.combined.get(name)?;
        if let Object::Imported(module) = global.object
            && (module == self.runner() || runners::is_interchangeable(self.runner, module))
        {
            return None;
        }
        let finding = Check::REBOUND_RUNNER.finding(format!(
            "`{}` rebinds `{name}`, so `{name}.main()` no longer starts `{}`",
            member.module, self.runner
        ));
        let place = member.locate(global.span);
        let finding = finding.labelled(place, "this replaces the combined test's runner");
        Some(finding.help(or_safe("give it another name or a leading underscore")))
    }

    fn check_load_tests(&self, member: &PythonFile, globals: &Globals) -> Option<Diagnostic> {
        let hook = globals.get("load_tests")?;
        let module = &member.module;
        let winner = self.combined.get("load_tests");
        let finding = |fault: String| {
            Check::LOAD_TESTS
                .finding(format!("`load_tests` of `{module}` {fault}"))
                .at(member.locate(hook.span))
        };
        let finding = match winner.filter(|_| self.runner != PYTEST) {
            Some(_) if self.members.len() == 1 => return None,
            Some((winner, _)) if winner.module == *module => {
                finding("would choose the tests of every member".to_owned())
            }
            Some((winner, other)) => finding(format!("is replaced by that of `{}`", winner.module))
                .labelled(winner.locate(other.span), "only this one is called"),
            None => finding("is never called in the combined test".to_owned()),
        };
        Some(finding.help(or_safe("write its tests as test classes")))
    }

    /// Warns of a member's pytest fixture or mark that changes its reach. pytest looks for them in
    /// the module that it collects, which is now the combined one.
    fn check_pytest_fixtures(
        &self,
        member: &PythonFile,
        globals: &Globals<'a>,
    ) -> Option<Diagnostic> {
        let (name, global) = globals.iter().find(|(name, global)| {
            let decorators = global.object.decorators();
            let is_kept = self.object_named(name) == Some(global.object);
            let applies_to_all = PYTEST_HOOKS.contains(name) || decorators.contains("autouse");
            (applies_to_all && self.members.len() > 1)
                || (decorators.contains("fixture") && !is_kept)
        })?;
        let module = &member.module;
        let message =
            format!("pytest would no longer apply `{name}` to the tests of `{module}` alone");
        let finding = Check::MODULE_FIXTURE
            .finding(message)
            .at(member.locate(global.span));
        Some(finding.help(or_safe("move it into the test classes")))
    }

    /// Warns of a module fixture that runs more than once. unittest sorts classes by name, and
    /// enters a module's fixture again after each class of another module.
    fn check_fixture(&self, member: &'a PythonFile, globals: &Globals<'a>) -> Option<Diagnostic> {
        let (name, fixture) = ["setUpModule", "tearDownModule"]
            .iter()
            .find_map(|name| globals.get_key_value(name))?;
        let module = &member.module;
        let mut classes: Vec<_> = self.combined.iter().collect();
        classes
            .retain(|(_, (_, global))| self.modules.is_test_case(global.object) != Certainty::No);
        classes.sort_by_key(|(name, _)| **name);
        let is_own = |(_, (_, global)): &(_, &(_, Global))| global.object.identity().0 == module;
        let own = classes.iter().position(is_own)?..classes.iter().rposition(is_own)?;
        let (intruder, (other, global)) = classes[own].iter().find(|class| !is_own(class))?;
        let message = format!(
            "`{name}` of `{module}` runs more than once, since `{intruder}` sorts among its classes"
        );
        let remedy = "rename the classes so that those of each member sort together";
        let finding = (Check::MODULE_FIXTURE.finding(message))
            .at(member.locate(fixture.span))
            .labelled(other.locate(global.span), "this runs in between");
        Some(finding.help(or_safe(remedy)))
    }
}

fn check_computed_all(member: &PythonFile) -> Option<Diagnostic> {
    let all = member.all.as_ref().filter(|all| all.names.is_none())?;
    let module = &member.module;
    let message = format!("`__all__` of `{module}` is computed, and may leave out test classes");
    let finding = Check::DUNDER_ALL.finding_if(false, message);
    let place = member.locate(&all.span);
    Some(finding.at(place).help(or_safe("remove `__all__`")))
}
