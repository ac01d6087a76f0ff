//! Writes a file's tokens out again for the crate, in one pass, adding the calls in [`hooks`].

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::lexer::{Fault, Kind, Lexer, Token, fault};
use super::source::Mark;
use super::{FileKind, SourceFile, hooks, literal};
use crate::diagnostic::Result;
use crate::interp::builtins::OVERRIDDEN_METHODS;
use crate::limits;

/// What only some runs change.
#[derive(Default)]
pub(crate) struct Instrumentation<'a> {
    /// The assumption to record when the name at each offset is read.
    pub(crate) assumed: FxHashMap<usize, usize>,
    /// Accept types on parameters and results, and leave them out.
    pub(crate) drops_annotations: bool,
    /// Gives the coverage counter for the statement at an offset.
    pub(crate) counter: Option<&'a dyn Fn(usize) -> usize>,
}

pub(super) struct Rewritten {
    pub(super) text: String,
    pub(super) marks: Vec<Mark>,
    pub(super) has_hooked_operator: bool,
}

pub(super) fn rewrite(file: &SourceFile, extra: &Instrumentation, nesting_limit: usize) -> Result<Rewritten> {
    let length = file.text.len();
    let mut rewriter = Rewriter {
        file,
        extra,
        nesting_limit,
        out: Rewritten {
            text: String::with_capacity(length),
            marks: Vec::with_capacity(length / 12),
            has_hooked_operator: false,
        },
        groups: Vec::new(),
        group: Group::default(),
        statement: Statement::default(),
        prologue: None,
        chains: Vec::new(),
        follows_operand: false,
    };
    let outcome =
        if u32::try_from(length * 16).is_ok() { rewriter.run() } else { Err(fault("the file is too large", 0..0)) };
    outcome.map(|()| rewriter.out).map_err(|(error, span)| error.at(file.place(span)))
}

/// One level of brackets, or the statement outside all of them.
#[derive(Default)]
struct Group {
    open: Option<Token>,
    /// Where its contents start in the output.
    start: usize,
    /// It follows an operand, so it holds a call's arguments or an index.
    is_suffix: bool,
    has_comma: bool,
    /// Where the last operand, with its suffixes, starts in the output.
    operand: usize,
    /// Lambdas whose colon has not come yet.
    lambdas: usize,
    /// What ends the hook around the current item.
    closer: &'static str,
    /// Operators in the current item, and the depth of its deepest brackets: together, a bound on its depth.
    operators: usize,
    inner_depth: usize,
    deepest_item: usize,
}

