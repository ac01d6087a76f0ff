//! The names that a file gets with no `load`: from the prelude, and from Bazel's autoloads.

use std::sync::{Arc, OnceLock};

use memchr::memmem;

use super::Interpreter;
use super::assumed::assume;
use super::dialect::FileKind;
use super::index;
use super::interpreter::Loaded;
use super::loads::{Chain, Prepared};
use super::values::Call;
use super::values::prelude::*;
use crate::base::diagnostic::Result;
use crate::model::{Assumption, Autoload};

/// A rule of a rule set. Its file is loaded when it is first needed, as most runs need few.
#[derive(ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(super) struct AutoloadedRule {
    autoload: Autoload,
    file: OnceLock<Result<Arc<Loaded>>>,
}

starlark_simple_value!(AutoloadedRule);
shown_as!(AutoloadedRule, "<autoloaded rule>");

impl AutoloadedRule {
    pub(super) fn new(autoload: &Autoload) -> Self {
        Self {
            autoload: autoload.clone(),
            file: OnceLock::new(),
        }
    }

    /// Records that code has looked at the value without loading it.
    pub(super) fn note_guess(&self) {
        let expression = format!("native.{}", self.autoload.name);
        assume(&Assumption::AnalysisValue(expression.into()));
    }

    /// Loads the rule behind an `AutoloadedRule`. Any other value is returned as it is.
    pub(super) fn resolve<'v>(
        value: Value<'v>,
        eval: &Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let Some(Self { autoload, file }) = Self::from_value(value) else {
            return Ok(value);
        };
        let interpreter = context(eval).interpreter;
        // Not `get_or_init`, which would deadlock if the file asked for the same rule.
        if file.get().is_none() {
            let outcome = interpreter.autoload(autoload, &mut Chain::default());
            interpreter.control().check_not_cancelled()?;
            let _ = file.set(outcome);
        }
        let loaded = file.wait().as_ref().map_err(Clone::clone)?;
        let Autoload { name, exported, .. } = autoload;
        let behind = interpreter.assumptions_behind(loaded, exported);
        behind.iter().for_each(assume);
        let rule = loaded.module.get(exported).map_err(|_| {
            let file = interpreter.workspace.autoloaded_file(autoload);
            failure!("Bazel loads `{name}` from `{file}`, which lacks it")
        })?;
        Ok(eval.heap().access_owned_frozen_value(&rule))
    }
}

#[starlark_value(type = "autoloaded rule")]
impl<'v> StarlarkValue<'v> for AutoloadedRule {
    fn invoke(
        &self,
        me: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Outcome<Value<'v>> {
        let call = Call::new(self.autoload.name, me, arguments, eval);
        call.forward_to(Self::resolve(me, eval)?, eval)
    }

    fn name_for_call_stack(&self, _: Value<'v>) -> String {
        self.autoload.name.to_owned()
    }

    // BUILD files and `native` each have their own copy.
    fn equals(&self, other: Value<'v>) -> Outcome<bool> {
        Ok(Self::from_value(other).is_some_and(|other| other.autoload.name == self.autoload.name))
    }

    fn write_hash(&self, _: &mut starlark::collections::StarlarkHasher) -> Outcome<()> {
        Ok(())
    }
}

impl Interpreter<'_> {
    fn autoload(&self, autoload: &Autoload, chain: &mut Chain) -> Result<Arc<Loaded>> {
        let file = self.workspace.autoloaded_file(autoload);
        let repo = self.workspace.repo(file.repo());
        let loaded = match repo.filter(|repo| !self.passes_over(repo)) {
            Some(repo) => self.module(&repo, &file, chain),
            None => self.absent_file(&file, &[autoload.exported], None, chain),
        };
        let name = autoload.name;
        loaded.map_err(|error| error.note(format!("Bazel loads `{name}` from `{file}` by itself")))
    }

    pub(super) fn bind_unloaded_names(
        &self,
        prepared: &mut Prepared,
        chain: &mut Chain,
    ) -> Result<()> {
        match prepared.source.kind {
            FileKind::Build => self.bind_prelude(prepared, chain),
            FileKind::Bzl | FileKind::Stub | FileKind::Call => {
                self.bind_autoloaded_globals(prepared, chain)
            }
            FileKind::Equivalent | FileKind::Workspace | FileKind::Module => Ok(()),
        }
    }

    fn bind_prelude(&self, prepared: &mut Prepared, chain: &mut Chain) -> Result<()> {
        let repo = prepared.source.repo.clone();
        let Some(file) = repo.prelude() else {
            return Ok(());
        };
        let prelude = self.module(&repo, file, chain)?;
        prepared.rest_on(&prelude, &[]);
        prepared.loaded_files.push(file.clone());
        for name in read_globals(prepared) {
            prepared.bind(&name, &prelude, &name);
        }
        Ok(())
    }

    fn bind_autoloaded_globals(&self, prepared: &mut Prepared, chain: &mut Chain) -> Result<()> {
        let source = &prepared.source;
        let environment = self.workspace.environment(&source.repo);
        let mut mentioned: Vec<_> = self.workspace.autoloaded(environment).collect();

        mentioned
            .retain(|it| !it.is_rule && memmem::find(&source.text, it.name.as_bytes()).is_some());
        if mentioned.is_empty() {
            return Ok(());
        }
        let mut unbound = read_globals(prepared);
        let bound = index::bound_globals(&prepared.ast);
        unbound.retain(|name| !bound.contains(name.as_str()));
        mentioned.retain(|it| unbound.iter().any(|name| name == it.name));
        for autoload in mentioned {
            let loaded = self.autoload(autoload, chain)?;
            prepared.bind(autoload.name, &loaded, autoload.exported);
        }
        Ok(())
    }
}

fn read_globals(prepared: &Prepared) -> Vec<String> {
    let reads = index::global_reads(&prepared.ast);
    let names: std::collections::BTreeSet<_> = reads.iter().map(|read| read.global).collect();
    names.into_iter().map(str::to_owned).collect()
}
