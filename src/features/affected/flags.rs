//! What Bazel's flags name, in the rc files under any config, or on a build's command line.

use super::labels::{is_dangling, with_actuals};
use super::mentions::Place;
use super::node::Node;
use super::reverse_deps::Links;
use crate::base::files::{normalised, text_of};
use crate::base::label::Label;
use crate::base::pattern::Pattern;
use crate::graph::Graph;

/// A flag with one of these in its name has a value that looks like a label, but is no dependency.
const UNRELATED: [&str; 7] = [
    "vendor_dir",
    "filter",
    "per_file_",
    "deleted_packages",
    "override_",
    "inject_repository",
    "flag_alias",
];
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
            _ if setting.is_none() && UNRELATED.iter().any(|part| name.contains(part)) => {}
            _ => {
                let users = match &setting {
                    Some(flag) if workspace.repo(flag.repo()).is_some() => {
                        let flags = with_actuals(graph, vec![flag.clone()]);
                        flags.into_iter().map(Node::Target).collect()
                    }
                    _ => vec![Node::Everything],
                };
                let words = value.split([',', ' ', '=']);
                let used = words.flat_map(|word| named_by(word, place));
                let short = items.filter_map(|item| without_slashes(item, graph));
                let used: Vec<_> = used.chain(short).collect();
                for user in users {
                    named.links.link(used.clone(), user);
                }
            }
        }
        settings.extend(setting);
    }
    // Bazel does not start if a flag is missing.
    settings.retain(|it| workspace.repo(it.repo()).is_some());
    for flag in settings {
        let chain = with_actuals(graph, vec![flag]);
        if chain.iter().any(|it| is_dangling(graph, it)) {
            (named.links).link(chain.into_iter().map(Node::Target), Node::Everything);
        }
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

/// The label, aspect or file that a word of a flag names, such as a script for the workspace's status.
fn named_by(word: &str, place: Place) -> Vec<Node> {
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
        let code = Node::Code(file.clone(), name.into());
        return vec![
            Node::Repo(file.repo()),
            code,
            Node::Spelled(file, name.into()),
        ];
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
    let text = text.strip_prefix("file://").unwrap_or(text);
    let path = normalised(root.join(text.rsplit("%workspace%/").next()?));
    // A folder around the workspace, such as `/tmp`, is named for something else in it.
    (!root.starts_with(&path)).then(|| Node::Path(path.as_str().into()))
}
