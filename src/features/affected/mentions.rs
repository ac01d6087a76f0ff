//! What a string may name, where nothing says whether it is a label.

use super::node::Node;
use crate::base::label::{Label, check_name, join};
use crate::graph::code::FileIndex;
use crate::interp::read_label;
use crate::model::Grant;
use crate::workspace::{Repo, Workspace};

/// Markers for the part of a string that is filled in later, by formatting or by an unknown.
const HOLES: [&str; 4] = ["%s", "%d", "{", "<unknown "];

/// The rest of a string that starts with a hole, such as `%s`, `{name}` or `%{name}`.
pub(super) fn after_hole(text: &str) -> Option<&str> {
    let named = || {
        Some(
            text.trim_start_matches('%')
                .strip_prefix('{')?
                .split_once('}')?
                .1,
        )
    };
    text.strip_prefix("%s").or_else(named)
}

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
            // A visibility is no dependency.
            let is_target = |it: &Label| {
                matches!(Grant::of(it), Grant::Group(_))
                    && !["command_line_option", "conditions"].contains(&it.package())
            };
            return self.label(text).filter(is_target).map(Node::Target);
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
        (says_something || self.workspace.local(start.repo()).is_none())
            .then_some(Node::LabelPrefix(start))
    }

    /// What a string names if it is a path from the package.
    pub(super) fn path(self, text: &str) -> Option<Node> {
        let text = text.trim_start_matches("./").trim_end_matches('/');
        if text == "." || check_name(text).is_err() {
            return None;
        }
        let full = self.repo.full_path(&join(self.package, text))?;
        Some(Node::Path(full.into()))
    }

    /// What a string names if it is a pattern of `glob()` in the package.
    pub(super) fn glob(self, pattern: &str) -> Option<Node> {
        if !pattern.contains('*') || check_name(pattern).is_err() {
            return None;
        }
        let folder = self.repo.full_path(self.package)?;
        Some(Node::Glob(folder.into(), pattern.into()))
    }
}
