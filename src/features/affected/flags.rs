//! What Bazel's flags name, in the rc files under any config, or on a build's command line.

use super::mentions::Place;
use super::reverse_deps::Node;
use super::uses::Links;
use crate::base::label::Label;
use crate::base::tree::Kind;
use crate::workspace::Workspace;

/// Parts of the names of flags whose values look like labels, and change no build through them.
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
    pub(super) links: Links,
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
                named
                    .links
                    .push((place.path(folder).into_iter().collect(), Node::Outside));
            }
            _ => {
                let user = match &setting {
                    Some(flag) if place.is_local(flag.repo()) => Node::Target(flag.clone()),
                    _ => Node::Everything,
                };
                let words = value.split([',', ' ', '=']);
                named.links.push((
                    words.filter_map(|word| named_by(word, place)).collect(),
                    user,
                ));
            }
        }
        named.required.extend(setting);
    }
    // These files name targets for every build, too.
    for file in ["platform_mappings", "REPO.bazel"] {
        let text =
            String::from_utf8_lossy(&workspace.main.read(file).unwrap_or_default()).into_owned();
        let words = text.split(|it: char| it.is_whitespace() || "=\"'".contains(it));
        named.links.push((
            words.filter_map(|word| place.spelled(word)).collect(),
            Node::Everything,
        ));
    }
    named
}

/// A label, or a file such as the script of `--workspace_status_command`.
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
