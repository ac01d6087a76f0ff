//! Runs the implementation of a repository rule or a module extension.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::json;
use starlark::environment::Module;
use starlark::values::list::AllocList;

use super::definitions::{Definition, Schema, Sort};
use super::path::PathValue;
use super::{downloads, files, host, ignore};
use crate::base::diagnostic::{Diagnostic, Kind, Result};
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::interp::assumed::{assume, tracking_assumptions};
use crate::interp::builtins::{Functions, from_json};
use crate::interp::context::{Context, Running};
use crate::interp::interpreter::{Cache, Loaded};
use crate::interp::labels::Labels;
use crate::interp::loads::{Chain, Loads};
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Getter, Object, string};
use crate::interp::{Interpreter, LoadOptions, Purpose};
use crate::model::Assumption;
use crate::workspace::making::{Extension, Input, Job, Runner, Specs, Usage};
use crate::workspace::{Repo, RepoSpec, Workspace};

/// The hidden member of a tag that says whether it is a dev dependency.
const IS_DEV: &str = " is_dev";
/// The hidden members of `module_ctx` behind its field `modules`.
const MODULES: &str = " modules";
const INCOMPLETE: &str = " incomplete";

const OF_EXTENSIONS: Functions = &[
    ("extension_metadata", ignore),
    ("is_dev_dependency", is_dev_dependency),
];
const OF_RULES: Functions = &[("repo_metadata", ignore)];

/// The .bzl files that the WORKSPACE file, the extensions and the rules of one workspace share.
#[derive(Default)]
pub(super) struct Rules(Arc<Cache>);

/// A running rule or extension.
pub(crate) struct Task {
    pub(super) job: Job,
    /// The repositories that an extension has declared. A rule may declare none.
    pub(super) specs: Option<Specs>,
}

/// The global of a .bzl file that is to be run.
struct Entry<'a> {
    file: &'a Label,
    name: &'a str,
    sort: Sort,
}

impl Rules {
    pub(super) fn interpreter<'w>(&self, workspace: &'w Workspace) -> Interpreter<'w> {
        let options = LoadOptions {
            purpose: Purpose::Repositories,
            ..LoadOptions::default()
        };
        Interpreter::with_cache(workspace, options, self.0.clone())
    }
}

impl Runner for Rules {
    fn run_rule(
        &self,
        workspace: &Workspace,
        name: RepoName,
        spec: &RepoSpec,
        job: Job,
    ) -> (Job, Result<()>) {
        let from = workspace.viewpoint_of_call(name, spec);
        let file = match workspace.label_seen_from(&from, &spec.file) {
            Ok(file) => file,
            Err(error) => return (job, Err(error)),
        };
        let entry = Entry {
            file: &file,
            name: &spec.rule,
            sort: Sort::Rule,
        };
        let labels = Labels {
            workspace,
            repo: &from,
            package: &spec.base.1,
        };
        let (task, outcome) = self
            .interpreter(workspace)
            .run_task(&entry, job, &|schema, eval| {
                let heap = eval.heap();
                let mut arguments = spec.arguments.clone();
                // Bazel 9 accepts a visibility, and forgets it.
                arguments.retain(|name, _| {
                    name != "visibility"
                        || workspace.version.major < 9
                        || schema.signature.has(name)
                });
                let mut values = Vec::new();
                for (name, default) in common_attributes(workspace)
                    .into_iter()
                    .filter(|(it, _)| !schema.signature.has(it))
                {
                    values.push((
                        name,
                        from_json(&arguments.shift_remove(name).unwrap_or(default), heap),
                    ));
                }
                arguments.shift_remove("repo_mapping");
                values.extend(
                    schema
                        .signature
                        .apply(&spec.rule, &arguments, labels, heap)?,
                );
                let own_name = string(heap, name.canonical());
                let attr_type = if workspace.version.major < 9 {
                    "struct"
                } else {
                    "RepoDefinition"
                };
                let attr = Object::new(attr_type)
                    .with("name", own_name)
                    .with_all(values);
                let lacking = workspace.behaviour.lacks_context_members;
                let context = common_context("repository_ctx", heap)
                    .with_methods(files::OF_RULES, lacking, heap)
                    .with_methods(OF_RULES, lacking, heap)
                    .with("attr", heap.alloc(attr))
                    .with("name", own_name)
                    .with("original_name", string(heap, name.given()))
                    .with(
                        "workspace_root",
                        PathValue::alloc(&workspace.main.root(), eval)?,
                    );
                Ok(heap.alloc(context))
            });
        (task.job, outcome)
    }

