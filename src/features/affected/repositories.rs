//! What each external repository is made from, as MODULE.bazel and WORKSPACE declare it.

use std::collections::{BTreeMap, BTreeSet};

use super::mentions::Place;
use super::named::Finder;
use super::reverse_deps::Node;
use super::uses::Links;
use crate::base::label::Label;
use crate::base::repo_name::RepoName;
use crate::graph::code::CodeIndex;
use crate::model::mentions_unknown;
use crate::workspace::{ExtensionUse, ModuleFile, RepoRuleCall, Workspace};

/// Extensions whose repositories no other module shares, and that register no toolchain.
const SELF_CONTAINED: [&str; 3] = ["crate", "npm", "pip"];

/// Extensions that follow a workspace of their own tool to its members' files.
const MANIFESTS: [(&str, &[&str]); 3] = [
    ("crate", &["Cargo.toml"]),
    ("go_deps", &["go.mod", "go.sum"]),
    ("npm", &["package.json"]),
];

#[derive(Default)]
pub(super) struct Declarations {
    /// What declares each repository or extension, for telling whether it has changed.
    pub(super) texts: BTreeMap<Node, Vec<String>>,
    pub(super) links: Links,
    /// Patterns, in the order in which they are registered.
    pub(super) toolchains: Vec<String>,
    pub(super) platforms: Vec<String>,
    /// Repositories of which all targets count, since one that is not traced may use any.
    pub(super) shared: Vec<(RepoName, Node)>,
    /// The repositories whose BUILD files the checkout writes, and those that bring their own.
    described: BTreeSet<Node>,
    archives: BTreeSet<Node>,
}

struct Reader<'a> {
    place: Place<'a>,
    code: &'a CodeIndex<'a>,
    found: &'a mut Declarations,
}

impl Declarations {
    pub(super) fn read(code: &CodeIndex) -> Self {
        let (workspace, mut found) = (code.workspace, Self::default());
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
        found.links.push((vec![Node::Toolchains], Node::Outside));
        found.links.push((vec![Node::Outside], Node::Modules));
        found
    }

    /// What reaches a repository that is not traced, beyond what its declaration names.
    pub(super) fn groups_of(&self, repo: RepoName, workspace: &Workspace) -> Vec<Node> {
        let node = Node::Repo(repo);
        if self.described.contains(&node) {
            return vec![Node::Outside];
        }
        // Nothing here declares it, so a macro of WORKSPACE does, or its name is computed.
        let is_undeclared = !self.texts.contains_key(&node)
            && !["bazel_tools", "platforms"].contains(&repo.canonical());
        let may_see_all = is_undeclared
            && (workspace.legacy_file.is_some() || mentions_unknown(repo.canonical()));
        let is_archive = self.archives.contains(&node) || may_see_all;
        [Node::Modules]
            .into_iter()
            .chain(is_archive.then_some(Node::Archives))
            .collect()
    }
}

