//! Links each type of toolchain to the toolchains of that type, and finds the changes to their order.

use std::collections::BTreeSet;

use super::node::Node;
use super::reverse_deps::Links;
use super::walk::Walk;
use crate::base::diagnostic::Result;
use crate::base::label::Label;
use crate::base::pattern::{Pattern, Scope};
use crate::base::repo_name::RepoName;
use crate::graph::Graph;
use crate::model::{AttrValue, Rule};
use crate::workspace::{ModuleFile, Registration, Workspace};

/// The folders of `@bazel_tools` that come with Bazel and use no other module.
const BAZELS_OWN: [&str; 3] = ["tools/allowlists", "tools/genrule", "tools/test"];

pub(super) fn is_bazels_own(label: &Label) -> bool {
    label.repo().is_bazel_tools() && BAZELS_OWN.iter().any(|it| label.package().starts_with(it))
}

/// One registered target, with the nodes that a change to it reaches.
#[derive(PartialEq)]
pub(super) struct Registered {
    node: Node,
    /// The toolchain's types. If they cannot be read, this has the node for all types.
    types: Vec<Node>,
}

/// The nodes that a change to a `toolchain` target reaches: its type, and each alias of that.
pub(super) fn types_of(graph: &Graph, toolchain: &Rule) -> Vec<Node> {
    let is_unknown = (toolchain.attr("toolchain_type")).is_some_and(AttrValue::has_unknown);
    let mut types = Vec::from_iter(is_unknown.then_some(Node::UnseenToolchains));
    for label in graph.with_actuals(toolchain.labels("toolchain_type")) {
        if is_bazels_own(&label) {
            types.push(Node::Everything);
        } else if graph.package(&label.package_id()).is_err() {
            // The type may be an alias of any other.
            types.push(Node::ToolchainsOfModules);
        }
        types.extend((!label.repo().is_main()).then_some(Node::ExternalTypes));
        types.push(Node::Target(label));
    }
    types
}

/// The patterns that some modules register, in Bazel's order.
fn patterns(
    workspace: &Workspace,
    modules: &[RepoName],
    list: fn(&ModuleFile) -> &Vec<Registration>,
) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    for &name in modules {
        let from = workspace.viewpoint(name);
        let module = workspace.module_file_of(name);
        let legacy = name.is_main().then_some(&workspace.legacy.declared);
        let files = module.as_deref().into_iter().chain(legacy);
        for text in files.flat_map(list).map(|it| &it.pattern) {
            let repo_named = |it: &str| match name {
                _ if name.is_main() || text.starts_with("@@") => workspace.repo_typed_as(it),
                _ => workspace.repo_seen_from(&from, it),
            };
            if let Ok(mut pattern) = Pattern::parse(text, "", |_| true, repo_named) {
                if !text.starts_with('@') {
                    pattern.package.repo = name;
                }
                patterns.push(pattern);
            }
        }
    }
    patterns
}

/// The local modules, and then the other modules that are at hand.
fn modules(workspace: &Workspace) -> [Vec<RepoName>; 2] {
    let is_local = |name: &RepoName| workspace.local(*name).is_some();
    let (local, others) = workspace.known_modules().into_iter().partition(is_local);
    [local, others]
}

