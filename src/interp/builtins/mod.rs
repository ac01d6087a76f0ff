//! The names that Starlark code starts with, for each kind of file.

mod collections;
mod core;
mod format;
mod json;
mod methods;
mod operators;
mod strings;

use std::collections::BTreeMap;

pub(super) use json::{from_json, to_json};
pub(super) use methods::OVERRIDDEN_METHODS;
use starlark::environment::{Globals, GlobalsBuilder, LibraryExtension};
use starlark::values::none::NoneType;
use starlark::values::{FrozenHeap, FrozenValue};

use super::values::{Builtin, Namespace, Native, Opaque, Provider, depset, label, provider, select};
use super::{Loader, repo_files, rules};
use crate::schema::Builtins;

/// Names and what they run.
pub(super) type Functions = &'static [(&'static str, Native)];
type Members = BTreeMap<&'static str, FrozenValue>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Build,
    Bzl,
    /// One of bzlgen's equivalents of a standard rule set: a .bzl file that also has `builtin`.
    Equivalent,
    Workspace,
    /// MODULE.bazel and REPO.bazel.
    Module,
}

impl Scope {
    pub(super) const COUNT: usize = 5;
}

pub(super) fn globals(scope: Scope, loader: &Loader) -> Globals {
    let mut builder = GlobalsBuilder::new();
    if loader.workspace.behaviour.has_sets {
        LibraryExtension::SetType.add(&mut builder);
    }
    builder.set("None", NoneType);
    builder.set("True", true);
    builder.set("False", false);
    let heap = builder.frozen_heap();
    let mut members = Members::new();
    for table in [core::FUNCTIONS, collections::FUNCTIONS, operators::HOOKS] {
        members.extend(functions(heap, table, None));
    }
    if scope != Scope::Module {
        members.extend(functions(heap, &[("depset", depset), ("select", select)], None));
        members.insert("json", namespace(heap, "json", functions(heap, json::JSON, Some("json"))));
        members.insert("proto", namespace(heap, "proto", functions(heap, json::PROTO, Some("proto"))));
    }
    match scope {
        Scope::Build => {
            members.extend(native(heap, loader).into_iter().chain(functions(heap, rules::BUILD_ONLY, None)));
        }
        Scope::Bzl | Scope::Equivalent => members.extend(of_bzl_files(heap, scope, loader)),
        Scope::Workspace => {
            members.extend(native(heap, loader).into_iter().chain(functions(heap, &[("Label", label)], None)));
        }
        Scope::Module => members.extend(functions(heap, repo_files::MODULE_FUNCTIONS, None)),
    }
    for (name, value) in members {
        builder.set(name, value);
    }
    builder.build()
}

fn of_bzl_files(heap: &FrozenHeap, scope: Scope, loader: &Loader) -> Members {
    let builtins = Builtins::of(loader.workspace.version);
    let mut members = recorded_globals(heap, builtins);
    let mut native = native(heap, loader);
    native.insert("legacy_globals", namespace(heap, "struct", members.clone()));
    members.insert("native", namespace(heap, "struct", native));
    members.insert("struct", heap.alloc(Provider::of_structs()));
    members.insert("repository_rule", heap.alloc(Opaque::new("repository_rule", "builtin_function_or_method")));
    // Bazel shows it only to rules_python, so no recording has it.
    members.insert("py_internal", heap.alloc(Opaque::new("py_internal", "struct")));
    members.insert("attr", namespace(heap, "attr", rules::attr_functions(heap, &loader.workspace.behaviour)));
    members.extend(functions(
        heap,
        &[("Label", label), ("provider", provider), ("rule", rules::rule), ("visibility", rules::visibility)],
        None,
    ));
    if loader.workspace.behaviour.has_symbolic_macros {
        members.extend(functions(heap, &[("macro", rules::symbolic_macro)], None));
    }
    if scope == Scope::Equivalent {
        let builtins = builtins.with_language_rules();
        let mut builtin = recorded_globals(heap, builtins);
        builtin.extend(builtins.rule_names().map(|kind| (kind, heap.alloc(rules::native_rule(kind, builtins, true)))));
        members.insert("builtin", namespace(heap, "struct", builtin));
    }
    members
}

fn recorded_globals(heap: &FrozenHeap, builtins: Builtins) -> Members {
    let mut members = Members::new();
    for global in builtins.globals() {
        let is_none = global.type_name == "NoneType";
        members.entry(global.name).or_insert_with(|| {
            if is_none { FrozenValue::new_none() } else { heap.alloc(Opaque::recorded(global, builtins)) }
        });
    }
    members
}

/// What BUILD files have as globals and .bzl files under `native`.
fn native(heap: &FrozenHeap, loader: &Loader) -> Members {
    let version = loader.workspace.version;
    let builtins = Builtins::of(version);
    let builtins =
        if loader.workspace.behaviour.has_language_rules { builtins.with_language_rules() } else { builtins };
    let mut members: Members =
        builtins.rule_names().map(|kind| (kind, heap.alloc(rules::native_rule(kind, builtins, false)))).collect();
    members.extend(functions(heap, rules::NATIVE_FUNCTIONS, Some("native")));
    if !loader.workspace.behaviour.has_symbolic_macros {
        members.remove("package_default_visibility");
    }
    if loader.reads_workspace_file {
        members.extend(functions(heap, repo_files::WORKSPACE_FUNCTIONS, Some("native")));
        members.insert("bazel_version", heap.alloc(version.release()));
    }
    members
}

fn functions(heap: &FrozenHeap, table: Functions, owner: Option<&'static str>) -> Members {
    table.iter().map(|&(name, run)| (name, heap.alloc(Builtin { name, run, owner }))).collect()
}

fn namespace(heap: &FrozenHeap, type_name: &'static str, members: Members) -> FrozenValue {
    heap.alloc(Namespace { type_name, members })
}
