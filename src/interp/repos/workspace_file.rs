//! Runs the WORKSPACE file, and records the calls of repository rules that it or an extension makes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use starlark::environment::{FrozenModule, Module};
use starlark::eval::FileLoader;
use starlark::syntax::AstModule;

use super::{
    Declarations, arguments_of, ignore, is_about_bazels_rules, note_call, register, text_of,
};
use crate::base::diagnostic::{Diagnostic, Result};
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
use crate::interp::{Interpreter, Purpose};
use crate::model::{Assumption, Symbol, Use};
use crate::workspace::{self, Declared, LegacyFile, RepoRuleCall, RepoSpec};

pub(crate) const WORKSPACE_FUNCTIONS: Functions = &[
    ("android_ndk_repository", note_call),
    ("android_sdk_repository", note_call),
    ("bind", |call, eval| {
        let arguments = arguments_of(call, &["name"]).unwrap_or_default();
        let name = call.named("name")?.str()?;
        let mut declared = context(eval).repositories()?;
        declared.repositories.add(name, "bind", &arguments);
        let actual = arguments.get("actual").and_then(|it| it.as_str());
        let actual = actual.unwrap_or_default().to_owned();
        declared.file.binds.insert(name.to_owned(), actual);
        Ok(Value::new_none())
    }),
    ("existing_rule", existing_rule),
    ("existing_rules", existing_rules),
    ("local_config_platform", ignore),
    ("local_repository", declare_local),
    ("new_local_repository", declare_local),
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
    // Bazel shows an extension no repository at all.
    if context(eval).task().is_ok() {
        return Ok(Value::new_none());
    }
    let mut declared = context(eval).repositories()?;
    let view = RuleView::of_repositories(&declared.repositories, eval);
    if let Some(repo) = view.entry(name, call.heap) {
        return Ok(repo);
    }
    if declared.unseen.is_some() {
        declared.maybe_declared.insert(name.to_owned());
    }
    Ok(Value::new_none())
}

fn existing_rules<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    if context(eval).task().is_ok() {
        return Ok(call.heap.alloc(starlark::values::dict::AllocDict::EMPTY));
    }
    let declared = context(eval).repositories()?;
    declared.unseen.iter().for_each(assume);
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
        return declare_repository(call, &origin.file, eval).map(drop);
    }
    if context(eval).task().is_ok() {
        assume(&Assumption::Unknown(Use::Declare, origin.clone()));
        return Ok(());
    }
    note_call(call, eval)?;
    let mut declared = context(eval).repositories()?;
    declared
        .unseen
        .get_or_insert_with(|| Assumption::Unknown(Use::Call, origin.clone()));
    Ok(())
}

fn declare_local<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let file = Label::new(
        RepoName::new("bazel_tools"),
        "tools/build_defs/repo",
        "local.bzl",
    );
    declare_repository(call, &file, eval)
}

/// Records a call of what is or may be a repository rule, which `file` defines.
pub(crate) fn declare_repository<'v>(
    call: &Call<'v, '_>,
    file: &Label,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let context = context(eval);
    let mut task = context.task().ok();
    if context.interpreter.options.purpose != Purpose::Repositories
        || task.as_ref().is_some_and(|it| it.specs.is_none())
    {
        bail!("a repository rule can be called only for a WORKSPACE file or a module extension");
    }
    // The only repository rules among the equivalents are Bazel's own.
    let repo = match file.repo().canonical() {
        EQUIVALENTS => "bazel_tools",
        repo => repo,
    };
    let spec = |arguments, base| RepoSpec {
        file: format!("@@{repo}{}", file.within_repo()),
        rule: call.function.to_owned(),
        arguments,
        base,
    };
    let arguments = arguments_of(call, &["name"]);
    if let Some(specs) = task.as_mut().and_then(|it| it.specs.as_mut()) {
        let name = call.named("name")?.str()?;
        let home = &context.source.label;
        let base = (
            home.repo().canonical().to_owned(),
            home.package().to_owned(),
        );
        if specs
            .insert(name.to_owned(), spec(arguments?, base))
            .is_some()
        {
            bail!("the extension declares the repository `{name}` twice");
        }
    } else if let Some(name) = call.named("name")?.value().unpack_str() {
        let is_known = arguments.is_ok();
        declare_in_workspace(
            name,
            spec(arguments.unwrap_or_default(), Default::default()),
            is_known,
            call,
            eval,
        )?;
    }
    Ok(Value::new_none())
}