    fn run_extension(
        &self,
        workspace: &Workspace,
        extension: &Extension,
        job: Job,
    ) -> (Job, Result<Specs>) {
        let entry = Entry {
            file: &extension.file,
            name: &extension.name,
            sort: Sort::Extension,
        };
        let (task, outcome) = self
            .interpreter(workspace)
            .run_task(&entry, job, &|schema, eval| {
                let heap = eval.heap();
                let modules = extension
                    .usages
                    .iter()
                    .map(|usage| module_value(usage, schema, workspace, heap));
                let is_needed = extension
                    .usages
                    .iter()
                    .any(|it| it.repo.is_empty() && !it.is_only_dev);
                let facts = workspace
                    .facts_of(extension)
                    .cloned()
                    .unwrap_or_else(|| json!({}));
                let has_facts = !workspace.behaviour.lacks_context_members.contains(&"facts");
                let context = common_context("module_ctx", heap)
                    .with_methods(OF_EXTENSIONS, &[], heap)
                    .with(
                        MODULES,
                        heap.alloc(AllocList(modules.collect::<Outcome<Vec<_>>>()?)),
                    )
                    .with_all(
                        extension
                            .may_have_more_usages
                            .then(|| (INCOMPLETE, string(heap, &extension.name))),
                    )
                    .with("modules", heap.alloc(Getter(modules_of)))
                    .with(
                        "root_module_has_non_dev_dependency",
                        Value::new_bool(is_needed),
                    )
                    .with_all(has_facts.then(|| ("facts", from_json(&facts, heap))));
                Ok(heap.alloc(context))
            });
        (task.job, outcome.map(|()| task.specs.unwrap_or_default()))
    }

    fn code_of(&self, workspace: &Workspace, file: &Label) -> Option<Vec<Label>> {
        let interpreter = self.interpreter(workspace);
        interpreter.load_code(file).ok()?;
        Some(interpreter.with_all_loads(file))
    }

    fn has_loaded(&self, file: &Label) -> bool {
        self.0.has_read(file)
    }
}

/// The attributes that Bazel gives every repository rule before version 9, with their defaults.
fn common_attributes(workspace: &Workspace) -> Vec<(&'static str, serde_json::Value)> {
    let all = [
        ("tags", json!([])),
        ("visibility", json!([])),
        ("features", json!([])),
        ("testonly", json!(false)),
        ("deprecation", json!(null)),
    ];
    all.into_iter()
        .filter(|_| workspace.version.major < 9)
        .collect()
}

fn common_context<'v>(type_name: &'static str, heap: Heap<'v>) -> Object<'v> {
    let tables = [files::OF_BOTH, downloads::FUNCTIONS, host::FUNCTIONS];
    let context = Object::new(type_name).with("os", host::os(heap));
    tables.into_iter().fold(context, |context, table| {
        context.with_methods(table, &[], heap)
    })
}

/// One item of `module_ctx.modules`.
fn module_value<'v>(
    usage: &Usage,
    schema: &Schema,
    workspace: &Workspace,
    heap: Heap<'v>,
) -> Outcome<Value<'v>> {
    let from = workspace.viewpoint(workspace.repo_name(&usage.repo));
    let labels = Labels {
        workspace,
        repo: &from,
        package: "",
    };
    let classes = || schema.tag_classes.iter().map(|(name, _)| name);
    if let Some(odd) = usage
        .tags
        .iter()
        .find(|tag| !classes().any(|it| *it == tag.class))
    {
        return Err(failure!("there is no tag class `{}`", odd.class)
            .suggest(&odd.class, classes())
            .into());
    }
    let mut tags = Object::new("bazel_module_tags");
    for (name, class) in &schema.tag_classes {
        let mut values = Vec::new();
        for tag in usage.tags.iter().filter(|tag| tag.class == *name) {
            let fields = class.signature.apply(name, &tag.arguments, labels, heap)?;
            values.push(
                heap.alloc(
                    Object::new("bazel_module_tag")
                        .with_all(fields)
                        .with(IS_DEV, Value::new_bool(tag.is_dev)),
                ),
            );
        }
        tags = tags.with(name, heap.alloc(values));
    }
    let module = Object::new("bazel_module")
        .with("name", string(heap, &usage.name))
        .with("version", string(heap, &usage.version))
        .with("is_root", Value::new_bool(usage.repo.is_empty()))
        .with("tags", heap.alloc(tags));
    Ok(heap.alloc(module))
}

fn modules_of<'v>(context: Value<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    if let Some(extension) = context.get_attr(INCOMPLETE, eval.heap())? {
        assume(&Assumption::UnseenTags(extension.to_str().into()));
    }
    context.get_attr_error(MODULES, eval.heap())
}

