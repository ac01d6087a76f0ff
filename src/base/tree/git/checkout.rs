//! A git checkout with its submodules, and all that its revisions share.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};

use super::process::{git, run};
use super::repository::{Ignored, Repository};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::base::tree::DiskTree;

pub(crate) struct Checkout {
    pub(crate) repository: Arc<Repository>,
    /// Whether the disk ignores case. A revision then does so too, as it would if it were checked out.
    pub(super) ignores_case: bool,
    submodules: Mutex<BTreeMap<Utf8PathBuf, Arc<Repository>>>,
    disks: Mutex<BTreeMap<Utf8PathBuf, Arc<DiskTree>>>,
    empty_submodules: Mutex<BTreeSet<String>>,
    fault: OnceLock<Diagnostic>,
}

impl Checkout {
    /// The checkout that holds `workspace`, an absolute path with no links in it.
    pub(crate) fn around(workspace: &Utf8Path) -> Result<Arc<Self>> {
        let way_up = run(&mut git(workspace, "rev-parse --show-cdup"))
            .map_err(|error| error.context("comparing revisions needs a git checkout"))?;
        let depth = way_up.matches("../").count();
        let top = workspace.ancestors().nth(depth).unwrap_or(workspace);
        if top != workspace && run(&mut git(workspace, "check-ignore --quiet .")).is_ok() {
            let message = "git ignores the workspace's folder, so no revision holds it";
            return Err(Diagnostic::error(message));
        }
        Ok(Arc::new(Self {
            repository: Arc::new(Repository::new(top.to_owned())),
            ignores_case: DiskTree::new(top).ignores_case(),
            submodules: Mutex::default(),
            disks: Mutex::default(),
            empty_submodules: Mutex::default(),
            fault: OnceLock::new(),
        }))
    }

    /// The files on disk below `folder`. They are listed once for all revisions.
    pub(super) fn disk(&self, folder: &Utf8Path) -> Arc<DiskTree> {
        let mut known = self.disks.lock().unwrap();
        let open = || Arc::new(DiskTree::new(folder));
        known.entry(folder.to_owned()).or_insert_with(open).clone()
    }

    /// The repository that is checked out in `folder`, below the top.
    pub(super) fn submodule(&self, folder: &Utf8Path) -> Option<Arc<Repository>> {
        folder.child(".git").exists().then(|| {
            let mut known = self.submodules.lock().unwrap();
            let open = || Arc::new(Repository::new(folder.to_owned()));
            known.entry(folder.to_owned()).or_insert_with(open).clone()
        })
    }

    /// The repository, and the submodules that have been opened.
    pub(super) fn repositories(&self) -> Vec<Arc<Repository>> {
        let submodules = self.submodules.lock().unwrap();
        let all = submodules.values().chain([&self.repository]);
        all.cloned().collect()
    }

    /// The repository or submodule that holds `path`, and the path within it.
    pub(super) fn owner<'p>(&self, path: &'p Utf8Path) -> Option<(Arc<Repository>, &'p str)> {
        let top = &self.repository.top;
        let owner = (path.ancestors().skip(1))
            .take_while(|folder| folder.starts_with(top) && folder != top)
            .find_map(|folder| self.submodule(folder))
            .unwrap_or_else(|| self.repository.clone());
        let inside = path.strip_prefix(&owner.top).ok()?;
        Some((owner, inside.as_str()))
    }

    pub(super) fn ignored(&self, path: &Utf8Path) -> io::Result<Ignored> {
        if path.file_name() == Some(".git") {
            return Ok(Ignored::All);
        }
        match self.owner(path).filter(|_| path.symlink_metadata().is_ok()) {
            Some((owner, inside)) => owner.ignored(inside).map_err(|error| self.fail(error)),
            None => Ok(Ignored::Nothing),
        }
    }

    pub(super) fn path_from_top<'p>(&self, path: &'p Utf8Path) -> &'p str {
        let top = &self.repository.top;
        path.strip_prefix(top).unwrap_or(path).as_str()
    }

    /// Records a failure of git for `fault` to report. The returned error is not enough, because
    /// code that reads an optional file takes any error to mean that the file is absent.
    pub(crate) fn fail(&self, fault: Diagnostic) -> io::Error {
        io::Error::other(self.fault.get_or_init(|| fault).message().to_owned())
    }

    /// Fails if git could not supply something, in which case no result can be trusted.
    pub(crate) fn fault(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn note_empty_submodule(&self, folder: &Utf8Path) {
        let mut empty = self.empty_submodules.lock().unwrap();
        empty.insert(self.path_from_top(folder).to_owned());
    }

    /// The submodules that something tried to read, but that are not checked out.
    pub(crate) fn empty_submodules(&self) -> BTreeSet<String> {
        self.empty_submodules.lock().unwrap().clone()
    }
}
