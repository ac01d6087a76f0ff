//! Which rc files Bazel reads, and in what order.

use indexmap::IndexMap;

use super::{Bazelrc, Invocation};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::paths::{Slashed, normalised};
use crate::base::system;
use crate::base::tree::Tree;
use crate::base::version::Version;
use crate::workspace::{Machine, Root};

/// Where to look for rc files.
pub(crate) struct Sources<'a> {
    pub(crate) root: &'a Root,
    pub(crate) tree: &'a dyn Tree,
    pub(crate) machine: &'a Machine,
    /// Bazel's startup options, such as `--nohome_rc` and `--bazelrc=FILE`.
    pub(crate) startup_flags: &'a [String],
}

impl Sources<'_> {
    /// Reads the files as Bazel `version` does. It is an error if one that is named is missing.
    pub(crate) fn read(&self, version: Version) -> Result<Bazelrc> {
        let startup = Bazelrc::default().resolve("startup", self.startup_flags, "")?;
        if startup.switch("ignore_all_rc_files") == Some(true) {
            return Ok(Bazelrc::default());
        }
        let mut files = self.usual_files(&startup);
        for file in self.named_files(&startup, version) {
            let path = self.root.path.child(&self.root.folder).child(file);
            if !path.exists() || path.is_dir() {
                let message = format!("the rc file `{file}` does not exist");
                return Err(Diagnostic::error(message));
            }
            let path = normalised(path);
            let inside = path.strip_prefix(&self.root.path);
            files.push(inside.unwrap_or(&path).to_string());
        }
        // A file that comes up twice, by whatever path, is read only the first time.
        let mut by_real_path = IndexMap::new();
        for file in &files {
            let path = self.root.path.child(file);
            let real = path.real().unwrap_or(path);
            by_real_path.entry(real).or_insert(file.as_str());
        }
        let files: Vec<_> = by_real_path.into_values().collect();
        let read = |path: &str| Some(String::from_utf8_lossy(&self.tree.read(path).ok()?).into());
        let folder = &self.root.folder;
        Ok(Bazelrc::read(&files, folder, &version.to_string(), &read))
    }

    /// The system's, the workspace's and the user's file, none of which needs to exist.
    fn usual_files(&self, startup: &Invocation) -> Vec<String> {
        let Machine {
            system_rc, home, ..
        } = self.machine;
        let places = [
            ("system_rc", system_rc.clone()),
            ("workspace_rc", Some(".bazelrc".into())),
            ("home_rc", home.as_ref().map(|it| it.child(".bazelrc"))),
        ];
        (places.into_iter())
            .filter(|(switch, _)| startup.switch(switch) != Some(false))
            .filter_map(|(_, path)| Some(path?.into_string()))
            .collect()
    }

    /// The files of the variable `BAZELRC`, and then those of `--bazelrc` up to a `/dev/null`.
    fn named_files<'a>(&'a self, startup: &'a Invocation, version: Version) -> Vec<&'a str> {
        let listed = self.machine.listed_rc_files.iter().map(String::as_str);
        let is_read = version.behaviour().reads_rc_variable;
        let listed = listed.filter(|file| is_read && !system::is_null_device(file));
        let given = startup.all("bazelrc").filter_map(|it| it.value.as_deref());
        let given = given.take_while(|file| !system::is_null_device(file));
        listed.chain(given).collect()
    }
}
