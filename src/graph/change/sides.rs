//! Opens the workspace as it is at each end of a comparison.

use std::sync::{Arc, OnceLock};

use crate::base::diagnostic::{Diagnostic, Result, some_of};
use crate::base::parallel::Threads;
use crate::base::paths::Slashed;
use crate::base::tree::changes::{Changes, Edit};
use crate::base::tree::git::{
    Checkout, Repository, Revision, RevisionTree, SparseTree, Status, WorkingTree,
};
use crate::base::tree::links::LinkSearch;
use crate::base::tree::{DiskTree, MemoryTree, PatchedTree, Tree};
use crate::interp;
use crate::workspace::{Options, Root, Workspace};

const WORKING_TREE: &str = "in the working tree";

/// Two states of a checkout, before either is read.
pub(crate) struct Span {
    options: Options,
    root: Root,
    pub(crate) checkout: Arc<Checkout>,
    old: Named,
    /// The later revision is `None` if it is the working tree.
    new: Option<Named>,
    status: OnceLock<Result<Status>>,
}

/// The workspace at one end of a comparison.
pub(crate) struct Side {
    /// How messages name this side, such as `at HEAD` or `in the working tree`.
    pub(crate) place: String,
    pub(crate) workspace: Workspace,
}

/// A revision, as the user named it.
#[derive(Clone)]
struct Named {
    name: String,
    /// The `HEAD` of a repository with no commit has no id.
    id: Option<String>,
    /// The revision's files are listed once, on first use.
    files: Arc<OnceLock<Result<Arc<Revision>>>>,
}

impl Named {
    fn new(name: String, id: Option<String>) -> Self {
        Self {
            name,
            id,
            files: Arc::default(),
        }
    }

    fn list(&self, checkout: &Arc<Checkout>) -> Result<Arc<Revision>> {
        let list = || Revision::new(checkout, &self.name, self.id.as_deref(), false);
        self.files.get_or_init(list).clone()
    }
}

impl Span {
    /// Reads `revisions` as `git diff` does.
    pub(crate) fn new(options: &Options, revisions: &[String]) -> Result<Self> {
        let root = Root::find(options.workspace.as_deref())?;
        let checkout = Checkout::around(&root.path)?;
        let (old, new) = resolve(&checkout.repository, revisions, &root)?;
        for id in new.iter().chain([&old]).flat_map(|it| &it.id) {
            checkout.repository.need(id);
        }
        let options = Options {
            is_compared: true,
            ..options.clone()
        };
        Ok(Self {
            options,
            root,
            checkout,
            old,
            new,
            status: OnceLock::new(),
        })
    }

    /// Opens the earlier side and the later one, in parallel. If the later one is the working tree
    /// of a sparse checkout, both lack what it leaves out.
    pub(crate) fn open_both(&self) -> Result<[Side; 2]> {
        let root = &self.root.path;
        let is_sparse = self.new.is_none() && self.checkout.repository.is_sparse();
        let base = if is_sparse {
            Revision::new(&self.checkout, &self.old.name, self.old.id.as_deref(), true)?
        } else {
            self.old.list(&self.checkout)?
        };
        let open_after = || match &self.new {
            Some(new) => self.open_later_commit(new),
            None => self.open(WORKING_TREE, Arc::new(WorkingTree::new(&base, root))),
        };
        let threads = Threads::all_cores();
        let (before, after) = threads.join(|| self.open_at(&self.old, &base), open_after)?;
        let mut sides = [before?, after?];
        if is_sparse {
            let warning = Diagnostic::warning("files outside the sparse checkout are not compared")
                .help("compare two commits, or run `git sparse-checkout disable`");
            sides[1].workspace.warnings.push(warning);
        }
        Ok(sides)
    }

    pub(crate) fn changes(&self) -> Result<Changes> {
        let root = &self.root.path;
        let search = LinkSearch::new(root, &DiskTree::new(root));
        self.status()?.through_links(&search)
    }

    fn status(&self) -> Result<Status> {
        let checkout = &self.checkout;
        let compare = || {
            let new = self.new.as_ref().map(|new| new.list(checkout));
            let list_old = || self.old.list(checkout);
            Status::new(
                checkout,
                self.old.id.as_deref(),
                list_old,
                new.transpose()?.as_ref(),
            )
        };
        self.status.get_or_init(compare).clone()
    }

    /// Opens the later side. It has all its files, even those that a sparse checkout leaves out.
    pub(crate) fn open_after(&self) -> Result<Side> {
        let root = &self.root.path;
        match &self.new {
            Some(new) => self.open_later_commit(new),
            None if self.checkout.repository.is_sparse() => {
                let tree = SparseTree::new(&self.checkout, root)?;
                let mut side = self.open(WORKING_TREE, Arc::new(tree))?;
                let empty = some_of(self.checkout.empty_submodules());
                if !empty.is_empty() {
                    let message = format!("submodules that are not checked out are empty: {empty}");
                    side.workspace.warnings.push(Diagnostic::warning(message));
                }
                Ok(side)
            }
            None => self.open(WORKING_TREE, Arc::new(DiskTree::new(root))),
        }
    }

