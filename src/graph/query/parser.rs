//! The syntax of a query.

use std::ops::Range;

use super::lexer::{self, KEYWORDS, Kind, Token};
use super::regex::Regex;
use crate::base::diagnostic::{Diagnostic, Location, Result};

/// Parsing and evaluation recurse this deep. A chain of operators is one level however long it is.
const DEEPEST: usize = 500;
const LONGEST_BYTES: usize = 16 << 20;

/// Each function, with its parameters as Bazel's reference gives them.
const FUNCTIONS: [(&str, &str); 18] = [
    ("allpaths", "FROM, TO"),
    ("allrdeps", "TARGETS [, DEPTH]"),
    ("attr", "NAME, PATTERN, TARGETS"),
    ("buildfiles", "TARGETS"),
    ("deps", "TARGETS [, DEPTH]"),
    ("executables", "TARGETS"),
    ("filter", "PATTERN, TARGETS"),
    ("kind", "PATTERN, TARGETS"),
    ("labels", "NAME, TARGETS"),
    ("loadfiles", "TARGETS"),
    ("rbuildfiles", "PATH, ..."),
    ("rdeps", "UNIVERSE, TARGETS [, DEPTH]"),
    ("same_pkg_direct_rdeps", "TARGETS"),
    ("siblings", "TARGETS"),
    ("some", "TARGETS [, COUNT]"),
    ("somepath", "FROM, TO"),
    ("tests", "TARGETS"),
    ("visible", "USERS, TARGETS"),
];

type Operand = Box<Expression>;

#[derive(Debug)]
pub(super) enum Expression {
    Pattern(String),
    Variable(String),
    Let(String, Operand, Operand),
    /// Operators have one precedence, and apply from the left.
    Chain(Operand, Vec<(Operator, Expression)>),
    Set(Vec<Expression>),
    AllPaths(Operand, Operand),
    AllRdeps(Operand, Option<usize>),
    Attr(String, Regex, Operand),
    BuildFiles(Operand),
    Deps(Operand, Option<usize>),
    Executables(Operand),
    Filter(Regex, Operand),
    Kind(Regex, Operand),
    Labels(String, Operand),
    LoadFiles(Operand),
    RBuildFiles(Vec<String>),
    Rdeps(Operand, Operand, Option<usize>),
    SamePackageRdeps(Operand),
    Siblings(Operand),
    Some(Operand, usize),
    SomePath(Operand, Operand),
    Tests(Operand),
    Visible(Operand, Operand),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Union,
    Except,
    Intersect,
}

/// A query that is well formed.
pub(crate) struct Query {
    pub(super) expression: Expression,
    /// The target patterns in the expression, in order.
    pub(super) patterns: Vec<String>,
    /// The first fault that Bazel finds only when it evaluates the query, such as an unbound name.
    pub(super) fault: Option<Diagnostic>,
    function_of_universe: Option<&'static str>,
}

impl Query {
    /// The name of a function in the query that looks in the universe, if there is one.
    pub(crate) fn needs_universe(&self) -> Option<&'static str> {
        self.function_of_universe
    }
}

/// `name` is what errors call the text.
pub(crate) fn parse(name: &str, text: &str) -> Result<Query> {
    if text.len() > LONGEST_BYTES {
        let message = format!(
            "the query is too long: it has {} bytes, and the most is {LONGEST_BYTES}",
            text.len()
        );
        return Err(Diagnostic::error(message));
    }
    let mut parser = Parser {
        name,
        text,
        tokens: Vec::new(),
        next: 0,
        depth: 0,
        variables: Vec::new(),
        patterns: Vec::new(),
        fault: None,
        function_of_universe: None,
    };
    parser.tokens = lexer::tokens(text).map_err(|(message, span)| parser.error(&message, span))?;
    let expression = parser.expression()?;
    let operators = KEYWORDS[3..].iter().map(|(word, _)| word);
    let last = parser.peek().text;
    parser
        .expect(Kind::End, "an operator or the end")
        .map_err(|error| error.suggest(last, operators))?;
    Ok(Query {
        expression,
        patterns: parser.patterns,
        fault: parser.fault,
        function_of_universe: parser.function_of_universe,
    })
}

struct Parser<'a> {
    name: &'a str,
    text: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
    /// The names that the enclosing `let`s bind.
    variables: Vec<&'a str>,
    patterns: Vec<String>,
    fault: Option<Diagnostic>,
    function_of_universe: Option<&'static str>,
}

impl<'a> Parser<'a> {
    fn error(&self, message: &str, span: Range<usize>) -> Diagnostic {
        Diagnostic::error(format!("invalid query: {message}"))
            .at(Location::new(self.name, self.text, span))
    }

