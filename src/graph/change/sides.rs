//! Opens the workspace as it is at each end of a comparison.

use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::parallel::Threads;
use crate::base::tree::changes::{Changes, Edit};
use crate::base::tree::git::{Checkout, Repository, Revision, RevisionTree, WorkingTree};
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
}

impl Span {
    /// Reads `revisions` as `git diff` does.
    pub(crate) fn new(options: &Options, revisions: &[String]) -> Result<Self> {
        let root = Root::find(options.workspace.as_deref())?;
        let checkout = Checkout::around(&root.path)?;
        let (old, new) = resolve(&checkout.repository, revisions, &root)?;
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
        })
    }

    /// Opens the earlier side and the later one, in parallel.
    pub(crate) fn open_both(&self) -> Result<[Side; 2]> {
        let root = &self.root.path;
        let base = self.list(&self.old)?;
        let open_after = || match &self.new {
            Some(new) => self.open_at(new, &self.list(new)?),
            None => self.open(WORKING_TREE, Arc::new(WorkingTree::new(&base, root))),
        };
        let threads = Threads::all_cores();
        let (before, after) = threads.join(|| self.open_at(&self.old, &base), open_after)?;
        Ok([before?, after?])
    }

    pub(crate) fn changes(&self) -> Result<Changes> {
        let new = self.new.as_ref().and_then(|new| new.id.as_deref());
        self.checkout
            .repository
            .changes(self.old.id.as_deref(), new)
    }

    pub(crate) fn open_after(&self) -> Result<Side> {
        match &self.new {
            Some(new) => self.open_at(new, &self.list(new)?),
            None => self.open(WORKING_TREE, Arc::new(DiskTree::new(&self.root.path))),
        }
    }

    /// Opens the earlier side as a patch on the later one, so that only changed files are read from git.
    pub(crate) fn open_before(&self, after: &Workspace, changes: Arc<Changes>) -> Result<Side> {
        let checkout = self.checkout.clone();
        let root = self.root.path.clone();
        let Named { name, id } = self.old.clone();
        let is_sparse = self.new.is_none();
        let earlier = move || -> Arc<dyn Tree> {
            match Revision::new(&checkout, &name, id.as_deref(), is_sparse) {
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

    fn list(&self, Named { name, id }: &Named) -> Result<Arc<Revision>> {
        Revision::new(&self.checkout, name, id.as_deref(), self.new.is_none())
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
            stubs.add(&root.join(stub), Edit::Modified, stub);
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
        let name = if name.is_empty() { "HEAD" } else { name };
        let id = repository.identify(name);
        if id.is_none() && name != "HEAD" {
            return Err(no_such_revision(repository, name, root));
        }
        let name = name.to_owned();
        Ok(Named { name, id })
    };
    let one = match revisions {
        [old, new] => return Ok((named(old)?, Some(named(new)?))),
        _ => revisions.first().map_or("", String::as_str),
    };
    let is_range = !is_pattern(one);
    if let Some((old, new)) = one.split_once("...").filter(|_| is_range) {
        let new = named(new)?;
        Ok((merge_base(repository, &named(old)?, &new)?, Some(new)))
    } else if let Some((old, new)) = one.split_once("..").filter(|_| is_range) {
        Ok((named(old)?, Some(named(new)?)))
    } else {
        Ok((named(one)?, None))
    }
}

fn merge_base(repository: &Repository, old: &Named, new: &Named) -> Result<Named> {
    let ids = old.id.as_ref().zip(new.id.as_ref());
    let id = ids.and_then(|(old, new)| repository.merge_base(old, new));
    if id.is_none() {
        let message = format!("`{}` and `{}` have no commit in common", old.name, new.name);
        return Err(blame_depth(Diagnostic::error(message), repository));
    }
    let name = format!("the merge base of {} and {}", old.name, new.name);
    Ok(Named { name, id })
}

fn is_pattern(text: &str) -> bool {
    text == "..." || text.contains("//") || text.contains("/...")
}

fn no_such_revision(repository: &Repository, name: &str, root: &Root) -> Diagnostic {
    let error = Diagnostic::error(format!("git knows no revision `{name}`"));
    if is_pattern(name) || name.contains(':') || root.path.join(&root.folder).join(name).is_dir() {
        error.help(format!("target patterns go after `--`, as in `-- {name}`"))
    } else {
        let error = error.suggest(name, repository.branches_and_tags());
        blame_depth(error, repository)
    }
}

fn blame_depth(error: Diagnostic, repository: &Repository) -> Diagnostic {
    if !repository.is_shallow() {
        return error;
    }
    error
        .note("this is a shallow clone, which lacks older commits and most often other branches")
        .help("run `git fetch --unshallow`, or give `fetch-depth: 0` to GitHub's checkout")
}
