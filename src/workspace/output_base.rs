//! The repositories that Bazel has already fetched or vendored.

use std::fs;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::bazelrc::Invocation;
use super::flags::folder;
use super::{Repo, Root, Workspace};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::Slashed;
use crate::base::repo_name::RepoName;
use crate::base::system;
use crate::base::tree::DiskTree;
use crate::base::version::Version;

/// Bazel's output base for one workspace, which holds the fetched repositories.
pub(super) struct OutputBase {
    root: Utf8PathBuf,
    /// The value of `--output_user_root`.
    user_root: Option<Utf8PathBuf>,
    /// The output base's folder. Unless it is given, it is searched for on first use.
    path: OnceLock<Option<Utf8PathBuf>>,
    /// The folders of the fetched repositories, listed when first needed.
    repos: OnceLock<Vec<Utf8PathBuf>>,
}

impl OutputBase {
    /// Takes the folder that bzlgen was `given`, or else follows Bazel's `startup` options.
    pub(super) fn new(
        root: &Root,
        given: Option<Utf8PathBuf>,
        startup: &Invocation,
    ) -> Result<Self> {
        if let Some(base) = given.as_ref().filter(|base| !base.is_dir()) {
            let error = Diagnostic::error(format!("the output base `{base}` is not a folder"));
            return Err(error.help("`bazel info output_base` prints it"));
        }
        let option = |name| startup.value(name).map(|written| folder(written, root, ""));
        let path = given.or_else(|| option("output_base"));
        Ok(Self {
            root: root.path.clone(),
            user_root: option("output_user_root"),
            repos: OnceLock::new(),
            path: path.map_or_else(OnceLock::new, |path| OnceLock::from(Some(path))),
        })
    }

    pub(super) fn path(&self) -> Option<&Utf8Path> {
        let find = || {
            let found = self.linked().or_else(|| self.usual());
            found.filter(|_| self.root != "")
        };
        self.path.get_or_init(find).as_deref()
    }

    /// The folder of the fetched repositories, or else those in which the output base may appear.
    pub(super) fn signs_of_fetching(&self) -> Vec<Utf8PathBuf> {
        match self.path() {
            Some(base) => vec![base.child("external")],
            None => self
                .user_root
                .clone()
                .into_iter()
                .chain(user_roots())
                .collect(),
        }
    }

    /// The version of the Bazel that made the output base.
    pub(super) fn version(&self) -> Option<Version> {
        let label = fs::read_to_string(self.path()?.child("install/build-label.txt")).ok()?;
        label.trim().parse().ok()
    }

    /// Whether the Bazel that uses the output base now was using it at `time`.
    pub(super) fn is_bazel_older_than(&self, time: SystemTime) -> bool {
        let link = self
            .path()
            .and_then(|it| it.child("install").symlink_metadata().ok());
        link.filter(fs::Metadata::is_symlink)
            .and_then(|it| it.modified().ok())
            .is_none_or(|linked| linked <= time)
    }

    /// Finds the output base through the `bazel-out` link, which exists only after a build. In a
    /// checkout that was moved or copied, the link still leads to that of the old place.
    fn linked(&self) -> Option<Utf8PathBuf> {
        let out = self.root.child("bazel-out").link_target().ok()?;
        let execroot = out.ancestors().find(|it| it.ends_with("execroot"))?;
        let base = self.root.child(execroot.parent()?);
        (self.is_owner_of(&base) != Some(false)).then_some(base)
    }

    /// Whether an output base is this workspace's, if the note that Bazel leaves there can be read.
    fn is_owner_of(&self, base: &Utf8Path) -> Option<bool> {
        let note = fs::read_to_string(base.child("DO_NOT_BUILD_HERE")).ok()?;
        let owner = Utf8Path::new(note.trim_end()).real();
        Some(owner.is_ok_and(|it| it == self.root))
    }

    fn usual(&self) -> Option<Utf8PathBuf> {
        let mut users = self.user_root.clone().into_iter().chain(user_roots());
        match system::output_base_name(&self.root) {
            Some(name) => users.map(|user| user.child(&name)).find(|it| it.is_dir()),
            None => users.find_map(|user| {
                let mut bases = subfolders(&user).into_iter();
                bases.find(|base| self.is_owner_of(base) == Some(true))
            }),
        }
    }
}

