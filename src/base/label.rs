//! Labels and package identifiers.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use arcstr::ArcStr;

use super::repo_name::RepoName;

/// A package in a repository.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PackageId {
    pub(crate) repo: RepoName,
    pub(crate) path: String,
}

/// A target or a file in a repository. It prints in full, with the repository's shown name:
/// `//package:name` or `@repo//package:name`.
#[derive(Clone)]
pub(crate) struct Label {
    repo: RepoName,
    /// The printed form. It is a thin pointer, which keeps a label as small as a `String`.
    text: ArcStr,
    package_start: u32,
    name_start: u32,
}

/// The parts of a label as it was written. `:name` has no repository and no package.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LabelParts<'a> {
    pub(crate) repo: Option<&'a str>,
    /// The label starts with `@@`, so no repository mapping applies.
    pub(crate) canonical: bool,
    pub(crate) package: Option<&'a str>,
    pub(crate) name: &'a str,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum LabelError {
    #[error("repository names may contain only letters, digits and `-_.~+`")]
    Repository,
    #[error("package names {0}")]
    Package(&'static str),
    #[error("target names {0}")]
    Name(&'static str),
    #[error("a label with a package must start with `//` or `@`")]
    RelativePackage,
}

impl PackageId {
    pub(crate) fn new(repo: RepoName, path: &str) -> Self {
        Self {
            repo,
            path: path.to_owned(),
        }
    }

    /// Whether this package may use the private targets of `other`. Bazel allows that within one
    /// package, and from `javatests/x` to `java/x`.
    pub(crate) fn is_home_to(&self, other: &Self) -> bool {
        let tested = self.path.strip_prefix("javatests/");
        self == other || tested.is_some_and(|rest| other.path.strip_prefix("java/") == Some(rest))
    }

    pub(crate) fn label(&self, name: &str) -> Label {
        Label::new(self.repo, &self.path, name)
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.repo.is_main() { "" } else { "@" };
        write!(f, "{at}{}//{}", self.repo, self.path)
    }
}

thread_local! {
    /// A buffer in which `Label::new` builds the text, which saves an allocation for each label.
    static SCRATCH: RefCell<String> = const { RefCell::new(String::new()) };
}

impl Label {
    pub(crate) fn new(repo: RepoName, package: &str, name: &str) -> Self {
        let at = if repo.is_main() { "" } else { "@" };
        let package_start = at.len() + repo.shown().len() + 2;
        let name_start = package_start + package.len() + 1;
        let text = SCRATCH.with_borrow_mut(|text| {
            text.clear();
            for piece in [at, repo.shown(), "//", package, ":", name] {
                text.push_str(piece);
            }
            ArcStr::from(text.as_str())
        });
        #[expect(
            clippy::cast_possible_truncation,
            reason = "strings are limited to far less than 4 GiB"
        )]
        Self {
            repo,
            text,
            package_start: package_start as u32,
            name_start: name_start as u32,
        }
    }

    /// A label of the main repository.
    pub(crate) fn main(package: &str, name: &str) -> Self {
        Self::new(RepoName::MAIN, package, name)
    }

    /// The same package and name in another repository.
    pub(crate) fn with_repo(&self, repo: RepoName) -> Self {
        Self::new(repo, self.package(), self.name())
    }

    /// The label as it prints, such as `@repo//package:name`.
    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// The form that Bazel uses for itself: `//package:name` or `@@canonical//package:name`.
    pub(crate) fn canonical_text(&self) -> String {
        let at = if self.repo.is_main() { "" } else { "@@" };
        [at, self.repo.canonical(), self.within_repo()].concat()
    }

    /// The form by which `bzlgen.toml` names a file of another repository.
    pub(crate) fn text_in_settings(&self) -> String {
        ["@", self.repo.in_settings(), self.within_repo()].concat()
    }

    pub(crate) fn repo(&self) -> RepoName {
        self.repo
    }

    pub(crate) fn package(&self) -> &str {
        &self.text[self.package_start as usize..self.name_start as usize - 1]
    }

    pub(crate) fn name(&self) -> &str {
        &self.text[self.name_start as usize..]
    }

    /// The label without its repository: `//package:name`.
    pub(crate) fn within_repo(&self) -> &str {
        &self.text[self.package_start as usize - 2..]
    }

    pub(crate) fn package_id(&self) -> PackageId {
        PackageId::new(self.repo(), self.package())
    }

    pub(crate) fn is_in(&self, package: &PackageId) -> bool {
        // The length needs no look at the text, and rules out most labels.
        let length = (self.name_start - self.package_start - 1) as usize;
        length == package.path.len() && self.repo == package.repo && self.package() == package.path
    }

    pub(crate) fn shares_package(&self, other: &Self) -> bool {
        self.repo == other.repo && self.package() == other.package()
    }

    /// The path of the label's file within its repository, such as `package/name`.
    pub(crate) fn path(&self) -> String {
        join(self.package(), self.name())
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        self.repo == other.repo
            && (ArcStr::ptr_eq(&self.text, &other.text)
                || self.within_repo() == other.within_repo())
    }
}

