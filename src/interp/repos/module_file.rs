//! Reads MODULE.bazel, REPO.bazel and VENDOR.bazel.

use std::cell::RefCell;
use std::sync::Arc;

use starlark::environment::Module;
use starlark::values::UnpackValue;

use super::{Declarations, arguments_of, note_call, open_detached, register};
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
use crate::workspace::{
    Dependency, ExtensionUse, ModuleFile, Options, Override, RegistryOverride, Repo, RepoRuleCall,
    RepoSpec, Tag,
};

/// Each file may include the next, and this many fit on the stack of any thread.
const MOST_INCLUDES: usize = 200;

pub(super) fn read_module_file(repo: &Repo, name: &str) -> Result<ModuleFile> {
    if repo.tree.kind(name) != Some(Kind::File) {
        return Ok(ModuleFile::default());
    }
    // The workspace that these files describe does not exist yet.
    let workspace = open_detached(&Options::default())?;
    let interpreter = Interpreter::new(&workspace, LoadOptions::default());
    let home = Arc::new(Repo::new(repo.name, repo.tree.clone(), repo.display("")));
    let declared = RefCell::new(Running::Repositories(Box::new(Declarations {
        home: Some(home.clone()),
        ..Declarations::default()
    })));
    run_file(&interpreter, &home, name, &declared)?;
    let Running::Repositories(declared) = declared.take() else {
        unreachable!("nothing replaces it")
    };
    Ok(declared.file)
}

/// Runs a file with globals of its own, which adds to what has been `declared`.
fn run_file(
    interpreter: &Interpreter,
    home: &Repo,
    path: &str,
    declared: &RefCell<Running>,
) -> Result<()> {
    let workspace = interpreter.workspace;
    let file = SourceFile::new(
        &workspace.main,
        Label::main("", path),
        FileKind::Module,
        &home.read(path)?,
    );
    let file = file.named(&home.display(path));
    let (source, ast) = dialect::parse(
        file,
        &Instrumentation::default(),
        &workspace.settings.limits,
    )?;
    interpreter.keep_source(&source);
    let context = Context::new(interpreter, source, declared.take());
    let outcome = Module::with_temp_heap(|heap| context.run(ast, &heap, &Loads::default()));
    declared.swap(&context.running);
    outcome.map_err(|error| interpreter.explain(&error))
}

fn include<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let (_, path) = file_of(call.bind(["label"])?[0])?;
    let context = context(eval);
    let mut declared = context.repositories()?;
    let is_new = !declared.file.includes.contains(&path);
    if declared.file.includes.len() >= MOST_INCLUDES {
        bail!("a module may include at most {MOST_INCLUDES} files");
    }
    let home = declared.home.clone().filter(|_| is_new);
    declared.file.includes.push(path.clone());
    drop(declared);
    if let Some(home) = home {
        run_file(context.interpreter, &home, &path, &context.running)?;
    }
    Ok(Value::new_none())
}

/// A named argument that is a string. It is empty if it was left out or is `None`.
fn text(call: &Call, name: &'static str) -> Outcome<String> {
    let given = call.named(name)?.some().map_or(Ok(""), Argument::str)?;
    Ok(decode(given).into_owned())
}

pub(crate) const MODULE_FUNCTIONS: Functions = &[
    ("archive_override", add_override),
    ("bazel_dep", describe_module),
    ("flag_alias", note_call),
    ("git_override", add_override),
    ("ignore", describe_module),
    ("ignore_directories", describe_module),
    ("include", include),
    ("inject_repo", use_repo),
    ("local_path_override", add_override),
    ("module", describe_module),
    ("multiple_version_override", add_override),
    ("override_repo", use_repo),
    ("pin", describe_module),
    ("register_execution_platforms", register),
    ("register_toolchains", register),
    ("repo", |call, eval| {
        call.named_only()?;
        let defaults = &mut context(eval).repositories()?.file.package_defaults;
        if defaults.replace(arguments_of(call, &[])?).is_some() {
            bail!("`repo` can be called only once");
        }
        Ok(Value::new_none())
    }),
    ("single_version_override", add_override),
    ("use_extension", use_extension),
    ("use_repo", use_repo),
    ("use_repo_rule", use_repo_rule),
];

fn describe_module<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    if call.function == "bazel_dep" {
        note_call(call, eval)?;
    }
    let module = &mut context(eval).repositories()?.file;
    let named = |name| text(call, name);
    match call.function {
        "module" => {
            module.name = named("name")?;
            module.version = named("version")?;
            module.repo_name = named("repo_name")?;
            module.compatibility_level = call.named("compatibility_level")?.int_or(0)?.max(0);
            module.bazel_compatibility = call.named("bazel_compatibility")?.strings()?;
        }
        "bazel_dep" => {
            let name = named("name")?;
            let repo_name = Some(named("repo_name")?).filter(|it| !it.is_empty());
            let is_nodep = call.named("repo_name")?.given.is_some_and(Value::is_none);
            let list = if is_nodep {
                &mut module.nodeps
            } else {
                &mut module.deps
            };
            list.push(Dependency {
                apparent: repo_name.unwrap_or_else(|| name.clone()),
                module: name,
                version: named("version")?,
                max_compatibility_level: call.named("max_compatibility_level")?.int_or(-1)?,
                is_dev: call.named("dev_dependency")?.bool_or(false)?,
            });
        }
        "ignore_directories" => module
            .ignored_folders
            .extend(call.bind(["dirs"])?[0].strings()?),
        _ => {
            let list = if call.function == "pin" {
                &mut module.pinned
            } else {
                &mut module.unvendored
            };
            for name in call.positional()? {
                let name = name.to_str().trim_start_matches('@').to_owned();
                list.push(name);
            }
        }
    }
    Ok(Value::new_none())
}

