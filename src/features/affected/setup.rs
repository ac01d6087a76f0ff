//! Finds the seeds of changes to the workspace's set-up: rc files, repositories and the lock file.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde_json::Value;

use super::Seeder;
use super::node::Node;
use super::reverse_deps::Seed;
use super::toolchains::reregistered;
use crate::base::diagnostic::Result;
use crate::base::label::Label;
use crate::base::paths::{Slashed, normalised};
use crate::base::tree::changes::{Change, Changes};
use crate::graph::Graph;
use crate::graph::change::{Comparison, change_to_repositories, setup_change};
use crate::graph::soundness::faults_of_setup;
use crate::workspace::glob::matches_path;
use crate::workspace::modules::LOCK_FILE;
use crate::workspace::{ROOT_MARKERS, SETTINGS_FILE, Workspace};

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
    // A folder stands for all that is in it.
    let is_match = |glob: &String| {
        let outside = Utf8Path::new(glob)
            .iter()
            .take_while(|it| *it == "..")
            .count();
        let start = workspace.root.ancestors().nth(outside);
        let Some(inside) = start.and_then(|it| file.strip_prefix(it).ok()) else {
            return false;
        };
        let segments = glob.trim_start_matches("./").trim_matches('/').split('/');
        let segments: Vec<_> = segments.skip(outside).chain(["**"]).collect();
        matches_path(&segments, &inside.iter().collect::<Vec<_>>())
    };
    globs.iter().any(is_match)
}

/// Why everything is affected, if a change to one file has that effect. `files` are further files
/// that affect everything.
pub(super) fn everything(comparison: &Comparison, files: &[String]) -> Option<String> {
    let changes = comparison.changes;
    let after = comparison.after.workspace;
    let change_of = |file: &str| changes.of_file(normalised(after.root.child(file)).as_str());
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
    let Some(before) = comparison.before.map(|graph| graph.workspace) else {
        return setup_change(comparison.after, &own_changes(after, changes)).map(Change::to_string);
    };
    if faults_of_setup(after) > faults_of_setup(before) {
        let (_, first) = changes.iter().next()?;
        let change = comparison.setup_change.unwrap_or(first);
        return Some(format!(
            "{change}, and the workspace's repositories fail to load"
        ));
    }
    let mut rc_files = after.rc.files.iter().chain(&before.rc.files);
    let rc_change = rc_files.find_map(|file| change_of(file));
    // The workspace's names are in the runfiles of every test.
    let identity = |it: &Workspace| {
        let names = (it.name.get(), &it.module.name, &it.module.repo_name);
        format!("{:?}", (it.bzlmod, it.legacy_file, names))
    };
    let cause = (rc_change.filter(|_| !before.rc.agrees_with(&after.rc)))
        .or(change_to_repositories(after, changes).filter(|_| identity(before) != identity(after)));
    cause.map(Change::to_string)
}

/// The changes, less those to bzlgen's settings, to the lock file, and to the set-up of another
/// project that happens to lie in the checkout.
fn own_changes(workspace: &Workspace, changes: &Changes) -> Changes {
    let mut own = Changes::default();
    for (path, change) in changes.iter() {
        let name = path.file_name().unwrap_or_default();
        let is_marker = ROOT_MARKERS.contains(&name) || GLOBAL_FILES.contains(&name);
        let is_at_a_root = path.parent().is_some_and(|it| workspace.is_local_root(it));
        if ![LOCK_FILE, SETTINGS_FILE].contains(&name) && (!is_marker || is_at_a_root) {
            own.add(path, change.edit, &change.shown);
        }
    }
    own
}

/// The calls that decide which modules there are, and the WORKSPACE calls that did not run.
fn unobserved_calls(workspace: &Workspace, counts_modules: bool) -> Vec<String> {
    let mut calls = workspace.legacy.declared.resolution.clone();
    for repo in workspace.local_repos() {
        match workspace.module_file(&repo) {
            Ok(module) => {
                let is_compared = |it: &String| !counts_modules && !it.starts_with("flag_alias");
                calls.extend(module.resolution.into_iter().filter(|it| !is_compared(it)));
            }
            Err(error) => calls.push(error.message().to_owned()),
        }
    }
    calls
}

/// The extensions of other modules that the local modules use.
fn extensions_in_use(workspace: &Workspace) -> BTreeSet<String> {
    let repos = workspace.local_repos();
    let all = repos.iter().flat_map(|it| workspace.extensions_of(it.name));
    let shared = all.filter(|it| !it.file.repo().is_main());
    shared.map(|it| it.id()).collect()
}