fn is_dev_dependency<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [tag] = call.bind(["tag"])?;
    tag.value()
        .get_attr(IS_DEV, call.heap)?
        .ok_or_else(|| tag.mismatch("a tag"))
}

/// Makes the `ctx` that an implementation is called with.
type MakeContext<'a> = &'a dyn for<'v> Fn(&Schema, &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>>;

impl Interpreter<'_> {
    fn load_code(&self, file: &Label) -> Result<Arc<Loaded>> {
        let repo = self.workspace.find_repo(file.repo());
        let repo = repo.map_err(|why| {
            why.context(format_args!(
                "its code is in @{}, which is absent",
                file.repo()
            ))
        })?;
        self.module(&repo, file, &mut Chain::default())
    }

    /// Whether a .bzl file that no BUILD file needs, such as that of an extension, fails to load.
    pub(crate) fn fails_to_load(&self, file: &Label) -> bool {
        let is_misplaced = |repo: Arc<Repo>| !repo.is_embedded && !repo.is_package(file.package());
        self.workspace.repo(file.repo()).is_some_and(is_misplaced) || self.load_code(file).is_err()
    }

    /// A file, and all that it loads at any depth.
    fn with_all_loads(&self, file: &Label) -> Vec<Label> {
        let mut files = IndexSet::from([file.clone()]);
        let mut next = 0;
        while let Some(file) = files.get_index(next) {
            files.extend(self.loads_of(file).into_iter().flatten());
            next += 1;
        }
        files.into_iter().collect()
    }

    fn run_task(
        &self,
        entry: &Entry,
        mut job: Job,
        make_context: MakeContext,
    ) -> (Task, Result<()>) {
        let loaded = self.load_code(entry.file);
        for file in self.with_all_loads(entry.file) {
            job.note_code(self.workspace, &file);
        }
        let task = Task {
            job,
            specs: (entry.sort == Sort::Extension).then(Specs::new),
        };
        let (loaded, source) = match (loaded, self.source(&entry.file.canonical_text())) {
            (Ok(loaded), Some(source)) => (loaded, source),
            (outcome, _) => return (task, outcome.map(drop)),
        };
        let context = Context::new(self, source, Running::Task(Box::new(task)));
        let inherited = self.assumptions_behind(&loaded, entry.name);
        let (outcome, assumed) = tracking_assumptions(inherited, || {
            context.call_implementation(entry, &loaded, make_context)
        });
        let Running::Task(mut task) = context.running.take() else {
            unreachable!("nothing replaces it")
        };
        let mut assumptions = assumed.all;
        assumptions.retain(|it| !super::is_about_bazels_rules(it));
        let outcome = outcome.map_err(|error| self.explain(&error));
        // An unknown would end up in the files as plain text, where nothing could trace it.
        let unknown = assumptions
            .iter()
            .find(|it| it.unknown().is_some() || matches!(it, Assumption::AnalysisValue(_)));
        let outcome = match (outcome, unknown) {
            (Err(error), _) if matches!(error.kind(), Kind::NeedsFetch | Kind::NeedsPrograms) => {
                Err(error)
            }
            (_, Some(unknown)) => {
                let why = unknown
                    .symbol()
                    .and_then(|it| self.workspace.find_repo(it.file.repo()).err());
                Err(Diagnostic::error(format!("it {unknown}"))
                    .of_kind(why.map_or(Kind::Input, |it| it.kind())))
            }
            (outcome, None) => outcome,
        };
        task.job.assumptions = assumptions;
        (*task, outcome)
    }
}

impl Context<'_> {
    fn call_implementation(
        &self,
        entry: &Entry,
        loaded: &Loaded,
        make_context: MakeContext,
    ) -> Outcome<()> {
        let Entry { file, name, sort } = *entry;
        let missing = || {
            let what = if sort == Sort::Rule {
                "repository rule"
            } else {
                "module extension"
            };
            failure!("`{file}` defines no {what} called `{name}`")
        };
        let (global, _) = loaded
            .module
            .get_any_visibility(name)
            .map_err(|_| missing())?;
        Module::with_temp_heap(|module| {
            let global = module.heap().access_owned_frozen_value(&global);
            let definition = Definition::from_value(global)
                .filter(|it| it.schema.sort == sort)
                .ok_or_else(missing)?;
            let mut task = self.task()?;
            task.job.is_volatile = definition.schema.is_local;
            for variable in &definition.schema.environ {
                task.job
                    .note(self.workspace(), Input::Variable(variable.clone()));
            }
            drop(task);
            let loads = Loads::default();
            let mut eval = self.evaluator(&module, &loads);
            let argument = make_context(&definition.schema, &eval)?;
            eval.eval_function(definition.implementation, &[argument], &[])
                .map(drop)
        })
    }
}
