//! Expands a job's matrix into its combinations, as GitHub does.

use super::expression::{Context, UNKNOWN, whole};
use super::script::{Call, MatrixCall, calls, steps};
use super::yaml::{Node, Value};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::features::ci::builds::Builds;

/// GitHub's limit on the jobs of one matrix.
const MOST_JOBS: usize = 256;
/// The largest product that is expanded. It is above `MOST_JOBS` because `exclude` may shrink it.
const MOST_COMBINATIONS: usize = 10_000;

type Combination = Vec<(String, Node)>;

/// The `matrix` context of each run of a job.
pub(super) fn combinations(
    name: &str,
    matrix: &Node,
    workflow: &Node,
    builds: &Builds,
) -> Result<Vec<Node>> {
    let empty = |place: &Node| {
        let message =
            format!("the matrix of job `{name}` is empty, so GitHub refuses the workflow");
        let error = Diagnostic::error(message).found_by("empty-matrix");
        error.at(place.location())
    };
    let too_large = |place: &Node, what: String| {
        let error = Diagnostic::error(format!("the matrix of job `{name}` {what}"));
        error.found_by("large-matrix").at(place.location())
    };
    if matrix.text().is_some() {
        return Ok(vec![matrix.with(Value::Unknown)]);
    }
    let mut product = vec![Combination::new()];
    let mut include = matrix.with(Value::Null);
    let mut exclude = matrix.with(Value::Null);
    for (key, written) in matrix.entries() {
        let values = computed(written, workflow, builds)?;
        match key.as_str() {
            "include" => include = values,
            "exclude" => exclude = values,
            _ if values.is_unknown() => product = extend(&product, key, &[values]),
            _ if values.items().is_empty() => return Err(empty(written)),
            _ => product = extend(&product, key, values.items()),
        }
        if product.len() > MOST_COMBINATIONS {
            let what = format!("has more than {MOST_COMBINATIONS} combinations");
            return Err(too_large(written, what));
        }
    }
    let as_node =
        |combination: &Combination| matrix.with(Value::Map(combination.as_slice().into()));
    let excluded = exclude.items();
    product
        .retain(|one| !one.is_empty() && !excluded.iter().any(|entry| as_node(one).covers(entry)));
    if include.is_unknown() {
        return Ok(product.iter().map(as_node).chain([include]).collect());
    }
    let added = merge(&mut product, include.items(), matrix);
    let all: Vec<_> = product.iter().map(as_node).chain(added).collect();
    if all.is_empty() {
        Err(empty(&include))
    } else if all.len() > MOST_JOBS {
        let what = format!("makes {} jobs, and GitHub allows {MOST_JOBS}", all.len());
        Err(too_large(matrix, what))
    } else {
        Ok(all)
    }
}

/// Warns of a matrix that another job computes, unless a condition skips its job when it is empty.
/// An empty matrix fails the run.
pub(super) fn unguarded(
    name: &str,
    job: &Node,
    matrix: &Node,
    workflow: &Node,
) -> Option<Diagnostic> {
    let entries = matrix.entries();
    let has_axes = entries
        .iter()
        .any(|(key, _)| key != "include" && key != "exclude");
    let axes = entries
        .iter()
        .filter(|(key, _)| key != "exclude" && (key != "include" || !has_axes));
    let mut parts = [matrix].into_iter().chain(axes.map(|(_, node)| node));
    let condition = job.text_at("if").unwrap_or_default();
    let (written, reference) = parts.find_map(|written| {
        let reference = from_json(written.text()?).filter(|it| it.starts_with("needs."))?;
        let outputs = reference.split_inclusive(".outputs").next()?;
        let may_be_empty = printed(reference, workflow).is_none_or(|it| it.may_be_empty);
        (may_be_empty && !condition.contains(outputs)).then_some((written, reference))
    })?;
    let message =
        format!("the matrix of job `{name}` is computed, and the run fails if it is empty");
    let help = format!("guard the job, as with `if: {reference} != '[]'`");
    let warning = Diagnostic::warning(message).found_by("empty-matrix");
    Some(warning.at(written.location()).help(help))
}

