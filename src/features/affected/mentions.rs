//! What a string may name, where nothing says whether it is a label.

use super::reverse_deps::Node;
use crate::base::label::{Label, check_name, join};
use crate::base::repo_name::RepoName;
use crate::graph::code::FileIndex;
use crate::interp::read_label;
use crate::workspace::{Repo, Workspace};

/// Markers for the part of a string that is filled in later, by formatting or by an unknown.
const HOLES: [&str; 4] = ["%s", "%d", "{", "<unknown "];

/// The repository and package in which a string was written, which give a label its meaning.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) repo: &'a Repo,
    pub(super) package: &'a str,
}

impl<'a> Place<'a> {
    pub(super) fn root(workspace: &'a Workspace, repo: &'a Repo) -> Self {
        Self {
            workspace,
            repo,
            package: "",
        }
    }

    pub(super) fn of_file(workspace: &'a Workspace, index: &'a FileIndex) -> Self {
        Self {
            workspace,
            repo: &index.repo,
            package: index.file.package(),
        }
    }

    pub(super) fn is_local(self, repo: RepoName) -> bool {
        self.workspace.local(repo).is_some()
    }

    pub(super) fn label(self, text: &str) -> Option<Label> {
        read_label(self.workspace, self.repo, self.package, text)
    }

    /// What a string names if it is spelled as a label, or as the start of one.
    pub(super) fn spelled(self, text: &str) -> Option<Node> {
        if !text.starts_with(['@', ':']) && !text.starts_with("//") {
            return None;
        }
        let mut marks = text.match_indices(['%', '{', '<']).map(|(at, _)| at);
        let hole = marks.find(|at| HOLES.iter().any(|hole| text[*at..].starts_with(hole)));
        let known = &text[..hole.unwrap_or(text.len())];
        if known.contains(['\n', '"', '\'']) {
            return None;
        }
        if hole.is_none() && !text.ends_with([':', '/']) {
            return Some(match text.split_once('%') {
                Some((file, name)) if file.ends_with(".bzl") => {
                    Node::Code(self.label(file)?, name.into())
                }
                _ => Node::Target(self.label(text)?),
            });
        }
        // A `_` completes the known part to a valid label, and is taken off again after parsing.
        let has_name = known.contains(':');
        let whole = self.label(&format!("{known}_{}", if has_name { "" } else { ":_" }))?;
        let start = if has_name {
            whole.package_id().label(whole.name().strip_suffix('_')?)
        } else {
            Label::new(whole.repo(), "", whole.package().strip_suffix('_')?)
        };
        // A bare `//` or `:` is more likely a separator than the start of every label.
        let says_something = known.contains(char::is_alphanumeric) && !start.path().is_empty();
        (says_something || !self.is_local(start.repo())).then_some(Node::LabelPrefix(start))
    }

    /// What a string names if it is a path from the package.
    pub(super) fn path(self, text: &str) -> Option<Node> {
        let text = text.trim_start_matches("./").trim_end_matches('/');
        let path = join(self.package, text);
        let is_valid = text != "." && check_name(text).is_ok();
        let full = self.repo.full_path(&path).filter(|_| is_valid)?;
        Some(Node::Path(full.into(), self.repo.display(&path).into()))
    }

    /// Finds the labels such as `@repo//a:b` in a longer text, like a patch or an archive's BUILD file.
    pub(super) fn labels_within(self, text: &str) -> Vec<Node> {
        let is_in_label = |it: char| it.is_alphanumeric() || "@/:_-.+~=%{}".contains(it);
        let words = text
            .match_indices('@')
            .filter(|(at, _)| !text[..*at].ends_with('@'));
        let words = words.filter_map(|(at, _)| text[at..].split(|it| !is_in_label(it)).next());
        words
            .filter(|word| word.contains("//"))
            .filter_map(|word| self.spelled(word))
            .collect()
    }
}
