//! Outputs whose path another output needs as a folder.

use rustc_hash::{FxHashMap, FxHashSet};

use super::finding::{Fault, guess_in};
use super::inputs::{language, standard_kind};
use super::walk::Scope;
use crate::base::diagnostic::Diagnostic;
use crate::base::label::{Label, join, splits};
use crate::model::{AttrValue, Rule};

/// A file that a rule makes.
pub(super) struct Output {
    /// The path from the root of the rule's repository.
    path: String,
    rule: Label,
}

/// The outputs that a rule declares, and the program of a standard binary or test.
pub(super) fn of(rule: &Rule) -> impl Iterator<Item = Output> {
    let is_shared = !matches!(rule.attr("linkshared"), None | Some(AttrValue::Bool(false)));
    let is_runnable = language(rule).is_some() && !rule.kind().ends_with("_library");
    let is_launcher_off = rule.attr("create_executable").is_some();
    let program = (is_runnable && !is_shared && !is_launcher_off).then(|| rule.label.name());
    let names = rule.outputs.iter().map(String::as_str).chain(program);
    names.map(|name| Output {
        path: join(rule.label.package(), name),
        rule: rule.label.clone(),
    })
}

/// A fault for each output that is also a folder, with the rule that makes it. `is_asked_for` says
/// whether Bazel analyses a rule in the configuration of the command line, on any platform.
pub(super) fn conflicts(
    scope: Scope,
    outputs: &[Output],
    is_asked_for: impl Fn(&Label) -> bool,
) -> Vec<(Label, Fault)> {
    let by_path: FxHashMap<_, _> = (outputs.iter())
        .map(|it| ((it.rule.repo(), it.path.as_str()), it))
        .collect();
    let invocation = &scope.graph.workspace.invocation;
    let has_genfiles = invocation.switch("incompatible_merge_genfiles_directory") == Some(false);
    let mut reported = FxHashSet::default();
    let mut faults = Vec::new();
    for inner in outputs {
        let mut folders = splits(&inner.path).map(|(folder, _)| (inner.rule.repo(), folder));
        let Some(outer) = folders.find_map(|folder| by_path.get(&folder)) else {
            continue;
        };
        let doubt = |label: &Label| {
            let package = scope.home(label)?;
            let is_plain = is_asked_for(label) && keeps_configuration(package.rule(label.name())?);
            let elsewhere = format!("{label} may be built in another configuration, or not at all");
            guess_in(&package).or((!is_plain).then_some(elsewhere))
        };
        let reason = doubt(&outer.rule).or_else(|| doubt(&inner.rule));
        let reason =
            reason.or(has_genfiles.then(|| "genrules have a tree of their own".to_owned()));
        if reported.insert((&outer.rule, &outer.path, reason.is_some())) {
            let error = Diagnostic::error(format!(
                "{} makes the file `{}`, which {} needs as a folder for `{}`",
                outer.rule, outer.path, inner.rule, inner.path
            ));
            let error =
                error.help("rename the file or the folder; Bazel cannot build both at once");
            let fault = Fault::new("output-conflict", &outer.path, error);
            faults.push((outer.rule.clone(), fault.unless(reason)));
        }
    }
    faults
}

/// Whether a rule is known to have no transition, which would give its outputs a tree of their own.
fn keeps_configuration(rule: &Rule) -> bool {
    let is_known = language(rule).is_some() || standard_kind(rule) == Some("genrule");
    let settings = ["config_settings", "python_version"];
    is_known && settings.iter().all(|name| rule.attr(name).is_none())
}
