//! What each external repository is made from, as MODULE.bazel and WORKSPACE declare it.

use std::collections::{BTreeMap, BTreeSet};

use super::mentions::Place;
use super::named::Finder;
use super::reverse_deps::{Node, ReverseDeps};
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::graph::code::CodeIndex;
use crate::model::mentions_unknown;
use crate::workspace::{ExtensionUse, ModuleFile, RepoRuleCall, Workspace};

/// Extensions whose repositories no other module shares, and that register no toolchain.
const SELF_CONTAINED: [&str; 3] = ["crate", "npm", "pip"];

/// Extensions that read these files in any folder, as `crate` does for a Cargo workspace's members.
const MANIFESTS: [(&str, &[&str]); 3] = [
    ("crate", &["Cargo.toml"]),
    ("go_deps", &["go.mod", "go.sum"]),
    ("npm", &["package.json"]),
];

#[derive(Default)]
pub(super) struct Declarations {
    /// The text that declares each repository or extension, for telling whether it has changed.
    pub(super) texts: BTreeMap<Node, Vec<String>>,
    pub(super) links: ReverseDeps,
    /// The patterns of `register_toolchains`, in their order.
    pub(super) toolchains: Vec<String>,
    pub(super) platforms: Vec<String>,
    /// Local repositories that external ones may depend on, each with the node that all of its
    /// targets therefore reach.
    pub(super) shared: Vec<(RepoName, Node)>,
    /// The repositories whose BUILD files come from the checkout, as with `build_file`.
    described: BTreeSet<Node>,
    /// The repositories that bring their own BUILD files.
    archives: BTreeSet<Node>,
}

struct Reader<'a> {
    place: Place<'a>,
    code: &'a CodeIndex<'a>,
    found: &'a mut Declarations,
}

impl Declarations {
    pub(super) fn read(code: &CodeIndex) -> Self {
        let workspace = code.workspace;
        let mut found = Self::default();
        for repo in workspace.local_repos() {
            let place = Place::root(workspace, &repo);
            let mut reader = Reader {
                place,
                code,
                found: &mut found,
            };
            let folder = repo.folder.iter().map(ToString::to_string);
            reader.declare(&Node::Repo(repo.name), folder);
            match workspace.module_file(&repo) {
                Ok(module) => reader.module(&module),
                Err(error) => reader.declare(&Node::Modules, [error.message().to_owned()]),
            }
            if let Some(file) = workspace.legacy_file.filter(|_| repo.name.is_main()) {
                reader.module(&workspace.legacy.declared);
                reader.unseen_calls(&Label::main("", file));
            }
        }
        found.links.link([Node::Toolchains], Node::External);
        found.links.link([Node::External], Node::Modules);
        found
    }

    /// The groups of external repositories that `repo` belongs to. A change to a group reaches it.
    pub(super) fn groups_of(&self, repo: RepoName, workspace: &Workspace) -> Vec<Node> {
        let node = Node::Repo(repo);
        if self.described.contains(&node) {
            return vec![Node::External];
        }
        // Nothing here declares it, so a macro of WORKSPACE does, or its name is computed.
        let is_undeclared = !self.texts.contains_key(&node)
            && !["bazel_tools", "platforms"].contains(&repo.canonical());
        let may_see_all = is_undeclared
            && (workspace.legacy_file.is_some() || mentions_unknown(repo.canonical()));
        if self.archives.contains(&node) || may_see_all {
            vec![Node::Modules, Node::Archives]
        } else {
            vec![Node::Modules]
        }
    }
}

