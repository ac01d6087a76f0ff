//! The files of a repository while it is being made, on disk or in memory.
//!
//! Every write of a rule, an archive or a patch goes through `Folder`, which refuses any that would
//! land outside the root, whether by `..` or through a link.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashSet;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::cannot_write;
use crate::base::limits::exceeded;
use crate::base::paths::{Slashed, normalised};
use crate::base::system;

const MOST_LINKS: usize = 40;

/// All paths given to a folder are absolute.
pub(crate) struct Folder {
    pub(crate) root: Utf8PathBuf,
    backing: Backing,
    /// The folders that are known to exist, and to have no link in their paths.
    real_folders: FxHashSet<Utf8PathBuf>,
}

enum Backing {
    Disk,
    Memory {
        items: BTreeMap<Utf8PathBuf, (Item, Vec<u8>)>,
        written_bytes: u64,
        most_mib: u64,
    },
}

#[derive(Clone, PartialEq)]
pub(crate) enum Item {
    File { is_executable: bool },
    Folder,
    Link(Utf8PathBuf),
}

impl Folder {
    pub(crate) fn on_disk(root: Utf8PathBuf) -> Result<Self> {
        fs::create_dir_all(&root).map_err(|error| cannot_write(&root, &error))?;
        Ok(Self {
            root,
            backing: Backing::Disk,
            real_folders: FxHashSet::default(),
        })
    }

    pub(crate) fn in_memory(root: Utf8PathBuf, most_mib: u64) -> Self {
        let items = BTreeMap::from([(root.clone(), (Item::Folder, Vec::new()))]);
        let backing = Backing::Memory {
            items,
            written_bytes: 0,
            most_mib,
        };
        Self {
            root,
            backing,
            real_folders: FxHashSet::default(),
        }
    }

    /// Everything in a folder in memory, each file with its contents. A folder on disk gives nothing.
    pub(crate) fn take_items(&mut self) -> BTreeMap<Utf8PathBuf, (Item, Vec<u8>)> {
        match &mut self.backing {
            Backing::Disk => BTreeMap::new(),
            Backing::Memory { items, .. } => std::mem::take(items),
        }
    }

    /// Every path of a folder in memory. A folder on disk gives nothing.
    pub(crate) fn paths_in_memory(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        let items = match &self.backing {
            Backing::Disk => None,
            Backing::Memory { items, .. } => Some(items),
        };
        items.into_iter().flat_map(BTreeMap::keys)
    }

    /// Call this when something else, such as a program, may have changed the files.
    pub(crate) fn forget(&mut self) {
        self.real_folders.clear();
    }

    /// What is at a path inside the root. A link there is not followed.
    pub(crate) fn item(&self, path: &Utf8Path) -> Option<Item> {
        match &self.backing {
            Backing::Memory { items, .. } => Some(items.get(path)?.0.clone()),
            Backing::Disk => Some(match path.symlink_metadata().ok()? {
                link if link.is_symlink() => Item::Link(path.link_target().ok()?),
                folder if folder.is_dir() => Item::Folder,
                _ => Item::File {
                    is_executable: self.is_executable(path),
                },
            }),
        }
    }

    /// Follows the links in a path for as long as it stays inside the root.
    pub(crate) fn follow(&self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let mut path = normalised(path);
        for _ in 0..MOST_LINKS {
            let is_unchecked =
                |it: &&Utf8Path| it.starts_with(&self.root) && !self.real_folders.contains(*it);
            let steps: Vec<_> = path.ancestors().take_while(is_unchecked).collect();
            let link = steps
                .into_iter()
                .rev()
                .find_map(|step| match self.item(step)? {
                    Item::Link(target) => Some(
                        step.parent()?
                            .child(target)
                            .child(path.strip_prefix(step).ok()?),
                    ),
                    _ => None,
                });
            match link {
                Some(target) => path = normalised(target),
                None => return Ok(path),
            }
        }
        Err(Diagnostic::error(format!(
            "the links at `{}` form a loop",
            self.shown(&path)
        )))
    }

