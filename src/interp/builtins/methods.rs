//! The methods that Bazel has and starlark-rust lacks, or has differently. The rewrite sends each
//! use here.

use starlark::values::dict::{DictMut, DictRef};
use starlark::values::list::ListRef;

use super::compare::key_in;
use super::{collections, format, json, operators, strings};
use crate::base::version::Behaviour;
use crate::interp::assumed::assume;
use crate::interp::values::prelude::*;
use crate::interp::values::{
    Argument, Call, Depset, Getter, LabelValue, Method, Namespace, Native, Opaque, Printer,
    type_name,
};
use crate::model::{Assumption, Builtins};
use crate::workspace::Precision;

#[rustfmt::skip]
pub(crate) const OVERRIDDEN_METHODS: [&str; 38] = [
    "bazel_version", "capitalize", "clear", "codepoints", "count", "elems", "endswith", "environ", "exists", "find",
    "format", "get", "index", "is_dir", "isspace", "join", "lstrip", "modules", "pop", "realpath", "replace",
    "repo_name", "rfind", "rindex", "rsplit", "rstrip", "setdefault", "split", "splitlines", "startswith", "strip",
    "title", "to_json", "to_list", "to_proto", "update", "workspace_name", "workspace_root",
];
const STRUCT_METHODS: [&str; 2] = ["to_json", "to_proto"];

fn overridden(value: Value<'_>, name: &str) -> Option<Native> {
    let kind = if value.unpack_str().is_some() {
        "string"
    } else {
        value.get_type()
    };
    Some(match (kind, name) {
        ("string", "capitalize") => strings::capitalize,
        ("string", "isspace") => strings::isspace,
        ("string", "count") => strings::count,
        ("string", "elems") => strings::elems,
        ("string", "startswith" | "endswith") => strings::has_affix,
        ("string", "find" | "rfind" | "index" | "rindex") => strings::find,
        ("string", "format") => format::braces,
        ("string", "join") => strings::join,
        ("string", "strip" | "lstrip" | "rstrip") => strings::strip,
        ("string", "replace") => strings::replace,
        ("string", "split" | "rsplit") => strings::split,
        ("string", "splitlines") => strings::splitlines,
        ("dict", "get" | "setdefault" | "pop") => dict_lookup,
        ("string", "title") => strings::title,
        ("dict" | "list", "clear") => clear,
        ("dict", "update") => collections::update,
        ("list", "index") => list_index,
        ("list", "pop") => list_pop,
        ("depset", "to_list") => to_list,
        _ => return None,
    })
}

pub(super) fn hook<'v>(
    call: &Call<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    let [value, index] = call.arguments.positional(call.heap)?;
    let name = OVERRIDDEN_METHODS.get(operators::index(index));
    let name = name.copied().unwrap_or("");
    match overridden(value, name) {
        Some(run) => Ok(Method::bound(value, name, run, call.heap)),
        None => read(value, name, eval),
    }
}

/// Looks up a member for `hasattr` and `getattr`, by which code tells one Bazel from another.
pub(super) fn probe<'v>(
    value: Value<'v>,
    name: &str,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Option<Value<'v>>> {
    let workspace = context(eval).workspace();
    if workspace.precision < Precision::Series
        && let Some(member) = versioned_member(value, name)
    {
        assume(&Assumption::Version(member.into()));
    }
    find(value, name, eval)
        .map(|member| computed(member, value, eval))
        .transpose()
}

fn computed<'v>(
    member: Value<'v>,
    owner: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    Getter::from_value(member).map_or(Ok(member), |getter| getter.0(owner, eval))
}

/// The path of a member, such as `native.foo`, if `value` is one of Bazel's modules and only some
/// versions have `name` there.
fn versioned_member(value: Value, name: &str) -> Option<String> {
    let module = match Namespace::from_value(value) {
        Some(namespace) => namespace.name,
        None => &Opaque::from_value(value)?.path,
    };
    let has = |builtins: Builtins| {
        let global = builtins.global(module);
        global.is_some_and(|global| global.members().any(|(known, _)| known == name))
    };
    let [first, rest @ ..] = Builtins::ALL.map(has);
    rest.contains(&!first).then(|| format!("{module}.{name}"))
}

