//! Works out each repository's mapping, from apparent names to canonical ones.

use std::sync::{Arc, Mutex, OnceLock};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::making::Extension;
use super::{ExtensionUse, ModuleFile, Repo, RepoRuleCall, RepoSpec, Workspace};
use crate::base::repo_name::RepoName;

/// Modules whose canonical name is just the module's name. Every module sees the first two.
pub(super) const WELL_KNOWN: [&str; 3] = ["bazel_tools", "local_config_platform", "platforms"];

/// A repository mapping, from apparent names to canonical ones.
pub(super) type Mapping = IndexMap<String, String, FxBuildHasher>;

/// What has been worked out about the names of repositories, which needs none of their files.
#[derive(Default)]
pub(super) struct NameTable {
    /// The names that each module uses, and that the repositories of each extension share.
    shared: Mutex<FxHashMap<String, Arc<Names>>>,
    module_files: Mutex<FxHashMap<RepoName, Option<Arc<ModuleFile>>>>,
    /// The files that define an extension of each name in each repository, in the order of first use.
    extension_files: FxHashMap<(String, String), IndexSet<String>>,
}

#[derive(Default)]
pub(super) struct Names {
    pub(super) canonical: Mapping,
    /// The reverse of `canonical`.
    pub(super) apparent: OnceLock<FxHashMap<String, String>>,
    /// The repositories of extensions that this module replaces, and their replacements.
    pub(super) replacements: Mapping,
    /// If an extension that has not run here made this repository, how its canonical names start.
    pub(super) sibling_prefix: Option<String>,
    /// Whether a name that `canonical` lacks is undeclared, as it is under Bzlmod.
    pub(super) is_closed: bool,
    pub(super) module: Option<(String, String)>,
}

impl Workspace {
    pub(super) fn name_from_main(&self, main: &Repo, module: &ModuleFile) {
        let mut names = self.module_names("", module);
        names.canonical.insert(String::new(), String::new());
        // Not every repository that a WORKSPACE file's calls declare can be known without fetching.
        names.is_closed = self
            .legacy_file
            .is_none_or(|file| main.read(file).is_ok_and(|text| !text.contains(&b'(')));
        main.names.get_or_init(|| Arc::new(names));
    }

    /// Works out the names again. With the whole graph known, a module may be there in several
    /// versions, and two extensions may turn out to share a name.
    pub(super) fn rename_for_resolution(&mut self) {
        let Some(resolution) = &self.resolution else {
            return;
        };
        let mut files = FxHashMap::<_, IndexSet<_>>::default();
        for (own, module) in &resolution.modules {
            let file = self.module_file_of(self.repo_name(own));
            for used in file.iter().flat_map(|it| &it.extensions) {
                let host = module.deps.get(&used.host).unwrap_or(own);
                files
                    .entry((host.clone(), used.name.clone()))
                    .or_default()
                    .insert(used.file.clone());
            }
        }
        self.names.extension_files = files;
        self.names.shared = Mutex::default();
        self.main = Arc::new(self.main.without_names());
        self.name_from_main(&self.main, &self.module);
    }

    /// The `MODULE.bazel` of the module in a repository, if that is resolved or at hand.
    pub(crate) fn module_file_of(&self, name: RepoName) -> Option<Arc<ModuleFile>> {
        if let Some(known) = self.names.module_files.lock().unwrap().get(&name) {
            return known.clone();
        }
        let resolved = self
            .resolution
            .as_ref()
            .and_then(|it| it.modules.get(name.canonical())?.file.clone());
        let file = resolved.or_else(|| self.module_file(&*self.repo(name)?).ok());
        let file = file
            .filter(|it| name.is_main() || !it.name.is_empty() || !it.deps.is_empty())
            .map(Arc::new);
        self.names
            .module_files
            .lock()
            .unwrap()
            .insert(name, file.clone());
        file
    }

