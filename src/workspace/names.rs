//! Looks up what each repository calls the others. `base::repo_name` explains the kinds of name.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::mappings::{Names, WELL_KNOWN};
use super::{Repo, RepoSpec, Workspace};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::{Label, LabelParts};
use crate::base::repo_name::{RepoName, undeclared};
use crate::base::tree::MemoryTree;
use crate::fetch::Store;

impl Workspace {
    /// The canonical name of what `from` calls `apparent`.
    pub(crate) fn canonical_name<'a>(&'a self, from: &'a Repo, apparent: &'a str) -> Cow<'a, str> {
        let given = || {
            self.note_use_of(apparent);
            Some(self.given.get(apparent)?.canonical())
        };
        if let Some(name) = self.declared_name(from, apparent).or_else(given) {
            return name.into();
        }
        let names = self.names(from);
        match &names.sibling_prefix {
            Some(prefix) => format!("{prefix}{apparent}").into(),
            None if !names.is_closed || apparent == "bzlgen" => apparent.into(),
            None => undeclared(apparent, from.name, names.canonical.keys()).into(),
        }
    }

    fn declared_name<'a>(&'a self, from: &'a Repo, apparent: &str) -> Option<&'a str> {
        let names = self.names(from);
        let is_main = !names.is_closed
            && (apparent.is_empty() || self.name.get().is_some_and(|name| name == apparent));
        let declared = names.canonical.get(apparent).map(String::as_str);
        declared.or(is_main.then_some(""))
    }

    /// The repository with this canonical name. As in `bazel query`, it is shown by the main
    /// repository's name for it, if there is one.
    pub(crate) fn repo_name(&self, canonical: &str) -> RepoName {
        let names = self.names(&self.main);
        let apparent = names.apparent.get_or_init(|| {
            // Of several names for one repository, the first stays.
            let pairs = names.canonical.iter().rev();
            pairs.map(|(a, b)| (b.clone(), a.clone())).collect()
        });
        let shown = apparent.get(canonical).map_or(canonical, String::as_str);
        RepoName::shown_as(canonical, shown)
    }

    /// The repository that `from` calls `apparent`.
    pub(crate) fn repo_seen_from(&self, from: &Repo, apparent: &str) -> RepoName {
        self.repo_name(&self.canonical_name(from, apparent))
    }

    /// The repository that a user means by a name. The main repository's apparent names are tried
    /// first, and any other name is taken as canonical.
    pub(crate) fn repo_typed_as(&self, name: &str) -> RepoName {
        self.repo_name(self.declared_name(&self.main, name).unwrap_or(name))
    }

    /// Whether a repository's name is certain to mean nothing to Bazel: it is in a label whose module
    /// does not declare it, or was typed and is neither an apparent nor a canonical name.
    pub(crate) fn is_undeclared(&self, name: RepoName) -> bool {
        let is_canonical = name.is_main()
            || name.canonical().contains(['+', '~'])
            || self
                .mapping(&self.main)
                .any(|(_, declared)| declared == name);
        let may_be_typed = self.bzlmod && self.legacy_file.is_none() && !is_canonical;
        name.undeclared().is_some()
            || (may_be_typed && name.canonical() != "platforms" && self.repo(name).is_none())
    }

    /// The repository that another revision's `repo` is at this one. Between the two, either its
    /// apparent name may have changed or, with Bazel's version, its canonical one.
    pub(crate) fn counterpart(&self, repo: RepoName) -> RepoName {
        let same = self.repo_name(repo.canonical());
        let has_apparent_name = same.shown() != same.canonical();
        if has_apparent_name {
            same
        } else {
            self.repo_typed_as(repo.shown())
        }
    }

    /// The repositories that `from` has declared names for, each with that name.
    pub(crate) fn mapping<'a>(
        &'a self,
        from: &'a Repo,
    ) -> impl Iterator<Item = (&'a str, RepoName)> {
        let pairs = self.names(from).canonical.iter();
        pairs.map(|(apparent, canonical)| (apparent.as_str(), self.repo_name(canonical)))
    }

    /// Each name that `from` may write after `@`, as far as that is known.
    pub(crate) fn repo_names_seen_from(&self, from: &Repo) -> BTreeSet<String> {
        let declared = self.names(from).canonical.keys().chain(self.given.keys());
        let names = declared.cloned().chain(self.legacy_repos.names());
        names.filter(|name| !name.is_empty()).collect()
    }

    /// Whether the main repository can name this one with a single `@`.
    pub(crate) fn is_named_by_main(&self, repo: RepoName) -> bool {
        !self.bzlmod || !repo.shown().contains(self.behaviour.repo_separator)
    }

    /// The name and version of the module that a repository belongs to.
    pub(crate) fn module<'a>(&'a self, repo: &'a Repo) -> Option<&'a (String, String)> {
        self.names(repo).module.as_ref()
    }

    /// An empty repository whose module depends on the main one alone.
    pub(crate) fn dependent_repo(&self, name: &str) -> Result<Arc<Repo>> {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
        let is_valid =
            name.starts_with(|it: char| it.is_ascii_alphabetic()) && name.chars().all(is_allowed);
        if !is_valid
            || self.declared_name(&self.main, name).is_some()
            || self.repo(RepoName::new(name)).is_some()
        {
            let error = Diagnostic::error(format!("`{name}` is not a free name for a repository"));
            return Err(error.help("use one such as `user`"));
        }
        let mut canonical = self.names(&self.main).canonical.clone();
        canonical.retain(|apparent, it| {
            !apparent.is_empty() && (it.is_empty() || WELL_KNOWN[..2].contains(&it.as_str()))
        });
        canonical.insert(String::from(name), String::from(name));
        let repo = Repo::outside(RepoName::new(name), Arc::new(MemoryTree::default()));
        repo.names.get_or_init(|| {
            Arc::new(Names {
                canonical,
                is_closed: self.bzlmod,
                ..Names::default()
            })
        });
        Ok(Arc::new(repo))
    }

    /// Records `workspace(name = ...)`.
    pub(crate) fn set_name(&self, name: &str) {
        self.name.get_or_init(|| name.to_owned());
    }

    /// An empty repository that has the names of the one called `name`, which need not be at hand.
    pub(crate) fn viewpoint(&self, name: RepoName) -> Arc<Repo> {
        if name.is_main() {
            return self.main.clone();
        }
        Arc::new(Repo::outside(name, Arc::new(MemoryTree::default())))
    }

    /// The repository from which to read the labels in the call that defines the one called `name`.
    /// An extension's calls may name the repositories that it declares.
    pub(crate) fn viewpoint_of_call(&self, name: RepoName, spec: &RepoSpec) -> Arc<Repo> {
        let base = self.repo_name(&spec.base.0);
        if self
            .split_generated_name(name)
            .is_none_or(|(_, prefix, _)| self.generated_names(prefix).is_none())
        {
            return self.viewpoint(base);
        }
        let repo = Repo::outside(base, Arc::new(MemoryTree::default()));
        repo.names
            .get_or_init(|| self.find_names(&self.viewpoint(name)));
        Arc::new(repo)
    }

    /// A digest of what a repository calls each of the others.
    pub(super) fn digest_of_names(&self, name: RepoName) -> String {
        let from = self.viewpoint(name);
        let given: BTreeMap<_, _> = self
            .given
            .iter()
            .map(|(name, repo)| (name, repo.canonical()))
            .collect();
        let declared: BTreeMap<_, _> = self.names(&from).canonical.iter().collect();
        Store::key(&(declared, given, self.name.get()))
    }

    /// The label that `text` means in the root package of `from`.
    pub(crate) fn label_seen_from(&self, from: &Repo, text: &str) -> Result<Label> {
        let parts = LabelParts::parse(text)
            .map_err(|error| Diagnostic::error(format!("invalid label `{text}`: {error}")))?;
        let repo = match parts.repo {
            Some(name) if parts.canonical => self.repo_name(name),
            Some(name) => self.repo_seen_from(from, name),
            None => from.name,
        };
        Ok(Label::new(repo, parts.package.unwrap_or(""), parts.name))
    }

    /// Splits the name of a repository that an extension or `use_repo_rule` makes into the
    /// repository that defines that, the start that it shares with its siblings, and the given name.
    pub(super) fn split_generated_name(
        &self,
        name: RepoName,
    ) -> Option<(RepoName, &'static str, &'static str)> {
        let separator = self.behaviour.repo_separator;
        let canonical =
            Some(name.canonical()).filter(|_| self.bzlmod && name.undeclared().is_none())?;
        let (start, given) = canonical.rsplit_once(separator)?;
        let (host, _) = start.rsplit_once(separator)?;
        let host = if host == "_main" { "" } else { host };
        Some((self.repo_name(host), &canonical[..=start.len()], given))
    }

    pub(super) fn names<'a>(&self, repo: &'a Repo) -> &'a Names {
        // Finding the names may wait for another thread, which must be free to find them too.
        repo.names.get().unwrap_or_else(|| {
            let found = self.find_names(repo);
            repo.names.get_or_init(|| found)
        })
    }
}
