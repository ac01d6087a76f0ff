//! The rewrite of the tokens inside a statement: operands, brackets and operators.

use std::fmt::Write;

use super::{Group, Index, Rewriter};
use crate::base::limits;
use crate::interp::builtins::OVERRIDDEN_METHODS;
use crate::interp::dialect::lexer::{Fault, Kind, Token, fault};
use crate::interp::dialect::{FileKind, hooks, literal};

impl Rewriter<'_> {
    pub(super) fn end_item(&mut self) {
        let group = &mut self.group;
        self.out.text.push_str(std::mem::take(&mut group.closer));
        group.deepest_item = group.deepest_item.max(group.operators + group.inner_depth);
        (group.operators, group.inner_depth) = (0, 0);
    }

    /// Counts one more level, since starlark-rust recurses on the native stack for each.
    pub(super) fn deepen(&mut self, token: Token) -> Result<(), Fault> {
        self.group.operators += 1;
        if self.groups.len() + self.group.operators + self.group.inner_depth <= self.nesting_limit {
            return Ok(());
        }
        let what = "this expression is nested too deeply";
        let error = limits::exceeded(what, "nesting", self.nesting_limit);
        Err((error, token.span()))
    }

    fn begin_operand(&mut self) {
        if self.follows_word() {
            self.out.text.push(' ');
        }
        self.group.operand = self.out.text.len();
        self.follows_operand = true;
    }

    fn follows_word(&self) -> bool {
        self.out.text.as_bytes().last().is_some_and(|last| {
            last.is_ascii_alphanumeric() || matches!(last, b'_' | b'.' | b'"' | b'\'')
        })
    }

    pub(super) fn operand(&mut self, token: Token, text: &[u8]) {
        self.begin_operand();
        self.emit(token, text);
    }

    pub(super) fn name(&mut self, token: Token, next: Token) -> Result<(), Fault> {
        let word = self.text(token);
        self.operand(token, word);
        match word {
            b"def" | b"lambda" if self.file.kind == FileKind::Build => {
                let message = "a BUILD file may not define a function; move it to a .bzl file";
                return Err(fault(message, token.span()));
            }
            b"and" | b"or" | b"not" | b"in" | b"if" | b"elif" | b"else" | b"for" | b"return"
            | b"lambda" => {
                self.follows_operand = false;
                self.group.lambdas += usize::from(word == b"lambda");
                // starlark-rust does not accept `for x in a, b:`.
                if word == b"in"
                    && self.groups.is_empty()
                    && std::mem::take(&mut self.statement.awaits_iterable)
                {
                    self.out.text.push('(');
                    self.group.closer = ")";
                }
                if let (b"elif", Some(counter)) = (word, self.extra.counter) {
                    let counter = counter(token.start);
                    let _ = write!(self.out.text, " None if {}({counter}) else", hooks::HIT);
                }
                return self.deepen(token);
            }
            b"float" => self.out.makes_floats = true,
            _ if hooks::is_reserved(word) => self.out.text.push_str(hooks::RESERVED_SUFFIX),
            _ => {}
        }
        let is_read = self.statement.function.is_none() && !matches!(self.text(next), b"=" | b"+=");
        if is_read && self.growing.contains(&word) {
            self.insert(self.group.operand, &format!("{}(", hooks::JOINED));
            self.out.text.push(')');
        }
        if let Some(assumption) = self.extra.assumed.get(&token.start) {
            self.insert(self.group.operand, &format!("{}(", hooks::ASSUME));
            let _ = write!(self.out.text, ",{assumption})");
        }
        Ok(())
    }

    pub(super) fn string(
        &mut self,
        token: Token,
        is_plain: bool,
        is_docstring: bool,
    ) -> Result<(), Fault> {
        let text = self.text(token);
        let value = (!is_plain).then(|| literal::value(text, token.start));
        match value.transpose()? {
            _ if is_docstring && self.file.kind.is_bzl() => self.operand(token, b"\"\""),
            None => {
                self.operand(token, text);
                // After its label, the strings of a `load` are names, and are changed as names are.
                let is_name = self.statement.is_load && self.group.has_comma;
                if is_name && hooks::is_reserved(&text[1..text.len() - 1]) {
                    let closing_quote = self.out.text.len() - 1;
                    (self.out.text).insert_str(closing_quote, hooks::RESERVED_SUFFIX);
                }
            }
            Some(bytes) => {
                self.operand(token, b"");
                literal::write(&mut self.out.text, &bytes);
            }
        }
        Ok(())
    }

    pub(super) fn attribute(&mut self, dot: Token, name: Token) -> Result<(), Fault> {
        let word = self.text(name);
        self.follows_operand = true;
        let mut methods = OVERRIDDEN_METHODS.iter();
        if let Some(index) = methods.position(|method| method.as_bytes() == word) {
            self.insert(self.group.operand, &format!("{}(", hooks::METHOD));
            self.emit(name, format!(",{index})").as_bytes());
        } else {
            self.emit(dot, b" .");
            self.emit(name, word);
            if hooks::is_reserved(word) {
                self.out.text.push_str(hooks::RESERVED_SUFFIX);
            }
        }
        self.deepen(dot)
    }

    pub(super) fn open(&mut self, token: Token, is_suffix: bool) -> Result<(), Fault> {
        if !is_suffix {
            self.begin_operand();
            self.follows_operand = false;
        }
        self.emit(token, self.text(token));
        self.deepen(token)?;
        let inner = Group {
            open: Some(token),
            start: self.out.text.len(),
            is_suffix,
            ..Group::default()
        };
        self.groups.push(std::mem::replace(&mut self.group, inner));
        Ok(())
    }

    pub(super) fn close(&mut self, token: Token, previous: &[u8]) -> Result<(), Fault> {
        self.end_item();
        let Some(outer) = self.groups.pop() else {
            return Err(fault("this bracket closes nothing", token.span()));
        };
        let inner = std::mem::replace(&mut self.group, outer);
        let is_index = inner.is_suffix && self.text(token) == b"]";
        if is_index && inner.colons > 0 {
            self.end_slice(&inner, token, previous)?;
        } else if is_index {
            self.end_index(&inner, token, previous)?;
        } else {
            self.emit(token, self.text(token));
        }
        self.group.inner_depth = self.group.inner_depth.max(inner.deepest_item);
        self.follows_operand = true;
        Ok(())
    }

    fn end_index(&mut self, inner: &Group, token: Token, previous: &[u8]) -> Result<(), Fault> {
        if previous == b"," {
            let message = "a comma may end a tuple only inside round brackets";
            return Err(fault(message, token.span()));
        }
        // starlark-rust reads `d[a, b]` as something other than a tuple for an index.
        if inner.has_comma {
            self.insert(inner.start, "(");
            self.out.text.push(')');
        }
        let index = Index {
            operand: self.group.operand,
            open: inner.start - 1,
            close: self.out.text.len(),
        };
        self.statement.last_index = Some(index).filter(|_| previous != b"[");
        self.emit(token, b"]");
        Ok(())
    }

    fn end_slice(&mut self, inner: &Group, token: Token, previous: &[u8]) -> Result<(), Fault> {
        if inner.has_comma || inner.colons > 2 {
            let message = "a slice has up to three parts, with colons between them";
            return Err(fault(message, token.span()));
        }
        self.end_bound(token, previous, b")");
        let bracket = inner.start - 1;
        self.out.text.replace_range(bracket..=bracket, ",");
        self.insert(self.group.operand, &format!("{}(", hooks::SLICE));
        Ok(())
    }

    fn end_bound(&mut self, token: Token, previous: &[u8], ending: &[u8]) {
        if matches!(previous, b"[" | b":") {
            self.out.text.push_str("None");
        }
        self.emit(token, ending);
    }

    fn is_in_index(&self) -> bool {
        self.group.is_suffix && self.group.open.is_some_and(|open| self.text(open) == b"[")
    }

    pub(super) fn symbol(
        &mut self,
        token: Token,
        previous: &[u8],
        next: Token,
    ) -> Result<(), Fault> {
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
                let entry = self.entry(&format!("lambda {}", token.start));
                self.emit(token, format!(":None if {entry} else").as_bytes());
            }
            b":" if self.is_in_index() => {
                self.group.colons += 1;
                self.end_bound(token, previous, b",");
            }
            b":" if is_outermost && self.statement.has_block => {
                let function = self.statement.function.take();
                self.prologue = function.map(|function| self.entry(&function));
                self.end_statement(token, ":");
            }
            b"*" | b"**" if self.awaits_parameter(previous) => self.starred_parameter(token, next),
            b"*" | b"**" if matches!(previous, b"(" | b",") && self.group.is_suffix => {
                self.unpacking(token)?;
            }
            b"=" if is_outermost && !self.extra.assumed.is_empty() => self.assignment(token),
            b"=" if self.extra.reports_names && self.group.is_suffix && previous == b"name" => {
                self.emit(token, format!("={}(", hooks::NAMED).as_bytes());
                self.group.closer = ")";
            }
            b"+=" | b"|=" | b"%=" | b"<<=" | b"*=" | b"-=" | b"&=" | b"^=" if is_outermost => {
                self.augmented(token);
            }
            _ => {
                self.out.has_hooked_operator |= matches!(
                    text,
                    b"%" | b"<<" | b"*" | b"|" | b"<" | b"<=" | b">" | b">="
                );
                self.out.makes_floats |= matches!(text, b"/" | b"/=");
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
            let message = "a BUILD file may not use `*args` or `**kwargs`";
            return Err(fault(message, token.span()));
        }
        self.emit(token, self.text(token));
        if self.text(token) == b"**" {
            self.out.text.extend([hooks::KEYWORDS, "("]);
            self.group.closer = ")";
        }
        Ok(())
    }

    /// Whether the next token starts a parameter of a `def` or a lambda.
    fn awaits_parameter(&self, previous: &[u8]) -> bool {
        let is_in_def = self.statement.function.is_some() && self.groups.len() == 1;
        (is_in_def || self.group.lambdas > 0) && matches!(previous, b"(" | b"," | b"lambda")
    }

    fn starred_parameter(&mut self, star: Token, name: Token) {
        self.emit(star, self.text(star));
        if self.text(star) == b"**" && name.kind == Kind::Name {
            let mut parameter = self.text(name).escape_ascii().to_string();
            if hooks::is_reserved(self.text(name)) {
                parameter.push_str(hooks::RESERVED_SUFFIX);
            }
            self.keywords_parameter = Some(parameter);
        }
    }
}
