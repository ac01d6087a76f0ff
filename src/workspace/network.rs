//! The flags that say where `fetch` may get things from, and what rules see of the environment.

use std::collections::BTreeMap;
use std::env;

use camino::{Utf8Path, Utf8PathBuf};

use super::Root;
use super::bazelrc::Invocation;
use super::flags::folder;
use super::output_base::user_roots;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::files::read_text;
use crate::base::limits::Limits;
use crate::base::paths::Slashed;
use crate::fetch::rewrite::Rewriter;
use crate::fetch::{Credentials, Downloader, Event, Http, Store};

const CENTRAL_REGISTRY: &str = "https://bcr.bazel.build";

/// Bazel's `--lockfile_mode`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum LockMode {
    Off,
    /// What the lock holds is obeyed, and what it lacks is asked of the registry.
    #[default]
    Update,
    /// As `Update`, but what may have changed in a registry is asked again.
    Refresh,
    /// What the lock lacks is an error.
    Error,
}

#[derive(Default)]
pub(super) struct Network {
    /// The registries in the order of search, without passwords.
    pub(super) registries: Vec<String>,
    /// The registries of the rc files, which every command sees, as they are written.
    pub(super) written_registries: Vec<String>,
    pub(super) mirrors: Vec<String>,
    pub(super) lock_mode: LockMode,
    pub(super) allowed_yanked: Vec<String>,
    pub(super) checks_bazel_compatibility: bool,
    /// The variables that `--repo_env` sets, or with `None` removes.
    pub(super) variables: BTreeMap<String, Option<String>>,
    credentials: Credentials,
    distdirs: Vec<Utf8PathBuf>,
    repository_cache: Option<Utf8PathBuf>,
    user_root: Option<Utf8PathBuf>,
    downloader_configs: Vec<Utf8PathBuf>,
    is_disabled: bool,
    timeout_scaling: Option<f64>,
    attempts: Option<u32>,
}

pub(super) fn registry_address(written: &str, root: &Utf8Path) -> String {
    written
        .replace("%workspace%", root.as_str())
        .trim_end_matches('/')
        .to_owned()
}

impl Network {
    /// Reads the flags of the `command`. One that it lacks is taken from those of `build`, where
    /// many rc files keep them.
    pub(super) fn of(
        command: &Invocation,
        build: &Invocation,
        startup: &Invocation,
        root: &Root,
    ) -> Result<Self> {
        let flags = |name| {
            if command.last(name).is_some() {
                command.all(name)
            } else {
                build.all(name)
            }
        };
        let values = |name| {
            flags(name)
                .filter_map(|it| it.value.clone())
                .collect::<Vec<_>>()
        };
        let last = |name| values(name).pop();
        let paths = |name| values(name).into_iter().map(|it| folder(&it, root, ""));
        let words = |text: &str| {
            text.split(',')
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let mut credentials = Credentials::default();
        let mut registries = values("registry");
        if registries.is_empty() {
            registries.push(CENTRAL_REGISTRY.to_owned());
        }
        let registries = registries
            .iter()
            .map(|it| credentials.take_from(&registry_address(it, &root.path)));
        let registries = registries.collect();
        let yanked = values("allow_yanked_versions")
            .into_iter()
            .chain(env::var("BZLMOD_ALLOW_YANKED_VERSIONS"));
        let is_disabled = |flags: &Invocation| {
            flags
                .switch("repository_disable_download")
                .or(flags.switch("experimental_repository_disable_download"))
        };
        Ok(Self {
            registries,
            written_registries: flags("registry")
                .filter(|it| it.is_from_a_file())
                .filter_map(|it| it.value.clone())
                .collect(),
            mirrors: words(&last("module_mirrors").unwrap_or_default()),
            lock_mode: match last("lockfile_mode").as_deref() {
                None | Some("update") => LockMode::Update,
                Some("off") => LockMode::Off,
                Some("refresh") => LockMode::Refresh,
                Some("error") => LockMode::Error,
                Some(other) => {
                    return Err(Diagnostic::error(format!(
                        "`--lockfile_mode` is off, update, refresh or error, and not `{other}`"
                    )));
                }
            },
            allowed_yanked: yanked.flat_map(|it| words(&it)).collect(),
            checks_bazel_compatibility: last("check_bazel_compatibility")
                .is_none_or(|it| it == "error"),
            variables: command
                .all("repo_env")
                .filter_map(|it| variable(it.value.as_ref()?))
                .collect(),
            credentials,
            distdirs: paths("distdir").collect(),
            repository_cache: paths("repository_cache").next_back(),
            user_root: startup
                .value("output_user_root")
                .map(|it| folder(it, root, "")),
            downloader_configs: paths("downloader_config")
                .chain(paths("experimental_downloader_config"))
                .collect(),
            is_disabled: is_disabled(command).or(is_disabled(build)) == Some(true),
            timeout_scaling: last("http_timeout_scaling").and_then(|it| it.parse().ok()),
            attempts: last("http_connector_attempts").and_then(|it| it.parse().ok()),
        })
    }

    pub(super) fn downloader(
        &self,
        store: Store,
        limits: &Limits,
        report: fn(Event),
    ) -> Result<Downloader> {
        let mut rewriter = Rewriter::default();
        for file in &self.downloader_configs {
            rewriter.add(file.as_str(), &read_text(file)?)?;
        }
        let roots = self.user_root.clone().into_iter().chain(user_roots());
        let repository_caches = match &self.repository_cache {
            Some(cache) => vec![cache.clone()],
            None => roots.map(|it| it.child("cache/repos/v1")).collect(),
        };
        Ok(Downloader {
            store,
            http: Http::new(self.timeout_scaling, self.attempts),
            credentials: self.credentials.clone(),
            rewriter,
            distdirs: self.distdirs.clone(),
            repository_caches,
            is_disabled: self.is_disabled,
            limits: *limits,
            report,
        })
    }

    /// A variable as a repository rule sees it.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.variables
            .get(name)
            .cloned()
            .unwrap_or_else(|| env::var(name).ok())
    }
}

/// Reads a value of `--repo_env`. `NAME=VALUE` sets a variable, `=NAME` removes it, and `NAME` keeps it.
fn variable(text: &str) -> Option<(String, Option<String>)> {
    Some(match text.split_once('=') {
        Some(("", name)) => (name.to_owned(), None),
        Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
        None => (text.to_owned(), Some(env::var(text).ok()?)),
    })
}