    pub(super) fn find_names(&self, repo: &Repo) -> Arc<Names> {
        let own = repo.name.canonical();
        if let Some(declared) = self
            .legacy_repos
            .get(own)
            .filter(|it| !it.mapping.is_empty())
        {
            return Arc::new(Names {
                canonical: declared.mapping.into_iter().collect(),
                ..Names::default()
            });
        }
        if !self.bzlmod {
            return Arc::default();
        }
        let generated = self.split_generated_name(repo.name);
        let key = generated.map_or(own, |(_, prefix, _)| prefix);
        if let Some(known) = self.names.shared.lock().unwrap().get(key) {
            return known.clone();
        }
        let (names, is_final) = match generated {
            Some((host, prefix, _)) => {
                let siblings = self.generated_names(prefix);
                (
                    self.sibling_names(host, prefix, siblings.as_deref()),
                    siblings.is_some(),
                )
            }
            None => (self.names_outside_extensions(repo.name), true),
        };
        let names = Arc::new(names);
        if is_final {
            self.names
                .shared
                .lock()
                .unwrap()
                .insert(key.to_owned(), names.clone());
        }
        names
    }

    /// An extension's repositories see each other, and all that its own repository sees.
    fn sibling_names(&self, host: RepoName, prefix: &str, siblings: Option<&[String]>) -> Names {
        let host = self.viewpoint(host);
        let host = self.names(&host);
        let mut canonical = host.canonical.clone();
        let replacements = &self.names(&self.main).replacements;
        canonical.extend(
            siblings
                .into_iter()
                .flatten()
                .map(|it| (it.clone(), format!("{prefix}{it}"))),
        );
        for (original, replacement) in replacements {
            canonical.extend(
                original
                    .strip_prefix(prefix)
                    .map(|name| (name.to_owned(), replacement.clone())),
            );
        }
        Names {
            canonical,
            sibling_prefix: siblings.is_none().then(|| prefix.to_owned()),
            is_closed: true,
            module: host.module.clone(),
            ..Names::default()
        }
    }

    fn names_outside_extensions(&self, name: RepoName) -> Names {
        let is_legacy =
            self.legacy_repos.get(name.canonical()).is_some() && self.local(name).is_none();
        if !is_legacy && let Some(module) = self.module_file_of(name) {
            return self.module_names(name.canonical(), &module);
        }
        // A repository that is not a module sees what the main repository sees, as one from a
        // WORKSPACE file does.
        let mut canonical = self.names(&self.main).canonical.clone();
        canonical.insert(name.plain().to_owned(), name.canonical().to_owned());
        Names {
            canonical,
            ..Names::default()
        }
    }

