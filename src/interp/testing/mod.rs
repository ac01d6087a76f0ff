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
    /// What it asked `t.check` to look at.
    pub(crate) checks: Vec<CheckRequest>,
    /// What stopped it.
    pub(crate) failure: Option<Failure>,
    /// It stopped to ask for this Bazel, which takes another workspace. Nothing else here counts.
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
        Ok(module
            .names()
            .map(FrozenStringValue::as_str)
            .filter(is_case)
            .map(str::to_owned)
            .collect())
    }

    /// Runs one of those `cases`.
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
        let case = loaded
            .module
            .get(name)
            .map_err(|_| Diagnostic::error(format!("{path} does not define `{name}`")))?;
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        // It has no text. Its name is the one that a runaway is reported under.
        let build_file = SourceFile {
            name: format!("{path}%{name}").into(),
            ..SourceFile::new(
                &self.workspace.main,
                Label::main(folder, "BUILD"),
                FileKind::Call,
                b"",
            )
        };
        let mut prepared = self.prepare(&build_file, &mut Chain::default())?;
        (prepared.reliance.pervasive).extend(self.assumptions_behind(&loaded, name));
        let builder = package::virtual_package(self.workspace, &self.workspace.main, folder, &[]);
        let (package, mut run) = self.run_in_package(prepared, builder, |_, eval| {
            let (tester, heap) = (api::Tester::default(), eval.heap());
            let outcome = eval.eval_function(
                heap.access_owned_frozen_value(&case),
                &[heap.alloc(tester.clone())],
                &[],
            );
            let outcome = outcome
                .map_err(|error| self.explain(&error))
                .and_then(|_| rules::run_finalizers(eval));
            let mut run = tester.finish(outcome);
            run.printed = context(eval).printed.take();
            // Or the finalizers of a case that failed would still run.
            context(eval).running.take();
            Ok(run)
        })?;
        if let Some(failure) = &mut run.failure {
            let reaching: Vec<_> = package.assumptions.iter().rev().collect();
            failure.error = blame(failure.error.clone(), &reaching);
        }
        Ok(CaseRun {
            assumptions: package.assumptions,
            ..run
        })
    }
}
