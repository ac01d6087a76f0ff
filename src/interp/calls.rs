//! Reading one global of a .bzl file, or calling it.

use std::sync::Arc;

use camino::Utf8Path;
use serde::de::DeserializeOwned;
use starlark::environment::Module;
use starlark::eval::Evaluator;
use starlark::values::{OwnedFrozenValue, Value};

use super::builtins::{from_json, to_json};
use super::context::{Context, Running};
use super::dialect::{FileKind, Source, SourceFile};
use super::errors::Outcome;
use super::interpreter::Loaded;
use super::loads::{Chain, Loads};
use super::rules::PackageBuilder;
use super::text::decode;
use super::values::Printer;
use super::{Interpreter, LoadOptions, open_detached};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::base::paths::Slashed;
use crate::base::repo_name::RepoName;
use crate::base::tree::DiskTree;
use crate::model::Package;
use crate::model::approximation::remedy;
use crate::workspace::{Options, Repo};

/// The types of the globals that `Interpreter::call` reads instead of calling.
const PLAIN_TYPES: [&str; 9] = [
    "string", "int", "bool", "list", "dict", "tuple", "struct", "select", "NoneType",
];

/// What one call did.
pub(crate) struct Called {
    pub(crate) package: Package,
    /// The return value, unless that is `None`.
    pub(crate) result: Option<Returned>,
}

/// One value in two notations.
pub(crate) struct Returned {
    pub(crate) starlark: String,
    pub(crate) json: String,
}

/// Makes starlark-rust build the tables that it would otherwise build during the first evaluation.
pub(crate) fn warm_up() -> Result<()> {
    let workspace = open_detached(&Options::default())?;
    let interpreter = Interpreter::new(&workspace, LoadOptions::default());
    let label = Label::main("", "<warm-up>");
    let text = b"[].append(len({}.keys()))";
    let file = SourceFile::new(&workspace.main, label, FileKind::Module, text);
    let prepared = interpreter.prepare(&file, &mut Chain::default())?;
    let context = Context::new(&interpreter, prepared.source, Running::Nothing);
    Module::with_temp_heap(|module| drop(context.run(prepared.ast, &module, &prepared.loads)));
    Ok(())
}

