//! What Bazel's flags name, in the rc files under any config, or on a build's command line.

use super::mentions::Place;
use super::node::Node;
use super::reverse_deps::Links;
use crate::base::files::text_of;
use crate::base::label::Label;
use crate::base::paths::{Slashed, normalised, without_file_scheme};
use crate::base::pattern::Pattern;
use crate::graph::Graph;
use crate::model::Origin;

/// A flag with one of these in its name has a value that looks like a label, but is no dependency.
const UNRELATED: [&str; 5] = [
    "vendor_dir",
    "filter",
    "per_file_",
    "deleted_packages",
    "flag_alias",
];
/// A flag whose name ends so takes a word such as `errors`, which is no label even if a package has
/// that name.
const OF_WORDS: [&str; 6] = ["_env", "_mode", "cpu", "opt", "strategy", "test_output"];
/// Flags that name a folder or a file that decides where Bazel takes repositories from.
const SOURCES: [&str; 4] = [
    "distdir",
    "downloader_config",
    "experimental_downloader_config",
    "registry",
];

#[derive(Default)]
pub(super) struct Named {
    pub(super) links: Links,
    pub(super) toolchains: Vec<Pattern>,
    pub(super) platforms: Vec<Pattern>,
    pub(super) settings: Vec<Label>,
}

pub(super) fn read(graph: &Graph, flags: &[(String, String)]) -> Named {
    let workspace = graph.workspace;
    let place = Place::root(workspace, &workspace.main);
    let mut named = Named::default();
    let aliases = flags.iter().filter(|(name, _)| name == "flag_alias");
    let aliases: Vec<_> = aliases.filter_map(|(_, it)| it.split_once('=')).collect();
    let mut settings: Vec<_> = aliases.iter().filter_map(|it| place.label(it.1)).collect();
    for (name, value) in flags {
        let alias = aliases.iter().find(|(alias, _)| alias == name);
        let name = alias.map_or(name.as_str(), |(_, flag)| flag);
        let setting = place.label(name.strip_prefix("no").unwrap_or(name));
        let setting = setting.filter(|_| name.contains("//"));
        let items = value.split(',').filter(|item| !item.is_empty());
        let patterns = items
            .clone()
            .filter_map(|it| workspace.pattern(it, "").ok());
        match name {
            "extra_toolchains" => named.toolchains.extend(patterns),
            "extra_execution_platforms" => named.platforms.extend(patterns),
            "config" => {}
            _ if SOURCES.contains(&name) => named.links.link(path(value, place), Node::Sources),
            "inject_repository" | "override_module" | "override_repository" => {
                let folder = value.split_once('=').and_then(|it| path(it.1, place));
                // A folder that is in use is followed target by target.
                let locals = workspace.local_repos();
                let is_idle = |it: &Node| {
                    locals
                        .iter()
                        .all(|repo| *it != Node::Path(repo.root().as_str().into()))
                };
                named.links.link(folder.filter(is_idle), Node::Sources);
            }
            _ if setting.is_none() && UNRELATED.iter().any(|part| name.contains(part)) => {}
            _ => {
                let users = match &setting {
                    Some(flag) if workspace.repo(flag.repo()).is_some() => {
                        let flags = graph.with_actuals(vec![flag.clone()]);
                        flags.into_iter().map(Node::Target).collect()
                    }
                    _ => vec![Node::Everything],
                };
                let words = value.split([',', ' ', '=']);
                let used = words.flat_map(|word| named_by(word, place, graph));
                let takes_words = setting.is_none() && OF_WORDS.iter().any(|it| name.ends_with(it));
                let items = items.filter(|_| !takes_words);
                let short = items.filter_map(|item| without_slashes(item, graph));
                let used: Vec<_> = used.chain(short).collect();
                for user in users {
                    named.links.link(used.clone(), user);
                }
            }
        }
        settings.extend(setting);
    }
    // Bazel does not start if a flag is broken, or no longer takes its value.
    settings.retain(|it| workspace.repo(it.repo()).is_some());
    for flag in graph.with_actuals(settings) {
        let broken = graph.is_broken(&flag).then(|| Node::Target(flag.clone()));
        let definition = local_definition(graph, &flag);
        (named.links).link(broken.into_iter().chain(definition), Node::Everything);
        named.settings.push(flag);
    }
    // These files name targets for every build, too.
    let mappings = flags.iter().filter(|(name, _)| name == "platform_mappings");
    for file in mappings
        .map(|it| &*it.1)
        .chain(["platform_mappings", "REPO.bazel"])
    {
        let text = text_of(&workspace.main.read(file).unwrap_or_default());
        let words = text.split(|it: char| it.is_whitespace() || "=\"'".contains(it));
        let used = words.filter_map(|word| place.spelled(word));
        named.links.link(used, Node::Everything);
    }
    named
}

/// The code of the rule that declares a flag, if that code is in a local repository.
fn local_definition(graph: &Graph, flag: &Label) -> Option<Node> {
    let package = graph.package(&flag.package_id()).ok()?;
    let rule = package.rule(flag.name())?;
    let Origin::File(file) = &rule.class.origin else {
        return None;
    };
    graph.workspace.local(file.repo())?;
    Some(Node::Code(file.clone(), rule.kind().into()))
}

/// The label, aspect or file that a word of a flag names, such as a script for the workspace's status.
fn named_by(word: &str, place: Place, graph: &Graph) -> Vec<Node> {
    let word = word.trim_matches(['"', '\'']);
    if let Some((file, name)) = word.split_once(".bzl%") {
        let file = format!("{file}.bzl");
        let file = match file.starts_with(['@', '/', ':']) {
            _ if !file.contains(':') => Some(place.repo.label_of(file.trim_start_matches('/'))),
            true => place.label(&file),
            false => place.label(&format!("//{file}")),
        };
        let Some(file) = file else {
            return Vec::new();
        };
        let files = graph.code.with_loads(&file);
        let mut used: Vec<_> = files.iter().map(|it| Node::Repo(it.repo())).collect();
        used.push(Node::Code(file.clone(), name.into()));
        used.push(Node::Spelled(file, name.into()));
        return used;
    }
    let is_path = word.contains('/') || place.workspace.is_file(&Label::main("", word));
    let file = || path(word, place).filter(|_| is_path);
    Vec::from_iter(place.spelled(word).or_else(file))
}

/// Bazel reads `p:dev` and `p` in a flag as if they began with `//`.
fn without_slashes(item: &str, graph: &Graph) -> Option<Node> {
    let workspace = graph.workspace;
    let label = Place::root(workspace, &workspace.main).label(&format!("//{item}"))?;
    workspace.build_file(&label.package_id())?;
    let package = graph.package(&label.package_id());
    let may_be_meant = item.contains(':') || package.is_ok_and(|it| it.has_name(label.name()));
    may_be_meant.then_some(Node::Target(label))
}

/// The file or folder at a path that is absolute or starts from the workspace's root.
fn path(text: &str, place: Place) -> Option<Node> {
    let root = &place.workspace.root;
    let text = without_file_scheme(text);
    let path = normalised(root.child(text.rsplit("%workspace%/").next()?));
    // A folder around the workspace, such as `/tmp`, is named for something else in it.
    (!root.starts_with(&path)).then(|| Node::Path(path.as_str().into()))
}
