//! Runs the cases of a `*.test.bzl` file, each in a virtual package, and returns what they did as
//! plain data.

mod api;
mod package;

use std::sync::Arc;

use starlark::values::FrozenStringValue;

use super::blame::blame;
use super::context::context;
use super::dialect::{FileKind, SourceFile};
use super::interpreter::Loaded;
use super::loads::Chain;
use super::{Interpreter, rules};
use crate::base::diagnostic::{Diagnostic, Location, Result};
use crate::base::label::Label;
use crate::base::version::Version;
use crate::model::{Assumption, Package};

/// What one case did.
#[derive(Default)]
pub(crate) struct CaseRun {
    pub(crate) assertions: usize,
    pub(crate) snapshots: Vec<Snapshot>,
    /// The packages that the case asked `t.check` to look at.
    pub(crate) checks: Vec<CheckRequest>,
    /// The failure that stopped the case.
    pub(crate) failure: Option<Failure>,
    /// The Bazel that the case stopped to ask for. That takes another workspace, so no other field
    /// counts.
    pub(crate) wanted_version: Option<Version>,
    pub(crate) assumptions: Vec<Assumption>,
    pub(crate) printed: Vec<String>,
}

pub(crate) struct CheckRequest {
    pub(crate) package: Package,
    pub(crate) files: Vec<String>,
    pub(crate) place: Option<Location>,
}

pub(crate) struct Snapshot {
    pub(crate) text: String,
    pub(crate) place: Option<Location>,
}

pub(crate) struct Failure {
    pub(crate) error: Diagnostic,
    /// The expected text and the actual one, where two were compared.
    pub(crate) texts: Option<(String, String)>,
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self { error, texts: None }
    }
}

// Call these on one of the workspace's `threads`.
impl Interpreter<'_> {
    /// The `test_*` functions of the file at `path` in the main repository.
    pub(crate) fn cases(&self, path: &str) -> Result<Vec<String>> {
        let module = &self.test_file(path)?.module;
        let is_case = |name: &&str| {
            name.starts_with("test_")
                && module
                    .get(name)
                    .is_ok_and(|case| case.value().parameters_spec().is_some())
        };
        let names = module.names().map(FrozenStringValue::as_str);
        Ok(names.filter(is_case).map(str::to_owned).collect())
    }

    /// Runs the case `name`, which `cases` has listed.
    pub(crate) fn run_case(&self, path: &str, name: &str) -> CaseRun {
        self.try_case(path, name).unwrap_or_else(|error| CaseRun {
            failure: Some(error.into()),
            ..CaseRun::default()
        })
    }

    fn test_file(&self, path: &str) -> Result<Arc<Loaded>> {
        let main = &self.workspace.main;
        self.module(main, &main.label_of(path), &mut Chain::default())
    }

    fn try_case(&self, path: &str, name: &str) -> Result<CaseRun> {
        let loaded = self.test_file(path)?;
        let missing = |_| Diagnostic::error(format!("{path} does not define `{name}`"));
        let case = loaded.module.get(name).map_err(missing)?;
        let main = &self.workspace.main;
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        // This file has no text. A case that exceeds a limit is reported under its name.
        let build_file = SourceFile::new(main, Label::main(folder, "BUILD"), FileKind::Call, b"");
        let build_file = build_file.named(&format!("{path}%{name}"));
        let mut prepared = self.prepare(&build_file, &mut Chain::default())?;
        (prepared.reliance.pervasive).extend(self.assumptions_behind(&loaded, name));
        let builder = package::virtual_package(self.workspace, main, folder, &[]);
        let (package, mut run) = self.run_in_package(prepared, builder, |_, eval| {
            let tester = api::Tester::default();
            let case = eval.heap().access_owned_frozen_value(&case);
            let t = eval.heap().alloc(tester.clone());
            let outcome = eval
                .eval_function(case, &[t], &[])
                .map_err(|error| self.explain(&error))
                .and_then(|_| rules::run_finalizers(eval));
            let mut run = tester.finish(outcome);
            run.printed = context(eval).printed.take();
            // Without this, the finalizers of a case that failed would still run.
            context(eval).running.take();
            Ok(run)
        })?;
        if let Some(failure) = &mut run.failure {
            let reaching: Vec<_> = package.assumptions.iter().rev().collect();
            failure.error = blame(failure.error.clone(), &reaching);
        }
        run.assumptions = package.assumptions;
        Ok(run)
    }
}
