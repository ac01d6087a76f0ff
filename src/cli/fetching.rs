//! The flags about fetching, and what every command tells the user of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use camino::Utf8PathBuf;

use super::{as_typed, output};
use crate::base::diagnostic::{Diagnostic, Kind, some_of};
use crate::base::paths;
use crate::fetch::{Event, FetchOptions, without_passwords};
use crate::workspace::Options;

#[derive(clap::Args)]
#[command(next_help_heading = "Fetching")]
pub(super) struct FetchArgs {
    /// Download the repositories that are needed, as `bzlgen fetch` does
    #[arg(long, global = true)]
    fetch: bool,
    /// While fetching, let repository rules run programs
    #[arg(long, global = true)]
    run_programs: bool,
    /// The Bazel binary to take `@bazel_tools` from [default: Bazelisk's, or else a download]
    #[arg(long = "bazel", value_name = "FILE")]
    bazel_binary: Option<Utf8PathBuf>,
    /// A registry of modules, searched after those of .bazelrc; may repeat
    #[arg(long, value_name = "URL", global = true)]
    registry: Vec<String>,
    /// A folder to look for archives in before downloading them; may repeat
    #[arg(long, value_name = "DIR", global = true)]
    distdir: Vec<Utf8PathBuf>,
    /// Bazel's repository cache, which is only read [default: where Bazel puts it]
    #[arg(long = "repository_cache", value_name = "DIR", global = true)]
    repository_cache: Option<Utf8PathBuf>,
    /// Use no network, even while fetching
    #[arg(long = "repository_disable_download", global = true)]
    repository_disable_download: bool,
    /// How to treat MODULE.bazel.lock, which is never written
    #[arg(long = "lockfile_mode", value_name = "MODE", value_parser = ["off", "update", "refresh", "error"], global = true)]
    lockfile_mode: Option<String>,
    /// Yanked versions to accept, or `all`
    #[arg(
        long = "allow_yanked_versions",
        value_name = "NAME@VERSION,...",
        global = true
    )]
    allow_yanked_versions: Vec<String>,
    /// Mirrors to try first for the archives of modules
    #[arg(long = "module_mirrors", value_name = "URL,...", global = true)]
    module_mirrors: Option<String>,
    /// A file of rules that rewrite or block addresses
    #[arg(
        long = "downloader_config",
        alias = "experimental_downloader_config",
        value_name = "FILE",
        global = true
    )]
    downloader_config: Vec<Utf8PathBuf>,
    /// A variable for repository rules; may repeat
    #[arg(long = "repo_env", value_name = "NAME=VALUE", global = true)]
    repo_env: Vec<String>,
}

/// What has become of the repositories that this run asked for.
struct Log {
    is_fetching: bool,
    /// Whether to say why each repository is absent, even if nothing is fetched.
    lists_absent: bool,
    fetched: BTreeSet<String>,
    found: BTreeSet<String>,
    absent: BTreeMap<String, Diagnostic>,
}

static LOG: Mutex<Log> = Mutex::new(Log {
    is_fetching: false,
    lists_absent: false,
    fetched: BTreeSet::new(),
    found: BTreeSet::new(),
    absent: BTreeMap::new(),
});

impl FetchArgs {
    /// The options about fetching. `always_fetches` is for the command `fetch` itself.
    pub(super) fn options(&self, always_fetches: bool, lists_absent: bool) -> Options {
        let fetch = (self.fetch || always_fetches).then(|| FetchOptions {
            runs_programs: self.run_programs,
            refreshes: always_fetches,
            bazel: self.bazel_binary.as_deref().map(as_typed),
        });
        let mut log = LOG.lock().unwrap();
        log.is_fetching |= fetch.is_some();
        log.lists_absent = lists_absent;
        Options {
            fetch,
            bazel_flags: self.bazel_flags(),
            report: Some(hear),
            ..Options::default()
        }
    }

    fn bazel_flags(&self) -> Vec<String> {
        let absolute = |path: &Utf8PathBuf| {
            paths::absolute(as_typed(path))
                .unwrap_or_default()
                .into_string()
        };
        let lists = [
            ("registry", self.registry.clone()),
            ("distdir", self.distdir.iter().map(absolute).collect()),
            (
                "repository_cache",
                self.repository_cache.iter().map(absolute).collect(),
            ),
            (
                "repository_disable_download",
                Vec::from_iter(self.repository_disable_download.then(|| "true".to_owned())),
            ),
            ("lockfile_mode", Vec::from_iter(self.lockfile_mode.clone())),
            ("allow_yanked_versions", self.allow_yanked_versions.clone()),
            (
                "module_mirrors",
                Vec::from_iter(self.module_mirrors.clone()),
            ),
            (
                "downloader_config",
                self.downloader_config.iter().map(absolute).collect(),
            ),
            ("repo_env", self.repo_env.clone()),
        ];
        lists
            .into_iter()
            .flat_map(|(name, values)| {
                values
                    .into_iter()
                    .map(move |value| format!("--{name}={value}"))
            })
            .collect()
    }
}

fn hear(event: Event) {
    let mut log = LOG.lock().unwrap();
    match event {
        Event::Downloading(url) => output::say(&without_passwords(&format!("downloading {url}"))),
        Event::Fetched(name) => {
            if log.is_fetching && log.fetched.insert(name.to_owned()) {
                output::say(&format!("fetched @{name}"));
            }
        }
        Event::Found(name) => _ = log.found.insert(name.to_owned()),
        Event::Absent(name, why) => _ = log.absent.insert(name.to_owned(), why.clone()),
    }
}

/// Whether this run fetches, so that its messages may hold addresses and passwords.
pub(super) fn is_fetching() -> bool {
    LOG.lock().unwrap().is_fetching
}

/// One line that counts the repositories.
pub(super) fn summary() -> String {
    let log = LOG.lock().unwrap();
    let found = log.found.difference(&log.fetched).count();
    format!(
        "repositories: {} fetched, {found} already in the store, {} absent",
        log.fetched.len(),
        log.absent.len()
    )
}

/// Says why repositories are absent, each only once. Returns whether fetching one has failed.
pub(super) fn report_absent() -> bool {
    let mut log = LOG.lock().unwrap();
    let absent = std::mem::take(&mut log.absent);
    let is_fetching = log.is_fetching;
    let lists_absent = log.lists_absent;
    drop(log);
    let (left_out, failed): (Vec<_>, Vec<_>) = absent
        .iter()
        .partition(|(_, why)| !is_fetching || why.kind() == Kind::NeedsPrograms);
    let mut causes = BTreeMap::<String, (Vec<String>, &Diagnostic)>::new();
    for (name, why) in &failed {
        causes
            .entry(why.to_string())
            .or_insert((Vec::new(), why))
            .0
            .push(format!("@{name}"));
    }
    for (names, why) in causes.into_values() {
        output::report(
            &why.clone()
                .context(format_args!("cannot fetch {}", some_of(names))),
        );
    }
    if !left_out.is_empty() && (is_fetching || lists_absent) {
        let number = if left_out.len() == 1 {
            "1 repository is".to_owned()
        } else {
            format!("{} repositories are", left_out.len())
        };
        let warning = Diagnostic::warning(format!("{number} left out"));
        output::report(&left_out.iter().fold(warning, |warning, (name, why)| {
            warning.note(without_passwords(&format!("@{name}: {}", why.message())))
        }));
    }
    !failed.is_empty()
}
