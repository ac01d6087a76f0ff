//! Writes a file's tokens out again for starlark-rust, in one pass, adding the calls in `hooks`.

mod expression;
mod growing;
mod lists;
mod statement;

pub(super) use lists::StringLists;
use rustc_hash::FxHashMap;

use super::lexer::{Fault, Kind, Lexer, Token, fault};
use super::source::Mark;
use super::{FileKind, SourceFile};
use crate::base::diagnostic::Result;

/// The optional parts of the rewrite, which only some runs need.
#[derive(Default)]
pub(crate) struct Instrumentation<'a> {
    /// The assumption to record when the name at each offset is read.
    pub(crate) assumed: FxHashMap<usize, usize>,
    pub(crate) marks_statements: bool,
    pub(crate) reports_names: bool,
    /// Whether to accept type annotations on parameters and results, and leave them out.
    pub(crate) drops_annotations: bool,
    /// Gives the coverage counter for the statement at an offset.
    pub(crate) counter: Option<&'a dyn Fn(usize) -> usize>,
}

pub(super) struct Rewritten {
    pub(super) text: String,
    pub(super) marks: Vec<Mark>,
    pub(super) lists: StringLists,
    pub(super) has_hooked_operator: bool,
    pub(super) makes_floats: bool,
    /// Whether a type annotation is not one of `PLAIN_TYPES`, so that Bazel may refuse it.
    pub(super) has_odd_annotation: bool,
}

const PLAIN_TYPES: [&[u8]; 5] = [b"None", b"bool", b"float", b"int", b"str"];

pub(super) fn rewrite(
    file: &SourceFile,
    extra: &Instrumentation,
    nesting_limit: usize,
) -> Result<Rewritten> {
    let length = file.text.len();
    let mut rewriter = Rewriter {
        file,
        extra,
        nesting_limit,
        out: Rewritten {
            text: String::with_capacity(length),
            marks: Vec::with_capacity(length / 16),
            lists: StringLists::default(),
            has_hooked_operator: false,
            makes_floats: false,
            has_odd_annotation: false,
        },
        groups: Vec::new(),
        group: Group::default(),
        statement: Statement::default(),
        prologue: None,
        keywords_parameter: None,
        chains: Vec::new(),
        follows_operand: false,
        is_on_plain_top_line: false,
        growing: Vec::new(),
    };
    let outcome = if u32::try_from(length * 16).is_ok() {
        rewriter.run()
    } else {
        Err(fault("the file is too large", 0..0))
    };
    outcome
        .map(|()| rewriter.out)
        .map_err(|(error, span)| error.at(file.place(span)))
}

fn is_float(literal: &str) -> bool {
    literal.contains(['.', 'e', 'E']) && literal.parse::<f64>().is_ok()
}

/// One level of brackets, or the statement outside all of them.
#[derive(Default)]
struct Group {
    open: Option<Token>,
    /// Where the group's contents start in the output.
    start: usize,
    /// Whether the group follows an operand, and so holds a call's arguments or an index.
    is_suffix: bool,
    has_comma: bool,
    /// The number of colons, which make an index a slice.
    colons: usize,
    /// Where the last operand, with its suffixes, starts in the output.
    operand: usize,
    /// Lambdas whose colon has not come yet.
    lambdas: usize,
    /// What ends the hook around the current item.
    closer: &'static str,
    /// Operators in the current item, and the depth of its deepest brackets: together, a bound on
    /// its depth.
    operators: usize,
    inner_depth: usize,
    deepest_item: usize,
}

#[derive(Default)]
struct Statement {
    /// Where the statement starts in the output, or `None` between statements.
    start: Option<usize>,
    has_block: bool,
    is_load: bool,
    /// The name and offset of the function, if the statement is a `def`.
    function: Option<String>,
    /// Whether the statement is a `for` whose `in` has not come yet.
    awaits_iterable: bool,
    last_index: Option<Index>,
}

/// Where `operand[key]` is in the output.
#[derive(Clone, Copy)]
struct Index {
    operand: usize,
    open: usize,
    close: usize,
}

