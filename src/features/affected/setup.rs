//! Changes to how the whole workspace is set up.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde_json::Value;

use super::dependencies::Dependencies;
use super::repositories::Declarations;
use super::reverse_deps::{Node, Seed};
use super::view::View;
use crate::base::diagnostic::Result;
use crate::base::label::Label;
use crate::base::tree::changes::{Change, Changes, Edit};
use crate::graph::change::change_to_repositories;
use crate::workspace::glob::matches_path;
use crate::workspace::{ROOT_MARKERS, Workspace};

/// Files that can change any build, in ways that loading does not show.
const GLOBAL_FILES: [&str; 8] = [
    ".bazelignore",
    ".bazeliskrc",
    ".bazelversion",
    "PROJECT.scl",
    "REPO.bazel",
    "platform_mappings",
    "tools/bazel",
    "tools/build_rules/prelude_bazel",
];
const LOCK_FILE: &str = "MODULE.bazel.lock";

fn change_of<'c>(workspace: &Workspace, changes: &'c Changes, file: &str) -> Option<&'c Change> {
    changes.of_file(workspace.root.join(file).as_str())
}

pub(super) fn matches(globs: &[String], workspace: &Workspace, file: &Utf8Path) -> bool {
    let Ok(inside) = file.strip_prefix(&workspace.root) else {
        return false;
    };
    let names: Vec<_> = inside.iter().collect();
    // A folder stands for all that is in it.
    let is_match = |glob: &String| {
        let segments = glob.trim_start_matches("./").trim_matches('/').split('/');
        matches_path(&segments.chain(["**"]).collect::<Vec<_>>(), &names)
    };
    globs.iter().any(is_match)
}

/// Why everything is affected, if a file says so. `files` are further ones that would.
pub(super) fn everything(
    after: &Workspace,
    before: Option<&Workspace>,
    changes: &Changes,
    files: &[String],
) -> Option<String> {
    let mut global = GLOBAL_FILES
        .into_iter()
        .chain(files.iter().map(String::as_str));
    if let Some(change) = global.find_map(|file| change_of(after, changes, file)) {
        return Some(change.to_string());
    }
    let globs = &after.settings.affected.everything;
    if let Some((_, change)) = changes.iter().find(|(path, _)| matches(globs, after, path)) {
        return Some(format!(
            "{change}, and bzlgen.toml says that it affects everything"
        ));
    }
    let rc_change = after
        .rc_files
        .iter()
        .find_map(|file| change_of(after, changes, file));
    let Some(before) = before else {
        return rc_change.map(ToString::to_string);
    };
    let has_same_flags =
        matches!((&before.rc, &after.rc), (Some(old), Some(new)) if old.agrees_with(new));
    let has_same_system = (before.bzlmod, before.legacy_file, before.name.get())
        == (after.bzlmod, after.legacy_file, after.name.get());
    let cause = rc_change
        .filter(|_| !has_same_flags)
        .or(change_to_repositories(after, changes).filter(|_| !has_same_system));
    cause.map(ToString::to_string)
}