impl Reader<'_> {
    fn declare(&mut self, node: &Node, texts: impl IntoIterator<Item = String>) {
        self.found
            .texts
            .entry(node.clone())
            .or_default()
            .extend(texts);
    }

    fn link(&mut self, used: impl IntoIterator<Item = Node>, user: &Node) {
        self.found
            .links
            .push((used.into_iter().collect(), user.clone()));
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

    /// The repository that holds the file of an extension or a rule. An empty name is this one.
    fn host(&self, apparent: &str) -> RepoName {
        if apparent.is_empty() {
            self.place.repo.name
        } else {
            self.repo(apparent)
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
            // It overrides a module that has releases, which others may depend on.
            let is_released = dependency.version.contains(|it| ('1'..='9').contains(&it));
            if is_released && !repo.is_main() && self.place.is_local(repo) {
                self.found.shared.push((repo, Node::Modules));
            }
        }
        module
            .extensions
            .iter()
            .for_each(|used| self.extension(used));
        module
            .repo_rule_calls
            .iter()
            .for_each(|call| self.call(call));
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
        let host = self.host(&used.host);
        let home = self.place.workspace.local(host);
        let file = home.as_ref().map_or_else(
            || Label::new(host, "", &used.file),
            |it| it.label_of(&used.file),
        );
        let node = Node::Extension(file.clone(), used.name.as_str().into());
        let replaced = used
            .replaced
            .iter()
            .map(|(ours, theirs)| format!("{theirs} = {}", &**ours));
        self.declare(&node, used.tags.iter().cloned().chain(replaced));
        for tag in &used.tags {
            let named = self.finder().in_call(tag, self.place);
            // A manifest brings its lock file.
            let companions: Vec<_> = named
                .iter()
                .filter(|_| home.is_none())
                .filter_map(with_any_extension)
                .collect();
            self.link(named.into_iter().chain(companions), &node);
        }
        let manifests = MANIFESTS
            .iter()
            .filter(|(name, _)| *name == used.name)
            .flat_map(|(_, files)| *files);
        self.link(manifests.map(|name| Node::AnyFile(name)), &node);
        for (apparent, _) in &used.replaced {
            let repo = self.repo(apparent);
            self.link([Node::Repo(repo)], &node);
            self.found
                .shared
                .extend(self.place.is_local(repo).then(|| (repo, node.clone())));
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
            self.link(
                used.into_iter().chain(fetches.then_some(Node::Archives)),
                &node,
            );
        } else if !SELF_CONTAINED.contains(&used.name.as_str()) {
            self.link([node], &Node::Modules);
        }
    }

    fn call(&mut self, call: &RepoRuleCall) {
        let (workspace, name) = (self.place.workspace, self.repo(&call.name));
        let node = Node::Repo(name);
        self.declare(&node, [format!("{:?} {}", call.file, call.text)]);
        self.link([node.clone()], &Node::Archives);
        if self.place.is_local(name) {
            return;
        }
        self.link(self.finder().in_call(&call.text, self.place), &node);
        let is_fetched = ["url", "remote"]
            .iter()
            .any(|word| call.text.contains(word));
        let is_bare = ["_file", "_jar"].iter().any(|end| call.rule.ends_with(end))
            || call.text.contains("build_file");
        let kind = if is_fetched && !is_bare {
            &mut self.found.archives
        } else {
            &mut self.found.described
        };
        kind.insert(node.clone());
        let Some(file) = call.file.as_ref().and_then(|text| self.place.label(text)) else {
            return;
        };
        let host = file.repo();
        if let Some(home) = workspace.local(host) {
            // Its code may make labels of the strings.
            let place = Place::root(workspace, &home);
            self.link(self.finder().in_call(&call.text, place), &node);
            self.link(self.finder().by_code(&file, &call.rule), &node);
            return;
        }
        self.link([Node::Repo(host)], &node);
        // In a WORKSPACE file it may be a macro that declares other repositories and toolchains.
        if !host.is_bazel_tools() && workspace.legacy_file.is_some() {
            self.link([node], &Node::Modules);
        }
    }

    /// The macros of other repositories, and the statements that failed, may declare anything.
    fn unseen_calls(&mut self, file: &Label) {
        let loaded = self.code.with_loads(file);
        let hosts = loaded
            .iter()
            .map(Label::repo)
            .filter(|repo| !repo.is_bazel_tools() && !self.place.is_local(*repo));
        self.link(
            hosts.map(Node::Repo).collect::<BTreeSet<_>>(),
            &Node::Modules,
        );
        let Some(index) = self.code.of(file) else {
            return;
        };
        let failed = &self.place.workspace.legacy.failed_lines;
        for statement in index
            .statements
            .iter()
            .filter(|it| failed.contains(it.lines.start()))
        {
            self.declare(&Node::Outside, [statement.digest.to_string()]);
            let mut used: Vec<_> = statement
                .strings()
                .flat_map(|text| self.finder().by_string(text, self.place))
                .collect();
            for name in statement
                .uses()
                .filter(|name| !index.global(name).is_empty())
            {
                used.extend(self.finder().by_code(file, name));
            }
            self.link(used, &Node::Outside);
        }
    }
}

fn with_any_extension(node: &Node) -> Option<Node> {
    let Node::Target(file) = node else {
        return None;
    };
    let (stem, _) = file.name().rsplit_once('.')?;
    Some(Node::LabelPrefix(Label::new(
        file.repo(),
        file.package(),
        &format!("{stem}."),
    )))
}
