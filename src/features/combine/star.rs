//! Star style: what importing a member changes, compared with running it.

use std::collections::BTreeSet;

use super::footprint::{Footprint, footprints};
use super::namespace::Namespace;
use super::runners::{self, PYTEST};
use super::{Check, Member, module_name};
use crate::base::diagnostic::Diagnostic;
use crate::python::{self, EffectKind, Modules, PythonFile, Span, top_package};

/// Adds to a remedy that safe style makes it needless.
pub(super) fn or_safe(remedy: &str) -> String {
    format!("{remedy}, or use `--style safe`")
}

/// Finds what a file of `from member import *` lines, in this order, and then `runner.main()` would
/// lose or change. `modules` holds the members and any helpers whose text is at hand.
pub(crate) fn check_star<'a>(
    members: &[&'a PythonFile],
    modules: &Modules<'a>,
    runner: &str,
) -> Vec<Diagnostic> {
    let namespace = Namespace::new(members, modules, runner);
    let mut findings = namespace.findings();
    for member in members {
        findings.extend(check_alone(member));
        findings.extend(check_unseen_names(member, modules));
        findings.extend(check_runner(member, modules, namespace.runner()));
    }
    let footprints = footprints(members, modules);
    findings.extend(check_flags(&footprints));
    findings.extend(check_effects(&footprints));
    findings
}

pub(super) fn check_importable(member: &Member) -> Option<Diagnostic> {
    let module = module_name(&member.path);
    let is_importable = python::is_module_name(&module) && member.path.matches('.').count() == 1;
    (!is_importable).then(|| {
        Check::NOT_A_MODULE
            .finding(format!(
                "`{}` stands for `{}`, which no `import` statement can name",
                member.label, member.path
            ))
            .help(or_safe(
                "give the file and its folders names that are Python identifiers",
            ))
    })
}

/// The checks that need no second member.
fn check_alone(file: &PythonFile) -> Vec<Diagnostic> {
    let module = &file.module;
    let start = file.start.as_ref();
    let unguarded = start.filter(|it| !it.is_guarded).map(|it| it.span.clone());
    let exit = file.exit.clone().filter(|_| unguarded.is_none());
    let checks: [(Check, &Option<Span>, &str, &str, &str); 6] = [
        (
            Check::UNGUARDED_MAIN,
            &unguarded,
            "starts a runner when it is imported, which ends the combined test before any test runs",
            "",
            "put the call under `if __name__ == \"__main__\":`",
        ),
        (
            Check::MAIN_SETUP,
            &file.main_setup,
            "does more in its main block than start the runner, and the combined test skips that block",
            "differs when the file is imported",
            "move this to the top level or into `setUpModule`",
        ),
        (
            Check::CODE_AFTER_MAIN,
            &file.after_start,
            "has code below its main block, which runs only in the combined test",
            "alone, the runner exits before this",
            "move the main block to the end of the file",
        ),
        (
            Check::NAMES_MAIN,
            &file.names_main,
            "refers to `__main__`, which is another module in the combined test",
            "",
            "use `__name__`",
        ),
        (
            Check::EXIT_ON_IMPORT,
            &exit,
            "may exit when it is imported, and then no member's tests run",
            "",
            "skip its tests with `unittest.skipIf`",
        ),
        (
            Check::DYNAMIC_CLASSES,
            &file.dynamic_names,
            "makes global names at run time, so test classes may replace each other unseen",
            "",
            "define each class with a `class` statement",
        ),
    ];
    let mut findings = Vec::new();
    for (check, span, fault, label, remedy) in checks {
        let Some(span) = span else { continue };
        let message = format!("`{module}` {fault}");
        let mut finding = check.finding(message).labelled(file.locate(span), label);
        let is_about_start = check == Check::MAIN_SETUP || check == Check::CODE_AFTER_MAIN;
        if let Some(start) = start.filter(|it| is_about_start && !span.contains(&it.span.start)) {
            finding = finding.labelled(file.locate(&start.span), "the runner starts here");
        }
        findings.push(finding.help(or_safe(remedy)));
    }
    findings
}

