//! Whether a job runs its build where the build says that it should.

use super::expression::{Context, whole};
use super::yaml::{Node, Value};
use crate::base::diagnostic::Diagnostic;
use crate::features::ci::builds::Build;

/// The error for a job to which its matrix gives no runner. GitHub then refuses to start the job.
pub(super) fn without_runner(name: &str, job: &Node, context: &Context) -> Option<Diagnostic> {
    let runners = job.get("runs-on")?;
    let labels = runners
        .get("labels")
        .filter(|_| runners.get("group").is_none());
    let labels = labels.unwrap_or(runners);
    let written = match labels.items() {
        [only] => only,
        _ => labels,
    };
    let expression = whole(written.text()?).filter(|it| it.starts_with("matrix"))?;
    let runner = context.evaluate(written);
    let is_null = matches!(runner.value, Value::Null) || runner.text() == Some("");
    if !is_null && (context.matrix.is_some() || expression.contains("||")) {
        return None;
    }
    let info = context.matrix.as_ref().and_then(|it| it.get("job_info"));
    let build = info.and_then(|info| info.text_at("name"));
    let (which, help) = match build {
        Some(build) if expression.ends_with(".pool") => (
            format!("build `{build}`"),
            "give the build a `pool`".to_owned(),
        ),
        _ if context.matrix.is_none() => (
            "want of a matrix".to_owned(),
            "give the job a `strategy.matrix`".to_owned(),
        ),
        _ => (
            "an entry of its matrix".to_owned(),
            "set it in every entry".to_owned(),
        ),
    };
    let error = Diagnostic::error(format!(
        "job `{name}` has no runner for {which}: `{expression}` is null"
    ));
    let help = format!("{help}, or write `{expression} || 'ubuntu-latest'`");
    Some(
        error
            .found_by("null-runner")
            .at(written.location())
            .help(help),
    )
}

/// Compares the repo, pool and container that a build declares with those of the job that runs it.
pub(super) fn disagreements(
    name: &str,
    job: &Node,
    context: &Context,
    build: &Build,
    starts_container: bool,
) -> Vec<Diagnostic> {
    let entry = |key: &str| {
        let matrix = context.matrix.as_ref()?;
        let in_job_info = matrix.get("job_info").and_then(|info| info.get(key));
        in_job_info.or_else(|| matrix.get(key)).cloned()
    };
    let setting = |key: &str, inner: &str| {
        let value = context.evaluate(job.get(key)?);
        let nested = value.get(inner).or_else(|| value.get("group"));
        Some(nested.unwrap_or(&value).clone())
    };
    let no_container = || Some(job.with(Value::Null));
    let container = if starts_container {
        None
    } else {
        setting("container", "image").or_else(no_container)
    };
    let fields = [
        ("repo", &build.repo, None),
        ("pool", &build.pool, setting("runs-on", "labels")),
        ("container", &build.container, container),
    ];
    let compare = |(field, declared, of_job): (&str, &Option<String>, Option<Node>)| {
        let declared = declared.as_deref()?;
        let may_agree = |node: &Node| node.is_unknown() || node.text() == Some(declared);
        let mut actual = entry(field).into_iter().chain(of_job);
        let other = actual.find(|node| !may_agree(node) && !node.items().iter().any(may_agree))?;
        let parts = other.items().iter().chain([&other]);
        let texts: Vec<_> = parts.filter_map(Node::text).collect();
        let found = match texts.join(", ") {
            text if text.is_empty() => format!("no {field}"),
            text => format!("{field} `{text}`"),
        };
        let message = format!(
            "job `{name}` has {found}, but build `{}` declares `{declared}`",
            build.name
        );
        let error = Diagnostic::error(message).found_by("job-disagrees");
        Some(error.at(other.location()))
    };
    fields.into_iter().filter_map(compare).collect()
}
