//! Bazel's query language.

mod answer;
mod attribute_text;
mod evaluate;
mod files;
mod lexer;
mod nodes;
mod output;
mod parser;
mod regex;
mod relations;
mod traversal;

pub(crate) use self::answer::Answer;
pub(crate) use self::evaluate::evaluate;
pub(crate) use self::output::{Format, GraphOptions, ShownAspects, Style};
pub(crate) use self::parser::{Query, parse};
pub(crate) use super::deps::EdgeKinds;

/// The flags that bear on a query's result.
pub(crate) struct Options {
    pub(crate) edges: EdgeKinds,
    pub(crate) keep_going: bool,
    pub(crate) universe: Universe,
    /// Whether every function follows only the edges of the universe, and not just `allrdeps`.
    pub(crate) stays_in_universe: bool,
    /// Whether a suite that lists something other than a test is an error.
    pub(crate) is_strict_about_suites: bool,
}

/// Where `allrdeps` and `rbuildfiles` look: in some patterns and all that those depend on.
#[derive(PartialEq)]
pub(crate) enum Universe {
    Unset,
    Patterns(Vec<String>),
    /// The universe is the patterns in the query.
    Inferred,
}
