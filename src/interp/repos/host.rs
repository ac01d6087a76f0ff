//! The members of `repository_ctx` and `module_ctx` that look at this machine or run programs on it.

use std::env::{self, consts};

use starlark::values::dict::AllocDict;

use super::files::text_of;
use super::path::{PathValue, path_of, text_of_path};
use super::with_job;
use crate::base::paths::{Slashed, as_text};
use crate::interp::builtins::Functions;
use crate::interp::text::decode;
use crate::interp::values::prelude::*;
use crate::interp::values::{Call, Getter, Object, string};
use crate::workspace::making::{Input, Job, PROGRAM_SECONDS};

pub(super) const FUNCTIONS: Functions =
    &[("execute", execute), ("getenv", getenv), ("which", which)];

/// The field `os`, with the names that Java gives systems and processors.
pub(super) fn os(heap: Heap<'_>) -> Value<'_> {
    let (name, arch) = match (consts::OS, consts::ARCH) {
        ("macos", arch) => ("mac os x", arch),
        (name, "x86_64") => (name, "amd64"),
        other => other,
    };
    let os = Object::new("repository_os")
        .with("name", string(heap, name))
        .with("arch", string(heap, arch));
    heap.alloc(os.with("environ", heap.alloc(Getter(environ))))
}

fn environ<'v>(_: Value<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let heap = eval.heap();
    // Bazel's own rules look there only for passwords and the like, which change no result.
    let may_matter = !context(eval)
        .calling_file(eval)
        .label
        .repo()
        .is_bazel_tools();
    let variables = with_job(eval, |job, workspace| {
        if may_matter {
            job.note(workspace, Input::VariableFlags);
        }
        Job::environment(workspace)
    })?;
    Ok(heap.alloc(AllocDict(
        variables
            .iter()
            .map(|(name, value)| (string(heap, name), string(heap, value))),
    )))
}

fn getenv<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [name, default] = call.bind(["name", "default?"])?;
    let name = decode(name.str()?);
    let value = with_job(eval, |job, workspace| job.variable(workspace, &name))?;
    Ok(value.map_or(default.value(), |value| string(call.heap, &value)))
}

fn which<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let program = decode(call.bind(["program"])?[0].str()?);
    if program.is_empty() || program.contains(['/', '\\']) {
        bail!("`which` needs the name of a program, and not `{program}`");
    }
    let found = with_job(eval, |job, workspace| {
        job.note(workspace, Input::VariableFlags);
        let search_path = Job::environment(workspace)?
            .remove("PATH")
            .unwrap_or_default();
        let folders = env::split_paths(&search_path).filter(|it| it.is_absolute());
        // On Windows, Bazel adds `.exe` to a name that lacks it.
        let suffix = consts::EXE_SUFFIX;
        let name = format!("{}{suffix}", program.trim_end_matches(suffix));
        Ok(folders
            .map(|it| as_text(&it).child(&name))
            .find(|it| it.is_file() && job.folder.is_executable(it)))
    })?;
    found.map_or(Ok(Value::new_none()), |path| PathValue::alloc(&path, eval))
}

fn execute<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [arguments, timeout, environment, _, folder] = call.bind([
        "arguments",
        "timeout?",
        "environment?",
        "quiet?",
        "working_directory?",
    ])?;
    let mut command = Vec::new();
    for word in arguments.list()? {
        command.push(match word.unpack_str() {
            Some(text) => decode(text).into_owned(),
            None => text_of_path(word, eval)?,
        });
    }
    let text = |value: Value| value.unpack_str().map(|it| decode(it).into_owned());
    let changes = environment
        .entries()?
        .into_iter()
        .filter_map(|(name, value)| Some((text(name)?, text(value))));
    let folder = path_of(call.heap.alloc(folder.str_or("")?), eval)?;
    let seconds = timeout
        .some()
        .map_or(Ok(PROGRAM_SECONDS), |it| it.int().map(i64::unsigned_abs))?;
    let finished = with_job(eval, |job, workspace| {
        job.execute(workspace, &command, changes.collect(), &folder, seconds)
    })?;
    let heap = call.heap;
    let result = Object::new("exec_result").with("return_code", heap.alloc(finished.status));
    Ok(heap.alloc(
        result
            .with("stdout", text_of(&finished.stdout, heap))
            .with("stderr", text_of(&finished.stderr, heap)),
    ))
}