/// Evaluates `value.name`, if there is such a member.
fn find<'v>(value: Value<'v>, name: &str, eval: &Evaluator<'v, '_, '_>) -> Option<Value<'v>> {
    let heap = eval.heap();
    let known = OVERRIDDEN_METHODS.iter().find(|known| **known == name);
    if let Some((name, run)) = known.zip(overridden(value, name)) {
        return Some(Method::bound(value, name, run, heap));
    }
    if let Some(label) = LabelValue::from_value(value).filter(|_| name == "workspace_root") {
        return label.root(context(eval).behaviour(), heap);
    }
    let member = value.get_attr(name, heap).ok().flatten();
    let member = member.filter(|_| (value.get_type(), name) != ("string", "codepoints"));
    member.or_else(|| {
        let name = known.filter(|name| {
            STRUCT_METHODS.contains(name) && has_struct_methods(value, context(eval).behaviour())
        })?;
        Some(Method::bound(value, name, json::struct_method, heap))
    })
}

/// Evaluates `value.name`, with Bazel's methods in place of starlark-rust's.
pub(super) fn read<'v>(
    value: Value<'v>,
    name: &str,
    eval: &Evaluator<'v, '_, '_>,
) -> Outcome<Value<'v>> {
    if let Some(member) = find(value, name, eval) {
        return computed(member, value, eval);
    }
    if let Some(repo) = LabelValue::from_value(value).and_then(|it| it.0.repo().undeclared()) {
        bail!("this label has no `{name}`, since the module does not declare @{repo}");
    }
    let kind = type_name(value);
    let error = failure!("a value of type {kind} has no field or method `{name}`");
    let known = names(value, context(eval).behaviour());
    Err(error.suggest(name, known).into())
}

fn has_struct_methods(value: Value<'_>, behaviour: &Behaviour) -> bool {
    behaviour.structs_have_to_json
        && type_name(value) == "struct"
        && Opaque::from_value(value).is_none()
}

/// What `dir()` lists.
pub(super) fn names(value: Value<'_>, behaviour: &Behaviour) -> Vec<String> {
    let mut names = value.dir_attr();
    match value.get_type() {
        "string" => names.retain(|name| name != "codepoints"),
        "depset" => names.push("to_list".to_owned()),
        _ if has_struct_methods(value, behaviour) => {
            names.extend(STRUCT_METHODS.map(str::to_owned));
        }
        _ => {}
    }
    names.sort();
    names.dedup();
    names
}

/// `get`, `setdefault` and `pop`.
fn dict_lookup<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [key, default] = call.bind(["/key", "default?"])?;
    let held = DictRef::from_value(call.this).map(|dict| key_in(&dict, key.value()));
    let hashed = held.unwrap_or(key.value()).get_hashed()?;
    let found = DictRef::from_value(call.this).and_then(|dict| dict.get_hashed(hashed));
    let result = found.unwrap_or(default.value());
    let entries = || DictMut::from_value(call.this);
    match call.function {
        "setdefault" => _ = entries()?.aref.insert_hashed(hashed, result),
        "pop" if found.or(default.given).is_none() => {
            let key = Printer::repr_of(key.value(), context(eval).workspace())?;
            bail!("the dict has no key {key}");
        }
        "pop" => _ = entries()?.aref.remove_hashed(hashed),
        _ => {}
    }
    Ok(result)
}

fn list_index<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let context = context(eval);
    let parameters = if context.behaviour().list_index_takes_names {
        ["/x", "start?", "end?"]
    } else {
        ["/x", "/start?", "/end?"]
    };
    let [wanted, start, end] = call.bind(parameters)?;
    let items = ListRef::from_value(call.this).map_or(&[][..], ListRef::content);
    for index in strings::bounds(items.len(), start, end)? {
        if items[index].equals(wanted.value())? {
            return Ok(call.heap.alloc(index));
        }
    }
    let wanted = Printer::repr_of(wanted.value(), context.workspace())?;
    bail!("the list does not hold {wanted}")
}

fn list_pop<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    let [index] = call.bind(["/i?"])?;
    let index = index.some().map_or(Ok(-1), Argument::int)?;
    let length = i64::from(call.this.length()?);
    if !(-length..length).contains(&index) {
        bail!("cannot pop item {index} of a list of {length}");
    }
    let pop = call.this.get_attr_error("pop", call.heap)?;
    eval.eval_function(pop, &[call.heap.alloc(index.rem_euclid(length))], &[])
}

/// Calls starlark-rust's `clear`. This wrapper only makes the method print with its owner's type.
fn clear<'v>(call: &Call<'v, '_>, eval: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.bind([])?;
    eval.eval_function(call.this.get_attr_error("clear", call.heap)?, &[], &[])
}

fn to_list<'v>(call: &Call<'v, '_>, _: &mut Evaluator<'v, '_, '_>) -> Outcome<Value<'v>> {
    call.bind([])?;
    let items = Depset::from_value(call.this).map_or(Ok(Vec::new()), Depset::to_list)?;
    Ok(call.heap.alloc(items))
}
