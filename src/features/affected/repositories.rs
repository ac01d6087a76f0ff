//! What a repository may depend on where that was not observed.
//!
//! A repository whose rule ran here needs nothing of this: `graph::change` compares what the rule
//! read and made, and its packages are loaded. Any other depends on its recipe, and perhaps on the
//! files that no target uses. If it is absent, its BUILD files may also use all that it can see.

use super::node::Node;
use super::walk::Walk;
use crate::base::label::Label;
use crate::base::paths::{Slashed, normalised};
use crate::base::repo_name::RepoName;
use crate::workspace::making::{Extension, Input, RuleCall};

/// Extensions whose repositories no other module shares, and that register no toolchain.
const SELF_CONTAINED: [&str; 3] = ["crate", "npm", "pip"];

/// Extensions that read these files in any folder, as `crate` does for a Cargo workspace's members.
const MANIFESTS: [(&str, &[&str]); 3] = [
    ("crate", &["Cargo.lock", "Cargo.toml"]),
    ("go_deps", &["go.mod", "go.sum", "go.work.sum"]),
    ("npm", &[".npmrc", "package.json", "pnpm-workspace.yaml"]),
];

fn extension_node(extension: &Extension) -> Node {
    Node::Extension(extension.file.repo(), extension.prefix.as_str().into())
}

/// Whether the rule is one of Bazel's own, which read only the files that they are given.
fn is_bazels(call: &RuleCall) -> bool {
    call.file
        .as_ref()
        .is_some_and(|it| it.repo().is_bazel_tools())
}

/// Whether the call gives the repository its top BUILD file, so that the archive's is not used.
fn is_described(call: &RuleCall) -> bool {
    let has = |name: &str| {
        call.spec
            .arguments
            .get(name)
            .is_some_and(|it| !it.is_null())
    };
    let is_one_file = ["http_file", "http_jar"].contains(&call.spec.rule.as_str());
    is_bazels(call)
        && call.is_certain
        && (is_one_file || has("build_file") || has("build_file_content"))
}

