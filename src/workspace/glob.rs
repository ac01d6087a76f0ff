//! `glob()` and `subpackages()`, as Bazel matches them.

use std::collections::BTreeSet;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::join;
use crate::base::tree::{Entry, Kind};
use crate::workspace::Repo;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Files,
    FilesAndFolders,
    Subpackages,
}

/// Returns the sorted paths in `package` that match, and adds the folders that it reads to
/// `listed`. Unless `allow_empty`, each pattern must match and something must remain.
pub(crate) fn glob(
    repo: &Repo,
    package: &str,
    (include, exclude): (&[String], &[String]),
    wanted: Wanted,
    allow_empty: bool,
    listed: &mut BTreeSet<String>,
) -> Result<Vec<String>> {
    let nothing =
        |what: &str| Diagnostic::error(what).help("pass `allow_empty = True` if that is expected");
    let mut search = Search {
        repo,
        package,
        wanted,
        found: Vec::new(),
        listed,
    };
    for pattern in include {
        if pattern.contains('?') {
            return Err(invalid(pattern, "Bazel allows `?` only in `exclude`"));
        }
        let before = search.found.len();
        let segments = segments(pattern)?;
        // `call` and `wrap` may name a package that does not exist yet.
        if repo.tree.kind(package).is_some() {
            search.walk("", &segments)?;
        }
        if search.found.len() == before && !allow_empty {
            return Err(nothing(&format!("the pattern `{pattern}` matches nothing")));
        }
    }
    let mut found = search.found;
    found.sort_unstable();
    found.dedup();
    for pattern in exclude {
        if !pattern.contains(['*', '?']) {
            found.retain(|path| path != pattern);
        } else if let Some((head, tail)) = head_and_tail(pattern) {
            found.retain(|path| !(path.starts_with(head) && path.ends_with(tail)));
        } else {
            let pattern = segments(pattern)?;
            found.retain(|path| !matches_path(&pattern, &path.split('/').collect::<Vec<_>>()));
        }
    }
    if found.is_empty() && !allow_empty {
        return Err(nothing("no path is left once `exclude` is applied"));
    }
    Ok(found)
}

/// Splits an exclusion of the form `head**/*tail`. Bazel compares those as plain text, so they also
/// remove hidden files.
fn head_and_tail(pattern: &str) -> Option<(&str, &str)> {
    pattern
        .split_once("**/*")
        .filter(|(head, tail)| !head.contains(['*', '?']) && !tail.contains(['*', '?']))
}

fn segments(pattern: &str) -> Result<Vec<&str>> {
    let mut segments: Vec<_> = pattern.split('/').collect();
    let fault = if pattern.is_empty() {
        "it is empty"
    } else if pattern.starts_with('/') {
        "it is absolute"
    } else if segments.contains(&"") {
        "it has an empty segment"
    } else if segments.contains(&".") || segments.contains(&"..") {
        "`.` and `..` are not allowed"
    } else if segments.iter().any(|it| it.contains("**") && *it != "**") {
        "`**` must be a whole segment"
    } else {
        segments.dedup_by(|next, previous| *next == "**" && *previous == "**");
        return Ok(segments);
    };
    Err(invalid(pattern, fault))
}

fn invalid(pattern: &str, fault: &str) -> Diagnostic {
    Diagnostic::error(format!("invalid glob pattern `{pattern}`: {fault}"))
}

struct Search<'a> {
    repo: &'a Repo,
    package: &'a str,
    wanted: Wanted,
    found: Vec<String>,
    listed: &'a mut BTreeSet<String>,
}