impl Seeder<'_> {
    /// Seeds the repositories and extensions that differ.
    pub(super) fn repositories(self) -> Vec<Seed> {
        let comparison = self.comparison;
        let workspace = comparison.after.workspace;
        let mut seeds = Vec::new();
        for node in self.deps.reverse.needed() {
            let change = match node {
                Node::Repo(name) => {
                    let change = comparison.change_to_repo(*name);
                    // The empty path is the repository's own folder, which changes with a submodule.
                    let mut paths = ["", "REPO.bazel", ".bazelignore"].iter();
                    let repo = workspace.local(*name).filter(|_| !name.is_main());
                    let edit = paths
                        .find_map(|it| comparison.changes.of_file(&repo.as_ref()?.full_path(it)?));
                    (change.filter(|it| it.earlier.is_none()).map(|it| it.cause)).or(edit.cloned())
                }
                Node::Within(name) => workspace.known(*name).and_then(|repo| {
                    let change = comparison.change_to_repo(*name).map(|it| it.cause);
                    change.or_else(|| self.change_within(&repo))
                }),
                Node::Recipe(name) => comparison.change_to_recipe(*name),
                Node::Extension(host, prefix) => {
                    let extension = workspace.extension(*host, prefix);
                    extension.and_then(|it| comparison.change_to_extension(&it))
                }
                _ => None,
            };
            seeds.extend(change.map(|change| Seed::new(node.clone(), change)));
        }
        seeds
    }

    /// Seeds what the files that declare repositories say otherwise, apart from the repositories.
    pub(super) fn declarations(self) -> Result<Vec<Seed>> {
        let comparison = self.comparison;
        let mut registered = self.deps.registered.iter();
        let of_toolchains = registered.find_map(|it| comparison.change_to_repo(it.package.repo));
        let change = (comparison.setup_change.cloned()).or(of_toolchains.map(|it| it.cause));
        let (Some(before), Some(change)) = (comparison.before, change) else {
            return Ok(Vec::new());
        };
        let sides = [before, comparison.after];
        let [old, new] = sides.map(|graph| graph.workspace);
        let mut seeds = Vec::new();
        let mut seed = |node, what| seeds.push(Seed::new(node, format!("{change}, and {what}")));
        let counts_modules = old.resolution.is_none() || new.resolution.is_none();
        if unobserved_calls(old, counts_modules) != unobserved_calls(new, counts_modules) {
            seed(Node::Modules, "asks for other modules");
        }
        // An absent module may use an extension too, and would see the tags that are gone.
        if counts_modules && !extensions_in_use(old).is_subset(&extensions_in_use(new)) {
            seed(Node::Modules, "no longer uses an extension");
        }
        let [old_binds, new_binds] = [old, new].map(|it| &it.legacy.declared.binds);
        for name in old_binds.keys().chain(new_binds.keys()) {
            if old_binds.get(name) != new_binds.get(name) {
                seed(
                    Node::Target(Label::main("external", name)),
                    "binds it otherwise",
                );
            }
        }
        let mut needed = self.deps.reverse.needed();
        let has_modules = needed.any(|it| *it == Node::ToolchainsOfModules);
        for node in reregistered(sides, has_modules)? {
            seed(node, "registers other toolchains or platforms");
        }
        Ok(seeds)
    }

    /// In the lock file, a changed entry of an extension reaches that extension. The other entries
    /// reach every module, unless the modules themselves are compared.
    pub(super) fn lock_file(self) -> Vec<Seed> {
        let Comparison { changes, after, .. } = *self.comparison;
        let change = changes.of_file(after.workspace.root.child(LOCK_FILE).as_str());
        let Some(change) = change.filter(|_| after.workspace.bzlmod) else {
            return Vec::new();
        };
        let read = |side: &Graph| -> Option<Value> {
            let bytes = side.workspace.main.read(LOCK_FILE);
            bytes.map_or(Some(Value::Null), |it| serde_json::from_slice(&it).ok())
        };
        let before = self.comparison.before;
        let Some([old, new]) = before.and_then(|it| Some([read(it)?, read(after)?])) else {
            return vec![Seed::new(Node::Sources, change)];
        };
        let mut differing = BTreeSet::new();
        for table in ["moduleExtensions", "facts"] {
            let ids = [&old, &new]
                .map(|lock| lock[table].as_object())
                .into_iter()
                .flatten();
            let ids = ids.flat_map(|entries| entries.keys());
            let ids = ids.filter(|id| old[table][id] != new[table][id]);
            differing.extend(ids.map(|id| id.trim_start_matches('@')));
        }
        let mut seeds = Vec::new();
        for node in self.deps.reverse.needed() {
            if let Node::Extension(host, prefix) = node
                && let Some(extension) = after.workspace.extension(*host, prefix)
                && differing.remove(extension.id().trim_start_matches('@'))
            {
                seeds.push(Seed::new(node.clone(), change));
            }
        }
        let is_resolved = before
            .iter()
            .chain([&after])
            .all(|it| it.workspace.resolution.is_some());
        let rest = |lock: &Value| {
            let mut tables = lock.as_object().cloned().unwrap_or_default();
            tables.retain(|name, _| name != "moduleExtensions" && name != "facts");
            tables
        };
        // An absent module may use an extension that no local one does.
        differing.retain(|id| !id.starts_with("//"));
        if !is_resolved && (!differing.is_empty() || rest(&old) != rest(&new)) {
            seeds.push(Seed::new(Node::Modules, change));
        }
        seeds
    }
}
