//! Opening a workspace: what MODULE.bazel, REPO.bazel and WORKSPACE say of repositories.
//!
//! No repository rule or module extension runs. Only their calls are read.

mod module_file;
mod workspace_file;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) use module_file::MODULE_FUNCTIONS;
use module_file::read_module_file;
use rustc_hash::FxHashSet;
use workspace_file::read_workspace_file;
pub(super) use workspace_file::{WORKSPACE_FUNCTIONS, call_unknown, declare_repository};

use super::assumed::tracking_assumptions;
use super::dialect::FileKind;
use super::rules::Repositories;
use super::text::decode;
use super::values::prelude::*;
use super::values::{Call, LabelValue};
use crate::base::diagnostic::Result;
use crate::base::tree::{DiskTree, MemoryTree, Tree};
use crate::model::Symbol;
use crate::workspace::{ModuleFile, Options, Root, Workspace};

/// What a file that declares repositories has done so far.
#[derive(Default)]
pub(super) struct Declarations {
    file: ModuleFile,
    repositories: Repositories,
    /// The first call of an unknown macro, which may have declared any repository.
    unknown_call: Option<Symbol>,
    /// The repositories that `existing_rule` has denied since that call, perhaps wrongly.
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
    Workspace::new(options, Root::default(), tree, read_module_file)
}

/// The workspace at `root`, with its main repository read from `tree`.
pub(crate) fn open_tree(options: &Options, root: Root, tree: Arc<dyn Tree>) -> Result<Workspace> {
    let mut workspace = Workspace::new(options, root, tree, read_module_file)?;
    if let Some(file) = workspace.legacy_file {
        let read = || Ok(read_workspace_file(&workspace, file));
        match workspace.threads.run(read)? {
            Ok(legacy) => {
                workspace.set_inner_repositories(&legacy.declared.repo_rule_calls);
                workspace.legacy = legacy;
            }
            Err(error) => {
                let note = "the repositories that this file declares are not known";
                workspace.warnings.push(error.into_warning().note(note));
            }
        }
    }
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
    let text = |label| match LabelValue::from_value(label) {
        Some(label) => label.0.to_string(),
        None => decode(&label.to_str()).into_owned(),
    };
    let labels = call.positional()?.into_iter().map(text);
    let file = &mut context(eval).repositories()?.file;
    match call.function {
        "register_toolchains" => file.toolchains.extend(labels),
        _ => file.platforms.extend(labels),
    }
    Ok(Value::new_none())
}

/// The folder that a repository rule's call makes a repository of, unchanged.
fn local_path(call: &Call, rule: &str) -> Outcome<Option<String>> {
    let given = |name| {
        let text = call.named(name)?.value().unpack_str();
        Outcome::Ok(text.map(|text| decode(text).into_owned()))
    };
    let changes = [
        "build_file",
        "build_file_content",
        "patches",
        "patch_cmds",
        "url",
        "urls",
        "remote",
    ];
    let is_changed = changes
        .into_iter()
        .any(|name| call.named(name).is_ok_and(|given| given.value().to_bool()));
    // Only `local_repository` is known to mean that by a path that leaves the checkout.
    let is_meant = |path: &String| {
        rule.ends_with("local_repository")
            || !(path.starts_with('/') || path.contains("..") || path.is_empty())
    };
    let path = given("path")?.or(given("relpath")?);
    Ok(path.filter(|path| !is_changed && is_meant(path)))
}