impl Eq for Label {}

impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.repo, self.within_repo()).hash(state);
    }
}

// Bazel's order is not that of the text: `//m:b` < `//m-x:a` < `//m/x:a`.
impl Ord for Label {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.repo.cmp(&other.repo))
            .then_with(|| self.package().cmp(other.package()))
            .then_with(|| self.name().cmp(other.name()))
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<'a> LabelParts<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, LabelError> {
        let (repo, canonical, rest) = split_repo(text)?;
        let (package, name) = match (repo, rest.strip_prefix("//")) {
            (Some(repo), None) => (Some(""), repo),
            (_, Some(path)) => match path.split_once(':') {
                Some((package, name)) => (Some(package), name),
                None => (Some(path), path.rsplit('/').next().unwrap_or(path)),
            },
            (None, None) => match rest.split_once(':') {
                Some(("", name)) => (None, name),
                Some(_) => return Err(LabelError::RelativePackage),
                None if rest == "..." || rest.ends_with("/...") => {
                    return Err(LabelError::Package("may not contain `...`"));
                }
                None => (None, rest),
            },
        };
        if let Some(package) = package {
            check_package(package)?;
        }
        check_name(name)?;
        // Bazel still reads `folder/.` as `folder`.
        Ok(Self {
            repo,
            canonical,
            package,
            name: name.strip_suffix("/.").unwrap_or(name),
        })
    }
}

/// Splits `@repo//rest` into the repository, whether it has two `@`, and `//rest`.
pub(crate) fn split_repo(text: &str) -> Result<(Option<&str>, bool, &str), LabelError> {
    let Some(after) = text.strip_prefix('@') else {
        return Ok((None, false, text));
    };
    let canonical = after.starts_with('@');
    let after = after.strip_prefix('@').unwrap_or(after);
    let (repo, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
    let allowed =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'~' | b'+');
    if !repo.bytes().all(allowed)
        || matches!(repo, "." | "..")
        || !(rest.is_empty() || rest.starts_with("//"))
    {
        return Err(LabelError::Repository);
    }
    Ok((Some(repo), canonical, rest))
}

pub(crate) fn check_package(path: &str) -> Result<(), LabelError> {
    if !path.is_ascii() {
        return Err(LabelError::Package("may hold only ASCII characters"));
    }
    if path.is_empty() || is_ordinary_path(path) {
        return Ok(());
    }
    let dots = |segment: &str| segment.bytes().all(|byte| byte == b'.');
    path_fault(path, dots).map_or(Ok(()), |fault| Err(LabelError::Package(fault)))
}

pub(crate) fn check_name(name: &str) -> Result<(), LabelError> {
    if name == "." || is_ordinary_path(name) {
        return Ok(());
    }
    let name = name.strip_suffix("/.").unwrap_or(name);
    path_fault(name, |segment| matches!(segment, "." | ".."))
        .map_or(Ok(()), |fault| Err(LabelError::Name(fault)))
}

