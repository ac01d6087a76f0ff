//! Labels that name nothing, and the likeliest fix.

use super::finding::{BuildText, Fault, guess_in};
use super::uses::Use;
use super::walk::Scope;
use crate::base::diagnostic::{Diagnostic, nearest};
use crate::base::label::{Label, below};
use crate::base::repo_name::RepoName;
use crate::base::tree::Kind;
use crate::model::{Package, Rule};
use crate::workspace::Repo;

/// Files that a standard rule set makes, and its equivalent may not.
const IMPLICIT_OUTPUTS: [&str; 6] = [".a", ".jar", ".so", ".zip", ".dwp", ".stripped"];

pub(super) enum File {
    Present,
    /// With nothing to say if something unseen may well make it.
    Absent(Option<Fault>),
}

fn error(one: &Use, what: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "{} has {} in `{}`, {what}",
        one.rule.label, one.label, one.attribute
    ))
}

fn is_from_macro(scope: Scope, one: &Use) -> bool {
    one.rule.stack.len() > 1
        && BuildText::of(scope, one.package)
            .find(one.rule, one.label)
            .is_none()
}

pub(super) fn repository(one: &Use, name: &str) -> Fault {
    let message = format!(
        "{} names @{name} in `{}`, a repository that its module cannot see",
        one.rule.label, one.attribute
    );
    let mut error = Diagnostic::error(message).help(format!(
        "add a `bazel_dep` or a `use_repo` for `{name}` to MODULE.bazel"
    ));
    if one.rule.stack.len() > 1 {
        let label = format!("@{name}{}", one.label.within_repo());
        error = error.help(format!(
            "if the macro's own module has it, the macro should write `Label(\"{label}\")`"
        ));
    }
    Fault::new("no-repository", name, error)
}

pub(super) fn group(package: &Package, rule: &Rule, group: &Label) -> Fault {
    let error = Diagnostic::error(format!(
        "the visibility of {} names {group}, which is no package group",
        rule.label
    ));
    let help = format!(
        "declare it with `package_group`, or write `{}`",
        group.package_id().label("__pkg__")
    );
    Fault {
        about: Some(group.clone()),
        ..Fault::new("no-target", group, error.help(help)).unless(guess_in(package))
    }
}

/// A string in a macro is read in its caller's repository, though the macro's own has the target.
fn meant_label(scope: Scope, one: &Use) -> Option<String> {
    let label = one.label;
    if label.repo() != one.rule.label.repo() || one.rule.stack.len() < 2 {
        return None;
    }
    let homes = scope.graph.interpreter.repos_loaded_from();
    let has_it = |home: &RepoName| {
        let there = label.with_repo(*home);
        *home != label.repo()
            && scope
                .graph
                .package(&there.package_id())
                .is_ok_and(|it| it.target(&there).is_some())
    };
    (homes.into_iter().find(has_it)).filter(|_| is_from_macro(scope, one))?;
    let written = Label::main(label.package(), label.name());
    Some(format!(
        "a string is read in the caller's repository; the macro should write `Label(\"{written}\")`"
    ))
}

/// For a test case that is called from a repository which has nothing else.
pub(super) fn in_callers_repo(scope: Scope, one: &Use) -> Option<Fault> {
    let (case, _) = scope.case?;
    if one.label.repo() != case.id.repo {
        return None;
    }
    let help = meant_label(scope, one)
        .unwrap_or("the caller's repository has only this package".to_owned());
    let error = error(one, "which the caller does not have").help(help);
    (!case.id.repo.is_main()).then(|| Fault::new("no-target", one.label, error))
}

pub(super) fn package(scope: Scope, one: &Use, repo: &Repo) -> Fault {
    let (id, path) = (one.label.package_id(), one.label.path());
    let error = error(one, &format!("but there is no package {id}"));
    let owner = repo.label_of(&path);
    let error = match meant_label(scope, one) {
        Some(help) => error.help(help),
        None if repo.tree.kind(&path).is_some() && repo.is_package(owner.package()) => {
            error.help(format!("write `{}`", owner))
        }
        None if repo.tree.kind(&id.path).is_some() => {
            error.help(format!("add a BUILD file to `{}`", repo.display(&id.path)))
        }
        None => repo.suggest_path(error, &id.path),
    };
    Fault::new("no-target", id, error)
}