/// What is inside `${{ fromJSON(...) }}`.
fn from_json(text: &str) -> Option<&str> {
    let (function, inner) = whole(text)?.strip_suffix(')')?.split_once('(')?;
    function
        .eq_ignore_ascii_case("fromJSON")
        .then(|| inner.trim())
}

/// The matrix that `bzlgen ci matrix` prints into an output of a job.
struct Printed<'a> {
    groups: Vec<String>,
    script: &'a Node,
    may_be_empty: bool,
}

fn extend(product: &[Combination], key: &str, values: &[Node]) -> Vec<Combination> {
    let with = |old: &Combination, value: &Node| {
        [old.as_slice(), &[(key.to_owned(), value.clone())]].concat()
    };
    product
        .iter()
        .flat_map(|old| values.iter().map(move |value| with(old, value)))
        .collect()
}

/// Adds each `include` entry to the combinations whose axes it agrees with, and returns those that
/// fit none.
fn merge(product: &mut [Combination], include: &[Node], matrix: &Node) -> Vec<Node> {
    let mut added = Vec::new();
    for entry in include {
        let entries = entry.entries().iter();
        let (axes, extras): (Vec<_>, Vec<_>) = entries.partition(|it| matrix.get(&it.0).is_some());
        let mut fits_none = true;
        for one in product.iter_mut() {
            let has = |key, value| {
                one.iter()
                    .any(|(name, own)| name == key && own.covers(value))
            };
            if axes.iter().all(|(key, value)| has(key, value)) {
                one.retain(|(name, _)| extras.iter().all(|(key, _)| key != name));
                one.extend(extras.iter().copied().cloned());
                fits_none = false;
            }
        }
        if fits_none {
            added.push(entry.clone());
        }
    }
    added
}

/// The list that `fromJSON` makes of a literal, or of a job's output that `bzlgen ci matrix`
/// printed.
fn computed(written: &Node, workflow: &Node, builds: &Builds) -> Result<Node> {
    let Some(text) = written.text() else {
        return Ok(Context::default().evaluate(written));
    };
    let argument = from_json(text);
    if let Some(Printed { groups, script, .. }) = argument.and_then(|it| printed(it, workflow)) {
        let chosen = builds.in_groups(&groups).map_err(|error| {
            let place = script.narrowed("--group", 0).location();
            error.found_by("empty-matrix").at(place)
        })?;
        return Ok(written.with_json(&Builds::matrix(&chosen)));
    }
    Ok(
        match argument.map(|it| serde_json::from_str(it.trim_matches('\''))) {
            Some(Ok(json)) => written.with_json(&json),
            _ => written.with(Value::Unknown),
        },
    )
}

/// Traces `needs.JOB.outputs.NAME` to the `bzlgen ci matrix` behind it.
fn printed<'a>(reference: &str, workflow: &'a Node) -> Option<Printed<'a>> {
    let (job, output) = reference.strip_prefix("needs.")?.split_once(".outputs.")?;
    let job = workflow.get("jobs")?.get(job)?;
    let source = whole(job.get("outputs")?.text_at(output)?)?;
    let (id, key) = source.strip_prefix("steps.")?.split_once(".outputs.")?;
    let step = steps(job).find(|step| step.text_at("id") == Some(id))?;
    let script = step.get("run")?;
    let context = Context::default().within(workflow).within(job).within(step);
    let mut found = Vec::new();
    for call in calls(script, &context, "") {
        if let Call::Matrix(call) = call {
            found.push(call);
        }
    }
    // Prefer the calls on a line that sets this output. Otherwise all count, as branches of an `if`.
    let assignment = format!("{key}=");
    let sets_output = |call: &MatrixCall| {
        let mut words = call.line.split([' ', '"', '\'']);
        words.any(|word| word.starts_with(&assignment))
    };
    if found.iter().any(sets_output) {
        found.retain(sets_output);
    }
    let groups: Vec<_> = found.iter().flat_map(|call| call.groups.clone()).collect();
    let is_known = !found.is_empty() && !groups.concat().contains(UNKNOWN);
    let takes_all = found.iter().any(|call| call.groups.is_empty());
    is_known.then(|| Printed {
        groups: if takes_all { Vec::new() } else { groups },
        script,
        may_be_empty: found.iter().any(|call| call.may_be_empty),
    })
}
