//! Labels that name nothing, and the likeliest fix.

use super::finding::{BuildText, Fault, guess_in};
use super::inputs::{self, Stage};
use super::uses::Use;
use super::walk::Scope;
use crate::base::diagnostic::{self, Diagnostic, Fix, nearest};
use crate::base::label::{Label, below};
use crate::base::near::nearest_in_sorted;
use crate::base::repo_name::RepoName;
use crate::base::tree::Kind;
use crate::model::{AttrValue, Package, Rule, Target};
use crate::workspace::Repo;

/// Files that a standard rule set makes, and its equivalent may not.
const IMPLICIT_OUTPUTS: [&str; 6] = [".a", ".jar", ".so", ".zip", ".dwp", ".stripped"];

fn error(one: &Use, what: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "{} has {} in `{}`, {what}",
        one.rule.label, one.label, one.attribute
    ))
}

fn relabel(one: &Use, right: Label) -> Fix {
    let wrong = one.label.clone();
    Fix::Relabel { wrong, right }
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
    let fault = Fault::new("no-target", group, error.help(help));
    fault.about(group).unless(guess_in(package))
}

/// Advice for a macro that names a target of its own repository by a string, which Bazel reads in
/// the caller's repository.
fn meant_label(scope: Scope, one: &Use) -> Option<String> {
    let label = one.label;
    if label.repo() != one.rule.label.repo() || one.rule.stack.len() < 2 {
        return None;
    }
    let homes = scope.graph.interpreter.repos_loaded_from();
    let has_it = |home: &RepoName| {
        let there = label.with_repo(*home);
        let package = || scope.graph.package(&there.package_id());
        *home != label.repo() && package().is_ok_and(|it| it.target(&there).is_some())
    };
    homes.into_iter().find(has_it)?;
    let spelled = BuildText::of(scope, one.package).find(one.rule, label);
    if spelled.is_some() {
        return None;
    }
    let written = Label::main(label.package(), label.name());
    Some(format!(
        "a string is read in the caller's repository; the macro should write `Label(\"{written}\")`"
    ))
}

/// The fault of a label that leaves a test case's package, if its repository has no other package.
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
    let id = one.label.package_id();
    let path = one.label.path();
    let error = error(one, &format!("but there is no package {id}"));
    let owner = repo.label_of(&path);
    let error = match meant_label(scope, one) {
        Some(help) => error.help(help),
        None if repo.tree.kind(&path).is_some() && repo.is_package(owner.package()) => {
            error.fixed_by(relabel(one, owner))
        }
        None if repo.tree.kind(&id.path).is_some() => {
            error.help(format!("add a BUILD file to `{}`", repo.display(&id.path)))
        }
        None => repo.suggest_path(error, &id.path),
    };
    Fault::new("no-target", id, error)
}

/// The fault of a label whose package fails to load with `cause`.
pub(super) fn unloaded(one: &Use, cause: &Diagnostic) -> Fault {
    let id = one.label.package_id();
    let place = cause.location().map(|place| format!("{place}: "));
    let error = error(one, &format!("but {id} does not load")).note(format!(
        "{}{}",
        place.unwrap_or_default(),
        cause.cause()
    ));
    let is_guessed = cause.kind() == diagnostic::Kind::Guessed;
    Fault::new("load", id, error).unless(is_guessed.then(|| "it fails after a guess".to_owned()))
}

/// The name of the rule that `name` most likely mistypes. A rule does not mean itself.
fn near_rule<'a>(package: &'a Package, name: &str, user: &Rule) -> Option<&'a str> {
    let is_other = |rule: &Rule| rule.label != user.label;
    let near = nearest_in_sorted(name, &package.rules, |rule| rule.label.name(), is_other)?;
    Some(near.label.name())
}

/// Names an unknown or a guess of the package that may hide a target.
fn hiding(package: &Package) -> Option<String> {
    let mut assumptions = package.assumptions.iter();
    let guess = assumptions.find(|it| it.is_unknown_or_guess())?;
    Some(format!("{} {guess}, which may declare it", package.id))
}

