//! Seeds the nodes that stand for a changed file, and accounts for the files that none uses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use camino::Utf8Path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Seeder;
use super::node::Node;
use super::packages::is_build_file;
use super::reverse_deps::Seed;
use crate::base::label::{Label, PackageId};
use crate::base::paths::{Slashed, normalised};
use crate::base::tree::changes::{Change, Edit};
use crate::graph::Graph;
use crate::graph::change::{is_read_by_bazel, is_starlark};
use crate::workspace::Repo;
use crate::workspace::glob::{fixed_start, matches, matches_path};

/// The files that no build is taken to read unless something names them.
#[rustfmt::skip]
const EXEMPT: [&str; 33] = [
    "**/*.md", "**/*.markdown", "**/*.rst", "**/*.adoc",
    "**/AUTHORS*", "**/CHANGELOG*", "**/CODEOWNERS", "**/CONTRIBUT*", "**/README*",
    "**/COPYING*", "**/LICENCE*", "**/LICENSE*", "**/NOTICE*",
    "**/doc*/**/*.gif", "**/doc*/**/*.html", "**/doc*/**/*.jpg", "**/doc*/**/*.pdf",
    "**/doc*/**/*.png", "**/doc*/**/*.svg", "**/doc/**/*.txt", "**/docs/**/*.txt",
    "**/.azure-pipelines/**", "**/.bazelci/**", "**/.buildkite/**", "**/.circleci/**",
    "**/.github/**", "**/.gitlab/**", "**/.kokoro/**", "**/.cirrus.yml", "**/.gitlab-ci.yml",
    "**/.travis.yml", "**/Jenkinsfile", "**/azure-pipelines.yml",
];

pub(super) fn is_exempt_path(path: &str) -> bool {
    static PATTERNS: LazyLock<[Vec<&str>; EXEMPT.len()]> =
        LazyLock::new(|| EXEMPT.map(|pattern| pattern.split('/').collect()));
    let path: Vec<_> = path.split('/').collect();
    PATTERNS.iter().any(|pattern| matches_path(pattern, &path))
}

/// The files that each package uses, by the package and by whether its earlier version is meant.
type UsedFiles = FxHashMap<(PackageId, bool), FxHashSet<Label>>;

impl<'a> Seeder<'a> {
    pub(super) fn files(self) -> Vec<Seed> {
        let comparison = self.comparison;
        let changes = comparison.changes;
        let mut seeds = Vec::new();
        for (id, labels) in &self.deps.files {
            let repo = comparison.after.workspace.repo(id.repo);
            let folder = repo.and_then(|it| it.full_path(&id.path));
            let is_edited = folder.is_some_and(|it| changes.at_or_below(&it).is_some());
            if is_edited || comparison.change_to_repo(id.repo).is_some() {
                let seed = |it: &Label| {
                    Some(Seed::new(
                        Node::Target(it.clone()),
                        comparison.change_of(it)?,
                    ))
                };
                seeds.extend(labels.iter().filter_map(seed));
            }
        }
        let in_packages = self.data_files_by_package();
        let mut by_name = FxHashMap::default();
        let mut replaced = Vec::new();
        for (path, change) in changes.iter() {
            by_name.entry(path.file_name()).or_insert(change);
            replaced.extend((change.edit == Edit::Replaced).then_some((path, change)));
        }
        for node in self.deps.reverse.needed() {
            let change = match node {
                Node::Path(path) => changes.at_or_below(path).cloned(),
                Node::Glob(folder, pattern) => {
                    self.change_matching(folder, pattern, &replaced).cloned()
                }
                Node::AnyFile(name) => by_name.get(&Some(&**name)).copied().cloned(),
                Node::LabelPrefix(start) => self.change_with_prefix(start),
                Node::Unseen(all) => in_packages.get(all).copied().cloned(),
                Node::Code(file, name) => {
                    let change = comparison.change_to_code(file, name);
                    seeds.extend(change.map(|it| Seed::new(node.clone(), it)));
                    continue;
                }
                _ => None,
            };
            seeds.extend(change.map(|change| Seed::new(node.clone(), change)));
        }
        seeds
    }

