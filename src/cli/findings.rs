//! The one reporter of findings, for `check`, `audit`, `ci check` and `combine`.

use camino::Utf8Path;
use serde_json::json;

use super::{Status, output};
use crate::base::diagnostic::{Diagnostic, Result, count, some_of};
use crate::base::paths::Slashed;
use crate::graph::findings::{Allowed, Finding, Subject, by_cause};
use crate::model::approximation::status;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    /// Each cause once, with the targets that have it
    #[default]
    Text,
    /// A JSON object for each finding
    Jsonl,
    /// An annotation for each finding, for GitHub Actions
    Github,
}

/// The findings of one run, by cause.
pub(super) struct Reporter<'a> {
    causes: Vec<Vec<&'a Finding>>,
    /// Without a workspace, paths stay as the user typed them.
    workspace: Option<&'a Workspace>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(findings: &'a [Finding], workspace: Option<&'a Workspace>) -> Self {
        Self {
            causes: by_cause(findings),
            workspace,
        }
    }

    pub(super) fn render(&self, format: Format, colour: bool) -> String {
        let causes = self.causes.iter();
        match format {
            Format::Text => causes.map(|it| text(it).render(colour) + "\n\n").collect(),
            Format::Jsonl => causes
                .flat_map(|it| it.iter().enumerate().map(json_line))
                .collect(),
            Format::Github => {
                // GitHub shows only the first ten annotations of a step.
                let firsts = causes.clone().map(|findings| &findings[0]);
                let repeats = causes.flat_map(|findings| &findings[1..]);
                firsts
                    .chain(repeats)
                    .map(|it| self.annotation(it))
                    .collect()
            }
        }
    }

    pub(super) fn print(&self, format: Format) -> Result<()> {
        output::print(&self.render(format, output::wants_colour()))
    }

    /// Counts each cause once, as in `1 error, 2 warnings, in 7 places`.
    pub(super) fn summary(&self) -> String {
        let errors = self.causes.iter().filter(|it| it[0].is_error()).count();
        let warnings = self.causes.len() - errors;
        let mut text = format!("{}, {}", count(errors, "error"), count(warnings, "warning"));
        let places = self.causes.iter().map(Vec::len).sum();
        if places > self.causes.len() {
            text += &format!(", in {}", count(places, "place"));
        }
        text
    }

    /// Says what the allow table of `command` did, and how to add to it.
    pub(super) fn say_allowed(&self, allowed: &Allowed, command: &str) {
        allowed.unused.iter().for_each(output::report);
        if allowed.count > 0 {
            let findings = count(allowed.count, "more finding");
            output::say(&format!("note: bzlgen.toml allows {findings}"));
        }
        if let Some(first) = self.causes.first().map(|findings| findings[0])
            && let Some(label) = first.label()
        {
            let entry = format!("{} = [{}]", first.check(), json!(label.as_str()));
            output::say(&format!(
                "help: to allow a finding, list it under `[{command}.allow]` in bzlgen.toml: {entry}"
            ));
        }
    }

    pub(super) fn status(&self, is_strict: bool) -> Status {
        Status::failed_if(self.causes.iter().any(|it| is_strict || it[0].is_error()))
    }

    /// Writes a finding as a workflow command of GitHub Actions.
    fn annotation(&self, finding: &Finding) -> String {
        let diagnostic = &finding.diagnostic;
        let location = diagnostic.location();
        let file = location
            .map(|at| at.file.clone())
            .or_else(|| self.file_of(finding));
        let mut place = String::new();
        // A file of another repository is not in the checkout.
        if let Some(file) = file.filter(|file| !file.starts_with('@')) {
            let folder = self.workspace.map(|it| within_checkout(&it.root));
            let path = folder.unwrap_or(Utf8Path::new("")).child(file);
            place = format!("file={},", escape_property(path.as_str()));
            place.extend(location.map(|at| format!("line={},col={},", at.line, at.column)));
        }
        let mut message = match &finding.subject {
            Subject::Unnamed(label) => format!("{label}: {}", diagnostic.message()),
            _ => diagnostic.message().to_owned(),
        };
        for (kind, text) in diagnostic.footers() {
            message += &format!("\n{kind}: {text}");
        }
        let severity = diagnostic.severity();
        let title = escape_property(finding.check());
        format!("::{severity} {place}title={title}::{}\n", escape(&message))
    }

    /// The file that a finding is about, or else the BUILD file of its target.
    fn file_of(&self, finding: &Finding) -> Option<String> {
        let (workspace, label) = self.workspace.zip(finding.label())?;
        if workspace.is_file(label) {
            return workspace.display(label);
        }
        workspace.display(&workspace.build_file(&label.package_id())?)
    }
}

fn escape(text: &str) -> String {
    (text.replace('%', "%25").replace('\r', "%0D")).replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape(text).replace(':', "%3A").replace(',', "%2C")
}

/// The first finding of a cause, with a note of the targets that have it.
fn text(findings: &[&Finding]) -> Diagnostic {
    let first = findings[0].diagnostic.clone();
    let described = |finding: &&Finding| {
        let mark = finding.is_approximate.then_some("  (approximate)");
        Some(format!("{}{}", finding.label()?, mark.unwrap_or_default()))
    };
    match (&findings[0].subject, findings.len()) {
        (Subject::Unnamed(_), _) => {
            let labels: Vec<_> = findings.iter().filter_map(described).collect();
            first.note(format!("found in {}", labels.join("\nand in ")))
        }
        (_, 1) => first,
        (_, all) => {
            let others = some_of(findings[1..].iter().filter_map(|it| it.label()));
            first.note(format!("{all} in all have this cause, also {others}"))
        }
    }
}

fn json_line((position, finding): (usize, &&Finding)) -> String {
    let diagnostic = &finding.diagnostic;
    let place = diagnostic.location();
    let footers = |wanted: &str| {
        let chosen = diagnostic.footers().iter().filter(|it| it.0 == wanted);
        chosen.map(|(_, text)| text).collect::<Vec<_>>()
    };
    let object = json!({
        "check": finding.check(),
        "label": finding.label().map(ToString::to_string),
        "severity": diagnostic.severity(),
        "cause": diagnostic.message(),
        "file": place.map(|at| &at.file),
        "line": place.map(|at| at.line),
        "notes": footers("note"),
        "help": footers("help"),
        "status": status(!finding.is_approximate),
        "repeat": position > 0,
    });
    format!("{object}\n")
}

/// The workspace's path from the top of the checkout, which is where GitHub's paths start.
fn within_checkout(root: &Utf8Path) -> &Utf8Path {
    let top = root
        .ancestors()
        .find(|folder| folder.child(".git").exists());
    let folder = top.and_then(|top| root.strip_prefix(top).ok());
    folder.unwrap_or(Utf8Path::new(""))
}