/// The targets that some patterns register. Those of unknown type reach `unseen`.
fn expand(graph: &Graph, patterns: &[Pattern], unseen: &Node) -> Result<Vec<Registered>> {
    let mut all = Vec::new();
    let mut add = |node, types| all.push(Registered { node, types });
    for pattern in patterns {
        let id = &pattern.package;
        if graph.workspace.repo(id.repo).is_none() {
            let is_undeclared = graph.workspace.is_undeclared(id.repo);
            let user = if is_undeclared {
                &Node::Everything
            } else {
                unseen
            };
            add(Node::Repo(id.repo), vec![user.clone()]);
            continue;
        }
        // Bazel reads every registered target for any test, and stops at one that is broken.
        if let Scope::Target(name) = &pattern.scope
            && graph.is_broken(&id.label(name))
        {
            add(Node::Target(id.label(name)), vec![Node::Everything]);
        }
        let is_local = graph.workspace.local(id.repo).is_some();
        for (id, package) in graph.reach(std::slice::from_ref(pattern))? {
            let Ok(package) = package else {
                let user = if is_local { &Node::Everything } else { unseen };
                add(Node::any_target(&id), vec![user.clone()]);
                continue;
            };
            if package.may_hide_targets() {
                add(Node::any_target(&id), vec![unseen.clone()]);
            }
            // A repository that cannot be compared may have had toolchains of other types.
            add(Node::package(&id), vec![unseen.clone()]);
            for rule in package.rules.iter().filter(|it| pattern.matches(&it.label)) {
                let is_named = matches!(pattern.scope, Scope::Target(_));
                match rule.kind() {
                    "toolchain" if is_local && graph.is_broken(&rule.label) => {
                        add(Node::rule(rule), vec![Node::Everything]);
                    }
                    "toolchain" => add(Node::rule(rule), types_of(graph, rule)),
                    "platform" if *unseen != Node::Everything => {}
                    "alias" | "platform" => add(Node::rule(rule), vec![unseen.clone()]),
                    _ if is_named && !rule.is_unexpanded() => {
                        add(Node::rule(rule), vec![Node::Everything]);
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(all)
}

fn link(walk: &mut Walk, patterns: Vec<Pattern>, unseen: &Node) -> Result<()> {
    let mut links = Links::default();
    for Registered { node, types } in expand(walk.graph, &patterns, unseen)? {
        for user in types {
            links.link([node.clone()], user);
        }
    }
    walk.absorb(links);
    walk.deps.registered.extend(patterns);
    Ok(())
}

/// Links what the flags and the local modules register, and every module's execution platforms.
pub(super) fn link_registered(
    walk: &mut Walk,
    mut toolchains: Vec<Pattern>,
    mut platforms: Vec<Pattern>,
) -> Result<()> {
    let workspace = walk.graph.workspace;
    let [local, others] = modules(workspace);
    toolchains.extend(patterns(workspace, &local, |it| &it.toolchains));
    platforms.extend(patterns(workspace, &[local, others].concat(), |it| {
        &it.platforms
    }));
    link(walk, toolchains, &Node::UnseenToolchains)?;
    link(walk, platforms, &Node::Everything)
}

/// Links what the other modules register. That may fetch them, so it waits until it is needed.
pub(super) fn of_modules(walk: &mut Walk) -> Result<Vec<Node>> {
    let workspace = walk.graph.workspace;
    let [_, others] = modules(workspace);
    let toolchains = patterns(workspace, &others, |it| &it.toolchains);
    link(walk, toolchains, &Node::ToolchainsOfModules)?;
    Ok(vec![Node::Modules])
}

/// The nodes for the types whose registered toolchains differ, or come in another order.
pub(super) fn reregistered(sides: [&Graph; 2], counts_modules: bool) -> Result<Vec<Node>> {
    let lists = sides.map(|graph| {
        let workspace = graph.workspace;
        let [local, others] = modules(workspace);
        let own = patterns(workspace, &local, |it| &it.toolchains);
        let mut all = expand(graph, &own, &Node::UnseenToolchains)?;
        if counts_modules {
            let others = patterns(workspace, &others, |it| &it.toolchains);
            all.extend(expand(graph, &others, &Node::ToolchainsOfModules)?);
        }
        let platforms = patterns(workspace, &[local, others].concat(), |it| &it.platforms);
        all.extend(expand(graph, &platforms, &Node::Everything)?);
        Result::<_>::Ok(all)
    });
    let [old, new] = lists;
    let lists = [old?, new?];
    let types: BTreeSet<_> = lists.iter().flatten().flat_map(|it| &it.types).collect();
    let is_unseen = |it: &Node| matches!(it, Node::UnseenToolchains | Node::ToolchainsOfModules);
    let differs = |wanted: &&Node| {
        let [old, new] = lists.each_ref().map(|list| {
            let may_be_wanted = |it: &&Registered| {
                let is_rival = matches!(wanted, Node::Target(_)) && it.types.iter().any(is_unseen);
                it.types.contains(wanted) || is_rival
            };
            let all = list.iter().filter(may_be_wanted).map(|it| &it.node);
            // A package that loads on both sides is listed by its toolchains.
            all.filter(|it| !matches!(it, Node::Package(_)))
                .collect::<Vec<_>>()
        });
        old != new
    };
    Ok(types.into_iter().filter(differs).cloned().collect())
}
