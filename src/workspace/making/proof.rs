//! Shows that a repository which Bazel fetched is the one that Bazel would use now.
//!
//! Bazel writes a marker file for each repository, with a digest of the rule's call and a line for
//! each thing that the rule read. The lines can be checked. The digest cannot, so the call is known
//! to be the same only if nothing that could change it has been touched since the marker was written.

use std::fs;
use std::time::SystemTime;

use camino::Utf8Path;

use super::Origin;
use super::extensions::Extension;
use super::inputs::{Input, Place};
use crate::base::label::{Label, join};
use crate::base::paths::Slashed;
use crate::base::repo_name::RepoName;
use crate::base::system;
use crate::base::tree::{DiskTree, Kind, Tree};
use crate::fetch::sha256;
use crate::workspace::modules::{Lock, version};
use crate::workspace::{Repo, Workspace};

/// When Bazel fetched a repository, and the lines that say what its rule read.
struct Marker {
    time: SystemTime,
    lines: Vec<String>,
}

impl Marker {
    fn of(folder: &Utf8Path) -> Option<Self> {
        let beside = folder
            .folder()
            .child(format!("@{}.marker", folder.file_name()?));
        let (text, dated) = match folder.link_target() {
            // Bazel 9 links to a folder in its cache, and keeps the marker there. A link to the
            // folder of an override has read nothing.
            Ok(target) if !beside.exists() => {
                let text = fs::read_to_string(format!("{target}.recorded_inputs"));
                (text.unwrap_or_default(), folder)
            }
            _ => (fs::read_to_string(&beside).ok()?, beside.as_path()),
        };
        let time = dated.symlink_metadata().ok()?.modified().ok()?;
        Some(Self {
            time,
            lines: text.lines().skip(1).map(str::to_owned).collect(),
        })
    }
}

/// Whether nothing has written, replaced or moved a path since `time`.
fn is_untouched_since(path: &Utf8Path, time: SystemTime) -> bool {
    system::last_change(path).is_ok_and(|changed| changed <= time)
}

/// Reads one line of a marker as an input and Bazel's answer. A line about anything that is not
/// known here gives an error.
pub(crate) fn parse_marker_line(line: &str) -> Result<Option<(Input, Option<String>)>, ()> {
    let unescaped = |text: &str| {
        text.replace("\\s", " ")
            .replace("\\n", "\n")
            .replace("\\\\", "\\")
    };
    let (key, value) = line.split_once(' ').unwrap_or((line, ""));
    let Some((kind, subject)) = key.split_once(':') else {
        return Ok(None);
    };
    let subject = unescaped(subject);
    let place = match subject
        .trim_start_matches('@')
        .split_once("//")
        .filter(|_| !subject.starts_with('/'))
    {
        Some((repo, path)) => Place {
            repo: Some(repo.to_owned()),
            path: path.trim_start_matches(':').replacen(':', "/", 1),
        },
        None => Place {
            repo: None,
            path: subject.clone(),
        },
    };
    let input = match kind {
        "FILE" => Input::Contents(place),
        "DIRENTS" => Input::Listing(place),
        "DIRTREE" => Input::Tree(place),
        "ENV" => Input::Variable(subject),
        // Names change only with the files that declare repositories.
        "REPO_MAPPING" => return Ok(None),
        _ => return Err(()),
    };
    Ok(Some((input, (value != "\\0").then(|| unescaped(value)))))
}

impl Workspace {
    pub(super) fn copy_as_repo(
        &self,
        name: RepoName,
        folder: &Utf8Path,
        inputs: &mut Vec<Input>,
    ) -> Repo {
        let lines = Marker::of(folder).map(|it| it.lines).unwrap_or_default();
        inputs.extend(
            lines
                .iter()
                .filter_map(|line| Some(parse_marker_line(line).ok()??.0)),
        );
        let mut repo = Repo::outside(name, self.main.tree.elsewhere(folder)).fetched(folder);
        repo.is_copy = true;
        repo.resting_on(&self.assumptions_behind(inputs))
    }

    pub(super) fn is_pinned(&self, name: RepoName) -> bool {
        self.vendor().pinned.iter().any(|it| it == name.canonical())
    }

