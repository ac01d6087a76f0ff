//! Finds which modules use an extension, and runs it for the repositories that it declares.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::inputs::Input;
use super::product::Order;
use super::{Job, apparent_names, platform};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::fetch::Store;
use crate::model::Assumption;
use crate::workspace::{ModuleFile, RepoSpec, Tag, Workspace};

/// A module extension, with all that the modules ask of it.
pub(crate) struct Extension {
    pub(crate) file: Label,
    pub(crate) name: String,
    /// How the canonical names of its repositories start.
    pub(crate) prefix: String,
    /// The modules that use the extension, in Bazel's order.
    pub(crate) usages: Vec<Usage>,
    /// Whether modules that are absent may use it too.
    pub(crate) may_have_more_usages: bool,
}

#[derive(Serialize)]
pub(crate) struct Usage {
    /// The canonical name of the module's repository.
    pub(crate) repo: String,
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) tags: Vec<Tag>,
    pub(crate) is_only_dev: bool,
    /// The repositories of `override_repo` and `inject_repo`, as in `ExtensionUse`.
    pub(crate) replaced: Vec<(String, String)>,
    /// The extension's names for the repositories of `use_repo`. The extension does not see them.
    #[serde(skip)]
    imported: Vec<String>,
}

/// The repositories that an extension declared, by the names that it gave them.
pub(crate) type Specs = IndexMap<String, RepoSpec>;

/// What running an extension gave.
pub(super) struct Evaluated {
    pub(super) specs: Result<Specs>,
    pub(super) assumptions: BTreeSet<Assumption>,
    pub(super) inputs: Vec<Input>,
    pub(super) is_unpinned: bool,
}

/// The modules that are known, breadth first, by the names of their repositories.
pub(super) struct KnownModules {
    files: IndexMap<RepoName, Arc<ModuleFile>>,
    is_complete: bool,
}

impl Extension {
    /// Bazel refuses all of an extension's repositories if a module imports one that it lacks.
    pub(super) fn check_imports(&self, specs: &Specs) -> Result<()> {
        let replaced = || self.usages.iter().flat_map(|it| &it.replaced);
        let is_lacking =
            |name: &&String| !specs.contains_key(*name) && replaced().all(|it| it.1 != **name);
        let mut imported = self.usages.iter().flat_map(|it| &it.imported);
        let Some(name) = imported.find(is_lacking) else {
            return Ok(());
        };
        let message = format!(
            "`use_repo` names `{name}`, which the extension `{}` does not declare",
            self.name
        );
        Err(Diagnostic::error(message).suggest(name, specs.keys()))
    }

    /// The name by which the lock file knows the extension.
    pub(crate) fn id(&self) -> String {
        format!("{}%{}", self.file.canonical_text(), self.name)
    }
}

impl Workspace {
    /// Without a resolution, the modules are those whose repositories are at hand.
    fn find_modules(&self) -> KnownModules {
        let mut files = IndexMap::from([(RepoName::MAIN, Arc::new(self.module.clone()))]);
        if let Some(resolution) = &self.resolution {
            let names = resolution
                .modules
                .keys()
                .skip(1)
                .map(|name| self.repo_name(name));
            files.extend(names.filter_map(|name| Some((name, self.module_file_of(name)?))));
            return KnownModules {
                files,
                is_complete: true,
            };
        }
        let mut is_complete = true;
        let mut next = 0;
        while let Some((_, file)) = files.get_index(next) {
            let names: Vec<_> = file
                .deps
                .iter()
                .map(|it| self.module_repo(&it.module))
                .collect();
            for name in names.into_iter().filter(|it| !it.is_main()) {
                is_complete &= self.repo(name).is_some_and(|it| it.assumptions.is_empty());
                files.extend(self.module_file_of(name).map(|file| (name, file)));
            }
            next += 1;
        }
        KnownModules { files, is_complete }
    }

    fn modules(&self) -> &KnownModules {
        // Another thread may be making a module that this needs, so no lock is held meanwhile.
        self.making.modules.get().unwrap_or_else(|| {
            let found = self.find_modules();
            self.making.modules.get_or_init(|| found)
        })
    }

    /// The modules that are resolved or at hand, breadth first from the main one.
    pub(crate) fn known_modules(&self) -> Vec<RepoName> {
        self.modules().files.keys().copied().collect()
    }