fn add_override<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    note_call(call, eval)?;
    let overriding = match call.function {
        "local_path_override" => Override::Local(text(call, "path")?),
        "archive_override" => Override::Rule(overriding_call(call, "http.bzl", "http_archive")?),
        "git_override" => Override::Rule(overriding_call(call, "git.bzl", "git_repository")?),
        _ => Override::Registry(RegistryOverride {
            version: text(call, "version")?,
            versions: call.named("versions")?.strings()?,
            registry: text(call, "registry")?,
            patches: call.named("patches")?.strings()?,
            patch_strip: call
                .named("patch_strip")?
                .int_or(0)?
                .try_into()
                .unwrap_or(0),
            patch_cmds: call.named("patch_cmds")?.strings()?,
        }),
    };
    let module = text(call, "module_name")?;
    let overrides = &mut context(eval).repositories()?.file.overrides;
    if overrides.insert(module.clone(), overriding).is_some() {
        bail!("the module {module} has two overrides");
    }
    Ok(Value::new_none())
}

/// The call of one of Bazel's repository rules that an override stands for.
fn overriding_call(call: &Call, file: &str, rule: &str) -> Outcome<RepoSpec> {
    let mut arguments = arguments_of(call, &["module_name"])?;
    // Bazel 7's rules lack `patch_strip`, and its override takes one address for a list.
    if let Some(strip) = arguments
        .shift_remove("patch_strip")
        .filter(|_| !arguments.contains_key("patch_args"))
    {
        arguments.insert("patch_args".to_owned(), vec![format!("-p{strip}")].into());
    }
    if let Some(urls) = arguments.get_mut("urls").filter(|it| it.is_string()) {
        *urls = vec![urls.take()].into();
    }
    Ok(RepoSpec::of_bazel(file, rule, arguments))
}

/// The result of `use_extension`: a place in `ModuleFile::extensions`.
#[derive(ProvidesStaticType, NoSerialize, Allocative)]
struct ExtensionProxy(usize);

starlark_simple_value!(ExtensionProxy);
shown_as!(ExtensionProxy, "<extension>");

#[starlark_value(type = "module_extension_proxy")]
impl<'v> StarlarkValue<'v> for ExtensionProxy {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let this = heap.alloc((self.0, name));
        Some(Method::bound(this, "tag", add_tag, heap))
    }
}

fn add_tag<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let (extension, function) = <(usize, &str)>::unpack_value_err(call.this)?;
    let call = &Call { function, ..*call };
    let extensions = &mut context(eval).repositories()?.file.extensions;
    let tag = Tag {
        class: function
            .trim_end_matches(dialect::hooks::RESERVED_SUFFIX)
            .to_owned(),
        arguments: arguments_of(call, &[])?,
        is_dev: extensions[extension].is_dev,
        order: extensions.iter().map(|it| it.tags.len()).sum(),
    };
    extensions[extension].tags.push(tag);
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

fn use_extension<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [file, name, is_dev, _] = call.bind([
        "extension_bzl_file",
        "extension_name",
        "=dev_dependency?",
        "=isolate?",
    ])?;
    let label = decode(file.str()?).into_owned();
    let (host, file) = file_of(file)?;
    let extensions = &mut context(eval).repositories()?.file.extensions;
    extensions.push(ExtensionUse {
        label,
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

/// Implements `use_repo`, `override_repo` and `inject_repo`. The keywords of the last two are the
/// extension's names rather than the module's.
fn use_repo<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let positional = call.positional()?;
    let Some(proxy) = positional
        .first()
        .and_then(|it| ExtensionProxy::from_value(*it))
    else {
        let function = call.function;
        bail!("`{function}` needs the result of `use_extension` first");
    };
    let module = &mut context(eval).repositories()?.file;
    let keywords = call.keywords()?;
    let renamed = keywords.iter().map(|(key, value)| (key.to_value(), *value));
    let extension = &mut module.extensions[proxy.0];
    let unchanged = positional[1..].iter().map(|name| (*name, *name));
    for (key, value) in unchanged.chain(renamed) {
        if call.function == "use_repo" {
            let name = value.to_str().replace("{name}", &module.name);
            let name = name.replace("{version}", &module.version);
            extension.imported.push((key.to_str(), name));
        } else {
            extension.replaced.push((value.to_str(), key.to_str()));
        }
    }
    Ok(Value::new_none())
}

fn use_repo_rule<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [file, rule] = call.bind(["repo_rule_bzl_file", "repo_rule_name"])?;
    let heap = call.heap;
    let this = heap.alloc((file.value(), rule.value()));
    Ok(Method::bound(this, "repository rule", call_repo_rule, heap))
}

fn call_repo_rule<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let (file, rule) = <(&str, &str)>::unpack_value_err(call.this)?;
    let declared = RepoRuleCall {
        name: text(call, "name")?,
        spec: RepoSpec {
            file: file.to_owned(),
            rule: rule.to_owned(),
            arguments: arguments_of(call, &["name", "dev_dependency"])?,
            base: Default::default(),
        },
        is_dev: call.named("dev_dependency")?.bool_or(false)?,
    };
    let module = &mut context(eval).repositories()?.file;
    module.repo_rule_calls.push(declared);
    Ok(Value::new_none())
}