    /// Keeps a fault that is not one of syntax, unless there is an earlier one.
    fn note_fault(&mut self, fault: impl FnOnce(&Self) -> Diagnostic) {
        if self.fault.is_none() {
            self.fault = Some(fault(self));
        }
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next.min(self.tokens.len() - 1)]
    }

    fn accept(&mut self, kind: Kind) -> bool {
        let is_next = self.peek().kind == kind;
        // Rust 1.95 can miscompile adding `is_next` as a number (rust-lang/rust#158206).
        if is_next {
            self.next += 1;
        }
        is_next
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Result<Token<'a>> {
        let token = self.peek().clone();
        if self.accept(kind) {
            return Ok(token);
        }
        let found = if token.kind == Kind::End {
            "the query ends".to_owned()
        } else {
            format!("found `{}`", token.text)
        };
        Err(self.error(&format!("expected {wanted}, but {found}"), token.span))
    }

    fn expression(&mut self) -> Result<Expression> {
        if self.depth == DEEPEST {
            let message = format!("it is nested more than {DEEPEST} levels deep");
            return Err(self.error(&message, self.peek().span.clone()));
        }
        self.depth += 1;
        let first = self.primary()?;
        let mut rest = Vec::new();
        while let Some(operator) = self.operator() {
            rest.push((operator, self.primary()?));
        }
        self.depth -= 1;
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Expression::Chain(first.into(), rest))
    }

    fn operator(&mut self) -> Option<Operator> {
        let operator = match self.peek().kind {
            Kind::Union => Operator::Union,
            Kind::Except => Operator::Except,
            Kind::Intersect => Operator::Intersect,
            _ => return None,
        };
        self.next += 1;
        Some(operator)
    }

    fn primary(&mut self) -> Result<Expression> {
        if self.accept(Kind::Open) {
            let inner = self.expression()?;
            self.expect(Kind::Close, "`)`")?;
            return Ok(inner);
        }
        if self.accept(Kind::Let) {
            return self.binding();
        }
        if self.accept(Kind::Set) {
            return self.set();
        }
        let word = self.expect(Kind::Word, "a target pattern or a function")?;
        if self.accept(Kind::Open) {
            self.call(&word)
        } else {
            Ok(self.literal(&word))
        }
    }

    fn binding(&mut self) -> Result<Expression> {
        let name = self.expect(Kind::Word, "a name")?;
        if !is_identifier(name.text) {
            let message = format!("`{}` is not a name for a variable", name.text);
            self.note_fault(|parser| parser.error(&message, name.span.clone()));
        }
        self.expect(Kind::Equals, "`=`")?;
        let value = self.expression()?;
        self.expect(Kind::In, "`in`")?;
        self.variables.push(name.text);
        let body = self.expression()?;
        self.variables.pop();
        Ok(Expression::Let(name.text.into(), value.into(), body.into()))
    }

    fn set(&mut self) -> Result<Expression> {
        self.expect(Kind::Open, "`(`")?;
        let mut words = Vec::new();
        while !self.accept(Kind::Close) {
            let word = self.expect(Kind::Word, "a target pattern or `)`")?;
            words.push(self.literal(&word));
        }
        Ok(Expression::Set(words))
    }

    fn literal(&mut self, word: &Token) -> Expression {
        let Some(name) = word.text.strip_prefix('$').filter(|it| is_identifier(it)) else {
            self.patterns.push(word.text.to_owned());
            return Expression::Pattern(word.text.to_owned());
        };
        if !self.variables.contains(&name) {
            self.note_fault(|parser| {
                let error = parser.error(&format!("no `let` defines `{name}`"), word.span.clone());
                error.suggest(name, &parser.variables)
            });
        }
        Expression::Variable(name.to_owned())
    }

    /// Reads the rest of a call, after its opening parenthesis.
    fn call(&mut self, function: &Token) -> Result<Expression> {
        let name = function.text;
        let Some(&(name, parameters)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let message = format!("there is no function `{name}`");
            let known = FUNCTIONS.iter().map(|(name, _)| *name).chain(["set"]);
            return Err(self
                .error(&message, function.span.clone())
                .suggest(name, known));
        };
        if matches!(name, "allrdeps" | "rbuildfiles") {
            self.function_of_universe = Some(name);
        }
        let mut arguments = Arguments {
            parser: self,
            usage: format!("write `{name}({parameters})`"),
            count: 0,
        };
        let call = arguments.of(name)?;
        arguments.expect(Kind::Close, "`)`")?;
        Ok(call)
    }
}

/// Reads one call's arguments in turn.
struct Arguments<'p, 'a> {
    parser: &'p mut Parser<'a>,
    usage: String,
    count: usize,
}