    /// The extension whose repositories have names that start with `prefix`, if a module uses it.
    pub(crate) fn extension(&self, host: RepoName, prefix: &str) -> Option<Arc<Extension>> {
        if let Some(known) = self.making.extensions.lock().unwrap().get(prefix) {
            return known.clone();
        }
        let known = self.modules();
        let names: IndexSet<_> = known.files.keys().copied().chain([host]).collect();
        let mut extension: Option<Extension> = None;
        for repo in names {
            let Some(module) = known
                .files
                .get(&repo)
                .cloned()
                .or_else(|| self.module_file_of(repo))
            else {
                continue;
            };
            let uses = self.uses_of_extension(repo, &module, prefix);
            let Some(first) = uses.first() else { continue };
            let Ok(file) = self.label_seen_from(&self.viewpoint(repo), &first.label) else {
                continue;
            };
            let mut tags: Vec<_> = uses.iter().flat_map(|it| it.tags.clone()).collect();
            tags.sort_by_key(|tag| tag.order);
            // No other module can depend on a main module that has no name.
            let is_private = host.is_main() && self.module.name.is_empty();
            let may_have_more_usages = !known.is_complete && !is_private;
            let new = || Extension {
                file,
                name: first.name.clone(),
                prefix: prefix.to_owned(),
                usages: Vec::new(),
                may_have_more_usages,
            };
            extension.get_or_insert_with(new).usages.push(Usage {
                repo: repo.canonical().to_owned(),
                name: module.name.clone(),
                version: module.version.clone(),
                tags,
                is_only_dev: uses.iter().all(|it| it.is_dev),
                imported: uses
                    .iter()
                    .flat_map(|it| &it.imported)
                    .map(|(_, name)| name.clone())
                    .collect(),
                replaced: uses.iter().flat_map(|it| it.replaced.clone()).collect(),
            });
        }
        let mut extensions = self.making.extensions.lock().unwrap();
        extensions
            .entry(prefix.to_owned())
            .or_insert(extension.map(Arc::new))
            .clone()
    }

    /// The result of an extension from the store, or else, if it `may_run`, from running it.
    pub(super) fn evaluate(&self, extension: &Extension, may_run: bool) -> Result<Arc<Evaluated>> {
        self.making
            .turns
            .take(&format!("the extension `{}`", extension.id()), || {
                if let Some(known) = self.making.evaluated.lock().unwrap().get(&extension.prefix) {
                    return Ok(known.clone());
                }
                let mut inputs = Vec::new();
                let name = format!("{}extension", extension.prefix);
                let mut order = Order {
                    key: self.key_of_extension(extension),
                    name: &name,
                    inputs: &mut inputs,
                };
                let run = |job: Job| self.runner.run_extension(self, extension, job);
                let product = match self.stored(&mut order) {
                    Some(product) => Ok(product),
                    None if may_run => self.produce(&mut order, run),
                    None => return Err(Diagnostic::error("the extension has not run")),
                };
                let explain = |error: Diagnostic| {
                    error.context(format_args!("the extension `{}`", extension.name))
                };
                let evaluated = Arc::new(Evaluated {
                    assumptions: product
                        .as_ref()
                        .map(|it| it.assumptions.clone())
                        .unwrap_or_default(),
                    is_unpinned: product.as_ref().is_ok_and(|it| it.is_unpinned),
                    specs: product.map(|it| it.value).map_err(explain),
                    inputs,
                });
                self.making
                    .evaluated
                    .lock()
                    .unwrap()
                    .insert(extension.prefix.clone(), evaluated.clone());
                Ok(evaluated)
            })
    }

    /// A digest of all that an extension is given.
    pub(crate) fn key_of_extension(&self, extension: &Extension) -> String {
        let meanings = |usage: &Usage| {
            let text = serde_json::to_string(&usage.tags).unwrap_or_default();
            let from = self.viewpoint(self.repo_name(&usage.repo));
            apparent_names(&text)
                .into_iter()
                .map(|it| self.canonical_name(&from, it).into_owned())
                .collect::<Vec<_>>()
        };
        let meanings: Vec<_> = extension.usages.iter().map(meanings).collect();
        let facts = self.facts_of(extension);
        Store::key(&(
            "extension",
            extension.id(),
            &extension.usages,
            meanings,
            facts,
            platform(self),
        ))
    }

    /// What the lock file keeps for an extension from its last run in Bazel.
    pub(crate) fn facts_of(&self, extension: &Extension) -> Option<&serde_json::Value> {
        self.lock().ok()?.facts.get(&extension.id())
    }

    /// Fails if an extension that asked a server or a program now declares a repository otherwise
    /// than the lock file does. Bazel would take the lock's.
    pub(super) fn check_against_lock(
        &self,
        extension: &Extension,
        name: &str,
        spec: &RepoSpec,
    ) -> Result<()> {
        let id = extension.id();
        let mut locked = self.lock()?.arguments(&id, name).peekable();
        // The lock spells labels in its own way, so they are not compared.
        let is_plain = |value: &serde_json::Value| {
            !value.is_null()
                && !["\"@", "\"//", "\":"]
                    .iter()
                    .any(|it| value.to_string().contains(it))
        };
        let agrees = |locked: &serde_json::Value| {
            spec.arguments.iter().all(|(key, value)| {
                !is_plain(value) || !is_plain(&locked[key]) || locked[key] == *value
            })
        };
        if locked.peek().is_none() || locked.any(agrees) {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "the extension `{}` now declares it otherwise than MODULE.bazel.lock does",
            extension.name
        ));
        Err(error.help("bring the lock up to date with Bazel, or pass `--lockfile_mode=off`"))
    }
}
