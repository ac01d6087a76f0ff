//! Finds the seeds of changes to the workspace's set-up: rc files, repositories and the lock file.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde_json::Value;

use super::Seeder;
use super::dependencies::registered;
use super::repositories::Declarations;
use super::reverse_deps::{Node, Seed};
use super::uses::toolchain_types;
use crate::base::diagnostic::Result;
use crate::base::files::normalised;
use crate::base::tree::changes::{Changes, Edit};
use crate::graph::Graph;
use crate::graph::change::{Comparison, change_to_repositories};
use crate::workspace::glob::matches_path;
use crate::workspace::modules::LOCK_FILE;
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

/// Whether one of the globs of `bzlgen.toml` matches `file`, which is an absolute path.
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

/// Why everything is affected, if a change to one file has that effect. `files` are further files
/// that affect everything.
pub(super) fn everything(comparison: &Comparison, files: &[String]) -> Option<String> {
    let changes = comparison.changes;
    let after = comparison.after.workspace;
    let change_of = |file: &str| changes.of_file(normalised(after.root.join(file)).as_str());
    let files = files.iter().map(String::as_str);
    if let Some(change) = GLOBAL_FILES.into_iter().chain(files).find_map(change_of) {
        return Some(change.to_string());
    }
    let globs = &after.settings.affected.everything;
    if let Some((_, change)) = changes.iter().find(|(path, _)| matches(globs, after, path)) {
        return Some(format!(
            "{change}, and bzlgen.toml says that it affects everything"
        ));
    }
    let rc_change = after.rc.files.iter().find_map(|file| change_of(file));
    let Some(before) = comparison.before.map(|graph| graph.workspace) else {
        return rc_change.map(ToString::to_string);
    };
    let has_same_flags = before.rc.agrees_with(&after.rc);
    let has_same_system = (before.bzlmod, before.legacy_file, before.name.get())
        == (after.bzlmod, after.legacy_file, after.name.get());
    let cause = rc_change
        .filter(|_| !has_same_flags)
        .or(change_to_repositories(after, changes).filter(|_| !has_same_system));
    cause.map(ToString::to_string)
}

impl Seeder<'_> {
    /// Seeds the repositories, extensions, toolchains and platforms whose declarations differ.
    pub(super) fn repositories(self) -> Result<Vec<Seed>> {
        let Comparison { changes, after, .. } = *self.comparison;
        let workspace = after.workspace;
        let repos = workspace.local_repos();
        let mut seeds = Vec::new();
        for repo in repos.iter().filter(|repo| !repo.name.is_main()) {
            // The empty path is the repository's own folder, which changes with a submodule.
            let mut paths = ["", "REPO.bazel", ".bazelignore"].iter();
            let change = paths.find_map(|path| changes.of_file(&repo.full_path(path)?));
            seeds.extend(change.map(|change| Seed::new(Node::Repo(repo.name), change)));
        }
        for repo in workspace.made_repos() {
            let change = self.comparison.change_behind_repo(repo);
            seeds.extend(change.map(|change| Seed::new(Node::Repo(repo), change)));
        }
        let Some(before) = self.comparison.before else {
            // A file of another project that happens to lie in the checkout declares nothing.
            let mut own = Changes::default();
            for (path, change) in changes.iter() {
                let is_marker = ROOT_MARKERS.contains(&path.file_name().unwrap_or_default());
                if !is_marker || repos.iter().any(|it| it.folder.as_deref() == path.parent()) {
                    own.add(path, change.edit, &change.shown);
                }
            }
            let change = change_to_repositories(workspace, &own);
            seeds.extend(change.map(|change| Seed::new(Node::Everything, change)));
            return Ok(seeds);
        };
        let mut all = changes.iter().map(|(_, change)| change);
        let replaced = || all.find(|it| it.edit == Edit::Replaced);
        let Some(change) = change_to_repositories(workspace, changes).or_else(replaced) else {
            return Ok(seeds);
        };
        let mut seed = |node, what| seeds.push(Seed::new(node, format!("{change}, and {what}")));
        let old = Declarations::read(&before.code);
        let new = &self.deps.declarations;
        let nodes: BTreeSet<_> = old.texts.keys().chain(new.texts.keys()).collect();
        for node in nodes {
            if old.texts.get(node) != new.texts.get(node) {
                seed(node.clone(), "declares it otherwise");
            }
        }
        if old.platforms != new.platforms {
            seed(Node::Everything, "registers other platforms");
        }
        let [removed, added] = reregistered(&old.toolchains, &new.toolchains);
        for (graph, patterns) in [(before, removed), (after, added)] {
            for pattern in patterns {
                let nodes = registered(graph, pattern)?;
                for node in nodes.iter().flat_map(|it| types_of(graph, it)) {
                    seed(node, "registers other toolchains");
                }
            }
        }
        Ok(seeds)
    }

    /// In the lock file, a changed entry of an extension reaches that extension. Any other change
    /// reaches every module.
    pub(super) fn lock_file(self) -> Vec<Seed> {
        let Comparison { changes, after, .. } = *self.comparison;
        let change = changes.of_file(after.workspace.root.join(LOCK_FILE).as_str());
        let Some(change) = change.filter(|_| after.workspace.bzlmod) else {
            return Vec::new();
        };
        let read = |side: &Graph| -> Option<Value> {
            serde_json::from_slice(&side.workspace.main.read(LOCK_FILE).ok()?).ok()
        };
        let before = self.comparison.before;
        let Some(mut both) = before.and_then(|it| Some([read(it)?, read(after)?])) else {
            return vec![Seed::new(Node::External, change)];
        };
        let mut seeds = Vec::new();
        for node in self.deps.declarations.texts.keys() {
            let Node::Extension(file, name) = node else {
                continue;
            };
            let is_its_key = |key: &&String| {
                let repo = key.trim_start_matches('@').split("//").next();
                repo == Some(file.repo().canonical()) && key.split('%').nth(1) == Some(name)
            };
            let [old, new] = both.each_mut().map(|lock| {
                let entries = lock.get_mut("moduleExtensions")?.as_object_mut()?;
                let key = entries.keys().find(is_its_key)?.clone();
                entries.remove(&key)
            });
            seeds.extend((old != new).then(|| Seed::new(node.clone(), change)));
        }
        seeds.extend((both[0] != both[1]).then(|| Seed::new(Node::Modules, change)));
        seeds
    }
}

/// The removed and the added patterns of toolchains. The order decides which toolchain wins, so if
/// it differs, every old pattern counts as removed.
fn reregistered<'a>(old: &'a [String], new: &'a [String]) -> [Vec<&'a String>; 2] {
    let (kept_old, removed): (Vec<_>, _) = old.iter().partition(|it| new.contains(it));
    let (kept_new, added): (Vec<_>, _) = new.iter().partition(|it| old.contains(it));
    if kept_old == kept_new {
        [removed, added]
    } else {
        [old.iter().collect(), added]
    }
}

/// The toolchain types that a registered node serves, which are all types if that cannot be told.
fn types_of(graph: &Graph, registered: &Node) -> Vec<Node> {
    if let Node::Target(label) | Node::Package(label) = registered
        && let Ok(package) = graph.package(&label.package_id())
    {
        match package.rule(label.name()) {
            Some(rule) if rule.kind() == "toolchain" => return toolchain_types(graph, rule),
            Some(rule) if rule.kind() == "platform" => return Vec::new(),
            None if matches!(registered, Node::Package(_)) => return Vec::new(),
            _ => {}
        }
    }
    vec![Node::Toolchains]
}
