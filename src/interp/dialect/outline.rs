//! The names, strings, calls and statements of a file, by their places. Any text has an outline,
//! even one that is half typed.

use std::ops::Range;

use super::lexer::{Kind, Lexer, Token};
use super::plain::string_value;

#[derive(Default)]
pub(crate) struct Outline {
    /// The names and strings, in the order of the text.
    pub(crate) words: Vec<Word>,
    /// The calls, in the order of their opening parentheses.
    pub(crate) calls: Vec<Call>,
    pub(crate) statements: Vec<TopLevel>,
}

/// A name or a string.
pub(crate) struct Word {
    pub(crate) span: Range<usize>,
    pub(crate) role: Role,
    /// The position in `calls` of the innermost call that has the word among its arguments.
    pub(crate) call: Option<usize>,
    /// The position in `words` of the keyword of that argument.
    pub(crate) keyword: Option<usize>,
}

#[derive(PartialEq)]
pub(crate) enum Role {
    /// A variable, or one of Starlark's own words.
    Name,
    /// A name after a dot.
    Field,
    /// The name of an argument.
    Keyword,
    /// The name after `def`.
    Defined,
    /// A name before `=`, outside a call's arguments.
    Assigned,
    String {
        /// The bytes between the quotes.
        contents: Range<usize>,
        /// What the string stands for, unless it is not closed or has a wrong escape.
        value: Option<String>,
    },
}

pub(crate) struct Call {
    /// The dotted name before the parenthesis.
    pub(crate) callee: Range<usize>,
    /// The bytes from the opening parenthesis to the closing one.
    pub(crate) arguments: Range<usize>,
    /// The position in `calls` of the call that has this one among its arguments.
    pub(crate) outer: Option<usize>,
}

/// A statement at the top level.
pub(crate) struct TopLevel {
    pub(crate) span: Range<usize>,
    /// Whether a bracket or a string in it is not closed.
    pub(crate) is_unfinished: bool,
}

/// A bracket that is not closed yet, with what `Word` has for the words inside it.
#[derive(Clone, Copy, Default)]
struct Bracket {
    opens_call: bool,
    call: Option<usize>,
    keyword: Option<usize>,
}

/// The words after which a parenthesis opens no call.
const OPERATORS: [&[u8]; 10] = [
    b"and", b"elif", b"else", b"for", b"if", b"in", b"lambda", b"not", b"or", b"return",
];

impl Word {
    pub(crate) fn string(&self) -> Option<&str> {
        match &self.role {
            Role::String { value, .. } => value.as_deref(),
            _ => None,
        }
    }
}

impl Call {
    pub(crate) fn span(&self) -> Range<usize> {
        self.callee.start..self.arguments.end
    }
}

impl Outline {
    pub(crate) fn new(text: &[u8]) -> Self {
        let tokens: Vec<_> = Lexer::new(text).tokens_despite_faults().collect();
        let is_balanced = tokens.iter().map(Token::depth_change).sum::<i32>() <= 0;
        let mut reader = Reader {
            text,
            outline: Self::default(),
            brackets: Vec::new(),
            dotted_name: None,
        };
        let word_at = |position: Option<usize>| {
            let token = position.and_then(|it| tokens.get(it));
            token.map_or(&b""[..], |it| it.word(text))
        };
        let mut is_in_block = false;
        for (position, token) in tokens.iter().enumerate() {
            let previous = word_at(position.checked_sub(1));
            let next = word_at(Some(position + 1));
            // Where a bracket is missing, the layout shows where the next statement starts.
            let looks_like_statement = token.kind == Kind::Name
                && (token.word(text) == b"def" || matches!(next, b"(" | b"="));
            let may_start = reader.brackets.is_empty() || (!is_balanced && looks_like_statement);
            let is_outside_block = match indentation(text, token.start) {
                Some(spaces) => spaces == 0 || (!is_in_block && reader.brackets.is_empty()),
                None => false,
            };
            if position == 0 || (may_start && is_outside_block) {
                is_in_block = matches!(token.word(text), b"def" | b"for" | b"if");
                reader.start_statement(token.start);
            }
            reader.read(token, previous, next);
        }
        reader.end_statement();
        reader.outline
    }

    /// The position in `words` of the word that a cursor is in or just after.
    pub(crate) fn word_at(&self, offset: usize) -> Option<usize> {
        let after = self.words.partition_point(|it| it.span.start <= offset);
        after
            .checked_sub(1)
            .filter(|it| offset <= self.words[*it].span.end)
    }

    pub(crate) fn words_in(&self, span: &Range<usize>) -> &[Word] {
        let position = |offset| self.words.partition_point(|it| it.span.start < offset);
        &self.words[position(span.start)..position(span.end)]
    }

    /// The position in `calls` of the call whose opening parenthesis is at `offset`.
    pub(crate) fn call_opened_at(&self, offset: usize) -> Option<usize> {
        let found = (self.calls).binary_search_by_key(&offset, |it| it.arguments.start);
        found.ok()
    }

