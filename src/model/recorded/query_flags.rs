//! The flags that `query` takes in any of Bazel 7, 8 and 9, as `tools/record-flags` recorded them.
//!
//! Each line is a flag's name, then `valued`, `switch` or `bare`, and then any of:
//!
//! - `own`: Bazel lists the flag among those about queries, so the manual must say what becomes of it
//! - `alias=NAME`: an abbreviation, or an older name
//! - `means=NAME=VALUE`: the flag is short for another

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const RECORDING: &str = include_str!("query-flags.txt");

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FlagKind {
    /// The flag takes a value, after `=` or as the next word.
    Valued,
    /// The flag is on or off: `--name`, `--noname` or `--name=false`.
    Switch,
    /// The flag takes no value and has no opposite, as `--null`.
    Bare,
}

#[derive(Clone, Copy)]
pub(crate) struct QueryFlag {
    pub(crate) name: &'static str,
    pub(crate) kind: FlagKind,
    /// The flag and the value that this one is short for.
    pub(crate) means: Option<(&'static str, &'static str)>,
}

impl QueryFlag {
    /// Finds a flag by its name or by an alias.
    pub(crate) fn named(name: &str) -> Option<Self> {
        static FLAGS: LazyLock<FxHashMap<&str, QueryFlag>> = LazyLock::new(|| {
            let mut flags = FxHashMap::default();
            for (line, flag) in RECORDING.lines().zip(QueryFlag::all()) {
                flags.extend(values(line, "alias=").map(|alias| (alias, flag)));
                flags.insert(flag.name, flag);
            }
            flags
        });
        FLAGS.get(name).copied()
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        RECORDING.lines().map(|line| {
            let mut words = line.split(' ');
            Self {
                name: words.next().unwrap_or_default(),
                kind: match words.next() {
                    Some("valued") => FlagKind::Valued,
                    Some("switch") => FlagKind::Switch,
                    _ => FlagKind::Bare,
                },
                means: values(line, "means=").find_map(|it| it.split_once('=')),
            }
        })
    }
}

fn values(line: &'static str, prefix: &'static str) -> impl Iterator<Item = &'static str> {
    line.split(' ')
        .filter_map(move |word| word.strip_prefix(prefix))
}