    /// A path as errors show it, which is from the root if it lies there.
    pub(crate) fn shown<'a>(&self, path: &'a Utf8Path) -> &'a Utf8Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// The real place of a path that is about to be changed. A link at its end is not followed.
    fn inside(&self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let path = normalised(path);
        if path == self.root {
            return Ok(path);
        }
        let parent = self.follow(path.parent().unwrap_or(&path))?;
        match path.file_name() {
            Some(name) if parent.starts_with(&self.root) => Ok(parent.child(name)),
            _ => Err(Diagnostic::error(format!(
                "cannot write `{}`, which lies outside the repository",
                self.shown(&path)
            ))),
        }
    }

    /// Reads a file inside the root.
    pub(crate) fn read(&self, path: &Utf8Path) -> Result<Vec<u8>> {
        let real = self.follow(path)?;
        let bytes = match &self.backing {
            _ if !real.starts_with(&self.root) => {
                Err(io::Error::other("it lies outside the repository"))
            }
            Backing::Disk => fs::read(&real),
            Backing::Memory { items, .. } => match items.get(&real) {
                Some((Item::File { .. }, bytes)) => Ok(bytes.clone()),
                _ => Err(io::Error::other("there is no such file")),
            },
        };
        bytes.map_err(|error| {
            Diagnostic::error(format!("cannot read `{}`: {error}", self.shown(path)))
        })
    }

    /// The names in a folder inside the root, sorted. The path must have no link in it.
    pub(crate) fn list(&self, folder: &Utf8Path) -> Vec<String> {
        let mut names: Vec<_> = match &self.backing {
            Backing::Disk => {
                let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
                entries.map(|it| it.file_name().to_owned()).collect()
            }
            Backing::Memory { items, .. } => {
                let children = below(items, folder)
                    .into_iter()
                    .filter(|it| it.parent() == Some(folder));
                children
                    .filter_map(|it| it.file_name().map(str::to_owned))
                    .collect()
            }
        };
        names.sort();
        names
    }

    /// On Windows, Bazel counts every file as executable.
    pub(crate) fn is_executable(&self, path: &Utf8Path) -> bool {
        let is_on_disk = matches!(self.backing, Backing::Disk);
        is_on_disk
            && path
                .metadata()
                .is_ok_and(|it| system::executable_bit(&it) != Some(false))
    }

    /// Makes a folder and its parents, and returns its real path.
    pub(crate) fn make_folder(&mut self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        if self.real_folders.contains(path) {
            return Ok(path.to_owned());
        }
        let real = self.inside(&self.follow(path)?)?;
        let steps = real.ancestors().take_while(|it| it.starts_with(&self.root));
        let steps: Vec<_> = steps
            .take_while(|it| !self.real_folders.contains(*it))
            .collect();
        for step in steps.into_iter().rev() {
            match (self.item(step), &mut self.backing) {
                (Some(Item::Folder), _) => {}
                (Some(_), _) => {
                    return Err(Diagnostic::error(format!(
                        "`{}` is not a folder",
                        self.shown(step)
                    )));
                }
                (None, Backing::Disk) => {
                    fs::create_dir(step).map_err(|error| cannot_write(step, &error))?;
                }
                (None, Backing::Memory { items, .. }) => {
                    drop(items.insert(step.into(), (Item::Folder, Vec::new())));
                }
            }
            self.real_folders.insert(step.to_owned());
        }
        Ok(real)
    }

    /// Makes room for a new item, and returns its real path. Only an empty folder gives way.
    fn clear(&mut self, path: &Utf8Path) -> Result<Utf8PathBuf> {
        let real = self.inside(path)?;
        if let Some(parent) = real.parent().filter(|_| real != self.root) {
            self.make_folder(parent)?;
        }
        match self.item(&real) {
            None => {}
            Some(Item::Folder) if !self.list(&real).is_empty() => {
                return Err(Diagnostic::error(format!(
                    "cannot write `{}`, which is a folder",
                    self.shown(path)
                )));
            }
            Some(_) => _ = self.remove(&real)?,
        }
        Ok(real)
    }

    pub(crate) fn write(
        &mut self,
        path: &Utf8Path,
        mut contents: impl Read,
        is_executable: bool,
    ) -> Result<()> {
        let real = self.clear(path)?;
        let name = self.shown(path);
        let failed = |error| Diagnostic::error(format!("cannot write `{name}`: {error}"));
        match &mut self.backing {
            Backing::Disk => {
                let mut file = system::create_new(&real, is_executable).map_err(failed)?;
                io::copy(&mut contents, &mut file).map_err(failed)?;
            }
            Backing::Memory {
                items,
                written_bytes,
                most_mib,
            } => {
                let most = most_mib.saturating_mul(1 << 20);
                let mut bytes = Vec::new();
                let mut contents =
                    contents.take(most.saturating_sub(*written_bytes).saturating_add(1));
                *written_bytes += contents.read_to_end(&mut bytes).map_err(failed)? as u64;
                if *written_bytes > most {
                    return Err(exceeded("the rule writes too much", "memory_mib", most_mib));
                }
                items.insert(real, (Item::File { is_executable }, bytes));
            }
        }
        Ok(())
    }

    /// Makes a symbolic link, and returns its real path.
    pub(crate) fn link(&mut self, path: &Utf8Path, target: &Utf8Path) -> Result<Utf8PathBuf> {
        let real = self.clear(path)?;
        match &mut self.backing {
            Backing::Disk => system::symlink(target, &real)
                .map_err(|error| Diagnostic::error(format!("cannot link `{path}`: {error}")))?,
            Backing::Memory { items, .. } => {
                drop(items.insert(real.clone(), (Item::Link(target.into()), Vec::new())));
            }
        }
        Ok(real)
    }

    /// Removes a file, a link or a whole folder. Returns whether there was one.
    pub(crate) fn remove(&mut self, path: &Utf8Path) -> Result<bool> {
        let real = self.inside(path)?;
        let Some(item) = self.item(&real) else {
            return Ok(false);
        };
        if item == Item::Folder {
            self.forget();
        }
        match &mut self.backing {
            Backing::Disk if item == Item::Folder => fs::remove_dir_all(&real),
            Backing::Disk => fs::remove_file(&real),
            Backing::Memory { items, .. } => {
                for path in below(items, &real) {
                    items.remove(&path);
                }
                Ok(())
            }
        }
        .map_err(|error| cannot_write(path, &error))?;
        Ok(true)
    }

    pub(crate) fn rename(&mut self, from: &Utf8Path, to: &Utf8Path) -> Result<()> {
        let old = self.inside(from)?;
        if self.item(&old).is_none() || self.inside(to)?.starts_with(&old) {
            let [from, to] = [from, to].map(|it| self.shown(it));
            return Err(Diagnostic::error(format!(
                "cannot rename `{from}` to `{to}`"
            )));
        }
        let new = self.clear(to)?;
        self.forget();
        match &mut self.backing {
            Backing::Disk => fs::rename(&old, &new).map_err(|error| cannot_write(to, &error))?,
            Backing::Memory { items, .. } => {
                for path in below(items, &old) {
                    let moved = normalised(new.child(path.strip_prefix(&old).unwrap_or(&path)));
                    let item = items.remove(&path);
                    items.extend(item.map(|item| (moved, item)));
                }
            }
        }
        Ok(())
    }
}

/// A path and all that lies below it. Paths sort by their parts, so these are together.
fn below<T>(items: &BTreeMap<Utf8PathBuf, T>, path: &Utf8Path) -> Vec<Utf8PathBuf> {
    let from_there = items.range(path.to_owned()..).map(|(it, _)| it);
    from_there
        .take_while(|it| it.starts_with(path))
        .cloned()
        .collect()
}
