//! The Starlark that defines repositories.
//!
//! `module_file` and `workspace_file` read the declarations when a workspace is opened. `runner`
//! runs a rule or an extension when the workspace asks for it, and `files`, `downloads`, `host` and
//! `path` are what its code can call.

mod definitions;
mod downloads;
mod files;
mod host;
mod module_file;
mod path;
mod runner;
mod workspace_file;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) use definitions::{Definition, define};
pub(super) use module_file::MODULE_FUNCTIONS;
use module_file::read_module_file;
pub(super) use path::PathValue;
use runner::Rules;
pub(super) use runner::Task;
use rustc_hash::FxHashSet;
use serde_json::Value as Json;
use starlark::values::dict::DictRef;
use workspace_file::read_workspace_file;
pub(super) use workspace_file::{WORKSPACE_FUNCTIONS, call_unknown, declare_repository};

use super::assumed::{assume, has_unknown_marker, tracking_assumptions};
use super::dialect::FileKind;
use super::rules::Repositories;
use super::text::decode;
use super::values::prelude::*;
use super::values::{Call, LabelValue, sequence, small_int, string};
use crate::base::diagnostic::Result;
use crate::base::tree::{DiskTree, MemoryTree, Tree};
use crate::model::Assumption;
use crate::workspace::making::Job;
use crate::workspace::{self, ModuleFile, Options, Precision, Registration, Repo, Root, Workspace};

/// No attribute is nested deeper than a dict of lists, and `auth` is a dict of dicts.
const DEEPEST_ARGUMENT: usize = 3;

/// What a file that declares repositories has done so far.
#[derive(Default)]
pub(super) struct Declarations {
    file: ModuleFile,
    /// The repository whose files `include` reads.
    home: Option<Arc<Repo>>,
    repositories: Repositories,
    /// The first statement that failed or called an unknown macro, and so may have declared any
    /// repository.
    unseen: Option<Assumption>,
    /// The repositories that `existing_rule` has denied since then, perhaps wrongly.
    maybe_declared: FxHashSet<String>,
}

/// The workspace around the user, or the one that `options` names.
pub(crate) fn open(options: &Options) -> Result<Workspace> {
    let root = Root::find(options.workspace.as_deref())?;
    let tree = Arc::new(DiskTree::new(&root.path));
    open_tree(options, root, tree)
}

/// A workspace with no files, for commands that need none.
pub(crate) fn open_detached(options: &Options) -> Result<Workspace> {
    let tree = Arc::new(MemoryTree::default());
    Workspace::new(
        options,
        Root::default(),
        tree,
        read_module_file,
        Arc::new(Rules::default()),
    )
}

/// The workspace at `root`, with its main repository read from `tree`.
pub(crate) fn open_tree(options: &Options, root: Root, tree: Arc<dyn Tree>) -> Result<Workspace> {
    let rules = Arc::new(Rules::default());
    let mut workspace = Workspace::new(options, root, tree, read_module_file, rules.clone())?;
    if let Some(file) = workspace.legacy_file {
        let read = || Ok(read_workspace_file(&rules.interpreter(&workspace), file));
        let outcome = workspace.threads.run(read)?;
        workspace.legacy_repos.set_open(false);
        match outcome {
            Ok(legacy) => {
                workspace.set_inner_repositories(&legacy.declared.repo_rule_calls);
                // With its repositories at hand, the file should run to its end.
                let failure = legacy
                    .first_failure
                    .clone()
                    .filter(|_| options.fetch.is_some());
                let note = "the repositories that this statement declares are not known";
                workspace
                    .warnings
                    .extend(failure.map(|it| it.into_warning().note(note)));
                workspace.legacy = legacy;
            }
            Err(error) => {
                let note = "the repositories that this file declares are not known";
                workspace.warnings.push(error.into_warning().note(note));
                workspace.legacy.failed_lines.push(1);
            }
        }
    }
    workspace.note_given_repos();
    Ok(workspace)
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of every builtin")]
fn ignore<'v>(_: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    Ok(Value::new_none())
}