    /// Bazel takes a pinned repository as it is. Any other must fit its marker and `MODULE.bazel`.
    pub(super) fn is_vendored_copy_current(
        &self,
        folder: &Utf8Path,
        inputs: &mut Vec<Input>,
    ) -> bool {
        let name = self.repo_name(folder.file_name().unwrap_or_default());
        if self.is_pinned(name) {
            return true;
        }
        let selected = self
            .resolution
            .as_ref()
            .and_then(|it| it.modules.get(name.canonical()));
        let asked = self.module.deps.iter().find(|it| {
            it.module == name.plain() && !self.module.overrides.contains_key(&it.module)
        });
        let has_version = match (
            selected.filter(|it| it.source.is_some()),
            asked,
            self.version_in(name, folder),
        ) {
            (Some(selected), _, Some(found)) => version::compare(&found, &selected.version).is_eq(),
            (None, Some(asked), Some(found)) if !asked.version.is_empty() => {
                version::compare(&found, &asked.version).is_ge()
            }
            _ => true,
        };
        has_version
            && Marker::of(folder)
                .is_none_or(|marker| self.do_lines_hold(&marker.lines, SystemTime::now(), inputs))
    }

    fn version_in(&self, name: RepoName, folder: &Utf8Path) -> Option<String> {
        let repo = Repo::outside(name, self.main.tree.elsewhere(folder));
        Some(self.module_file(&repo).ok()?.version).filter(|it| !it.is_empty())
    }

    pub(super) fn is_copy_current(
        &self,
        folder: &Utf8Path,
        name: RepoName,
        origin: &Origin,
        inputs: &mut Vec<Input>,
    ) -> bool {
        let is_same_bazel = self
            .output_base
            .version()
            .is_none_or(|it| self.version.admits(it));
        if !is_same_bazel || folder.file_name() != Some(name.canonical()) {
            return false;
        }
        if self.built_in_modules().contains(&name.canonical()) {
            return true;
        }
        let Some(Marker { time, lines }) = Marker::of(folder) else {
            return false;
        };
        let is_same_call = |inputs| match origin {
            Origin::Extension(extension, _) => self.is_extension_untouched(extension, time, inputs),
            Origin::Rule(spec, _) => {
                let file =
                    self.label_seen_from(&self.viewpoint(self.repo_name(&spec.base.0)), &spec.file);
                file.is_ok_and(|file| self.is_code_untouched(&file, time, inputs))
            }
            Origin::Registry(..) | Origin::Unknown => true,
        };
        self.are_declarations_untouched(time)
            && is_same_call(inputs)
            && self.do_lines_hold(&lines, time, inputs)
    }

    fn are_declarations_untouched(&self, time: SystemTime) -> bool {
        let mut files: Vec<_> = self
            .legacy_file
            .map(|it| Label::main("", it))
            .into_iter()
            .collect();
        files.extend(self.legacy_repos.loads());
        files.extend(self.rc.files.iter().map(|it| Label::main("", it)));
        for repo in self.local_repos().iter().filter(|_| self.bzlmod) {
            let includes = if repo.name.is_main() {
                &self.module.includes[..]
            } else {
                &[]
            };
            let paths = includes.iter().map(String::as_str).chain(["MODULE.bazel"]);
            files.extend(paths.map(|path| Label::new(repo.name, "", path)));
        }
        self.output_base.is_bazel_older_than(time)
            && files
                .iter()
                .all(|file| !self.is_file(file) || self.is_file_untouched(file, time))
    }

    /// Whether a file of a local repository has been as it is now since `time`. Another
    /// repository's file has been if that repository is current.
    fn is_file_untouched(&self, file: &Label, time: SystemTime) -> bool {
        let Some(repo) = self.local(file.repo()) else {
            return true;
        };
        let path = repo.root().child(file.path());
        // The tree may be that of another revision than the one on disk.
        is_untouched_since(&path, time) && repo.tree.read(&file.path()).ok() == fs::read(&path).ok()
    }

