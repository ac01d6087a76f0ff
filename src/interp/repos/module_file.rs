//! Reads MODULE.bazel, REPO.bazel and VENDOR.bazel.

use indexmap::IndexSet;
use starlark::environment::Module;
use starlark::values::UnpackValue;

use super::{Declarations, ignore, local_path, note_call, open_detached, register, text_of};
use crate::base::diagnostic::Result;
use crate::base::label::{Label, LabelParts, join};
use crate::base::tree::Kind;
use crate::interp::builtins::Functions;
use crate::interp::context::{Context, Running};
use crate::interp::dialect::{self, FileKind, Instrumentation, SourceFile};
use crate::interp::loads::Loads;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Method};
use crate::interp::{Interpreter, LoadOptions};
use crate::workspace::{Dependency, ExtensionUse, ModuleFile, Options, Repo, RepoRuleCall};

pub(super) fn read_module_file(repo: &Repo, name: &str) -> Result<ModuleFile> {
    let mut module = Box::<Declarations>::default();
    if repo.tree.kind(name) != Some(Kind::File) {
        return Ok(module.file);
    }
    // The workspace that these files describe does not exist yet.
    let workspace = open_detached(&Options::default())?;
    let interpreter = Interpreter::new(&workspace, LoadOptions::default());
    let (mut files, mut next) = (IndexSet::from([name.to_owned()]), 0);
    while let Some(path) = files.get_index(next) {
        let file = SourceFile::new(
            &workspace.main,
            Label::main("", path),
            FileKind::Module,
            &repo.read(path)?,
        );
        let file = SourceFile {
            name: repo.display(path).into(),
            ..file
        };
        let (source, ast) = dialect::parse(
            file,
            &Instrumentation::default(),
            &workspace.settings.limits,
        )?;
        interpreter.keep_source(&source);
        let context = Context::new(&interpreter, source, Running::Repositories(module));
        let globals = interpreter.globals(&context.source);
        let outcome = Module::with_temp_heap(|heap| {
            context
                .evaluator(&heap, &Loads::default())
                .eval_module(ast, globals)
                .map(drop)
        });
        outcome.map_err(|error| interpreter.explain(&error))?;
        let Running::Repositories(declared) = context.running.take() else {
            unreachable!("nothing replaces it")
        };
        module = declared;
        files.extend(module.file.includes.iter().cloned());
        next += 1;
    }
    Ok(module.file)
}

fn text(argument: Argument) -> Outcome<Option<String>> {
    argument
        .some()
        .map(|given| Ok(decode(given.str()?).into_owned()))
        .transpose()
}

pub(crate) const MODULE_FUNCTIONS: Functions = &[
    ("archive_override", note_call),
    ("bazel_dep", describe_module),
    ("flag_alias", note_call),
    ("git_override", note_call),
    ("ignore", describe_module),
    ("ignore_directories", describe_module),
    ("include", describe_module),
    ("inject_repo", use_repo),
    ("local_path_override", describe_module),
    ("module", describe_module),
    ("multiple_version_override", note_call),
    ("override_repo", use_repo),
    ("pin", ignore),
    ("register_execution_platforms", register),
    ("register_toolchains", register),
    ("repo", ignore),
    ("single_version_override", note_call),
    ("use_extension", use_extension),
    ("use_repo", use_repo),
    ("use_repo_rule", use_repo_rule),
];

fn describe_module<'v>(
    call: &Call<'v, '_, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    if matches!(call.function, "bazel_dep" | "local_path_override") {
        note_call(call, eval)?;
    }
    let module = &mut context(eval).repositories()?.file;
    let named = |name| Outcome::Ok(text(call.named(name)?)?.unwrap_or_default());
    match call.function {
        "module" => {
            (module.name, module.version, module.repo_name) =
                (named("name")?, named("version")?, named("repo_name")?);
        }
        "bazel_dep" if call.named("repo_name")?.given.is_some_and(Value::is_none) => {}
        "bazel_dep" => {
            let (name, repo_name) = (named("name")?, named("repo_name")?);
            let apparent = if repo_name.is_empty() {
                &name
            } else {
                &repo_name
            };
            module.deps.push(Dependency {
                apparent: String::from(apparent),
                module: name.clone(),
                version: named("version")?,
                is_dev: call.named("dev_dependency")?.bool_or(false)?,
            });
        }
        "local_path_override" => module
            .local_paths
            .push((named("module_name")?, named("path")?)),
        "ignore_directories" => module
            .ignored_folders
            .extend(call.bind(["dirs"])?[0].strings()?),
        "ignore" => {
            let names = call.positional()?.into_iter().map(Value::to_str);
            module
                .unvendored
                .extend(names.map(|name| name.trim_start_matches('@').to_owned()));
        }
        _ => module.includes.push(file_of(call.bind(["label"])?[0])?.1),
    }
    Ok(Value::new_none())
}

