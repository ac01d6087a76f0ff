//! A run's results as the XML that Bazel reads from `XML_OUTPUT_FILE`.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{FileReport, Problem};
use crate::base::diagnostic::Diagnostic;

/// The name under which a file's own problems count as a case.
const WHOLE_FILE: &str = "(file)";

/// Renders the results. `fault` is an error that failed the whole run, and belongs to no file.
pub(crate) fn xml(files: &[FileReport], fault: Option<&Diagnostic>) -> String {
    let of_run = fault.map(|error| FileReport {
        path: "bzlgen test".to_owned(),
        problems: vec![Problem::lasting(error.clone())],
        ..FileReport::default()
    });
    let mut report = Report::new("bzlgen test");
    for file in files.iter().chain(&of_run) {
        let cases = file.cases.iter().map(|it| (it.name.as_str(), &it.problems));
        let own = (!file.problems.is_empty()).then_some((WHOLE_FILE, &file.problems));
        let mut suite = TestSuite::new(&file.path);
        for (name, problems) in cases.chain(own) {
            let mut case = TestCase::new(name, status(name, problems));
            case.set_classname(&file.path);
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    report.to_string().expect("a string can always be written")
}

fn status(name: &str, problems: &[Problem]) -> TestCaseStatus {
    let Some(first) = problems.first() else {
        return TestCaseStatus::success();
    };
    let details: Vec<_> = problems.iter().map(|it| it.render(name, false)).collect();
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
    status
        .set_message(first.message())
        .set_description(details.join("\n"));
    status
}
