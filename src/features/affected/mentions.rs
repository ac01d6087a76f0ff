//! What a string may name, where nothing says whether it is a label.

use super::reverse_deps::Node;
use crate::base::label::{Label, check_name};
use crate::base::repo_name::RepoName;
use crate::graph::code::FileIndex;
use crate::interp::read_label;
use crate::workspace::{Repo, Workspace};

/// Where text that is filled in later starts.
const HOLES: [&str; 4] = ["%s", "%d", "{", "<unknown "];

/// Where a string was written.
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
        let label = read_label(self.workspace, self.repo, self.package, text)?;
        Some(label)
    }

    /// What a string names if it is spelled as a label, or as the start of one.
    pub(super) fn spelled(self, text: &str) -> Option<Node> {
        if !text.starts_with(['@', ':']) && !text.starts_with("//") {
            return None;
        }
        let mut marks = text
            .bytes()
            .enumerate()
            .filter(|(_, byte)| b"%{<".contains(byte))
            .map(|(at, _)| at);
        let hole = marks.find(|at| HOLES.iter().any(|hole| text[*at..].starts_with(hole)));
        let known = &text[..hole.unwrap_or(text.len())];
        if known.contains(['\n', '"', '\'']) {
            return None;
        }
        if hole.is_none() && !text.ends_with([':', '/']) {
            return Some(
                match text
                    .split_once('%')
                    .filter(|(file, _)| file.ends_with(".bzl"))
                {
                    Some((file, name)) => Node::Code(self.label(file)?, name.into()),
                    None => Node::Target(self.label(text)?),
                },
            );
        }
        let has_name = known.contains(':');
        let whole = self.label(&format!("{known}_{}", if has_name { "" } else { ":_" }))?;
        let start = if has_name {
            Label::new(
                whole.repo(),
                whole.package(),
                whole.name().strip_suffix('_')?,
            )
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
        let label = Label::new(self.repo.name, self.package, text);
        let full = self
            .repo
            .full_path(&label.path())
            .filter(|_| text != "." && check_name(text).is_ok())?;
        Some(Node::Path(
            full.into(),
            self.repo.display(&label.path()).into(),
        ))
    }

    /// The labels with a repository in a text such as a patch, or a BUILD file for an archive.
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
