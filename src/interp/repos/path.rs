//! The type `path`.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use starlark::collections::StarlarkHasher;
use starlark::values::list::AllocList;

use super::with_job;
use crate::base::paths::{Slashed, normalised};
use crate::base::tree::Kind;
use crate::interp::text::{decode, encode};
use crate::interp::values::prelude::*;
use crate::interp::values::{
    Argument, Call, Getter, LabelValue, Method, Native, string, type_name,
};
use crate::workspace::making::{SeenPaths, Sight};

const MEMBERS: [&str; 7] = [
    "basename",
    "dirname",
    "exists",
    "get_child",
    "is_dir",
    "readdir",
    "realpath",
];

#[derive(Clone, Debug, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct PathValue {
    /// The path is absolute and normalised.
    path: Utf8PathBuf,
    seen: SeenPaths,
}

starlark_simple_value!(PathValue);

/// The path that a string, a `Label` or a `path` stands for. A string starts at the job's folder.
pub(super) fn path_of(value: Value, eval: &Evaluator) -> Outcome<Utf8PathBuf> {
    if let Some(path) = PathValue::from_value(value) {
        return Ok(path.path.clone());
    }
    match (value.unpack_str(), LabelValue::from_value(value)) {
        (Some(text), _) => with_job(eval, |job, _| {
            Ok(normalised(job.folder.root.child(&*decode(text))))
        }),
        (_, Some(label)) => with_job(eval, |job, workspace| job.path_of(workspace, &label.0)),
        _ => bail!(
            "expected a string, a Label or a path, but got {}",
            type_name(value)
        ),
    }
}

/// The whole text of the path that a `Label` or a `path` stands for.
pub(super) fn text_of_path(value: Value, eval: &Evaluator) -> Outcome<String> {
    let path = path_of(value, eval)?;
    with_job(eval, |job, _| {
        Ok(job
            .seen_paths
            .lock()
            .unwrap()
            .insert((path.clone(), Sight::Whole)))
    })?;
    Ok(path.into_string())
}

/// Whether a `watch` argument asks to note a path outside all repositories.
pub(super) fn watches(watch: Argument) -> Outcome<bool> {
    match watch.str_or("auto")? {
        "yes" | "auto" => Ok(true),
        "no" => Ok(false),
        _ => Err(watch.mismatch("\"yes\", \"no\" or \"auto\"")),
    }
}

impl PathValue {
    pub(super) fn alloc<'v>(path: &Utf8Path, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
        let seen = with_job(eval, |job, _| Ok(job.seen_paths.clone()))?;
        Ok(eval.heap().alloc(Self {
            path: path.to_owned(),
            seen,
        }))
    }

    /// What `str()` gives.
    pub(crate) fn text(&self) -> String {
        encode(self.look(Sight::Whole).as_str()).into_owned()
    }

    fn look(&self, sight: Sight) -> &Utf8Path {
        self.seen.lock().unwrap().insert((self.path.clone(), sight));
        &self.path
    }
}

impl fmt::Display for PathValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.text())
    }
}

fn kind(this: Value, eval: &Evaluator) -> Outcome<Option<Kind>> {
    let path = path_of(this, eval)?;
    with_job(eval, |job, workspace| job.kind(workspace, &path))
}

#[starlark_value(type = "path")]
impl<'v> StarlarkValue<'v> for PathValue {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let method = |name, run: Native| Method::bound(heap.alloc(self.clone()), name, run, heap);
        Some(match name {
            "basename" => string(heap, self.look(Sight::End).file_name().unwrap_or("")),
            "dirname" => self
                .look(Sight::End)
                .parent()
                .map_or(Value::new_none(), |path| {
                    heap.alloc(Self {
                        path: path.to_owned(),
                        ..self.clone()
                    })
                }),
            "exists" => heap.alloc(Getter(|this, eval| {
                Ok(Value::new_bool(kind(this, eval)?.is_some()))
            })),
            "is_dir" => heap.alloc(Getter(|this, eval| {
                Ok(Value::new_bool(
                    kind(this, eval)?.is_some_and(|it| it != Kind::File),
                ))
            })),
            "realpath" => heap.alloc(Getter(real_path)),
            "get_child" => method("get_child", get_child),
            "readdir" => method("readdir", read_folder),
            _ => return None,
        })
    }

    fn dir_attr(&self) -> Vec<String> {
        MEMBERS.map(str::to_owned).into()
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Ok(Self::from_value(other).is_some_and(|other| other.path == self.path))
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        std::hash::Hash::hash(&self.path, hasher);
        Ok(())
    }
}

fn real_path<'v>(this: Value<'v>, eval: &Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let path = path_of(this, eval)?;
    PathValue::alloc(
        &with_job(eval, |job, workspace| job.real_path(workspace, &path))?,
        eval,
    )
}

fn get_child<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let mut path = path_of(call.this, eval)?;
    for part in call.positional()? {
        let Some(part) = part.unpack_str() else {
            bail!("`get_child` takes strings, not {}", type_name(part));
        };
        if part.split('/').any(|name| name == "..") {
            text_of_path(call.this, eval)?;
        }
        path = path.child(&*decode(part));
    }
    PathValue::alloc(&normalised(path), eval)
}

fn read_folder<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let watches = watches(call.bind(["=watch?"])?[0])?;
    let path = path_of(call.this, eval)?;
    let names = with_job(eval, |job, workspace| job.list(workspace, &path, watches))?;
    let children = names
        .iter()
        .map(|name| PathValue::alloc(&path.child(name), eval));
    Ok(call
        .heap
        .alloc(AllocList(children.collect::<Outcome<Vec<_>>>()?)))
}
