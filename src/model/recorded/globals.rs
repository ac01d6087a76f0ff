//! The globals that serve analysis, as `tools/record-globals` recorded them.
//!
//! Each line starts with an expression, such as `cc_common` or `apple_common.apple_toolchain()`.
//! Then comes `= JSON`, or else its type and its members. A member is `NAME:TYPE`, or just a name
//! if it is a built-in function. `str(EXPRESSION)` is there where that is a plain word.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::Builtins;

const RECORDINGS: [&str; 3] = [
    include_str!("globals-7.txt"),
    include_str!("globals-8.txt"),
    include_str!("globals-9.txt"),
];

#[derive(Clone, Copy)]
pub(crate) enum Global {
    /// A string, an int, a bool or `None`, in JSON.
    Plain(&'static str),
    Object {
        type_name: &'static str,
        members: &'static str,
    },
}

impl Global {
    /// The name and the type of each member.
    pub(crate) fn members(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let words = match self {
            Self::Object { members, .. } => members.split_whitespace(),
            Self::Plain(_) => "".split_whitespace(),
        };
        let function = "builtin_function_or_method";
        words.map(move |word| word.split_once(':').unwrap_or((word, function)))
    }
}

impl Builtins {
    fn expressions(self) -> &'static BTreeMap<&'static str, Global> {
        static READ: [OnceLock<BTreeMap<&str, Global>>; 3] = [const { OnceLock::new() }; 3];
        let entry = |line: &'static str| {
            let (expression, rest) = line.split_once(' ')?;
            let global = match rest.split_once(' ').unwrap_or((rest, "")) {
                ("=", json) => Global::Plain(json),
                (type_name, members) => Global::Object { type_name, members },
            };
            Some((expression, global))
        };
        self.pick(READ.each_ref())
            .get_or_init(|| self.pick(RECORDINGS).lines().filter_map(entry).collect())
    }

    pub(crate) fn global_names(self) -> impl Iterator<Item = &'static str> {
        let expressions = self.expressions().keys().copied();
        expressions.filter(|name| !name.contains(['.', '(']))
    }

    pub(crate) fn global(self, expression: &str) -> Option<Global> {
        self.expressions().get(expression).copied()
    }
}
