//! The builds that a ci.bzl declares, and finding them by name or group.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::diagnostic::{Diagnostic, Location, Result, nearest};
use crate::workspace::bazelrc::Bazelrc;

/// XLA's workflows append this to a job's name.
pub(super) const GITHUB_SUFFIX: &str = "_GITHUB_ACTIONS";

/// What `ci_build` returns.
#[derive(Clone, Default, Deserialize)]
#[serde(expecting = "the result of ci_build(...)")]
pub(crate) struct Build {
    pub(crate) name: String,
    pub(super) target_patterns: Vec<String>,
    pub(crate) repo: Option<String>,
    pub(super) subcommand: String,
    pub(super) configs: Vec<String>,
    #[expect(clippy::struct_field_names, reason = "the name of Bazel's flag")]
    pub(super) build_tag_filters: Vec<String>,
    pub(super) test_tag_filters: Vec<String>,
    pub(super) flags: Vec<String>,
    pub(super) startup_flags: Vec<String>,
    pub(super) setup_commands: Vec<Vec<String>>,
    pub(super) prefetch: bool,
    pub(super) pool: Option<String>,
    pub(super) container: Option<String>,
    pub(super) groups: Vec<String>,
    pub(super) aliases: Vec<String>,
    /// Whether the patterns are only the affected targets, among which Bazel may find no test to run.
    #[serde(skip)]
    pub(super) may_find_no_test: bool,
    #[serde(skip)]
    pub(super) plain: Option<Plain>,
}

/// A build that is given as a command line.
#[derive(Clone, Default)]
pub(super) struct Plain {
    /// The words after the subcommand.
    pub(super) arguments: Vec<String>,
    /// The folder in which relative patterns start.
    pub(super) folder: String,
    place: Option<Location>,
    /// Whether some words that may select tests are known only when the command runs.
    is_partial: bool,
}

/// The builds in the `BUILDS` of a ci.bzl. No name is used twice.
#[derive(Default)]
pub(crate) struct Builds {
    all: Vec<Build>,
    by_name: BTreeMap<String, usize>,
    pub(super) file: String,
    text: String,
    /// Whether the file lies in another workspace than the one that is built.
    pub(crate) is_elsewhere: bool,
}

/// The form in which names are compared, and in which XLA's dump shows them.
pub(super) fn canonical(name: &str) -> String {
    name.replace(' ', "_").to_uppercase()
}

impl Build {
    pub(crate) fn plain(
        name: String,
        startup_flags: Vec<String>,
        subcommand: &str,
        arguments: Vec<String>,
    ) -> Self {
        let given = Bazelrc::default().resolve(subcommand, &arguments, "");
        Self {
            name,
            startup_flags,
            subcommand: subcommand.to_owned(),
            target_patterns: given.map(|it| it.patterns).unwrap_or_default(),
            plain: Some(Plain {
                arguments,
                ..Plain::default()
            }),
            ..Self::default()
        }
    }

    /// Records where a plain build's command line stands, and the folder in which it runs.
    pub(crate) fn written_at(
        mut self,
        place: impl Into<Option<Location>>,
        folder: String,
        is_partial: bool,
    ) -> Self {
        self.plain = self.plain.map(|plain| Plain {
            place: place.into(),
            folder,
            is_partial,
            ..plain
        });
        self
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.plain.is_some()
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.plain.as_ref().is_some_and(|it| it.is_partial)
    }

    pub(super) fn folder(&self) -> &str {
        self.plain.as_ref().map_or("", |it| &it.folder)
    }

    /// Whether both give Bazel the same command.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.startup_flags == other.startup_flags
            && self.subcommand == other.subcommand
            && self.arguments() == other.arguments()
            && self.folder() == other.folder()
            && self.is_partial() == other.is_partial()
    }

    pub(crate) fn runs_tests(&self) -> bool {
        self.subcommand != "build"
    }

    /// The build's entry in a GitHub matrix.
    pub(super) fn job_info(&self) -> Value {
        json!({"pool": self.pool, "container": self.container, "name": self.name, "repo": self.repo})
    }

    pub(crate) fn summary(&self) -> Value {
        json!({
            "name": self.name, "repo": self.repo, "subcommand": self.subcommand, "pool": self.pool,
            "container": self.container, "groups": self.groups, "aliases": self.aliases,
        })
    }
}

