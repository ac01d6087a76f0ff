//! The files of one commit, and where a path would lead if that commit were checked out.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::iter::Peekable;
use std::sync::{Arc, OnceLock, RwLock};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::Checkout;
use super::attributes::LineEnds;
use super::index::{LINK, SUBMODULE};
use super::repository::{Ignored, Repository};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::base::tree::changes::{Changes, Edit};
use crate::base::tree::links::{Link, MOST_LINKS};

pub(crate) struct Revision {
    pub(super) checkout: Arc<Checkout>,
    /// The revision's name in messages.
    name: String,
    pub(super) id: Option<String>,
    top: Folder,
    /// The files whose line ends are checked out differently on the other side of the comparison.
    line_ends: RwLock<BTreeMap<Utf8PathBuf, LineEnds>>,
}

pub(super) type Folder = BTreeMap<Box<str>, Node>;

pub(super) enum Node {
    File(Object),
    Link(Object),
    Folder(Folder),
    /// A submodule is listed on first use, since a shallow clone may lack a commit that nothing
    /// needs.
    Submodule(Object, OnceLock<Result<Folder>>),
}

pub(super) struct Object {
    repository: Arc<Repository>,
    id: Box<str>,
}

pub(super) enum Place<'r> {
    File(&'r Object),
    Folder(&'r Folder),
    /// The path is outside the checkout or ignored by git, so it is the same in every revision.
    Disk,
}

static EMPTY: Folder = Folder::new();

impl Revision {
    /// Lists the commit `id`. Without one, this is the empty revision before the first commit. With
    /// `is_sparse`, the files that a sparse checkout leaves out are omitted.
    pub(crate) fn new(
        checkout: &Arc<Checkout>,
        name: &str,
        id: Option<&str>,
        is_sparse: bool,
    ) -> Result<Arc<Self>> {
        let repository = &checkout.repository;
        let left_out = if is_sparse {
            repository.left_out()?
        } else {
            BTreeSet::new()
        };
        let top = id.map_or(Ok(Folder::new()), |id| list(repository, id, &left_out));
        let top = top.map_err(|error| {
            let error = error.context(format_args!("cannot list the files of `{name}`"));
            repository.advise_filling_in(error)
        })?;
        Ok(Self::with_files(checkout, name, id, top))
    }

    /// The files of the index, without those that the user has deleted and without submodules.
    pub(super) fn of_index(checkout: &Arc<Checkout>) -> Result<Arc<Self>> {
        let repository = &checkout.repository;
        if let Some(head) = repository.identify("HEAD") {
            repository.need(&head);
        }
        let mut top = Folder::new();
        for entry in repository.index()?.entries() {
            let file = entry.stored;
            let is_on_disk = || repository.on_disk(file.path).symlink_metadata().is_ok();
            let path = String::from_utf8_lossy(file.path);
            if file.mode == SUBMODULE {
                let folder = repository.top.child(&*path);
                if checkout.submodule(&folder).is_none() {
                    checkout.note_empty_submodule(&folder);
                }
            } else if entry.is_skipped || is_on_disk() {
                insert(&mut top, &path, Node::new(repository, file.mode, file.id));
            }
        }
        Ok(Self::with_files(checkout, "HEAD", None, top))
    }

    fn with_files(
        checkout: &Arc<Checkout>,
        name: &str,
        id: Option<&str>,
        top: Folder,
    ) -> Arc<Self> {
        Arc::new(Self {
            checkout: checkout.clone(),
            name: name.to_owned(),
            id: id.map(str::to_owned),
            top,
            line_ends: RwLock::default(),
        })
    }

    /// The stored contents of a file or link. A failure is also recorded as the checkout's fault.
    pub(super) fn read(&self, object: &Object, path: &Utf8Path) -> io::Result<Arc<[u8]>> {
        (object.read(path, self)).map_err(|error| self.checkout.fail(error))
    }

    /// The contents of a file, for a comparison with the other side.
    pub(super) fn contents(&self, object: &Object, path: &Utf8Path) -> io::Result<Vec<u8>> {
        let line_ends = self.line_ends.read().unwrap().get(path).copied();
        let stored = self.read(object, path)?;
        Ok(line_ends.unwrap_or(LineEnds::AsStored).apply(&stored))
    }

    pub(super) fn set_line_ends(&self, path: &Utf8Path, line_ends: LineEnds) {
        let mut known = self.line_ends.write().unwrap();
        known.insert(path.to_owned(), line_ends);
    }

    /// The regular files outside submodules, by absolute path.
    pub(super) fn files(&self) -> Vec<(Utf8PathBuf, &Object)> {
        let mut files = Vec::new();
        let mut pending = vec![(self.checkout.repository.top.clone(), &self.top)];
        while let Some((path, folder)) = pending.pop() {
            for (name, node) in folder {
                match node {
                    // Git would refuse to check out such a name, which could lead out of the checkout.
                    _ if matches!(&**name, "" | "." | ".." | ".git") || name.contains('/') => {}
                    Node::File(object) => files.push((path.child(&**name), object)),
                    Node::Folder(inner) => pending.push((path.child(&**name), inner)),
                    Node::Link(_) | Node::Submodule(..) => {}
                }
            }
        }
        files
    }

    /// The links, in submodules too. A submodule that cannot be listed may hold any link, so it is
    /// added to `changes`.
    pub(super) fn links(&self, changes: &mut Changes) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        let mut pending = vec![(self.checkout.repository.top.clone(), &self.top)];
        while let Some((parent, folder)) = pending.pop() {
            for (name, node) in folder {
                let path = || parent.child(&**name);
                match node {
                    Node::File(_) => {}
                    Node::Link(link) => links.push(link.repository.stored_link(&path(), &link.id)?),
                    Node::Folder(inner) => pending.push((path(), inner)),
                    Node::Submodule(..) if self.checkout.submodule(&path()).is_none() => {}
                    Node::Submodule(commit, listed) => {
                        let path = path();
                        let list = || self.list_submodule(&commit.id, &path);
                        if let Ok(inner) = listed.get_or_init(list) {
                            pending.push((path, inner));
                        } else {
                            changes.add(&path, Edit::Replaced, self.checkout.path_from_top(&path));
                        }
                    }
                }
            }
        }
        Ok(links)
    }

    /// Finds what is at an absolute path, and returns it with the path after resolving links.
    pub(super) fn find(&self, path: &Utf8Path) -> io::Result<(Place<'_>, Utf8PathBuf)> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            match self.walk(&path)? {
                (Some(place), real) => return Ok((place, real)),
                (None, further) => path = further,
            }
        }
        Err(io::ErrorKind::NotFound.into())
    }

    /// Follows `path` to its end. At a link or `..` it stops, and returns no place and a rewritten
    /// path to follow instead.
    fn walk(&self, path: &Utf8Path) -> io::Result<(Option<Place<'_>>, Utf8PathBuf)> {
        let top = &self.checkout.repository.top;
        let Ok(inside) = path.strip_prefix(top) else {
            let real = path.real()?;
            return Ok(((!real.starts_with(top)).then_some(Place::Disk), real));
        };
        let mut folder = &self.top;
        let mut here = top.clone();
        let mut rest = inside.components();
        while let Some(step) = rest.next() {
            if step == Utf8Component::ParentDir {
                here.pop();
                return Ok((None, here.child(rest.as_path())));
            }
            let name = self.stored_name(folder, step.as_str());
            here = here.child(name);
            folder = match folder.get(name) {
                Some(Node::Folder(inner)) => inner,
                Some(Node::Submodule(commit, listed)) => {
                    match listed.get_or_init(|| self.list_submodule(&commit.id, &here)) {
                        Ok(inner) => inner,
                        Err(error) => return Err(self.checkout.fail(error.clone())),
                    }
                }
                Some(Node::File(object)) if rest.as_path() == "" => {
                    return Ok((Some(Place::File(object)), here));
                }
                Some(Node::File(_)) => return Err(io::ErrorKind::NotADirectory.into()),
                Some(Node::Link(object)) => {
                    let target = self.read(object, &here)?;
                    let target = here.folder().child(&*String::from_utf8_lossy(&target));
                    return Ok((None, target.child(rest.as_path())));
                }
                None => match self.checkout.ignored(&here)? {
                    Ignored::All => return Ok((Some(Place::Disk), path.to_owned())),
                    Ignored::Part => &EMPTY,
                    Ignored::Nothing => return Err(io::ErrorKind::NotFound.into()),
                },
            };
        }
        Ok((Some(Place::Folder(folder)), here))
    }

    /// The spelling under which `folder` has the file that the disk would find by `name`.
    fn stored_name<'a>(&self, folder: &'a Folder, name: &'a str) -> &'a str {
        if !self.checkout.ignores_case || folder.contains_key(name) {
            return name;
        }
        let wanted = name.to_lowercase();
        let stored = folder.keys().find(|it| it.to_lowercase() == wanted);
        stored.map_or(name, |it| it)
    }

    fn list_submodule(&self, commit: &str, folder: &Utf8Path) -> Result<Folder> {
        let Some(repository) = self.checkout.submodule(folder) else {
            self.checkout.note_empty_submodule(folder);
            return Ok(Folder::new());
        };
        repository.need(commit);
        list(&repository, commit, &BTreeSet::new()).map_err(|error| {
            let path = self.checkout.path_from_top(folder);
            let name = &self.name;
            let is_usable = repository.identify("HEAD").is_some();
            if !is_usable || repository.has_object(commit) {
                let doing = format!("cannot list the submodule `{path}` at {name}");
                return repository.advise_filling_in(error.context(doing));
            }
            let error = Diagnostic::error(format!(
                "the submodule `{path}` lacks the commit {commit}, which it has at {name}"
            ));
            repository.advise_fetching_commit(error, commit)
        })
    }
}