impl<'a> Arguments<'_, 'a> {
    fn of(&mut self, function: &str) -> Result<Expression> {
        Ok(match function {
            "allpaths" => Expression::AllPaths(self.targets()?, self.targets()?),
            "allrdeps" => Expression::AllRdeps(self.targets()?, self.number()?),
            "attr" => {
                Expression::Attr(self.word()?.text.to_owned(), self.regex()?, self.targets()?)
            }
            "buildfiles" => Expression::BuildFiles(self.targets()?),
            "deps" => Expression::Deps(self.targets()?, self.number()?),
            "executables" => Expression::Executables(self.targets()?),
            "filter" => Expression::Filter(self.regex()?, self.targets()?),
            "kind" => Expression::Kind(self.regex()?, self.targets()?),
            "labels" => Expression::Labels(self.word()?.text.to_owned(), self.targets()?),
            "loadfiles" => Expression::LoadFiles(self.targets()?),
            "rbuildfiles" => Expression::RBuildFiles(self.words()?),
            "rdeps" => Expression::Rdeps(self.targets()?, self.targets()?, self.number()?),
            "same_pkg_direct_rdeps" => Expression::SamePackageRdeps(self.targets()?),
            "siblings" => Expression::Siblings(self.targets()?),
            "some" => Expression::Some(self.targets()?, self.number()?.unwrap_or(1)),
            "somepath" => Expression::SomePath(self.targets()?, self.targets()?),
            "tests" => Expression::Tests(self.targets()?),
            _ => Expression::Visible(self.targets()?, self.targets()?),
        })
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Result<Token<'a>> {
        self.parser
            .expect(kind, wanted)
            .map_err(|error| error.help(&self.usage))
    }

    fn separator(&mut self) -> Result<()> {
        self.count += 1;
        if self.count > 1 {
            self.expect(Kind::Comma, "`,`")?;
        }
        Ok(())
    }

    fn targets(&mut self) -> Result<Operand> {
        self.separator()?;
        self.parser.expression().map(Box::new)
    }

    fn word(&mut self) -> Result<Token<'a>> {
        self.separator()?;
        self.expect(Kind::Word, "a word")
    }

    fn words(&mut self) -> Result<Vec<String>> {
        let mut words = vec![self.word()?.text.to_owned()];
        while self.parser.peek().kind == Kind::Comma {
            words.push(self.word()?.text.to_owned());
        }
        Ok(words)
    }

    fn regex(&mut self) -> Result<Regex> {
        let word = self.word()?;
        Ok(Regex::new(word.text).unwrap_or_else(|fault| {
            let message = format!("bad regular expression: {fault}");
            (self.parser).note_fault(|parser| parser.error(&message, word.span));
            Regex::new("").expect("the empty expression is valid")
        }))
    }

    /// Reads a last argument that may be left out.
    fn number(&mut self) -> Result<Option<usize>> {
        if self.parser.peek().kind != Kind::Comma {
            return Ok(None);
        }
        let word = self.word()?;
        let message = format!("expected a number, but found `{}`", word.text);
        let error = |_| self.parser.error(&message, word.span.clone());
        word.text.parse().map(Some).map_err(error)
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    /// Pieces of queries, with `|` between them.
    const PIECES: &str = "//a:b|@@r+//a|\"é\"|'|(|)|,|+|-|^|=| |\r\n|let | in |set(|v|$v|deps(|attr(|\
        kind(|rbuildfiles(|2| except |\\|\"[\"";

    /// A well-formed query, with its patterns in order.
    fn query() -> impl Strategy<Value = (String, Vec<String>)> {
        let leaf = "(//|@r//)?[a-d/]{1,4}(:[a-d.*-]{1,3})?"
            .prop_map(|text: String| (text.clone(), vec![text]));
        leaf.prop_recursive(5, 30, 2, |inner| {
            let shapes = [
                "A + B",
                "A except B",
                "(A)^(B)",
                "rdeps(A, B, 1)",
                "let v = A in $v + B",
            ];
            (inner.clone(), inner, select(shapes.to_vec())).prop_map(
                |((a, first), (b, second), shape)| {
                    let (before, rest) = shape.split_once('A').unwrap();
                    let (between, after) = rest.split_once('B').unwrap();
                    (
                        [before, &a, between, &b, after].concat(),
                        [first, second].concat(),
                    )
                },
            )
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn any_text_is_read_or_refused_at_a_place(pieces in prop::collection::vec(select(PIECES.split('|').collect::<Vec<_>>()), 0..12)) {
            if let Err(error) = parse("query", &pieces.concat()) {
                prop_assert!(error.location().is_some(), "{error}");
            }
        }

        #[test]
        fn a_well_formed_query_keeps_its_patterns((text, expected) in query()) {
            prop_assert_eq!(parse("query", &text).unwrap().patterns, expected);
        }
    }
}
