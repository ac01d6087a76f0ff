//! The names of a repository.
//!
//! | Name | Is | Example |
//! | --- | --- | --- |
//! | canonical | the one name by which Bazel knows it | `rules_python++pip+pypi` |
//! | apparent | what another repository writes after `@` to mean it | `deps` |
//! | shown | the main repository's apparent name for it, or else the canonical one | `deps` |
//! | given | the name that its module or extension chose, which `bzlgen.toml` uses | `pypi` |

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::RwLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

const UNDECLARED: &str = "[unknown repo '";

/// A repository. Two are equal if their canonical names are, and `Display` prints the shown name.
#[derive(Clone, Copy)]
pub(crate) struct RepoName(&'static Interned);

struct Interned {
    canonical: &'static str,
    shown: &'static str,
    hash: u64,
}

/// Every `RepoName` so far, by canonical name. One canonical name can have several, because two
/// revisions of a workspace may have different apparent names for it.
static INTERNED: RwLock<FxHashMap<&str, Vec<RepoName>>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

static MAIN: Interned = Interned {
    canonical: "",
    shown: "",
    hash: 0,
};

impl RepoName {
    pub(crate) const MAIN: Self = Self(&MAIN);

    /// A repository that is shown by its canonical name, as `bazel_tools` is.
    /// `Workspace::repo_name` knows how any other is shown.
    pub(crate) fn new(canonical: &str) -> Self {
        Self::shown_as(canonical, canonical)
    }

    pub(crate) fn shown_as(canonical: &str, shown: &str) -> Self {
        if canonical.is_empty() {
            return Self::MAIN;
        }
        let find = |known: &[Self]| known.iter().copied().find(|it| it.shown() == shown);
        if let Some(name) = (INTERNED.read().unwrap().get(canonical)).and_then(|it| find(it)) {
            return name;
        }
        let mut interned = INTERNED.write().unwrap();
        let canonical: &'static str = match interned.get_key_value(canonical) {
            Some((known, _)) => known,
            None => String::from(canonical).leak(),
        };
        let name = Self(Box::leak(Box::new(Interned {
            canonical,
            shown: String::from(shown).leak(),
            hash: FxBuildHasher.hash_one(canonical),
        })));
        interned.entry(canonical).or_default().push(name);
        name
    }

    pub(crate) fn is_main(self) -> bool {
        self.0.canonical.is_empty()
    }

    pub(crate) fn is_bazel_tools(self) -> bool {
        self.0.canonical == "bazel_tools"
    }

    pub(crate) fn canonical(self) -> &'static str {
        self.0.canonical
    }

    pub(crate) fn shown(self) -> &'static str {
        self.0.shown
    }

    /// The apparent name of an undeclared repository: `x` in
    /// `[unknown repo 'x' requested from @@]`.
    pub(crate) fn undeclared(self) -> Option<&'static str> {
        undeclared_name(self.canonical())
    }

    /// The name that a BUILD file of the main repository would write, even an undeclared one.
    pub(crate) fn written(self) -> &'static str {
        self.undeclared().unwrap_or(self.shown())
    }

    /// Whether the repository prints by its canonical name, such as `rules_cc+`, for want of an
    /// apparent one.
    pub(crate) fn is_shown_canonically(self) -> bool {
        self.shown().contains(['+', '~', '['])
    }

    /// The canonical name without its version mark: `rules_cc` for `rules_cc+`.
    pub(crate) fn plain(self) -> &'static str {
        plain_name(self.canonical())
    }

    /// The given name: `pypi` for `rules_python++pip+pypi`.
    pub(crate) fn given(self) -> &'static str {
        last_part(self.plain())
    }

    /// The name by which `bzlgen.toml` knows the repository: the main repository's if it has one,
    /// and otherwise the given name.
    pub(crate) fn in_settings(self) -> &'static str {
        last_part(plain_name(self.shown()))
    }
}

impl Default for RepoName {
    fn default() -> Self {
        Self::MAIN
    }
}

impl PartialEq for RepoName {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.canonical(), other.canonical())
    }
}

impl Eq for RepoName {}

impl Hash for RepoName {
    // The address would do, but tables would then have another order in each run.
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Ord for RepoName {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other {
            return Ordering::Equal;
        }
        // As in Bazel, an undeclared repository sorts by the name that was written.
        let key = |it: &Self| (it.undeclared().unwrap_or(it.canonical()), it.canonical());
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for RepoName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.shown())
    }
}

impl fmt::Debug for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.canonical())
    }
}

/// The canonical name that Bazel gives a repository that `from` uses but has not declared.
pub(crate) fn undeclared<'a>(
    apparent: &str,
    from: RepoName,
    declared: impl Iterator<Item = &'a String>,
) -> String {
    // The name ends up in labels, so it has just the hint that Bazel would choose.
    let distance =
        |name: &&String| strsim::levenshtein(&apparent.to_lowercase(), &name.to_lowercase());
    let near = declared
        .min_by_key(distance)
        .filter(|name| distance(name) < apparent.len().div_ceil(2).min(5));
    let hint = near.map_or(String::new(), |name| format!(" (did you mean '{name}'?)"));
    let from = from.canonical();
    format!("{UNDECLARED}{apparent}' requested from @@{from}{hint}]")
}

fn undeclared_name(canonical: &str) -> Option<&str> {
    canonical.strip_prefix(UNDECLARED)?.split('\'').next()
}

fn plain_name(canonical: &str) -> &str {
    undeclared_name(canonical)
        .or_else(|| canonical.strip_suffix(['+', '~']))
        .unwrap_or(canonical)
}

fn last_part(plain: &str) -> &str {
    plain.rsplit(['+', '~']).next().unwrap_or(plain)
}
