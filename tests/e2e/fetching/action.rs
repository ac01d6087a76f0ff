//! The GitHub Action fills the store that it has GitHub cache.

use super::{Project, assert_has};
use crate::action::job::Job;
use crate::sandbox::BZLGEN;

#[test]
fn fetches_into_its_store_and_goes_on_without_what_is_absent() {
    let project = Project::with_rule("define(ctx, ctx.getenv('NAME'))");
    // This puts @bazel_tools in the store, and fails for want of the variable.
    project.fetch("").failure();
    let releases = format!("{}/releases", project.server.url);
    let summary = |variables: &[_]| {
        let job = Job {
            checkout: &project.checkout,
            inputs: vec![("binary", BZLGEN), ("commands", "fetch")],
            variables: [variables, &[("BAZELISK_BASE_URL", releases.as_str())]].concat(),
        };
        let finished = job.run();
        finished.run.success();
        finished.summary
    };
    assert_has(&summary(&[]), "Not everything could be fetched.");
    assert_has(&summary(&[("NAME", "a")]), "1 fetched, 0 already");
    assert_has(&summary(&[("NAME", "a")]), "0 fetched, 1 already");
}
