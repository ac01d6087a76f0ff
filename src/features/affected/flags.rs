//! What Bazel's flags name, in the rc files under any config, or on a build's command line.

use super::mentions::Place;
use super::reverse_deps::{Node, ReverseDeps};
use crate::base::files::text_of;
use crate::base::label::Label;
use crate::base::tree::Kind;
use crate::workspace::Workspace;

/// A flag with one of these in its name has a value that looks like a label, but is no dependency.
const UNRELATED: [&str; 6] = [
    "filter",
    "per_file_",
    "deleted_packages",
    "override_",
    "inject_repository",
    "flag_alias",
];
/// Flags that name a folder from which Bazel takes repositories.
const FOLDERS: [&str; 3] = ["distdir", "registry", "vendor_dir"];

#[derive(Default)]
pub(super) struct Named {
    pub(super) links: ReverseDeps,
    pub(super) toolchains: Vec<String>,
    pub(super) platforms: Vec<String>,
    /// Targets without which Bazel does not start.
    pub(super) required: Vec<Label>,
}

pub(super) fn read(workspace: &Workspace, flags: &[(String, String)]) -> Named {
    let place = Place::root(workspace, &workspace.main);
    let mut named = Named::default();
    let aliases = flags.iter().filter(|(name, _)| name == "flag_alias");
    let aliases: Vec<_> = aliases
        .filter_map(|(_, value)| value.split_once('='))
        .collect();
    named
        .required
        .extend(aliases.iter().filter_map(|(_, flag)| place.label(flag)));
    for (name, value) in flags {
        let name = aliases
            .iter()
            .find(|(alias, _)| alias == name)
            .map_or(name.as_str(), |(_, flag)| flag);
        let setting = name
            .contains("//")
            .then(|| place.label(name.strip_prefix("no").unwrap_or(name)))
            .flatten();
        let items = || {
            value
                .split(',')
                .filter(|item| !item.is_empty())
                .map(str::to_owned)
        };
        match name {
            "extra_toolchains" => named.toolchains.extend(items()),
            "extra_execution_platforms" => named.platforms.extend(items()),
            _ if setting.is_none() && UNRELATED.iter().any(|part| name.contains(part)) => {}
            _ if FOLDERS.contains(&name) => {
                let folder = value.rsplit("%workspace%/").next().unwrap_or(value);
                named.links.link(place.path(folder), Node::External);
            }
            _ => {
                let user = match &setting {
                    Some(flag) if place.is_local(flag.repo()) => Node::Target(flag.clone()),
                    _ => Node::Everything,
                };
                let words = value.split([',', ' ', '=']);
                let used = words.filter_map(|word| named_by(word, place));
                named.links.link(used, user);
            }
        }
        named.required.extend(setting);
    }
    // These files name targets for every build, too.
    for file in ["platform_mappings", "REPO.bazel"] {
        let text = text_of(&workspace.main.read(file).unwrap_or_default());
        let words = text.split(|it: char| it.is_whitespace() || "=\"'".contains(it));
        let used = words.filter_map(|word| place.spelled(word));
        named.links.link(used, Node::Everything);
    }
    named
}

/// The label or file that a word of a flag names, such as the script of `--workspace_status_command`.
fn named_by(word: &str, place: Place) -> Option<Node> {
    let word = word.trim_matches(['"', '\'']);
    let path = word
        .rsplit("%workspace%/")
        .next()
        .unwrap_or(word)
        .trim_start_matches("./");
    let is_file = || place.repo.tree.kind(path) == Some(Kind::File) || path.contains('/');
    if word.contains("//") || word.starts_with(':') {
        place.spelled(word)
    } else {
        place.path(path).filter(|_| is_file())
    }
}
