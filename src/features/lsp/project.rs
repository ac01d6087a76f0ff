//! A workspace as it stands in the editor, with what has been worked out about it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use gen_lsp_types::{Location, Uri};

use super::Session;
use super::references::Wanted;
use super::salvage::Salvaged;
use super::source::{Source, SourceKind};
use crate::base::diagnostic::{Kind, count, some_of};
use crate::base::label::{Label, PackageId, splits};
use crate::base::paths::{self, Slashed};
use crate::base::pattern::{Pattern, Scope};
use crate::base::repo_name::RepoName;
use crate::base::tree::Outdated;
use crate::features::check::Surroundings;
use crate::features::macro_test::FileReport;
use crate::graph::Graph;
use crate::interp::outline::Word;
use crate::interp::{LoadOptions, read_label};
use crate::model::Package;
use crate::workspace::{Repo, Workspace};

pub(super) struct Project<'a> {
    pub(super) session: &'a Session,
    pub(super) workspace: &'a Workspace,
    pub(super) graph: Graph<'a>,
    /// The files that have been read, by their repositories and paths.
    sources: RefCell<BTreeMap<(RepoName, String), Rc<Source>>>,
    /// What can be loaded of each package that fails.
    pub(super) salvaged: RefCell<BTreeMap<PackageId, Option<Salvaged>>>,
    /// The results of each file of macro tests that has run.
    pub(super) test_results: RefCell<BTreeMap<Label, Rc<FileReport>>>,
    /// What checking each BUILD file has shown of the other packages.
    pub(super) surroundings: RefCell<BTreeMap<Label, Surroundings>>,
    /// The last search for references, and its result.
    pub(super) last_references: RefCell<Option<(Wanted, Vec<Location>)>>,
    /// The packages of each repository that has been searched.
    package_lists: RefCell<BTreeMap<RepoName, Rc<[PackageId]>>>,
}

impl<'a> Project<'a> {
    pub(super) fn new(session: &'a Session, workspace: &'a Workspace) -> Self {
        let options = LoadOptions {
            keeps_stacks: true,
            keeps_sites: true,
            keeps_reach: true,
            control: session.control.clone(),
            ..LoadOptions::default()
        };
        Self {
            session,
            workspace,
            graph: Graph::with_options(workspace, options),
            sources: RefCell::default(),
            salvaged: RefCell::default(),
            test_results: RefCell::default(),
            surroundings: RefCell::default(),
            last_references: RefCell::default(),
            package_lists: RefCell::default(),
        }
    }

    /// Drops what some edits have outdated. After `None`, the workspace must be opened anew.
    pub(super) fn catch_up(&mut self, outdated: &Outdated) -> Option<()> {
        let is_of_repos = |file: &Utf8PathBuf| self.workspace.has_made_repos_from(file);
        if outdated.has_other_changes || outdated.files.iter().any(is_of_repos) {
            return None;
        }
        for file in &outdated.files {
            let holders = Some(self.holders(file)).filter(|it| !it.is_empty())?;
            for (repo, path) in holders {
                for id in self.graph.forget(&repo.label_of(&path))? {
                    self.surroundings
                        .get_mut()
                        .retain(|file, _| file.is_in(&id));
                }
                self.sources.get_mut().remove(&(repo.name, path));
            }
        }
        self.salvaged.get_mut().clear();
        self.test_results.get_mut().clear();
        self.last_references.take();
        Some(())
    }

    /// The known repositories whose folders hold a file, each with the file's path in it.
    fn holders(&self, file: &Utf8Path) -> Vec<(Arc<Repo>, String)> {
        let holder = |repo: Arc<Repo>| {
            let path = file.strip_prefix(repo.folder.as_ref()?).ok()?.to_string();
            Some((repo, path))
        };
        let repos = self.workspace.known_repos().into_iter();
        repos.filter_map(holder).collect()
    }

    /// The repository of a file that the editor names, and the file's path in it. A workspace
    /// inside this one that is none of its repositories does not count.
    pub(super) fn locate(&self, file: &Utf8Path) -> Option<(Arc<Repo>, String)> {
        let as_spelled = match file.strip_prefix(&self.session.root) {
            Ok(path) => self.workspace.root.child(path),
            Err(_) => file.to_owned(),
        };
        let innermost = |file: Utf8PathBuf| {
            // This finds the repository again, if the workspace has been opened anew since.
            for name in self.session.repos_around(&file) {
                self.workspace.repo(self.workspace.repo_name(name));
            }
            let holders = self.holders(&file).into_iter();
            let (repo, path) = holders.min_by_key(|(_, path)| path.len())?;
            let is_own = !splits(&path).any(|(folder, _)| repo.holds_repo_at(folder));
            is_own.then_some((repo, path))
        };
        innermost(as_spelled).or_else(|| innermost(paths::real_so_far(file)))
    }