impl Search<'_> {
    fn walk(&mut self, folder: &str, pattern: &[&str]) -> Result<()> {
        let Some((&segment, rest)) = pattern.split_first() else {
            if self.wanted == Wanted::FilesAndFolders && !folder.is_empty() {
                self.found.push(folder.to_owned());
            }
            return Ok(());
        };
        let is_recursive = segment == "**";
        if is_recursive {
            self.walk(folder, rest)?;
        }
        let full = join(self.package, folder);
        let entries = self.repo.list(&full)?;
        let respelled = self.respelled(&full, segment, &entries);
        self.listed.insert(full);
        for entry in candidates(&entries, segment).iter().chain(&respelled) {
            if !matches_name(segment, &entry.name) {
                continue;
            }
            let path = join(folder, &entry.name);
            if entry.kind == Kind::File {
                if rest.is_empty() && self.wanted != Wanted::Subpackages {
                    self.found.push(path);
                }
                continue;
            }
            let in_repo = join(self.package, &path);
            if self.repo.ignores(&in_repo) {
                continue;
            }
            if entry.kind == Kind::Loop && is_recursive {
                let link = self.repo.display(&in_repo);
                return Err(Diagnostic::error(format!(
                    "the symbolic link `{link}` leads to a folder that holds it"
                )));
            }
            if !self.repo.is_package(&in_repo) {
                self.walk(&path, if is_recursive { pattern } else { rest })?;
            } else if self.wanted == Wanted::Subpackages && matches!(rest, [] | ["**"]) {
                self.found.push(path);
            }
        }
        Ok(())
    }

    /// Bazel asks the disk for a name without wildcards, and a disk that ignores case has it under
    /// a spelling that its listing lacks.
    fn respelled(&self, folder: &str, name: &str, listed: &[Entry]) -> Option<Entry> {
        if name.contains(['*', '?']) || listed.binary_search_by(|it| (*it.name).cmp(name)).is_ok() {
            return None;
        }
        Some(Entry {
            name: name.into(),
            kind: self.repo.tree.kind(&join(folder, name))?,
            is_link: false,
        })
    }
}

/// The entries that start as a pattern does. A folder may be large, and be searched for many patterns.
fn candidates<'a>(entries: &'a [Entry], pattern: &str) -> &'a [Entry] {
    let start = fixed_start(pattern);
    let rest = &entries[entries.partition_point(|it| *it.name < *start)..];
    &rest[..rest.partition_point(|it| it.name.starts_with(start))]
}

/// The part of a pattern before its first wildcard.
pub(crate) fn fixed_start(pattern: &str) -> &str {
    pattern.split(['*', '?']).next().unwrap_or_default()
}

pub(crate) fn matches(pattern: &str, path: &str) -> bool {
    let [pattern, path] = [pattern, path].map(|it| it.split('/').collect::<Vec<_>>());
    matches_path(&pattern, &path)
}

/// Whether a search for a pattern would look into a folder at `path`.
pub(crate) fn looks_into(pattern: &str, path: &str) -> bool {
    let [mut pattern, path] = [pattern, path].map(|it| it.split('/').collect::<Vec<_>>());
    pattern.pop_if(|last| *last != "**");
    (1..=pattern.len()).any(|end| matches_path(&pattern[..end], &path))
}

/// Whether a path, split at its slashes, matches a pattern split likewise.
pub(crate) fn matches_path(pattern: &[&str], path: &[&str]) -> bool {
    // `ends[n]` is whether the segments so far can match the first `n` names.
    let mut ends = vec![false; path.len() + 1];
    ends[0] = true;
    for segment in pattern {
        if *segment == "**" {
            let first = ends.iter().position(|end| *end).unwrap_or(ends.len());
            ends[first..].fill(true);
        } else {
            for index in (0..path.len()).rev() {
                ends[index + 1] = ends[index] && matches_name(segment, path[index]);
            }
            ends[0] = false;
        }
    }
    ends[path.len()]
}

fn matches_name(pattern: &str, name: &str) -> bool {
    if pattern == "*" || pattern == "**" {
        return true;
    }
    // Any other pattern matches a hidden name only by spelling its dot.
    if name.starts_with('.') && !pattern.starts_with('.') {
        return false;
    }
    let pattern = pattern.as_bytes();
    let name = name.as_bytes();
    // On a mismatch, the last `*` takes one more byte.
    let mut last_star = None;
    let mut at = 0;
    let mut seen = 0;
    while seen < name.len() {
        (at, seen) = match (pattern.get(at), last_star) {
            (Some(b'*'), _) => *last_star.insert((at + 1, seen)),
            (Some(&byte), _) if byte == b'?' || byte == name[seen] => (at + 1, seen + 1),
            (_, Some((after, taken))) => *last_star.insert((after, taken + 1)),
            (_, None) => return false,
        };
    }
    pattern[at..].iter().all(|byte| *byte == b'*')
}
