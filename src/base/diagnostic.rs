//! Errors and warnings as data, and their text form.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::label::Label;
use super::near::tolerance;

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Characters of a source line shown on each side of the place at fault.
const EXCERPT_MARGIN: usize = 80;
const LONGEST_MESSAGE: usize = 4000;
const MOST_NAMES: usize = 3;
const MOST_FRAMES: usize = 24;

/// An error or warning. `Display` gives the text that the command line prints, without colour.
#[derive(Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{}", self.render(false))]
pub struct Diagnostic(Box<Report>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Report {
    is_error: bool,
    has_suggestion: bool,
    /// The package that failed to load, and the message before the package was put in front.
    package: Option<(String, String)>,
    /// The function whose call failed.
    callee: Option<Arc<str>>,
    kind: Kind,
    message: String,
    places: Vec<(Location, String)>,
    stack: Vec<Frame>,
    footers: Vec<(&'static str, String)>,
    fix: Option<Fix>,
}

/// An edit that is certain to be needed, and that a program can make.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Fix {
    /// Load the global `exported` of `file` as `name`, and use it in place of `native.name`.
    Load {
        file: Label,
        name: &'static str,
        exported: &'static str,
    },
    /// Write the label `right` where `wrong` is written.
    Relabel { wrong: Label, right: Label },
}

/// What a diagnostic is about, for code that must tell some apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// The fault is in the user's files or arguments, or in the machine.
    Input,
    /// The code called `fail()`.
    Deliberate,
    /// The code passed one of the `[limits]`.
    Limit,
    /// The caller no longer wants the result.
    Cancelled,
    /// A package of an absent repository was asked for.
    AbsentRepository,
    /// A repository rule asked for something that only `fetch` allows.
    NeedsFetch,
    /// A repository rule asked to run a program.
    NeedsPrograms,
    /// The code failed after a guess, so it may not fail in Bazel.
    Guessed,
    /// The code used a name that Bazel has moved to a rule set.
    Moved(&'static str),
    /// The check with this name found the fault.
    Check(&'static str),
}

/// A place in a file, with enough of its line to show it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    /// The path is relative to the workspace, or as the user typed it.
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
    /// The bytes of the place, counted from the start of its line.
    pub(crate) bytes: Range<usize>,
    /// The text before the place, at it, and after it.
    excerpt: [String; 3],
}

/// One call of a macro or rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub(crate) function: Arc<str>,
    /// The file that holds the call.
    pub(crate) file: Arc<str>,
    pub(crate) line: usize,
    pub(crate) column: usize,
    /// The line and column of the call's opening parenthesis, at which Bazel points.
    pub(crate) parenthesis: (usize, usize),
}

impl Location {
    /// The place of the bytes `span` in `text`.
    pub(crate) fn new(file: &str, text: impl AsRef<[u8]>, span: Range<usize>) -> Self {
        let text = text.as_ref();
        let start = span.start.min(text.len());
        let line_start = memchr::memrchr(b'\n', &text[..start]).map_or(0, |at| at + 1);
        let line_end =
            memchr::memchr2(b'\n', b'\r', &text[start..]).map_or(text.len(), |at| start + at);
        let end = span.end.clamp(start, line_end);
        let piece = |range: Range<usize>| String::from_utf8_lossy(&text[range]).replace('\t', " ");
        // A generated file may have one long line with thousands of faults, so only a window is decoded.
        let window = 4 * (EXCERPT_MARGIN + 1);
        let is_continuation = |byte: &&u8| (0x80..0xC0).contains(*byte);
        let line = &text[line_start..start];
        let far = &line[..line.len().saturating_sub(window)];
        let before = piece(line_start + far.len()..start);
        let skipped = if far.is_ascii() {
            far.len()
        } else {
            far.len() - far.iter().filter(is_continuation).count()
        };
        let near = before.chars().count();
        let column = skipped + near + 1;
        let before = before
            .chars()
            .skip(near.saturating_sub(EXCERPT_MARGIN))
            .collect();
        Self {
            file: file.to_owned(),
            line: memchr::memchr_iter(b'\n', &text[..start]).count() + 1,
            column,
            bytes: start - line_start..end - line_start,
            excerpt: [
                before,
                shorten(&piece(start..end), EXCERPT_MARGIN),
                shorten(&piece(end..line_end.min(end + window)), EXCERPT_MARGIN),
            ],
        }
    }

    /// Whether the excerpt lacks the start of the line.
    fn is_cut(&self) -> bool {
        self.column > self.excerpt[0].chars().count() + 1
    }

    fn shown_before(&self) -> String {
        let mark = if self.is_cut() { "..." } else { "" };
        format!("{mark}{}", self.excerpt[0])
    }