    /// Opens the earlier side as a patch on the later one, so that only changed files are read from git.
    pub(crate) fn open_before(&self, after: &Workspace, changes: Arc<Changes>) -> Result<Side> {
        let checkout = self.checkout.clone();
        let root = self.root.path.clone();
        let old = self.old.clone();
        let earlier = move || -> Arc<dyn Tree> {
            match old.list(&checkout) {
                Ok(files) => Arc::new(RevisionTree::new(&files, &root)),
                Err(error) => {
                    checkout.fail(error);
                    Arc::new(MemoryTree::default())
                }
            }
        };
        let later = after.main.tree.clone();
        let tree = PatchedTree::new(&self.root.path, later, changes, Box::new(earlier));
        let options = Options {
            settings: Some(after.settings.clone()),
            ..self.options.clone()
        };
        self.open_with(&options, &format!("at {}", self.old.name), Arc::new(tree))
    }

    fn open_later_commit(&self, new: &Named) -> Result<Side> {
        // Comparing comes first, since it may find that files are checked out with other line ends.
        self.status()?;
        self.open_at(new, &new.list(&self.checkout)?)
    }

    fn open_at(&self, revision: &Named, files: &Arc<Revision>) -> Result<Side> {
        let tree = RevisionTree::new(files, &self.root.path);
        self.open(&format!("at {}", revision.name), Arc::new(tree))
    }

    fn open(&self, place: &str, tree: Arc<dyn Tree>) -> Result<Side> {
        let Some(settings) = &self.options.settings else {
            return self.open_with(&self.options, place, tree);
        };
        // The stubs of `--settings` come from the disk, since a revision may be older than they are.
        let root = &self.root.path;
        let mut stubs = Changes::default();
        for stub in settings.stub_files() {
            stubs.add(&root.child(stub), Edit::Modified, stub);
        }
        let disk: Arc<dyn Tree> = Arc::new(DiskTree::new(root));
        let tree = PatchedTree::new(root, tree, Arc::new(stubs), Box::new(|| disk));
        self.open_with(&self.options, place, Arc::new(tree))
    }

    fn open_with(&self, options: &Options, place: &str, tree: Arc<dyn Tree>) -> Result<Side> {
        let opened = interp::open_tree(options, self.root.clone(), tree);
        self.checkout.fault()?;
        Ok(Side {
            workspace: opened.map_err(|error| error.context(place))?,
            place: place.to_owned(),
        })
    }
}

/// The old revision, and the new one unless that is the working tree.
fn resolve(
    repository: &Repository,
    revisions: &[String],
    root: &Root,
) -> Result<(Named, Option<Named>)> {
    let named = |name: &str| {
        if name.is_empty() {
            return Err(empty_revision("a revision is empty"));
        }
        // Git takes any whole id for a revision, even if it lacks the commit.
        let is_here = |id: &String| !name.eq_ignore_ascii_case(id) || repository.has_object(id);
        let id = repository.identify(name).filter(is_here);
        if id.is_none() && name != "HEAD" {
            return Err(no_such_revision(repository, name, root));
        }
        Ok(Named::new(name.to_owned(), id))
    };
    let one = match revisions {
        [] => "HEAD",
        [old, new] => return Ok((named(old)?, Some(named(new)?))),
        [one, ..] => one,
    };
    let range = one.split_once("...").or_else(|| one.split_once(".."));
    let Some((start, end)) = range.filter(|_| !is_pattern(one)) else {
        return Ok((named(one)?, None));
    };
    // Git reads an empty side as `HEAD`. So `$BASE...HEAD` would show no change if `BASE` is unset.
    if start.is_empty() {
        return Err(empty_revision(&format!("`{one}` has no first revision")));
    }
    let mut old = named(start)?;
    let new = named(if end.is_empty() { "HEAD" } else { end })?;
    if one.contains("...") {
        old = merge_base(repository, &old, &new)?;
    }
    if end.is_empty() && old.id == new.id {
        let message = format!("`{one}` has no second revision, and with `HEAD` it holds no commit");
        return Err(empty_revision(&message));
    }
    Ok((old, Some(new)))
}

fn empty_revision(message: &str) -> Diagnostic {
    Diagnostic::error(message).help("a variable may be unset; if you mean `HEAD`, write it")
}

fn merge_base(repository: &Repository, old: &Named, new: &Named) -> Result<Named> {
    let ids = old.id.as_ref().zip(new.id.as_ref());
    let id = ids.and_then(|(old, new)| repository.merge_base(old, new));
    if id.is_none() {
        let message = format!("`{}` and `{}` have no commit in common", old.name, new.name);
        let error = Diagnostic::error(message);
        return Err(if repository.is_shallow() {
            repository.advise_fetching(error, &old.name)
        } else {
            error
        });
    }
    let name = format!("the merge base of {} and {}", old.name, new.name);
    Ok(Named::new(name, id))
}

fn is_pattern(text: &str) -> bool {
    text == "..." || text.contains("//") || text.contains("/...")
}

fn no_such_revision(repository: &Repository, name: &str, root: &Root) -> Diagnostic {
    let error = Diagnostic::error(format!("git knows no revision `{name}`"));
    if is_pattern(name) || name.contains(':') || root.path.child(&root.folder).child(name).is_dir()
    {
        error.help(format!("target patterns go after `--`, as in `-- {name}`"))
    } else {
        let error = error.suggest(name, repository.branches_and_tags());
        repository.advise_fetching(error, name)
    }
}
