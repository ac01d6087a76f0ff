//! What this machine and its user add to a workspace's own set-up.

use std::collections::BTreeMap;
use std::env;

use camino::Utf8PathBuf;

use super::bazelisk;
use crate::base::{paths, system};

/// The default is a machine that adds nothing.
#[derive(Clone, Default)]
pub(crate) struct Machine {
    pub(super) system_rc: Option<Utf8PathBuf>,
    pub(super) home: Option<Utf8PathBuf>,
    /// The rc files that the variable `BAZELRC` lists.
    pub(super) listed_rc_files: Vec<String>,
    /// The variables that tell Bazelisk which Bazel to run.
    pub(super) version_variables: BTreeMap<&'static str, String>,
}

impl Machine {
    pub(crate) fn current() -> Self {
        let variable = |name| env::var(name).ok().filter(|it| !it.is_empty());
        let system_rc = paths::from_variable("BZLGEN_SYSTEM_RC").unwrap_or_else(system::system_rc);
        let listed = variable("BAZELRC").unwrap_or_default();
        Self {
            system_rc: Some(system_rc),
            home: paths::home(),
            listed_rc_files: (listed.split(','))
                .filter(|file| !file.is_empty())
                .map(str::to_owned)
                .collect(),
            version_variables: [bazelisk::VERSION, bazelisk::FALLBACK]
                .into_iter()
                .filter_map(|name| Some((name, variable(name)?)))
                .collect(),
        }
    }
}