/// The result of `use_extension`: a place in `ModuleFile::extensions`.
#[derive(ProvidesStaticType, NoSerialize, Allocative)]
struct ExtensionProxy(usize);

starlark_simple_value!(ExtensionProxy);
shown_as!(ExtensionProxy, "<extension>");

#[starlark_value(type = "module_extension_proxy")]
impl<'v> StarlarkValue<'v> for ExtensionProxy {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(Method::bound(
            heap.alloc((self.0, name)),
            "tag",
            add_tag,
            heap,
        ))
    }
}

fn add_tag<'v>(call: &Call<'v, '_, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let (extension, function) = <(usize, &str)>::unpack_value_err(call.this)?;
    let text = text_of(&Call { function, ..*call }, eval)?;
    context(eval).repositories()?.file.extensions[extension]
        .tags
        .push(text);
    Ok(Value::new_none())
}

/// The repository that a label names, and the path there.
fn file_of(label: Argument) -> Outcome<(String, String)> {
    let label = decode(label.str()?);
    let parts =
        LabelParts::parse(&label).map_err(|error| failure!("invalid label `{label}`: {error}"))?;
    let path = join(parts.package.unwrap_or(""), parts.name);
    Ok((parts.repo.unwrap_or("").to_owned(), path))
}

fn use_extension<'v>(
    call: &Call<'v, '_, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [file, name, is_dev, _] = call.bind([
        "extension_bzl_file",
        "extension_name",
        "=dev_dependency?",
        "=isolate?",
    ])?;
    let (host, file) = file_of(file)?;
    let extensions = &mut context(eval).repositories()?.file.extensions;
    extensions.push(ExtensionUse {
        host,
        file,
        name: name.str()?.to_owned(),
        is_dev: is_dev.bool_or(false)?,
        imported: Vec::new(),
        replaced: Vec::new(),
        tags: Vec::new(),
    });
    Ok(call.heap.alloc(ExtensionProxy(extensions.len() - 1)))
}

/// Also `override_repo` and `inject_repo`, whose keywords are the extension's names rather than the
/// module's.
fn use_repo<'v>(call: &Call<'v, '_, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let positional = call.positional()?;
    let proxy = positional
        .first()
        .copied()
        .and_then(ExtensionProxy::from_value);
    let proxy = proxy.ok_or_else(|| {
        failure!(
            "`{}` needs the result of `use_extension` first",
            call.function
        )
    })?;
    let module = &mut context(eval).repositories()?.file;
    let renamed = call
        .keywords()?
        .into_iter()
        .map(|(key, value)| (key.to_value(), value));
    let unchanged = positional[1..].iter().map(|name| (*name, *name));
    for (key, value) in unchanged.chain(renamed) {
        let (key, value) = (key.to_str(), value.to_str());
        if call.function == "use_repo" {
            let name = value
                .replace("{name}", &module.name)
                .replace("{version}", &module.version);
            module.extensions[proxy.0]
                .imported
                .push((String::from(key), name));
        } else {
            module.extensions[proxy.0]
                .replaced
                .push((String::from(value), key));
        }
    }
    Ok(Value::new_none())
}

fn use_repo_rule<'v>(call: &Call<'v, '_, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [file, rule] = call.bind(["repo_rule_bzl_file", "repo_rule_name"])?;
    Ok(Method::bound(
        call.heap.alloc((file.value(), rule.value())),
        "repository rule",
        call_repo_rule,
        call.heap,
    ))
}

fn call_repo_rule<'v>(
    call: &Call<'v, '_, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let (file, rule) = <(&str, &str)>::unpack_value_err(call.this)?;
    let declared = RepoRuleCall {
        name: text(call.named("name")?)?.unwrap_or_default(),
        path: local_path(call, rule)?,
        is_dev: call.named("dev_dependency")?.bool_or(false)?,
        rule: rule.to_owned(),
        text: text_of(call, eval)?,
        file: Some(file.to_owned()),
    };
    context(eval)
        .repositories()?
        .file
        .repo_rule_calls
        .push(declared);
    Ok(Value::new_none())
}