    /// The position in `calls` of the call whose callee holds a word.
    pub(crate) fn call_of(&self, word: &Word) -> Option<usize> {
        let next = (self.calls).partition_point(|it| it.arguments.start < word.span.end);
        let callee = &self.calls.get(next)?.callee;
        callee.contains(&word.span.start).then_some(next)
    }

    pub(crate) fn statement_at(&self, offset: usize) -> Option<&TopLevel> {
        let after = self
            .statements
            .partition_point(|it| it.span.start <= offset);
        self.statements.get(after.checked_sub(1)?)
    }
}

/// The number of blanks before an offset, if it is the first on a line that continues no other.
fn indentation(text: &[u8], offset: usize) -> Option<usize> {
    let blanks = text[..offset]
        .iter()
        .rev()
        .take_while(|it| b" \t".contains(it))
        .count();
    let before = &text[..offset - blanks];
    let is_continued = before.ends_with(b"\\\n") || before.ends_with(b"\\\r\n");
    (before.ends_with(b"\n") && !is_continued).then_some(blanks)
}

struct Reader<'a> {
    text: &'a [u8],
    outline: Outline,
    brackets: Vec<Bracket>,
    /// The dotted name that ends with the last token, if that name can be called.
    dotted_name: Option<Range<usize>>,
}

impl Reader<'_> {
    fn start_statement(&mut self, start: usize) {
        self.end_statement();
        self.outline.statements.push(TopLevel {
            span: start..start,
            is_unfinished: false,
        });
    }

    fn end_statement(&mut self) {
        let Some(statement) = self.outline.statements.last_mut() else {
            return;
        };
        statement.is_unfinished |= !self.brackets.is_empty();
        let unclosed = self.brackets.drain(..).filter(|it| it.opens_call);
        for call in unclosed.filter_map(|it| it.call) {
            self.outline.calls[call].arguments.end = statement.span.end;
        }
        self.dotted_name = None;
    }

    fn read(&mut self, token: &Token, previous: &[u8], next: &[u8]) {
        let word = token.word(self.text);
        let dotted_name = self.dotted_name.take();
        match token.kind {
            Kind::Name => {
                let role = self.role_of_name(previous, next);
                if role != Role::Defined && !OPERATORS.contains(&word) {
                    let owner = dotted_name.filter(|_| role == Role::Field);
                    self.dotted_name = Some(owner.map_or(token.start, |it| it.start)..token.end);
                }
                self.add_word(token, role);
            }
            Kind::String { .. } | Kind::UnclosedString => self.add_string(token),
            Kind::Open => self.open(token, dotted_name.filter(|_| word == b"(")),
            Kind::Close => {
                let closed = self.brackets.pop().filter(|it| it.opens_call);
                if let Some(call) = closed.and_then(|it| it.call) {
                    self.outline.calls[call].arguments.end = token.end;
                }
            }
            _ if word == b"." => self.dotted_name = dotted_name,
            _ if word == b"," => {
                if let Some(bracket) = self.brackets.last_mut().filter(|it| it.opens_call) {
                    bracket.keyword = None;
                }
            }
            _ => {}
        }
        if let Some(statement) = self.outline.statements.last_mut() {
            statement.span.end = token.end;
            statement.is_unfinished |= token.kind == Kind::UnclosedString;
        }
    }

    fn role_of_name(&self, previous: &[u8], next: &[u8]) -> Role {
        let is_in_call = self.brackets.last().is_some_and(|it| it.opens_call);
        match (previous, next) {
            (b".", _) => Role::Field,
            (b"def", _) => Role::Defined,
            (_, b"=") if is_in_call => Role::Keyword,
            (_, b"=") => Role::Assigned,
            _ => Role::Name,
        }
    }

    fn add_word(&mut self, token: &Token, role: Role) {
        if let Some(bracket) = self.brackets.last_mut().filter(|_| role == Role::Keyword) {
            bracket.keyword = Some(self.outline.words.len());
        }
        let around = self.brackets.last().copied().unwrap_or_default();
        self.outline.words.push(Word {
            span: token.span(),
            role,
            call: around.call,
            keyword: around.keyword,
        });
    }

    fn add_string(&mut self, token: &Token) {
        let word = token.word(self.text);
        let prefix = usize::from(word[0] == b'r');
        let is_triple = word[prefix..].starts_with(&[word[prefix]; 3]);
        let quotes = if is_triple { 3 } else { 1 };
        let start = token.start + prefix + quotes;
        let end = match token.kind {
            Kind::UnclosedString => token.end - usize::from(word.ends_with(b"\r")),
            _ => token.end - quotes,
        };
        let role = Role::String {
            contents: start..end,
            value: string_value(self.text, token),
        };
        self.add_word(token, role);
    }

    fn open(&mut self, token: &Token, callee: Option<Range<usize>>) {
        let around = self.brackets.last().copied().unwrap_or_default();
        let Some(callee) = callee else {
            return self.brackets.push(Bracket {
                opens_call: false,
                ..around
            });
        };
        self.brackets.push(Bracket {
            opens_call: true,
            call: Some(self.outline.calls.len()),
            keyword: None,
        });
        self.outline.calls.push(Call {
            callee,
            arguments: token.span(),
            outer: around.call,
        });
    }
}
