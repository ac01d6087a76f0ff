//! From an expression to its set of targets.

use super::attribute_text::{lengthen_generator_location, texts, value_of};
use super::nodes::{Broken, Node, Nodes, Set};
use super::parser::{Expression, Operator, Query};
use super::regex::Regex;
use super::{Answer, Options, Universe};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::pattern::{Pattern, Scope};
use crate::graph::Graph;
use crate::model::Rule;

struct Evaluation<'g, 'a> {
    nodes: Nodes<'g>,
    options: &'a Options,
    query: &'a Query,
    variables: Vec<(&'a str, Set)>,
    /// The universe, if the query needs one.
    universe: Set,
}

pub(crate) fn evaluate<'g>(
    query: &Query,
    graph: &'g Graph<'g>,
    options: &Options,
) -> Result<Answer<'g>> {
    if let Some(fault) = &query.fault {
        return Err(fault.clone());
    }
    // The thread has a stack that is deep enough for the deepest expression, and for loading.
    graph.workspace.threads.run(|| {
        let mut evaluation = Evaluation {
            nodes: Nodes::new(graph, options.edges, options.keep_going),
            options,
            query,
            variables: Vec::new(),
            universe: Set::default(),
        };
        evaluation.load_ahead(&query.patterns)?;
        if options.stays_in_universe || query.needs_universe().is_some() {
            evaluation.load_universe()?;
        }
        let found = evaluation.evaluate(&query.expression)?;
        let nodes = evaluation.nodes;
        let targets = match query.expression {
            Expression::SomePath(..) => found.into_iter().collect(),
            _ => nodes.sorted(&found),
        };
        Ok(Answer { nodes, targets })
    })
}