    /// The text of the line, without its indentation.
    pub(crate) fn line_text(&self) -> String {
        self.excerpt.concat().trim().to_owned()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Fix {
    /// The code that the edit puts in: a statement, or a label without its quotes.
    pub(crate) fn code(&self) -> String {
        match self {
            Self::Load {
                file,
                name,
                exported,
            } if name == exported => {
                format!("load(\"{file}\", \"{name}\")")
            }
            Self::Load {
                file,
                name,
                exported,
            } => {
                format!("load(\"{file}\", {name} = \"{exported}\")")
            }
            Self::Relabel { right, .. } => right.to_string(),
        }
    }
}

impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load { .. } => write!(f, "add `{}`", self.code()),
            Self::Relabel { .. } => write!(f, "write `{}`", self.code()),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, .. } = self;
        write!(f, "{file}:{line}:{}: {}", self.column, self.function)
    }
}

impl Diagnostic {
    pub(crate) fn error(message: impl Into<String>) -> Self {
        Self(Box::new(Report {
            is_error: true,
            has_suggestion: false,
            package: None,
            callee: None,
            kind: Kind::Input,
            message: message.into(),
            places: Vec::new(),
            stack: Vec::new(),
            footers: Vec::new(),
            fix: None,
        }))
    }

    pub(crate) fn warning(message: impl Into<String>) -> Self {
        Self::error(message).into_warning()
    }

    pub(crate) fn into_warning(mut self) -> Self {
        self.0.is_error = false;
        self
    }

    pub(crate) fn of_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn found_by(self, check: &'static str) -> Self {
        self.of_kind(Kind::Check(check))
    }

    pub(crate) fn into_error(mut self) -> Self {
        self.0.is_error = true;
        self
    }

    /// Adds a place, if there is one.
    pub(crate) fn at(self, place: impl Into<Option<Location>>) -> Self {
        match place.into() {
            Some(place) => self.labelled(place, ""),
            None => self,
        }
    }

    /// Adds a place, with a few words beside its carets.
    pub(crate) fn labelled(mut self, place: Location, label: impl Into<String>) -> Self {
        self.0.places.push((place, label.into()));
        self
    }

    /// Puts calls, outermost first, in front of those already known.
    pub(crate) fn called_from(mut self, outer: Vec<Frame>) -> Self {
        self.0.stack.splice(0..0, outer);
        self
    }

    /// Says what was being done, in front of the message.
    pub(crate) fn context(mut self, doing: impl fmt::Display) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    pub(crate) fn in_package(mut self, package: impl fmt::Display) -> Self {
        self.0.package = Some((package.to_string(), self.0.message.clone()));
        self.context(package)
    }

    pub(crate) fn package(&self) -> Option<&str> {
        Some(&self.0.package.as_ref()?.0)
    }

    /// The message without the package that it was met in.
    pub(crate) fn cause(&self) -> &str {
        (self.0.package.as_ref()).map_or(&self.0.message, |(_, cause)| cause)
    }

    pub(crate) fn in_call_of(mut self, callee: Option<Arc<str>>) -> Self {
        self.0.callee = self.0.callee.take().or(callee);
        self
    }

    pub(crate) fn callee(&self) -> Option<&str> {
        self.0.callee.as_deref()
    }

