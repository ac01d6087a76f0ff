//! Repository mappings: what each repository calls the others. `base::repo_name` explains the kinds
//! of name.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ExtensionUse, ModuleFile, Repo, RepoRuleCall, Workspace};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::repo_name::{RepoName, undeclared};
use crate::base::tree::MemoryTree;

/// Modules whose canonical name is just the module's name. Every module sees the first two.
const WELL_KNOWN: [&str; 3] = ["bazel_tools", "local_config_platform", "platforms"];

/// A repository mapping, from apparent names to canonical ones.
type Mapping = IndexMap<String, String, FxBuildHasher>;

#[derive(Default)]
pub(super) struct Names {
    canonical: Mapping,
    /// The reverse of `canonical`.
    apparent: OnceLock<FxHashMap<String, String>>,
    /// The repositories of extensions that this module replaces, and their replacements.
    replacements: FxHashMap<String, String>,
    /// If an extension made this repository, the prefix of all that extension's canonical names.
    sibling_prefix: Option<String>,
    /// Whether a name that `canonical` lacks is undeclared, as it is under Bzlmod.
    is_closed: bool,
    module: Option<(String, String)>,
}

impl Workspace {
    /// The canonical name of what `from` calls `apparent`.
    pub(crate) fn canonical_name<'a>(&'a self, from: &'a Repo, apparent: &'a str) -> Cow<'a, str> {
        let given = || Some(self.given.get(apparent)?.canonical());
        if let Some(name) = self.declared_name(from, apparent).or_else(given) {
            return name.into();
        }
        let names = self.names(from);
        match &names.sibling_prefix {
            Some(prefix) => {
                let sibling = format!("{prefix}{apparent}");
                match self.names(&self.main).replacements.get(sibling.as_str()) {
                    Some(replacement) => replacement.as_str().into(),
                    None => sibling.into(),
                }
            }
            None if !names.is_closed || apparent == "bzlgen" => apparent.into(),
            None => undeclared(apparent, from.name, names.canonical.keys()).into(),
        }
    }

    fn declared_name<'a>(&'a self, from: &'a Repo, apparent: &str) -> Option<&'a str> {
        let names = self.names(from);
        let is_main = !names.is_closed
            && (apparent.is_empty() || self.name.get().is_some_and(|name| name == apparent));
        let declared = names.canonical.get(apparent).map(String::as_str);
        declared.or(is_main.then_some(""))
    }

    /// The repository with this canonical name. As in `bazel query`, it is shown by the main
    /// repository's name for it, if there is one.
    pub(crate) fn repo_name(&self, canonical: &str) -> RepoName {
        let names = self.names(&self.main);
        let apparent = names.apparent.get_or_init(|| {
            // Of several names for one repository, the first stays.
            let pairs = names.canonical.iter().rev();
            pairs.map(|(a, b)| (b.clone(), a.clone())).collect()
        });
        let shown = apparent.get(canonical).map_or(canonical, String::as_str);
        RepoName::shown_as(canonical, shown)
    }

    /// The repository that `from` calls `apparent`.
    pub(crate) fn repo_seen_from(&self, from: &Repo, apparent: &str) -> RepoName {
        self.repo_name(&self.canonical_name(from, apparent))
    }

    /// The repository that a user means by a name. The main repository's apparent names are tried
    /// first, and any other name is taken as canonical.
    pub(crate) fn repo_typed_as(&self, name: &str) -> RepoName {
        self.repo_name(self.declared_name(&self.main, name).unwrap_or(name))
    }

    /// The repository that another revision's `repo` is at this one. Between the two, either its
    /// apparent name may have changed or, with Bazel's version, its canonical one.
    pub(crate) fn counterpart(&self, repo: RepoName) -> RepoName {
        let same = self.repo_name(repo.canonical());
        let has_apparent_name = same.shown() != same.canonical();
        if has_apparent_name {
            same
        } else {
            self.repo_typed_as(repo.shown())
        }
    }

    /// Whether the main repository can name this one with a single `@`.
    pub(crate) fn is_named_by_main(&self, repo: RepoName) -> bool {
        !self.bzlmod || !repo.shown().contains(self.behaviour.repo_separator)
    }

    /// The name and version of the module that a repository belongs to.
    pub(crate) fn module<'a>(&'a self, repo: &'a Repo) -> Option<&'a (String, String)> {
        self.names(repo).module.as_ref()
    }

    /// An empty repository whose module depends on the main one alone.
    pub(crate) fn dependent_repo(&self, name: &str) -> Result<Arc<Repo>> {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
        let is_valid =
            name.starts_with(|it: char| it.is_ascii_alphabetic()) && name.chars().all(is_allowed);
        if !is_valid
            || self.declared_name(&self.main, name).is_some()
            || self.repo(RepoName::new(name)).is_some()
        {
            let error = Diagnostic::error(format!("`{name}` is not a free name for a repository"));
            return Err(error.help("use one such as `user`"));
        }
        let mut canonical = self.names(&self.main).canonical.clone();
        canonical.retain(|apparent, it| {
            !apparent.is_empty() && (it.is_empty() || WELL_KNOWN[..2].contains(&it.as_str()))
        });
        canonical.insert(String::from(name), String::from(name));
        let repo = Repo::outside(RepoName::new(name), Arc::new(MemoryTree::default()));
        repo.names.get_or_init(|| Names {
            canonical,
            is_closed: self.bzlmod,
            ..Names::default()
        });
        Ok(Arc::new(repo))
    }

    /// Records `workspace(name = ...)`.
    pub(crate) fn set_name(&self, name: &str) {
        self.name.get_or_init(|| name.to_owned());
    }

    /// Records the `repo_mapping` of a repository in the WORKSPACE file.
    pub(crate) fn set_repo_mapping(&self, name: &str, mapping: Vec<(String, String)>) {
        if let Some(repo) = self.repo(RepoName::new(name)) {
            repo.names.get_or_init(|| Names {
                canonical: mapping.into_iter().collect(),
                ..Names::default()
            });
        }
    }

    pub(super) fn read_main_module(&self) -> Result<ModuleFile> {
        let mut module = (self.read_module_file)(&self.main, "MODULE.bazel")?;
        if self.flags.ignores_dev_dependencies {
            module = module.without_dev_dependencies();
        }
        for (name, folder) in &self.flags.injected_repos {
            module.repo_rule_calls.push(RepoRuleCall {
                rule: "local_repository".to_owned(),
                name: name.clone(),
                path: Some(folder.to_string()),
                is_dev: false,
                text: folder.to_string(),
                file: None,
            });
        }
        let mut names = self.module_names("", &module);
        names.canonical.insert(String::new(), String::new());
        // Not every repository that a WORKSPACE file's calls declare can be known without fetching.
        names.is_closed = self
            .legacy_file
            .is_none_or(|file| self.main.read(file).is_ok_and(|text| !text.contains(&b'(')));
        self.main.names.get_or_init(|| names);
        Ok(module)
    }

    fn names<'a>(&self, repo: &'a Repo) -> &'a Names {
        repo.names.get_or_init(|| self.find_names(repo))
    }

    fn find_names(&self, repo: &Repo) -> Names {
        if !self.bzlmod {
            return Names::default();
        }
        let own = repo.name.canonical();
        let separator = self.behaviour.repo_separator;
        if let Some((owner, rest)) = own.split_once(separator)
            && let Some((_, last)) = rest.rsplit_once(separator)
        {
            let host = if matches!(owner, "" | "_main") {
                Some(self.main.clone())
            } else {
                self.repo(self.module_repo(owner))
            };
            let host = host.as_ref().map(|host| self.names(host));
            return Names {
                canonical: host.map(|host| host.canonical.clone()).unwrap_or_default(),
                sibling_prefix: own.strip_suffix(last).map(str::to_owned),
                is_closed: true,
                module: host.and_then(|host| host.module.clone()),
                ..Names::default()
            };
        }
        match (self.read_module_file)(repo, "MODULE.bazel") {
            Ok(module) if !module.name.is_empty() || !module.deps.is_empty() => {
                self.module_names(own, &module.without_dev_dependencies())
            }
            // A repository that is not a module sees what the main repository sees, as one from a
            // WORKSPACE file does.
            _ => {
                let mut canonical = self.names(&self.main).canonical.clone();
                canonical.insert(repo.name.plain().to_owned(), own.to_owned());
                Names {
                    canonical,
                    ..Names::default()
                }
            }
        }
    }

    pub(super) fn module_repo(&self, module: &str) -> RepoName {
        self.repo_name(&self.canonical_module_name(module))
    }

    fn canonical_module_name(&self, module: &str) -> String {
        let main = self.main.names.get().and_then(|it| it.module.as_ref());
        if main.is_some_and(|(name, _)| name == module) {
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
            let namesakes = files.entry((host, &used.name)).or_default();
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
        let mut replacements = FxHashMap::default();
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

    /// The names that a module declares, before any repository is replaced.
    fn module_mapping(&self, own: &str, module: &ModuleFile) -> Mapping {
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
        for (used, prefix) in self.extension_prefixes(own, module, &mapping) {
            for (apparent, name) in &used.imported {
                mapping.insert(apparent.clone(), format!("{prefix}{name}"));
            }
        }
        let mut rules = IndexSet::new();
        for call in &module.repo_rule_calls {
            let extension = match (self.version.major, rules.insert_full(&call.rule).0) {
                (..8, _) | (8, 0) => "_repo_rules".to_owned(),
                (8, index) => format!("_repo_rules{}", index + 1),
                _ => call.rule.clone(),
            };
            let canonical = self.extension_prefix(own, &extension) + &call.name;
            mapping.insert(call.name.clone(), canonical);
        }
        mapping
    }
}
