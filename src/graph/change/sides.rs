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
    /// `None` for the working tree.
    new: Option<Named>,
}

pub(crate) struct Side {
    /// `at HEAD`, or `in the working tree`.
    pub(crate) place: String,
    pub(crate) workspace: Workspace,
}

/// A revision as the user named it, and its id. A repository with no commit has a `HEAD` with none.
type Named = (String, Option<String>);

impl Span {
    /// `revisions` are as `git diff` takes them.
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

    /// Before, then after.
    pub(crate) fn open_both(&self) -> Result<[Side; 2]> {
        let base = self.list(&self.old)?;
        let open_after = || match &self.new {
            Some(new) => self.open_at(new, &self.list(new)?),
            None => self.open(
                WORKING_TREE.to_owned(),
                Arc::new(WorkingTree::new(&base, &self.root.path)),
            ),
        };
        let threads = Threads::all_cores();
        let (before, after) = threads.join(|| self.open_at(&self.old, &base), open_after)?;
        Ok([before?, after?])
    }

    pub(crate) fn changes(&self) -> Result<Changes> {
        let new = self.new.as_ref().and_then(|(_, id)| id.as_deref());
        self.checkout.repository.changes(self.old.1.as_deref(), new)
    }

    pub(crate) fn open_after(&self) -> Result<Side> {
        match &self.new {
            Some(new) => self.open_at(new, &self.list(new)?),
            None => self.open(
                WORKING_TREE.to_owned(),
                Arc::new(DiskTree::new(&self.root.path)),
            ),
        }
    }

    /// Reads from git only what is among the `changes`.
    pub(crate) fn open_before(&self, after: &Workspace, changes: Arc<Changes>) -> Result<Side> {
        let (checkout, root, (name, id)) = (
            self.checkout.clone(),
            self.root.path.clone(),
            self.old.clone(),
        );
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
        let tree = PatchedTree::new(
            &self.root.path,
            after.main.tree.clone(),
            changes,
            Box::new(earlier),
        );
        let options = Options {
            settings: Some(after.settings.clone()),
            ..self.options.clone()
        };
        self.open_with(&options, format!("at {}", self.old.0), Arc::new(tree))
    }

    fn list(&self, (name, id): &Named) -> Result<Arc<Revision>> {
        Revision::new(&self.checkout, name, id.as_deref(), self.new.is_none())
    }

    fn open_at(&self, (name, _): &Named, files: &Arc<Revision>) -> Result<Side> {
        self.open(
            format!("at {name}"),
            Arc::new(RevisionTree::new(files, &self.root.path)),
        )
    }

    fn open(&self, place: String, tree: Arc<dyn Tree>) -> Result<Side> {
        let Some(settings) = &self.options.settings else {
            return self.open_with(&self.options, place, tree);
        };
        // Settings that are given bring their stubs, which a revision may predate.
        let (root, mut stubs) = (&self.root.path, Changes::default());
        for stub in settings.stub_files() {
            stubs.add(&root.join(stub), Edit::Modified, stub);
        }
        let disk: Arc<dyn Tree> = Arc::new(DiskTree::new(root));
        let tree = PatchedTree::new(root, tree, Arc::new(stubs), Box::new(|| disk));
        self.open_with(&self.options, place, Arc::new(tree))
    }

    fn open_with(&self, options: &Options, place: String, tree: Arc<dyn Tree>) -> Result<Side> {
        let opened = interp::open_tree(options, self.root.clone(), tree);
        self.checkout.fault()?;
        Ok(Side {
            workspace: opened.map_err(|error| error.context(&place))?,
            place,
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
        if id.is_some() || name == "HEAD" {
            Ok((name.to_owned(), id))
        } else {
            Err(unknown(repository, name, root))
        }
    };
    let one = match revisions {
        [old, new] => return Ok((named(old)?, Some(named(new)?))),
        _ => revisions.first().map_or("", String::as_str),
    };
    let is_range = !is_pattern(one);
    if let Some((old, new)) = one.split_once("...").filter(|_| is_range) {
        let (old, new) = (named(old)?, named(new)?);
        let base = old
            .1
            .as_ref()
            .zip(new.1.as_ref())
            .and_then(|(old, new)| repository.merge_base(old, new));
        let base = base.ok_or_else(|| {
            let message = format!("`{}` and `{}` have no commit in common", old.0, new.0);
            blame_depth(Diagnostic::error(message), repository)
        })?;
        Ok((
            (
                format!("the merge base of {} and {}", old.0, new.0),
                Some(base),
            ),
            Some(new),
        ))
    } else if let Some((old, new)) = one.split_once("..").filter(|_| is_range) {
        Ok((named(old)?, Some(named(new)?)))
    } else {
        Ok((named(one)?, None))
    }
}

fn is_pattern(text: &str) -> bool {
    text == "..." || text.contains("//") || text.contains("/...")
}

fn unknown(repository: &Repository, name: &str, root: &Root) -> Diagnostic {
    let error = Diagnostic::error(format!("git knows no revision `{name}`"));
    if is_pattern(name) || name.contains(':') || root.path.join(&root.folder).join(name).is_dir() {
        error.help(format!("target patterns go after `--`, as in `-- {name}`"))
    } else {
        blame_depth(
            error.suggest(name, repository.branches_and_tags()),
            repository,
        )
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