fn declare_in_workspace(
    name: &str,
    spec: RepoSpec,
    has_known_arguments: bool,
    call: &Call,
    eval: &Evaluator,
) -> Outcome<()> {
    let mut declared = context(eval).repositories()?;
    let mut assumptions = assumed_so_far();
    assumptions.retain(|it| it.is_unknown_or_guess() && !is_about_bazels_rules(it));
    // An earlier declaration would win. A folder of the user's is hardly declared twice, unless
    // the code asks whether it is.
    if declared.maybe_declared.contains(name) || !spec.names_a_folder() {
        assumptions.extend(declared.unseen.clone());
    }
    let bare = |name: Value| name.to_str().trim_start_matches('@').to_owned();
    let mapping = call
        .named("repo_mapping")?
        .entries()?
        .into_iter()
        .map(|(from, to)| (bare(from), bare(to)));
    let text = (!has_known_arguments).then(|| text_of(call, eval));
    context(eval).workspace().legacy_repos.declare(
        name,
        Declared {
            spec: spec.clone(),
            text: text.transpose()?,
            assumptions,
            mapping: mapping.collect(),
        },
    );
    declared
        .repositories
        .add(name, call.function, &spec.arguments);
    declared.file.repo_rule_calls.push(RepoRuleCall {
        name: name.to_owned(),
        spec,
        is_dev: false,
    });
    Ok(())
}

/// The file that a statement loads, if it is a `load`.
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
    fn load(&mut self, statement: &AstModule) -> Result<Option<FrozenModule>> {
        let interpreter = self.context.interpreter;
        let Some(load) = statement.loads().pop() else {
            return Ok(None);
        };
        settle(interpreter);
        let exported: Vec<_> = load.symbols.values().copied().collect();
        let chain = &mut Chain::default();
        let loaded = interpreter.load(&self.context.source, load.module_id, &exported, chain)?;
        for (local, exported) in load.symbols {
            let behind = interpreter.assumptions_behind(&loaded, exported);
            self.rests_on.insert(local.to_owned(), behind);
        }
        Ok(Some(loaded.module.clone()))
    }

    fn run(&mut self, statement: AstModule) -> Result<()> {
        let loads = OneLoad(self.load(&statement)?);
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
        let (outcome, assumed) = tracking_assumptions(inherited, || {
            self.context.run(statement, self.module, &loads)
        });
        self.context.calls.take();
        for name in changed {
            let assumptions = self.rests_on.entry(name).or_default();
            assumptions.extend(assumed.all.iter().cloned());
        }
        outcome
            .map_err(|error| Diagnostic::error(self.context.interpreter.explain(&error).message()))
    }
}

/// Runs the WORKSPACE file. This fails only if the file cannot be read or parsed.
pub(super) fn read_workspace_file(interpreter: &Interpreter, name: &str) -> Result<LegacyFile> {
    let workspace = interpreter.workspace;
    let parse = |text: &[u8]| {
        let label = Label::main("", name);
        let file = SourceFile::new(&workspace.main, label, FileKind::Workspace, text);
        let limits = &workspace.settings.limits;
        dialect::parse(file, &Instrumentation::default(), limits)
    };
    let (whole, ast) = parse(&workspace.main.read(name)?)?;
    let mut file = LegacyFile::default();
    let declared = Box::<Declarations>::default();
    declared.repositories.add(
        "bazel_tools",
        "local_repository",
        &workspace::Arguments::new(),
    );
    let running = Running::Repositories(declared);
    let context = Context::new(interpreter, whole.clone(), running);
    Module::with_temp_heap(|module| {
        let mut reader = Reader {
            context: &context,
            module: &module,
            rests_on: FxHashMap::default(),
        };
        for statement in dialect::top_level(&ast) {
            let span = whole.original(statement.span);
            let outcome =
                parse(&whole.text[span.clone()]).and_then(|(_, statement)| reader.run(statement));
            if let Err(error) = outcome {
                let line = whole.line_and_column(span.start).0;
                file.failed_lines.push(line);
                file.first_failure
                    .get_or_insert(error.context(format_args!("{name}:{line}")));
                if let Ok(mut declared) = context.repositories() {
                    declared
                        .unseen
                        .get_or_insert(Assumption::FailedStatement(line));
                }
            }
        }
    });
    if let Running::Repositories(declared) = context.running.take() {
        file.declared = declared.file;
    }
    settle(interpreter);
    file.loads = interpreter.load_graph().into_keys().collect();
    Ok(file)
}

/// Makes the repositories that have been declared so far available.
fn settle(interpreter: &Interpreter) {
    interpreter
        .workspace
        .settle_legacy_repos(interpreter.load_graph().into_keys().collect());
}
