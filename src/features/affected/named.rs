//! The files and targets that the declaration or the code of a repository names.

use super::mentions::Place;
use super::reverse_deps::Node;
use crate::base::files::text_of;
use crate::base::label::{Label, check_name, join};
use crate::base::tree::Kind;
use crate::graph::code::CodeIndex;
use crate::interp::literals;
use crate::workspace::{BUILD_FILES, ROOT_MARKERS};

#[derive(Clone, Copy)]
pub(super) struct Finder<'a> {
    /// The root of the module that declares the repository. Relative paths start there.
    pub(super) root: Place<'a>,
    pub(super) code: &'a CodeIndex<'a>,
}

impl Finder<'_> {
    /// The nodes for a repository rule or an extension, and for all that its code names and loads.
    pub(super) fn by_code(self, file: &Label, name: &str) -> Vec<Node> {
        let workspace = self.root.workspace;
        let closure = self.code.behind(file, name);
        let mut used = vec![Node::Code(file.clone(), name.into())];
        used.extend(closure.unread().map(|file| Node::Repo(file.repo())));
        for (index, statement) in closure.statements() {
            let place = Place::of_file(workspace, index);
            for strings in statement.steps.iter().map(|step| &step.strings) {
                for text in strings.iter().filter(|text| !is_written(text)) {
                    let counts =
                        |it: &Node| !matches!(it, Node::Path(..)) || self.may_be_read(text);
                    used.extend(self.by_string(text, place).into_iter().filter(counts));
                }
                // A path may be given in parts, as in `get_child("folder", "file")`.
                for names in (2..=3).flat_map(|count| strings.windows(count)) {
                    used.extend(file_at(self.root, &names.join("/")).map(Node::Target));
                }
            }
        }
        used
    }

    /// Whether code is likely to read this path from the checkout. A bare word such as `include` is
    /// far more often a folder of the repository that the code makes.
    fn may_be_read(self, path: &str) -> bool {
        path.trim_matches('/').contains(['.', '/']) || self.root.repo.holds_repo_at(path)
    }

    /// The nodes that the strings in a call name. `call` is Starlark, as `Call::text` writes it.
    pub(super) fn in_call(self, call: &str, place: Place) -> Vec<Node> {
        let is_given_as = |key: &str, text: &str| call.contains(&format!("{key} = \"{text}\""));
        // A repository's name is often that of a folder too.
        let mut strings = literals(call.as_bytes());
        strings.retain(|text| !is_given_as("name", text) || is_given_as("path", text));
        strings
            .iter()
            .flat_map(|text| self.by_string(text, place))
            .collect()
    }

    /// What a string names as a label or a path, with the labels in it or in the file that it names.
    pub(super) fn by_string(self, text: &str, place: Place) -> Vec<Node> {
        let file = || file_at(place, text).or_else(|| file_at(self.root, text));
        let Some(node) = place.spelled(text).or_else(|| file().map(Node::Target)) else {
            let paths = [self.root, place]
                .into_iter()
                .filter_map(|from| from.path(text));
            return paths
                .filter(|node| !self.is_local_repo(node))
                .chain(self.labels_within(text))
                .collect();
        };
        let mut nodes = Vec::new();
        if let Node::Target(file) = &node
            && self.root.is_local(file.repo())
            && let Some(bytes) = self.root.workspace.read(file)
        {
            nodes.extend(self.labels_within(&text_of(&bytes)));
        }
        nodes.push(node);
        nodes
    }

    /// Whether a node is the folder of a local repository, whose targets are followed one by one.
    fn is_local_repo(self, node: &Node) -> bool {
        let Node::Path(path, _) = node else {
            return false;
        };
        let repos = self.root.workspace.local_repos();
        repos
            .iter()
            .any(|repo| repo.full_path("").as_deref() == Some(path))
    }

    /// The labels in a text. A .bzl file among them is loaded there, so all of its code counts.
    fn labels_within(self, text: &str) -> impl Iterator<Item = Node> {
        self.root
            .labels_within(text)
            .into_iter()
            .map(|node| match node {
                Node::Target(file) if file.name().ends_with(".bzl") => Node::Code(file, "".into()),
                other => other,
            })
    }
}

/// Whether code that spells this name most likely writes such a file, in its own repository.
fn is_written(name: &str) -> bool {
    ROOT_MARKERS.contains(&name) || BUILD_FILES.contains(&name)
}

/// The label of the file at a path from a package, if there is one.
fn file_at(place: Place, path: &str) -> Option<Label> {
    check_name(path).ok()?;
    let path = join(place.package, path);
    let is_file = place.repo.tree.kind(&path) == Some(Kind::File);
    is_file.then(|| place.repo.label_of(&path))
}
