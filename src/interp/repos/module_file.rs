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
    let mut files = IndexSet::from([name.to_owned()]);
    let mut next = 0;
    while let Some(path) = files.get_index(next) {
        let label = Label::main("", path);
        let file = SourceFile::new(&workspace.main, label, FileKind::Module, &repo.read(path)?);
        let file = file.named(&repo.display(path));
        let (source, ast) = dialect::parse(
            file,
            &Instrumentation::default(),
            &workspace.settings.limits,
        )?;
        interpreter.keep_source(&source);
        let context = Context::new(&interpreter, source, Running::Repositories(module));
        let outcome = Module::with_temp_heap(|heap| context.run(ast, &heap, &Loads::default()));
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

/// A named argument that is a string. It is empty if it was left out or is `None`.
fn text(call: &Call, name: &'static str) -> Outcome<String> {
    let given = call.named(name)?.some().map_or(Ok(""), Argument::str)?;
    Ok(decode(given).into_owned())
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
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    if matches!(call.function, "bazel_dep" | "local_path_override") {
        note_call(call, eval)?;
    }
    let module = &mut context(eval).repositories()?.file;
    let named = |name| text(call, name);
    match call.function {
        "module" => {
            module.name = named("name")?;
            module.version = named("version")?;
            module.repo_name = named("repo_name")?;
        }
        "bazel_dep" if call.named("repo_name")?.given.is_some_and(Value::is_none) => {}
        "bazel_dep" => {
            let name = named("name")?;
            let repo_name = Some(named("repo_name")?).filter(|it| !it.is_empty());
            module.deps.push(Dependency {
                apparent: repo_name.unwrap_or_else(|| name.clone()),
                module: name,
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
            for name in call.positional()? {
                let name = name.to_str().trim_start_matches('@').to_owned();
                module.unvendored.push(name);
            }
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
        let this = heap.alloc((self.0, name));
        Some(Method::bound(this, "tag", add_tag, heap))
    }
}

fn add_tag<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let (extension, function) = <(usize, &str)>::unpack_value_err(call.this)?;
    let text = text_of(&Call { function, ..*call }, eval)?;
    let mut declared = context(eval).repositories()?;
    declared.file.extensions[extension].tags.push(text);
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
        path: local_path(call, rule)?,
        is_dev: call.named("dev_dependency")?.bool_or(false)?,
        rule: rule.to_owned(),
        text: text_of(call, eval)?,
        file: Some(file.to_owned()),
    };
    let module = &mut context(eval).repositories()?.file;
    module.repo_rule_calls.push(declared);
    Ok(Value::new_none())
}
