//! What `check`, `audit`, `ci check` and `combine` report, and which of that `bzlgen.toml` allows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::Graph;
use super::select::{Selector, named_target};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::Label;
use crate::workspace::SETTINGS_FILE;

/// One fault: what is wrong, where, and how surely.
#[derive(Clone)]
pub(crate) struct Finding {
    /// The message, with the check's name and the place. It is an error only if the fault is certain.
    pub(crate) diagnostic: Diagnostic,
    pub(crate) subject: Subject,
    /// Findings of one check have the same cause if one edit would mend them all.
    pub(crate) cause: String,
    /// Whether the finding rests on an assumption.
    pub(crate) is_approximate: bool,
}

/// The target or file that a finding is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    /// The finding is about a place alone, as in a workflow.
    None,
    /// The message names this label.
    Named(Label),
    /// The message is the same for all that have its cause, so a report must add the label.
    Unnamed(Label),
}

impl Finding {
    /// A finding that has no target, and whose message and place are its cause.
    pub(crate) fn of_place(diagnostic: Diagnostic) -> Self {
        let place = diagnostic.location().map(ToString::to_string);
        Self {
            cause: format!("{} {}", place.unwrap_or_default(), diagnostic.message()),
            diagnostic,
            subject: Subject::None,
            is_approximate: false,
        }
    }

    pub(crate) fn check(&self) -> &'static str {
        self.diagnostic.check().unwrap_or_default()
    }

    pub(crate) fn label(&self) -> Option<&Label> {
        match &self.subject {
            Subject::None => None,
            Subject::Named(label) | Subject::Unnamed(label) => Some(label),
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.diagnostic.is_error()
    }

    pub(crate) fn shares_cause(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    fn key(&self) -> (bool, &'static str, &str) {
        (self.is_error(), self.check(), &self.cause)
    }
}

/// The findings of each cause, with each subject once. Errors come first. Otherwise the causes keep
/// the order that the command gave them.
pub(crate) fn by_cause(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut causes = IndexMap::<_, BTreeMap<&Subject, &Finding>>::new();
    for finding in findings {
        let subjects = causes.entry(finding.key()).or_default();
        subjects.entry(&finding.subject).or_insert(finding);
    }
    causes.sort_by_key(|(is_error, ..), _| Reverse(*is_error));
    let all = causes.into_values();
    all.map(|subjects| subjects.into_values().collect())
        .collect()
}

/// The effect that an allow table of `bzlgen.toml` had.
#[derive(Default)]
pub(crate) struct Allowed {
    /// How many findings the table allows.
    pub(crate) count: usize,
    /// A warning for each entry that has outlived its finding.
    pub(crate) unused: Vec<Diagnostic>,
}

impl Allowed {
    /// Drops the findings of one check that the patterns in `texts` allow. `was_checked` says whether
    /// that check has looked at a label, so that an entry for it must have a finding.
    pub(crate) fn apply(
        &mut self,
        graph: &Graph,
        (check, texts): (&str, &[String]),
        findings: &mut Vec<Finding>,
        was_checked: impl Fn(&Label) -> bool,
    ) -> Result<()> {
        let read = |text: &String| {
            let pattern = graph.workspace.pattern(text, "");
            pattern.map_err(|it| it.context(SETTINGS_FILE))
        };
        let patterns = texts.iter().map(read).collect::<Result<Vec<_>>>()?;
        let selector = Selector::new(&patterns);
        let is_listed = |label: &Label| {
            let id = label.package_id();
            selector
                .at(&id, graph.package(&id).ok().as_deref())
                .has(label.name())
        };
        let is_allowed =
            |it: &mut Finding| it.check() == check && it.label().is_some_and(is_listed);
        let dropped: Vec<_> = findings.extract_if(.., is_allowed).collect();
        self.count += dropped.len();
        for pattern in patterns.iter().filter(|it| !it.is_negative) {
            let label = named_target(pattern, None).map(|name| pattern.package.label(name));
            let is_unused = |label: &Label| {
                was_checked(label) && !dropped.iter().any(|it| it.label() == Some(label))
            };
            if let Some(label) = label.filter(is_unused) {
                let message = format!(
                    "{SETTINGS_FILE} allows `{check}` for {label}, which has no such finding"
                );
                self.unused
                    .push(Diagnostic::warning(message).help("remove the entry"));
            }
        }
        Ok(())
    }
}
