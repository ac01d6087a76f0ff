//! The library's entry point: loading packages from another crate.

use camino::Utf8Path;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::label::check_package;
use crate::graph::Graph;
use crate::interp;
use crate::model::Package;
use crate::workspace::{self, Options};

/// A Bazel workspace on disk, set up by its own `bzlgen.toml`, `.bazelversion` and `MODULE.bazel`
/// or `WORKSPACE`. Unlike the command, it reads neither the rc files of the system and the user
/// nor `USE_BAZEL_VERSION`.
pub struct Workspace(workspace::Workspace);

impl Workspace {
    /// Opens the workspace whose root is the folder `root`.
    pub fn open(root: impl AsRef<Utf8Path>) -> Result<Self, Diagnostic> {
        interp::open(&Options {
            workspace: Some(root.as_ref().to_owned()),
            ..Options::default()
        })
        .map(Self)
    }

    /// Loads a package, such as `//some/package` or `@repo//`.
    pub fn package(&self, name: &str) -> Result<Package, Diagnostic> {
        let id = self.0.pattern(&format!("{name}:all"), "")?.package;
        Graph::new(&self.0).load(&id)
    }

    /// The targets that one call of a macro declares in an otherwise empty package.
    ///
    /// `function` is a label and a name, as in `//tools:defs.bzl%my_macro`, and `arguments` is
    /// Starlark.
    pub fn call(
        &self,
        function: &str,
        arguments: &str,
        package: &str,
    ) -> Result<Package, Diagnostic> {
        let (file, name) = function.rsplit_once('%').ok_or_else(|| {
            Diagnostic::error(format!("`{function}` is not of the form FILE.bzl%FUNCTION"))
        })?;
        let package = package.trim_start_matches("//");
        check_package(package)
            .map_err(|error| Diagnostic::error(format!("invalid package `{package}`: {error}")))?;
        let graph = Graph::new(&self.0);
        let called = graph.interpreter.call(file, name, Some(arguments), package);
        Ok(called?.package)
    }
}