impl Walk<'_> {
    fn is_local(&self, name: RepoName) -> bool {
        self.graph.workspace.local(name).is_some()
    }

    pub(super) fn behind_repo(&self, name: RepoName) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let is_absent = workspace.repo(name).is_none();
        if self.is_local(name) {
            return Vec::new();
        }
        let mut used = self.sources_of(name);
        if !workspace.is_observed(name) {
            used.extend(self.behind_unobserved(name, is_absent));
        }
        used
    }

    /// Bazel takes a repository from the vendor folder even after someone has edited it there.
    fn sources_of(&self, name: RepoName) -> Vec<Node> {
        let vendor = self.graph.workspace.flags.vendor_dir.iter();
        let copy =
            vendor.map(|it| Node::Path(normalised(it.child(name.canonical())).as_str().into()));
        copy.chain([Node::Sources]).collect()
    }

    fn behind_unobserved(&self, name: RepoName, is_absent: bool) -> Vec<Node> {
        let call = self.graph.workspace.call_of(name);
        let mut used = vec![Node::Recipe(name)];
        used.extend((self.may_read_anything(name, call.as_ref())).then_some(Node::UnusedFile));
        if is_absent && call.as_ref().is_some_and(is_described) {
            used.push(Node::ExternalTypes);
        } else if is_absent {
            used.extend(self.behind_absent_packages(name));
        }
        used
    }

    /// Whether code that a local module calls for makes the repository, and was not seen to its end.
    /// The code of other modules does not know the workspace's files.
    fn may_read_anything(&self, name: RepoName, call: Option<&RuleCall>) -> bool {
        let workspace = self.graph.workspace;
        let Some(extension) = workspace.extension_behind(name) else {
            return call.is_some_and(|it| !is_bazels(it) && self.is_local(it.from.name));
        };
        let mut users = extension.usages.iter();
        users.any(|it| self.is_local(workspace.repo_name(&it.repo)))
            && !(self.has_run(&extension, call) && call.is_some_and(is_bazels))
    }

    /// Whether an extension was seen to make `call`, with no guess and no program.
    fn has_run(&self, extension: &Extension, call: Option<&RuleCall>) -> bool {
        let inputs = self.graph.workspace.inputs_of_extension(extension);
        call.is_some_and(|it| it.is_certain) && !inputs.contains(&Input::Programs)
    }

    /// What BUILD files that cannot be read may use: all that their repository can see, apart from
    /// the workspace's own targets.
    pub(super) fn behind_absent_packages(&self, name: RepoName) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let extension = workspace.extension_behind(name);
        let declarer = match (&extension, workspace.call_of(name)) {
            _ if workspace.is_module(name) => name,
            (Some(extension), _) => extension.file.repo(),
            (None, Some(call)) => call.from.name,
            (None, None) => RepoName::MAIN,
        };
        let seen = if self.is_local(declarer) {
            Node::External
        } else {
            Node::Within(declarer)
        };
        let mut used = vec![seen, Node::ExternalTypes];
        used.extend(extension.as_deref().map(extension_node));
        used
    }

    pub(super) fn within(&self, name: RepoName) -> Vec<Node> {
        let workspace = self.graph.workspace;
        if !workspace.is_module(name) {
            // Making the repository would download it, for no target that is seen.
            let is_left = workspace.downloader().is_ok() && workspace.known(name).is_none();
            return if is_left {
                self.behind_unobserved(name, true)
            } else {
                // Its targets are not followed from here, so all that its recipe names counts.
                vec![Node::Repo(name), Node::Recipe(name)]
            };
        }
        let Some(deps) = workspace.resolved_deps(name) else {
            return vec![Node::Modules, Node::Recipe(name)];
        };
        let deps = deps.into_iter().filter(|it| !it.is_main());
        let mut used: Vec<_> = deps.map(Node::Within).collect();
        used.extend(self.shared_extensions(name));
        used.extend(self.sources_of(name));
        used.push(Node::Recipe(name));
        used
    }

    fn shared_extensions(&self, module: RepoName) -> Vec<Node> {
        let mut extensions = self.graph.workspace.extensions_of(module);
        extensions
            .retain(|it| !it.file.repo().is_main() && !SELF_CONTAINED.contains(&it.name.as_str()));
        extensions.iter().map(|it| extension_node(it)).collect()
    }

    pub(super) fn in_recipe(&self, name: RepoName) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let mut used = self.repos_read(&workspace.inputs_of(name));
        let call = workspace.call_of(name);
        let extension = workspace.extension_behind(name);
        let unseen = extension
            .iter()
            .filter(|it| !self.has_run(it, call.as_ref()));
        used.extend(unseen.map(|it| extension_node(it)));
        match &call {
            Some(call) => {
                used.extend(self.named_by_call(call, name));
                let code = call.file.iter().filter(|_| !is_bazels(call));
                used.extend(code.flat_map(|file| self.behind_code(file, &call.spec.rule, name)));
                // A macro of the WORKSPACE file that did not run may have declared it first.
                used.extend((!call.is_certain && extension.is_none()).then_some(Node::Modules));
            }
            None if extension.is_some() => {}
            None if workspace.recipe(name).is_some() => {
                let patches = workspace.root_patch_labels(name.plain());
                used.extend(patches.iter().flat_map(|it| self.named_in_file(it, name)));
                used.extend(patches.into_iter().map(Node::Target));
            }
            None => used.push(Node::Modules),
        }
        used
    }

    /// The other repositories that a rule or an extension was seen to read.
    fn repos_read(&self, inputs: &[Input]) -> Vec<Node> {
        let names = inputs.iter().filter_map(Input::repo);
        let repos = names.map(|it| self.graph.workspace.repo_name(it));
        repos
            .filter(|it| !it.is_bazel_tools())
            .map(Node::Repo)
            .collect()
    }

    /// The code of a rule or an extension that did not run to its end, and all that it names.
    fn behind_code(&self, file: &Label, name: &str, made: RepoName) -> Vec<Node> {
        if !self.is_local(file.repo()) {
            return vec![Node::Within(file.repo())];
        }
        let closure = self.graph.code_behind(file, name);
        let homes = closure.files().map(Label::repo);
        let mut used: Vec<_> = homes
            .filter(|it| !it.is_bazel_tools())
            .map(Node::Repo)
            .collect();
        used.push(Node::Code(file.clone(), name.into()));
        used.extend(self.named_by_code(&closure, made));
        used
    }

    pub(super) fn behind_extension(&self, host: RepoName, prefix: &str) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let Some(extension) = workspace.extension(host, prefix) else {
            return Vec::new();
        };
        let mut used = self.behind_code(&extension.file, &extension.name, host);
        used.extend(self.repos_read(&workspace.inputs_of_extension(&extension)));
        used.extend(extension.may_have_more_usages.then_some(Node::Modules));
        for usage in &extension.usages {
            let Some(from) = workspace.local(workspace.repo_name(&usage.repo)) else {
                continue;
            };
            for tag in &usage.tags {
                used.extend(self.named_by_arguments(&tag.arguments, &from, host));
            }
            for (apparent, _) in &usage.replaced {
                used.push(Node::Within(workspace.repo_seen_from(&from, apparent)));
            }
        }
        let manifests = MANIFESTS.iter().filter(|(name, _)| *name == extension.name);
        let files = manifests.flat_map(|(_, files)| *files);
        used.extend(files.map(|name| Node::AnyFile((*name).into())));
        used
    }

    /// What the modules that are not resolved depend on, and the WORKSPACE macros that did not run.
    pub(super) fn behind_modules(&self) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let mut used = vec![Node::Sources];
        used.extend(self.behind_unseen_macros());
        if workspace.resolution.is_some() || !workspace.bzlmod {
            return used;
        }
        // A registry in the checkout may give any of its folders as a module.
        used.extend(
            workspace
                .has_registry_in_checkout()
                .then_some(Node::UnusedFile),
        );
        for repo in workspace.local_repos() {
            let Some(module) = workspace.module_file_of(repo.name) else {
                continue;
            };
            used.extend(self.shared_extensions(repo.name));
            used.extend(self.named_by_texts(&module.resolution, &repo));
            // A local module with a version overrides a released one, which others may depend on.
            for dependency in &module.deps {
                let name = workspace.repo_seen_from(&repo, &dependency.apparent);
                let is_released = dependency.version.contains(|it| ('1'..='9').contains(&it));
                if is_released && !name.is_main() && self.is_local(name) {
                    used.push(Node::Within(name));
                }
            }
        }
        used
    }

    /// A macro of an absent repository may declare anything, and so may a statement that failed.
    fn behind_unseen_macros(&self) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let Some(file) = workspace.legacy_file.map(|it| Label::main("", it)) else {
            return Vec::new();
        };
        let legacy = &workspace.legacy;
        let mut used = self.named_by_texts(&legacy.declared.resolution, &workspace.main);
        for host in self.graph.code.with_loads(&file).iter().map(Label::repo) {
            let is_seen = host.is_bazel_tools() || workspace.repo(host).is_some();
            used.extend((!is_seen).then_some(Node::Repo(host)));
        }
        // What looks like a repository rule of an absent repository may be a macro.
        for call in &legacy.declared.repo_rule_calls {
            let rule = workspace.label_seen_from(&workspace.main, &call.spec.file);
            if rule
                .is_ok_and(|it| !it.repo().is_bazel_tools() && workspace.repo(it.repo()).is_none())
            {
                used.push(Node::Recipe(workspace.repo_name(&call.name)));
            }
        }
        if !legacy.failed_lines.is_empty() {
            used.push(Node::UnusedFile);
            used.extend(self.behind_code(&file, "", RepoName::MAIN));
        }
        used
    }

    pub(super) fn declared_repos(&self) -> Vec<Node> {
        let workspace = self.graph.workspace;
        let calls = workspace.legacy.declared.repo_rule_calls.iter();
        let mut names: Vec<_> = calls.map(|it| workspace.repo_name(&it.name)).collect();
        for repo in workspace.local_repos().iter().filter(|_| workspace.bzlmod) {
            names.extend(workspace.mapping(repo).map(|(_, name)| name));
        }
        let node = |name| {
            if self.is_local(name) {
                Node::Repo(name)
            } else {
                Node::Within(name)
            }
        };
        names.into_iter().map(node).chain([Node::Modules]).collect()
    }
}
