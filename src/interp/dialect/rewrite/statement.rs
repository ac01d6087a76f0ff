//! The rewrite of statements: prologues, coverage counters and augmented assignment.

use std::fmt::Write;

use super::{Group, Index, Rewriter, Statement};
use crate::interp::dialect::hooks;
use crate::interp::dialect::lexer::{Fault, Kind, Token, fault};

impl Rewriter<'_> {
    pub(super) fn starts_annotation(&self, token: Token, next: Token) -> bool {
        self.extra.drops_annotations
            && self.statement.function.is_some()
            && match (self.groups.len(), self.text(token)) {
                (0, b"-") => self.text(next) == b">",
                (1, b":") => self.group.lambdas == 0,
                _ => false,
            }
    }

    pub(super) fn begin_statement(&mut self, token: Token, next: Token) -> Result<(), Fault> {
        let word = self.text(token);
        let is_docstring = matches!(token.kind, Kind::String { .. }) && next.kind == Kind::Newline;
        let is_counted = !is_docstring && !matches!(word, b"load" | b"else" | b"elif");
        let counter = self.extra.counter.filter(|_| is_counted);
        let hit = counter.map(|counter| format!("{}({})", hooks::HIT, counter(token.start)));
        let is_top_level = token.indent.map_or(self.is_on_plain_top_line, |it| it == 0);
        self.is_on_plain_top_line = is_top_level && word != b"def";
        let mark = (self.extra.marks_statements && is_top_level && is_counted)
            .then(|| format!("{}({})", hooks::STATEMENT, token.start));
        let indent = " ".repeat(token.indent.unwrap_or(0));
        self.out.text.push_str(&indent);
        for call in [self.prologue.take(), mark, hit].into_iter().flatten() {
            self.emit(token, call.as_bytes());
            let separator = if token.indent.is_some() { "\n" } else { ";" };
            self.out.text.extend([separator, &indent]);
        }
        if let Some(indent) = token.indent {
            // starlark-rust nests each `elif` in the one before it.
            let chain = self.chains.iter().rfind(|(open, _)| *open == indent);
            let continued = chain.filter(|_| matches!(word, b"elif" | b"else"));
            let elifs = continued.map_or(0, |(_, elifs)| elifs + 1);
            self.chains.retain(|(open, _)| *open < indent);
            self.chains.push((indent, elifs));
        }
        self.group = Group {
            operators: self.chains.iter().map(|(_, elifs)| elifs + 1).sum(),
            ..Group::default()
        };
        self.statement = Statement {
            start: Some(self.out.text.len()),
            has_block: matches!(word, b"def" | b"if" | b"elif" | b"else" | b"for"),
            is_load: word == b"load",
            function: (word == b"def" && next.kind == Kind::Name)
                .then(|| format!("{} {}", self.text(next).escape_ascii(), token.start)),
            awaits_iterable: word == b"for",
            last_index: None,
        };
        if self.statement.has_block && token.indent == Some(0) && word != b"def" {
            let message = "`if` and `for` statements are allowed only inside a function";
            return Err(fault(message, token.span()));
        }
        self.deepen(token)
    }

    pub(super) fn end_statement(&mut self, token: Token, ending: &str) {
        self.end_item();
        self.emit(token, ending.as_bytes());
        self.statement = Statement::default();
    }

    /// The call that starts a function's body.
    pub(super) fn entry(&mut self, function: &str) -> String {
        let keywords = self.keywords_parameter.take().unwrap_or_default();
        format!("{}(\"{function}\",{keywords})", hooks::ENTER)
    }

    /// Rewrites an augmented assignment so that its target is evaluated once, before the right
    /// side.
    pub(super) fn augmented(&mut self, token: Token) {
        let operator = self.text(token).escape_ascii().to_string();
        let ends_target = |index: &Index| {
            let rest = &self.out.text[index.close + 1..];
            rest.bytes().all(|it| it == b')')
        };
        if let Some(index) = self.statement.last_index.filter(ends_target) {
            self.out.text.replace_range(index.open..=index.open, ",");
            self.out.text.replace_range(index.close..=index.close, ")");
            self.insert(index.operand, &format!("{}(\"{operator}\",", hooks::ITEM));
            self.emit(token, b"((");
        } else {
            // The target is a name, so it may be read twice. No value has a field that can be set.
            let target = self.out.text[self.statement.start.unwrap_or(0)..].to_owned();
            self.mark(token);
            let _ = if self.growing.contains(&target.trim().as_bytes()) {
                write!(self.out.text, "={}({target},(", hooks::GROWN)
            } else if operator == "+=" {
                write!(self.out.text, "+={}({target},(", hooks::ADDEND)
            } else {
                let hook = hooks::AUGMENTED;
                write!(self.out.text, "={hook}(\"{operator}\",{target},(")
            };
        }
        self.group.closer = "))";
    }

    /// Rewrites `a, b = x` to tell `x` how many items are wanted, since an unknown has no length.
    pub(super) fn assignment(&mut self, token: Token) {
        let target = self.out.text[self.statement.start.unwrap_or(0)..]
            .trim_matches([' ', '(', ')', '[', ']']);
        let names = if target.contains(['(', '[']) {
            1
        } else {
            target.split_terminator(',').count()
        };
        self.emit(token, b" =");
        if names > 1 {
            let _ = write!(self.out.text, "{}({names},(", hooks::UNPACKED);
            self.group.closer = "))";
        }
    }
}
