//! Labels and package specifications, read from the place where they were written.

use std::borrow::Cow;
use std::cell::RefCell;
use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::assumed::has_unknown_marker;
use super::text::decode;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{self, Label, LabelParts, PackageId};
use crate::base::repo_name::RepoName;
use crate::model::PackageSpec;
use crate::workspace::{Repo, Workspace};

const RECENT_LABELS: usize = 1 << 13;

thread_local! {
    /// A cache of parsed labels, since macros repeat most of them. A hit needs no check or
    /// allocation.
    static RECENT: RefCell<Vec<Option<Label>>> = RefCell::new(vec![None; RECENT_LABELS]);
}

fn recent_slot(text: &str) -> usize {
    let mut hasher = FxHasher::default();
    hasher.write(text.as_bytes());
    usize::try_from(hasher.finish() % RECENT_LABELS as u64).unwrap_or(0)
}

#[derive(Clone, Copy)]
pub(super) struct Labels<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) repo: &'a Repo,
    pub(super) package: &'a str,
}

impl Labels<'_> {
    /// The label that a Starlark string means here.
    pub(super) fn parse(&self, text: &str) -> Result<Label> {
        let Some((repo, rest)) = self.split_absolute(text) else {
            return self.parse_anew(text);
        };
        let slot = recent_slot(rest);
        let is_it =
            |label: &&Label| label.within_repo() == rest && label.repo().canonical() == repo;
        if let Some(label) = RECENT.with_borrow(|all| all[slot].as_ref().filter(is_it).cloned()) {
            return Ok(label);
        }
        let label = self.parse_anew(text)?;
        RECENT.with_borrow_mut(|all| all[slot] = Some(label.clone()));
        Ok(label)
    }

    /// Splits an absolute label into its repository's canonical name and the rest, from `//` on.
    fn split_absolute<'t>(&'t self, text: &'t str) -> Option<(Cow<'t, str>, &'t str)> {
        let (repo, is_canonical, rest) = label::split_repo(text).ok()?;
        let path = rest.strip_prefix("//")?;
        let is_everywhere = || path.starts_with("conditions:") || path.starts_with("visibility:");
        let repo = match repo {
            Some(repo) if is_canonical => repo.into(),
            Some(repo) => self.workspace.canonical_name(self.repo, repo),
            None if is_everywhere() => "".into(),
            None => self.repo.name.canonical().into(),
        };
        Some((repo, rest))
    }

    fn parse_anew(&self, text: &str) -> Result<Label> {
        let text = decode(text);
        if let Some((repo, rest)) = text.strip_prefix('@').and_then(|it| it.split_once("//"))
            && has_unknown_marker(repo)
        {
            let label = self.parse(&format!("//{rest}"))?;
            return Ok(label.with_repo(RepoName::new(repo)));
        }
        let parts = LabelParts::parse(&text)
            .map_err(|error| Diagnostic::error(format!("invalid label `{text}`: {error}")))?;
        let package = parts.package.unwrap_or(self.package);
        let repo = match (parts.repo, parts.package) {
            // These two packages are the same from every repository.
            (None, Some("conditions" | "visibility")) => RepoName::MAIN,
            (written, _) => self.repo_written_as(written, parts.canonical),
        };
        Ok(Label::new(repo, package, parts.name))
    }

    fn repo_written_as(&self, name: Option<&str>, is_canonical: bool) -> RepoName {
        match name {
            Some(name) if is_canonical => self.workspace.repo_name(name),
            Some(name) => self.workspace.repo_seen_from(self.repo, name),
            None => self.repo.name,
        }
    }

    pub(super) fn package_spec(&self, text: &str) -> Result<PackageSpec> {
        match text {
            "public" => return Ok(PackageSpec::Public),
            "private" => return Ok(PackageSpec::Private),
            _ => {}
        }
        let invalid = |why: &dyn std::fmt::Display| {
            Diagnostic::error(format!("invalid package specification `{text}`: {why}"))
        };
        let (repo, is_canonical, rest) =
            label::split_repo(text).map_err(|error| invalid(&error))?;
        let path = rest.strip_prefix("//").ok_or_else(|| {
            invalid(&"it must start with `//` or `@`, or be `public` or `private`")
        })?;
        let recursive = path.strip_suffix("/...").or((path == "...").then_some(""));
        label::check_package(recursive.unwrap_or(path)).map_err(|error| invalid(&error))?;
        let repo = self.repo_written_as(repo, is_canonical);
        Ok(match recursive {
            Some(path) => PackageSpec::Below(PackageId::new(repo, path)),
            None => PackageSpec::Only(PackageId::new(repo, path)),
        })
    }
}

/// The label that `text` means in a file of `package` in `repo`.
pub(crate) fn read_label(
    workspace: &Workspace,
    repo: &Repo,
    package: &str,
    text: &str,
) -> Option<Label> {
    Labels {
        workspace,
        repo,
        package,
    }
    .parse(text)
    .ok()
}
