//! Bazel's target patterns.

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{self, Label, LabelError, PackageId, below, join};
use crate::base::repo_name::RepoName;

const WILDCARDS: [&str; 3] = ["all", "*", "all-targets"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    /// The pattern as the user wrote it.
    pub(crate) text: String,
    pub(crate) is_negative: bool,
    pub(crate) package: PackageId,
    pub(crate) scope: Scope,
    /// The wildcard is `:*` or `:all-targets`, which match files as well as rules.
    pub(crate) takes_files: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Every package at or below a folder, as in `package/...`.
    Below,
    /// A whole package, as in `package:all`. The wildcard's spelling is kept because a target of
    /// that name takes precedence.
    Package(&'static str),
    Target(String),
}

impl Pattern {
    /// Reads a pattern typed in `folder` of the main repository. `is_package` settles `a/b/c`,
    /// which may mean `//a/b/c:c`, `//a/b:c` or `//a:b/c`. `repo_named` reads the name after `@`.
    pub(crate) fn parse(
        text: &str,
        folder: &str,
        is_package: impl Fn(&str) -> bool,
        repo_named: impl Fn(&str) -> RepoName,
    ) -> Result<Self> {
        let unsigned = text.strip_prefix('-');
        let invalid = |why| Diagnostic::error(format!("invalid target pattern `{text}`: {why}"));
        let (package, scope) =
            read(unsigned.unwrap_or(text), folder, is_package, repo_named).map_err(invalid)?;
        Ok(Self {
            text: text.to_owned(),
            is_negative: unsigned.is_some(),
            package,
            scope,
            takes_files: text.ends_with(":*") || text.ends_with(":all-targets"),
        })
    }

    pub(crate) fn of(label: &Label) -> Self {
        Self {
            text: label.to_string(),
            is_negative: false,
            package: label.package_id(),
            scope: Scope::Target(label.name().to_owned()),
            takes_files: false,
        }
    }

    /// Whether the pattern names any target of `package`.
    pub(crate) fn reaches(&self, package: &PackageId) -> bool {
        self.reaches_path(package.repo, &package.path)
    }

    pub(crate) fn matches(&self, label: &Label) -> bool {
        self.reaches_path(label.repo(), label.package())
            && !matches!(&self.scope, Scope::Target(name) if name != label.name())
    }

    pub(crate) fn is_wildcard(&self) -> bool {
        !matches!(self.scope, Scope::Target(_))
    }

    fn reaches_path(&self, repo: RepoName, path: &str) -> bool {
        repo == self.package.repo
            && if self.scope == Scope::Below {
                below(path, &self.package.path).is_some()
            } else {
                path == self.package.path
            }
    }
}

fn read(
    text: &str,
    folder: &str,
    is_package: impl Fn(&str) -> bool,
    repo_named: impl Fn(&str) -> RepoName,
) -> Result<(PackageId, Scope), LabelError> {
    let (repo, _, rest) = label::split_repo(text)?;
    let (is_absolute, rest) = match (repo, rest.strip_prefix("//")) {
        (Some(repo), None) => {
            label::check_name(repo)?;
            let root = PackageId::new(repo_named(repo), "");
            return Ok((root, Scope::Target(repo.to_owned())));
        }
        (_, Some(rest)) => (true, rest),
        (None, None) => (false, rest),
    };
    let (written, name) = rest
        .split_once(':')
        .map_or((rest, None), |(path, name)| (path, Some(name)));
    let recursive = written
        .strip_suffix("/...")
        .or((written == "...").then_some(""));
    let written = recursive.unwrap_or(written);
    label::check_package(written)?;
    let path = join(if is_absolute { "" } else { folder }, written);
    let wildcard = WILDCARDS.into_iter().find(|word| Some(*word) == name);
    let (package, scope) = match (name, wildcard) {
        (Some(_), None) if recursive.is_some() => {
            return Err(LabelError::Name("may not follow `...`"));
        }
        _ if recursive.is_some() => (path.as_str(), Scope::Below),
        (_, Some(word)) => (path.as_str(), Scope::Package(word)),
        (Some(name), None) => (path.as_str(), Scope::Target(name.to_owned())),
        (None, None) if written.is_empty() => return Err(LabelError::Name("may not be empty")),
        (None, None) if is_absolute || is_package(&path) => (
            path.as_str(),
            Scope::Target(path.rsplit('/').next().unwrap_or(&path).to_owned()),
        ),
        (None, None) => {
            let nearest = label::splits(&path).find(|(package, _)| is_package(package));
            let (package, name) = nearest.unwrap_or(("", &path));
            (package, Scope::Target(name.to_owned()))
        }
    };
    if let Scope::Target(name) = &scope {
        label::check_name(name)?;
    }
    let repo = repo.map_or(RepoName::MAIN, repo_named);
    Ok((PackageId::new(repo, package), scope))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(5000))]

        #[test]
        fn any_pattern_is_refused_or_names_valid_labels(text in "-?@{0,2}r?(//)?([aé]|/|\\.\\.\\.|\\.){0,5}(:|:all|:\\*|:a/b)?", folder in "(f|f/g)?") {
            if let Ok(pattern) = Pattern::parse(&text, &folder, |path| path.len() % 2 == 1, RepoName::new) {
                let label = pattern.package.label(if let Scope::Target(name) = &pattern.scope { name } else { "any" });
                prop_assert!(label::LabelParts::parse(label.as_str()).is_ok() && pattern.matches(&label));
            }
        }
    }
}