/// A fast check that accepts nearly every real path, and leaves the rest to `path_fault`. It avoids
/// branches because it runs for every label.
fn is_ordinary_path(path: &str) -> bool {
    let bytes = path.as_bytes();
    let (Some(first), Some(last)) = (bytes.first(), bytes.last()) else {
        return false;
    };
    let forbidden = bytes.iter().fold(false, |any, &it| any | is_forbidden(it));
    let pairs = bytes.iter().zip(&bytes[1..]);
    let odd_segment = pairs.fold(false, |found, (&a, &b)| {
        found | ((a == b'/') & ((b == b'/') | (b == b'.')))
    });
    !(forbidden || odd_segment || matches!(first, b'/' | b'.') || *last == b'/')
}

fn is_forbidden(byte: u8) -> bool {
    (byte < b' ') | (byte == 0x7f) | (byte == b':') | (byte == b'\\')
}

fn path_fault(path: &str, is_dots: impl Fn(&str) -> bool) -> Option<&'static str> {
    if path.is_empty() {
        Some("may not be empty")
    } else if path.bytes().any(is_forbidden) {
        Some("may not contain `:`, `\\` or control characters")
    } else if path.split('/').any(str::is_empty) {
        Some("may not start or end with `/`, or contain `//`")
    } else if path.split('/').any(is_dots) {
        Some("may not contain `.` or `..` as a folder")
    } else {
        None
    }
}

/// Joins two slash-separated paths, either of which may be empty.
pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() {
        [folder, name].concat()
    } else {
        [folder, "/", name].concat()
    }
}

/// Splits a path at each slash, from the last: `a/b/c` gives `(a/b, c)` and then `(a, b/c)`.
pub(crate) fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let slashes = path.rmatch_indices('/');
    slashes.map(|(at, _)| (&path[..at], &path[at + 1..]))
}

/// Strips `folder` from `path`, if the path is that folder or lies in it: `a/b` below `a` is `b`.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    proptest! {
        #![proptest_config(seeded(5000))]

        #[test]
        fn a_label_reads_back_from_its_full_spelling(text in "@{0,2}[r.~]{0,2}(//)?[ab/.é]{0,5}:?[ab/.@ \\\\]{0,4}") {
            if let Ok(parts) = LabelParts::parse(&text) {
                let label = Label::new(RepoName::new(parts.repo.unwrap_or("")), parts.package.unwrap_or("here"), parts.name);
                let again = LabelParts::parse(label.as_str()).unwrap();
                prop_assert_eq!((label.repo().canonical(), label.package(), label.name()), (again.repo.unwrap_or(""), again.package.unwrap(), again.name));
            }
        }

        #[test]
        fn the_quick_check_accepts_only_sound_paths(path in "[a/.:\\\\\\n é]{0,6}") {
            prop_assert!(!is_ordinary_path(&path) || path_fault(&path, |segment| segment.starts_with('.')).is_none());
        }
    }

    #[test]
    fn a_label_is_the_same_however_its_repository_is_shown() {
        let label = |canonical, shown| Label::new(RepoName::shown_as(canonical, shown), "p", "t");
        assert_eq!(label("m+", "old"), label("m+", "new"));
        assert_ne!(label("m+", "old"), label("n+", "old"));
        assert_eq!(label("m+", "new").as_str(), "@new//p:t");
        assert_eq!(label("m+", "new").canonical_text(), "@@m+//p:t");
    }

    #[test]
    fn labels_sort_by_their_parts() {
        let labels = [
            ("", "m", "b"),
            ("", "m-x", "a"),
            ("", "m/x", "a"),
            ("r", "a", "a"),
        ];
        assert!(
            labels
                .map(|(repo, package, name)| Label::new(RepoName::new(repo), package, name))
                .is_sorted()
        );
    }
}
