//! `Label`.

use std::cmp::Ordering;
use std::fmt;

use starlark::collections::StarlarkHasher;

use super::prelude::*;
use super::{Call, Method, Native, string, type_name};
use crate::base::label::{Label, check_name};
use crate::base::version::Behaviour;
use crate::interp::labels::Labels;
use crate::interp::text::{decode, encode};
use crate::workspace::Workspace;

const MEMBERS: [&str; 7] = [
    "name",
    "package",
    "relative",
    "repo_name",
    "same_package_label",
    "workspace_name",
    "workspace_root",
];

#[derive(Clone, Debug, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct LabelValue(pub(crate) Label);

starlark_simple_value!(LabelValue);

/// The builtin `Label()`, which reads a label where the call is written.
pub(crate) fn label<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [input] = call.bind(["input"])?;
    let context = context(eval);
    (context.constants).label(input.value(), context.calling_file(eval), eval)
}

impl LabelValue {
    /// Parses a string into a `Label`. A `Label` is returned as it is.
    pub(in crate::interp) fn read<'v>(
        input: Value<'v>,
        labels: &Labels,
        heap: Heap<'v>,
    ) -> Outcome<Value<'v>> {
        match input.unpack_str() {
            Some(text) => Ok(heap.alloc(Self(labels.parse(text)?))),
            None if Self::from_value(input).is_some() => Ok(input),
            None => bail!(
                "a label must be a string or a Label, not {}",
                type_name(input)
            ),
        }
    }

    /// The field `workspace_root`, which depends on a flag.
    pub(crate) fn root<'v>(&self, behaviour: &Behaviour, heap: Heap<'v>) -> Option<Value<'v>> {
        let path = match self.0.repo() {
            repo if repo.is_main() => String::new(),
            repo if repo.undeclared().is_some() => return None,
            repo => format!("{}/{}", behaviour.external_folder, repo.canonical()),
        };
        Some(string(heap, &path))
    }

    /// What `str()` gives.
    pub(crate) fn text(&self, workspace: &Workspace) -> String {
        let at = if workspace.bzlmod { "@@" } else { "@" };
        encode(&[at, self.0.repo().canonical(), self.0.within_repo()].concat()).into_owned()
    }
}

impl fmt::Display for LabelValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Label(\"{}\")", encode(&self.0.canonical_text()))
    }
}

#[starlark_value(type = "Label")]
impl<'v> StarlarkValue<'v> for LabelValue {
    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        let method =
            |name, run: Native| Some(Method::bound(heap.alloc(self.clone()), name, run, heap));
        let repo = self.0.repo();
        match name {
            "name" => Some(string(heap, self.0.name())),
            "package" => Some(string(heap, self.0.package())),
            "relative" => method("relative", relative),
            "same_package_label" => method("same_package_label", same_package_label),
            _ if repo.undeclared().is_some() => None,
            "repo_name" | "workspace_name" => Some(string(heap, repo.canonical())),
            _ => None,
        }
    }

    fn dir_attr(&self) -> Vec<String> {
        MEMBERS.map(str::to_owned).into()
    }

    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Ok(LabelValue::from_value(other).is_some_and(|other| other.0 == self.0))
    }

    fn compare(&self, other: Value<'v>) -> Outcome<Ordering> {
        match LabelValue::from_value(other) {
            Some(other) => Ok(self.0.cmp(&other.0)),
            None => bail!("a Label cannot be compared with {}", type_name(other)),
        }
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> Outcome<()> {
        std::hash::Hash::hash(&self.0, hasher);
        Ok(())
    }
}

fn receiver<'v>(call: &Call<'v, '_>) -> &'v Label {
    let label = LabelValue::from_value(call.this);
    &label.expect("the method was read from a label").0
}

fn relative<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [text] = call.bind(["/relName"])?;
    let base = receiver(call);
    let text = text.str()?;
    let context = context(eval);
    let file = context.calling_file(eval);
    let mut labels = context.labels_of(&file);
    labels.package = base.package();
    let mut label = labels.parse(text)?;
    if !text.starts_with('@') {
        label = label.with_repo(base.repo());
    }
    Ok(call.heap.alloc(LabelValue(label)))
}

fn same_package_label<'v>(
    call: &Call<'v, '_>,
    _: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [name] = call.bind(["/target_name"])?;
    let name = decode(name.str()?);
    check_name(&name).map_err(|error| failure!("invalid target name `{name}`: {error}"))?;
    let label = receiver(call).package_id().label(&name);
    Ok(call.heap.alloc(LabelValue(label)))
}
