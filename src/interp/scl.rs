//! What a .scl file may not do, although a .bzl file may.

use starlark::syntax::AstModule;

use super::dialect::{Source, literals};
use super::index;
use crate::base::diagnostic::{Diagnostic, Result};

/// The names of the Starlark language itself, and the two of Bazel's that a .scl file has.
#[rustfmt::skip]
const NAMES: [&str; 32] = [
    "False", "None", "True", "abs", "all", "any", "bool", "dict", "dir", "enumerate", "fail", "float", "getattr",
    "hasattr", "hash", "int", "len", "list", "max", "min", "print", "range", "repr", "reversed", "set", "sorted",
    "str", "struct", "tuple", "type", "visibility", "zip",
];

pub(super) fn check(source: &Source, ast: &AstModule) -> Result<()> {
    let bound = index::bound_globals(ast);
    for read in index::global_reads(ast) {
        let name = read.global;
        // The rewrite adds names of its own, which the author's text does not have there.
        let is_written = source.text[source.original(read.span)] == *name.as_bytes();
        if is_written && !bound.contains(name) && !NAMES.contains(&name) {
            let error = Diagnostic::error(format!("name `{name}` is not defined in a .scl file"));
            return Err(error.at(source.location(read.span)));
        }
    }
    for load in ast.loads() {
        if !load.module_id.starts_with("//") || !load.module_id.ends_with(".scl") {
            let error = Diagnostic::error(
                "a .scl file may load only .scl files, by labels that start with `//`",
            );
            return Err(error.at(source.location(load.span.span)));
        }
    }
    if literals(&source.text).iter().any(|it| !it.is_ascii()) {
        let message = format!(
            "{} has a string that is not ASCII, which no .scl file may",
            source.name
        );
        return Err(Diagnostic::error(message));
    }
    Ok(())
}
