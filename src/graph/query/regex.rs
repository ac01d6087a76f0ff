//! Regular expressions in Java's syntax, which is how Bazel reads them.

use std::iter::Peekable;
use std::str::Chars;

use crate::base::diagnostic::{Diagnostic, Result};

/// Java's classes that hold only ASCII characters, by their spelling after the backslash.
const ASCII_CLASSES: [(&str, &str); 17] = [
    ("d", "0-9"),
    ("s", r" \t\n\x0B\f\r"),
    ("w", "0-9A-Za-z_"),
    ("h", r" \t"),
    ("p{Lower}", "a-z"),
    ("p{Upper}", "A-Z"),
    ("p{Alpha}", "A-Za-z"),
    ("p{Digit}", "0-9"),
    ("p{Alnum}", "0-9A-Za-z"),
    ("p{XDigit}", "0-9A-Fa-f"),
    ("p{Punct}", r"!-/:-@\x5B-`\x7B-\x7E"),
    ("p{Graph}", r"!-\x7E"),
    ("p{Print}", r" -\x7E"),
    ("p{Blank}", r" \t"),
    ("p{Space}", r" \t\n\x0B\f\r"),
    ("p{Cntrl}", r"\x00-\x1F\x7F"),
    ("p{ASCII}", r"\x00-\x7F"),
];

#[derive(Debug)]
pub(super) struct Regex(fancy_regex::Regex);

impl Regex {
    pub(super) fn new(java: &str) -> Result<Self, String> {
        let translated = Translation {
            rest: java.chars().peekable(),
            out: String::new(),
            classes: 0,
        }
        .finish()?;
        fancy_regex::Regex::new(&translated)
            .map(Self)
            .map_err(|error| match error {
                // The position would be one in the translation.
                fancy_regex::Error::ParseError(_, fault) => fault.to_string(),
                other => other.to_string(),
            })
    }

    /// Whether the expression matches anywhere in `text`.
    pub(super) fn is_in(&self, text: &str) -> Result<bool> {
        self.0.is_match(text).map_err(|error| {
            Diagnostic::error(format!("cannot match a regular expression: {error}"))
        })
    }
}

/// Rewrites Java's syntax into that of the `fancy_regex` crate.
struct Translation<'a> {
    rest: Peekable<Chars<'a>>,
    out: String,
    /// How many `[` are open.
    classes: usize,
}

impl Translation<'_> {
    fn finish(mut self) -> Result<String, String> {
        while let Some(letter) = self.rest.next() {
            match letter {
                '\\' => self.escape()?,
                '[' => self.open_class(),
                ']' if self.classes > 0 => {
                    self.classes -= 1;
                    self.out.push(']');
                }
                // Inside a class, Java has neither `[:name:]` nor the operators `--` and `~~`.
                ':' | '~' if self.classes > 0 => self.literal(letter),
                '-' if self.classes > 0 && self.out.ends_with('-') => self.literal(letter),
                '{' if self.classes == 0 && !self.rest.peek().is_some_and(char::is_ascii_digit) => {
                    return Err(
                        "a `{` must start a count; write `\\{` for the character".to_owned()
                    );
                }
                // Java's `$` also matches before a last line break.
                '$' if self.classes == 0 => self.out.push_str(r"(?:\n?$)"),
                _ => self.out.push(letter),
            }
        }
        Ok(self.out)
    }

    fn open_class(&mut self) {
        self.classes += 1;
        self.out.push('[');
        self.out.extend(self.rest.next_if_eq(&'^'));
        if let Some(first) = self.rest.next_if_eq(&']') {
            self.literal(first);
        }
    }

    fn literal(&mut self, letter: char) {
        self.out
            .push_str(&format!("\\x{{{:x}}}", u32::from(letter)));
    }

    fn escape(&mut self) -> Result<(), String> {
        let letter = self.rest.next().ok_or("it ends in a backslash")?;
        let mut name = letter.to_ascii_lowercase().to_string();
        if name == "p" && self.rest.peek() == Some(&'{') {
            name.extend(self.rest.by_ref().take_while(|it| *it != '}'));
            name.push('}');
        }
        let class = ASCII_CLASSES.iter().find(|(known, _)| *known == name);
        match (letter, class) {
            (_, Some((_, members))) => {
                let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
                self.out += &format!("[{negation}{members}]");
            }
            ('Q', _) => self.quoted(),
            ('Z', _) => self.out.push_str(r"(?:\n?\z)"),
            ('R', _) => self.out.push_str(r"(?:\r\n|[\n\r])"),
            _ if !letter.is_ascii_alphanumeric() => self.literal(letter),
            _ if "ABGPabefknprtuxz123456789".contains(letter) => {
                self.out.extend(['\\', letter]);
                self.out.push_str(&name[1..]);
                if letter == 'x' && self.rest.peek() == Some(&'{') {
                    self.out.extend(self.rest.next());
                }
            }
            _ => return Err(format!("`\\{letter}` is no escape")),
        }
        Ok(())
    }

    /// Copies the text up to `\E`, or to the end, as literal characters.
    fn quoted(&mut self) {
        while let Some(letter) = self.rest.next() {
            if letter == '\\' && self.rest.next_if_eq(&'E').is_some() {
                return;
            }
            self.literal(letter);
        }
    }
}
