//! What a `load` from an absent repository gives: a stub, a pinned value, an equivalent or an
//! unknown.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use starlark::environment::Module;
use starlark::values::OwnedFrozenValue;

use super::assumed::Assumptions;
use super::builtins::from_json;
use super::errors::Outcome;
use super::interpreter::Loaded;
use super::loads::Chain;
use super::values::Unknown;
use super::{Interpreter, Purpose};
use crate::base::diagnostic::Result;
use crate::base::embedded;
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::base::tree::Subtree;
use crate::model::{Assumption, Symbol, Use};
use crate::workspace::{Repo, Workspace};

/// The repository that holds the equivalents.
pub(super) const EQUIVALENTS: &str = "built-in";

static EQUIVALENTS_REPO: LazyLock<Arc<Repo>> = LazyLock::new(|| {
    let tree = Subtree {
        parent: Arc::new(embedded::tree()),
        folder: "src/interp/equivalents".to_owned(),
    };
    Arc::new(Repo::outside(RepoName::new(EQUIVALENTS), Arc::new(tree)).embedded())
});

/// The file in `src/interp/equivalents` that holds the equivalents of what `file` defines.
fn equivalent_of(file: &Label) -> Option<&'static str> {
    Some(match (file.repo().given(), file.package(), file.name()) {
        ("rules_cc" | "bazel_tools", _, "find_cc_toolchain.bzl" | "toolchain_utils.bzl") => {
            "cc_toolchains.bzl"
        }
        // The real rules_cc and rules_java get their rules through repositories that they
        // generate.
        ("rules_cc" | "cc_compatibility_proxy", ..) => "rules_cc.bzl",
        ("rules_java" | "compatibility_proxy", ..) => "rules_java.bzl",
        // The older macros of protobuf share their names with the rules, but not their arguments.
        (_, "", "protobuf.bzl") => return None,
        ("protobuf" | "com_google_protobuf" | "rules_proto", ..)
        | ("rules_python", _, "proto.bzl") => "protobuf.bzl",
        ("rules_python", ..) | ("bazel_tools", "tools/python", _) => "rules_python.bzl",
        ("rules_android", ..) => "rules_android.bzl",
        ("rules_shell", ..) => "rules_shell.bzl",
        ("bazel_tools", ..) => "bazel_tools.bzl",
        ("bazel_skylib", package, name) => match (package, name) {
            (_, "common_settings.bzl") => "skylib/settings.bzl",
            (_, "paths.bzl") => "skylib/paths.bzl",
            (_, "selects.bzl") => "skylib/selects.bzl",
            (_, "sets.bzl" | "new_sets.bzl") => "skylib/sets.bzl",
            (_, "versions.bzl") => "skylib/versions.bzl",
            ("lib", _) => "skylib/helpers.bzl",
            _ => "skylib/rules.bzl",
        },
        _ => return None,
    })
}

/// Whether `symbol` in a rule set's `file` is what the equivalent of that name imitates. Some files
/// define something else under the name, as `@rules_cc//cc/toolchains:toolchain.bzl` does.
fn exports(file: &Label, symbol: &str) -> bool {
    let squeezed = |name: &str| name.replace('_', "").to_lowercase();
    let base_name = file.name().rsplit('/').next().unwrap_or("");
    let stem = base_name.trim_end_matches(".bzl");
    let is_collection = ["defs", "rules", "symbols", "proxy", "proto"].contains(&stem);
    let is_helper = matches!(equivalent_of(file), Some("cc_toolchains.bzl"))
        || matches!(file.repo().given(), "bazel_skylib" | "bazel_tools");
    is_collection || is_helper || squeezed(stem) == squeezed(symbol)
}