/// The folders in which Bazel keeps its output bases and its cache, unless it is told otherwise.
pub(super) fn user_roots() -> impl Iterator<Item = Utf8PathBuf> {
    let is_bazels = |it: &Utf8PathBuf| it.file_name().is_some_and(|it| it.starts_with("_bazel_"));
    let roots = system::output_roots().into_iter();
    roots.flat_map(|root| subfolders(&root)).filter(is_bazels)
}

/// The repositories in the vendor folder that VENDOR.bazel does not ignore.
#[derive(Default)]
pub(super) struct Vendor {
    folders: Vec<Utf8PathBuf>,
    pub(super) pinned: Vec<String>,
}

/// Finds the folder of a repository, even if another Bazel named it.
fn find(folders: &[Utf8PathBuf], name: RepoName) -> Option<Utf8PathBuf> {
    let canonical = name.canonical();
    let is_exact = |it: &&Utf8PathBuf| it.file_name() == Some(canonical);
    let is_same = |it: &&Utf8PathBuf| it.file_name().is_some_and(|it| same_repo(it, canonical));
    let exact = folders.iter().find(is_exact);
    exact.or_else(|| folders.iter().find(is_same)).cloned()
}

impl Workspace {
    pub(super) fn vendored_copy(&self, name: RepoName) -> Option<Utf8PathBuf> {
        find(&self.vendor().folders, name)
    }

    pub(super) fn copy_in_output_base(&self, name: RepoName) -> Option<Utf8PathBuf> {
        let base = self
            .output_base
            .path()
            .filter(|_| !self.options.ignores_fetched)?;
        find(
            self.output_base
                .repos
                .get_or_init(|| subfolders(&base.child("external"))),
            name,
        )
    }

    pub(super) fn vendor(&self) -> &Vendor {
        self.vendor
            .get_or_init(|| self.read_vendor().unwrap_or_default())
    }

    /// If VENDOR.bazel is broken the result is `None`, since it might ignore any repository.
    fn read_vendor(&self) -> Option<Vendor> {
        let root = Some(&self.root).filter(|it| *it != "")?;
        let is_vendor = |folder: &Utf8PathBuf| folder.child("VENDOR.bazel").is_file();
        let given = self.flags.vendor_dir.clone();
        let vendor = given.or_else(|| subfolders(root).into_iter().find(is_vendor))?;
        let files = Repo::outside(RepoName::new("vendor"), Arc::new(DiskTree::new(&vendor)));
        let file = (self.read_module_file)(&files, "VENDOR.bazel").ok()?;
        let mut folders = subfolders(&vendor);
        folders.retain(|folder| !file.unvendored.iter().any(|name| folder.ends_with(name)));
        Some(Vendor {
            folders,
            pinned: file.pinned,
        })
    }
}

fn subfolders(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut folders = folder.children();
    folders.retain(|path| path.is_dir());
    folders.sort();
    folders
}

/// Whether two canonical names, perhaps from different versions of Bazel, mean one repository.
/// `rules_cc~0.1`, `rules_cc~` and `rules_cc+` do, and so do `_main~ext~x` and `+ext+x`.
fn same_repo(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.trim_start_matches("_main"));
    let [one, other] = [one, other].map(|name| name.split(['~', '+']).collect::<Vec<_>>());
    match (&one[..], &other[..]) {
        ([module, _], [other_module, _]) => module == other_module,
        // Each version has its own name for the extension behind `use_repo_rule`.
        ([module, .., a, repo], [other_module, .., b, other_repo]) => {
            (module, repo) == (other_module, other_repo)
                && (a == b || [a, b].iter().any(|name| name.starts_with("_repo_rules")))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::same_repo;

    #[test]
    fn knows_a_repository_under_each_versions_name() {
        for (one, other) in [
            ("rules_cc~0.0.9", "rules_cc+"),
            ("rules_cc~", "rules_cc+"),
            ("_main~deps~zlib", "+deps+zlib"),
            ("rules_python~~pip~pypi", "rules_python++pip+pypi"),
            ("_main~_repo_rules~x", "+http_archive+x"),
        ] {
            assert!(same_repo(one, other), "{one} {other}");
        }
        for (one, other) in [
            ("rules_cc", "rules_cc+"),
            ("a++ext+x", "a++other+x"),
            ("a++ext+x", "a+"),
        ] {
            assert!(!same_repo(one, other), "{one} {other}");
        }
    }
}