impl Reader<'_> {
    fn declare(&mut self, node: &Node, texts: impl IntoIterator<Item = String>) {
        let known = self.found.texts.entry(node.clone()).or_default();
        known.extend(texts);
    }

    fn link(&mut self, used: impl IntoIterator<Item = Node>, user: &Node) {
        self.found.links.link(used, user.clone());
    }

    fn repo(&self, apparent: &str) -> RepoName {
        (self.place.workspace).repo_seen_from(self.place.repo, apparent)
    }

    fn finder(&self) -> Finder<'_> {
        Finder {
            root: self.place,
            code: self.code,
        }
    }

    fn module(&mut self, module: &ModuleFile) {
        // The order of these calls decides which module's toolchain wins.
        self.declare(&Node::Modules, module.resolution.iter().cloned());
        for text in &module.resolution {
            self.link(self.finder().in_call(text, self.place), &Node::Modules);
        }
        for dependency in &module.deps {
            let repo = self.repo(&dependency.apparent);
            self.declare(&Node::Repo(repo), [dependency.module.clone()]);
            // A local module with a version overrides a released one, which others may depend on.
            let is_released = dependency.version.contains(|it| ('1'..='9').contains(&it));
            if is_released && !repo.is_main() && self.place.is_local(repo) {
                self.found.shared.push((repo, Node::Modules));
            }
        }
        for used in &module.extensions {
            self.extension(used);
        }
        for call in &module.repo_rule_calls {
            self.call(call);
        }
        let from_main = |text: &String| match text.strip_prefix("//") {
            Some(rest) if !self.place.repo.name.is_main() => {
                format!("@{}//{rest}", self.place.repo.name.canonical())
            }
            _ => text.clone(),
        };
        let [toolchains, platforms] = [&module.toolchains, &module.platforms]
            .map(|it| it.iter().map(from_main).collect::<Vec<_>>());
        self.found.toolchains.extend(toolchains);
        self.found.platforms.extend(platforms);
    }

    fn extension(&mut self, used: &ExtensionUse) {
        let host = match used.host.as_str() {
            "" => self.place.repo.name,
            apparent => self.repo(apparent),
        };
        let home = self.place.workspace.local(host);
        let file = match &home {
            Some(home) => home.label_of(&used.file),
            None => Label::new(host, "", &used.file),
        };
        let node = Node::Extension(file.clone(), used.name.as_str().into());
        self.declare(&node, used.tags.iter().map(|tag| tag.text.clone()));
        for (ours, theirs) in &used.replaced {
            self.declare(&node, [format!("{theirs} = {}", &**ours)]);
        }
        for tag in &used.tags {
            let named = self.finder().in_call(&tag.text, self.place);
            self.link(named.iter().cloned(), &node);
            // An extension that is given `Cargo.toml` may read `Cargo.lock` too.
            if home.is_none() {
                self.link(named.iter().filter_map(with_any_extension), &node);
            }
        }
        let manifests = MANIFESTS.iter().filter(|(name, _)| *name == used.name);
        let files = manifests.flat_map(|(_, files)| *files);
        self.link(files.copied().map(Node::AnyFile), &node);
        for (apparent, _) in &used.replaced {
            let repo = self.repo(apparent);
            self.link([Node::Repo(repo)], &node);
            if self.place.is_local(repo) {
                self.found.shared.push((repo, node.clone()));
            }
        }
        for (apparent, name) in &used.imported {
            let repo = Node::Repo(self.repo(apparent));
            self.declare(&repo, [format!("{node} {name}")]);
            self.link([node.clone()], &repo);
            self.found.described.extend(home.is_some().then_some(repo));
        }
        self.link([node.clone()], &Node::Archives);
        if home.is_some() {
            let used = self.finder().by_code(&file, &used.name);
            let fetches = used.contains(&Node::Repo(RepoName::new("bazel_tools")));
            self.link(used, &node);
            self.link(fetches.then_some(Node::Archives), &node);
        } else if !SELF_CONTAINED.contains(&used.name.as_str()) {
            self.link([node], &Node::Modules);
        }
    }

    fn call(&mut self, call: &RepoRuleCall) {
        let workspace = self.place.workspace;
        let name = self.repo(&call.name);
        let node = Node::Repo(name);
        self.declare(&node, [format!("{} {}", call.spec.file, call.text)]);
        self.link([node.clone()], &Node::Archives);
        if self.place.is_local(name) {
            return;
        }
        self.link(self.finder().in_call(&call.text, self.place), &node);
        let is_fetched = call.text.contains("url") || call.text.contains("remote");
        let is_bare = ["_file", "_jar"]
            .iter()
            .any(|end| call.spec.rule.ends_with(end))
            || call.text.contains("build_file");
        let kind = if is_fetched && !is_bare {
            &mut self.found.archives
        } else {
            &mut self.found.described
        };
        kind.insert(node.clone());
        let Some(file) = self.place.label(&call.spec.file) else {
            return;
        };
        let host = file.repo();
        if let Some(home) = workspace.local(host) {
            // The rule's code may turn the strings into labels of its own repository.
            let place = Place::root(workspace, &home);
            self.link(self.finder().in_call(&call.text, place), &node);
            self.link(self.finder().by_code(&file, &call.spec.rule), &node);
            return;
        }
        self.link([Node::Repo(host)], &node);
        // In a WORKSPACE file, the callee may be a macro that declares other repositories and toolchains.
        if !host.is_bazel_tools() && workspace.legacy_file.is_some() {
            self.link([node], &Node::Modules);
        }
    }

    /// Links the parts of a WORKSPACE file that may declare anything: the macros of external
    /// repositories, and the statements that failed.
    fn unseen_calls(&mut self, file: &Label) {
        let loaded = self.code.with_loads(file);
        let mut hosts: BTreeSet<_> = loaded.iter().map(Label::repo).collect();
        hosts.retain(|repo| !repo.is_bazel_tools() && !self.place.is_local(*repo));
        self.link(hosts.into_iter().map(Node::Repo), &Node::Modules);
        let Some(index) = self.code.of(file) else {
            return;
        };
        let failed = &self.place.workspace.legacy.failed_lines;
        let statements = index.statements.iter();
        for statement in statements.filter(|it| failed.contains(it.lines.start())) {
            self.declare(&Node::External, [statement.digest.to_string()]);
            for text in statement.strings() {
                self.link(self.finder().by_string(text, self.place), &Node::External);
            }
            for name in statement.uses().filter(|it| !index.global(it).is_empty()) {
                self.link(self.finder().by_code(file, name), &Node::External);
            }
        }
    }
}

/// The node for every file that differs from a named one only in its extension.
fn with_any_extension(node: &Node) -> Option<Node> {
    let Node::Target(file) = node else {
        return None;
    };
    let (stem, _) = file.name().rsplit_once('.')?;
    let start = file.package_id().label(&format!("{stem}."));
    Some(Node::LabelPrefix(start))
}
