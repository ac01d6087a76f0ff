//! Bazel's query language.

mod answer;
mod attribute_text;
mod dot;
mod evaluate;
mod files;
mod lexer;
mod nodes;
mod parser;
mod ranks;
mod regex;
mod relations;
mod traversal;

pub(crate) use self::answer::{Answer, Format, Style};
pub(crate) use self::evaluate::evaluate;
pub(crate) use self::parser::parse;
pub(crate) use super::deps::EdgeKinds;

/// The flags that bear on a query's result.
pub(crate) struct Options {
    pub(crate) edges: EdgeKinds,
    pub(crate) keep_going: bool,
    pub(crate) universe: Universe,
    /// Whether a suite that lists something other than a test is an error.
    pub(crate) is_strict_about_suites: bool,
}

/// Where `allrdeps` and `rbuildfiles` look: in some patterns and all that those depend on.
pub(crate) enum Universe {
    Unset,
    Patterns(Vec<String>),
    /// The universe is the patterns in the query.
    Inferred,
}
