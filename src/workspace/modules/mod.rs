//! Resolves the versions of modules as Bazel does, and keeps the result in the store.
//!
//! `discovery` reads every `MODULE.bazel` that the main one leads to, `selection` picks the
//! versions, and `source` turns a picked version into files.

mod discovery;
mod lock;
mod registry;
mod selection;
mod source;
pub(crate) mod version;

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;

use discovery::{Discovery, Found, Key};
use indexmap::IndexMap;
pub(crate) use lock::{LOCK_FILE, Lock};
use registry::{Registries, hash_of, local_path};
use serde::{Deserialize, Serialize};
pub(super) use source::Source;

use super::network::LockMode;
use super::{ModuleFile, Override, Workspace};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::text_of;
use crate::fetch::{Downloader, Store};

/// The selected modules, and what it takes to tell whether they still would be.
#[derive(Serialize, Deserialize)]
pub(crate) struct Resolution {
    /// The modules by the canonical names of their repositories, breadth first from the main one.
    pub(crate) modules: IndexMap<String, Module>,
    /// The registries that were searched, in order.
    registries: Vec<String>,
    /// The checksum of each file that was read from them, as in the lock file.
    hashes: BTreeMap<String, String>,
    obeys_lock: bool,
    /// For each module that is not from a registry, a digest of what it asks for.
    demands: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Module {
    pub(crate) name: String,
    pub(crate) version: String,
    /// The canonical name of each dependency, by its apparent one.
    pub(crate) deps: IndexMap<String, String>,
    /// A module from a registry has its `MODULE.bazel` here. Any other has it in its repository.
    pub(super) file: Option<ModuleFile>,
    pub(super) source: Option<Source>,
}

/// A digest of all in a `MODULE.bazel` that bears on which versions are selected.
fn demands(file: &ModuleFile) -> String {
    Store::key(&(
        &file.name,
        file.compatibility_level,
        &file.bazel_compatibility,
        &file.deps,
        &file.nodeps,
    ))
}

impl Workspace {
    /// The modules that every module depends on.
    pub(super) fn built_in_modules(&self) -> &'static [&'static str] {
        if self.behaviour.reads_workspace_file {
            &["bazel_tools", "local_config_platform"]
        } else {
            &["bazel_tools"]
        }
    }

    pub(super) fn is_from_a_registry(&self, module: &str) -> bool {
        let is_overridden = matches!(
            self.module.overrides.get(module),
            Some(Override::Rule(_) | Override::Local(_))
        );
        let is_given = self.given.values().any(|it| {
            *it == self.module_repo(module)
                && self.local(*it).is_some_and(|it| it.has_module_file())
        });
        !(is_overridden
            || is_given
            || module == self.module.name
            || self.built_in_modules().contains(&module))
    }

    fn registries_of(&self, module: &str) -> Vec<String> {
        match self.module.overrides.get(module) {
            Some(Override::Registry(it)) if !it.registry.is_empty() => {
                vec![super::network::registry_address(&it.registry, &self.root)]
            }
            _ => self.network.registries.clone(),
        }
    }

    /// The `MODULE.bazel` of a module that is not from a registry.
    fn overridden_module_file(&self, module: &str) -> Result<ModuleFile> {
        if let Some(Override::Local(path)) = self.module.overrides.get(module)
            && self.local(self.module_repo(module)).is_none()
        {
            return Err(Diagnostic::error(format!(
                "the folder `{path}` of the module {module} does not exist"
            )));
        }
        let repo = self
            .find_repo(self.module_repo(module))
            .map_err(|error| error.context(format_args!("the module {module} is absent")))?;
        if !repo.assumptions.is_empty() || !repo.has_module_file() {
            return Err(Diagnostic::error(format!(
                "the module {module} has no MODULE.bazel that is known to be current"
            )));
        }
        self.module_file(&repo)
    }

    /// Finds the resolution in the store. Under `fetch`, makes it if it is not there.
    pub(super) fn resolve(&self) -> Result<Option<Resolution>> {
        let (Some(store), Some(tools)) = (&self.store, &self.bazel_tools) else {
            return Ok(None);
        };
        let patches: Vec<_> = self
            .module
            .overrides
            .keys()
            .map(|it| self.root_patches(it).ok())
            .collect();
        let key = Store::key(&(
            (
                "modules",
                env!("CARGO_PKG_VERSION"),
                &tools.release,
                self.behaviour.repo_separator,
            ),
            (
                demands(&self.module),
                &self.module.overrides,
                patches,
                &self.network.written_registries,
            ),
            self.given
                .keys()
                .filter(|it| !self.is_from_a_registry(self.repo_typed_as(it).plain()))
                .collect::<std::collections::BTreeSet<_>>(),
        ));
        let mut stored = store
            .results::<Resolution>(&key)
            .map(|(resolution, _)| resolution);
        let Some(downloader) = &self.downloader else {
            return Ok(stored.find(|it| self.is_current(it)));
        };
        let mode = self.network.lock_mode;
        let lock = self.lock()?;
        let is_reusable = |it: &Resolution| {
            let is_locked = |url: &String| {
                local_path(url).is_some() || lock.registry_file_hashes.contains_key(url)
            };
            let suits_mode = match mode {
                LockMode::Refresh => false,
                LockMode::Error => it.hashes.keys().all(is_locked),
                LockMode::Off | LockMode::Update => true,
            };
            suits_mode
                && it.obeys_lock == (mode != LockMode::Off)
                && it.registries == self.network.registries
                && self.is_current(it)
        };
        // Later commands take the newest one, so an older one is written again.
        let resolution = match stored.enumerate().find(|(_, it)| is_reusable(it)) {
            Some((0, newest)) => return Ok(Some(newest)),
            Some((_, older)) => older,
            None => self.resolve_with(downloader)?,
        };
        store.begin(&key)?.commit(&resolution)?;
        Ok(Some(resolution))
    }

