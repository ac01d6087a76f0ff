//! The names that Starlark code starts with, for each kind of file.

mod collections;
mod compare;
mod core;
mod format;
mod instruments;
mod json;
mod methods;
mod operators;
mod pieces;
mod strings;

use std::collections::BTreeMap;

pub(super) use json::{from_json, to_json};
pub(super) use methods::OVERRIDDEN_METHODS;
use starlark::environment::{Globals, GlobalsBuilder};
use starlark::values::none::NoneType;
use starlark::values::{FrozenHeap, FrozenValue};

use super::autoload::AutoloadedRule;
use super::dialect::FileKind;
use super::values::{
    Builtin, Facts, Getter, Namespace, Native, Provider, depset, label, provider, select, set,
};
use super::{Interpreter, Purpose, repos, rules};
use crate::model::{Base, Builtins, Global};
use crate::workspace::{Environment, Workspace};

/// A table of builtin functions by name.
pub(super) type Functions = &'static [(&'static str, Native)];
type Members = BTreeMap<&'static str, FrozenValue>;

/// The modules that bzlgen implements itself. They are recorded only for their members' names.
const OWN_MODULES: [&str; 2] = ["attr", "native"];

pub(super) fn globals(
    kind: FileKind,
    environment: Environment,
    interpreter: &Interpreter,
) -> Globals {
    let mut builder = GlobalsBuilder::new();
    builder.set("None", NoneType);
    builder.set("True", true);
    builder.set("False", false);
    let maker = Maker {
        heap: builder.frozen_heap(),
        workspace: interpreter.workspace,
        builtins: Builtins::of(interpreter.workspace.version),
        purpose: interpreter.options.purpose,
        environment,
    };
    for (name, value) in maker.globals(kind) {
        builder.set(name, value);
    }
    builder.build()
}

struct Maker<'a> {
    heap: &'a FrozenHeap,
    workspace: &'a Workspace,
    builtins: Builtins,
    purpose: Purpose,
    environment: Environment,
}

