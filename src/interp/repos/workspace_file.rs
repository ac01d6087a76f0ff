//! Reads the WORKSPACE file, for where its local repositories are.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use starlark::environment::{FrozenModule, Module};
use starlark::eval::FileLoader;
use starlark::syntax::AstModule;

use super::{ignore, local_path, note_call, register, text_of};
use crate::base::diagnostic::Result;
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::interp::absent::EQUIVALENTS;
use crate::interp::assumed::{assume, assumed_so_far, tracking_assumptions};
use crate::interp::builtins::Functions;
use crate::interp::context::{Context, Running};
use crate::interp::dialect::{self, FileKind, Instrumentation, SourceFile};
use crate::interp::index::{self, Role};
use crate::interp::loads::Chain;
use crate::interp::rules::RuleView;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Unknown};
use crate::interp::{Interpreter, LoadOptions, Purpose};
use crate::model::{Assumption, Symbol, Use};
use crate::workspace::{LegacyFile, RepoRuleCall, Workspace};

pub(crate) const WORKSPACE_FUNCTIONS: Functions = &[
    ("android_ndk_repository", note_call),
    ("android_sdk_repository", note_call),
    ("bind", note_call),
    ("existing_rule", existing_rule),
    ("existing_rules", existing_rules),
    ("local_config_platform", ignore),
    ("local_repository", |call, eval| {
        declare_repository(call, None, eval)
    }),
    ("new_local_repository", |call, eval| {
        declare_repository(call, None, eval)
    }),
    ("register_execution_platforms", register),
    ("register_toolchains", register),
    ("workspace", |call, eval| {
        let name = call.named("name")?.str()?;
        context(eval).workspace().set_name(name);
        Ok(Value::new_none())
    }),
];

fn existing_rule<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let name = call.bind(["name"])?[0].str()?;
    let mut declared = context(eval).repositories()?;
    let view = RuleView::of_repositories(&declared.repositories, eval);
    if let Some(repo) = view.entry(name, call.heap) {
        return Ok(repo);
    }
    if declared.unknown_call.is_some() {
        declared.maybe_declared.insert(name.to_owned());
    }
    Ok(Value::new_none())
}

fn existing_rules<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let declared = context(eval).repositories()?;
    if let Some(unknown) = &declared.unknown_call {
        assume(&Assumption::Unknown(Use::Call, unknown.clone()));
    }
    let view = RuleView::of_repositories(&declared.repositories, eval);
    Ok(call.heap.alloc(view))
}

/// Records a call of an unknown. One that has a `name` is taken for a repository rule.
pub(crate) fn call_unknown<'v>(
    call: &Call<'v, '_>,
    origin: &Symbol,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<()> {
    if call.named("name")?.given.is_some() {
        return declare_repository(call, Some(&origin.file), eval).map(drop);
    }
    note_call(call, eval)?;
    let mut declared = context(eval).repositories()?;
    declared.unknown_call.get_or_insert_with(|| origin.clone());
    Ok(())
}

/// Records a call, made for the WORKSPACE file, of what is or may be a repository rule.
pub(crate) fn declare_repository<'v>(
    call: &Call<'v, '_>,
    rule_file: Option<&Label>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let interpreter = context(eval).interpreter;
    if interpreter.options.purpose != Purpose::WorkspaceFile {
        bail!("a repository rule can be called only for a WORKSPACE file or a module extension");
    }
    let Some(name) = call.named("name")?.value().unpack_str() else {
        return Ok(Value::new_none());
    };
    let mut declared = context(eval).repositories()?;
    let path = local_path(call, call.function)?;
    if let Some(path) = &path {
        let mut guesses = assumed_so_far();
        // Bazel's own repository rules are known to do what their names say.
        let is_bazels = |symbol: &Symbol| symbol.file.repo().is_bazel_tools();
        guesses.retain(|it| it.is_unknown_or_guess() && !it.symbol().is_some_and(is_bazels));
        if let Some(unknown) = &declared.unknown_call
            && declared.maybe_declared.contains(name)
        {
            guesses.insert(Assumption::Unknown(Use::Call, unknown.clone()));
        }
        (interpreter.workspace).add_declared_repo(RepoName::new(name), path, guesses);
    }
    declared.repositories.add(name, call.function);
    declared.file.repo_rule_calls.push(RepoRuleCall {
        rule: call.function.to_owned(),
        name: name.to_owned(),
        path,
        is_dev: false,
        text: text_of(call, eval)?,
        // The only repository rules among the equivalents are Bazel's own.
        file: rule_file.map(|file| match file.repo().canonical() {
            EQUIVALENTS => format!("@bazel_tools//:{}", file.name()),
            _ => file.canonical_text(),
        }),
    });
    if let Some(mapping) = call.named("repo_mapping")?.some() {
        let plain = |name: Value| name.to_str().trim_start_matches('@').to_owned();
        let typed = |(from, to)| (plain(from), plain(to));
        let entries = mapping.entries()?.into_iter().map(typed).collect();
        interpreter.workspace.set_repo_mapping(name, entries);
    }
    Ok(Value::new_none())
}