    /// The calls of `use_extension` in a module for the extension with this `extension_prefix`.
    pub(super) fn uses_of_extension<'a>(
        &self,
        own: RepoName,
        module: &'a ModuleFile,
        prefix: &str,
    ) -> Vec<&'a ExtensionUse> {
        let mapping = self.dependency_mapping(own.canonical(), module);
        let uses = self
            .extension_prefixes(own.canonical(), module, &mapping)
            .into_iter();
        uses.filter(|(_, it)| it == prefix)
            .map(|(used, _)| used)
            .collect()
    }

    /// The extensions that a module uses.
    pub(crate) fn extensions_of(&self, own: RepoName) -> Vec<Arc<Extension>> {
        let Some(module) = self.module_file_of(own) else {
            return Vec::new();
        };
        let mapping = self.dependency_mapping(own.canonical(), &module);
        let find = |(used, prefix): (&ExtensionUse, String)| {
            let host = mapping.get(&used.host).map_or(own, |it| self.repo_name(it));
            self.extension(host, &prefix)
        };
        let uses = self.extension_prefixes(own.canonical(), &module, &mapping);
        uses.into_iter().filter_map(find).collect()
    }

    /// The call through `use_repo_rule` in the module of `host` that makes the repository `name`.
    pub(super) fn repo_rule_call(&self, host: RepoName, name: RepoName) -> Option<RepoSpec> {
        let module = self.module_file_of(host)?;
        let mut calls = self.repo_rule_names(host.canonical(), &module).into_iter();
        let (call, _) = calls.find(|(_, canonical)| canonical == name.canonical())?;
        Some(RepoSpec {
            base: (host.canonical().to_owned(), String::new()),
            ..call.spec.clone()
        })
    }

    pub(crate) fn module_repo(&self, module: &str) -> RepoName {
        self.repo_name(&self.canonical_module_name(module))
    }

    pub(super) fn canonical_module_name(&self, module: &str) -> String {
        if self.bzlmod && self.module.name == module {
            String::new()
        } else if WELL_KNOWN.contains(&module) {
            String::from(module)
        } else {
            format!("{module}{}", self.behaviour.repo_separator)
        }
    }

    /// How the canonical names of an extension's repositories start, such as `rules_python++pip+`.
    fn extension_prefix(&self, host: &str, extension: &str) -> String {
        let separator = self.behaviour.repo_separator;
        let host = if host.is_empty() && separator == '~' {
            "_main"
        } else {
            host
        };
        format!("{host}{separator}{extension}{separator}")
    }

    /// Pairs each extension that a module uses with its `extension_prefix`. If two extensions in
    /// one repository have the same name, the second gets a `2`.
    fn extension_prefixes<'a>(
        &self,
        own: &str,
        module: &'a ModuleFile,
        mapping: &Mapping,
    ) -> Vec<(&'a ExtensionUse, String)> {
        let mut files = FxHashMap::<_, IndexSet<_>>::default();
        let mut prefixes = Vec::new();
        for used in &module.extensions {
            let host = mapping.get(&used.host).map_or(own, String::as_str);
            let namesakes = files.entry((host, &used.name)).or_insert_with(|| {
                let in_graph = self
                    .names
                    .extension_files
                    .get(&(host.to_owned(), used.name.clone()));
                in_graph.into_iter().flatten().collect()
            });
            let name = match namesakes.insert_full(&used.file).0 {
                0 => used.name.clone(),
                earlier => format!("{}{}", used.name, earlier + 1),
            };
            prefixes.push((used, self.extension_prefix(host, &name)));
        }
        prefixes
    }

    fn module_names(&self, own: &str, module: &ModuleFile) -> Names {
        let mut canonical = self.module_mapping(own, module);
        let mut replacements = Mapping::default();
        for (used, prefix) in self.extension_prefixes(own, module, &canonical) {
            for (apparent, name) in &used.replaced {
                let original = format!("{prefix}{name}");
                replacements.extend(canonical.get(apparent).map(|new| (original, new.clone())));
            }
        }
        // Only the main module's replacements count.
        let main = self.main.names.get();
        let in_force = main.map_or(&replacements, |main| &main.replacements);
        for name in canonical.values_mut() {
            if let Some(replacement) = in_force.get(name.as_str()) {
                name.clone_from(replacement);
            }
        }
        Names {
            canonical,
            replacements,
            is_closed: true,
            module: Some((module.name.clone(), module.version.clone())),
            ..Names::default()
        }
    }

    /// The names that a module has for itself and for the modules that it depends on.
    fn dependency_mapping(&self, own: &str, module: &ModuleFile) -> Mapping {
        let mut mapping = Mapping::default();
        for name in &WELL_KNOWN[..2] {
            mapping.insert(String::from(*name), String::from(*name));
        }
        let own_name = if module.repo_name.is_empty() {
            &module.name
        } else {
            &module.repo_name
        };
        mapping.insert(own_name.clone(), own.to_owned());
        for dependency in &module.deps {
            let canonical = self.canonical_module_name(&dependency.module);
            mapping.insert(dependency.apparent.clone(), canonical);
        }
        let resolved = self.resolution.as_ref().and_then(|it| it.modules.get(own));
        mapping.extend(resolved.into_iter().flat_map(|it| it.deps.clone()));
        mapping
    }

    /// The names that a module declares, before any repository is replaced.
    fn module_mapping(&self, own: &str, module: &ModuleFile) -> Mapping {
        let mut mapping = self.dependency_mapping(own, module);
        for (used, prefix) in self.extension_prefixes(own, module, &mapping) {
            for (apparent, name) in &used.imported {
                mapping.insert(apparent.clone(), format!("{prefix}{name}"));
            }
        }
        let calls = self.repo_rule_names(own, module).into_iter();
        mapping.extend(calls.map(|(call, canonical)| (call.name.clone(), canonical)));
        mapping
    }

    /// Pairs each call through `use_repo_rule` with the canonical name of its repository.
    fn repo_rule_names<'a>(
        &self,
        own: &str,
        module: &'a ModuleFile,
    ) -> Vec<(&'a RepoRuleCall, String)> {
        let mut rules = IndexSet::new();
        let mut names = Vec::new();
        for call in &module.repo_rule_calls {
            let extension = match (self.version.major, rules.insert_full(&call.spec.rule).0) {
                (..8, _) | (8, 0) => "_repo_rules".to_owned(),
                (8, index) => format!("_repo_rules{}", index + 1),
                _ => call.spec.rule.clone(),
            };
            names.push((call, self.extension_prefix(own, &extension) + &call.name));
        }
        names
    }
}