/// The repositories, extensions, toolchains and platforms that are declared otherwise.
pub(super) fn redeclared(
    after: &View,
    before: Option<&View>,
    deps: &Dependencies,
    changes: &Changes,
) -> Result<Vec<Seed>> {
    let workspace = after.graph.workspace;
    let mut seeds = relocked(workspace, before, deps, changes);
    for repo in workspace
        .local_repos()
        .iter()
        .filter(|repo| !repo.name.is_main())
    {
        let change_to = |file| changes.of_file(&repo.full_path(file)?);
        // A submodule, or what `REPO.bazel` says of all its packages.
        let whole = ["", "REPO.bazel", ".bazelignore"]
            .into_iter()
            .find_map(change_to);
        let node = Node::Repo(repo.name);
        seeds.extend(whole.map(|change| Seed::new(node, change)));
    }
    let replaced = || {
        changes
            .iter()
            .map(|(_, change)| change)
            .find(|it| it.edit == Edit::Replaced)
    };
    let Some(before) = before else {
        // A file of another project that happens to lie in the checkout declares nothing.
        let mut own = Changes::default();
        let is_own = |path: &Utf8Path| {
            let is_root = |folder: &Utf8Path| {
                workspace
                    .local_repos()
                    .iter()
                    .any(|it| it.folder.as_deref() == Some(folder))
            };
            !ROOT_MARKERS.contains(&path.file_name().unwrap_or_default())
                || path.parent().is_some_and(is_root)
        };
        changes
            .iter()
            .filter(|(path, _)| is_own(path))
            .for_each(|(path, it)| own.add(path, it.edit, &it.shown));
        seeds.extend(
            change_to_repositories(workspace, &own)
                .map(|change| Seed::new(Node::Everything, change)),
        );
        return Ok(seeds);
    };
    let Some(change) = change_to_repositories(workspace, changes).or_else(replaced) else {
        return Ok(seeds);
    };
    let (old, new) = (Declarations::read(&before.graph.code), &deps.declarations);
    for node in old
        .texts
        .keys()
        .chain(new.texts.keys())
        .collect::<BTreeSet<_>>()
    {
        if old.texts.get(node) != new.texts.get(node) {
            seeds.push(Seed::new(
                node.clone(),
                format!("{change}, and declares it otherwise"),
            ));
        }
    }
    if old.platforms != new.platforms {
        seeds.push(Seed::new(
            Node::Everything,
            format!("{change}, and registers other platforms"),
        ));
    }
    let cause = format!("{change}, and registers other toolchains");
    for (view, text) in reregistered([(before, &old.toolchains), (after, &new.toolchains)]) {
        for node in view.registered(text)? {
            seeds.extend(
                types_of(view, &node)
                    .into_iter()
                    .map(|it| Seed::new(it, &cause)),
            );
        }
    }
    Ok(seeds)
}

/// What only one side registers, or all of it if the rest is in another order.
fn reregistered<T: Copy>([(before, old), (after, new)]: [(T, &[String]); 2]) -> Vec<(T, &String)> {
    let is_reordered = !old
        .iter()
        .filter(|it| new.contains(it))
        .eq(new.iter().filter(|it| old.contains(it)));
    let removed = old
        .iter()
        .filter(|it| is_reordered || !new.contains(it))
        .map(|it| (before, it));
    removed
        .chain(
            new.iter()
                .filter(|it| !old.contains(it))
                .map(|it| (after, it)),
        )
        .collect()
}

fn types_of(view: &View, registered: &Node) -> Vec<Node> {
    let of_label = |label: &Label| {
        let package = view.graph.package(&label.package_id()).ok()?;
        match package.rule(label.name()) {
            Some(rule) if rule.kind() == "toolchain" => {
                Some(view.read(&package, |it| it.toolchain_types(rule)))
            }
            Some(rule) if rule.kind() == "platform" => Some(Vec::new()),
            None if matches!(registered, Node::Package(_)) => Some(Vec::new()),
            _ => None,
        }
    };
    let types = match registered {
        Node::Target(label) | Node::Package(label) => of_label(label),
        _ => None,
    };
    types.unwrap_or(vec![Node::Toolchains])
}

/// A changed entry of one extension reaches that. Any other change reaches every module.
fn relocked(
    workspace: &Workspace,
    before: Option<&View>,
    deps: &Dependencies,
    changes: &Changes,
) -> Vec<Seed> {
    let Some(change) = change_of(workspace, changes, LOCK_FILE).filter(|_| workspace.bzlmod) else {
        return Vec::new();
    };
    let read =
        |side: &Workspace| serde_json::from_slice::<Value>(&side.main.read(LOCK_FILE).ok()?).ok();
    let Some(mut both) = before.and_then(|it| Some([read(it.graph.workspace)?, read(workspace)?]))
    else {
        return vec![Seed::new(Node::Outside, change)];
    };
    let mut seeds = Vec::new();
    for node in deps.declarations.texts.keys() {
        let Node::Extension(file, name) = node else {
            continue;
        };
        let host = file.repo().canonical();
        let is_its = |key: &String| {
            let repo = key.trim_start_matches('@').split("//").next();
            repo == Some(host) && key.split('%').nth(1) == Some(name)
        };
        let [old, new] = both.each_mut().map(|lock| {
            let entries = lock.get_mut("moduleExtensions")?.as_object_mut()?;
            let key = entries.keys().find(|key| is_its(key))?.clone();
            entries.remove(&key)
        });
        seeds.extend((old != new).then(|| Seed::new(node.clone(), change)));
    }
    seeds.extend((both[0] != both[1]).then(|| Seed::new(Node::Modules, change)));
    seeds
}