impl<'a> Evaluation<'_, 'a> {
    /// Loads the packages of many patterns together. What is wrong with one is reported when it is
    /// evaluated.
    fn load_ahead(&self, texts: &[String]) -> Result<()> {
        let valid = texts.iter().filter_map(|text| self.read_pattern(text).ok());
        let positive: Vec<_> = valid.filter(|it| !it.is_negative).collect();
        self.nodes.graph.reach(&positive).map(drop)
    }

    fn read_pattern(&self, text: &str) -> Result<Pattern> {
        let workspace = self.nodes.graph.workspace;
        workspace.pattern(text, &workspace.folder)
    }

    fn read_positive_pattern(&self, text: &str) -> Result<Pattern> {
        let pattern = self.read_pattern(text)?;
        if pattern.is_negative {
            let message = format!("`{text}` is no pattern in a query; subtract with `a - b`");
            return Err(Diagnostic::error(message));
        }
        Ok(pattern)
    }

    fn evaluate(&mut self, expression: &'a Expression) -> Result<Set> {
        match expression {
            Expression::Pattern(text) => self.pattern(text),
            Expression::Variable(name) => {
                let bound = self.variables.iter().rfind(|(known, _)| known == name);
                Ok(bound.map(|(_, set)| set.clone()).unwrap_or_default())
            }
            Expression::Let(name, value, body) => {
                let value = self.evaluate(value)?;
                self.variables.push((name, value));
                let result = self.evaluate(body);
                self.variables.pop();
                result
            }
            Expression::Chain(first, rest) => self.chain(first, rest),
            Expression::Set(words) => {
                let mut all = Set::default();
                for word in words {
                    all.extend(self.evaluate(word)?);
                }
                Ok(all)
            }
            Expression::Deps(from, depth) => {
                self.with(from, |nodes, from| nodes.deps(from, *depth, Broken::Fails))
            }
            Expression::Rdeps(from, to, depth) => self.rdeps(from, to, *depth),
            Expression::AllPaths(from, to) => self.rdeps(from, to, None),
            Expression::AllRdeps(to, depth) => {
                let to = self.evaluate(to)?;
                Ok(self.nodes.rdeps(&self.universe, &to, *depth))
            }
            Expression::SomePath(from, to) => {
                let from = self.evaluate(from)?;
                self.with(to, |nodes, to| nodes.some_path(&from, to))
            }
            Expression::Visible(users, of) => {
                let users = self.evaluate(users)?;
                self.with(of, |nodes, targets| nodes.visible(&users, targets))
            }
            Expression::Kind(regex, of) => self.filtered(of, |node| has_kind(node, regex)),
            Expression::Filter(regex, of) => {
                self.filtered(of, |node| regex.is_in(&node.label.canonical_text()))
            }
            Expression::Attr(name, regex, of) => self.attr(name, regex, of),
            Expression::Executables(of) => {
                let is_program = |rule: &Rule| rule.class.is_executable && !rule.is_test();
                self.filtered(of, |node| {
                    Ok(node.rule().is_some_and(|(_, rule)| is_program(rule)))
                })
            }
            Expression::Labels(name, of) => {
                self.with(of, |nodes, targets| nodes.labels(name, targets))
            }
            Expression::Tests(of) => {
                let is_strict = self.options.is_strict_about_suites;
                self.with(of, |nodes, targets| nodes.tests(targets, is_strict))
            }
            Expression::Siblings(of) => self.with(of, |nodes, targets| Ok(nodes.siblings(targets))),
            Expression::SamePackageRdeps(of) => {
                self.with(of, |nodes, targets| Ok(nodes.same_package_rdeps(targets)))
            }
            Expression::Some(of, count) => {
                self.with(of, |nodes, targets| some(nodes, targets, *count))
            }
            Expression::BuildFiles(of) => {
                self.with(of, |nodes, targets| Ok(nodes.load_files(targets, true)))
            }
            Expression::LoadFiles(of) => {
                self.with(of, |nodes, targets| Ok(nodes.load_files(targets, false)))
            }
            Expression::RBuildFiles(paths) => {
                Ok(self.nodes.reverse_build_files(&self.universe, paths))
            }
        }
    }

    /// Evaluates an operand, and applies a function to its targets.
    fn with(
        &mut self,
        operand: &'a Expression,
        then: impl FnOnce(&mut Nodes, &Set) -> Result<Set>,
    ) -> Result<Set> {
        let targets = self.evaluate(operand)?;
        then(&mut self.nodes, &targets)
    }

    fn pattern(&mut self, text: &str) -> Result<Set> {
        let pattern = match self.read_positive_pattern(text) {
            Ok(pattern) => pattern,
            Err(error) => return self.nodes.fail(error).map(|()| Set::default()),
        };
        let targets = self.nodes.of_pattern(&pattern)?;
        if pattern.is_wildcard() {
            self.nodes.wildcards.push(targets.clone());
        }
        Ok(targets)
    }

    fn chain(&mut self, first: &'a Expression, rest: &'a [(Operator, Expression)]) -> Result<Set> {
        let mut result = self.evaluate(first)?;
        for (operator, operand) in rest {
            let operand = self.evaluate(operand)?;
            match operator {
                Operator::Union => result.extend(operand),
                Operator::Except => operand.iter().for_each(|id| _ = result.swap_remove(id)),
                Operator::Intersect => result.retain(|id| operand.contains(id)),
            }
        }
        Ok(result)
    }

    fn rdeps(
        &mut self,
        from: &'a Expression,
        to: &'a Expression,
        depth: Option<usize>,
    ) -> Result<Set> {
        let broken = if self.options.stays_in_universe {
            Broken::IsSkipped
        } else {
            Broken::Fails
        };
        let universe = self.with(from, |nodes, from| nodes.deps(from, None, broken))?;
        self.with(to, |nodes, to| Ok(nodes.rdeps(&universe, to, depth)))
    }

    fn filtered(
        &mut self,
        operand: &'a Expression,
        keeps: impl Fn(&Node) -> Result<bool>,
    ) -> Result<Set> {
        let mut kept = Set::default();
        for id in self.evaluate(operand)? {
            if keeps(&self.nodes.all[id])? {
                kept.insert(id);
            }
        }
        Ok(kept)
    }

    fn attr(&mut self, name: &str, regex: &Regex, operand: &'a Expression) -> Result<Set> {
        // The default of `timeout` follows from `size`.
        let read = [name]
            .into_iter()
            .chain((name == "timeout").then_some("size"));
        self.nodes.attributes_read.extend(read.map(str::to_owned));
        self.filtered(operand, |node| {
            let Some((package, rule)) = node.rule() else {
                return Ok(false);
            };
            let Some(mut value) = value_of(package, rule, name) else {
                return Ok(false);
            };
            lengthen_generator_location(name, &mut value, package, self.nodes.graph.workspace);
            for text in texts(rule, &value)? {
                if regex.is_in(&text)? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// Bazel lets a universe have a folder with no package below it.
    fn has_package(&self, pattern: &Pattern) -> bool {
        let workspace = self.nodes.graph.workspace;
        let mut found = self
            .nodes
            .graph
            .packages(std::slice::from_ref(pattern))
            .into_iter();
        workspace.repo(pattern.package.repo).is_none() || found.any(|(_, outcome)| outcome.is_ok())
    }

    fn load_universe(&mut self) -> Result<()> {
        let texts = match &self.options.universe {
            Universe::Patterns(texts) => texts,
            Universe::Inferred => &self.query.patterns,
            Universe::Unset => return Ok(()),
        };
        self.load_ahead(texts)?;
        let mut roots = Set::default();
        for text in texts {
            let pattern = self.read_pattern(text)?;
            if pattern.is_negative {
                roots.retain(|id| !pattern.matches(&self.nodes.all[*id].label));
            } else if pattern.scope != Scope::Below || self.has_package(&pattern) {
                roots.extend(self.nodes.of_pattern(&pattern)?);
            }
        }
        self.universe = self.nodes.universe(&roots)?;
        self.nodes.scope = (self.options.stays_in_universe).then(|| self.universe.clone());
        Ok(())
    }
}

/// An unexpanded call also passes for a rule of its name.
fn has_kind(node: &Node, regex: &Regex) -> Result<bool> {
    match node.rule() {
        Some((_, call))
            if call.is_unexpanded() && regex.is_in(&format!("{} rule", call.kind()))? =>
        {
            Ok(true)
        }
        _ => regex.is_in(&node.kind()),
    }
}

/// Takes the first targets by label, so that every run picks the same ones.
fn some(nodes: &Nodes, targets: &Set, count: usize) -> Result<Set> {
    if targets.is_empty() {
        return Err(Diagnostic::error("`some` was given no target"));
    }
    Ok(nodes.sorted(targets).into_iter().take(count).collect())
}