#[derive(Default)]
struct Statement {
    /// Where it starts in the output; `None` between statements.
    start: Option<usize>,
    has_block: bool,
    /// For a `def`: its name and offset.
    function: Option<String>,
    /// For a `for`: its `in` has not come yet.
    awaits_iterable: bool,
    has_call: bool,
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
    /// The indentation of each open block, and the `elif`s that it has had.
    chains: Vec<(usize, usize)>,
    follows_operand: bool,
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
                continue;
            }
            let text = self.text(token);
            let starts_statement = self.statement.start.is_none() && token.kind != Kind::Newline;
            if starts_statement {
                self.begin_statement(token, next)?;
            }
            let follows_operand = std::mem::take(&mut self.follows_operand);
            match token.kind {
                Kind::Newline => self.end_statement(token, "\n"),
                Kind::Name => self.name(token)?,
                Kind::Number => self.operand(token, text),
                Kind::String { is_plain } => {
                    self.string(token, is_plain, starts_statement && next.kind == Kind::Newline)?;
                }
                Kind::Open => self.open(token, follows_operand)?,
                Kind::Close => self.close(token, previous)?,
                Kind::Symbol if text == b"." && follows_operand && next.kind == Kind::Name => {
                    self.attribute(token, next)?;
                    next = lexer.next()?;
                }
                Kind::Symbol | Kind::End => self.symbol(token, previous)?,
            }
            (previous, token) = (text, next);
        }
        self.group.open.map_or(Ok(()), |open| Err(fault("this bracket is not closed", open.start..open.end)))
    }

    fn starts_annotation(&self, token: Token, next: Token) -> bool {
        self.extra.drops_annotations
            && self.statement.function.is_some()
            && match (self.groups.len(), self.text(token)) {
                (0, b"-") => self.text(next) == b">",
                (1, b":") => self.group.lambdas == 0,
                _ => false,
            }
    }

    fn text(&self, token: Token) -> &'a [u8] {
        &self.file.text[token.start..token.end]
    }

    #[expect(clippy::cast_possible_truncation, reason = "`rewrite` refuses a file that large")]
    fn mark(&mut self, token: Token) {
        self.out.marks.push(Mark {
            rewritten: self.out.text.len() as u32,
            start: token.start as u32,
            end: token.end as u32,
        });
    }

    fn emit(&mut self, token: Token, ascii: &[u8]) {
        self.mark(token);
        self.out.text.push_str(str::from_utf8(ascii).expect("only string literals hold other bytes"));
    }

    /// Inserts text before what is already written from `at`, which keeps the place that it had.
    #[expect(clippy::cast_possible_truncation, reason = "the text is a few characters")]
    fn insert(&mut self, at: usize, text: &str) {
        self.out.text.insert_str(at, text);
        for mark in self.out.marks.iter_mut().rev().take_while(|mark| mark.rewritten as usize > at) {
            mark.rewritten += text.len() as u32;
        }
    }

    fn begin_statement(&mut self, token: Token, next: Token) -> Result<(), Fault> {
        let word = self.text(token);
        let is_docstring = matches!(token.kind, Kind::String { .. }) && next.kind == Kind::Newline;
        let is_counted = !is_docstring && !matches!(word, b"load" | b"else" | b"elif");
        let hit = self
            .extra
            .counter
            .filter(|_| is_counted)
            .map(|counter| format!("{}({})", hooks::HIT, counter(token.start)));
        let indent = " ".repeat(token.indent.unwrap_or(0));
        self.out.text.push_str(&indent);
        for call in [self.prologue.take(), hit].into_iter().flatten() {
            self.emit(token, call.as_bytes());
            self.out.text.extend([if token.indent.is_some() { "\n" } else { ";" }, &indent]);
        }
        if let Some(indent) = token.indent {
            // The crate nests each `elif` in the one before it.
            let continued =
                self.chains.iter().rfind(|(open, _)| *open == indent).filter(|_| matches!(word, b"elif" | b"else"));
            let elifs = continued.map_or(0, |(_, elifs)| elifs + 1);
            self.chains.retain(|(open, _)| *open < indent);
            self.chains.push((indent, elifs));
        }
        self.group = Group { operators: self.chains.iter().map(|(_, elifs)| elifs + 1).sum(), ..Group::default() };
        self.statement = Statement {
            start: Some(self.out.text.len()),
            has_block: matches!(word, b"def" | b"if" | b"elif" | b"else" | b"for"),
            function: (word == b"def" && next.kind == Kind::Name)
                .then(|| format!("{} {}", self.text(next).escape_ascii(), token.start)),
            awaits_iterable: word == b"for",
            has_call: false,
        };
        if self.statement.has_block && token.indent == Some(0) && word != b"def" {
            return Err(fault("`if` and `for` statements are allowed only inside a function", token.start..token.end));
        }
        self.deepen(token)
    }

    fn end_statement(&mut self, token: Token, ending: &str) {
        self.end_item();
        self.emit(token, ending.as_bytes());
        self.statement = Statement::default();
    }

    fn end_item(&mut self) {
        let group = &mut self.group;
        self.out.text.push_str(std::mem::take(&mut group.closer));
        group.deepest_item = group.deepest_item.max(group.operators + group.inner_depth);
        (group.operators, group.inner_depth) = (0, 0);
    }

    /// Counts one more level, since the crate recurses on the native stack for each.
    fn deepen(&mut self, token: Token) -> Result<(), Fault> {
        self.group.operators += 1;
        if self.groups.len() + self.group.operators + self.group.inner_depth <= self.nesting_limit {
            return Ok(());
        }
        Err((
            limits::exceeded("this expression is nested too deeply", "nesting", self.nesting_limit),
            token.start..token.end,
        ))
    }

    fn begin_operand(&mut self) {
        if self.follows_word() {
            self.out.text.push(' ');
        }
        self.group.operand = self.out.text.len();
        self.follows_operand = true;
    }

    fn follows_word(&self) -> bool {
        self.out
            .text
            .as_bytes()
            .last()
            .is_some_and(|last| last.is_ascii_alphanumeric() || matches!(last, b'_' | b'.' | b'"' | b'\''))
    }

    fn operand(&mut self, token: Token, text: &[u8]) {
        self.begin_operand();
        self.emit(token, text);
    }

    fn name(&mut self, token: Token) -> Result<(), Fault> {
        let word = self.text(token);
        self.operand(token, word);
        match word {
            b"def" | b"lambda" if self.file.kind == FileKind::Build => {
                return Err(fault(
                    "a BUILD file may not define a function; move it to a .bzl file",
                    token.start..token.end,
                ));
            }
            b"and" | b"or" | b"not" | b"in" | b"if" | b"elif" | b"else" | b"for" | b"return" | b"lambda" => {
                self.follows_operand = false;
                self.group.lambdas += usize::from(word == b"lambda");
                // The crate does not accept `for x in a, b:`.
                if word == b"in" && self.groups.is_empty() && std::mem::take(&mut self.statement.awaits_iterable) {
                    self.out.text.push('(');
                    self.group.closer = ")";
                }
                if let (b"elif", Some(counter)) = (word, self.extra.counter) {
                    let _ = write!(self.out.text, " None if {}({}) else", hooks::HIT, counter(token.start));
                }
                return self.deepen(token);
            }
            b"async" | b"await" => self.out.text.push_str(hooks::RESERVED_SUFFIX),
            _ => {}
        }
        if let Some(assumption) = self.extra.assumed.get(&token.start) {
            self.insert(self.group.operand, &format!("{}(", hooks::ASSUME));
            let _ = write!(self.out.text, ",{assumption})");
        }
        Ok(())
    }

    fn string(&mut self, token: Token, is_plain: bool, is_docstring: bool) -> Result<(), Fault> {
        let text = self.text(token);
        let value = if is_plain { None } else { Some(literal::value(text, token.start)?) };
        match value {
            _ if is_docstring && self.file.kind == FileKind::Bzl => self.operand(token, b"\"\""),
            None => self.operand(token, text),
            Some(bytes) => {
                self.operand(token, b"");
                literal::write(&mut self.out.text, &bytes);
            }
        }
        Ok(())
    }

    fn attribute(&mut self, dot: Token, name: Token) -> Result<(), Fault> {
        let word = self.text(name);
        self.follows_operand = true;
        if let Some(index) = OVERRIDDEN_METHODS.iter().position(|method| method.as_bytes() == word) {
            self.insert(self.group.operand, &format!("{}(", hooks::METHOD));
            self.emit(name, format!(",{index})").as_bytes());
        } else {
            self.emit(dot, b" .");
            self.emit(name, word);
            if matches!(word, b"async" | b"await") {
                self.out.text.push_str(hooks::RESERVED_SUFFIX);
            }
        }
        self.deepen(dot)
    }

    fn open(&mut self, token: Token, is_suffix: bool) -> Result<(), Fault> {
        if !is_suffix {
            self.begin_operand();
            self.follows_operand = false;
        }
        self.statement.has_call |= is_suffix && self.text(token) == b"(";
        self.emit(token, self.text(token));
        self.deepen(token)?;
        let inner = Group { open: Some(token), start: self.out.text.len(), is_suffix, ..Group::default() };
        self.groups.push(std::mem::replace(&mut self.group, inner));
        Ok(())
    }

    fn close(&mut self, token: Token, previous: &[u8]) -> Result<(), Fault> {
        self.end_item();
        let outer = self.groups.pop().ok_or_else(|| fault("this bracket closes nothing", token.start..token.end))?;
        let inner = std::mem::replace(&mut self.group, outer);
        // The crate reads `d[a, b]` as something other than a tuple for an index.
        if inner.is_suffix && inner.has_comma && self.text(token) == b"]" {
            if previous == b"," {
                return Err(fault("a comma may end a tuple only inside round brackets", token.start..token.end));
            }
            self.insert(inner.start, "(");
            self.out.text.push(')');
        }
        self.emit(token, self.text(token));
        self.group.inner_depth = self.group.inner_depth.max(inner.deepest_item);
        self.follows_operand = true;
        Ok(())
    }

    fn symbol(&mut self, token: Token, previous: &[u8]) -> Result<(), Fault> {
        let text = self.text(token);
        let is_outermost = self.groups.is_empty();
        match text {
            b";" if is_outermost => self.end_statement(token, ";"),
            b"," => {
                if !is_outermost && self.group.lambdas == 0 {
                    self.end_item();
                    self.group.has_comma = true;
                }
                self.emit(token, text);
            }
            b":" if self.group.lambdas > 0 => {
                self.group.lambdas -= 1;
                self.emit(token, format!(":None if {}(\"lambda {}\") else", hooks::ENTER, token.start).as_bytes());
            }
            b":" if is_outermost && self.statement.has_block => {
                self.prologue =
                    self.statement.function.take().map(|function| format!("{}(\"{function}\")", hooks::ENTER));
                self.end_statement(token, ":");
            }
            b"*" | b"**" if matches!(previous, b"(" | b",") && self.group.is_suffix => self.unpacking(token)?,
            b"=" if is_outermost && !self.extra.assumed.is_empty() => self.assignment(token),
            b"+=" | b"|=" | b"%=" | b"<<=" | b"*=" if is_outermost && !self.statement.has_call => self.augmented(token),
            _ => {
                self.out.has_hooked_operator |= matches!(text, b"%" | b"<<" | b"*" | b"|");
                // Keeps `a < -b` and the like from running together.
                if !self.follows_word() {
                    self.out.text.push(' ');
                }
                self.emit(token, text);
                return self.deepen(token);
            }
        }
        Ok(())
    }

    fn unpacking(&mut self, token: Token) -> Result<(), Fault> {
        if self.file.kind == FileKind::Build {
            return Err(fault("a BUILD file may not use `*args` or `**kwargs`", token.start..token.end));
        }
        self.emit(token, self.text(token));
        let is_parameter = self.group.lambdas > 0 || (self.statement.function.is_some() && self.groups.len() == 1);
        if self.text(token) == b"**" && !is_parameter && !self.extra.assumed.is_empty() {
            self.out.text.extend([hooks::KEYWORDS, "("]);
            self.group.closer = ")";
        }
        Ok(())
    }

    /// An unknown value cannot tell how many items it has, so `a, b = x` tells it.
    fn assignment(&mut self, token: Token) {
        let target = self.out.text[self.statement.start.unwrap_or(0)..].trim_matches([' ', '(', ')', '[', ']']);
        let names = if target.contains(['(', '[']) { 1 } else { target.split_terminator(',').count() };
        self.emit(token, b" =");
        if names > 1 {
            let _ = write!(self.out.text, "{}({names},(", hooks::UNPACKED);
            self.group.closer = "))";
        }
    }

    /// The target is written twice, which is safe because it holds no call.
    fn augmented(&mut self, token: Token) {
        let target = self.out.text[self.statement.start.unwrap_or(0)..].to_owned();
        let (assignment, hook) = match self.text(token) {
            b"+=" => ("+=", hooks::ADDEND),
            b"|=" => ("=", hooks::UNION_IN_PLACE),
            b"%=" => ("=", hooks::PERCENT),
            b"<<=" => ("=", hooks::SHIFT),
            _ => ("=", hooks::TIMES),
        };
        self.mark(token);
        self.out.text.extend([assignment, hook, "(", &target, ",("]);
        self.group.closer = "))";
    }
}
