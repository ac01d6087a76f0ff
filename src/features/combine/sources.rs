//! Finding and reading the members' files, and the helper modules beside them.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Check, CombineOptions, CombineStyle, Member, module_name};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label;
use crate::base::parallel::Threads;
use crate::base::paths::{self, Slashed};
use crate::python::{Certainty, PythonFile, parent_package, top_package};

const UNCHECKED: &str = "a member that is not read goes unchecked";

pub(super) struct Sources {
    pub(super) members: Vec<Member>,
    pub(super) helpers: Vec<PythonFile>,
    pub(super) findings: Vec<Diagnostic>,
}

/// Finds each member at the first of its candidate paths that has a file. Only star style needs
/// their text, since safe style learns what they do by running them.
pub(super) fn read(options: &CombineOptions, candidates: &[Vec<String>]) -> Result<Sources> {
    let finder = Finder::new(options)?;
    let mut members = Vec::<Member>::new();
    let mut label_of_path = FxHashMap::default();
    for (label, paths) in options.tests.iter().zip(candidates) {
        let (path, found) = finder.member(label, paths).unzip();
        let path = path.unwrap_or_else(|| paths[0].clone());
        if let Some(twin) = label_of_path.insert(path.clone(), label) {
            return Err(repeated(twin, label, &path));
        }
        members.push(Member {
            label: label.clone(),
            path,
            found,
            file: None,
        });
    }
    let mut findings = finder.check_found(&members, options.style);
    if options.style == CombineStyle::Star {
        let parse = |member: &Member| {
            let file = member.found.as_ref()?;
            Some(finder.parse(file, &module_name(&member.path)))
        };
        let outcomes = Threads::all_cores().map(&members, parse)?;
        for (member, outcome) in members.iter_mut().zip(outcomes) {
            match outcome.transpose()? {
                Some(Ok(file)) => member.file = Some(file),
                Some(Err(fault)) => findings.push(unparsed(&fault)),
                None => {}
            }
        }
    }
    Ok(Sources {
        helpers: finder.helpers(&members),
        members,
        findings,
    })
}

fn repeated(first: &str, second: &str, path: &str) -> Diagnostic {
    let message = if first == second {
        format!("`{first}` is listed twice")
    } else {
        format!("`{first}` and `{second}` both stand for `{path}`")
    };
    Diagnostic::error(message).help("list each test once")
}

fn unparsed(fault: &Diagnostic) -> Diagnostic {
    let finding =
        Check::UNREAD_SOURCE.finding(format!("cannot analyse a member: {}", fault.message()));
    finding.at(fault.location().cloned()).note(UNCHECKED)
}

struct Finder<'a> {
    root: &'a Utf8Path,
    absolute_root: Utf8PathBuf,
    /// Each Python file of `--src`, with its path within its repository.
    srcs: Vec<(&'a Utf8Path, &'a str)>,
    is_limited_to_srcs: bool,
}

impl<'a> Finder<'a> {
    fn new(options: &'a CombineOptions) -> Result<Self> {
        let root = &options.root;
        let absolute_root = paths::absolute(root.child(".")).map_err(|error| {
            Diagnostic::error(format!("cannot find the current folder: {error}"))
        })?;
        let srcs = (options.srcs.iter())
            .filter(|src| src.extension() == Some("py"))
            .map(|src| (src.as_path(), within_repository(src.as_str())))
            .collect();
        Ok(Self {
            root,
            absolute_root,
            srcs,
            is_limited_to_srcs: !options.srcs.is_empty(),
        })
    }

    /// A member's place on Python's path, and its file.
    fn member(&self, label: &str, paths: &[String]) -> Option<(String, Utf8PathBuf)> {
        let is_external =
            label.starts_with('@') && !label.trim_start_matches('@').starts_with("//");
        if !self.is_limited_to_srcs {
            let mut paths = paths.iter().filter(|_| !is_external);
            return paths.find_map(|path| Some((path.clone(), self.in_folder(path)?)));
        }
        let by_path = paths.iter().find_map(|it| self.in_srcs(it, is_external));
        if by_path.is_some() || label.starts_with(['/', '@']) {
            return by_path;
        }
        // The Python package need not be the folder's name, but a relative label is still its
        // file's.
        let folders = label.matches('/').count();
        paths.iter().find_map(|path| {
            let slash = path.rmatch_indices('/').nth(folders);
            let name = slash.map_or(path.as_str(), |(at, _)| &path[at + 1..]);
            Some((path.clone(), self.in_srcs(name, false)?.1))
        })
    }

    /// The `--src` that ends in `path`. A dot in a folder's name looks like a separator in
    /// `--package`.
    fn in_srcs(&self, path: &str, is_external: bool) -> Option<(String, Utf8PathBuf)> {
        let as_module = |byte: u8| if byte == b'/' { b'.' } else { byte };
        let matches = self.srcs.iter().filter_map(|&(src, inner)| {
            let (before, tail) = inner.split_at_checked(inner.len().checked_sub(path.len())?)?;
            let is_match = (before.is_empty() || before.ends_with('/'))
                && tail.bytes().map(as_module).eq(path.bytes().map(as_module));
            let is_elsewhere = src.as_str().contains("external/") != is_external;
            is_match.then_some((is_elsewhere, before.len(), tail, src))
        });
        let (.., tail, src) = matches.min()?;
        Some((tail.to_owned(), src.to_owned()))
    }