/// A call as text, for a comparison to tell whether it has changed.
fn text_of(call: &Call, eval: &Evaluator) -> Outcome<String> {
    let context = context(eval);
    if context.source.kind != FileKind::Module && !context.workspace().options.is_compared {
        return Ok(String::new());
    }
    // Printing an argument decides nothing.
    let (text, _) = tracking_assumptions(BTreeSet::new(), || call.text(context.workspace()));
    Ok(decode(&text?).into_owned())
}

/// Records a call that may change any repository.
fn note_call<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let mut declared = context(eval).repositories()?;
    declared.file.resolution.push(text_of(call, eval)?);
    Ok(Value::new_none())
}

/// `register_toolchains` and `register_execution_platforms`.
fn register<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let is_dev = call.named("dev_dependency")?.bool_or(false)?;
    let registration = |label| Registration {
        pattern: match LabelValue::from_value(label) {
            Some(label) => label.0.to_string(),
            None => decode(&label.to_str()).into_owned(),
        },
        is_dev,
    };
    let registrations = call.positional()?.into_iter().map(registration);
    let file = &mut context(eval).repositories()?.file;
    match call.function {
        "register_toolchains" => file.toolchains.extend(registrations),
        _ => file.platforms.extend(registrations),
    }
    Ok(Value::new_none())
}

/// Lets a builtin use the job of the running rule or extension.
fn with_job<T>(
    eval: &Evaluator,
    work: impl FnOnce(&mut Job, &Workspace) -> Result<T>,
) -> Outcome<T> {
    let context = context(eval);
    Ok(work(&mut context.task()?.job, context.workspace())?)
}

/// `native.bazel_version`.
#[expect(clippy::unnecessary_wraps, reason = "the signature of every getter")]
pub(super) fn bazel_version<'v>(_: Value<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let workspace = context(eval).workspace();
    if workspace.precision < Precision::Release {
        assume(&Assumption::Version("native.bazel_version".into()));
    }
    Ok(string(eval.heap(), &workspace.release()))
}

/// Bazel's own repository rules are known to do what their names say, even while they are absent.
fn is_about_bazels_rules(assumption: &Assumption) -> bool {
    assumption.symbol().is_some_and(|it| {
        let is_known = it.name.ends_with("local_repository") || assumption.equivalent().is_some();
        it.file.repo().is_bazel_tools() && is_known
    })
}

/// A value as an attribute could hold it, unless it is of another type or holds an unknown.
fn plain(value: Value) -> Option<Json> {
    plain_within(value, DEEPEST_ARGUMENT)
}

fn plain_within(value: Value, depth: usize) -> Option<Json> {
    let inner = |item| plain_within(item, depth.checked_sub(1)?);
    if let Some(text) = value.unpack_str() {
        return (!has_unknown_marker(text)).then(|| decode(text).into());
    }
    if let Some(LabelValue(label)) = LabelValue::from_value(value) {
        return Some(format!("@@{}{}", label.repo().canonical(), label.within_repo()).into());
    }
    if let Some(dict) = DictRef::from_value(value) {
        let entry = |(key, item)| Some((inner(key)?.as_str()?.to_owned(), inner(item)?));
        return dict
            .iter()
            .map(entry)
            .collect::<Option<_>>()
            .map(Json::Object);
    }
    match sequence(value) {
        Some(items) => items.iter().copied().map(inner).collect(),
        None if value.is_none() => Some(Json::Null),
        None => value
            .unpack_bool()
            .map(Json::from)
            .or_else(|| small_int(value).map(Json::from)),
    }
}

/// The named arguments of a call, other than those that are `left_out`.
fn arguments_of(call: &Call, left_out: &[&str]) -> Outcome<workspace::Arguments> {
    let mut arguments = workspace::Arguments::new();
    for (name, value) in call
        .keywords()?
        .into_iter()
        .filter(|(name, _)| !left_out.contains(&name.as_str()))
    {
        let Some(value) = plain(value) else {
            bail!(
                "`{}` cannot take {} as `{}`",
                call.function,
                value.get_type(),
                name.as_str()
            );
        };
        arguments.insert(name.as_str().to_owned(), value);
    }
    Ok(arguments)
}
