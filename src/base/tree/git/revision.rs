//! The files of one commit, and where a path would lead if that commit were checked out.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::iter::Peekable;
use std::sync::{Arc, OnceLock};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::Checkout;
use super::repository::{Ignored, Repository};
use crate::base::diagnostic::{Diagnostic, Result};

/// The most symbolic links that one path may pass through, as on Linux.
const MOST_LINKS: usize = 40;

pub(crate) struct Revision {
    pub(super) checkout: Arc<Checkout>,
    /// The revision's name in messages.
    name: String,
    top: Folder,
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
        Ok(Arc::new(Self {
            checkout: checkout.clone(),
            name: name.to_owned(),
            top: top.map_err(|it| it.context(format_args!("cannot list the files of `{name}`")))?,
        }))
    }

    pub(super) fn read(&self, object: &Object, path: &Utf8Path) -> io::Result<Arc<[u8]>> {
        object.repository.blob(&object.id).map_err(|error| {
            let file = self.checkout.path_from_top(path);
            let message = format!("cannot read `{file}` at {}: {error}", self.name);
            let help = "in a partial clone, `git diff --stat` with the same revisions fetches it";
            self.checkout.fail(Diagnostic::error(message).help(help))
        })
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
            let real = path.canonicalize_utf8()?;
            return Ok(((!real.starts_with(top)).then_some(Place::Disk), real));
        };
        let mut folder = &self.top;
        let mut here = top.clone();
        let mut rest = inside.components();
        while let Some(step) = rest.next() {
            if step == Utf8Component::ParentDir {
                here.pop();
                return Ok((None, here.join(rest.as_path())));
            }
            here.push(step);
            folder = match folder.get(step.as_str()) {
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
                    here.pop();
                    here.push(&*String::from_utf8_lossy(&target));
                    return Ok((None, here.join(rest.as_path())));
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

    fn list_submodule(&self, commit: &str, folder: &Utf8Path) -> Result<Folder> {
        let Some(repository) = self.checkout.submodule(folder) else {
            self.checkout.note_empty_submodule(folder);
            return Ok(Folder::new());
        };
        list(&repository, commit, &BTreeSet::new()).map_err(|_| {
            let path = self.checkout.path_from_top(folder);
            let name = &self.name;
            Diagnostic::error(format!(
                "the submodule `{path}` lacks the commit {commit}, which it has at {name}"
            ))
            .help("run `git fetch` in the submodule")
        })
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
        let object = Object {
            repository: repository.clone(),
            id: about.rsplit(' ').next().unwrap_or("").into(),
        };
        let node = match about.get(..2) {
            Some("04") => Node::Folder(gather(entries, &format!("{path}/"), repository)),
            Some("12") => Node::Link(object),
            Some("16") => Node::Submodule(object, OnceLock::new()),
            _ => Node::File(object),
        };
        if !matches!(&node, Node::Folder(inner) if inner.is_empty()) {
            nodes.push((path[prefix.len()..].into(), node));
        }
    }
    nodes.into_iter().collect()
}