impl Builds {
    /// Checks and indexes the builds that `file` declares. `text` is its source, for diagnostics.
    pub(super) fn new(all: Vec<Build>, file: &str, text: String) -> Result<Self> {
        let mut builds = Self {
            all,
            text,
            ..Self::none(file)
        };
        if builds.all.is_empty() {
            return Err(Diagnostic::error("`BUILDS` is empty").at(builds.place("BUILDS")));
        }
        for (index, build) in builds.all.iter().enumerate() {
            // `ci_build` refuses this, but `BUILDS` may hold any struct with its fields.
            if build.setup_commands.iter().any(Vec::is_empty) {
                let message = format!("build `{}` has an empty set-up command", build.name);
                return Err(Diagnostic::error(message).at(builds.place(&build.name)));
            }
            for name in std::iter::once(&build.name).chain(&build.aliases) {
                if name.contains(char::is_control) {
                    let message = format!("the build name {name:?} holds a control character");
                    return Err(Diagnostic::error(message));
                }
                let other = builds.by_name.insert(canonical(name), index);
                if let Some(other) = other.filter(|other| *other != index) {
                    let other = &builds.all[other].name;
                    let own = &build.name;
                    let message = format!("builds `{other}` and `{own}` both answer to `{name}`");
                    let note = "names match whatever their case, and a space matches `_`";
                    return Err(Diagnostic::error(message).at(builds.place(name)).note(note));
                }
            }
        }
        Ok(builds)
    }

    /// The empty set of builds, for a workspace that lacks `file`.
    pub(crate) fn none(file: &str) -> Self {
        Self {
            file: file.to_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn place_of(&self, build: &Build) -> Location {
        let written = build.plain.as_ref().and_then(|it| it.place.clone());
        written.unwrap_or_else(|| self.place(&build.name))
    }

    pub(crate) fn all(&self) -> &[Build] {
        &self.all
    }

    /// Whether the file declares builds for more than one repository.
    pub(super) fn has_several_repos(&self) -> bool {
        let repos: BTreeSet<_> = self.all.iter().flat_map(|build| &build.repo).collect();
        repos.len() > 1
    }

    /// The build with this name or alias, with or without `_github_actions`.
    pub(crate) fn find(&self, name: &str) -> Result<&Build> {
        let exact = canonical(name);
        let bare = exact.strip_suffix(GITHUB_SUFFIX).unwrap_or(&exact);
        let spellings = [&exact, bare, &format!("{bare}{GITHUB_SUFFIX}")];
        if let Some(&index) = spellings.iter().find_map(|it| self.by_name.get(*it)) {
            return Ok(&self.all[index]);
        }
        let mut known = BTreeMap::new();
        for (key, &index) in &self.by_name {
            let key = key.strip_suffix(GITHUB_SUFFIX).unwrap_or(key);
            known.insert(key, &self.all[index].name);
        }
        let near = nearest(bare, known.keys());
        let longer = known.keys().find(|it| bare.len() > 2 && it.contains(bare));
        let error = Diagnostic::error(format!("{} declares no build `{name}`", self.file));
        Err(match near.as_deref().or(longer.copied()) {
            Some(key) => error.help(format!("did you mean `{}`?", known[key])),
            None => error.help("`bzlgen ci list` shows the builds"),
        })
    }

    /// The builds in any of `groups`, or all if none is given.
    pub(crate) fn in_groups(&self, groups: &[String]) -> Result<Vec<&Build>> {
        let all_groups = self.all.iter().flat_map(|build| &build.groups);
        let known: BTreeSet<_> = all_groups.map(String::as_str).collect();
        if let Some(unknown) = groups.iter().find(|group| !known.contains(group.as_str())) {
            let note = match known.iter().copied().collect::<Vec<_>>().join(", ") {
                list if list.is_empty() => "no build has `groups`".to_owned(),
                list => format!("the groups are: {list}"),
            };
            let message = format!(
                "group `{unknown}` is empty: no build in {} belongs to it",
                self.file
            );
            return Err(Diagnostic::error(message)
                .note(note)
                .suggest(unknown, known));
        }
        let is_wanted = |build: &&Build| {
            groups.is_empty() || build.groups.iter().any(|group| groups.contains(group))
        };
        Ok(self.all.iter().filter(is_wanted).collect())
    }

    /// GitHub's `job_info` list.
    pub(crate) fn matrix(builds: &[&Build]) -> Value {
        builds.iter().map(|build| build.job_info()).collect()
    }

    /// Where the file spells out `name`, or else sets `BUILDS`.
    pub(super) fn place(&self, name: &str) -> Location {
        let spellings = [
            format!("name = \"{name}\""),
            format!("\"{name}\""),
            format!("'{name}'"),
            "BUILDS =".into(),
        ];
        let span = spellings
            .iter()
            .find_map(|text| self.text.find(text).map(|start| start..start + text.len()));
        Location::new(&self.file, &self.text, span.unwrap_or_default())
    }
}
