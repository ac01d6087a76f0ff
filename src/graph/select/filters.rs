//! Bazel's filters on tests: by tag, size, timeout and language.

use super::tests::Selection;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::model::{AttrValue, Filter, Rule, SIZES, TIMEOUTS};
use crate::workspace::bazelrc::Invocation;

/// The filters of one command line.
#[derive(PartialEq)]
pub(crate) struct Filters {
    tag: Filter,
    size: Filter,
    timeout: Filter,
    language: Filter,
}

impl Filters {
    /// `fill` gives the value that Bazel gets for one as it is written, as a shell would.
    pub(crate) fn new(invocation: &Invocation, fill: fn(&str) -> Result<String>) -> Result<Self> {
        let value = |name| fill(invocation.value(name).unwrap_or_default());
        let levels = |name, known: [&str; 4]| {
            let text = value(name)?.to_lowercase();
            let filter = Filter::new(words(&text));
            let mut given = filter.wanted.iter().chain(&filter.unwanted);
            let message = match given.find(|word| !known.contains(&word.as_str())) {
                Some(word) => format!("`--{name}` takes {}, not `{word}`", known.join(", ")),
                None if known.iter().any(|level| filter.rejects(&[level]).is_none()) => {
                    return Ok(filter);
                }
                None => format!("`--{name}={text}` can match no test"),
            };
            Err(match invocation.last(name) {
                Some(flag) => flag.blame(Diagnostic::error(message)),
                None => Diagnostic::error(message),
            })
        };
        Ok(Self {
            tag: Filter::of_tags(words(&value("test_tag_filters")?)),
            size: levels("test_size_filters", SIZES)?,
            timeout: levels("test_timeout_filters", TIMEOUTS)?,
            language: Filter::new(words(&value("test_lang_filters")?)),
        })
    }

    /// Moves the tests that a filter keeps from running to the excluded ones.
    pub(crate) fn apply(&self, selection: &mut Selection) {
        for (label, test) in std::mem::take(&mut selection.selected) {
            if let Some(cause) = self.reject(test.target()) {
                selection.excluded.insert(label, (test, cause));
            } else {
                selection.excluded.remove(&label);
                selection.selected.insert(label, test);
            }
        }
    }

    /// Drops the tests that a filter is certain to keep from running. An unexpanded call may give its
    /// tests other tags, and a guess may have.
    pub(crate) fn apply_where_known(&self, selection: &mut Selection) {
        selection.selected.retain(|_, test| {
            let rule = test.target();
            let mut attrs = rule.attrs.iter();
            let is_unknown =
                attrs.any(|(name, it)| rule.selects_tests_by(name) && it.has_unknown());
            let is_guessed = test.package.decisive_guess().is_some();
            rule.is_unexpanded() || is_unknown || is_guessed || self.reject(rule).is_none()
        });
    }

    /// Which filter keeps the test from running, if any.
    pub(crate) fn reject(&self, test: &Rule) -> Option<String> {
        let size = test.size();
        let timeout = test.timeout();
        let kind = test.kind();
        let language = kind.rsplit_once('_').map_or(kind, |(start, _)| start);
        // Bazel lets these attributes pass for tags too.
        let truths = [AttrValue::Bool(true), AttrValue::Int(1)];
        let is_set = |name| test.attr(name).is_some_and(|it| truths.contains(it));
        let flaky = if is_set("flaky") { "flaky" } else { "noflaky" };
        let local = if is_set("local") { "local" } else { "nolocal" };
        let tags: Vec<_> = test.tags().chain([size, timeout, flaky, local]).collect();
        [
            ("tag", &self.tag, &tags[..]),
            ("size", &self.size, &[size]),
            ("timeout", &self.timeout, &[timeout]),
            ("language", &self.language, &[language]),
        ]
        .into_iter()
        .find_map(|(kind, filter, has)| Some(format!("{kind} filter `{}`", filter.rejects(has)?)))
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|_| !list.is_empty())
}
