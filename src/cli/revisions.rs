//! The arguments of the commands that compare two revisions.

use std::sync::Arc;

use camino::Utf8PathBuf;

use super::as_typed;
use super::workspace::WorkspaceArgs;
use crate::base::diagnostic::Result;
use crate::base::files;
use crate::workspace::{Options, Settings};

#[derive(clap::Args)]
pub(super) struct RevisionArgs {
    /// One revision to compare with the working tree, or two, `A..B` or `A...B` [default: HEAD]
    #[arg(value_name = "REV", num_args = 0..=2)]
    pub(super) revisions: Vec<String>,
    /// Bazel's target patterns [default: //...]
    #[arg(value_name = "PATTERN", last = true)]
    patterns: Vec<String>,
    /// Use this bzlgen.toml at both revisions, with its stubs as they are in the working tree
    #[arg(long, value_name = "FILE")]
    settings: Option<Utf8PathBuf>,
    /// Fail if the comparison rests on an approximate package
    #[arg(long)]
    pub(super) strict: bool,
    /// Accepted as in Bazel; a comparison always keeps going
    #[arg(short, long, alias = "keep_going", hide = true)]
    keep_going: bool,
}

impl RevisionArgs {
    /// The patterns, which start from `//...` unless the first is a positive one.
    pub(super) fn patterns(&self) -> Vec<String> {
        let mut patterns = self.patterns.clone();
        if patterns.first().is_none_or(|first| first.starts_with('-')) {
            patterns.insert(0, "//...".to_owned());
        }
        patterns
    }

    pub(super) fn options(&self, workspace: &WorkspaceArgs) -> Result<Options> {
        let read = |file: &Utf8PathBuf| {
            let text = files::read_text(&as_typed(file))?;
            Settings::parse(file.as_str(), text.as_bytes()).map(Arc::new)
        };
        Ok(Options {
            settings: self.settings.as_ref().map(read).transpose()?,
            ..workspace.options()
        })
    }
}
