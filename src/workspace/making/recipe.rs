//! What each repository is given and was seen to read, for comparing it between two revisions.

use std::sync::Arc;

use super::{Extension, Input, Origin, apparent_names};
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::fetch::Store;
use crate::workspace::{Repo, RepoSpec, Workspace};

/// The call of a repository rule.
pub(crate) struct RuleCall {
    pub(crate) spec: RepoSpec,
    /// The file that defines the rule, if its label can be read.
    pub(crate) file: Option<Label>,
    /// The repository from which the call's labels are read.
    pub(crate) from: Arc<Repo>,
    /// The call as Starlark, if an argument is unknown and `spec` therefore has none.
    pub(crate) text: Option<String>,
    /// Whether the code that made the call rests on no assumption.
    pub(crate) is_certain: bool,
}

impl Workspace {
    /// The call that declares a repository. A module from a registry has none, and neither has a
    /// repository whose extension cannot run.
    pub(crate) fn call_of(&self, name: RepoName) -> Option<RuleCall> {
        let (spec, text, assumptions) = match self.origin(name) {
            Origin::Rule(spec, assumptions) => (spec, None, assumptions),
            Origin::Extension(extension, given) => {
                let evaluated = self.threads.run(|| self.evaluate(&extension, true)).ok()?;
                let spec = evaluated.specs.as_ref().ok()?.get(given)?.clone();
                (spec, None, evaluated.assumptions.clone())
            }
            Origin::Unknown => {
                let declared = self.legacy_repos.get(name.canonical())?;
                (declared.spec, declared.text, declared.assumptions)
            }
            Origin::Registry(..) => return None,
        };
        let from = self.viewpoint_of_call(name, &spec);
        Some(RuleCall {
            file: self.label_seen_from(&from, &spec.file).ok(),
            is_certain: text.is_none() && assumptions.is_empty(),
            spec,
            from,
            text,
        })
    }

    /// A digest of all that a repository is given, if that is known.
    pub(crate) fn recipe(&self, name: RepoName) -> Option<String> {
        if let Origin::Registry(module, source) = self.origin(name) {
            return self.key_of_module(module, source).ok();
        }
        let call = self.call_of(name)?;
        let spec = serde_json::to_string(&call.spec).unwrap_or_default();
        let names = apparent_names(&spec).into_iter();
        let meanings: Vec<_> = names
            .map(|it| self.canonical_name(&call.from, it))
            .collect();
        Some(Store::key(&(&spec, meanings, &call.text, call.is_certain)))
    }

    /// The extension that declares a repository.
    pub(crate) fn extension_behind(&self, name: RepoName) -> Option<Arc<Extension>> {
        match self.origin(name) {
            Origin::Extension(extension, _) => Some(extension),
            _ => None,
        }
    }

    /// What the rule of a repository was seen to read. A rule that failed has read only a part, and
    /// one that has not been asked for nothing.
    pub(crate) fn inputs_of(&self, name: RepoName) -> Vec<Input> {
        let inputs = self.making.inputs.lock().unwrap();
        inputs.get(&name).cloned().unwrap_or_default()
    }

    /// What an extension was seen to read, if it has been run.
    pub(crate) fn inputs_of_extension(&self, extension: &Extension) -> Vec<Input> {
        let evaluated = self.making.evaluated.lock().unwrap();
        let found = evaluated.get(&extension.prefix);
        found.map(|it| it.inputs.clone()).unwrap_or_default()
    }

    /// What all the rules and extensions that have run were seen to read, in no order.
    pub(crate) fn all_inputs(&self) -> Vec<Input> {
        let of_rules = self.making.inputs.lock().unwrap().clone().into_values();
        let evaluated = self.making.evaluated.lock().unwrap();
        let of_extensions = evaluated.values().map(|it| it.inputs.clone());
        of_rules.chain(of_extensions).flatten().collect()
    }

    /// Whether all that went into a repository was seen, by running its rule and its extension.
    pub(crate) fn is_observed(&self, name: RepoName) -> bool {
        let Some(repo) = self.repo(name) else {
            return false;
        };
        let mut inputs = self.inputs_of(name);
        let extension = self.extension_behind(name);
        inputs.extend(extension.iter().flat_map(|it| self.inputs_of_extension(it)));
        // A program that knows where the user's files are may read any of them.
        let shows_a_folder = |input: &Input| match input {
            Input::Location(name) => self.local(self.repo_name(name)).is_some(),
            _ => false,
        };
        let hides_reads = inputs.contains(&Input::Programs) && inputs.iter().any(shows_a_folder);
        repo.is_local() || (!repo.is_copy && repo.assumptions.is_empty() && !hides_reads)
    }

    /// Whether a repository is that of a module, and not one that a rule or an extension declares.
    pub(crate) fn is_module(&self, name: RepoName) -> bool {
        let is_named_so =
            self.resolved_deps(name).is_some() || self.module_repo(name.plain()) == name;
        name.is_bazel_tools()
            || (self.bzlmod && is_named_so && self.legacy_repos.get(name.canonical()).is_none())
    }

    /// The modules that a module depends on, if `fetch` has resolved them.
    pub(crate) fn resolved_deps(&self, name: RepoName) -> Option<Vec<RepoName>> {
        let module = self.resolution.as_ref()?.modules.get(name.canonical())?;
        Some(module.deps.values().map(|it| self.repo_name(it)).collect())
    }

    /// Whether other modules may name a repository. For the main one, only a resolution says so.
    pub(crate) fn is_known_to_modules(&self, name: RepoName) -> bool {
        let modules = self
            .resolution
            .iter()
            .flat_map(|it| it.modules.values().skip(1));
        !name.is_main()
            || modules
                .flat_map(|it| it.deps.values())
                .any(String::is_empty)
    }

    pub(crate) fn has_registry_in_checkout(&self) -> bool {
        let mut registries = self.network.written_registries.iter();
        registries.any(|it| it.contains("%workspace%") || it.contains(self.root.as_str()))
    }
}