    fn is_code_untouched(&self, file: &Label, time: SystemTime, inputs: &mut Vec<Input>) -> bool {
        let code = match self.local(file.repo()) {
            Some(_) => self.runner.code_of(self, file),
            None => Some(vec![file.clone()]),
        };
        let place = |file: &Label| Place {
            repo: Some(file.repo().canonical().to_owned()),
            path: file.path(),
        };
        inputs.extend(
            code.iter()
                .flatten()
                .map(|file| Input::Contents(place(file))),
        );
        code.is_some_and(|files| files.iter().all(|file| self.is_file_untouched(file, time)))
    }

    /// An extension may pass on what it read as the arguments of a rule, where no marker shows it.
    fn is_extension_untouched(
        &self,
        extension: &Extension,
        time: SystemTime,
        inputs: &mut Vec<Input>,
    ) -> bool {
        if !self.is_code_untouched(&extension.file, time, inputs) {
            return false;
        }
        let id = extension.id();
        // Bazel keeps the inputs of a reproducible extension in a second lock, in its output base.
        let hidden = || {
            Lock::read(&DiskTree::new(self.output_base.path()?))
                .ok()?
                .inputs(&id)
        };
        let locked = self
            .lock()
            .ok()
            .and_then(|it| it.inputs(&id))
            .or_else(hidden);
        let read = match locked {
            Some(lines) if !self.do_lines_hold(&lines, time, inputs) => return false,
            Some(lines) => lines
                .iter()
                .filter_map(|line| Some(parse_marker_line(line).ok()??.0))
                .collect(),
            None => match self.evaluate(extension, self.downloader.is_none()) {
                Ok(evaluated) if evaluated.specs.is_ok() => evaluated.inputs.clone(),
                _ => return false,
            },
        };
        inputs.extend(read.iter().cloned());
        read.iter()
            .all(|input| self.is_input_untouched(input, time))
    }

    fn is_input_untouched(&self, input: &Input, time: SystemTime) -> bool {
        let (Input::Contents(place)
        | Input::Kind(place)
        | Input::Listing(place)
        | Input::Tree(place)) = input
        else {
            return true;
        };
        let path = match place.repo.as_ref().map(|it| self.local(self.repo_name(it))) {
            Some(Some(repo)) => repo.root().child(&place.path),
            Some(None) => return true,
            None => place.path.clone().into(),
        };
        let Some(tree) = self.tree_at(place) else {
            return false;
        };
        match tree.kind("") {
            None => {
                !path.exists()
                    && path
                        .ancestors()
                        .find(|it| it.exists())
                        .is_some_and(|it| is_untouched_since(it, time))
            }
            Some(Kind::File) => {
                is_untouched_since(&path, time) && tree.read("").ok() == fs::read(&path).ok()
            }
            Some(_) if matches!(input, Input::Contents(_) | Input::Kind(_)) => path.is_dir(),
            Some(_) => {
                let entries = tree.list("").unwrap_or_default();
                let inner = |name: &str| {
                    Input::Tree(Place {
                        repo: place.repo.clone(),
                        path: join(&place.path, name),
                    })
                };
                is_untouched_since(&path, time)
                    && DiskTree::new(&path)
                        .list("")
                        .is_ok_and(|on_disk| on_disk == entries)
                    && (matches!(input, Input::Listing(_))
                        || entries.iter().all(|it| {
                            it.kind == Kind::Loop || self.is_input_untouched(&inner(&it.name), time)
                        }))
            }
        }
    }

    /// Whether each line of a marker that was written at `time` is still true.
    fn do_lines_hold(&self, lines: &[String], time: SystemTime, inputs: &mut Vec<Input>) -> bool {
        lines.iter().all(|line| {
            let (input, answer) = match parse_marker_line(line) {
                Ok(Some(parsed)) => parsed,
                outcome => return outcome.is_ok(),
            };
            inputs.push(input.clone());
            match &input {
                Input::Variable(name) => self.network.variable(name) == answer,
                Input::Contents(place) => self.tree_at(place).is_some_and(|file| {
                    let found = match file.kind("") {
                        None => "ENOENT".to_owned(),
                        Some(Kind::File) => file.read("").map(sha256).unwrap_or_default(),
                        Some(_) => "DIR".to_owned(),
                    };
                    Some(found) == answer
                }),
                _ => self.is_input_untouched(&input, time),
            }
        })
    }
}
