//! The methods of `repository_ctx` and `module_ctx` that read and write files.

use super::path::{PathValue, path_of, watches};
use super::{ignore, with_job};
use crate::interp::builtins::Functions;
use crate::interp::text::{byte_to_char, bytes};
use crate::interp::values::Call;
use crate::interp::values::prelude::*;
use crate::workspace::making::Input;

pub(super) const OF_BOTH: Functions = &[
    ("file", file),
    ("path", |call, eval| {
        PathValue::alloc(&path_of(call.bind(["path"])?[0].value(), eval)?, eval)
    }),
    ("read", read),
    ("report_progress", ignore),
    ("watch", watch),
];

pub(super) const OF_RULES: Functions = &[
    ("delete", delete),
    ("patch", apply_patch),
    ("rename", rename),
    ("symlink", symlink),
    ("template", template),
    ("watch_tree", watch),
];

/// Bytes as a Starlark string.
pub(super) fn text_of<'v>(bytes: &[u8], heap: Heap<'v>) -> Value<'v> {
    heap.alloc(bytes.iter().copied().map(byte_to_char).collect::<String>())
}

fn file<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [path, content, is_executable, legacy_utf8] =
        call.bind(["path", "content?", "executable?", "legacy_utf8?"])?;
    let path = path_of(path.value(), eval)?;
    let mut content = bytes(content.str_or("")?);
    // Bazel 7 takes each byte for a character, and encodes that again.
    if context(eval).behaviour().text_is_latin_1 && legacy_utf8.bool_or(true)? {
        content = content
            .into_iter()
            .map(char::from)
            .collect::<String>()
            .into_bytes();
    }
    let is_executable = is_executable.bool_or(true)?;
    with_job(eval, |job, _| {
        job.folder.write(&path, &content[..], is_executable)
    })?;
    Ok(Value::new_none())
}

fn read<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [path, watch] = call.bind(["path", "=watch?"])?;
    let path = path_of(path.value(), eval)?;
    let watches = watches(watch)?;
    let bytes = with_job(eval, |job, workspace| job.read(workspace, &path, watches))?;
    Ok(text_of(&bytes, call.heap))
}

/// Implements `watch` and `watch_tree`.
fn watch<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let path = path_of(call.bind(["path", "=exclude?"])?[0].value(), eval)?;
    let ask = if call.function == "watch" {
        Input::Contents
    } else {
        Input::Tree
    };
    with_job(eval, |job, workspace| job.watch(workspace, &path, ask))?;
    Ok(Value::new_none())
}

fn delete<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let path = path_of(call.bind(["path"])?[0].value(), eval)?;
    Ok(Value::new_bool(with_job(eval, |job, _| {
        job.folder.remove(&path)
    })?))
}

fn rename<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [from, to] = call.bind(["src", "dst"])?;
    let from = path_of(from.value(), eval)?;
    let to = path_of(to.value(), eval)?;
    with_job(eval, |job, _| job.rename(&from, &to))?;
    Ok(Value::new_none())
}

fn symlink<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [target, link] = call.bind(["target", "link_name"])?;
    let target = path_of(target.value(), eval)?;
    let link = path_of(link.value(), eval)?;
    with_job(eval, |job, _| job.link(&link, &target))?;
    Ok(Value::new_none())
}

fn template<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [path, template, substitutions, is_executable, watch] = call.bind([
        "path",
        "template",
        "substitutions?",
        "executable?",
        "=watch_template?",
    ])?;
    let path = path_of(path.value(), eval)?;
    let template = path_of(template.value(), eval)?;
    let watches = watches(watch)?;
    let original = with_job(eval, |job, workspace| {
        job.read(workspace, &template, watches)
    })?;
    let mut text: String = original.into_iter().map(byte_to_char).collect();
    let most = context(eval).limits().size;
    for (old, new) in substitutions.entries()? {
        let Some((old, new)) = old.unpack_str().zip(new.unpack_str()) else {
            return Err(substitutions.mismatch("a dict of strings"));
        };
        if text.matches(old).count().saturating_mul(new.len()) > most {
            return Err(
                crate::base::limits::exceeded("a template grows too long", "size", most).into(),
            );
        }
        text = text.replace(old, new);
    }
    let is_executable = is_executable.bool_or(true)?;
    with_job(eval, |job, _| {
        job.folder.write(&path, &bytes(&text)[..], is_executable)
    })?;
    Ok(Value::new_none())
}

fn apply_patch<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [file, strip, watch] = call.bind(["patch_file", "strip?", "=watch_patch?"])?;
    let file = path_of(file.value(), eval)?;
    let strip = strip.int_or(0)?.try_into().unwrap_or(0);
    let watches = watches(watch)?;
    with_job(eval, |job, workspace| {
        let bytes = job.read(workspace, &file, watches)?;
        job.patch(
            workspace,
            file.file_name().unwrap_or_default(),
            &bytes,
            strip,
        )
    })?;
    Ok(Value::new_none())
}
