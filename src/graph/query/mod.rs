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
use self::evaluate::Evaluation;
use self::nodes::Nodes;
use self::parser::Expression;
use super::Graph;
pub(crate) use super::deps::EdgeKinds;
use crate::base::diagnostic::Result;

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
    /// The patterns in the query.
    Inferred,
}

/// A query that is well formed.
pub(crate) struct Query(Expression);

impl Query {
    /// `name` is what errors call the text.
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        parser::parse(name, text).map(Self)
    }

    pub(crate) fn evaluate<'g>(
        &self,
        graph: &'g Graph<'g>,
        options: &Options,
    ) -> Result<Answer<'g>> {
        // On a stack that is deep enough for the deepest expression, and for loading.
        graph.workspace.threads.run(|| {
            let mut evaluation = Evaluation::new(
                Nodes::new(graph, options.edges, options.keep_going),
                options,
            );
            let targets = evaluation.evaluate_query(&self.0)?;
            Ok(Answer::new(evaluation.finish(), &targets, self.0.is_path()))
        })
    }
}