/// Whether an unexpanded call may be what declares a name.
fn may_be_declared(package: &Package, one: &Use) -> bool {
    let name = one.label.name();
    let is_given = |call: &Rule| {
        call.attrs
            .iter()
            .any(|(key, _)| call.leaves(key).iter().any(|it| it.as_text() == Some(name)))
    };
    let is_maker = |call: &Rule| {
        call.is_unexpanded()
            && call.label != one.rule.label
            && (name.contains(call.label.name()) || is_given(call))
    };
    package.rules.iter().any(is_maker)
}

fn hiding(package: &Package) -> Option<String> {
    let guess = package
        .assumptions
        .iter()
        .find(|it| it.is_unknown_or_guess())?;
    Some(format!("{} {guess}, which may declare it", package.id))
}

pub(super) fn target(
    scope: Scope,
    one: &Use,
    package: &Package,
    repo: Option<&Repo>,
) -> Option<Fault> {
    let (label, name) = (one.label, one.label.name());
    if may_be_declared(package, one) {
        return None;
    }
    let near = nearest(name, package.rules.iter().map(|rule| rule.label.name()));
    if package.may_hide_targets() && near.is_none() {
        return None;
    }
    let is_file = repo.is_some_and(|repo| repo.tree.kind(&label.path()) == Some(Kind::File));
    let subpackage = repo.and_then(|repo| {
        repo.crossed_subpackage(label.package(), name)
            .map(|_| repo.label_of(&label.path()))
    });
    let error = error(
        one,
        &format!("which {} does not declare", package.build_file),
    );
    let help = match (meant_label(scope, one), subpackage, near) {
        (Some(help), ..) => help,
        (_, Some(owner), _) => format!("write `{}`", owner),
        _ if is_file => format!("add `exports_files([\"{name}\"])` there"),
        (.., Some(near)) => format!("did you mean `{}`?", package.id.label(&near)),
        _ => "declare it there, or remove the label".to_owned(),
    };
    let is_derived = |rule: &Rule| name.starts_with(rule.label.name());
    let equivalent = package
        .assumptions
        .first()
        .filter(|_| !is_file && package.rules.iter().any(is_derived));
    let reason = hiding(package).or_else(|| {
        Some(format!(
            "{} {}, and the real one may declare it",
            package.id, equivalent?
        ))
    });
    Some(Fault::new("no-target", label, error.help(help)).unless(reason))
}

/// `repo` is `None` in a test case's package.
pub(super) fn file(scope: Scope, one: &Use, package: &Package, repo: Option<&Repo>) -> File {
    let (label, name) = (one.label, one.label.name());
    let is_listed = || {
        scope
            .case
            .is_some_and(|(_, files)| files.iter().any(|file| below(file, name).is_some()))
    };
    // Bazel writes its lock file itself.
    if name == "."
        || name == "MODULE.bazel.lock"
        || repo.map_or_else(is_listed, |repo| repo.tree.kind(&label.path()).is_some())
    {
        return File::Present;
    }
    let is_output = !package.is_exact() && IMPLICIT_OUTPUTS.iter().any(|end| name.ends_with(end));
    if is_output || may_be_declared(package, one) {
        return File::Absent(None);
    }
    let path = label.path();
    let (folder, base) = path.rsplit_once('/').unwrap_or(("", &path));
    let files = repo
        .and_then(|repo| repo.tree.list(folder).ok())
        .unwrap_or_default();
    let rules = package
        .rules
        .iter()
        .map(|rule| rule.label.name())
        .filter(|it| *it != one.rule.label.name());
    let near = nearest(base, files.iter().map(|entry| &*entry.name).chain(rules));
    let has_calls = package
        .rules
        .iter()
        .any(|rule| rule.is_unexpanded() && rule.label != one.rule.label);
    let looks_like_source = name.contains('.') && !has_calls;
    if package.may_hide_targets() && near.is_none() && !looks_like_source {
        return File::Absent(None);
    }
    let help = match (meant_label(scope, one), near) {
        (Some(help), _) => help,
        (_, Some(near)) => format!("did you mean `{near}`?"),
        _ if repo.is_none() => "list it in the `files` of `t.package`".to_owned(),
        _ => "add the file, or remove the label".to_owned(),
    };
    let fault = Fault::new(
        "no-file",
        label,
        error(one, "which is neither a target nor a file").help(help),
    );
    File::Absent(Some(fault.unless(hiding(package))))
}
