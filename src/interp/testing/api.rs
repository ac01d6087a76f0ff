//! The `t` that a case receives.

use std::sync::{Arc, Mutex, MutexGuard};

use super::{CaseRun, CheckRequest, Failure, Snapshot, package};
use crate::base::diagnostic::{Diagnostic, Kind, Location, Result, shorten};
use crate::base::label::{PackageId, check_name, check_package};
use crate::base::version::Version;
use crate::interp::context::Running;
use crate::interp::rules::{RuleView, run_finalizers};
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Argument, Call, Method, Native, Printer};
use crate::model::render::{quote, value_text};
use crate::model::{AttrValue, Package};

const METHODS: [(&str, Native); 6] = [
    ("check", check),
    ("equals", equals),
    ("fails", fails),
    ("package", set_package),
    ("snapshot", snapshot),
    ("target", target),
];

#[derive(Clone, Default, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(super) struct Tester(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The record of the case. Its `failure` and `wanted_version` stand even if the error is
    /// caught.
    run: CaseRun,
    has_package: bool,
    files: Vec<String>,
}

starlark_simple_value!(Tester);
shown_as!(Tester, "<test case>");

#[starlark_value(type = "test_case")]
impl<'v> StarlarkValue<'v> for Tester {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let (name, run) = METHODS.into_iter().find(|(known, _)| *known == name)?;
        Some(Method::bound(heap.alloc(self.clone()), name, run, heap))
    }

    fn dir_attr(&self) -> Vec<String> {
        METHODS.map(|(name, _)| name.to_owned()).into()
    }
}

impl Tester {
    /// The record of a case that ended with `outcome`.
    pub(super) fn finish(&self, outcome: Result<()>) -> CaseRun {
        let run = std::mem::take(&mut self.0.lock().unwrap().run);
        CaseRun {
            failure: run.failure.or(outcome.err().map(Failure::from)),
            ..run
        }
    }
}

fn state<'v>(call: &Call<'v, '_>) -> MutexGuard<'v, State> {
    let tester = Tester::from_value(call.this).expect("the method was read from a tester");
    tester.0.lock().unwrap()
}

fn place(eval: &Evaluator) -> Option<Location> {
    let call = eval.call_stack_top_location()?;
    Some(context(eval).calling_file(eval).location(call.span))
}

/// Records that an assertion failed, and gives the error that ends the case.
fn stop(call: &Call, mut failure: Failure, eval: &Evaluator) -> starlark::Error {
    if let Some(place) = place(eval) {
        failure.error = failure.error.at(place);
    }
    // A lone call is already shown by the source line.
    let frames = Some(context(eval).interpreter.frames(&eval.call_stack()))
        .filter(|frames| frames.len() > 1);
    failure.error = failure.error.called_from(frames.unwrap_or_default());
    record(call, failure)
}

/// Records a failure unless the case has one already, and gives the error of the first.
fn record(call: &Call, failure: Failure) -> starlark::Error {
    let run = &mut state(call).run;
    run.failure.get_or_insert(failure).error.clone().into()
}

/// The package as it would be if its BUILD file ended here.
fn targets_so_far(call: &Call, eval: &mut Evaluator) -> Outcome<Package> {
    run_finalizers(eval)?;
    let package = context(eval).package_for(call.function)?;
    Ok(package.to_package(context(eval).workspace()))
}

fn readable<'v>(value: Value<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<String> {
    Ok(match value.unpack_str() {
        Some(text) => value_text(
            &AttrValue::String(decode(text).into_owned()),
            &PackageId::default(),
        ),
        None => decode(&Printer::readable(value, context(eval).workspace())?).into_owned(),
    })
}

fn set_package<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [path, files, version, repo] =
        call.bind(["path?", "=files?", "=bazel_version?", "=repo?"])?;
    let workspace = context(eval).workspace();
    let so_far = targets_so_far(call, eval)?;
    let has_targets = !so_far.rules.is_empty() || package::other_names(&so_far).next().is_some();
    if std::mem::replace(&mut state(call).has_package, true) || has_targets {
        bail!("`t.package` can be called only once in a case, before any target is declared");
    }
    let path = path.some().map_or(Ok(so_far.id.path), |path| {
        path.str().map(|path| decode(path).into_owned())
    })?;
    let path = path.strip_prefix("//").unwrap_or(&path);
    let files = files.strings()?;
    check_package(path).map_err(|error| failure!("`t.package`: invalid path `{path}`: {error}"))?;
    for file in &files {
        check_name(file)
            .map_err(|error| failure!("`t.package`: invalid file name `{file}`: {error}"))?;
    }
    if let Some(version) = version.some() {
        let version = version.str()?.parse::<Version>();
        let version = version.map_err(|error| failure!("`t.package`: {error}"))?;
        let oldest = Version::OLDEST_MAJOR;
        let newest = Version::NEWEST_MAJOR;
        if !(oldest..=newest).contains(&version.major) {
            bail!("`t.package`: bzlgen knows Bazel {oldest} to {newest}, not {version}");
        }
        if version != workspace.version {
            state(call).run.wanted_version = Some(version);
            bail!("the case needs Bazel {version}");
        }
    }
    let repo = match repo.some() {
        Some(name) => workspace
            .dependent_repo(name.str()?)
            .map_err(|error| error.context("`t.package`"))?,
        None => workspace.main.clone(),
    };
    *context(eval).package_for(call.function)? =
        package::virtual_package(workspace, &repo, path, &files);
    state(call).files = files;
    Ok(Value::new_none())
}