    /// A changed file of each package, by its label `all`. A hidden target may use any file beside it.
    fn data_files_by_package(self) -> BTreeMap<Label, &'a Change> {
        let workspace = self.comparison.after.workspace;
        let mut found = BTreeMap::new();
        for (path, change) in self.comparison.changes.iter() {
            if !is_exempt(change) && !is_read_by_bazel(workspace, path) {
                found.extend(self.owners(path).into_iter().map(|all| (all, change)));
            }
        }
        found
    }

    /// The packages that hold a file, by their label `all`.
    fn owners(self, path: &Utf8Path) -> Vec<Label> {
        let repos = self.comparison.after.workspace.local_repos_around(path);
        let owner = |repo: &Repo| Some(Label::new(repo.name, &repo.owner(path)?, "all"));
        repos.iter().filter_map(|it| owner(it)).collect()
    }

    /// `replaced` has the links, submodules and folders that changed, which may hold any match.
    fn change_matching(
        self,
        folder: &str,
        pattern: &str,
        replaced: &[(&Utf8Path, &'a Change)],
    ) -> Option<&'a Change> {
        let changes = self.comparison.changes;
        changes.at_or_below(folder)?;
        let is_match = |path: &Utf8Path| {
            (path.strip_prefix(folder)).is_ok_and(|inside| matches(pattern, inside.as_str()))
        };
        // A `**` may stand for no folder at all, and then the slash before it is not in the path.
        let start = Utf8Path::new(folder).child(fixed_start(pattern));
        let mut candidates = changes.starting_with(start.as_str().trim_end_matches('/'));
        let matching = candidates.find(|(path, _)| is_match(path));
        let holding = || {
            replaced
                .iter()
                .find(|(path, _)| path.starts_with(folder))
                .copied()
        };
        let found = matching.or_else(holding).map(|(_, change)| change);
        found.or_else(|| changes.of_file(folder))
    }

    fn change_with_prefix(self, start: &Label) -> Option<Change> {
        let changes = self.comparison.changes;
        // A label that names its package cannot reach into a subpackage, unless their border has moved.
        let is_subpackage =
            |all: &Label| all.repo() == start.repo() && all.package().len() > start.package().len();
        let is_in_reach = |path: &Utf8Path, change: &Change| {
            start.package().is_empty()
                || is_build_file(path)
                || change.edit == Edit::Replaced
                || !self.owners(path).iter().any(is_subpackage)
        };
        let prefix = self.comparison.after.workspace.full_path(start);
        let edit = prefix.and_then(|prefix| {
            let mut below = changes.starting_with(&prefix);
            let found = below.find(|(path, change)| is_in_reach(path, change));
            found.map(|it| it.1).or_else(|| changes.of_file(&prefix))
        });
        let of_repo = || Some(self.comparison.change_to_repo(start.repo())?.cause);
        edit.cloned().or_else(of_repo)
    }

    /// A change in the folder of a local repository that may bear on a build.
    pub(super) fn change_within(self, repo: &Repo) -> Option<Change> {
        let root = normalised(repo.folder.as_ref()?);
        let mut near = self.comparison.changes.starting_with(root.as_str());
        let found = near.find(|(path, change)| path.starts_with(&root) && !is_exempt(change));
        found.map(|(_, change)| change.clone())
    }

    /// The changed files that no target uses, each with the paths that lead to it. Code that was
    /// not seen may use them.
    pub(super) fn unused_files(self) -> BTreeMap<&'a str, Vec<(&'a Utf8Path, &'a Change)>> {
        let mut unused = BTreeMap::<_, Vec<_>>::new();
        let mut used = BTreeSet::new();
        let mut by_package = UsedFiles::default();
        for (path, change) in self.comparison.changes.iter() {
            let is_used = is_exempt(change)
                || (change.edit != Edit::Replaced
                    && (self.is_loaded(path, change)
                        || self.is_used(path, change, &mut by_package)));
            if is_used {
                used.insert(&*change.shown);
            } else {
                unused
                    .entry(&*change.shown)
                    .or_default()
                    .push((path, change));
            }
        }
        unused.retain(|shown, _| !used.contains(shown));
        unused
    }

    pub(super) fn seeds_of_unused(self, (path, change): (&Utf8Path, &Change)) -> Vec<Seed> {
        let mut nodes = vec![Node::UnusedFile];
        nodes.extend(self.owners(path).into_iter().map(Node::UnusedFileIn));
        let seed = |node| {
            Seed::new(
                node,
                format!("{change}, and no target that is seen uses it"),
            )
        };
        nodes.into_iter().map(seed).collect()
    }

    /// The labels of a changed file, each with the side that has the file.
    fn labels_of(self, path: &Utf8Path, change: &Change) -> (&'a Graph<'a>, Vec<Label>) {
        let side = match self.comparison.before {
            Some(before) if change.edit == Edit::Deleted => before,
            _ => self.comparison.after,
        };
        let label = |repo: &Repo| {
            let inside = path.strip_prefix(repo.folder.as_ref()?).ok()?;
            Some(repo.label_of(inside.as_str()))
        };
        let repos = side.workspace.local_repos_around(path);
        (side, repos.iter().filter_map(|it| label(it)).collect())
    }

    /// Whether a file is a part of the set-up, or Starlark that is seen to be loaded. Other Starlark
    /// may be a template that a rule copies.
    fn is_loaded(self, path: &Utf8Path, change: &Change) -> bool {
        let (side, labels) = self.labels_of(path, change);
        if is_build_file(path) {
            let has_targets = |it: &Label| {
                side.package(&it.package_id())
                    .is_ok_and(|it| !it.rules.is_empty() || !it.others.is_empty())
            };
            labels
                .iter()
                .any(|it| !it.name().contains('/') && has_targets(it))
        } else if is_starlark(path) {
            labels
                .iter()
                .any(|it| side.interpreter.loads_of(it).is_some())
        } else {
            is_read_by_bazel(side.workspace, path)
        }
    }

    fn is_used(self, path: &Utf8Path, change: &Change, by_package: &mut UsedFiles) -> bool {
        let (side, labels) = self.labels_of(path, change);
        let is_target = |it: &Node| matches!(it, Node::Target(_));
        let mut is_used_by_its_package = |file: &Label| {
            let known = by_package.entry((file.package_id(), change.edit == Edit::Deleted));
            let files = known.or_insert_with_key(|(id, _)| files_used_by(side, id));
            files.contains(file)
        };
        labels.iter().any(|label| {
            (self.deps.reverse.users(&Node::Target(label.clone()))).any(is_target)
                || is_used_by_its_package(label)
        })
    }
}

fn is_exempt(change: &Change) -> bool {
    is_exempt_path(&change.shown)
}

/// The patterns may leave out the package that uses a file, so this loads it.
fn files_used_by(graph: &Graph, id: &PackageId) -> FxHashSet<Label> {
    let file = graph.workspace.build_file(id);
    let Some(package) = file.and_then(|_| graph.package(id).ok()) else {
        return FxHashSet::default();
    };
    let mut used: FxHashSet<_> = package.files().keys().cloned().collect();
    for rule in &package.rules {
        graph.each_dependency(&package, rule, |it| {
            if rule.is_unexpanded() || package.others.contains_key(it.label.name()) {
                used.insert(it.label.into_owned());
            }
        });
    }
    used
}