    /// Finds `path` under `root`, leaving out any first folders that `root` is already inside.
    fn in_folder(&self, path: &str) -> Option<Utf8PathBuf> {
        let inside = path
            .match_indices('/')
            .filter(|(at, _)| self.absolute_root.ends_with(&path[..*at]));
        let mut choices = std::iter::once(path).chain(inside.map(|(at, _)| &path[at + 1..]));
        choices
            .find(|choice| self.root.child(choice).is_file())
            .map(Utf8PathBuf::from)
    }

    /// Parses a file. The outer error is for a failed read, and the inner one for invalid Python.
    fn parse(&self, file: &Utf8Path, module: &str) -> Result<Result<PythonFile>> {
        let path = file.strip_prefix(&self.absolute_root).unwrap_or(file);
        let contents = fs::read(self.root.child(file))
            .map_err(|error| Diagnostic::error(format!("cannot read `{path}`: {error}")))?;
        Ok(PythonFile::parse(path.as_str(), module, &contents))
    }

    /// Reports the members that have no file, or else the test files that have no member.
    fn check_found(&self, members: &[Member], style: CombineStyle) -> Vec<Diagnostic> {
        let missing: Vec<_> = members.iter().filter(|it| it.found.is_none()).collect();
        if missing.is_empty() {
            let files = members.iter().filter_map(|it| it.found.clone()).collect();
            return self.unlisted(&files).collect();
        }
        if self.is_limited_to_srcs {
            let not_found = |it: &&Member| self.not_among_srcs(&it.label, &it.path);
            return missing.iter().map(not_found).collect();
        }
        let outcome = match style {
            CombineStyle::Star => UNCHECKED,
            // A genrule may pass labels alone. The files are needed only when the test runs.
            CombineStyle::Safe if missing.len() == members.len() => return Vec::new(),
            CombineStyle::Safe => "the test fails if a member is not on Python's path when it runs",
        };
        let files: Vec<_> = missing.iter().map(|it| format!("`{}`", it.path)).collect();
        let files = files.join(", ");
        let message = format!("cannot find {files} (pass files with --src); {outcome}");
        vec![Check::UNREAD_SOURCE.finding(message)]
    }

    fn not_among_srcs(&self, label: &str, path: &str) -> Diagnostic {
        Check::NOT_A_MODULE
            .finding(format!(
                "`{label}` stands for `{path}`, which is not among the members' files"
            ))
            .suggest(path, self.srcs.iter().map(|(_, inner)| inner))
            .help("name the library after its test file: `a_test_lib` or `a_test` for `a_test.py`")
    }

    /// The files of `--src` that are tests in their own right, and that no label stands for.
    fn unlisted(&self, member_files: &FxHashSet<Utf8PathBuf>) -> impl Iterator<Item = Diagnostic> {
        let is_test = |src: &Utf8Path, inner: &str| {
            let parsed = self.parse(src, &module_name(inner));
            matches!(parsed, Ok(Ok(file)) if file.starts_runner() == Certainty::Yes)
        };
        let srcs = self.srcs.iter();
        let tests =
            srcs.filter(move |(src, inner)| !member_files.contains(*src) && is_test(src, inner));
        tests.map(|(_, inner)| {
            Check::UNLISTED_SOURCE
                .finding(format!(
                    "`{inner}` is a test file, but no member stands for it, so its tests do not run"
                ))
                .help("give it a library of its own and list that among the tests")
        })
    }

    /// The modules that members import from their own folder, and those from which they take
    /// classes.
    fn helpers(&self, members: &[Member]) -> Vec<PythonFile> {
        let mut pending: Vec<(String, &str)> = Vec::new();
        for member in members {
            let Some(file) = &member.file else { continue };
            let (folder, _) = member.path.rsplit_once('/').unwrap_or_default();
            let package = parent_package(&file.module);
            let neighbours = file.imports.iter().filter_map(|it| neighbour(it, package));
            let modules = neighbours.chain(file.class_providers());
            pending.extend(modules.map(|module| (module.to_owned(), folder)));
        }
        let mut seen: FxHashSet<_> = members.iter().map(|it| module_name(&it.path)).collect();
        let mut helpers = Vec::new();
        while let Some((module, folder)) = pending.pop() {
            if !seen.insert(module.clone()) {
                continue;
            }
            let path = module.replace('.', "/") + ".py";
            let find = |path: &str| {
                if self.is_limited_to_srcs {
                    self.in_srcs(path, false).map(|it| it.1)
                } else {
                    self.in_folder(path)
                }
            };
            let found = find(&label::join(folder, &path)).or_else(|| find(&path));
            // A helper that cannot be read is like any other module that is not at hand.
            if let Some(Ok(Ok(helper))) = found.map(|file| self.parse(&file, &module)) {
                pending.extend(helper.class_providers().map(|it| (it.to_owned(), folder)));
                helpers.push(helper);
            }
        }
        helpers
    }
}

/// The module that the import of `dotted` needs, if that may lie beside a member of `package`.
fn neighbour<'a>(dotted: &'a str, package: &str) -> Option<&'a str> {
    let inside = dotted
        .strip_prefix(package)
        .and_then(|rest| rest.strip_prefix('.'));
    match inside {
        Some(inside) => Some(&dotted[..package.len() + ".".len() + top_package(inside).len()]),
        // A script can also import from its own folder without naming the package.
        None => (dotted.matches('.').count() < 2).then(|| top_package(dotted)),
    }
}

/// An exec path, less `bazel-out/CONFIGURATION/bin/` and `external/REPOSITORY/`.
fn within_repository(mut path: &str) -> &str {
    for (prefix, folders) in [("bazel-out/", 3), ("external/", 2)] {
        if path.starts_with(prefix) {
            path = path.splitn(folders + 1, '/').last().unwrap_or(path);
        }
    }
    path
}