/// Warns of `import *` from an unread module of the same project, which may hold test classes.
fn check_unseen_names(file: &PythonFile, modules: &Modules) -> Option<Diagnostic> {
    let is_own = |module: &str| top_package(module) == top_package(&file.module);
    let mut stars = file.star_imports.iter();
    let (source, span) = stars.find(|(it, _)| is_own(it) && !modules.contains(it))?;
    let finding = Check::UNREAD_SOURCE.finding(format!(
        "`{}` takes every name of `{source}`, whose text is not at hand to check",
        file.module
    ));
    let help = or_safe("import the names that it needs");
    Some(finding.at(file.locate(span)).help(help))
}

fn check_runner<'a>(
    file: &'a PythonFile,
    modules: &Modules<'a>,
    runner: &str,
) -> Option<Diagnostic> {
    let own = runners::own_runner(file, modules);
    if runners::is_served_by(own, runner) {
        return None;
    }
    let module = &file.module;
    let start = file.start.as_ref().map(|start| file.locate(&start.span));
    let finding = match modules.pytest_only_test(file).filter(|_| own == PYTEST) {
        Some((name, test)) => Check::PYTEST_ONLY
            .finding(format!("only pytest runs `{name}` of `{module}`, and the combined test's runner is `{runner}`"))
            .at(file.locate(test.span)),
        None if start.is_none() => return None,
        None => Check::DIFFERENT_RUNNER
            .finding(format!("`{module}` starts the runner `{own}`, but the combined test starts `{runner}`")),
    };
    let finding = finding.at(start);
    let remedy = "combine only tests that have one runner and name it with `--runner`";
    Some(finding.help(or_safe(remedy)))
}

fn check_flags(footprints: &[Footprint]) -> Vec<Diagnostic> {
    let mut reported = BTreeSet::new();
    let mut findings = Vec::new();
    for (at, footprint) in footprints.iter().enumerate() {
        let repeats = (footprints[..at].iter()).flat_map(|it| footprint.flags_repeating(it));
        for [(file, flag), (first_file, first)] in repeats {
            if !reported.insert((&file.module, &flag.name)) {
                continue;
            }
            let message = format!(
                "`{}` and `{}` both define `--{}`, which absl refuses",
                first_file.module, file.module, flag.name
            );
            let finding = (Check::DUPLICATE_FLAG.finding(message))
                .labelled(first_file.locate(&first.span), "defined here")
                .labelled(file.locate(&flag.span), "and again here");
            findings.push(finding.help(or_safe("define the flag in one module that both import")));
        }
    }
    findings
}

/// Reports, for each file and kind, its first effect that some member does not have alone.
fn check_effects(footprints: &[Footprint]) -> Vec<Diagnostic> {
    let mut reported = BTreeSet::new();
    let mut findings = Vec::new();
    for (identity, &(file, effect)) in footprints.iter().flat_map(|footprint| &footprint.effects) {
        let (check, variable) = match &effect.kind {
            EffectKind::Environment(name) => (Check::SHARED_ENVIRONMENT, name.as_deref()),
            EffectKind::Assignment | EffectKind::Call => (Check::SHARED_STATE, None),
        };
        let module = &file.module;
        let mut others = (footprints.iter()).filter(|it| !it.effects.contains_key(identity));
        let rival = (others.clone().flat_map(|other| other.effects.values()))
            .find(|(_, other)| variable.is_some() && other.kind == effect.kind);
        let Some(affected) = others.next().map(|other| &other.member.module) else {
            continue;
        };
        if !reported.insert((module, variable)) {
            continue;
        }
        let what = variable.map_or("the state of the process".into(), |it| format!("`{it}`"));
        let finding = if let Some((rival_file, rival)) = rival {
            let other = &rival_file.module;
            reported.insert((other, variable));
            let message = format!("`{module}` and `{other}` both set {what}, and the last wins");
            (check.finding(message))
                .labelled(file.locate(&effect.span), "set here")
                .labelled(rival_file.locate(&rival.span), "and here")
        } else {
            let message =
                format!("`{module}` changes {what} for other members too, such as `{affected}`");
            check.finding(message).at(file.locate(&effect.span))
        };
        let remedy = "make the change in `setUpModule` and undo it in `tearDownModule`";
        findings.push(finding.help(or_safe(remedy)));
    }
    findings
}