    pub(super) fn source_at(&self, repo: Arc<Repo>, path: String) -> Option<Rc<Source>> {
        let key = (repo.name, path);
        if let Some(known) = self.sources.borrow().get(&key) {
            return Some(known.clone());
        }
        let uri = self.uri(&repo, &key.1);
        let source = Rc::new(Source::read(
            repo,
            &key.1,
            uri,
            self.session.client.encoding,
        )?);
        self.sources.borrow_mut().insert(key, source.clone());
        Some(source)
    }

    pub(super) fn source(&self, file: &Label) -> Option<Rc<Source>> {
        self.source_at(self.workspace.repo(file.repo())?, file.path())
    }

    /// The file that diagnostics show as `name`.
    pub(super) fn source_named(&self, name: &str) -> Option<Rc<Source>> {
        let (repo, path) = self.workspace.file_shown_as(name)?;
        self.source_at(repo, path)
    }

    /// The packages whose BUILD files are open in the editor.
    pub(super) fn open_packages(&self) -> BTreeSet<PackageId> {
        let files = self.session.open_files();
        let located = files.iter().filter_map(|file| self.locate(file));
        let sources = located.filter_map(|(repo, path)| self.source_at(repo, path));
        let build_files = sources.filter(|it| it.kind == SourceKind::Build);
        build_files.map(|it| it.label.package_id()).collect()
    }

    /// Loads every package of some repositories, and warns of those that are left out of `answer`.
    pub(super) fn all_packages(
        &self,
        repos: &BTreeSet<RepoName>,
        answer: &str,
    ) -> Vec<Arc<Package>> {
        let lists: Vec<_> = repos.iter().map(|repo| self.package_list(*repo)).collect();
        let ids = lists.iter().flat_map(|list| list.iter());
        // Without the threads, each package is loaded below.
        let _ = self.graph.keep(ids.clone());
        let open = self.open_packages();
        let mut packages = Vec::new();
        let mut failed = Vec::new();
        for id in ids {
            match self.graph.package(id) {
                Ok(package) => packages.push(package),
                Err(error) if error.kind() == Kind::Cancelled => return Vec::new(),
                Err(_) if open.contains(id) => {
                    packages.extend(self.loaded(id).map(|it| it.package));
                }
                Err(_) => failed.push(id),
            }
        }
        if !failed.is_empty() {
            self.session.warn(format!(
                "The {answer} leave out {} that cannot be loaded: {}. `bzlgen check` says why.",
                count(failed.len(), "package"),
                some_of(failed)
            ));
        }
        packages
    }

    fn package_list(&self, repo: RepoName) -> Rc<[PackageId]> {
        let search = || {
            let everything = Pattern {
                scope: Scope::Below,
                ..Pattern::of(&Label::new(repo, "", "all"))
            };
            let found = self.graph.packages(&[everything]).into_iter();
            found
                .filter(|(_, found)| found.is_ok())
                .map(|(id, _)| id)
                .collect()
        };
        let mut lists = self.package_lists.borrow_mut();
        lists.entry(repo).or_insert_with(search).clone()
    }

    /// Reads a text as a label in a file.
    pub(super) fn read_label(&self, source: &Source, text: &str) -> Option<Label> {
        read_label(self.workspace, &source.repo, source.label.package(), text)
    }

    pub(super) fn label_of_word(&self, source: &Source, word: &Word) -> Option<Label> {
        self.read_label(source, word.string()?)
    }

    /// The editor's name for a file, unless the file is only in memory.
    pub(super) fn uri(&self, repo: &Repo, path: &str) -> Option<Uri> {
        let path = Utf8PathBuf::from(repo.full_path(path)?);
        let as_spelled = match path.strip_prefix(&self.workspace.root) {
            Ok(inside) => self.session.root.child(inside),
            Err(_) => path,
        };
        // A repository may lay a BUILD file of its own over a folder.
        let exists = as_spelled.exists() || self.session.open_files().contains(&as_spelled);
        Uri::from_file_path(as_spelled).ok().filter(|_| exists)
    }
}