/// Implements `t.check`. The checks need the workspace's other packages, so they run after the
/// case.
fn check<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [] = call.bind([])?;
    let package = targets_so_far(call, eval)?;
    if package.rules.is_empty() {
        bail!("`t.check` has no target to check; call it after the macro");
    }
    let mut state = state(call);
    let request = CheckRequest {
        package,
        files: state.files.clone(),
        place: place(eval),
    };
    state.run.assertions += 1;
    state.run.checks.push(request);
    Ok(Value::new_none())
}

fn snapshot<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let text = match call.bind(["value?"])?[0].given {
        Some(value) if RuleView::from_value(value).is_some() => {
            let error = failure!(
                "a view of existing rules prints without its contents, so its snapshot would never change"
            );
            let help = "use `t.snapshot()` or `t.snapshot(t.target(name))`";
            return Err(error.help(help).into());
        }
        Some(value) => readable(value, eval)?,
        None => package::text(targets_so_far(call, eval)?),
    };
    let run = &mut state(call).run;
    run.assertions += 1;
    run.snapshots.push(Snapshot {
        text,
        place: place(eval),
    });
    Ok(Value::new_none())
}

fn target<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let name = decode(call.bind(["name"])?[0].str()?);
    let name = name.strip_prefix(':').unwrap_or(&name);
    let package = targets_so_far(call, eval)?;
    let found = package.rule(name).ok_or_else(|| {
        let names: Vec<_> = package.rules.iter().map(|it| it.label.name()).collect();
        let listed = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        Diagnostic::error(format!("there is no target `{name}`"))
            .note(format!("the targets so far: {}", shorten(&listed, 400)))
            .suggest(name, names)
    })?;
    Ok(package::as_dict(found, call.heap))
}

fn equals<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [actual, expected] = call.bind(["actual", "expected"])?.map(Argument::value);
    state(call).run.assertions += 1;
    if actual.equals(expected)? {
        return Ok(Value::new_none());
    }
    let texts = (readable(expected, eval)?, readable(actual, eval)?);
    // `==` does not look inside a select or a depset.
    if texts.0 == texts.1 && (texts.0.contains("select(") || texts.0.contains("depset(")) {
        return Ok(Value::new_none());
    }
    let error = Diagnostic::error("the values differ");
    let texts = Some(texts);
    Err(stop(call, Failure { error, texts }, eval))
}

fn fails<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [function, message] = call.bind(["function", "message"])?;
    let function = function.function()?;
    let expected = decode(message.str()?);
    let context = context(eval);
    if expected.trim().is_empty() {
        bail!("`t.fails` needs a part of the message, or any mistake would pass");
    }
    state(call).run.assertions += 1;
    let earlier_package = context.package_for(call.function)?.checkpoint();
    let earlier_calls = context.calls.borrow().len();
    let (error, is_deliberate) = match eval.eval_function(function, &[], &[]) {
        Ok(_) => (run_finalizers(eval).err(), true),
        Err(error) => {
            let error = context.interpreter.explain(&error);
            let is_deliberate = error.kind() == Kind::Deliberate;
            (Some(error), is_deliberate)
        }
    };
    *context.running.borrow_mut() = Running::Package(Box::new(earlier_package()));
    context.calls.borrow_mut().truncate(earlier_calls);
    let wanted = quote(&expected);
    let Some(error) = error else {
        let message = format!("expected a failure with {wanted}, but the call succeeded");
        return Err(stop(call, Diagnostic::error(message).into(), eval));
    };
    let error = if error.kind() == Kind::Limit {
        error.note("`t.fails` does not catch a limit")
    } else if !error.message().contains(&*expected) {
        error.context(format_args!("expected a failure with {wanted}, but got"))
    } else if !is_deliberate && expected.split_whitespace().nth(1).is_none() {
        // The error for a misspelt argument quotes it, so one word would match that by accident.
        error
            .note(format!("this has {wanted} in it, but does not come from `fail()` and may be a slip in the test"))
            .help("if it is the error that you mean, give `t.fails` more than one word of it")
    } else {
        return Ok(Value::new_none());
    };
    Err(record(call, error.into()))
}