    fn is_current(&self, resolution: &Resolution) -> bool {
        let lock = self.lock().ok().filter(|_| resolution.obeys_lock);
        let is_same_file = |(url, hash): (&String, &String)| match local_path(url) {
            Some(path) => {
                // A registry that is gone, like a server that is not asked, has changed nothing.
                let is_gone = || {
                    !path
                        .ancestors()
                        .any(|it| it.ends_with("modules") && it.is_dir())
                };
                hash_of(fs::read(&path).ok().as_deref()) == *hash || is_gone()
            }
            None => lock
                .and_then(|it| it.registry_file_hashes.get(url))
                .is_none_or(|locked| locked == hash),
        };
        let asks_the_same = |(name, digest): (&String, &String)| {
            self.overridden_module_file(name)
                .is_ok_and(|file| demands(&file) == *digest)
        };
        resolution.hashes.iter().all(is_same_file) && resolution.demands.iter().all(asks_the_same)
    }

    fn resolve_with(&self, downloader: &Downloader) -> Result<Resolution> {
        let mode = self.network.lock_mode;
        let registries = Registries {
            downloader,
            lock: self.lock()?,
            mode,
            hashes: Mutex::default(),
        };
        let found = Discovery {
            workspace: self,
            registries: &registries,
        }
        .run()?;
        let selected = selection::select(self, &found)?;
        let canonical = |key: &Key| {
            let name = self.canonical_module_name(&key.name);
            let has_namesake = selected.keys().any(|it| it.name == key.name && *it != key);
            // On Windows, `~` before a digit makes paths slow.
            let mark = if self.behaviour.repo_separator == '~' {
                "v"
            } else {
                ""
            };
            if has_namesake {
                format!("{name}{mark}{}", key.version)
            } else {
                name
            }
        };
        let selected_modules = Vec::from_iter(&selected);
        let modules = self.threads.map(&selected_modules, |&(&key, deps)| {
            let module = &found[key];
            self.check_bazel_compatibility(key, &module.file)?;
            let source = self.source_of(key, module, &registries)?;
            let deps = deps
                .iter()
                .map(|(apparent, to)| ((*apparent).to_owned(), canonical(to)))
                .collect();
            let file = source.as_ref().map(|_| module.file.clone());
            Ok((
                canonical(key),
                Module {
                    name: key.name.clone(),
                    version: key.version.clone(),
                    deps,
                    file,
                    source,
                },
            ))
        })?;
        let overridden = found.iter().skip(1).filter(|(_, it)| it.origin.is_none());
        Ok(Resolution {
            modules: modules.into_iter().collect::<Result<_>>()?,
            registries: self.network.registries.clone(),
            hashes: registries.hashes.into_inner().unwrap(),
            obeys_lock: mode != LockMode::Off,
            demands: overridden
                .map(|(key, it)| (key.name.clone(), demands(&it.file)))
                .collect(),
        })
    }

    fn check_bazel_compatibility(&self, key: &Key, file: &ModuleFile) -> Result<()> {
        let release = self.release();
        let unmet = file
            .bazel_compatibility
            .iter()
            .find(|it| !version::meets(&release, it));
        match unmet.filter(|_| self.network.checks_bazel_compatibility) {
            Some(demand) => Err(Diagnostic::error(format!(
                "{key} needs Bazel `{demand}`, and this is {release}"
            ))
            .help("name the workspace's Bazel in .bazelversion, or with `--bazel-version`")),
            None => Ok(()),
        }
    }

    fn source_of(
        &self,
        key: &Key,
        module: &Found,
        registries: &Registries,
    ) -> Result<Option<Source>> {
        let Some((registry, module_file)) = &module.origin else {
            return Ok(None);
        };
        let is_allowed = self
            .network
            .allowed_yanked
            .iter()
            .any(|it| it == "all" || *it == key.to_string());
        if !is_allowed && let Some(why) = registries.why_yanked(registry, &key.name, &key.version) {
            let error = Diagnostic::error(format!("{key} is yanked: {why}"));
            return Err(error.help(format!(
                "depend on a later version, or pass `--allow_yanked_versions={key}`"
            )));
        }
        let folder = format!("{registry}/modules/{}/{}", key.name, key.version);
        let description = registries.json(&format!("{folder}/source.json"))?;
        Ok(Some(Source {
            description: description
                .ok_or_else(|| Diagnostic::error(format!("{folder} has no source.json")))?,
            settings: registries
                .json(&format!("{registry}/bazel_registry.json"))?
                .unwrap_or_default(),
            module_file: text_of(module_file),
            registry: registry.clone(),
            folder,
        }))
    }
}