impl Object {
    /// The stored contents of the object, which is at `path` in `revision`.
    pub(super) fn read(&self, path: &Utf8Path, revision: &Revision) -> Result<Arc<[u8]>> {
        self.repository.blob(&self.id).map_err(|error| {
            let file = revision.checkout.path_from_top(path);
            let message = format!("cannot read `{file}` at {}: {error}", revision.name);
            // Only the first fault is shown, and working out a remedy takes two runs of git.
            match revision.checkout.fault() {
                Ok(()) => self
                    .repository
                    .advise_filling_in(Diagnostic::error(message)),
                Err(first) => first,
            }
        })
    }
}

impl Node {
    /// The node for anything but a folder.
    fn new(repository: &Arc<Repository>, mode: &str, id: &str) -> Self {
        let object = Object {
            repository: repository.clone(),
            id: id.into(),
        };
        match mode {
            LINK if repository.makes_links() => Self::Link(object),
            SUBMODULE => Self::Submodule(object, OnceLock::new()),
            _ => Self::File(object),
        }
    }
}

fn insert(folder: &mut Folder, path: &str, node: Node) {
    let Some((name, rest)) = path.split_once('/') else {
        folder.insert(path.into(), node);
        return;
    };
    let empty = || Node::Folder(Folder::new());
    if let Node::Folder(inner) = folder.entry(name.into()).or_insert_with(empty) {
        insert(inner, rest, node);
    }
}