pub(super) fn target(
    scope: Scope,
    one: &Use,
    package: &Package,
    repo: Option<&Repo>,
) -> Option<Fault> {
    let label = one.label;
    let name = label.name();
    if (scope.unexpanded_calls(package)).may_declare(name, &one.rule.label) {
        return None;
    }
    let near = near_rule(package, name, one.rule);
    if package.may_hide_targets() && near.is_none() {
        return None;
    }
    let is_file = repo.is_some_and(|repo| repo.tree.kind(&label.path()) == Some(Kind::File));
    let crossed = repo.filter(|it| it.crossed_subpackage(label.package(), name).is_some());
    let subpackage = crossed.map(|repo| repo.label_of(&label.path()));
    let what = format!("which {} does not declare", package.build_file);
    let error = error(one, &what);
    let error = match (meant_label(scope, one), subpackage, near) {
        (Some(help), ..) => error.help(help),
        (_, Some(owner), _) => error.fixed_by(relabel(one, owner)),
        _ if is_file => error.help(format!("add `exports_files([\"{name}\"])` there")),
        (.., Some(near)) => error.help(format!("did you mean `{}`?", package.id.label(near))),
        _ => error.help("declare it there, or remove the label"),
    };
    let mut prefixes = name.char_indices().map(|(end, _)| &name[..end]);
    let may_be_derived = !is_file && prefixes.any(|it| package.rule(it).is_some());
    let equivalent = package.assumptions.first().filter(|_| may_be_derived);
    let blame = |it| format!("{} {it}, and the real one may declare it", package.id);
    let reason = hiding(package).or_else(|| equivalent.map(blame));
    Some(Fault::new("no-target", label, error).unless(reason))
}

/// Whether the source file that a label names is there. `repo` is `None` in a test case's package.
pub(super) fn is_present(scope: Scope, one: &Use, repo: Option<&Repo>) -> bool {
    let name = one.label.name();
    let listed = scope.case.map_or(&[][..], |(_, files)| files);
    let exists = match repo {
        Some(repo) => repo.tree.kind(&one.label.path()).is_some(),
        None => listed.iter().any(|file| below(file, name).is_some()),
    };
    // Bazel writes its lock file itself.
    exists || name == "." || name == "MODULE.bazel.lock"
}

/// Whether this is a Python rule's `main`, and may name one of its `srcs`. The rule compares it
/// with the ends of their paths, and never reads it as a file.
pub(super) fn is_main_among_sources(scope: Scope, one: &Use) -> bool {
    if one.attribute != "main" || !one.rule.kind().starts_with("py_") {
        return false;
    }
    let end = format!("/{}", one.label.name());
    let may_match = |source: &Label| {
        let package = scope.home(source);
        // Loading does not show what the files of a rule are called.
        let is_file = package.is_some_and(|it| {
            matches!(
                it.target(source),
                Some(Target::Source(_) | Target::Generated(_))
            )
        });
        !is_file || format!("/{}", source.path()).ends_with(&end)
    };
    let has_unknown = one.rule.attr("srcs").is_some_and(AttrValue::has_unknown);
    let has_module = one.rule.attr("main_module").is_some();
    has_unknown || has_module || one.rule.labels("srcs").iter().any(may_match)
}

/// The fault of a missing source file, unless a target that bzlgen cannot see may make it.
pub(super) fn file(
    scope: Scope,
    one: &Use,
    package: &Package,
    repo: Option<&Repo>,
) -> Option<Fault> {
    let name = one.label.name();
    let is_output = !package.is_exact() && IMPLICIT_OUTPUTS.iter().any(|end| name.ends_with(end));
    let calls = scope.unexpanded_calls(package);
    if is_output || calls.may_declare(name, &one.rule.label) {
        return None;
    }
    let path = one.label.path();
    let (folder, base) = path.rsplit_once('/').unwrap_or(("", &path));
    let entries = repo.and_then(|repo| repo.tree.list(folder).ok());
    let entries = entries.unwrap_or_default();
    let file = nearest_in_sorted(base, &entries, |entry| &entry.name, |_| true);
    let candidates = [file.map(|it| &*it.name), near_rule(package, base, one.rule)];
    let near = nearest(base, candidates.into_iter().flatten());
    let looks_like_source = name.contains('.') && !calls.has_other_than(&one.rule.label);
    if package.may_hide_targets() && near.is_none() && !looks_like_source {
        return None;
    }
    let help = match (meant_label(scope, one), near) {
        (Some(help), _) => help,
        (_, Some(near)) => format!("did you mean `{near}`?"),
        _ if repo.is_none() => "list it in the `files` of `t.package`".to_owned(),
        _ => "add the file, or remove the label".to_owned(),
    };
    let error = error(one, "which is neither a target nor a file").help(help);
    let fault = Fault::new("no-file", one.label, error).unless(hiding(package));
    let is_main = one.attribute == "main" && inputs::language(one.rule) == Some("py");
    let is_refused = is_main || inputs::refuses_files(scope.graph.workspace, one);
    Some(
        match is_refused.then_some(Stage::Analysed).or(one.needed_at) {
            Some(stage) => fault.at(stage),
            None => fault.unless(Some(format!(
                "`{}` may never read the file",
                one.rule.kind()
            ))),
        },
    )
}