impl Interpreter<'_> {
    /// Whether a repository that is present should be treated as absent.
    pub(super) fn passes_over(&self, repo: &Repo) -> bool {
        self.options.purpose == Purpose::MacroTests
            && repo.is_fetched
            && equivalent_of(&Label::new(repo.name, "", "defs.bzl")).is_some()
    }

    /// Whether pins or a stub come before a file that Bazel has fetched, so that a macro's test
    /// gives one result on every machine.
    pub(super) fn prefers_settings(&self, repo: &Repo, file: &Label) -> bool {
        self.options.purpose == Purpose::MacroTests
            && repo.is_fetched
            && self.workspace.settings.settles(file)
    }

    /// Whether a file of a present repository is really read, with no equivalent, pin or stub.
    pub(super) fn reads_itself(&self, repo: &Repo, file: &Label) -> bool {
        !self.passes_over(repo) && !self.prefers_settings(repo, file)
    }

    /// A module with `symbols`, in place of `file`. What the settings do not give comes
    /// from the `real` repository, if there is one.
    pub(super) fn absent_file(
        &self,
        file: &Label,
        symbols: &[&str],
        real: Option<&Arc<Repo>>,
        chain: &mut Chain,
    ) -> Result<Arc<Loaded>> {
        let stub = self.stub(file, chain)?;
        let mut names = Replacement::default();
        for &name in symbols {
            if let Some(json) = self.workspace.settings.pinned(file, name) {
                self.survey_pin(file, name);
                names.values.push((name, Given::Pinned(json)));
                continue;
            }
            if stub.as_ref().is_some_and(|stub| names.take(name, stub)) {
                continue;
            }
            if let Some(repo) = real {
                // If the real file lacks the name, the `load` reports that.
                names.take(name, &*self.module(repo, file, chain)?);
                continue;
            }
            // Bazel refuses the `load` itself, so even a name that is never used counts.
            let undeclared = file.repo().undeclared();
            (names.assumptions).extend(undeclared.map(|repo| Assumption::Undeclared(repo.into())));
            let origin = Symbol {
                // Whoever asks for an undeclared repository means the same one.
                file: undeclared.map_or(file.clone(), |it| file.with_repo(RepoName::new(it))),
                name: name.into(),
            };
            let (value, assumption) = match self.equivalent(file, name, chain)? {
                Some(value) => (Given::Defined(value), Assumption::Equivalent(origin)),
                None => (
                    Given::Unknown(origin.clone()),
                    Assumption::Unknown(Use::Value, origin),
                ),
            };
            names.values.push((name, value));
            (names.assumed).insert(name.to_owned(), self.number_of(assumption));
        }
        let loaded = names.into_module();
        Ok(Arc::new(loaded.map_err(|error| self.explain(&error))?))
    }

    pub(super) fn is_stub(&self, file: &Label) -> bool {
        let Workspace { settings, main, .. } = self.workspace;
        file.repo() == main.name && settings.stub_files().any(|path| path == file.path())
    }

    fn stub(&self, file: &Label, chain: &mut Chain) -> Result<Option<Arc<Loaded>>> {
        let Workspace { settings, main, .. } = self.workspace;
        let load = |path| {
            let file = file.text_in_settings();
            let note = format!("bzlgen.toml names `{path}` as the stub for `{file}`");
            let stub = self.module(main, &main.label_of(path), chain);
            stub.map_err(|error| error.note(note))
        };
        settings.stub(file).map(load).transpose()
    }

    fn equivalent(
        &self,
        file: &Label,
        name: &str,
        chain: &mut Chain,
    ) -> Result<Option<OwnedFrozenValue>> {
        let Some(path) = equivalent_of(file).filter(|_| exports(file, name)) else {
            return Ok(None);
        };
        let label = Label::new(EQUIVALENTS_REPO.name, "", path);
        let loaded = self.module(&EQUIVALENTS_REPO, &label, chain)?;
        Ok(loaded.module.get(name).ok())
    }
}

enum Given {
    Pinned(serde_json::Value),
    Defined(OwnedFrozenValue),
    Unknown(Symbol),
}

/// The globals of a module that replaces an absent file. The other fields are as in `Loaded`.
#[derive(Default)]
struct Replacement<'a> {
    values: Vec<(&'a str, Given)>,
    assumptions: Assumptions,
    rests_on: FxHashMap<String, Assumptions>,
    assumed: FxHashMap<String, usize>,
    sees_assumed_names: bool,
}

impl<'a> Replacement<'a> {
    /// Copies a global and its assumptions from a loaded file. Returns whether the file has it.
    fn take(&mut self, name: &'a str, from: &Loaded) -> bool {
        let Ok(value) = from.module.get(name) else {
            return false;
        };
        self.values.push((name, Given::Defined(value)));
        self.sees_assumed_names |= from.sees_assumed_names;
        self.assumptions.extend(from.assumptions.iter().cloned());
        if let Some(assumptions) = from.rests_on.get(name) {
            self.rests_on.insert(name.to_owned(), assumptions.clone());
        }
        if let Some(number) = from.assumed_names.get(name) {
            self.assumed.insert(name.to_owned(), *number);
        }
        true
    }

    fn into_module(self) -> Outcome<Loaded> {
        let module = Module::with_temp_heap(|module| {
            let heap = module.heap();
            for (name, given) in self.values {
                let value = match given {
                    Given::Pinned(json) => from_json(&json, heap),
                    Given::Defined(value) => heap.access_owned_frozen_value(&value),
                    Given::Unknown(origin) => heap.alloc(Unknown::loaded(origin)),
                };
                module.set(name, value);
            }
            module.freeze()
        })?;
        Ok(Loaded {
            functions: BTreeSet::new(),
            module,
            loads: Vec::new(),
            assumptions: self.assumptions,
            rests_on: self.rests_on,
            sees_assumed_names: self.sees_assumed_names || !self.assumed.is_empty(),
            assumed_names: self.assumed,
            visibility: None,
        })
    }
}