struct Rewriter<'a> {
    file: &'a SourceFile,
    extra: &'a Instrumentation<'a>,
    nesting_limit: usize,
    out: Rewritten,
    /// The groups around `group`.
    groups: Vec<Group>,
    group: Group,
    statement: Statement,
    /// The call that must precede the next statement, which is a function's first.
    prologue: Option<String>,
    /// The name after `**` in the parameters that are being read.
    keywords_parameter: Option<String>,
    /// The indentation of each open block, and the `elif`s that it has had.
    chains: Vec<(usize, usize)>,
    follows_operand: bool,
    /// Whether the line is not indented and starts no function, so that what follows a `;` is at
    /// the top level.
    is_on_plain_top_line: bool,
    /// The strings that the current function builds piece by piece.
    growing: Vec<&'a [u8]>,
}

impl<'a> Rewriter<'a> {
    fn run(&mut self) -> Result<(), Fault> {
        let mut lexer = Lexer::new(&self.file.text);
        let mut previous = &b""[..];
        let mut token = lexer.next()?;
        while token.kind != Kind::End {
            let mut next = lexer.next()?;
            if self.starts_annotation(token, next) {
                token = lexer.skip_annotation(next)?;
                let written = self.file.text[next.start..token.start.max(next.start)].trim_ascii();
                let name = written.strip_prefix(b">").unwrap_or(written).trim_ascii();
                self.out.has_odd_annotation |= !PLAIN_TYPES.contains(&name);
                continue;
            }
            let text = self.text(token);
            let starts_statement = self.statement.start.is_none() && token.kind != Kind::Newline;
            if starts_statement {
                self.begin_statement(token, next)?;
                if token.indent == Some(0) {
                    self.find_growing_strings(token, &lexer);
                }
            }
            let follows_operand = std::mem::take(&mut self.follows_operand);
            if text == b"["
                && !follows_operand
                && self.file.kind == FileKind::Build
                && let Some(close) = self.string_list(token, next, &mut lexer)
            {
                (previous, token) = (self.text(close), lexer.next()?);
                continue;
            }
            match token.kind {
                Kind::Newline => self.end_statement(token, "\n"),
                Kind::Name => self.name(token, next)?,
                Kind::Number => {
                    self.out.makes_floats |= str::from_utf8(text).is_ok_and(is_float);
                    self.operand(token, text);
                }
                Kind::String { is_plain } => {
                    let is_docstring = starts_statement && next.kind == Kind::Newline;
                    self.string(token, is_plain, is_docstring)?;
                }
                Kind::Open => self.open(token, follows_operand)?,
                Kind::Close => self.close(token, previous)?,
                Kind::Symbol if text == b"." && follows_operand && next.kind == Kind::Name => {
                    self.attribute(token, next)?;
                    next = lexer.next()?;
                }
                Kind::Symbol | Kind::UnclosedString | Kind::End => {
                    self.symbol(token, previous, next)?;
                }
            }
            (previous, token) = (text, next);
        }
        self.group.open.map_or(Ok(()), |open| {
            Err(fault("this bracket is not closed", open.span()))
        })
    }

    fn find_growing_strings(&mut self, first: Token, lexer: &Lexer) {
        self.growing.clear();
        let rest = &self.file.text[first.start..];
        if self.text(first) == b"def" && growing::may_grow_a_string(rest) {
            self.growing = growing::growing_strings(&self.file.text, lexer.clone());
        }
    }

    fn text(&self, token: Token) -> &'a [u8] {
        token.word(&self.file.text)
    }

    #[expect(
        clippy::cast_possible_truncation,
        reason = "`rewrite` refuses a file that large"
    )]
    fn mark(&mut self, token: Token) {
        self.out.marks.push(Mark {
            rewritten: self.out.text.len() as u32,
            start: token.start as u32,
            end: token.end as u32,
        });
    }

    fn emit(&mut self, token: Token, ascii: &[u8]) {
        self.mark(token);
        let text = str::from_utf8(ascii).expect("only string literals hold other bytes");
        self.out.text.push_str(text);
    }

    /// Inserts text before what is already written from `at`, which keeps the place that it had.
    #[expect(
        clippy::cast_possible_truncation,
        reason = "the text is a few characters"
    )]
    fn insert(&mut self, at: usize, text: &str) {
        self.out.text.insert_str(at, text);
        let backwards = self.out.marks.iter_mut().rev();
        for mark in backwards.take_while(|mark| mark.rewritten as usize > at) {
            mark.rewritten += text.len() as u32;
        }
    }
}