impl Interpreter<'_> {
    /// Calls a pure function of `@bzlgen`, with the entries of a JSON object as named arguments.
    pub(crate) fn call_embedded<T: DeserializeOwned>(
        &self,
        file: &str,
        function: &str,
        arguments: &serde_json::Value,
    ) -> Result<T> {
        let repo = self.workspace.repo(RepoName::new("bzlgen"));
        let repo = repo.expect("the binary carries it");
        let label = Label::new(repo.name, "", file);
        let outcome = self.read(&repo, &label, function, |function, eval| {
            let entries = arguments.as_object().into_iter().flatten();
            let named: Vec<_> = entries
                .map(|(name, value)| (name.as_str(), from_json(value, eval.heap())))
                .collect();
            eval.eval_function(function, &[], &named)
        });
        // The user gave arguments, not Starlark, so the place of a `fail()` would tell them
        // nothing.
        outcome.map_err(|error| Diagnostic::error(error.message()))
    }

    /// The value of a global in the .bzl file at `path`, which is absolute or relative to the
    /// workspace.
    pub(crate) fn global<T: DeserializeOwned + Send>(
        &self,
        path: impl AsRef<Utf8Path>,
        name: &str,
    ) -> Result<T> {
        let (repo, label) = self.locate(path.as_ref());
        self.workspace
            .threads
            .run(|| self.read(&repo, &label, name, |value, _| Ok(value)))
    }

    fn read<T: DeserializeOwned>(
        &self,
        repo: &Arc<Repo>,
        label: &Label,
        name: &str,
        then: impl for<'v> FnOnce(Value<'v>, &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>>,
    ) -> Result<T> {
        let loaded = self.module(repo, label, &mut Chain::default())?;
        let file = repo.display(&label.path());
        let behind = self.assumptions_behind(&loaded, name);
        if let Some((guess, symbol)) = behind.iter().find_map(|it| Some((it, it.unknown()?))) {
            return Err(Diagnostic::error(format!("{file} {guess}")).help(remedy(symbol)));
        }
        let global = global(&loaded, &file, name)?;
        let source = Arc::new(Source::empty(repo, label.clone()));
        let context = Context::new(self, source, Running::Nothing);
        let json = Module::with_temp_heap(|module| {
            let loads = Loads::default();
            let mut eval = context.evaluator(&module, &loads);
            let global = module.heap().access_owned_frozen_value(&global);
            to_json(then(global, &mut eval)?, &eval)
        });
        let json = json.map_err(|error| self.explain(&error))?;
        let value: serde_json::Result<serde_json::Value> = serde_json::from_str(&json);
        value
            .and_then(T::deserialize)
            .map_err(|error| Diagnostic::error(format!("`{name}` in {file}: {error}")))
    }

    /// The repository and label of a file that is named by its path.
    pub(super) fn locate(&self, path: &Utf8Path) -> (Arc<Repo>, Label) {
        let full = self.workspace.root.child(path);
        let name = full.file_name().unwrap_or("");
        let folder = full.parent().unwrap_or(&full);
        let folder = folder.real().unwrap_or_else(|_| folder.into());
        if let Ok(inside) = folder.strip_prefix(&self.workspace.root) {
            let main = &self.workspace.main;
            return (main.clone(), main.label_of(inside.child(name).as_str()));
        }
        let outside = RepoName::new("outside");
        let repo = Repo::outside(outside, Arc::new(DiskTree::new(&folder))).embedded();
        (Arc::new(repo), Label::new(outside, "", name))
    }

    /// Evaluates `function(arguments)` in `package` of the main repository, as if its BUILD file
    /// held nothing else. `file` is a label, or a path as for `global`. Without `arguments`, a
    /// global that is plain data is read instead of called.
    pub(crate) fn call(
        &self,
        file: &str,
        function: &str,
        arguments: Option<&str>,
        package: &str,
    ) -> Result<Called> {
        let main = &self.workspace.main;
        let name = function.split('.').next().unwrap_or(function);
        let build_file = Label::main(package, "BUILD");
        let line = |text: &str| {
            SourceFile::new(main, build_file.clone(), FileKind::Call, text.as_bytes())
                .named("<call>")
        };
        self.workspace.threads.run(|| {
            let chain = &mut Chain::default();
            let loaded = if file.starts_with(['@', ':']) || file.starts_with("//") {
                self.load(&line(""), file, &[name], chain)?
            } else {
                let (repo, label) = self.locate(Utf8Path::new(file));
                self.module(&repo, &label, chain)?
            };
            let value = global(&loaded, file, name)?;
            let is_plain = PLAIN_TYPES.contains(&value.value().get_type());
            let text = match arguments {
                None if is_plain && name == function => name.to_owned(),
                // The line break keeps a comment in the arguments from hiding the bracket.
                _ => format!("{function}({}\n)", arguments.unwrap_or("")),
            };
            let mut prepared = self.prepare(&line(&text), chain)?;
            prepared.bind(name, &loaded, name);
            (prepared.reliance.pervasive).extend(self.assumptions_behind(&loaded, name));
            let builder = PackageBuilder::new(prepared.source.clone(), self.workspace);
            let (package, result) = self.run_in_package(prepared, builder, |result, eval| {
                let starlark = decode(&Printer::readable(result, self.workspace)?).into_owned();
                let json = to_json(result, eval)?;
                Ok((!result.is_none()).then_some(Returned { starlark, json }))
            })?;
            Ok(Called { package, result })
        })
    }
}

/// Reads a global of a loaded file, even a private one.
fn global(loaded: &Loaded, file: &str, name: &str) -> Result<OwnedFrozenValue> {
    let (value, _) = loaded.module.get_any_visibility(name).map_err(|_| {
        let names = loaded.module.names().map(|name| name.to_value().to_str());
        Diagnostic::error(format!("{file} does not define `{name}`")).suggest(name, names)
    })?;
    Ok(value)
}