/// The file that a `load` statement names, if it could be loaded.
struct OneLoad(Option<FrozenModule>);

impl FileLoader for OneLoad {
    fn load(&self, path: &str) -> Outcome<FrozenModule> {
        let module = self.0.clone();
        Ok(module.ok_or_else(|| failure!("cannot load `{path}`"))?)
    }
}

/// Runs the file statement by statement, because much of it needs repositories that are absent,
/// and each `load` needs those declared before it.
struct Reader<'a, 'e, 'v> {
    context: &'a Context<'e>,
    module: &'a Module<'v>,
    /// What the value of each global rests on.
    rests_on: FxHashMap<String, BTreeSet<Assumption>>,
}

impl Reader<'_, '_, '_> {
    fn load(&mut self, statement: &AstModule) -> Option<FrozenModule> {
        let interpreter = self.context.interpreter;
        let load = statement.loads().pop()?;
        let exported: Vec<_> = load.symbols.values().copied().collect();
        let chain = &mut Chain::default();
        let loaded = interpreter
            .load(&self.context.source, load.module_id, &exported, chain)
            .ok()?;
        for (local, exported) in load.symbols {
            let behind = interpreter.assumptions_behind(&loaded, exported);
            self.rests_on.insert(local.to_owned(), behind);
        }
        Some(loaded.module.clone())
    }

    /// Runs one statement, and returns whether it ran to its end.
    fn run(&mut self, statement: AstModule) -> bool {
        let loads = OneLoad(self.load(&statement));
        let mut inherited = BTreeSet::new();
        let bound = index::bound_globals(&statement).into_iter();
        let mut changed: Vec<_> = bound.map(str::to_owned).collect();
        for read in index::global_reads(&statement) {
            let value = self.module.get(read.global);
            if read.role != Role::Procedure || value.and_then(Unknown::from_value).is_none() {
                inherited.extend(
                    self.rests_on
                        .get(read.global)
                        .into_iter()
                        .flatten()
                        .cloned(),
                );
            }
            let may_change = value.is_some_and(|value| value.unpack_frozen().is_none());
            changed.extend(may_change.then(|| read.global.to_owned()));
        }
        // A repository that a failed statement would have declared counts as absent, and is
        // reported as such.
        let (has_run, assumed) = tracking_assumptions(inherited, || {
            self.context.run(statement, self.module, &loads).is_ok()
        });
        self.context.calls.take();
        for name in changed {
            let assumptions = self.rests_on.entry(name).or_default();
            assumptions.extend(assumed.all.iter().cloned());
        }
        has_run
    }
}

/// Runs the WORKSPACE file. This fails only if the file cannot be read or parsed.
pub(super) fn read_workspace_file(workspace: &Workspace, name: &str) -> Result<LegacyFile> {
    let options = LoadOptions {
        purpose: Purpose::WorkspaceFile,
        ..LoadOptions::default()
    };
    let interpreter = Interpreter::new(workspace, options);
    let parse = |text: &[u8]| {
        let label = Label::main("", name);
        let file = SourceFile::new(&workspace.main, label, FileKind::Workspace, text);
        let limits = &workspace.settings.limits;
        dialect::parse(file, &Instrumentation::default(), limits)
    };
    let (whole, ast) = parse(&workspace.main.read(name)?)?;
    let mut file = LegacyFile::default();
    let running = Running::Repositories(Box::default());
    let context = Context::new(&interpreter, whole.clone(), running);
    Module::with_temp_heap(|module| {
        let mut reader = Reader {
            context: &context,
            module: &module,
            rests_on: FxHashMap::default(),
        };
        for statement in dialect::top_level(&ast) {
            let span = whole.original(statement.span);
            if !parse(&whole.text[span.clone()]).is_ok_and(|(_, statement)| reader.run(statement)) {
                file.failed_lines.push(whole.line_and_column(span.start).0);
            }
        }
    });
    if let Running::Repositories(declared) = context.running.take() {
        file.declared = declared.file;
    }
    file.loads = interpreter.load_graph().into_keys().collect();
    Ok(file)
}
