//! What a result rests on that bzlgen could not read. Code, messages and manual use four words for it:
//!
//! - An **assumption** is anything that a result rests on and that Bazel might see otherwise. A result
//!   without assumptions is *exact*, and any other is *approximate*. The next three are its kinds.
//! - An **unknown** is a value from an absent repository, or one that is computed from such a value.
//!   The result shows where each unknown went, and its targets are still the right ones.
//! - A **guess** is a decision that bzlgen took without the facts, such as the branch of an `if` on an
//!   unknown. Bazel may have other targets, or the same ones with other attributes.
//! - An **equivalent** is bzlgen's own version of a rule or macro from a standard rule set, which is
//!   used while the real one is absent.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::base::label::Label;

/// Something that a result rests on and that Bazel might see otherwise. The gravest come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Assumption {
    /// The code used a name from an absent repository.
    Unknown(Use, Symbol),
    /// The code looked at a value that only Bazel can make. The text is the expression that yields it.
    AnalysisValue(Arc<str>),
    /// The rc files could not be read in full.
    UnreadFlags,
    /// A flag changes loading in a way that bzlgen does not follow.
    IgnoredFlag(&'static str),
    /// The version of Bazel is not known, and the code asked for this member, which depends on it.
    Version(Arc<str>),
    /// Bazelisk is asked for this, such as a commit, which does not tell the version.
    UnknownBazel(Arc<str>),
    /// The repository with this name is a copy that Bazel fetched, and may fetch again.
    MaybeStale(Arc<str>),
    /// The statement at this line of the WORKSPACE file failed, and may have declared a repository.
    FailedStatement(usize),
    /// The extension with this name ran without the tags of modules that are absent.
    UnseenTags(Arc<str>),
    /// A file is loaded from a repository that its module does not declare.
    Undeclared(Arc<str>),
    /// The code has something rare, which Bazel may refuse or read in another way. The text names it.
    Unchecked(Arc<str>),
    /// The code used bzlgen's equivalent of a name from a standard rule set.
    Equivalent(Symbol),
}

/// A name in a file of an absent repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Symbol {
    pub(crate) file: Label,
    pub(crate) name: Arc<str>,
}

/// What code did with an unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Use {
    /// The code branched on the unknown, looped over it or looked inside it.
    Branch,
    /// The code called the unknown with a `name`, or for no result, so it is likely to declare targets.
    Declare,
    /// The code took the unknown's value, and no attribute shows what became of that.
    Hidden,
    /// The code called the unknown for a result.
    Call,
    /// The code built a string from the unknown.
    Text,
    /// The code took the unknown's value in any other way.
    Value,
    /// The code defined a rule, an aspect or an attribute with the unknown.
    Define,
}

/// How far an assumption can take a result from Bazel's. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    /// Other targets may exist, or these with other attributes.
    Guess,
    /// A value is missing, and the result shows where.
    Unknown,
    Equivalent,
}

impl Assumption {
    /// The symbol that is unknown, which a pin or a stub in `bzlgen.toml` could supply.
    pub(crate) fn unknown(&self) -> Option<&Symbol> {
        match self {
            Self::Unknown(_, symbol) => Some(symbol),
            _ => None,
        }
    }

    pub(crate) fn equivalent(&self) -> Option<&Symbol> {
        match self {
            Self::Equivalent(symbol) => Some(symbol),
            _ => None,
        }
    }

    pub(crate) fn symbol(&self) -> Option<&Symbol> {
        self.unknown().or(self.equivalent())
    }

    pub(crate) fn weight(&self) -> Weight {
        match self {
            Self::Equivalent(_) => Weight::Equivalent,
            Self::Unknown(Use::Call | Use::Text | Use::Value | Use::Define, _) => Weight::Unknown,
            _ => Weight::Guess,
        }
    }

    /// Whether this is an unknown or a guess. An equivalent is neither, nor is what Bazel may
    /// only refuse.
    pub(crate) fn is_unknown_or_guess(&self) -> bool {
        !matches!(
            self,
            Self::Equivalent(_) | Self::Undeclared(_) | Self::Unchecked(_)
        )
    }
}

/// Prints `@repo//package:file.bzl%NAME`, as the keys of `[values]` in `bzlgen.toml` are written.
impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%{}", self.file.text_in_settings(), self.name)
    }
}

/// Prints the rest of a sentence that starts with a subject such as "the package".
impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(Use::Branch, symbol) => write!(f, "branches on the unknown {symbol}"),
            Self::Unknown(Use::Declare | Use::Call, symbol) => {
                write!(f, "calls the unknown {symbol}")
            }
            Self::Unknown(Use::Hidden, symbol) => {
                write!(f, "uses the unknown {symbol} where no attribute shows it")
            }
            Self::Unknown(Use::Text | Use::Value, symbol) => write!(f, "uses the unknown {symbol}"),
            Self::Unknown(Use::Define, symbol) => {
                write!(f, "uses a definition that holds the unknown {symbol}")
            }
            Self::AnalysisValue(path) => write!(f, "uses `{path}`, whose value only Bazel knows"),
            Self::UnreadFlags => write!(f, "is loaded without some flags of .bazelrc"),
            Self::IgnoredFlag(flag) => write!(f, "is loaded as if `--{flag}` had its default"),
            Self::Version(member) => write!(
                f,
                "asks for `{member}`, and nothing names the release of Bazel that answers"
            ),
            Self::UnknownBazel(text) => {
                write!(f, "is loaded without knowing which Bazel `{text}` is")
            }
            Self::MaybeStale(repo) => {
                write!(f, "uses Bazel's copy of @{repo}, which may be out of date")
            }
            Self::FailedStatement(line) => write!(
                f,
                "uses a repository that is declared after line {line} of WORKSPACE, which failed"
            ),
            Self::UnseenTags(extension) => write!(
                f,
                "uses the extension `{extension}` without the tags of absent modules"
            ),
            Self::Undeclared(repo) => write!(
                f,
                "loads from @{repo}, which Bazel refuses without a `bazel_dep` or `use_repo`"
            ),
            Self::Unchecked(what) => {
                write!(f, "has {what}, which Bazel may refuse or read otherwise")
            }
            Self::Equivalent(symbol) => write!(f, "uses the built-in equivalent of {symbol}"),
        }
    }
}

/// Keeps only the gravest assumption about each symbol. The list must have the gravest first.
pub(crate) fn gravest<'a>(
    sorted: impl IntoIterator<Item = &'a Assumption>,
) -> impl Iterator<Item = &'a Assumption> {
    let mut seen = BTreeSet::new();
    let is_new = move |it: &&'a Assumption| it.symbol().is_none_or(|symbol| seen.insert(symbol));
    sorted.into_iter().filter(is_new)
}

/// Whether a string was built from an unknown value, and so holds a marker such as
/// `<unknown VERSION>`.
pub(crate) fn mentions_unknown(text: &str) -> bool {
    text.contains('<') && text.contains("<unknown ")
}

/// The names of the unknowns that a string was built from: `VERSION` for `v<unknown VERSION>`.
pub(crate) fn marked_names(text: &str) -> impl Iterator<Item = &str> {
    (text.split("<unknown ").skip(1)).filter_map(|rest| Some(rest.split_once('>')?.0))
}