impl Maker<'_> {
    fn globals(&self, kind: FileKind) -> Members {
        let universal = [core::FUNCTIONS, collections::FUNCTIONS];
        let hooks = [
            compare::HOOKS,
            instruments::HOOKS,
            operators::HOOKS,
            pieces::HOOKS,
        ];
        let mut members = Members::new();
        for table in universal.into_iter().chain(hooks) {
            members.extend(self.functions(table));
        }
        if self.workspace.behaviour.has_sets {
            members.extend(self.functions(&[("set", set)]));
        }
        if kind != FileKind::Module {
            members.extend(self.functions(&[("depset", depset), ("select", select)]));
            for (name, table) in [("json", json::JSON), ("proto", json::PROTO)] {
                let methods = self.methods(table, Some(name));
                members.extend([self.namespace(name, name, methods)]);
            }
        }
        members.extend(match kind {
            FileKind::Build => {
                // A rule set's own BUILD files keep the rules that its .bzl files lose.
                let mut native = self.native(|kind| {
                    self.environment == Environment::Autoloading && self.is_hidden(kind)
                });
                native.extend(self.functions(rules::BUILD_ONLY));
                native
            }
            FileKind::Workspace => {
                let mut native = self.native(|_| false);
                native.extend(self.functions(&[("Label", label)]));
                let root = super::text::encode(self.workspace.root.as_str());
                native.insert("__workspace_dir__", self.heap.alloc(&*root));
                native
            }
            FileKind::Bzl | FileKind::Equivalent | FileKind::Stub | FileKind::Call => {
                self.of_bzl_files()
            }
            FileKind::Module => self.functions(repos::MODULE_FUNCTIONS),
        });
        if kind == FileKind::Stub {
            members.extend(self.functions(&[("unexpanded_rule", rules::unexpanded_rule)]));
        }
        if kind == FileKind::Equivalent {
            members.extend([self.namespace("builtin", "struct", self.of_equivalents())]);
        }
        members
    }

    fn is_hidden(&self, name: &str) -> bool {
        self.workspace.hides_builtin(name, self.environment)
    }

    fn of_bzl_files(&self) -> Members {
        let behaviour = &self.workspace.behaviour;
        let mut members = self.recorded_globals(self.builtins);
        members.retain(|name, _| !self.is_hidden(name));
        let mut native = self.native(|kind| self.is_hidden(kind));
        if self.environment == Environment::Exempt || !self.workspace.has_autoloads() {
            let mut legacy = members.clone();
            legacy.retain(|name, _| self.builtins.autoloads().any(|it| it.name == *name));
            native.extend([self.namespace("legacy_globals", "struct", legacy)]);
        }
        members.extend([self.namespace("native", "struct", native)]);
        members.insert("struct", self.heap.alloc(Provider::of_structs()));
        members.extend([self.namespace(
            "attr",
            "attr",
            rules::attr_functions(self.heap, behaviour),
        )]);
        members.extend(self.functions(&[
            ("Label", label),
            ("provider", provider),
            ("rule", rules::rule),
            ("visibility", rules::visibility),
        ]));
        if behaviour.has_symbolic_macros {
            members.extend(self.functions(&[("macro", rules::symbolic_macro)]));
        }
        if self.builtins.has_base(Base::Materializer) {
            members.extend(self.functions(&[("materializer_rule", rules::materializer_rule)]));
        }
        members
    }

    /// The members of `builtin`, which equivalents use: each rule and global as Bazel last had it.
    fn of_equivalents(&self) -> Members {
        let mut members = Members::new();
        for builtins in self.builtins.and_older() {
            for (name, value) in self.recorded_globals(builtins) {
                // Bazel 9 keeps the names of providers, and a few members of their modules.
                if !value.is_none() && (builtins != Builtins::ALL[2]) {
                    members.entry(name).or_insert(value);
                }
            }
            for kind in builtins.rule_names() {
                members.entry(kind).or_insert_with(|| {
                    self.heap.alloc(rules::equivalent_rule(kind, self.builtins))
                });
            }
        }
        members
    }

    fn recorded_globals(&self, builtins: Builtins) -> Members {
        let facts = Facts {
            builtins,
            reported_flags: self.workspace.flags.reported.as_slice().into(),
        };
        let value = |name: &str| match builtins.global(name) {
            Some(Global::Object { type_name, .. }) => self
                .heap
                .alloc(facts.opaque(name.to_owned(), Some(type_name))),
            _ => FrozenValue::new_none(),
        };
        let names = builtins
            .global_names()
            .filter(|name| !OWN_MODULES.contains(name));
        names.map(|name| (name, value(name))).collect()
    }

    /// What BUILD files have as globals and .bzl files under `native`.
    fn native(&self, is_hidden: impl Fn(&str) -> bool) -> Members {
        let mut members = self.methods(rules::NATIVE_FUNCTIONS, Some("native"));
        let recorded = self.builtins.global("native").into_iter();
        let recorded: Vec<_> = recorded.flat_map(Global::members).collect();
        members.retain(|name, _| recorded.iter().any(|(known, _)| known == name));
        for kind in self.builtins.rule_names().filter(|kind| !is_hidden(kind)) {
            let rule = rules::native_rule(kind, self.builtins);
            members.insert(kind, self.heap.alloc(rule));
        }
        let autoloads = self.workspace.autoloaded(self.environment);
        for autoload in autoloads.filter(|it| it.is_rule) {
            let rule = AutoloadedRule::new(autoload);
            members.insert(autoload.name, self.heap.alloc(rule));
        }
        if self.purpose == Purpose::Repositories {
            members.extend(self.methods(repos::WORKSPACE_FUNCTIONS, Some("native")));
            members.insert(
                "bazel_version",
                self.heap.alloc(Getter(repos::bazel_version)),
            );
        }
        members
    }

    fn functions(&self, table: Functions) -> Members {
        self.methods(table, None)
    }

    fn methods(&self, table: Functions, owner: Option<&'static str>) -> Members {
        let builtin = |&(name, run)| (name, self.heap.alloc(Builtin { name, run, owner }));
        table.iter().map(builtin).collect()
    }

    /// A namespace, as an entry of `Members`.
    fn namespace(
        &self,
        name: &'static str,
        type_name: &'static str,
        members: Members,
    ) -> (&'static str, FrozenValue) {
        let namespace = Namespace {
            name,
            type_name,
            members,
        };
        (name, self.heap.alloc(namespace))
    }
}