fn list(repository: &Arc<Repository>, id: &str, left_out: &BTreeSet<String>) -> Result<Folder> {
    let listing = repository.run("ls-tree -r -t -z --full-tree", &[id])?;
    let entries = listing.split('\0').filter_map(|it| it.split_once('\t'));
    let kept = entries.filter(|(_, path)| !left_out.contains(*path));
    Ok(gather(&mut kept.peekable(), "", repository))
}

/// Builds the folder `prefix` from entries of `git ls-tree`, each `MODE TYPE ID` and a path. It
/// stops at the first entry outside that folder.
fn gather<'a>(
    entries: &mut Peekable<impl Iterator<Item = (&'a str, &'a str)>>,
    prefix: &str,
    repository: &Arc<Repository>,
) -> Folder {
    let mut nodes = Vec::new();
    while let Some((about, path)) = entries.next_if(|(_, path)| path.starts_with(prefix)) {
        let id = about.rsplit(' ').next().unwrap_or("");
        let node = match about.split(' ').next().unwrap_or("") {
            "040000" => Node::Folder(gather(entries, &format!("{path}/"), repository)),
            mode => Node::new(repository, mode, id),
        };
        if !matches!(&node, Node::Folder(inner) if inner.is_empty()) {
            nodes.push((path[prefix.len()..].into(), node));
        }
    }
    nodes.into_iter().collect()
}