    pub(crate) fn severity(&self) -> &'static str {
        if self.is_error() { "error" } else { "warning" }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.0.footers.push(("note", note.into()));
        self
    }

    pub(crate) fn help(mut self, remedy: impl Into<String>) -> Self {
        self.0.footers.push(("help", remedy.into()));
        self
    }

    /// Adds an edit, with the remedy that says it in words.
    pub(crate) fn fixed_by(mut self, fix: Fix) -> Self {
        let remedy = fix.to_string();
        self.0.fix = Some(fix);
        self.help(remedy)
    }

    pub(crate) fn fix(&self) -> Option<&Fix> {
        self.0.fix.as_ref()
    }

    /// Offers the candidate that `name` most likely mistypes, if there is one.
    pub(crate) fn suggest(
        mut self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(near) => {
                self.0.has_suggestion = true;
                self.help(format!("did you mean `{near}`?"))
            }
            None => self,
        }
    }

    /// Whether the diagnostic is about a name that looks mistyped.
    pub(crate) fn has_suggestion(&self) -> bool {
        self.0.has_suggestion
    }

    pub(crate) fn is_error(&self) -> bool {
        self.0.is_error
    }

    pub(crate) fn kind(&self) -> Kind {
        self.0.kind
    }

    /// The check that found this, as in `error[shadowed-class]`.
    pub(crate) fn check(&self) -> Option<&'static str> {
        match self.kind() {
            Kind::Check(name) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        self.0.places.first().map(|(place, _)| place)
    }

    /// The calls that led to the fault, outermost first.
    pub(crate) fn stack(&self) -> &[Frame] {
        &self.0.stack
    }

    /// The notes and remedies, each after its heading: `note` or `help`.
    pub(crate) fn footers(&self) -> &[(&'static str, String)] {
        &self.0.footers
    }

    /// The whole text, with no newline at its end.
    pub(crate) fn render(&self, colour: bool) -> String {
        let report = &self.0;
        let level = if report.is_error {
            Level::ERROR
        } else {
            Level::WARNING
        };
        let mut title = level.primary_title(shorten(&report.message, LONGEST_MESSAGE));
        if let Some(check) = self.check() {
            title = title.id(check);
        }
        let mut group = Group::with_title(title);
        for (place, label) in &report.places {
            let [_, marked, after] = &place.excerpt;
            let before = place.shown_before();
            let carets = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
            let line = Snippet::source(before + marked + after)
                .path(&place.file)
                .line_start(place.line);
            group =
                group.element(line.annotation(carets.label((!label.is_empty()).then_some(label))));
        }
        if !report.stack.is_empty() {
            group = group.element(Level::NOTE.no_name().message(stack_text(&report.stack)));
        }
        for (kind, text) in &report.footers {
            group = group.element(Level::NOTE.with_name(*kind).message(text));
        }
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        // A location has cut its line already.
        let mut text = renderer.term_width(4 * EXCERPT_MARGIN).render(&[group]);
        // The renderer counts columns in the excerpt, which may lack the start of its line.
        for (place, _) in report.places.iter().filter(|(place, _)| place.is_cut()) {
            let counted = place.shown_before().chars().count() + 1;
            let heading = format!("{}:{}:{counted}\n", place.file, place.line);
            text = text.replacen(&heading, &format!("{place}\n"), 1);
        }
        text
    }
}

fn stack_text(stack: &[Frame]) -> String {
    let mut lines: Vec<_> = stack.iter().map(ToString::to_string).collect();
    if let hidden @ 1.. = lines.len().saturating_sub(MOST_FRAMES) {
        let middle = MOST_FRAMES / 2..MOST_FRAMES / 2 + hidden;
        lines.splice(middle, [format!("... {hidden} more calls")]);
    }
    format!("call stack, outermost first:\n  {}", lines.join("\n  "))
}

// `unwrap` in a user's test then shows the readable form.
impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The candidate that `name` most likely mistypes. `near::nearest_in_sorted` is for many candidates.
pub(crate) fn nearest(
    name: &str,
    candidates: impl IntoIterator<Item = impl AsRef<str>>,
) -> Option<String> {
    let tolerance = tolerance(name);
    let name = name.to_lowercase();
    let with_distance = |candidate: &str| {
        // Comparing the lengths first is much cheaper.
        let is_close = candidate.len().abs_diff(name.len()) <= tolerance;
        let distance = is_close.then(|| strsim::osa_distance(&name, &candidate.to_lowercase()))?;
        (distance <= tolerance).then(|| (distance, candidate.to_owned()))
    };
    let near = candidates
        .into_iter()
        .filter_map(|it| with_distance(it.as_ref()));
    near.min().map(|(_, candidate)| candidate)
}

/// Cuts `text` to `limit` characters, and marks the cut with `...`.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// A number with its noun, as in `1 target` or `2 targets`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, as in `a, b, c and 4 more`.
pub(crate) fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names = names.into_iter();
    let first = names.by_ref().take(MOST_NAMES).map(|name| name.to_string());
    let shown = first.collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_line_of_a_crlf_file_with_accents() {
        let text = "a = 1\r\n\té = mistake\r\n";
        let start = text.find("mistake").unwrap();
        let error =
            Diagnostic::error("no such name").at(Location::new("f.bzl", text, start..text.len()));
        insta::assert_snapshot!(error.suggest("mistake", ["mistaken", "other"]), @r"
        error: no such name
         --> f.bzl:2:6
          |
        2 |  é = mistake
          |      ^^^^^^^
          |
          = help: did you mean `mistaken`?
        ");
    }

    #[test]
    fn clips_a_very_long_line() {
        let text = "x".repeat(100_000);
        let error = Diagnostic::error("long").at(Location::new("f", &text, 50_000..60_000));
        assert!(error.to_string().len() < 800);
        assert!(error.to_string().contains("f:1:50001\n"), "{error}");
        assert!(error.render(true).contains("f:1:50001\n"), "{error}");
    }

    #[test]
    fn suggests_only_a_near_name() {
        assert_eq!(nearest("scrs", ["srcs", "deps"]).as_deref(), Some("srcs"));
        assert_eq!(nearest("colour", ["srcs", "deps"]), None);
    }
}
