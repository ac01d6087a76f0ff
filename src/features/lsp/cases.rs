//! Runs the cases of an open `*.test.bzl` file, as `bzlgen test` does.

use std::ops::Range;
use std::rc::Rc;

use super::project::Project;
use super::source::Source;
use crate::features::macro_test::{self, FileReport, Problem, Request, TEST_SUFFIX};
use crate::interp::outline::Role;

impl Project<'_> {
    /// The results of a file's cases, if it is a file of tests.
    pub(super) fn run_cases(&self, source: &Source) -> Option<Rc<FileReport>> {
        let path = source.label.path();
        if !path.ends_with(TEST_SUFFIX) || !source.repo.name.is_main() {
            return None;
        }
        if let Some(known) = self.test_results.borrow().get(&source.label) {
            return Some(known.clone());
        }
        let session = self.session;
        let request = Request {
            paths: &[path],
            filter: None,
            updates: false,
            allows_approximate: self.workspace.settings.test.allow_approximate,
            coverage: None,
            control: session.control.clone(),
            reopen: &|version| session.open(Some(version)),
        };
        let results = match macro_test::test(self.workspace, &request) {
            _ if session.control.is_cancelled() => return None,
            Ok(report) => report.files.into_iter().next()?,
            Err(error) => FileReport {
                problems: vec![Problem::lasting(error)],
                ..FileReport::default()
            },
        };
        let results = Rc::new(results);
        (self.test_results.borrow_mut()).insert(source.label.clone(), results.clone());
        Some(results)
    }
}

/// The name in the statement that defines a case.
pub(super) fn definition(source: &Source, case: &str) -> Option<Range<usize>> {
    let mut words = source.outline.words.iter();
    let word = words.find(|it| {
        matches!(it.role, Role::Defined | Role::Assigned) && source.spelling(it) == case
    })?;
    Some(word.span.clone())
}
